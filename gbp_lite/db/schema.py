"""Creating the schema, upgrading it, and refusing one that we do not know."""

import contextlib
import functools
import os
import time

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import engine, restores, tables
from gbp_lite.db.bookkeeping import VERSIONS

# The latest migration. Migrations are numbered, so that a newer database can
# be recognised without the slow import of alembic.
VERSION = "0002"

_USE_WAL = sa.text("PRAGMA journal_mode = WAL")


class NoDatabase(exceptions.DatabaseError):
    """Nothing has been stored yet."""


def require(database: engine.Database, *, create: bool) -> None:
    """Check that the database is ours and current. Only SQLite is created."""
    found = version(database)
    if found is None and create and database.path:
        found = _create_sqlite(database)
    _require_current(database, found)
    if database.path:
        database.check_new_files(functools.partial(_check_file, database))
        with database.connect():
            pass  # Connecting has the present file checked.


def _check_file(database: engine.Database, transaction: engine.Transaction) -> None:
    found = _version(database, transaction)
    if found is None:
        raise exceptions.DatabaseError(
            f"database {database.label} has been replaced by a file that is not "
            "gbp_lite's"
        )
    _require_current(database, found)
    # A backup made by VACUUM INTO has no log. It can be read without one.
    with contextlib.suppress(exceptions.DatabaseError):
        transaction.rows(_USE_WAL)
    # Whoever may only read the file leaves this to the first who may write.
    with contextlib.suppress(exceptions.DatabaseError):
        restores.doubt_a_copy(transaction, str(database.path))


def _require_current(database: engine.Database, found: str | None) -> None:
    if found is None:
        remedy = "gbp-lite apply FILE" if database.path else "gbp-lite db upgrade"
        raise NoDatabase(
            f"there is no database at {database.label}; `{remedy}` makes it"
        )
    if found != VERSION:
        raise exceptions.DatabaseError(
            f"database {database.label} has the older format {found}; "
            "run `gbp-lite db upgrade`"
        )


def version(database: engine.Database) -> str | None:
    """The database's format, if it has one. A newer one is refused."""
    if database.path and not os.path.exists(database.path):
        return None
    with database.connect() as transaction:
        return _version(database, transaction)


def _version(database: engine.Database, transaction: engine.Transaction) -> str | None:
    with transaction.calling() as connection:
        if not sa.inspect(connection).has_table(VERSIONS.name):
            return None
    found: str | None = transaction.execute(sa.select(VERSIONS)).scalar()
    if found and found > VERSION:
        raise exceptions.DatabaseError(
            f"database {database.label} has format {found}, from a newer gbp_lite; "
            f"this one knows formats up to {VERSION} and has left it untouched"
        )
    return found


def _create_sqlite(database: engine.Database) -> str:
    """Make the current schema directly, in one transaction."""
    with database.connect() as transaction:
        present = transaction.table_names()
    if VERSIONS.name not in present:
        _refuse(database, present & tables.METADATA.tables.keys())
    _use_wal(database)
    with database.connect() as transaction:
        transaction.execute(engine.BEGIN_IMMEDIATE)
        if found := _version(database, transaction):
            return found
        with transaction.calling() as connection:
            tables.METADATA.create_all(connection, checkfirst=False)
            VERSIONS.create(connection)
            connection.execute(VERSIONS.insert().values(version_num=VERSION))
            connection.execute(
                tables.STATE.insert().values(
                    id=1, revision=0, last_change=0, trimmed_to=0
                )
            )
            connection.commit()
    return VERSION


def _use_wal(database: engine.Database) -> None:
    # This one statement does not wait for other processes that are starting.
    for tries_left in reversed(range(100)):
        try:
            with database.connect() as transaction:
                transaction.rows(_USE_WAL)
        except exceptions.DatabaseBusy:
            if not tries_left:
                raise
            time.sleep(0.05)
        else:
            return


def upgrade(database: engine.Database) -> str | None:
    """Run the migrations that are due, and return the format found before.

    It waits for another upgrade that is running, and finishes one that was cut off.
    """
    if version(database) == VERSION and database.dialect != "mysql":
        return VERSION  # On MariaDB, a journal may be left to remove.

    # Not sooner, since alembic is slow to import.
    from gbp_lite.db import migrator

    with database.connect() as transaction, migrator.alone(transaction):
        found = _version(database, transaction)
        if found != VERSION:
            _refuse(database, migrator.foreign_tables(transaction, found))
        migrator.run(transaction, found)
    if database.path:
        _use_wal(database)
    return found


def _refuse(database: engine.Database, foreign_tables: set[str]) -> None:
    if foreign_tables:
        raise exceptions.DatabaseError(
            f"database {database.label} has tables that are not gbp_lite's, with "
            f"names that it needs: {', '.join(sorted(foreign_tables))}. Nothing was "
            "changed; give gbp_lite a database of its own"
        )
