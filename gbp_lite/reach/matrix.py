"""The allowed traffic by name, and how it differs between two policies."""

import collections
import dataclasses
from collections.abc import Iterator

from gbp_lite.model import addresses, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import flows, outside
from gbp_lite.topology.policy import Policy


@dataclasses.dataclass(frozen=True, order=True)
class Party:
    """A group or external policy. One of another project is ``project/name``."""

    name: str
    is_outside: bool
    id: str = dataclasses.field(compare=False)


@dataclasses.dataclass(frozen=True)
class Cell:
    """``partly`` is the part of ``allow`` that only some of an external
    policy's addresses have, through another that overlaps it."""

    source: Party
    destination: Party
    allow: list[Traffic]
    partly: list[Traffic]
    # The addresses of the end that is an external policy.
    covered: list[Span] = dataclasses.field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        shown: dict[str, object] = {
            "from": self.source.name,
            "to": self.destination.name,
            "allow": [str(entry) for entry in self.allow],
        }
        return shown | (
            {"partly": [str(entry) for entry in self.partly]} if self.partly else {}
        )


def parties(policy: Policy, project_id: str) -> dict[str, Party]:
    """Each is named so that ``why`` would take the name."""
    everyone = {**policy.groups, **policy.external_policies}
    names = {
        id: one["name"]
        if one["project_id"] == project_id
        else f"{one['project_id']}/{one['name']}"
        for id, one in everyone.items()
    }
    uses = collections.Counter((names[id], id not in policy.groups) for id in names)

    def party(id: str, name: str, is_outside: bool) -> Party:
        if not name or uses[name, is_outside] > 1:
            name = id
        elif is_outside and uses[name, False]:
            name = f"external:{name}"
        elif not is_outside and uses[name, True]:
            name = f"group:{name}"
        return Party(name, is_outside, id)

    return {id: party(id, names[id], id not in policy.groups) for id in names}


def matrix(policy: Policy, project_id: str, *, everyone: bool = False) -> list[Cell]:
    """The pairs with an end in the project, or all that ``policy`` holds."""
    named, cells = parties(policy, project_id), []
    for l3_policy_id, reach in flows.reach(policy).items():
        covered = outside.coverage(policy, l3_policy_id)
        for (source, destination), allow, partly in _pairs(reach, covered):
            owners = [policy.party(id)["project_id"] for id in (source, destination)]
            if everyone or project_id in owners:
                spans = covered.get(source) or covered.get(destination, [])
                ends = named[source], named[destination]
                cells.append(Cell(*ends, allow, partly, spans))
    return sorted(cells, key=lambda cell: (cell.source, cell.destination))


def _pairs(
    reach: flows.Reach, covered: dict[str, list[Span]]
) -> Iterator[tuple[tuple[str, str], list[Traffic], list[Traffic]]]:
    # For each (group, inbound), the traffic of each external policy.
    crossing: dict[tuple[str, bool], dict[str, tuple[Traffic, ...]]] = (
        collections.defaultdict(dict)
    )
    for flow in reach.flows:
        if flow.source in reach.outside:
            crossing[flow.destination, True][flow.source] = flow.traffic
        elif flow.destination in reach.outside:
            crossing[flow.source, False][flow.destination] = flow.traffic
        else:
            yield (flow.source, flow.destination), list(flow.traffic), []
    zones = outside.zones(covered) if crossing else []
    for (group_id, inbound), own in crossing.items():
        by_policy = collections.defaultdict(list)
        for zone in zones:
            entries = [
                entry for id in zone.external_policy_ids for entry in own.get(id, ())
            ]
            for id in zone.external_policy_ids:
                by_policy[id].append(entries)
        for id, each_zone in by_policy.items():
            if allow := traffic.simplify(
                entry for entries in each_zone for entry in entries
            ):
                partly = traffic.simplify(
                    one
                    for entries in each_zone
                    for one in traffic.minus(allow, entries)
                )
                yield (id, group_id) if inbound else (group_id, id), allow, partly


@dataclasses.dataclass(frozen=True)
class Difference:
    """With ``cidrs``, the rules stay, but an external policy gains or loses those."""

    source: str
    destination: str
    opens: list[Traffic]
    closes: list[Traffic]
    cidrs: list[str] = dataclasses.field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        shown: dict[str, object] = {
            "from": self.source,
            "to": self.destination,
            "open": list(map(str, self.opens)),
            "close": list(map(str, self.closes)),
        }
        return shown | ({"cidrs": self.cidrs} if self.cidrs else {})


def differences(before: list[Cell], after: list[Cell]) -> list[Difference]:
    old, new = (
        {(one.source, one.destination): one for one in cells}
        for cells in (before, after)
    )
    found = []
    for pair in sorted(old.keys() | new.keys()):
        was, now = (cells.get(pair) or Cell(*pair, [], []) for cells in (old, new))
        names = pair[0].name, pair[1].name
        if (was.allow, was.partly) != (now.allow, now.partly):
            found.append(Difference(*names, _gained(was, now), _gained(now, was)))
        if was.covered != now.covered and (kept := _common(was.allow, now.allow)):
            if lost := addresses.subtract(was.covered, now.covered):
                found.append(Difference(*names, [], kept, addresses.prefixes(lost)))
            if added := addresses.subtract(now.covered, was.covered):
                found.append(Difference(*names, kept, [], addresses.prefixes(added)))
    return found


def _common(one: list[Traffic], other: list[Traffic]) -> list[Traffic]:
    return (
        other if one == [Traffic()] else traffic.minus(one, traffic.minus(one, other))
    )


def _gained(was: Cell, now: Cell) -> list[Traffic]:
    """What is new, or was only partly allowed and is now allowed throughout."""
    widened = traffic.minus(
        traffic.minus(now.allow, now.partly), traffic.minus(was.allow, was.partly)
    )
    return traffic.simplify([*traffic.minus(now.allow, was.allow), *widened])
