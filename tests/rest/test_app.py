import concurrent.futures
import contextlib
import http.server
import io
import json
import re
import sys
import threading
import time

import argon2
import jwt
import sqlalchemy as sa
from falcon import testing as falcon_testing

from gbp_lite import exceptions
from gbp_lite.core import config
from gbp_lite.model import kinds
from gbp_lite.rest import app, routes, users
from gbp_lite.testing import story
from tests.support import base

POLICY = "/v2.0/grouppolicy"
PASSWORD = "correct horse"
USERS = {
    "root": ("test", "admin"),
    "mia": ("test", "member"),
    "rita": ("test", "reader"),
    "otto": ("other", "member"),
}


class ApiTestCase(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.patch(users, "_HASHER", argon2.PasswordHasher(1, 8, 1))
        self.users = users.UsersFile(str(self.directory / "users"))
        for name, (project, role) in USERS.items():
            self.users.add(name, PASSWORD, project, role)
        self.serve()

    def serve(self, more=""):
        ini = self.write(f"[api]\nusers_file = {self.users.path}\n{more}", "api.ini")
        application = app.Application(config.load([self.fixture.config_file, ini]))
        self.addCleanup(application.close)
        self.client = falcon_testing.TestClient(application)

    def log_in(self, name, password=PASSWORD, project=None, **more):
        auth = {
            "identity": {"password": {"user": {"name": name, "password": password}}},
            "scope": {"project": {"name": project}},
        }
        return self.client.simulate_post("/v3/auth/tokens", json={"auth": auth}, **more)

    def ask(self, who, method, path, status, headers=None, **more):
        token = self.log_in(who).headers["X-Subject-Token"] if who in USERS else who
        headers = ({"X-Auth-Token": token} if token else {}) | (headers or {})
        answer = self.client.simulate_request(method, path, headers=headers, **more)
        self.assertEqual(
            status, answer.status_code, f"{who} {method} {path}: {answer.text}"
        )
        self.assertTrue(answer.headers["X-Openstack-Request-Id"].startswith("req-"))
        if status >= 400:
            self.assertEqual(
                {"type", "message", "detail"}, set(answer.json["NeutronError"])
            )
        return answer.json


class AccessTest(ApiTestCase):
    def test_only_an_admin_sees_the_status(self):
        self.group()
        self.assertEqual(
            {"status": {"revision": 1, "caught_up": True, "backends": []}},
            self.ask("root", "GET", f"{POLICY}/status", 200),
        )
        self.ask("root", "GET", f"{POLICY}/status?project_id=test", 400)
        self.ask("mia", "GET", f"{POLICY}/status", 403)
        rules = self.write("get_status: rule:reader", "rules.yaml")
        self.serve(f"[oslo_policy]\npolicy_file = {rules}")
        self.ask("mia", "GET", f"{POLICY}/status", 403)

    def test_every_route_as_outsider_as_reader_and_without_a_token(self):
        list(story.Story(self.fixture, ()).build())
        self.create("guardrail", **{"from": "a", "to": "b", "deny": "any"})
        before = self.everything()
        by_plural = {kinds.KINDS[kind].plural: found for kind, found in before.items()}
        forged = {
            "X-Project-Id": "test",
            "X-Roles": "admin",
            "X-Identity-Status": "Confirmed",
        }
        for route in (route for route in routes.ROUTES if route.needs_token):
            plural = route.path.partition("/{id}")[0].rpartition("/")[2]
            id = by_plural[plural][0]["id"] if plural in by_plural else "router"
            path = route.path.format(id=id, tag="t")
            self.ask(None, route.method, path, 401, forged)
            if plural not in by_plural:
                continue
            kind = next(kind for kind in kinds.KINDS.values() if kind.plural == plural)
            sent = {"tags": []} if "/tags" in path else {kind.name: {}}
            body = {"json": sent} if route.method in ("POST", "PUT") else {}
            read = 404 if "{tag}" in route.path else 200
            self.ask(
                "rita",
                route.method,
                path,
                read if route.method == "GET" else 403,
                forged,
                **body,
            )
            if "{id}" in route.path:
                hidden = self.ask("otto", route.method, path, 404, forged, **body)
                absent = self.ask(
                    "otto",
                    route.method,
                    route.path.format(id="x", tag="t"),
                    404,
                    **body,
                )
                self.assertEqual(
                    json.dumps(absent), json.dumps(hidden).replace(id, "x")
                )
            elif route.method == "GET":
                self.assertEqual(
                    {plural: []},
                    self.ask(
                        "otto", "GET", path, 200, forged, params={"project_id": "test"}
                    ),
                )
        self.ask(
            "mia",
            "POST",
            f"{POLICY}/external_segments",
            403,
            json={"external_segment": {}},
        )
        self.assertEqual(before, self.everything())

    def test_questions_leak_nothing(self):
        self.apply(
            "project: hub\nexternal_segments: {default: {cidr: 203.0.113.0/24, "
            "shared: true}}\npolicy_rule_sets: {web: {shared: true, allow: tcp/80}}"
        )
        self.apply(
            "project: secretcorp\npolicy_rule_sets: {secret-set: {allow: "
            "tcp/22}}\npolicy_target_groups: {secret-group: {provides: "
            "web}}\nexternal_policies: {secret-net: {consumes: [web, secret-set]}, "
            "secret-too: {consumes: web}}"
        )
        self.apply(
            "project: other\npolicy_target_groups: {mine: {provides: "
            "web}}\nexternal_policies: {world: {consumes: web}}"
        )
        private = {
            resource["id"]
            for found in self.everything().values()
            for resource in found
            if resource["project_id"] == "secretcorp"
        }

        def why(status, source, destination, traffic, who="otto", **more):
            return self.ask(
                who,
                "GET",
                f"{POLICY}/why",
                status,
                params={"from": source, "to": destination, "traffic": traffic, **more},
            )

        answers = [
            why(200, "203.0.113.99", "mine", traffic)
            for traffic in ("tcp/80", "tcp/22")
        ]
        answers += [
            self.ask("otto", "GET", f"{POLICY}/matrix", 200),
            why(404, "mine", "secrt-group", "any"),
        ]
        self.assertEqual(
            [True, False], [answer["why"]["allowed"] for answer in answers[:2]]
        )
        self.assertIn(
            {"from": "(private)", "to": "mine", "allow": ["tcp/80"]},
            answers[2]["matrix"],
        )
        self.assertEqual(
            [], [word for word in ("secret", *private) if word in json.dumps(answers)]
        )
        why(
            404,
            "mine",
            self.one("policy_target_group", name="secret-group")["id"],
            "any",
        )
        why(403, "mine", "world", "any", project_id="secretcorp")
        self.assertTrue(
            why(
                200,
                "secret-net",
                "secret-group",
                "tcp/80",
                "root",
                project_id="secretcorp",
            )["why"]["allowed"]
        )

    def test_tokens(self):
        token = self.log_in("mia").headers["X-Subject-Token"]
        self.ask(token, "GET", "/v2.0/ports", 200)
        claims = jwt.decode(token, options={"verify_signature": False})
        for bad in (
            jwt.encode(claims, None, "none"),
            jwt.encode(claims, "k" * 64),
            jwt.encode(
                claims | {"exp": int(time.time()) - 1}, self.users.read().signing_key
            ),
            "é.é.é",
        ):
            self.ask(bad, "GET", "/v2.0/ports", 401)
        self.assertEqual(
            [401, 201],
            [
                self.log_in(name, project="other").status_code
                for name in ("mia", "root")
            ],
        )
        self.users.remove("mia")
        self.users.add("mia", PASSWORD, "test", "member")
        self.ask(token, "GET", "/v2.0/ports", 401)
        self.assertEqual(0o600, self.users.path.stat().st_mode & 0o777)
        for secret in (PASSWORD, token):
            self.assertNotIn(secret, self.users.path.read_text() + self.log.output)

    def test_failed_logins_are_limited(self):
        self.assertEqual(
            [401] * 5 + [429],
            [self.log_in("mia", "wrong").status_code for _ in range(6)],
        )
        self.assertEqual(
            [429, 201, 201],
            [
                answer.status_code
                for answer in (
                    self.log_in("mia"),
                    self.log_in("rita"),
                    self.log_in("mia", remote_addr="127.0.0.2"),
                )
            ],
        )
        self.assertEqual(429, [self.log_in(str(n)).status_code for n in range(30)][-1])

    def test_logins_at_once_are_limited_only_if_they_fail(self):
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            for given, expected in (
                ((), [201] * 8),
                (("wrong",), [401] * 5 + [429] * 3),
            ):
                tries = [pool.submit(self.log_in, "mia", *given) for _ in range(8)]
                self.assertCountEqual(
                    expected, [attempt.result().status_code for attempt in tries]
                )

    def test_noauth_is_for_loopback_only(self):
        self.serve("auth_strategy = noauth")
        for status, host, address in (
            (200, "localhost", "127.0.0.1"),
            (403, "localhost", "192.0.2.1"),
            (403, "example.com", "127.0.0.1"),
        ):
            self.ask(None, "GET", "/v2.0/ports", status, host=host, remote_addr=address)
        self.assertIn(
            "only for loopback",
            self.command(
                "--config-file",
                self.directory / "api.ini",
                "serve",
                "--host",
                "0.0.0.0",
                status=1,
            ).err,
        )

    def test_rules_can_be_overridden(self):
        rules = self.write(
            'create_external_segment: "rule:member"\nget_port: "!"', "rules.yaml"
        )
        self.serve(f"[oslo_policy]\npolicy_file = {rules}")
        self.ask(
            "mia",
            "POST",
            f"{POLICY}/external_segments",
            201,
            json={"external_segment": {}},
        )
        self.ask("root", "GET", "/v2.0/ports", 403)
        self.write(
            "get_router: not 'x':%(name)s\ncreate_router: project_id:%(project_id)s",
            "rules.yaml",
        )
        self.serve(f"[oslo_policy]\npolicy_file = {rules}")
        self.ask(
            "root",
            "POST",
            "/v2.0/routers",
            403,
            json={"router": {"project_id": "other"}},
        )
        self.ask(
            "root",
            "POST",
            "/v2.0/routers",
            201,
            json={"routers": [{"name": "x"}, {"name": "y"}]},
        )
        self.assertEqual(
            [{"name": "y"}],
            self.ask("root", "GET", "/v2.0/routers", 200, params={"fields": "name"})[
                "routers"
            ],
        )
        self.serve(
            f"[oslo_policy]\npolicy_file = {base.ROOT}/etc/api-policy.yaml.sample"
        )
        self.write('get_prot: "!"', "rules.yaml")
        self.refused(
            exceptions.ConfigurationError,
            "did you mean 'get_port'",
            self.serve,
            f"[oslo_policy]\npolicy_file = {rules}",
        )

    def test_the_user_commands(self):
        def user(*argv, password="", status=0):
            self.patch(sys, "stdin", io.StringIO(password))
            return self.command(
                "--config-file",
                self.directory / "api.ini",
                "user",
                *argv,
                status=status,
            )

        self.assertIn(
            "at least 8",
            user("add", "al", "--project", "p", password="short", status=1).err,
        )
        user("add", "al", "--project", "p", password=PASSWORD + "\n")
        self.assertEqual("p", self.log_in("al").json["token"]["project"]["id"])
        self.assertIn(
            {"name": "al", "project": "p", "role": "member"},
            user("list", "-f", "json").json,
        )
        user("remove", "al")
        user("remove", "al", status=1)

    def test_keystone(self):
        class Keystone(http.server.BaseHTTPRequestHandler):
            def do_GET(handler):
                statuses = {"bad": 404, "broken": 500}
                handler.answer(statuses.get(handler.headers["X-Subject-Token"], 200))

            def do_POST(handler):
                handler.rfile.read(int(handler.headers["Content-Length"]))
                handler.answer(201)

            def answer(handler, status):
                named = {
                    "id": "shop",
                    "name": "shop",
                    "domain": {"id": "d", "name": "d"},
                }
                token = {
                    "methods": ["password"],
                    "expires_at": "2099-01-01T00:00:00Z",
                    "user": named,
                    "project": named,
                    "roles": [{"id": "1", "name": "member"}],
                    "catalog": [
                        {
                            "type": "identity",
                            "id": "1",
                            "name": "keystone",
                            "endpoints": [
                                {
                                    "interface": "internal",
                                    "url": url,
                                    "id": "1",
                                    "region": "r",
                                }
                            ],
                        }
                    ],
                }
                version = {
                    "id": "v3.14",
                    "status": "stable",
                    "links": [{"rel": "self", "href": url}],
                }
                handler.send_response(status)
                handler.send_header("X-Subject-Token", "service")
                handler.end_headers()
                handler.wfile.write(
                    json.dumps({"token": token, "version": version}).encode()
                )

            def log_message(*_):
                pass

        with (
            http.server.HTTPServer(("127.0.0.1", 0), Keystone) as server,
            contextlib.ExitStack() as stack,
        ):
            url = f"http://127.0.0.1:{server.server_port}/v3"
            threading.Thread(target=server.serve_forever).start()
            stack.callback(server.shutdown)
            settings = (
                "auth_strategy = "
                "keystone\n[keystone_authtoken]\nwww_authenticate_uri = "
                f"{url}\nauth_type = v3password\n"
                f"auth_url = {url}\nuser_id = gbp\npassword = x\nproject_id = service"
                "\nhttp_request_max_retries = 0"
            )
            self.serve(settings)
            forged = {
                "X-Project-Id": "test",
                "X-Roles": "admin",
                "X-Identity-Status": "Confirmed",
            }
            made = self.ask(
                "good", "POST", "/v2.0/routers", 201, forged, json={"router": {}}
            )
            self.assertEqual("shop", made["router"]["project_id"])
            self.ask(
                "good",
                "POST",
                f"{POLICY}/external_segments",
                403,
                forged,
                json={"external_segment": {}},
            )
            for token in (None, "bad"):
                self.ask(token, "GET", "/v2.0/routers", 401, forged)
            self.ask(None, "GET", "/healthcheck", 200)
            self.ask("broken", "GET", "/v2.0/routers", 503)
            here = {"host": "localhost", "headers": forged}
            for token, status in (("good", 303), ("bad", 401), ("é", 401)):
                form = {"body": f"token={token}", **here}
                answer = self.client.simulate_post("/ui/login", **form)
                self.assertEqual(status, answer.status_code)
            page = self.client.simulate_get(
                "/ui/", cookies={"gbp_lite": "good"}, **here
            )
            self.assertIn("Project <b>shop</b></span>", page.text)
            server.shutdown()
            # It still listens, as a frozen one does.
            self.serve(f"{settings}\nhttp_connect_timeout = 1")
            self.ask("good", "GET", "/v2.0/routers", 503)
        self.serve(settings)
        self.ask("good", "GET", "/v2.0/routers", 503)
        self.ask(None, "GET", "/v2.0/routers", 401)
        for path in ("/", "/healthcheck"):
            self.ask("good", "GET", path, 200)


class WireTest(ApiTestCase):
    def test_bulk_create_is_all_or_nothing_and_pages_link_up(self):
        self.serve("max_page_size = 4")
        self.ask(
            "mia", "POST", "/v2.0/routers", 400, json={"routers": [{}, {"nmae": "x"}]}
        )
        self.ask("mia", "POST", "/v2.0/routers", 400, json={"routers": [{}] * 5})
        self.assertNothingLeft()
        for names in ("abc", "def"):
            self.ask(
                "mia",
                "POST",
                "/v2.0/routers",
                201,
                json={
                    "routers": [{"name": name, "description": "x"} for name in names]
                },
            )
        self.create("router", "z")

        def page(query):
            found = self.ask("mia", "GET", "/v2.0/routers", 200, query_string=query)
            links = {
                link["rel"]: link["href"].partition("?")[2]
                for link in found.get("routers_links", [])
            }
            return "".join(
                name for router in found["routers"] for name in router.values()
            ), links

        first, links = page(
            "description=x&fields=name&sort_key=name&sort_dir=desc&limit=99"
        )
        second, links = page(links["next"])
        self.assertEqual(("fedc", "ba", ["previous"]), (first, second, list(links)))
        self.assertEqual("fedc", page(links["previous"])[0])

    def test_if_match_and_history(self):
        path = "/v2.0/routers/" + self.create("router")["id"]
        for status, header in (
            (200, "revision_number=1"),
            (412, "revision_number=1"),
            (400, "1"),
        ):
            self.ask(
                "mia",
                "PUT",
                path,
                status,
                {"If-Match": header},
                json={"router": {"name": str(status)}},
            )
        self.ask("mia", "DELETE", path, 412, {"If-Match": "revision_number=1"})
        self.ask("mia", "DELETE", path, 204, {"If-Match": "revision_number=2"})
        self.assertEqual("mia", self.cli("history", "-f", "json").json[-1]["user"])

    def test_limits_and_nonsense(self):
        as_json = {"Content-Type": "application/json"}
        for status, body in (
            (413, " " * (1 << 20) + "{}"),
            (400, "[" * 100_000),
            (400, "[" * 13 + "]" * 13),
            (400, b"\xff"),
            (400, "9" * 5000),
            (400, '{"router": {"name": "\\ud800"}}'),
        ):
            self.ask("mia", "POST", "/v2.0/routers", status, as_json, body=body)
        self.ask(
            "mia",
            "POST",
            "/v2.0/routers",
            415,
            {"Content-Type": "text/plain"},
            body='{"router": {}}',
        )
        for query in (
            "limit=x",
            "sort_key=routes",
            "sort_dir=up&sort_key=name",
            "nmae=x",
            "name=x&" * 1000,
        ):
            self.ask("mia", "GET", "/v2.0/routers", 400, query_string=query)
        self.ask("mia", "GET", "/v2.0/routers/%00", 404)
        self.ask("mia", "DELETE", "/v2.0/routers/x", 400, query_string="dry_run=1")
        self.ask("mia", "PATCH", "/v2.0/routers", 405)
        error = self.ask("mia", "PUT", "/v2.0/routers/x/add_router_interface", 404)
        self.assertIn("does not offer", error["NeutronError"]["message"])

    def test_a_lost_database(self):
        self.sql(sa.text("DROP TABLE state"))
        self.assertIsNone(
            re.search(
                r"\.db|state",
                self.ask(None, "GET", "/healthcheck", 503)["NeutronError"]["message"],
            )
        )
