"""The log of denials: its ACLs, its lines, and real packets."""

import random

from hypothesis import given, settings

from gbp_lite.drivers.ovn_mapping import denials
from tests.drivers.ovn_mapping import case
from tests.support import base, policies
from tests.support.traffic import brief

ID = "86fdec72-c6bb-4596-9357-c52f7440418f"
LINE = (
    '{time}|00012|acl_log(ovn_pinctrl0)|INFO|name="gbp:{id}", verdict=drop, '
    "severity=info, direction=from-lport: tcp,vlan_tci=0x0000,dl_src={mac},"
    "dl_dst=fa:16:3e:00:00:02,nw_src=10.0.0.2,nw_dst=10.0.1.2,nw_tos=0,nw_ecn=0,"
    "nw_ttl=64,nw_frag=no,tp_src=40000,tp_dst={port},tcp_flags=syn"
)


def line(id=ID, time="2030-01-31T12:00:00.123Z", mac="fa:16:3e:00:00:01", port=22):
    return LINE.format(id=id, time=time, mac=mac, port=port)


class ParsingTest(base.TestCase):
    def test_only_what_could_open_a_connection_counts(self):
        self.assertEqual(("10.0.0.2", "10.0.1.2", 6, 22), denials.parse(line())[4:])
        for old, new in (
            ("=syn", "=syn|ack"),
            ("=syn", "=psh|ack"),
            ("gbp:", "neutron-"),
            ("tp_dst=22", "tp_dst=65536"),
            ("nw_dst=10.0.1.2", "nw_dst=224.0.0.251"),
            ("2030-01", "2030-13"),
        ):
            self.assertIsNone(denials.parse(line().replace(old, new)), new)

    @settings(max_examples=base.size(200, 5000))
    @given(policies.SEEDS)
    def test_a_damaged_line_is_read_or_passed_over(self, seed):
        rng, text = random.Random(seed), list(line())
        for _ in range(rng.randint(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(["", *"09,=|:.-%\0\u0663"])
        found = denials.parse("".join(text))
        self.assertTrue(found is None or 0 <= found.port < 65536)


class LogTest(base.PluginTestCase):
    def test_an_address_gets_no_name_that_it_did_not_have_then(self):
        self.apply("policy_target_groups: {a: {targets: a1}, b: {targets: b1}}")
        id, mac = (
            self.one("l3_policy")["id"],
            self.one("port", name="pt_a1")["mac_address"],
        )
        lines = [
            line(id, "2020-01-01T00:00:00.000Z", mac, 1),
            line(id, port=2),
            line(ID, mac=mac, port=3),
            "\0" * 10000,
            *[line(id, mac=mac, port=4)] * 2,
            line(id, mac=mac, port=56)[:-15],
        ]
        log = self.write("\n".join(lines), "ovn-controller.log")
        self.assertEqual(
            {
                "denied 10.0.0.2 10.0.1.2 tcp/1": 1,
                "denied 10.0.0.2 b1 tcp/2": 1,
                "denied a1 b1 tcp/4": 2,
            },
            brief(self.cli("flows", "--ovn-log", log, "-f", "json").json["flows"]),
        )
        self.assertIn(
            "not a regular", self.cli("flows", "--ovn-log", "/", status=1).err
        )
        both = self.cli("flows", "--ovn-log", log, "--ovn-log", self.write("a: b\n"))
        self.assertIn("tcp/4", both.out)
        self.assertEqual(1, both.err.count("no line of ovn-controller's"))


class OptionTest(case.OvnTestCase):
    def test_it_comes_and_goes_with_a_repair(self):
        self.target(self.group())
        self.assertInStep()
        for rate, meters in ((20, 1), (0, 0)):
            self.restart(
                ovn_mapping=self.settings["ovn_mapping"] | {"log_denials": rate}
            )
            self.group(f"at {rate}")
            self.assertNotEqual([], self.plugin.audit(repair=True))
            self.assertInStep()
            self.assertEqual(meters, self.central.nbctl("meter-list").count("20 pktps"))
            logged = self.central.nbctl(
                "--bare", "--columns=name", "find", "ACL", "log=true"
            )
            self.assertEqual(4 * meters, logged.count("gbp:"))

    def test_audit_mode_is_refused(self):
        file = "policy_target_groups: {a: {enforcement: audit}}"
        self.assertIn("ovn_mapping: enforcement: audit", self.apply(file, status=1).err)
