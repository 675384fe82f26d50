"""What each host's agent has reported."""

import contextlib
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import FAILURES, Database, Transaction

_ASKED = -1
_LATEST = sa.select(tables.AGENTS)
_POSITIONS = sa.select(
    tables.STATE.c.last_change,
    sa.select(sa.func.min(tables.AGENTS.c.position)).scalar_subquery(),
)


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


class Watch:
    """Tells an agent that there is something to read, cheaply enough to ask often.

    It keeps a driver's own connection, since SQLAlchemy's layers cost many times
    what the query does.
    """

    def __init__(self, database: Database) -> None:
        self._engine = database.engine
        self._query = str(_POSITIONS.compile(self._engine))
        self._failures = (self._engine.dialect.loaded_dbapi.Error, *FAILURES)
        self._connection: Any = None

    def is_quiet(self, position: int) -> bool:
        """Whether the log and the last report both end at ``position``.

        A failure counts as news, so that the reading which follows explains it.
        """
        try:
            if self._connection is None:
                self._connection = self._engine.raw_connection()
                self._connection.detach()
            with contextlib.closing(self._connection.cursor()) as cursor:
                cursor.execute(self._query)
                rows = cursor.fetchall()
            self._connection.rollback()
        except self._failures:
            self.close()
            return False
        return list(rows) == [(position, position)]

    def close(self) -> None:
        """Drop the connection. The next question makes another."""
        if self._connection is not None:
            self._connection.invalidate()
            self._connection = None
