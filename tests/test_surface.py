"""What a release promises to keep: its public surface, and its databases.

When the surface grows on purpose, add the new lines to ``surface.txt``. A line
that is there may never change or go. A method of the plugin that gains an optional
keyword keeps its old line, and gets a new one.
"""

import argparse
import contextlib
import dataclasses
import inspect
import pathlib
import sqlite3
from importlib import metadata

import gbp_lite
from gbp_lite import exceptions, resources, testing, topology
from gbp_lite.cli import parser
from gbp_lite.model import kinds
from gbp_lite.policyfile import json_schema
from gbp_lite.rest import routes
from tests.support import base

HERE = pathlib.Path(__file__).parent
# A program never builds these, so they may gain fields.
ONLY_READ = {
    *topology.__all__,
    "AttributeDescription",
    "Caller",
    "KindDescription",
    "Packet",
}


def _spelt(parameters):
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(bare))


def _signature(function):
    return _spelt(inspect.signature(function).parameters.values())


def _earlier_signatures(function):
    """What it was before each optional keyword at its end, all of which it keeps."""
    parameters = list(inspect.signature(function).parameters.values())
    while parameters and parameters[-1].kind is inspect.Parameter.KEYWORD_ONLY:
        if parameters.pop().default is inspect.Parameter.empty:
            return
        yield _spelt(parameters)


def _still_kept():
    for name, method in inspect.getmembers(gbp_lite.Plugin, inspect.isroutine):
        if not name.startswith("_"):
            for signature in _earlier_signatures(method):
                yield f"Plugin.{name}{signature}"


def _python():
    # Their keys are the attributes, which are listed by themselves.
    yield from (f"{resources.__name__}.{name}" for name in resources.__all__)
    for module in (gbp_lite, testing, topology):
        for name in module.__all__:
            found = getattr(module, name)
            yield f"{module.__name__}.{name}"
            if inspect.isfunction(found):
                yield f"{name}{_signature(found)}"
            if name == "Resource" or inspect.isfunction(found):
                continue
            members = {*vars(found), *inspect.get_annotations(found)}
            for member in (
                one for one in members if not one.startswith(("_", "test_"))
            ):
                value = getattr(found, member, None)
                yield f"{name}.{member}{_signature(value) if callable(value) else ''}"
            is_built = dataclasses.is_dataclass(found) and name not in ONLY_READ
            if is_built or name in ("Plugin", "PluginFixture"):
                yield f"{name}{_signature(found)}"
    for name, error in inspect.getmembers(exceptions, inspect.isclass):
        yield f"exception {name}({error.__base__.__name__}) {error.status}"


def _commands(command):
    for action in command._actions:
        if isinstance(action, argparse._SubParsersAction):
            for one in action.choices.values():
                yield one.prog
                yield from _commands(one)
        elif not action.dest.startswith(("help", "late_")):
            for word in action.option_strings[-1:] or [action.metavar]:
                yield from (
                    f"{command.prog} {word} {choice}".strip()
                    for choice in action.choices or [""]
                )


def surface():
    yield from _python()
    yield from _commands(parser.build())
    for point in metadata.distribution("gbp_lite").entry_points:
        yield f"entry point {point.group} {point.name}"
        for section, options in (
            point.load()() if point.group == "oslo.config.opts" else ()
        ):
            yield from (f"option [{section}] {one.dest}" for one in options)
    yield from (f"route {route.method} {route.path}" for route in routes.ROUTES)
    for kind in kinds.KINDS.values():
        yield from (f"attribute {kind.name}.{name}" for name in kind.attributes)
    for key, schema in json_schema.json_schema()["properties"].items():
        yield f"file {key}"
        yield from (
            f"file {key}.{one}"
            for one in schema.get("additionalProperties", {}).get("properties", ())
        )


class SurfaceTest(base.TestCase):
    def test_the_public_surface_is_as_recorded(self):
        recorded, found = (
            set((HERE / "surface.txt").read_text().splitlines()),
            set(surface()),
        )
        kept = found.union(_still_kept())
        self.assertEqual([], sorted(recorded - kept), "these were promised")
        self.assertEqual([], sorted(found - recorded), "these would become promises")


class OldDatabaseTest(base.PluginTestCase):
    def test_each_released_format_opens_whole(self):
        dumps = sorted(HERE.glob("db/formats/*.sql"))
        self.assertTrue(dumps)
        for dump in dumps:
            path = self.directory / f"{dump.stem}.db"
            with contextlib.closing(sqlite3.connect(path)) as raw:
                raw.executescript(dump.read_text())
            database = {"connection": f"sqlite:///{path}"}
            self.command(
                "--config-file",
                self.write(f"[database]\nconnection = sqlite:///{path}", "a.ini"),
                "db",
                "upgrade",
            )
            self.restart({"recorder": testing.RecordingDriver}, database=database)
            self.assertLessEqual(
                set(kinds.KINDS) - {"guardrail"}, set(self.everything())
            )
            self.assertIn(
                "the backend is down", self.one("router", name="held")["status_details"]
            )
            self.assertTrue(self.plugin.sync())
            self.assertEqual(
                ["create_router_postcommit"], self.fixture.drivers["recorder"].hooks()
            )
            (finding,) = self.plugin.audit()
            self.assertIn("the agent on host is not running", finding)
            self.restart(
                {}, database=database, agent={"state_dir": self.directory / "x"}
            )
            self.cli("agent", "--retire")
            self.assertIn("no changes", self.cli("apply", base.EXPLICIT, "--prune").out)
            self.assertEqual(
                "leased", self.cli("leases", "-f", "json").json[0]["state"]
            )
            self.assertEqual(
                "create",
                self.cli("history", "--limit", 0, "-f", "json").json[0]["operation"],
            )
            self.assertEqual(
                ["10.20.0.67"],
                self.addresses(
                    self.target(self.one("policy_target_group", name="workers"))
                ),
            )
