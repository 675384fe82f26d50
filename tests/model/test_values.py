import ipaddress

from hypothesis import given
from hypothesis import strategies as st

from gbp_lite import Traffic, exceptions
from gbp_lite.model import addresses, kinds, traffic
from gbp_lite.model.schema import Access
from tests.support import base

SPANS = st.lists(
    st.tuples(st.integers(0, 30), st.integers(0, 8)).map(lambda t: (t[0], sum(t)))
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "ip_address", "destination"]), inner)
    ),
    max_leaves=4,
)


def points(spans):
    return {n for first, last in spans for n in range(first, last + 1)}


class ValuesTest(base.TestCase):
    def parse(self, kind, **given):
        return kinds.KINDS[kind].parse(given, Access.CREATE)

    def test_spellings_that_clients_send(self):
        for kind, name, given_value, stored in (
            ("policy_classifier", "protocol", "TCP", "tcp"),
            ("policy_classifier", "protocol", 6, "tcp"),
            ("policy_classifier", "protocol", "047", "47"),
            ("policy_classifier", "protocol", "", None),
            ("policy_classifier", "port_range", 80, "80"),
            ("policy_classifier", "port_range", "80:80", "80"),
            ("policy_rule", "enabled", "False", False),
            ("policy_action", "action_type", "ALLOW", "allow"),
            ("policy_target_group", "provided_policy_rule_sets", {"a": "scope"}, ["a"]),
            ("policy_target_group", "subnets", None, []),
            ("l3_policy", "ip_pool", "FD00::/48,10.0.0.0/8", "10.0.0.0/8, fd00::/48"),
            ("l3_policy", "external_segments", {"a": [""]}, {"a": []}),
            ("port", "mac_address", "02-AB-00-00-00-01", "02:ab:00:00:00:01"),
        ):
            self.assertEqual({name: stored}, self.parse(kind, **{name: given_value}))

    def test_refusals_name_the_attribute_and_the_cause(self):
        for kind, name, value, words in (
            ("policy_classifier", "port_range", "90:80", "lower one first"),
            ("policy_classifier", "port_range", "0", "1 to 65535"),
            ("policy_classifier", "direction", None, "in or out or bi"),
            ("policy_action", "action_type", "redirect", "'redirect'"),
            ("policy_action", "action_value", "x", "not supported"),
            ("policy_target", "cluster_id", "x", "not supported"),
            ("policy_target_group", "service_management", "True", "not supported"),
            ("l3_policy", "subnetpools_v4", ["x"], "not supported"),
            ("l3_policy", "ip_pool", "10.0.0.1/8", "did you mean 10.0.0.0/8"),
            ("l3_policy", "l2_policies", [], "read-only"),
            ("l3_policy", "ip_pol", "", "did you mean 'ip_pool'"),
            ("subnet", "gateway_ip", "fe80::1%eth0", "not an IP address"),
            ("port", "mac_address", "01:00:5e:00:00:01", "unicast"),
            ("port", "device_owner", "network:router_gateway", "read-only"),
            ("network", "name", "a\0b", "NUL"),
            ("network", "name", "x" * 129, "longer than 128"),
        ):
            error = self.refused(
                exceptions.HTTPBadRequest,
                words,
                kinds.KINDS[kind].parse,
                {name: value},
                Access.CREATE,
            )
            self.assertIn(name, str(error))

    @given(JSON)
    def test_any_value_is_refused_or_has_a_stable_spelling(self, value):
        for kind in kinds.KINDS.values():
            for name in kind.settable(Access.CREATE):
                try:
                    parsed = kind.parse({name: value}, Access.CREATE)
                except exceptions.BadRequest:
                    continue
                self.assertEqual(parsed, kind.parse(parsed, Access.CREATE))

    def test_a_kind_refers_only_to_earlier_kinds(self):
        for kind in kinds.KINDS.values():
            for reference in kind.references.values():
                self.assertLessEqual(
                    kinds.RANK[reference.target], kinds.RANK[kind.name]
                )

    @given(SPANS, SPANS)
    def test_range_arithmetic_agrees_with_sets(self, one, other):
        self.assertEqual(
            points(one) - points(other), points(addresses.subtract(one, other))
        )
        self.assertEqual(
            points(one) & points(other), points(addresses.intersect(one, other))
        )
        listed = {
            int(a)
            for cidr in addresses.prefixes(one)
            for a in ipaddress.ip_network(cidr)
        }
        self.assertEqual(points(one), listed)

    def test_traffic_entries(self):
        for text in ("TCP/80", "80/tcp", " tcp / 80-80 ", "6/80"):
            self.assertEqual("tcp/80", str(Traffic.parse(text)))
        for text, shown in (("ip/22", "ip/22"), ("IP/47", "47"), ("ip/6", "tcp")):
            self.assertEqual(shown, str(Traffic.parse(text)))
        for text in ("icmp/8", "tcp/", "8080", "22", "ip/tcp", "http", "tcp/1/2", ""):
            self.refused(exceptions.HTTPBadRequest, "traffic", Traffic.parse, text)
        entries = map(Traffic.parse, ["tcp/81-65535", "udp/5", "tcp/1-80", "udp/6"])
        self.assertEqual(
            ["tcp", "udp/5-6"], [str(one) for one in traffic.simplify(entries)]
        )
