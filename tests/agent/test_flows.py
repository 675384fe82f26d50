"""Real packets, from the router's counters to ``flows`` and ``learn``."""

import contextlib
import itertools
import json
import os
import random
import socket
import struct
import subprocess
import sys
import urllib.request

from gbp_lite.agent import system
from gbp_lite.lab import probes
from tests.support import base, host, programs
from tests.support.host import ADDRESSES
from tests.support.traffic import brief

ADMIN = base.member("default")


class FlowsTestCase(host.HostTestCase):
    def flows(self, **query):
        return self.plugin.flows(ADMIN, **query)

    def wait_for(self, *wanted):
        def found():
            flows = brief(self.flows()["flows"])
            return flows.keys() >= set(wanted) and flows

        return programs.eventually(found, f"the flows {wanted}")

    def scan(self, source, addresses, ports):
        """Sends a bare SYN and a datagram to each port. Returns how many packets."""
        with system.inside(host.netns(source)):
            raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
            udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        own = self.address_of(source)
        with raw, udp:
            for address, port in itertools.product(addresses, ports):
                udp.sendto(b"", (address, port))
                raw.sendto(_syn(own, address, port), (address, 0))
        return 2 * len(addresses) * len(ports)

    def address_of(self, name):
        return self.addresses(self.one("policy_target", name=name))[0]


def _syn(source, destination, port):
    segment = struct.pack("!HHIIBBHHH", 40000, port, 1, 0, 5 << 4, 2, 1024, 0, 0)
    pseudo = socket.inet_aton(source) + socket.inet_aton(destination) + b"\0\6\0\x14"
    checksum = 0xFFFF - int.from_bytes(pseudo + segment) % 0xFFFF
    return segment[:16] + checksum.to_bytes(2) + segment[18:]


class RecordingTest(FlowsTestCase):
    def test_flows_follow_the_packets(self):
        """One test, since each wait for the agent takes seconds."""
        follower = self.follow()
        self.check_counts_and_a_scan()
        self.check_a_restart_and_a_reused_address()
        follower.terminate()
        lines = map(json.loads, follower.communicate()[0].splitlines())
        self.assertIn("denied a1 b1 udp/22", brief(it for it in lines if "to" in it))
        self.assertEqual(0, follower.returncode)
        self.check_metrics_and_switching_off()

    def follow(self):
        argv = ["flows", "--follow", "--denied", "--since", "1h", "-f", "json"]
        argv += ["--group", "a1", "--config-file", self.fixture.config_file]
        follower = subprocess.Popen(
            [sys.executable, "-m", "gbp_lite", *argv], stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(follower.kill)
        return follower

    def check_counts_and_a_scan(self):
        for version in (0, 1, 1):
            self.assertPasses("a1", "b1", version=version)
        sent = self.scan("b1", [ADDRESSES["a2"][0]], range(100, 20_100))
        self.assertBlocked("a1", "b1", 22, "udp")
        self.assertBlocked("b1", "a1", protocol="icmp", version=1)
        self.assertPasses("a1", "outside", protocol="icmp")
        self.wait_for("denied a1 b1 udp/22", f"allowed a1 {host.OUTSIDE} icmp")
        answer = self.flows()
        web = [it["count"] for it in answer["flows"] if it["verdict"] == "allowed"]
        self.assertEqual([1, 1, 2], sorted(web))
        of_the_scanner = [
            it["count"]
            for it in (*answer["flows"], *answer["lost"])
            if it["from"]["target"] == "b1"
        ]
        self.assertEqual(sent + 1, sum(of_the_scanner))
        self.assertEqual(["b1"], [it["from"]["target"] for it in answer["lost"]])
        self.assertEqual([], answer["warnings"])

    def check_a_restart_and_a_reused_address(self):
        connection = host.Connection(self, "a1", "b1", 81)
        self.assertPasses("a2", "b1", 82)
        self.cli("detach", "a2")
        self.cli("delete", "target", "a2")
        self.stop_agent()
        self.assertPasses("a1", "b1", 83)
        heir = self.target(
            self.one("policy_target_group", name="a"), "a3", project_id="default"
        )
        self.assertEqual(list(ADDRESSES["a2"]), self.addresses(heir))
        self.cli("set", "rule_set", "out", "policy_rules=")
        self.start_agent()
        self.attach("a3")
        self.assertPasses("a3", "b1", 84, source=ADDRESSES["a2"][0])
        flows = self.wait_for("allowed a3 b1 tcp/84")
        for flow in ("a1 b1 tcp/81", "a2 b1 tcp/82", "a1 b1 tcp/83"):
            self.assertEqual(1, flows[f"allowed {flow}"])
        self.assertNotIn("allowed a3 b1 tcp/82", flows)
        # A long connection keeps its rule in use.
        since = self.flows()["now"]
        self.assertTrue(connection.works())
        programs.eventually(
            lambda: "allowed a1 b1 tcp/81" in brief(self.flows(since=since)["flows"]),
            "the old connection",
        )

    def check_metrics_and_switching_off(self):
        self.stop_agent()
        system.batch(["link set lo up"])
        self.start_agent(record_flows=False, metrics_port=9697)
        self.assertPasses("a1", "b1", 85)
        self.assertIn("record_flows is false", self.cli("unused").err)
        self.assertIn("could look unused", self.cli("learn", "--tighten", status=1).err)
        self.assertNotIn("counter", host.nft(self.router, "list", "ruleset"))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open("http://127.0.0.1:9697/metrics", timeout=30) as answer:
            text = answer.read().decode()
        self.assertIn('gbp_lite_connections_total{verdict="denied"} 40002.0', text)
        self.assertIn('gbp_lite_backend_up{backend="agent"} 1.0', text)
        self.assertNotIn("gbp_lite_agent_flush_seconds_count 0.0", text)


class AuditModeTest(FlowsTestCase):
    policy = host.POLICY.replace("consumes: [http, out]", "enforcement: audit")

    def test_it_takes_every_group_among_the_ends_and_spoofing_stays_shut(self):
        self.assertBlocked("a1", "b1", 22)
        self.assertBlocked("b1", "a1", 22)
        self.assertPasses("a1", "outside", 22)
        self.set("group", "b", "enforcement=audit")
        for version in (0, 1):
            self.assertPasses("b1", "a1", 22, version=version)
        host.ip("a1", "address add 10.0.0.77/32 dev eth0")
        self.assertBlocked("a1", "b1", 23, "udp", source="10.0.0.77")
        connection = host.Connection(self, "a1", "b1", 24)
        self.assertTrue(connection.works())
        flows = self.wait_for("audited a1 b1 tcp/24", "denied a1 b1 tcp/22")
        self.assertNotIn("udp/23", str(flows))
        self.set("group", "b", "enforcement=enforce")
        self.assertTrue(connection.is_cut())


GROUPS = ("web", "api", "db", "cache", "jobs")
TARGETS = {f"{group}-{number}": group for group in GROUPS for number in (1, 2)}
PACKETS = [("tcp", port) for port in (22, 80, 81, 443, 5432)]
PACKETS += [("udp", 53), ("udp", 8125), ("icmp", 0)]
SCANNER = "jobs-2"


class LearningTest(FlowsTestCase):
    attached = tuple(TARGETS)
    policy = {
        "external_segments": {
            "default": {
                "cidr": "203.0.113.0/24",
                "port_address_translation": True,
                "external_routes": [base.ROUTE],
            }
        },
        "policy_rule_sets": {
            "stale": {"allow": "tcp/443", "provided_by": "*", "consumed_by": "db"}
        },
        "policy_target_groups": {
            group: {
                "enforcement": "audit",
                "intra_ptg_allow": group != "cache",
                "targets": [name for name in TARGETS if TARGETS[name] == group],
            }
            for group in GROUPS
        },
    }

    def test_a_hidden_policy_is_learned_exactly_beside_a_scan(self):
        rng = random.Random(int(os.environ.get("GBP_LITE_TEST_SEED", 20)))
        hidden = [
            [rng.sample(GROUPS, rng.randint(1, 3)) for _ in range(2)]
            + [rng.sample(PACKETS, rng.randint(1, 2))]
            for _ in range(4)
        ]
        hidden.append([rng.sample(GROUPS, 2), ["outside"], [("tcp", 443)]])
        allowed = sorted({cell for rule in hidden for cell in itertools.product(*rule)})
        used = {cell for cell in allowed if rng.random() < 0.8}
        traffic = [self.probe(rng, *cell) for cell in sorted(used) for _ in range(2)]
        rng.shuffle(traffic)
        for part in (traffic[::2], traffic[1::2]):
            self.scan_all_that_listens()
            self.assertEqual({"passed"}, set(probes.send(part, 10).values()))
        self.assertPasses("web-1", "web-2", 9, **self.ends("web-1", "web-2"))
        self.wait_for("allowed web-1 web-2 tcp/9")

        learned = self.cli("learn", "--tighten").out
        self.assertIn("From group 'jobs' came about", learned)
        self.apply(learned, "--prune")
        self.apply(
            learned.replace("enforcement: audit", "enforcement: enforce"), "--wait"
        )
        self.assertNotIn("warnings", self.plugin.status())

        cells = list(itertools.product(GROUPS, (*GROUPS, "outside"), PACKETS))
        wanted = used | {cell for cell in cells if cell[0] == cell[1] != "cache"}
        sent = {cell: self.probe(rng, *cell) for cell in cells}
        outcomes = probes.send([sent[cell] for cell in wanted], host.PATIENCE_SECONDS)
        outcomes |= probes.send([sent[cell] for cell in sent.keys() - wanted], 0.5)
        self.assertEqual(
            wanted, {cell for cell in cells if outcomes[sent[cell]] != "blocked"}
        )
        self.assertGreater(len(used), 5)

    def ends(self, client, server):
        return {"source": self.address_of(client), "to": self.address_of(server)}

    def assertPasses(self, client, server, port, source, to):
        probe = probes.Probe(
            host.netns(client), source, to, "tcp", port, host.netns(server)
        )
        self.assertEqual({probe: "passed"}, probes.send([probe], 10))

    def probe(self, rng, source, destination, packet):
        first, second = rng.sample([1, 2], 2)
        client, server, to = f"{source}-{first}", "outside", host.OUTSIDE
        if destination != "outside":
            server = f"{destination}-{second}"
            to = self.address_of(server)
        places = host.netns(client), self.address_of(client)
        return probes.Probe(*places, to, *packet, host.netns(server))

    def scan_all_that_listens(self):
        """Some of the ports are open, and answer it."""
        victims = [f"{group}-1" for group in GROUPS if group != TARGETS[SCANNER]]
        addresses = list(map(self.address_of, victims))
        with contextlib.ExitStack() as stack:
            for name, address in zip(victims, addresses, strict=True):
                for port in (22, 80):
                    listener = probes.open_socket(
                        host.netns(name), "tcp", address, port
                    )
                    stack.enter_context(listener).listen()
            self.scan(SCANNER, addresses, range(1, 1501))
