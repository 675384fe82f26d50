"""diff, check and history, as somebody who reviews a change uses them."""

import contextlib
import copy
import itertools
import os
import re
import xml.etree.ElementTree
from ipaddress import ip_address, ip_network

import markdown_it

from gbp_lite.model.text import printable
from tests.cli.shop import NO_WAY_IN, SHOP, opened, shop
from tests.support import base, policies

COMPANY = str(base.ROOT / "etc/examples/company.yaml")
_OPENING = re.compile(r"^\+ [xy] -> (\w) (\S+) for (.*)", re.M)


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
            f"""\
CHANGE   KIND       NAMES
changed  L3 policy  default (ip pool)
changed  group      db (provides)

KIND       NAMES    ATTRIBUTE  OLD          NEW
L3 policy  default  ip pool    10.0.0.0/16  10.1.0.0/16
group      db       provides   sql          sql, web

+ world -> db tcp/80 for 0.0.0.0/0 except 10.1.0.0/16
- world -> web tcp/80 for 10.1.0.0/16
+ world -> web tcp/80 for 10.0.0.0/16

{self.directory}/new.yaml:1: warning: \
L3 policy 'default': ip_pool cannot be changed in place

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

    def test_it_does_not_say_that_nothing_opens_when_it_cannot_tell(self):
        old, new = (
            shop(
                external_segments={"default": None},
                external_policies={"world": {"consumes": "web"} | ranges},
            )
            for ranges in ({"cidrs": "192.0.2.0/24"}, {})
        )
        shown = self.diff(old, new).out
        self.assertRegex(shown, r"cidrs +192.0.2.0/24 +\(all\)")
        self.assertIn("Traffic may open or close that is not shown", shown)
        self.assertNotIn("No traffic", shown)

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

    def test_history_knows_a_deleted_name_and_no_misspelt_one(self):
        for _ in range(2):
            self.apply(shop(guardrails=NO_WAY_IN))
            self.cli("delete", "guardrail", "no-way-in")
        logged = self.cli("history", "guardrail", "no-way-in", "-f", "json").json
        self.assertEqual(
            [(3, "create"), (4, "delete")],
            [(change["revision"], change["operation"]) for change in logged],
        )
        self.cli("history", "guardrail", "no-way-out", status=1)
        said = self.cli("history", "--project", "shpo", status=1).err
        self.assertIn("did you mean 'shop'?", said)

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

    def test_a_change_that_leaves_a_guardrail_idle_is_warned_of(self):
        self.apply(shop(guardrails=NO_WAY_IN))
        for argv, warning in (
            ("set group db name=store", "'db' matches nothing"),
            ("set group store name=db", ""),
            ("set guardrail no-way-in to=10.0.1.0/24", "is inside the L3 policy"),
            ("set guardrail no-way-in to=db", ""),
            ("delete external_policy world", "'world' matches nothing"),
        ):
            said = self.cli(*argv.split()).err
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
