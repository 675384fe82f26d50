"""What each driver keeps with a resource: its own JSON, and what it has reported."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import IDS_FOR_EACH_TABLE, chunks

Json = dict[str, Any]

_DATA, _CHANGES, _HELD = tables.DRIVER_DATA.c, tables.CHANGES.c, tables.HELD.c
_NAME: sa.BindParameter[str] = sa.bindparam("name")
_IDS: sa.BindParameter[list[str]] = sa.bindparam("ids", expanding=True)
_ALL = sa.select(_DATA.resource_id, _DATA.data, _DATA.reported).where(
    _DATA.driver == _NAME
)
_SOME = _ALL.where(_DATA.resource_id.in_(_IDS))
_AMONG = tables.DRIVER_DATA.delete().where(_DATA.resource_id.in_(_IDS))
_OF_DRIVER = _AMONG.where(_DATA.driver == _NAME)
_OF_UNDELIVERED = _AMONG.where(_DATA.driver.not_in(sa.select(tables.CURSORS.c.driver)))


class Record(NamedTuple):
    """One driver's row for one resource."""

    data: Json
    reported: Json


class Edit(NamedTuple):
    """What a driver has made of the ``data`` that it loaded, and newly reported."""

    loaded: Json
    data: Json
    reported: Json

    def applied_to(self, stored: Record) -> Record:
        """Only the keys that it changed count, since others may have written too."""
        dropped = self.loaded.keys() - self.data.keys()
        data = {key: stored.data[key] for key in stored.data if key not in dropped}
        for key, value in self.data.items():
            if key not in self.loaded or self.loaded[key] != value:
                data[key] = value
        return Record(data, stored.reported | self.reported)


def load(
    transaction: Transaction, driver: str, ids: Sequence[str] | None
) -> dict[str, Record]:
    """The rows that a driver has for these resources, or with None for any."""
    if ids is None:
        rows = transaction.rows(_ALL, {"name": driver})
    else:
        rows = []
        for some in chunks(ids):
            rows += transaction.rows(_SOME, {"name": driver, "ids": some})
    return {id: Record(data, reported or {}) for id, data, reported in rows}


def save(
    transaction: Transaction,
    driver: str,
    edits: Mapping[str, Edit],
    *,
    vouched_for: Collection[str],
) -> None:
    """Store the edits, by resource id, but not where nothing would remove them again.

    :param vouched_for: ids that exist, or whose deletes the driver has yet to take.
    """
    stored = load(transaction, driver, list(edits))
    in_doubt = [id for id in edits if id not in stored and id not in vouched_for]
    gone = _gone(transaction, driver, in_doubt)
    altered = {}
    for id, edit in edits.items():
        before = stored.get(id, Record({}, {}))
        if id not in gone and (after := edit.applied_to(before)) != before:
            altered[id] = after
    forget(transaction, [id for id in altered if id in stored], driver)
    rows = [
        {"resource_id": id, "driver": driver, "data": data, "reported": reported}
        for id, (data, reported) in altered.items()
        if data or reported
    ]
    for some in chunks(rows):
        transaction.execute(tables.DRIVER_DATA.insert(), some)


@functools.cache
def _known() -> sa.Executable:
    """Those of the ids that exist, or of which the driver has yet to hear the last."""
    cursors = tables.CURSORS.c
    position = sa.select(cursors.position).where(cursors.driver == _NAME)
    return sa.union_all(
        *(sa.select(t.c.id).where(t.c.id.in_(_IDS)) for t in tables.RESOURCES.values()),
        sa.select(_CHANGES.resource_id).where(
            _CHANGES.resource_id.in_(_IDS), _CHANGES.id > position.scalar_subquery()
        ),
        sa.select(_HELD.resource_id).where(
            _HELD.resource_id.in_(_IDS), _HELD.driver == _NAME
        ),
    )


def _gone(transaction: Transaction, driver: str, ids: Sequence[str]) -> set[str]:
    gone = set(ids)
    for some in chunks(ids, IDS_FOR_EACH_TABLE):
        rows = transaction.rows(_known(), {"name": driver, "ids": some})
        gone.difference_update(id for (id,) in rows)
    return gone


def forget(
    transaction: Transaction, resource_ids: Sequence[str], driver: str | None = None
) -> None:
    """Drop one driver's rows, or those of all who await no delete postcommit."""
    for ids in chunks(resource_ids):
        if driver:
            transaction.execute(_OF_DRIVER, {"name": driver, "ids": ids})
        else:
            transaction.execute(_OF_UNDELIVERED, {"ids": ids})


def forget_the_gone(transaction: Transaction, driver: str) -> None:
    """For a driver that will never take the deletes that it has missed."""
    ids = list(load(transaction, driver, None))
    forget(transaction, sorted(_gone(transaction, driver, ids)), driver)
