"""What plan says of the things that a file does not have."""

from gbp_lite import exceptions
from tests.cli.shop import NO_WAY_IN, SHOP, opened, shop
from tests.support import base, policies


class PlanTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.apply(SHOP)

    def plan(self, policy, *flags, status=0):
        return self.cli("plan", self.write(policy), *flags, status=status)

    def kept_open(self, policy=SHOP):
        plan = self.plan(policy, "-f", "json", "--strict", status=None)
        self.assertEqual(bool(plan.json["kept_open"]), plan.status, plan.err)
        return opened(plan.json["kept_open"])

    def test_a_project_that_matches_its_file(self):
        shown = self.plan(SHOP, "--strict").out
        self.assertEqual("Project shop at revision 1: no changes.\n", shown)

    def test_what_was_made_or_set_by_hand_is_named_with_its_traffic(self):
        sql = self.one("policy_rule_set", name="sql")["id"]
        self.group("debug", project_id="shop", consumed_policy_rule_sets=[sql])
        self.cli("set", "group", "db", "consumes=web")
        self.assertEqual(
            """\
NOT IN THE FILE  KIND   NAMES
made by hand     group  debug
set by hand      group  db (consumes: web)

These keep open traffic that the file alone would not allow:

! db -> web tcp/80
! debug -> db tcp/5432

Project shop at revision 3: no changes.
""",
            self.plan(SHOP, "--prune", "--detailed-exitcode").out,
        )
        self.assertIn(
            "| **kept open** | `debug` | `db` | `tcp/5432` |",
            self.plan(SHOP, "-f", "markdown", "--strict", status=1).out,
        )
        returned = self.plugin.plan(base.member("shop"), SHOP)
        self.assertEqual(self.plan(SHOP, "-f", "json").json, returned)

    def test_ranges_in_another_order_were_not_set_by_hand(self):
        cidrs = ["192.0.2.0/24", "198.51.100.0/24"]
        self.apply(shop(external_policies={"x": {"cidrs": cidrs}}))
        shown = self.plan(shop(external_policies={"x": {"cidrs": cidrs[::-1]}})).out
        self.assertEqual("Project shop at revision 2: no changes.\n", shown)

    def test_a_name_server_set_by_hand(self):
        self.cli("set", "subnet", "ptg_db", "dns_nameservers=198.51.100.53")
        self.assertEqual(
            [("db", "198.51.100.53", "tcp/53", "udp/53")], self.kept_open()
        )
        self.assertRegex(
            self.plan(SHOP).out,
            r"set by hand +subnet +ptg_db \(dns nameservers: 198.51.100.53\)",
        )
        self.assertIn(
            "the dns_nameservers of subnet 'ptg_db' (changed since)",
            self.cli("export", "--revision", "1").err,
        )

    def test_name_servers_of_the_file_or_the_configuration_are_no_drift(self):
        self.restart(resource_mapping={"dns_nameservers": "198.51.100.53"})
        subnet = {"network": "lan", "cidr": "10.9.0.0/24"}
        policy = shop(
            networks={"lan": {}},
            subnets={"lan": subnet | {"dns_nameservers": "198.51.100.9"}},
            l2_policies={"lan": {"network": "lan"}},
            policy_target_groups={
                "own": {"l2_policy": "lan", "subnets": "lan"},
                "new": {},
            },
        )
        self.plugin.apply(self.admin, policy)
        plan = self.plugin.plan(self.admin, policy)
        self.assertEqual([], plan["set_by_hand"] + plan["kept_open"])

    def test_a_target_made_by_hand_opens_nothing(self):
        self.target(self.one("policy_target_group", name="db"), project_id="shop")
        self.assertRegex(self.plan(SHOP, "--strict").out, "made by hand +target +vm")

    def test_what_is_kept_for_want_of_prune(self):
        smaller = shop(external_policies={"world": None})
        self.assertRegex(self.plan(smaller).out, "not pruned +external policy +world")
        self.assertEqual([("world", "web", "tcp/80")], self.kept_open(smaller))
        pruned = self.plan(smaller, "--prune", "--strict").out
        self.assertIn("- world -> web tcp/80", pruned)
        self.assertNotIn("NOT IN THE FILE", pruned)

    def test_a_rule_added_to_a_rule_set(self):
        idle = shop(policy_rule_sets={"sql": {}, "spare": {"allow": "tcp/5432"}})
        self.apply(idle)
        self.assertEqual([], self.kept_open(idle))
        self.cli("set", "rule_set", "sql", "policy_rules=tcp/80")
        self.assertEqual([("web", "db", "tcp/80")], self.kept_open(idle))

    def test_a_route_or_segment_added_by_hand(self):
        near = shop(external_segments={"default": {"cidr": "203.0.113.0/24"}})
        self.apply(near)
        self.update(
            "external_segment",
            self.one("external_segment"),
            external_routes=[base.ROUTE],
        )
        self.assertEqual([("world", "web", "tcp/80")], self.kept_open(near))
        side = shop(
            external_segments={"side": {"cidr": "198.51.100.0/24"}},
            external_policies={"far": {"external_segments": "side", "consumes": "sql"}},
        )
        self.apply(side)
        self.assertEqual([], self.kept_open(side))
        self.cli("set", "l3_policy", "default", "external_segments=default,side")
        self.assertIn(("far", "db", "tcp/5432"), self.kept_open(side))

    def test_another_projects_contract_on_a_rule_set_that_the_file_keeps_private(self):
        segment = self.one("external_segment")
        self.update("network", self.one("network", name="es_default"), shared=True)
        self.update("external_segment", segment, shared=True)
        self.create(
            "external_policy",
            "far",
            project_id="blog",
            external_segments=[segment["id"]],
            consumed_policy_rule_sets=[self.one("policy_rule_set", name="sql")["id"]],
        )
        self.assertIn(("blog/far", "db", "tcp/5432"), self.kept_open())
        self.assertIn("blog/far (consumes: sql)", self.plan(SHOP).out)
        seen = self.plugin.plan(base.member("shop"), SHOP)
        self.assertEqual(["(private)"], [s["name"] for s in seen["set_by_hand"]])
        self.assertIn(("(private)", "db", "tcp/5432"), opened(seen["kept_open"]))
        shared = shop(policy_rule_sets={"sql": {"allow": "tcp/5432", "shared": True}})
        self.assertEqual([], self.kept_open(shared))

    def test_a_tag_added_by_hand_opens_nothing_unseen(self):
        by_tag = {"sql": {"allow": "tcp/5432", "consumed_by": "tag:app"}}
        groups = {"app": {"tags": "app"}, "idle": {}}
        policy = shop(policy_rule_sets=by_tag, policy_target_groups=groups)
        self.apply(policy)
        self.assertEqual([], self.kept_open(policy))
        self.cli("set", "group", "idle", "tags=app")
        self.assertEqual([("idle", "db", "tcp/5432")], self.kept_open(policy))
        (setting,) = self.plan(policy, "-f", "json").json["set_by_hand"]
        self.assertEqual(("idle", "tags"), (setting["name"], setting["attribute"]))

    def test_a_group_opened_by_hand_is_closed_again(self):
        closed = {"db": {"provides": "sql", "intra_ptg_allow": False}}
        self.apply(shop(policy_target_groups=closed))
        self.cli("set", "group", "db", "intra_ptg_allow=true")
        shown = self.plan(shop(policy_target_groups=closed)).out
        self.assertRegex(shown, "group +db +intra ptg allow +yes +no")

    def test_a_target_that_would_move_back_is_a_change_of_traffic(self):
        self.cli("set", "target", "web-1", "policy_target_group=db")
        shown = self.plan(SHOP).out
        self.assertIn("These move from group db to web", shown)
        self.assertNotIn("No traffic", shown)

    def test_a_random_file_has_no_drift_once_applied(self):
        for seed in range(base.size(3, 100)):
            policy = policies.generate(seed, whole=True) | {"project": f"p{seed}"}
            plan = self.plugin.plan(self.admin, policy)
            found = [plan[key] for key in ("unmanaged", "set_by_hand", "kept_open")]
            self.assertEqual([[], [], []], found, seed)

    def test_a_pattern_that_matches_nothing(self):
        policy = shop(policy_rule_sets={"sql": {"consumed_by": "*-api"}})
        warning = "warning: rule set 'sql': consumed_by: '*-api' matches no group"
        self.assertIn(warning, self.plan(policy).out)
        self.assertIn("--strict fails", self.plan(policy, "--strict", status=1).err)
        applied = self.apply(policy, "-f", "json")
        self.assertIn(warning, applied.err)
        self.assertEqual(1, len(applied.json["warnings"]))

    def test_a_broken_guardrail_is_placed_and_stays_a_conflict(self):
        exposed = {"db": {"provides": ["sql", "web"]}}
        policy = shop(policy_target_groups=exposed, guardrails=NO_WAY_IN)
        for call in (self.plugin.plan, self.plugin.apply):
            place = "policy['guardrails']['no-way-in']: "
            error = self.refused(
                exceptions.GuardrailViolation, place, call, self.admin, policy
            )
            self.assertEqual((409, "GuardrailViolation"), (error.status, error.type))
        self.assertRegex(
            self.apply(policy, status=1).err, r"^\S+policy.yaml:1: .*no-way-in"
        )

    def test_a_guardrail_that_has_left_the_file_holds_until_it_is_pruned(self):
        self.apply(shop(guardrails=NO_WAY_IN))
        exposed = shop(policy_target_groups={"db": {"provides": ["sql", "web"]}})
        self.assertIn("--prune deletes it", self.apply(exposed, status=1).err)
        self.apply(exposed, "--prune")

    def test_one_file_serves_several_projects(self):
        path = self.write(base.mesh(2, project="shop"))
        for command in ("check", "plan", "apply"):
            self.cli(command, path, "--project", "test")
            refused = self.cli(command, path, "--project", " ", status=1)
            self.assertIn("project", refused.out + refused.err)
        self.assertEqual(2, len(self.list("policy_target_group", project_id="test")))
