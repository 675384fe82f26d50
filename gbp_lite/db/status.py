"""A resource's status: worked out from how the backends stand, never stored."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import agents, tables
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind

ACTIVE, BUILD, ERROR = "ACTIVE", "BUILD", "ERROR"
#: In ``held_links``: the held change is to something that was made for the resource.
MADE_FOR = "made for"
#: A held change's driver, for a query that has a better index. SQLite keeps no
#: statistics, and would rather go through all that is held for the driver.
DRIVER = tables.HELD.c.driver.concat("")

_HELD, _LINKS, _CURSORS = tables.HELD.c, tables.HELD_LINKS.c, tables.CURSORS.c

Clause = sa.ColumnElement[bool]


class Backends:
    """The drivers that changes are delivered to, and the agent if there is one."""

    def __init__(self, transaction: Transaction, drivers: Sequence[str]) -> None:
        self._transaction = transaction
        self._drivers = drivers
        self._agent = agents.latest(transaction)

    def column(self, kind: Kind) -> sa.ColumnElement[str]:
        """SQL for a row's status: ERROR if a backend failed, BUILD if one is behind."""
        cases = self._cases(kind)
        if not cases:
            return always_active()
        return sa.case(*cases, else_=ACTIVE)

    def _cases(self, kind: Kind) -> list[tuple[Clause, str]]:
        table = tables.RESOURCES[kind.name]
        failed: list[Clause] = []
        behind: list[Clause] = []
        if self._drivers:
            for held in self._held(table):
                failed.append(sa.exists().where(held, _HELD.failed))
                behind.append(sa.exists().where(held))
            caught_up = sa.select(sa.func.count()).where(
                _CURSORS.driver.in_(self._drivers),
                _CURSORS.position >= table.c.last_change,
            )
            behind.append(caught_up.scalar_subquery() < len(self._drivers))
        if self._agent and self._agent.errors and kind is kinds.L3_POLICY:
            failed.append(table.c.id.in_(self._agent.errors))
        # A live agent is only ever behind for a moment.
        if self._agent and not self._agent.is_alive:
            behind.append(table.c.last_change > self._agent.position)
        return [
            *((clause, ERROR) for clause in failed),
            *((clause, BUILD) for clause in behind),
        ]

    def _held(self, table: sa.Table) -> tuple[Clause, Clause]:
        """A row's own held changes, and those of what was made for it."""
        for_us = DRIVER.in_(self._drivers)
        linked = sa.and_(
            _LINKS.resource_id == table.c.id,
            _LINKS.role == MADE_FOR,
            _HELD.driver == _LINKS.driver,
            _HELD.id == _LINKS.change_id,
        )
        return for_us & (_HELD.resource_id == table.c.id), for_us & linked

    def troubled(
        self, kind: Kind, ids: Sequence[str]
    ) -> dict[str, tuple[str, str | None]]:
        """(status, status_details) of those resources that are not ``ACTIVE``."""
        cases, table = self._cases(kind), tables.RESOURCES[kind.name]
        if not cases:
            return {}
        select = sa.select(table.c.id, sa.case(*cases, else_=ACTIVE))
        rows = self._transaction.rows(select.where(table.c.id.in_(ids)))
        states = {id: state for id, state in rows if state != ACTIVE}
        details = self._details(table, list(states)) if states else {}
        return {id: (state, details.get(id)) for id, state in states.items()}

    def _details(self, table: sa.Table, ids: list[str]) -> dict[str, str]:
        """For each, the most telling of what the backends say."""
        details: dict[str, str] = {}
        if self._agent and not self._agent.is_alive:
            details |= dict.fromkeys(ids, "the agent is not running")
        columns = _HELD.kind, _HELD.resource_id, _HELD.failed, _HELD.attempts
        select = sa.select(table.c.id, *columns, _HELD.message).order_by(
            _HELD.id.desc()
        )
        select = select.where(table.c.id.in_(ids), _HELD.message != "")
        rows = [
            row
            for held in (self._held(table) if self._drivers else ())
            for row in self._transaction.rows(select.where(held))
        ]
        for row in sorted(rows, key=_weight):
            details[row.id] = row.message
            if row.resource_id != row.id:
                label = kinds.KINDS[row.kind].label
                details[row.id] = f"its {label} {row.resource_id}: {row.message}"
        for id, error in self._agent.errors.items() if self._agent else ():
            details[id] = f"the agent failed: {error}"
        return details


def _weight(row: Any) -> tuple[bool, bool, bool, int]:
    return row.failed, row.attempts > 0, row.resource_id == row.id, row.attempts


def always_active() -> sa.ColumnElement[str]:
    """SQL for a row's status where no backend counts."""
    return sa.cast(sa.literal(ACTIVE), sa.String(16))
