"""Renders topologies as northbound rows, parents first."""

from collections.abc import Collection, Iterator
from typing import Any

from gbp_lite import DriverContext
from gbp_lite.drivers.ovn_mapping import acls
from gbp_lite.drivers.ovn_mapping.acls import version
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, port_group, router, switch
from gbp_lite.topology import Address, RouterPort, Subnet, Topology, Uplink

_LEASE_SECONDS = 3600
_DEFAULT_NETWORK = "physnet1"


def _has_dhcp(subnet: Subnet) -> bool:
    return subnet.enable_dhcp and subnet.ip_version == 4


def _switch_port(id: str, scope: str, network_id: str, **columns: Any) -> Row:
    parent = switch(network_id), "ports"
    return Row(Ref("Logical_Switch_Port", id), scope, {"name": id} | columns, parent)


class Renderer:
    """Use it inside one snapshot."""

    def __init__(self, context: DriverContext, options: Any) -> None:
        self._context = context
        self._options = options

    def base(self) -> Iterator[Row]:
        """What every target needs, whatever the policy."""
        return acls.default_deny(self._options.owner)

    def segments(self, ids: Collection[str]) -> Iterator[Row]:
        """A segment is a switch even before any L3 policy is on it."""
        context, mapped = self._context, self._options.physical_networks
        fields = ["id", "name", "subnet_id"]
        for segment in context.list("external_segment", {"id": list(ids)}, fields):
            id, subnet_id = segment["id"], str(segment["subnet_id"])
            network_id = context.get("subnet", subnet_id, ["network_id"])["network_id"]
            name = mapped.get(id) or mapped.get(segment["name"], _DEFAULT_NETWORK)
            yield Row(switch(network_id), id, {"name": network_id})
            yield _switch_port(
                id,
                id,
                network_id,
                name=f"localnet-{id}",
                type="localnet",
                addresses=["unknown"],
                options={"network_name": name},
            )

    def ports(self, ids: Collection[str]) -> Iterator[Row]:
        """Those of these ports that are targets'."""
        for target in Topology.targets_on(self._context, ids):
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
            yield Row(
                Ref("Logical_Switch_Port", target.port_id),
                target.port_id,
                columns,
                (switch(target.network_id), "ports"),
                (acls.DENY_GROUP, port_group(target.group_id)),
            )

    def l3_policies(self, ids: Collection[str]) -> Iterator[Row]:
        """Those that still exist, without their targets."""
        for id in sorted(ids):
            topology = Topology.of(self._context, id)
            if topology.router_id:
                yield from self._router(topology)

    def _router(self, topology: Topology) -> Iterator[Row]:
        scope = topology.id
        yield Row(router(scope), scope, {"name": scope, "enabled": []})
        for l2_policy in topology.l2_policies:
            if id := l2_policy.network_id:
                yield Row(switch(id), scope, {"name": id})
        # Before any way in or out, since a large batch is sent in parts.
        yield from acls.of_topology(self._options.owner, topology)
        for port in topology.interfaces:
            yield from _router_port(scope, port, {})
            for gateway in port.addresses:
                if _has_dhcp(gateway.subnet):
                    yield self._dhcp(scope, port, gateway)
        for uplink in topology.uplinks:
            yield from _router_port(scope, uplink.port, {"nat-addresses": "router"})
            yield from self._gateway_chassis(scope, uplink.port.id)
            yield from _routes(scope, uplink)
            yield from _translations(topology, uplink)

    def _gateway_chassis(self, scope: str, port_id: str) -> Iterator[Row]:
        chassis = self._options.gateway_chassis
        for index, name in enumerate(chassis):
            columns = {
                "name": f"lrp-{port_id}-{name}",
                "chassis_name": name,
                # Each router prefers another, to spread the load.
                "priority": (index + int(scope[:8], 16)) % len(chassis) + 1,
            }
            parent = Ref("Logical_Router_Port", port_id), "gateway_chassis"
            ref = Ref("Gateway_Chassis", f"{port_id} {name}")
            yield Row(ref, scope, columns, parent)

    def _dhcp(self, scope: str, port: RouterPort, address: Address) -> Row:
        gateway, subnet = address.ip_address, address.subnet
        options = {
            "server_id": gateway,
            "server_mac": port.mac_address,
            "router": gateway,
            "lease_time": str(_LEASE_SECONDS),
            "mtu": str(min(port.mtu, self._options.mtu)),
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
    scope: str, port: RouterPort, options: dict[str, str]
) -> Iterator[Row]:
    """The router's end, and the switch's with these ``options``."""
    name = f"lrp-{port.id}"
    columns = {
        "name": name,
        "mac": port.mac_address,
        "networks": [address.with_prefix for address in port.addresses],
        "enabled": [],
    }
    yield Row(
        Ref("Logical_Router_Port", port.id), scope, columns, (router(scope), "ports")
    )
    yield _switch_port(
        port.id,
        scope,
        port.network_id,
        type="router",
        addresses=["router"],
        options={"router-port": name} | options,
    )


def _routes(scope: str, uplink: Uplink) -> Iterator[Row]:
    for route in uplink.routes:
        to, via = route.destination, route.next_hop or ""
        ref = Ref("Logical_Router_Static_Route", f"{scope} {to} {via}")
        output = [f"lrp-{uplink.port.id}"]
        columns = {"ip_prefix": to, "nexthop": via, "output_port": output, "policy": []}
        yield Row(ref, scope, columns, (router(scope), "static_routes"))


def _translations(topology: Topology, uplink: Uplink) -> Iterator[Row]:
    def nat(kind: str, outer: str, inner: str, only_to: list[Ref]) -> Row:
        columns = {
            "type": kind,
            "external_ip": outer,
            "logical_ip": inner,
            "gateway_port": [Ref("Logical_Router_Port", uplink.port.id)],
            "allowed_ext_ips": only_to,
        }
        ref = Ref("NAT", f"{uplink.port.id} {kind} {inner}")
        return Row(ref, topology.id, columns, (router(topology.id), "nat"))

    family, own = uplink.subnet.ip_version, uplink.port.addresses[0].ip_address
    for cidr in topology.pools:
        if version(cidr) != family:
            continue
        if uplink.source_nat:
            yield nat("snat", uplink.source_nat, cidr, [])
        elif uplink.floating_addresses:
            # Else a reply to a sender inside would bypass the translation.
            yield nat("snat", own, cidr, [acls.floating_set(topology, family)])
    for floating in uplink.floating_addresses:
        yield nat("dnat_and_snat", floating.ip_address, floating.fixed_ip_address, [])
