"""Renders who may reach whom as port groups, address sets and ACLs.

Matches hold only ids and addresses: one that does not parse fails open.
"""

import collections
import enum
import ipaddress
from collections.abc import Iterable, Iterator

from gbp_lite import Traffic
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, port_group, switch
from gbp_lite.drivers.ovn_mapping.site import Site, Uplink, version

BASE_SCOPE = "base"
DENY_GROUP = port_group("deny")

_FROM, _TO = "from-lport", "to-lport"
_NAME_SERVICE = "(udp.dst == 53 || tcp.dst == 53)"


class _Verdict(enum.Enum):
    """A priority and an action. The higher priority wins."""

    DENY = 1001, "drop"
    ALLOW_OUTSIDE = 1002, "allow-related"
    ALLOW_TO_ROUTER = 1002, "allow"
    NOT_OUTSIDE = 1003, "drop"
    ALLOW = 1004, "allow-related"
    ALLOW_STATELESS = 1004, "allow"


def floating_set(site: Site, family: int) -> Ref:
    """There is one only if the site has floating addresses of that family."""
    return Ref("Address_Set", f"{site.id} floating {family}")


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
        id, segment = uplink.port["id"], switch(uplink.port["network_id"])
        match = f'outport == "{id}" && {match}'
        return self.acl(segment, _TO, f"{id} {purpose}", match, verdict)


def default_deny(owner: str) -> Iterator[Row]:
    rows = _Rows(owner, BASE_SCOPE)
    yield rows.named(DENY_GROUP)
    for direction in (_FROM, _TO):
        yield rows.acl(DENY_GROUP, direction, "all", "1", _Verdict.DENY)
        yield rows.acl(DENY_GROUP, direction, "arp", "arp", _Verdict.ALLOW_STATELESS)
    # Port security lets a neighbour use these, and a default route covers them.
    on_link = "(ip4.src == 0.0.0.0 || ip6.src == {::, fe80::/10})"
    yield rows.acl(DENY_GROUP, _TO, "on link", on_link, _Verdict.NOT_OUTSIDE)


def of_site(owner: str, site: Site) -> Iterator[Row]:
    rows = _Rows(owner, site.id)
    yield from (rows.named(port_group(id)) for id in site.groups)
    # Else the router would carry traffic from one segment to another.
    for uplink in site.uplinks:
        yield rows.into_router(uplink, "all", "ip", _Verdict.DENY)
    for family in sorted(set(map(version, site.pool))):
        yield from _Family(rows, site, family).render()


class _Family:
    """One IP version's filters."""

    def __init__(self, rows: _Rows, site: Site, family: int) -> None:
        self._rows = rows
        self._site = site
        self._family = family
        self._ip = f"ip{family}"
        # What stands for each end in a match. northd keeps the groups' own sets.
        self._fixed = {
            id: f"${rows.name(port_group(id))}_ip{family}" for id in site.groups
        }
        self._floating: dict[str, str] = {}
        self._outside: dict[str, str] = {}

    def _own(self, addresses: Iterable[str]) -> list[str]:
        return [one for one in addresses if version(one) == self._family]

    def render(self) -> Iterator[Row]:
        yield from self._address_sets()
        yield from self._edge()
        if self._family == 4:
            yield from self._dhcp()
        yield from self._name_service()
        for id in self._site.groups:
            yield from self._flow(id, id, "")
        for flow in self._site.reach.flows:
            traffic = _traffic(flow.traffic, self._family)
            yield from self._flow(flow.source, flow.destination, traffic)

    def _address_sets(self) -> Iterator[Row]:
        site, floating = self._site, collections.defaultdict(list)
        for address in self._own(site.floating):
            floating[site.floating[address]].append(address)
        for names, ends in (
            (self._floating, floating),
            (self._outside, site.reach.outside),
        ):
            for id, addresses in ends.items():
                if own := self._own(addresses):
                    ref = Ref("Address_Set", f"{site.id} {id} {self._family}")
                    names[id] = f"${self._rows.name(ref)}"
                    yield self._rows.named(ref, addresses=own)
        if floating:
            yield self._rows.named(
                floating_set(site, self._family), addresses=self._own(site.floating)
            )

    def _edge(self) -> Iterator[Row]:
        """Keeps the router's own addresses from passing for the outside's.

        A packet from inside to a floating address comes back from one of the
        router's, so it is judged as it leaves its sender. That is safe because no
        packet from a segment may have such a source.
        """
        acl, ip = self._rows.acl, self._ip
        floating = f"${self._rows.name(floating_set(self._site, self._family))}"
        public = self._own(uplink.address for uplink in self._site.uplinks)
        public += [floating] if self._floating else []
        ours = _braced([*self._own(self._site.pool), *public])
        forged, inward = f"{ip}.src == {ours}", f"({ip}.dst == {ours} || nd)"
        into_router = self._rows.into_router
        for uplink in self._site.uplinks:
            yield into_router(uplink, f"forged {ip}", forged, _Verdict.NOT_OUTSIDE)
            yield into_router(uplink, ip, inward, _Verdict.ALLOW_TO_ROUTER)
        purpose = f"floating {ip}"
        for id in self._site.groups if self._floating else ():
            match = f"{ip}.dst == {floating}"
            yield acl(port_group(id), _FROM, purpose, match, _Verdict.NOT_OUTSIDE)
        for id in self._floating:
            match = f"{ip}.src == {_braced(public)}"
            yield acl(port_group(id), _TO, purpose, match, _Verdict.ALLOW)

    def _dhcp(self) -> Iterator[Row]:
        for id, subnets in self._site.groups.items():
            gateways = self._own(one["gateway_ip"] for one in subnets)
            servers = _braced(["255.255.255.255", *gateways])
            match = f"ip4.dst == {servers} && udp.src == 68 && udp.dst == 67"
            yield self._rows.acl(
                port_group(id), _FROM, "dhcp", match, _Verdict.ALLOW_STATELESS
            )

    def _name_service(self) -> Iterator[Row]:
        acl, ip = self._rows.acl, self._ip
        askers = collections.defaultdict(set)
        for id, subnets in self._site.groups.items():
            for subnet in subnets:
                for server in self._own(subnet["dns_nameservers"]):
                    askers[server].add(id)
        for server, ids in askers.items():
            match = f"{ip}.dst == {server} && {_NAME_SERVICE}"
            for id in ids:
                yield acl(port_group(id), _FROM, server, match, _Verdict.ALLOW)
            if host := self._group_around(server):
                sources = _braced(sorted(self._fixed[id] for id in ids))
                match = f"{ip}.src == {sources} && {match}"
                yield acl(port_group(host), _TO, server, match, _Verdict.ALLOW)

    def _group_around(self, address: str) -> str | None:
        parsed = ipaddress.ip_address(address)
        for id, subnets in self._site.groups.items():
            if any(parsed in ipaddress.ip_network(one["cidr"]) for one in subnets):
                return id
        return None

    def _flow(self, source: str, destination: str, traffic: str) -> Iterator[Row]:
        """One ACL at each end that is a group."""
        for near, far, direction, field in (
            (source, destination, _FROM, "dst"),
            (destination, source, _TO, "src"),
        ):
            if near not in self._fixed:
                continue
            if far in self._outside:
                addresses, verdict = self._outside[far], _Verdict.ALLOW_OUTSIDE
            elif far in self._floating and direction == _FROM:
                addresses = _braced([self._fixed[far], self._floating[far]])
                verdict = _Verdict.ALLOW
            elif far in self._fixed:
                addresses, verdict = self._fixed[far], _Verdict.ALLOW
            else:
                continue  # An external policy with no address of this family.
            match = f"{self._ip}.{field} == {addresses}{traffic}"
            yield self._rows.acl(
                port_group(near), direction, f"{far} {self._ip}", match, verdict
            )
