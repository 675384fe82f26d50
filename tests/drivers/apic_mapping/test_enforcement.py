import itertools

from gbp_lite import exceptions
from tests.drivers.apic_mapping import test_apic
from tests.drivers.apic_mapping.fabric import Fabric
from tests.support import base, policies

load_tests = base.load_tests

SSH, HTTPS = ("tcp", 22), ("tcp", 443)
POLICY = """
external_segments:
  default:
    cidr: 203.0.113.0/24
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
policy_rule_sets: {ssh: {allow: tcp/22}, https: {allow: tcp/443}}
policy_target_groups:
  web: {provides: [ssh, https], targets: [web-1]}
  quarantine: {intra_ptg_allow: false}
external_policies:
  world: {consumes: https, except: [192.0.2.0/24, 203.0.113.0/26]}
  office: {consumes: ssh, cidrs: [198.51.100.0/24], except: [198.51.100.64/26]}
"""


class EnforcementTest(test_apic.ApicTestCase):
    def setUp(self):
        super().setUp()
        self.apply(POLICY)
        self.fabric = Fabric(self.apic)

    def from_outside(self, address):
        source = self.fabric.outside("web", address)
        return self.fabric.passing(source, self.fabric.epg("web"), [SSH, HTTPS])

    def test_an_address_has_the_contracts_of_all_that_stand_for_it(self):
        self.assertEqual(
            [[HTTPS], [SSH, HTTPS], [HTTPS], []],
            [
                self.from_outside(address)
                for address in (
                    "198.18.0.1",
                    "198.51.100.1",
                    "198.51.100.65",
                    "192.0.2.1",
                )
            ],
        )
        epgs = {epg["nameAlias"]: epg for epg in self.apic.find("l3extInstP").values()}
        self.assertEqual({"world", "office.world", "unclaimed"}, epgs.keys())
        world = self.one("external_policy", name="world")
        self.assertEqual(world["id"], epgs["world"]["name"])
        self.delete("external_policy", world)
        self.assertEqual([SSH], self.from_outside("198.51.100.1"))
        self.assertEqual([], self.from_outside("198.51.100.65"))

    def test_neighbours_that_nothing_stands_for_are_in_an_epg_without_contracts(self):
        self.assertIn("unclaimed", self.fabric.outside("web", "203.0.113.63"))
        self.assertEqual([], self.from_outside("203.0.113.63"))
        self.assertEqual([HTTPS], self.from_outside("203.0.113.64"))

    def test_a_closed_group_is_isolated_and_cannot_take_both_sides(self):
        epg = self.fabric.epg("quarantine")
        self.assertEqual([], self.fabric.passing(epg, epg, [SSH]))
        self.apic.tree[epg][1]["pcEnfPref"] = "unenforced"
        self.assertIn("wrong pcEnfPref", self.cli("audit", status=1).out)
        both = POLICY.replace("false}", "false, provides: ssh, consumes: ssh}")
        self.assertIn(
            "cannot both provide and consume rule set 'ssh'",
            self.cli("plan", self.write(both), status=1).err,
        )

    def test_a_target_cannot_move(self):
        self.refused(
            exceptions.PolicyTargetGroupUpdateOfPolicyTargetNotSupported,
            "would keep it in the old EPG",
            self.update,
            "policy_target",
            self.one("policy_target"),
            policy_target_group_id=self.one("policy_target_group", name="quarantine")[
                "id"
            ],
        )

    def test_tags_and_guardrails_cost_the_controller_nothing(self):
        self.apic.requests.clear()
        with self.plugin.transaction(self.admin):
            self.create(
                "guardrail", **{"from": "web", "to": "quarantine", "deny": "any"}
            )
            for kind, resources in self.everything().items():
                self.update(kind, resources[0], tags=["prod"], description="noted")
        self.assertEqual(([], True), (self.apic.requests, self.plugin.sync()))


class OracleTest(test_apic.ApicTestCase):
    def test_the_fabric_passes_what_the_file_allows(self):
        fabric, seen = Fabric(self.apic), set()
        for seed in range(base.size(4, 100)):
            file = test_apic.random_policy(seed)
            self.apply(file, "--prune")
            naive = policies.Naive(file)
            pairs = list(itertools.product(naive.groups, repeat=2))
            for group in naive.groups:
                pairs += naive.pairs(group, "0.0.0.0/0") + naive.pairs(
                    "0.0.0.0/0", group
                )
            for pair in pairs:
                source, destination = (
                    fabric.epg(end)
                    if end in naive.groups
                    else fabric.outside(other, end)
                    for end, other in (pair, pair[::-1])
                )
                passing = fabric.passing(source, destination, policies.PACKETS)
                allowed = [
                    packet for packet in policies.PACKETS if naive.passes(*pair, packet)
                ]
                # Without connections, any UDP may be a reply where all is allowed.
                extra = {protocol for protocol, _ in set(passing) - set(allowed)}
                self.assertLessEqual(extra, {"udp"}, (seed, pair))
                self.assertLessEqual(set(allowed), set(passing), (seed, pair))
                seen.add((set(pair) <= naive.groups.keys(), bool(passing)))
        self.assertEqual(4, len(seen))
