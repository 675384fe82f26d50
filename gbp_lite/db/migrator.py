"""Runs the migrations: one process at a time, and on no table but our own."""

import contextlib
import math
import pathlib
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import command, config, script

from gbp_lite import exceptions
from gbp_lite.db import engine, journal, tables, watchdog
from gbp_lite.db.bookkeeping import STEPS, VERSIONS

_FIRST_FORMAT = "0001"
_SCRIPTS = pathlib.Path(__file__).with_name("migrations")
# The key is "gbp_lite" in ASCII.
_POSTGRESQL_LOCK = sa.text("SELECT pg_advisory_xact_lock(x'6762705f6c697465'::bigint)")
# Its names are short, and shared by all databases of a server.
_MARIADB_LOCK = sa.text(
    "SELECT GET_LOCK(CONCAT('gbp_lite.', MD5(DATABASE())), @@innodb_lock_wait_timeout)"
)


@contextlib.contextmanager
def alone(transaction: engine.Transaction) -> Iterator[None]:
    """Keep other upgrades out. The lock goes with the connection, if that is lost."""
    database = transaction.database
    if database.dialect != "mysql":
        lock = engine.BEGIN_IMMEDIATE if database.path else _POSTGRESQL_LOCK
        transaction.execute(lock)
        yield
        return
    try:
        # This lock is held between transactions too.
        transaction.execute(
            sa.text(
                f"SET SESSION wait_timeout = {watchdog.SILENCE_SECONDS}, "
                "lock_wait_timeout = @@innodb_lock_wait_timeout"
            )
        )
        if not transaction.scalar(_MARIADB_LOCK):
            raise exceptions.DatabaseBusy(
                f"database {database.label}: another `gbp-lite db upgrade` is running"
            )
        yield
    finally:
        with transaction.calling() as connection:
            connection.invalidate()


def foreign_tables(transaction: engine.Transaction, found: str | None) -> set[str]:
    """Those with names that we need, which a database in format ``found`` lacks."""
    suspects = transaction.table_names() & tables.METADATA.tables.keys()
    with transaction.calling() as connection:
        if not suspects or journal.is_under_way(connection, found):
            return set()
        if found:
            return suspects - _columns_in_format(found).keys()
        return suspects - _leftovers(connection)


def _leftovers(connection: sa.Connection) -> set[str]:
    """The empty tables that a release without the journal left, if it was cut off."""
    present = sa.inspect(connection).get_table_names()
    if connection.dialect.name != "mysql" or VERSIONS.name not in present:
        return set()
    return {
        name
        for name, columns in _columns_in_format(_FIRST_FORMAT).items()
        if name in present
        and _columns(connection, name) == columns
        and not connection.scalar(
            sa.select(sa.func.count()).select_from(sa.table(name))
        )
    }


def _columns(connection: sa.Connection, table: str) -> list[str]:
    return [column["name"] for column in sa.inspect(connection).get_columns(table)]


def _columns_in_format(version: str) -> dict[str, list[str]]:
    """By table. Only the migrations know, so they are run on a scratch database."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as scratch:
        migrate(scratch, version)
        names = sa.inspect(scratch).get_table_names()
        return {name: _columns(scratch, name) for name in names}


def migrate(connection: sa.Connection, version: str = "head") -> None:
    """Bring the schema to ``version``, with no precaution and no commit."""
    settings = config.Config()
    settings.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    settings.attributes["connection"] = connection
    command.upgrade(settings, version)


def run(transaction: engine.Transaction, found: str | None) -> None:
    """Migrate from format ``found`` and commit, however long that takes."""
    with transaction.calling(math.inf) as connection:
        if transaction.database.dialect == "mysql":
            _run_in_steps(connection, found)
        else:
            migrate(connection)
        connection.commit()


def _run_in_steps(connection: sa.Connection, found: str | None) -> None:
    if found is None and not journal.is_under_way(connection, found):
        leftovers = _leftovers(connection)
        for table in reversed(tables.METADATA.sorted_tables):
            if table.name in leftovers:
                table.drop(connection)
    for version in _due(found):
        with journal.resuming(connection, version):
            migrate(connection, version)
        connection.commit()
    STEPS.drop(connection, checkfirst=True)


def _due(found: str | None) -> list[str]:
    scripts = script.ScriptDirectory(str(_SCRIPTS)).walk_revisions()
    return sorted(
        migration.revision
        for migration in scripts
        if migration.revision > (found or "")
    )
