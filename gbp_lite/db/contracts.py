"""Who provides or consumes a rule set on which segment, across all projects.

Plain rows from one statement, since a write may have to look at every project
on a shared segment.
"""

import functools
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import chunks


class Outsider(NamedTuple):
    """An external policy, with one of its rule sets and one of its segments."""

    rule_set_id: str
    segment_id: str
    id: str
    project_id: str
    shared: bool
    cidrs: list[str]
    excepted: list[str]
    domains: list[str]


class Insider(NamedTuple):
    """A group, with one of its rule sets and one segment of its L3 policy."""

    rule_set_id: str
    segment_id: str
    id: str
    project_id: str
    l2_policy_id: str
    l3_policy_id: str
    ip_pool: str


def outsiders(
    transaction: Transaction, side: str, rule_set_ids: Collection[str] | None
) -> list[Outsider]:
    """Those whose attribute ``side`` names one of the rule sets, or with None any."""
    rows = _rows(transaction, _outsiders(side), rule_set_ids)
    return [Outsider(*row) for row in rows]


def insiders(
    transaction: Transaction, side: str, rule_set_ids: Collection[str]
) -> list[Insider]:
    """The same for groups. One comes once for each address on the segment."""
    return [Insider(*row) for row in _rows(transaction, _insiders(side), rule_set_ids)]


def _rows(
    transaction: Transaction,
    select: sa.Select[Any],
    rule_set_ids: Collection[str] | None,
) -> list[Any]:
    if rule_set_ids is None:
        return transaction.rows(select)
    rule_set_id = select.selected_columns[0]
    return [
        row
        for some in chunks(sorted(rule_set_ids))
        for row in transaction.rows(select.where(rule_set_id.in_(some)))
    ]


@functools.cache
def _outsiders(side: str) -> sa.Select[Any]:
    external = tables.RESOURCES["external_policy"]
    rule_sets = tables.LINKS["external_policy", side]
    segments = tables.LINKS["external_policy", "external_segments"]
    return (
        sa.select(
            rule_sets.c.target_id,
            segments.c.target_id,
            external.c.id,
            external.c.project_id,
            external.c.shared,
            external.c.cidrs,
            external.c["except"],
            external.c.domains,
        )
        .join_from(rule_sets, external, external.c.id == rule_sets.c.source_id)
        .join(segments, segments.c.source_id == external.c.id)
        .order_by(external.c.first_change, rule_sets.c.position)
    )


@functools.cache
def _insiders(side: str) -> sa.Select[Any]:
    group = tables.RESOURCES["policy_target_group"]
    l2_policy = tables.RESOURCES["l2_policy"]
    l3_policy = tables.RESOURCES["l3_policy"]
    rule_sets = tables.LINKS["policy_target_group", side]
    segments = tables.LINKS["l3_policy", "external_segments"]
    return (
        sa.select(
            rule_sets.c.target_id,
            segments.c.target_id,
            group.c.id,
            group.c.project_id,
            l2_policy.c.id,
            l3_policy.c.id,
            l3_policy.c.ip_pool,
        )
        .join_from(rule_sets, group, group.c.id == rule_sets.c.source_id)
        .join(l2_policy, l2_policy.c.id == group.c.l2_policy_id)
        .join(l3_policy, l3_policy.c.id == l2_policy.c.l3_policy_id)
        .join(segments, segments.c.source_id == l3_policy.c.id)
        .order_by(group.c.first_change, rule_sets.c.position)
    )
