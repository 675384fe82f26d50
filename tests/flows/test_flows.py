"""Flows as they are stored and listed."""

import threading

from gbp_lite import exceptions
from gbp_lite.flows import lines, storing
from tests.support import base
from tests.support.traffic import DAY, Recorder, brief

load_tests = base.load_tests

FILE = """
project: test
external_segments:
  default:
    cidr: 203.0.113.0/24
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
external_policies: {office: {cidrs: [192.0.2.0/24]}}
policy_rule_sets: {sql: {allow: tcp/5432}}
policy_target_groups:
  api: {consumes: sql, targets: [api-1, api-2]}
  db: {provides: sql, targets: db-1}
  web: {targets: web-1}
"""


class Listing:
    def setUp(self):
        super().setUp()
        self.apply(FILE)
        self.recorder = Recorder(self)

    def flows(self, by=None, **query):
        return self.plugin.flows(by or self.admin, **query)

    def scan(self, ports, source="web-1", fate="denied"):
        for port in ports:
            self.recorder.saw(fate, source, "db-1", f"tcp/{port}")
        return self.recorder


class StoringTest(Listing, base.EveryDatabase):
    def test_totals_add_up_outside_the_change_log(self):
        revision, history = (
            self.plugin.status()["revision"],
            self.plugin.history(self.admin),
        )
        self.recorder.saw("allowed", "api-1", "db-1", "tcp/5432", 3, ago=600).store()
        self.recorder.saw("allowed", "api-1", "db-1", "tcp/5432", 2**32).store()
        (flow,) = self.flows()["flows"]
        self.assertEqual(2**32 + 3, flow["count"])
        self.assertLess(flow["first"], flow["last"])
        self.assertEqual(revision, self.plugin.status()["revision"])
        self.assertEqual(history, self.plugin.history(self.admin))

    def test_a_scan_keeps_to_its_own_room_and_what_is_dropped_is_counted(self):
        self.recorder.saw("denied", "api-1", "db-1", "tcp/22")
        self.recorder.saw("allowed", "web-1", "192.0.2.1", "tcp/22")
        self.scan(range(1000, 3000)).lost("denied", "web-1", 7000).store()
        self.scan(range(3000, 4000)).store()
        self.recorder.saw("denied", "web-1", "api-1", "udp/53").store()
        answer = self.flows()
        found = brief(answer["flows"])
        self.assertEqual(storing.FLOWS_OF_A_SOURCE + 2, len(found))
        for other in ("api-1 db-1 tcp/22", "web-1 api-1 udp/53"):
            self.assertIn(f"denied {other}", found)
        (lost,) = answer["lost"]
        self.assertEqual("web-1", lost["from"]["target"])
        self.assertEqual(10_001, lost["count"] + storing.FLOWS_OF_A_SOURCE)
        counts = self.service.read(lambda store: lines.counts(store.transaction))
        self.assertEqual(10_002, counts["denied", False])
        self.assertEqual(lost["count"], counts["denied", True])

    def test_the_longest_idle_go_first_and_the_old_expire(self):
        for port in range(1, 6):
            self.recorder.saw("denied", "api-1", "db-1", f"tcp/{port}", ago=port * DAY)
        self.recorder.store()
        self.recorder.saw("denied", "web-1", "db-1", "tcp/9").store(most=4)
        ports = [flow["traffic"] for flow in self.flows()["flows"]]
        self.assertEqual(["tcp/3", "tcp/2", "tcp/1", "tcp/9"], ports)
        self.recorder.store(days=1.5)
        self.assertEqual(2, len(self.flows()["flows"]))

    def test_on_a_server_it_waits_for_no_writer(self):
        if self.database == "sqlite":
            self.skipTest("SQLite has one lock")
        self.recorder.saw("denied", "web-1", "db-1", "tcp/9")
        with self.plugin.transaction(self.admin):
            storer = threading.Thread(target=self.recorder.store)
            storer.start()
            storer.join(20)
            self.assertFalse(storer.is_alive())
        self.assertEqual({"denied web-1 db-1 tcp/9": 1}, brief(self.flows()["flows"]))


class ListingTest(Listing, base.PluginTestCase):
    def test_filters(self):
        self.recorder.saw("allowed", "api-1", "db-1", "tcp/5432", ago=7200)
        self.recorder.saw("denied", "192.0.2.7", "web-1", "tcp/22")
        self.recorder.saw("audited", "api-2", "web-1", "icmp").store()

        def traffic(**query):
            return sorted(flow["traffic"] for flow in self.flows(**query)["flows"])

        self.assertEqual(["icmp", "tcp/22"], traffic(denied=True))
        self.assertEqual(["icmp", "tcp/22"], traffic(since="1h"))
        self.assertEqual(["icmp", "tcp/5432"], traffic(group="api"))
        self.assertEqual(["icmp"], traffic(group="api-2"))
        self.assertEqual(["tcp/22"], traffic(group="office"))
        self.assertEqual(["icmp", "tcp/22"], traffic(group="w*", since="2020-01-01"))
        self.refused(
            exceptions.GbpResourceNotFound, "mean 'web'", traffic, group="webb"
        )
        self.assertEqual(["tcp/22"], traffic(group="192.0.2.7"))
        self.assertEqual([], traffic(group="192.0.2.8"))
        self.refused(
            exceptions.BadRequest, "is no group", traffic, group="192.0.2.0/24"
        )
        for wrong in ("yesterday", "30", "-1d", "1.5h", "", 5, "2999-01-01", "٣d"):
            self.refused(exceptions.BadRequest, "since: ", traffic, since=wrong)

    def test_a_denial_has_the_nearest_miss_of_why(self):
        self.recorder.saw("denied", "api-1", "db-1", "tcp/3306")
        self.recorder.saw("denied", "db-1", "api-1", "tcp/5432")
        self.recorder.saw("denied", "198.51.100.1", "db-1", "tcp/5432")
        self.recorder.saw("denied", "api-1", "10.0.1.77", "tcp/5432").store()
        flows = self.flows()["flows"]
        for flow in flows:
            ends = (
                flow[end]["group"] or flow[end]["address"] for end in ("from", "to")
            )
            answer = self.plugin.why(self.admin, *ends, flow["traffic"])
            self.assertEqual(answer["reasons"][0], flow["reason"])
        self.assertEqual(4, len({flow["reason"] for flow in flows}))

    def test_a_flow_outlives_its_target_and_its_group(self):
        self.recorder.saw("denied", "web-1", "db-1", "tcp/22").store()
        self.cli("delete", "target", "web-1")
        self.cli("delete", "group", "web")
        (flow,) = self.flows(group="web")["flows"]
        self.assertEqual([flow], self.flows(group="web-1")["flows"])
        self.assertEqual("web-1", flow["from"]["target"])
        self.assertIn("deleted", flow["reason"])

    def test_a_flow_that_is_answered_at_last_is_one_flow(self):
        self.recorder.saw("audited", "web-1", "db-1", "tcp/22", 2).store()
        self.recorder.saw("answered", "web-1", "db-1", "tcp/22", 3).store()
        (flow,) = self.flows()["flows"]
        self.assertEqual((5, True), (flow["count"], flow["answered"]))

    def test_a_limit_is_shared_and_the_table_folds_a_scan(self):
        self.recorder.saw("denied", "api-1", "db-1", "tcp/22", ago=60)
        self.scan(range(1000, 1100)).store()
        answer = self.flows(limit=2)
        self.assertIn("denied api-1 db-1 tcp/22", brief(answer["flows"]))
        self.assertEqual(99, answer["omitted"])
        table = self.cli("flows").out
        self.assertEqual(6, table.count("\ndenied "))
        self.assertIn("From web-1 (web) there are 95 more denied flows", table)
        self.assertIn("api -> db tcp/22: wrong port", table)
        self.assertEqual(101, self.cli("flows", "--limit", "0").out.count("\ndenied "))

    def test_each_project_sees_only_its_own(self):
        self.apply(
            "project: test\nl3_policies:\n"
            "  l3: {shared: true, external_segments: [], ip_pool: 172.16.0.0/16}\n"
            "l2_policies: {l2: {shared: true, l3_policy: l3}}\n"
            "policy_target_groups:\n"
            "  hall: {shared: true, l2_policy: l2, targets: porter}\n"
            "  safe: {l2_policy: l2, targets: gold}\n"
        )
        guest, stranger = base.member("guest"), base.member("stranger")
        self.target(self.one("policy_target_group", name="hall"), "visitor", by=guest)
        recorder = Recorder(self, l3_policy="l3")
        recorder.saw("denied", "visitor", "gold", "tcp/22").lost("denied", "porter", 1)
        recorder.saw("denied", "porter", "gold", "tcp/23").watched(60).store()
        theirs = self.flows(guest)
        self.assertEqual({"denied visitor (private) tcp/22": 1}, brief(theirs["flows"]))
        self.assertEqual([], theirs["lost"])
        for question in (self.plugin.flows, self.plugin.hits, self.plugin.learn):
            for word in (
                "gold",
                "safe",
                "porter",
                self.one("policy_target", name="gold")["id"],
            ):
                self.assertNotIn(word, str(question(guest)))
        ours = self.flows(base.member("test"))
        self.assertIn("denied (private) gold tcp/22", brief(ours["flows"]))
        self.assertEqual([], self.flows(stranger)["flows"])

    def test_it_says_when_nothing_records(self):
        result = self.cli("flows")
        self.assertIn("No such flows", result.out)
        self.assertIn("only the Linux agent records", result.err)
