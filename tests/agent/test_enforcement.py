import fcntl
import os
import pathlib
import re
import select
import socket
import struct
import subprocess

from gbp_lite.agent import system
from gbp_lite.lab import probes
from tests.support import host, programs
from tests.support.host import ADDRESSES, Connection, Streams, ip


def arp(operation, mac, sender, wanted):
    own = bytes.fromhex(mac.replace(":", ""))
    body = (
        struct.pack("!HHBBH", 1, 0x800, 6, 4, operation)
        + own
        + socket.inet_aton(sender)
        + bytes(6)
        + socket.inet_aton(wanted)
    )
    return b"\xff" * 6 + own + b"\x08\x06" + body


class EnforcementTest(host.HostTestCase):
    def test_default_deny_and_revocation_in_both_families(self):
        cut, kept = [], []
        for version in (0, 1):
            self.assertPasses("a1", "b1", 85, version=version)
            for client, server, port in (
                ("a1", "b1", 91),
                ("a1", "b1", 336),
                ("b1", "a1", 80),
            ):
                self.assertBlocked(client, server, port, version=version)
            self.assertBlocked("a1", "b1", protocol="icmp", version=version)
            cut.append(Connection(self, "a1", "b1", version=version))
            kept.append(Connection(self, "a1", "a2", 22, version=version))
        self.set("rule", "tcp/80-90", "enabled=false")
        self.assertTrue(all(connection.is_cut() for connection in cut))
        self.assertTrue(all(connection.works() for connection in kept))
        self.set("port", "pt_a2", "admin_state_up=false")
        self.assertTrue(kept[0].is_cut())

    def test_no_packet_is_misjudged_while_the_ruleset_changes(self):
        for version in (0, 1):
            self.assertPasses("a1", "b1", protocol="udp", version=version)
            self.assertPasses("a1", "a2", protocol="udp", version=version)
        both = "{provides: http, consumes: http}"
        crowd = "".join(f"  c{n}: {both}\n" for n in range(5))
        # With the crowd, the grant's sides are broad, and it is found another way.
        crowded = host.POLICY.replace("  b: {", crowd + "  b: {")
        ways = ("a1", "b1", 80), ("a1", "a2", 7), ("a1", "b1", 81), ("b1", "a1", 80)
        with Streams(self, *ways) as streams:
            for number in range(6):
                self.set("classifier", "tcp/80-90", f"port_range={80 + number}")
                self.apply(host.POLICY if number % 2 else crowded, "--prune", "--wait")
            self.stop_agent()
            self.apply(crowded)
            self.start_agent()
        self.assertIn("bring the filter up to date", self.deeds()[0][1])
        # Rarely, the kernel judges a packet that meets a commit by the old chains and
        # the new maps. An allowed one is lost if its pair moves between maps just then.
        self.assertEqual([streams.sent] * 4 + [0] * 4, streams.received)

    def test_port_53_is_open_just_where_why_says(self):
        ipv4 = self.one("subnet", cidr="10.0.1.0/24")["id"]
        self.set("subnet", ipv4, "dns_nameservers=10.0.0.2,10.0.0.1")
        for address, is_open in (
            ("10.0.1.1", True),
            ("10.0.0.1", False),
            ("203.0.113.2", False),
        ):
            with system.inside(host.netns("b1")), socket.socket() as client:
                client.settimeout(host.PATIENCE_SECONDS if is_open else 0.4)
                self.assertEqual(
                    is_open, client.connect_ex((address, 53)) == 0, address
                )
        self.assertPasses("b1", "a1", 53, "udp")
        self.assertBlocked("b1", "a2", 53, "udp")
        for address, status in (
            ("10.0.1.1", 0),
            ("10.0.0.1", 1),
            ("203.0.113.2", 1),
            ("a1", 0),
            ("a2", 1),
        ):
            self.cli("why", "b1", address, "tcp/53", status=status)

    def test_a_target_cannot_use_anothers_address_or_mac(self):
        macs = {
            name: self.one("port", name=f"pt_{name}")["mac_address"]
            for name in ("a1", "a2")
        }
        ip(
            "a2",
            "address add 10.0.0.2/32 dev eth0",
            "address add fd00::2/128 dev eth0 nodad",
        )
        for version in (0, 1):
            self.assertPasses("a2", "b1", protocol="udp", version=version)
            self.assertBlocked(
                "a2",
                "b1",
                protocol="udp",
                version=version,
                source=ADDRESSES["a1"][version],
            )
        for operation in (1, 2):
            self.raw("a2").send(arp(operation, macs["a2"], "10.0.0.2", "10.0.0.1"))
        self.assertPasses("a1", "b1")
        gateway = self.one("port", name="if_a")["mac_address"]
        ip(
            "a2",
            f"link set eth0 address {macs['a1']}",
            f"neighbour replace 10.0.0.1 lladdr {gateway} dev eth0",
        )
        for source in ("10.0.0.2", "10.0.0.3"):
            self.assertBlocked("a2", "b1", protocol="udp", source=source)
        ip(
            "outside",
            "address add 10.0.0.2 dev eth0",
            "route add 10.0.1.0/24 via 203.0.113.2",
        )
        self.assertPasses("outside", "b1", protocol="udp")
        self.assertBlocked("outside", "b1", protocol="udp", source="10.0.0.2")

    def test_projects_with_the_same_pool_stay_apart(self):
        self.apply(
            "project: twin\npolicy_target_groups: {a: {targets: a1}, b: {targets: b1}}"
        )
        for name in ("a1", "b1"):
            self.attach(name, name=f"twin-{name}", project="twin")
            ADDRESSES[f"twin-{name}"] = ADDRESSES[name]
        self.assertPasses("a1", "b1")
        for client, server in (
            ("twin-a1", "twin-b1"),
            ("twin-a1", "b1"),
            ("a1", "twin-b1"),
        ):
            self.assertBlocked(client, server, protocol="udp")

    def watch_links(self, name):
        """Returns the file that gets a namespace's link events from now on."""
        heard = self.directory / "links"
        with heard.open("w") as output:
            argv = [system.path_of("ip"), "-n", name, "monitor", "link"]
            self.addCleanup(subprocess.Popen(argv, stdout=output).kill)

        def is_listening():
            ip(name, "link set lo up", "link set lo down")
            return heard.read_text()

        programs.eventually(is_listening, "ip monitor")
        return heard

    def test_a_port_is_never_up_before_its_filter(self):
        self.stop_agent()
        broken = self.directory / "broken"
        self.start_agent(
            "import os; from gbp_lite.agent import system\n"
            "real = system.run\n"
            "def run(program, *args, **kwargs):\n"
            f"    if program == 'nft' and os.path.exists('{broken}'):\n"
            "        raise system.HostError('nft refuses')\n"
            "    return real(program, *args, **kwargs)\n"
            "system.run = run"
        )
        self.target(
            self.one("policy_target_group", name="b"), "b2", project_id="default"
        )
        self.settle()
        broken.touch()
        system.run("ip", "netns", "add", "b2")
        heard = self.watch_links("b2")
        self.assertIn(
            "nft refuses", self.cli("attach", "b2", "--netns", "b2", status=1).err
        )
        programs.eventually(lambda: re.search("Deleted.*eth0", heard.read_text()))
        events = [line for line in heard.read_text().splitlines() if "eth0" in line]
        self.assertTrue(events)
        self.assertFalse([line for line in events if "LOWER_UP" in line])

    def test_floating_addresses(self):
        for group in "ab":
            self.set("group", group, "network_service_policy=floating")
        floating = self.one("floatingip", fixed_ip_address="10.0.1.2")[
            "floating_ip_address"
        ]
        inbound, outbound = (
            Connection(self, "outside", "b1", via=floating),
            Connection(self, "b1", "outside"),
        )
        self.assertEqual(
            (host.OUTSIDE, floating), (inbound.seen_from, outbound.seen_from)
        )
        others = [
            Connection(self, "a1", "outside", 81),
            Connection(self, "a1", "b1", 82),
            Connection(self, "a1", "b1", 83, via=floating),
        ]
        self.assertEqual(["10.0.0.2"] * 2, [other.seen_from for other in others[1:]])
        self.set("group", "b", "network_service_policy=")
        self.assertTrue(
            inbound.is_cut()
            and outbound.is_cut()
            and others[0].works()
            and others[1].works()
        )
        self.assertEqual("203.0.113.2", Connection(self, "b1", "outside", 84).seen_from)

    def test_inside_traffic_is_not_translated(self):
        for source_nat in ("true", "false"):
            policy = host.POLICY.replace(
                "translation: true", f"translation: {source_nat}"
            )
            self.apply(
                policy.replace(
                    "[a1, a2]", "[a1, a2], network_service_policy: floating"
                ),
                "--wait",
            )
            for name in ("a1", "a2"):
                self.cli("attach", name, "--netns", name)
            with probes.open_socket(host.netns("a1"), "icmp", "10.0.0.2") as watcher:
                self.assertPasses("a1", "a2", protocol="icmp")
                self.assertEqual("10.0.0.3", watcher.recvfrom(200)[1][0])
            self.apply("version: 1", "--prune", "--wait")


class WorkloadsTest(host.HostTestCase):
    attached = ("b1",)

    def test_a_container_comes_and_goes(self):
        container = subprocess.Popen(["unshare", "--net", "sleep", "600"])
        namespace = pathlib.Path(f"/proc/{container.pid}/ns/net")
        programs.eventually(lambda: not namespace.samefile("/proc/self/ns/net"))
        ADDRESSES[namespace] = ADDRESSES["a1"]
        for leave in (["detach", "a1"], ["delete", "target", "a1"]):
            self.cli("attach", "a1", "--pid", container.pid)
            self.assertTrue(self.one("port", name="pt_a1")["plugged"])
            self.assertPasses(namespace, "b1")
            self.assertIn(
                "already has an eth0",
                self.cli("attach", "a2", "--netns", namespace, status=1).err,
            )
            self.cli(*leave)
            self.settle()
            self.assertNotIn("eth0", ip(namespace, "link show"))
            self.assertEqual([], self.list("port", name="pt_a1", plugged=True))
        for flags, words in (
            (["--pid", 1], "of its own"),
            (["--netns", "absent"], "not a network namespace"),
        ):
            self.assertIn(words, self.cli("attach", "a2", *flags, status=1).err)
        self.stop_agent()
        self.assertIn(
            "no agent is running",
            self.cli("attach", "a2", "--netns", namespace, status=1).err,
        )

    def test_a_tap_reaches_the_router_and_goes_with_its_target(self):
        if not os.access("/dev/net/tun", os.W_OK):
            programs.unavailable("/dev/net/tun cannot be opened")
        port = self.one("port", name="pt_a1")
        self.cli("attach", "a1", "--tap")
        (name,) = [name for name in host.links() if name.startswith("gbt")]
        with open("/dev/net/tun", "r+b", buffering=0) as tap:
            fcntl.ioctl(tap, 0x400454CA, struct.pack("16sH", name.encode(), 0x1002))

            def answered():
                tap.write(arp(1, port["mac_address"], "10.0.0.2", "10.0.0.1"))
                return (
                    select.select([tap], [], [], 0.2)[0]
                    and (frame := tap.read(2000))[20:22] == b"\0\2"
                    and frame
                )

            self.assertEqual(
                self.one("port", name="if_a")["mac_address"],
                programs.eventually(answered)[6:12].hex(":"),
            )
        self.cli("delete", "target", "a1")
        self.settle()
        self.assertNotIn(name, host.links())
