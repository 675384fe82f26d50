"""What the host's agent has reported, and whether it is alive."""

import contextlib
import dataclasses
from typing import Any

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import pulses, tables
from gbp_lite.db.engine import FAILURES, Database, Transaction

#: An agent that has given no sign of life for this long counts as dead.
SILENCE_SECONDS = 12
#: The position of an agent that has yet to compare its host with the policy.
STARTING = -1

_HEARTBEAT, _CHECK, _BLIND = "agent-alive", "agent-checked", "agent-blind"
_AGENTS = tables.AGENTS.c
_LATEST = sa.select(tables.AGENTS)
_POSITIONS = sa.select(tables.STATE.c.last_change, _AGENTS.position, _AGENTS.asked)
_POSITIONS = _POSITIONS.join_from(tables.STATE, tables.AGENTS, sa.true())


@dataclasses.dataclass(frozen=True)
class Report:
    """The agent's row, which the table describes, and its last sign of life."""

    host: str
    position: int
    #: By L3 policy.
    errors: dict[str, str]
    asked: int
    check_asked: int
    answered: int
    #: The database's time of its last sign of life. None once it has been stopped.
    heard_at: float | None
    silent_seconds: float

    @property
    def is_alive(self) -> bool:
        """Whether it is running, as far as anybody can know."""
        return self.heard_at is not None and self.silent_seconds < SILENCE_SECONDS

    @property
    def absence(self) -> str:
        """A clause that says how it is not alive."""
        if self.heard_at is None:
            return f"the agent on {self.host} is not running"
        return (
            f"the agent on {self.host} has been silent for {self.silent_seconds:.0f} s"
        )


def latest(transaction: Transaction) -> Report | None:
    """None if the database has never had an agent, or it has been retired."""
    row = transaction.execute(_LATEST).first() if transaction.has_agent else None
    if row is None:
        return None
    heard_at = pulses.read(transaction, _HEARTBEAT)
    silence = transaction.now - (heard_at or 0)
    return Report(**row._mapping, heard_at=heard_at, silent_seconds=silence)


def report(
    transaction: Transaction,
    host: str,
    position: int,
    errors: dict[str, str],
    answered: int,
) -> None:
    """One host serves a database, so this takes the place of any other's report."""
    row = {"host": host, "position": position, "errors": errors, "answered": answered}
    write = tables.AGENTS.update() if transaction.has_agent else tables.AGENTS.insert()
    transaction.execute(write, row)


def ask(transaction: Transaction, *, full_check: bool) -> int:
    """Request a report. Returns the number that its ``answered`` will reach."""
    found = latest(transaction)
    if found is None:
        return 0
    number = found.asked + 1
    columns = (
        {"asked": number, "check_asked": number} if full_check else {"asked": number}
    )
    transaction.execute(tables.AGENTS.update().values(columns))
    return number


def _put_now(database: Database, name: str) -> None:
    with database.read() as transaction:
        now = transaction.now
    pulses.put(database, name, now)


def beat(database: Database) -> None:
    """Give a sign of life, for which no writer waits and which waits for none."""
    _put_now(database, _HEARTBEAT)


def stop_beating(database: Database) -> None:
    """Count as not running from now on."""
    pulses.remove(database, _HEARTBEAT)


def note_check(database: Database) -> None:
    """Record that a full check has just ended."""
    _put_now(database, _CHECK)


def checked_at(transaction: Transaction) -> float | None:
    """When the last full check ended, if there has been one."""
    return pulses.read(transaction, _CHECK)


def note_recording(database: Database, *, is_on: bool) -> None:
    """Record whether the agent has been told to record flows."""
    if is_on:
        pulses.remove(database, _BLIND)
    else:
        _put_now(database, _BLIND)


def is_blind(transaction: Transaction) -> bool:
    """Whether the agent was last started with recording switched off."""
    return pulses.read(transaction, _BLIND) is not None


def retire(database: Database) -> None:
    """Leave the database as one that has never had an agent."""
    with database.write() as transaction:
        transaction.execute(tables.AGENTS.delete())
    for name in (_HEARTBEAT, _CHECK, _BLIND):
        pulses.remove(database, name)


class Watch:
    """Tells an agent that there is something to read, cheaply enough to ask often.

    It keeps a driver's own connection, since SQLAlchemy's layers cost many times
    what the query does.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._engine = database.engine
        self._file = database.identity()
        self._query = str(_POSITIONS.compile(self._engine))
        self._failures = (
            self._engine.dialect.loaded_dbapi.Error,
            exceptions.DatabaseError,
            *FAILURES,
        )
        self._connection: Any = None

    def is_quiet(self, position: int, asked: int) -> bool:
        """Whether the log and the last report both end at ``position``, and no
        report has been requested after the one numbered ``asked``.

        A failure counts as news, so that the reading which follows explains it.
        """
        before, self._file = self._file, self._database.identity()
        if before != self._file:
            self.close()
            return False
        try:
            if self._connection is None:
                self._connection = self._engine.raw_connection()
                self._connection.detach()
            with self._database.time_limit(self._connection.dbapi_connection):
                with contextlib.closing(self._connection.cursor()) as cursor:
                    cursor.execute(self._query)
                    rows = cursor.fetchall()
                self._connection.rollback()
        except self._failures:
            self.close()
            return False
        return list(rows) == [(position, position, asked)]

    def close(self) -> None:
        """Drop the connection. The next question makes another."""
        if self._connection is not None:
            self._connection.invalidate()
            self._connection = None
