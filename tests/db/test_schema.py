import contextlib
import os
import pathlib
import sqlite3

import sqlalchemy as sa
from alembic import autogenerate, migration, script

from gbp_lite import Plugin, exceptions
from gbp_lite.db import schema, tables
from tests.support import base, databases, programs

load_tests = base.load_tests


class MigrationTest(base.BlankDatabase):
    scenarios = databases.SCENARIOS

    def test_the_migration_makes_what_the_models_declare(self):
        self.assertIn(
            "no database",
            self.command("--config-file", self.ini, "list", "ports", status=1).err,
        )
        self.command("--config-file", self.ini, "db", "upgrade")
        with databases.connection(self.url) as connection:
            context = migration.MigrationContext.configure(
                connection, opts={"version_table": schema.VERSIONS.name}
            )
            self.assertEqual(
                [], autogenerate.compare_metadata(context, tables.METADATA)
            )
            inspector = sa.inspect(connection)
            for table in tables.METADATA.sorted_tables:
                self.assertEqual(
                    table.primary_key.columns.keys(),
                    inspector.get_pk_constraint(table.name)["constrained_columns"],
                )
        self.command("--config-file", self.ini, "db", "upgrade")
        self.command("--config-file", self.ini, "apply", base.EXPLICIT)

    def test_a_newer_database_is_refused_untouched(self):
        databases.upgraded(self.url)
        with databases.connection(self.url) as connection:
            connection.execute(schema.VERSIONS.update().values(version_num="9999"))
        files = {path: path.read_bytes() for path in self.directory.iterdir()}
        self.refused(
            exceptions.DatabaseError,
            "newer gbp_lite",
            Plugin.from_config_files,
            [self.ini],
        )
        self.assertIn(
            "newer gbp_lite",
            self.command("--config-file", self.ini, "db", "upgrade", status=1).err,
        )
        self.assertEqual(
            files, {path: path.read_bytes() for path in self.directory.iterdir()}
        )


class FailureTest(base.PluginTestCase):
    def test_the_version_constant_is_the_last_migration(self):
        scripts = script.ScriptDirectory(
            str(pathlib.Path(schema.__file__).with_name("migrations"))
        )
        self.assertEqual(schema.VERSION, scripts.get_current_head())

    def on_connect(self, pragma):
        engine = self.service.database.engine
        sa.event.listen(
            engine, "connect", lambda connection, _: connection.execute(pragma)
        )
        engine.dispose()

    def test_a_full_disk(self):
        # SQLite gives the same error at this limit as when the disk is full.
        self.on_connect("PRAGMA max_page_count = 1")
        self.refused(
            exceptions.DatabaseError,
            "disk is full",
            lambda: [self.group() for _ in range(100)],
        )
        self.restart()
        self.assertEqual([], self.plugin.audit())

    def test_a_read_only_file(self):
        self.group()
        self.plugin.close()
        path = self.service.database.path
        os.chmod(path, 0o444)
        self.restart()
        if os.access(path, os.W_OK):
            self.on_connect("PRAGMA query_only = ON")
        self.refused(
            exceptions.DatabaseError, f"{path}: attempt to write a readonly", self.group
        )
        self.assertEqual(1, len(self.list("policy_target_group")))

    def test_unusable_databases_get_one_line_without_the_password(self):
        self.write("not a database at all " * 20, "junk.db")
        closed = f"me:hunter2@127.0.0.1:{programs.free_port()}/x"
        for url, words in (
            (f"sqlite:///{self.directory}/junk.db", "not a database"),
            (f"sqlite:///{self.directory}/no/such/x.db", "unable to open"),
            (f"mysql+pymysql://{closed}", "connect"),
            (f"postgresql://{closed}", "connection"),
            (f"oracle://{closed}", "not supported"),
            ("hunter2", "not a URL"),
            ("mysql://me:x$hunter2@127.0.0.1/x", "write $$"),
        ):
            ini = self.write(f"[database]\nconnection = {url}\n", "a.ini")
            (line,) = self.command(
                "--config-file", ini, "apply", base.THREE_TIER, status=1
            ).err.splitlines()
            self.assertIn(words, line)
            self.assertNotIn("hunter2", line)

    def test_sqlite_is_durable_and_keeps_its_keys(self):
        with self.service.database.connect() as transaction:
            pragmas = ("foreign_keys", "journal_mode", "synchronous")
            found = [
                transaction.rows(sa.text(f"PRAGMA {name}"))[0][0] for name in pragmas
            ]
        self.assertEqual([1, "wal", 2], found)
        with contextlib.closing(sqlite3.connect(self.service.database.path)) as raw:
            self.assertTrue(
                raw.execute("PRAGMA foreign_key_list(policy_targets)").fetchall()
            )
