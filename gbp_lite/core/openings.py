"""Finds where external policies open groups to the outside.

An external policy joins the groups of every project on its segments. One that
a group's project cannot see is the way in which one project could open another.
A project has agreed to those addresses that one which it can see opens as well.
"""

import bisect
import collections
import functools
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from gbp_lite.db import contracts
from gbp_lite.db.contracts import Insider, Outsider
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.model.text import counted, quote
from gbp_lite.reach import ranges
from gbp_lite.topology import outside
from gbp_lite.topology.policy import CONSUMED, PROVIDED

SEGMENTS = "external_segments"

_OPPOSITE = {PROVIDED: CONSUMED, CONSUMED: PROVIDED}
_EVERY_PROJECT = None


class Link(NamedTuple):
    """One resource's reference to another."""

    source_id: str
    attribute: str
    target_id: str


class Opening(NamedTuple):
    """A rule set that joins a group to the addresses behind a segment."""

    group: Insider
    #: The group's attribute that names the rule set.
    side: str
    #: All that take the other side of the rule set on that segment.
    external_policies: list[Outsider]
    #: The addresses that only other projects' private ones stand for, in order.
    unagreed: list[Span]

    def lacks_agreement(self, spans: Iterable[Span]) -> bool:
        """Whether any of these addresses is among the unagreed."""
        for first, last in spans:
            # Of those that start no later than it ends, the last reaches furthest.
            count = bisect.bisect_left(self.unagreed, (last + 1,))
            if count and addresses.overlap(self.unagreed[count - 1], (first, last)):
                return True
        return False

    def inside_links(self) -> set[Link]:
        """What ties the group to the rule set and to the segment."""
        group = self.group
        return {
            Link(group.id, self.side, group.rule_set_id),
            Link(group.id, "l2_policy_id", group.l2_policy_id),
            Link(group.l2_policy_id, "l3_policy_id", group.l3_policy_id),
            Link(group.l3_policy_id, SEGMENTS, group.segment_id),
        }

    def outside_links(self, external: Outsider) -> set[Link]:
        """What ties one of the external policies to them."""
        return {
            Link(external.id, _OPPOSITE[self.side], external.rule_set_id),
            Link(external.id, SEGMENTS, external.segment_id),
        }


class _Place:
    """The external policies on one side of one rule set, on one segment."""

    def __init__(self, store: Store, external_policies: list[Outsider]) -> None:
        self._store = store
        self.external_policies = external_policies
        self._seen_by = collections.defaultdict(list)
        for external in external_policies:
            viewer = _EVERY_PROJECT if external.shared else external.project_id
            self._seen_by[viewer].append(external)
        self.unagreed = functools.cache(self._find_unagreed)

    @functools.cached_property
    def _opened(self) -> list[Span]:
        """The addresses behind the segment that any of them stands for."""
        segment_id = self.external_policies[0].segment_id
        segment = self._store.row(kinds.EXTERNAL_SEGMENT, segment_id)
        return addresses.intersect(
            outside.behind([segment]), ranges_of(self.external_policies)
        )

    def _find_unagreed(self, project_id: str, ip_pool: str) -> list[Span]:
        seen = self._seen_by[_EVERY_PROJECT] + self._seen_by[project_id]
        if len(seen) == len(self.external_policies) or not all(map(_is_narrowed, seen)):
            return []
        left = addresses.subtract(self._opened, _agreed_by(seen))
        return outside.beyond(left, {"ip_pool": ip_pool})


def _is_narrowed(external: Outsider) -> bool:
    return bool(external.cidrs or external.excepted or external.domains)


def _distinct(external_policies: Iterable[Outsider]) -> list[Resource]:
    ranges = {
        (tuple(external.cidrs), tuple(external.excepted), bool(external.domains))
        for external in external_policies
    }
    return [
        {"cidrs": cidrs, "except": excepted, "domains": has_domains}
        for cidrs, excepted, has_domains in ranges
    ]


def _agreed_by(external_policies: Iterable[Outsider]) -> list[Span]:
    """The addresses that they stand for, whatever their names resolve to."""
    return addresses.merge(
        span
        for ranges in _distinct(external_policies)
        for span in outside.narrowed(ranges)
    )


def ranges_of(external_policies: Iterable[Outsider]) -> list[Span]:
    """The addresses that they could stand for, routed or not."""
    return addresses.merge(
        span
        for ranges in _distinct(external_policies)
        for span in outside.at_most(ranges)
    )


def find(
    store: Store, rule_set_ids: Collection[str] | None = None
) -> Iterator[Opening]:
    """The openings by these rule sets, or by all.

    That takes four statements, and one for each segment whose routes matter.
    """
    for side, opposite in _OPPOSITE.items():
        outsiders = collections.defaultdict(list)
        for external in contracts.outsiders(store.transaction, opposite, rule_set_ids):
            outsiders[external.rule_set_id, external.segment_id].append(external)
        places = {key: _Place(store, found) for key, found in outsiders.items()}
        used = {rule_set_id for rule_set_id, _ in places}
        for group in contracts.insiders(store.transaction, side, used):
            if place := places.get((group.rule_set_id, group.segment_id)):
                unagreed = place.unagreed(group.project_id, group.ip_pool)
                yield Opening(group, side, place.external_policies, unagreed)


def findings(store: Store) -> list[str]:
    """A line for each external policy that opens groups without their agreement."""
    opened = collections.defaultdict(list)
    own_ranges: dict[str, list[Span]] = {}
    for opening in find(store):
        if not opening.unagreed:
            continue
        for external in opening.external_policies:
            if external.id not in own_ranges:
                own_ranges[external.id] = ranges_of([external])
            if opening.lacks_agreement(own_ranges[external.id]):
                opened[external.id].append(opening)
    return [_finding(store, id, own_ranges[id], found) for id, found in opened.items()]


def _finding(
    store: Store, external_policy_id: str, spans: list[Span], opened: list[Opening]
) -> str:
    def with_project(kind: Kind, id: str) -> str:
        row = store.row(kind, id)
        return f"{kind.describe(row)} of project {quote(row['project_id'])}"

    first = opened[0]
    rule_set = store.row(kinds.POLICY_RULE_SET, first.group.rule_set_id)
    where = ""
    if any(map(_is_narrowed, first.external_policies)):
        where = f" to {ranges.spelt(addresses.intersect(spans, first.unagreed))}"
    others = len({opening.group.id for opening in opened}) - 1
    more = f", and {counted(others, 'more group')}" if others else ""
    return (
        f"{with_project(kinds.EXTERNAL_POLICY, external_policy_id)} opens "
        f"{with_project(kinds.POLICY_TARGET_GROUP, first.group.id)}{where} by "
        f"{kinds.POLICY_RULE_SET.describe(rule_set)}{more}; give it a private rule "
        "set instead, or share it if that is meant"
    )
