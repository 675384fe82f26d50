"""The JSON that each driver keeps with a resource."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import chunks

_DATA = tables.DRIVER_DATA.c
_KEYED = (_DATA.resource_id == sa.bindparam("id")) & (
    _DATA.driver == sa.bindparam("name")
)
_SELECT = sa.select(_DATA.data).where(_KEYED)
_DELETE = tables.DRIVER_DATA.delete().where(_KEYED)
_AMONG = tables.DRIVER_DATA.delete().where(
    _DATA.resource_id.in_(sa.bindparam("ids", expanding=True))
)
_OF_UNDELIVERED = _AMONG.where(_DATA.driver.not_in(sa.select(tables.CURSORS.c.driver)))


def load(transaction: Transaction, driver: str, resource_id: str) -> dict[str, Any]:
    """What a driver has stored for a resource, or an empty dict."""
    rows = transaction.rows(_SELECT, {"id": resource_id, "name": driver})
    return dict(rows[0].data) if rows else {}


def save(
    transaction: Transaction, driver: str, resource_id: str, data: dict[str, Any]
) -> None:
    """Replace what a driver has stored for a resource. Empty data leaves no row."""
    transaction.execute(_DELETE, {"id": resource_id, "name": driver})
    if data:
        row = {"resource_id": resource_id, "driver": driver, "data": data}
        transaction.execute(tables.DRIVER_DATA.insert(), row)


def forget(
    transaction: Transaction, resource_ids: Sequence[str], driver: str | None = None
) -> None:
    """Drop one driver's data, or that of all who await no delete postcommit."""
    delete = _AMONG.where(_DATA.driver == driver) if driver else _OF_UNDELIVERED
    for ids in chunks(resource_ids):
        transaction.execute(delete, {"ids": ids})
