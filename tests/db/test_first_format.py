"""What the rows of a database in format 0001 read as after ``db upgrade``."""

import contextlib
import sqlite3

import sqlalchemy as sa

from gbp_lite import RequestContext, testing
from gbp_lite.db import migrator, schema
from gbp_lite.model import kinds
from tests.support import base, databases

load_tests = base.load_tests

LAB = RequestContext(project_id="lab", is_admin=True)
TRIMMED_TO = 10


def load_dump(connection):
    """Change number N is dated N seconds into 1970, and the first few are trimmed."""
    migrator.migrate(connection, "0001")
    stored = sa.MetaData()
    stored.reflect(connection)
    with contextlib.closing(sqlite3.connect(":memory:")) as dump:
        dump.executescript((base.ROOT / "tests/db/formats/0001.sql").read_text())
        dump.executescript(
            f"UPDATE changes SET at = id; DELETE FROM changes WHERE id <= {TRIMMED_TO};"
            f"UPDATE state SET trimmed_to = {TRIMMED_TO}"
        )
        dump.row_factory = sqlite3.Row
        for table in stored.sorted_tables:
            if table.name == schema.VERSIONS.name:
                continue
            connection.execute(table.delete())
            for row in dump.execute(f"SELECT * FROM {table.name}"):
                connection.execute(table.insert(), dict(row))


def time_of(change):
    return f"1970-01-01T00:00:{change:02}Z" if change > TRIMMED_TO else None


class FirstFormatTest(base.BlankDatabase):
    scenarios = databases.SCENARIOS

    def setUp(self):
        super().setUp()
        with databases.connection(self.url) as connection:
            load_dump(connection)
        self.command("--config-file", self.ini, "db", "upgrade")
        self.given = []
        given = self.given

        class Recorder(testing.RecordingDriver):
            def postcommit(self, context):
                given.append(context.current)

        settings = {"database": {"connection": self.url}}
        fixture = testing.PluginFixture({"recorder": Recorder}, settings)
        self.plugin = self.useFixture(fixture).plugin

    def test_its_rows_history_and_backlog_have_the_new_attributes(self):
        self.check_times_and_tags()
        self.check_changes()
        self.check_columns_named_like_sql_keywords()

    def check_times_and_tags(self):
        known = set()
        for kind in kinds.KINDS.values():
            with databases.connection(self.url) as connection:
                select = f"SELECT id, first_change, last_change FROM {kind.plural}"
                rows = connection.execute(sa.text(select)).all()
            for id, first, last in rows:
                found = self.plugin.get(LAB, kind.name, id)
                times = found["created_at"], found["updated_at"]
                self.assertEqual((time_of(first), time_of(last)), times)
                self.assertEqual([], found["tags"])
                known.add(tuple(map(bool, times)))
        self.assertLessEqual({(False, False), (True, True)}, known)
        groups = self.plugin.list(LAB, "policy_target_group", {"not-tags": ["a"]})
        self.assertEqual({True}, {group["intra_ptg_allow"] for group in groups})

    def check_changes(self):
        self.assertEqual(34 - TRIMMED_TO, len(self.plugin.history(LAB, limit=None)))
        self.assertTrue(self.plugin.sync())
        (held,) = self.given
        self.assertEqual(
            ("held", [], None), (held["name"], held["tags"], held["created_at"])
        )

    def check_columns_named_like_sql_keywords(self):
        (external,) = self.plugin.list(LAB, "external_policy")
        self.assertEqual(([], []), (external["cidrs"], external["except"]))
        holes = {"except": ["192.0.2.0/24"]}
        self.plugin.update(LAB, "external_policy", external["id"], holes)
        self.assertEqual([holes], self.plugin.list(LAB, "external_policy", None, holes))
        made = self.plugin.create(
            LAB, "guardrail", {"from": "a", "to": "b", "deny": "any"}
        )
        self.plugin.update(LAB, "guardrail", made["id"], {"to": "c"})
        self.assertEqual(
            [{"from": "a", "to": "c"}],
            self.plugin.list(
                LAB, "guardrail", {"from": ["a"]}, ["from", "to"], [("to", True)]
            ),
        )
