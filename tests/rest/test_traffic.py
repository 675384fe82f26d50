"""Flows, what follows from them, and metrics, as a client meets them."""

import re

import yaml
from prometheus_client import parser

from gbp_lite import exceptions
from gbp_lite.db import engine
from tests.rest import test_policy, test_server
from tests.rest.test_app import POLICY
from tests.support import base
from tests.support.traffic import Recorder, brief


def samples(text):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in parser.text_string_to_metric_families(text)
        for sample in family.samples
    }


class TrafficTest(test_policy.PolicyTestCase):
    def setUp(self):
        super().setUp()
        self.cli("set", "group", "api", "enforcement=audit")
        recorder = (
            Recorder(self).watched(60).saw("denied", "api-1", "192.0.2.1", "icmp", 3)
        )
        recorder.saw("answered", "api-2", "192.0.2.1", "tcp/443").store()

    def question(self, name, who="rita", status=200, **params):
        return self.ask(who, "GET", f"{POLICY}/{name}", status, params=params).get(name)

    def test_a_reader_asks_about_its_own_project_only(self):
        flows = self.question(
            "flows", denied="true", group="api-1", since="1h", limit="5"
        )
        self.assertEqual({"denied api-1 192.0.2.1 icmp": 3}, brief(flows["flows"]))
        self.assertEqual(0, self.question("hits")["rule_sets"][0]["count"])
        self.assertEqual(
            "sql", self.question("unused", since="1d")["unused"][0]["rule_set"]
        )
        learned = self.question("learn", tighten="true")["policy"]
        self.assertEqual(["api-to-outside"], list(learned["policy_rule_sets"]))
        self.assertEqual(flows["flows"][0], self.question("flows", "root")["flows"][0])
        for name in ("flows", "hits", "unused", "learn"):
            self.assertNotIn("api", str(self.question(name, "otto")))
            self.question(name, "otto", 403, project_id="test")
            self.question(name, None, 401)
            self.question(name, status=400, other="1")
        for wrong in ({"since": "soon"}, {"limit": "-1"}, {"denied": "maybe"}):
            self.question("flows", status=400, **wrong)

    def test_metrics_name_nobody_and_have_bounded_labels(self):
        body = {"policy_target_group": {"name": "more"}}
        self.ask("mia", "POST", test_policy.GROUPS, 201, json=body)
        for number in range(6):
            self.group(f"g{number}")
            self.client.simulate_request("TRACE", f"/made-up/{number}")
        text = self.client.simulate_get("/metrics").text
        found = samples(text)
        self.assertEqual(3, found["gbp_lite_connections_total", "denied"])
        self.assertEqual(1, found[("gbp_lite_commit_seconds_count",)])
        self.assertEqual(6, found["gbp_lite_request_seconds_count", "other", "4xx"])
        subnet_id = self.one("policy_target_group", name="api")["subnets"][0]
        self.assertEqual(2 / 253, found["gbp_lite_pool_use_ratio", subnet_id, "subnet"])
        self.assertEqual(5, text.count('kind="subnet"'))
        labels = " ".join(re.findall(r'="(.*?)"', text))
        self.assertEqual([], re.findall("test|api|shop|made-up|203", labels))

    def test_the_alert_rules_use_metrics_that_exist(self):
        self.restart(
            group_policy={"policy_drivers": "implicit_policy,resource_mapping,trace"}
        )
        self.serve()
        known = {
            name for name, *_ in samples(self.client.simulate_get("/metrics").text)
        }
        rules = yaml.safe_load((base.ROOT / "etc/prometheus-alerts.yaml").read_text())
        expressions = " ".join(rule["expr"] for rule in rules["groups"][0]["rules"])
        self.assertEqual(set(), set(re.findall(r"gbp_lite_\w+", expressions)) - known)

    def test_metrics_say_so_when_the_database_is_gone(self):
        def fail(_):
            raise exceptions.DatabaseError("gone")

        self.patch(engine.Database, "read", fail)
        found = samples(self.client.simulate_get("/metrics").text)
        self.assertEqual(0, found[("gbp_lite_database_up",)])


class WorkersTest(test_server.ServerTestCase):
    def test_the_times_of_all_workers_add_up(self):
        served = self.serve()
        session = self.session(served)
        for _ in range(30):
            session.get(f"{served.url}/nothing", headers={"Connection": "close"})
        found = samples(session.get(f"{served.url}/metrics").text)
        self.assertEqual(30, found["gbp_lite_request_seconds_count", "GET", "4xx"])
