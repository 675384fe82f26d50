from gbp_lite import exceptions as errors
from tests.support import base


class RefusalsTest(base.PluginTestCase):
    def test_pools(self):
        for error, given in (
            (errors.InvalidIpPoolVersion, {"ip_version": 6}),
            (errors.InvalidIpPoolVersion, {"ip_version": 46}),
            (errors.InvalidIpPoolSize, {"ip_pool": "10.0.0.0/31"}),
            (errors.InvalidIpPoolPrefixLength, {"ip_pool": "0.0.0.0/0"}),
            (errors.InvalidDefaultSubnetPrefixLength, {"subnet_prefix_length": 32}),
            (errors.SubnetPrefixLengthExceedsIpPool, {"ip_pool": "10.0.0.0/25"}),
            (
                errors.SubnetPrefixLengthExceedsIpPool,
                {"ip_pool": "fd00::/80", "ip_version": 6},
            ),
            (errors.HTTPBadRequest, {"ip_pool": "10.0.0.0/8,10.1.0.0/16"}),
        ):
            self.assertRaises(error, self.create, "l3_policy", **given)
        self.assertNothingLeft()

    def test_pools_overlap_only_across_projects(self):
        self.create("l3_policy")
        self.create("l3_policy", project_id="other")
        self.assertRaises(
            errors.OverlappingIPPoolsInSameTenantNotAllowed,
            self.create,
            "l3_policy",
            ip_pool="10.1.0.0/16",
        )

    def test_the_default_segment_passes_the_same_checks_as_a_named_one(self):
        self.segment(cidr="10.9.0.0/24")
        self.assertRaises(errors.ExternalSegmentSubnetOverlapsWithL3PIpPool, self.group)

    def test_routes_whichever_comes_last(self):
        inward = [{"destination": "10.1.0.0/16", "nexthop": None}]
        segment = self.segment(external_routes=inward)
        self.assertEqual("", segment["external_routes"][0]["nexthop"])
        self.assertRaises(
            errors.ExternalRouteOverlapsWithL3PIpPool, self.create, "l3_policy"
        )
        self.update("external_segment", segment, external_routes=[base.ROUTE])
        policy = self.create("l3_policy")
        self.assertRaises(
            errors.ExternalRouteOverlapsWithL3PIpPool,
            self.update,
            "external_segment",
            segment,
            external_routes=inward,
        )
        other = self.segment(
            "other",
            cidr="198.51.100.0/24",
            external_routes=[{"destination": "0.0.0.0/0"}],
        )
        both = {segment["id"]: [], other["id"]: []}
        self.assertRaises(
            errors.IdenticalExternalRoute,
            self.update,
            "l3_policy",
            policy,
            external_segments=both,
        )
        self.assertRaises(
            errors.ExternalRouteNextHopNotInExternalSegment,
            self.update,
            "external_segment",
            other,
            external_routes=[base.ROUTE],
        )

    def test_a_nat_pool_stays_out_of_l3_pools_whichever_comes_last(self):
        on_segment = {"external_segment_id": self.segment()["id"]}
        self.create("l3_policy", ip_pool="10.0.0.0/16")
        for pool, words in (("10.0.0.0/24", "an L3 policy"), ("224.0.0.0/24", "hosts")):
            self.refused(
                errors.BadRequest,
                words,
                self.create,
                "nat_pool",
                ip_pool=pool,
                **on_segment,
            )
        self.create("nat_pool", ip_pool="10.1.0.0/24", **on_segment)
        self.refused(
            errors.BadRequest,
            "a NAT pool",
            self.create,
            "l3_policy",
            ip_pool="10.1.0.0/16",
        )

    def test_external_addresses(self):
        id = self.segment(external_routes=[base.ROUTE | {"nexthop": "203.0.113.9"}])[
            "id"
        ]
        self.create(
            "l3_policy", external_segments={id: ["203.0.113.5"]}, project_id="other"
        )
        for error, address in (
            (errors.InvalidL3PExternalIPAddress, "192.0.2.1"),
            (errors.InvalidL3PExternalIPAddress, "203.0.113.255"),
            (errors.IpAddressOverlappingInExternalSegment, "203.0.113.5"),
            (errors.IpAddressInUse, "203.0.113.1"),
            (errors.IpAddressInUse, "203.0.113.9"),
        ):
            self.assertRaises(
                error, self.create, "l3_policy", external_segments={id: [address]}
            )

    def test_classifiers_are_checked_as_a_whole_on_update(self):
        classifier = self.create("policy_classifier", protocol="tcp", port_range=80)
        self.refused(
            errors.HTTPBadRequest,
            "needs the protocol",
            self.update,
            "policy_classifier",
            classifier,
            protocol="icmp",
        )
        self.assertRaises(
            errors.GroupPolicyInvalidProtocol,
            self.update,
            "policy_classifier",
            classifier,
            protocol="gopher",
        )

    def test_hierarchy(self):
        child, other = (self.create("policy_rule_set", name) for name in "co")
        parent = self.create("policy_rule_set", child_policy_rule_sets=[child["id"]])
        for error, holder, held in (
            (errors.ThreeLevelPolicyRuleSetHierarchyNotSupported, child, other),
            (errors.BadPolicyRuleSetRelationship, other, parent),
            (errors.BadPolicyRuleSetRelationship, other, other),
        ):
            self.assertRaises(
                error,
                self.update,
                "policy_rule_set",
                holder,
                child_policy_rule_sets=[held["id"]],
            )
        self.update("policy_rule_set", other, child_policy_rule_sets=[child["id"]])
        self.assertEqual(other["id"], self.get("policy_rule_set", child)["parent_id"])
        self.assertEqual(
            [], self.get("policy_rule_set", parent)["child_policy_rule_sets"]
        )

    def test_service_parameters(self):
        for params in (
            [*base.FLOATING, base.FLOATING[0] | {"name": "again"}],
            [{"type": "qos_maxrate", "name": "q", "value": 1}],
        ):
            self.assertRaises(
                errors.InvalidNetworkServiceParameters,
                self.create,
                "network_service_policy",
                network_service_params=params,
            )

    def test_what_cannot_move(self):
        one, other = self.group(), self.group("other")
        target, policy = self.target(one), self.get("l2_policy", one["l2_policy_id"])
        elsewhere = self.create("l3_policy", ip_pool="192.168.0.0/16")
        far = self.create("l2_policy", l3_policy_id=elsewhere["id"])["id"]
        for error, kind, resource, change in (
            (
                errors.L2PolicyUpdateOfPolicyTargetGroupNotSupported,
                "policy_target_group",
                one,
                {"l2_policy_id": other["l2_policy_id"]},
            ),
            (
                errors.PolicyTargetGroupSubnetRemovalNotSupported,
                "policy_target_group",
                one,
                {"subnets": []},
            ),
            (
                errors.L3PolicyUpdateOfL2PolicyNotSupported,
                "l2_policy",
                policy,
                {"l3_policy_id": elsewhere["id"]},
            ),
            (
                errors.UnsettingInjectDefaultRouteOfL2PolicyNotSupported,
                "l2_policy",
                policy,
                {"inject_default_route": False},
            ),
            (
                errors.PolicyTargetGroupUpdateOfPolicyTargetNotSupported,
                "policy_target",
                target,
                {"policy_target_group_id": self.group("far", l2_policy_id=far)["id"]},
            ),
            (
                errors.L3PolicyRoutersUpdateNotSupported,
                "l3_policy",
                elsewhere,
                {"routers": []},
            ),
            (
                errors.HTTPBadRequest,
                "l3_policy",
                elsewhere,
                {"ip_pool": "172.20.0.0/16"},
            ),
        ):
            self.assertRaises(error, self.update, kind, resource, **change)
