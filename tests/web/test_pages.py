"""What the pages other than the map say."""

from gbp_lite import exceptions
from gbp_lite.plugin import InternalPlugin, Ref
from gbp_lite.web.pages import PAGES, why
from tests.support import base, console
from tests.support.traffic import Recorder


class PagesTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        console.store_company(self)
        self.read = console.reader(self)

    def test_a_group_and_a_target(self):
        page = self.read("group", name="prod-db")
        self.assertEqual(
            [
                ["bastion", "tcp/22", "ssh"],
                ["monitoring", "tcp/9100", "scrape"],
                ["prod-api", "tcp/5432", "prod-sql"],
            ],
            page.rows("Who may come in"),
        )
        self.assertIn("No rule set lets it reach anything", page.words())
        both = ["databases-stay-in", "staging-stays-out"]
        self.assertEqual(both, sorted(row[0] for row in page.rows("Guardrails")))
        target = self.one("policy_target", name="db-1")
        self.assertEqual(
            [["db-1", *self.addresses(target), "Not attached", "Stored"]],
            page.rows("Targets"),
        )
        self.update("port", {"id": target["port_id"]}, admin_state_up=False)
        page = self.read(page.link("db-1"))
        self.assertIn("none of the traffic below passes", page.words())
        self.assertEqual(both, sorted(row[0] for row in page.rows("Guardrails")))
        self.assertEqual(["Denied"], [row[0] for row in page.rows("Recent flows")])
        self.assertEqual([], self.read("target", name="bastion-1").rows("Guardrails"))
        self.cli("set", "external-policy", "partner", "cidrs=10.0.0.0/24")
        partner = self.read("external-policy", name="partner")
        self.assertIn("Stands for no address", partner.words(".facts"))
        office = self.read("external-policy", name="office")
        self.assertIn("Stands for 172.20.0.0/22", office.words(".facts"))
        self.assertEqual(
            [["bastion", "tcp/22", "login"], ["prod-web", "tcp/80 tcp/443", "public"]],
            office.rows("What it may reach"),
        )

    def test_why_links_a_group_and_a_rule_set_of_one_name_apart(self):
        page = self.read("why", from_="web-1", to="api-1", traffic="tcp/8080")
        self.assertEqual(
            [
                ("prod-api", "./group"),
                ("prod-web", "./group"),
                ("prod-api", "./rule-set"),
            ],
            [(it.text, it["href"].split("?")[0]) for it in page.select(".reasons a")],
        )
        page = self.read("why", 404, from_="prod-wbe", to="api-1", traffic="any")
        self.assertIn("did you mean 'prod-web'?", page.words(".problem"))
        self.assertEqual("prod-wbe", page.select_one("[name=from]")["value"])
        page = self.read("why", from_="tag:prod", to="*-db", traffic="tcp/5432")
        self.assertIn("Partly allowed", page.words(".answer"))

    def test_each_filter_of_flows(self):
        def ports(status=200, **query):
            rows = self.read("flows", status, **query).rows()
            return sorted(int(row[3].removeprefix("tcp/")) for row in rows)

        Recorder(self).saw("allowed", "api-1", "db-1", "tcp/5432", ago=600).store()
        self.assertEqual([22, 443, 5432, 5432, 8080], ports())
        self.assertEqual([22, 443, 5432, 8080], ports(since="5m"))
        self.assertEqual([5432], ports(verdict="denied"))
        self.assertEqual([5432, 8080], ports(of="prod-api"))
        self.assertEqual([5432, 8080], ports(from_="web-1"))
        self.assertEqual([22, 443], ports(to="web-1"))
        self.assertEqual([443], ports(from_="visitors", to="tag:prod"))
        self.assertEqual([443], ports(from_="192.0.2.77"))
        self.assertEqual([22], ports(traffic="tcp/22"))
        self.assertEqual([22, 443], ports(traffic="tcp/1-1000"))
        self.assertEqual([], ports(traffic="udp"))
        self.assertEqual([], ports(404, to="nobody"))
        for name in ("verdict", "traffic", "since"):
            self.assertEqual([], ports(400, **{name: "wrong"}))

    def test_a_denied_flow_is_explained_even_when_its_target_has_moved_or_gone(self):
        def explanation():
            page = self.read(self.read("flows").link("Why denied?"))
            return page.select_one("[name=from]")["value"], page.words(".badge.bad")

        self.assertEqual(("web-1", "Denied"), explanation())
        self.cli("set", "target", "web-1", "policy_target_group=prod-api")
        self.assertEqual(("prod-web", "Denied"), explanation())
        self.cli("delete", "target", "web-1")
        self.assertEqual(("prod-web", "Denied"), explanation())

    def test_the_matrix_and_the_history(self):
        page = self.read("matrix", from_="*-api", to="tag:prod")
        self.assertEqual(
            [["prod-api", "all", "tcp/5432", ""], ["staging-api", "", "", ""]],
            page.rows(),
        )
        self.cli("set", "group", "quarantine", "consumes=updates")
        page = self.read("history")
        self.assertEqual(["consumes", "(none)", "updates"], page.rows("Revision 2")[0])
        names = [page.words("summary")]
        while page.select("[rel=next]"):
            page = self.read(page.link("Earlier changes"))
            names.append(page.words("summary"))
        self.assertEqual(104, " ".join(names).count("Created "))
        page = self.read("history", name="quarantine")
        self.assertEqual(2, len(page.select("details")))

    def test_every_page_has_the_banners_and_every_link_leads_somewhere(self):
        self.assertEqual("", self.read().words("#alerts"))
        self.cli("set", "group", "quarantine", "enforcement=audit")
        console.leave_a_backend_behind(self)
        found = self.read.crawl("./", most_alike=2)
        reached = {address[2:].partition("?")[0] for address in found}
        self.assertEqual(PAGES.keys() - {"pulse", "complete"}, reached)
        for page in (*found.values(), self.read("nothing", 404), self.read("pulse")):
            self.assertRegex(
                page.words("#alerts"), "fabric is .*Audit mode: quarantine"
            )
            self.assertRegex(page.words("#health"), "^Backend")
        self.assertIn("switch-17 is down", self.read("status").words())

    def test_bad_addresses_and_a_broken_database(self):
        for name, page in PAGES.items():
            self.assertIn("'other'", self.read(name, 400, other="1").words())
            for parameter in ("project", *page.parameters):
                for value in ("\0", "-1", "fe80::1%a", "\u202e[", "9" * 300):
                    query = {"name": "prod-db"} if name == "group" else {}
                    answer = self.read.ask(name, None, **query | {parameter: value})
                    self.assertLess(answer.status_code, 500, (name, parameter, value))
                    self.assertNotRegex(answer.text, "[\0\u202e]")
        self.assertIn("give it once", self.read("./?q=a&q=b", 400).words())
        self.assertIn("'prod-db'?", self.read("group", 404, name="prod-bd").words())

        def fail(*_):
            raise exceptions.DatabaseError("database at db.example: gone")

        self.patch(InternalPlugin, "snapshot", fail)
        page = self.read("status", 503)
        self.assertIn("database cannot be used", page.words())
        self.assertNotIn("db.example", page.text)


class EmptyTest(base.PluginTestCase):
    def test_each_page_says_what_is_missing(self):
        read = console.reader(self)
        for name in ("", "flows", "matrix", "history", "projects"):
            self.assertNotEqual("", read(name).words(".empty"), name)
        self.assertIn("no backend enforces it", read("status").words())


class PiecesTest(base.TestCase):
    def test_only_what_is_certain_is_linked(self):
        group, rule_set = "policy_target_group", "policy_rule_set"
        named = [
            Ref(group, "1", "a"),
            Ref(rule_set, "2", "a"),
            Ref(rule_set, "3", "b"),
            Ref("policy_rule", "4", "it's 'a'"),
            Ref(group, "5", "twin"),
            Ref(group, "6", "twin"),
        ]
        line = """'a' or 'twin': rule set 'b' and 'a', rule "it's 'a'", rule 'a'"""
        pieces = list(why.pieces(line, named))
        self.assertEqual(line, "".join(text for text, _ in pieces))
        self.assertEqual(["1", "3", "2"], [ref.id for _, ref in pieces if ref])
