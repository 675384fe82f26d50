"""A router that has lost its ruleset, or a part of it, is closed."""

import dataclasses
import socket
import subprocess

from gbp_lite.agent import layout, system
from gbp_lite.lab import probes
from tests.support import host, programs
from tests.support.host import ADDRESSES, Connection, ip, netns

# Allowed, allowed within a subnet, allowed to the outside, and denied.
WAYS = (("a1", "b1"), ("a1", "a2"), ("a1", "outside"), ("b1", "a1"))


def probe(client, source, server, destination, port=80):
    return probes.Probe(netns(client), source, destination, "udp", port, netns(server))


class FailClosedTest(host.HostTestCase):
    def arrivals(self):
        sent = []
        for version in (0, 1):
            at = {name: own[version] for name, own in ADDRESSES.items()}
            sent += [probe(a, at[a], b, at[b]) for a, b in WAYS]
            sent.append(probe("b1", at["a2"], "a1", at["a1"]))
        sent = [packet for packet in sent if packet.destination != host.OUTSIDE6]
        sent += [
            dataclasses.replace(packet, protocol="icmp", port=0) for packet in sent
        ]
        sent.append(probe("outside", host.OUTSIDE, "b1", "10.0.1.2", 81))
        # No dnsmasq has this port, which the ruleset leaves open for DHCP.
        sent.append(probe("a1", "fd00::2", self.router, "fd00::1", 67))
        outcomes = probes.send(sent, 0.3)
        return [packet for packet in sent if outcomes[packet] != "blocked"]

    def answers_names(self, seconds):
        with system.inside(netns("a1")), socket.socket() as client:
            client.settimeout(seconds)
            return client.connect_ex(("10.0.0.1", 53)) == 0

    def test_nothing_passes_until_the_ruleset_is_back(self):
        ip("b1", "address add 10.0.0.3 dev eth0", "address add fd00::3 dev eth0 nodad")
        ip("outside", "route add 10.0.0.0/16 via 203.0.113.2")
        held = [Connection(self, "a1", "b1"), Connection(self, "a1", "outside")]
        self.stop_agent()
        self.assertTrue(self.answers_names(host.PATIENCE_SECONDS))
        for damage in ("flush table bridge gbp", "delete table bridge gbp"):
            host.nft(self.router, damage)
            # The other table still judges what comes from outside.
            senders = {packet.source for packet in self.arrivals()}
            self.assertEqual(set(), senders - {host.OUTSIDE}, damage)
            self.assertFalse(self.answers_names(0.1), damage)
        self.start_agent()
        self.stop_agent()
        for damage in (
            "flush table inet gbp",
            "delete table inet gbp",
            "flush ruleset",
        ):
            host.nft(self.router, damage)
            self.assertEqual([], self.arrivals(), damage)
            self.assertFalse(self.answers_names(0.1), damage)
        with self.udp("b1", "10.0.1.2") as forger, self.udp("a1", "10.0.0.2", 7) as a1:
            forger.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, layout.ADMITTED)
            forger.sendto(b"x", ("10.0.0.2", 7))
            self.assertTrue(held[1].is_cut())
            a1.setblocking(False)
            self.assertRaises(BlockingIOError, a1.recv, 1)
        self.start_agent()
        self.assertEqual([True, True], [connection.works() for connection in held])
        host.nft(self.router, "flush ruleset")
        programs.eventually(lambda: self.outcome("a1", "a2", version=1) == "passed")
        self.a_table_that_cannot_be_deleted_is_reported()

    def a_table_that_cannot_be_deleted_is_reported(self):
        with system.inside(self.router):
            owner = subprocess.Popen(
                [system.path_of("nft"), "--interactive"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
            )
        with owner:
            owner.stdin.write(b"add table ip theirs { flags owner; }\n")
            owner.stdin.flush()
            (error,) = programs.eventually(self.errors)
        self.assertIn("keeps the nftables table 'ip theirs'", error)
        self.assertEqual([], self.plugin.audit())
