"""Guardrails, ranges, closed groups and moves, as a client meets them."""

from tests.rest import test_app
from tests.rest.test_app import POLICY

GUARDRAILS, GROUPS = f"{POLICY}/guardrails", f"{POLICY}/policy_target_groups"
APART = {"name": "apart", "from": "tag:staging", "to": "*-db", "deny": ["tcp/5432"]}
FILE = """
project: test
external_segments:
  default:
    cidr: 203.0.113.0/24
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
policy_rule_sets: {sql: {allow: tcp/5432}}
policy_target_groups:
  api: {consumes: sql, targets: [api-1, api-2]}
  shop-db: {provides: sql}
  quarantine: {}
"""


class PolicyTestCase(test_app.ApiTestCase):
    def setUp(self):
        super().setUp()
        self.apply(FILE)
        self.sql_id = self.one("policy_rule_set")["id"]

    def path_of(self, group):
        return f"{GROUPS}/{self.one('policy_target_group', name=group)['id']}"

    def passes(self, source, destination, traffic="tcp/5432"):
        query = {"from": source, "to": destination, "traffic": traffic}
        return self.ask("rita", "GET", f"{POLICY}/why", 200, params=query)["why"][
            "allowed"
        ]


class GuardrailTest(PolicyTestCase):
    def make(self, who, status, **more):
        return self.ask(
            who, "POST", GUARDRAILS, status, json={"guardrail": APART | more}
        )

    def test_members_only_read_them_unless_the_rules_say_otherwise(self):
        self.make("mia", 403)
        made = self.make("root", 201)["guardrail"]
        path = f"{GUARDRAILS}/{made['id']}"
        self.assertEqual([made], self.ask("mia", "GET", GUARDRAILS, 200)["guardrails"])
        self.assertEqual([], self.ask("otto", "GET", GUARDRAILS, 200)["guardrails"])
        self.ask("mia", "PUT", path, 403, json={"guardrail": {"deny": "icmp"}})
        self.ask("mia", "PUT", f"{path}/tags/a", 403)
        self.ask("mia", "DELETE", path, 403)
        self.ask("mia", "POST", GUARDRAILS, 403, json={"guardrails": [APART]})
        rules = self.write("update_guardrail: rule:member", "rules.yaml")
        self.serve(f"[oslo_policy]\npolicy_file = {rules}")
        self.ask("mia", "PUT", f"{path}/tags/a", 201)
        self.ask("mia", "DELETE", path, 403)

    def test_what_would_break_one_is_a_409_and_stores_nothing(self):
        self.make("root", 201)
        before = self.everything()
        api = self.path_of("api")
        staging = {"tags": ["staging"], "consumed_policy_rule_sets": [self.sql_id]}
        for method, path, body in (
            ("PUT", f"{api}/tags/staging", None),
            ("POST", f"{api}/tags", {"tags": ["staging"]}),
            ("PUT", api, {"policy_target_group": {"tags": ["staging"]}}),
            ("POST", GROUPS, {"policy_target_groups": [{"name": "fine"}, staging]}),
        ):
            error = self.ask("mia", method, path, 409, json=body)["NeutronError"]
            self.assertEqual("GuardrailViolation", error["type"])
            self.assertRegex(error["message"], "'apart'.*'sql'|'sql'.*'apart'")
        self.make("root", 409, **{"name": "broken", "from": "api"})
        self.assertEqual(before, self.everything())


class TrafficTest(PolicyTestCase):
    def test_ranges(self):
        ranges = {"cidrs": ["192.0.2.0/24"], "except": ["192.0.2.128/25"]}
        body = {
            "external_policy": ranges | {"consumed_policy_rule_sets": [self.sql_id]}
        }
        path = f"{POLICY}/external_policies"
        made = self.ask("mia", "POST", path, 201, json=body)["external_policy"]
        self.assertEqual(made, made | ranges)
        self.assertEqual(
            [True, False, False],
            [
                self.passes(source, "shop-db")
                for source in ("192.0.2.1", "192.0.2.200", "198.51.100.1")
            ],
        )
        bad = {"external_policy": {"cidrs": ["192.0.2.1/24"]}}
        error = self.ask("mia", "PUT", f"{path}/{made['id']}", 400, json=bad)
        self.assertIn("host bits", error["NeutronError"]["message"])

    def test_a_closed_group(self):
        self.assertTrue(self.passes("api-1", "api-2"))
        closed = {"policy_target_group": {"intra_ptg_allow": False}}
        self.ask("mia", "PUT", self.path_of("api"), 200, json=closed)
        self.assertFalse(self.passes("api-1", "api-2"))
        found = self.ask(
            "mia", "GET", GROUPS, 200, query_string="intra_ptg_allow=false"
        )
        self.assertEqual(
            ["api"], [group["name"] for group in found["policy_target_groups"]]
        )

    def test_a_move(self):
        target = self.one("policy_target", name="api-1")
        before = self.get("port", target["port_id"])
        self.assertTrue(self.passes("api-1", "shop-db"))
        quarantine = self.one("policy_target_group", name="quarantine")
        body = {"policy_target": {"policy_target_group_id": quarantine["id"]}}
        path = f"{POLICY}/policy_targets/{target['id']}"
        moved = self.ask("mia", "PUT", path, 200, json=body)["policy_target"]
        self.assertEqual(before, self.get("port", moved["port_id"]))
        self.assertFalse(self.passes("api-1", "shop-db"))

    def test_why_takes_patterns_and_tags(self):
        self.ask("mia", "PUT", f"{self.path_of('api')}/tags/front", 201)
        self.assertTrue(self.passes("tag:front", "*-db"))
        self.assertFalse(self.passes("*-db", "tag:front"))
