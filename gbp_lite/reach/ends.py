"""Finds what a name or an address stands for, as one end of a connection."""

import dataclasses
from collections.abc import Iterator

from gbp_lite import exceptions
from gbp_lite.model import addresses, kinds, values
from gbp_lite.model.schema import Filters, Kind, Lookup, Resource
from gbp_lite.model.text import quote, suggest
from gbp_lite.reach.visibility import ADMIN, Viewer

_PREFIXES = {
    "group": kinds.POLICY_TARGET_GROUP,
    "target": kinds.POLICY_TARGET,
    "external": kinds.EXTERNAL_POLICY,
}
_FIELDS = ("id", "name", "project_id", "shared", "policy_target_group_id", "port_id")


@dataclasses.dataclass(frozen=True)
class End:
    """A group, a target in one, an external policy, or a bare address."""

    text: str
    group_id: str | None = None
    target: Resource | None = None
    external_policy_id: str | None = None
    address: str | None = None
    is_floating: bool = False

    @classmethod
    def at(cls, address: str) -> "End":
        """An address that is no target's."""
        return cls(address, address=address)


def both(
    lookup: Lookup,
    project_id: str,
    source: str,
    destination: str,
    viewer: Viewer = ADMIN,
) -> tuple[End, End]:
    """The two ends of a connection.

    Pools may overlap and groups be shared, so an address means first of all
    what has it in the other end's L3 policy, whoever owns that. Where neither end
    is in the project, it may be a target's in a shared group.
    """
    opener = find(lookup, project_id, source, viewer)
    answerer = find(lookup, project_id, destination, viewer)
    if not (opener.group_id or answerer.group_id):
        answerer = _in_shared_group(lookup, answerer, viewer)
    if not (opener.group_id or answerer.group_id):
        opener = _in_shared_group(lookup, opener, viewer)
    opener = _beside(lookup, opener, answerer, viewer)
    return opener, _beside(lookup, answerer, opener, viewer)


def _in_shared_group(lookup: Lookup, end: End, viewer: Viewer) -> End:
    if not end.address:
        return end
    found = [
        holder
        for holder in holders(lookup, end.address, {})
        if holder.group_id
        and lookup.get("policy_target_group", holder.group_id, ["shared"])["shared"]
    ]
    if len(found) > 1:
        raise exceptions.HTTPBadRequest(
            f"several shared groups have a target at {end.address}; name the group"
        )
    return _redacted(found[0], viewer) if found else end


def _redacted(end: End, viewer: Viewer) -> End:
    return dataclasses.replace(end, target=end.target and viewer.redacted(end.target))


def _beside(lookup: Lookup, end: End, other: End, viewer: Viewer) -> End:
    if not (end.address and other.group_id):
        return end
    wanted = l3_policy_id(lookup, other.group_id)
    for found in holders(lookup, end.address, {}):
        if found.group_id and l3_policy_id(lookup, found.group_id) == wanted:
            return _redacted(found, viewer)
    if end.group_id and wanted and not end.is_floating:
        # Packets for an address in the pool never leave, whoever has it elsewhere.
        l3_policy = lookup.get("l3_policy", wanted, ["ip_pool"])
        if in_pool(l3_policy, end.address):
            return End.at(end.address)
    return end


def l3_policy_id(lookup: Lookup, group_id: str) -> str | None:
    """The L3 policy that a group is in, if any."""
    group = lookup.get("policy_target_group", group_id, ["l2_policy_id"])
    if not group["l2_policy_id"]:
        return None
    l2_policy = lookup.get("l2_policy", group["l2_policy_id"], ["l3_policy_id"])
    found: str | None = l2_policy["l3_policy_id"]
    return found


def find(lookup: Lookup, project_id: str, text: str, viewer: Viewer = ADMIN) -> End:
    """One end by itself. What the viewer may not see is not found."""
    prefix, _, rest = text.partition(":")
    named = _by_name(lookup, project_id, text, list(_PREFIXES.values()), viewer)
    if not named and prefix in _PREFIXES:
        named = _by_name(lookup, project_id, rest, [_PREFIXES[prefix]], viewer)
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
            resource["name"]
            for kind in _PREFIXES.values()
            for resource in lookup.list(kind.name, own, ["name"])
        ]
        raise exceptions.GbpResourceNotFound(
            f"no group, target or external policy {quote(text)}{suggest(text, known)}"
        ) from None
    for found in holders(lookup, address, own):
        if found.target and viewer.may_see(found.target):
            return found
    return End.at(address)


def _by_name(
    lookup: Lookup, project_id: str, text: str, among: list[Kind], viewer: Viewer
) -> list[tuple[Kind, Resource]]:
    ways: list[Filters] = [
        {"name": [text], "project_id": [project_id]},
        {"id": [text]},
        {"name": [text], "shared": [True]},
    ]
    owner, _, name = text.partition("/")
    if name:
        ways.append({"name": [name], "project_id": [owner]})
    for filters in ways:
        found = [
            (kind, resource)
            for kind in among
            if filters.keys() <= kind.attributes.keys()
            for resource in viewer.visible(lookup.list(kind.name, filters, _FIELDS))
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


def holders(lookup: Lookup, address: str, among: Filters) -> Iterator[End]:
    """The targets that have an address, as a fixed one or else as a floating one."""
    for kind, filters, key in (
        ("port", {"fixed_ips": {"ip_address": [address]}}, "id"),
        ("floatingip", {"floating_ip_address": [address]}, "port_id"),
    ):
        found = lookup.list(kind, {**among, **filters}, [key])
        ports = {"port_id": [holder[key] for holder in found if holder[key]]}
        for target in lookup.list("policy_target", ports, _FIELDS):
            group_id = target["policy_target_group_id"]
            yield End(address, group_id, target, None, address, kind != "port")


def in_pool(l3_policy: Resource, address: str) -> bool:
    """Whether an address is inside an L3 policy, and so never routed out."""
    return any(
        addresses.address(address) in prefix
        for prefix in addresses.pool(l3_policy["ip_pool"])
    )
