"""Gives ports and floating addresses their addresses, and takes them back."""

import datetime
import secrets
from collections.abc import Iterable

from gbp_lite import exceptions
from gbp_lite.core.draft import Draft
from gbp_lite.core.view import View
from gbp_lite.db import leases
from gbp_lite.db.ranges import AllocatedRanges
from gbp_lite.model import addresses, kinds, subnets
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource

Pair = tuple[str, str]


class Allocator:
    """Keeps address books in step with one kind. This one has none to keep."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.store = view.store

    def prepare(self, draft: Draft) -> None:
        """Fill in what was left open. Runs again when a driver sets something."""

    def finish(self, draft: Draft) -> None:
        """The draft, which may be a delete, is about to be written."""

    def allocated(self, scope_id: str) -> AllocatedRanges:
        """The address book of the subnet or L3 policy with this id."""
        return AllocatedRanges(self.store.transaction, scope_id)

    def subnet(self, id: str) -> Resource:
        """Its draft if one is in progress, else its row, not to be modified."""
        if id in self.view.drafts:
            return self.view.get("subnet", id)
        return self.store.row(kinds.SUBNET, id)

    def reserved(self, subnet: Resource, *, nat_pools: bool) -> list[Span]:
        """What an external subnet keeps for the routers outside, and for NAT."""
        if not self.store.row(kinds.NETWORK, subnet["network_id"])["router:external"]:
            return []
        here = {"subnet_id": [subnet["id"]]}
        first, _ = addresses.hosts(subnet["cidr"])
        spans = []
        for segment in self.store.list("external_segment", here, ["external_routes"]):
            hops = {route["nexthop"] for route in segment["external_routes"]} - {""}
            spans += [(first, first), *map(addresses.point, hops)]
        if not nat_pools:
            return spans
        for pool in self.store.list("nat_pool", here, ["ip_pool"]):
            # A pool that is the whole subnet has to share it with the gateways.
            if pool["ip_pool"] != subnet["cidr"]:
                spans.append(addresses.span(pool["ip_pool"]))
        return spans

    def free_address(self, subnet_id: str, cidr: str | None) -> str | None:
        """The lowest free address, or None. Without ``cidr``, not from a NAT pool."""
        subnet = self.subnet(subnet_id)
        spans = addresses.subtract(
            subnets.pools(subnet), self.reserved(subnet, nat_pools=cidr is None)
        )
        if cidr:
            spans = addresses.intersect(spans, [addresses.span(cidr)])
        number = self.allocated(subnet_id).lowest_free(spans)
        return None if number is None else addresses.from_number(number)


class _AddressHolder(Allocator):
    """What ports and floating addresses share."""

    network_attribute: str
    avoids_nat_pools: bool

    def pairs(self, resource: Resource) -> set[Pair]:
        raise NotImplementedError

    def candidates(self, draft: Draft) -> list[Resource]:
        network_id = draft.current[self.network_attribute]
        return self.store.list("subnet", {"network_id": [network_id]})

    def resolve(self, draft: Draft, subnet_id: str | None, address: str | None) -> Pair:
        """Take the address asked for, or the lowest free one."""
        if subnet_id:
            subnet = self.subnet(subnet_id)
            if subnet["network_id"] != draft.current[self.network_attribute]:
                raise exceptions.HTTPBadRequest(
                    f"{kinds.SUBNET.describe(subnet)} is not on the network of {draft}"
                )
            found = [subnet]
        else:
            found = self.candidates(draft)
        if address is None:
            return self.take_any(draft, found)
        for subnet in found:
            if addresses.within(
                addresses.point(address), addresses.hosts(subnet["cidr"])
            ):
                return self._take(draft, subnet, address)
        raise exceptions.HTTPBadRequest(
            f"{draft}: {address} is not a host address of {_cidrs(found)}"
        )

    def take_any(self, draft: Draft, found: list[Resource]) -> Pair:
        for subnet in found:
            reserved = self.reserved(subnet, nat_pools=self.avoids_nat_pools)
            spans = addresses.subtract(subnets.pools(subnet), reserved)
            number = self.allocated(subnet["id"]).take_lowest(spans)
            if number is not None:
                pair = subnet["id"], addresses.from_number(number)
                draft.taken.add(pair)
                return pair
        raise exceptions.IpAddressGenerationFailure(
            f"no address is free in {_cidrs(found)} for {draft}"
        )

    def _take(self, draft: Draft, subnet: Resource, address: str) -> Pair:
        pair = subnet["id"], address
        if pair in draft.taken or (
            draft.original and pair in self.pairs(draft.original)
        ):
            return pair
        point = addresses.point(address)
        is_interface = draft.current.get("device_owner") == subnets.ROUTER_INTERFACE
        if address == subnet["gateway_ip"] and not is_interface:
            raise exceptions.IpAddressInUse(f"{address} is the subnet's gateway")
        for span in self.reserved(subnet, nat_pools=self.avoids_nat_pools):
            if addresses.overlap(span, point):
                raise exceptions.IpAddressInUse(
                    f"{address} is reserved: it is the segment's first address, "
                    "a next hop or part of a NAT pool"
                )
        if not self.allocated(subnet["id"]).take(point):
            self._take_back(draft, subnet["id"], address)
        draft.taken.add(pair)
        return pair

    def _take_back(self, draft: Draft, subnet_id: str, address: str) -> None:
        """Only the client whose lease holds an address may have it again."""
        lease = leases.find(self.store.transaction, subnet_id, address)
        if lease is None or lease.held_until is None:
            raise exceptions.IpAddressInUse(f"{address} is already allocated")
        if lease.mac_address == draft.current.get("mac_address"):
            leases.record(self.store.transaction, lease._replace(held_until=None))
            return
        if lease.held_until == self.store.transaction.now + lease.seconds:
            raise exceptions.IpAddressInUse(
                f"{address} is leased to a DHCP client of the port that gives it up in "
                "this same change; store that part first, so that the lease can end"
            )
        until = datetime.datetime.fromtimestamp(lease.held_until, datetime.UTC)
        raise exceptions.IpAddressInUse(
            f"{address} is held: its port is gone, but a DHCP client may have the "
            f"lease until {until:%Y-%m-%d %H:%M:%S} UTC. A running agent frees it "
            "sooner; after that time so does `gbp-lite audit --repair`"
        )

    def finish(self, draft: Draft) -> None:
        pairs = self.pairs(draft.current)
        if draft.operation != "delete":
            before = self.pairs(draft.original) if draft.original else set()
            pairs = (before | draft.taken) - pairs
        for subnet_id, address in pairs:
            if not leases.hold(self.store.transaction, subnet_id, address):
                self.allocated(subnet_id).release(addresses.point(address))


def _cidrs(found: Iterable[Resource]) -> str:
    return (
        " or ".join(subnet["cidr"] for subnet in found) or "a network without subnets"
    )


class Ports(_AddressHolder):
    """Gives a port its MAC address and fixed addresses, outside NAT pools."""

    network_attribute = "network_id"
    avoids_nat_pools = True

    def pairs(self, resource: Resource) -> set[Pair]:
        """(subnet id, address) for each of the port's ``fixed_ips``."""
        return {
            (fixed["subnet_id"], fixed["ip_address"]) for fixed in resource["fixed_ips"]
        }

    def prepare(self, draft: Draft) -> None:
        port = draft.current
        network = self.store.row(kinds.NETWORK, port["network_id"])
        is_foreign = draft.actor.viewer not in (None, network["project_id"])
        if is_foreign and not draft.original:
            raise exceptions.PolicyNotAuthorized(
                "only an admin may create ports on another project's network; "
                "create a target in a shared group instead"
            )
        if draft.changed("mac_address"):
            self._mac(draft)
        asked = [
            (fixed["subnet_id"], fixed["ip_address"]) for fixed in port["fixed_ips"]
        ]
        if (None, None) in asked:
            raise exceptions.HTTPBadRequest(
                "port: a fixed_ips entry needs a subnet_id or an ip_address"
            )
        # Named addresses first, so that "any" cannot take one of them.
        named = [index for index, (_, address) in enumerate(asked) if address]
        unnamed = [index for index, (_, address) in enumerate(asked) if not address]
        resolved = {
            index: self.resolve(draft, *asked[index]) for index in named + unnamed
        }
        pairs = [resolved[index] for index in range(len(asked))]
        if len(set(pairs)) < len(pairs):
            raise exceptions.HTTPBadRequest(
                "port: fixed_ips has the same address twice"
            )
        if not (pairs or draft.original or draft.is_given("fixed_ips")):
            pairs = self._one_of_each_family(draft)
        port["fixed_ips"] = kinds.PORT.links["fixed_ips"].from_links(pairs)

    def _one_of_each_family(self, draft: Draft) -> list[Pair]:
        found = self.candidates(draft)
        pairs = []
        for version in sorted({subnet["ip_version"] for subnet in found}):
            family = [subnet for subnet in found if subnet["ip_version"] == version]
            pairs.append(self.take_any(draft, family))
        return pairs

    def _mac(self, draft: Draft) -> None:
        port, asked = draft.current, draft.current["mac_address"]
        while True:
            mac = asked or "fa:16:3e:" + secrets.token_bytes(3).hex(":")
            if not self.store.has_mac(port["network_id"], mac):
                port["mac_address"] = mac
                return
            if asked:
                raise exceptions.MacAddressInUse(
                    f"another port on the network has the MAC address {mac}"
                )


class FloatingIps(_AddressHolder):
    """Takes an external address, and finds the fixed address and router for it."""

    network_attribute = "floating_network_id"
    avoids_nat_pools = False

    def pairs(self, resource: Resource) -> set[Pair]:
        """Its one (subnet id, address), on the external network."""
        return {(resource["subnet_id"], resource["floating_ip_address"])}

    def prepare(self, draft: Draft) -> None:
        floating = draft.current
        network = self.store.row(kinds.NETWORK, floating["floating_network_id"])
        if not network["router:external"]:
            raise exceptions.HTTPBadRequest(
                f"{kinds.NETWORK.describe(network)} is not an external network"
            )
        floating["subnet_id"], floating["floating_ip_address"] = self.resolve(
            draft, floating["subnet_id"], floating["floating_ip_address"]
        )
        if floating["port_id"]:
            self._associate(floating)
        elif floating["fixed_ip_address"]:
            raise exceptions.HTTPBadRequest("fixed_ip_address needs a port_id")

    def _associate(self, floating: Resource) -> None:
        version = addresses.version(floating["floating_ip_address"])
        port = self.view.get("port", floating["port_id"], ["fixed_ips"])
        for fixed in port["fixed_ips"]:
            address = fixed["ip_address"]
            wanted = floating["fixed_ip_address"] in (None, address)
            if wanted and addresses.version(address) == version:
                floating["fixed_ip_address"] = address
                if not floating["router_id"]:
                    floating["router_id"] = self._router(floating, fixed["subnet_id"])
                return
        raise exceptions.HTTPBadRequest(
            f"the port has no such IPv{version} address to translate"
        )

    def _router(self, floating: Resource, subnet_id: str) -> str:
        network_id = floating["floating_network_id"]
        twins = {"port_id": [floating["port_id"]], "floating_network_id": [network_id]}
        if self.store.list("floatingip", twins, ["id"]):
            raise exceptions.PortInUse("the port has a floating address there already")
        interfaces = {
            "fixed_ips": [subnet_id],
            "device_owner": [subnets.ROUTER_INTERFACE],
        }
        for port in self.store.list("port", interfaces, ["device_id"]):
            router = self.view.get("router", port["device_id"])
            if any(
                gateway["network_id"] == network_id
                for gateway in router["external_gateways"]
            ):
                return str(router["id"])
        raise exceptions.HTTPBadRequest(
            "no router joins the port's subnet to that external network"
        )


class Targets(Allocator):
    """Lets a target that moves take its floating addresses along."""

    def finish(self, draft: Draft) -> None:
        """Those that were made for its old group would go when that group does."""
        if not (draft.original and draft.changed("policy_target_group_id")):
            return
        old_group_id = draft.original["policy_target_group_id"]
        port_id = draft.current["port_id"]
        if not (old_group_id and port_id):
            return
        found = self.store.list(
            "floatingip", {"port_id": [port_id]}, ["id", "made_for"]
        )
        ids = [row["id"] for row in found if row["made_for"] == old_group_id]
        self.store.annotate(kinds.FLOATINGIP, "made_for", dict.fromkeys(ids, draft.id))
