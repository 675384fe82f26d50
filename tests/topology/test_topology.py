import dataclasses
import typing

from gbp_lite import (
    Cause,
    Plugin,
    PolicyDriver,
    Reach,
    Topology,
    Traffic,
    exceptions,
    resources,
)
from gbp_lite.model import kinds
from gbp_lite.testing import chapters, story
from gbp_lite.topology import Route
from tests.support import base

POLICY = """
external_segments:
  default:
    cidr: 203.0.113.0/24
    port_address_translation: true
    external_routes:
      - {destination: 192.0.2.0/24, nexthop: 203.0.113.9}
      - {destination: 192.0.2.0/24, nexthop: 203.0.113.8}
      - {destination: 198.18.0.0/15}
  side: {cidr: 198.51.100.0/24, external_routes: {destination: 192.0.2.0/25}}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies: {default: {external_segments: [default, side]}}
policy_rule_sets: {http: {allow: tcp/80}}
policy_target_groups:
  app: {consumes: http, targets: app-1}
  web: {provides: http, targets: web-1, network_service_policy: floating}
external_policies:
  world: {provides: http, consumes: http}
  partner: {external_segments: side}
"""
NAMES = ("tcp/53", "udp/53")


class TopologyTest(base.PluginTestCase):
    # The last three are of another IP version, and the router's own.
    options = {
        "resource_mapping": {
            "dns_nameservers": "192.0.2.53,2001:db8::53,10.0.1.1,203.0.113.2"
        }
    }

    def topology(self):
        return Topology.of(self.service, self.one("l3_policy")["id"])

    def test_grants_keep_the_contracts_shape(self):
        self.apply(POLICY)
        topology = self.topology()
        parties = (*topology.groups, *topology.external_policies)
        names = {party.id: party.name for party in parties}
        self.assertCountEqual(
            [
                ("rule_set", "app", "web", ("tcp/80",)),
                ("rule_set", "world", "web", ("tcp/80",)),
                ("rule_set", "app", "world", ("tcp/80",)),
                ("membership", "app", "app", ("any",)),
                ("membership", "web", "web", ("any",)),
                ("name_service", "app web", "192.0.2.53", NAMES),
                ("gateway_name_service", "app", "10.0.0.1", NAMES),
                ("gateway_name_service", "web", "10.0.1.1", NAMES),
            ],
            [
                (
                    grant.cause,
                    " ".join(names[id] for id in grant.sources),
                    " ".join(
                        [
                            *map(names.get, grant.destinations),
                            *grant.destination_addresses,
                        ]
                    ),
                    tuple(map(str, grant.traffic)),
                )
                for grant in topology.grants
            ],
        )
        self.assertEqual(8, len({grant.id for grant in topology.grants}))

    def test_uplinks_are_resolved_and_outside_ranges_do_not_overlap(self):
        self.apply(POLICY)
        topology = self.topology()
        default, side = topology.uplinks
        self.assertEqual(
            (
                Route("192.0.2.0/24", "203.0.113.9"),
                Route("198.18.0.0/15", "203.0.113.1"),
            ),
            default.routes,
        )
        self.assertEqual(("203.0.113.2", None), (default.source_nat, side.source_nat))
        (floating,) = default.floating_addresses
        self.assertEqual(
            ("203.0.113.128", "10.0.1.2", topology.groups[1].id),
            (floating.ip_address, floating.fixed_ip_address, floating.group_id),
        )
        names = {external.id: external.name for external in topology.external_policies}
        self.assertEqual(
            {
                "partner": ("198.51.100.0/24",),
                "partner world": ("192.0.2.0/25",),
                "world": ("192.0.2.128/25", "198.18.0.0/15", "203.0.113.0/24"),
            },
            {
                " ".join(sorted(map(names.get, part.external_policy_ids))): part.cidrs
                for part in topology.outside
            },
        )

    def test_it_is_a_value(self):
        self.apply(POLICY)
        topology = self.topology()
        self.assertEqual(1, len({topology, self.topology()}))
        self.assertRaises(dataclasses.FrozenInstanceError, setattr, topology, "id", "")
        self.assertEqual(Topology("gone"), Topology.of(self.service, "gone"))

    def test_targets_load_on_request(self):
        self.apply(POLICY)
        before = self.topology()
        port_id = self.target(self.one("policy_target_group", name="app"))["port_id"]
        self.assertEqual(before, self.topology())
        targets = before.targets(self.service)
        self.assertEqual(["app-1", "web-1", "vm"], [target.name for target in targets])
        self.assertEqual(
            targets[2:], Topology.targets_on(self.service, [port_id, "gone"])
        )
        self.assertEqual("10.0.0.3/24", targets[2].addresses[0].with_prefix)

    def test_a_rule_set_loads_with_its_users_alone(self):
        self.apply(POLICY)
        self.group("idle", project_id=self.one("l3_policy")["project_id"])
        http = self.one("policy_rule_set")["id"]
        self.update("policy_classifier", self.one("policy_classifier"), direction="bi")
        whole = self.topology()
        part = Topology.of_rule_sets(self.service, whole.id, [http])
        self.assertCountEqual(["app", "web"], [group.name for group in part.groups])
        self.assertCountEqual(
            [grant for grant in whole.grants if grant.rule_set_id], part.grants
        )
        names = {
            party.id: party.name for party in (*part.groups, *part.external_policies)
        }
        self.assertCountEqual(
            ["web", "web", "world"],
            [names[grant.sources[0]] for grant in part.grants if grant.from_providers],
        )

    def test_a_mesh_is_one_grant_and_costs_no_more_statements(self):
        counts = []
        for size in (3, 30):
            self.apply(base.mesh(size))
            with self.statements() as seen:
                topology = self.topology()
            counts.append(len(seen))
        self.assertEqual(*counts)
        (grant,) = [grant for grant in topology.grants if grant.cause is Cause.RULE_SET]
        self.assertEqual((30, 30), (len(grant.sources), len(grant.destinations)))
        flows = Reach.of(self.service, topology.id).flows
        self.assertEqual(30 * 29, len(flows))
        self.assertEqual({(Traffic.parse("tcp/22"),)}, {flow.traffic for flow in flows})

    def test_a_closed_group_has_no_membership_and_no_reach(self):
        self.apply(base.mesh(1))
        group = self.one("policy_target_group")
        self.update("policy_target_group", group, intra_ptg_allow=False)
        topology = self.topology()
        self.assertEqual(
            [(Cause.RULE_SET, (group["id"],))],
            [
                (grant.cause, grant.sources)
                for grant in topology.grants
                if group["id"] in grant.destinations
            ],
        )
        error = exceptions.GroupPolicyError
        self.refused(error, "gbp_lite.Topology", Reach.of, self.service, topology.id)

    def test_a_backend_may_lack_only_name_service(self):
        class Lax(PolicyDriver):
            unsupported_grants = (Cause.RULE_SET,)

        ini = self.write("[group_policy]\npolicy_drivers = lax", "lax.ini")
        start, error = Plugin.from_config_files, exceptions.ConfigurationError
        self.refused(error, "'lax' may list only", start, [ini], drivers={"lax": Lax})


def has_type(value, wanted):
    origin, arguments = typing.get_origin(wanted), typing.get_args(wanted)
    if typing.is_typeddict(wanted):
        keys = typing.get_type_hints(wanted)
        return set(value or ()) == set(keys) and all(
            has_type(value[key], keys[key]) for key in keys
        )
    if origin is typing.Literal:
        return value in arguments
    if origin in (list, dict):
        items = value.values() if origin is dict else value
        return isinstance(value, origin) and all(
            has_type(item, arguments[-1]) for item in items
        )
    if origin:
        return any(has_type(value, choice) for choice in arguments)
    return type(value) is wanted


class TypedResourcesTest(base.PluginTestCase):
    def test_what_drivers_get_has_the_declared_types(self):
        types = {name.lower(): getattr(resources, name) for name in resources.__all__}
        seen, wrong = set(), []

        class Checking(PolicyDriver):
            def postcommit(self, context):
                seen.add(context.kind)
                if not has_type(context.current, types[context.kind.replace("_", "")]):
                    wrong.append(context.current)

        self.start({"checking": Checking})
        list(story.Story(self.fixture, (), chapters.NEWER).whole())
        self.assertEqual((set(kinds.KINDS), []), (seen, wrong))
