"""The lab on address ranges and closed groups."""

import ipaddress
import json

from gbp_lite.lab import stand_ins
from gbp_lite.topology import Topology
from tests.lab import test_lab
from tests.support import base

load_tests = base.load_tests

COMPANY = str(base.ROOT / "etc/examples/company.yaml")
SMALL = """
external_segments:
  default: {cidr: 203.0.113.0/24, external_routes: {destination: 0.0.0.0/0}}
external_policies: {office: {cidrs: [192.0.2.16/28], consumes: login}}
policy_rule_sets: {login: {allow: tcp/22}}
policy_target_groups: {shut: {intra_ptg_allow: false, provides: login}}
"""
# The driver is given a range that is one address too wide, and an open group.
MISLEAD = """
import dataclasses, sys
from gbp_lite.cli.main import main
from gbp_lite.drivers.ovn_mapping import render
from gbp_lite.topology import grants

def misled(owner, topology, real=render.Filters, **options):
    opened = [dataclasses.replace(g, intra_ptg_allow=True) for g in topology.groups]
    wider = [
        dataclasses.replace(part, cidrs=(*part.cidrs, "192.0.2.32/32"))
        for part in topology.outside
    ]
    more = (*topology.grants, *grants._by_membership(opened))
    wrong = dataclasses.replace(topology, outside=wider, grants=more)
    return real(owner, wrong, **options)

render.Filters = misled
sys.exit(main())
"""


class CompanyTest(test_lab.Lab):
    scenarios = [(name, {"backend": name}) for name in ("linux", "ovn")]

    def test_the_example(self):
        if self.backend == "ovn":
            test_lab.require_ovn()
        pairs = json.loads(self.lab(COMPANY, "--backend", self.backend, "-f", "json"))
        passed = {(pair["from"], pair["to"]): pair["passed"] for pair in pairs}
        expected = {
            ("172.19.255.255", "bastion-1"): [],
            ("172.20.0.0", "bastion-1"): ["tcp/22"],
            ("172.20.3.255", "bastion-1"): ["tcp/22"],
            ("172.20.4.0", "bastion-1"): [],
            ("192.0.2.10", "bastion-1"): [],
            ("api-1", "192.0.2.191"): ["tcp/443"],
            ("api-1", "192.0.2.192"): [],
            ("api-1", "192.168.250.1"): [],
            ("suspect-1", "suspect-2"): [],
        }
        self.assertEqual(expected, {pair: passed[pair] for pair in expected})
        self.assertIn("icmp", passed["db-1", "prod-db-mate"])
        # The table says "everything" of these, which holds only in 8 open groups.
        all_open = [pair for pair in pairs if len(pair["passed"]) == pair["probes"]]
        self.assertEqual(2 * 8, len(all_open))


class FaultTest(test_lab.Lab):
    def test_a_range_that_is_too_wide_and_a_group_that_is_open_are_reported(self):
        test_lab.require_ovn()
        argv = (self.write(SMALL), "--backend", "ovn", "-f", "json")
        pairs = json.loads(self.lab(*argv, program=("-c", MISLEAD), status=1))
        self.assertCountEqual(
            [
                ("192.0.2.32", "shut-probe"),
                ("shut-mate", "shut-probe"),
                ("shut-probe", "shut-mate"),
            ],
            [(pair["from"], pair["to"]) for pair in pairs if pair["disagreements"]],
        )


class StandInsTest(base.PluginTestCase):
    def test_their_number_does_not_grow_with_the_cidrs(self):
        self.apply(SMALL)
        blocks = list(ipaddress.ip_network("198.18.0.0/19").subnets(new_prefix=29))
        cidrs = list(map(str, blocks[::2]))
        office = self.update(
            "external_policy", self.one("external_policy"), cidrs=cidrs
        )
        router = Topology.of(self.service, self.one("l3_policy")["id"])
        chosen = stand_ins.choose(router, router.uplinks[0], [office], [], [])
        self.assertLess(len(chosen.main + chosen.extra), 40)
        outermost = {"198.17.255.255", "198.18.0.0", "198.18.31.247", "198.18.31.248"}
        self.assertLess(outermost, set(chosen.extra))
