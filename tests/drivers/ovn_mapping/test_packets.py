"""Real packets across two chassis, while the policy changes.

Nothing here waits for OVN but ``audit``.
"""

import contextlib
import pathlib
import socket

from gbp_lite.agent import system
from gbp_lite.lab import probes, world
from tests.drivers.ovn_mapping import wire
from tests.drivers.ovn_mapping.flows import PORT, Flows, Seen
from tests.support import programs
from tests.support.traffic import brief

POLICY = """
external_segments:
  default:
    cidr: 203.0.113.0/24
    port_address_translation: true
    external_routes: {destination: 0.0.0.0/0, nexthop: 203.0.113.1}
  six:
    cidr: 2001:db8:1::/64
    external_routes: {destination: "::/0", nexthop: "2001:db8:1::1"}
l3_policies:
  default:
    ip_version: 46
    ip_pool: [10.0.0.0/16, "fd00::/48"]
    external_segments: [default, six]
networks: {small: {mtu: 1300}}
l2_policies: {small: {network: small}}
policy_rule_sets:
  sip: {allow: [udp/5060, tcp/5060]}
  in: {allow: [udp/5060, tcp/5060]}
  out: {allow: any}
policy_target_groups:
  a: {consumes: [sip, out], targets: [a1, a2]}
  b: {provides: [sip, in], consumes: out, targets: [b1, b2]}
  c: {l2_policy: small, provides: [sip, in], targets: c1}
external_policies:
  world: {external_segments: [default, six], provides: out, consumes: in}
"""
ROUTER, MOVED = "203.0.113.2", "203.0.113.9"
FLOATING, STEADY = "203.0.113.130", "203.0.113.131"
FLOATING6, STEADY6 = "2001:db8:1::130", "2001:db8:1::131"
# By IP version, from <linux/in.h> and <linux/in6.h>.
PATH_MTU = {4: (socket.IPPROTO_IP, 14), 6: (socket.IPPROTO_IPV6, 24)}
HEADERS = {4: 28, 6: 48}
LARGE = bytes(range(250)) * 16


class PacketsTest(wire.LabTestCase):
    policy = POLICY

    def test_packets_follow_the_policy(self):
        """One test, since a lab is slow to build."""
        self.check_large_datagrams()
        self.check_path_mtu()
        with contextlib.closing(Flows(self.hosts)) as self.flows:
            self.start_flows()
            self.check_floating_addresses()
            self.check_rules_and_contracts()
            self.check_router_mac_addresses()
            self.check_source_nat()
            self.check_a_new_fixed_address()
        self.check_tracked_floating_addresses()
        self.check_the_log_of_denials()

    def check_the_log_of_denials(self):
        self.restart(ovn_mapping=self.settings["ovn_mapping"] | {"log_denials": 10})
        self.plugin.audit(repair=True)
        self.assertEqual([], self.plugin.audit())
        ends = self.hosts
        tried = {
            "a1 c1 tcp/22": (ends["a1"], ends["c1"], "tcp", 22, 4),
            "b1 a1 icmp": (ends["b1"], ends["a1"], "icmp", 0, 6),
            "c1 b2 udp/53": (ends["c1"], ends["b2"], "udp", 53, 6),
        }
        sent = [
            probes.Probe(
                one.namespace,
                one.address(ip),
                other.address(ip),
                *packet,
                other.namespace,
            )
            for one, other, *packet, ip in tried.values()
        ]

        def logged():
            self.assertEqual({"blocked"}, set(probes.send(sent).values()))
            found = {}
            for log in world.DIRECTORY.glob("*/*controller.log"):
                listed = self.cli("flows", "--ovn-log", log, "-f", "json").json
                found |= brief(listed["flows"])
            return found.keys() >= {f"denied {flow}" for flow in tried} and found

        programs.eventually(logged, "the denials")
        with self.udp("a1") as sender, self.udp("b1", 5060) as listener:
            self.assertTrue(wire.crosses(sender, listener, seconds=10))
            for port in range(1000, 1500):
                sender.sendto(b"x", (self.address("b1"), port))
        scanned = [flow for flow in logged() if flow.startswith("denied a1 b1 udp")]
        self.assertTrue(0 < len(scanned) < 250, len(scanned))

    def address(self, name, version=4):
        return self.hosts[name].address(version)

    def port(self, name):
        return self.one("port", name=f"pt_{name}")

    def float(self, address, name):
        segment = "es_six" if ":" in address else "es_default"
        return self.create(
            "floatingip",
            floating_network_id=self.one("network", name=segment)["id"],
            floating_ip_address=address,
            port_id=self.port(name)["id"],
        )

    def settle(self):
        self.assertEqual([], self.plugin.audit())

    def check_large_datagrams(self):
        for version in (4, 6):
            with (
                self.udp("a1", version=version) as sender,
                self.udp("b2", PORT, version) as opened,
                self.udp("b2", PORT + 1, version) as shut,
            ):
                self.assertTrue(wire.crosses(sender, opened, LARGE, seconds=20))
                self.assertTrue(wire.crosses(opened, sender, LARGE, seconds=20))
                with self.capture("b2") as frames:
                    self.assertFalse(wire.crosses(sender, shut, LARGE))
                    sizes = map(len, iter(lambda: wire.received(frames, 0), None))
                    self.assertEqual([], [size for size in sizes if size > 1000])

    def capture(self, name):
        every_protocol = socket.htons(3)
        with system.inside(self.hosts[name].namespace):
            return socket.socket(socket.AF_PACKET, socket.SOCK_RAW, every_protocol)

    def check_path_mtu(self):
        given = [self.float(address, "b1") for address in (FLOATING, FLOATING6)]
        self.settle()
        self.assertLearns(1442, "outside", "b1", FLOATING)
        self.assertLearns(1442, "outside6", "b1", FLOATING6)
        for floating in given:
            self.delete("floatingip", floating)
        for address in (STEADY, STEADY6):
            self.float(address, "c1")
        self.settle()
        self.assertLearns(1300, "outside", "c1", STEADY)
        self.assertLearns(1300, "outside6", "c1", STEADY6)
        for version in (4, 6):
            self.assertLearns(1300, "a1", "c1", self.address("c1", version))

    def assertLearns(self, mtu, client, server, address):
        """The sender learns the MTU, and a datagram of that size arrives."""
        version = 6 if ":" in address else 4
        with (
            self.udp(client, version=version) as sender,
            self.udp(server, PORT, version) as listener,
        ):
            sender.connect((address, PORT))
            largest = bytes(sender.getsockopt(*PATH_MTU[version]) - HEADERS[version])

            def is_told():
                with contextlib.suppress(OSError):
                    sender.send(largest)
                    wire.received(sender)
                return sender.getsockopt(*PATH_MTU[version]) == mtu

            self.assertGreater(len(largest), mtu)
            programs.eventually(is_told, f"the MTU to {address}")
            sender.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            data, to = bytes(mtu - HEADERS[version]), (address, PORT)
            self.assertTrue(wire.crosses(sender, listener, data, to, seconds=20), to)

    def start_flows(self):
        outside, self.expected = self.address("outside"), {}
        for name, client, address, seen in (
            ("within", "a1", self.address("a2"), Seen("a2", self.address("a1"))),
            ("across", "a2", self.address("b2"), Seen("b2", self.address("a2"))),
            ("steady", "outside", STEADY, Seen("c1", outside)),
            ("masked", "a1", outside, Seen("outside", ROUTER)),
        ):
            for protocol in ("udp", "tcp"):
                self.flows.start(f"{name} {protocol}", client, address, protocol)
                self.expected[f"{name} {protocol}"] = seen
        self.flows.start("inbound", "outside", FLOATING)
        self.flows.start("hairpin", "a1", FLOATING)
        self.flows.start("outbound", "b1", outside)
        self.expect({"outbound": Seen("outside", ROUTER)})

    def expect(self, changed):
        """These flows now fare so, or with None are lost. The rest go on as before."""
        self.settle()
        self.expected |= changed
        passing = {name: seen for name, seen in self.expected.items() if seen}
        passing = self.flows.with_new(passing)
        self.assertEqual(passing, self.flows.observe(passing))

    def expect_floating_on(self, name):
        source = FLOATING if name == "b1" else ROUTER
        self.expect(
            {
                "inbound": name and Seen(name, self.address("outside")),
                "hairpin": name and Seen(name, ROUTER),
                "outbound": Seen("outside", source),
            }
        )

    def check_floating_addresses(self):
        floating = self.float(FLOATING, "b1")
        self.expect_floating_on("b1")
        self.delete("floatingip", floating)
        floating = self.float(FLOATING, "b2")
        self.expect_floating_on("b2")
        self.delete("floatingip", floating)
        self.expect_floating_on(None)
        self.float(FLOATING, "b2")
        self.expect_floating_on("b2")

    def assertCutsAndResumes(self, kind, name, attribute, flows):
        resource = self.one(kind, name=name)
        before = {flow: self.expected[flow] for flow in flows}
        self.update(kind, resource, **{attribute: []})
        self.expect(dict.fromkeys(flows))
        self.update(kind, resource, **{attribute: resource[attribute]})
        self.expect(before)

    def check_rules_and_contracts(self):
        across = ["across udp", "across tcp", "hairpin"]
        self.assertCutsAndResumes("policy_rule_set", "sip", "policy_rules", across)
        self.assertCutsAndResumes(
            "policy_target_group",
            "a",
            "consumed_policy_rule_sets",
            [*across, "masked udp", "masked tcp"],
        )
        self.assertCutsAndResumes(
            "external_policy",
            "world",
            "consumed_policy_rule_sets",
            ["inbound", "steady udp", "steady tcp"],
        )

    def check_router_mac_addresses(self):
        # So that nobody finds the new address by asking.
        for end in self.hosts.values():
            for family in ("ipv4", "ipv6"):
                with system.inside(end.namespace):
                    timers = pathlib.Path(f"/proc/sys/net/{family}/neigh/eth0")
                    (timers / "delay_first_probe_time").write_text("600")
        uplink6 = self.one("network", name="es_six")["id"]
        with (
            self.udp("a1", version=6) as sender,
            self.udp("b2", PORT, version=6) as listener,
        ):
            self.assertTrue(wire.crosses(sender, listener, seconds=20))
            with self.plugin.transaction(self.admin):
                for number, port in enumerate(self.list("port")):
                    if (
                        "router" in port["device_owner"]
                        and port["network_id"] != uplink6
                    ):
                        mac = f"02:00:00:00:00:{number:02x}"
                        self.update("port", port, mac_address=mac)
            self.expect({})
            self.assertTrue(wire.crosses(sender, listener, seconds=20))

    def check_source_nat(self):
        # No TCP connection survives a change of its address.
        self.flows.stop("masked tcp")
        del self.expected["masked tcp"]
        segment_id = self.one("external_segment", name="default")["id"]
        router = self.one("l3_policy")
        joined = router["external_segments"]
        moved = joined | {segment_id: [MOVED]}
        masked = ["masked udp", "outbound"]

        self.update("l3_policy", router, external_segments=moved)
        self.expected["hairpin"] = Seen("b2", MOVED)
        self.expect(dict.fromkeys(masked, Seen("outside", MOVED)))

        for floating in self.list("floatingip"):
            self.delete("floatingip", floating)
        others = {id: own for id, own in joined.items() if id != segment_id}
        self.update("l3_policy", router, external_segments=others)
        floating = ["inbound", "hairpin", "steady udp", "steady tcp"]
        self.expect(dict.fromkeys(masked + floating))

        self.update("l3_policy", router, external_segments=joined)
        self.expect(dict.fromkeys(masked, Seen("outside", ROUTER)))

    def check_a_new_fixed_address(self):
        """The workload keeps its old one, with which it can do nothing more."""
        port = self.port("a2")
        fixed = [{"ip_address": "10.0.0.99"}, *port["fixed_ips"][1:]]
        self.update("port", port, fixed_ips=fixed)
        lost = ("within udp", "within tcp", "across udp", "across tcp")
        self.expect(dict.fromkeys(lost))

    def check_tracked_floating_addresses(self):
        """They carry fragments and ICMP errors."""
        tracked = self.settings["ovn_mapping"] | {"stateless_floating_addresses": False}
        self.restart(ovn_mapping=tracked)
        self.float(STEADY, "c1")
        self.settle()
        with self.udp("outside") as sender:
            with self.udp("c1", PORT) as listener:
                to = (STEADY, PORT)
                programs.eventually(lambda: wire.crosses(sender, listener, LARGE, to))
            sender.connect(to)
            sender.send(b"x")
            self.assertRaises(ConnectionRefusedError, wire.received, sender, 20)
