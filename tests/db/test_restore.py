"""A SQLite file is replaced or deleted under those who have it open."""

import contextlib
import os
import pathlib
import shutil
import sqlite3
import subprocess
import sys

from gbp_lite import exceptions
from gbp_lite.db import schema
from tests.support import base


class RestoreTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.path = pathlib.Path(self.service.database.path)
        self.create("router", "kept")
        self.backup = self.back_up("backup")
        # These are only in the log, which stays beside the restored file.
        for number in range(5):
            self.create("router", f"lost{number}")

    def back_up(self, name):
        path = self.path.with_name(name)
        with (
            contextlib.closing(sqlite3.connect(self.path)) as source,
            contextlib.closing(sqlite3.connect(path)) as copy,
        ):
            source.backup(copy)
        return path

    def query(self, path, statement):
        with contextlib.closing(sqlite3.connect(path)) as connection, connection:
            return [value for (value,) in connection.execute(statement)]

    def names(self):
        return sorted(router["name"] for router in self.list("router"))

    def run_command(self, *argv):
        command = [sys.executable, "-m", "gbp_lite", "--config-file"]
        return subprocess.run(
            [*command, self.fixture.config_file, *argv],
            check=True,
            capture_output=True,
            text=True,
        ).stdout

    def assertRestored(self):
        self.assertEqual(["kept"], self.names())
        self.create("router", "new")
        self.plugin.close()
        self.assertEqual(["ok"], self.query(self.path, "PRAGMA integrity_check"))
        self.assertEqual(["wal"], self.query(self.path, "PRAGMA journal_mode"))
        self.assertEqual(
            ["kept", "new"],
            self.query(self.path, "SELECT name FROM routers ORDER BY 1"),
        )

    def test_the_running_process_notices_first(self):
        identity = self.service.database.identity
        before = identity()
        self.create("router")
        self.assertEqual(before, identity())
        self.backup.replace(self.path)
        after = identity()
        self.assertNotEqual(before, after)
        self.assertEqual(["kept"], self.names())
        self.assertEqual(after, identity())
        self.assertRestored()

    def test_a_new_command_comes_first(self):
        self.backup.replace(self.path)
        shown = self.run_command("list", "routers")
        self.assertIn("kept", shown)
        self.assertNotIn("lost", shown)
        self.assertRestored()

    def test_the_process_ends_without_noticing(self):
        self.backup.replace(self.path)
        self.restart()
        self.assertRestored()

    def test_a_reader_of_the_old_file_ends_later(self):
        with self.service.database.read():
            self.backup.replace(self.path)
            self.create("network", "meanwhile")
        self.assertEqual(["kept"], self.names())
        self.assertEqual(
            ["meanwhile"], self.query(self.path, "SELECT name FROM networks")
        )
        self.assertRestored()

    def test_a_backup_without_a_log_is_given_one(self):
        self.query(self.backup, f"VACUUM INTO '{self.backup}2'")
        os.replace(f"{self.backup}2", self.path)
        self.assertRestored()

    def test_a_write_to_the_old_file_is_no_success(self):
        def write():
            with self.plugin.transaction(self.admin):
                self.create("router", "in vain")
                self.backup.replace(self.path)

        self.refused(exceptions.DatabaseError, "replaced or deleted during", write)
        self.assertRestored()

    def test_a_copy_of_the_whole_directory_keeps_its_log(self):
        copy = shutil.copytree(self.path.parent, self.directory / "copy")
        self.restart(database={"connection": f"sqlite:///{copy / self.path.name}"})
        self.assertEqual(6, len(self.names()))

    def test_a_file_that_is_moved_away_and_back_loses_nothing(self):
        away = self.path.rename(self.path.with_name("away"))
        self.refused(exceptions.DatabaseError, "has been deleted", self.names)
        away.rename(self.path)
        self.assertEqual(6, len(self.names()))

    def test_a_missing_or_unfit_file_is_refused_until_a_good_one_comes(self):
        self.path.unlink()
        for call in (self.names, self.group):
            self.refused(exceptions.DatabaseError, "has been deleted", call)
        self.assertFalse(self.path.exists())
        other = self.path.with_name("other")
        versions = schema.VERSIONS.name
        for statement, words in (
            (f"UPDATE {versions} SET version_num = '9999'", "newer gbp_lite"),
            (f"UPDATE {versions} SET version_num = '0000'", "db upgrade"),
            (f"DROP TABLE {versions}", "not gbp_lite's"),
        ):
            shutil.copy(self.backup, other)
            self.query(other, statement)
            other.replace(self.path)
            for call in (self.names, self.group):
                self.refused(exceptions.DatabaseError, words, call)
        other.write_text("not a database at all " * 20)
        other.replace(self.path)
        self.refused(exceptions.DatabaseError, "not a database", self.names)
        self.backup.replace(self.path)
        self.assertRestored()
