"""Renders a router's nftables ruleset. No I/O.

Every packet is routed, even within a subnet, and is judged by its connection's
two ends: a fixed number of lookups, and then only that pair's own rules. There
is no shortcut for established connections, so revoking a rule cuts them.
"""

import collections
import dataclasses
from collections.abc import Collection, Iterable

from gbp_lite.agent import layout
from gbp_lite.agent.desired import Group, Member, Router
from gbp_lite.model import addresses, traffic, values
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import outside

TABLES = ("bridge gbp", "ip gbp", "ip6 gbp")

Active = list[tuple[Group, list[Member]]]

_FAMILIES = {4: "ip", 6: "ip6"}
_ANSWERED = {
    4: "icmp type echo-request accept",
    6: "icmpv6 type { echo-request, nd-neighbor-solicit, nd-neighbor-advert } accept",
}
_INSIDE, _UPLINKS = f'iifname "{layout.BRIDGE}*"', f'iifname "{layout.UPLINK}*"'


@dataclasses.dataclass
class Table:
    """``sets`` maps "set NAME" or "map NAME" to its type and its elements."""

    sets: dict[str, tuple[str, list[str]]] = dataclasses.field(default_factory=dict)
    chains: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    def text(self, name: str) -> str:
        lines = [f"table {name} {{"]
        for title, (declared, elements) in self.sets.items():
            content = f" elements = {_braced(elements)};" if elements else ""
            lines.append(f"  {title} {{ {declared};{content} }}")
        for title, rules in self.chains.items():
            lines += [f"  chain {title} {{", *(f"    {rule}" for rule in rules), "  }"]
        return "\n".join([*lines, "}\n"])


def _braced(items: Iterable[object]) -> str:
    return "{ " + ", ".join(map(str, items)) + " }"


def _of(version: int, texts: Iterable[str]) -> list[str]:
    return [text for text in texts if addresses.version(text) == version]


def _hook(kind: str, hook: str, priority: int, policy: str = "accept") -> str:
    return f"type {kind} hook {hook} priority {priority}; policy {policy};"


def render(router: Router, plugged: Collection[str]) -> dict[str, Table]:
    """Only ports that are plugged in can send, so only they are in it."""
    active = [
        (group, members)
        for group in router.groups
        if (members := [one for one in group.members if one.port_id in plugged])
    ]
    tables = [
        _guard(active),
        *(_Routed(router, version).table(active) for version in _FAMILIES),
    ]
    return dict(zip(TABLES, tables, strict=True))


def _guard(active: Active) -> Table:
    """Keeps each port to its own MAC and addresses."""
    ports = [
        (f'"{layout.link(layout.PORT, one.port_id)}"', group, one)
        for group, members in active
        for one in members
    ]
    table = Table()
    table.sets["set macs"] = (
        "type ifname . ether_addr",
        [f"{name} . {one.mac}" for name, _, one in ports],
    )
    # The MAC inside a DHCP message.
    table.sets["set clients"] = (
        "typeof iifname . @th,288,48",
        [f"{name} . 0x{one.mac.replace(':', '')}" for name, _, one in ports],
    )
    for version in _FAMILIES:
        table.sets[f"set own{version}"] = (
            f"type ifname . ipv{version}_addr",
            [
                f"{name} . {address}"
                for name, _, one in ports
                for address in _of(version, one.addresses)
            ],
        )
    table.chains["guard"] = [
        _hook("filter", "prerouting", -300, "drop"),
        "iifname . ether saddr != @macs drop",
        "ether type { 8021q, 8021ad } drop",
        # Neighbours keep a router's former MAC for a while.
        "meta pkttype other meta pkttype set host",
        "meta protocol ip udp dport 67 iifname . @th,288,48 != @clients drop",
        # A client whose address has changed must be able to renew, to be told so.
        "meta protocol ip udp dport 67 accept",
        "iifname . ip saddr @own4 accept",
        "iifname . ip6 saddr @own6 accept",
        "ip6 saddr fe80::/10 icmpv6 type nd-neighbor-solicit accept",
        "iifname . arp saddr ether != @macs drop",
        "iifname . arp saddr ip @own4 accept",
        # Even from a former address, for a former gateway. It can poison nothing,
        # as only the router hears it, whose entries for targets are permanent.
        "arp operation request accept",
    ]
    return table


class _Routed:
    """One IP version's table. Each group, and each zone of the outside, is a
    number and a chain."""

    def __init__(self, router: Router, version: int) -> None:
        self._router = router
        self._version = version
        self._ip = _FAMILIES[version]
        self._address = f"ipv{version}_addr"
        self._table = Table()
        # The numbers of each group and external policy.
        self._numbers: dict[str, list[int]] = collections.defaultdict(list)

    def _own(self, texts: Iterable[str]) -> list[str]:
        return _of(self._version, texts)

    def table(self, active: Active) -> Table:
        self._table.sets["set pool"] = (
            f"type {self._address}; flags interval",
            self._own(self._router.pool),
        )
        self._maps("inner", self._groups(active), "")
        self._maps("outer", self._zones(len(active) + 1), "; flags interval")
        self._join()
        self._gates()
        self._translate()
        return self._table

    def _groups(self, active: Active) -> dict[str, int]:
        found = {}
        for number, (group, members) in enumerate(active, 1):
            own = self._own(address for one in members for address in one.addresses)
            if not own:
                continue
            found.update(dict.fromkeys(own, number))
            self._numbers[group.id].append(number)
            rules = self._table.chains[f"from{number}"] = [f"meta mark {number} accept"]
            if servers := self._own(group.name_servers):
                to_them = f"ct original {self._ip} daddr {_braced(servers)}"
                rules += [
                    f"{to_them} {self._match(one)}accept"
                    for one in traffic.NAME_SERVICE
                ]
        return found

    def _zones(self, first: int) -> dict[str, int]:
        covered = {
            id: [addresses.span(cidr) for cidr in self._own(cidrs)]
            for id, cidrs in self._router.reach.outside.items()
        }
        found = {}
        for number, zone in enumerate(outside.zones(covered), first):
            for id in zone.external_policy_ids:
                self._numbers[id].append(number)
            found.update(dict.fromkeys(addresses.prefixes(zone.spans), number))
            self._table.chains[f"from{number}"] = []
        return found

    def _maps(self, place: str, numbers: dict[str, int], flags: str) -> None:
        for name, kind, verb in (("to", "mark", ""), ("from", "verdict", "goto from")):
            self._table.sets[f"map {name}_{place}"] = (
                f"type {self._address} : {kind}{flags}",
                [f"{key} : {verb}{number}" for key, number in numbers.items()],
            )

    def _join(self) -> None:
        allowed: dict[int, dict[int, list[Traffic]]] = collections.defaultdict(dict)
        for flow in self._router.reach.flows:
            for source in self._numbers.get(flow.source, ()):
                for destination in self._numbers.get(flow.destination, ()):
                    allowed[source].setdefault(destination, []).extend(flow.traffic)
        names: dict[tuple[Traffic, ...], str] = {}
        for source, destinations in allowed.items():
            verdicts = []
            for destination, entries in destinations.items():
                chain = names.setdefault(
                    tuple(traffic.simplify(entries)), f"allow{len(names)}"
                )
                verdicts.append(f"{destination} : goto {chain}")
            self._table.chains[f"from{source}"].append(
                f"meta mark vmap {_braced(verdicts)}"
            )
        for distinct, name in names.items():
            self._table.chains[name] = [
                f"{self._match(entry)}accept" for entry in distinct
            ]

    def _match(self, entry: Traffic) -> str:
        if entry.protocol is None:
            return ""
        is_icmpv6 = entry.protocol == "icmp" and self._version == 6
        number = (
            58
            if is_icmpv6
            else values.PROTOCOL_NUMBERS.get(entry.protocol, entry.protocol)
        )
        ports = "-".join(map(str, dict.fromkeys(entry.ports or ())))
        return f"ct protocol {number} " + (
            f"ct reply proto-src {ports} " if ports else ""
        )

    def _gates(self) -> None:
        chains, ip = self._table.chains, self._ip
        chains["gate"] = [
            _hook("filter", "forward", 0, "drop"),
            "ct state invalid drop",
            f"{_UPLINKS} {ip} saddr @pool drop",
            "meta mark set 0",
            # After DNAT, the reply's source is the server's own address.
            f"meta mark set ct reply {ip} saddr map @to_inner",
            f"meta mark set ct reply {ip} saddr map @to_outer",
            f"ct original {ip} saddr vmap @from_inner",
            f"ct original {ip} saddr vmap @from_outer",
        ]
        chains["local"] = [
            _hook("filter", "input", 0, "drop"),
            "ct state established,related accept",
            'iifname "lo" accept',
            f"{_INSIDE} udp dport {{ 53, 67 }} accept",
            f"{_INSIDE} tcp dport 53 accept",
            _ANSWERED[self._version],
        ]
        if self._version == 6:
            chains["own"] = [
                _hook("filter", "output", 0),
                "icmpv6 type nd-redirect drop",
            ]

    def _translate(self) -> None:
        ip, address, sets = self._ip, self._address, self._table.sets
        uplinks = {
            f'"{layout.link(layout.UPLINK, one.port_id)}"': one
            for one in self._router.uplinks
        }
        pairs = [
            (name, floating, one.floating[floating])
            for name, one in uplinks.items()
            for floating in self._own(one.floating)
        ]
        sets["map fixed"] = (
            f"type {address} : {address}",
            [f"{floating} : {fixed}" for _, floating, fixed in pairs],
        )
        sets["map floating"] = (
            f"type ifname . {address} : {address}",
            [f"{name} . {fixed} : {floating}" for name, floating, fixed in pairs],
        )
        # A target would drop a packet from its own address.
        looped = {f"{fixed} . {fixed}": floating for _, floating, fixed in pairs}
        sets["map looped"] = (
            f"type {address} . {address} : {address}",
            [f"{ends} : {floating}" for ends, floating in looped.items()],
        )
        inward = [_hook("nat", "prerouting", -100), f"dnat to {ip} daddr map @fixed"]
        if self._version == 4:
            # A renewal is sent to the gateway's address, which may have moved.
            inward.append(
                f"{_INSIDE} ip daddr != 255.255.255.255 udp dport 67 redirect"
            )
        outward = [
            _hook("nat", "postrouting", 100),
            f"snat to oifname . {ip} saddr map @floating",
            f"snat to {ip} saddr . {ip} daddr map @looped",
            *(
                f"oifname {name} {ip} saddr @pool snat to {one.source_nat}"
                for name, one in uplinks.items()
                if one.source_nat and self._own([one.source_nat])
            ),
        ]
        self._table.chains |= {"inward": inward, "outward": outward}
