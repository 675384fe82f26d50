"""A resource's status: worked out from how the backends stand, never stored."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from gbp_lite.db import agents, tables
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind

ACTIVE, BUILD, ERROR = "ACTIVE", "BUILD", "ERROR"
#: SQL for a row's status where no backend counts.
ALWAYS_ACTIVE = sa.cast(sa.literal(ACTIVE), sa.String(16))
#: In ``held_links``: the held change is to something that was made for the resource.
MADE_FOR = "made for"
#: A held change's driver, for a query that has a better index. SQLite keeps no
#: statistics, and would rather go through all that is held for the driver.
DRIVER = tables.HELD.c.driver.concat("")

_HELD, _LINKS, _CURSORS = tables.HELD.c, tables.HELD_LINKS.c, tables.CURSORS.c
_IDS: sa.BindParameter[list[str]] = sa.bindparam("ids", expanding=True)

_Clause = sa.ColumnElement[bool]


class _Witnesses(NamedTuple):
    """All that a status depends on, apart from the tables."""

    drivers: tuple[str, ...]
    failing_l3_policy_ids: tuple[str, ...] = ()
    #: How far the agent got, if it is dead. A live one is only behind for a moment.
    dead_agent_position: int | None = None


class Backends:
    """The drivers that changes are delivered to, and the agent if there is one."""

    def __init__(self, transaction: Transaction, drivers: Sequence[str]) -> None:
        self._transaction = transaction
        self._witnesses = _Witnesses(tuple(drivers))
        self._agent_errors: dict[str, str] = {}
        if agent := agents.latest(transaction):
            position = None if agent.is_alive else agent.position
            self._witnesses = _Witnesses(tuple(drivers), tuple(agent.errors), position)
            self._agent_errors = agent.errors

    def column(self, kind: Kind) -> sa.ColumnElement[str]:
        """SQL for a row's status: ERROR if a backend failed, BUILD if one is behind."""
        return _column(kind, self._witnesses)

    def troubled(
        self, kind: Kind, ids: Sequence[str]
    ) -> dict[str, tuple[str, str | None]]:
        """(status, status_details) of those resources that are not ``ACTIVE``."""
        if self.column(kind) is ALWAYS_ACTIVE:
            return {}
        rows = self._transaction.rows(_statuses(kind, self._witnesses), {"ids": ids})
        states = {id: state for id, state in rows if state != ACTIVE}
        details = self._details(list(states)) if states else {}
        return {id: (state, details.get(id)) for id, state in states.items()}

    def _details(self, ids: list[str]) -> dict[str, str]:
        """For each, the most telling of what the backends say."""
        details: dict[str, str] = {}
        if self._witnesses.dead_agent_position is not None:
            details |= dict.fromkeys(ids, "the agent is not running")
        messages = _messages(self._witnesses.drivers)
        for row in sorted(self._transaction.rows(messages, {"ids": ids}), key=_weight):
            details[row.shown_by] = row.message
            if row.resource_id != row.shown_by:
                part = f"its {kinds.KINDS[row.kind].label} {row.resource_id}"
                details[row.shown_by] = f"{part}: {row.message}"
        for id, error in self._agent_errors.items():
            details[id] = f"the agent failed: {error}"
        return details


def _weight(row: Any) -> tuple[bool, bool, bool, int, int]:
    is_own = row.resource_id == row.shown_by
    return row.failed, row.attempts > 0, is_own, row.attempts, -row.id


def _held_for(drivers: Sequence[str]) -> list[tuple[sa.Column[Any], _Clause]]:
    """The two ways from a held change to a resource that shows it: the resource's
    own changes, and those of what was made for it."""
    for_us = DRIVER.in_(drivers)
    linked = sa.and_(
        _LINKS.role == MADE_FOR,
        _HELD.driver == _LINKS.driver,
        _HELD.id == _LINKS.change_id,
    )
    return [(_HELD.resource_id, for_us), (_LINKS.resource_id, for_us & linked)]


# Building these statements costs more than running them.
@functools.lru_cache
def _column(kind: Kind, witnesses: _Witnesses) -> sa.ColumnElement[str]:
    table, drivers = tables.RESOURCES[kind.name], witnesses.drivers
    failed: list[_Clause] = []
    behind: list[_Clause] = []
    if drivers:
        for shown_by, condition in _held_for(drivers):
            held = sa.exists().where(shown_by == table.c.id, condition)
            failed.append(held.where(_HELD.failed))
            behind.append(held)
        caught_up = sa.select(sa.func.count()).where(
            _CURSORS.driver.in_(drivers), _CURSORS.position >= table.c.last_change
        )
        behind.append(caught_up.scalar_subquery() < len(drivers))
    if witnesses.failing_l3_policy_ids and kind is kinds.L3_POLICY:
        failed.append(table.c.id.in_(witnesses.failing_l3_policy_ids))
    if witnesses.dead_agent_position is not None:
        behind.append(table.c.last_change > witnesses.dead_agent_position)
    cases = [(when, ERROR) for when in failed] + [(when, BUILD) for when in behind]
    return sa.case(*cases, else_=ACTIVE) if cases else ALWAYS_ACTIVE


@functools.lru_cache
def _statuses(kind: Kind, witnesses: _Witnesses) -> sa.Executable:
    id = tables.RESOURCES[kind.name].c.id
    return sa.select(id, _column(kind, witnesses)).where(id.in_(_IDS))


@functools.lru_cache
def _messages(drivers: tuple[str, ...]) -> sa.Executable:
    names = ("id", "kind", "resource_id", "failed", "attempts", "message")
    return sa.union_all(
        *(
            sa.select(shown_by.label("shown_by"), *(_HELD[name] for name in names))
            .where(shown_by.in_(_IDS), condition)
            .where(_HELD.message != "")
            for shown_by, condition in _held_for(drivers)
        )
    )
