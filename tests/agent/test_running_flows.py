"""After any change, a flow that is already running behaves like a new one."""

import contextlib
import itertools
import struct

from gbp_lite.lab import probes
from tests.support import host
from tests.support.host import ADDRESSES, OUTSIDE, OUTSIDE6, Connection, ip, netns

GATEWAY, FLOATING = "203.0.113.2", "203.0.113.128"
POLICY = """
external_segments:
  default: {cidr: 203.0.113.0/24, external_routes: {destination: 0.0.0.0/0}}
  two: {cidr: 198.51.100.0/24, port_address_translation: true}
  six:
    cidr: 2001:db8:1::/64
    port_address_translation: true
    external_routes: {destination: "::/0"}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies:
  default:
    ip_version: 46
    ip_pool: 10.0.0.0/16, fd00::/48
    external_segments: [default, two, six]
policy_rule_sets:
  http: {allow: [tcp/80-90, udp/80]}
  out: {allow: any}
policy_target_groups:
  a: {consumes: [http, out], targets: [a1, a2]}
  b: {provides: [http], consumes: [out], targets: [b1]}
external_policies:
  world: {external_segments: [default, two, six], provides: out, consumes: http}
"""
ROUTE = f"external_routes={{destination: {OUTSIDE}/32}}"
_serial = itertools.count()


class Flow:
    """Datagrams between two fixed ports."""

    def __init__(self, test, client, server, port, version=0, via=None, own_port=0):
        address = ADDRESSES[server][version]
        self.to = via or address, port
        self.client = probes.open_socket(
            netns(client), "udp", ADDRESSES[client][version], own_port
        )
        self.server = probes.open_socket(netns(server), "udp", address, port)
        test.addCleanup(self.client.close)
        test.addCleanup(self.server.close)
        self.peer = None

    def seen_from(self, seconds=host.PATIENCE_SECONDS):
        """The client's address as the server sees it, or None if nothing arrives."""
        peer = _carry(self.client, self.to, self.server, seconds)
        self.peer = peer or self.peer
        return peer and peer[0]

    def is_answered(self, seconds=host.PATIENCE_SECONDS):
        return bool(_carry(self.server, self.peer, self.client, seconds))


def _carry(sender, destination, receiver, seconds):
    token = str(next(_serial)).encode()
    sender.sendto(token, destination)
    receiver.settimeout(seconds)
    with contextlib.suppress(TimeoutError):
        while True:
            data, peer = receiver.recvfrom(100)
            if data == token:
                return peer
    return None


class RunningFlowsTest(host.HostTestCase):
    policy = POLICY
    options = {
        "agent": host.HostTestCase.options["agent"]
        | {"external_bridges": "default:br-ex,two:br-ex,six:br-ex"}
    }

    def set_up_agent(self):
        ip(
            "outside",
            "address add 198.51.100.1/24 dev eth0",
            "address add 2001:db8:1::1/64 dev eth0 nodad",
            f"address add {OUTSIDE6} dev eth0 nodad",
            f"route add 10.0.0.0/16 via {GATEWAY}",
        )
        super().set_up_agent()

    def gateway_port(self, address):
        ports = self.list("port", name="gw_default")
        return next(
            p["id"] for p in ports if p["fixed_ips"][0]["ip_address"] == address
        )

    def test_translations(self):
        self.floating_addresses_source_nat_and_routes()
        self.names_are_asked_of_the_groups_present_servers()

    def test_rules_and_owners(self):
        self.rules_that_go_come_back_and_turn_round()
        self.set("classifier", "udp/80", "direction=in")
        self.a_floating_address_that_comes_and_moves()

    def floating_addresses_source_nat_and_routes(self):
        out, out6 = (Flow(self, "b1", "outside", 7, version) for version in (0, 1))
        # Were this one forgotten, its server could not answer.
        unrelated = Flow(self, "a1", "b1", 80)
        direct = Connection(self, "outside", "b1", 81)
        self.assertEqual("10.0.0.2", unrelated.seen_from())

        def assertSeenFrom(address):
            self.assertEqual(address, out.seen_from())
            self.assertTrue(out.is_answered() and unrelated.is_answered())

        assertSeenFrom("10.0.1.2")
        untranslated = Connection(self, "b1", "outside")
        self.set("group", "b", "network_service_policy=floating")
        assertSeenFrom(FLOATING)
        self.assertFalse(next(untranslated._carries(0.2)))
        self.set("segment", "two", ROUTE)
        assertSeenFrom("198.51.100.2")
        self.set("group", "b", "network_service_policy=")
        self.assertTrue(out.is_answered())
        self.set("port", self.gateway_port("198.51.100.2"), "fixed_ips=198.51.100.9")
        assertSeenFrom("198.51.100.9")
        self.set("segment", "two", "external_routes=")
        assertSeenFrom("10.0.1.2")
        self.assertTrue(direct.works())

        self.assertEqual("2001:db8:1::2", out6.seen_from())
        self.stop_agent()
        self.cli(
            "set", "port", self.gateway_port("2001:db8:1::2"), "fixed_ips=2001:db8:1::9"
        )
        self.cli("set", "segment", "two", ROUTE)
        # And a flow begins under a damaged ruleset.
        host.nft(self.router, "flush chain inet gbp outward")
        bare = Flow(self, "a1", "outside", 9, version=1)
        self.assertEqual("fd00::2", bare.seen_from())
        self.start_agent()
        self.assertEqual("2001:db8:1::9", bare.seen_from())
        assertSeenFrom("198.51.100.9")
        self.assertEqual("2001:db8:1::9", out6.seen_from())
        self.set("l3_policy", "default", "external_segments=default,six")
        assertSeenFrom("10.0.1.2")

    def a_floating_address_that_comes_and_moves(self):
        # At first the address is somebody else's, outside.
        ip("outside", f"address add {FLOATING} dev eth0")
        ADDRESSES["outside"] = FLOATING, None
        inside = Flow(self, "a1", "outside", 80)
        self.assertEqual("10.0.0.2", inside.seen_from())
        ADDRESSES["outside"] = OUTSIDE, None
        ip("outside", f"address delete {FLOATING}/32 dev eth0")
        self.set("group", "b", "network_service_policy=floating")
        stream = Flow(self, "outside", "b1", 80, via=FLOATING)
        inside.server = stream.server
        self.assertEqual(
            (OUTSIDE, "10.0.0.2"), (stream.seen_from(), inside.seen_from())
        )

        self.apply(POLICY.replace("[http, out], ", "[http, out], provides: http, "))
        self.cli("set", "group", "b", "network_service_policy=")
        self.cli("delete", "target", "a1")
        self.set("group", "a", "network_service_policy=floating")
        with self.udp("a2", "10.0.0.3", 80) as stream.server:
            self.assertEqual(OUTSIDE, stream.seen_from())

    def names_are_asked_of_the_groups_present_servers(self):
        def asked(client, name):
            query = struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + name + b"\0\0\1\0\1"
            client.sendto(query, ("10.0.1.1", 53))

        def set_servers(cidr, servers):
            subnet = self.one("subnet", cidr=cidr)["id"]
            self.set("subnet", subnet, f"dns_nameservers={servers}")

        with (
            self.udp("b1", "10.0.1.2") as client,
            self.udp("outside", OUTSIDE, 53) as server,
        ):
            asked(client, b"\2a1")
            client.recv(512)
            # Whichever group gets the spare port, one of these changes moves b's.
            for cidr, servers in (("10.0.1.0/24", OUTSIDE), ("10.0.0.0/24", OUTSIDE)):
                set_servers(cidr, servers)
                name = b"\6net-" + cidr[5:6].encode() + b"x\4test"
                asked(client, name)
                while name not in server.recv(512):
                    pass
            set_servers("10.0.1.0/24", "")
            asked(client, b"\4gone\4test")
            while b"gone" not in client.recv(512):
                pass

    def rules_that_go_come_back_and_turn_round(self):
        flows = [Flow(self, "a1", "b1", 80, version, own_port=80) for version in (0, 1)]
        other, held = Flow(self, "a1", "outside", 7), Connection(self, "a1", "b1")
        self.assertTrue(all(flow.seen_from() for flow in [*flows, other]))
        self.set("group", "a", "consumes=out")
        for flow in flows:
            self.assertFalse(flow.is_answered(0.1) or flow.seen_from(0.1))
        self.assertTrue(held.is_cut())
        self.set("group", "a", "consumes=out,http")
        self.assertTrue(all(flow.seen_from() and flow.is_answered() for flow in flows))
        self.assertTrue(held.works())

        # Now only b may open, from and to the very ports of a's flows.
        self.set("classifier", "udp/80", "direction=out")
        for flow in flows:
            flow.is_answered(0.01)
        self.assertEqual([], self.plugin.audit())
        self.assertTrue(all(flow.is_answered() for flow in flows))
        self.assertTrue(other.is_answered())
        flows[0].server.close()
