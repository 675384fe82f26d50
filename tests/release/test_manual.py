"""The examples of release 1.0 run unchanged, and programs can read what they print."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import unittest

from gbp_lite.model import kinds
from tests.release import compare, session
from tests.support import api, base, host, manual, release

_in_full_runs = unittest.skipUnless(base.size(False, True), "only in tox -e stress")
# What differs from one run to the next: ids, MAC addresses and times.
_CHANCE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|fa:16:3e(:[0-9a-f]{2}){3}"
    r"|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
)
_WITH_JSON = {
    *("apply", "audit", "check", "drivers", "export", "history", "leases", "list"),
    *("matrix", "plan", "set", "show", "why"),
}


def commands(text):
    return [shlex.split(line) for line in re.findall(r"gbp-lite (.*)", text)]


def blocks(page, language):
    return manual.blocks(release.source() / page, language)


def in_json(argv):
    is_plain = argv[0] in _WITH_JSON and "-f" not in argv
    return [*argv, "-f", "json"] if is_plain else argv


class ExamplesTest(base.TestCase):
    """Both releases run them, each on a database of its own."""

    def run_session(self, name, argv, examples):
        directory = self.directory / name
        shutil.copytree(release.source() / "etc", directory / "etc")
        done = subprocess.run(
            argv,
            cwd=directory,
            input=json.dumps(examples),
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stderr)
        return json.loads(_CHANCE.sub("*", done.stdout))

    def assertAsBefore(self, examples):
        """The same status, the same text where programs read it, and no JSON lost."""
        old = self.run_session("old", release.python(session.__file__), examples)
        new = self.run_session(
            "new", [sys.executable, "-P", session.__file__], examples
        )
        losses = []
        for example, before, after in zip(examples, old, new, strict=True):
            if example[-2:] == ["-f", "json"]:
                before[1], after[1] = (
                    json.loads(r[1] or "{}") for r in (before, after)
                )
            elif isinstance(example, list) and "csv" not in example:
                del before[1], after[1]
            losses += compare.losses(before, after, str(example))
        self.assertEqual([], losses)

    def manual(self):
        console = blocks("docs/commands.rst", "console") + blocks(
            "README.rst", "console"
        )
        found = commands("".join(console))
        self.assertGreater(len(found), 20)
        return found

    def test_the_commands_in_json_and_the_programs(self):
        pages = ("README.rst", "docs/python-api.rst", "docs/writing-a-driver.rst")
        examples = [program for page in pages for program in blocks(page, "python")]
        self.assertEqual(3, len(examples))
        self.assertAsBefore([*map(in_json, self.manual()), *examples])

    @_in_full_runs
    def test_the_commands_as_they_are_written(self):
        self.assertAsBefore(self.manual())

    @_in_full_runs
    def test_the_long_policy_file_and_the_readmes(self):
        ends = ("bastion", "worker-1", "outside", "192.0.2.1")
        lines = [
            *(
                f"{verb} etc/examples/explicit.yaml"
                for verb in ("check", "plan", "apply")
            ),
            *(
                f"list {k.plural}"
                for k in kinds.KINDS.values()
                if k.name != "guardrail"
            ),
            *(
                f"why {source} {destination} {traffic}"
                for source in ends
                for destination in ends
                for traffic in ("tcp/22", "tcp/22-23", "icmp")
            ),
            "matrix",
            "export",
            "history --limit 0",
            "leases",
        ]
        (policy,) = blocks("README.rst", "yaml")
        (expectations,) = blocks("docs/policy-files.rst", "yaml")
        lines.append(f"check {self.write(policy + expectations)}")
        self.assertAsBefore([in_json(line.split()) for line in lines])


@_in_full_runs
class ShellTest(base.TestCase):
    """Pages that start a server, each in namespaces of its own."""

    def run_script(self, script, *directories):
        (self.directory / "etc").symlink_to(release.source() / "etc")
        path = [os.path.dirname(sys.executable), *directories, os.environ["PATH"]]
        done = subprocess.run(
            host.sandboxed(["sh", "-ec", script]),
            cwd=self.directory,
            env=os.environ
            | {"HOME": str(self.directory), "PATH": ":".join([*path, "/usr/sbin"])},
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        return done.stdout

    def test_from_nothing_to_two_workloads(self):
        (ini,) = blocks("docs/linux-host.rst", "ini")
        self.write(
            ini.replace("/var/lib/gbp-lite", str(self.directory)), "gbp-lite.ini"
        )
        (console,) = blocks("docs/linux-host.rst", "console")
        self.assertIn("1 packets received", self.run_script(console.replace("# ", "")))

    def test_the_rest_api_and_its_clients(self):
        clients = os.path.dirname(api.client("gbp"))
        (console,) = blocks("docs/rest.rst", "console")
        # The page's reader waits for the server before typing on.
        wait = "&\ntimeout 120 sh -c 'until test -s openrc; do sleep 1; done'\n"
        script = console.replace("$ ", "").replace("&\n", wait)
        printed = self.run_script(script, clients)
        self.assertIn("ptg_web", printed)
        self.assertIn("alice", printed)


@_in_full_runs
class DriverTest(base.TestCase):
    def test_the_example_driver_passes_its_own_tests(self):
        example, site = self.directory / "example", self.directory / "site"
        shutil.copytree(release.source() / "examples/hosts_driver", example)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", site, example], check=True)
        done = subprocess.run(
            [sys.executable, "-m", "testtools.run", "test_gbp_hosts"],
            cwd=example,
            env=os.environ | {"PYTHONPATH": f"{site}:{base.ROOT}"},
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"Ran \d\d tests")
