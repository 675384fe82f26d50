from gbp_lite import testing
from gbp_lite.drivers import neutron_mapping
from gbp_lite.testing import chapters
from tests.neutron import case, servers


class ConformanceTest(testing.DriverConformance):
    driver = neutron_mapping.NeutronMappingDriver
    # Beside second_segment, that chapter puts one L3 policy on two segments.
    supports = tuple(name for name in chapters.ALL if name != "two_routers")

    def options(self):
        self.neutron = servers.open_neutron()
        self.tenancy = case.Tenancy(self.neutron)
        self.tenancy.networks.append(self.neutron.external_network("198.18.0.0/24"))
        return self.tenancy.options()

    def check_backend(self):
        self.snapshot = self.tenancy.snapshot()
        self.assertEqual([], case.differences(self.fixture, self.snapshot))

    def passes(self, packet):
        return self.snapshot.passes(packet)

    def first(self, collection, **attributes):
        found = getattr(self.tenancy.snapshot(), collection).values()
        return next(each for each in found if attributes.items() <= each.items())

    def damage_backend(self):
        neutron, project_id = self.neutron, self.tenancy.projects["test"]

        def ours(collection, name):
            return self.first(collection, name=name, project_id=project_id)

        for name in ("ptg_web", "prs_site_consumers"):
            neutron.create(
                "security_group_rule",
                project_id=project_id,
                security_group_id=ours("security_groups", name)["id"],
                direction="ingress",
            )
        yield "two security groups let anything in"
        rules = ours("security_groups", "ptg_clients")["security_group_rules"]
        neutron.delete("security_group_rule", rules[0]["id"])
        yield "a rule is missing"
        outside = ours("address_groups", "prs_site_consumers")
        path = f"address-groups/{outside['id']}/add_addresses"
        neutron.call("PUT", path, {"addresses": ["10.0.0.0/8"]})
        yield "an address group takes in the pool"
        port_id = ours("ports", "pt_web-1")["id"]
        neutron.update("port", port_id, security_groups=[], port_security_enabled=False)
        yield "a port is not filtered"
        neutron.update(
            "port", port_id, allowed_address_pairs=[{"ip_address": "10.0.0.0/8"}]
        )
        yield "a port may forge addresses"
        neutron.delete("port", port_id)
        yield "a port is missing"
        neutron.delete("floatingip", self.first("floatingips")["id"])
        router_id = ours("routers", "l3p_default")["id"]
        neutron.update("router", router_id, external_gateway_info={})
        yield "a router has lost its gateway and its floating address"
        subnet = {"subnet_id": ours("subnets", "ptg_clients")["id"]}
        neutron.call("PUT", f"routers/{router_id}/remove_router_interface", subnet)
        neutron.delete("port", ours("ports", "pt_clients-1")["id"])
        neutron.delete("port", ours("ports", "pt_clients-2")["id"])
        neutron.delete("network", ours("networks", "l2p_clients")["id"])
        neutron.delete("security_group", ours("security_groups", "ptg_clients")["id"])
        yield "a whole group is missing"
        network = ours("networks", "l2p_web")
        neutron.create(
            "network", project_id=project_id, description=network["description"]
        )
        yield "a network has a twin"
