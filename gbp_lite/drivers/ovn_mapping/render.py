"""Renders the stored policy as northbound rows, parents first."""

import collections
import ipaddress
from collections.abc import Collection, Iterator
from typing import Any

from gbp_lite import DriverContext, Reach
from gbp_lite.drivers.ovn_mapping import acls
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row

Resource = dict[str, Any]

_LEASE_SECONDS = 3600
_DEFAULT_NETWORK = "physnet1"


def router(l3_policy_id: str) -> Ref:
    return Ref("Logical_Router", l3_policy_id)


def _switch(network_id: str) -> Ref:
    return Ref("Logical_Switch", network_id)


def _has_dhcp(subnet: Resource) -> bool:
    return bool(subnet["enable_dhcp"] and subnet["ip_version"] == 4)


class Renderer:
    """Use it inside one snapshot."""

    def __init__(self, context: DriverContext, options: Any) -> None:
        self._context = context
        self._options = options

    def _by_id(
        self, kind: str, ids: Collection[str], *fields: str
    ) -> dict[str, Resource]:
        found = (
            self._context.list(kind, {"id": list(ids)}, ("id", *fields)) if ids else []
        )
        return {one["id"]: one for one in found}

    def base(self) -> Iterator[Row]:
        return acls.Acls(self._options.owner, acls.BASE_SCOPE).default_deny()

    def segments(self, ids: Collection[str]) -> Iterator[Row]:
        for id, segment in self._by_id(
            "external_segment", ids, "name", "subnet_id"
        ).items():
            network_id = self._context.get(
                "subnet", segment["subnet_id"], ["network_id"]
            )["network_id"]
            mapped = self._options.physical_networks
            name = mapped.get(id) or mapped.get(segment["name"], _DEFAULT_NETWORK)
            yield Row(_switch(network_id), id, {"name": network_id})
            columns = {
                "name": f"localnet-{id}",
                "type": "localnet",
                "addresses": ["unknown"],
                "options": {"network_name": name},
            }
            yield Row(
                Ref("Logical_Switch_Port", id),
                id,
                columns,
                (_switch(network_id), "ports"),
            )

    def ports(self, ids: Collection[str]) -> Iterator[Row]:
        """Those of these ports that are targets'."""
        targets = self._context.list(
            "policy_target",
            {"port_id": list(ids)},
            ["port_id", "policy_target_group_id"],
        )
        ports = self._by_id(
            "port",
            [one["port_id"] for one in targets],
            "network_id",
            "mac_address",
            "fixed_ips",
            "admin_state_up",
        )
        subnet_ids = {
            fixed["subnet_id"] for port in ports.values() for fixed in port["fixed_ips"]
        }
        subnets = self._by_id("subnet", subnet_ids, "enable_dhcp", "ip_version")
        for target in targets:
            port = ports[target["port_id"]]
            own = " ".join(
                [
                    port["mac_address"],
                    *(fixed["ip_address"] for fixed in port["fixed_ips"]),
                ]
            )
            served = [
                fixed["subnet_id"]
                for fixed in port["fixed_ips"]
                if _has_dhcp(subnets[fixed["subnet_id"]])
            ]
            yield Row(
                Ref("Logical_Switch_Port", port["id"]),
                port["id"],
                {
                    "name": port["id"],
                    "type": "",
                    "addresses": [own],
                    "port_security": [own],
                    "enabled": [port["admin_state_up"]],
                    "dhcpv4_options": [Ref("DHCP_Options", id) for id in served[:1]],
                },
                (_switch(port["network_id"]), "ports"),
                (acls.DENY_GROUP, acls.port_group(target["policy_target_group_id"])),
            )

    def l3_policies(self, ids: Collection[str]) -> Iterator[Row]:
        for policy in self._by_id(
            "l3_policy", ids, "ip_pool", "routers", "external_segments"
        ).values():
            yield from self._l3_policy(policy)

    def _l3_policy(self, policy: Resource) -> Iterator[Row]:
        id, context = policy["id"], self._context
        yield Row(router(id), id, {"name": id})
        l2_policies = context.list("l2_policy", {"l3_policy_id": [id]}, ["network_id"])
        networks = self._by_id(
            "network", [one["network_id"] for one in l2_policies], "mtu"
        )
        yield from (Row(_switch(one), id, {"name": one}) for one in networks)
        ports = context.list("port", {"device_id": policy["routers"]})
        subnets = self._by_id(
            "subnet",
            [fixed["subnet_id"] for port in ports for fixed in port["fixed_ips"]],
            "cidr",
            "gateway_ip",
            "ip_version",
            "enable_dhcp",
            "dns_nameservers",
            "host_routes",
        )
        for port in ports:
            yield from self._router_port(
                id, port, subnets, is_gateway=port["network_id"] not in networks
            )
            for fixed in port["fixed_ips"] if port["network_id"] in networks else ():
                if _has_dhcp(subnet := subnets[fixed["subnet_id"]]):
                    yield self._dhcp(
                        id,
                        subnet,
                        port["mac_address"],
                        networks[port["network_id"]]["mtu"],
                    )
        segments = self._by_id(
            "external_segment",
            policy["external_segments"],
            "subnet_id",
            "external_routes",
            "port_address_translation",
        )
        on_subnet = {port["fixed_ips"][0]["subnet_id"]: port for port in ports}
        for segment in segments.values():
            yield from self._uplink(
                policy,
                segment,
                on_subnet[segment["subnet_id"]],
                subnets[segment["subnet_id"]],
            )
        yield from self._filters(policy, subnets)

    def _router_port(
        self,
        scope: str,
        port: Resource,
        subnets: dict[str, Resource],
        *,
        is_gateway: bool,
    ) -> Iterator[Row]:
        id, name = port["id"], f"lrp-{port['id']}"
        own = Ref("Logical_Router_Port", id)
        networks = [
            f"{fixed['ip_address']}/{subnets[fixed['subnet_id']]['cidr'].partition('/')[2]}"
            for fixed in port["fixed_ips"]
        ]
        yield Row(
            own,
            scope,
            {"name": name, "mac": port["mac_address"], "networks": networks},
            (router(scope), "ports"),
        )
        options = {"router-port": name} | (
            {"nat-addresses": "router"} if is_gateway else {}
        )
        columns = {
            "name": id,
            "type": "router",
            "addresses": ["router"],
            "options": options,
        }
        yield Row(
            Ref("Logical_Switch_Port", id),
            scope,
            columns,
            (_switch(port["network_id"]), "ports"),
        )
        chassis = self._options.gateway_chassis if is_gateway else []
        for index, one in enumerate(chassis):
            # Each router prefers another, to spread the load.
            priority = (index + int(scope[:8], 16)) % len(chassis) + 1
            columns = {
                "name": f"{name}-{one}",
                "chassis_name": one,
                "priority": priority,
            }
            yield Row(
                Ref("Gateway_Chassis", f"{id} {one}"),
                scope,
                columns,
                (own, "gateway_chassis"),
            )

    def _dhcp(self, scope: str, subnet: Resource, mac: str, mtu: int) -> Row:
        gateway = subnet["gateway_ip"]
        options = {
            "server_id": gateway,
            "server_mac": mac,
            "router": gateway,
            "lease_time": str(_LEASE_SECONDS),
            "mtu": str(min(mtu, self._options.mtu)),
        }
        if servers := [
            one for one in subnet["dns_nameservers"] if acls.version(one) == 4
        ]:
            options["dns_server"] = "{" + ", ".join(servers) + "}"
        if subnet["host_routes"]:
            routes = {"0.0.0.0/0": gateway} | {
                one["destination"]: one["nexthop"] for one in subnet["host_routes"]
            }
            options["classless_static_route"] = (
                "{" + ", ".join(map(",".join, routes.items())) + "}"
            )
        return Row(
            Ref("DHCP_Options", subnet["id"]),
            scope,
            {"cidr": subnet["cidr"], "options": options},
        )

    def _uplink(
        self, policy: Resource, segment: Resource, port: Resource, subnet: Resource
    ) -> Iterator[Row]:
        id, address = policy["id"], port["fixed_ips"][0]["ip_address"]
        routes: dict[str, str] = {}
        for route in segment["external_routes"]:
            routes.setdefault(
                route["destination"], route["nexthop"] or subnet["gateway_ip"] or ""
            )
        for to, via in routes.items():
            columns = {
                "ip_prefix": to,
                "nexthop": via,
                "output_port": [f"lrp-{port['id']}"],
            }
            yield Row(
                Ref("Logical_Router_Static_Route", f"{id} {to} {via}"),
                id,
                columns,
                (router(id), "static_routes"),
            )
        pool = (
            policy["ip_pool"].split(", ") if segment["port_address_translation"] else []
        )
        translations = [
            ("snat", address, cidr)
            for cidr in pool
            if acls.version(cidr) == subnet["ip_version"]
        ]
        here = {
            "router_id": policy["routers"],
            "floating_network_id": [port["network_id"]],
        }
        translations += [
            ("dnat_and_snat", one["floating_ip_address"], one["fixed_ip_address"])
            for one in self._context.list("floatingip", here)
        ]
        for kind, outer, inner in translations:
            nat = {
                "type": kind,
                "external_ip": outer,
                "logical_ip": inner,
                "gateway_port": [Ref("Logical_Router_Port", port["id"])],
            }
            yield Row(
                Ref("NAT", f"{port['id']} {kind} {inner}"), id, nat, (router(id), "nat")
            )

    def _filters(self, policy: Resource, subnets: dict[str, Resource]) -> Iterator[Row]:
        reach = Reach.of(self._context, policy["id"])
        rules = acls.Acls(self._options.owner, policy["id"])
        families = sorted(
            {acls.version(cidr) for cidr in policy["ip_pool"].split(", ")}
        )
        own = {
            id: [subnets[one] for one in group["subnets"]]
            for id, group in self._by_id(
                "policy_target_group", reach.groups, "subnets"
            ).items()
        }
        askers = collections.defaultdict(list)
        for id, found in own.items():
            servers = sorted(
                {one for subnet in found for one in subnet["dns_nameservers"]}
            )
            yield from rules.of_group(
                id, [subnet["gateway_ip"] for subnet in found], servers
            )
            for server in servers:
                askers[server].append(id)
        for server, ids in askers.items():
            for host, found in own.items():
                if any(
                    ipaddress.ip_address(server) in ipaddress.ip_network(one["cidr"])
                    for one in found
                ):
                    for id in ids:
                        yield from rules.name_service(id, families, host, server)
        yield from rules.of_reach(reach, families)
