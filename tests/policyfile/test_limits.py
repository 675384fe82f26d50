"""Large and faulty files cost little, and never hold the write lock."""

import difflib
import fnmatch
from unittest import mock

from gbp_lite import exceptions
from gbp_lite.model import traffic, values
from gbp_lite.policyfile import limits, reader, tree
from gbp_lite.policyfile.document import Mistakes, Name
from tests.support import base

GROUPS, RULE_SETS = "policy_target_groups", "policy_rule_sets"


def counting(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=vars(owner)[name])


def ports(count):
    return [f"tcp/{port + 1}" for port in range(count)]


class SizeTest(base.TestCase):
    def test_values_and_levels_are_counted_exactly(self):
        for text, count, depth in (
            ("a: [b, c]", 5, 2),
            ("{a: &x [b, [c]], d: [*x, *x]}", 16, 4),
            ("a: &x [b, c]\nd: &x e\nf: [[*x]]", 11, 3),
            ("a: &x [b]\nc: &y [*x]\nd: [*y]", 13, 4),
            ("a: b\n---\nc: d", 6, 1),
        ):
            with mock.patch.multiple(limits, MOST_VALUES=count, DEEPEST=depth):
                tree.parse("file", text, [])
            for words, lower in (
                ("values", {"MOST_VALUES": count - 1}),
                ("levels", {"DEEPEST": depth - 1}),
            ):
                with mock.patch.multiple(limits, **lower):
                    self.refused(Mistakes, words, tree.parse, "file", text, [])

    def test_no_file_is_built_if_one_is_past_a_limit(self):
        paths = [base.THREE_TIER, self.write("a: b\nc: " + "[" * 40)]
        with mock.patch.object(tree, "Node") as node:
            self.refused(Mistakes, "policy.yaml:2: nested", reader.read, paths)
        node.assert_not_called()

    def test_the_first_of_several_merged_mappings_wins(self):
        (root,) = tree.parse("file", "{<<: [{a: 1}, {a: 2, b: 2}], <<: {b: 3}}", [])
        found = {key: node.value for key, (_, node) in root.value.items()}
        self.assertEqual({"a": "1", "b": "2"}, found)

    def test_the_entries_of_a_list_that_is_too_long_are_not_read(self):
        policy = {"external_policies": {"e": {"cidrs": ["x"] * 10_001}}}
        (mistake,) = reader.read([policy]).mistakes
        self.assertIn("cidrs: more than 10,000 entries", mistake.message)

    @mock.patch.object(limits, "_HOPELESS_LIST", 3)
    def test_a_list_far_over_its_limit_ends_the_reading(self):
        for entry in ("x", "{a: [b, c]}", "*four"):
            text = "a: &four [1, 2, 3, 4]\nkind: {name: {KEY: [ENTRIES]}}"
            three, four = (
                text.replace("ENTRIES", ", ".join([entry] * count)) for count in (3, 4)
            )
            tree.parse("file", three, [])
            tree.parse("file", four.replace("KEY", "targets"), [])
            self.refused(Mistakes, "file:2: a list has", tree.parse, "file", four, [])

    def test_an_end_has_a_greatest_length(self):
        for policy in (
            {RULE_SETS: {"s": {"provided_by": "*" * 513}}},
            {"expect": {"from": "a", "to": "*" * 513, "deny": "any"}},
        ):
            (mistake,) = reader.read([policy]).mistakes
            self.assertIn("longer than 512", mistake.message)

    def test_a_full_allow_list_is_read_without_comparing_every_pair(self):
        allowed = [*ports(values.MOST_ITEMS), "1/tcp"]
        with counting(Name, "__eq__") as compared:
            document = reader.read([{RULE_SETS: {"all": {"allow": allowed}}}])
        self.assertEqual([], document.mistakes)
        self.assertLess(compared.call_count, 2 * len(allowed))


class RefusalTest(base.PluginTestCase):
    def assertRefusedUnlocked(self, words, policy):
        with mock.patch.object(self.service.database, "write") as write:
            for call in (self.plugin.apply, self.plugin.plan):
                error = self.refused(Mistakes, words, call, self.admin, policy)
        write.assert_not_called()
        return error.mistakes

    def test_mistakes_are_found_without_the_write_lock(self):
        parent = {"child_policy_rule_sets": "c"}
        for words, policy in (
            ("unknown key", {GROUPS: {"a": {"provide": "x"}}}),
            ("no rule set 'x'", {GROUPS: {"a": {"provides": "x"}}}),
            ("no group or external", {RULE_SETS: {"a": {"provided_by": "x"}}}),
            ("already a child", {RULE_SETS: {"a": parent, "b": parent, "c": {}}}),
        ):
            self.assertRefusedUnlocked(words, policy)

    def test_so_is_a_list_that_is_too_long_however_it_comes_about(self):
        self.patch(values, "MOST_ITEMS", 3)
        sets = {name: {} for name in "abcd"}
        picking = {name: {"provided_by": "*"} for name in "cd"}
        for policy in (
            {RULE_SETS: {"a": {"allow": ports(4)}}},
            {RULE_SETS: {"a": {"allow": ports(3), "policy_rules": "x"}}},
            {RULE_SETS: sets, GROUPS: {"g": {"provides": [*sets]}}},
            {RULE_SETS: sets | picking, GROUPS: {"g": {"provides": ["a", "b"]}}},
        ):
            self.assertRefusedUnlocked("more than 3 entries", policy)

    def test_a_stale_revision_is_reported_before_the_names_that_it_explains(self):
        rule_set = self.create("policy_rule_set", "x")
        revision = self.plugin.status()["revision"]
        self.delete("policy_rule_set", rule_set)
        self.assertRaises(
            exceptions.RevisionNumberConstraintFailed,
            self.plugin.apply,
            self.admin,
            {GROUPS: {"a": {"provides": "x"}}},
            if_revision=revision,
        )

    def test_every_misspelling_is_reported_and_the_first_get_a_suggestion(self):
        count = 60
        groups = {f"group-{n}": {} for n in range(count)}
        sets = {f"set-{n}": {} for n in range(count)}
        for policy in (
            {RULE_SETS: sets, GROUPS: {"g": {"provides": [f"x{s}" for s in sets]}}},
            {
                GROUPS: groups,
                RULE_SETS: {"s": {"provided_by": [f"x{g}" for g in groups]}},
            },
        ):
            with counting(difflib, "get_close_matches") as searches:
                mistakes = self.assertRefusedUnlocked("did you mean", policy)
            self.assertEqual((count, 40), (len(mistakes), searches.call_count))
            self.assertRegex(str(mistakes[0]), r"'x(.*)'; did you mean '\1'")

    def test_so_it_is_for_check_and_for_the_ends_of_expectations_and_guardrails(self):
        ends = {f"x{n}": {"from": f"x{n}", "to": "g", "deny": "any"} for n in range(70)}
        for more in (
            {GROUPS: {"g": {"provides": [*ends]}}},
            {"expect": [*ends.values()]},
            {"guardrails": ends},
        ):
            path = self.write({GROUPS: {"g": {}}} | more)
            for command in ("check", "apply"):
                with counting(difflib, "get_close_matches") as searches:
                    result = self.cli(command, path, status=None)
                self.assertIn("'x69'", result.out + result.err)
                self.assertIn(searches.call_count, (20, 40))

    def test_a_pattern_is_not_tried_on_every_group(self):
        policy = {
            GROUPS: {f"a{n}-b{n}": {} for n in range(50)},
            RULE_SETS: {
                f"s{n}": {"provided_by": f"a{n}-*", "consumed_by": [f"*-b{n}", "x"]}
                for n in range(50)
            },
        }
        with counting(fnmatch, "fnmatchcase") as tried:
            self.refused(Mistakes, "'x'", self.plugin.apply, self.admin, policy)
        self.assertEqual(100, tried.call_count)

    def test_check_does_not_compare_every_pair_of_rules(self):
        allowed = [*ports(100), "tcp/5-6", "udp/5"]
        with counting(traffic, "span") as spans:
            out = self.cli(
                "check", self.write({RULE_SETS: {"s": {"allow": allowed}}})
            ).out
        self.assertEqual(2, out.count("is covered by the wider rule 'tcp/5-6'"))
        self.assertIn(spans.call_count, range(100, 1000))
