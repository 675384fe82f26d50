"""Replaces an address that Neutron cannot give, if nobody has asked for it by name.

The new address is stored here before Neutron is asked for it, so Neutron never holds
one that we do not know of.
"""

import contextlib
import functools
from collections.abc import Iterable
from typing import NamedTuple

import netaddr

from gbp_lite import ChangeContext, DriverContext, Resource, exceptions
from gbp_lite.drivers.neutron_mapping import objects, shares
from gbp_lite.drivers.neutron_mapping.api import Api
from gbp_lite.drivers.neutron_mapping.ledger import AddressTaken, Contest
from gbp_lite.drivers.neutron_mapping.objects import Claim

# In the data of a port or a floating address: its addresses that may be replaced.
_UNNAMED = "unnamed"


def note_unnamed(context: ChangeContext) -> None:
    """In precommit, remember which of a draft's new addresses were filled in."""
    if context.kind == "floatingip":
        named = [context.requested_value("floating_ip_address")]
        # A network service policy names whichever is free.
        is_chosen = context.current["implicit"]
        _note(context, [] if is_chosen else named)
    elif context.kind == "port":
        asked = context.requested_value("fixed_ips") or ()
        _note(context, [fixed["ip_address"] for fixed in asked])
    elif context.kind == "l3_policy":
        _note_gateway(context)


def _addresses(resource: Resource | None) -> set[str]:
    if resource and "floating_ip_address" in resource:
        return {resource["floating_ip_address"]}
    return {fixed["ip_address"] for fixed in (resource or {}).get("fixed_ips", ())}


def _note(context: ChangeContext, named: Iterable[str | None]) -> None:
    now, before = _addresses(context.current), _addresses(context.original)
    if now != before:
        kept = now.intersection(context.data.get(_UNNAMED, ()))
        context.data[_UNNAMED] = sorted(kept | (now - before).difference(named))


def _note_gateway(context: ChangeContext) -> None:
    """``resource_mapping`` names the port's address, whether or not the caller has."""
    policy, before = context.current, context.original or {"external_segments": {}}
    asked = context.requested_value("external_segments") or {}
    for segment_id, addresses in policy["external_segments"].items():
        if segment_id not in before["external_segments"] and not asked.get(segment_id):
            filters = {
                "device_id": policy["routers"],
                "device_owner": ["network:router_gateway"],
            }
            for port in context.list("port", filters, ["id"]):
                context.data_of(port["id"])[_UNNAMED] = addresses


class _Book(NamedTuple):
    """How one of our subnets gives out addresses."""

    pools: netaddr.IPSet
    #: The NAT pools that are only a part of it.
    slices: netaddr.IPSet
    is_external: bool


class Addresses:
    """For one pass."""

    def __init__(self, context: DriverContext, api: Api) -> None:
        self._context = context
        self._api = api
        self._book = functools.cache(self._load_book)
        self._taken = functools.cache(self._load_taken)

    def require_fit(self, contest: Contest) -> None:
        """Neutron lets an admin have any address, even one that the operator uses."""
        claim, subnet = contest
        if claim.address == subnet["gateway_ip"]:
            raise AddressTaken(f"{claim.address} is the external subnet's gateway")
        if claim.address not in self._choices(contest) and self._is_unnamed(claim):
            raise AddressTaken(
                f"{claim.address} is not in the allocation pools that Neutron has for "
                f"{subnet['cidr']}, and no address in them is free"
            )

    def replace(self, contest: Contest) -> bool:
        """Give the resource an address that is free on both sides, if it may have one.

        Returns whether to try again.
        """
        claim, subnet = contest
        if not self._is_unnamed(claim):
            return False
        choices = self._choices(contest) - self._taken(subnet["network_id"])
        if claim.address in choices:
            return True
        for cidr in choices.iter_cidrs():
            if address := self._context.free_address(claim.subnet_id, str(cidr)):
                # Whoever has got in between has made a change that comes next.
                with contextlib.suppress(
                    exceptions.Conflict, exceptions.GbpResourceNotFound
                ):
                    self._store(claim, address)
                return True
        return False

    def _is_unnamed(self, claim: Claim) -> bool:
        unnamed = self._context.data_of(claim.resource_id).get(_UNNAMED, ())
        return claim.address in unnamed

    def _choices(self, contest: Contest) -> netaddr.IPSet:
        claim, subnet = contest
        book = self._book(claim.subnet_id)
        theirs = shares.from_pools(subnet["allocation_pools"])
        if not book.is_external:
            choices = book.pools - shares.neutrons_share(subnet["cidr"])
        elif claim.kind == "floatingip" and claim.address in book.slices:
            choices = book.slices
        else:
            # Pools that avoid Neutron's altogether were set aside for us.
            choices = ((book.pools & theirs) or book.pools) - book.slices
        return choices - netaddr.IPSet(filter(None, [subnet["gateway_ip"]]))

    def _load_book(self, subnet_id: str) -> _Book:
        subnet = self._context.get("subnet", subnet_id)
        network = self._context.get(
            "network", subnet["network_id"], ["router:external"]
        )
        pools = self._context.list("nat_pool", {"subnet_id": [subnet_id]}, ["ip_pool"])
        slices = {pool["ip_pool"] for pool in pools} - {subnet["cidr"]}
        return _Book(
            shares.from_pools(subnet["allocation_pools"]),
            netaddr.IPSet(slices),
            network["router:external"],
        )

    def _load_taken(self, network_id: str) -> netaddr.IPSet:
        """Gateways and floating addresses have ports too."""
        fields = ["id", "fixed_ips"]
        ports = self._api.find(objects.PORTS, network_id=network_id, fields=fields)
        return netaddr.IPSet(address for port in ports for address in _addresses(port))

    def _store(self, claim: Claim, address: str) -> None:
        context, id = self._context, claim.resource_id
        if claim.kind == "floatingip":
            context.update("floatingip", id, {"floating_ip_address": address})
        else:
            fixed_ips = context.get("port", id)["fixed_ips"]
            for fixed in fixed_ips:
                if fixed["ip_address"] == claim.address:
                    fixed["ip_address"] = address
            context.update("port", id, {"fixed_ips": fixed_ips})
        others = set(context.data_of(id)[_UNNAMED]) - {claim.address}
        context.data_of(id)[_UNNAMED] = sorted(others | {address})
