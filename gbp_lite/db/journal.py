"""Lets a migration that was cut off go on, on MariaDB.

There each change of the schema, a step, commits itself and all that went before
it. Its number is written down just before, so the record is committed with the
data. The next run leaves out every write up to that step, and only the step
itself may or may not have been done.

A migration needs no care for this, but for two things: its steps must be the
same each time, and it must not read a column that it later drops or renames.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from gbp_lite.db.bookkeeping import STEPS, VERSIONS

_RECORD = f"REPLACE INTO {STEPS.name} (version, step, in_doubt) VALUES (%s, %s, %s)"
_SCHEMA_VERBS = ("ALTER", "CREATE", "DROP", "RENAME", "TRUNCATE")
_DATA_VERBS = ("DELETE", "INSERT", "REPLACE", "UPDATE")
# That a table, column, index, key or constraint is already there, or already gone.
_ALREADY_DONE = {1050, 1051, 1054, 1060, 1061, 1068, 1091, 1146, 1826}


class _Replay:
    """Its listeners return True for a statement that SQLAlchemy is not to run."""

    def __init__(self, connection: sa.Connection, version: str) -> None:
        self._connection = connection
        self._version = version
        progress = sa.select(STEPS.c.step, STEPS.c.in_doubt)
        row = connection.execute(progress.where(STEPS.c.version == version)).first()
        self._reached: int = row.step if row else 0
        self._in_doubt = bool(row and row.in_doubt)
        self._step = 0

    def execute(self, cursor: Any, statement: str, values: Any, context: Any) -> bool:
        if context.root_connection is not self._connection:
            return False
        verb = statement.split(maxsplit=1)[0].upper()
        if verb not in _SCHEMA_VERBS:
            return verb in _DATA_VERBS and self._step < self._reached
        self._step += 1
        if self._step >= self._reached:
            self._take_step(cursor, statement, values)
        return True

    def _take_step(self, cursor: Any, statement: str, values: Any) -> None:
        cursor.execute(_RECORD, (self._version, self._step, True))
        try:
            cursor.execute(statement, values)
        except self._connection.dialect.loaded_dbapi.Error as error:
            code, *_ = error.args
            if code not in _ALREADY_DONE:
                raise
            if not (self._step == self._reached and self._in_doubt):
                # That was not our doing, and the next run must not think so.
                cursor.execute(_RECORD, (self._version, self._step, False))
                cursor.execute("COMMIT")
                raise


def is_under_way(connection: sa.Connection, found: str | None) -> bool:
    """Whether a migration from format ``found`` has been begun."""
    if not sa.inspect(connection).has_table(STEPS.name):
        return False
    begun = sa.select(STEPS).where(STEPS.c.version > (found or ""))
    return connection.execute(begun).first() is not None


@contextlib.contextmanager
def resuming(connection: sa.Connection, version: str) -> Iterator[None]:
    """Record the steps of the block's one migration, and skip those that are done."""
    # Alembic would make the first, as a step that the next run lacks.
    for table in (VERSIONS, STEPS):
        table.create(connection, checkfirst=True)
    listener = _Replay(connection, version).execute
    for event in ("do_execute", "do_executemany"):
        sa.event.listen(connection.engine, event, listener)
    try:
        yield
    finally:
        for event in ("do_execute", "do_executemany"):
            sa.event.remove(connection.engine, event, listener)
