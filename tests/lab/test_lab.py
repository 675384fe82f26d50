import contextlib
import json
import os
import pathlib
import signal
import subprocess
import sys

from gbp_lite.lab import ovn
from tests.support import base, host, policies, programs

load_tests = base.load_tests

BREAK = """
import sys
from gbp_lite.agent.firewall import script
from gbp_lite.cli.main import main
real = script.difference
script.difference = lambda *args: real(*args).replace({!r}, {!r})
sys.exit(main())
"""
MOVE = """
import sys
sys.path.insert(0, {!r})
from tests.lab import moving
moving.run({})
"""
SEGMENTS = """
external_segments:
  # No route covers its NAT pool.
  one: {cidr: 203.0.113.0/24, external_routes: {destination: 192.0.2.0/24}}
  two: {cidr: 198.51.100.0/24, port_address_translation: true}
  six:
    cidr: 2001:db8:1::/64
    port_address_translation: true
    external_routes: {destination: "::/0", nexthop: "2001:db8:1::1"}
nat_pools:
  one: {external_segment: one, ip_pool: 100.64.0.0/28}
  two: {external_segment: two, ip_pool: 198.51.100.16/28}
  six: {external_segment: six, ip_pool: "2001:db8:1::100/120"}
network_service_policies:
  public: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies:
  default:
    ip_version: 46
    ip_pool: [10.0.0.0/16, "fd00::/48"]
    external_segments: [one, two, six]
policy_rule_sets:
  in: {allow: [tcp/80, udp/80, icmp]}
  out: {allow: [udp/53, tcp/80]}
  api: {allow: tcp/81}
policy_target_groups:
  web: {provides: [in, api], targets: web-1, network_service_policy: public}
  app: {consumes: [out, api], targets: app-1}
external_policies:
  world: {external_segments: [one, two, six], consumes: in, provides: out}
"""


def require_ovn():
    for program in ovn.PROGRAMS:
        programs.require(program)
    if not os.access("/dev/net/tun", os.W_OK):
        programs.unavailable("/dev/net/tun cannot be opened")


class Lab(base.TestCase):
    def lab(self, *argv, program=("-m", "gbp_lite"), status=0, **more):
        host.sandboxed([])
        command = [sys.executable, *program, "lab", *argv]
        if "-c" in program:
            command = host.sandboxed(command)
        done = subprocess.run(
            command,
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=240,
            **more,
        )
        self.assertEqual(status, done.returncode, done.stdout + done.stderr)
        return done.stdout


class LabTest(Lab):
    def test_the_examples(self):
        pairs = json.loads(self.lab(base.THREE_TIER, "-f", "json"))
        passed = {(one["from"], one["to"]): one["passed"] for one in pairs}
        self.assertEqual(
            (["tcp/5432"], []), (passed["app-1", "db-1"], passed["web-1", "db-1"])
        )
        self.assertIn("0 disagreements", self.lab(base.EXPLICIT, "--dhcp"))
        self.assertEqual([], list(self.directory.iterdir()))

    def test_names_and_published_ports_are_left_out(self):
        policy = (base.ROOT / "etc/examples/containers.yaml").read_text()
        policy += (
            "policy_targets: {t: {policy_target_group: web, published_ports: 1:1}}"
        )
        self.assertIn(": 0 disagreements", self.lab(self.write(policy)))

    def test_the_examples_on_ovn(self):
        require_ovn()
        self.assertIn(
            ": 0 disagreements", self.lab(base.THREE_TIER, "--backend", "ovn")
        )
        script = "cat /sys/class/net/underlay/statistics/rx_packets"
        script = f"ip netns exec chassis2 {script}"
        shown = self.lab(
            base.EXPLICIT,
            "--backend",
            "ovn",
            "--dhcp",
            "--shell",
            input=script,
            env=os.environ | {"SHELL": "sh"},
        )
        self.assertIn(": 0 disagreements", shown)
        self.assertGreater(int(shown.split()[-1]), 10, "packets crossed the tunnel")

    def test_broad_and_narrow_grants_that_overlap(self):
        groups = {f"g{n}": {"provides": [], "consumes": []} for n in range(7)}
        for rule_set, consumers, providers in (
            ("ssh", "01234", "23456"),
            ("both", "12345", "01234"),
            ("watch", "0", "123456"),
            ("web", "06", "1"),
        ):
            for side, members in (("consumes", consumers), ("provides", providers)):
                for n in members:
                    groups[f"g{n}"][side].append(rule_set)
        file = {
            "policy_classifiers": {
                "both": {"protocol": "udp", "port_range": 7, "direction": "bi"}
            },
            "policy_actions": {"go": {"action_type": "allow"}},
            "policy_rules": {
                "both": {"policy_classifier": "both", "policy_actions": "go"}
            },
            "policy_rule_sets": {
                "ssh": {"allow": "tcp/22"},
                "both": {"policy_rules": "both"},
                "watch": {"allow": "icmp"},
                "web": {"allow": "tcp/80"},
            },
            "policy_target_groups": groups,
        }
        shown = self.lab(self.write(json.dumps(file), "broad.json"))
        self.assertIn("between 56 pairs: 0 disagreements", shown)

    def test_a_broken_ruleset_is_reported(self):
        shown = self.lab(
            base.THREE_TIER,
            "-f",
            "json",
            program=("-c", BREAK.format("proto-src 5432", "proto-src 5433")),
            status=1,
        )
        self.assertEqual(
            [["tcp/5432 blocked", "tcp/5433 passed"]],
            [one["disagreements"] for one in json.loads(shown) if one["disagreements"]],
        )

    def test_the_shell(self):
        script = (
            "gbp-lite why bastion workers icmp && ip netns exec bastion-1 ip address\n"
        )
        self.assertIn(
            "inet 10.20.0.2/26",
            self.lab(
                base.EXPLICIT, "--shell", input=script, env=os.environ | {"SHELL": "sh"}
            ),
        )

    def test_nothing_remains_after_an_interrupt_or_a_kill(self):
        host.sandboxed([])

        def read(path):
            # The lab runs many short programs, which end while we look.
            with contextlib.suppress(OSError):
                return path.read_text()
            return ""

        def descendants(pid):
            tasks = []
            with contextlib.suppress(OSError):
                tasks = list(pathlib.Path(f"/proc/{pid}/task").iterdir())
            children = " ".join(read(task / "children") for task in tasks)
            return [
                descendant
                for child in children.split()
                for descendant in (child, *descendants(child))
            ]

        def lab_processes(pid):
            found = descendants(pid)
            names = [read(pathlib.Path(f"/proc/{child}/comm")) for child in found]
            return found if "dnsmasq\n" in names else []

        for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)):
            argv = [sys.executable, "-m", "gbp_lite", "lab", base.THREE_TIER]
            with subprocess.Popen(
                argv,
                start_new_session=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as process:
                pids = programs.eventually(lambda: lab_processes(process.pid))
                send(process.pid, number)
                self.assertNotIn(b"Traceback", process.communicate(timeout=60)[0])
            self.assertNotEqual(0, process.returncode)
            programs.eventually(
                lambda pids=pids: (
                    not any(os.path.exists(f"/proc/{pid}/ns/net") for pid in pids)
                )
            )


class SegmentsTest(Lab):
    scenarios = [(name, {"backend": name}) for name in ("linux", "ovn")]

    def test_floating_addresses_from_outside_inside_and_their_own_target(self):
        if self.backend == "ovn":
            require_ovn()
        pairs = json.loads(
            self.lab(
                *(self.write(SEGMENTS), "--backend", self.backend, "-f", "json"),
                env=os.environ | {"OS_RESOURCE_MAPPING__DNS_NAMESERVERS": "100.64.0.1"},
            )
        )
        passed = {
            (one["from"], one["address"]): one["passed"]
            for one in pairs
            if one["floating"] and "web-mate" not in (one["from"], one["to"])
        }
        floating = ("100.64.0.1", "198.51.100.16", "2001:db8:1::100")
        # Not tcp/80, which app may open to the outside, and the outside to web.
        self.assertEqual(
            [["tcp/53", "tcp/81", "udp/53"], ["tcp/81"], ["tcp/81"]],
            [passed.pop(("app-1", address)) for address in floating],
        )
        for address in floating:
            self.assertIn("udp/81", passed.pop(("web-1", address)))
        # The addresses on the segments themselves are tried with one packet.
        self.assertEqual(
            [["icmp", "tcp/80", "udp/80"]] * 3,
            [packets for packets in passed.values() if len(packets) != 1],
        )


class RandomPolicyTest(Lab):
    scenarios = [
        (f"seed {seed} on {backend}", {"seed": seed, "backend": backend})
        for backend, most in (("linux", None), ("ovn", base.size(1, None)))
        for seed in policies.LIVELY[:most]
    ]

    def test_packets_agree_with_why_after_targets_have_moved(self):
        if self.backend == "ovn":
            require_ovn()
        servers = policies.name_servers(self.seed, dual_stack=True)
        # OVN translates replies to UDP that the outside opens to an inside address.
        file = policies.generate(
            self.seed, dual_stack=True, source_nat=self.backend != "ovn", whole=True
        )
        if self.backend == "linux" and self.seed == policies.LIVELY[-1]:
            file = policies.with_audit_mode(file, self.seed)
        pairs = json.loads(
            self.lab(
                self.write(file),
                *("--backend", self.backend, "-f", "json"),
                program=("-c", MOVE.format(str(base.ROOT), self.seed)),
                env=os.environ
                | {"OS_RESOURCE_MAPPING__DNS_NAMESERVERS": ",".join(servers)},
            )
        )
        self.assertEqual([], [pair for pair in pairs if pair["disagreements"]])
        self.assertIn("(moved)", str([pair["from"] for pair in pairs]))
        only_names = [
            pair["address"] for pair in pairs if pair["passed"] == ["tcp/53", "udp/53"]
        ]
        self.assertTrue(set(only_names) & set(servers))
