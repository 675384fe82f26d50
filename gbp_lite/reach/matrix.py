"""The allowed traffic by name, and how it differs between two policies."""

import collections
import dataclasses
from collections.abc import Iterator

from gbp_lite.model import traffic
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import flows, outside
from gbp_lite.reach.policy import Policy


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
    everyone = {**policy.groups, **policy.external_policies}
    names = {
        id: one["name"]
        if one["project_id"] == project_id
        else f"{one['project_id']}/{one['name']}"
        for id, one in everyone.items()
    }
    uses = collections.Counter(
        (name, id in policy.groups) for id, name in names.items()
    )
    return {
        id: Party(
            name if name and uses[name, id in policy.groups] == 1 else id,
            id not in policy.groups,
            id,
        )
        for id, name in names.items()
    }


def matrix(policy: Policy, project_id: str, *, everyone: bool = False) -> list[Cell]:
    """The pairs with an end in the project, or all that ``policy`` holds."""
    named = parties(policy, project_id)
    cells = [
        Cell(named[source], named[destination], allow, partly)
        for l3_policy_id, reach in flows.reach(policy).items()
        for (source, destination), allow, partly in _pairs(policy, l3_policy_id, reach)
        if everyone
        or project_id
        in (policy.party(source)["project_id"], policy.party(destination)["project_id"])
    ]
    return sorted(cells, key=lambda cell: (cell.source, cell.destination))


def _pairs(
    policy: Policy, l3_policy_id: str, reach: flows.Reach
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
    zones = outside.zones(outside.coverage(policy, l3_policy_id)) if crossing else []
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
    source: str
    destination: str
    opens: list[Traffic]
    closes: list[Traffic]


def differences(before: list[Cell], after: list[Cell]) -> list[Difference]:
    old, new = (
        {(one.source, one.destination): one for one in cells}
        for cells in (before, after)
    )
    found = []
    for pair in sorted(old.keys() | new.keys()):
        was, now = (cells.get(pair) or Cell(*pair, [], []) for cells in (old, new))
        if (was.allow, was.partly) != (now.allow, now.partly):
            found.append(
                Difference(
                    pair[0].name, pair[1].name, _gained(was, now), _gained(now, was)
                )
            )
    return found


def _gained(was: Cell, now: Cell) -> list[Traffic]:
    """What is new, or was only partly allowed and is now allowed throughout."""
    widened = traffic.minus(
        traffic.minus(now.allow, now.partly), traffic.minus(was.allow, was.partly)
    )
    return traffic.simplify([*traffic.minus(now.allow, was.allow), *widened])
