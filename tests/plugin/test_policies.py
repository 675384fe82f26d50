"""The plugin's calls on whole policies, as an embedder makes them."""

import pathlib

import yaml

from gbp_lite import PolicyDriver, RequestContext, Traffic, exceptions
from tests.support import base

load_tests = base.load_tests

SHOP = RequestContext(project_id="shop", is_admin=True)
SMALL = {
    "policy_rule_sets": {"sql": {"allow": ["tcp/5432"]}},
    "policy_target_groups": {
        "app": {"consumes": "sql", "targets": ["app-1"]},
        "db": {"provides": "sql"},
    },
}


def without_ids(result):
    return result | {"changes": [step | {"id": None} for step in result["changes"]]}


class SameAsTheCommandTest(base.EveryDatabase):
    def printed(self, *argv):
        return self.cli(*argv, "-f", "json", status=None).json

    def test_each_call_returns_what_the_command_prints(self):
        plugin = self.plugin
        plan = plugin.plan(SHOP, pathlib.Path(base.THREE_TIER))
        self.assertEqual(
            without_ids(self.printed("plan", base.THREE_TIER)), without_ids(plan)
        )
        applied = plugin.apply(SHOP, base.THREE_TIER, if_revision=plan["revision"])
        self.assertEqual(without_ids(plan)["changes"], without_ids(applied)["changes"])
        for argv, returned in (
            (["apply", base.THREE_TIER], plugin.apply(SHOP, [base.THREE_TIER])),
            (
                ["why", "app", "db", "tcp/5432"],
                plugin.why(SHOP, "app", "db", "tcp/5432"),
            ),
            (["why", "db", "app", "any"], plugin.why(SHOP, "db", "app", Traffic())),
            (["matrix"], plugin.matrix(SHOP)),
            (["matrix", "--group", "db"], plugin.matrix(SHOP, group="db")),
            (["export"], plugin.export(SHOP)),
            (["history"], plugin.history(SHOP)),
            (
                ["history", "port", "gw_default", "--limit", 1],
                plugin.history(SHOP, kind="port", name="gw_default", limit=1),
            ),
        ):
            self.assertTrue(returned)
            self.assertEqual(self.printed(*argv), returned)


class PolicyTest(base.PluginTestCase):
    def test_a_mapping_is_read_like_a_file(self):
        for path in (base.THREE_TIER, base.EXPLICIT):
            mapping = yaml.safe_load(pathlib.Path(path).read_text())
            self.assertEqual(
                without_ids(self.plugin.plan(self.admin, path)),
                without_ids(self.plugin.plan(self.admin, mapping)),
            )

    def test_the_contexts_project_is_the_default_and_an_export_applies(self):
        blog = base.member("blog")
        parts = [{key: value} for key, value in SMALL.items()]
        self.assertEqual("blog", self.plugin.apply(blog, parts)["project"])
        self.assertEqual(
            [], self.plugin.apply(blog, self.plugin.export(blog), True)["changes"]
        )
        self.assertEqual(
            [], self.plugin.apply(blog, {"version": 1}, "false")["changes"]
        )
        self.plugin.apply(blog, {"version": 1}, prune=True)
        self.assertNothingLeft()

    def test_mistakes_name_their_cause_and_place(self):
        endless = {}
        endless["policy_actions"] = endless
        for policy, words in (
            (
                {"policy_target_groups": {"web": {"provides": "x"}}},
                "policy['policy_target_groups']['web']['provides']: no rule set 'x'",
            ),
            ({"project": {"a"}}, "policy['project']: expected text"),
            ({"policy_actions": {1: None, "1": None}}, "duplicate key '1'"),
            (endless, "nested deeper"),
            ([SMALL, SMALL], "defined twice, first at policy[0]["),
            ({}, "no policy here"),
            ([], "the list is empty"),
            (7, "expected a path or a mapping"),
            ("nowhere.yaml", "nowhere.yaml: No such file"),
        ):
            self.refused(
                exceptions.BadRequest, words, self.plugin.apply, self.admin, policy
            )
        for words, call in {
            "source: expected text": lambda: self.plugin.why(
                self.admin, None, "b", "any"
            ),
            "no project_id": lambda: self.plugin.matrix(RequestContext()),
            "a name needs its kind": lambda: self.plugin.history(self.admin, name="x"),
            "limit": lambda: self.plugin.history(self.admin, limit=-1),
            "prune: expected": lambda: self.plugin.apply(self.admin, SMALL, "never"),
            "if_revision": lambda: self.plugin.apply(
                self.admin, SMALL, if_revision="x"
            ),
            "context has no": lambda: self.plugin.plan(RequestContext(), SMALL),
            "trace": lambda: self.plugin.apply(self.admin, SMALL, trace=True),
        }.items():
            self.refused(exceptions.BadRequest, words, call)
        self.assertNothingLeft()

    def test_a_plan_cannot_join_a_transaction_that_would_commit_it(self):
        def inside(call):
            with self.plugin.transaction(self.admin):
                call(self.admin, SMALL)

        for call in (self.plugin.plan, self.plugin.apply):
            self.refused(exceptions.BadRequest, "inside a transaction", inside, call)
        self.assertNothingLeft()

    def test_a_trace_is_for_one_call(self):
        lines = []
        self.plugin.apply(
            self.admin, {"policy_actions": {"a": None}}, trace=lines.append
        )
        self.create("policy_action")
        self.assertEqual(
            [
                "create_policy_action_precommit 'a'",
                "create_policy_action_postcommit 'a'",
            ],
            lines,
        )

    def test_apply_raises_unless_the_backends_have_taken_it(self):
        class Picky(PolicyDriver):
            def postcommit(self, context):
                if context.current["project_id"] == "secret":
                    raise exceptions.RetryLater("down")

        self.start({"picky": Picky})
        apply, error = self.plugin.apply, exceptions.PolicyNotEnforced
        for _ in range(2):
            raised = self.refused(
                error, "driver 'picky'", apply, base.member("secret"), SMALL
            )
            self.assertEqual(1, raised.result["revision"])
        self.assertTrue(apply(base.member("blog"), SMALL)["changes"])


HUB = {
    "external_segments": {"default": {"cidr": "203.0.113.0/24", "shared": True}},
    "l3_policies": {"core": {"shared": True}},
    "l2_policies": {"lan": {"shared": True, "l3_policy": "core"}},
    "policy_rule_sets": {
        "web": {"shared": True, "allow": "tcp/80"},
        "secret-set": {"allow": "tcp/22"},
    },
    "policy_target_groups": {
        "commons": {"shared": True, "l2_policy": "lan", "consumes": "web"},
        "secret-group": {
            "l2_policy": "lan",
            "provides": ["web", "secret-set"],
            "targets": "secret-vm",
        },
    },
    "external_policies": {"secret-net": {"consumes": ["web", "secret-set"]}},
}
MINE = {
    "policy_target_groups": {"site": {"provides": "web"}},
    "external_policies": {"world": {"consumes": "web"}},
}


class TenantTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.plugin.apply(RequestContext(project_id="hub", is_admin=True), HUB)
        self.tenant = base.member("blog")

    def test_it_has_no_more_rights_than_in_single_calls(self):
        private = self.one("policy_rule_set", name="secret-set")["id"]
        before = self.everything()
        for call in (self.plugin.plan, self.plugin.apply):
            for policy, words in (
                ({"project": "hub", "version": 1}, "only an admin may name another"),
                ({"policy_actions": {"a": {"shared": True}}}, "only an admin may set"),
                ({"policy_target_groups": {"g": {"consumes": private}}}, "no rule set"),
                (
                    {
                        "expect": {
                            "from": "commons",
                            "to": "hub/secret-vm",
                            "deny": "any",
                        }
                    },
                    "no group, target or external policy",
                ),
            ):
                self.refused(
                    exceptions.GroupPolicyError, words, call, self.tenant, policy, True
                )
        self.assertEqual(before, self.everything())

    def test_answers_are_true_and_name_nothing_private(self):
        plugin, tenant = self.plugin, self.tenant
        commons = self.one("policy_target_group", name="commons")["id"]
        plan = plugin.plan(tenant, MINE)
        self.assertEqual(
            [("(private)", "site"), ("world", "site")],
            [(row["from"], row["to"]) for row in plan["traffic"]],
        )
        questions = [
            plugin.why(tenant, "commons", "10.0.1.2", traffic)
            for traffic in ("tcp/80", "tcp/22")
        ]
        self.assertEqual([True, False], [answer["allowed"] for answer in questions])
        self.assertIn("wrong port: rule set 'web'", questions[1]["reasons"][0])
        plugin.update(
            self.admin,
            "policy_target_group",
            commons,
            {"consumed_policy_rule_sets": []},
        )
        questions.append(plugin.why(tenant, "commons", "10.0.1.2", "tcp/22"))
        self.assertIn("no rule set joins", questions[2]["reasons"][0])
        answers = [plan, questions, plugin.apply(tenant, MINE)]
        answers += [
            plugin.matrix(tenant),
            plugin.export(tenant),
            plugin.history(tenant),
        ]
        hidden = [
            resource["id"]
            for found in self.everything().values()
            for resource in found
            if "secret" in resource["name"]
        ]
        self.assertEqual(
            [], [word for word in ("secret", *hidden) if word in str(answers)]
        )
        self.assertEqual([], plugin.history(tenant, kind="policy_target_group")[1:])
        self.assertEqual(
            {"hub", "blog"},
            {
                row["project_id"]
                for row in plugin.history(RequestContext(is_admin=True), limit=0)
            },
        )

    def test_a_shared_group_is_asked_about_whoever_owns_its_targets(self):
        commons = self.one("policy_target_group", name="commons")
        web = commons["consumed_policy_rule_sets"]
        self.update("policy_target_group", commons, provided_policy_rule_sets=web)
        (address,) = self.addresses(self.target(commons, "secret-guest"))
        answer = self.plugin.why(self.tenant, "203.0.113.99", address, "tcp/80")
        self.assertTrue(answer["allowed"])
        self.assertNotIn("secret", str(answer))
        self.plugin.apply(self.tenant, {"external_policies": {"world": None}})
        self.assertEqual(
            [{"from": "world", "to": "hub/commons", "allow": ["tcp/80"]}],
            self.plugin.matrix(self.tenant),
        )

    def test_a_change_to_another_projects_router_is_not_listed(self):
        self.plugin.apply(self.tenant, MINE)
        # A member may add only a route that opens the tenant to no new address.
        route = base.ROUTE | {"destination": "203.0.113.128/25"}
        segment = HUB["external_segments"]["default"] | {"external_routes": [route]}
        policy = HUB | {"external_segments": {"default": segment}}
        for is_admin, routers in ((True, 2), (False, 1)):
            owner = RequestContext(project_id="hub", is_admin=is_admin)
            changes = self.plugin.plan(owner, policy)["changes"]
            self.assertEqual(routers, sum(step["kind"] == "router" for step in changes))
