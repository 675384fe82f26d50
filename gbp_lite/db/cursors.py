"""Each driver's place in the log, its claim, and its last full check."""

from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction

_CURSORS = tables.CURSORS.c
_ALL = sa.select(tables.CURSORS)
_SET_CURSOR = tables.CURSORS.update().where(_CURSORS.driver == sa.bindparam("name"))


def read(transaction: Transaction) -> dict[str, Any]:
    """The cursor rows, by driver."""
    return {row.driver: row for row in transaction.rows(_ALL)}


def _remove(transaction: Transaction, driver: str) -> None:
    for table in (tables.CURSORS, tables.RETIRED):
        transaction.execute(table.delete().where(table.c.driver == driver))


def retire(transaction: Transaction, driver: str) -> None:
    """Delete a driver's cursor row, and remember that it had one."""
    _remove(transaction, driver)
    transaction.execute(tables.RETIRED.insert().values(driver=driver))


def has_started(transaction: Transaction, driver: str, cursor: Any) -> bool:
    """Whether a driver has a cursor row, which is ``cursor``, or has been retired."""
    retired = sa.select(tables.RETIRED).where(tables.RETIRED.c.driver == driver)
    return cursor is not None or bool(transaction.rows(retired))


def start(transaction: Transaction, driver: str, *, needs_repair: bool) -> None:
    """Put a driver at the end of the log."""
    _remove(transaction, driver)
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
