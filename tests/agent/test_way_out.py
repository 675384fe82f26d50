"""NAT segments and published ports, on a machine with one network card."""

import contextlib
import pathlib
import socket

from gbp_lite.agent import layout, options, system
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.host.room import Gateway
from gbp_lite.agent.kernel import sysctls
from gbp_lite.agent.kernel.netlink import Netlink
from tests.support import base, host, laptop, programs
from tests.support.laptop import HOST, LAN, NEAR, NEXT_HOP, Server, greeting, sh
from tests.support.programs import eventually

load_tests = base.load_tests

HERE = system.CURRENT_NAMESPACE
FORWARDING = pathlib.Path("/proc/sys/net/ipv4/ip_forward")
TARGETS = """
policy_targets:
  web-1: {group: web, published_ports: [8080:80, 8080:80/udp, "127.0.0.1:8081:80"]}
  db-1: {group: db, published_ports: [8432:5432]}
  app-1: {group: app}
""".replace("group:", "policy_target_group:")
NEIGHBOUR = """
project: other
policy_rule_sets: {all: {allow: any}}
policy_target_groups: {guest: {consumes: all, targets: [guest-1]}}
external_policies: {anywhere: {provides: all}}
"""


class WayOutTest(laptop.LaptopTestCase):
    policy = laptop.POLICY + TARGETS
    attached = ("web-1", "db-1", "app-1")

    def set_up_agent(self):
        FORWARDING.write_text("0")
        self.before = self.state()
        super().set_up_agent()
        Server(self, "outside", 443)
        self.web = Server(self, "web-1", 80)
        Server(self, "db-1", 5432)

    def state(self):
        return (
            set(host.links()),
            host.nft(HERE, "list", "ruleset"),
            FORWARDING.read_text(),
        )

    def test_the_way_out_follows_the_policy_and_cleans_up(self):
        self.assertEqual(HOST, greeting("app-1", NEAR, 443))
        self.assertShut("db-1", NEAR, 443)
        host.nft(HERE, "flush", "ruleset")
        eventually(lambda: greeting("app-1", NEAR, 443, 0.2), "the table")
        self.assertIn("already running", self.cli("agent", "--clean-up", status=1).err)
        self.stop_agent()
        self.assertEqual(HOST, greeting("app-1", NEAR, 443))
        self.assertEqual(LAN, greeting("outside", HOST, 8080))

        self.cli("agent", "--clean-up")
        self.assertEqual(self.before, self.state())
        self.assertFalse(self.layout.directory.exists())
        self.assertEqual([], list(system.NAMESPACES.glob("gbp-*")))
        self.assertNotIn("attached", self.cli("list", "targets").out)

    def test_published_ports_keep_the_policy_and_the_clients_address(self):
        self.assertEqual(LAN, greeting("outside", HOST, 8080))
        self.assertEqual(HOST, greeting(HERE, HOST, 8080))
        for port in (8080, 8081):
            self.assertEqual(NEXT_HOP, greeting(HERE, "127.0.0.1", port))
        self.assertShut("outside", HOST, 8432)
        self.assertShut(HERE, "127.0.0.1", 8432)
        self.assertShut("outside", HOST, 8081)

        # A neighbour tries the loopback's port by way of the host's card.
        pathlib.Path("/proc/sys/net/ipv4/conf/nic/route_localnet").write_text("1")
        host.ip("outside", "address flush dev lo", f"route add default via {HOST}")
        with system.inside(host.netns("outside")):
            pathlib.Path("/proc/sys/net/ipv4/conf/all/route_localnet").write_text("1")
        self.assertShut("outside", "127.0.0.1", 8081)
        relay = host.nft(
            HERE, "list", "map", "ip", self.layout.mark.replace("-", "_"), "at_one"
        )
        via, port = relay.split(" : ")[-1].split()[0:3:2]
        self.assertShut("outside", via, int(port))

    def test_a_target_gains_nothing_by_calling_a_published_port(self):
        segment = self.one("external_segment")
        self.plugin.update(
            self.admin, "external_segment", segment["id"], {"shared": True}
        )
        self.apply(NEIGHBOUR)
        self.attach("guest-1", project="other")
        self.assertEqual(HOST, greeting("guest-1", NEAR, 443))
        server = self.enterContext(self.udp("web-1", "0.0.0.0", 80))
        # With br_netfilter the host bridges a translated packet, and else routes it.
        for caller, is_bridged in (("app-1", 1), ("guest-1", 1), ("guest-1", 0)):
            sysctls.ensure({"bridge/bridge-nf-call-iptables": is_bridged})
            for address in (HOST, NEXT_HOP, "100.96.0.2"):
                self.assertShut(caller, address, 8080)
                # A datagram needs no way back.
                with self.udp(caller, "0.0.0.0") as client:
                    client.sendto(b"in", (address, 8080))
        with self.udp("outside", LAN) as client:
            client.sendto(b"first", (HOST, 8080))
        self.assertEqual(b"first", server.recv(100))
        own = host.addresses("web-1") - {"127.0.0.1/8", "::1/128"}
        seen = greeting("web-1", HOST, 8432)
        self.assertIn(f"{seen}/24", own)
        self.assertEqual("100.96.0.2", greeting("web-1", NEXT_HOP, 8080))

    def test_connections_last_until_their_port_is_withdrawn(self):
        with (
            laptop.connect("outside", HOST, 8080) as held,
            self.udp("outside", LAN) as client,
            self.udp("web-1", "0.0.0.0", 80) as server,
        ):
            held.recv(100)
            # The host tracks this flow from before it is published.
            client.sendto(b"early", (HOST, 9090))
            self.stop_agent()
            self.start_agent()
            self.set("target", "web-1", "published_ports=8080:80,9090:80/udp")
            client.sendto(b"late", (HOST, 9090))
            self.assertEqual((b"late", client.getsockname()), server.recvfrom(100))
            held.send(b"x")
            self.assertEqual(b"x", held.recv(1))

            self.set("target", "web-1", "published_ports=")
            held.settimeout(0.4)
            held.send(b"y")
            self.assertRaises(OSError, held.recv, 1)
        self.assertShut("outside", HOST, 8080)
        socket.create_server(("", 8080)).close()

    def test_a_programs_port_is_not_taken_from_it(self):
        sshd = Server(self, HERE, 22)
        self.cli("set", "target", "web-1", "published_ports=22:80", status=1)
        (error,) = self.errors()
        self.assertIn(
            "cannot publish 22:80: a program on the host has tcp port 22", error
        )
        self.web.close()
        self.assertEqual(LAN, greeting("outside", HOST, 22))
        sshd.close()
        eventually(lambda: not self.errors(), "the port")

    def test_it_passes_a_default_drop_and_reports_any_other(self):
        iptables = programs.require("iptables")
        sh(iptables, "-P", "FORWARD", "DROP")
        self.cli("audit")
        self.assertEqual(HOST, greeting("app-1", NEAR, 443))
        self.assertEqual(LAN, greeting("outside", HOST, 8080))

        chain = (
            "{ chain through { type filter hook forward priority 10; policy drop; }; }"
        )
        host.nft(HERE, f"table inet theirs {chain}")
        report = self.cli("audit", "-f", "json", status=1).out
        self.assertIn("drops what it should forward from the uplink", report)
        self.assertShut("app-1", NEAR, 443)
        sh("sh", "-c", report.split("`")[1])
        self.cli("audit")
        self.assertEqual(HOST, greeting("app-1", NEAR, 443))

        self.stop_agent()
        self.cli("agent", "--clean-up")
        self.assertNotIn("gbp-", sh(iptables, "-S").stdout)


class RefusedSegmentTest(laptop.LaptopTestCase):
    def set_up_agent(self):
        self.start_agent(wait=False)

    def test_a_segment_that_would_hide_the_hosts_network_is_refused(self):
        self.settle()
        system.batch(["address add 100.96.0.77/28 dev nic"])
        (error,) = eventually(self.errors)
        self.assertIn("100.96.0.0/24 overlaps the host's 100.96.0.77/28 on nic", error)
        self.assertNotIn(f"{NEXT_HOP}/24", host.addresses(HERE))
        system.batch(["address del 100.96.0.77/28 dev nic"])
        eventually(lambda: not self.errors())
        self.assertIn(f"{NEXT_HOP}/24", host.addresses(HERE))


class GatewayTest(host.SandboxTestCase):
    def test_only_addresses_and_its_own_bridges_make_it_plan_again(self):
        options.register(self.service.conf)
        netlink = self.enterContext(contextlib.closing(Netlink(None)))
        place, bridges = layout.Layout(self.directory), Bridges(self.service.conf)
        gateway = Gateway(place, netlink, bridges, lambda descriptor: None)
        gateway.flush([])
        netlink.state.take_touched()
        for command, is_due in (
            ("link add name near type veth peer name far", False),
            ("address add 10.9.0.1/24 dev near", True),
            ("link set near mtu 1400", False),
            ("link set near name nearer", True),
            ("link delete far", True),
            (f"link add name {layout.NAT_BRIDGE}0 type bridge", True),
        ):
            system.batch([command])
            netlink.mirror.catch_up()
            gateway.hear_of_links(netlink.state.take_touched().links)
            self.assertEqual(is_due, gateway.due_at == 0, command)
            gateway.flush([])


class BridgedTest(host.HostTestCase):
    attached = ()

    def test_a_port_cannot_be_published_without_a_nat_segment(self):
        before = host.nft(HERE, "list", "ruleset")
        self.cli("set", "target", "b1", "published_ports=8080:80", status=1)
        (error,) = self.errors()
        self.assertIn("is on no segment in [agent] nat_segments", error)
        self.assertEqual(before, host.nft(HERE, "list", "ruleset"))
