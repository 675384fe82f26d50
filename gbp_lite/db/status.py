"""A resource's status: worked out from the drivers' backlogs, never stored."""

from collections.abc import Sequence

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.model.schema import Kind

ACTIVE, BUILD, ERROR = "ACTIVE", "BUILD", "ERROR"

_HELD, _CURSORS = tables.HELD.c, tables.CURSORS.c


def column(kind: Kind, drivers: Sequence[str]) -> sa.ColumnElement[str]:
    """SQL for a row's status: ERROR if a driver failed, BUILD if one is behind."""
    if not drivers:
        return sa.cast(sa.literal(ACTIVE), sa.String(16))
    table = tables.RESOURCES[kind.name]
    held = sa.exists().where(_HELD.resource_id == table.c.id, _HELD.driver.in_(drivers))
    caught_up = sa.select(sa.func.count()).where(
        _CURSORS.driver.in_(drivers), _CURSORS.position >= table.c.last_change
    )
    return sa.case(
        (held.where(_HELD.failed), ERROR),
        (held | (caught_up.scalar_subquery() < len(drivers)), BUILD),
        else_=ACTIVE,
    )


def of(
    transaction: Transaction, kind: Kind, ids: Sequence[str], drivers: Sequence[str]
) -> dict[str, tuple[str, str | None]]:
    """(status, status_details) of those resources that are not ``ACTIVE``."""
    table = tables.RESOURCES[kind.name]
    message = (
        sa.select(_HELD.message)
        .where(_HELD.resource_id == table.c.id, _HELD.driver.in_(drivers))
        .order_by(_HELD.failed.desc(), _HELD.attempts.desc(), _HELD.id)
        .limit(1)
    )
    select = sa.select(table.c.id, column(kind, drivers), message.scalar_subquery())
    return {
        id: (state, details or None)
        for id, state, details in transaction.rows(select.where(table.c.id.in_(ids)))
        if state != ACTIVE
    }
