"""Keeps a database server and its client from waiting on each other for ever.

A frozen peer's kernel still acknowledges packets, so TCP cannot tell. Instead
we cut a connection whose answer is overdue, and the server ends a transaction
whose client is silent. A client that is merely busy sends heartbeats.
"""

import contextlib
import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

# For the server to greet a new connection, or answer a ping on an old one.
GREETING_SECONDS = 5
# For it to answer a statement, on top of any wait for the lock.
ANSWER_SECONDS = 30
# For a client in a transaction to say something.
SILENCE_SECONDS = 45

_HEARTBEATS_IN_A_SILENCE = 5
_TICK_SECONDS = 0.25


def session_settings(dialect: str) -> list[str]:
    """Make the server drop a silent client: between statements, or within one."""
    if dialect == "mysql":
        names = ("idle_transaction_timeout", "net_read_timeout", "net_write_timeout")
        values = ", ".join(f"{name} = {SILENCE_SECONDS}" for name in names)
        return [f"SET SESSION {values}"]
    return [
        f"SET idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'",
        f"SET tcp_user_timeout = '{SILENCE_SECONDS}s'",
    ]


class Line:
    """A connection while it is in use. Without ``attach``, nothing is watched."""

    def __init__(self, patience: float) -> None:
        #: Whether it was cut because an answer was overdue.
        self.timed_out = False
        #: Heartbeats are sent while this has a transaction open.
        self.connection: sa.Connection | None = None
        self._patience = patience
        self._socket: socket.socket | None = None
        self._turn = threading.RLock()
        self._deadline = math.inf
        self._last_spoke = time.monotonic()

    def attach(self, driver_connection: Any, seconds: float | None = None) -> None:
        """Watch this connection from now on, and expect an answer on it."""
        self.detach()
        # PyMySQL alone has no fileno().
        source = getattr(driver_connection, "_sock", driver_connection)
        # A copy, as the driver may close its own and the number be used again.
        self._socket = socket.socket(fileno=os.dup(source.fileno()))
        self.timed_out = False
        self._deadline = time.monotonic() + (seconds or self._patience)

    def detach(self) -> None:
        """Stop watching."""
        self._deadline = math.inf
        if self._socket:
            self._socket.close()

    @contextlib.contextmanager
    def call(self, seconds: float | None = None) -> Iterator[None]:
        """Use the connection, with no heartbeat in between, for a limited time."""
        with self._turn:
            before = self._deadline
            self._deadline = time.monotonic() + (seconds or self._patience)
            try:
                yield
            finally:
                self._deadline = before
                self._last_spoke = time.monotonic()

    def tick(self) -> None:
        """Do what is due, without waiting."""
        now = time.monotonic()
        if now > self._deadline:
            self.timed_out = True
            self._cut()
        elif now > self._last_spoke + SILENCE_SECONDS / _HEARTBEATS_IN_A_SILENCE:
            self._last_spoke = now
            threading.Thread(target=self._heartbeat, daemon=True).start()

    def _heartbeat(self) -> None:
        if not self._turn.acquire(blocking=False):
            return
        try:
            if self.connection and self.connection.in_transaction():
                cursor = self.connection.connection.cursor()
                with self.call(), contextlib.closing(cursor):
                    cursor.execute("SELECT 1")
        except Exception:
            # After any error, PostgreSQL would take a COMMIT for a ROLLBACK.
            self._cut()
        finally:
            self._turn.release()

    def _cut(self) -> None:
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class Watchdog:
    """Watches an engine's lines, from a thread that lasts only while there are any."""

    def __init__(self, engine: sa.Engine) -> None:
        self._lock = threading.Lock()
        self._lines: set[Line] = set()
        self._thread: threading.Thread | None = None
        self._opening = threading.local()
        self._ping = engine.dialect.do_ping
        # The pool's ping has no event.
        engine.dialect.do_ping = self._on_ping  # type: ignore[method-assign]
        sa.event.listen(engine, "connect", self._on_connect, insert=True)
        if engine.dialect.driver == "pymysql":
            sa.event.listen(engine, "do_connect", _connect_pymysql)

    @contextlib.contextmanager
    def watching(self, line: Line) -> Iterator[None]:
        """Tick ``line`` for as long as the block lasts."""
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                # Any that are left are those of a parent process.
                self._lines.clear()
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()
            self._lines.add(line)
        try:
            yield
        finally:
            with self._lock:
                self._lines.discard(line)
                line.detach()

    @contextlib.contextmanager
    def opening(self, line: Line) -> Iterator[None]:
        """Attach ``line`` to the connection that this thread takes from the pool."""
        self._opening.line = line
        try:
            with line.call():
                yield
        finally:
            self._opening.line = None

    def _attach(self, driver_connection: Any, seconds: float | None = None) -> None:
        if line := getattr(self._opening, "line", None):
            with self._lock:
                line.attach(driver_connection, seconds)

    def _on_connect(self, driver_connection: Any, record: Any) -> None:
        self._attach(driver_connection)

    def _on_ping(self, dbapi_connection: Any) -> bool:
        if not _is_open(dbapi_connection):
            return False
        self._attach(dbapi_connection, GREETING_SECONDS)
        return self._ping(dbapi_connection)

    def _run(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                if not self._lines:
                    self._thread = None
                    return
                for line in self._lines:
                    line.tick()


def _is_open(driver_connection: Any) -> bool:
    is_closed = getattr(driver_connection, "closed", False)
    return bool(getattr(driver_connection, "open", not is_closed))


def _connect_pymysql(
    dialect: Any, record: Any, args: Any, options: dict[str, Any]
) -> Any:
    """Its ``connect_timeout`` does not cover the greeting."""
    greeting = {"read_timeout": options["connect_timeout"]}
    connection = dialect.connect(*args, **options | greeting)
    connection._read_timeout = options.get("read_timeout")
    return connection
