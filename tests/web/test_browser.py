"""The console in Chromium."""

import re

import jwt

from gbp_lite.rest import users
from tests.support import api, base, browser, console, host
from tests.support.browser import expect
from tests.support.traffic import Recorder

PASSWORD = "correct horse"
MARKUP = (
    """<img src=x onerror=alert(1)>"'></svg><script>alert(2)</script>{{7*7}}&amp;"""
)


def follow(page, name, within="main"):
    with page.expect_navigation():
        link = page.locator(within).get_by_role("link", name=name, exact=True).first
        label = link.locator("rect")
        (label.last if label.count() else link).click(force=True)


def go(page, name):
    follow(page, name, "header.top")
    expect(page.locator("h1")).to_have_text(name)


class LocalTest(base.PluginTestCase):
    def open(self, *files, **context):
        self.process, url = console.start(self, "--no-browser", *files)
        page = browser.open_page(self, **context)
        page.goto(url)
        self.assertNotIn("token", page.url)
        self.assertEqual("", page.evaluate("document.cookie"))
        return page

    def test_every_page_with_names_full_of_markup_in_a_narrow_dark_window(self):
        kinds = ("group", "peer", "rules", "target", "outside", "tag", "guard")
        name = {kind: f"{kind} {MARKUP}" for kind in kinds}
        rules = {"provides": [name["rules"]], "description": MARKUP}
        self.apply(
            {
                "project": MARKUP,
                "external_segments": {"default": {"cidr": "203.0.113.0/24"}},
                "policy_rule_sets": {name["rules"]: {"allow": "tcp/80"}},
                "external_policies": {name["outside"]: {"consumes": [name["rules"]]}},
                "policy_target_groups": {
                    name["group"]: rules
                    | {"tags": [name["tag"]], "targets": [name["target"]]},
                    name["peer"]: {"consumes": [name["rules"]], "enforcement": "audit"},
                },
                "guardrails": {
                    name["guard"]: {
                        "from": name["group"],
                        "to": name["peer"],
                        "deny": "any",
                    }
                },
            }
        )
        recorder = Recorder(self, MARKUP)
        recorder.saw("denied", "203.0.113.9", name["target"], "tcp/81").store()
        page = self.open(viewport={"width": 380, "height": 700}, color_scheme="dark")

        def check(*shown):
            for kind in shown:
                expect(page.locator("main")).to_contain_text(name[kind])
            expect(page.locator("#alerts")).to_contain_text(name["peer"])
            self.assertEqual(0, page.locator("main img, body script").count())
            self.assertEqual(380, page.evaluate("document.documentElement.scrollWidth"))

        check("group", "tag")
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 27)")
        follow(page, name["group"], "svg.map")
        follow(page, f"{name['peer']} to {name['group']}: tcp/80, allowed")
        check("rules")
        follow(page, name["rules"])
        check("peer", "outside")
        follow(page, name["outside"])
        check("group", "rules")
        follow(page, name["group"])
        check("peer", "guard", "target", "tag")
        follow(page, name["target"])
        check("group", "guard")
        follow(page, "Why denied?")
        check("rules", "target")
        expect(page.get_by_label("To", exact=True).first).to_have_value(name["target"])
        for title, *shown in (
            ("Flows", "target"),
            ("Matrix", "peer", "outside"),
            ("History", "guard"),
            ("Status", "peer"),
        ):
            go(page, title)
            check(*shown)
        follow(page, f"Project {MARKUP}", "header.top")
        expect(page.locator("main")).to_contain_text(MARKUP)
        check()

    def test_the_keyboard_completion_and_pages_that_keep_up(self):
        console.store_company(self)
        page = self.open()

        def tab_to(label):
            for _ in range(60):
                page.keyboard.press("Tab")
                if page.locator(":focus").get_attribute("aria-label") == label:
                    return
            self.fail(f"the keyboard does not reach {label}")

        strokes = page.locator("svg.map .line").evaluate_all(
            "lines => lines.map(line => getComputedStyle(line).strokeDasharray)"
        )
        self.assertEqual(3, len(set(strokes)))
        tab_to("prod-db, + scrape, ssh")
        self.cli("set", "group", "quarantine", "enforcement=audit")
        expect(page.locator("#alerts")).to_contain_text("Audit mode")
        expect(page.locator("svg.map")).to_contain_text("audit mode")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Map of prod-db")
        page.wait_for_load_state()
        tab_to("prod-api to prod-db: tcp/5432, unused")
        page.keyboard.press("Enter")
        expect(page.locator("main table").first).to_contain_text("prod-sql")

        go(page, "Why")
        page.locator("[name=from]").press_sequentially("prod-w")
        expect(page.locator("#ends-from option")).to_have_count(1)
        expect(page.locator("#ends-from option")).to_have_attribute("value", "prod-web")
        for keys in ("eb", "Tab", "partner", "Tab", "any", "Enter"):
            (page.keyboard.press if keys.istitle() else page.keyboard.type)(keys)
        expect(page.locator(".answer")).to_contain_text("Denied")
        self.assertIn("from=prod-web&to=partner&traffic=any", page.url)

        go(page, "Flows")
        page.get_by_label("Verdict").select_option("denied")
        page.get_by_role("button", name="Filter").click()
        expect(page).to_have_url(re.compile(r"flows\?project=test&verdict=denied$"))
        page.get_by_role("button", name="Pause").click()
        Recorder(self).saw("denied", "db-1", "web-2", "udp/69").store()
        self.cli("set", "group", "quarantine", "enforcement=enforce")
        expect(page.locator("#alerts")).to_be_empty()
        expect(page.locator("main")).not_to_contain_text("udp/69")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("main")).to_contain_text("udp/69")

        held = []
        page.route(re.compile("/pulse"), lambda route: held.append(route), times=1)
        expect(page.get_by_role("progressbar")).to_be_visible()
        while not held:
            page.wait_for_timeout(50)
        held[0].continue_()
        expect(page.get_by_role("progressbar")).to_be_hidden()

        self.process.terminate()
        expect(page.get_by_text("No answer from the server")).to_be_visible()
        expect(page.locator("#health")).to_be_hidden()

    def test_a_file_is_followed(self):
        file = self.write("policy_target_groups: {one: {}}")
        page = self.open(file)
        self.write("policy_target_groups: {one: {}, two: {}}")
        expect(page.locator("svg.map")).to_contain_text("two")
        self.write("{project: renamed, policy_target_groups: {two: {}}}")
        expect(page.locator("header.top")).to_contain_text("renamed")
        self.write("policy_target_groups: {one: {nmae: 1}}")
        expect(page.locator("#alerts")).to_contain_text("policy.yaml:1")
        expect(page.locator("svg.map")).to_contain_text("two")


class ServedTest(base.PluginTestCase):
    options = {"api": {"workers": 1}}

    def test_another_projects_user_and_an_expired_login(self):
        console.store_company(self)
        self.create("policy_target_group", "theirs", by=base.member("other"))
        file = users.UsersFile(str(self.directory / "gbp-lite-users.json"))
        file.add("otto", PASSWORD, "other", "member")
        file.add("rita", PASSWORD, "test", "reader")
        url = api.Served(self, self.fixture.config_file).url
        page = browser.open_page(self)

        def log_in(user, password=PASSWORD):
            page.get_by_label("User").fill(user)
            page.get_by_label("Password").fill(password)
            with page.expect_navigation():
                page.keyboard.press("Enter")

        page.goto(f"{url}/ui?project=test&focus=prod-db")
        shared = page.url
        log_in("otto", "wrong")
        expect(page.get_by_role("alert")).to_contain_text("password is wrong")
        log_in("otto")
        expect(page.locator("h1")).to_have_text("You may not see this")
        follow(page, "Go to the map")
        expect(page.locator("svg.map")).to_contain_text("theirs")
        for title in ("Flows", "Matrix", "History", "Status"):
            go(page, title)
            self.assertNotIn("prod-", page.content())
        self.assertEqual(["/ui"], [it["path"] for it in page.context.cookies()])
        page.get_by_role("button", name="Log out").click()
        expect(page.locator("h1")).to_have_text("Log in")
        self.assertEqual([], page.context.cookies())

        page.goto(shared)
        log_in("rita")
        expect(page.locator("h1")).to_have_text("Map of prod-db")
        (cookie,) = page.context.cookies()
        key = file.read().signing_key
        claims = jwt.decode(cookie["value"], key, ["HS256"])
        # The same token, an hour and a second later.
        cookie["value"] = jwt.encode(claims | {"exp": claims["exp"] - 3601}, key)
        page.context.add_cookies([cookie])
        expect(page.get_by_role("alert")).to_contain_text("Your login has expired")
        self.assertNotIn("prod-api", page.content())
        log_in("rita")
        expect(page.locator("h1")).to_have_text("Map of prod-db")


class PacketTest(host.HostTestCase):
    def test_a_denied_packet_is_followed_to_its_explanation(self):
        _, url = console.start(self, "--no-browser")
        page = browser.open_page(self)
        page.goto(url)
        expect(page.locator("#health")).to_have_text("Enforced")
        go(page, "Flows")
        self.assertBlocked("a1", "b1", 22)
        expect(page.get_by_role("row").filter(has_text="tcp/22")).to_contain_text("b1")
        follow(page, "Why denied?")
        expect(page.locator(".answer h2")).to_have_text("Denied a1 → b1 tcp/22")
        expect(page.locator(".reasons")).to_contain_text(
            "wrong port: rule set http joins them, but for tcp/80-90"
        )
        follow(page, "a1")
        expect(page.locator(".facts")).to_contain_text("Attached")
        go(page, "Map")
        expect(page.get_by_label("a to b: tcp/22, denied")).to_be_attached()
        self.stop_agent()
        expect(page.locator("#alerts")).to_contain_text("agent is not answering")
