"""Words ACLs and the sets that they name.

Matches hold only ids and addresses: one that does not parse fails open.
"""

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gbp_lite import Traffic
from gbp_lite.drivers.ovn_mapping import denials
from gbp_lite.drivers.ovn_mapping.rows import (
    Ref,
    Row,
    Scope,
    port_group,
    switch,
    uplink_name,
)
from gbp_lite.topology import FloatingAddress, Grant, Uplink

DENY_GROUP = port_group("deny")

_BASE = Scope("base")
_METER, _BAND = Ref("Meter", "denials"), Ref("Meter_Band", "denials")
FROM, TO = "from-lport", "to-lport"
# Without SYN, or with ACK.
_NOT_OPENING = "(tcp.flags[1] == 0 || tcp.flags[4] == 1)"
DHCP_REQUEST = "udp.src == 68 && udp.dst == 67"


class Verdict(enum.Enum):
    """A priority and an action. The higher priority wins."""

    #: Below the groups' own drops, which are there only to be logged.
    DENY_UNLOGGED = 1000, "drop"
    DENY = 1001, "drop"
    ALLOW_OUTSIDE = 1002, "allow-related"
    ALLOW_TO_ROUTER = 1002, "allow"
    NOT_OUTSIDE = 1003, "drop"
    ALLOW = 1004, "allow-related"
    ALLOW_STATELESS = 1004, "allow"
    ALLOW_UNTRACKED = 1005, "allow-stateless"


class End(NamedTuple):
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


def of_family(addresses: Iterable[str], family: int) -> list[str]:
    """Those of this IP version."""
    return [address for address in addresses if version(address) == family]


def _traffic(
    entries: Sequence[Traffic], family: int, *, with_replies: bool = False
) -> str:
    """Nothing for any, else a condition to append."""
    terms = []
    for entry in entries:
        if entry.protocol is None:
            return ""
        if entry.ports:
            low, high = entry.ports
            terms.append(f"({low} <= {entry.protocol}.dst <= {high})")
            if with_replies:
                # Only TCP shows whether a packet from such a port is really a reply.
                flags = f" && {_NOT_OPENING}" if entry.protocol == "tcp" else ""
                terms.append(f"({low} <= {entry.protocol}.src <= {high}{flags})")
        elif entry.protocol.isdigit():
            terms.append(f"ip.proto == {entry.protocol}")
        elif entry.protocol == "icmp":
            terms.append(f"icmp{family}")
        else:
            terms.append(entry.protocol)
    if any(entry.ports and entry.protocol == "udp" for entry in entries):
        # The userspace datapath judges each fragment, and only the first has ports.
        # Its tracker passes on none of a datagram's fragments unless all get by.
        terms.append("ip.later_frag")
    return f" && ({' || '.join(terms)})"


def braced(terms: Iterable[str]) -> str:
    """The terms as a set in a match."""
    return "{" + ", ".join(terms) + "}"


def dialled_match(grant: Grant, address: str) -> str:
    """The match for a grant's traffic to one address."""
    family = version(address)
    return f"ip{family}.dst == {address}{_traffic(grant.traffic, family)}"


class Maker:
    """Makes the rows of one scope.

    :param logs: whether its drops at targets' ports are logged. It must be of an L3
        policy then.
    """

    def __init__(self, owner: str, scope: Scope, *, logs: bool = False) -> None:
        self._owner = owner
        self._scope = scope
        self._logs = logs

    def name(self, ref: Ref) -> str:
        """A port group's or an address set's name in OVN."""
        return f"{self._owner}_{ref.key}".replace("-", "_").replace(" ", "_")

    def addresses(self, ref: Ref, family: int) -> str:
        """What stands for a set in a match. northd keeps one for each port group."""
        suffix = f"_ip{family}" if ref.table == "Port_Group" else ""
        return f"${self.name(ref)}{suffix}"

    def named(self, ref: Ref, **columns: object) -> Row:
        """A port group or an address set."""
        return Row(ref, self._scope, {"name": self.name(ref), **columns})

    def acl(
        self,
        holder: Ref,
        direction: str,
        purpose: str,
        match: str,
        verdict: Verdict,
        needs: Iterable[Ref] = (),
    ) -> Row:
        """``purpose`` tells it from the holder's others.

        :param needs: the rows of other scopes that ``match`` names.
        """
        if holder.table == "Port_Group":
            port = "inport" if direction == FROM else "outport"
            match = f"{port} == @{self.name(holder)} && {match}"
        priority, action = verdict.value
        logging: dict[str, object] = {"log": False}
        logging |= {"name": [], "severity": [], "meter": []}
        if self._logs and action == "drop" and holder.table == "Port_Group":
            name, meter = denials.acl_name(self._scope.id), self.name(_METER)
            logging = {
                "log": True,
                "name": [name],
                "severity": ["info"],
                "meter": [meter],
            }
        return Row(
            Ref("ACL", f"{holder.key} {direction} {purpose}"),
            self._scope,
            {
                "direction": direction,
                "priority": priority,
                "match": match,
                "action": action,
                "options": {},
                **logging,
            },
            (holder, "acls"),
            needs=tuple(needs),
        )

    def to_itself(
        self, floating: FloatingAddress, traffic: Sequence[Traffic]
    ) -> Iterator[Row]:
        """Lets a target dial its own floating address.

        It goes untracked. The userspace tracker would take the packet that comes
        back for the one that left, and then drop the answer.
        """
        inner, outer = floating.fixed_ip_address, floating.ip_address
        holder, family = port_group(str(floating.group_id)), version(outer)
        ip, condition = f"ip{family}", _traffic(traffic, family, with_replies=True)
        for direction, source, to in ((FROM, inner, outer), (TO, outer, inner)):
            match = f"{ip}.src == {source} && {ip}.dst == {to}{condition}"
            yield self.acl(holder, direction, outer, match, Verdict.ALLOW_UNTRACKED)

    def into_router(
        self, uplink: Uplink, purpose: str, match: str, verdict: Verdict
    ) -> Row:
        """An ACL on what a segment sends to the router."""
        id, segment = uplink.port.id, switch(uplink.port.network_id)
        match = f'outport == "{uplink_name(uplink.port)}" && {match}'
        return self.acl(segment, TO, f"{id} {purpose}", match, verdict)


def meter(owner: str, packets_a_second: int) -> Iterator[Row]:
    """What limits the log. It is fair, so each ACL has that many of its own."""
    band = {"action": "drop", "rate": packets_a_second, "burst_size": packets_a_second}
    yield Row(_BAND, _BASE, band)
    yield Maker(owner, _BASE).named(_METER, unit="pktps", bands=[_BAND], fair=[True])


def default_deny(
    owner: str, all_ports: list[Ref] | None, *, logs: bool
) -> Iterator[Row]:
    """The port group that every target is in, whose ACLs drop all but ARP and DHCP.

    :param all_ports: None to leave it the ports that it has.
    """
    make = Maker(owner, _BASE)
    if all_ports is None:
        yield make.named(DENY_GROUP)
    else:
        yield make.named(DENY_GROUP, ports=all_ports)
    deny = Verdict.DENY_UNLOGGED if logs else Verdict.DENY
    for direction in (FROM, TO):
        yield make.acl(DENY_GROUP, direction, "all", "1", deny)
        yield make.acl(DENY_GROUP, direction, "arp", "arp", Verdict.ALLOW_STATELESS)
    discovery = f"ip4.dst == 255.255.255.255 && {DHCP_REQUEST}"
    yield make.acl(DENY_GROUP, FROM, "dhcp", discovery, Verdict.ALLOW_STATELESS)
    # Port security lets a neighbour use these, and a default route covers them.
    on_link = "(ip4.src == 0.0.0.0 || ip6.src == {::, fe80::/10})"
    yield make.acl(DENY_GROUP, TO, "on link", on_link, Verdict.NOT_OUTSIDE)


@dataclasses.dataclass(frozen=True)
class GrantAcls:
    """One grant in one IP version: an ACL at each end that is made of groups."""

    make: Maker
    grant: Grant
    family: int
    address_sets: Mapping[Ref, Row]

    def _acl(
        self, near: End, direction: str, far: Sequence[Ref], verdict: Verdict
    ) -> Row:
        ip, field = f"ip{self.family}", "dst" if direction == FROM else "src"
        sets = braced(self.make.addresses(ref, self.family) for ref in far)
        match = f"{ip}.{field} == {sets}{_traffic(self.grant.traffic, self.family)}"
        purpose = f"{self.grant.id} {ip}"
        return self.make.acl(near.port_group, direction, purpose, match, verdict)

    def _addresses(self, groups: End) -> list[Ref]:
        """Groups go by their floating addresses as well as their fixed ones."""
        floating = groups.address_set(self.family, outside=False)
        if floating in self.address_sets:
            return [groups.port_group, floating]
        return [groups.port_group]

    def inside(self, sources: End, destinations: End) -> Iterator[Row]:
        """Between groups."""
        yield self._acl(sources, FROM, self._addresses(destinations), Verdict.ALLOW)
        yield self._acl(destinations, TO, self._addresses(sources), Verdict.ALLOW)

    def with_outside(
        self, groups: End, direction: str, externals: End, floating: Ref
    ) -> Iterator[Row]:
        """``FROM`` groups to external policies, or from those ``TO`` groups."""
        outside = externals.address_set(self.family, outside=True)
        if outside not in self.address_sets:
            return
        # The router's floating addresses lie among the outside's, but lead inside.
        ip, field = f"ip{self.family}", "dst" if direction == FROM else "src"
        match = f"{ip}.{field} == {self.make.addresses(floating, self.family)}"
        yield self.make.acl(
            groups.port_group,
            direction,
            f"floating {ip}",
            match,
            Verdict.NOT_OUTSIDE,
            needs=[floating],
        )
        yield self._acl(groups, direction, [outside], Verdict.ALLOW_OUTSIDE)
