"""Creating the schema, upgrading it, and refusing one that we do not know."""

import contextlib
import functools
import os
import pathlib
import time

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import engine, tables

# The latest migration. Migrations are numbered, so that a newer database can
# be recognised without the slow import of alembic.
VERSION = "0002"

# Not alembic's default name, which the host service may be using.
VERSIONS = sa.Table(
    "gbp_lite_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), primary_key=True),
)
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
    try:
        if not sa.inspect(transaction.connection).has_table(VERSIONS.name):
            return None
    except engine.FAILURES as error:
        raise database.explain(error) from error
    found: str | None = transaction.execute(sa.select(VERSIONS)).scalar()
    if found and found > VERSION:
        raise exceptions.DatabaseError(
            f"database {database.label} has format {found}, from a newer gbp_lite; "
            f"this one knows formats up to {VERSION} and has left it untouched"
        )
    return found


def _create_sqlite(database: engine.Database) -> str:
    """Make the current schema directly, in one transaction."""
    _use_wal(database)
    with database.connect() as transaction:
        transaction.execute(engine.BEGIN_IMMEDIATE)
        if found := _version(database, transaction):
            return found
        try:
            tables.METADATA.create_all(transaction.connection, checkfirst=False)
            VERSIONS.create(transaction.connection)
            transaction.execute(VERSIONS.insert().values(version_num=VERSION))
            transaction.execute(
                tables.STATE.insert().values(
                    id=1, revision=0, last_change=0, trimmed_to=0
                )
            )
            transaction.connection.commit()
        except engine.FAILURES as error:
            raise database.explain(error) from error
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
    """Run the migrations that are due, and return the format found before."""
    found = version(database)
    if found == VERSION:
        return found

    from alembic import command, config

    settings = config.Config()
    scripts = pathlib.Path(__file__).with_name("migrations")
    settings.set_main_option("script_location", str(scripts).replace("%", "%%"))
    if database.path:
        _use_wal(database)
    with database.connect() as transaction:
        transaction.execute(engine.BEGIN_IMMEDIATE if database.path else sa.select(1))
        settings.attributes["connection"] = transaction.connection
        try:
            command.upgrade(settings, "head")
            transaction.connection.commit()
        except engine.FAILURES as error:
            raise database.explain(error) from error
    return found
