"""diff, plan, check and history, as somebody who reviews a change uses them."""

import contextlib
import copy
import itertools
import os
import re
import xml.etree.ElementTree
from ipaddress import ip_address, ip_network

import markdown_it

from gbp_lite import exceptions
from gbp_lite.model.text import printable
from tests.support import base, policies

COMPANY = str(base.ROOT / "etc/examples/company.yaml")
SHOP = {
    "project": "shop",
    "external_segments": {
        "default": {"cidr": "203.0.113.0/24", "external_routes": [base.ROUTE]}
    },
    "external_policies": {"world": {"consumes": ["web"]}},
    "policy_rule_sets": {"web": {"allow": ["tcp/80"]}, "sql": {"allow": ["tcp/5432"]}},
    "policy_target_groups": {
        "web": {"provides": ["web"], "consumes": ["sql"], "targets": ["web-1"]},
        "db": {"provides": ["sql"]},
    },
}
_OPENING = re.compile(r"^\+ [xy] -> (\w) (\S+) for (.*)", re.M)
NO_WAY_IN = {"no-way-in": {"from": "world", "to": "db", "deny": "any"}}


def shop(**changes):
    """The shop, with entries replaced, added, or with None taken out."""
    policy = copy.deepcopy(SHOP)
    for key, entries in changes.items():
        if isinstance(entries, dict):
            merged = policy.get(key, {}) | entries
            entries = {name: body for name, body in merged.items() if body is not None}
        policy[key] = entries
    return policy


def opened(entries):
    return [(entry["from"], entry["to"], *entry["open"]) for entry in entries]


def has_address(ranges, address):
    """Reads "A, B except C, D". What is only counted may have any."""

    def is_in(text):
        cidrs = re.findall(r"\d+\.[\d./]+", text)
        return any(ip_address(address) in ip_network(cidr) for cidr in cidrs)

    present, _, absent = ranges.partition(" except ")
    return (is_in(present) or "more" in present) and not is_in(absent)


class DiffTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))

    def diff(self, old, new, *flags, status=0):
        paths = [
            side if isinstance(side, str) else self.write(side, name)
            for side, name in ((old, "old.yaml"), (new, "new.yaml"))
        ]
        return self.command("diff", *paths, *flags, status=status)

    def test_it_shows_values_and_traffic_and_makes_no_database(self):
        old = shop(l3_policies={"default": {"ip_pool": "10.0.0.0/16"}})
        new = shop(
            l3_policies={"default": {"ip_pool": "10.1.0.0/16"}},
            policy_target_groups={"db": {"provides": ["sql", "web"]}},
        )
        self.assertEqual(
            """\
CHANGE   KIND       NAMES
changed  L3 policy  default (ip pool)
changed  group      db (provides)

KIND       NAMES    ATTRIBUTE  OLD          NEW
L3 policy  default  ip pool    10.0.0.0/16  10.1.0.0/16
group      db       provides   sql          sql, web

+ world -> db tcp/80 for 0.0.0.0/0 except 10.1.0.0/16
- world -> web tcp/80 for 10.1.0.0/16
+ world -> web tcp/80 for 10.0.0.0/16

Project shop: 2 changed.
""",
            self.diff(old, new, "--detailed-exitcode", status=3).out,
        )
        self.assertEqual(["new.yaml", "old.yaml"], sorted(os.listdir()))

    def test_a_line_names_the_addresses_for_which_it_holds(self):
        def with_office(*cidrs):
            office = {"cidrs": [*cidrs], "consumes": "sql"}
            return shop(external_policies={"office": office})

        narrow, wide = with_office("192.0.2.0/25"), with_office()
        lines = self.diff(SHOP, narrow).out.splitlines()
        self.assertIn("+ world -> db tcp/5432 for 192.0.2.0/25", lines)
        rest = "0.0.0.0/0 except 10.0.0.0/8, 192.0.2.0/25"
        self.assertIn(f"+ world -> db tcp/5432 for {rest}", self.diff(narrow, wide).out)
        self.assertIn(f"- world -> db tcp/5432 for {rest}", self.diff(wide, narrow).out)

    def test_an_idle_range_is_a_warning_in_the_new_file_only(self):
        idle = shop(external_policies={"world": {"cidrs": "2001:db8::/32"}})
        self.assertIn("routes 2001:db8::/32", self.diff(SHOP, idle).out)
        self.assertNotIn("warning", self.diff(idle, SHOP).out)

    def test_the_order_of_tags_and_ranges_is_no_difference(self):
        tags, cidrs = ["a", "b"], ["192.0.2.0/24", "198.51.100.0/24"]
        old, new = (
            shop(external_policies={"x": {"tags": tags[::by], "cidrs": cidrs[::by]}})
            for by in (1, -1)
        )
        self.assertEqual("Project shop: no changes.\n", self.diff(old, new).out)

    def test_another_spelling_is_no_difference(self):
        new = shop(
            external_policies={"world": {"external_segments": ["default"]}},
            policy_rule_sets={"web": {"allow": "tcp/80", "consumed_by": "world"}},
            policy_target_groups={"db": {"provides": "sql", "intra_ptg_allow": True}},
        )
        shown = self.diff(SHOP, new, "--detailed-exitcode")
        self.assertEqual("Project shop: no changes.\n", shown.out)

    def test_a_side_may_be_empty_or_a_pipe(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        with open(writing, "w") as pipe, open(self.write(SHOP)) as file:
            pipe.write(file.read())
        added = self.diff(os.devnull, f"/dev/fd/{reading}", "-f", "json").json
        removed = self.diff(SHOP, os.devnull, "-f", "json").json
        self.assertEqual(
            [("web", "db", "tcp/5432"), ("world", "web", "tcp/80")],
            opened(added["traffic"]),
        )
        for shown, operation in ((added, "create"), (removed, "delete")):
            self.assertEqual(("shop", []), (shown["project"], shown["warnings"]))
            self.assertEqual({operation}, {s["operation"] for s in shown["changes"]})
        self.assertIn("No such file", self.diff("gone.yaml", SHOP, status=1).err)

    def test_what_apply_would_refuse_is_still_compared(self):
        exposed = {"db": {"provides": ["sql", "web"]}}
        broken = shop(
            policy_target_groups=exposed,
            guardrails=NO_WAY_IN,
            expect=[{"from": "db", "to": "web", "allow": "any"}],
        )
        mended = self.diff(broken, shop(guardrails=NO_WAY_IN)).out
        self.assertIn("- world -> db tcp/80", mended)
        self.assertNotIn("warning", mended)
        (warning,) = self.diff(SHOP, broken, "-f", "json").json["warnings"]
        self.assertIn("no-way-in", warning["message"])

    def test_an_undefined_name_is_a_warning_and_a_difference(self):
        old = shop(policy_target_groups={"far": {"l2_policy": "lan"}})
        new = shop(policy_target_groups={"far": {"l2_policy": "lan", "provides": "x"}})
        shown = self.diff(old, new, "-f", "json").json
        (step,) = shown["changes"]
        self.assertEqual({"provided_policy_rule_sets": ["x"]}, step["new"])
        self.assertIn("defines no rule set 'x'", str(shown["warnings"]))

    def test_two_projects_are_a_warning_unless_one_is_given(self):
        other = shop(project="blog")
        self.assertIn("the old policy is for 'shop'", self.diff(SHOP, other).out)
        shown = self.diff(SHOP, other, "--project", "test").out
        self.assertEqual("Project test: no changes.\n", shown)

    def test_traffic_between_groups_is_as_the_oracle_has_it(self):
        for seed in range(base.size(2, 100)):
            files = [policies.generate(seed + n, whole=True) for n in (0, 1000)]
            old, new = map(policies.Naive, files)
            traffic = self.diff(*files, "-f", "json").json["traffic"]
            shown = {(entry["from"], entry["to"]): entry for entry in traffic}
            both = sorted(old.groups.keys() & new.groups.keys())
            for pair in ((a, b) for a in both for b in both if a != b):
                entry = shown.get(pair, {"open": [], "close": []})
                for packet in policies.PACKETS:
                    was, now = old.passes(*pair, packet), new.passes(*pair, packet)
                    if was != now:
                        listed = entry["open" if now else "close"]
                        self.assertTrue(policies.listed(listed, packet), (seed, pair))

    def test_no_outside_address_gains_traffic_without_a_line_that_has_it(self):
        seen = 0
        for seed in base.size(policies.LIVELY[:2], range(60)):
            new_file = policies.generate(seed, whole=True) | {"guardrails": {}}
            other = policies.generate(seed + 1000, whole=True)["external_policies"]
            old_file = copy.deepcopy(new_file)
            for name, external in old_file["external_policies"].items():
                external["consumes"] = external["consumes"][1:]
                for key in ("cidrs", "except"):
                    external[key] = other.get(name, {}).get(key, [])
            old, new = map(policies.Naive, (old_file, new_file))
            lines = _OPENING.findall(self.diff(old_file, new_file).out)
            probes = itertools.product(new.groups, policies.OUTSIDE, policies.PACKETS)
            for group, address, packet in probes:
                probe = address, group, packet
                is_listed = any(
                    destination == group
                    and policies.listed([traffic], packet)
                    and has_address(ranges, address)
                    for destination, traffic, ranges in lines
                )
                if new.passes(*probe) and not old.passes(*probe):
                    seen += 1
                    self.assertTrue(is_listed, (seed, probe, lines))
        self.assertGreater(seen, 0)

    def test_markdown_keeps_users_text_as_text(self):
        names = ["a|b", "a\\|b", "`x`", "<img src=x>", "@all #1", "a\n# b", "*[x](y)_"]
        names += ["{}", "&amp;", "http://example.com", "__init__", "*a*;?"]
        groups = {name: {"consumes": "sql"} for name in names}
        new = shop(policy_target_groups=groups | {"x": {"consumes": "</table>"}})
        shown = self.diff(SHOP, new, "-f", "markdown", "--project", "@{0}|").out
        html = markdown_it.MarkdownIt("commonmark").enable("table").render(shown)
        page = xml.etree.ElementTree.fromstring(f"<p>{html}</p>")
        self.assertEqual(
            {"p", "table", "thead", "tbody", "tr", "th", "td", "code", "strong"},
            {element.tag for element in page.iter()},
        )
        texts = {element.text for element in page.iter("code")}
        self.assertLessEqual({"@{0}|", *map(printable, names)}, texts)
        self.assertNotIn("@", shown)

    def test_markdown_summarises(self):
        shown = self.diff(os.devnull, base.mesh(60), "-f", "markdown").out
        self.assertIn("| **opens** | `60 groups` | `60 groups` | `tcp/22` |", shown)
        self.assertLess(len(shown), 1000)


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

    def test_a_group_opened_by_hand_is_closed_again(self):
        closed = {"db": {"provides": "sql", "intra_ptg_allow": False}}
        self.apply(shop(policy_target_groups=closed))
        self.cli("set", "group", "db", "intra_ptg_allow=true")
        shown = self.plan(shop(policy_target_groups=closed)).out
        self.assertRegex(shown, "group +db +intra ptg allow +yes +no")

    def test_a_target_that_would_move_back_is_a_change_of_traffic(self):
        self.cli("set", "target", "web-1", "policy_target_group=db")
        shown = self.plan(SHOP).out
        self.assertIn("Moving from group db to web, and so getting", shown)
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

    def test_one_file_serves_several_projects(self):
        path = self.write(base.mesh(2, project="shop"))
        for command in ("check", "plan", "apply"):
            self.cli(command, path, "--project", "test")
            refused = self.cli(command, path, "--project", " ", status=1)
            self.assertIn("project", refused.out + refused.err)
        self.assertEqual(2, len(self.list("policy_target_group", project_id="test")))


class CheckTest(base.TestCase):
    def test_notes_come_first_and_never_fail(self):
        path = self.write(shop(policy_target_groups={"alone": {}}))
        note, warning, tally = self.command("check", path, "--strict").out.splitlines()
        self.assertIn(": note: open from the outside", note)
        self.assertIn(": warning: group 'alone' is isolated", warning)
        self.assertEqual("0 errors, 1 warning; 0 expectations met.", tally)
        listed = self.command("check", path, "-f", "json").json["warnings"]
        self.assertEqual(["warning", "note"], [entry["level"] for entry in listed])

    def test_strict(self):
        self.command("check", COMPANY, "--strict")
        for doubtful in (
            shop(policy_target_groups={"db": {"provides": "sq"}}),
            shop(expect=[{"from": "wb", "to": "db", "deny": "any"}]),
            shop(policy_rule_sets={"sql": {"provided_by": "tag:db"}}),
            shop(guardrails={"g": {"from": "*-x", "to": "db", "deny": "any"}}),
        ):
            path = self.write(doubtful)
            self.command("check", path)
            self.command("check", path, "--strict", status=1)


class StoredTest(base.PluginTestCase):
    def test_history_has_values_by_name_even_of_what_is_gone(self):
        self.apply(SHOP)
        sql = self.one("policy_rule_set", name="sql")["id"]
        without_sql = {"db": {"provides": "web"}, "web": None}
        self.apply(
            shop(policy_rule_sets={"sql": None}, policy_target_groups=without_sql),
            "--prune",
        )
        self.assertIn("provides: sql -> web", self.cli("history", "group", "db").out)
        created, updated = self.cli("history", "group", "db", "-f", "json").json
        self.assertEqual({"provided_policy_rule_sets": [sql]}, updated["old"])
        self.assertEqual(({}, "db"), (created["old"], created["new"]["name"]))
        *_, deleted = self.cli("history", "target", "-f", "json").json
        self.assertEqual("web-1", deleted["old"]["name"])
        self.assertNotIn("fixed_ips", deleted["old"])

    def test_history_keeps_another_projects_secrets(self):
        secret = self.create("policy_rule_set", "secret", project_id="hub")["id"]
        blog = base.member("blog")
        parent = self.create("policy_rule_set", "parent", by=blog)
        self.update("policy_rule_set", parent, child_policy_rule_sets=[secret])
        *_, updated = self.plugin.history(blog)
        self.assertEqual({"child_policy_rule_sets": ["(private)"]}, updated["new"])

    def test_set_warns_of_what_has_no_effect(self):
        self.apply(shop(guardrails=NO_WAY_IN))
        for argv, warning in (
            ("external_policy world cidrs=192.0.2.0/24", ""),
            ("external_segment default external_routes=", "routes 192.0.2.0/24"),
            ("external_policy world cidrs=2001:db8::/32", "routes 2001:db8::/32"),
            ("guardrail no-way-in to=*-db", "'*-db' matches nothing"),
        ):
            said = self.cli("set", *argv.split()).err
            self.assertEqual(bool(warning), bool(said), said)
            self.assertIn(warning, said)

    def test_lists_show_guardrails_ranges_and_tags(self):
        self.cli("apply", COMPANY)
        for argv, line in (
            ("guardrails", r"staging-stays-out +tag:staging +tag:prod +any"),
            ("external_policies", r"partner .* 198\.51\.100\.16/28"),
            ("groups --tags prod", r"prod-db .* prod\n"),
        ):
            self.assertRegex(self.cli("list", *argv.split()).out, line)
        self.assertNotIn("TAGS", self.cli("list", "targets").out)
        both = self.cli("list", "groups", "--tags", "prod,staging", "-f", "json")
        self.assertEqual([], both.json)
