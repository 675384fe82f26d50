"""Renders grants as security groups and address groups. Pure.

A group's security group has all of its rules. What they name as remote is one side of
a rule set: a security group without rules, which the ports of that side's groups are
in, or an address group for the outside. So rules follow memberships, and not pairs.
"""

import collections
import ipaddress
from collections.abc import Iterable, Iterator, Mapping

import netaddr

from gbp_lite import Cause, Grant, Topology, Traffic
from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.objects import Key, Mirror, Rule, Wanted

#: Neutron takes 0 to mean any protocol, and refuses the others on IPv4.
UNUSABLE_PROTOCOLS = frozenset(("0", "41", "43", "44", "59", "60"))

_METADATA = ("169.254.169.254", "fe80::a9fe:a9fe")
_HTTP = (Traffic("tcp", (80, 80)),)
# By IP version, where a client sends its first request, and to which port.
_DHCP_SERVERS = {4: "255.255.255.255", 6: "ff02::1:2"}
_DHCP = {4: Traffic("udp", (67, 67)), 6: Traffic("udp", (547, 547))}


class Filters:
    """Those of one L3 policy.

    :param rule_set_names: by id.
    """

    def __init__(
        self, topology: Topology, rule_set_names: Mapping[str, str], open_metadata: bool
    ) -> None:
        self._topology = topology
        self._rule_set_names = rule_set_names
        self._group_ids = {group.id for group in topology.groups}
        self._versions = sorted({_version(pool) for pool in topology.pools})
        self._rules: dict[str, set[Rule]] = collections.defaultdict(set)
        self._sides: dict[Key, Wanted] = {}
        self._sides_of: dict[str, list[Key]] = collections.defaultdict(list)
        self._name_servers: dict[str, Key] = {}
        for grant in topology.grants:
            self._add(grant)
        self._add_dhcp()
        if open_metadata:
            for address in _METADATA:
                if _version(address) in self._versions:
                    self._allow_out_to(address, self._group_ids, _HTTP)

    def group_key(self, group_id: str) -> Key:
        """That of a group's own security group."""
        return Key(objects.SECURITY_GROUPS, group_id, self._topology.id)

    def sides_of(self, group_id: str, addresses: Iterable[str]) -> tuple[Key, ...]:
        """The further security groups of a port of this group, with these addresses."""
        serving = filter(None, map(self._name_servers.get, addresses))
        return (*self._sides_of[group_id], *serving)

    def objects(self) -> Iterator[Wanted]:
        """All of them. Groups' own come first, as no port can do without one."""
        for group in self._topology.groups:
            yield self._security_group(
                self.group_key(group.id),
                f"ptg_{group.name}",
                (group.id,),
                self._rules[group.id],
                (Mirror("policy_target_group", group.id),),
            )
        yield from self._sides.values()

    def _add(self, grant: Grant) -> None:
        if grant.cause is Cause.RULE_SET:
            self._add_rule_set(grant)
        elif grant.cause is Cause.NAME_SERVICE:
            self._add_name_service(grant)
        elif grant.cause is Cause.MEMBERSHIP:
            (group_id,) = grant.sources
            for direction in ("egress", "ingress"):
                self._allow(direction, [group_id], grant, self.group_key(group_id))

    def _add_rule_set(self, grant: Grant) -> None:
        id = str(grant.rule_set_id)
        roles = ("consumers", "providers")
        source_role, destination_role = roles[::-1] if grant.from_providers else roles
        prefix = f"prs_{self._rule_set_names[id]}"
        if grant.sources[0] in self._group_ids:
            remote = self._side(id, prefix, destination_role, grant.destinations)
            self._allow("egress", grant.sources, grant, remote)
        if grant.destinations[0] in self._group_ids:
            remote = self._side(id, prefix, source_role, grant.sources)
            self._allow("ingress", grant.destinations, grant, remote)

    def _add_name_service(self, grant: Grant) -> None:
        (address,) = grant.destination_addresses
        is_inside = _is_within(address, self._topology.pools)
        # Neutron gives every router a default route, which the policy may not have.
        if is_inside or _is_within(address, self._routed()):
            self._allow_out_to(address, grant.sources, grant.traffic)
        if is_inside:
            id, role = self._topology.id, f"{address}_clients"
            clients = self._side(id, "dns", role, grant.sources)
            rules = _rules("ingress", [_version(address)], grant.traffic, clients)
            key = self._name_servers[address] = Key(clients.collection, id, id, address)
            self._sides[key] = self._security_group(
                key, f"dns_{address}", grant.sources, rules
            )

    def _add_dhcp(self) -> None:
        """OVN filters a request before it answers, and takes renewals at gateways."""
        groups, id = self._topology.groups, self._topology.id
        served = [
            subnet for group in groups for subnet in group.subnets if subnet.enable_dhcp
        ]
        versions = {subnet.ip_version for subnet in served}
        if not versions:
            return
        servers = [_DHCP_SERVERS[version] for version in versions]
        servers += [
            str(subnet.gateway_ip) for subnet in served if subnet.ip_version == 4
        ]
        key = Key(objects.ADDRESS_GROUPS, id, id, "dhcp")
        router_id = str(self._topology.router_id)
        name = f"dhcp_{self._topology.name}"
        self._sides[key] = self._address_group(key, name, (router_id,), servers)
        for version in versions:
            (rule,) = _rules("egress", [version], [_DHCP[version]], key)
            for group in groups:
                self._rules[group.id].add(rule)

    def _routed(self) -> Iterator[str]:
        for uplink in self._topology.uplinks:
            yield uplink.subnet.cidr
            yield from (route.destination for route in uplink.routes)

    def _allow(
        self, direction: str, group_ids: Iterable[str], grant: Grant, remote: Key
    ) -> None:
        versions = self._versions
        if isinstance(side := self._sides.get(remote), objects.AddressGroup):
            versions = sorted(set(map(_version, side.cidrs)))
        rules = set(_rules(direction, versions, grant.traffic, remote))
        for group_id in group_ids:
            self._rules[group_id] |= rules

    def _allow_out_to(
        self, address: str, group_ids: Iterable[str], traffic: Iterable[Traffic]
    ) -> None:
        cidr = str(ipaddress.ip_network(address))
        rules = set(_rules("egress", [_version(address)], traffic, cidr))
        for group_id in group_ids:
            self._rules[group_id] |= rules

    def _side(self, id: str, prefix: str, role: str, members: tuple[str, ...]) -> Key:
        """The object that stands for these groups, or these external policies."""
        is_outside = members[0] not in self._group_ids
        collection = objects.ADDRESS_GROUPS if is_outside else objects.SECURITY_GROUPS
        key, name = Key(collection, id, self._topology.id, role), f"{prefix}_{role}"
        if key in self._sides:
            return key
        if is_outside:
            cidrs = self._cidrs_of(set(members))
            self._sides[key] = self._address_group(key, name, members, cidrs)
        else:
            self._sides[key] = self._security_group(key, name, members, ())
            for group_id in members:
                self._sides_of[group_id].append(key)
        return key

    def _security_group(
        self,
        key: Key,
        name: str,
        blamed: tuple[str, ...],
        rules: Iterable[Rule],
        mirrors: tuple[Mirror, ...] = (),
    ) -> Wanted:
        return objects.SecurityGroup(
            key=key,
            name=name,
            project=self._topology.project_id,
            blamed=blamed,
            mirrors=mirrors,
            settable={"name": objects.spelt(name)},
            assumed={"stateful": True},
            rules=frozenset(rules),
        )

    def _cidrs_of(self, external_policy_ids: set[str]) -> Iterator[str]:
        for part in self._topology.outside:
            if not external_policy_ids.isdisjoint(part.external_policy_ids):
                yield from part.cidrs

    def _address_group(
        self, key: Key, name: str, blamed: tuple[str, ...], cidrs: Iterable[str]
    ) -> Wanted:
        return objects.AddressGroup(
            key=key,
            name=name,
            project=self._topology.project_id,
            blamed=blamed,
            settable={"name": objects.spelt(name)},
            cidrs=frozenset(map(str, netaddr.cidr_merge(list(cidrs)))),
        )


def _version(address_or_cidr: str) -> int:
    return 6 if ":" in address_or_cidr else 4


def _is_within(address: str, cidrs: Iterable[str]) -> bool:
    return bool(netaddr.all_matching_cidrs(address, list(cidrs)))


def _rules(
    direction: str,
    versions: Iterable[int],
    traffic: Iterable[Traffic],
    remote: Key | str,
) -> Iterator[Rule]:
    usable = [entry for entry in traffic if entry.protocol not in UNUSABLE_PROTOCOLS]
    for version in versions:
        for entry in usable:
            is_icmpv6 = entry.protocol == "icmp" and version == 6
            protocol = "ipv6-icmp" if is_icmpv6 else entry.protocol
            low, high = entry.ports or (None, None)
            yield Rule(direction, f"IPv{version}", protocol, low, high, remote)
