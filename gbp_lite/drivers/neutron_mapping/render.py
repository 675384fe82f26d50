"""Works out what Neutron should hold for some L3 policies and floating addresses."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import netaddr

from gbp_lite import DriverContext, Resource, Topology
from gbp_lite.drivers.neutron_mapping import filters, objects, shares, validators
from gbp_lite.drivers.neutron_mapping.filters import Filters
from gbp_lite.drivers.neutron_mapping.objects import Claim, Key, Mirror, Wanted
from gbp_lite.topology import Subnet, Target, Uplink

# Nobody has asked for it, and it is more than a tunnelled network can carry.
_DEFAULT_MTU = 1500
_SUBNETS_IN_A_QUERY = 100


class Renderer:
    """Fills ``desired``. Call it inside one snapshot."""

    def __init__(self, context: DriverContext, open_metadata: bool) -> None:
        self.desired = objects.Desired()
        self._context = context
        self._open_metadata = open_metadata

    def add_l3_policy(self, id: str, port_ids: Collection[str] | None = None) -> None:
        """All of it, with its targets' ports, or with only these of them."""
        topology = Topology.of(self._context, id)
        if not topology.router_id:
            return
        rule_set_ids = [grant.rule_set_id for grant in topology.grants]
        rule_sets = self._load("policy_rule_set", rule_set_ids, "name")
        names = {id: rule_set["name"] for id, rule_set in rule_sets.items()}
        security = Filters(topology, names, self._open_metadata)
        if port_ids is None:
            targets = topology.targets(self._context)
        else:
            group_ids = {group.id for group in topology.groups}
            on_ports = Topology.targets_on(self._context, port_ids)
            targets = tuple(
                target for target in on_ports if target.group_id in group_ids
            )
        self.desired.add(
            *self._networks(topology),
            *self._subnets(topology),
            self._router(topology, topology.router_id),
            *security.objects(),
            *self._ports(topology, security, targets),
        )
        self._note_refusals(topology, targets)

    def add_floating_ips(self, ids: Collection[str]) -> None:
        """Those that exist. One on a port that is no target's stays unhooked."""
        found = self._context.list("floatingip", {"id": list(ids)}) if ids else []
        port_ids = [floating["port_id"] for floating in found if floating["port_id"]]
        on_ports = Topology.targets_on(self._context, port_ids)
        ports = {
            target.port_id: Key(objects.PORTS, target.port_id) for target in on_ports
        }
        for floating in found:
            id, address = floating["id"], str(floating["floating_ip_address"])
            port = ports.get(floating["port_id"] or "")
            self.desired.add(
                objects.FloatingIp(
                    key=Key(objects.FLOATING_IPS, id),
                    name=address,
                    project=floating["project_id"],
                    blamed=(id,),
                    mirrors=(Mirror("floatingip", id),),
                    fixed={"floating_ip_address": address},
                    claim=Claim("floatingip", id, str(floating["subnet_id"]), address),
                    port=port,
                    fixed_ip_address=floating["fixed_ip_address"] if port else None,
                )
            )

    def add_external_subnets(self) -> None:
        """Those of all external networks, which are few."""
        external = {"router:external": [True]}
        networks = self._context.list("network", external, ["id", "subnets"])
        ids = [id for network in networks for id in network["subnets"]]
        segments = self._context.list("external_segment", None, ["id", "subnet_id"])
        segment_ids = {segment["subnet_id"]: segment["id"] for segment in segments}
        for id, subnet in self._load("subnet", ids, "cidr", "network_id").items():
            mirrors: tuple[Mirror, ...] = ()
            if id in segment_ids:
                mirrors = (
                    Mirror("external_segment", segment_ids[id]),
                    Mirror("network", subnet["network_id"]),
                )
            self.desired.external_subnets[id] = objects.ExternalSubnet(
                id, subnet["cidr"], mirrors
            )

    def _load(
        self, kind: str, ids: Iterable[str | None], *fields: str
    ) -> dict[str, Resource]:
        wanted = sorted(set(filter(None, ids)))
        if not wanted:
            return {}
        found = self._context.list(kind, {"id": wanted}, ["id", *fields])
        return {resource["id"]: resource for resource in found}

    def _networks(self, topology: Topology) -> Iterator[Wanted]:
        l2_policy_ids = {
            l2_policy.network_id: l2_policy.id for l2_policy in topology.l2_policies
        }
        found = self._load("network", l2_policy_ids, "name", "shared", "mtu")
        for id, network in found.items():
            mtu = {} if network["mtu"] == _DEFAULT_MTU else {"mtu": network["mtu"]}
            yield Wanted(
                key=Key(objects.NETWORKS, id, topology.id),
                name=network["name"],
                project=topology.project_id,
                blamed=(id,),
                mirrors=(Mirror("network", id), Mirror("l2_policy", l2_policy_ids[id])),
                settable={**_named(network), "shared": network["shared"], **mtu},
                assumed={"admin_state_up": True, "port_security_enabled": True},
            )

    def _subnets(self, topology: Topology) -> Iterator[Wanted]:
        subnets = [subnet for group in topology.groups for subnet in group.subnets]
        stored = self._load(
            "subnet", (subnet.id for subnet in subnets), "name", "network_id"
        )
        held = self._held_in_shares(subnets)
        for subnet in subnets:
            network_id = stored[subnet.id]["network_id"]
            pools = shares.neutrons_share(subnet.cidr) - held[subnet.id]
            # Any other mode would make addresses from the MAC, in place of ours.
            mode = "dhcpv6-stateful"
            modes = {"ipv6_ra_mode": mode, "ipv6_address_mode": mode}
            yield Wanted(
                key=Key(objects.SUBNETS, subnet.id, topology.id),
                name=subnet.cidr,
                project=topology.project_id,
                blamed=(subnet.id,),
                mirrors=(Mirror("subnet", subnet.id),),
                fixed={
                    "network_id": Key(objects.NETWORKS, network_id, topology.id),
                    "cidr": subnet.cidr,
                    "ip_version": subnet.ip_version,
                    **(modes if subnet.ip_version == 6 and subnet.enable_dhcp else {}),
                },
                settable={
                    **_named(stored[subnet.id]),
                    "gateway_ip": subnet.gateway_ip,
                    "allocation_pools": shares.to_pools(pools),
                    "enable_dhcp": subnet.enable_dhcp,
                    "dns_nameservers": list(subnet.dns_nameservers),
                    "host_routes": [
                        {"destination": route.destination, "nexthop": route.next_hop}
                        for route in subnet.host_routes
                    ],
                },
            )

    def _held_in_shares(self, subnets: Sequence[Subnet]) -> dict[str, netaddr.IPSet]:
        """Ports from before the driver joined may have addresses in Neutron's share."""
        held = {subnet.id: netaddr.IPSet() for subnet in subnets}
        for start in range(0, len(subnets), _SUBNETS_IN_A_QUERY):
            some = subnets[start : start + _SUBNETS_IN_A_QUERY]
            there = {
                "subnet_id": [subnet.id for subnet in some],
                "ip_address": [
                    str(address)
                    for subnet in some
                    for address in shares.neutrons_share(subnet.cidr)
                ],
            }
            for port in self._context.list("port", {"fixed_ips": there}, ["fixed_ips"]):
                for fixed in port["fixed_ips"]:
                    if fixed["subnet_id"] in held:
                        held[fixed["subnet_id"]].add(fixed["ip_address"])
        return held

    def _router(self, topology: Topology, id: str) -> Wanted:
        router = self._context.get("router", id, ["name"])
        return objects.Router(
            key=Key(objects.ROUTERS, id, topology.id),
            name=router["name"],
            project=topology.project_id,
            blamed=(id,),
            mirrors=(Mirror("router", id), Mirror("l3_policy", topology.id)),
            settable=_named(router),
            assumed={"admin_state_up": True},
            interfaces=tuple(
                objects.Interface(
                    port.id,
                    Key(objects.SUBNETS, address.subnet.id, topology.id),
                    address.ip_address,
                )
                for port in topology.interfaces
                for address in port.addresses
            ),
            gateway=self._gateway(topology.uplinks[0]) if topology.uplinks else None,
        )

    def _gateway(self, uplink: Uplink) -> objects.Gateway:
        segment = self._context.get(
            "external_segment", uplink.segment_id, ["external_routes"]
        )
        # The topology fills in our idea of the segment's gateway, but Neutron knows it.
        named = {
            (route["destination"], route["nexthop"])
            for route in segment["external_routes"]
        }
        next_hops = {
            route.destination: (
                route.next_hop if (route.destination, route.next_hop) in named else None
            )
            for route in uplink.routes
        }
        address = uplink.port.addresses[0].ip_address
        claim = Claim("port", uplink.port.id, uplink.subnet.id, address)
        return objects.Gateway(claim, uplink.source_nat is not None, next_hops)

    def _ports(
        self, topology: Topology, security: Filters, targets: Sequence[Target]
    ) -> Iterator[Wanted]:
        stored = self._load(
            "port", (target.port_id for target in targets), "name", "project_id"
        )
        for target in targets:
            id = target.port_id
            yield objects.Port(
                key=Key(objects.PORTS, id),
                name=stored[id]["name"] or id,
                project=stored[id]["project_id"],
                blamed=(id,),
                mirrors=(Mirror("port", id), Mirror("policy_target", target.id)),
                fixed={
                    "network_id": Key(objects.NETWORKS, target.network_id, topology.id)
                },
                settable={**_named(stored[id]), "mac_address": target.mac_address},
                claims={
                    Claim("port", id, address.subnet.id, address.ip_address): Key(
                        objects.SUBNETS, address.subnet.id, topology.id
                    )
                    for address in target.addresses
                },
                group=security.group_key(target.group_id),
                sides=security.sides_of(target.group_id, target.ip_addresses),
                enabled=target.enabled,
            )

    def _note_refusals(self, topology: Topology, targets: Sequence[Target]) -> None:
        """What was stored before the driver joined has passed none of its checks."""
        suspects = {
            "l3_policy": [topology.id],
            "external_segment": [uplink.segment_id for uplink in topology.uplinks],
            "external_policy": [
                grant.external_policy_id for grant in topology.domain_grants
            ],
            "policy_target": [
                target.id for target in targets if target.published_ports
            ],
        }
        for kind, ids in suspects.items():
            if not ids:
                continue
            for resource in self._context.list(kind, {"id": ids}):
                for reason in validators.REFUSALS[kind](resource):
                    self.desired.refusals[resource["id"]] = reason
        for grant in topology.grants:
            protocols = {entry.protocol for entry in grant.traffic}
            for protocol in protocols & filters.UNUSABLE_PROTOCOLS:
                classifier = {"protocol": protocol}
                for reason in validators.REFUSALS["policy_classifier"](classifier):
                    self.desired.refusals[str(grant.rule_set_id)] = reason


def _named(resource: Resource) -> dict[str, str]:
    return {"name": objects.spelt(resource["name"])}
