"""What other programs write: OVN's log, and dnsmasq's lease events."""

import ipaddress
import os
import subprocess

from gbp_lite.agent.dhcp import spool
from gbp_lite.drivers.ovn_mapping import denials
from gbp_lite.model import values
from tests.drivers.ovn_mapping.test_denials import line
from tests.fuzz.fuzzing import fuzz
from tests.support import base
from tests.support.traffic import brief

MAC = "fa:16:3e:00:00:01"
ADDRESSES = ("10.0.0.2", "10.0.0.30", "fd00::2")


def lines(**given):
    tcp = line(**given)
    six = tcp.replace("nw_src=10.0.0.2", "ipv6_src=fd00::2")
    six = six.replace("nw_dst=10.0.1.2", "ipv6_dst=fd00:1::2")
    return (
        tcp,
        tcp.replace("from-lport: tcp", "to-lport: udp"),
        tcp.replace(": tcp,", ": ip,nw_proto=47,"),
        six.replace(": tcp,", ": icmp6,icmp_type=128,"),
        six.replace(": tcp,", ": tcp6,"),
        line(**given | {"time": "9999-12-31T23:59:59.999-01:00"}),
        line(**given | {"time": "0001-01-01T00:00:00.000Z"}),
    )


class OvnLogTest(base.PluginTestCase):
    @fuzz(3000, 100_000, batch=500)
    def test_a_line(self, damage):
        if denial := denials.parse(damage.text(*lines())):
            self.assertIn(denial.port, range(1 << 16))
            self.assertIn(denial.protocol, range(1 << 8))
            ends = denial.source, denial.destination
            self.assertEqual(ends, tuple(map(values.ADDRESS.parse, ends)))
            self.assertEqual(
                1, len({ipaddress.ip_address(end).version for end in ends})
            )

    def test_what_no_packet_has(self):
        six = line().replace("nw_src=10.0.0.2", "ipv6_src=fd00::2")
        for text in (
            six,
            six.replace("nw_dst=10.0.1.2", "ipv6_dst=fd00:1::2%\x1b"),
            line(time="9999-12-31T23:59:59.999-01:00"),
        ):
            self.assertIsNone(denials.parse(text), text)

    def test_a_log_as_an_editor_saves_it(self):
        self.apply("policy_target_groups: {a: , b: }")
        id = self.one("l3_policy")["id"]
        text = f"\ufeff{line(id, port=1)}\r\n{line(id, port=2)}"
        result = self.cli("flows", "--ovn-log", self.write(text), "-f", "json")
        self.assertEqual(["tcp/1"], [key[-5:] for key in brief(result.json["flows"])])
        self.assertIn("has no line end, so it is not counted", result.err + result.out)

    @fuzz(2, 30)
    def test_damage_hides_no_sound_line(self, damage):
        self.apply("policy_target_groups: {a: {targets: a1}, b: {targets: b1}}")
        id = self.one("l3_policy")["id"]
        mac = self.one("port", name="pt_a1")["mac_address"]
        damaged = [damage.bytes(*lines(id=id)) for _ in range(100)]
        sound = line(id, mac=mac, port=4).encode()
        log = self.write(b"\n".join([sound, *damaged, sound, b""]), "ovn.log")
        found = self.cli("flows", "--ovn-log", log, "-f", "json").json["flows"]
        self.assertEqual(2, brief(found)["denied a1 b1 tcp/4"])
        self.assertIn("tcp/4", self.cli("flows", "--ovn-log", log).out)


class LeaseTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.spool = spool.Spool(self.directory)
        self.addCleanup(self.spool.close)

    def assertSound(self, holders):
        for address, mac in holders.items():
            self.assertEqual(address, values.ADDRESS.parse(address))
            self.assertEqual(mac, mac and values.MAC.parse(mac))

    @fuzz(200, 4000, batch=50)
    def test_the_spool_and_the_pipe(self, damage):
        self.spool.prepare({"192.0.2.1": MAC}, 60)
        name = damage.choice([*ADDRESSES, ascii(damage.text(*ADDRESSES))[1:-1][:200]])
        path = self.directory / "spool" / f"{name.replace('/', '')}"
        if not path.exists():
            path.write_bytes(damage.bytes(f"{MAC}\n", "-" * 17))
        news = damage.bytes(*ADDRESSES)[:4000]
        os.write(self.spool.fileno(), news + b"\n192.0.2.1\n")
        for holders in (self.spool.news(), spool.leases(self.directory)):
            self.assertSound(holders)
            self.assertEqual(MAC, holders["192.0.2.1"])

    @fuzz(40, 1000, batch=20)
    def test_the_script(self, damage):
        environment = self.spool.prepare({}, 60)
        event = [damage.choice(("add", "old", "del")), MAC, ADDRESSES[0]]
        position = damage.randrange(3)
        event[position] = damage.bytes(event[position]).replace(b"\0", b"")
        subprocess.run([spool.BRIDGE, *event], env=environment, capture_output=True)
        news = self.spool.news()
        self.assertSound(news)
        self.assertEqual(spool.leases(self.directory), news)
        self.assertEqual({"leased", "news", "spool"}, set(os.listdir(self.directory)))
