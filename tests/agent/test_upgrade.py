"""A host that the last release set up is taken over in place."""

import signal
import subprocess

from gbp_lite.lab import sandbox
from tests.agent.test_dhcp import Client
from tests.support import host, programs, release
from tests.support.host import Connection, Streams


class UpgradeTest(host.HostTestCase):
    attached = ()

    def setUp(self):
        if not sandbox.is_inside():
            # Only the old agent runs these.
            programs.require("conntrack")
            programs.require("dhcp_release")
            release.install()
        super().setUp()

    def released(self, *argv):
        return release.command("--config-file", self.config, *argv)

    def run_released(self, *argv):
        done = subprocess.run(self.released(*argv), capture_output=True, text=True)
        self.assertEqual(0, done.returncode, done.stderr)

    def set_up_agent(self):
        connection = f"sqlite:///{self.directory}/released.db"
        self.config = self.write(
            f"[database]\nconnection = {connection}\n"
            "[agent]\nexternal_bridges = default:br-ex\n",
            "released.ini",
        )
        self.run_released("db", "upgrade")
        with open(self.agent_log, "w") as log:
            self.agent = subprocess.Popen(self.released("agent"), stderr=log)
        self.addCleanup(self.agent.kill)
        floating = "targets: [b1], network_service_policy: floating"
        policy = self.write(self.policy.replace("targets: [b1]", floating))
        self.run_released("apply", policy, "--wait")
        for name, *flags in (["a1"], ["a2", "--dhcp"], ["b1"]):
            subprocess.run(["ip", "netns", "add", name], check=True)
            self.run_released("attach", name, "--netns", name, *flags)
        self.stop_agent()
        self.command("--config-file", self.config, "db", "upgrade")
        self.restart(database={"connection": connection})

    def leases(self):
        return [
            (lease["target"], lease["state"])
            for lease in self.cli("leases", "-f", "json").json
        ]

    def test_workloads_leases_and_denials_last_and_the_old_parts_go(self):
        # Only the old dnsmasq's spool knows of this lease.
        client = Client(self, "a2")
        client.next("bound")
        held = [
            Connection(self, "a1", "b1"),
            Connection(self, "a1", "a2", version=1),
            Connection(self, "a1", "outside"),
            Connection(self, "outside", "b1", 81, via="203.0.113.128"),
        ]
        old, links = host.dnsmasqs(), host.links(self.router)
        self.assertEqual(2, len(old))
        self.assertIn("table ip6 gbp", host.nft(self.router, "list tables"))

        with Streams(self, ("b1", "a1", 80), ("a1", "b1", 81)) as streams:
            self.start_agent()
        self.assertEqual([0] * 4, streams.received)

        self.assertEqual([True] * 4, [connection.works() for connection in held])
        self.assertEqual(
            {name: link["ifindex"] for name, link in links.items()},
            {name: link["ifindex"] for name, link in host.links(self.router).items()},
        )
        self.assertIn("take over from release 1.0", str(self.deeds()))
        self.assertNotRegex(str(self.deeds()), "put target|bring up|forget|pin")
        self.assertEqual(
            ["table bridge gbp", "table inet gbp"],
            sorted(host.nft(self.router, "list tables").splitlines()),
        )
        (new,) = host.dnsmasqs()
        self.assertNotIn(new, old)
        files = self.layout.files(self.one("l3_policy")["id"])
        self.assertEqual(
            {"dnsmasq", "firewall"}, {path.name for path in files.iterdir()}
        )
        self.assertEqual([("a2", "leased")], self.leases())
        self.assertEqual("10.0.0.3", client.next("renew", after=signal.SIGUSR1)[0])
        self.cli("delete", "target", "a2")
        programs.eventually(lambda: not self.leases(), "the address to be freed")
        self.set("rule", "tcp/80-90", "enabled=false")
        self.assertTrue(held[0].is_cut())
