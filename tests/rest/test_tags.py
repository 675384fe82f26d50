import concurrent.futures
import urllib.parse

from gbp_lite.model import kinds
from gbp_lite.testing import story
from tests.rest import test_app
from tests.rest.test_app import POLICY


class TagsTest(test_app.ApiTestCase):
    def setUp(self):
        super().setUp()
        self.router = self.create("router", "r", tags=["b"])
        self.path = f"/v2.0/routers/{self.router['id']}/tags"

    def tags(self):
        return self.ask("rita", "GET", self.path, 200)["tags"]

    def test_each_route_with_neutrons_status(self):
        for method, suffix, body, status, left in (
            ("GET", "/b", None, 204, "b"),
            ("GET", "/B", None, 404, "b"),
            ("PUT", "/a", None, 201, "ab"),
            ("PUT", "/a", None, 201, "ab"),
            ("POST", "", {"tags": ["c", "a"]}, 200, "abc"),
            ("DELETE", "/b", None, 204, "ac"),
            ("DELETE", "/b", None, 404, "ac"),
            ("PUT", "", {"tags": ["e", "d"]}, 200, "de"),
            ("DELETE", "", None, 204, ""),
        ):
            answer = self.ask("mia", method, self.path + suffix, status, json=body)
            self.assertEqual(list(left), self.tags())
            if status == 404:
                self.assertEqual("TagNotFound", answer["NeutronError"]["type"])
            else:
                self.assertEqual({"tags": list(left)} if body else None, answer)
        last = self.plugin.history(self.admin)[-1]
        self.assertEqual("mia", last["user"])
        self.assertEqual(6, self.get("router", self.router)["revision_number"])

    def test_every_kind_takes_tags_even_if_it_is_implicit(self):
        list(story.Story(self.fixture, ()).build())
        self.create("guardrail", **{"from": "a", "to": "b", "deny": "any"})
        for kind in kinds.KINDS.values():
            path = f"{'/v2.0' if kind in kinds.MAPPED else POLICY}/{kind.plural}"
            ids = [found["id"] for found in self.list(kind.name)]
            for id in ids:
                self.ask("root", "PUT", f"{path}/{id}/tags/seen", 201)
            found = self.ask("root", "GET", path, 200, query_string="tags=seen")
            self.assertEqual(ids, [resource["id"] for resource in found[kind.plural]])

    def test_awkward_tags_in_paths_and_in_links_to_pages(self):
        second = self.create("router")
        for tag in ("team/é 100%?", "/x", '"\\+&'):
            quoted = urllib.parse.quote(tag, safe="")
            self.ask("mia", "PUT", f"{self.path}/{quoted}", 201)
            self.update("router", second, tags=[tag])
            query = f"tags={quoted}&limit=1&sort_key=created_at"
            page = self.ask("mia", "GET", "/v2.0/routers", 200, query_string=query)
            _, _, query = page["routers_links"][0]["href"].partition("?")
            page = self.ask("mia", "GET", "/v2.0/routers", 200, query_string=query)
            self.assertEqual([second["id"]], [found["id"] for found in page["routers"]])
            self.ask("mia", "DELETE", f"{self.path}/{quoted}", 204)

    def test_what_is_refused_changes_nothing(self):
        for body in (["a"], {"tags": "a"}, {"tags": [{}]}, {"tags": None}, {"tag": []}):
            self.ask("mia", "POST", self.path, 400, json=body)
        many = {"tags": [str(number) for number in range(50)]}
        self.ask("mia", "POST", self.path, 400, json=many)
        for tag in ("a,b", "x" * 256, "%00", "b%2F"):
            self.ask("mia", "PUT", f"{self.path}/{tag}", 400)
        self.ask("mia", "DELETE", f"{self.path}/b%2F", 400)
        self.ask("mia", "GET", self.path, 400, query_string="limit=1")
        self.ask("mia", "DELETE", self.path, 412, {"If-Match": "revision_number=2"})
        self.assertEqual(["b"], self.tags())
        self.ask("mia", "DELETE", self.path, 204, {"If-Match": "revision_number=1"})

    def test_another_projects_shared_resource_is_only_read(self):
        action = self.create("policy_action", shared=True, tags=["a"])
        path = f"{POLICY}/policy_actions/{action['id']}/tags"
        self.ask("otto", "GET", f"{path}/a", 204)
        for method in ("PUT", "DELETE"):
            self.ask("otto", method, f"{path}/a", 403)

    def test_tags_added_at_once_are_all_kept(self):
        def add(tag):
            self.ask("mia", "PUT", f"{self.path}/{tag}", 201)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(add, "cdefghijklmn"))
        self.assertEqual(list("bcdefghijklmn"), self.tags())
