from gbp_lite import exceptions as errors
from gbp_lite import testing
from tests.support import base

load_tests = base.load_tests


def ips(address):
    return [{"ip_address": address}]


class AddressesTest(base.EveryDatabase):
    def test_lowest_free_first_and_reuse(self):
        group = self.group()
        targets = [self.target(group) for _ in range(3)]
        self.delete("policy_target", targets[1])
        self.assertEqual(
            [["10.0.0.3"], ["10.0.0.5"]],
            [self.addresses(self.target(group)) for _ in range(2)],
        )

    def test_an_exhausted_pool_leaves_nothing(self):
        self.create("l3_policy", "default", ip_pool="10.2.0.0/24")
        first = self.group()
        before = self.everything()
        self.assertEqual(
            409, self.assertRaises(errors.NoSubnetAvailable, self.group).status
        )
        self.assertEqual(before, self.everything())
        self.delete("policy_target_group", first)
        self.assertEqual(
            "10.2.0.0/24", self.get("subnet", self.group()["subnets"][0])["cidr"]
        )

    def test_a_full_subnet_and_then_a_second_one(self):
        self.create("l3_policy", "default", subnet_prefix_length=30)
        group = self.group()
        self.target(group)
        self.assertRaises(errors.IpAddressGenerationFailure, self.target, group)
        more = self.create("subnet", network_id=self.one("network")["id"])
        self.update(
            "policy_target_group", group, subnets=[*group["subnets"], more["id"]]
        )
        self.assertEqual(["10.0.0.6"], self.addresses(self.target(group)))

    def test_a_targets_address_changes_from_either_side(self):
        group = self.group()
        target = self.target(group, fixed_ips=ips("10.0.0.9"))
        self.assertNotIn("fixed_ips", target)
        self.assertRaises(
            errors.IpAddressInUse, self.target, group, fixed_ips=ips("10.0.0.9")
        )
        self.assertRaises(
            errors.IpAddressInUse, self.target, group, fixed_ips=ips("10.0.0.1")
        )
        self.assertRaises(
            errors.InvalidPortExtraAttributes,
            self.target,
            group,
            fixed_ips=ips("10.0.1.9"),
        )
        self.update("port", {"id": target["port_id"]}, fixed_ips=ips("10.0.0.10"))
        self.update("policy_target", target, fixed_ips=ips("10.0.0.9"))
        self.assertEqual(["10.0.0.9"], self.addresses(target))
        self.assertEqual(
            ["10.0.0.10"],
            self.addresses(self.target(group, fixed_ips=ips("10.0.0.10"))),
        )
        self.assertRaises(
            errors.InvalidPortForPTG,
            self.update,
            "port",
            {"id": target["port_id"]},
            fixed_ips=[],
        )
        self.assertEqual([], self.plugin.audit())

    def test_what_the_user_supplies_is_used_and_survives(self):
        network, router = self.create("network"), self.create("router")
        subnet = self.create("subnet", network_id=network["id"], cidr="10.0.0.0/25")
        port = self.create("port", network_id=network["id"])
        segment = self.segment()
        l3_policy = self.create("l3_policy", "default", routers=[router["id"]])
        l2_policy = self.create("l2_policy", network_id=network["id"])
        bare = self.group("bare")
        self.assertEqual("10.0.1.0/24", self.get("subnet", bare["subnets"][0])["cidr"])
        self.assertRaises(
            errors.InvalidPortForPTG, self.target, bare, port_id=port["id"]
        )
        self.assertRaises(
            errors.InvalidSubnetForPTG, self.group, subnets=[subnet["id"]]
        )
        group = self.group(l2_policy_id=l2_policy["id"], subnets=[subnet["id"]])
        target = self.target(group, port_id=port["id"])
        self.assertEqual("gbp:policy_target", self.get("port", port)["device_owner"])
        self.assertRaises(errors.PortInUse, self.target, group, port_id=port["id"])
        for kind, resource in (
            ("policy_target", target),
            ("policy_target_group", group),
            ("policy_target_group", bare),
            ("l2_policy", l2_policy),
            ("l3_policy", l3_policy),
            ("external_segment", segment),
        ):
            self.delete(kind, resource)
        self.assertEqual(
            {"network": 1, "subnet": 1, "router": 1, "port": 1},
            {k: len(v) for k, v in self.everything().items()},
        )
        self.assertEqual(
            ("", []),
            (self.one("port")["device_owner"], self.one("router")["external_gateways"]),
        )
        for kind, resource in (
            ("port", port),
            ("network", network),
            ("router", router),
        ):
            self.delete(kind, resource)
        self.assertNothingLeft()


class RouterPortsTest(base.PluginTestCase):
    drivers = {"recorder": testing.RecordingDriver}

    def setUp(self):
        super().setUp()
        self.uplink = self.segment(
            external_routes=[base.ROUTE], port_address_translation=True
        )
        self.web = self.group()
        self.target(self.web)
        self.interface = self.one("port", device_owner="network:router_interface")
        self.gateway = self.one("port", device_owner="network:router_gateway")
        self.subnet = self.get("subnet", self.web["subnets"][0])
        self.recorder = self.fixture.drivers["recorder"]
        self.recorder.calls.clear()

    def assertUpdatedOnce(self, *kinds):
        for phase in ("precommit", "postcommit"):
            self.assertEqual(
                sorted(f"update_{kind}_{phase}" for kind in kinds),
                sorted(self.recorder.hooks(phase=phase)),
            )
        self.assertEqual([], self.plugin.audit())

    def assertGatewayMoved(self):
        self.assertUpdatedOnce("port", "subnet")
        self.assertEqual("10.0.0.254", self.get("subnet", self.subnet)["gateway_ip"])
        self.assertEqual(
            ["10.0.0.254"], self.addresses({"port_id": self.interface["id"]})
        )
        self.assertEqual(["10.0.0.1"], self.addresses(self.target(self.web)))

    def test_moving_the_gateway_moves_the_interface(self):
        self.update("subnet", self.subnet, gateway_ip="10.0.0.254")
        self.assertGatewayMoved()

    def test_moving_the_interface_moves_the_gateway(self):
        self.update("port", self.interface, fixed_ips=ips("10.0.0.254"))
        self.assertGatewayMoved()

    def assertExternalAddressMoved(self):
        self.assertUpdatedOnce("port", "router", "l3_policy")
        self.assertEqual(
            {self.uplink["id"]: ["203.0.113.7"]},
            self.one("l3_policy")["external_segments"],
        )
        self.assertEqual(
            self.get("port", self.gateway)["fixed_ips"],
            self.one("router")["external_gateway_info"]["external_fixed_ips"],
        )
        self.assertEqual(
            [["203.0.113.2"]],
            list(
                self.create("l3_policy", ip_pool="192.168.0.0/16")[
                    "external_segments"
                ].values()
            ),
        )

    def test_moving_the_gateway_port(self):
        self.update("port", self.gateway, fixed_ips=ips("203.0.113.7"))
        self.assertExternalAddressMoved()

    def test_moving_the_l3_policys_address(self):
        self.update(
            "l3_policy",
            self.one("l3_policy"),
            external_segments={self.uplink["id"]: ["203.0.113.7"]},
        )
        self.assertExternalAddressMoved()

    def test_a_mac_change_reaches_drivers(self):
        self.update("port", self.interface, mac_address="02:00:00:00:00:01")
        self.assertUpdatedOnce("port")
        self.assertEqual(
            self.interface["mac_address"],
            self.recorder.calls[-1].original["mac_address"],
        )
        port = self.one("port", device_owner="gbp:policy_target")
        self.assertRaises(
            errors.MacAddressInUse,
            self.update,
            "port",
            port,
            mac_address="02:00:00:00:00:01",
        )

    def test_asking_again_for_any_address_changes_nothing(self):
        self.update(
            "l3_policy",
            self.one("l3_policy"),
            external_segments={self.uplink["id"]: []},
        )
        self.update(
            "port", self.gateway, fixed_ips=[{"subnet_id": self.uplink["subnet_id"]}]
        )
        self.assertEqual([], self.recorder.calls)

    def test_what_would_break_the_router_is_refused(self):
        before = self.everything()
        self.assertRaises(
            errors.IpAddressInUse,
            self.update,
            "subnet",
            self.subnet,
            gateway_ip="10.0.0.2",
        )
        self.assertRaises(
            errors.SubnetInUse, self.update, "subnet", self.subnet, gateway_ip=None
        )
        self.assertRaises(
            errors.HTTPBadRequest,
            self.update,
            "subnet",
            self.subnet,
            gateway_ip="10.9.0.1",
        )
        self.assertRaises(
            errors.HTTPBadRequest,
            self.update,
            "port",
            self.interface,
            fixed_ips=ips("10.0.0.1") + ips("10.0.0.7"),
        )
        taken = [base.ROUTE | {"nexthop": "203.0.113.2"}]
        self.assertRaises(
            errors.IpAddressInUse,
            self.update,
            "external_segment",
            self.uplink,
            external_routes=taken,
        )
        for port in (self.interface, self.gateway):
            self.assertRaises(errors.PortInUse, self.delete, "port", port)
        self.assertEqual(before, self.everything())

    def test_routes_follow_and_unplugging_removes_the_port(self):
        self.assertTrue(self.one("router")["external_gateway_info"]["enable_snat"])
        routes = [{"destination": "192.0.2.0/24", "nexthop": "203.0.113.3"}]
        self.update(
            "external_segment",
            self.uplink,
            external_routes=[*routes, {"destination": "0.0.0.0/0"}],
        )
        self.assertEqual(routes, self.one("router")["routes"])
        self.assertEqual(
            [["203.0.113.4"]],
            list(
                self.create(
                    "l3_policy",
                    project_id="p",
                    external_segments={self.uplink["id"]: []},
                )["external_segments"].values()
            ),
        )
        self.update(
            "l3_policy", self.one("l3_policy", name="default"), external_segments={}
        )
        self.assertEqual(
            ([], None),
            tuple(
                self.one("router", name="l3p_default")[key]
                for key in ("routes", "external_gateway_info")
            ),
        )
        self.assertRaises(errors.PortNotFound, self.get, "port", self.gateway)


class FloatingTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.uplink = self.segment()
        self.service_id = self.create(
            "network_service_policy", network_service_params=base.FLOATING
        )["id"]

    def pool(self, cidr, segment=None):
        return self.create(
            "nat_pool", external_segment_id=(segment or self.uplink)["id"], ip_pool=cidr
        )

    def floating(self):
        return sorted(
            (one["fixed_ip_address"], one["floating_ip_address"])
            for one in self.list("floatingip")
        )

    def test_one_from_each_segment(self):
        other = self.segment("other", cidr="198.51.100.0/24")
        self.pool("203.0.113.128/28")
        self.pool("192.0.2.0/28", other)
        self.create(
            "l3_policy",
            "default",
            external_segments={self.uplink["id"]: [], other["id"]: []},
        )
        self.target(self.group(network_service_policy_id=self.service_id))
        self.assertEqual(
            [("10.0.0.2", "192.0.2.1"), ("10.0.0.2", "203.0.113.128")], self.floating()
        )
        self.assertEqual(
            self.get("subnet", other["subnet_id"])["network_id"],
            self.one("floatingip", floating_ip_address="192.0.2.1")[
                "floating_network_id"
            ],
        )

    def test_pools_in_turn_and_gateways_avoid_them(self):
        self.pool("203.0.113.0/30")
        self.pool("203.0.113.4/32")
        group = self.group(network_service_policy_id=self.service_id)
        self.assertEqual(
            [["203.0.113.5"]], list(self.one("l3_policy")["external_segments"].values())
        )
        for _ in range(3):
            self.target(group)
        self.assertEqual(
            ["203.0.113.2", "203.0.113.3", "203.0.113.4"],
            [pair[1] for pair in self.floating()],
        )
        self.assertRaises(errors.IpAddressGenerationFailure, self.target, group)

    def test_they_follow_the_service_policy_the_address_and_the_target(self):
        pool = self.pool("203.0.113.128/28")
        group = self.group()
        one, other = self.target(group), self.target(group)
        self.update(
            "policy_target_group", group, network_service_policy_id=self.service_id
        )
        self.update("policy_target", one, fixed_ips=ips("10.0.0.9"))
        self.delete("policy_target", other)
        self.assertEqual([("10.0.0.9", "203.0.113.128")], self.floating())
        before = self.everything()
        self.assertEqual(
            409,
            self.assertRaises(
                errors.NatPoolinUseByNSP, self.delete, "nat_pool", pool
            ).status,
        )
        self.assertRaises(
            errors.L3PEsinUseByNSP,
            self.update,
            "l3_policy",
            self.one("l3_policy"),
            external_segments={},
        )
        self.assertEqual(before, self.everything())
        self.update("policy_target_group", group, network_service_policy_id=None)
        self.assertEqual([], self.floating())
        self.delete("nat_pool", pool)

    def test_single_addresses(self):
        self.pool("203.0.113.128/28")
        for value, kind, filters in (
            ("nat_pool", "floatingip", {}),
            ("self_subnet", "port", {"fixed_ips": ["ip_address=10.0.0.254"]}),
        ):
            service = self.create(
                "network_service_policy",
                network_service_params=[
                    {"type": "ip_single", "name": "vip", "value": value}
                ],
            )
            group = self.group(network_service_policy_id=service["id"])
            self.one(kind, **filters)
            self.update("policy_target_group", group, network_service_policy_id=None)
            self.assertEqual([], self.list(kind, **filters))
            self.update(
                "policy_target_group", group, network_service_policy_id=service["id"]
            )
            self.delete("policy_target_group", group)
            self.assertEqual([], self.list(kind, **filters))

    def test_a_users_own_floating_address(self):
        pool = self.pool("203.0.113.128/28")
        target = self.target(self.group())
        network = self.one("network", name="es_default")
        made = self.create(
            "floatingip",
            floating_network_id=network["id"],
            port_id=target["port_id"],
            floating_ip_address="203.0.113.130",
        )
        self.assertEqual(self.one("router")["id"], made["router_id"])
        self.assertRaises(errors.NatPoolInUseByPort, self.delete, "nat_pool", pool)
        self.delete("policy_target", target)
        self.assertEqual([], self.floating())

    def test_refusals(self):
        self.assertRaises(
            errors.NSPRequiresNatPool,
            self.group,
            network_service_policy_id=self.service_id,
        )
        self.pool("203.0.113.128/28")
        self.assertRaises(errors.OverlappingNATPoolInES, self.pool, "203.0.113.128/25")
        self.assertRaises(
            errors.OverlappingSubnetForNATPoolInES,
            self.pool,
            "198.51.0.0/16",
            self.segment("b", cidr="198.51.100.0/24"),
        )
        self.create("l3_policy", "default", external_segments={})
        self.assertRaises(
            errors.NSPRequiresES, self.group, network_service_policy_id=self.service_id
        )
