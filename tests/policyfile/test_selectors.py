"""``provided_by`` and ``consumed_by``."""

from tests.support import base

load_tests = base.load_tests

GROUPS = {
    "prod-web": {"tags": "prod"},
    "prod-db": {"tags": "prod", "provides": "sql"},
    "test-db": {},
}


def policy(groups=GROUPS, **ssh):
    return {
        "policy_rule_sets": {"ssh": {"allow": "tcp/22", **ssh}, "sql": {}},
        "policy_target_groups": groups,
    }


WITHOUT_SSH = {"policy_rule_sets": {"sql": {}}, "policy_target_groups": GROUPS}


class Helpers(base.PluginTestCase):
    def changes(self, content, *flags):
        changes = self.apply(content, "-f", "json", *flags).json["changes"]
        self.assertEqual([], self.apply(content, "-f", "json", *flags).json["changes"])
        return [(one["operation"], one["name"]) for one in changes]

    def having(self, side="provided", kind="policy_target_group"):
        ssh = self.one("policy_rule_set", name="ssh")["id"]
        found = self.list(kind, **{f"{side}_policy_rule_sets": [ssh]})
        return sorted(one["name"] for one in found)

    def by_hand(self, name, **attributes):
        return self.group(name, project_id="default", **attributes)


class MemoryTest(Helpers, base.EveryDatabase):
    def test_a_group_made_by_hand_is_taken_in_and_let_go(self):
        self.by_hand("extra", tags=["prod"])
        self.changes(policy(provided_by="tag:prod"))
        self.assertEqual(["extra", "prod-db", "prod-web"], self.having())
        self.changes(policy(provided_by="*-db"))
        self.assertEqual(["prod-db", "test-db"], self.having())
        self.changes(policy(provided_by="*"))
        self.changes({"version": 1}, "--prune")
        self.one("policy_target_group", name="extra")
        self.assertEqual([], self.list("policy_rule_set"))


class SelectorTest(Helpers):
    def test_they_add_to_a_groups_own_and_each_group_is_written_once(self):
        file = policy(provided_by=["*-db", "tag:prod"], consumed_by=["world", "*-web"])
        changes = self.changes(file | {"external_policies": {"world": {}}})
        self.assertEqual(["prod-db", "prod-web", "test-db"], self.having())
        self.assertEqual(["prod-web"], self.having("consumed"))
        self.assertEqual(["world"], self.having("consumed", "external_policy"))
        database = self.one("policy_target_group", name="prod-db")
        self.assertEqual(2, len(database["provided_policy_rule_sets"]))
        self.assertNotIn(("update", "prod-db"), changes)

    def test_patterns_pick_only_the_projects_groups_and_an_exact_name_wins(self):
        self.group("theirs", shared=False)
        self.changes(policy(provided_by="*") | {"external_policies": {"world": {}}})
        self.assertEqual(sorted(GROUPS), self.having())
        self.assertEqual([], self.having(kind="external_policy"))
        self.changes(policy(GROUPS | {"*": {}}, provided_by="*"))
        self.assertEqual(["*"], self.having())

    def test_contracts_made_by_hand_stay(self):
        self.changes(policy())
        self.by_hand("extra")
        self.cli("set", "group", "extra", "provides=ssh")
        self.cli("set", "group", "test-db", "provides=sql")
        self.changes(policy(provided_by="*"))
        self.changes(policy())
        self.assertEqual(["extra"], self.having())
        group = self.one("policy_target_group", name="test-db")
        self.assertEqual(1, len(group["provided_policy_rule_sets"]))

    def test_tags_count_as_they_will_be(self):
        file = policy(provided_by="tag:prod")
        self.changes(file)
        self.cli("set", "group", "test-db", "tags=prod")
        self.cli("set", "group", "prod-db", "tags=")
        self.changes(file)
        self.assertEqual(sorted(GROUPS), self.having())
        untagged = GROUPS | {"prod-web": {}, "test-db": {"tags": []}}
        self.changes(policy(untagged, provided_by="tag:prod"))
        self.assertEqual(["prod-db"], self.having())

    def test_a_contract_may_pass_between_the_group_and_the_rule_set(self):
        own = policy(GROUPS | {"test-db": {"provides": "ssh"}})
        self.changes(own)
        for file in (policy(provided_by="test-db"), own, policy(provided_by="test-*")):
            self.assertEqual([], self.changes(file))
        self.assertEqual([("update", "test-db")], self.changes(policy()))

    def test_a_group_that_is_pruned_does_not_match(self):
        self.changes(policy())
        file = policy({"prod-web": {}}, provided_by="*-db")
        self.assertNotIn(("update", "test-db"), self.changes(file, "--prune"))
        self.assertEqual([], self.having())

    def test_a_file_with_neither_end_leaves_the_contract(self):
        self.by_hand("extra")
        self.changes(policy(provided_by="*"))
        self.assertEqual([], self.changes({"version": 1}))
        self.changes(WITHOUT_SSH)
        self.assertEqual(["extra"], self.having())
        self.assertIn(("delete", "ssh"), self.changes(WITHOUT_SSH, "--prune"))

    def test_a_group_that_the_file_refers_to_by_id(self):
        target = {"vm": {"policy_target_group": self.by_hand("extra")["id"]}}
        self.changes(policy(provided_by="extra") | {"policy_targets": target})
        self.assertEqual(["extra"], self.having())

    def test_a_rule_set_becomes_shared_along_with_its_groups(self):
        self.changes(policy(provided_by="*"))
        self.changes(policy(provided_by="*", shared=True))
        self.apply({"project": "p", "policy_target_groups": {"g": {"provides": "ssh"}}})
        self.changes(policy(shared=True))
        self.assertEqual(["g"], self.having())

    def test_names_that_are_unknown_or_ambiguous(self):
        error = self.apply(policy(consumed_by="prod-wbe"), status=1).err
        self.assertIn(
            "policy.yaml:1: rule set 'ssh': consumed_by: no group or external policy "
            "'prod-wbe'; did you mean 'prod-web'?",
            error,
        )
        twin = {"external_policies": {"test-db": {}}}
        error = self.apply(policy(consumed_by="test-db") | twin, status=1).err
        self.assertIn("put group: or external: before the name", error)
        self.assertNothingLeft()
        self.changes(policy(consumed_by="external:test-db") | twin)
        self.assertEqual([], self.having("consumed"))
        self.assertEqual(["test-db"], self.having("consumed", "external_policy"))
