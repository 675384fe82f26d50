"""What the mirror makes of events must be what a dump says."""

import contextlib
import random
import socket

from gbp_lite.agent import system
from gbp_lite.agent.kernel.mirror import Mirror
from tests.support import host, programs

MAC = "02:00:00:00:01:01"
COMMANDS = (
    "ip link add b{n} up type bridge",
    "ip link add p{n} up type veth peer name q{n}",
    "ip link set {link} up",
    "ip link set {link} up",
    "ip link set {link} down",
    "ip link set {link} mtu 14{m}0",
    "ip link set {link} address 02:00:00:00:00:0{m}",
    "ip link set p{n} master b{m}",
    "ip link set p{n} master b{m}",
    "ip link set p{n} nomaster",
    "ip link set q{n} name p{m}",
    "ip link delete {link}",
    "bridge link set dev p{n} isolated on learning off flood off",
    "bridge link set dev p{n} learning on",
    "bridge fdb replace 02:00:00:00:01:0{m} dev p{n} master static",
    "ip address add 10.{n}.0.{m}/24 dev {link} noprefixroute",
    "ip address add fd0{n}::{m}/64 dev {link} noprefixroute nodad",
    "ip -4 address flush dev {link}",
    "ip route replace 10.{m}.0.0/24 dev {link}",
    "ip route replace fd0{m}::/64 dev {link}",
    "ip route append default via 10.{m}.0.9",
    "ip route add blackhole 10.{m}.0.0/24 metric {n}",
    "ip rule add priority {n} fwmark {m} blackhole",
    "ip rule delete priority {n}",
    "tc qdisc replace dev {link} root handle {m}: pfifo",
    "tc qdisc add dev {link} ingress",
    "tc qdisc delete dev {link} root",
    "ip route delete 10.{m}.0.0/24",
    "ip neighbour replace 10.{m}.0.9 lladdr 02:00:00:00:02:0{n} dev {link}",
    "ip neighbour replace fd0{m}::9 lladdr 02:00:00:00:02:0{n} dev {link}",
)


class MirrorTest(host.SandboxTestCase):
    def mirror(self):
        mirror = Mirror()
        self.addCleanup(mirror.close)
        mirror.catch_up()
        return mirror

    def test_events_add_up_to_a_dump_even_when_some_are_lost(self):
        system.run("sh", "-c", "echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode")
        rng, follower, flooded = random.Random(1), self.mirror(), self.mirror()
        flooded._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8000)
        for step in range(400):
            n, m = rng.randint(1, 2), rng.randint(1, 2)
            link = f"{rng.choice('bp')}{n}"
            command = rng.choice(COMMANDS).format(n=n, m=m, link=link)
            with contextlib.suppress(system.HostError):
                system.run(*command.split())
            with contextlib.closing(Mirror()) as fresh:
                fresh.catch_up()
            self.assertCatchesUp(follower, fresh.state, command)
            if step % 50 == 0:
                self.assertCatchesUp(flooded, fresh.state, command)

    def assertCatchesUp(self, mirror, state, command):
        """The kernel announces an IPv6 address a moment after a dump has it."""

        def agrees():
            mirror.catch_up()
            return mirror.state == state

        with contextlib.suppress(AssertionError):
            programs.eventually(agrees)
        self.assertEqual(state, mirror.state, command)

    def test_a_mac_that_moves_leaves_its_port_without_a_word(self):
        follower = self.mirror()
        system.batch(
            ["link add name b type bridge", "link add name p type veth peer name q"]
        )
        for port in "pq":
            system.run("ip", "link", "set", "dev", port, "master", "b")
            system.run("bridge", *f"fdb replace {MAC} dev {port} master static".split())
        follower.catch_up()
        self.assertEqual({follower.state.links["q"].index: {MAC}}, follower.state.macs)
