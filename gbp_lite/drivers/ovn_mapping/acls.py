"""Renders a topology's grants as port groups, address sets and ACLs.

Matches hold only ids and addresses: one that does not parse fails open.
"""

import collections
import dataclasses
import enum
import functools
import ipaddress
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gbp_lite import Traffic
from gbp_lite.drivers.ovn_mapping import rows
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, Scope, port_group, switch
from gbp_lite.topology import Cause, Grant, Group, Topology, Uplink

DENY_GROUP = port_group("deny")

_BASE = Scope("base")
_FROM, _TO = "from-lport", "to-lport"

#: The ports of each group's targets.
Members = Mapping[str, Sequence[Ref]]


class _Verdict(enum.Enum):
    """A priority and an action. The higher priority wins."""

    DENY = 1001, "drop"
    ALLOW_OUTSIDE = 1002, "allow-related"
    ALLOW_TO_ROUTER = 1002, "allow"
    NOT_OUTSIDE = 1003, "drop"
    ALLOW = 1004, "allow-related"
    ALLOW_STATELESS = 1004, "allow"


class _End(NamedTuple):
    """The sources or the destinations of a grant."""

    #: Has a row only if they are groups.
    port_group: Ref
    ids: Sequence[str]

    def address_set(self, family: int, *, outside: bool) -> Ref:
        """The external policies' addresses, or else the groups' floating ones."""
        kind = "outside" if outside else "floating"
        return Ref("Address_Set", f"{self.port_group.key} {kind} {family}")


def version(address_or_cidr: str) -> int:
    """4 or 6."""
    return 6 if ":" in address_or_cidr else 4


def floating_set(l3_policy_id: str, family: int) -> Ref:
    """All of a router's floating addresses. Each family of its pools has one."""
    return Ref("Address_Set", f"{l3_policy_id} floating {family}")


def _of_family(addresses: Iterable[str], family: int) -> list[str]:
    return [address for address in addresses if version(address) == family]


def _traffic(entries: Iterable[Traffic], family: int) -> str:
    """Nothing for any, else a condition to append."""
    terms = []
    for entry in entries:
        if entry.protocol is None:
            return ""
        if entry.ports:
            low, high = entry.ports
            terms.append(f"({low} <= {entry.protocol}.dst <= {high})")
        elif entry.protocol.isdigit():
            terms.append(f"ip.proto == {entry.protocol}")
        elif entry.protocol == "icmp":
            terms.append(f"icmp{family}")
        else:
            terms.append(entry.protocol)
    return f" && ({' || '.join(terms)})"


def _braced(terms: Iterable[str]) -> str:
    return "{" + ", ".join(terms) + "}"


def _dialled(grant: Grant, address: str) -> str:
    family = version(address)
    return f"ip{family}.dst == {address}{_traffic(grant.traffic, family)}"


class _Rows:
    """Makes the rows of one scope."""

    def __init__(self, owner: str, scope: Scope) -> None:
        self._owner = owner
        self._scope = scope

    def name(self, ref: Ref) -> str:
        return f"{self._owner}_{ref.key}".replace("-", "_").replace(" ", "_")

    def addresses(self, ref: Ref, family: int) -> str:
        """What stands for a set in a match. northd keeps one for each port group."""
        suffix = f"_ip{family}" if ref.table == "Port_Group" else ""
        return f"${self.name(ref)}{suffix}"

    def named(self, ref: Ref, **columns: object) -> Row:
        return Row(ref, self._scope, {"name": self.name(ref), **columns})

    def acl(
        self,
        holder: Ref,
        direction: str,
        purpose: str,
        match: str,
        verdict: _Verdict,
        needs: Iterable[Ref] = (),
    ) -> Row:
        """``purpose`` tells it from the holder's others.

        :param needs: the rows of other scopes that ``match`` names.
        """
        if holder.table == "Port_Group":
            port = "inport" if direction == _FROM else "outport"
            match = f"{port} == @{self.name(holder)} && {match}"
        priority, action = verdict.value
        return Row(
            Ref("ACL", f"{holder.key} {direction} {purpose}"),
            self._scope,
            {
                "direction": direction,
                "priority": priority,
                "match": match,
                "action": action,
            },
            (holder, "acls"),
            needs=tuple(needs),
        )

    def into_router(
        self, uplink: Uplink, purpose: str, match: str, verdict: _Verdict
    ) -> Row:
        id, segment = uplink.port.id, switch(uplink.port.network_id)
        match = f'outport == "{id}" && {match}'
        return self.acl(segment, _TO, f"{id} {purpose}", match, verdict)


def default_deny(owner: str, all_ports: list[Ref] | None) -> Iterator[Row]:
    """The port group that every target is in, whose ACLs drop all but ARP.

    :param all_ports: None to leave it the ports that it has.
    """
    make = _Rows(owner, _BASE)
    if all_ports is None:
        yield make.named(DENY_GROUP)
    else:
        yield make.named(DENY_GROUP, ports=all_ports)
    for direction in (_FROM, _TO):
        yield make.acl(DENY_GROUP, direction, "all", "1", _Verdict.DENY)
        yield make.acl(DENY_GROUP, direction, "arp", "arp", _Verdict.ALLOW_STATELESS)
    # Port security lets a neighbour use these, and a default route covers them.
    on_link = "(ip4.src == 0.0.0.0 || ip6.src == {::, fe80::/10})"
    yield make.acl(DENY_GROUP, _TO, "on link", on_link, _Verdict.NOT_OUTSIDE)


class Filters:
    """One L3 policy's filters, part by part. In each, a row follows what it names."""

    def __init__(self, owner: str, topology: Topology) -> None:
        self._owner = owner
        self._topology = topology
        self._families = sorted(set(map(version, topology.pools)))
        self._group_ids = {group.id for group in topology.groups}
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

    def _rows(self, part: str) -> _Rows:
        return _Rows(self._owner, Scope(self._topology.id, part))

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
        if 4 in self._families:
            gateways = (subnet.gateway_ip for subnet in group.subnets)
            servers = ["255.255.255.255", *_of_family(filter(None, gateways), 4)]
            match = f"ip4.dst == {_braced(servers)} && udp.src == 68 && udp.dst == 67"
            yield make.acl(holder, _FROM, "dhcp", match, _Verdict.ALLOW_STATELESS)
        if servers := self._servers_by_group.get(group.id, []):
            terms = (_dialled(self._name_service[ip], ip) for ip in servers)
            match = "(" + " || ".join(f"({term})" for term in terms) + ")"
            yield make.acl(holder, _FROM, "names", match, _Verdict.ALLOW)
        yield from self._granted(group.id)

    def rule_set(self, id: str, members: Members) -> Iterator[Row]:
        """A port group for each side, so that its ACLs do not grow with the groups."""
        make = self._rows(id)
        for role, group_ids in self.sides[id].items():
            ports = [port for group_id in group_ids for port in members[group_id]]
            yield make.named(rows.side(self._topology.id, id, role), ports=ports)
        yield from self._granted(id)

    def name_servers(self) -> Iterator[Row]:
        """Lets the queries in to each name server that is in a group."""
        make = self._rows(rows.NAME_SERVERS)
        for address, grant in self._name_service.items():
            if host := self._group_around(address):
                family = version(address)
                clients = [port_group(id) for id in sorted(grant.sources)]
                sources = _braced(make.addresses(ref, family) for ref in clients)
                match = f"ip{family}.src == {sources} && {_dialled(grant, address)}"
                yield make.acl(host, _TO, address, match, _Verdict.ALLOW, clients)

    def _group_around(self, address: str) -> Ref | None:
        parsed = ipaddress.ip_address(address)
        if not any(parsed in ipaddress.ip_network(net) for net in self._topology.pools):
            return None
        for group in self._topology.groups:
            if any(parsed in ipaddress.ip_network(net.cidr) for net in group.subnets):
                return port_group(group.id)
        return None

    def floating_sets(self) -> Iterator[Row]:
        """Of the edge. They exist even if empty, so that other parts can name them."""
        addresses = [ip for of_group in self._floating.values() for ip in of_group]
        for family in self._families:
            ref = floating_set(self._topology.id, family)
            own = _of_family(addresses, family)
            yield self._rows(rows.EDGE).named(ref, addresses=own)

    def edge(self) -> Iterator[Row]:
        """Keeps the router's own addresses from passing for the outside's.

        A packet from inside to a floating address comes back from one of the
        router's, so it is judged as it leaves its sender. That is safe because no
        packet from a segment may have such a source.
        """
        make, uplinks = self._rows(rows.EDGE), self._topology.uplinks
        # Else the router would carry traffic from one segment to another.
        for uplink in uplinks:
            yield make.into_router(uplink, "all", "ip", _Verdict.DENY)
        own = [uplink.port.addresses[0].ip_address for uplink in uplinks]
        for family in self._families:
            ip = f"ip{family}"
            floating = make.addresses(floating_set(self._topology.id, family), family)
            public = [*_of_family(own, family), floating]
            ours = _braced([*_of_family(self._topology.pools, family), *public])
            forged, inward = f"{ip}.src == {ours}", f"({ip}.dst == {ours} || nd)"
            for uplink in uplinks:
                purpose = f"forged {ip}"
                yield make.into_router(uplink, purpose, forged, _Verdict.NOT_OUTSIDE)
                yield make.into_router(uplink, ip, inward, _Verdict.ALLOW_TO_ROUTER)
            purpose, match = f"floating {ip}", f"{ip}.src == {_braced(public)}"
            for id, addresses in self._floating.items():
                if id and _of_family(addresses, family):
                    yield make.acl(port_group(id), _TO, purpose, match, _Verdict.ALLOW)

    def address_sets(self) -> Iterator[Row]:
        """Those of every group and rule set: all that they take from the edge."""
        for part in self._grants:
            yield from self._address_sets(part).values()

    def _ends(self, grant: Grant) -> tuple[_End, _End]:
        """Its sources and its destinations."""
        if grant.rule_set_id is None:
            itself = _End(port_group(grant.sources[0]), grant.sources)
            return itself, itself
        near, far = rows.CONSUMERS, rows.PROVIDERS
        if grant.from_providers:
            near, far = far, near
        side = functools.partial(rows.side, self._topology.id, grant.rule_set_id)
        return _End(side(near), grant.sources), _End(side(far), grant.destinations)

    def _is_outside(self, end: _End) -> bool:
        return end.ids[0] not in self._group_ids

    def _cidrs(self, end: _End) -> list[str]:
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
            sources, destinations = self._ends(grant)
            outside = self._is_outside(sources) or self._is_outside(destinations)
            end = sources if self._is_outside(sources) else destinations
            nats: dict[str, Ref] = {}
            for id in end.ids:
                nats |= self._floating.get(id, {})
            addresses = self._cidrs(end) if outside else list(nats)
            for family in self._families:
                if own := _of_family(addresses, family):
                    ref = end.address_set(family, outside=outside)
                    # Ahead of its NAT row, an address could lead to its last holder.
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
                render = _GrantAcls(make, grant, family, sets)
                if self._is_outside(sources):
                    yield from render.inward(sources, destinations)
                elif self._is_outside(destinations):
                    floating = floating_set(self._topology.id, family)
                    yield from render.outward(sources, destinations, floating)
                else:
                    yield from render.inside(sources, destinations)


@dataclasses.dataclass(frozen=True)
class _GrantAcls:
    """One grant in one IP version: an ACL at each end that is made of groups."""

    make: _Rows
    grant: Grant
    family: int
    address_sets: Mapping[Ref, Row]

    def _acl(
        self, near: _End, direction: str, far: Sequence[Ref], verdict: _Verdict
    ) -> Row:
        ip, field = f"ip{self.family}", "dst" if direction == _FROM else "src"
        sets = _braced(self.make.addresses(ref, self.family) for ref in far)
        match = f"{ip}.{field} == {sets}{_traffic(self.grant.traffic, self.family)}"
        purpose = f"{self.grant.id} {ip}"
        return self.make.acl(near.port_group, direction, purpose, match, verdict)

    def inside(self, sources: _End, destinations: _End) -> Iterator[Row]:
        # A sender may dial a group's floating addresses as well as its fixed ones.
        dialled = [destinations.port_group]
        floating = destinations.address_set(self.family, outside=False)
        if floating in self.address_sets:
            dialled.append(floating)
        yield self._acl(sources, _FROM, dialled, _Verdict.ALLOW)
        yield self._acl(destinations, _TO, [sources.port_group], _Verdict.ALLOW)

    def inward(self, sources: _End, destinations: _End) -> Iterator[Row]:
        outside = sources.address_set(self.family, outside=True)
        if outside in self.address_sets:
            yield self._acl(destinations, _TO, [outside], _Verdict.ALLOW_OUTSIDE)

    def outward(
        self, sources: _End, destinations: _End, floating: Ref
    ) -> Iterator[Row]:
        outside = destinations.address_set(self.family, outside=True)
        if outside not in self.address_sets:
            return
        # The router's floating addresses lie among the outside's, but lead inside.
        ip = f"ip{self.family}"
        match = f"{ip}.dst == {self.make.addresses(floating, self.family)}"
        yield self.make.acl(
            sources.port_group,
            _FROM,
            f"floating {ip}",
            match,
            _Verdict.NOT_OUTSIDE,
            needs=[floating],
        )
        yield self._acl(sources, _FROM, [outside], _Verdict.ALLOW_OUTSIDE)
