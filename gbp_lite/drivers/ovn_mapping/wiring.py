"""Renders switches, routers and their ports. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gbp_lite.drivers.ovn_mapping import acls, rows
from gbp_lite.drivers.ovn_mapping.acls import version
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, Scope
from gbp_lite.topology import Address, RouterPort, Subnet, Target, Topology, Uplink

_LEASE_SECONDS = 3600


def _has_dhcp(subnet: Subnet) -> bool:
    return subnet.enable_dhcp and subnet.ip_version == 4


def _switch_port(id: str, scope: Scope, network_id: str, **columns: Any) -> Row:
    parent = rows.switch(network_id), "ports"
    return Row(rows.switch_port(id), scope, {"name": id} | columns, parent)


def segment(id: str, network_id: str, physical_network: str) -> Iterator[Row]:
    """A segment is a switch even before any L3 policy is on it."""
    yield Row(rows.switch(network_id), Scope(id), {"name": network_id})
    yield _switch_port(
        id,
        Scope(id),
        network_id,
        name=f"localnet-{id}",
        type="localnet",
        addresses=["unknown"],
        options={"network_name": physical_network},
    )


def target_port(target: Target, sides: Iterable[Ref]) -> Row:
    """``sides`` are the port groups of its group's rule sets."""
    own = " ".join([target.mac_address, *target.ip_addresses])
    served = [
        Ref("DHCP_Options", address.subnet.id)
        for address in target.addresses
        if _has_dhcp(address.subnet)
    ]
    columns = {
        "name": target.port_id,
        "type": "",
        "parent_name": [],
        "addresses": [own],
        "port_security": [own],
        "enabled": [target.enabled],
        "dhcpv4_options": served[:1],
    }
    return Row(
        rows.switch_port(target.port_id),
        Scope(target.port_id),
        columns,
        parent=(rows.switch(target.network_id), "ports"),
        port_groups=(acls.DENY_GROUP, rows.port_group(target.group_id), *sides),
        needs=tuple(served[:1]),
    )


def router(l3_policy_id: str) -> Row:
    """The logical router, without its ports."""
    columns = {"name": l3_policy_id, "enabled": []}
    return Row(rows.router(l3_policy_id), Scope(l3_policy_id, rows.EDGE), columns)


def switch(l3_policy_id: str, network_id: str) -> Row:
    """An L2 policy's switch, without its ports."""
    scope = Scope(l3_policy_id, network_id)
    return Row(rows.switch(network_id), scope, {"name": network_id})


def interface(l3_policy_id: str, port: RouterPort, tunnel_mtu: int) -> Iterator[Row]:
    """The router's port on a group's subnets, and DHCP for those."""
    scope = Scope(l3_policy_id, port.id)
    yield from _router_port(scope, port, {})
    for gateway in port.addresses:
        if _has_dhcp(gateway.subnet):
            yield _dhcp(scope, port, gateway, tunnel_mtu)


def uplinks(topology: Topology, chassis: Sequence[str]) -> Iterator[Row]:
    """The router's ports on segments, with their routes and NAT."""
    scope = Scope(topology.id, rows.EDGE)
    for uplink in topology.uplinks:
        yield from _router_port(scope, uplink.port, {"nat-addresses": "router"})
        yield from _gateway_chassis(scope, uplink.port.id, chassis)
        yield from _routes(scope, uplink)
        yield from _translations(scope, topology.pools, uplink)


def _gateway_chassis(
    scope: Scope, port_id: str, chassis: Sequence[str]
) -> Iterator[Row]:
    for index, name in enumerate(chassis):
        columns = {
            "name": f"lrp-{port_id}-{name}",
            "chassis_name": name,
            # Each router prefers another, to spread the load.
            "priority": (index + int(scope.id[:8], 16)) % len(chassis) + 1,
        }
        parent = rows.router_port(port_id), "gateway_chassis"
        yield Row(Ref("Gateway_Chassis", f"{port_id} {name}"), scope, columns, parent)


def _dhcp(scope: Scope, port: RouterPort, address: Address, tunnel_mtu: int) -> Row:
    gateway, subnet = address.ip_address, address.subnet
    options = {
        "server_id": gateway,
        "server_mac": port.mac_address,
        "router": gateway,
        "lease_time": str(_LEASE_SECONDS),
        "mtu": str(min(port.mtu, tunnel_mtu)),
    }
    servers = [server for server in subnet.dns_nameservers if version(server) == 4]
    if servers:
        options["dns_server"] = "{" + ", ".join(servers) + "}"
    if subnet.host_routes:
        routes = {"0.0.0.0/0": gateway} | {
            route.destination: route.next_hop for route in subnet.host_routes
        }
        listed = ", ".join(f"{to},{via}" for to, via in routes.items())
        options["classless_static_route"] = "{" + listed + "}"
    columns = {"cidr": subnet.cidr, "options": options}
    return Row(Ref("DHCP_Options", subnet.id), scope, columns)


def _router_port(
    scope: Scope, port: RouterPort, options: dict[str, str]
) -> Iterator[Row]:
    """The router's end, and the switch's with these ``options``."""
    name = f"lrp-{port.id}"
    columns = {
        "name": name,
        "mac": port.mac_address,
        "networks": [address.with_prefix for address in port.addresses],
        "enabled": [],
    }
    parent = rows.router(scope.id), "ports"
    yield Row(rows.router_port(port.id), scope, columns, parent)
    yield _switch_port(
        port.id,
        scope,
        port.network_id,
        type="router",
        addresses=["router"],
        options={"router-port": name} | options,
    )


def _routes(scope: Scope, uplink: Uplink) -> Iterator[Row]:
    for route in uplink.routes:
        to, via = route.destination, route.next_hop or ""
        ref = Ref("Logical_Router_Static_Route", f"{scope.id} {to} {via}")
        output = [f"lrp-{uplink.port.id}"]
        columns = {"ip_prefix": to, "nexthop": via, "output_port": output, "policy": []}
        yield Row(ref, scope, columns, (rows.router(scope.id), "static_routes"))


def _translations(scope: Scope, pools: Iterable[str], uplink: Uplink) -> Iterator[Row]:
    def nat(kind: str, outer: str, inner: str, only_to: list[Ref]) -> Row:
        columns = {
            "type": kind,
            "external_ip": outer,
            "logical_ip": inner,
            "gateway_port": [rows.router_port(uplink.port.id)],
            "allowed_ext_ips": only_to,
        }
        ref = rows.nat(uplink.port.id, kind, inner)
        return Row(ref, scope, columns, (rows.router(scope.id), "nat"))

    family, own = uplink.subnet.ip_version, uplink.port.addresses[0].ip_address
    for cidr in pools:
        if version(cidr) != family:
            continue
        if uplink.source_nat:
            yield nat("snat", uplink.source_nat, cidr, [])
        elif uplink.floating_addresses:
            # Else a reply to a sender inside would bypass the translation.
            yield nat("snat", own, cidr, [acls.floating_set(scope.id, family)])
    for floating in uplink.floating_addresses:
        yield nat("dnat_and_snat", floating.ip_address, floating.fixed_ip_address, [])
