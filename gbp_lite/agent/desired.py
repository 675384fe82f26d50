"""What one router should be, as a pure function of the database."""

import dataclasses
from collections.abc import Sequence

from gbp_lite.model import subnets
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.topology.flows import Reach

_PORT = (
    "id",
    "name",
    "network_id",
    "mac_address",
    "fixed_ips",
    "admin_state_up",
    "device_owner",
    "plugged",
)
_SEGMENT = (
    "id",
    "name",
    "project_id",
    "subnet_id",
    "external_routes",
    "port_address_translation",
)


@dataclasses.dataclass(frozen=True)
class Member:
    """A target, with its port."""

    port_id: str
    name: str
    mac: str
    addresses: list[str]
    enabled: bool
    plugged: bool

    @classmethod
    def of(cls, target: Resource, port: Resource) -> "Member":
        addresses = [fixed["ip_address"] for fixed in port["fixed_ips"]]
        return cls(
            port["id"],
            target["name"],
            port["mac_address"],
            addresses,
            port["admin_state_up"],
            port["plugged"],
        )


@dataclasses.dataclass(frozen=True)
class Interface:
    """A router port, and the subnet of each of its addresses."""

    port_id: str
    mac: str
    mtu: int
    subnets: dict[str, Resource]


@dataclasses.dataclass(frozen=True)
class Group(Interface):
    id: str
    members: list[Member]

    @property
    def name_servers(self) -> list[str]:
        return list(
            dict.fromkeys(
                one
                for subnet in self.subnets.values()
                for one in subnet["dns_nameservers"]
            )
        )


@dataclasses.dataclass(frozen=True)
class Uplink(Interface):
    """``floating`` maps floating addresses to fixed ones, and ``routes``
    destinations to a next hop, or to None if they are on the link."""

    segment: Resource
    routes: dict[str, str | None]
    floating: dict[str, str]

    @property
    def source_nat(self) -> str | None:
        return (
            next(iter(self.subnets))
            if self.segment["port_address_translation"]
            else None
        )


@dataclasses.dataclass(frozen=True)
class Router:
    """It goes by its L3 policy's id."""

    id: str
    pool: list[str]
    groups: list[Group]
    uplinks: list[Uplink]
    reach: Reach

    @property
    def members(self) -> list[Member]:
        return [member for group in self.groups for member in group.members]


def _by_id(
    lookup: Lookup, kind: str, ids: Sequence[str], fields: Sequence[str] | None = None
) -> dict[str, Resource]:
    return (
        {one["id"]: one for one in lookup.list(kind, {"id": ids}, fields)}
        if ids
        else {}
    )


def load(lookup: Lookup, l3_policy_id: str) -> Router | None:
    """None if the L3 policy is gone, or has no router."""
    found = lookup.list(
        "l3_policy", {"id": [l3_policy_id]}, ["ip_pool", "routers", "external_segments"]
    )
    if not (found and found[0]["routers"]):
        return None
    policy = found[0]
    on_subnet = _interfaces(lookup, policy["routers"])
    reach = Reach.of(lookup, l3_policy_id)
    floating = lookup.list("floatingip", {"router_id": policy["routers"]})
    segment_ids = list(policy["external_segments"])
    segments = _by_id(lookup, "external_segment", segment_ids, _SEGMENT)
    uplinks = [
        _uplink(on_subnet[segment["subnet_id"]], segment, floating)
        for segment in segments.values()
        if segment["subnet_id"] in on_subnet
    ]
    groups = _groups(lookup, reach.groups, on_subnet)
    return Router(l3_policy_id, policy["ip_pool"].split(", "), groups, uplinks, reach)


def _interfaces(lookup: Lookup, router_ids: Sequence[str]) -> dict[str, Interface]:
    """By the id of their first subnet."""
    filters = {"device_id": router_ids, "device_owner": subnets.ROUTER_PORTS}
    ports = lookup.list("port", filters, _PORT)
    network_ids = [port["network_id"] for port in ports]
    networks = _by_id(lookup, "network", network_ids, ["id", "mtu"])
    subnet_ids = [fixed["subnet_id"] for port in ports for fixed in port["fixed_ips"]]
    known = _by_id(lookup, "subnet", subnet_ids)
    return {
        port["fixed_ips"][0]["subnet_id"]: Interface(
            port["id"],
            port["mac_address"],
            networks[port["network_id"]]["mtu"],
            {one["ip_address"]: known[one["subnet_id"]] for one in port["fixed_ips"]},
        )
        for port in ports
    }


def _groups(
    lookup: Lookup, ids: Sequence[str], on_subnet: dict[str, Interface]
) -> list[Group]:
    groups = {
        id: Group(**vars(on_subnet[subnet_id]), id=id, members=[])
        for id, group in _by_id(
            lookup, "policy_target_group", ids, ["id", "subnets"]
        ).items()
        for subnet_id in group["subnets"]
        if subnet_id in on_subnet
    }
    fields = ["name", "policy_target_group_id", "port_id"]
    targets = [
        one
        for one in lookup.list(
            "policy_target", {"policy_target_group_id": list(groups)}, fields
        )
        if one["port_id"]
    ]
    ports = _by_id(lookup, "port", [target["port_id"] for target in targets], _PORT)
    for target in targets:
        groups[target["policy_target_group_id"]].members.append(
            Member.of(target, ports[target["port_id"]])
        )
    return list(groups.values())


def _uplink(
    interface: Interface, segment: Resource, floating: Sequence[Resource]
) -> Uplink:
    subnet = next(
        one for one in interface.subnets.values() if one["id"] == segment["subnet_id"]
    )
    routes: dict[str, str | None] = {}
    for route in segment["external_routes"]:
        routes.setdefault(
            route["destination"], route["nexthop"] or subnet["gateway_ip"]
        )
    translated = {
        one["floating_ip_address"]: one["fixed_ip_address"]
        for one in floating
        if one["floating_network_id"] == subnet["network_id"]
    }
    return Uplink(
        **vars(interface), segment=segment, routes=routes, floating=translated
    )
