"""Signs of life: named times, written without waiting for the write lock.

On a server they are rows. SQLite has one lock for all rows, so there each is the
modification time of an empty file beside the database.
"""

import contextlib
import os
import pathlib
import tempfile
import urllib.parse

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import tables
from gbp_lite.db.engine import Database, Transaction

_NAMED = tables.PULSES.c.name == sa.bindparam("key")
_SELECT = sa.select(tables.PULSES.c.at).where(_NAMED)
_UPDATE = tables.PULSES.update().where(_NAMED)
_DELETE = tables.PULSES.delete().where(_NAMED)


def _file(database_path: str, name: str) -> pathlib.Path:
    suffix = urllib.parse.quote(name, safe="")
    return pathlib.Path(f"{os.path.realpath(database_path)}-{suffix}")


def read(transaction: Transaction, name: str) -> float | None:
    """The time that was last put under a name, if any."""
    if path := transaction.database.path:
        with contextlib.suppress(FileNotFoundError):
            return _file(path, name).stat().st_mtime
        return None
    rows = transaction.rows(_SELECT, {"key": name})
    return float(rows[0].at) if rows else None


def put(database: Database, name: str, at: float) -> None:
    """``at`` is by the database's clock. One process at a time may use a name."""
    if database.path:
        _stamp(_file(database.path, name), at)
        return
    with database.write_aside() as transaction:
        if not transaction.execute(_UPDATE, {"key": name, "at": at}).rowcount:
            transaction.execute(tables.PULSES.insert(), {"name": name, "at": at})


def _stamp(path: pathlib.Path, at: float) -> None:
    # A new file each time, since only its owner may set a file's time.
    try:
        descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}", dir=path.parent)
        os.close(descriptor)
        os.utime(draft, (at, at))
        os.replace(draft, path)
    except OSError as error:
        raise exceptions.DatabaseError(f"{path}: {error.strerror}") from error


def remove(database: Database, name: str) -> None:
    """Forget a name's time, if it has one."""
    if database.path:
        _file(database.path, name).unlink(missing_ok=True)
        return
    with database.write_aside() as transaction:
        transaction.execute(_DELETE, {"key": name})
