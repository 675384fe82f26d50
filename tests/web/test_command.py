"""``gbp-lite ui``, on a database and on files."""

import http.client
import pathlib
import socket
import urllib.parse

from gbp_lite.core import config
from gbp_lite.drivers.trace import TraceDriver
from gbp_lite.web import sources
from tests.support import base, console, programs

FILE = """
project: shop
policy_rule_sets: {sql: {allow: tcp/5432}}
policy_target_groups: {app: {consumes: sql, targets: [app-1]}, db: {provides: sql}}
"""


class CommandTest(base.PluginTestCase):
    def test_it_opens_its_address_and_lets_in_only_the_token(self):
        opened = self.directory / "opened"
        browser = self.write(f'#!/bin/sh\necho "$1" > {opened}\n', "browser")
        pathlib.Path(browser).chmod(0o700)
        port = programs.free_port()
        process, url = console.start(self, "--port", str(port), BROWSER=browser)
        self.assertRegex(url, rf"^http://127\.0\.0\.1:{port}/\?token=[\w-]{{40,}}$")
        programs.eventually(lambda: opened.exists() and url in opened.read_text())
        query = urllib.parse.urlsplit(url).query

        def get(path, **headers):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            self.addCleanup(connection.close)
            connection.request("GET", path, headers=headers)
            return connection.getresponse()

        for path in ("/", "/?token=wrong", "/?token=%C3%A9", "/complete", "/?token="):
            self.assertEqual(401, get(path).status)
        self.assertEqual(403, get(f"/?{query}", Host="evil.example").status)
        answer = get(f"/flows?verdict=denied&{query}")
        self.assertEqual("./flows?verdict=denied", answer.headers["Location"])
        cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
        self.assertEqual(["HttpOnly", "SameSite=Lax"], attributes)
        self.assertEqual(200, get("/", Cookie=cookie).status)
        process.terminate()
        self.assertEqual(0, process.wait(30))
        self.assertNotIn(query.removeprefix("token="), process.stderr.read())

    def test_what_stops_it_from_starting(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for words, *argv in (
                ("Address already in use", "--port", taken.getsockname()[1]),
                ("ports go up to 65535", "--port", 70000),
                ("no project 'nothing'", "--project", "nothing"),
                ("missing.yaml", self.directory / "missing.yaml"),
                ("policy.yaml:1: ", self.write("policy_targets: 1")),
            ):
                result = self.cli("ui", "--no-browser", *argv, status=1)
                self.assertEqual("", result.out)
                self.assertIn(words, result.err)


class FilesTest(base.PluginTestCase):
    def follow(self, path, more=""):
        conf = config.load([self.fixture.config_file, self.write(more, "more.ini")])
        source = sources.Followed(conf, [path], None)
        self.addCleanup(source.close)
        return console.reader(self, source)

    def test_edits_show_and_a_broken_one_keeps_the_last(self):
        read = self.follow(self.write(FILE))
        address = read().link("app to db: tcp/5432, allowed")
        self.write(FILE.replace("5432", "3306"))
        self.assertIn("tcp/3306", read(address).words())
        guarded = FILE + "guardrails: {no: {from: app, to: db, deny: any}}"
        for broken, words in ((FILE + "expect: [", "policy.yaml:"), (guarded, "'no'")):
            self.write(broken)
            self.assertIn("latest edit cannot be shown", read().words("#alerts"))
            self.assertIn(words, read().words("#alerts"))
            self.assertEqual(["app to db: tcp/3306, allowed"], read().arrows())
        (self.directory / "policy.yaml").unlink()
        self.assertIn("cannot be shown", read().words("#alerts"))
        self.write(FILE + "expect: [{from: db, to: app, allow: icmp}]")
        self.assertIn("1 error", read().words("#alerts"))
        self.assertEqual("Error", read("status").rows()[0][0])
        self.write(FILE.replace("consumes: sql", "consumes: elsewhere"))
        self.assertIn("Part of the file is left out", read().words("#alerts"))
        self.write(FILE)
        self.assertEqual("", read().words("#alerts"))
        read("", 404, project="other")
        self.assertIn("./target?name=app-1", read.crawl("./", most_alike=2))

    def test_a_directory_reaches_neither_the_database_nor_a_backend(self):
        delivered = []
        self.patch(TraceDriver, "postcommit", lambda _, it: delivered.append(it))
        (self.directory / "policy").mkdir()
        self.write(FILE, "policy/a.yaml")
        chain = (
            "[group_policy]\npolicy_drivers = implicit_policy,resource_mapping,trace"
        )
        read = self.follow(str(self.directory / "policy"), chain)
        self.write("policy_target_groups: {cache: {}}", "policy/b.yaml")
        self.assertEqual(["app", "cache", "db"], read().boxes())
        self.assertEqual("File, not enforced", read("status").words("#health"))
        self.assertEqual("", read().words("#alerts"))
        self.assertEqual([], delivered)
        self.assertNothingLeft()
