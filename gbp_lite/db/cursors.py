"""Each driver's place in the log, its claim, and the changes held for it."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import chunks
from gbp_lite.model.schema import Resource

_CURSORS, _HELD = tables.CURSORS.c, tables.HELD.c
_ALL = sa.select(tables.CURSORS)
_SET_CURSOR = tables.CURSORS.update().where(_CURSORS.driver == sa.bindparam("name"))
_MINE = _HELD.driver == sa.bindparam("name")
_SET_HELD = tables.HELD.update().where(_MINE, _HELD.id == sa.bindparam("key"))

# Values of ``retry_at`` that are not times.
AT_ONCE = 0.0
WHEN_UNBLOCKED = 1e18


@dataclasses.dataclass
class Held:
    """A held change, without its snapshot.

    :param needs: the ids that the resource refers or referred to.
    :param failed: its last attempt raised something other than RetryLater.
    """

    id: int
    kind: str
    operation: str
    resource_id: str
    needs: list[str]
    attempts: int = 0
    retry_at: float = AT_ONCE
    failed: bool = False
    message: str = ""


_LIGHT = sa.select(*(_HELD[field.name] for field in dataclasses.fields(Held))).where(
    _MINE
)
_DUE = (
    sa.select(tables.HELD)
    .where(_MINE, _HELD.retry_at <= sa.bindparam("now"))
    .order_by(_HELD.id)
)
_NEXT_RETRY = sa.select(sa.func.min(_HELD.retry_at)).where(_MINE)


def read(transaction: Transaction) -> dict[str, Any]:
    """The cursor rows, by driver."""
    return {row.driver: row for row in transaction.rows(_ALL)}


def start(transaction: Transaction, driver: str, *, needs_repair: bool) -> None:
    """Put a driver at the end of the log, keeping only its held deletes."""
    transaction.execute(tables.CURSORS.delete().where(_CURSORS.driver == driver))
    transaction.execute(
        tables.HELD.delete().where(_MINE, _HELD.operation != "delete"), {"name": driver}
    )
    transaction.execute(
        tables.HELD.update().where(_MINE), {"name": driver, "retry_at": AT_ONCE}
    )
    transaction.execute(
        tables.CURSORS.insert().values(
            driver=driver,
            position=transaction.last_change,
            claim_expires=0,
            needs_repair=needs_repair,
        )
    )


def update(transaction: Transaction, driver: str, **columns: Any) -> None:
    """Set columns of a driver's cursor row, if it has one."""
    transaction.execute(_SET_CURSOR, {"name": driver, **columns})


def held(transaction: Transaction, driver: str) -> list[Held]:
    """All that is held for a driver, in log order."""
    return [
        Held(*row)
        for row in transaction.rows(_LIGHT.order_by(_HELD.id), {"name": driver})
    ]


def due(transaction: Transaction, driver: str, limit: int) -> list[Change]:
    """Up to ``limit`` held changes whose time has come, in log order."""
    rows = transaction.rows(_DUE.limit(limit), {"name": driver, "now": transaction.now})
    return [Change.from_row(row) for row in rows]


def with_superseded(
    transaction: Transaction, driver: str, changes: Sequence[Change]
) -> list[Change]:
    """Each delete, with the states in the held changes that it will supersede."""
    ids = [change.resource_id for change in changes if change.operation == "delete"]
    if not ids:
        return list(changes)
    select = sa.select(tables.HELD).where(_MINE, _HELD.resource_id.in_(ids))
    states: dict[str, list[Resource]] = {}
    rows = transaction.rows(select.order_by(_HELD.id), {"name": driver})
    for old in map(Change.from_row, rows):
        first = [old.original] if old.original else []
        states.setdefault(old.resource_id, first).append(old.current)
    return [
        dataclasses.replace(change, superseded=states[change.resource_id])
        if change.operation == "delete" and change.resource_id in states
        else change
        for change in changes
    ]


def next_retry(transaction: Transaction, driver: str) -> float | None:
    """The earliest ``retry_at`` of a driver's held changes, or None without any."""
    found: float | None = transaction.scalar(_NEXT_RETRY, {"name": driver})
    return found


def count(transaction: Transaction, driver: str, *, untried: bool = False) -> int:
    """How many changes are held; with ``untried``, only those due ``AT_ONCE``."""
    select = sa.select(sa.func.count()).where(_MINE)
    if untried:
        select = select.where(_HELD.retry_at == AT_ONCE)
    return int(transaction.scalar(select, {"name": driver}))


def attempted(
    transaction: Transaction, driver: str, among: range | None = None, limit: int = 20
) -> list[Any]:
    """Held changes that the driver has turned down, failures first."""
    select = sa.select(tables.HELD).where(_MINE, _HELD.attempts > 0)
    if among is not None:
        select = select.where(_HELD.id >= among.start, _HELD.id < among.stop)
    select = select.order_by(_HELD.failed.desc(), _HELD.id).limit(limit)
    return transaction.rows(select, {"name": driver})


def of_project(transaction: Transaction, driver: str, project_id: str) -> list[Any]:
    """The held changes to one project's resources, failures first."""
    select = sa.select(tables.HELD).where(_MINE).order_by(_HELD.failed.desc(), _HELD.id)
    rows = transaction.rows(select, {"name": driver})
    return [
        row for row in rows if Change.from_row(row).current["project_id"] == project_id
    ]


def hold(
    transaction: Transaction, driver: str, new: Iterable[tuple[Change, Held]]
) -> None:
    """Store changes that are not held yet, each with the state of its entry."""
    rows = [{"driver": driver, **change.row(), **vars(entry)} for change, entry in new]
    for some in chunks(rows):
        transaction.execute(tables.HELD.insert(), some)


def revise(transaction: Transaction, driver: str, entries: Collection[Held]) -> None:
    """Store the attempts, retry time and outcome of entries that are held."""
    rows = [
        {
            "name": driver,
            "key": entry.id,
            "attempts": entry.attempts,
            "retry_at": entry.retry_at,
            "failed": entry.failed,
            "message": entry.message,
        }
        for entry in entries
    ]
    for some in chunks(rows):
        transaction.execute(_SET_HELD, some)


def drop(transaction: Transaction, driver: str, ids: Sequence[int]) -> None:
    """Stop holding the changes with these ids for a driver."""
    for some in chunks(ids):
        delete = tables.HELD.delete().where(_MINE, _HELD.id.in_(some))
        transaction.execute(delete, {"name": driver})


def cancel_back_off(transaction: Transaction, driver: str) -> None:
    """Make held changes due at once, except those that wait for another."""
    waiting = tables.HELD.update().where(_MINE, _HELD.retry_at < WHEN_UNBLOCKED)
    transaction.execute(waiting, {"name": driver, "retry_at": AT_ONCE})


def mark_failed(
    transaction: Transaction, driver: str, resource_id: str, message: str
) -> None:
    """Mark a resource's held changes as failed, so that its status is ERROR."""
    about = tables.HELD.update().where(_MINE, _HELD.resource_id == resource_id)
    transaction.execute(about, {"name": driver, "failed": True, "message": message})
