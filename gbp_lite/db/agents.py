"""What each host's agent has reported."""

from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction


def report(
    transaction: Transaction, host: str, position: int, errors: dict[str, str]
) -> None:
    """``errors`` is by L3 policy. One host serves a database, so others' rows go."""
    transaction.execute(tables.AGENTS.delete())
    row = {"host": host, "position": position, "errors": errors}
    transaction.execute(tables.AGENTS.insert(), row)


def latest(transaction: Transaction) -> Any:
    return transaction.execute(sa.select(tables.AGENTS)).first()
