import contextlib
import csv
import io
import os
import pty
import re
import subprocess
import sys
import xml.etree.ElementTree

from rich import cells

from gbp_lite import PolicyDriver
from gbp_lite.core import chain
from gbp_lite.model import kinds
from tests.support import base, programs

HOSTILE = '=1"];\x1b[2J\n<b>\\N&amp;|数'


class CommandsTest(base.PluginTestCase):
    def test_apply_shows_what_was_made(self):
        shown = self.cli("apply", base.THREE_TIER, "--trace")
        for line in (
            r"created +L3 policy +implicit +default",
            r"web-2 +web +10\.0\.2\.3",
            r"default +default +203\.0\.113\.2",
        ):
            self.assertTrue(re.search(f"^{line}$", shown.out, re.MULTILINE), shown.out)
        self.assertEqual(
            [
                f"create_l3_policy_{phase} 'default' (implicit)"
                for phase in ("precommit", "postcommit")
            ],
            [line for line in shown.err.splitlines() if "l3_policy" in line],
        )

    def test_tables_show_names_and_fit_and_json_is_the_apis(self):
        self.cli("apply", base.EXPLICIT)
        self.create("application_policy_group", "长" * 128, project_id="lab")
        ends = {"from": "tag:a", "to": "tag:b", "deny": "any"}
        self.create("guardrail", "apart", project_id="lab", tags=["x"], **ends)
        for kind in kinds.KINDS.values():
            found = self.list(kind.name)
            self.assertEqual(found, self.cli("list", kind.plural, "-f", "json").json)
            self.assertEqual(
                found[0], self.cli("show", kind.name, found[0]["id"], "-f", "json").json
            )
            listing = self.cli("list", kind.plural).out
            self.assertIsNone(re.search("[0-9a-f]{8}-", listing))
            for line in (
                listing + self.cli("show", kind.name, found[0]["name"]).out
            ).splitlines():
                self.assertLessEqual(cells.cell_len(line), 80)

    def test_projects_names_and_kinds(self):
        self.cli("apply", base.EXPLICIT)
        self.cli("apply", base.THREE_TIER)
        for argv, words in (
            ("list groups", "choose one with --project"),
            ("list groups --project shpo", "did you mean 'shop'"),
            ("list gruops --project shop", "did you mean 'groups'"),
            ("show group bastion --project shop", "no group 'bastion'"),
            ("delete group web --project shop", "in use by target"),
            (
                "set subnet ptg_web gateway=1 --project shop",
                "did you mean 'gateway_ip'",
            ),
            ("set subnet ptg_web cidr=10.9.0.0/24 --project shop", "cannot be changed"),
        ):
            self.assertIn(words, self.cli(*argv.split(), status=1).err)
        self.cli("delete", "target", "web-1", "--project", "shop")
        self.assertEqual([], self.list("port", name="pt_web-1"))

    def test_set_and_history(self):
        self.cli("apply", base.THREE_TIER)
        self.cli("set", "port", "gw_default", "fixed_ips=203.0.113.9")
        self.assertEqual(
            [["203.0.113.9"]], list(self.one("l3_policy")["external_segments"].values())
        )
        self.cli("set", "group", "db", "consumes=web,api", "description=a: b")
        self.assertEqual(
            2,
            len(
                self.one("policy_target_group", description="a: b")[
                    "consumed_policy_rule_sets"
                ]
            ),
        )
        created, updated = self.cli("history", "port", "gw_default", "-f", "json").json
        self.assertEqual(("create", 1), (created["operation"], created["revision"]))
        self.assertEqual(["fixed_ips"], updated["attributes"])
        self.assertIn(updated["user"], self.cli("history", "--limit", 1).out)

    def test_names_stay_text(self):
        self.apply(
            {
                "policy_rule_sets": {"s": {"allow": "icmp"}},
                "policy_target_groups": {
                    HOSTILE: {"provides": "s"},
                    "b": {"consumes": "s"},
                },
            }
        )
        for argv in (
            ["list", "groups"],
            ["matrix"],
            ["history"],
            ["graph"],
            ["export"],
            ["why", "b", HOSTILE, "icmp"],
        ):
            self.assertNotIn("\x1b", self.cli(*argv).out)
        self.assertEqual(
            "'=",
            list(csv.reader(io.StringIO(self.cli("matrix", "-f", "csv").out)))[1][1][
                :2
            ],
        )
        self.assertTrue(
            re.fullmatch(
                r'  n0\["[\w#; ]+"\]',
                self.cli("graph", "-f", "mermaid").out.splitlines()[1],
            )
        )
        programs.require("dot")
        picture = xml.etree.ElementTree.fromstring(self.cli("graph", "-f", "svg").out)
        texts = {one.text for one in picture.iter("{http://www.w3.org/2000/svg}text")}
        self.assertEqual(
            {"b", "icmp", HOSTILE.replace("\x1b", "\\x1b").replace("\n", "\\n")}, texts
        )

    def test_graph_can_focus(self):
        self.cli("apply", base.THREE_TIER)
        self.assertEqual(
            'flowchart LR\n  n0["app"]\n  n1["db"]\n  n0 -->|"tcp/5432"| n1\n',
            self.cli("graph", "--group", "db", "-f", "mermaid").out,
        )

    def test_a_backend_that_has_not_taken_the_policy(self):
        class Flaky(PolicyDriver):
            def create_router_postcommit(self, context):
                raise OSError("boom")

        real = chain._entry_points
        self.patch(
            chain, "_entry_points", lambda names: real(names[:2]) | {"flaky": Flaky}
        )
        self.start({"flaky": Flaky})
        for argv in (["apply", base.THREE_TIER], ["sync"]):
            self.assertIn(
                "router 'l3p_default': driver 'flaky' failed",
                self.cli(*argv, status=1).err,
            )
        status = self.cli("drivers", "-f", "json").json[-1]
        self.assertIn("boom", status["last_error"])
        self.assertGreater(status["backlog"], 1)
        self.assertIn("ERROR", self.cli("list", "routers").out)
        del Flaky.create_router_postcommit
        Flaky.flush = lambda self, context: None
        self.cli("sync")
        self.assertEqual(0, self.cli("drivers", "-f", "json").json[-1]["backlog"])


class ProcessTest(base.TestCase):
    def test_a_read_only_command_makes_no_database(self):
        with contextlib.chdir(self.directory):
            for argv in ("list groups", "matrix", "export", "history", "sync", "audit"):
                self.assertIn(
                    "there is no database", self.command(*argv.split(), status=1).err
                )
        self.assertEqual([], list(self.directory.iterdir()))

    def test_a_log_that_cannot_be_opened_is_called_that(self):
        ini = self.write(f"[DEFAULT]\nlog_file = {self.directory}/no/log", "a.ini")
        shown = self.command("--config-file", ini, "schema", status=1).err
        self.assertIn("cannot set up logging", shown)

    def test_help_imports_nothing_slow(self):
        run = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "gbp_lite", "--help"],
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertIsNone(re.search("sqlalchemy|oslo|yaml|rich|shtab", run.stderr))

    def test_a_long_run_shows_progress_at_a_terminal(self):
        path = self.write({"policy_actions": {str(n): {} for n in range(400)}})
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        with open(terminal) as stderr:
            subprocess.run(
                [sys.executable, "-m", "gbp_lite", "apply", path],
                cwd=self.directory,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                check=True,
                env=os.environ | {"TERM": "xterm"},
            )
            self.assertIn(b"Applying", os.read(screen, 4096))
