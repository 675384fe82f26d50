"""Lays a topology out as one router's bridges. Pure."""

import dataclasses
from collections.abc import Sequence
from typing import Self

from gbp_lite.topology import RouterPort, Target, Topology, Uplink


@dataclasses.dataclass(frozen=True)
class Bridge:
    """A router interface, with the targets that are on its subnets."""

    port: RouterPort
    targets: list[Target]

    @property
    def name_servers(self) -> list[str]:
        """Those that any of its subnets lists."""
        subnets = [address.subnet for address in self.port.addresses]
        listed = (server for subnet in subnets for server in subnet.dns_nameservers)
        return list(dict.fromkeys(listed))


@dataclasses.dataclass(frozen=True)
class Router:
    """One L3 policy on this host."""

    topology: Topology
    bridges: list[Bridge]

    @classmethod
    def of(cls, topology: Topology, targets: Sequence[Target]) -> Self | None:
        """None if the L3 policy is gone, or has no router."""
        if topology.router_id is None:
            return None
        bridges = [Bridge(port, []) for port in topology.interfaces]
        on_subnet = {
            address.subnet.id: bridge
            for bridge in bridges
            for address in bridge.port.addresses
        }
        for target in targets:
            if target.addresses and (
                bridge := on_subnet.get(target.addresses[0].subnet.id)
            ):
                bridge.targets.append(target)
        return cls(topology, bridges)

    @property
    def id(self) -> str:
        """It goes by its L3 policy's id."""
        return self.topology.id

    @property
    def uplinks(self) -> Sequence[Uplink]:
        """Its ports on external segments."""
        return self.topology.uplinks

    @property
    def targets(self) -> list[Target]:
        """Those of all its bridges."""
        return [target for bridge in self.bridges for target in bridge.targets]
