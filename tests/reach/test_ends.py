"""What ``why`` and expectations say about CIDRs, patterns, tags and closed groups."""

import json

from gbp_lite import exceptions
from tests.support import base

ASKER = base.member("default")
POLICY = """
external_segments:
  default: {cidr: 203.0.113.0/24, port_address_translation: true,
            external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]}
external_policies:
  vpn: {consumes: ssh}
  office: {cidrs: 192.0.2.0/25, except: 192.0.2.64/27, consumes: sql}
policy_rule_sets:
  ssh: {allow: tcp/22}
  sql: {allow: tcp/5432}
  gossip: {allow: udp/7946}
policy_target_groups:
  app: {tags: prod, provides: ssh, consumes: sql, targets: [app-1, app-2]}
  prod-db: {tags: prod, provides: sql, targets: db-1}
  test-db: {tags: test}
  cells: {intra_ptg_allow: false, provides: gossip, consumes: gossip,
          targets: [cell-1, cell-2]}
"""


class EndsTestCase(base.PluginTestCase):
    def assertAnswer(self, question, verdict, *lines, by=None):
        """Each of ``lines`` is part of a reason or remark. Returns the answer."""
        answer = self.plugin.why(by or ASKER, *question.split())
        self.assertEqual(verdict, answer["verdict"], (question, answer))
        for line in lines:
            self.assertIn(line, "\n".join(answer["reasons"] + answer["remarks"]) + "\n")
        return answer


class WordingTest(EndsTestCase):
    def setUp(self):
        super().setUp()
        self.apply(POLICY)

    def test_the_ranges_that_are_really_open_are_printed(self):
        everything = "external policy 'vpn' stands for 0.0.0.0/0 except 10.0.0.0/8\n"
        for ends in ("vpn app", "198.18.0.9 app", "198.18.0.0/16 app", "vpn a*"):
            self.assertAnswer(f"{ends} tcp/22", "allowed", everything)
        self.assertAnswer(
            "office prod-db tcp/5432",
            "allowed",
            "'office' stands for 192.0.2.0/26, 192.0.2.96/27\n",
        )
        self.assertAnswer(
            "192.0.2.0/25 prod-db tcp/5432",
            "partly allowed",
            "allowed for 192.0.2.0/26, 192.0.2.96/27: 'prod-db' provides",
            "denied for 192.0.2.64/27: ",
            "'office' has a rule set for this, but its except leaves out 192.0.2.64/27",
        )
        self.assertAnswer(
            "192.0.2.200 prod-db tcp/5432", "denied", "its cidrs are only 192.0.2.0/25"
        )
        self.assertAnswer("::/0 app tcp/22", "denied", "has a route to ::/0")
        self.cli("set", "external_policy", "vpn", "cidrs=198.18.0.0/16")
        self.assertAnswer(
            "198.18.0.0/15 app tcp/22",
            "partly allowed",
            "denied for 198.19.0.0/16: no external policy covers 198.19.0.0/16",
        )

    def test_a_wide_cidr_says_that_it_leaves_the_groups_out(self):
        remark = "this leaves out 10.0.0.0/8, which is inside L3 policy 'default'"
        self.assertAnswer("app 0.0.0.0/0 tcp/5432", "denied", remark)
        answer = self.assertAnswer("app 128.0.0.0/1 tcp/5432", "denied")
        self.assertEqual([], answer["remarks"])

    def test_patterns_count_pairs_of_different_groups(self):
        self.assertAnswer(
            "app *-db tcp/5432",
            "partly allowed",
            "2 pairs: 1 allowed, 1 denied",
            "allowed for app -> prod-db: ",
            "denied for app -> test-db: ",
        )
        self.assertAnswer("tag:prod tag:prod icmp", "denied", "2 pairs: 2 denied")
        self.assertAnswer("app-1 tag:prod tcp/5432", "allowed", "1 pair: 1 allowed")

    def test_bad_ends_and_ends_without_a_pair_are_refused_everywhere(self):
        outside_too = "so the other end must be a group, a target or a pattern"
        cases = {
            "192.0.2.1/24 app": "host bits set; did you mean 192.0.2.0/24?",
            "192.0.2.0/33 app": "is not a CIDR",
            "192.0.2.0/24,198.18.0.0/15 app": "is not a CIDR",
            "tag: app": "no group that matches 'tag:'",
            "tag:prd app": "did you mean 'tag:prod'?",
            "[z-a] app": "no group that matches '[z-a]'",
            "APP* prod-db": "no group that matches 'APP*'",
            # These would match only targets, and only an external policy.
            "app-? prod-db": "no group that matches 'app-?'",
            "vp? app": "no group that matches 'vp?'",
            "tag:test test-db": "no pair of different groups",
            "tag:test t*": "no pair of different groups",
            "a* 10.0.0.2": "no pair of different groups",
            "10.0.0.0/24 prod-db": "no outside address in 10.0.0.0/24",
            "10.0.0.2/32 *": "no outside address in 10.0.0.2/32",
            "10.0.0.0/24 10.0.2.0/24": outside_too,
            "vpn 10.0.0.0/24": outside_too,
            "192.0.2.7 0.0.0.0/0": outside_too,
        }
        expect = []
        for ends, words in cases.items():
            for source, destination in (ends.split(), ends.split()[::-1]):
                question = ASKER, source, destination, "any"
                error = exceptions.GroupPolicyError
                self.refused(error, words, self.plugin.why, *question)
            expect.append({"from": source, "to": destination, "deny": "any"})
        text = "".join(f"\n- {json.dumps(entry)}" for entry in expect)
        errors = self.apply(f"expect:{text}", status=1).err
        for words in cases.values():
            self.assertIn(words, errors)
        self.assertEqual(len(cases), errors.count("policy.yaml:"))

    def test_an_unmet_expectation_names_a_pair_at_fault(self):
        for verb, words in (
            ("allow", "denied for app -> test-db"),
            ("deny", "allowed for app -> prod-db"),
        ):
            expect = f"expect: [{{from: app, to: '*-db', {verb}: tcp/5432}}]"
            error = self.apply(expect, status=1).err
            self.assertIn(words, error)
            self.assertIn("(2 pairs: 1 allowed, 1 denied)", error)

    def test_an_exact_name_wins(self):
        for name in ("*-db", "tag:prod", "192.0.2.0/24"):
            self.group(name, by=ASKER)
            self.assertAnswer(f"app {name} tcp/5432", "denied", f"{name!r} does not")
            self.assertEqual([], self.plugin.matrix(ASKER, group=name))

    def test_a_closed_group_needs_a_rule_set_on_both_sides(self):
        closed = "group 'cells' is closed (intra_ptg_allow is false)"
        for ends in ("cells cells", "cell-1 cell-2"):
            self.assertAnswer(f"{ends} udp/7946", "allowed", closed, "'gossip'")
            self.assertAnswer(f"{ends} udp", "partly allowed", closed)
            self.assertAnswer(f"{ends} icmp", "denied", closed)
        self.cli("set", "group", "cells", "consumes=")
        self.assertAnswer("cell-1 cell-2 udp/7946", "denied", closed)

    def test_a_moved_target_has_its_new_groups_rules_and_its_old_gateway(self):
        self.cli("set", "target", "app-1", "policy_target_group=cells")
        for moved in ("app-1", "10.0.0.2"):
            self.assertAnswer(f"{moved} prod-db tcp/5432", "denied")
            self.assertAnswer(f"app-2 {moved} any", "denied")
            self.assertAnswer(f"vpn {moved} tcp/22", "denied")
            self.assertAnswer(f"{moved} cell-1 udp/7946", "allowed")
        self.assertAnswer("app-1 10.0.0.1 udp/53", "allowed", "keeps the gateway")
        self.assertAnswer("app-1 10.0.1.1 udp/53", "denied")
        self.assertAnswer("cells 10.0.0.1 udp/53", "partly allowed", "only some of")
        self.assertAnswer(
            "* 10.0.0.1 udp/53",
            "partly allowed",
            "4 pairs: 1 allowed, 1 partly allowed, 2 denied",
        )

    def test_the_matrix_and_graph_take_patterns_and_show_closed_groups(self):
        self.assertEqual(
            [{"from": "cells", "to": "cells", "allow": ["udp/7946"], "closed": True}],
            self.plugin.matrix(ASKER, group="[ct]*"),
        )
        drawn = self.cli("graph", "--group", "cells").out
        self.assertIn('n0 [label="cells\\n(closed)", peripheries=2]', drawn)
        self.assertIn('n0 -> n0 [label="udp/7946"]', drawn)
        error = self.cli("matrix", "--group", "192.0.2.0/24", status=1).err
        self.assertIn("is no group or external policy", error)


TWO_ROUTERS = """
external_segments:
  default: {cidr: 203.0.113.0/24, port_address_translation: true,
            external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies: {far: {ip_pool: "172.20.0.0/16, fd00:20::/48", ip_version: 46}}
l2_policies: {far: {l3_policy: far}}
policy_rule_sets: {out: {allow: tcp/80}, in: {allow: tcp/80}}
external_policies:
  world: {provides: out}
  known: {cidrs: [203.0.113.0/25, 172.20.0.0/24], consumes: in}
policy_target_groups:
  server: {provides: in, targets: server-1, network_service_policy: floating}
  c1: {l2_policy: far, consumes: out, targets: c1-1}
  c2: {l2_policy: far, consumes: out}
  c3: {l2_policy: far, consumes: out, targets: c3-1, network_service_policy: floating}
  c4: {l2_policy: far}
"""


class FloatingAddressTest(EndsTestCase):
    def floating(self):
        port_id = self.one("policy_target", name="server-1")["port_id"]
        return self.one("floatingip", port_id=port_id)["floating_ip_address"]

    def test_each_group_of_a_pattern_arrives_by_the_address_it_is_seen_by(self):
        for source_nat, tally in (
            ("true", "4 pairs: 2 allowed, 2 denied"),
            ("false", "4 pairs: 1 allowed, 3 denied"),
        ):
            self.start()
            self.apply(TWO_ROUTERS.replace("true", source_nat))
            self.assertAnswer(f"c? {self.floating()} tcp/80", "partly allowed", tally)

    def test_groups_behind_one_source_nat_cost_no_more_statements(self):
        counts = []
        self.apply(TWO_ROUTERS)
        for size in (2, 8):
            group = {"l2_policy": "far", "consumes": "out"}
            self.apply({"policy_target_groups": {f"g{n}": group for n in range(size)}})
            question = f"g* {self.floating()} tcp/80"
            with self.statements() as seen:
                self.assertAnswer(question, "allowed", f"{size} allowed")
            counts.append(len(seen))
        self.assertEqual(*counts)

    def test_a_target_without_an_ipv4_address_does_not_reach_one(self):
        self.apply(TWO_ROUTERS.replace("true", "false"))
        self.cli("set", "port", "pt_c1-1", "fixed_ips=fd00:20::9")
        self.assertAnswer(f"c1-1 {self.floating()} tcp/80", "denied", "no IPv4")
        self.assertAnswer("c1-1 192.0.2.0/24 tcp/80", "denied", "no IPv4")


OTHERS = """
project: other
external_segments:
  default: {shared: true, cidr: 203.0.113.0/24,
            external_routes: [{destination: 0.0.0.0/0}]}
l3_policies: {common: {shared: true, ip_pool: 172.20.0.0/16}}
l2_policies: {common: {shared: true, l3_policy: common}}
policy_rule_sets:
  web: {shared: true, allow: tcp/443}
  secret-set: {allow: tcp/22}
external_policies:
  secret-partner: {cidrs: 192.0.2.0/25, consumes: [web, secret-set]}
  secret-idle: {cidrs: 192.0.2.224/27, provides: secret-set}
policy_target_groups:
  secret-db: {tags: [prod, secret-tag], l2_policy: common, consumes: web,
              provides: secret-set, intra_ptg_allow: false, targets: secret-1}
  shared-db: {tags: prod, shared: true, l2_policy: common, provides: web}
"""
OWN = """
project: mine
policy_target_groups:
  site: {tags: prod, provides: web}
  my-db: {tags: prod}
"""


class PrivacyTest(EndsTestCase):
    def setUp(self):
        super().setUp()
        self.apply(OTHERS)
        self.apply(OWN)
        self.viewer = base.member("mine")

    def test_patterns_match_only_the_projects_own_groups(self):
        admin = base.RequestContext(project_id="mine", is_admin=True)
        for asker in (self.viewer, admin):
            for end in ("*-db", "tag:prod"):
                self.assertAnswer(f"{end} site tcp/443", "denied", "1 pair", by=asker)
            question = self.plugin.why, asker, "tag:secret-ta", "site", "any"
            error = self.refused(exceptions.GbpResourceNotFound, "no group", *question)
            self.assertNotIn("secret-tag", str(error))

    def test_a_viewer_gets_the_true_verdict_without_private_names(self):
        admin = base.RequestContext(project_id="mine", is_admin=True)
        (address,) = self.addresses(self.one("policy_target"))
        told, verdicts = [self.plugin.matrix(self.viewer)], set()
        for far in ("192.0.2.0/24", "192.0.2.5", "192.0.2.200", address):
            for ends in ((far, "site"), (far, "*"), (far, "shared-db")):
                whole = self.plugin.why(admin, *ends, "tcp/443")
                told.append(self.plugin.why(self.viewer, *ends, "tcp/443"))
                self.assertEqual(whole["verdict"], told[-1]["verdict"], ends)
                verdicts.add(whole["verdict"])
        self.assertEqual(3, len(verdicts))
        self.assertIn("(private)", str(told))
        self.assertNotIn("secret", str(told))
        self.assertNotIn("192.0.2.224", str(told))
