"""``db upgrade`` when it is cut off, has a rival, or finds somebody else's tables."""

import contextlib
import subprocess
import sys
import unittest

import pymysql
import sqlalchemy as sa
from alembic import autogenerate, migration

from gbp_lite import exceptions
from gbp_lite.core import config
from gbp_lite.db import engine, held, journal, migrator, schema, tables
from tests.support import base, databases

load_tests = base.load_tests

_WRITES = ("ALTER", "CREATE", "DROP", "INSERT", "REPLACE", "UPDATE")
_in_full_runs = unittest.skipUnless(base.size(False, True), "only in tox -e stress")


class UpgradeTestCase(base.BlankDatabase):
    def sql(self, *statements):
        with databases.connection(self.url) as connection:
            for statement in statements:
                result = connection.execute(sa.text(statement))
            return result.all() if result.returns_rows else None

    def tables(self):
        with databases.connection(self.url) as connection:
            inspector = sa.inspect(connection)
            return {
                name: [column["name"] for column in inspector.get_columns(name)]
                for name in inspector.get_table_names()
            }

    def make_first_format(self):
        with databases.connection(self.url) as connection:
            migrator.migrate(connection, "0001")

    def assertCurrent(self):
        self.assertEqual(
            [(schema.VERSION,)], self.sql(f"SELECT * FROM {schema.VERSIONS.name}")
        )
        self.assertEqual([(1,)], self.sql("SELECT id FROM state"))
        with databases.connection(self.url) as connection:
            context = migration.MigrationContext.configure(
                connection, opts={"version_table": schema.VERSIONS.name}
            )
            self.assertEqual(
                [], autogenerate.compare_metadata(context, tables.METADATA)
            )

    def assertRefusedUntouched(self, name, *argv):
        before = self.tables()
        (line,) = self.command(
            "--config-file", self.ini, *(argv or ("db", "upgrade")), status=1
        ).err.splitlines()
        self.assertIn(f"names that it needs: {name}. Nothing was changed", line)
        self.assertEqual(before, self.tables())


class CompanyTest(UpgradeTestCase):
    scenarios = databases.SCENARIOS

    def test_a_foreign_table_with_one_of_our_names(self):
        self.sql("CREATE TABLE agents (host TEXT)", "CREATE TABLE other (id INTEGER)")
        self.assertRefusedUntouched("agents")
        if self.database == "sqlite":
            self.assertRefusedUntouched("agents", "apply", base.THREE_TIER)
            self.assertEqual([("delete",)], self.sql("PRAGMA journal_mode"))
        self.sql("DROP TABLE agents")
        self.make_first_format()
        self.sql("CREATE TABLE pulses (name TEXT)")
        self.assertRefusedUntouched("pulses")
        self.sql("DROP TABLE pulses")
        databases.upgraded(self.url)
        self.sql("DROP TABLE other")
        self.assertCurrent()


class BacklogTest(UpgradeTestCase):
    scenarios = databases.SCENARIOS

    def test_a_held_change_can_be_found_by_what_it_needs_and_is_due(self):
        self.make_first_format()
        self.sql(
            "INSERT INTO held_changes VALUES ('fabric', 7, 1, 'port', 'create', 'p', "
            f"'[]', '[\"network\", \"subnet\"]', 0, {held.WHEN_UNBLOCKED}, false, '')"
        )
        databases.upgraded(self.url)
        with (
            contextlib.closing(engine.Database(config.load([]), self.url)) as database,
            database.read() as transaction,
        ):
            (entry,) = held.needing(transaction, "fabric", ["subnet"])
        self.assertEqual((7, held.AT_ONCE), (entry.id, entry.retry_at))


class RivalTest(UpgradeTestCase):
    scenarios = base.size([("mariadb", {"database": "mariadb"})], databases.SCENARIOS)

    def test_two_at_once(self):
        # They start together, once the slow imports are done.
        program = (
            "import sys, gbp_lite.db.migrator; from gbp_lite.cli import main;"
            "print(flush=True); input(); sys.exit(main.main(sys.argv[1:]))"
        )
        argv = [sys.executable, "-c", program, "--config-file", self.ini]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        rivals = [
            subprocess.Popen([*argv, "db", "upgrade"], bufsize=0, **pipes)
            for _ in range(2)
        ]
        for rival in rivals:
            rival.stdout.readline()
        for rival in rivals:
            rival.stdin.write(b"\n")
        said = [rival.communicate(timeout=120) for rival in rivals]
        self.assertEqual([0, 0], [rival.returncode for rival in rivals], said)
        self.assertCurrent()


class InterruptionTest(UpgradeTestCase):
    """On MariaDB, where a change of the schema cannot be rolled back."""

    database = "mariadb"

    def cut_off(self, is_last):
        """Upgrade, but lose the connection after a write. False if it finished."""
        query = pymysql.Connection.query

        def query_and_die(connection, statement, *args):
            try:
                return query(connection, statement, *args)
            finally:
                text = statement if isinstance(statement, str) else statement.decode()
                if text.strip().startswith(_WRITES) and is_last(text.strip()):
                    query(connection, "KILL CONNECTION_ID()")

        pymysql.Connection.query = query_and_die
        try:
            with contextlib.closing(
                engine.Database(config.load([]), self.url)
            ) as database:
                schema.upgrade(database)
        except exceptions.DatabaseError as error:
            self.assertIn("killed", str(error))
            return True
        finally:
            pymysql.Connection.query = query
        return False

    def cut_off_again_and_again(self, stride):
        """Each run gets ``stride`` writes further than any before. Counts the runs."""
        seen, runs = set(), 1

        def is_last(statement):
            seen.add(statement)
            return len(seen) == runs * stride

        while self.cut_off(is_last):
            runs += 1
        return runs

    def insert(self, name, **row):
        with databases.connection(self.url) as connection:
            table = sa.Table(name, sa.MetaData(), autoload_with=connection)
            blank = {column.name: "0" for column in table.c if not column.nullable}
            connection.execute(table.insert(), blank | row)

    def test_from_nothing(self):
        self.assertGreater(self.cut_off_again_and_again(base.size(127, 1)), 3)
        self.assertCurrent()

    def test_from_the_first_format_with_data(self):
        self.make_first_format()
        self.insert("held_changes", driver="d", id=7, needs='["a", "b"]', retry_at=1e18)
        self.insert("changes", id=7, at=60)
        self.insert("policy_actions", first_change=6, last_change=7)
        self.assertGreater(self.cut_off_again_and_again(base.size(33, 1)), 3)
        self.assertCurrent()
        self.assertEqual([(7, 0)], self.sql("SELECT id, retry_at FROM held_changes"))
        self.assertEqual(
            [(7, "a"), (7, "b")],
            self.sql("SELECT change_id, resource_id FROM held_links ORDER BY 2"),
        )
        self.assertEqual(
            [("[]", None, "1970-01-01T00:01:00Z")],
            self.sql("SELECT tags, created_at, updated_at FROM policy_actions"),
        )

    def test_data_that_is_written_between_steps_is_written_once(self):
        statements = [
            "CREATE TABLE t (a INT)",
            "INSERT INTO t VALUES (1)",
            "ALTER TABLE t ADD b INT",
            "UPDATE t SET b = a + 1",
            "ALTER TABLE t DROP a",
            "UPDATE t SET b = b * 10",
            "ALTER TABLE t CHANGE b c INT",
            "UPDATE t SET c = c + 3",
        ]
        server = sa.create_engine(self.url, poolclass=sa.NullPool)
        for count in range(1, len(statements) + 1):
            with server.connect() as connection, journal.resuming(connection, "0009"):
                for statement in statements[:count]:
                    connection.execute(sa.text(statement))
                if count == len(statements):
                    connection.commit()
        self.assertEqual([(23,)], self.sql("SELECT c FROM t"))

    @_in_full_runs
    def test_what_a_release_without_the_journal_left(self):
        self.cut_off(lambda statement: "CREATE TABLE policy_rules" in statement)
        self.sql("DROP TABLE gbp_lite_upgrade, agents", "CREATE TABLE agents (id INT)")
        self.assertRefusedUntouched("agents")
        self.sql("DROP TABLE agents")
        databases.upgraded(self.url)
        self.assertCurrent()

    @_in_full_runs
    def test_a_step_that_failed_is_not_taken_for_done(self):
        self.make_first_format()
        self.sql("ALTER TABLE agents ADD asked TEXT")
        for _ in range(2):
            self.refused(
                exceptions.DatabaseError, "Duplicate", databases.upgraded, self.url
            )
        self.sql("ALTER TABLE agents DROP asked")
        databases.upgraded(self.url)
        self.assertCurrent()
