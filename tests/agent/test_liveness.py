"""Nothing says that all is well while the agent is away."""

import contextlib
import os
import socket
import sqlite3

import fixtures

from gbp_lite.agent import system
from gbp_lite.db import agents
from tests.support import host, programs
from tests.support.host import Connection

REVOKED = host.POLICY.replace("[tcp/80-90, udp/80]", "[udp/80]")


class LivenessTest(host.HostTestCase):
    attached = ("a1", "b1")

    def new_router(self):
        return self.create("router", project_id="default")

    def assertNothingIsGreen(self, absence):
        said = self.apply(REVOKED, "--prune", status=1).err
        self.assertRegex(said, f"stored but not enforced, as the agent on .* {absence}")
        why = self.cli("why", "a1", "b1", "tcp/80", status=1)
        self.assertIn("denied", why.out)
        self.assertRegex(why.err, f"{absence}.*this answer may not be enforced")
        self.assertRegex(self.cli("audit", status=1).out, f"agent: .* {absence}")
        self.assertIn(absence, self.cli("sync", status=1).err)
        (agent,) = self.cli("status", "-f", "json", status=1).json["backends"]
        self.assertFalse(agent["alive"])
        self.assertLess(agent["revision"], self.plugin.status()["revision"])
        self.assertEqual("http", self.one("policy_rule_set", status="BUILD")["name"])
        self.assertEqual("BUILD", self.new_router()["status"])
        self.assertPasses("a1", "b1")

    def assertAllIsGreen(self):
        self.assertEqual("", self.apply(REVOKED, "--prune", "--wait").err)
        self.assertEqual("", self.cli("why", "a1", "b1", "tcp/80", status=1).err)
        self.assertEqual([], self.plugin.audit())
        self.assertIn("Every backend enforces", self.cli("status").out)
        self.assertEqual([], self.list("policy_rule_set", status="BUILD"))
        self.assertEqual("ACTIVE", self.new_router()["status"])
        self.assertBlocked("a1", "b1")

    def test_a_killed_agent_and_its_return(self):
        self.agent.kill()
        self.agent.wait()
        self.assertNothingIsGreen("has been silent for")
        self.start_agent()
        self.assertAllIsGreen()

    def test_a_stopped_agent_and_its_retirement(self):
        self.assertIn("stop it first", self.cli("agent", "--retire", status=1).err)
        self.stop_agent()
        self.assertNothingIsGreen("is not running")
        router = self.router
        other = ["--config-file", self.write("[agent]\nstate_dir = /run/x", "x.ini")]
        self.assertIn("state_dir", self.cli("agent", "--retire", *other, status=1).err)
        self.assertIn("removed 1 router", self.cli("agent", "--retire").out)
        self.assertEqual(([], False), (host.dnsmasqs(), router.exists()))
        self.assertEqual(["lo"], list(host.links("a1")))
        self.agent = None
        self.assertEqual("", self.apply(host.POLICY).err)
        self.assertEqual([], self.plugin.audit())
        self.assertIn("No backend enforces it", self.cli("status").out)

    def test_errors_show_and_audit_has_a_full_pass_made(self):
        forwarding = "/proc/sys/net/ipv4/ip_forward"
        with system.inside(self.router), open(forwarding, "w") as setting:
            setting.write("0")
        self.assertEqual([], self.plugin.audit())
        self.assertPasses("a1", "b1")
        self.assertIsNotNone(self.plugin.status()["backends"][0]["last_check"])
        system.run("ip", "link", "delete", "br-ex")
        self.assertIn("no bridge br-ex", self.plugin.audit()[0])
        self.assertIn("no bridge br-ex", self.cli("status", status=1).out)
        failing = self.one("l3_policy", status="ERROR")
        self.assertIn("no bridge br-ex", failing["status_details"])
        self.assertIn("reports errors", self.cli("why", "a1", "b1", "tcp/80").err)

    def test_a_backup_that_is_moved_into_place(self):
        path, backup = self.service.database.path, self.directory / "backup.db"
        self.settle()
        with (
            contextlib.closing(sqlite3.connect(path)) as live,
            contextlib.closing(sqlite3.connect(backup)) as copy,
        ):
            live.backup(copy)
        self.set("rule_set", "http", "policy_rules=")
        self.assertBlocked("a1", "b1")
        os.replace(backup, path)
        self.settle()
        held = Connection(self, "a1", "b1")
        self.assertAllIsGreen()
        self.assertTrue(held.is_cut())


class SystemdTest(host.HostTestCase):
    def set_up_agent(self):
        pass

    def test_readiness_the_watchdog_and_a_heartbeat_beside_a_writer(self):
        notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(notices.close)
        notices.bind("\0notices")
        notices.settimeout(60)
        self.useFixture(fixtures.EnvironmentVariable("NOTIFY_SOCKET", "@notices"))
        self.useFixture(fixtures.EnvironmentVariable("WATCHDOG_USEC", "2000000"))
        self.start_agent(wait=False)
        while notices.recv(100) != b"READY=1":
            pass
        self.assertTrue(self.router.exists())
        self.assertEqual(b"WATCHDOG=1", notices.recv(100))

        def heard_at():
            with self.service.database.read() as transaction:
                return agents.latest(transaction).heard_at

        with self.service.database.write() as writer:
            programs.eventually(lambda: heard_at() > writer.now, "a heartbeat")
