"""What ``export`` makes of tags, ranges and guardrails, and of an earlier state."""

from tests.policyfile import test_apply

POLICY = """
external_segments:
  default: {cidr: 203.0.113.0/24, external_routes: {destination: 0.0.0.0/0}}
  spare: {cidr: 198.51.100.0/24}
policy_rule_sets: {ssh: {allow: tcp/22}}
policy_target_groups:
  db: {provides: ssh, targets: db-1}
  jail: {intra_ptg_allow: false, tags: [no, 010]}
external_policies:
  office: {cidrs: 192.0.2.0/24, except: 192.0.2.128/25, consumes: ssh}
  world:
guardrails: {rail: {from: "tag:no", to: "*b", deny: [udp, TCP/22]}}
"""


class ExportTest(test_apply.Helpers):
    def test_tags_ranges_closed_groups_and_guardrails(self):
        self.apply(POLICY)
        self.cli("set", "target", "db-1", "tags=null,~,a b")
        self.cli("set", "policy_rule", "tcp/22", "tags=audited")
        self.cli("set", "guardrail", "rail", "deny=[icmp, tcp/22]")
        self.cli("set", "external_policy", "world", "except=::/0,10.0.0.0/8")
        exported = self.cli("export").out
        self.assertNotIn("ated_at", self.assertRoundTrips())
        self.assertEqual(exported, self.cli("export").out)
        jail = self.one("policy_target_group", intra_ptg_allow=False)
        self.assertEqual(["010", "no"], jail["tags"])
        self.assertEqual(["a b", "null", "~"], self.one("policy_target")["tags"])
        self.assertEqual(["audited"], self.one("policy_rule")["tags"])
        self.assertEqual("icmp, tcp/22", self.one("guardrail")["deny"])
        office = self.one("external_policy", name="office")
        self.assertEqual(["192.0.2.0/24"], office["cidrs"])
        self.assertEqual(["192.0.2.128/25"], office["except"])

    def test_the_tags_of_what_is_made_anew_are_named_as_losses(self):
        self.apply(POLICY)
        self.cli("set", "port", "pt_db-1", "tags=x")
        self.cli("set", "l2_policy", "db", "tags=x")
        warning = self.cli("export").err
        self.assertIn("the tags of port 'pt_db-1'", warning)
        self.assertIn("the tags of L2 policy 'db'", warning)
