"""A database that release 1.0 itself has written is upgraded whole."""

import json
import subprocess
import unittest

import sqlalchemy as sa

from gbp_lite.db import held, schema, tables
from gbp_lite.model import kinds
from tests.release import compare, killing, story
from tests.support import base, databases, release

load_tests = base.load_tests


def rows_of(url, stored):
    with databases.connection(url) as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key))
            .mappings()
            .all()
            for table in stored.sorted_tables
            if table.name != schema.VERSIONS.name
        }


def shape_of(url):
    """Columns, keys and indexes, as the database itself describes them."""
    with databases.connection(url) as connection:
        inspector, shape = sa.inspect(connection), {}
        for name in set(inspector.get_table_names()) - {schema.VERSIONS.name}:
            shape[name, "primary"] = inspector.get_pk_constraint(name)[
                "constrained_columns"
            ]
            for column in inspector.get_columns(name):
                spelt = column["type"].compile(connection.dialect)
                shape[name, "column", column["name"]] = spelt, column["nullable"]
            for part in ("foreign_keys", "indexes", "unique_constraints"):
                for found in getattr(inspector, f"get_{part}")(name):
                    shape[name, part, found["name"]] = found
        return shape


class ReleasedDatabase(base.BlankDatabase):
    def setUp(self):
        super().setUp()
        self.stored = sa.MetaData()
        self.run_release("begin")

    def run_release(self, step):
        policy = release.source() / "etc/examples/explicit.yaml"
        argv = release.python(story.__file__, step, self.ini, policy)
        done = subprocess.run(argv, capture_output=True, text=True)
        self.assertEqual(0, done.returncode, done.stderr)
        self.read = json.loads(done.stdout)
        if not self.stored.tables:
            with databases.connection(self.url) as connection:
                self.stored.reflect(connection)
        self.rows = rows_of(self.url, self.stored)

    def gbp_lite(self, *argv, status=0):
        return self.command("--config-file", self.ini, *argv, status=status)

    def kill_upgrade(self, stride):
        return killing.upgrade(self.ini, self.directory / "statements", stride)

    def assertUpgradedWhole(self):
        self.check_rows()
        self.check_what_is_read()
        self.check_the_backlog()
        policy = release.source() / "etc/examples/explicit.yaml"
        self.assertIn("no changes", self.gbp_lite("apply", policy, "--prune").out)

    def check_rows(self):
        """Not a value differs, but that no held change waits for another."""
        blocked = {"retry_at": held.AT_ONCE}
        changes = [
            {**row, **blocked} if row["retry_at"] == held.WHEN_UNBLOCKED else row
            for row in self.rows["held_changes"]
        ]
        self.assertNotEqual(self.rows["held_changes"], changes)
        self.assertEqual(
            self.rows | {"held_changes": changes}, rows_of(self.url, self.stored)
        )

    def check_what_is_read(self):
        found = story.read(self.ini)
        leases = found["leases --project lab"]
        self.assertEqual({"held", "leased"}, {lease["state"] for lease in leases})
        # A status also tells of what was made for the resource, as 1.0's did not.
        (worker,) = (t for t in found["policy_target"] if t["name"] == "worker-1")
        self.assertEqual("ERROR", worker["status"])
        self.assertIn(f"its port {worker['port_id']}", worker["status_details"])
        for kind in self.read.keys() & kinds.KINDS.keys():
            for old, new in zip(self.read[kind], found[kind], strict=True):
                self.assertIsNotNone(new["created_at"])
                if (new["status_details"] or "").startswith("its "):
                    del old["status"], old["status_details"]
        self.assertEqual([], list(compare.losses(self.read, found)))

    def check_the_backlog(self):
        (cursor,) = self.rows["driver_cursors"]
        unread = [row for row in self.rows["changes"] if row["id"] > cursor["position"]]
        backlog = [*self.rows["held_changes"], *unread]
        self.patch(story.Fabric, "given", [])
        with story.with_fabric(self.ini) as plugin:
            self.assertTrue(plugin.sync())
            self.assertEqual([], plugin.audit())
        self.assertEqual(
            [(row["operation"], row["resource_id"]) for row in backlog],
            story.Fabric.given,
        )


class DatabaseTest(ReleasedDatabase):
    scenarios = databases.SCENARIOS

    def test_an_upgrade_that_is_killed_again_and_again(self):
        kills = 0
        while self.kill_upgrade(base.size(70, 1)):
            kills += 1
            with databases.connection(self.url) as connection:
                version = connection.scalar(sa.select(schema.VERSIONS))
            if version != schema.VERSION:
                refusal = self.gbp_lite("delete", "target", "worker-1", status=1).err
                self.assertIn("older format 0001; run `gbp-lite db upgrade`", refusal)
        self.assertGreater(kills, base.size(1, 150))
        self.assertUpgradedWhole()

    @unittest.skipUnless(base.size(False, True), "only in tox -e stress")
    def test_an_upgrade_in_one_go_gives_the_schema_of_a_new_database(self):
        self.assertIn("upgraded", self.gbp_lite("db", "upgrade").out)
        self.assertUpgradedWhole()
        is_file = self.database == "sqlite"
        new = f"{self.url}.new" if is_file else databases.blank(self.database)
        with databases.connection(new) as connection:
            tables.METADATA.create_all(connection)
        self.assertEqual([], list(compare.losses(shape_of(new), shape_of(self.url))))
        self.assertEqual(shape_of(new).keys(), shape_of(self.url).keys())
        argv = release.command("--config-file", self.ini, "list", "ports")
        refusal = subprocess.run(argv, capture_output=True, text=True).stderr
        self.assertIn("from a newer gbp_lite", refusal)


@unittest.skipUnless(base.size(False, True), "only in tox -e stress")
class HalfUpgradedTest(ReleasedDatabase):
    """MariaDB keeps the steps that were done, and 1.0 cannot tell."""

    database = "mariadb"

    def test_the_release_goes_on_writing_before_the_upgrade_is_finished(self):
        self.assertTrue(self.kill_upgrade(200))
        with databases.connection(self.url) as connection:
            self.assertTrue(sa.inspect(connection).has_table("held_links"))
        self.run_release("go_on")
        self.gbp_lite("db", "upgrade")
        with databases.connection(self.url) as connection:
            linked = connection.scalars(sa.select(tables.HELD_LINKS.c.change_id)).all()
        needing = {
            row["id"] for row in self.rows["held_changes"] if row["needs"] != "[]"
        }
        self.assertLessEqual(needing, set(linked))
        self.assertUpgradedWhole()
