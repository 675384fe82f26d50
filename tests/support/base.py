"""The base classes of the tests."""

import contextlib
import io
import json
import logging
import os
import pathlib
import shutil
import sys

import fixtures
import hypothesis
import sqlalchemy as sa
import testscenarios
import testtools

from gbp_lite import RequestContext, testing
from gbp_lite.cli import main
from gbp_lite.db import tables
from gbp_lite.model import kinds
from tests.support import databases

ROOT = pathlib.Path(__file__).parents[2]
THREE_TIER = str(ROOT / "etc/examples/three-tier.yaml")
EXPLICIT = str(ROOT / "etc/examples/explicit.yaml")
ROUTE = {"destination": "0.0.0.0/0", "nexthop": "203.0.113.1"}
FLOATING = [{"type": "ip_pool", "name": "public", "value": "nat_pool"}]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

load_tests = testscenarios.load_tests_apply_scenarios


def size(quick, full):
    """How much of a random test to run: ``full`` under ``tox -e stress``."""
    return full if os.environ.get("GBP_LITE_TEST_FULL") else quick


def mesh(size, **more):
    """A policy whose groups all provide and consume the rule set ``ssh``."""
    contracts = {"provides": ["ssh"], "consumes": ["ssh"]}
    return {
        "policy_rule_sets": {"ssh": {"allow": "tcp/22"}},
        "policy_target_groups": {f"g{n}": dict(contracts) for n in range(size)},
        **more,
    }


def copy_of_source(directory):
    """What a build needs, so that it leaves nothing in the checkout."""
    source = directory / "source"
    compiled = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "gbp_lite", source / "gbp_lite", ignore=compiled)
    for name in ("setup.cfg", "setup.py", "pyproject.toml", "README.rst", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


def member(project_id):
    return RequestContext(project_id=project_id)


class Result:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        return json.loads(self.out)


class TestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.log = self.useFixture(fixtures.FakeLogger(level=logging.INFO))
        self.directory = pathlib.Path(self.useFixture(fixtures.TempDir()).path)

    def refused(self, error, words, call, *args, **kwargs):
        """Assert that the error, or a subclass, is raised with these words."""
        try:
            call(*args, **kwargs)
        except error as raised:
            self.assertIn(words, str(raised))
            return raised
        return self.fail(f"{error.__name__} was not raised")

    def write(self, content, name="policy.yaml"):
        path = self.directory / name
        text = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    def command(self, *argv, status=0):
        """Run gbp-lite in this process."""
        out, err = io.StringIO(), io.StringIO()
        root = logging.getLogger()
        handlers, hook = root.handlers[:], sys.excepthook
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                result = Result(
                    main.main(list(map(str, argv))), out.getvalue(), err.getvalue()
                )
        finally:
            root.handlers, sys.excepthook = handlers, hook
            logging.getLogger("gbp_lite.core").setLevel(logging.NOTSET)
        if status is not None:
            self.assertEqual(status, result.status, result.out + result.err)
        return result


class BlankDatabase(TestCase):
    """A database of the kind ``database`` without tables, and an .ini file for it."""

    def setUp(self):
        super().setUp()
        self.url = (
            f"sqlite:///{self.directory}/x.db"
            if self.database == "sqlite"
            else databases.blank(self.database)
        )
        self.ini = self.write(f"[database]\nconnection = {self.url}\n", "a.ini")


class PluginTestCase(TestCase):
    """A plugin on SQLite. With ``scenarios``, on every database."""

    database = "sqlite"
    drivers = {}
    options = {}

    def setUp(self):
        super().setUp()
        self.start()

    def start(self, drivers=None, **options):
        """A plugin on an empty database, in place of any earlier one."""
        if hasattr(self, "fixture"):
            self.plugin.close()
        self.settings = self.options | options
        if self.database != "sqlite":
            self.settings["database"] = {"connection": databases.empty(self.database)}
        self.fixture = self.useFixture(
            testing.PluginFixture(
                self.drivers if drivers is None else drivers, self.settings
            )
        )
        self.admin = self.fixture.context

    def restart(self, drivers=None, **options):
        self.fixture.restart(drivers, self.settings | options)

    @property
    def plugin(self):
        return self.fixture.plugin

    @property
    def service(self):
        return self.plugin._service

    @property
    def clock(self):
        return self.service.database.clock

    def cli(self, *argv, status=0):
        return self.command(
            "--config-file", self.fixture.config_file, *argv, status=status
        )

    def apply(self, content, *flags, status=0):
        return self.cli("apply", self.write(content), *flags, status=status)

    def create(self, kind, name="", by=None, **attributes):
        return self.plugin.create(by or self.admin, kind, {"name": name, **attributes})

    def get(self, kind, id, by=None):
        return self.plugin.get(
            by or self.admin, kind, id["id"] if isinstance(id, dict) else id
        )

    def list(self, kind, by=None, **filters):
        return self.plugin.list(by or self.admin, kind, filters)

    def one(self, kind, **filters):
        (found,) = self.list(kind, **filters)
        return found

    def update(self, kind, resource, by=None, **attributes):
        return self.plugin.update(by or self.admin, kind, resource["id"], attributes)

    def delete(self, kind, resource, by=None):
        self.plugin.delete(by or self.admin, kind, resource["id"])

    def segment(self, name="default", **attributes):
        return self.create(
            "external_segment", name, **{"cidr": "203.0.113.0/24"} | attributes
        )

    def group(self, name="web", **attributes):
        return self.create("policy_target_group", name, **attributes)

    def target(self, group, name="vm", **attributes):
        return self.create(
            "policy_target", name, policy_target_group_id=group["id"], **attributes
        )

    def addresses(self, target):
        return [
            one["ip_address"]
            for one in self.get("port", target["port_id"])["fixed_ips"]
        ]

    def everything(self):
        return {kind: found for kind in kinds.KINDS if (found := self.list(kind))}

    def sql(self, statement):
        with self.service.database.write() as transaction:
            result = transaction.execute(statement)
            return result.all() if result.returns_rows else None

    def assertNothingLeft(self):
        kept = (
            tables.STATE,
            tables.CHANGES,
            tables.CURSORS,
            tables.AGENTS,
            tables.PULSES,
        )
        left = {
            table.name: self.sql(sa.select(table))
            for table in tables.METADATA.sorted_tables
            if table not in kept
        }
        self.assertEqual({}, {name: rows for name, rows in left.items() if rows})

    @contextlib.contextmanager
    def statements(self):
        """Collects the SELECTs, INSERTs, UPDATEs and DELETEs of a block."""
        seen = []

        def note(connection, cursor, statement, *_):
            if not statement.startswith(("BEGIN", "SET")):
                seen.append(statement)

        sa.event.listen(self.service.database.engine, "before_cursor_execute", note)
        try:
            yield seen
        finally:
            sa.event.remove(self.service.database.engine, "before_cursor_execute", note)


class EveryDatabase(PluginTestCase):
    """Its module must set ``load_tests = base.load_tests``."""

    scenarios = databases.SCENARIOS
