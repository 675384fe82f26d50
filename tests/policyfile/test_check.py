import contextlib

from tests.support import base

POLICY = """\
external_segments: {default: {cidr: 203.0.113.0/24}}
policy_rule_sets:
  wide: {allow: [tcp/80, tcp/1-1000]}
  unwanted: {allow: icmp}
  child: {allow: tcp/23}
  parent: {child_policy_rule_sets: child}
policy_target_groups:
  web: {provides: [wide, unwanted, child], consumes: child}
  alone:
  stranger: {consumes: elsewhere}
  lodger: {l2_policy: theirs}
external_policies:
  world: {consumes: wide}
expect:
  - {from: world, to: web, allow: tcp/80}
  - {from: stranger, to: web, allow: tcp/80}
  - {from: lodger, to: web, allow: tcp/80}
"""


class CheckTest(base.TestCase):
    def test_warnings_and_skips_without_a_database(self):
        with contextlib.chdir(self.directory):
            report = self.command("check", self.write(POLICY), "-f", "json").json
            self.command("plan", base.THREE_TIER)
        expected = [
            (3, "covered by the wider rule 'tcp/1-1000'"),
            (4, "has no consumer"),
            (5, "silenced by the parent"),
            (9, "isolated"),
            (10, "defines no rule set 'elsewhere'"),
            (11, "defines no L2 policy 'theirs'"),
            (16, "skipped"),
            (17, "skipped"),
            (8, "open from the outside: world -> web tcp/1-1000"),
        ]
        for (line, words), found in zip(expected, report["warnings"], strict=True):
            self.assertIn(words, found["message"])
            self.assertEqual(line, found["line"])
        self.assertEqual({"met": 1, "skipped": 2}, report["expectations"])
        self.assertEqual(
            ["policy.yaml"], [path.name for path in self.directory.iterdir()]
        )

    def test_a_next_hop_that_is_never_used(self):
        hops = [base.ROUTE, base.ROUTE | {"nexthop": "203.0.113.9"}]
        segment = {"cidr": "203.0.113.0/24", "external_routes": hops}
        file = {
            "external_segments": {"default": segment},
            "policy_target_groups": {"g": {}},
        }
        self.assertIn(
            "has 2 routes to 0.0.0.0/0, and only the first is used",
            self.command("check", self.write(file)).out,
        )

    def test_a_failed_expectation_is_an_error(self):
        shown = self.command(
            "check",
            self.write(POLICY + "  - {from: world, to: web, deny: any}"),
            status=1,
        ).out
        self.assertIn("policy.yaml:18: error: expected to deny world -> web any", shown)
