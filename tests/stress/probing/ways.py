"""Who can be asked to dial whom in a lab, and at which address."""

import dataclasses
import ipaddress
import itertools
import pathlib

from gbp_lite import Topology
from gbp_lite.agent import system
from tests.stress.probing import language


def _borders():
    for cidr in map(ipaddress.ip_network, language.RANGES[1:]):
        yield from map(str, (cidr[0] - 1, cidr[0], cidr[-1], cidr[-1] + 1))


#: Both sides of each range's borders, the next hops, and addresses in no range.
OUTSIDE = sorted(
    {*_borders(), *map(language.next_hop, language.SEGMENTS)}
    | {language.RESOLVER, "100.100.0.9", "198.19.255.255", "3fff::9"}
)


@dataclasses.dataclass(frozen=True)
class End:
    """One address of a target or, without ``target``, of a host behind a segment."""

    namespace: pathlib.Path
    address: str
    router: Topology = dataclasses.field(compare=False)
    target: dict | None = dataclasses.field(default=None, compare=False)
    segment: str | None = None

    @property
    def is_ipv6(self):
        return ":" in self.address

    def uplink(self, segment):
        uplinks = (it for it in self.router.uplinks if it.segment_name == segment)
        return next(uplinks, None)

    def floating(self, segment):
        uplink = self.uplink(segment)
        return [
            floating.ip_address
            for floating in (uplink.floating_addresses if uplink else ())
            if floating.fixed_ip_address == self.address
        ]

    def is_translated(self, segment):
        uplink = self.uplink(segment)
        return bool(uplink and (uplink.source_nat or self.floating(segment)))


@dataclasses.dataclass(frozen=True)
class Way:
    source: End
    destination: End
    dialled: str
    #: The DNS name that ``dialled`` is looked up by.
    name: str | None = None

    @property
    def outside(self):
        ends = self.source, self.destination
        return next((end for end in ends if not end.target), None)

    @property
    def is_floating(self):
        return self.dialled != self.destination.address

    @property
    def is_in_one_l3_policy(self):
        return self.source.router.id == self.destination.router.id


def furnish(namespaces):
    """Give the host behind each segment every outside address of its IP version."""
    addresses = [*OUTSIDE, *itertools.chain(*language.NAMES.values())]
    for segment, namespace in namespaces.items():
        is_ipv6 = ":" in language.next_hop(segment)
        commands = [
            f"address replace {it} dev eth0{' nodad' * is_ipv6}"
            for it in addresses
            if (":" in it) == is_ipv6
        ]
        with system.inside(namespace):
            system.batch(commands)
            if not is_ipv6:
                _ask_as_a_next_hop(segment)


def _ask_as_a_next_hop(segment):
    """As the lab does, but also where the first policy had no route."""
    cidr, _ = language.SEGMENTS[segment]
    own = f"{language.next_hop(segment)}/{ipaddress.ip_network(cidr).prefixlen}"
    system.batch([f"address replace {own} dev eth0 noprefixroute"])


def route_floating_addresses(routers, namespaces):
    """The lab's routes are for the first policy, and a moved target may gain some."""
    for uplink in (uplink for router in routers for uplink in router.uplinks):
        commands = [
            f"route replace {it.ip_address} via {uplink.port.addresses[0].ip_address}"
            for it in uplink.floating_addresses
            if not language.covers([uplink.subnet.cidr], it.ip_address)
        ]
        if commands:
            with system.inside(namespaces[uplink.segment_name]):
                system.batch(commands)


def between_targets(targets):
    for source, destination in itertools.product(targets, repeat=2):
        if source.is_ipv6 != destination.is_ipv6:
            continue
        if source != destination:
            yield Way(source, destination, destination.address)
        for segment in language.SEGMENTS:
            for address in destination.floating(segment):
                way = Way(source, destination, address)
                if way.is_in_one_l3_policy or _meet_on(segment, way):
                    yield way


def _meet_on(segment, way):
    """The lab's outside forwards nothing, so two routers must be neighbours.

    And to a project, another's floating address is only an outside address.
    """
    cidr, _ = language.SEGMENTS[segment]
    return (
        way.source.is_translated(segment)
        and language.covers([cidr], way.dialled)
        and way.source.target["project_id"] == way.destination.target["project_id"]
    )


def across_the_edge(targets, namespaces, segments):
    """``segments`` are those of the file, and ``namespaces`` the hosts behind them."""
    places = {}
    for target, address in itertools.product(targets, OUTSIDE):
        key = target.router.id, address
        if key not in places:
            places[key] = _place(target.router, address, segments)
        if (segment := places[key]) and target.is_ipv6 == (":" in address):
            far = End(namespaces[segment], address, target.router, segment=segment)
            yield Way(target, far, address)
            for dialled in (target.address, *target.floating(segment)):
                yield Way(far, target, dialled)


def _place(router, address, segments):
    """The segment with the longest route to it. Without a route, any will do."""
    lengths = {}
    for name in (uplink.segment_name for uplink in router.uplinks):
        if (":" in address) == (":" in segments[name]["cidr"]):
            routes = [it["destination"] for it in segments[name]["external_routes"]]
            lengths[name] = max(
                ipaddress.ip_network(cidr).prefixlen
                if language.covers([cidr], address)
                else -1
                for cidr in (segments[name]["cidr"], *routes)
            )
    return max(sorted(lengths), key=lengths.get, default=None)


def by_name(targets, namespaces):
    for target, name in itertools.product(targets, language.NAMES):
        segment = "six" if target.is_ipv6 else "one"
        if target.uplink(segment):
            address = language.NAMES[name][target.is_ipv6]
            far = End(namespaces[segment], address, target.router, segment=segment)
            yield Way(target, far, address, name)
