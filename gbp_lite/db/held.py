"""The changes behind a driver's cursor that it has not taken yet."""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.changelog import Change, changes_in
from gbp_lite.db.engine import Transaction
from gbp_lite.db.status import DRIVER, MADE_FOR
from gbp_lite.db.store import IDS_FOR_EACH_TABLE, chunks
from gbp_lite.model.schema import Resource

# Values of ``retry_at`` that are not times.
AT_ONCE = 0.0
WHEN_UNBLOCKED = 1e18


@dataclasses.dataclass
class Held:
    """A held change, without its snapshot.

    :param needs: the ids that the resource refers or referred to.
    :param failed: its last attempt raised something other than RetryLater.
    :param is_conflict: that was a BackendConflict.
    :param blocked_by: the id of the held change that it waits for.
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
    blocked_by: int | None = None
    is_conflict: bool = False


_NEEDS = "needs"
_REVISED = ("attempts", "retry_at", "failed", "message", "blocked_by", "is_conflict")

_HELD, _LINKS = tables.HELD.c, tables.HELD_LINKS.c
_NAME: sa.BindParameter[str] = sa.bindparam("name")
_IDS: sa.BindParameter[list[str]] = sa.bindparam("ids", expanding=True)
_MINE = _HELD.driver == _NAME
_SET_HELD = tables.HELD.update().where(_MINE, _HELD.id == sa.bindparam("key"))
_LIGHT = sa.select(*(_HELD[field.name] for field in dataclasses.fields(Held)))
_ABOUT = (DRIVER == _NAME) & _HELD.resource_id.in_(_IDS)
_OF_RESOURCES = _LIGHT.where(_ABOUT, _HELD.id <= sa.bindparam("last"))
_NEEDING = _LIGHT.where(
    _LINKS.resource_id.in_(_IDS),
    _LINKS.role == _NEEDS,
    _HELD.driver == _LINKS.driver,
    _HELD.id == _LINKS.change_id,
    DRIVER == _NAME,
)
_DUE = (
    sa.select(tables.HELD)
    .where(_MINE, _HELD.retry_at <= sa.bindparam("now"))
    .order_by(_HELD.id)
)
_NEXT_RETRY = sa.select(sa.func.min(_HELD.retry_at)).where(_MINE)


def _among(
    transaction: Transaction, select: sa.Executable, ids: Iterable[str], **params: Any
) -> Iterator[Any]:
    for some in chunks(list(ids)):
        yield from transaction.rows(select, {"ids": some, **params})


def of_resources(
    transaction: Transaction, driver: str, ids: Iterable[str], last: int
) -> list[Held]:
    """The held changes to these resources, up to the change ``last``."""
    rows = _among(transaction, _OF_RESOURCES, ids, name=driver, last=last)
    return [Held(*row) for row in rows]


def needing(transaction: Transaction, driver: str, ids: Iterable[str]) -> list[Held]:
    """The held changes that need any of these resources."""
    return [Held(*row) for row in _among(transaction, _NEEDING, ids, name=driver)]


def due(transaction: Transaction, driver: str, limit: int) -> list[Change]:
    """Up to ``limit`` held changes whose time has come, in log order."""
    retry_at = next_retry(transaction, driver)
    if retry_at is None or retry_at > transaction.now:
        return []
    rows = transaction.rows(_DUE.limit(limit), {"name": driver, "now": transaction.now})
    return changes_in(transaction, rows)


def with_superseded(
    transaction: Transaction, driver: str, changes: Sequence[Change]
) -> list[Change]:
    """Each delete, with the states in the held changes that it will supersede."""
    ids = [change.resource_id for change in changes if change.operation == "delete"]
    rows = _among(transaction, sa.select(tables.HELD).where(_ABOUT), ids, name=driver)
    states: dict[str, list[Resource]] = {}
    for old in sorted(changes_in(transaction, rows), key=lambda change: change.id):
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


def oldest(transaction: Transaction, driver: str) -> Change | None:
    """The first in the log of a driver's held changes."""
    select = sa.select(tables.HELD).where(_MINE).order_by(_HELD.id).limit(1)
    rows = transaction.rows(select, {"name": driver})
    return Change.from_row(rows[0], transaction.extensions) if rows else None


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
        row
        for row, change in zip(rows, changes_in(transaction, rows), strict=True)
        if change.current["project_id"] == project_id
    ]


def hold(
    transaction: Transaction, driver: str, new: Sequence[tuple[Change, Held]]
) -> None:
    """Store changes that are not held yet, each with the state of its entry."""
    implicit = {change.resource_id for change, _ in new if change.current["implicit"]}
    owners = _owners(transaction, implicit)
    rows, links = [], []
    for change, entry in new:
        rows.append({"driver": driver, **change.row(), **vars(entry)})
        related = {_NEEDS: entry.needs, MADE_FOR: _lineage(entry.resource_id, owners)}
        links += [
            {"driver": driver, "change_id": entry.id, "role": role, "resource_id": id}
            for role, ids in related.items()
            for id in ids
        ]
    for table, values in ((tables.HELD, rows), (tables.HELD_LINKS, links)):
        for some in chunks(values):
            transaction.execute(table.insert(), some)


@functools.cache
def _made_for() -> sa.Executable:
    return sa.union_all(
        *(
            sa.select(table.c.id, table.c.made_for).where(table.c.id.in_(_IDS))
            for table in tables.RESOURCES.values()
        )
    )


def _owners(transaction: Transaction, ids: set[str]) -> dict[str, str]:
    """What each was made for, and what those were made for in turn."""
    owners: dict[str, str] = {}
    while ids:
        found: dict[str, str] = {}
        for some in chunks(list(ids), IDS_FOR_EACH_TABLE):
            rows = transaction.rows(_made_for(), {"ids": some})
            found |= {id: owner for id, owner in rows if owner}
        owners |= found
        ids = set(found.values()) - owners.keys()
    return owners


def _lineage(id: str, owners: dict[str, str]) -> list[str]:
    lineage = []
    while id in owners:
        id = owners[id]
        lineage.append(id)
    return lineage


def revise(transaction: Transaction, driver: str, entries: Collection[Held]) -> None:
    """Store the attempts, retry time and outcome of entries that are held."""
    rows = [
        {"name": driver, "key": entry.id}
        | {column: getattr(entry, column) for column in _REVISED}
        for entry in entries
    ]
    for some in chunks(rows):
        transaction.execute(_SET_HELD, some)


def drop(transaction: Transaction, driver: str, ids: Sequence[int]) -> None:
    """Stop holding these changes, and make those that waited for them due."""
    for some in chunks(ids):
        for statement in (
            tables.HELD.delete().where(_MINE, _HELD.id.in_(some)),
            tables.HELD_LINKS.delete().where(
                _LINKS.driver == _NAME, _LINKS.change_id.in_(some)
            ),
            tables.HELD.update()
            .where(DRIVER == _NAME, _HELD.blocked_by.in_(some))
            .values(retry_at=AT_ONCE, blocked_by=None),
        ):
            transaction.execute(statement, {"name": driver})


def drop_all(transaction: Transaction, driver: str) -> None:
    """Hold nothing more for a driver."""
    for table in (tables.HELD, tables.HELD_LINKS):
        transaction.execute(table.delete().where(table.c.driver == driver))


def keep_only_deletes(transaction: Transaction, driver: str) -> None:
    """For a driver that starts again from what exists."""
    select = sa.select(_HELD.id).where(_MINE, _HELD.operation != "delete")
    rows = transaction.rows(select, {"name": driver})
    drop(transaction, driver, [row.id for row in rows])
    cancel_back_off(transaction, driver)


def cancel_back_off(transaction: Transaction, driver: str) -> None:
    """Make held changes due at once, except those that wait for another."""
    waiting = tables.HELD.update().where(_MINE, _HELD.retry_at < WHEN_UNBLOCKED)
    transaction.execute(waiting, {"name": driver, "retry_at": AT_ONCE})


def mark_failed(
    transaction: Transaction, driver: str, resource_id: str, message: str
) -> None:
    """Mark a resource's held changes as failed, so that its status is ERROR."""
    about = tables.HELD.update().where(
        DRIVER == _NAME, _HELD.resource_id == resource_id
    )
    transaction.execute(about, {"name": driver, "failed": True, "message": message})
