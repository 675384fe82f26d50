"""Renders a router's nftables ruleset. No I/O.

Every packet is routed, even within a subnet, and is judged by its connection's
two ends: a fixed number of lookups, and then only that pair's own rules. There
is no shortcut for established connections, so revoking a rule cuts them.
"""

import collections
import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence

from gbp_lite.agent import layout
from gbp_lite.agent.desired import Router
from gbp_lite.agent.plumbing import LINK_LOCAL_GATEWAY
from gbp_lite.model import addresses, traffic, values
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import Cause, Grant, Target

TABLES = ("bridge gbp", "ip gbp", "ip6 gbp")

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
        """The table in nft's syntax. ``name`` includes the family: "ip gbp"."""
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
    active = [target for target in router.targets if target.port_id in plugged]
    tables = [
        _guard(active),
        *(_Routed(router, version).table(active) for version in _FAMILIES),
    ]
    return dict(zip(TABLES, tables, strict=True))


def _link(prefix: str, port_id: str) -> str:
    return f'"{layout.link(prefix, port_id)}"'


def _guard(active: Sequence[Target]) -> Table:
    """Keeps each port to its own MAC and addresses."""
    ports = {_link(layout.PORT, target.port_id): target for target in active}
    table = Table()
    table.sets["set macs"] = (
        "type ifname . ether_addr",
        [f"{name} . {target.mac_address}" for name, target in ports.items()],
    )
    # The MAC inside a DHCP message.
    table.sets["set clients"] = (
        "typeof iifname . @th,288,48",
        [
            f"{name} . 0x{target.mac_address.replace(':', '')}"
            for name, target in ports.items()
        ],
    )
    for version in _FAMILIES:
        table.sets[f"set own{version}"] = (
            f"type ifname . ipv{version}_addr",
            [
                f"{name} . {address}"
                for name, target in ports.items()
                for address in _of(version, target.ip_addresses)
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
    """One IP version's table. Each group, and each outside range, is a
    number and a chain."""

    def __init__(self, router: Router, version: int) -> None:
        self._topology = router.topology
        self._version = version
        self._ip = _FAMILIES[version]
        self._address = f"ipv{version}_addr"
        self._table = Table()
        self._serial = itertools.count(1)
        # The numbers of each group and external policy.
        self._numbers: dict[str, list[int]] = collections.defaultdict(list)

    def _own(self, texts: Iterable[str]) -> list[str]:
        return _of(self._version, texts)

    def table(self, active: Sequence[Target]) -> Table:
        self._table.sets["set pool"] = (
            f"type {self._address}; flags interval",
            self._own(self._topology.pools),
        )
        self._maps("inner", self._groups(active), "")
        self._maps("outer", self._outside(), "; flags interval")
        self._name_servers()
        self._gateways()
        self._join()
        self._gates()
        self._translate()
        return self._table

    def _new_source(self, ids: Iterable[str]) -> int:
        number = next(self._serial)
        self._table.chains[f"from{number}"] = []
        for id in ids:
            self._numbers[id].append(number)
        return number

    def _groups(self, active: Sequence[Target]) -> dict[str, int]:
        by_group = collections.defaultdict(list)
        for target in active:
            for address in self._own(target.ip_addresses):
                by_group[target.group_id].append(address)
        found: dict[str, int] = {}
        for id, own in by_group.items():
            found |= dict.fromkeys(own, self._new_source([id]))
        return found

    def _outside(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for part in self._topology.outside:
            if cidrs := self._own(part.cidrs):
                found |= dict.fromkeys(
                    cidrs, self._new_source(part.external_policy_ids)
                )
        return found

    def _numbered(self, ids: Iterable[str]) -> list[int]:
        return sorted({number for id in ids for number in self._numbers.get(id, ())})

    def _grants(self, cause: Cause) -> list[Grant]:
        return [grant for grant in self._topology.grants if grant.cause is cause]

    def _name_servers(self) -> None:
        servers: dict[tuple[int, Traffic], list[str]] = collections.defaultdict(list)
        for grant in self._grants(Cause.NAME_SERVICE):
            for source, entry in itertools.product(
                self._numbered(grant.sources), grant.traffic
            ):
                servers[source, entry] += self._own(grant.destination_addresses)
        for (source, entry), dialled in servers.items():
            if dialled:
                self._table.chains[f"from{source}"].append(
                    f"ct original {self._ip} daddr {_braced(dialled)} "
                    f"{self._match(entry)}accept"
                )

    def _gateways(self) -> None:
        """The addresses at which the router answers names, each on its own bridge."""
        granted = {
            address
            for grant in self._grants(Cause.GATEWAY_NAME_SERVICE)
            for address in self._own(grant.destination_addresses)
        }
        elements = []
        for port in self._topology.interfaces:
            own = [gateway.ip_address for gateway in port.addresses]
            served = [address for address in own if address in granted]
            if served:
                served += self._own([LINK_LOCAL_GATEWAY])
            elements += [f"{_link(layout.BRIDGE, port.id)} . {at}" for at in served]
        self._table.sets["set gateways"] = f"type ifname . {self._address}", elements

    def _maps(self, place: str, numbers: dict[str, int], flags: str) -> None:
        for name, kind, verb in (("to", "mark", ""), ("from", "verdict", "goto from")):
            self._table.sets[f"map {name}_{place}"] = (
                f"type {self._address} : {kind}{flags}",
                [f"{key} : {verb}{number}" for key, number in numbers.items()],
            )

    def _join(self) -> None:
        allowed: dict[int, dict[int, list[Traffic]]] = collections.defaultdict(dict)
        for grant in self._topology.grants:
            ends = self._numbered(grant.sources), self._numbered(grant.destinations)
            for source, destination in itertools.product(*ends):
                allowed[source].setdefault(destination, []).extend(grant.traffic)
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
        number = values.PROTOCOL_NUMBERS.get(entry.protocol, entry.protocol)
        if entry.protocol == "icmp" and self._version == 6:
            number = 58
        match = f"ct protocol {number} "
        if entry.ports:
            low, high = entry.ports
            ports = str(low) if low == high else f"{low}-{high}"
            match += f"ct reply proto-src {ports} "
        return match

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
            f"{_INSIDE} udp dport 67 accept",
            f"iifname . {ip} daddr @gateways udp dport 53 accept",
            f"iifname . {ip} daddr @gateways tcp dport 53 accept",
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
            _link(layout.UPLINK, uplink.port.id): uplink
            for uplink in self._topology.uplinks
            if uplink.subnet.ip_version == self._version
        }
        pairs = [
            (name, floating.ip_address, floating.fixed_ip_address)
            for name, uplink in uplinks.items()
            for floating in uplink.floating_addresses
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
                f"oifname {name} {ip} saddr @pool snat to {uplink.source_nat}"
                for name, uplink in uplinks.items()
                if uplink.source_nat
            ),
        ]
        self._table.chains |= {"inward": inward, "outward": outward}
