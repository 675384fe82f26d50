import re
import subprocess
import sys

import sqlalchemy as sa

from gbp_lite.agent import desired, kernel, ruleset, system
from gbp_lite.core.agent_service import AgentService
from gbp_lite.db import changelog
from gbp_lite.testing import story
from gbp_lite.topology.affected import Affected
from tests.support import base, host, programs
from tests.support.host import Connection, ip

# Kills the agent just before the n-th program that it would run.
FUSE = """
import itertools, os; from gbp_lite.agent import system
real, count = system.run, itertools.count(1)
def run(*a, **k):
    return os.kill(os.getpid(), 9) if next(count) == {} else real(*a, **k)
system.run = run
"""


class ReconcilingTest(host.HostTestCase):
    def changed_routers(self):
        return re.findall(r"Router (\S+): \d+ changes", self.agent_log.read_text())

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

    def test_drift_is_mended(self):
        self.stop_agent()
        self.start_agent(full_pass_seconds=0.2)

        def state():
            return kernel.read().routes, sorted(
                system.run("nft", "list ruleset").splitlines()
            )

        with system.inside(self.router):
            before = state()
            bridge = next(name for name in kernel.links() if name.startswith("b"))
            system.batch(["route delete default", f"link delete {bridge}"])
            system.run("nft", "flush ruleset")
            programs.eventually(lambda: state() == before)
        programs.eventually(
            lambda: (
                self.outcome("a1", "b1") == self.outcome("a1", "outside") == "passed"
            )
        )
        self.assertBlocked("b1", "a1")
        with system.inside(self.router):
            system.set_sysctls({f"ipv4/conf/{bridge}/forwarding": 0})
            system.run("ip", "link", "set", bridge, "arp", "off")
            programs.eventually(lambda: "NOARP" not in kernel.link(bridge).flags)
        programs.eventually(lambda: self.outcome("a1", "b1") == "passed")
        system.run("ip", "netns", "delete", "a2")
        programs.eventually(lambda: not self.one("port", name="pt_a2")["plugged"])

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
        bridge = kernel.link("br-ex")
        self.assertEqual(("fe:00:00:00:00:01", 9000), (bridge.mac, bridge.mtu))
        self.assertPasses("a1", "outside")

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
        self.assertEqual({"lo", "br-ex", "wan"}, set(kernel.links()))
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
        for step in range(1, 40, 3):
            self.start_agent(FUSE.format(step), wait=False, full_pass_seconds=0.1)
            self.assertEqual(-9, self.agent.wait(60))
            self.assertTrue(connection.works())
            self.assertBlocked("b1", "a1", protocol="udp", seconds=0.1)
        self.start_agent()
        self.assertEqual("203.0.113.9", Connection(self, "a1", "outside").seen_from)
        self.assertPasses("outside", "b1", to="203.0.113.128")
        self.assertEqual(4, len(host.dnsmasqs()))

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
        system.batch(["link add name br-late up type bridge"])
        programs.eventually(lambda: not self.errors())
        changed, late = self.changed_routers(), self.one("l3_policy", name="p7")["id"]
        self.assertEqual((20, [late]), (len(set(changed)), changed[20:]))
        self.assertEqual(
            {late},
            set(
                re.findall(r"Router (\S+) will be retried", self.agent_log.read_text())
            ),
        )
        self.assertIn(
            "198.51.100.2/24", ip(self.layout.namespace(late), "address show")
        )


class WithoutKernelTest(base.PluginTestCase):
    def desired(self, id):
        return desired.Router.of(*AgentService(self.service).desired(id))

    def test_the_log_names_each_router_that_a_change_alters_and_few_more(self):
        def routers():
            return {
                one["id"]: self.desired(one["id"]) for one in self.list("l3_policy")
            }

        self.target(self.group(project_id="other"), project_id="other")
        before = routers()
        (bystander,) = before
        position = self.service.read(lambda store: store.transaction.last_change)
        for step in story.Story(self.fixture, ()).whole():
            affected, after = Affected(), routers()
            with self.service.snapshot() as store:
                for change in changelog.read(store.transaction, position, 1000):
                    affected.add(change.kind, change.current, change.original)
                named, position = (
                    affected.l3_policy_ids(store),
                    store.transaction.last_change,
                )
            self.assertLessEqual(
                {id for id in before | after if before.get(id) != after.get(id)},
                named,
                step,
            )
            self.assertNotIn(bystander, named)
            before = after

    def test_a_packets_path_does_not_grow_with_the_policy(self):
        lengths = []
        for size in (3, 30):
            groups = {
                f"g{n}": {"provides": "s", "consumes": "s", "targets": f"t{n}"}
                for n in range(size)
            }
            self.apply(
                {
                    "policy_rule_sets": {"s": {"allow": "tcp/80"}},
                    "policy_target_groups": groups,
                }
            )
            router = self.desired(self.one("l3_policy")["id"])
            tables = ruleset.render(router, {one.port_id for one in router.targets})
            lengths.append(
                {
                    (name, title.rstrip("0123456789"), len(rules))
                    for name, table in tables.items()
                    for title, rules in table.chains.items()
                }
            )
        self.assertEqual(*lengths)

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
