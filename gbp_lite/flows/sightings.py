"""Lays recorded traffic over a chart: what was seen, and what was refused. Pure."""

import collections
import dataclasses
import enum
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gbp_lite.flows.permits import Permits
from gbp_lite.flows.uses import Use
from gbp_lite.model import traffic
from gbp_lite.model.flows import Endpoint, Fate, Flow, Total, seconds_since
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach.chart import EXTERNAL_POLICY, GROUP, Chart, Contract, Node

#: Stands for the outside addresses of no external policy that the viewer may see.
OUTSIDE = Node(EXTERNAL_POLICY, "", "(outside)")
#: Stands for private and deleted groups, and for inside addresses without a target.
OTHERS = Node(GROUP, "", "(others)")


class Mark(enum.StrEnum):
    """What is known of some traffic."""

    DENIED = enum.auto()
    AUDITED = enum.auto()
    SEEN = enum.auto()
    #: Allowed, but not recorded well enough to say whether it has been used.
    ALLOWED = enum.auto()
    UNUSED = enum.auto()

    @classmethod
    def of_all(cls, marks: Collection["Mark"]) -> "Mark":
        """That of a whole, which is unused only if each of its parts is."""
        return next(mark for mark in cls if mark in marks)


class Sighting(NamedTuple):
    """Some traffic between two ends, with its total if there has been any."""

    traffic: Traffic
    mark: Mark
    total: Total | None = None
    #: If it is unused: for how long it has been watched since anything in it changed.
    watched_seconds: float = 0

    @staticmethod
    def merged(sightings: Iterable["Sighting"]) -> list["Sighting"]:
        """One for each kind of traffic. Totals may count the same, so do not add up."""
        found: dict[Traffic, Sighting] = {}
        for sighting in sightings:
            known = found.get(sighting.traffic, sighting)
            is_as_strong = known.mark is Mark.of_all([known.mark, sighting.mark])
            found[sighting.traffic] = known if is_as_strong else sighting
        return list(found.values())


@dataclasses.dataclass(frozen=True)
class Record:
    """What has been recorded since some time."""

    since: float = 0
    uses: Mapping[Use, Total] = dataclasses.field(default_factory=dict)
    #: By L3 policy.
    watches: Mapping[str, list[Total]] = dataclasses.field(default_factory=dict)
    #: When parties, rule sets, rules and classifiers last changed, by id.
    changed_at: Mapping[str, float] = dataclasses.field(default_factory=dict)


class _Passed(NamedTuple):
    source: Node
    destination: Node
    use: Use
    total: Total


class Sightings:
    """Traffic that two rules allow counts for both, as it does in ``hits``."""

    def __init__(self, chart: Chart, record: Record) -> None:
        self._record = record
        uses = record.uses
        #: Whether any of the chart's traffic has been recorded.
        self.is_watched = any(self._watched(id) for id in chart.topologies)
        self._passed: dict[str, list[_Passed]] = collections.defaultdict(list)
        l3_policy_ids = {use.l3_policy_id for use in uses} & chart.topologies.keys()
        permits = {id: Permits(chart.topologies[id]) for id in l3_policy_ids}
        for use, total in uses.items():
            if use.l3_policy_id not in permits:
                continue
            for way in permits[use.l3_policy_id].ways(use):
                ends = chart.nodes[way.source_id], chart.nodes[way.destination_id]
                if ends[0] is not ends[1] or ends[0].is_closed:
                    self._passed[way.grant.id].append(_Passed(*ends, use, total))

    def _watched(self, l3_policy_id: str, involved: Iterable[str] = ()) -> float:
        record = self._record
        since = max([record.since, *(record.changed_at.get(id, 0) for id in involved)])
        return seconds_since(record.watches.get(l3_policy_id, ()), since)

    def of(
        self,
        contract: Contract,
        sources: Collection[Node],
        destinations: Collection[Node],
    ) -> list[Sighting]:
        """One for each of a contract's rules, between some of its ends."""
        found = [
            passed
            for passed in self._passed[contract.grant.id]
            if passed.source in sources and passed.destination in destinations
        ]
        is_in_doubt = any(
            passed.use.is_needed and not passed.use.traffic for passed in found
        )
        ends = [node.id for node in (*sources, *destinations)]
        sightings = []
        for entry, rule_ids in contract.traffic.items():
            total = None
            for passed in found:
                if passed.use.traffic and traffic.overlap(entry, passed.use.traffic):
                    total = passed.total + total
            watched = self._watched(contract.l3_policy_id, [*rule_ids, *ends])
            if total:
                sightings.append(Sighting(entry, Mark.SEEN, total))
            elif watched and not is_in_doubt:
                sightings.append(Sighting(entry, Mark.UNUSED, None, watched))
            else:
                sightings.append(Sighting(entry, Mark.ALLOWED))
        return sightings


@dataclasses.dataclass
class Denial:
    """What the rules did not allow between two parties, by its traffic."""

    source: Node
    destination: Node
    mark: Mark
    totals: dict[Traffic, Total] = dataclasses.field(default_factory=dict)

    @property
    def count(self) -> int:
        """Of all its connections."""
        return sum(total.count for total in self.totals.values())

    @property
    def sightings(self) -> list[Sighting]:
        """The most frequent first."""
        ranked = sorted(
            self.totals.items(), key=lambda item: (-item[1].count, str(item[0]))
        )
        return [Sighting(entry, self.mark, total) for entry, total in ranked]


def denials(chart: Chart, flows: Mapping[Flow, Total]) -> list[Denial]:
    """Those among some flows, the most frequent first."""

    def node(end: Endpoint) -> Node:
        if end.is_outside:
            return chart.narrowest(end.external_policy_ids) or OUTSIDE
        return chart.nodes.get(end.group_id, OTHERS)

    found: dict[tuple[Node, Node, Mark], Denial] = {}
    for flow, total in flows.items():
        if flow.fate is not Fate.ALLOWED:
            key = node(flow.source), node(flow.destination), Mark(flow.fate)
            totals = found.setdefault(key, Denial(*key)).totals
            totals[flow.traffic] = total + totals.get(flow.traffic)
    return sorted(
        found.values(),
        key=lambda denial: (
            -denial.count,
            denial.source.order,
            denial.destination.order,
            denial.mark,
        ),
    )
