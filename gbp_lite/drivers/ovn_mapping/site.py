"""Reads what one L3 policy is rendered from."""

import dataclasses
from collections.abc import Collection
from typing import Any, Self

from gbp_lite import DriverContext, Reach

Resource = dict[str, Any]


def version(address: str) -> int:
    return 6 if ":" in address else 4


def by_id(
    context: DriverContext, kind: str, ids: Collection[str], *fields: str
) -> dict[str, Resource]:
    found = context.list(kind, {"id": list(ids)}, ("id", *fields)) if ids else []
    return {one["id"]: one for one in found}


def subnet_ids(ports: Collection[Resource]) -> set[str]:
    return {fixed["subnet_id"] for port in ports for fixed in port["fixed_ips"]}


@dataclasses.dataclass(frozen=True)
class Uplink:
    """The router's gateway port on one segment, and the floating addresses there."""

    segment: Resource
    subnet: Resource
    port: Resource
    floating: list[Resource]

    @property
    def address(self) -> str:
        return str(self.port["fixed_ips"][0]["ip_address"])


@dataclasses.dataclass(frozen=True)
class Site:
    """An L3 policy, without its targets. It goes by the policy's id."""

    id: str
    pool: list[str]
    reach: Reach
    networks: dict[str, Resource]
    subnets: dict[str, Resource]
    # The subnets of each group.
    groups: dict[str, list[Resource]]
    interfaces: list[Resource]
    uplinks: list[Uplink]
    # The group behind each floating address.
    floating: dict[str, str]

    @classmethod
    def of(cls, context: DriverContext, policy: Resource) -> Self:
        id, on_router = policy["id"], policy["routers"]
        l2_policies = context.list("l2_policy", {"l3_policy_id": [id]}, ["network_id"])
        networks = by_id(
            context, "network", [one["network_id"] for one in l2_policies], "mtu"
        )
        ports = context.list("port", {"device_id": on_router})
        subnets = by_id(context, "subnet", subnet_ids(ports), *_SUBNET)
        reach = Reach.of(context, id)
        groups = by_id(context, "policy_target_group", reach.groups, "subnets")
        floating = context.list("floatingip", {"router_id": on_router})
        return cls(
            id,
            policy["ip_pool"].split(", "),
            reach,
            networks,
            subnets,
            {id: [subnets[one] for one in groups[id]["subnets"]] for id in groups},
            [port for port in ports if port["network_id"] in networks],
            _uplinks(context, policy, ports, subnets, floating),
            _groups_behind(context, floating, groups),
        )


_SUBNET = (
    "cidr",
    "gateway_ip",
    "ip_version",
    "enable_dhcp",
    "dns_nameservers",
    "host_routes",
)
_SEGMENT = ("subnet_id", "external_routes", "port_address_translation")


def _uplinks(
    context: DriverContext,
    policy: Resource,
    ports: list[Resource],
    subnets: dict[str, Resource],
    floating: list[Resource],
) -> list[Uplink]:
    on_subnet = {port["fixed_ips"][0]["subnet_id"]: port for port in ports}
    segments = by_id(
        context, "external_segment", policy["external_segments"], *_SEGMENT
    )
    uplinks = []
    for segment in segments.values():
        port = on_subnet[segment["subnet_id"]]
        here = [
            one for one in floating if one["floating_network_id"] == port["network_id"]
        ]
        uplinks.append(Uplink(segment, subnets[segment["subnet_id"]], port, here))
    return uplinks


def _groups_behind(
    context: DriverContext, floating: list[Resource], groups: dict[str, Resource]
) -> dict[str, str]:
    ports = by_id(context, "port", [one["port_id"] for one in floating], "fixed_ips")
    owners = {one: id for id, group in groups.items() for one in group["subnets"]}
    return {
        one["floating_ip_address"]: owners[fixed["subnet_id"]]
        for one in floating
        for fixed in ports[one["port_id"]]["fixed_ips"]
        if fixed["subnet_id"] in owners
    }
