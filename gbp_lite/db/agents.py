"""What each host's agent has reported."""

from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction

_ASKED = -1
_LATEST = sa.select(tables.AGENTS)


def report(
    transaction: Transaction, host: str, position: int, errors: dict[str, str]
) -> None:
    """``errors`` is by L3 policy. One host serves a database, so others' rows go."""
    transaction.execute(tables.AGENTS.delete())
    row = {"host": host, "position": position, "errors": errors}
    transaction.execute(tables.AGENTS.insert(), row)


def latest(transaction: Transaction) -> Any:
    """The last report's row, or None if no agent has reported."""
    return transaction.execute(_LATEST).first()


def ask_again(transaction: Transaction) -> None:
    """Voids the position, which only a running agent then reports anew."""
    transaction.execute(tables.AGENTS.update().values(position=_ASKED))


def is_asked(transaction: Transaction) -> bool:
    """Whether a report is wanted: there is none, or ``ask_again`` voided it."""
    found = latest(transaction)
    return found is None or bool(found.position == _ASKED)
