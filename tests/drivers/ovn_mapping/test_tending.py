"""Long-running processes keep OVN right without an operator."""

import contextlib
import os
import sqlite3
import subprocess
import sys

from tests.drivers.ovn_mapping.case import OvnTestCase
from tests.support import api, base, programs


class TendingTest(OvnTestCase):
    def setUp(self):
        super().setUp()
        self.plugin.apply(self.admin, base.mesh(2))
        self.right = self.acls()

    def acls(self):
        return sorted(self.central.column("ACL", "match"))

    def await_first_check(self):
        programs.eventually(lambda: self.plugin.status()["backends"][0]["last_check"])

    def await_repair(self):
        programs.eventually(lambda: self.acls() == self.right, "the repair")
        programs.eventually(lambda: self.plugin.status()["caught_up"])

    def test_serve_puts_deleted_rows_back(self):
        often = self.write("[group_policy]\naudit_interval = 0.2", "often.ini")
        api.Served(self, self.fixture.config_file, "--config-file", often)
        self.await_first_check()
        self.central.nbctl("acl-del", "gbp_lite_deny")
        self.await_repair()

    def test_sync_checks_as_it_starts_and_follows_a_backup_moved_into_place(self):
        self.central.nbctl("acl-del", "gbp_lite_deny")
        argv = ["-m", "gbp_lite", "--config-file", self.fixture.config_file]
        watch = subprocess.Popen(
            [sys.executable, *argv, "sync", "--watch"], stderr=subprocess.DEVNULL
        )
        self.addCleanup(watch.wait)
        self.addCleanup(watch.kill)
        self.await_first_check()
        self.assertEqual(self.right, self.acls())

        path, backup = self.service.database.path, self.directory / "backup.db"
        with (
            contextlib.closing(sqlite3.connect(path)) as live,
            contextlib.closing(sqlite3.connect(backup)) as copy,
        ):
            live.backup(copy)
        self.update("policy_classifier", self.one("policy_classifier"), port_range=23)
        self.assertNotEqual(self.right, self.acls())
        os.replace(backup, path)
        self.await_repair()
