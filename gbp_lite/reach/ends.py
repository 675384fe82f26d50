"""Finds what a name or an address stands for, as one end of a connection."""

import dataclasses

from gbp_lite import exceptions
from gbp_lite.model import addresses, kinds, values
from gbp_lite.model.schema import Kind, Lookup, Resource
from gbp_lite.model.text import quote, suggest

_PREFIXES = {
    "group": kinds.POLICY_TARGET_GROUP,
    "target": kinds.POLICY_TARGET,
    "external": kinds.EXTERNAL_POLICY,
}
_FIELDS = ("id", "name", "policy_target_group_id", "port_id")


@dataclasses.dataclass(frozen=True)
class End:
    """A group, a target in one, an external policy, or a bare address."""

    text: str
    group_id: str | None = None
    target: Resource | None = None
    external_policy_id: str | None = None
    address: str | None = None
    is_floating: bool = False


def find(lookup: Lookup, project_id: str, text: str) -> End:
    prefix, _, rest = text.partition(":")
    named = _by_name(lookup, project_id, text, list(_PREFIXES.values()))
    if not named and prefix in _PREFIXES:
        named = _by_name(lookup, project_id, rest, [_PREFIXES[prefix]])
    if len(named) > 1:
        raise exceptions.HTTPBadRequest(
            f"{quote(text)} could be "
            f"{' or '.join('the ' + kind.label for kind, _ in named[:3])}; "
            "give an id, or put group:, target: or external: before the name"
        )
    if named:
        return _end(text, *named[0])
    try:
        return _by_address(lookup, project_id, values.ADDRESS.parse(text))
    except ValueError:
        own = {"project_id": [project_id]}
        known = [
            one["name"]
            for kind in _PREFIXES.values()
            for one in lookup.list(kind.name, own, ["name"])
        ]
        raise exceptions.GbpResourceNotFound(
            f"no group, target or external policy {quote(text)}{suggest(text, known)}"
        ) from None


def _by_name(
    lookup: Lookup, project_id: str, text: str, among: list[Kind]
) -> list[tuple[Kind, Resource]]:
    for filters in (
        {"name": [text], "project_id": [project_id]},
        {"id": [text]},
        {"name": [text], "shared": [True]},
    ):
        found = [
            (kind, one)
            for kind in among
            if filters.keys() <= kind.attributes.keys()
            for one in lookup.list(kind.name, filters, _FIELDS)
        ]
        if found:
            return found
    return []


def _end(text: str, kind: Kind, resource: Resource) -> End:
    if kind is kinds.EXTERNAL_POLICY:
        return End(text, external_policy_id=resource["id"])
    if kind is kinds.POLICY_TARGET:
        return End(text, resource["policy_target_group_id"], resource)
    return End(text, resource["id"])


def _by_address(lookup: Lookup, project_id: str, address: str) -> End:
    own = {"project_id": [project_id]}
    ports = lookup.list("port", {**own, "fixed_ips": {"ip_address": [address]}}, ["id"])
    floating = (
        []
        if ports
        else lookup.list("floatingip", {**own, "floating_ip_address": [address]})
    )
    port_ids = [port["id"] for port in ports] + [
        one["port_id"] for one in floating if one["port_id"]
    ]
    for target in lookup.list("policy_target", {"port_id": port_ids}, _FIELDS):
        return End(
            address,
            target["policy_target_group_id"],
            target,
            None,
            address,
            bool(floating),
        )
    return End(address, address=address)


def in_pool(l3_policy: Resource, address: str) -> bool:
    return any(
        addresses.address(address) in prefix
        for prefix in addresses.pool(l3_policy["ip_pool"])
    )
