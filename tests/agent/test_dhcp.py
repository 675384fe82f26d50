import os
import shutil
import signal
import socket
import subprocess
import threading

import fixtures
import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.agent import daemon, system
from gbp_lite.agent.dhcp import spool
from gbp_lite.db import leases, tables
from gbp_lite.lab import world
from tests.support import base, host, programs
from tests.support.programs import eventually

load_tests = base.load_tests

LONG_AGO = 1_000_000_000
NOTING = 'echo "$1 $ip $router $dns $mtu $staticroutes" >>"$EVENTS"\n'
LOSING = """
import itertools; from gbp_lite.agent.dhcp import release
real, count = release.send, itertools.count()
release.send = lambda *a: real(*a) if next(count) >= {} else None
"""


class Client:
    """busybox udhcpc in a target's namespace."""

    def __init__(self, test, name):
        self._events = test.directory / f"{name}.events"
        self._events.write_text("")
        script = test.write(world.DHCP_SCRIPT + NOTING, "udhcpc")
        os.chmod(script, 0o755)
        environment = os.environ | {
            "IP": system.path_of("ip"),
            "EVENTS": str(self._events),
        }
        argv = [
            "busybox",
            "udhcpc",
            "-f",
            "-i",
            "eth0",
            "-T",
            "1",
            "-A",
            "1",
            "-O",
            "mtu",
            "-O",
            "staticroutes",
            "-s",
            script,
        ]
        with system.inside(host.netns(name)):
            self.process = subprocess.Popen(
                argv, env=environment, stderr=subprocess.DEVNULL
            )
        test.addCleanup(self.process.kill)

    def events(self, kind):
        return [
            line.split()[1:]
            for line in self._events.read_text().splitlines()
            if line.startswith(kind)
        ]

    def next(self, kind, after=None):
        seen = len(self.events(kind)) if after else 0
        if after:
            self.process.send_signal(after)
        return eventually(lambda: self.events(kind)[seen:], f"the client's {kind}")[0]


class DhcpTest(host.HostTestCase):
    attached = ()
    options = host.HostTestCase.options | {
        "resource_mapping": {"dns_nameservers": host.OUTSIDE}
    }

    def client(self, name):
        self.attach(name, "--dhcp")
        client = Client(self, name)
        client.next("bound")
        eventually(
            lambda: name in [lease["target"] for lease in self.leases()],
            "the lease to be stored",
        )
        return client

    def leases(self):
        return self.cli("leases", "-f", "json", "--project", "default").json

    @property
    def files(self):
        return self.layout.files(self.one("l3_policy")["id"]) / "dnsmasq"

    def pid(self):
        return daemon.pid_of(self.files)

    def use_bridge(self, change=lambda script: script, prelude=""):
        """Restart the agent with a copy of the lease bridge that notes its calls."""
        self.calls = self.directory / "calls"
        script = change(spool.BRIDGE.read_text()).replace(
            "\n", f"\ntrap 'echo \"$1\" >>{self.calls}' EXIT\n", 1
        )
        os.chmod(self.write(script, "bridge"), 0o755)
        self.stop_agent()
        self.start_agent(
            "from gbp_lite.agent.dhcp import spool; spool.BRIDGE = "
            f"'{self.directory}/bridge'\n{prelude}"
        )

    def restart_dnsmasq(self):
        self.calls.write_text("")
        old = self.pid()
        os.kill(old, signal.SIGKILL)
        eventually(lambda: self.pid() not in (None, old), "a new dnsmasq")

    def new_target_at(self, address):
        return self.target(
            self.one("policy_target_group", name="a"),
            "next",
            project_id="default",
            fixed_ips=[{"ip_address": address}],
        )

    def test_a_dnsmasq_that_hangs_is_replaced_and_one_that_answers_is_not(self):
        self.stop_agent()
        self.start_agent(full_pass_seconds=0.1)
        client, hung = self.client("a1"), self.pid()
        files = self.files / "names/all"
        for _ in range(2):
            # Once this is mended twice, a whole pass has been made.
            files.write_text("")
            eventually(files.read_text)
        self.assertEqual(hung, self.pid())
        os.kill(hung, signal.SIGSTOP)
        eventually(lambda: self.pid() not in (None, hung), "a new dnsmasq")
        self.assertEqual("10.0.0.2", client.next("renew", after=signal.SIGUSR1)[0])

    def the_lease_survives_a_restart_and_goes_with_its_target(self):
        self.sql(tables.CHANGES.update().values(at=LONG_AGO))
        client = self.client("a1")
        self.restart_dnsmasq()
        eventually(lambda: len(self.calls.read_text().split()) > 1)
        self.assertNotIn("del", self.calls.read_text())
        self.assertEqual("10.0.0.2", client.next("renew", after=signal.SIGUSR1)[0])
        self.assertEqual(
            [("a1", "leased")],
            [(lease["target"], lease["state"]) for lease in self.leases()],
        )
        self.cli("delete", "target", "a1")
        eventually(lambda: not self.leases(), "the address to be freed")
        self.assertIn("del", self.calls.read_text())
        self.new_target_at("10.0.0.2")
        self.assertEqual("10.0.0.2", self.client("next").next("bound")[0])

    def test_a_lease_survives_a_restart_and_goes_with_its_target(self):
        self.use_bridge()
        self.the_lease_survives_a_restart_and_goes_with_its_target()

    def test_that_fails_if_init_dates_leases_from_the_last_update(self):
        self.use_bridge(lambda script: script.replace("$(date +%s)", str(LONG_AGO)))
        self.refused(
            AssertionError,
            "del",
            self.the_lease_survives_a_restart_and_goes_with_its_target,
        )

    def test_a_clients_release_ends_the_lease_and_renewals_write_nothing(self):
        # The agent would write for how long it has been recording.
        self.useFixture(fixtures.EnvironmentVariable("OS_AGENT__RECORD_FLOWS", "false"))
        self.use_bridge()
        client = self.client("a1")
        self.settle()
        with self.service.database.connect() as watcher:
            commits = watcher.rows(sa.text("PRAGMA data_version"))
            self.restart_dnsmasq()
            for _ in range(2):
                client.next("renew", after=signal.SIGUSR1)
            # dnsmasq may report the replay and the renewals as one event.
            eventually(lambda: "old" in self.calls.read_text())
            self.assertEqual(commits, watcher.rows(sa.text("PRAGMA data_version")))
        client.process.send_signal(signal.SIGUSR2)
        eventually(lambda: not self.leases(), "the release")

    def test_what_dhcp_cannot_do_is_refused(self):
        self.client("a1")
        target = self.one("policy_target", name="a1")
        group = {"id": target["policy_target_group_id"]}

        def hand_over():
            with self.plugin.transaction(self.admin):
                self.delete("policy_target", target)
                self.target(group, fixed_ips=[{"ip_address": "10.0.0.2"}])

        eventually(self.leases)
        self.refused(exceptions.IpAddressInUse, "store that part first", hand_over)
        self.set(
            "subnet", self.one("subnet", cidr="10.0.0.0/24")["id"], "enable_dhcp=no"
        )
        refusal = self.cli("attach", "a2", "--netns", "a1", "--dhcp", status=1)
        self.assertIn("enable_dhcp", refusal.err)

    def test_a_lost_release_is_repeated_and_a_deaf_dnsmasq_restarted(self):
        for lost, name, address in ((1, "a1", "10.0.0.2"), (99, "a2", "10.0.0.3")):
            self.use_bridge(prelude=LOSING.format(lost))
            self.client(name)
            pid = self.pid()
            self.cli("delete", "target", name, "--project", "default")
            eventually(lambda: not self.leases(), "the address to be freed")
            self.assertEqual(lost == 1, pid == self.pid())
            self.assertEqual(
                address,
                self.addresses(
                    self.target(
                        self.one("policy_target_group", name="a"),
                        fixed_ips=[{"ip_address": address}],
                    )
                )[0],
            )

    def test_options_and_changes_reach_the_client_without_a_restart(self):
        client, pids = self.client("a1"), host.dnsmasqs()
        self.assertEqual(
            ["10.0.0.2", "10.0.0.1", "10.0.0.1", host.OUTSIDE, "1500"],
            client.next("bound"),
        )
        subnet = self.one("subnet", cidr="10.0.0.0/24")["id"]
        for gateway in ("10.0.0.254", "10.0.0.253"):
            self.set(
                "subnet",
                subnet,
                f"gateway_ip={gateway}",
                "host_routes=[{destination: 172.16.0.0/12, nexthop: 10.0.0.3}]",
            )
            renewed = client.next("renew", after=signal.SIGUSR1)
            self.assertEqual(
                [gateway, "172.16.0.0/12", "10.0.0.3"], [renewed[1], *renewed[-2:]]
            )
        self.set("target", "a1", "fixed_ips=10.0.0.77")
        self.assertEqual("10.0.0.77", client.next("bound", after=signal.SIGUSR1)[0])
        eventually(
            lambda: [lease["address"] for lease in self.leases()] == ["10.0.0.77"]
        )
        self.assertEqual(pids, host.dnsmasqs())
        self.attach("a2", "--dhcp")
        host.ip("a2", "link set eth0 address 02:00:00:00:00:99")
        with system.inside(host.netns("a2")):
            self.assertRaises(
                system.HostError,
                system.run,
                "busybox",
                "udhcpc",
                "-fnq",
                "-t",
                "2",
                "-T",
                "1",
                "-s",
                "/bin/true",
            )

    def test_names(self):
        self.set("target", "b1", 'name=B 1,"\n10.9.9.9 evil')
        self.attach("a1")
        self.assertEqual(
            ["10.0.1.2 b-1-10-9-9-9-evil"],
            [
                line
                for line in (self.files / "names/all").read_text().splitlines()
                if "10.0.1" in line or "10.9" in line
            ],
        )

        def look_up(name, kind="a"):
            return self.look_up("a1", name, "10.0.0.1", kind)

        self.assertIn("10.0.1.2", look_up("b-1-10-9-9-9-evil"))
        self.set(
            "target",
            self.one("policy_target", name='B 1,"\n10.9.9.9 evil')["id"],
            "name=com",
        )
        with self.udp("outside", host.OUTSIDE, 53) as upstream:
            look_up("a2", "mx")
            threading.Thread(
                target=look_up, args=["www.example.com"], daemon=True
            ).start()
            self.assertIn(b"\7example\3com", upstream.recv(500))
        self.set(
            "subnet", self.one("subnet", cidr="10.0.0.0/24")["id"], "dns_nameservers="
        )
        self.assertNotIn("REFUSED", look_up("a2", "mx"))
        self.assertIn("10.0.0.3", look_up("a2"))
        self.set(
            "subnet",
            self.one("subnet", cidr="10.0.0.0/24")["id"],
            f"dns_nameservers={host.OUTSIDE}",
        )
        self.set("group", "a", "consumes=")
        for protocol in ("udp", "tcp"):
            self.assertPasses("a1", "outside", 53, protocol)
        self.assertBlocked("a1", "outside", 54, "udp")

    def offered(self, name):
        """The address, router and netmask with which a new client is bound."""
        client = self.client(name)
        address, router, *_ = client.next("bound")
        (with_prefix,) = [own for own in host.addresses(name) if f"{address}/" in own]
        self.assertEqual(address, client.next("renew", after=signal.SIGUSR1)[0])
        return with_prefix, router

    def look_up(self, client, name, server, kind="a"):
        with system.inside(host.netns(client)):
            argv = ["nslookup", f"-type={kind}", name, server]
            return system.run("busybox", *argv, ok=(0, 1))

    def test_one_dnsmasq_serves_new_groups_and_each_subnet_of_a_full_one(self):
        (pid,) = host.dnsmasqs()
        self.set("l3_policy", "default", "subnet_prefix_length=29")
        small = self.group("small", project_id="default")
        self.target(small, "s0", project_id="default")
        self.assertEqual(("10.0.2.2/29", "10.0.2.1"), self.offered("s0"))
        self.assertEqual(("10.0.1.2/24", "10.0.1.1"), self.offered("b1"))
        self.assertEqual([pid], host.dnsmasqs())
        second = self.create(
            "subnet",
            network_id=self.get("subnet", small["subnets"][0])["network_id"],
            cidr="10.0.2.8/29",
            project_id="default",
        )
        self.update(
            "policy_target_group", small, subnets=[*small["subnets"], second["id"]]
        )
        for number in range(1, 7):
            self.target(small, f"s{number}", project_id="default")
        self.assertEqual(("10.0.2.3/29", "10.0.2.1"), self.offered("s1"))
        self.assertEqual(("10.0.2.11/29", "10.0.2.9"), self.offered("s6"))
        self.assertEqual(("10.0.0.2/24", "10.0.0.1"), self.offered("a1"))
        (pid,) = host.dnsmasqs()
        with self.plugin.transaction(self.admin):
            for name in ("s6", "b1"):
                self.delete("policy_target", self.one("policy_target", name=name))
            self.delete(
                "policy_target_group", self.one("policy_target_group", name="b")
            )
        eventually(
            lambda: (
                sorted(spool.leases(self.files)) == ["10.0.0.2", "10.0.2.2", "10.0.2.3"]
            )
        )
        eventually(lambda: len(self.leases()) == 3)
        self.assertEqual([pid], host.dnsmasqs())

    def test_two_networks_may_have_a_mac_in_common(self):
        first = self.client("a1")
        mac = self.one("port", name="pt_a1")["mac_address"]
        self.set("port", "pt_b1", f"mac_address={mac}")
        second = self.client("b1")
        for client, address in [(first, "10.0.0.2"), (second, "10.0.1.2")] * 2:
            eventually(lambda: not spool.leases(self.files))
            self.assertEqual(address, client.next("renew", after=signal.SIGUSR1)[0])
        self.settle()
        self.assertEqual(
            ["a1", "b1"], sorted(lease["target"] for lease in self.leases())
        )
        self.cli("delete", "target", "b1")
        eventually(lambda: "10.0.1.2" not in str(self.leases()))

    def test_each_group_asks_only_its_own_name_servers(self):
        other = "192.0.2.10"
        host.ip("outside", f"address add {other} dev eth0")
        for cidr in ("10.0.1.0/24", "fd00:0:0:1::/64"):
            subnet = self.one("subnet", cidr=cidr)["id"]
            self.set("subnet", subnet, f"dns_nameservers={other * ('.' in cidr)}")
        self.assertEqual(2, len(host.dnsmasqs()))
        for name, gateway, server, unasked in (
            ("a1", "10.0.0.1", host.OUTSIDE, other),
            ("b1", "10.0.1.1", other, host.OUTSIDE),
        ):
            self.attach(name)
            self.assertIn("10.0.0.3", self.look_up(name, "a2", gateway))
            with (
                self.udp("outside", server, 53) as upstream,
                self.udp("outside", unasked, 53) as bystander,
            ):
                asking = [name, f"{name}.example.com", gateway]
                threading.Thread(target=self.look_up, args=asking, daemon=True).start()
                self.assertIn(name.encode(), upstream.recv(500))
                bystander.settimeout(0.2)
                self.assertRaises(TimeoutError, bystander.recv, 500)
        self.assertIn("10.0.0.3", self.look_up("b1", "a2", "fd00:0:0:1::1"))
        with system.inside(host.netns("a1")), socket.socket() as client:
            client.settimeout(0.4)
            self.assertNotEqual(0, client.connect_ex(("10.0.0.1", 10053)))
        subnet = self.one("subnet", cidr="10.0.1.0/24")["id"]
        self.set("subnet", subnet, f"dns_nameservers={host.OUTSIDE}")
        self.assertEqual(1, len(host.dnsmasqs()))

    def test_a_large_router_learns_of_targets_without_reloading(self):
        held = self.client("a2")
        group = self.one("policy_target_group", name="b")
        with self.plugin.transaction(self.admin):
            for number in range(250):
                self.target(group, f"t{number}", project_id="default")
            for _ in range(5):
                self.target(self.group(project_id="default"), project_id="default")
            for subnet in self.list("subnet"):
                self.update("subnet", subnet, dns_nameservers=[])
        self.settle()
        seen, pids = len(self.deeds()), host.dnsmasqs()
        self.assertEqual("10.0.0.3", held.next("renew", after=signal.SIGUSR1)[0])
        self.assertEqual(("10.0.0.2/24", "10.0.0.1"), self.offered("a1"))
        self.set("target", "t7", "name=seven")
        self.cli("delete", "target", "a2", "--project", "default")
        eventually(lambda: len(self.leases()) == 1)
        self.assertIn("10.0.1.10", self.look_up("a1", "seven", "10.0.0.1"))
        for name in ("t7", "a2"):
            self.assertNotIn("Name:", self.look_up("a1", name, "10.0.0.1"))
        self.assertNotIn("reload", str(self.deeds()[seen:]))
        self.new_target_at("10.0.0.3")
        self.assertEqual(("10.0.0.3/24", "10.0.0.1"), self.offered("next"))
        self.assertEqual(pids, host.dnsmasqs())
        # Its watch goes with the directory.
        self.stop_agent()
        shutil.rmtree(self.files / "hosts")
        self.start_agent()
        self.assertEqual(("10.0.1.2/24", "10.0.1.1"), self.offered("b1"))
        self.assertEqual((1, 3), (len(host.dnsmasqs()), len(self.leases())))

    def test_leases_are_kept_while_the_agent_is_down_and_dnsmasq_is_adopted(self):
        self.attach("a1", "--dhcp")
        pids = host.dnsmasqs()
        self.stop_agent()
        Client(self, "a1").next("bound")
        self.start_agent()
        eventually(self.leases)
        self.assertEqual(pids, host.dnsmasqs())
        self.stop_agent()
        shutil.rmtree(self.files)
        self.start_agent()
        self.assertEqual((1, 1), (len(host.dnsmasqs()), len(self.leases())))

    def test_a_thousand_leases_come_back_from_the_database(self):
        self.stop_agent()
        with self.plugin.transaction(self.admin):
            self.update("l3_policy", self.one("l3_policy"), subnet_prefix_length=20)
            group = self.group("big", project_id="default")
            ports = [
                self.get("port", self.target(group)["port_id"]) for _ in range(1001)
            ]
        with self.service.database.write() as transaction:
            for port in ports:
                leases.record(
                    transaction,
                    leases.Lease(
                        *port["fixed_ips"][0].values(), port["mac_address"], 3600
                    ),
                )
        shutil.rmtree(self.files / "spool")
        self.use_bridge()
        eventually(lambda: self.calls.read_text().count("old") >= 1001)
        self.assertEqual(
            (False, 1001), ("del" in self.calls.read_text(), len(self.leases()))
        )

    def test_the_reaper(self):
        self.stop_agent()
        subnet_id = self.one("subnet", name="es_default")["id"]
        port = self.create(
            "port", network_id=self.get("subnet", subnet_id)["network_id"]
        )
        with self.service.database.write() as transaction:
            leases.record(
                transaction,
                leases.Lease(*port["fixed_ips"][0].values(), port["mac_address"], 1),
            )
        self.delete("port", port)
        self.start_agent(full_pass_seconds=0.2)
        eventually(lambda: not self.sql(tables.LEASES.select()))
        self.assertEqual([], self.plugin.audit())


class BridgeTest(base.TestCase):
    def test_repeated_late_and_garbled_events_do_no_harm(self):
        programs.require("sh")
        (self.directory / "spool").mkdir()
        listener = spool.Spool(self.directory)
        self.addCleanup(listener.close)
        first, other = "02:00:00:00:00:01", "02:00:00:00:00:02"
        for event, news, holder in (
            (["add", first, "10.0.0.2", "name"], True, first),
            (["old", first, "10.0.0.2"], False, first),
            (["add", other, "10.0.0.2"], True, other),
            (["del", first, "10.0.0.2"], False, other),
            (["add", first, "../10.0.0.2"], False, other),
            (["add", "$(id)", "10.0.0.2"], False, other),
            (["tftp", first, "10.0.0.2"], False, other),
            (["del"], False, other),
            (["del", other, "10.0.0.2"], True, None),
            (["del", other, "10.0.0.2"], False, None),
        ):
            subprocess.run(
                [spool.BRIDGE, *event], env={"GBP_DIR": self.directory}, check=True
            )
            now = {"10.0.0.2": holder}
            self.assertEqual(now if news else {}, listener.news(), event)
            self.assertEqual(now if holder else {}, spool.leases(self.directory), event)
        self.assertEqual(1, len(os.listdir(self.directory / "spool")))


class HeldAddressTest(base.EveryDatabase):
    def setUp(self):
        super().setUp()
        self.web = self.group()
        self.vm = self.target(self.web)
        port = self.get("port", self.vm["port_id"])
        with self.service.database.write() as transaction:
            leases.sync(
                transaction,
                [],
                [
                    leases.Lease(
                        *port["fixed_ips"][0].values(), port["mac_address"], 3600
                    )
                ],
            )

    def test_it_is_held_until_the_lease_runs_out(self):
        self.delete("policy_target", self.vm)
        self.assertEqual(["10.0.0.3"], self.addresses(self.target(self.web)))
        self.refused(
            exceptions.IpAddressInUse,
            "may have the lease until 20",
            self.target,
            self.web,
            fixed_ips=[{"ip_address": "10.0.0.2"}],
        )
        self.assertIn("held until", self.cli("leases").out)
        self.assertEqual([], self.plugin.audit(repair=True))
        self.sql(tables.LEASES.update().values(held_until=1))
        self.assertIn("still held", self.cli("audit", "--repair").out)
        self.assertEqual(["10.0.0.2"], self.addresses(self.target(self.web)))

    def test_it_is_never_taken_from_a_live_port(self):
        for address in ("10.0.0.9", "10.0.0.2"):
            self.update("policy_target", self.vm, fixed_ips=[{"ip_address": address}])
        self.assertEqual("leased", self.cli("leases", "-f", "json").json[0]["state"])
        self.sql(tables.LEASES.update().values(held_until=1))
        self.plugin.audit(repair=True)
        self.assertEqual(["10.0.0.3"], self.addresses(self.target(self.web)))
