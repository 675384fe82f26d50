"""hits, unused, learn, and what plan marks."""

import yaml

from gbp_lite import exceptions
from gbp_lite.flows import storing
from tests.support import base
from tests.support.traffic import DAY, Recorder

FILE = """
project: test
external_segments:
  default:
    cidr: 203.0.113.0/24
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
external_policies:
  office: {cidrs: [192.0.2.0/24], consumes: login}
policy_rule_sets:
  sql: {allow: [tcp/5432, tcp/3306]}
  login: {allow: tcp/22}
  old: {allow: udp/69}
policy_target_groups:
  api: {consumes: [sql, old], provides: login, targets: api-1}
  jobs: {consumes: sql, targets: jobs-1}
  web: {consumes: sql, targets: [web-1, web-2]}
  db: {provides: [sql, old], targets: db-1}
  replica: {provides: sql, targets: replica-1}
"""


class UsageTestCase(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.apply(FILE)
        self.recorder = Recorder(self)

    def usual_traffic(self):
        self.recorder.saw("allowed", "api-1", "db-1", "tcp/5432", 10, ago=180)
        self.recorder.saw("allowed", "api-1", "replica-1", "tcp/5432", 5)
        self.recorder.saw("allowed", "web-1", "replica-1", "tcp/5432")
        self.recorder.saw("allowed", "192.0.2.7", "api-1", "tcp/22", ago=40 * DAY)
        self.recorder.saw("denied", "jobs-1", "db-1", "udp/69")
        return self.recorder.watched(3 * DAY).watched(DAY, ago=40 * DAY)

    def unused(self, **more):
        found = self.plugin.unused(self.admin, **more)["unused"]
        return [item["description"] for item in found]

    def matrix(self):
        found = self.plugin.matrix(self.admin)
        return {f"{it['from']} {it['to']}": " ".join(it["allow"]) for it in found}

    def learn(self, *flags):
        """Applies what it prints, and returns that."""
        text = self.cli("learn", "--project", "test", *flags).out
        self.apply(text, "--prune")
        return text


class HitsTest(UsageTestCase):
    def test_each_rule_set_rule_and_pair_has_its_count(self):
        self.usual_traffic().store()
        answer = self.plugin.hits(self.admin)
        login, old, sql = answer["rule_sets"]
        self.assertEqual((1, 0, 16), (login["count"], old["count"], sql["count"]))
        self.assertEqual([16, 0], [rule["count"] for rule in sql["rules"]])
        self.assertEqual([10, 5, 0, 0, 0, 1], [pair["count"] for pair in sql["pairs"]])
        self.assertIsNone(old["last"])
        table = self.cli("hits").out
        self.assertRegex(table, r"api -> db +10 +3 minutes ago")
        self.assertRegex(table, r"office -> api +1 +40 days ago")

    def test_unused_lists_the_largest_parts_and_the_true_watch(self):
        self.usual_traffic().store()
        self.assertEqual(
            [
                "rule set 'login'",
                "rule set 'old'",
                "rule 'tcp/3306' of rule set 'sql'",
                "jobs as consumer of rule set 'sql'",
                "rule set 'sql' for web -> db",
            ],
            self.unused(),
        )
        self.assertNotIn("rule set 'login'", self.unused(since="50d"))
        answer = self.plugin.unused(self.admin)
        self.assertEqual(3, round(answer["watched_seconds"] / DAY))
        # The rules are newer than the watch.
        self.assertLess(answer["unused"][0]["watched_seconds"], 600)
        self.assertRegex(
            self.cli("unused").out, "last 30 days, .* recorded for [23] days"
        )

    def test_without_a_watch_nothing_is_called_unused(self):
        self.assertEqual([], self.unused())
        self.assertIn("No traffic has been recorded", self.cli("unused").out)
        self.refused(
            exceptions.Conflict,
            "look unused",
            self.plugin.learn,
            self.admin,
            tighten=True,
        )

    def test_what_lost_records_may_have_used_is_not_called_unused(self):
        self.usual_traffic().lost("allowed", "jobs-1", 5).lost(
            "denied", "api-1", 5
        ).store()
        self.assertEqual(
            ["rule set 'login'", "rule set 'old'"],
            [item for item in self.unused() if "sql" not in item or "jobs" in item],
        )
        self.assertIn("may have used rule set 'sql'", self.cli("unused").err)
        self.assertRegex(self.cli("hits").out, "jobs -> db +0 or more +unknown")
        before = self.matrix()["jobs db"]
        self.assertIn("Kept, as not all", self.learn("--tighten"))
        self.assertEqual(before, self.matrix()["jobs db"])

    def test_a_pair_with_too_many_ports_keeps_its_rules(self):
        self.apply(FILE.replace("tcp/3306", "tcp/3306, tcp/10000-20000"))
        for port in range(10000, 10000 + storing.USES_OF_A_PAIR):
            self.recorder.saw("allowed", "api-1", "db-1", f"tcp/{port}")
        self.recorder.watched(60).store()
        self.assertIn("rule 'tcp/3306' of rule set 'sql'", self.unused())
        self.recorder.saw("allowed", "api-1", "db-1", "tcp/3306").store()
        self.assertNotIn("rule 'tcp/3306' of rule set 'sql'", self.unused())

    def test_many_outside_addresses_still_count_for_their_external_policy(self):
        self.apply(FILE.replace("192.0.2.0/24", "192.0.0.0/16"))
        recorder = Recorder(self)
        for number in range(700):
            recorder.saw(
                "allowed", f"192.0.{number // 200}.{number % 200}", "api-1", "tcp/22"
            )
        recorder.watched(60).store()
        answer = self.plugin.hits(self.admin)
        self.assertEqual(700, answer["rule_sets"][0]["count"])
        self.assertNotIn("not all traffic", str(answer["warnings"]))

    def test_a_shared_rule_set_that_only_others_use_is_in_use(self):
        self.apply(
            "project: test\npolicy_rule_sets: {web: {allow: tcp/80, shared: true}}"
        )
        self.apply(
            "project: other\nl3_policies: {default: {external_segments: []}}\n"
            "policy_target_groups:\n"
            "  secret: {provides: web, targets: s}\n  user: {consumes: web, targets: u}"
        )
        self.recorder.watched(60).store()
        self.assertNotIn("rule set 'web'", self.unused())
        Recorder(self, "other").saw("allowed", "u", "s", "tcp/80").watched(60).store()
        self.assertNotIn("web'", str(self.unused()))
        self.assertNotIn("secret", str(self.plugin.hits(base.member("test"))))
        self.apply(
            "project: third\n"
            "external_policies: {x: {external_segments: [], consumes: web}}"
        )
        (shared,) = self.plugin.hits(base.member("third"))["rule_sets"]
        self.assertEqual(0, shared["count"])


class PlanTest(UsageTestCase):
    def test_it_marks_what_it_closes_and_was_seen_lately(self):
        self.usual_traffic().store()
        file = self.write(
            FILE.replace("[tcp/5432, tcp/3306]", "tcp/3306").replace("/22", "/23")
        )
        lines = self.cli("plan", file).out.splitlines()
        self.assertIn("- api -> db tcp/5432 (used 3 minutes ago)", lines)
        self.assertIn("- jobs -> db tcp/5432", lines)
        self.assertIn("- office -> api tcp/22 for 192.0.2.0/24", lines)
        in_use = self.plugin.plan(self.admin, file)["in_use"]
        self.assertEqual([1, 5, 10], sorted(cut["count"] for cut in in_use))

    def test_a_narrowed_range_is_marked_only_for_addresses_that_it_loses(self):
        self.recorder.saw("allowed", "192.0.2.7", "api-1", "tcp/22").store()
        for cidr, is_marked in (("192.0.2.0/25", False), ("192.0.2.128/25", True)):
            file = self.write(FILE.replace("192.0.2.0/24", cidr))
            self.assertEqual(is_marked, "(used " in self.cli("plan", file).out)

    def test_leaving_audit_mode_shows_what_only_that_let_pass(self):
        self.apply(FILE.replace("targets:", "enforcement: audit, targets:"))
        self.recorder.saw("answered", "web-1", "api-1", "tcp/8080", ago=7300)
        self.recorder.saw("audited", "web-1", "db-1", "udp/514", ago=7300)
        self.recorder.saw("audited", "web-1", "db-1", "tcp/1").store()
        shown = self.cli("plan", self.write(FILE)).out
        self.assertIn("Leaving audit mode", shown)
        self.assertNotIn("No traffic opens or closes", shown)
        self.assertEqual(
            [
                "- web -> api tcp/8080 (used 2 hours ago)",
                "- web -> db udp/514 (sent 2 hours ago, unanswered)",
            ],
            [line for line in shown.splitlines() if line.startswith("- ")],
        )


class LearnTest(UsageTestCase):
    def setUp(self):
        super().setUp()
        self.apply(FILE.replace("targets:", "enforcement: audit, targets:"))

    def test_it_learns_nothing_for_groups_that_are_enforced_again(self):
        self.recorder.saw("answered", "web-1", "api-1", "tcp/22").store()
        self.cli("set", "group", "api", "enforcement=enforce")
        self.create("guardrail", deny="any", **{"from": "web", "to": "api"})
        self.assertIn("no longer in audit mode: web -> api tcp/22", self.learn())
        self.assertNotIn("web api", self.matrix())

    def test_a_shared_group_gets_shared_rule_sets(self):
        self.apply(
            "project: test\npolicy_rule_sets: {mine: {allow: tcp/22}}\nl3_policies:\n"
            "  l3: {shared: true, external_segments: [], ip_pool: 172.16.0.0/16}\n"
            "l2_policies: {l2: {shared: true, l3_policy: l3}}\n"
            "policy_target_groups:\n"
            "  hall: {shared: true, l2_policy: l2, enforcement: audit, "
            "targets: porter}\n"
            "  safe: {l2_policy: l2, enforcement: audit, targets: gold}\n"
        )
        recorder = Recorder(self, l3_policy="l3")
        for ends, traffic in (("gold porter", "tcp/22"), ("porter gold", "tcp/22")):
            recorder.saw("answered", *ends.split(), traffic).store()
            self.learn()
        self.assertEqual(
            ["tcp/22"] * 2, [self.matrix()[it] for it in ("safe hall", "hall safe")]
        )

    def test_a_moved_target_keeps_what_it_was_using(self):
        self.recorder.saw("allowed", "web-1", "db-1", "tcp/5432", 3).watched(60).store()
        self.cli("set", "target", "web-1", "policy_target_group=jobs")
        self.assertNotIn("jobs as consumer of rule set 'sql'", self.unused())
        self.assertEqual(3, self.plugin.hits(self.admin)["rule_sets"][2]["count"])
        self.learn("--tighten")
        self.assertTrue(
            self.plugin.why(self.admin, "web-1", "db", "tcp/5432")["allowed"]
        )
        self.assertEqual({"jobs db", "web db"}, self.matrix().keys())

    def test_answered_flows_without_room_are_no_scan(self):
        for number in range(700):
            server = f"198.51.{number // 200}.{number % 200}"
            self.recorder.saw("answered", "web-1", server, "tcp/443")
        self.recorder.saw("audited", "web-1", "db-1", "udp/1").store()
        notes = " ".join(self.plugin.learn(self.admin)["notes"])
        self.assertIn("no room to record all that was answered", notes)
        self.assertNotIn("scan", notes)

    def test_it_opens_what_was_answered_and_nothing_else(self):
        before = self.matrix()
        for server in ("api-1", "db-1", "web-1"):
            self.recorder.saw("answered", "jobs-1", server, "tcp/9100", 4)
        self.recorder.saw("answered", "web-2", "api-1", "tcp/80")
        self.recorder.saw("answered", "web-1", "api-1", "tcp/81")
        self.recorder.saw("answered", "web-1", "db-1", "tcp/5432")
        self.recorder.saw("audited", "web-1", "db-1", "udp/514", 7)
        for port in range(1, 30):
            self.recorder.saw("audited", "db-1", "web-1", f"udp/{port}")
            self.recorder.saw("audited", "db-1", "web-1", f"tcp/{port}")
        self.recorder.store()
        text = self.learn()
        self.assertEqual(
            before
            | {"jobs api": "tcp/9100", "jobs web": "tcp/9100", "web api": "tcp/80-81"}
            | {"jobs db": "tcp/3306 tcp/5432 tcp/9100"},
            self.matrix(),
        )
        added = yaml.safe_load(text)["policy_rule_sets"].keys() - {
            "sql",
            "login",
            "old",
        }
        self.assertEqual({"from-jobs", "web-to-api"}, added)
        self.assertRegex(
            text, r"# Learned from 12 answered .*\n(  #.*\n){3}  from-jobs"
        )
        self.assertIn("#   web -> db udp/514 (7)\n", text)
        self.assertIn("looks like a scan", " ".join(text.replace("#", "").split()))
        self.assertIn("Learned 0 rule sets", self.cli("learn").out)

    def test_the_outside_is_opened_for_just_the_addresses_that_were_seen(self):
        self.recorder.saw("answered", "192.0.2.7", "web-1", "tcp/443")
        self.recorder.saw("answered", "db-1", "198.51.100.9", "udp/123").store()
        self.apply(self.learn().replace("enforcement: audit", "enforcement: enforce"))
        for question, is_allowed in (
            (("192.0.2.7", "web", "tcp/443"), True),
            (("192.0.2.8", "web", "tcp/443"), False),
            (("db", "198.51.100.9", "udp/123"), True),
            (("db", "198.51.100.8", "udp/123"), False),
            (("web", "198.51.100.9", "udp/123"), False),
        ):
            self.assertEqual(
                is_allowed, self.plugin.why(self.admin, *question)["allowed"]
            )

    def test_tighten_leaves_exactly_what_was_used(self):
        self.usual_traffic().saw("answered", "db-1", "jobs-1", "icmp").store()
        text = self.learn("--tighten")
        self.assertEqual(
            dict.fromkeys(("api db", "api replica", "web replica"), "tcp/5432")
            | {"office api": "tcp/22", "db jobs": "icmp"},
            self.matrix(),
        )
        self.assertIn("#   rule set 'old', watched for ", text)
        self.assertEqual([], self.unused(since=None))

    def test_tighten_also_takes_away_what_was_made_by_hand(self):
        sql = self.one("policy_rule_set", name="sql")["id"]
        self.group("stray", consumed_policy_rule_sets=[sql])
        self.usual_traffic().store()
        self.learn("--tighten")
        self.assertNotIn("stray db", self.matrix())

    def test_a_disabled_rule_of_the_same_name_is_not_used_or_enabled(self):
        self.cli("set", "rule", "udp/69", "enabled=false")
        self.recorder.saw("answered", "web-1", "api-1", "udp/69").store()
        self.learn()
        self.assertEqual("udp/69", self.matrix()["web api"])
        self.assertEqual("tcp/3306 tcp/5432", self.matrix()["api db"])

    def test_names_cannot_leave_their_comments(self):
        name = "x\npolicy_rule_sets: {evil: {allow: any}}\x1b\u2028* #"
        self.update(
            "policy_target_group",
            self.one("policy_target_group", name="web"),
            name=name,
        )
        self.recorder.saw("answered", "web-1", "api-1", "tcp/80")
        self.recorder.saw("audited", "web-1", "api-1", "udp/80").store()
        text = self.learn()
        self.assertEqual(
            self.plugin.learn(self.admin)["policy"].keys(), yaml.safe_load(text).keys()
        )
        self.assertEqual([], self.list("policy_rule_set", name="evil"))
        self.assertEqual("tcp/80", self.matrix()[f"{name} api"])
        self.assertNotIn("\x1b", text + self.cli("hits").out + self.cli("flows").out)
