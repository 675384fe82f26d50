"""``enforcement: audit``, in answers, warnings, guardrails and refusals."""

from gbp_lite import Cause, PolicyDriver, Reach, exceptions
from tests.support import base

FILE = """
project: test
external_segments:
  default:
    cidr: 203.0.113.0/24
    external_routes: [{destination: 192.0.2.0/24, nexthop: 203.0.113.1}]
policy_rule_sets: {sql: {allow: tcp/5432}}
policy_target_groups:
  api: {consumes: sql, enforcement: audit}
  db: {provides: sql, enforcement: audit}
  vault: {}
"""
GROUP = "policy_target_group"


class Blind(PolicyDriver):
    unsupported_grants = (Cause.AUDIT,)


class AuditModeTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.applied = self.apply(FILE)

    def why(self, *question):
        return self.plugin.why(self.admin, *question)

    def test_why_says_that_it_passes_and_only_for_that_reason(self):
        answer = self.why("api", "db", "tcp/22")
        self.assertEqual((True, True), (answer["allowed"], answer["audit"]))
        self.assertIn(
            "only because groups 'api' and 'db' are in audit", answer["reasons"][0]
        )
        self.assertIn("would be denied: wrong port", answer["reasons"][1])
        self.assertNotIn("audit", self.why("api", "db", "tcp/5432"))

    def test_every_group_among_the_ends_must_be_in_it(self):
        for source, destination, verdict in (
            ("api", "vault", "denied"),
            ("vault", "api", "denied"),
            ("api", "192.0.2.9", "allowed"),
            ("192.0.2.9", "db", "allowed"),
            ("vault", "192.0.2.9", "denied"),
            ("api", "198.51.100.1", "denied"),
            ("api", "0.0.0.0/0", "partly allowed"),
            ("api", "203.0.113.2", "denied"),
            ("api", "10.0.0.77", "denied"),
            ("api", "*", "partly allowed"),
        ):
            found = self.why(source, destination, "tcp/22")["verdict"]
            self.assertEqual(verdict, found, (source, destination))

    def test_each_command_warns(self):
        file, words = self.write(FILE), "groups 'api', 'db' are in audit mode"
        self.assertIn(f"policy.yaml:9: warning: {words}", self.applied.err)
        for argv in (["plan", file], ["check", file, "--strict"], ["status"]):
            self.assertIn(words, " ".join(self.cli(*argv).out.split()))
        self.assertIn("audit mode: api, db", self.cli("matrix").out)
        self.assertIn(
            "audit mode", self.cli("set", "group", "vault", "enforcement=audit").err
        )
        self.assertIn("'vault'", self.cli("plan", self.write("project: test")).out)

    def test_guardrails_count_it_as_open(self):
        def guard(source, destination):
            ends = {"from": source, "to": destination}
            return self.create("guardrail", deny="tcp/22", **ends)

        broken = exceptions.GuardrailViolation
        self.refused(
            broken, "audit mode lets group 'db' open tcp/22", guard, "db", "api"
        )
        self.refused(broken, "to the outside", guard, "db", "0.0.0.0/0")
        self.refused(broken, "lets the outside open", guard, "192.0.2.9", "db")
        guard("db", "198.51.100.0/24")
        guard("api", "vault")
        vault = self.one(GROUP, name="vault")
        self.refused(
            broken, "would let", self.update, GROUP, vault, enforcement="audit"
        )
        routes = [{"destination": "0.0.0.0/0"}]
        segment = self.one("external_segment")
        change = self.update, "external_segment", segment
        self.refused(broken, "audit mode", *change, external_routes=routes)

    def test_a_backend_without_it_refuses_it_and_is_not_said_to_have_it(self):
        chain = {"policy_drivers": "implicit_policy,resource_mapping,blind"}
        self.restart({"blind": Blind}, group_policy=chain)
        refusal = exceptions.BadRequest, "blind: enforcement: audit needs"
        self.refused(*refusal, self.group, enforcement="audit")
        self.assertFalse(self.why("api", "db", "tcp/22")["allowed"])
        self.assertIn("'blind' has no audit mode", self.plugin.status()["warnings"][1])
        self.update(GROUP, self.one(GROUP, name="api"), enforcement="enforce")

    def test_reach_refuses_what_it_cannot_describe(self):
        id = self.one("l3_policy")["id"]
        self.refused(exceptions.GroupPolicyError, "audit", Reach.of, self.service, id)
