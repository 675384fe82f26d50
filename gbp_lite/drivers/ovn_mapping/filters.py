"""Renders a topology's grants as port groups, address sets and ACLs."""

import collections
import dataclasses
import functools
import ipaddress
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gbp_lite import Traffic
from gbp_lite.drivers.ovn_mapping import rows
from gbp_lite.drivers.ovn_mapping.acls import (
    DHCP_REQUEST,
    FROM,
    TO,
    End,
    GrantAcls,
    Maker,
    Verdict,
    braced,
    dialled_match,
    floating_set,
    of_family,
    version,
)
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, Scope, port_group
from gbp_lite.topology import Cause, Grant, Group, RouterPort, Topology

#: The ports of each group's targets.
Members = Mapping[str, Sequence[Ref]]


class Filters:
    """One L3 policy's filters, part by part. In each, a row follows what it names."""

    def __init__(self, owner: str, topology: Topology, *, logs: bool = False) -> None:
        self._owner = owner
        self._logs = logs
        self._topology = topology
        self._families = topology.ip_versions
        self._group_ids = {group.id for group in topology.groups}
        self._all_floating = [
            floating
            for uplink in topology.uplinks
            for floating in uplink.floating_addresses
        ]
        # By group, the NAT row of each of its floating addresses.
        self._floating: dict[str | None, dict[str, Ref]] = collections.defaultdict(dict)
        for uplink in topology.uplinks:
            for floating in uplink.floating_addresses:
                nat = rows.nat(
                    uplink.port.id, "dnat_and_snat", floating.fixed_ip_address
                )
                self._floating[floating.group_id][floating.ip_address] = nat
        # By part: a rule set's id, or a group's for the traffic among its members.
        self._grants: dict[str, list[Grant]] = collections.defaultdict(list)
        self._name_service: dict[str, Grant] = {}
        for grant in topology.grants:
            if grant.cause is Cause.NAME_SERVICE:
                self._name_service |= dict.fromkeys(grant.destination_addresses, grant)
            elif grant.destinations:
                self._grants[grant.rule_set_id or grant.sources[0]].append(grant)

    def _rows(self, part: str) -> Maker:
        return Maker(self._owner, Scope(self._topology.id, part), logs=self._logs)

    @functools.cached_property
    def sides(self) -> dict[str, dict[str, list[str]]]:
        """For each rule set in use, the groups that have each role in it."""
        sides: dict[str, dict[str, list[str]]] = {}
        for group in self._topology.groups:
            for id, role in rows.roles(group.provides, group.consumes):
                sides.setdefault(id, {}).setdefault(role, []).append(group.id)
        return sides

    @functools.cached_property
    def _servers_by_group(self) -> dict[str, list[str]]:
        servers = collections.defaultdict(list)
        for address, grant in sorted(self._name_service.items()):
            for id in grant.sources:
                servers[id].append(address)
        return dict(servers)

    def group(self, group: Group, members: Members) -> Iterator[Row]:
        """Its port group, and what its targets may do without a rule set."""
        make, holder = self._rows(group.id), port_group(group.id)
        yield make.named(holder, ports=list(members[group.id]))
        if self._logs:
            for direction in (FROM, TO):
                yield make.acl(holder, direction, "denied", "ip", Verdict.DENY)
        if servers := self._servers_by_group.get(group.id, []):
            terms = (dialled_match(self._name_service[ip], ip) for ip in servers)
            match = "(" + " || ".join(f"({term})" for term in terms) + ")"
            yield make.acl(holder, FROM, "names", match, Verdict.ALLOW)
        yield from self._granted(group.id)

    def rule_set(self, id: str, members: Members) -> Iterator[Row]:
        """A port group for each side, so that its ACLs do not grow with the groups."""
        make = self._rows(id)
        for role, group_ids in self.sides[id].items():
            ports = [port for group_id in group_ids for port in members[group_id]]
            yield make.named(rows.side(self._topology.id, id, role), ports=ports)
        yield from self._granted(id)

    def lease_renewals(self, ports: Iterable[RouterPort]) -> Iterator[Row]:
        """A target renews at the gateway of its subnet, whatever group it is in."""
        for port in ports:
            terms = [
                f"(ip4.src == {gateway.subnet.cidr} && ip4.dst == {gateway.ip_address})"
                for gateway in port.addresses
                if gateway.subnet.ip_version == 4
            ]
            if terms:
                make, switch = self._rows(port.id), rows.switch(port.network_id)
                match = f"({' || '.join(terms)}) && {DHCP_REQUEST}"
                row = make.acl(switch, FROM, "dhcp", match, Verdict.ALLOW_STATELESS)
                yield dataclasses.replace(row, ref=rows.renewal_acl(port.id))

    def name_servers(self) -> Iterator[Row]:
        """Lets the queries in to each name server that is inside.

        Its switch has the ACL, since the target at an address may be in any group.
        """
        make = self._rows(rows.NAME_SERVERS)
        fixed = {own.ip_address: own.fixed_ip_address for own in self._all_floating}
        for address, grant in self._name_service.items():
            inner, family = fixed.get(address, address), version(address)
            switch = self._switch_around(inner)
            if switch is None:
                continue
            clients = [port_group(id) for id in sorted(grant.sources)]
            if address in fixed:
                # Those that come from the router's own address are let in by the edge.
                clients = [floating_set(self._topology.id, family)]
            sources = braced(make.addresses(ref, family) for ref in clients)
            match = f"ip{family}.src == {sources} && {dialled_match(grant, inner)}"
            yield make.acl(switch, TO, address, match, Verdict.ALLOW, clients)

    def _switch_around(self, address: str) -> Ref | None:
        parsed = ipaddress.ip_address(address)
        if not any(parsed in ipaddress.ip_network(net) for net in self._topology.pools):
            return None
        for port in self._topology.interfaces:
            cidrs = (gateway.subnet.cidr for gateway in port.addresses)
            if any(parsed in ipaddress.ip_network(cidr) for cidr in cidrs):
                return rows.switch(port.network_id)
        return None

    def floating_sets(self) -> Iterator[Row]:
        """Of the edge. They exist even if empty, so that other parts can name them."""
        addresses = [ip for of_group in self._floating.values() for ip in of_group]
        for family in self._families:
            ref = floating_set(self._topology.id, family)
            own = of_family(addresses, family)
            yield self._rows(rows.EDGE).named(ref, addresses=own)

    def edge(self) -> Iterator[Row]:
        """Keeps the router's own addresses from passing for the outside's.

        A packet from inside to a floating address comes back from its sender's
        floating address, or else from the router's, and in that case was judged as
        it left. That is safe because no packet from a segment may have such a source.
        """
        make, uplinks = self._rows(rows.EDGE), self._topology.uplinks
        # Else the router would carry traffic from one segment to another.
        for uplink in uplinks:
            yield make.into_router(uplink, "all", "ip", Verdict.DENY)
        own = [uplink.port.addresses[0].ip_address for uplink in uplinks]
        for family in self._families:
            ip = f"ip{family}"
            floating = make.addresses(floating_set(self._topology.id, family), family)
            public = [*of_family(own, family), floating]
            ours = braced([*of_family(self._topology.pools, family), *public])
            forged, inward = f"{ip}.src == {ours}", f"({ip}.dst == {ours} || nd)"
            for uplink in uplinks:
                purpose = f"forged {ip}"
                yield make.into_router(uplink, purpose, forged, Verdict.NOT_OUTSIDE)
                yield make.into_router(uplink, ip, inward, Verdict.ALLOW_TO_ROUTER)
            if routers := of_family(own, family):
                purpose, match = f"router {ip}", f"{ip}.src == {braced(routers)}"
                for id, addresses in self._floating.items():
                    if id and of_family(addresses, family):
                        holder = port_group(id)
                        yield make.acl(holder, TO, purpose, match, Verdict.ALLOW)
        among_members = self._among_members()
        for address in self._all_floating:
            if traffic := among_members.get(address.group_id):
                yield from make.to_itself(address, traffic)

    def _among_members(self) -> dict[str | None, list[Traffic]]:
        """What the targets of each group may open to each other."""
        traffic: dict[str | None, list[Traffic]] = collections.defaultdict(list)
        for grant in sorted(self._topology.grants, key=lambda grant: grant.id):
            for id in set(grant.sources).intersection(grant.destinations):
                traffic[id] += grant.traffic
        return traffic

    def address_sets(self) -> Iterator[Row]:
        """Those of every group and rule set: all that they take from the edge."""
        for part in self._grants:
            yield from self._address_sets(part).values()

    def _ends(self, grant: Grant) -> tuple[End, End]:
        """Its sources and its destinations."""
        if grant.rule_set_id is None:
            itself = End(port_group(grant.sources[0]), grant.sources)
            return itself, itself
        near, far = rows.CONSUMERS, rows.PROVIDERS
        if grant.from_providers:
            near, far = far, near
        side = functools.partial(rows.side, self._topology.id, grant.rule_set_id)
        return End(side(near), grant.sources), End(side(far), grant.destinations)

    def _is_outside(self, end: End) -> bool:
        return end.ids[0] not in self._group_ids

    def _cidrs(self, end: End) -> list[str]:
        return [
            cidr
            for part in self._topology.outside
            if not part.external_policy_ids.isdisjoint(end.ids)
            for cidr in part.cidrs
        ]

    def _address_sets(self, part: str) -> dict[Ref, Row]:
        """An end has none for a family in which it has no address."""
        make, sets = self._rows(part), {}
        for grant in self._grants[part]:
            ends = self._ends(grant)
            externals = list(filter(self._is_outside, ends))
            for end in externals or ends:
                nats: dict[str, Ref] = {}
                for id in end.ids:
                    nats |= self._floating.get(id, {})
                addresses = self._cidrs(end) if externals else list(nats)
                for family in self._families:
                    if own := of_family(addresses, family):
                        ref = end.address_set(family, outside=bool(externals))
                        # Ahead of its NAT row, it could lead to its last holder.
                        needs = tuple(nats[ip] for ip in own if ip in nats)
                        row = make.named(ref, addresses=own)
                        sets[ref] = dataclasses.replace(row, needs=needs)
        return sets

    def _granted(self, part: str) -> Iterator[Row]:
        make, sets = self._rows(part), self._address_sets(part)
        yield from sets.values()
        for grant in self._grants[part]:
            sources, destinations = self._ends(grant)
            for family in self._families:
                render = GrantAcls(make, grant, family, sets)
                floating = floating_set(self._topology.id, family)
                if self._is_outside(sources):
                    yield from render.with_outside(destinations, TO, sources, floating)
                elif self._is_outside(destinations):
                    yield from render.with_outside(
                        sources, FROM, destinations, floating
                    )
                else:
                    yield from render.inside(sources, destinations)
