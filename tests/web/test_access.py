"""The console under ``serve``: logins, host names, and who sees what."""

import json
import urllib.parse

from gbp_lite.plugin import InternalPlugin
from tests.rest import test_app
from tests.rest.test_app import PASSWORD, POLICY
from tests.support import base, console
from tests.support.traffic import Recorder

HOSTS = """
project: test
external_segments:
  default:
    shared: true
    cidr: 203.0.113.0/24
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
l3_policies: {default: {shared: true, external_segments: [default]}}
l2_policies: {lan: {shared: true, l3_policy: default}}
policy_rule_sets:
  open: {shared: true, allow: tcp/80}
  secret-rules: {allow: tcp/81}
policy_target_groups:
  lobby: {shared: true, l2_policy: lan, provides: open, targets: [secret-host]}
  secret-group:
    {enforcement: audit, tags: [secret-tag], consumes: [open, secret-rules],
     targets: [secret-vm]}
external_policies:
  secret-office: {cidrs: [192.0.2.0/24], consumes: open, provides: secret-rules}
guardrails: {secret-guard: {from: lobby, to: secret-group, deny: udp/1}}
"""
GUESTS = """
project: other
policy_target_groups: {mine: {provides: open, targets: [own-1]}}
policy_targets: {guest: {policy_target_group: lobby}}
external_policies: {anybody: {consumes: open}}
"""


class ConsoleTestCase(test_app.ApiTestCase):
    def submit(self, form, page="login", **more):
        return self.client.simulate_post(
            f"/ui/{page}", body=urllib.parse.urlencode(form), host="localhost", **more
        )

    def reader(self, user):
        cookie = self.submit({"user": user, "password": PASSWORD}).cookies["gbp_lite"]
        return console.Reader(self, self.client, {"gbp_lite": cookie.value}, "/ui")


class LoginTest(ConsoleTestCase):
    def test_the_cookie_and_where_a_login_leads(self):
        form = {"user": "mia", "password": PASSWORD}
        for wanted, reached in {
            "./why?from=a+b": "./why?from=a+b",
            "//evil.example/": "./",
            "https://evil.example/?q=1": "./",
            "./?q=%0d%0a": "./?q=%0D%0A",
        }.items():
            answer = self.submit(form | {"next": wanted})
            self.assertEqual(reached, answer.headers["Location"])
        cookie = answer.cookies["gbp_lite"]
        self.assertEqual((True, "Lax"), (cookie.http_only, cookie.same_site))
        self.assertFalse(cookie.secure)
        self.assertTrue(self.submit(form, protocol="https").cookies["gbp_lite"].secure)
        api = self.client.simulate_get(
            "/v2.0/ports", cookies={"gbp_lite": cookie.value}
        )
        self.assertEqual(401, api.status_code)
        for origin in ("http://evil.example", "null", "http://localhost:81"):
            answer = self.submit(form, headers={"Origin": origin})
            self.assertEqual((403, {}), (answer.status_code, answer.cookies))
        self.assertNotIn(PASSWORD, self.log.output)
        self.assertNotIn(cookie.value, self.log.output)

    def test_wrong_passwords_are_throttled_and_a_removed_user_is_out(self):
        read = self.reader("rita")
        statuses = [
            self.submit({"user": "mia", "password": "wrong"}).status_code
            for _ in range(6)
        ]
        self.assertEqual([401] * 5 + [429], statuses)
        self.assertEqual(401, self.submit({"user": "\0"}).status_code)
        read()
        self.users.remove("rita")
        for page in ("", "pulse", "complete"):
            self.assertIn("has expired", read(page, 401).words())

    def test_host_names_methods_and_headers(self):
        def status(host, path="/ui/console.css"):
            answer = self.client.simulate_get(path, headers={"Host": host})
            policy = answer.headers["Content-Security-Policy"]
            self.assertIn("default-src 'none'", policy)
            self.assertNotIn("unsafe", policy)
            return answer.status_code

        for host in ("localhost:1", "192.0.2.1", "[::1]:9696"):
            self.assertEqual(200, status(host))
        for host in ("policy.example", "localhost.evil.example"):
            self.assertEqual(403, status(host))
        self.assertEqual(400, status("localhost:x"))
        self.assertEqual(303, status("localhost", "/ui"))
        self.assertEqual(405, self.submit({}, "group").status_code)
        self.serve("public_url = https://policy.example/gbp")
        self.assertEqual(200, status("Policy.example"))
        form, proxied = {"user": "mia", "password": PASSWORD}, "https://policy.example"
        answer = self.submit(form, headers={"Origin": proxied})
        self.assertTrue(answer.cookies["gbp_lite"].secure)

    def test_noauth_needs_no_login_and_only_loopback(self):
        self.serve("auth_strategy = noauth")
        for address, status in (("127.0.0.1", 200), ("192.0.2.1", 403)):
            answer = self.client.simulate_get(
                "/ui/projects", host="localhost", remote_addr=address
            )
            self.assertEqual(status, answer.status_code)


class ProjectsTest(ConsoleTestCase):
    def setUp(self):
        super().setUp()
        self.apply(HOSTS)
        self.apply(GUESTS)
        recorder = Recorder(self).watched(60)
        recorder.saw("allowed", "secret-vm", "guest", "tcp/80")
        recorder.saw("allowed", "192.0.2.1", "guest", "tcp/80")
        recorder.saw("denied", "guest", "secret-vm", "tcp/1")
        recorder.saw("denied", "secret-host", "secret-vm", "tcp/2").store()

    def test_nothing_private_reaches_another_project(self):
        console.leave_a_backend_behind(self)
        private = [
            resource
            for found in self.everything().values()
            for resource in found
            if resource["name"].startswith("secret")
        ]
        ids = [resource["id"] for resource in private]
        self.assertIn("secret-group", self.reader("rita")().words())
        read = self.reader("otto")
        why = "./why?from=192.0.2.1&to=guest&traffic=tcp/80"
        found = read.crawl(
            "./", why, "./group?name=lobby", most_alike=3, statuses=(200, 404)
        )
        self.assertGreater(len(found), 30)
        answers = {address: str(page) for address, page in found.items()}
        answers["complete"] = read.ask("complete").text
        for address, html in answers.items():
            for hidden in ("secret", "switch-17", "tcp/2<", "tcp/81", *ids):
                self.assertNotIn(hidden, html, address)
        plugin = InternalPlugin(self.service.conf)
        self.addCleanup(plugin.close)
        inspector = plugin.inspector(base.member("other"))
        _, named = inspector.why("192.0.2.1", "guest", "tcp/80")
        self.assertEqual([], [ref.name for ref in named if ref.id in ids])
        consumers = read("rule-set", name="open").rows("Consumers")
        self.assertIn("(private) outside", [row[0] for row in consumers])
        self.assertIn("fabric", read().words("#alerts"))
        self.assertIn("(private)", read("flows").words())
        for page in ("group", "target", "rule-set", "external-policy"):
            for resource in private:
                read(page, 404, name=resource["id"])
        read("", 403, project="test")
        read("", 403, project="nothing")
        read("projects", 403)
        self.assertIn("mine", self.reader("root")("", project="other").words())

    def test_the_access_rules_of_the_api_hold(self):
        hidden = ("flows", "hits", "why", "port", "guardrail")
        rules = dict.fromkeys((f"get_{name}" for name in hidden), "role:member")
        rules["get_policy_target"] = "role:member or not 'secret-vm':%(name)s"
        self.serve(f"[oslo_policy]\npolicy_file = {self.write(json.dumps(rules), 'r')}")
        read = self.reader("rita")
        read("flows", 403)
        read("why", 403)
        read("target", 403, name="secret-vm")
        self.assertEqual([], read.ask("complete", q="-vm").json["ends"])
        found = read.crawl("./", most_alike=3, statuses=(200, 403))
        address = self.addresses(self.one("policy_target", name="secret-host"))[0]
        for page in found.values():
            self.assertEqual([], page.select(".map .denied.arrow, .map .seen.arrow"))
            for text in ("secret-vm", "secret-guard", f"{address} "):
                self.assertNotIn(text, page.words())
        history = self.ask("rita", "GET", f"{POLICY}/history", 200)["history"]
        self.assertNotIn("port", [change["kind"] for change in history])
        self.assertIn("secret-vm", self.reader("mia")("flows").words())

    def test_a_change_is_judged_by_its_own_project_as_in_the_api(self):
        rules = {"get_policy_target": "project_id:%(project_id)s"}
        self.serve(f"[oslo_policy]\npolicy_file = {self.write(json.dumps(rules), 'r')}")
        asked = {"kind": "policy_target"}
        for who, is_shown in (("otto", True), ("root", False)):
            params = asked | {"project_id": "other"}
            in_api = self.ask(who, "GET", f"{POLICY}/history", 200, params=params)
            page = self.reader(who)("history", project="other", **asked)
            self.assertEqual(is_shown, "own-1" in str(in_api))
            self.assertEqual(is_shown, "own-1" in page.words())

    def test_the_history_in_the_api(self):
        def history(who, status=200, **params):
            return self.ask(who, "GET", f"{POLICY}/history", status, params=params)

        (change,) = history("rita", kind="policy_target", name="secret-vm")["history"]
        self.assertEqual("create", change["operation"])
        self.assertEqual(2, len(history("rita", limit="2")["history"]))
        self.assertNotIn("secret", str(history("otto")))
        history("otto", 403, project_id="test")
        for limit in ("0", "1001", "x"):
            history("rita", 400, limit=limit)
