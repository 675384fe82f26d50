"""Moved targets, closed groups and address ranges, with real packets."""

import itertools
import select
import signal
import socket
import struct

from gbp_lite.lab import probes
from tests.agent.test_dhcp import Client
from tests.agent.test_running_flows import Flow
from tests.support import host
from tests.support.host import ADDRESSES, OUTSIDE, OUTSIDE6, Connection, ip, netns

FLOATING = "203.0.113.128"
POLICY = """
external_segments:
  default:
    cidr: 203.0.113.0/24
    port_address_translation: true
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
  six: {cidr: "2001:db8:1::/64", external_routes: {destination: "::/0"}}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies:
  default:
    ip_version: 46
    ip_pool: 10.0.0.0/16, fd00::/48
    external_segments: [default, six]
policy_rule_sets:
  http: {allow: [tcp/80-90, udp/80-90]}
  out: {allow: any}
  forensics: {allow: tcp/22}
policy_target_groups:
  a: {consumes: [http, out], targets: [a1, a2]}
  b:
    provides: http
    consumes: [out, forensics]
    network_service_policy: floating
    targets: b1
  quarantine: {intra_ptg_allow: false, provides: forensics}
external_policies:
  world: {external_segments: [default, six], provides: out, consumes: http}
"""
WIDE = "192.0.2.0/24,2001:db8::/32"
BOTH_FAMILIES = 0, 1
# Long enough for a packet that was let through to have arrived.
SILENCE_SECONDS = 0.3


class Case(host.HostTestCase):
    policy = POLICY
    options = {
        "agent": host.HostTestCase.options["agent"]
        | {"external_bridges": "default:br-ex,six:br-ex"}
    }

    def set_up_agent(self):
        ip(
            "outside",
            "address add 2001:db8:1::1/64 dev eth0 nodad",
            f"address add {OUTSIDE6} dev eth0 nodad",
            "route add fd00::/48 via 2001:db8:1::2",
        )
        super().set_up_agent()

    def running(self, client, server, port=80, versions=BOTH_FAMILIES, via=None):
        """A TCP connection and a UDP flow in each family."""
        pairs = [
            (
                Connection(self, client, server, port, version, via),
                Flow(self, client, server, port, version, via),
            )
            for version in versions
        ]
        self.assertCarry(pairs)
        return pairs

    def assertCarry(self, pairs):
        for connection, flow in pairs:
            self.assertTrue(flow.seen_from() and flow.is_answered())
            for sender, receiver in itertools.permutations(connection.ends):
                sender.send(b".")
                # What was sent while it was cut comes first.
                while (byte := receiver.recv(1)) != b".":
                    self.assertEqual(b"x", byte)

    def assertCut(self, pairs):
        """Every end sends, and then none may hear anything."""
        ends = []
        for connection, flow in pairs:
            flow.client.sendto(b"x", flow.to)
            flow.server.sendto(b"x", flow.peer)
            for end in connection.ends:
                end.send(b"x")
            ends += [flow.client, flow.server, *connection.ends]
        self.assertSilent(ends)

    def assertSilent(self, sockets):
        readable, _, _ = select.select(sockets, [], [], SILENCE_SECONDS)
        self.assertEqual([], readable)

    def assertOpenPorts(self, client, server, expected, tried=(22, 80, 99)):
        sent = [
            probes.Probe(netns(client), source, address, "tcp", port, netns(server))
            for source, address in zip(
                ADDRESSES[client], ADDRESSES[server], strict=True
            )
            for port in tried
        ]
        wanted = [probe for probe in sent if probe.port in expected]
        others = [probe for probe in sent if probe.port not in expected]
        self.assertLessEqual(set(probes.send(wanted, 10).values()), {"passed"})
        self.assertLessEqual(set(probes.send(others).values()), {"blocked"})


class MoveTest(Case):
    def move(self, target, group):
        self.set("target", target, f"policy_target_group={group}")

    def test_moves(self):
        self.a_move_cuts_and_opens_and_can_be_undone()
        self.it_keeps_its_lease_and_its_gateway_and_can_be_attached()

    def a_move_cuts_and_opens_and_can_be_undone(self):
        of_a1 = [
            *self.running("a1", "a2"),
            *self.running("a2", "a1"),
            *self.running("a1", "b1"),
            *self.running("a1", "b1", 81, [0], via=FLOATING),
            *self.running("a1", "outside"),
        ]
        of_b1 = [
            *self.running("outside", "b1", 82, [0], via=FLOATING),
            *self.running("b1", "outside", 82),
            *self.running("a2", "b1", 83),
        ]
        done = len(self.deeds())
        self.move("a1", "quarantine")
        self.assertEqual(
            [
                "target 'a1' moved to group 'quarantine'; "
                "update the filter for target 'a1'"
            ],
            [deed for _, deed in self.deeds()[done:]],
        )
        self.assertCut(of_a1)
        self.assertCarry(of_b1)
        self.assertOpenPorts("b1", "a1", [22])
        self.assertOpenPorts("a2", "a1", [])

        self.move("b1", "quarantine")
        self.assertCut(of_a1 + of_b1)
        self.assertOpenPorts("b1", "a1", [])
        self.stop_agent()
        self.start_agent()
        self.assertEqual([], [deed for deed in self.deeds() if "filter" in deed[1]])
        self.assertCut(of_a1 + of_b1)

        self.move("a1", "a")
        self.move("b1", "b")
        self.assertCarry(of_a1 + of_b1)

    def it_keeps_its_lease_and_its_gateway_and_can_be_attached(self):
        self.cli("attach", "a1", "--netns", "a1", "--dhcp")
        client = Client(self, "a1")
        lease = client.next("bound")
        for cidr, server in (("10.0.0.0/24", "10.0.1.2"), ("10.0.2.0/24", OUTSIDE)):
            subnet_id = self.one("subnet", cidr=cidr)["id"]
            self.set("subnet", subnet_id, f"dns_nameservers={server}")
        self.assertPasses("a1", "b1", 53, "udp")
        self.move("a1", "quarantine")
        renewed = client.next("renew", after=signal.SIGUSR1)
        self.assertEqual(lease[:2], renewed[:2])

        query = struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + b"\2a1\0\0\1\0\1"
        with self.udp("a1", "10.0.0.2") as asker:
            asker.sendto(query, ("10.0.0.1", 53))
            self.assertEqual("10.0.0.2", socket.inet_ntoa(asker.recv(512)[-4:]))
            asker.sendto(query, ("10.0.2.1", 53))
            self.assertSilent([asker])
        self.assertBlocked("a1", "b1", 53, "udp")
        self.assertPasses("a1", "outside", 53, "udp")

        self.cli("detach", "a1")
        self.assertNotIn("eth0", host.links("a1"))
        attached = self.cli("attach", "a1", "--netns", "a1").out
        self.assertIn("gateway 10.0.0.1, fd00::1.", " ".join(attached.split()))
        self.assertOpenPorts("b1", "a1", [22])


class NarrowingTest(Case):
    def test_closed_groups_and_ranges(self):
        self.members_meet_only_by_rule_sets_that_it_has_on_both_sides()
        self.ranges_hold_both_ways_and_cut_what_they_leave_out()

    def members_meet_only_by_rule_sets_that_it_has_on_both_sides(self):
        between = self.running("a1", "a2", 7) + self.running("a2", "a1", 7)
        outward = self.running("a1", "b1", 87)
        self.set("group", "a", "intra_ptg_allow=false")
        self.assertCut(between)
        self.assertCarry(outward)
        self.assertOpenPorts("a1", "a2", [])
        self.nothing_passes_on_the_link()
        # By its floating address, a target is a member to itself.
        self.assertPasses("b1", "b1", 99, to=FLOATING)
        self.set("group", "b", "intra_ptg_allow=false")
        self.assertBlocked("b1", "b1", 99, to=FLOATING)

        # With the crowd, the grant's sides are broad, and it is found another way.
        for crowd in (0, 5):
            self.join_on_both_sides(crowd)
            self.assertOpenPorts("a1", "a2", [80])
            self.set("classifier", "tcp/80-90", "direction=out")
            self.assertOpenPorts("a2", "a1", [80])
            self.set("classifier", "tcp/80-90", "direction=in")
            self.set("group", "a", "provides=")
            self.assertOpenPorts("a1", "a2", [])
        self.assertIn("between_groups", host.nft(self.router, "list sets"))
        self.set("group", "a", "intra_ptg_allow=true")
        self.assertCarry(between)

    def join_on_both_sides(self, crowd):
        http = [self.one("policy_rule_set", name="http")["id"]]
        for number in range(crowd):
            self.group(
                f"c{number}",
                project_id="default",
                provided_policy_rule_sets=http,
                consumed_policy_rule_sets=http,
            )
        self.set("group", "a", "provides=http")

    def nothing_passes_on_the_link(self):
        """Not even for a sender that knows the other's MAC, and skips the router."""
        mac = self.one("port", name="pt_a2")["mac_address"]
        ip("a2", "address add fe80::b/64 dev eth0 nodad")
        ip(
            "a1",
            "address add fe80::a/64 dev eth0 nodad",
            f"neighbour replace 10.0.0.3 lladdr {mac} dev eth0",
            f"neighbour replace fe80::b lladdr {mac} dev eth0",
        )
        eth0 = host.links("a1")["eth0"]["ifindex"]
        with (
            self.udp("a2", "0.0.0.0", 9) as listener,
            self.udp("a2", "::", 19) as listener6,
            self.udp("a1", "10.0.0.2") as sender,
            self.udp("a1", "fd00::2") as sender6,
            self.udp("a1", "::") as link_local,
        ):
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            for address in ("10.0.0.3", "10.0.0.255", "255.255.255.255", "224.0.0.1"):
                sender.sendto(b"x", (address, 9))
            for address in ("fe80::b", "ff02::1"):
                sender6.sendto(b"x", (address, 19, 0, eth0))
                link_local.sendto(b"x", (address, 19, 0, eth0))
            self.assertSilent([listener, listener6])
        ip("a1", "neighbour delete 10.0.0.3 dev eth0")

    def ranges_hold_both_ways_and_cut_what_they_leave_out(self):
        ip("outside", "address add 192.0.2.8 dev eth0")
        ADDRESSES["outside"] = "192.0.2.8", None
        next_door = self.running("b1", "outside", 81, [0])
        ADDRESSES["outside"] = OUTSIDE, OUTSIDE6
        flows = [
            *self.running("b1", "outside"),
            *self.running("outside", "b1", 80, [0], via=FLOATING),
            *self.running("outside", "b1", 80, [1]),
        ]
        for narrower in (f"except={OUTSIDE}/32,2001:db8:9::/48", "cidrs=192.0.2.8/32"):
            self.set("external_policy", "world", narrower)
            self.assertIn("the outside ranges changed", self.agent_log.read_text())
            self.assertCut(flows)
            self.assertCarry(next_door)
            self.assertOpenPorts("b1", "outside", [], tried=[99])
            self.assertBlocked("outside", "b1", 85, to=FLOATING)
            self.set("external_policy", "world", "except=", f"cidrs={WIDE}")
            self.assertCarry(flows)
