"""Real packets while ranges narrow, groups close and targets move."""

import contextlib
import itertools
import os
import re
import signal
import socket

from gbp_lite.agent import system
from gbp_lite.lab import probes, world
from tests.drivers.ovn_mapping import wire
from tests.drivers.ovn_mapping.flows import PORT, Flows, Seen
from tests.support import programs

POLICY = """
external_segments:
  default:
    cidr: 203.0.113.0/24
    port_address_translation: true
    external_routes: {destination: 0.0.0.0/0, nexthop: 203.0.113.1}
l3_policies: {default: {ip_version: 46, ip_pool: [10.0.0.0/16, "fd00::/48"]}}
policy_rule_sets:
  sip: {allow: [udp/5060, tcp/5060]}
  in: {allow: [udp/5060, tcp/5060]}
  out: {allow: [udp/5060, tcp/5060]}
  peers: {allow: [udp/5061, tcp/32768-65535]}
policy_target_groups:
  a: {provides: [in, peers], consumes: [sip, out, peers], targets: [a1, a2]}
  b: {provides: sip, consumes: out, targets: [b1, b2]}
  shut: {intra_ptg_allow: false, targets: [s1, s2]}
external_policies:
  partner: {cidrs: [192.0.2.0/26, 192.0.2.126/31], provides: out, consumes: in}
"""
# The lab has a host on each side of a range's borders.
NEAR, FAR = "192.0.2.0", "192.0.2.126"
ROUTER, OF_A1, OF_B1 = "203.0.113.2", "203.0.113.130", "203.0.113.131"
PROTOCOLS = ("udp", "tcp")


class QuarantineTest(wire.LabTestCase):
    policy = POLICY

    def test_packets_follow_ranges_closed_groups_and_moves(self):
        """One test, since a lab is slow to build."""
        network_id = self.one("network", name="es_default")["id"]
        for address, name in ((OF_A1, "a1"), (OF_B1, "b1")):
            self.create(
                "floatingip",
                floating_network_id=network_id,
                floating_ip_address=address,
                port_id=self.one("port", name=f"pt_{name}")["id"],
            )
        self.settle()
        names = ("a1", "a2", "b1", "b2", "s1", NEAR, FAR)
        hosts = {name: self.hosts[name] for name in names}
        with contextlib.closing(Flows(hosts)) as self.flows:
            self.start_flows()
            self.check_the_labs_switches_cache_no_wildcards()
            self.check_a_range_that_narrows()
            self.check_a_group_that_closes()
            self.check_a_move()
        self.check_a_move_cuts_streams_to_silent_openers()
        self.check_a_moved_name_server()
        self.check_a_chassis_that_does_not_let_go()

    def settle(self):
        self.assertEqual([], self.plugin.audit())

    def address(self, name):
        return self.hosts[name].address(4)

    def move(self, name, group):
        group_id = self.one("policy_target_group", name=group)["id"]
        target = self.one("policy_target", name=name)
        return self.update("policy_target", target, policy_target_group_id=group_id)

    def start_flows(self):
        a1, a2, self.expected = self.address("a1"), self.address("a2"), {}
        for name, client, address, seen in (
            ("to mate", "a1", a2, Seen("a2", a1)),
            ("from mate", "a2", a1, Seen("a1", a2)),
            ("across", "a1", self.address("b2"), Seen("b2", a1)),
            ("hairpin", "a1", OF_B1, Seen("b1", OF_A1)),
            ("masked near", "a2", NEAR, Seen(NEAR, ROUTER)),
            ("masked far", "a2", FAR, Seen(FAR, ROUTER)),
            ("out near", "a1", NEAR, Seen(NEAR, OF_A1)),
            ("out far", "a1", FAR, Seen(FAR, OF_A1)),
            ("in near", NEAR, OF_A1, Seen("a1", NEAR)),
            ("in far", FAR, OF_A1, Seen("a1", FAR)),
        ):
            for protocol in PROTOCOLS:
                self.flows.start(f"{name} {protocol}", client, address, protocol)
                self.expected[f"{name} {protocol}"] = seen
        self.flows.start("to shut", "a1", self.address("s1"))
        self.assertLost()

    def assertLost(self, *names):
        """These flows are cut, and all others go on."""
        self.settle()
        lost = set(map(" ".join, itertools.product(names, PROTOCOLS)))
        passing = self.flows.with_new(
            {name: seen for name, seen in self.expected.items() if name not in lost}
        )
        self.assertEqual(passing, self.flows.observe(passing))

    def check_the_labs_switches_cache_no_wildcards(self):
        """With them, a move leaves a flow cut in about one busy run of fifty."""
        for name in ("chassis1", "chassis2"):
            control = f"{world.DIRECTORY}/{name}/vswitchd.ctl"
            cached = system.run("ovs-appctl", "-t", control, "dpctl/dump-flows", "-m")
            ports = re.findall(r"udp\(src=([^,]+)", cached)
            self.assertEqual({True}, {port.isdigit() for port in ports}, cached)

    def check_a_range_that_narrows(self):
        partner = self.one("external_policy")
        self.update("external_policy", partner, **{"except": [f"{FAR}/32"]})
        self.assertLost("masked far", "out far", "in far")
        self.update("external_policy", partner, cidrs=[f"{FAR}/32"], **{"except": []})
        self.assertLost("masked near", "out near", "in near")
        self.update("external_policy", partner, cidrs=partner["cidrs"])
        self.assertLost()

    def check_a_group_that_closes(self):
        group = self.one("policy_target_group", name="a")
        with self.stream("a1", "a2", version=6, port=PORT + 2) as (opener, answerer):
            self.update("policy_target_group", group, intra_ptg_allow=False)
            self.assertLost("to mate", "from mate")
            self.assertFalse(wire.crosses(opener, answerer))
            self.assertFalse(wire.crosses(answerer, opener))
        self.check_a_client_port_does_not_make_a_reply()
        for version, to in ((4, "a2"), (6, "a2"), (4, "a1")):
            dialled = OF_A1 if to == "a1" else self.hosts[to].address(version)
            with (
                self.stream("a1", to, dialled, version, PORT + 1) as (opener, _),
                self.udp(to, PORT + 2, version) as shut,
            ):
                self.assertFalse(wire.crosses(opener, shut, to=(dialled, PORT + 2)))
        self.update("policy_target_group", group, intra_ptg_allow=True)
        self.assertLost()

    def check_a_client_port_does_not_make_a_reply(self):
        """A target dials its own floating address, from a port in the open range."""
        namespace, own = self.hosts["a1"].namespace, self.address("a1")
        for port, seconds, outcome in ((65000, 10, "passed"), (22, 0.3, "blocked")):
            probe = probes.Probe(namespace, own, OF_A1, "tcp", port, namespace, own)
            self.assertEqual({probe: outcome}, probes.send([probe], seconds))

    def check_a_move(self):
        outside = ("out near", "out far", "in near", "in far")
        self.move("a1", "shut")
        self.assertLost("to mate", "from mate", "across", "hairpin", *outside)
        self.assertRenews("a1")
        self.move("a1", "b")
        self.assertLost("to mate", "in near", "in far")
        self.move("a1", "a")
        self.assertLost()

    def assertRenews(self, name):
        """At its subnet's gateway and by broadcast, as a DHCP client would."""
        port = self.one("port", name=f"pt_{name}")
        gateway = self.get("subnet", port["fixed_ips"][0]["subnet_id"])["gateway_ip"]
        own = socket.inet_aton(self.address(name))
        mac = bytes.fromhex(port["mac_address"].replace(":", ""))
        header = bytes([1, 1, 6, 0]) + bytes(8) + own + bytes(12) + mac
        request = header.ljust(236, b"\0") + bytes([99, 130, 83, 99, 53, 1, 3, 255])
        for server in (gateway, "255.255.255.255"):
            with self.udp(name, 68) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                client.sendto(request, (server, 67))
                reply = wire.received(client, 20)
            self.assertEqual(own, reply and reply[16:20], server)

    @contextlib.contextmanager
    def stream(self, client, server, dialled=None, version=4, port=PORT):
        """The sockets of a UDP flow that has been answered, each dialling the other."""
        with (
            self.udp(client, version=version) as opener,
            self.udp(server, port, version) as answerer,
        ):
            opener.connect((dialled or self.hosts[server].address(version), port))

            def sender():
                opener.send(b"x")
                with contextlib.suppress(TimeoutError):
                    return answerer.recvfrom(1)[1]

            answerer.settimeout(wire.SILENCE)
            answerer.connect(programs.eventually(sender, "a datagram"))
            answerer.setblocking(False)
            self.assertTrue(_reaches(answerer, opener, seconds=20))
            yield opener, answerer

    def check_a_move_cuts_streams_to_silent_openers(self):
        ways = (
            ("a1", "a2"),
            ("a2", "a1"),
            ("a1", "b2", None, 6),
            ("a1", NEAR),
            ("a1", "b1", OF_B1),
        )
        with contextlib.ExitStack() as stack:
            streams = {way: stack.enter_context(self.stream(*way)) for way in ways}
            self.move("a1", "shut")
            self.settle()
            self.assertRenews("a1")
            running = [
                way
                for way, (opener, answerer) in streams.items()
                if _reaches(answerer, opener)
            ]
        self.assertEqual([], running)

    def check_a_moved_name_server(self):
        subnet = self.one("subnet", name="ptg_b", ip_version=4)
        for address in (self.address("a1"), OF_A1):
            self.update("subnet", subnet, dns_nameservers=[address])
            self.settle()
            for client in ("b1", "b2"):
                with self.stream(client, "a1", address, port=53):
                    pass
        with self.udp("a2") as stranger, self.udp("a1", 53) as server:
            self.assertFalse(wire.crosses(stranger, server))
            self.assertFalse(wire.crosses(stranger, server, to=(OF_A1, 53)))

    def check_a_chassis_that_does_not_let_go(self):
        patient = self.settings["ovn_mapping"]
        self.restart(ovn_mapping={"catch_up_timeout": 0.2})
        files = world.DIRECTORY.glob("chassis*/controller.pid")
        pids = [int(file.read_text()) for file in files]
        with self.stream("b2", "b1") as (opener, answerer):
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            target = self.get("policy_target", self.move("b2", "shut")["id"])
            self.assertEqual("ERROR", target["status"])
            self.assertIn("has not dropped its connections", target["status_details"])
            other = self.create("l2_policy")
            self.assertEqual("ACTIVE", self.get("l2_policy", other["id"])["status"])
            for pid in pids:
                os.kill(pid, signal.SIGCONT)
            self.restart(ovn_mapping=patient)
            programs.eventually(self.plugin.sync, "delivery")
            self.settle()
            self.assertRenews("b2")
            self.assertFalse(_reaches(answerer, opener))


def _reaches(sender, listener, seconds=wire.SILENCE):
    return wire.crosses(sender, listener, to=sender.getpeername(), seconds=seconds)
