"""Renders a topology's grants as port groups, address sets and ACLs.

Matches hold only ids and addresses: one that does not parse fails open.
"""

import collections
import enum
import ipaddress
from collections.abc import Iterable, Iterator, Sequence

from gbp_lite import Traffic
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, port_group, switch
from gbp_lite.topology import Cause, Grant, Topology, Uplink

BASE_SCOPE = "base"
DENY_GROUP = port_group("deny")

_FROM, _TO = "from-lport", "to-lport"


class _Verdict(enum.Enum):
    """A priority and an action. The higher priority wins."""

    DENY = 1001, "drop"
    ALLOW_OUTSIDE = 1002, "allow-related"
    ALLOW_TO_ROUTER = 1002, "allow"
    NOT_OUTSIDE = 1003, "drop"
    ALLOW = 1004, "allow-related"
    ALLOW_STATELESS = 1004, "allow"


def version(address_or_cidr: str) -> int:
    """4 or 6."""
    return 6 if ":" in address_or_cidr else 4


def floating_set(topology: Topology, family: int) -> Ref:
    """There is one only if the router has floating addresses of that family."""
    return Ref("Address_Set", f"{topology.id} floating {family}")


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


class _Rows:
    def __init__(self, owner: str, scope: str) -> None:
        self._owner = owner
        self._scope = scope

    def name(self, ref: Ref) -> str:
        return f"{self._owner}_{ref.key}".replace("-", "_").replace(" ", "_")

    def named(self, ref: Ref, **columns: object) -> Row:
        return Row(ref, self._scope, {"name": self.name(ref), **columns})

    def acl(
        self, holder: Ref, direction: str, purpose: str, match: str, verdict: _Verdict
    ) -> Row:
        """``purpose`` tells it from the holder's others."""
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
        )

    def into_router(
        self, uplink: Uplink, purpose: str, match: str, verdict: _Verdict
    ) -> Row:
        id, segment = uplink.port.id, switch(uplink.port.network_id)
        match = f'outport == "{id}" && {match}'
        return self.acl(segment, _TO, f"{id} {purpose}", match, verdict)


def default_deny(owner: str) -> Iterator[Row]:
    """The port group that every target is in, whose ACLs drop all but ARP."""
    rows = _Rows(owner, BASE_SCOPE)
    yield rows.named(DENY_GROUP)
    for direction in (_FROM, _TO):
        yield rows.acl(DENY_GROUP, direction, "all", "1", _Verdict.DENY)
        yield rows.acl(DENY_GROUP, direction, "arp", "arp", _Verdict.ALLOW_STATELESS)
    # Port security lets a neighbour use these, and a default route covers them.
    on_link = "(ip4.src == 0.0.0.0 || ip6.src == {::, fe80::/10})"
    yield rows.acl(DENY_GROUP, _TO, "on link", on_link, _Verdict.NOT_OUTSIDE)


def of_topology(owner: str, topology: Topology) -> Iterator[Row]:
    """One L3 policy's port groups, address sets and ACLs."""
    rows = _Rows(owner, topology.id)
    yield from (rows.named(port_group(group.id)) for group in topology.groups)
    # Else the router would carry traffic from one segment to another.
    for uplink in topology.uplinks:
        yield rows.into_router(uplink, "all", "ip", _Verdict.DENY)
    for family in sorted(set(map(version, topology.pools))):
        yield from _Family(rows, topology, family).render()


class _Family:
    """One IP version's filters."""

    def __init__(self, rows: _Rows, topology: Topology, family: int) -> None:
        self._rows = rows
        self._topology = topology
        self._family = family
        self._ip = f"ip{family}"
        self._translated = [
            floating
            for uplink in topology.uplinks
            for floating in uplink.floating_addresses
            if version(floating.ip_address) == family
        ]
        # What stands for each end in a match. northd keeps the groups' own sets.
        self._fixed = {
            group.id: f"${rows.name(port_group(group.id))}_ip{family}"
            for group in topology.groups
        }
        self._floating: dict[str, str] = {}
        self._outside: dict[str, str] = {}

    def _own(self, addresses: Iterable[str]) -> list[str]:
        return [address for address in addresses if version(address) == self._family]

    def render(self) -> Iterator[Row]:
        yield from self._address_sets()
        yield from self._edge()
        if self._family == 4:
            yield from self._dhcp()
        for grant in self._topology.grants:
            if grant.cause is Cause.NAME_SERVICE:
                yield from self._to_addresses(grant)
            elif grant.destinations:
                yield from self._leaving(grant)
                yield from self._arriving(grant)

    def _address_sets(self) -> Iterator[Row]:
        topology, by_group = self._topology, collections.defaultdict(list)
        for floating in self._translated:
            if floating.group_id:
                by_group[floating.group_id].append(floating.ip_address)
        outside = {
            external.id: self._own(topology.cidrs_of(external.id))
            for external in topology.external_policies
        }
        for names, ends in ((self._floating, by_group), (self._outside, outside)):
            for id, addresses in ends.items():
                if addresses:
                    ref = Ref("Address_Set", f"{topology.id} {id} {self._family}")
                    names[id] = f"${self._rows.name(ref)}"
                    yield self._rows.named(ref, addresses=addresses)
        if public := [floating.ip_address for floating in self._translated]:
            yield self._rows.named(
                floating_set(topology, self._family), addresses=public
            )

    def _edge(self) -> Iterator[Row]:
        """Keeps the router's own addresses from passing for the outside's.

        A packet from inside to a floating address comes back from one of the
        router's, so it is judged as it leaves its sender. That is safe because no
        packet from a segment may have such a source.
        """
        acl, ip, uplinks = self._rows.acl, self._ip, self._topology.uplinks
        floating = f"${self._rows.name(floating_set(self._topology, self._family))}"
        public = self._own(uplink.port.addresses[0].ip_address for uplink in uplinks)
        if self._translated:
            public.append(floating)
        ours = _braced([*self._own(self._topology.pools), *public])
        forged, inward = f"{ip}.src == {ours}", f"({ip}.dst == {ours} || nd)"
        into_router = self._rows.into_router
        for uplink in uplinks:
            yield into_router(uplink, f"forged {ip}", forged, _Verdict.NOT_OUTSIDE)
            yield into_router(uplink, ip, inward, _Verdict.ALLOW_TO_ROUTER)
        if not self._translated:
            return
        purpose = f"floating {ip}"
        for id in self._fixed:
            match = f"{ip}.dst == {floating}"
            yield acl(port_group(id), _FROM, purpose, match, _Verdict.NOT_OUTSIDE)
        for id in self._floating:
            match = f"{ip}.src == {_braced(public)}"
            yield acl(port_group(id), _TO, purpose, match, _Verdict.ALLOW)

    def _dhcp(self) -> Iterator[Row]:
        for group in self._topology.groups:
            gateways = self._own(
                subnet.gateway_ip for subnet in group.subnets if subnet.gateway_ip
            )
            servers = _braced(["255.255.255.255", *gateways])
            match = f"ip4.dst == {servers} && udp.src == 68 && udp.dst == 67"
            yield self._rows.acl(
                port_group(group.id), _FROM, "dhcp", match, _Verdict.ALLOW_STATELESS
            )

    def _to_addresses(self, grant: Grant) -> Iterator[Row]:
        acl, ip = self._rows.acl, self._ip
        for address in self._own(grant.destination_addresses):
            match = f"{ip}.dst == {address}{_traffic(grant.traffic, self._family)}"
            for id in grant.sources:
                yield acl(port_group(id), _FROM, address, match, _Verdict.ALLOW)
            if host := self._group_around(address):
                sources = _braced(sorted(self._fixed[id] for id in grant.sources))
                match = f"{ip}.src == {sources} && {match}"
                yield acl(port_group(host), _TO, address, match, _Verdict.ALLOW)

    def _group_around(self, address: str) -> str | None:
        parsed = ipaddress.ip_address(address)
        for group in self._topology.groups:
            if any(parsed in ipaddress.ip_network(net.cidr) for net in group.subnets):
                return group.id
        return None

    def _leaving(self, grant: Grant) -> Iterator[Row]:
        """A sender may dial a group's floating addresses as well as its fixed ones."""
        floating = [
            self._floating[id] for id in grant.destinations if id in self._floating
        ]
        return self._at(grant, grant.sources, _FROM, grant.destinations, floating)

    def _arriving(self, grant: Grant) -> Iterator[Row]:
        return self._at(grant, grant.destinations, _TO, grant.sources, [])

    def _at(
        self,
        grant: Grant,
        near: Sequence[str],
        direction: str,
        far: Sequence[str],
        more_sets: Sequence[str],
    ) -> Iterator[Row]:
        """One ACL for each group on the near side, which names all of the far side."""
        if far[0] in self._fixed:
            sets, verdict = [self._fixed[id] for id in far], _Verdict.ALLOW
        else:
            # An external policy may have no address of this family.
            sets = [self._outside[id] for id in far if id in self._outside]
            verdict = _Verdict.ALLOW_OUTSIDE
        if not sets or near[0] not in self._fixed:
            return
        field = "dst" if direction == _FROM else "src"
        addresses = _braced(sorted([*sets, *more_sets]))
        match = (
            f"{self._ip}.{field} == {addresses}{_traffic(grant.traffic, self._family)}"
        )
        for id in near:
            purpose = f"{grant.id} {self._ip}"
            yield self._rows.acl(port_group(id), direction, purpose, match, verdict)
