"""Renders the stored policy as northbound rows, parents first."""

from collections.abc import Collection, Iterator
from typing import Any

from gbp_lite import DriverContext
from gbp_lite.drivers.ovn_mapping import acls
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, port_group, router, switch
from gbp_lite.drivers.ovn_mapping.site import (
    Resource,
    Site,
    Uplink,
    by_id,
    subnet_ids,
    version,
)

_LEASE_SECONDS = 3600
_DEFAULT_NETWORK = "physnet1"


def _has_dhcp(subnet: Resource) -> bool:
    return bool(subnet["enable_dhcp"] and subnet["ip_version"] == 4)


def _switch_port(id: str, scope: str, network_id: str, **columns: Any) -> Row:
    parent = switch(network_id), "ports"
    return Row(Ref("Logical_Switch_Port", id), scope, {"name": id} | columns, parent)


class Renderer:
    """Use it inside one snapshot."""

    def __init__(self, context: DriverContext, options: Any) -> None:
        self._context = context
        self._options = options

    def base(self) -> Iterator[Row]:
        return acls.default_deny(self._options.owner)

    def segments(self, ids: Collection[str]) -> Iterator[Row]:
        context, mapped = self._context, self._options.physical_networks
        segments = by_id(context, "external_segment", ids, "name", "subnet_id")
        for id, segment in segments.items():
            subnet = context.get("subnet", segment["subnet_id"], ["network_id"])
            network_id = subnet["network_id"]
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
        context = self._context
        fields = ["port_id", "policy_target_group_id"]
        groups = {
            one["port_id"]: one["policy_target_group_id"]
            for one in context.list("policy_target", {"port_id": list(ids)}, fields)
        }
        fields = ["network_id", "mac_address", "fixed_ips", "admin_state_up"]
        ports = by_id(context, "port", groups, *fields)
        subnets = by_id(
            context, "subnet", subnet_ids(ports.values()), "enable_dhcp", "ip_version"
        )
        for id, port in ports.items():
            addresses = [fixed["ip_address"] for fixed in port["fixed_ips"]]
            own = " ".join([port["mac_address"], *addresses])
            served = [
                Ref("DHCP_Options", fixed["subnet_id"])
                for fixed in port["fixed_ips"]
                if _has_dhcp(subnets[fixed["subnet_id"]])
            ]
            columns = {
                "name": id,
                "type": "",
                "parent_name": [],
                "addresses": [own],
                "port_security": [own],
                "enabled": [port["admin_state_up"]],
                "dhcpv4_options": served[:1],
            }
            yield Row(
                Ref("Logical_Switch_Port", id),
                id,
                columns,
                (switch(port["network_id"]), "ports"),
                (acls.DENY_GROUP, port_group(groups[id])),
            )

    def l3_policies(self, ids: Collection[str]) -> Iterator[Row]:
        fields = ["ip_pool", "routers", "external_segments"]
        for policy in by_id(self._context, "l3_policy", ids, *fields).values():
            yield from self._site(Site.of(self._context, policy))

    def _site(self, site: Site) -> Iterator[Row]:
        yield Row(router(site.id), site.id, {"name": site.id, "enabled": []})
        yield from (Row(switch(id), site.id, {"name": id}) for id in site.networks)
        # Before any way in or out, since a large batch is sent in parts.
        yield from acls.of_site(self._options.owner, site)
        for port in site.interfaces:
            yield from _router_port(site, port, {})
            for subnet in (site.subnets[one["subnet_id"]] for one in port["fixed_ips"]):
                if _has_dhcp(subnet):
                    yield self._dhcp(site, subnet, port)
        for uplink in site.uplinks:
            yield from _router_port(site, uplink.port, {"nat-addresses": "router"})
            yield from self._gateway_chassis(site, uplink.port["id"])
            yield from _routes(site, uplink)
            yield from _translations(site, uplink)

    def _gateway_chassis(self, site: Site, port_id: str) -> Iterator[Row]:
        chassis = self._options.gateway_chassis
        for index, name in enumerate(chassis):
            columns = {
                "name": f"lrp-{port_id}-{name}",
                "chassis_name": name,
                # Each router prefers another, to spread the load.
                "priority": (index + int(site.id[:8], 16)) % len(chassis) + 1,
            }
            parent = Ref("Logical_Router_Port", port_id), "gateway_chassis"
            ref = Ref("Gateway_Chassis", f"{port_id} {name}")
            yield Row(ref, site.id, columns, parent)

    def _dhcp(self, site: Site, subnet: Resource, port: Resource) -> Row:
        gateway = subnet["gateway_ip"]
        mtu = min(site.networks[port["network_id"]]["mtu"], self._options.mtu)
        options = {
            "server_id": gateway,
            "server_mac": port["mac_address"],
            "router": gateway,
            "lease_time": str(_LEASE_SECONDS),
            "mtu": str(mtu),
        }
        if servers := [one for one in subnet["dns_nameservers"] if version(one) == 4]:
            options["dns_server"] = "{" + ", ".join(servers) + "}"
        if subnet["host_routes"]:
            routes = {"0.0.0.0/0": gateway} | {
                one["destination"]: one["nexthop"] for one in subnet["host_routes"]
            }
            listed = ", ".join(map(",".join, routes.items()))
            options["classless_static_route"] = "{" + listed + "}"
        columns = {"cidr": subnet["cidr"], "options": options}
        return Row(Ref("DHCP_Options", subnet["id"]), site.id, columns)


def _router_port(site: Site, port: Resource, options: dict[str, str]) -> Iterator[Row]:
    """The router's end, and the switch's with these ``options``."""
    id, name = port["id"], f"lrp-{port['id']}"
    networks = []
    for fixed in port["fixed_ips"]:
        length = site.subnets[fixed["subnet_id"]]["cidr"].partition("/")[2]
        networks.append(f"{fixed['ip_address']}/{length}")
    columns = {
        "name": name,
        "mac": port["mac_address"],
        "networks": networks,
        "enabled": [],
    }
    yield Row(
        Ref("Logical_Router_Port", id), site.id, columns, (router(site.id), "ports")
    )
    yield _switch_port(
        id,
        site.id,
        port["network_id"],
        type="router",
        addresses=["router"],
        options={"router-port": name} | options,
    )


def _routes(site: Site, uplink: Uplink) -> Iterator[Row]:
    routes: dict[str, str] = {}
    for route in uplink.segment["external_routes"]:
        hop = route["nexthop"] or uplink.subnet["gateway_ip"] or ""
        routes.setdefault(route["destination"], hop)
    for to, via in routes.items():
        ref = Ref("Logical_Router_Static_Route", f"{site.id} {to} {via}")
        output = [f"lrp-{uplink.port['id']}"]
        columns = {"ip_prefix": to, "nexthop": via, "output_port": output, "policy": []}
        yield Row(ref, site.id, columns, (router(site.id), "static_routes"))


def _translations(site: Site, uplink: Uplink) -> Iterator[Row]:
    def nat(kind: str, outer: str, inner: str, only_to: list[Ref]) -> Row:
        columns = {
            "type": kind,
            "external_ip": outer,
            "logical_ip": inner,
            "gateway_port": [Ref("Logical_Router_Port", uplink.port["id"])],
            "allowed_ext_ips": only_to,
        }
        ref = Ref("NAT", f"{uplink.port['id']} {kind} {inner}")
        return Row(ref, site.id, columns, (router(site.id), "nat"))

    family = uplink.subnet["ip_version"]
    for cidr in (one for one in site.pool if version(one) == family):
        if uplink.segment["port_address_translation"]:
            yield nat("snat", uplink.address, cidr, [])
        elif any(
            one["floating_ip_address"] in site.floating for one in uplink.floating
        ):
            # Else a reply to a sender inside would bypass the translation.
            yield nat("snat", uplink.address, cidr, [acls.floating_set(site, family)])
    for one in uplink.floating:
        yield nat(
            "dnat_and_snat", one["floating_ip_address"], one["fixed_ip_address"], []
        )
