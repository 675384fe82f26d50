"""Reads the console's pages without a browser, and runs ``gbp-lite ui``."""

import collections
import os
import subprocess
import sys
import urllib.parse

import bs4
from falcon import testing

from gbp_lite import PolicyDriver, exceptions
from gbp_lite.core import config
from gbp_lite.plugin import InternalPlugin
from gbp_lite.web import app, door, sources
from tests.support import base
from tests.support.traffic import DAY, Recorder

COMPANY = str(base.ROOT / "etc/examples/company.yaml")


class Page(bs4.BeautifulSoup):
    """An answer's HTML."""

    def words(self, selector="main"):
        return " ".join(text_of(found) for found in self.select(selector))

    def rows(self, heading=None):
        """The cells of a table, which is the first or is below a heading."""
        within = (
            self.find("h2", string=heading).find_parent("section") if heading else self
        )
        return [
            [text_of(cell) for cell in row.select("th, td")]
            for row in within.select("tbody tr")
        ]

    def arrows(self):
        return sorted(it["aria-label"] for it in self.select("svg.map a.arrow"))

    def boxes(self):
        return sorted(it["aria-label"] for it in self.select("svg.map a.box"))

    def link(self, words):
        """The address of the first link with these words, or this label."""
        return next(
            link["href"]
            for link in self.select("main a[href]")
            if link.get("aria-label", text_of(link)) == words
        )


def text_of(element):
    return " ".join(element.get_text(" ").split())


class Reader:
    """Somebody who has logged in."""

    def __init__(self, test, client, cookies, root=""):
        self._test, self._client, self._cookies = test, client, cookies
        self._root = root

    def ask(self, address, status=200, /, **query):
        path, _, given = address.removeprefix("./").partition("?")
        answer = self._client.simulate_get(
            f"{self._root}/{path}",
            query_string=given or urllib.parse.urlencode(query),
            host="localhost",
            cookies=self._cookies,
        )
        if status is not None:
            self._test.assertEqual(
                status,
                answer.status_code,
                f"{address} {query} {self._test.log.output[-2000:]}",
            )
        return answer

    def __call__(self, address="", status=200, /, **query):
        query = {name.removesuffix("_"): value for name, value in query.items()}
        return Page(self.ask(address, status, **query).text, "html.parser")

    def crawl(self, *starts, most_alike=1000, statuses=(200,)):
        """Every page that links lead to, by address."""
        found, waiting, alike = {}, collections.deque(starts), collections.Counter()
        while waiting:
            address = waiting.popleft()
            path, _, query = address.partition("?")
            shape = path, *sorted(urllib.parse.parse_qs(query))
            if address in found or alike[shape] >= most_alike:
                continue
            alike[shape] += 1
            answer = self.ask(address, None)
            self._test.assertIn(answer.status_code, statuses, address)
            found[address] = page = Page(answer.text, "html.parser")
            waiting += (it["href"] for it in page.select('a[href^="./"]'))
        return found


def reader(test, source=None, project="test"):
    """As under ``gbp-lite ui``. The source is the test's database, unless given."""
    if source is None:
        plugin = InternalPlugin(config.load([test.fixture.config_file]))
        test.addCleanup(plugin.close)
        source = sources.Stored(plugin)
    way_in = door.LocalDoor(project, 1)
    client = testing.TestClient(app.application(source, way_in))
    return Reader(test, client, {way_in.cookie: way_in.token})


def start(test, *argv, **environment):
    """Runs ``gbp-lite ui``. Returns the process, and its first line."""
    config_file = ["--config-file", test.fixture.config_file]
    process = subprocess.Popen(
        [sys.executable, "-m", "gbp_lite", *config_file, "ui", *argv],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )
    test.addCleanup(process.communicate, timeout=60)
    test.addCleanup(process.terminate)
    return process, process.stdout.readline().strip()


def store_company(test):
    """The example, with some traffic, as project ``test``."""
    test.cli("apply", COMPANY, "--project", "test")
    recorder = Recorder(test).watched(3 * DAY)
    recorder.saw("allowed", "192.0.2.77", "web-1", "tcp/443", 4120)
    recorder.saw("allowed", "web-1", "api-1", "tcp/8080", 3911)
    recorder.saw("allowed", "bastion-1", "web-1", "tcp/22", 2)
    recorder.saw("denied", "web-1", "db-1", "tcp/5432", 12)
    recorder.store()


def leave_a_backend_behind(test):
    class Down(PolicyDriver):
        def postcommit(self, context):
            raise exceptions.RetryLater("switch-17 is down")

    test.restart({"fabric": Down})
    test.create("network", "late")
    test.restart({})
