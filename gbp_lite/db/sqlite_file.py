"""Follows the path of a SQLite database when another file is moved there.

SQLite finds a database's write-ahead log by name alone, so it would lay the old
file's log over a restored backup. A note beside the log therefore says which
file it belongs to, and whoever opens a connection first reads that note.
"""

import contextlib
import fcntl
import os
import pathlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from oslo_log import log

from gbp_lite.db.fingerprint import fingerprint, inode

LOG = log.getLogger(__name__)

IDENTITY = "gbp_lite.identity"
_HAS_LOG = "gbp_lite.has_log"
_POLL_SECONDS = 0.005


class SqliteFile:
    """Opens an engine's connections, and discards those to a file that has gone."""

    def __init__(self, path: str, engine: sa.Engine, lock_timeout: float) -> None:
        self._path = self._real_path = path
        self._lock_timeout = lock_timeout
        self._looking = threading.Lock()
        self._replacements = 0
        self._inode = inode(path)
        self._log_inode: int | None = None
        self._may_create = self._inode is None
        sa.event.listen(engine, "do_connect", self._connect)
        sa.event.listen(engine, "checkout", self._on_checkout)
        sa.event.listen(engine, "checkin", self._on_checkin)

    @property
    def _log(self) -> str:
        return f"{self._real_path}-wal"

    @property
    def _note(self) -> pathlib.Path:
        return pathlib.Path(f"{self._real_path}-wal.owner")

    def identity(self) -> int:
        """How often the file has been seen to change. Inode numbers are reused."""
        with self._looking:
            found = inode(self._path)
            # The log alone differs if the file was moved away and back unseen.
            has_lost_log = self._log_inode and self._log_inode != inode(self._log)
            if found != self._inode or has_lost_log:
                self._replacements += 1
                self._inode, self._log_inode = found, None
            return self._replacements

    def _on_checkout(self, connection: Any, record: Any, proxy: Any) -> None:
        if record.info[IDENTITY] != self.identity():
            raise sa.exc.InvalidatePoolError("the file has been replaced")

    def _on_checkin(self, connection: Any, record: Any) -> None:
        # It would open a log later, without the note being read or written.
        if connection is not None and not record.info[_HAS_LOG]:
            record.invalidate()

    def _connect(
        self, dialect: Any, record: Any, args: Any, options: dict[str, Any]
    ) -> sqlite3.Connection:
        try:
            with self._directory_locked(), contextlib.ExitStack() as on_failure:
                connection, identity, file = self._open(options)
                on_failure.callback(connection.close)
                self._set_aside_foreign_log(file)
                # The first read opens the log.
                connection.execute("PRAGMA schema_version").fetchall()
                record.info[IDENTITY] = identity
                record.info[_HAS_LOG] = self._claim_log(identity, file)
                on_failure.pop_all()
        except OSError as error:
            raise sqlite3.OperationalError(
                f"unable to open {error.filename}: {error.strerror}"
            ) from error
        return connection

    def _open(self, options: dict[str, Any]) -> tuple[sqlite3.Connection, int, str]:
        """A connection that has read nothing, its identity, and its fingerprint."""
        if self._may_create:
            sqlite3.connect(self._path).close()
            self._may_create = False
        while True:
            identity, file = self.identity(), fingerprint(self._path)
            if file is None:
                raise sqlite3.OperationalError(
                    "the file has been deleted or moved away; put it or a backup there"
                )
            uri = f"{pathlib.Path(self._path).as_uri()}?mode=rw"
            connection = sqlite3.connect(uri, uri=True, **options)
            if self.identity() == identity:
                return connection, identity, file
            connection.close()

    def _read_note(self) -> str:
        try:
            return self._note.read_text(errors="replace").strip()
        except FileNotFoundError:
            return ""

    def _set_aside_foreign_log(self, file: str) -> None:
        owner, _, noted_log = self._read_note().partition(" ")
        # If the log is another too, the two were copied here together.
        if owner == file or noted_log != fingerprint(self._log):
            return
        # Those who still have the old file open keep their hold on these two.
        pathlib.Path(f"{self._real_path}-shm").unlink(missing_ok=True)
        os.replace(self._log, f"{self._log}.old")
        LOG.warning(
            "%s has been replaced; the old file's log is now %s.old",
            self._path,
            self._log,
        )

    def _claim_log(self, identity: int, file: str) -> bool:
        """Note that the log belongs to the file. False if there is no log."""
        with self._looking:
            if self._replacements == identity:
                self._log_inode = inode(self._log)
        own_log = fingerprint(self._log)
        if own_log is None:
            return False
        note = f"{file} {own_log}"
        if self._read_note() != note and os.access(self._note.parent, os.W_OK):
            # Made anew, since the last one may belong to another user.
            self._note.unlink(missing_ok=True)
            self._note.write_text(f"{note}\n")
            self._note.chmod(0o644)
        return True

    @contextlib.contextmanager
    def _directory_locked(self) -> Iterator[None]:
        # SQLite keeps the log beside the file that a symbolic link leads to.
        self._real_path = os.path.realpath(self._path)
        directory = os.open(self._note.parent, os.O_RDONLY)
        try:
            deadline = time.monotonic() + self._lock_timeout
            while not _try_lock(directory):
                if time.monotonic() > deadline:
                    raise sqlite3.OperationalError("database is locked")
                time.sleep(_POLL_SECONDS)
            yield
        finally:
            # A child that was forked meanwhile would keep the lock.
            fcntl.flock(directory, fcntl.LOCK_UN)
            os.close(directory)

    def close(self, engine: sa.Engine) -> None:
        """Close the connections. The last takes the log away, and we the note."""
        with (
            contextlib.suppress(OSError, sqlite3.OperationalError),
            self._directory_locked(),
        ):
            engine.dispose()
            if inode(self._log) is None:
                self._note.unlink(missing_ok=True)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
