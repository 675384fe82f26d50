"""What the map draws."""

import itertools
import random

from gbp_lite import Traffic
from gbp_lite.model import traffic
from gbp_lite.plugin import InternalPlugin
from gbp_lite.web import drawing, layout
from tests.support import base, console, policies
from tests.support.traffic import DAY, Recorder

load_tests = base.load_tests


class CompanyTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        console.store_company(self)
        self.read = console.reader(self)

    def test_shared_services_are_one_arrow_each_and_use_is_marked(self):
        page = self.read()
        self.assertEqual(
            [
                "bastion to 8 groups: tcp/22, seen",
                "monitoring to 6 groups: tcp/9100, unused",
                "office to bastion: tcp/22, unused",
                "partner to prod-api: tcp/8443, unused",
                "prod-api to internet: tcp/443, unused",
                "prod-api to prod-db: tcp/5432, unused",
                "prod-web to prod-api: tcp/8080, seen",
                "prod-web to prod-db: tcp/5432, denied",
                "staging-api to internet: tcp/443, unused",
                "staging-api to staging-db: tcp/5432, unused",
                "staging-web to staging-api: tcp/8080, unused",
                "visitors to prod-web: tcp/80, tcp/443, seen",
            ],
            page.arrows(),
        )
        self.assertLessEqual(
            {
                "8 groups, every other group",
                "6 groups, tag:prod, tag:staging",
                "quarantine, closed, + ssh",
            },
            set(page.boxes()),
        )
        for label in ("○ tcp/80 ✓ tcp/443", "✕ tcp/5432 (12)"):
            self.assertIn(label, page.words("svg.map text"))

    def test_a_focus_a_tag_a_bundle_and_a_search(self):
        whole = self.read()
        self.assertEqual(
            [
                "bastion to prod-db: tcp/22, unused",
                "monitoring to prod-db: tcp/9100, unused",
                "prod-api to prod-db: tcp/5432, unused",
                "prod-web to prod-db: tcp/5432, denied",
            ],
            self.read(whole.link("prod-db, + scrape, ssh")).arrows(),
        )
        spread = self.read(whole.link("8 groups, every other group")).arrows()
        self.assertEqual(8, len(spread))
        self.assertEqual(
            ["bastion to prod-web: tcp/22, seen"], [it for it in spread if "seen" in it]
        )
        staging = self.read(whole.link("tag:staging 3"))
        self.assertNotIn("prod", " ".join(staging.boxes()))
        self.assertEqual(3, len(staging.select("a.group:not(.neighbour)")))
        self.assertIn("bastion to 3 groups: tcp/22, unused", staging.arrows())
        denied = self.read(whole.link("With denials 2"))
        self.assertEqual(2, len(denied.select("a.group:not(.neighbour)")))
        for text in ("B-1", *self.addresses(self.one("policy_target", name="db-1"))):
            self.assertIn(" db-1 ", f"{self.read('', q=text).words('.found')} ")
        self.assertIn("Rule sets that match: ssh", self.read("", q="ssh").words())
        covering = self.read("", q="172.20.0.5").words(".box:not(.neighbour) .name")
        self.assertEqual("office visitors", covering)
        self.assertIn("Nothing matches", self.read("", q="%").words())

    def test_an_arrow_leads_to_its_rule_sets(self):
        whole = self.read()
        page = self.read(whole.link("visitors to prod-web: tcp/80, tcp/443, seen"))
        idle, used = page.rows("Rule sets")
        self.assertEqual(["public", "prod-web", "○ tcp/80 , unused", "0"], idle[:4])
        self.assertEqual(["✓ tcp/443 , seen", "4,120"], used[:2])
        page = self.read(whole.link("prod-web to prod-db: tcp/5432, denied"))
        self.assertIn("No rule set lets prod-web open anything", page.words())
        self.assertEqual(["Denied"], [row[0] for row in page.rows("Recent flows")])
        page = self.read(whole.link("bastion to 8 groups: tcp/22, seen"))
        self.assertIn(["prod-web", "✓ tcp/22 , seen"], page.rows("Providers"))
        self.assertIn(["prod-db", "○ tcp/22 , unused"], page.rows("Providers"))
        page = self.read("arrow", from_="office", to="prod-web")
        self.assertIn("shares with visitors", page.words())


class MarksTest(base.EveryDatabase):
    def test_nothing_is_called_unused_unless_that_is_known(self):
        self.apply(
            """
            project: test
            external_segments:
              default:
                cidr: 203.0.113.0/24
                external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
            external_policies: {world: {consumes: s}}
            policy_rule_sets: {s: {allow: [tcp/1, tcp/2]}}
            policy_target_groups:
              a: {consumes: s, targets: [a1]}
              b: {provides: s, targets: [b1]}
              c: {consumes: s, targets: [c1]}
            """
        )
        read = console.reader(self)

        def marks(**query):
            found = (it.partition(":") for it in read("", **query).arrows())
            return {ends: rest.split()[-1] for ends, _, rest in found}

        self.assertEqual({"allowed"}, set(marks().values()))
        recorder = Recorder(self).watched(60)
        recorder.saw("allowed", "a1", "b1", "tcp/1", ago=31 * DAY)
        recorder.saw("denied", "b1", "a1", "tcp/1", ago=3700).store()
        self.assertEqual({"unused"}, set(marks().values()))
        recorder.saw("allowed", "a1", "b1", "tcp/2").lost("allowed", "c1", 5)
        recorder.lost("allowed", "192.0.2.1", 5)
        recorder.saw("answered", "b1", "192.0.2.1", "tcp/9").store()
        wanted = {
            "a to b": "seen",
            "c to b": "allowed",
            "world to b": "allowed",
            "b to world": "audited",
        }
        self.assertEqual(wanted, marks())
        self.assertEqual(wanted, marks(focus="b"))
        self.clock.ahead += 5
        changed = self.one("policy_classifier", name="tcp/2")
        self.update("policy_classifier", changed, port_range="3")
        self.assertEqual("allowed", marks()["a to b"])
        self.assertEqual(
            ["b1"], [it["text"] for it in read.ask("complete", q="B1").json["ends"]]
        )


class LimitsTest(base.PluginTestCase):
    def test_a_mesh_is_paged_and_a_scan_leaves_room_for_others(self):
        policy = base.mesh(40, project="test")
        for name, group in policy["policy_target_groups"].items():
            group["targets"] = [f"{name}-1"]
        self.apply(policy)
        recorder = Recorder(self).watched(60).saw("denied", "g3-1", "g4-1", "udp/1")
        for number, port in itertools.product(range(1, 40), range(10)):
            recorder.saw("denied", "g0-1", f"g{number}-1", f"udp/{port + 1}", 9)
        recorder.store()
        read = console.reader(self)
        page = read()
        self.assertIn("1–15 of 40 groups", page.words())
        self.assertIn("g3 to g4: udp/1, denied", page.arrows())
        self.assertEqual(drawing.MOST_DENIALS_OF_A_SOURCE + 3, len(page.arrows()))
        self.assertIn("no room for 33 more arrows", page.words())
        self.assertIn("g15, + ssh", read(page.link("Next")).boxes())
        self.assertIn(
            "39 groups to g39: tcp/22, unused", read("", focus="g39").arrows()
        )
        flows = read("flows")
        self.assertIn("g3-1", flows.words("td[data-label=From]"))
        self.assertIn("341 more flows match", flows.words())
        grid = read("matrix", rows=2, columns=2)
        self.assertEqual(["g30", "all", *["tcp/22"] * 9], grid.rows()[0])

    def test_the_widest_rule_set_is_never_left_out(self):
        groups = {
            f"g{n}": {
                "provides": [f"s{n}", "z"],
                "consumes": [f"s{(n + step) % 40}" for step in (1, 2, 3, 4)],
            }
            for n in range(40)
        }
        rule_sets = {
            name: {"allow": "tcp/1"} for name in ("z", *map("s{}".format, range(40)))
        }
        groups["admin"] = {"consumes": "z"}
        self.apply(
            {
                "project": "test",
                "policy_rule_sets": rule_sets,
                "policy_target_groups": groups,
            }
        )
        read = console.reader(self)
        page = read()
        self.assertIn("admin to 40 groups: tcp/1, allowed", page.arrows())
        self.assertIn("arrows not drawn", " ".join(page.boxes()))
        spread = read(page.link("40 groups, every other group"))
        self.assertEqual(15, len(spread.arrows()))


class RandomPolicyTest(base.PluginTestCase):
    def test_the_pages_agree_with_the_matrix(self):
        for seed in range(base.size(6, 100)):
            self.start()
            file = policies.generate(seed, whole=True)
            file.pop("guardrails", None)
            self.plugin.apply(self.admin, file | {"project": "test", "expect": []})
            plugin = InternalPlugin(self.service.conf)
            self.addCleanup(plugin.close)
            chart = plugin.inspector(self.admin).chart()
            contracts, found = chart.contracts(chart.own), []
            for source, to, access in chart.passages(chart.own, chart.own):
                found.append((source.name, to.name, list(map(str, access.allow))))
                behind = chart.behind(source, to, contracts)
                allowed = [it for contract in behind for it in contract.traffic]
                self.assertEqual(traffic.simplify(allowed), list(access.allow), seed)
            pairs = self.plugin.matrix(self.admin)
            wanted = [(it["from"], it["to"], it["allow"]) for it in pairs]
            self.assertEqual(sorted(wanted), sorted(found), seed)
            for row in console.reader(self)().rows():
                if not any("groups" in cell for cell in row[:2]):
                    ends = tuple(cell.split()[0] for cell in row[:2])
                    (allow,) = (it[2] for it in wanted if it[:2] == ends)
                    drawn = map(Traffic.parse, row[2].split())
                    self.assertEqual(
                        [], traffic.minus(drawn, map(Traffic.parse, allow))
                    )


class LayoutTest(base.TestCase):
    def test_nothing_overlaps_and_each_arrow_runs_the_right_way(self):
        for seed in range(base.size(25, 1000)):
            rng = random.Random(seed)
            boxes = [
                layout.Size(rng.randint(90, 250), 50) for _ in range(rng.randint(1, 20))
            ]
            edges = [
                layout.Edge(*rng.choices(range(len(boxes)), k=2), layout.Size(70, 22))
                for _ in range(rng.randint(0, 30))
            ]
            size, centres, routes = layout.arrange(boxes, edges)
            placed = list(zip(centres, boxes, strict=True))
            labels = [(route.label, edges[0].label) for route in routes]
            for pair in itertools.combinations(placed + labels, 2):
                self.assertGreater(_gap(*pair), 0, seed)
            for centre, _ in placed + labels:
                self.assertTrue(
                    0 < centre.x < size.width and 0 < centre.y < size.height
                )
            for edge, route in zip(edges, routes, strict=True):
                first, *_, last = route.path.removeprefix("M").split()
                for text, end in ((first, edge.source), (last, edge.destination)):
                    point = tuple(map(int, text.split(",")))
                    self.assertLess(_gap((point, (0, 0)), placed[end]), 16, seed)


def _gap(first, other):
    """Between two rectangles, each a centre and a size."""
    return max(
        abs(first[0][axis] - other[0][axis]) - (first[1][axis] + other[1][axis]) / 2
        for axis in (0, 1)
    )
