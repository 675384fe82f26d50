"""What one router should be, kept up to date with the news. No I/O."""

import collections
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gbp_lite.agent import layout
from gbp_lite.core.agent_service import News, RuleSet
from gbp_lite.model import addresses
from gbp_lite.model.text import quote
from gbp_lite.topology import (
    DomainGrant,
    FloatingAddress,
    Group,
    PublishedPort,
    RouterPort,
    Target,
    Topology,
    Uplink,
)

#: Workloads route IPv6 through this, so a gateway's address can move freely.
LINK_LOCAL_GATEWAY = "fe80::1"
DNS_PORT = 53
#: Whatever its group, a Docker container reaches its gateway's name server here.
DOCKER_NAME_SERVER = "169.254.0.53"

_FIRST_SPARE_DNS_PORT = 10053


class Port(NamedTuple):
    """A target, and the name and MTU of the bridge that it belongs on."""

    target: Target
    bridge: str
    mtu: int

    @property
    def link(self) -> str:
        """The name of the router's end of its link."""
        return layout.link(layout.PORT, self.target.port_id)

    @property
    def runtime(self) -> str:
        """That of its container, if it was made for one."""
        return self.target.owner.partition(":")[0]

    @property
    def label(self) -> str:
        """What the log calls it."""
        return f"target {quote(self.target.name or self.target.id)}"


class Translation(NamedTuple):
    """A floating address on the uplink of this name, and the address behind it."""

    uplink: str
    floating: str
    fixed: str


class Relay(NamedTuple):
    """A published port. The host sends it to ``port`` of the router's ``via``."""

    published: PublishedPort
    #: The target's.
    address: str
    via: str
    port: int
    host_mac: str


@dataclasses.dataclass(frozen=True)
class Host:
    """What the host does for one router, and what it cannot."""

    relays: tuple[Relay, ...] = ()
    #: The host's own, if there are relays.
    addresses: tuple[str, ...] = ()
    name_servers: tuple[str, ...] = ()
    #: Whether it masquerades any of the router's segments.
    is_way_out: bool = False
    problems: tuple[str, ...] = ()

    def addresses_for(self, published: PublishedPort) -> list[str]:
        """Those at which a target can call a published port."""
        return [at for at in self.addresses if published.host_ip in ("", at)]

    def relays_like(self, other: "Host") -> bool:
        """Whether both relay the same ports, at the same addresses."""
        return self.relays == other.relays and self.addresses == other.addresses

    def resolves_like(self, other: "Host") -> bool:
        """Whether both offer the router the same name servers."""
        has_same_servers = self.name_servers == other.name_servers
        return has_same_servers and self.is_way_out == other.is_way_out


def mark_of(grant: DomainGrant) -> int:
    """A number for its external policy, which changes with the list of domains."""
    text = " ".join([grant.external_policy_id, *grant.domains])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) >> 1 or 1


@dataclasses.dataclass
class Changes:
    """The parts of a router that differ from what its rooms last saw."""

    #: Anything but what is named below: groups, subnets, router ports and so on.
    topology: bool = False
    rule_set_ids: set[str] = dataclasses.field(default_factory=set)
    port_ids: set[str] = dataclasses.field(default_factory=set)
    #: The ports whose translations differ.
    refloated: set[str] = dataclasses.field(default_factory=set)
    #: Whether any target's published ports differ, and whether the relays do.
    published: bool = False
    relays: bool = False
    #: For the log, phrases such as "group 'web' changed".
    causes: list[str] = dataclasses.field(default_factory=list)

    def explain(self, label: str, before: object, after: object) -> None:
        """Add a cause, unless the two states are alike. None is for absence."""
        if before == after:
            return
        if before is None:
            verb = "added"
        elif after is None:
            verb = "removed"
        else:
            verb = "changed"
        self.causes.append(f"{label} {verb}")

    def __bool__(self) -> bool:
        parts = self.rule_set_ids, self.port_ids, self.refloated
        return self.topology or self.relays or any(parts)


class Router:
    """One L3 policy on this host.

    ``rule_sets`` and ``translations`` are newer than the traffic and the floating
    addresses in ``topology``, which is loaded again only when its shape changes.
    """

    def __init__(self, l3_policy_id: str, *, is_recorded: bool = False) -> None:
        self.topology = Topology(l3_policy_id)
        #: Whether it notes the connections that cross it.
        self.is_recorded = is_recorded
        self.changes = Changes()
        self.groups: dict[str, Group] = {}
        self.rule_sets: dict[str, RuleSet] = {}
        # These four are by link name.
        self.bridges: dict[str, RouterPort] = {}
        self.uplinks: dict[str, Uplink] = {}
        self.labels: dict[str, str] = {}
        self.port_ids: dict[str, str] = {}
        # These three are by port id.
        self.publishing: dict[str, Port] = {}
        self.ports: dict[str, Port] = {}
        self.translations: dict[str, tuple[Translation, ...]] = {}
        self.host = Host()
        #: Each list of domains that groups may reach, by its mark.
        self.domains: dict[int, tuple[str, ...]] = {}
        #: The name servers behind each port on which the router answers names.
        self.resolvers: dict[int, tuple[str, ...]] = {DNS_PORT: ()}
        #: The port on which each bridge's queries are answered.
        self.dns_ports: dict[str, int] = {}
        #: By uplink, the addresses that it may not use until they are known to be free.
        self.withheld: dict[str, set[str]] = {}
        self.label = f"L3 policy {l3_policy_id}"
        self._targets: dict[str, Target] = {}
        self._subnet_bridges: dict[str, str] = {}

    @property
    def exists(self) -> bool:
        """False if the L3 policy is gone, or has no router."""
        return self.topology.router_id is not None

    @property
    def own_ports(self) -> dict[str, RouterPort]:
        """Its bridges and its uplinks, by link name."""
        uplinks = {name: uplink.port for name, uplink in self.uplinks.items()}
        return self.bridges | uplinks

    def addresses_of(self, name: str) -> set[str]:
        """Those of a bridge or an uplink, withheld or not, with prefix lengths."""
        if name in self.bridges:
            own = {address.with_prefix for address in self.bridges[name].addresses}
            has_ipv6 = 6 in map(addresses.version, own)
            return own | {f"{LINK_LOCAL_GATEWAY}/64"} if has_ipv6 else own
        own = {address.with_prefix for address in self.uplinks[name].port.addresses}
        return own | {
            f"{floating}/{addresses.address(floating).max_prefixlen}"
            for uplink, floating, _ in itertools.chain(*self.translations.values())
            if uplink == name
        }

    def take(self, news: News) -> None:
        """Adopt what the news says of this router, and add that to ``changes``."""
        id = self.topology.id
        if id in news.topologies or news.is_whole:
            self._take_topology(news.topologies.get(id, Topology(id)), news)
        for rule_set_id in self.rule_sets.keys() & news.rule_sets.keys():
            before, after = self.rule_sets[rule_set_id], news.rule_sets[rule_set_id]
            if before != after:
                self.rule_sets[rule_set_id] = after
                self.changes.rule_set_ids.add(rule_set_id)
                self.changes.explain(f"rule set {quote(after.name)}", before, after)
        if news.is_whole:
            for port_id in self._targets.keys() - news.targets.keys():
                self._place(port_id, None)
        for port_id, target in news.targets.items():
            if target and target.group_id in self.groups:
                self._place(port_id, target)
            elif port_id in self._targets:
                self._place(port_id, None)
        if news.refloated:
            self._refloat(news.refloated, self._own_floating(news))

    def take_host(self, host: Host) -> bool:
        """Adopt what the host does for it. Returns whether that is news."""
        before, self.host = self.host, host
        if not host.relays_like(before):
            self.changes.relays = True
        if not host.resolves_like(before):
            self.changes.topology = True
            self._choose_resolvers()
        return before != host

    def touch_all(self) -> None:
        """Count everything as changed, for rooms that have seen none of it."""
        self.changes = Changes(
            topology=True,
            rule_set_ids=set(self.rule_sets),
            port_ids=set(self.ports),
            refloated=set(self.translations),
        )

    def _take_topology(self, topology: Topology, news: News) -> None:
        before, after = _named(self.topology), _named(topology)
        for id, (label, _) in (before | after).items():
            self.changes.explain(label, before.get(id), after.get(id))
        if self.exists and self.topology.outside != topology.outside:
            self.changes.causes.append("the outside ranges changed")
        if self.exists and self.topology.audit.group_ids != topology.audit.group_ids:
            self.changes.causes.append("the groups in audit mode changed")
        domains = {mark_of(grant): grant.domains for grant in topology.domain_grants}
        if self.exists and self.domains != domains:
            self.changes.causes.append("the domains changed")
        self.domains = dict(sorted(domains.items()))
        self.topology = topology
        self.changes.topology = True
        if topology.name:
            self.label = f"L3 policy {quote(topology.name)}"
        self.groups = {group.id: group for group in topology.groups}
        self.bridges = {
            layout.link(layout.BRIDGE, port.id): port for port in topology.interfaces
        }
        self.uplinks = {
            layout.link(layout.UPLINK, uplink.port.id): uplink
            for uplink in topology.uplinks
        }
        self._subnet_bridges = {
            address.subnet.id: name
            for name, port in self.bridges.items()
            for address in port.addresses
        }
        self._name_links()
        self._choose_resolvers()
        self._take_rule_sets(news)
        for port_id, target in list(self._targets.items()):
            self._place(port_id, target if target.group_id in self.groups else None)
        floating = [
            (name, address)
            for name, uplink in self.uplinks.items()
            for address in uplink.floating_addresses
        ]
        self._refloat(set(self.translations), floating)

    def _take_rule_sets(self, news: News) -> None:
        """Only those that come or go. ``take`` compares the ones that stay."""
        used = {
            id
            for group in self.topology.groups
            for id in (*group.provides, *group.consumes)
        }
        self.changes.rule_set_ids |= used ^ self.rule_sets.keys()
        self.rule_sets = {
            id: self.rule_sets.get(id) or news.rule_sets[id] for id in sorted(used)
        }

    def _name_links(self) -> None:
        self.labels = {name: f"bridge {name}" for name in self.bridges}
        for group in self.topology.groups:
            for subnet in group.subnets:
                if name := self._subnet_bridges.get(subnet.id):
                    self.labels[name] = f"the bridge of {_group_label(group)}"
        for name, uplink in self.uplinks.items():
            self.labels[name] = f"the uplink to {_segment_label(uplink)}"

    def _choose_resolvers(self) -> None:
        """A dnsmasq has one list of name servers, so each list needs its own."""
        ports = self.own_ports.values()
        own = {address.ip_address for port in ports for address in port.addresses}
        lists = {}
        for name, port in self.bridges.items():
            listed = dict.fromkeys(
                server
                for address in port.addresses
                for server in address.subnet.dns_nameservers
            )
            lists[name] = tuple(server for server in listed if server not in own)
            if not listed and self.host.is_way_out:
                lists[name] = self.host.name_servers
        counts = collections.Counter(lists.values())
        usual = max(counts, key=counts.__getitem__, default=())
        others = sorted(counts.keys() - {usual})
        self.resolvers = {DNS_PORT: usual}
        self.resolvers.update(enumerate(others, _FIRST_SPARE_DNS_PORT))
        numbers = {servers: number for number, servers in self.resolvers.items()}
        self.dns_ports = {name: numbers[servers] for name, servers in lists.items()}

    def _place(self, port_id: str, target: Target | None) -> None:
        port = None
        if target is None:
            del self._targets[port_id]
        else:
            self._targets[port_id] = target
            port = self._port(target)
        before = self.ports.get(port_id)
        if port == before:
            return
        self.changes.port_ids.add(port_id)
        if port and before and port.target.group_id != before.target.group_id:
            group = _group_label(self.groups[port.target.group_id])
            self.changes.causes.append(f"{port.label} moved to {group}")
        elif subject := port or before:
            self.changes.explain(subject.label, _unplugged(before), _unplugged(port))
        if self.publishing.pop(port_id, None):
            self.changes.published = True
        if port and port.target.published_ports:
            self.publishing[port_id] = port
            self.changes.published = True
        if port:
            self.ports[port_id] = port
            self.port_ids[port.link] = port_id
        elif before:
            del self.ports[port_id]
            del self.port_ids[before.link]

    def _port(self, target: Target) -> Port | None:
        if not target.addresses:
            return None
        bridge = self._subnet_bridges.get(target.addresses[0].subnet.id)
        return Port(target, bridge, self.bridges[bridge].mtu) if bridge else None

    def _own_floating(self, news: News) -> Iterator[tuple[str, FloatingAddress]]:
        for name, uplink in self.uplinks.items():
            key = str(self.topology.router_id), uplink.port.network_id
            yield from ((name, address) for address in news.floating.get(key, ()))

    def _refloat(
        self, port_ids: set[str], floating: Iterable[tuple[str, FloatingAddress]]
    ) -> None:
        """Give these ports no other translations than those in ``floating``."""
        found = collections.defaultdict(list)
        for uplink, address in floating:
            found[address.port_id].append(
                Translation(uplink, address.ip_address, address.fixed_ip_address)
            )
        for port_id in port_ids | found.keys():
            translations = tuple(found.get(port_id, ()))
            if translations != self.translations.pop(port_id, ()):
                self.changes.refloated.add(port_id)
            if translations:
                self.translations[port_id] = translations


def _group_label(group: Group) -> str:
    return f"group {quote(group.name or group.id)}"


def _segment_label(uplink: Uplink) -> str:
    return f"segment {quote(uplink.segment_name or uplink.segment_id)}"


def _named(topology: Topology) -> dict[str, tuple[str, object]]:
    """By id, the label and the state of each part that users know by name."""
    named: dict[str, tuple[str, object]] = {}
    for group in topology.groups:
        named[group.id] = _group_label(group), group
    for external in topology.external_policies:
        label = f"external policy {quote(external.name or external.id)}"
        named[external.id] = label, external
    for uplink in topology.uplinks:
        state = uplink.port, uplink.routes, uplink.source_nat
        named[uplink.segment_id] = _segment_label(uplink), state
    return named


def _unplugged(port: Port | None) -> Target | None:
    """``plugged`` is the agent's own report, and no change to the policy."""
    return dataclasses.replace(port.target, plugged=False) if port else None
