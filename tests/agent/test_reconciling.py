import collections
import contextlib
import re
import subprocess
import sys

import sqlalchemy as sa

from gbp_lite.agent import layout, system
from gbp_lite.agent.kernel import sysctls
from tests.support import base, host, programs
from tests.support.host import Connection, ip

# Kills the agent just before the n-th program or netlink request that it would send.
FUSE = """
import itertools, os; from gbp_lite.agent import system
from gbp_lite.agent.kernel.netlink import Netlink
count = itertools.count(1)
def fused(real):
    def call(*a, **k):
        return os.kill(os.getpid(), 9) if next(count) == {} else real(*a, **k)
    return call
system.run, Netlink._send = fused(system.run), fused(Netlink._send)
"""
ONE_MORE = "policy_targets: {a3: {policy_target_group: a}}"
NOTING = """
from gbp_lite.agent import system
real = system.run
def run(*a, **k):
    with open("{}", "a") as ran:
        print(*a, file=ran)
    return real(*a, **k)
system.run = run
"""


class ReconcilingTest(host.HostTestCase):
    def changed_routers(self):
        return [name for name, _ in self.deeds()]

    def test_a_restart_changes_nothing_and_a_second_agent_refuses(self):
        connection = Connection(self, "a1", "b1")
        second = subprocess.run(
            [
                sys.executable,
                "-m",
                "gbp_lite",
                "--config-file",
                self.fixture.config_file,
                "agent",
            ],
            capture_output=True,
            text=True,
            timeout=60,
        )
        self.assertEqual(1, second.returncode)
        self.assertIn("another agent is already running", second.stderr)
        self.stop_agent()
        self.assertTrue(connection.works())
        self.assertBlocked("b1", "a1")
        self.start_agent()
        self.assertEqual([], self.changed_routers(), self.agent_log.read_text())
        self.assertTrue(connection.works())

    def test_losing_the_database_leaves_the_host_alone(self):
        connection = Connection(self, "a1", "b1")
        self.sql(sa.text("ALTER TABLE state RENAME TO lost"))
        programs.eventually(
            lambda: "Leaving the host as it is" in self.agent_log.read_text()
        )
        self.assertTrue(connection.works())
        self.assertBlocked("b1", "a1")
        with self.service.database.connect() as transaction:
            transaction.execute(sa.text("ALTER TABLE lost RENAME TO state"))
        self.set("rule", "tcp/80-90", "enabled=false")
        self.assertTrue(connection.is_cut())

    def state(self):
        """All that the agent keeps in the router, as other programs list it."""
        tables = ("route", "-6 route", "rule", "-6 rule", "neigh show nud permanent")
        with system.inside(self.router):
            listed = [system.run("ip", *table.split()) for table in tables]
            listed.append(system.run("bridge", "fdb", "show", "state", "static"))
            listed.append(system.run("bridge", "link"))
            listed.append(system.run("tc", "qdisc"))
            ruleset = system.run("nft", "list ruleset")
        # What the router notes of its traffic comes and goes.
        listed.append(re.sub(r"(?s)set (pace|seen|lost|turned).*?\n\t}", "", ruleset))
        # A link that is made again gets another index.
        lines = re.sub(r"(?m)^\d+: |@\w+", "", "".join(listed)).splitlines()
        ports = {
            name: (
                link.get("master"),
                link["mtu"],
                link["flags"],
                link.get("linkinfo", {}).get("info_data", {}).get("stp_state"),
            )
            for name, link in host.links(self.router).items()
        }
        return {
            *map(str, ports.items()),
            *host.addresses(self.router),
            *collections.Counter(lines).items(),
        }

    def test_drift_is_mended_as_it_happens(self):
        programs.eventually(lambda: "linkdown" not in ip(self.router, "route"))
        bridge, port, uplink = (
            layout.link(prefix, self.one("port", name=name)["id"])
            for prefix, name in zip("bpx", ("if_a", "pt_a1", "gw_default"), strict=True)
        )
        before = self.state()
        for drift in (
            "ip route delete default",
            "ip route add blackhole 10.0.1.2",
            f"ip route replace 10.0.1.0/24 dev {bridge}",
            f"ip route append fd00:0:0:1::/64 via fd00::3 dev {bridge} metric 1",
            f"ip address flush dev {bridge} scope global",
            f"ip address add 10.0.1.2/32 dev {uplink}",
            f"ip link set {bridge} down",
            f"ip link set {bridge} arp off mtu 1400",
            f"ip link set {port} nomaster",
            f"ip link set {port} down",
            f"ip neighbour replace 10.0.0.2 lladdr 02:00:00:00:00:01 dev {bridge}",
            f"bridge fdb add 02:00:00:00:00:01 dev {port} master static",
            "ip link add stray type bridge",
            f"ip link delete {uplink}",
            f"ip link delete {bridge}",
            "nft insert rule inet gbp gate accept",
            "nft flush ruleset",
            "nft add table ip other",
            "ip rule add priority 0 lookup main",
            "ip rule add priority 30 blackhole",
            "ip rule add priority 5 not to 10.0.1.2 prohibit",
            "ip -6 rule delete priority 100",
            "ip rule flush",
            f"bridge link set dev {port} state 0",
            f"ip link set {bridge} type bridge stp_state 1",
            f"tc qdisc add dev {port} clsact",
            f"tc qdisc add dev {uplink} root pfifo",
        ):
            with system.inside(self.router):
                system.run(*drift.split())
            with contextlib.suppress(AssertionError):
                programs.eventually(lambda: self.state() == before)
            # Only what differs, since the whole is too long to be shown.
            self.assertEqual(set(), before ^ self.state(), drift)
        with system.inside(self.router):
            system.run("bridge", "link", "set", "dev", port, "isolated", "off")
        programs.eventually(
            lambda: host.links(self.router)[port]["linkinfo"]["info_slave_data"][
                "isolated"
            ]
        )
        system.batch([f"link set gb{uplink} nomaster"])
        programs.eventually(
            lambda: (
                self.outcome("a1", "b1") == self.outcome("a1", "outside") == "passed"
            )
        )
        self.assertBlocked("b1", "a1")
        system.run("ip", "netns", "delete", "a2")
        programs.eventually(lambda: not self.one("port", name="pt_a2")["plugged"])
        self.settle()

    def test_the_full_pass_mends_what_sends_no_event_and_runs_no_program(self):
        self.stop_agent()
        ran = self.directory / "ran"
        self.start_agent(NOTING.format(ran), full_pass_seconds=0.1)
        ran.write_text("")
        bridge = layout.link("b", self.one("port", name="if_a")["id"])
        names = self.layout.files(self.one("l3_policy")["id"]) / "dnsmasq/names/all"
        before = names.read_text()
        names.write_text("10.9.9.9 a1\n")
        with system.inside(self.router):
            sysctls.ensure({f"ipv4/conf/{bridge}/forwarding": 0})
        programs.eventually(lambda: names.read_text() == before)
        programs.eventually(lambda: self.outcome("a1", "b1") == "passed")
        self.assertEqual("", ran.read_text())
        system.run("ip", "netns", "delete", self.router.name)
        programs.eventually(lambda: self.router.exists() and not self.errors())
        self.assertIn("attach its workloads again", self.agent_log.read_text())
        self.cli("attach", "a1", "--netns", "a1")
        self.assertPasses("a1", "outside")

    def test_the_log_says_what_changed_by_name(self):
        def logged(*argv):
            seen = len(self.deeds())
            self.cli(*argv)
            self.settle()
            return "; ".join(line for _, line in self.deeds()[seen:]).split("; ")

        self.assertEqual([""], logged("set", "group", "a", "description=x"))
        self.assertEqual(
            ["rule set 'http' changed", "update the filter for rule set 'http'"],
            logged("set", "rule", "tcp/80-90", "enabled=false"),
        )
        self.assertEqual(
            ["target 'a2' changed", "take down target 'a2'"],
            logged("set", "port", "pt_a2", "admin_state_up=false"),
        )
        self.assertEqual("the link of target 'a2' has gone", logged("detach", "a2")[0])
        self.assertEqual(
            ["group 'a' changed", "update the filter for the groups"],
            logged("set", "group", "a", "consumes=out"),
        )
        self.assertEqual(
            ["target 'a3' added", "update dnsmasq's hosts", "reload dnsmasq"],
            logged("apply", self.write(ONE_MORE, "more.yaml")),
        )
        self.assertIn("unplug target 'b1'", logged("delete", "target", "b1"))
        self.assertIn("delete the bridge of group 'b'", logged("delete", "group", "b"))
        self.assertEqual({"default"}, set(self.changed_routers()))

    def test_a_refused_report_of_a_port_is_that_routers_error(self):
        self.stop_agent()
        system.run("ip", "netns", "delete", "a2")
        programs.eventually(lambda: len(host.links(self.router)) == 6)
        self.start_agent(
            "from gbp_lite.core.agent_service import AgentService\n"
            "AgentService.record_plugged = lambda *_: 1 / 0",
            wait=False,
        )
        self.assertIn("'default': ZeroDivisionError", self.errors()[0])

    def test_a_stopped_agents_report_does_not_count(self):
        self.stop_agent()
        self.service.conf.set_override("wait_seconds", 0.2, "agent")
        self.assertIn("no agent has caught up", self.errors()[0])

    def test_the_hosts_bridge_keeps_its_mac_and_its_mtu(self):
        self.set("l3_policy", "default", "external_segments=")
        system.run(
            "ip", "link", "set", "wan", "address", "fe:00:00:00:00:01", "mtu", "9000"
        )
        self.set("l3_policy", "default", "external_segments=default")
        bridge = host.links()["br-ex"]
        self.assertEqual(
            ("fe:00:00:00:00:01", 9000), (bridge["address"], bridge["mtu"])
        )
        self.assertPasses("a1", "outside")
        system.run("ip", "link", "set", "br-ex", "down")
        self.assertIn(
            "br-ex, for the uplink to segment 'default', is down", self.errors()[0]
        )

    def test_what_was_deleted_meanwhile_goes_and_nothing_else(self):
        foreign = ["mine", "gbp-000000-" + self.one("l3_policy")["id"]]
        system.batch([f"netns add {name}" for name in foreign])
        self.stop_agent()
        self.apply("version: 1", "--prune")
        self.start_agent()
        self.assertEqual(
            {*foreign, "a1", "a2", "b1", "outside"},
            {path.name for path in system.NAMESPACES.iterdir()},
        )
        self.assertEqual({"lo", "br-ex", "wan"}, set(host.links()))
        self.assertEqual([], host.dnsmasqs())

    def test_sigkill_in_the_middle_of_a_pass(self):
        connection = Connection(self, "a1", "a2")
        self.stop_agent()
        self.apply(
            host.POLICY.replace(
                "  b: {", "  c: {targets: c1}\n  b: {network_service_policy: floating, "
            )
        )
        self.cli("set", "port", "gw_default", "fixed_ips=203.0.113.9")
        self.apply("project: more\npolicy_target_groups: {g: }")
        # Each run gets a few steps further, as what is done stays done.
        for step in (2, 3, 4, 5, 4, 5, 5):
            self.start_agent(FUSE.format(step), wait=False)
            self.assertEqual(-9, self.agent.wait(60))
            self.assertTrue(connection.works())
            self.assertBlocked("b1", "a1", protocol="udp", seconds=0.1)
        self.start_agent()
        self.assertEqual("203.0.113.9", Connection(self, "a1", "outside").seen_from)
        self.assertPasses("outside", "b1", to="203.0.113.128")
        self.assertEqual(2, len(host.dnsmasqs()))

    def test_one_router_of_21_backs_off_alone(self):
        self.stop_agent()
        self.start_agent(external_bridges="default:br-ex,late:br-late")
        policies = {f"p{n}": {"ip_pool": f"172.20.{n}.0/24"} for n in range(20)}
        policies["p7"]["external_segments"] = "late"
        file = {
            "project": "default",
            "external_segments": {"late": {"cidr": "198.51.100.0/24"}},
            "l3_policies": policies,
        }
        failed = self.apply(file, "--wait", status=1).err
        self.assertIn(
            "failed on L3 policy 'p7': the host has no bridge br-late", failed
        )
        self.assertEqual(1, len(failed.splitlines()))
        self.assertIn("agent: L3 policy 'p7'", self.plugin.audit()[0])
        programs.eventually(
            lambda: self.agent_log.read_text().count("will be retried") >= 2
        )
        seen = len(self.changed_routers())
        system.batch(["link add name br-late up type bridge"])
        programs.eventually(lambda: not self.errors())
        changed, late = self.changed_routers(), self.one("l3_policy", name="p7")["id"]
        self.assertEqual({"p7"}, set(changed[seen:]))
        self.assertEqual(20, len(set(changed)))
        self.assertEqual(
            {"p7"},
            set(
                re.findall(
                    r"policy '(\S+)' will be retried", self.agent_log.read_text()
                )
            ),
        )
        self.assertIn(
            "198.51.100.2/24", ip(self.layout.namespace(late), "address show")
        )


class WithoutKernelTest(base.PluginTestCase):
    def test_it_says_what_is_missing(self):
        self.patch(system, "_find", lambda program: program != "nft")
        self.assertIn(
            "nft not found; on Debian, apt-get install nftables",
            self.cli("agent", status=1).err,
        )
        self.patch(system, "_find", lambda program: True)
        self.patch(system, "_CAPABILITIES", {"CAP_NET_ADMIN": 63})
        self.assertIn("needs CAP_NET_ADMIN", self.cli("agent", status=1).err)

    def test_waiting_for_an_agent_that_is_not_there(self):
        self.start(agent={"wait_seconds": 0})
        self.assertIn(
            "is `gbp-lite agent` running",
            self.cli("apply", base.THREE_TIER, "--wait", status=1).err,
        )
