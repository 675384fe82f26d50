"""Renders switches, routers and their ports. Pure."""

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gbp_lite.drivers.ovn_mapping import acls, rows
from gbp_lite.drivers.ovn_mapping.acls import version
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, Scope
from gbp_lite.topology import Address, RouterPort, Subnet, Target, Topology, Uplink

_LEASE_SECONDS = 3600
# A router port must have an address. This one is reserved for discarding (RFC 6666).
_NO_NETWORK = "100::/128"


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
        group_id=target.group_id,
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
    # No way into the router is wider than the tunnel. A limit that is never met would
    # cost northd flows for each of the router's other ports.
    yield _router_end(scope, port, port.mtu if port.mtu < tunnel_mtu else None)
    yield _switch_end(scope, port)
    for gateway in port.addresses:
        if _has_dhcp(gateway.subnet):
            yield _dhcp(scope, port, gateway, tunnel_mtu)


def former_interface(
    l3_policy_id: str, port: RouterPort, mac_address: str
) -> Iterator[Row]:
    """A way into the router for targets that remember its last MAC address.

    OVN cannot tell them of the new one. The switch sends it the frames for addresses
    that no port has, so another port is free to take this one.
    """
    scope, id = Scope(l3_policy_id, port.id), rows.former(port.id)
    columns = {"name": f"lrp-{id}", "mac": mac_address, "networks": [_NO_NETWORK]}
    yield Row(rows.router_port(id), scope, columns, (rows.router(scope.id), "ports"))
    yield _switch_port(
        id,
        scope,
        port.network_id,
        type="router",
        addresses=["unknown"],
        options={"router-port": f"lrp-{id}"},
    )


def uplinks(topology: Topology, options: Any) -> Iterator[Row]:
    """The router's ports on segments, with their routes and NAT."""
    scope = Scope(topology.id, rows.EDGE)
    for uplink in topology.uplinks:
        port = uplink.port
        yield _router_end(scope, port, min(options.mtu, _uplink_mtu(topology, uplink)))
        yield _switch_end(scope, port, is_uplink=True)
        yield from _gateway_chassis(scope, port.id, options.gateway_chassis)
        yield from _routes(scope, uplink)
        yield from _source_nat(scope, topology.pools, uplink)
        yield from _floating_nat(scope, uplink, options.stateless_floating_addresses)


def _uplink_mtu(topology: Topology, uplink: Uplink) -> int:
    """The least of its own, and of the networks that its floating addresses lead to.

    Past the translation, OVN's ICMP error would quote an address that the sender
    did not dial.
    """
    smaller = [
        (ipaddress.ip_network(address.subnet.cidr), port.mtu)
        for port in topology.interfaces
        if port.mtu < uplink.port.mtu
        for address in port.addresses
    ]
    behind = (
        mtu
        for network, mtu in smaller
        for floating in uplink.floating_addresses
        if ipaddress.ip_address(floating.fixed_ip_address) in network
    )
    return min(behind, default=uplink.port.mtu)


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


def _router_end(scope: Scope, port: RouterPort, mtu: int | None) -> Row:
    columns = {
        "name": f"lrp-{port.id}",
        "mac": port.mac_address,
        "networks": [address.with_prefix for address in port.addresses],
        "enabled": [],
        "peer": [],
        "options": {"gateway_mtu": str(mtu)} if mtu else {},
    }
    parent = rows.router(scope.id), "ports"
    return Row(rows.router_port(port.id), scope, columns, parent)


def _switch_end(scope: Scope, port: RouterPort, *, is_uplink: bool = False) -> Row:
    name, options = port.id, {"router-port": f"lrp-{port.id}"}
    if is_uplink:
        name = rows.uplink_name(port)
        options["nat-addresses"] = "router"
    return _switch_port(
        port.id,
        scope,
        port.network_id,
        name=name,
        type="router",
        addresses=["router"],
        options=options,
    )


def _routes(scope: Scope, uplink: Uplink) -> Iterator[Row]:
    ways = [(route.destination, route.next_hop or "") for route in uplink.routes]
    # OVN translates a packet from inside only once it has routed it to the uplink, and
    # a NAT pool need not lie on the segment or on any of its routes.
    on_link = ipaddress.ip_network(uplink.subnet.cidr)
    ways += [
        (floating.ip_address, "")
        for floating in uplink.floating_addresses
        if ipaddress.ip_address(floating.ip_address) not in on_link
    ]
    for to, via in ways:
        ref = Ref("Logical_Router_Static_Route", f"{scope.id} {to} {via}")
        output = [f"lrp-{uplink.port.id}"]
        columns = {
            "ip_prefix": to,
            "nexthop": via,
            "output_port": output,
            "policy": [],
            "route_table": "",
        }
        yield Row(ref, scope, columns, (rows.router(scope.id), "static_routes"))


def _nat(
    scope: Scope, uplink: Uplink, kind: str, outer: str, inner: str, **more: Any
) -> Row:
    columns = {
        "type": kind,
        "external_ip": outer,
        "logical_ip": inner,
        "gateway_port": [rows.router_port(uplink.port.id)],
        "allowed_ext_ips": [],
        "exempted_ext_ips": [],
    }
    ref = rows.nat(uplink.port.id, kind, inner)
    return Row(ref, scope, columns | more, (rows.router(scope.id), "nat"))


def _source_nat(scope: Scope, pools: Iterable[str], uplink: Uplink) -> Iterator[Row]:
    family, own = uplink.subnet.ip_version, uplink.port.addresses[0].ip_address
    for cidr in acls.of_family(pools, family):
        if uplink.source_nat:
            yield _nat(scope, uplink, "snat", uplink.source_nat, cidr)
        elif uplink.floating_addresses:
            # Else a reply to a sender inside would bypass the translation.
            only_to = [acls.floating_set(scope.id, family)]
            yield _nat(scope, uplink, "snat", own, cidr, allowed_ext_ips=only_to)


def _floating_nat(scope: Scope, uplink: Uplink, is_stateless: bool) -> Iterator[Row]:
    options = {"stateless": "true"} if is_stateless else {}
    for floating in uplink.floating_addresses:
        outer, inner = floating.ip_address, floating.fixed_ip_address
        yield _nat(scope, uplink, "dnat_and_snat", outer, inner, options=options)
