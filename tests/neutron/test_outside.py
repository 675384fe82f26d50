"""An external network that other tenants use too."""

import fixtures

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from tests.neutron import case
from tests.neutron.case import ID
from tests.support import base


def public(*numbers):
    return [f"203.0.113.{number}" for number in numbers]


class OutsideTestCase(case.NeutronTestCase):
    def gateway(self, l3_policy):
        return self.theirs("router", l3_policy)["external_gateway_info"]

    def floating_group(self, segment, ip_pool="203.0.113.128/30"):
        self.create("nat_pool", external_segment_id=segment["id"], ip_pool=ip_pool)
        service = self.create(
            "network_service_policy", network_service_params=base.FLOATING
        )
        return self.group(network_service_policy_id=service["id"])


class GatewayTest(OutsideTestCase):
    def test_implicit_and_named_segments_take_one_address_each(self):
        self.tenancy.take(*public(2, 4))
        segment = self.segment(shared=True)
        self.assertEqual(self.tenancy.public, segment[ID])
        implicit = self.create("l3_policy", "implicit")
        self.assertEqual({segment["id"]: public(3)}, implicit["external_segments"])
        named = self.create(
            "l3_policy", by=base.member("other"), external_segments={segment["id"]: []}
        )
        self.assertEqual({segment["id"]: public(5)}, named["external_segments"])
        self.assertEqual(public(2, 3, 4, 5), self.tenancy.public_addresses())
        self.assertInStep()
        self.delete("l3_policy", implicit)
        self.update("l3_policy", named, external_segments={})
        self.assertEqual(public(2, 4), self.tenancy.public_addresses())

    def test_an_address_that_was_asked_for_is_never_replaced(self):
        self.tenancy.take(*public(2))
        segment = self.segment()
        asked = {"external_segments": {segment["id"]: public(2)}}
        self.refused(
            exceptions.BackendConflict, "203.0.113.2", self.create, "l3_policy", **asked
        )
        self.assertEqual({}, self.tenancy.snapshot().counts())
        policy = self.update("l3_policy", self.create("l3_policy"), **asked)
        self.assertEqual("ERROR", policy["status"])
        self.assertEqual(public(2, 3), self.tenancy.public_addresses())
        self.neutron.delete(
            "floatingip",
            self.neutron.one("floatingips", floating_network_id=self.tenancy.public)[
                "id"
            ],
        )
        self.assertInStep()
        self.assertEqual(public(2), self.tenancy.public_addresses())

    def test_a_tenant_who_takes_each_address_just_before_us(self):
        self.segment()
        send, races = NeutronMappingDriver._send, [1, 2]

        def raced(driver, request):
            gateway = (
                (request.body or {}).get("router", {}).get("external_gateway_info")
            )
            if gateway and races and races.pop():
                self.tenancy.take(gateway["external_fixed_ips"][0]["ip_address"])
            return send(driver, request)

        self.useFixture(
            fixtures.MockPatchObject(NeutronMappingDriver, "_send", new=raced)
        )
        policy = self.create("l3_policy")
        self.assertEqual([public(4)], list(policy["external_segments"].values()))
        self.assertEqual(public(2, 3, 4), self.tenancy.public_addresses())

    def test_a_move_to_another_network(self):
        self.tenancy.networks.append(self.neutron.external_network("198.18.0.0/24"))
        self.restart(**self.tenancy.options())
        self.segment(external_routes=[base.ROUTE | {"nexthop": "203.0.113.77"}])
        side = self.segment("side", cidr="198.18.0.0/24", port_address_translation=True)
        policy = self.create("l3_policy")
        self.assertFalse(self.gateway(policy)["enable_snat"])
        self.update("l3_policy", policy, external_segments={side["id"]: []})
        self.assertTrue(self.gateway(policy)["enable_snat"])
        self.assertEqual([], self.tenancy.public_addresses())
        self.assertInStep()

    def test_a_segment_needs_one_external_network(self):
        error = exceptions.BackendConflict
        words = "has the subnet 192.0.2.0/24; there is 203.0.113.0/24"
        self.refused(error, words, self.segment, cidr="192.0.2.0/24")
        self.assertEqual([], self.list("external_segment"))
        self.restart(**self.tenancy.options(external_networks="publik"))
        self.refused(error, "Neutron has none called 'publik'", self.segment)
        self.restart()
        self.segment()
        policy = self.create("l3_policy")
        self.tenancy.networks.append(self.neutron.external_network("203.0.113.0/24"))
        self.restart(**self.tenancy.options())
        self.assertIn("2 external networks have", self.plugin.audit(repair=True)[0])
        self.assertEqual(self.tenancy.public, self.gateway(policy)["network_id"])


class OperatorsSubnetTest(OutsideTestCase):
    subnet = {
        "gateway_ip": "203.0.113.254",
        "allocation_pools": [{"start": "203.0.113.100", "end": "203.0.113.101"}],
    }

    def test_only_neutrons_pools_are_drawn_on(self):
        self.tenancy.take(*public(100))
        segment = self.segment(shared=True)
        policy = self.create("l3_policy")
        self.assertEqual({segment["id"]: public(101)}, policy["external_segments"])
        other = base.member("other")
        conflict = exceptions.BackendConflict
        self.refused(conflict, "no address in them is free", self.group, by=other)
        asked = {"by": other, "external_segments": {segment["id"]: public(254)}}
        self.refused(conflict, "subnet's gateway", self.create, "l3_policy", **asked)
        self.assertInStep()

    def test_routes(self):
        segment = self.segment(external_routes=[base.ROUTE | {"nexthop": ""}])
        policy = self.create("l3_policy")

        def routes():
            found = self.theirs("router", policy)["routes"]
            return {route["destination"]: route["nexthop"] for route in found}

        self.assertEqual({}, routes())
        partner = {"destination": "192.0.2.0/24", "nexthop": ""}
        self.update("external_segment", segment, external_routes=[base.ROUTE, partner])
        self.assertEqual(
            {
                "0.0.0.0/1": "203.0.113.1",
                "128.0.0.0/1": "203.0.113.1",
                "192.0.2.0/24": "203.0.113.254",
            },
            routes(),
        )
        self.assertInStep()

    def test_a_nat_pool_may_lie_outside_them(self):
        self.target(self.floating_group(self.segment()))
        self.assertEqual(public(100, 128), self.tenancy.public_addresses())
        self.assertInStep()


class FloatingTest(OutsideTestCase):
    def test_a_taken_one_is_replaced_from_its_pool(self):
        self.tenancy.take(*public(128, 130))
        group = self.floating_group(self.segment())
        targets = [self.target(group), self.target(group)]
        floating = [each["floating_ip_address"] for each in self.list("floatingip")]
        self.assertEqual(public(129, 131), floating)
        self.refused(exceptions.BackendConflict, "203.0.113.128", self.target, group)
        self.assertInStep()
        self.delete("policy_target", targets[0])
        self.update("policy_target_group", group, network_service_policy_id=None)
        self.assertEqual(sorted(public(2, 128, 130)), self.tenancy.public_addresses())
        self.assertInStep()

    def test_one_without_a_port_is_kept_from_others(self):
        self.tenancy.take(*public(2))
        self.segment()
        place = {"floating_network_id": self.one("network")["id"]}
        self.refused(
            exceptions.BackendConflict,
            "203.0.113.2",
            self.create,
            "floatingip",
            floating_ip_address="203.0.113.2",
            **place,
        )
        floating = self.create("floatingip", **place)
        self.assertEqual("203.0.113.3", floating["floating_ip_address"])
        self.assertInStep()
        self.delete("floatingip", floating)
        self.assertEqual(public(2), self.tenancy.public_addresses())

    def test_one_that_has_lost_its_mark_is_not_replaced(self):
        self.segment()
        floating = self.create(
            "floatingip", floating_network_id=self.one("network")["id"]
        )
        self.neutron.update("floatingip", floating[ID], description="")
        self.assertIn("has lost its mark", self.plugin.audit(repair=True)[0])
        self.assertEqual(public(2), self.tenancy.public_addresses())

    def test_a_foreign_one_that_leads_to_a_target_is_reported_and_left(self):
        self.segment()
        target = self.target(self.group())
        floating = self.neutron.create(
            "floatingip",
            project_id=self.tenancy.projects["test"],
            floating_network_id=self.tenancy.public,
            floating_ip_address="203.0.113.9",
        )
        self.assertEqual([], self.plugin.audit())
        words = "203.0.113.9 is not in the policy, but leads to"
        self.neutron.update("floatingip", floating["id"], port_id=target[ID])
        for _ in range(2):
            self.assertIn(f"{words} port 'pt_vm'", self.plugin.audit(repair=True)[0])
            self.cli("status", status=1)
        self.neutron.update("floatingip", floating["id"], port_id=None)
        self.assertEqual([], self.plugin.audit())
        forwarding = {
            "protocol": "tcp",
            "external_port": 22,
            "internal_port": 22,
            "internal_port_id": target[ID],
            "internal_ip_address": "10.0.0.2",
        }
        path = f"floatingips/{floating['id']}/port_forwardings"
        self.neutron.call("POST", path, {"port_forwarding": forwarding})
        self.assertIn(f"{words} router", self.plugin.audit()[0])
