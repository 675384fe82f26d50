"""Finds what a name, pattern, address or CIDR stands for, as a connection's end."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from gbp_lite import exceptions
from gbp_lite.model import addresses, domains, kinds, patterns, values
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Filters, Kind, Lookup, Resource
from gbp_lite.model.text import Hints, quote
from gbp_lite.reach.prefixes import PREFIXES
from gbp_lite.reach.visibility import ADMIN, Viewer
from gbp_lite.topology.policy import by_ids

_BY_PREFIX = {prefix: kind for kind, prefix in PREFIXES.items()}
_FIELDS = (
    "id",
    "name",
    "project_id",
    "shared",
    "policy_target_group_id",
    "port_id",
    "owner",
    "published_ports",
)


@dataclasses.dataclass(frozen=True)
class End:
    """A group, a target in one, an external policy, an address, or many of those."""

    text: str
    group_id: str | None = None
    target: Resource | None = None
    external_policy_id: str | None = None
    address: str | None = None
    is_floating: bool = False
    #: It stands for those of the addresses in these that are outside.
    cidrs: tuple[str, ...] = ()
    #: The ids of the groups that it picks as a pattern or tag, by name.
    matches: tuple[str, ...] = ()
    #: A DNS name, which may resolve to any outside address.
    domain: str | None = None

    @classmethod
    def at(cls, address: str) -> "End":
        """An address that is no target's."""
        return cls(address, address=address)

    @property
    def spans(self) -> list[Span]:
        """Its address or its CIDRs, if it has either."""
        if self.address:
            return [addresses.point(self.address)]
        return addresses.merge(map(addresses.span, self.cidrs))

    @property
    def ip_version(self) -> int | None:
        """That of its address or its CIDRs, if it has either."""
        if text := self.address or ", ".join(self.cidrs[:1]):
            return addresses.version(text)
        return None


def both(
    lookup: Lookup,
    project_id: str,
    source: str,
    destination: str,
    viewer: Viewer = ADMIN,
    hints: Hints | None = None,
) -> tuple[End, End]:
    """The two ends of a connection.

    Pools may overlap and groups be shared, so an address means first of all
    what has it in the other end's L3 policy, whoever owns that. Where neither end
    is in the project, it may be a target's in a shared group.

    Ends that make no pair are not found, as any answer about them would be vacuous.
    """
    opener = find(lookup, project_id, source, viewer, hints)
    answerer = find(lookup, project_id, destination, viewer, hints)
    if opener.domain:
        raise exceptions.GbpResourceNotFound(
            f"no group, target or external policy {quote(source)}, and a DNS name can "
            "only be the destination"
        )
    if opener.matches or answerer.matches:
        pattern, other = (opener, answerer) if opener.matches else (answerer, opener)
        facing(lookup, pattern, other, viewer)
        return opener, answerer
    if not (opener.group_id or answerer.group_id):
        answerer = _in_shared_group(lookup, answerer, viewer)
    if not (opener.group_id or answerer.group_id):
        opener = _in_shared_group(lookup, opener, viewer)
    for near, far in ((opener, answerer), (answerer, opener)):
        if near.group_id and _is_all_inside(lookup, far, near):
            raise _no_outside_address(far, near)
        if far.cidrs and not (near.group_id or near.target):
            # Somebody who gives two groups' subnets must not be told "denied".
            raise exceptions.HTTPBadRequest(
                f"a CIDR such as {far.text} stands for outside addresses, so the other "
                f"end must be a group, a target or a pattern, not {quote(near.text)}"
            )
    opener = _beside(lookup, opener, answerer, viewer)
    return opener, _beside(lookup, answerer, opener, viewer)


def facing(
    lookup: Lookup, pattern: End, other: End, viewer: Viewer = ADMIN
) -> list[tuple[list[str], End]]:
    """The pattern's groups that make a pair with the other end, and what that is.

    What an address or the outside is differs between L3 policies, so the groups of
    each are then listed apart.
    """
    is_the_same_for_all = other.matches or (other.group_id and not other.address)
    lots = [list(pattern.matches)]
    if not is_the_same_for_all:
        lots = _by_l3_policy(lookup, pattern.matches)
    found = []
    for ids in lots:
        first = End(pattern.text, ids[0])
        end = _beside(lookup, other, first, viewer)
        paired = [id for id in ids if id != end.group_id and (id,) != end.matches]
        if paired and not _is_all_inside(lookup, end, first):
            found.append((paired, end))
    if found:
        return found
    if other.cidrs:
        raise _no_outside_address(other, pattern)
    raise exceptions.GbpResourceNotFound(
        f"no pair of different groups in {quote(pattern.text)} and {quote(other.text)}"
    )


def _by_l3_policy(lookup: Lookup, group_ids: Sequence[str]) -> list[list[str]]:
    groups = by_ids(lookup, "policy_target_group", group_ids, ["l2_policy_id"])
    l2_ids = [group["l2_policy_id"] for group in groups.values()]
    l2_policies = by_ids(lookup, "l2_policy", l2_ids, ["l3_policy_id"])
    lots = collections.defaultdict(list)
    for id in group_ids:
        l2_policy = l2_policies.get(groups[id]["l2_policy_id"], {})
        lots[l2_policy.get("l3_policy_id")].append(id)
    return list(lots.values())


def _is_all_inside(lookup: Lookup, far: End, near: End) -> bool:
    """Whether it is a CIDR in the pool, or of just one floating address here."""
    if not (far.cidrs and (id := l3_policy_id(lookup, str(near.group_id)))):
        return False
    left = outside_pool(lookup.get("l3_policy", id, ["ip_pool"]), far.spans)
    if not left:
        return True
    first, last = left[0][0], left[-1][1]
    only = End.at(addresses.from_number(first))
    return first == last and _beside(lookup, only, near, ADMIN).is_floating


def _no_outside_address(far: End, near: End) -> exceptions.GbpResourceNotFound:
    return exceptions.GbpResourceNotFound(
        f"no outside address in {far.text}, which is inside the L3 policy of "
        f"{quote(near.text)}; name a group, a target or an address instead"
    )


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


def find(
    lookup: Lookup,
    project_id: str,
    text: str,
    viewer: Viewer = ADMIN,
    hints: Hints | None = None,
) -> End:
    """One end by itself. What the viewer may not see is not found.

    :param hints: to share between calls, if many may find nothing.
    """
    hints = hints or Hints()
    prefix, _, rest = text.partition(":")
    named = _by_name(lookup, project_id, text, list(PREFIXES), viewer)
    if not named and (kind := _BY_PREFIX.get(f"{prefix}:")):
        named = _by_name(lookup, project_id, rest, [kind], viewer)
    if len(named) > 1 and len({kind for kind, _ in named}) == 1:
        ids = ", ".join(resource["id"] for _, resource in named[:3])
        raise exceptions.HTTPBadRequest(
            f"{quote(text)} could be any of {len(named)} {named[0][0].plural}; give an "
            f"id ({ids})"
        )
    if len(named) > 1:
        raise exceptions.HTTPBadRequest(
            f"{quote(text)} could be "
            f"{' or '.join('the ' + kind.label for kind, _ in named[:3])}; "
            "give an id, or put group:, target: or external: before the name"
        )
    if named:
        return _end(text, *named[0])
    if patterns.is_pattern(text):
        return _by_pattern(lookup, project_id, text, viewer, hints)
    own = {"project_id": [project_id]}
    host, slash, _ = text.partition("/")
    try:
        address = values.ADDRESS.parse(host)
    except ValueError:
        if domain := domains.name_in(text):
            return End(text, domain=domain)
        known = (
            resource["name"]
            for kind in PREFIXES
            for resource in lookup.list(kind.name, own, ["name"])
        )
        hint = hints.suggest(text, known)
        raise exceptions.GbpResourceNotFound(
            f"no group, target or external policy {quote(text)}{hint}"
        ) from None
    if slash:
        return _by_cidr(text)
    for found in holders(lookup, address, own):
        if found.target and viewer.may_see(found.target):
            return found
    return End.at(address)


def _by_cidr(text: str) -> End:
    try:
        return End(text, cidrs=(values.CIDR.parse(text),))
    except ValueError as error:
        raise exceptions.HTTPBadRequest(str(error)) from None


def _by_pattern(
    lookup: Lookup, project_id: str, text: str, viewer: Viewer, hints: Hints
) -> End:
    own, fields = {"project_id": [project_id]}, ("id", "name", "project_id", "tags")
    groups = viewer.visible(lookup.list("policy_target_group", own, fields))
    picked = sorted(patterns.matching(text, groups), key=lambda group: group["name"])
    if not picked:
        tags = {patterns.TAG + tag for group in groups for tag in group["tags"]}
        hint = (
            hints.suggest(text, sorted(tags)) if text.startswith(patterns.TAG) else ""
        )
        raise exceptions.GbpResourceNotFound(
            f"no group that matches {quote(text)}{hint}"
        )
    return End(text, matches=tuple(group["id"] for group in picked))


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
        if any(kind is not kinds.POLICY_TARGET for kind, _ in found):
            # A container that is named after its group must not hide it.
            return [pair for pair in found if not pair[1].get("owner")]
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


def outside_pool(l3_policy: Resource, spans: Sequence[Span]) -> list[Span]:
    """Those of the addresses that are not in an L3 policy's pool."""
    pool = addresses.pool(l3_policy["ip_pool"])
    return addresses.subtract(spans, map(addresses.span, pool))


def in_pool(l3_policy: Resource, address: str) -> bool:
    """Whether an address is inside an L3 policy, and so never routed out."""
    return not outside_pool(l3_policy, [addresses.point(address)])
