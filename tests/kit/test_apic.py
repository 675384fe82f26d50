import functools
import types

from gbp_lite import testing
from gbp_lite.drivers import apic_mapping
from tests.drivers.apic_mapping.fabric import Fabric
from tests.drivers.apic_mapping.simulator import Apic
from tests.drivers.apic_mapping.test_apic import options_for


class StillFabric(Fabric):
    """For one state of the controller. A group goes by its id."""

    def __init__(self, apic):
        self.tree = apic.tree
        find = functools.cache(apic.find)
        super().__init__(types.SimpleNamespace(tree=apic.tree, find=find))
        self._vrf = functools.cache(self._vrf)
        self._below = functools.cache(self._below)

    def epg(self, group):
        found = self._apic.find("fvAEPg")
        return next((dn for dn in found if found[dn]["name"] == group), None)


class ConformanceTest(testing.DriverConformance):
    driver = apic_mapping.ApicMappingDriver
    refuses = ("source_nat", "floating_addresses", "segment_rename")
    supports = ("address_ranges", "guardrails")

    def options(self):
        self.apic = self.useFixture(Apic())
        self.fabric = StillFabric(self.apic)
        self.groups = {}
        return options_for(self.apic)

    def check_backend(self):
        self.assertEqual([], self.apic.missing_targets())

    def damage_backend(self):
        self.apic.find("fvCtx").popitem()[1]["pcEnfPref"] = "unenforced"
        yield "a VRF enforces nothing"
        del self.apic.tree[min(self.apic.find("fvRsCons"))]
        yield "an EPG has lost a contract"
        self.apic.find("vzEntry").popitem()[1]["prot"] = "0"
        yield "a filter allows any protocol"

    def group_of(self, port_id):
        """An operator connects each workload to the EPG of its group."""
        if port_id and port_id not in self.groups:
            plugin, context = self.fixture.plugin, self.fixture.context
            for target in plugin.list(context, "policy_target"):
                self.groups[target["port_id"]] = target["policy_target_group_id"]
        return self.groups.get(port_id)

    def passes(self, packet):
        if self.fabric.tree is not self.apic.tree:
            self.fabric = StillFabric(self.apic)
        fabric = self.fabric
        ports = packet.source_port_id, packet.destination_port_id
        groups = [self.group_of(port_id) for port_id in ports]
        if not all(port_id in self.groups for port_id in ports if port_id):
            return None
        if not all(fabric.epg(group) for group in groups if group):
            return False
        source, destination = (
            fabric.epg(group) if group else fabric.outside(other, address)
            for group, other, address in zip(
                groups, groups[::-1], (packet.source, packet.destination), strict=True
            )
        )
        asked = [(packet.protocol, packet.port or 0)]
        return bool(fabric.passing(source, destination, asked))
