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
from gbp_lite.db import attachments, cursors, schema
from gbp_lite.model import kinds
from gbp_lite.policyfile import json_schema
from gbp_lite.rest import authorisation, routes
from tests.support import base, qos, traffic

HERE = pathlib.Path(__file__).parent
# A program never builds these, so they may gain fields.
ONLY_READ = {
    *topology.__all__,
    "AttributeDescription",
    "Caller",
    "KindDescription",
    "Packet",
}
# Marks a method of a public class that is not for users. The manual hides it too.
_OURS = ":meta private:"
# Their keys are names or attributes, and not part of the format.
_FREE_FORM = ("old", "new", "policy")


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
                if callable(value) and _OURS in (value.__doc__ or ""):
                    continue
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
    yield from (f"access rule {rule.name}" for rule in authorisation.list_rules())
    extras = metadata.metadata("gbp_lite").get_all("Provides-Extra")
    yield from (f"extra {name}" for name in extras)
    for kind in kinds.KINDS.values():
        yield from (f"attribute {kind.name}.{name}" for name in kind.attributes)
    for key, section in json_schema.json_schema()["properties"].items():
        yield f"file {key}"
        yield from (
            f"file {key}.{one}"
            for one in section.get("additionalProperties", {}).get("properties", ())
        )


def _keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(path, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in _FREE_FORM:
                yield from _keys(f"{path}.{key}", item)


class SurfaceTest(base.PluginTestCase):
    def json_keys(self):
        """Those that the commands print about a small company and a change to it."""
        before = base.ROOT / "etc/examples/company.yaml"
        after = self.write(before.read_text().replace("tcp/5432", "tcp/5433"))
        for command, *arguments in (
            ("apply", before),
            ("plan", after),
            ("diff", before, after),
            ("why", "bastion", "api-1", "tcp/22"),
            ("why", "*-web", "*-db", "tcp/5432"),
            ("matrix",),
            ("history",),
            ("drivers",),
            ("hits",),
            ("unused",),
            ("learn",),
        ):
            printed = self.cli(command, *arguments, "-f", "json", status=None)
            self.assertNotEqual("", printed.out, printed.err)
            yield from _keys(f"json {command}", printed.json)
        self.restart({"recorder": testing.RecordingDriver})
        yield from _keys("json status", self.plugin.status())

    def test_the_public_surface_is_as_recorded(self):
        recorded = set((HERE / "surface.txt").read_text().splitlines())
        found = {*surface(), *self.json_keys()}
        kept = found.union(_still_kept())
        self.assertEqual([], sorted(recorded - kept), "these were promised")
        self.assertEqual([], sorted(found - recorded), "these would become promises")


class OldDatabaseTest(base.PluginTestCase):
    """Each dump has the project ``lab`` of the first, and adds what is new."""

    def open(self, dump):
        path = self.directory / f"{dump.stem}.db"
        with contextlib.closing(sqlite3.connect(path)) as raw:
            raw.executescript(dump.read_text())
        self.settings = {"database": {"connection": f"sqlite:///{path}"}}
        ini = self.write(f"[database]\nconnection = sqlite:///{path}", "a.ini")
        self.command("--config-file", ini, "db", "upgrade")
        self.restart({"recorder": qos.Qos})

    def test_each_released_format_opens_whole(self):
        dumps = sorted(HERE.glob("db/formats/*.sql"))
        self.assertEqual(schema.VERSION, dumps[-1].stem)
        for dump in dumps:
            self.open(dump)
            if dump.stem >= "0002":
                self.check_the_second_format()
            self.check_the_first_format()

    def check_the_first_format(self):
        self.assertLessEqual(set(kinds.KINDS) - {"guardrail"}, set(self.everything()))
        held = self.one("router", name="held")
        self.assertIn("the backend is down", held["status_details"])
        self.assertTrue(self.plugin.sync())
        calls = self.fixture.drivers["recorder"].calls
        self.assertEqual(
            ["create_router_postcommit"],
            [call.hook for call in calls if call.current["project_id"] == "lab"],
        )
        (finding,) = self.plugin.audit()
        self.assertIn("the agent on host is not running", finding)
        self.restart({}, agent={"state_dir": self.directory / "x"})
        self.cli("agent", "--retire")
        self.assertIn("no changes", self.cli("apply", base.EXPLICIT, "--prune").out)
        (lease,) = self.cli("leases", "--project", "lab", "-f", "json").json
        self.assertEqual("leased", lease["state"])
        history = self.cli("history", "--limit", 0, "-f", "json").json
        self.assertEqual("create", history[0]["operation"])
        workers = self.one("policy_target_group", name="workers")
        target = self.target(workers, by=base.member("lab"))
        self.assertEqual(["10.20.0.67"], self.addresses(target))

    def check_the_second_format(self):
        for kind, name, attribute, value in (
            ("policy_target_group", "web", "tags", ["prod"]),
            ("policy_target_group", "web", "qos:kbps", 800),
            ("policy_target_group", "web", "qos:queue_id", "q-web"),
            ("policy_target_group", "db", "intra_ptg_allow", False),
            ("policy_target_group", "legacy", "enforcement", "audit"),
            ("policy_target", "web-1", "published_ports", ["8080:80"]),
            ("external_policy", "office", "cidrs", ["192.0.2.0/24"]),
            ("external_policy", "office", "except", ["192.0.2.128/25"]),
            ("external_policy", "mirrors", "domains", ["example.com"]),
            ("guardrail", "db-stays-in", "deny", "any"),
            ("l2_policy", "clash", "status", "ERROR"),
        ):
            self.assertEqual(value, self.one(kind, name=name)[attribute])
        with self.service.database.read() as transaction:
            (box,) = attachments.containers(transaction)
            self.assertEqual("eth0", box.attachment.interface)
            self.assertEqual("web", attachments.network(transaction, "n1")["group"])
            self.assertTrue(cursors.has_started(transaction, "former", None))
        seen = self.plugin.flows(base.member("shop"))
        self.assertEqual(
            {
                "allowed web-1 db-1 tcp/5432": 3,
                "denied db-1 web-1 tcp/22": 1,
                "audited web-1 legacy-1 tcp/23": 1,
            },
            traffic.brief(seen["flows"]),
        )
