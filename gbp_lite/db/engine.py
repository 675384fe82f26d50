"""Connections, the write lock, and what database failures mean."""

import contextlib
import math
import os
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import sqlalchemy as sa
from oslo_config import cfg
from oslo_db import exception as db_errors
from oslo_db.sqlalchemy import engines, exc_filters

from gbp_lite import exceptions
from gbp_lite.db import sqlite_file, tables, watchdog
from gbp_lite.db.clock import Clock
from gbp_lite.db.prepared import Prepared
from gbp_lite.model.extensions import Extensions

DEFAULT_CONNECTION = "sqlite:///gbp-lite.db"
SERVER_OPTIONS = (
    "connection_recycle_time",
    "connection_debug",
    "max_pool_size",
    "max_overflow",
    "pool_timeout",
)
FAILURES = (db_errors.DBError, sa.exc.SQLAlchemyError)

_T = TypeVar("_T")
_NOTHING = contextlib.nullcontext()
_GREETING_TIMEOUTS = ("timeout expired", "(timed out)")
_LOCK_TIMEOUTS = ("database is locked", "lock timeout", "Lock wait timeout")
# Claims and holds are timed by the database, as hosts' clocks may differ.
_CLOCKS = {
    "sqlite": "(julianday('now') - 2440587.5) * 86400.0",
    "postgresql": "extract(epoch from clock_timestamp())",
    "mysql": "@@timestamp",
}


class _InternalError(exceptions.DatabaseError):
    @property
    def type(self) -> str:
        """Callers see it as a plain ``DatabaseError``."""
        return exceptions.DatabaseError.__name__


class Interrupted(_InternalError):
    """The transaction was rolled back by a deadlock or a lost connection."""


class NoAnswer(_InternalError):
    """The server is frozen or out of reach. To try again would be to wait again."""


class Transaction:
    """One connection's view of the database, with the state row as it began."""

    def __init__(
        self, database: "Database", connection: sa.Connection, line: watchdog.Line
    ) -> None:
        self._line = line
        self.connection = connection
        # What ``Database.identity`` was for the file that this one reads.
        self.identity: object = connection.info.get(sqlite_file.IDENTITY)
        self.database = database
        self.extensions = database.extensions
        self.revision = self.last_change = self.trimmed_to = 0
        #: Whether an agent is on record, alive or not.
        self.has_agent = False
        self.now = 0.0
        self._sqlite = _unwatched_sqlite(connection)

    @contextlib.contextmanager
    def calling(self, seconds: float | None = None) -> Iterator[sa.Connection]:
        """The connection, for direct use. A failure is raised as a ``DatabaseError``.

        A server has ``seconds`` for the block, or else the usual time.
        """
        try:
            with self._line.call(seconds):
                yield self.connection
        except FAILURES as error:
            raise self.database.explain(error, self._line) from error

    def execute(self, statement: sa.Executable | Prepared, params: Any = None) -> Any:
        """A result with a ``rowcount``. A failure is raised as a ``DatabaseError``."""
        if isinstance(statement, Prepared):
            if self._sqlite and statement.suits(params):
                return self._directly(statement.execute, params)
            statement = statement.statement
        with self.calling() as connection:
            return connection.execute(statement, params)

    def rows(
        self, statement: sa.Executable | Prepared, params: Any = None
    ) -> list[Any]:
        """All rows, in a new list. A failure is raised as a ``DatabaseError``."""
        if isinstance(statement, Prepared):
            if self._sqlite and statement.suits(params):
                return self._directly(statement.rows, params)
            statement = statement.statement
        with self.calling() as connection:
            return list(connection.execute(statement, params).all())

    def _directly(self, run: Callable[[Any, Any], _T], params: Any) -> _T:
        try:
            return run(self._sqlite, params or {})
        except (sqlite3.Error, UnicodeError, OverflowError) as error:
            raise self.database.explain(error) from error

    def scalar(self, statement: sa.Executable, params: Any = None) -> Any:
        """The value of a statement that yields one row of one column."""
        [(value,)] = self.rows(statement, params)
        return value

    def table_names(self) -> set[str]:
        """The names of all tables and views, ours or not."""
        with self.calling() as connection:
            inspector = sa.inspect(connection)
            names = {*inspector.get_table_names(), *inspector.get_view_names()}
        # To SQLite, Ports and ports are one name.
        return {name.lower() for name in names} if self.database.path else names

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """They do not nest."""
        self.execute(sa.text("SAVEPOINT step"))
        try:
            yield
        except exceptions.DatabaseError:
            raise  # The whole transaction may be gone.
        except exceptions.GroupPolicyError:
            self.execute(sa.text("ROLLBACK TO SAVEPOINT step"))
            self.execute(sa.text("RELEASE SAVEPOINT step"))
            raise
        self.execute(sa.text("RELEASE SAVEPOINT step"))

    def _read_state(self, statement: Prepared) -> None:
        *positions, agents, now = self.rows(statement)[0]
        self.revision, self.last_change, self.trimmed_to = positions
        self.has_agent = bool(agents)
        self.now = float(now) + self.database.clock.ahead


def _unwatched_sqlite(connection: sa.Connection) -> sqlite3.Connection | None:
    """None for a server, and for an engine whose statements a profiler listens to."""
    if connection.dialect.name != "sqlite" or connection.dispatch.before_cursor_execute:
        return None
    return cast(sqlite3.Connection, connection.connection.driver_connection)


class Database:
    """A pool that connects on first use. ``path`` is None except for SQLite."""

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        connection: str | None = None,
        extensions: Extensions | None = None,
    ) -> None:
        #: The attributes that resources have here, besides those of their kinds.
        self.extensions = extensions or Extensions()
        self._lock_timeout: float = conf.group_policy.lock_timeout
        self.clock = Clock()
        # Threads queue here, since SQLite makes waiters poll.
        self._writer = threading.Lock()
        self._is_closed = False
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._file: sqlite_file.SqliteFile | None = None
        self._check_file: Callable[[Transaction], None] | None = None
        self._checked_file: object = None
        self._watchdog: watchdog.Watchdog | None = None
        self.url = url = parse_url(
            connection or conf.database.connection or DEFAULT_CONNECTION
        )
        self.dialect = url.get_backend_name()
        self.label = _label(url)
        self.path = url.database if self.dialect == "sqlite" else None
        try:
            self.engine = self._sqlite() if self.path else self._server(conf)
        except (ImportError, sa.exc.NoSuchModuleError) as error:
            raise exceptions.ConfigurationError(
                f"[database] connection: {error}; install the {self.dialect} extra"
            ) from None
        except (ValueError, TypeError, sa.exc.ArgumentError) as error:
            raise exceptions.ConfigurationError(
                f"[database] connection: {error}"
            ) from None
        clock = sa.literal_column(_CLOCKS[self.dialect], sa.Double)
        state = tables.STATE.c
        agents = sa.select(sa.func.count(tables.AGENTS.c.host)).scalar_subquery()
        select = sa.select(
            state.revision, state.last_change, state.trimmed_to, agents, clock
        )
        self._state = Prepared(select)
        self._locked_state = Prepared(select.with_for_update())

    def _sqlite(self) -> sa.Engine:
        """Like oslo.db's, but it keeps connections and lets us say BEGIN."""
        if self.path == ":memory:":
            # Threads cannot share a database in memory; a throwaway file serves.
            self._scratch = tempfile.TemporaryDirectory(prefix="gbp-lite-")
            self.path = os.path.join(self._scratch.name, "scratch.db")
        engine = sa.create_engine(
            self.url.set(database=self.path),
            max_overflow=-1,
            pool_use_lifo=True,
            connect_args={"timeout": self._lock_timeout, "isolation_level": None},
        )
        exc_filters.register_engine(engine)
        self._file = sqlite_file.SqliteFile(str(self.path), engine, self._lock_timeout)
        durability = "OFF" if self._scratch else "FULL"
        _on_connect(
            engine,
            "PRAGMA foreign_keys = ON",
            f"PRAGMA synchronous = {durability}",
            "PRAGMA cache_size = -32000",
            # Or a delete that cascades writes its undo log to a file.
            "PRAGMA temp_store = MEMORY",
        )
        return engine

    def _server(self, conf: cfg.ConfigOpts) -> sa.Engine:
        query = {"connect_timeout": str(watchdog.GREETING_SECONDS)}
        if self.dialect == "mysql":
            query["charset"] = "utf8mb4"
            seconds = math.ceil(self._lock_timeout)
            settings = [
                "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
                f"SET SESSION innodb_lock_wait_timeout = {seconds}",
            ]
        else:
            settings = [
                "SET default_transaction_isolation = 'read committed'",
                f"SET lock_timeout = {math.ceil(self._lock_timeout * 1000)}",
            ]
        url = self.url.set(query={**query, **self.url.query})
        engine: sa.Engine = engines.create_engine(
            url.render_as_string(hide_password=False),
            max_retries=0,
            thread_checkin=False,
            mysql_sql_mode="TRADITIONAL",
            **{name: conf.database[name] for name in SERVER_OPTIONS},
        )
        _on_connect(engine, *settings, *watchdog.session_settings(self.dialect))
        self._watchdog = watchdog.Watchdog(engine)
        return engine

    @property
    def connections_in_use(self) -> int:
        """Those of the pool that are checked out."""
        pool = self.engine.pool
        return pool.checkedout() if isinstance(pool, sa.QueuePool) else 0

    def identity(self) -> object:
        """A value that changes when a SQLite file is replaced or deleted.

        It costs two ``stat`` calls. For a server it never changes.
        """
        return self._file.identity() if self._file else None

    def check_new_files(self, check: Callable[[Transaction], None]) -> None:
        """Use no SQLite file from now on until it has passed ``check``."""
        self._check_file = check

    def explain(
        self, error: BaseException, line: watchdog.Line | None = None
    ) -> exceptions.DatabaseError:
        """Say in one line what went wrong, without the statement's values."""
        cause = getattr(error, "inner_exception", None) or error
        cause = getattr(cause, "orig", None) or cause
        lines = str(cause).strip().splitlines()
        reason = lines[0] if lines else type(cause).__name__
        if any(sign in reason for sign in _LOCK_TIMEOUTS):
            return self._busy()
        is_overdue = line is not None and line.timed_out
        if is_overdue or any(sign in reason for sign in _GREETING_TIMEOUTS):
            return NoAnswer(f"database {self.label}: the server does not answer")
        message = f"database {self.label}: {reason}"
        if isinstance(error, db_errors.DBDeadlock | db_errors.DBConnectionError):
            return Interrupted(message)
        return exceptions.DatabaseError(message)

    def _busy(self) -> exceptions.DatabaseBusy:
        return exceptions.DatabaseBusy(
            f"database {self.label}: another writer has held the lock for over "
            f"{self._lock_timeout:g} s ([group_policy] lock_timeout)"
        )

    @contextlib.contextmanager
    def connect(self) -> Iterator[Transaction]:
        """A bare connection: no lock, no state row read, and no commit at the end."""
        if self._is_closed:
            raise exceptions.DatabaseError("the plugin has been closed")
        line = self._new_line()
        with self._watchdog.watching(line) if self._watchdog else _NOTHING:
            connection = line.connection = self._check_out(line)
            transaction = Transaction(self, connection, line)
            try:
                if self._check_file and transaction.identity != self._checked_file:
                    self._check_file(transaction)
                    self._checked_file = transaction.identity
                yield transaction
            finally:
                # The pool may give the connection to another thread.
                transaction._sqlite = None
                # Closing rolls back, which fails again on a lost connection.
                with line.call(), contextlib.suppress(*FAILURES):
                    line.connection = None
                    connection.close()

    @contextlib.contextmanager
    def time_limit(self, driver_connection: Any) -> Iterator[None]:
        """Make a call on a driver's own connection fail if no answer comes."""
        if not self._watchdog:
            yield
            return
        line = self._new_line()
        with self._watchdog.watching(line):
            line.attach(driver_connection)
            yield

    def _new_line(self) -> watchdog.Line:
        # On PostgreSQL a writer may wait twice: to be next, and for the lock.
        margin = max(self._lock_timeout, watchdog.ANSWER_SECONDS)
        return watchdog.Line(self._lock_timeout + margin)

    def _check_out(self, line: watchdog.Line) -> sa.Connection:
        try:
            with self._watchdog.opening(line) if self._watchdog else _NOTHING:
                return self.engine.connect()
        except FAILURES as error:
            raise self.explain(error) from error

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        """One snapshot, without a lock."""
        with self.connect() as transaction:
            transaction.execute(_BEGIN if self.path else _SNAPSHOT)
            transaction._read_state(self._state)
            yield transaction

    @contextlib.contextmanager
    def write(self) -> Iterator[Transaction]:
        """The only writer, until the block ends. An exception rolls back."""
        if not self._writer.acquire(timeout=self._lock_timeout):
            raise self._busy()
        try:
            with self.connect() as transaction:
                if self.path:
                    transaction.execute(BEGIN_IMMEDIATE)
                transaction._read_state(self._locked_state)
                yield transaction
                self._commit(transaction)
        finally:
            self._writer.release()

    @contextlib.contextmanager
    def write_aside(self) -> Iterator[Transaction]:
        """On a server, write rows that the only writer never touches, beside it."""
        with self.connect() as transaction:
            yield transaction
            self._commit(transaction)

    def _commit(self, transaction: Transaction) -> None:
        try:
            with transaction.calling() as connection:
                connection.commit()
        except exceptions.DatabaseError as error:
            transaction.connection.invalidate()
            if isinstance(error, Interrupted | NoAnswer):
                # It may have committed, so it must not look safe to repeat.
                raise exceptions.DatabaseError(
                    f"{error}; this was during COMMIT, so check whether "
                    "the change was stored before repeating it"
                ) from error
            raise
        if transaction.identity != self.identity():
            raise exceptions.DatabaseError(
                f"database {self.label}: the file was replaced or deleted during "
                "this write, which went to the old one"
            )

    def close(self) -> None:
        """Drop the pool and any throwaway file, and refuse new connections."""
        self._is_closed = True
        if self._file:
            self._file.close(self.engine)
        self.engine.dispose()
        if self._scratch:
            self._scratch.cleanup()


_BEGIN = sa.text("BEGIN")
BEGIN_IMMEDIATE = sa.text("BEGIN IMMEDIATE")
_SNAPSHOT = sa.text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
_DEFAULT_DRIVERS = {"mysql": "mysql+pymysql", "postgresql": "postgresql+psycopg2"}


def parse_url(connection: str) -> sa.URL:
    """A URL with its driver or absolute path filled in, or ``ConfigurationError``."""
    try:
        url = sa.make_url(connection)
    except (sa.exc.ArgumentError, ValueError):
        # The parser's message would repeat the password.
        url = None
    if url is None or "@" in (url.host or ""):
        raise exceptions.ConfigurationError(
            f"[database] connection is not a URL such as {DEFAULT_CONNECTION} "
            "(in a password, write @ as %40)"
        )
    driver = url.drivername.replace("mariadb", "mysql", 1)
    url = url.set(drivername=_DEFAULT_DRIVERS.get(driver, driver))
    if url.get_backend_name() not in _CLOCKS:
        raise exceptions.ConfigurationError(
            f"[database] connection: {driver} is not supported; "
            "use sqlite, mysql (MariaDB) or postgresql"
        )
    if url.get_backend_name() != "sqlite":
        return url
    if url.database in (None, "", ":memory:"):
        return url.set(database=":memory:")
    return url.set(database=os.path.abspath(os.path.expanduser(str(url.database))))


def _label(url: sa.URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    # A query string may hold a password too.
    return url.set(query={}).render_as_string(hide_password=True)


def _on_connect(engine: sa.Engine, *statements: str) -> None:
    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, record: Any) -> None:
        with contextlib.closing(connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
        connection.commit()
