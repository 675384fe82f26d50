"""Judges packets by what Neutron returns, and by nothing that the driver knows."""

import ipaddress

COLLECTIONS = (
    "networks",
    "subnets",
    "routers",
    "security_groups",
    "address_groups",
    "ports",
    "floatingips",
)


def addresses_of(port):
    return sorted(fixed["ip_address"] for fixed in port["fixed_ips"])


def _within(address, cidrs):
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(c) for c in cidrs)


class Snapshot:
    """All that some projects have in Neutron, by collection and id."""

    def __init__(self, neutron, project_ids):
        for collection in COLLECTIONS:
            found = neutron.list(collection, project_id=project_ids)
            setattr(self, collection, {each["id"]: each for each in found})
        for group in self.security_groups.values():
            group["security_group_rules"].sort(key=lambda rule: rule["id"])
        # Neutron makes one for each project.
        self.security_groups = {
            id: group
            for id, group in self.security_groups.items()
            if group["name"] != "default"
        }

    def counts(self):
        found = {name: len(getattr(self, name)) for name in COLLECTIONS}
        return {name: count for name, count in found.items() if count}

    def port_marked(self, port_id):
        found = [port for port in self.ports.values() if port_id in port["description"]]
        assert len(found) < 2, found
        return found[0] if found else None

    def passes(self, packet):
        """Each end that is a port must let it through, and have a router if need be."""
        ends = (
            ("egress", packet.source_port_id, packet.source, packet.destination),
            ("ingress", packet.destination_port_id, packet.destination, packet.source),
        )
        routers = []
        for direction, port_id, own, remote in ends:
            if port_id:
                port = self.port_marked(port_id)
                if not (port and self._lets(port, direction, own, remote, packet)):
                    return False
                routers.append(self._router_of(port, own))
        if None in routers:
            return False
        if len(routers) == 2:
            return routers[0] is routers[1]
        return bool(routers[0]["external_gateway_info"])

    def _router_of(self, port, address):
        (subnet_id,) = (
            f["subnet_id"] for f in port["fixed_ips"] if f["ip_address"] == address
        )
        gateway = {
            "subnet_id": subnet_id,
            "ip_address": self.subnets[subnet_id]["gateway_ip"],
        }
        for other in self.ports.values():
            if gateway in other["fixed_ips"]:
                return self.routers.get(other["device_id"])
        return None

    def _lets(self, port, direction, own, remote, packet):
        if not port["admin_state_up"] or own not in addresses_of(port):
            return False
        if not port["port_security_enabled"]:
            return True
        return any(
            rule["direction"] == direction and self._matches(rule, remote, packet)
            for id in port["security_groups"]
            for rule in self.security_groups[id]["security_group_rules"]
        )

    def _matches(self, rule, remote, packet):
        version = ipaddress.ip_address(remote).version
        protocol = packet.protocol
        if protocol == "icmp" and version == 6:
            protocol = "ipv6-icmp"
        low, high = rule["port_range_min"], rule["port_range_max"]
        return (
            rule["ethertype"] == f"IPv{version}"
            and rule["protocol"] in (None, protocol)
            and (low is None or low <= packet.port <= high)
            and self._is_remote(rule, remote)
        )

    def _is_remote(self, rule, address):
        if id := rule["remote_group_id"]:
            return any(
                id in port["security_groups"] and address in addresses_of(port)
                for port in self.ports.values()
            )
        if id := rule["remote_address_group_id"]:
            return _within(address, self.address_groups[id]["addresses"])
        return not rule["remote_ip_prefix"] or _within(
            address, [rule["remote_ip_prefix"]]
        )
