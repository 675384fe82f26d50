"""Loads the routers, subnets and ports that a policy is mapped to."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Mapping

from gbp_lite.model.published_ports import PublishedPort
from gbp_lite.model.schema import Filters, Lookup, Resource
from gbp_lite.model.subnets import ROUTER_PORTS
from gbp_lite.topology.parts import (
    Address,
    FloatingAddress,
    Route,
    RouterPort,
    Subnet,
    Target,
    Uplink,
)
from gbp_lite.topology.policy import ById, Policy, by_ids, find, referred

_SUBNET = (
    "cidr",
    "ip_version",
    "gateway_ip",
    "enable_dhcp",
    "dns_nameservers",
    "host_routes",
)
_PORT = ("network_id", "mac_address", "fixed_ips")
_FLOATING = (
    "floating_ip_address",
    "fixed_ip_address",
    "port_id",
    "router_id",
    "floating_network_id",
)
_TARGET = (
    "name",
    "project_id",
    "policy_target_group_id",
    "port_id",
    "published_ports",
    "owner",
)


@dataclasses.dataclass(frozen=True)
class Router:
    """One L3 policy's router."""

    id: str | None = None
    interfaces: tuple[RouterPort, ...] = ()
    uplinks: tuple[Uplink, ...] = ()

    @property
    def addresses(self) -> set[str]:
        """Those of all its ports."""
        ports = [*self.interfaces, *(uplink.port for uplink in self.uplinks)]
        return {address.ip_address for port in ports for address in port.addresses}


@dataclasses.dataclass(frozen=True)
class Wiring:
    """Empty for a question that needs no addresses."""

    #: By L3 policy.
    routers: Mapping[str, Router] = dataclasses.field(default_factory=dict)
    #: By group.
    subnets: Mapping[str, tuple[Subnet, ...]] = dataclasses.field(default_factory=dict)


def load(
    lookup: Lookup, policy: Policy, floating_ports: Collection[str] | None = None
) -> Wiring:
    """The wiring of the policy's groups and segments.

    :param floating_ports: load the floating addresses of these ports only.
    """
    l3_policies = by_ids(lookup, "l3_policy", policy.l3_policies, ["routers"])
    groups = by_ids(lookup, "policy_target_group", policy.groups, ["subnets"])
    router_ids, subnet_ids = (
        referred(l3_policies, "routers"),
        referred(groups, "subnets"),
    )
    segments = {
        segment["subnet_id"]: segment
        for segment in policy.segments.values()
        if segment["subnet_id"]
    }
    filters = {
        "device_id": router_ids,
        "device_owner": ROUTER_PORTS,
        "fixed_ips": [*subnet_ids, *segments],
    }
    ports = find(lookup, "port", filters, (*_PORT, "device_id"))
    subnets = _subnets(lookup, [*subnet_ids, *_subnet_ids(ports)])
    network_ids = [port["network_id"] for port in ports.values()]
    networks = by_ids(lookup, "network", network_ids, ["mtu"])
    filters = {"router_id": router_ids}
    if floating_ports is not None:
        filters["port_id"] = list(floating_ports)
    floating = floating_addresses(lookup, filters)

    interfaces, uplinks = collections.defaultdict(list), collections.defaultdict(list)
    for id, port in ports.items():
        router_id, network_id = port["device_id"], port["network_id"]
        mtu, addresses = networks[network_id]["mtu"], _addresses(port, subnets)
        router_port = RouterPort(id, network_id, port["mac_address"], mtu, addresses)
        if segment := segments.get(addresses[0].subnet.id):
            translated = floating[router_id, network_id]
            uplinks[router_id].append(_uplink(segment, router_port, translated))
        else:
            interfaces[router_id].append(router_port)
    return Wiring(
        routers={
            id: Router(router, tuple(interfaces[router]), tuple(uplinks[router]))
            for id, l3_policy in l3_policies.items()
            for router in l3_policy["routers"][:1]
        },
        subnets={
            id: tuple(subnets[subnet_id] for subnet_id in group["subnets"])
            for id, group in groups.items()
        },
    )


def targets(lookup: Lookup, filters: Filters) -> tuple[Target, ...]:
    """The matching targets that have a port and a group, oldest first."""
    found = find(lookup, "policy_target", filters, _TARGET).values()
    port_ids = [target["port_id"] for target in found]
    ports = by_ids(lookup, "port", port_ids, (*_PORT, "admin_state_up", "plugged"))
    subnets = _subnets(lookup, _subnet_ids(ports))
    return tuple(
        Target(
            id=target["id"],
            name=target["name"],
            group_id=target["policy_target_group_id"],
            port_id=port["id"],
            network_id=port["network_id"],
            mac_address=port["mac_address"],
            addresses=_addresses(port, subnets),
            enabled=port["admin_state_up"],
            plugged=port["plugged"],
            published_ports=tuple(map(PublishedPort.parse, target["published_ports"])),
            owner=target["owner"],
            project_id=target["project_id"],
        )
        for target in found
        if target["policy_target_group_id"] and (port := ports.get(target["port_id"]))
    )


def _routes(given: Iterable[Resource], gateway: str | None) -> tuple[Route, ...]:
    """The one place that decides among several next hops: the first counts."""
    hops: dict[str, str | None] = {}
    for route in given:
        hops.setdefault(route["destination"], route["nexthop"] or gateway)
    return tuple(Route(destination, hop) for destination, hop in hops.items())


def _subnet_ids(ports: ById) -> set[str]:
    return {
        fixed["subnet_id"] for port in ports.values() for fixed in port["fixed_ips"]
    }


def _subnets(lookup: Lookup, ids: Iterable[str]) -> dict[str, Subnet]:
    return {
        id: Subnet(
            id=id,
            cidr=subnet["cidr"],
            ip_version=subnet["ip_version"],
            gateway_ip=subnet["gateway_ip"],
            enable_dhcp=subnet["enable_dhcp"],
            dns_nameservers=tuple(subnet["dns_nameservers"]),
            host_routes=_routes(subnet["host_routes"], subnet["gateway_ip"]),
        )
        for id, subnet in by_ids(lookup, "subnet", ids, _SUBNET).items()
    }


def _addresses(port: Resource, subnets: Mapping[str, Subnet]) -> tuple[Address, ...]:
    return tuple(
        Address(fixed["ip_address"], subnets[fixed["subnet_id"]])
        for fixed in port["fixed_ips"]
    )


def floating_addresses(
    lookup: Lookup, filters: Filters
) -> dict[tuple[str, str], list[FloatingAddress]]:
    """The matching ones that are in use, by router and external network."""
    found = find(lookup, "floatingip", filters, _FLOATING).values()
    in_use = [floating for floating in found if floating["port_id"]]
    on_ports = {"port_id": [floating["port_id"] for floating in in_use]}
    group_ids = {
        target["port_id"]: target["policy_target_group_id"]
        for target in find(lookup, "policy_target", on_ports, _TARGET).values()
    }
    by_uplink = collections.defaultdict(list)
    for floating in in_use:
        by_uplink[floating["router_id"], floating["floating_network_id"]].append(
            FloatingAddress(
                ip_address=floating["floating_ip_address"],
                fixed_ip_address=floating["fixed_ip_address"],
                port_id=floating["port_id"],
                group_id=group_ids.get(floating["port_id"]),
            )
        )
    return by_uplink


def _uplink(
    segment: Resource, port: RouterPort, floating: Iterable[FloatingAddress]
) -> Uplink:
    first = port.addresses[0]
    return Uplink(
        segment_id=segment["id"],
        segment_name=segment["name"],
        segment_project_id=segment["project_id"],
        port=port,
        routes=_routes(segment["external_routes"], first.subnet.gateway_ip),
        source_nat=first.ip_address if segment["port_address_translation"] else None,
        floating_addresses=tuple(floating),
    )
