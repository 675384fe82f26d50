"""Traffic, published ports, DNS names, lengths of time, patterns and ends."""

import contextlib
import fnmatch

from gbp_lite import exceptions
from gbp_lite.model import domains, durations, patterns, published_ports, traffic
from gbp_lite.model.traffic import Traffic
from tests.fuzz.fuzzing import fuzz, watchdog
from tests.support import base

TRAFFIC = (
    "tcp/80",
    "udp/5000-5010",
    "80/TCP",
    "sctp/1:9",
    "icmp",
    "ip/47",
    "any",
    "58",
)
PATTERNS = ("*-db", "web*", "w?b", "[a-m]*", "[!w]*b", "*e*", "tag:prod", "[]]", "*")
ENDS = (
    *PATTERNS,
    *("web", "shop-db", "web-1", "office", "group:web", "target:web-1", "default/web"),
    *("10.0.0.2", "192.0.2.7", "192.0.2.0/24", "0.0.0.0/0", "2001:db8::1", "::/0"),
    *("external:office", "::ffff:10.0.0.2", "www.example.com"),
)
POLICY = {
    "external_segments": {
        "default": {"cidr": "203.0.113.0/24", "external_routes": [base.ROUTE]}
    },
    "policy_rule_sets": {"sql": {"allow": "tcp/80"}},
    "policy_target_groups": {
        "web": {"consumes": "sql", "tags": ["prod"], "targets": ["web-1"]},
        "shop-db": {"provides": "sql"},
    },
    "external_policies": {
        "office": {"cidrs": "192.0.2.0/24", "provides": "sql"},
        "named": {"domains": "*.example.com", "provides": "sql"},
    },
}


class ValuesTest(base.TestCase):
    def assertReadsBack(self, parse, text, refusal=ValueError):
        try:
            value = parse(text)
        except refusal as error:
            # Python's own subclasses, such as UnicodeError, would be crashes.
            self.assertIs(refusal, type(error))
            self.assertTrue(str(error).isprintable() and len(str(error)) < 600, error)
        else:
            self.assertEqual(value, parse(str(value)))

    @fuzz(3000, 100_000, batch=500)
    def test_traffic(self, damage):
        text = damage.text(*TRAFFIC)
        self.assertReadsBack(Traffic.parse, text, exceptions.HTTPBadRequest)
        self.assertReadsBack(traffic.LIST.parse, f"{damage.choice(TRAFFIC)}, {text}")

    @fuzz(3000, 100_000, batch=500)
    def test_published_ports(self, damage):
        text = damage.text("8080:80", "127.0.0.1:53:53/udp", "[::1]:1:65535/TCP")
        self.assertReadsBack(published_ports.TYPE.parse, text)

    @fuzz(2000, 100_000, batch=500)
    def test_domains(self, damage):
        text = damage.text("example.com", "*.Example.org.", "_a.xn--bcher-kva.example")
        self.assertReadsBack(domains.TYPE.parse, text)

    @fuzz(2000, 100_000, batch=500)
    def test_moments(self, damage):
        text = damage.text("30d", "2030-01-31T12:00:00Z", "9999-12-31T23:59:59-01:00")
        try:
            moment = durations.moment(text, 1e9)
        except ValueError as error:
            self.assertIn("expected the likes of", str(error))
        else:
            self.assertEqual(int(moment), durations.moment(durations.iso(moment), 0))

    @fuzz(500, 10_000, batch=100)
    def test_an_index_of_groups_picks_what_fnmatch_does(self, damage):
        names = ["web", "web-db", "]", "[w", *(damage.text("web-db") for _ in "ab")]
        groups = [{"name": name[:128], "tags": []} for name in names]
        pattern = damage.text(*PATTERNS).removeprefix(patterns.TAG)
        self.assertEqual(
            [group for group in groups if fnmatch.fnmatchcase(group["name"], pattern)],
            patterns.Index(groups).matching(pattern),
        )

    def test_a_name_has_at_most_one_final_dot(self):
        self.refused(ValueError, "is not a name", domains.TYPE.parse, "example.org..")

    def test_a_long_number_is_not_offered_as_a_port(self):
        error = self.refused(exceptions.BadRequest, "longer", Traffic.parse, "9" * 999)
        self.assertNotIn("write tcp/", str(error))

    def test_a_refusal_repeats_no_control_character(self):
        self.refused(exceptions.BadRequest, r": 9-\r1: ", Traffic.parse, "udp/9-\r1")

    def test_a_time_after_the_year_9999(self):
        moment = durations.moment("9999-12-31T23:59:59-01:00", 0)
        self.assertEqual("9999-12-31T23:59:59+00:00", durations.iso(moment))

    def test_patterns_that_invite_backtracking(self):
        with watchdog():
            for pattern in ("[" * 200_000, "*a" * 100 + "b"):
                self.assertFalse(patterns.matches(pattern, {"name": "a" * 128}))


class EndsTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.admin = base.member("default")
        self.plugin.apply(self.admin, POLICY)

    def refusable(self):
        return contextlib.suppress(
            exceptions.BadRequest, exceptions.GbpResourceNotFound, exceptions.Conflict
        )

    @fuzz(100, 2000, batch=20)
    def test_why_and_matrix(self, damage):
        odd = damage.text(*ENDS) if damage.random() < 0.7 else damage.choice(ENDS)
        damage.last = pair = damage.sample([odd, damage.choice(ENDS)], 2)
        with self.refusable():
            answer = self.plugin.why(self.admin, *pair, damage.choice(TRAFFIC))
            self.assertTrue(answer["reasons"])
        with self.refusable():
            self.assertLessEqual(len(self.plugin.matrix(self.admin, group=odd)), 3)

    @fuzz(20, 300, batch=10)
    def test_guardrails_selectors_and_expectations(self, damage):
        odd = damage.text(*ENDS)
        source, destination = damage.sample([odd, damage.choice(ENDS)], 2)
        ends = {"from": source, "to": destination, "deny": "udp"}
        damage.last = more = damage.choice(
            (
                {"guardrails": {"rail": ends}},
                {"policy_rule_sets": {"more": {"provided_by": odd}}},
                {"expect": [ends]},
            )
        )
        with self.refusable():
            self.plugin.apply(self.admin, [POLICY, more], prune=True)
            again = self.plugin.apply(self.admin, [POLICY, more], prune=True)
            self.assertEqual([], again["changes"])
