"""Finds what a name or an address stands for, as one end of a connection."""

import dataclasses
from collections.abc import Iterator

from gbp_lite import exceptions
from gbp_lite.model import addresses, kinds, values
from gbp_lite.model.schema import Filters, Kind, Lookup, Resource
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


def both(lookup: Lookup, project_id: str, *texts: str) -> tuple[End, End]:
    """Pools may overlap and groups be shared, so an address means first of all
    the target that has it in the other end's L3 policy, whoever owns that."""
    one, other = (find(lookup, project_id, text) for text in texts)
    one = _beside(lookup, one, other)
    return one, _beside(lookup, other, one)


def _beside(lookup: Lookup, end: End, other: End) -> End:
    if end.address and other.group_id:
        wanted = _l3_policy_id(lookup, other.group_id)
        for found in _holders(lookup, end.address, {}):
            if found.group_id and _l3_policy_id(lookup, found.group_id) == wanted:
                return found
    return end


def _l3_policy_id(lookup: Lookup, group_id: str) -> str | None:
    id = lookup.get("policy_target_group", group_id, ["l2_policy_id"])["l2_policy_id"]
    found: str | None = (
        id and lookup.get("l2_policy", id, ["l3_policy_id"])["l3_policy_id"]
    )
    return found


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
    own = {"project_id": [project_id]}
    try:
        address = values.ADDRESS.parse(text)
    except ValueError:
        known = [
            one["name"]
            for kind in _PREFIXES.values()
            for one in lookup.list(kind.name, own, ["name"])
        ]
        raise exceptions.GbpResourceNotFound(
            f"no group, target or external policy {quote(text)}{suggest(text, known)}"
        ) from None
    return next(_holders(lookup, address, own), End(address, address=address))


def _by_name(
    lookup: Lookup, project_id: str, text: str, among: list[Kind]
) -> list[tuple[Kind, Resource]]:
    owner, _, name = text.partition("/")
    ways: list[Filters] = [
        {"name": [text], "project_id": [project_id]},
        {"id": [text]},
        {"name": [text], "shared": [True]},
        *([{"name": [name], "project_id": [owner]}] if name else []),
    ]
    for filters in ways:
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


def _holders(lookup: Lookup, address: str, among: Filters) -> Iterator[End]:
    """The targets that have an address, as a fixed one or else as a floating one."""
    for kind, filters, key in (
        ("port", {"fixed_ips": {"ip_address": [address]}}, "id"),
        ("floatingip", {"floating_ip_address": [address]}, "port_id"),
    ):
        ids = [one[key] for one in lookup.list(kind, {**among, **filters}, [key])]
        ports = {"port_id": list(filter(None, ids))}
        for target in lookup.list("policy_target", ports, _FIELDS):
            group_id = target["policy_target_group_id"]
            yield End(address, group_id, target, None, address, kind != "port")


def in_pool(l3_policy: Resource, address: str) -> bool:
    return any(
        addresses.address(address) in prefix
        for prefix in addresses.pool(l3_policy["ip_pool"])
    )
