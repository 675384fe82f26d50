"""Finds where external policies open groups to the outside.

An external policy joins the groups of every project on its segments. One that
a group's project cannot see is the way in which one project could open another.
"""

import collections
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gbp_lite.db import contracts
from gbp_lite.db.contracts import Insider, Outsider
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind
from gbp_lite.model.text import counted, quote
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
    #: Whether each of them is another project's, and private.
    is_hidden: bool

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


def find(
    store: Store, rule_set_ids: Collection[str] | None = None
) -> Iterator[Opening]:
    """The openings by these rule sets, or by all, in at most four statements."""
    for side, opposite in _OPPOSITE.items():
        outsiders = collections.defaultdict(list)
        seen_by = collections.defaultdict(set)
        for external in contracts.outsiders(store.transaction, opposite, rule_set_ids):
            place = external.rule_set_id, external.segment_id
            outsiders[place].append(external)
            viewer = _EVERY_PROJECT if external.shared else external.project_id
            seen_by[place].add(viewer)
        used = {rule_set_id for rule_set_id, _ in outsiders}
        for group in contracts.insiders(store.transaction, side, used):
            place = group.rule_set_id, group.segment_id
            if place in outsiders:
                is_hidden = seen_by[place].isdisjoint(
                    {_EVERY_PROJECT, group.project_id}
                )
                yield Opening(group, side, outsiders[place], is_hidden)


def findings(store: Store) -> list[str]:
    """A line for each external policy that opens groups whose project cannot see it."""
    opened = collections.defaultdict(list)
    for opening in find(store):
        if opening.is_hidden:
            for external in opening.external_policies:
                opened[external.id].append(opening.group)
    return [_finding(store, id, groups) for id, groups in opened.items()]


def _finding(store: Store, external_policy_id: str, groups: list[Insider]) -> str:
    def with_project(kind: Kind, id: str) -> str:
        row = store.row(kind, id)
        return f"{kind.describe(row)} of project {quote(row['project_id'])}"

    rule_set = store.row(kinds.POLICY_RULE_SET, groups[0].rule_set_id)
    others = len({group.id for group in groups}) - 1
    more = f", and {counted(others, 'more group')}" if others else ""
    return (
        f"{with_project(kinds.EXTERNAL_POLICY, external_policy_id)} opens "
        f"{with_project(kinds.POLICY_TARGET_GROUP, groups[0].id)} by "
        f"{kinds.POLICY_RULE_SET.describe(rule_set)}{more}; give it a private rule "
        "set instead, or share it if that is meant"
    )
