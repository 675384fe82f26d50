"""Gives each test projects, a mark and external networks of its own in one Neutron."""

import uuid

from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from gbp_lite.testing import Packet
from tests.neutron import judge, servers
from tests.support import base

ID = "neutron:id"
_PROJECTS = ("test", "other", "shop")


class Tenancy:
    """:param pools: ``allocation_pools`` of the external subnet 203.0.113.0/24."""

    def __init__(self, neutron, **subnet):
        self.neutron = neutron
        self.owner = f"t{uuid.uuid4().hex[:10]}"
        self.projects = {name: f"{self.owner}-{name}" for name in _PROJECTS}
        self.public = neutron.external_network("203.0.113.0/24", **subnet)
        self.networks = [self.public]

    def options(self, **more):
        return {
            "neutron_mapping": {
                "auth_type": "none",
                "endpoint": self.neutron.url,
                "owner": self.owner,
                "projects": [f"{name}:{id}" for name, id in self.projects.items()],
                "external_networks": self.networks,
                **more,
            },
            "group_policy": {"postcommit_wait": 300},
        }

    def snapshot(self):
        return judge.Snapshot(self.neutron, list(self.projects.values()))

    def public_addresses(self):
        ports = self.neutron.list("ports", network_id=self.public)
        return sorted(a for port in ports for a in judge.addresses_of(port))

    def take(self, *addresses):
        """As another tenant would."""
        for address in addresses:
            self.neutron.create(
                "floatingip",
                project_id="stranger",
                floating_network_id=self.public,
                floating_ip_address=address,
            )


def differences(fixture, snapshot):
    """Where Neutron differs from the stored resources, by the ids that they show."""

    def stored(kind, **filters):
        return fixture.plugin.list(fixture.context, kind, filters)

    def differ(what, ours, theirs):
        if ours != theirs:
            found.append(f"{what}: {ours} here, but {theirs} in Neutron")

    found = []
    ports = {port["id"]: port for port in stored("port")}
    groups = {group["id"]: group for group in stored("policy_target_group")}
    for kind, theirs in (
        ("l2_policy", snapshot.networks),
        ("l3_policy", snapshot.routers),
    ):
        differ(kind, sorted(str(each[ID]) for each in stored(kind)), sorted(theirs))
    subnet_ids = [id for group in groups.values() for id in group["subnets"]]
    differ(
        "subnets",
        {s[ID]: (s["cidr"], s["gateway_ip"]) for s in stored("subnet", id=subnet_ids)},
        {id: (s["cidr"], s["gateway_ip"]) for id, s in snapshot.subnets.items()},
    )
    targets = stored("policy_target")
    unowned = [id for id, port in snapshot.ports.items() if not port["device_owner"]]
    differ("ports", sorted(str(target[ID]) for target in targets), sorted(unowned))
    if found:
        return found
    for target in targets:
        ours, theirs = ports[target["port_id"]], snapshot.ports[target[ID]]
        differ("MAC", ours["mac_address"], theirs["mac_address"])
        differ("addresses", judge.addresses_of(ours), judge.addresses_of(theirs))
        group_id = groups[target["policy_target_group_id"]][ID]
        differ("in its group", True, group_id in theirs["security_groups"])
    for policy in stored("l3_policy"):
        gateway = snapshot.routers[policy[ID]]["external_gateway_info"] or {}
        differ(
            "gateway",
            [
                a
                for addresses in policy["external_segments"].values()
                for a in addresses
            ],
            [fixed["ip_address"] for fixed in gateway.get("external_fixed_ips", ())],
        )
    pair = ("floating_ip_address", "fixed_ip_address")
    differ(
        "floating addresses",
        {each[ID]: [each[name] for name in pair] for each in stored("floatingip")},
        {
            id: [each[name] for name in pair]
            for id, each in snapshot.floatingips.items()
        },
    )
    return found


class NeutronTestCase(base.PluginTestCase):
    drivers = {"neutron_mapping": NeutronMappingDriver}
    #: Further attributes of the external subnet.
    subnet = {}

    def setUp(self):
        self.neutron = servers.open_neutron()
        self.tenancy = Tenancy(self.neutron, **self.subnet)
        self.options = self.tenancy.options()
        super().setUp()

    def theirs(self, kind, resource):
        """Neutron's object of that kind for one of our resources."""
        return self.neutron.get(kind, resource[ID])

    def named(self, kind, name):
        return self.one(kind, name=name)

    def passes(self, source, destination, traffic):
        """Between targets by name, or addresses."""

        def end(text):
            if "." in text:
                return text, None
            target = self.named("policy_target", text)
            return self.addresses(target)[0], target["port_id"]

        (source, source_id), (destination, destination_id) = (
            end(source),
            end(destination),
        )
        protocol, _, port = traffic.partition("/")
        packet = Packet(
            "", source, destination, protocol, int(port), source_id, destination_id
        )
        return self.tenancy.snapshot().passes(packet)

    def assertInStep(self):
        self.assertTrue(self.plugin.sync())
        self.assertEqual([], self.plugin.audit())
        self.assertEqual([], differences(self.fixture, self.tenancy.snapshot()))
