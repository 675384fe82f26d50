"""The ``ip`` commands that take a namespace from what it is to what it should be.

No I/O. Each step assumes that the steps before it are done.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gbp_lite.agent import layout
from gbp_lite.agent.desired import Router
from gbp_lite.agent.kernel import Link, Route, State
from gbp_lite.model import addresses
from gbp_lite.topology import Target

# Workloads route IPv6 through this, so a gateway's address can move freely.
LINK_LOCAL_GATEWAY = "fe80::1"

_ISOLATED = {"isolated": True, "learning": False, "flood": False}
_BEFORE_LINKS = {
    "ipv4/ip_forward": 1,
    "ipv6/conf/all/forwarding": 1,
    "bridge/bridge-nf-call-iptables": 0,
    "bridge/bridge-nf-call-ip6tables": 0,
    **{
        key.format(scope): value
        for scope in ("all", "default")
        for key, value in {
            "ipv4/conf/{}/send_redirects": 0,
            "ipv4/conf/{}/accept_redirects": 0,
            "ipv4/conf/{}/rp_filter": 1,
            "ipv4/conf/{}/arp_ignore": 1,
            "ipv4/conf/{}/arp_notify": 1,
            "ipv4/conf/{}/promote_secondaries": 1,
            "ipv6/conf/{}/accept_ra": 0,
            "ipv6/conf/{}/accept_dad": 0,
            "ipv6/conf/{}/ndisc_notify": 1,
        }.items()
    },
}


def _high_mac(port_id: str) -> str:
    """A bridge takes the lowest MAC of its ports, and the host's must stay."""
    return "fe:ff:" + bytes.fromhex(port_id[:8]).hex(":")


class _Port(NamedTuple):
    """A plugged target, and the name and MTU of its bridge."""

    bridge: str
    mtu: int
    target: Target


class Plumbing:
    """One router's steps. ``plugged`` has the ids of the ports with a link in it."""

    def __init__(self, router: Router, plugged: Collection[str]) -> None:
        self.bridges = {
            layout.link(layout.BRIDGE, bridge.port.id): bridge
            for bridge in router.bridges
        }
        self.uplinks = {
            layout.link(layout.UPLINK, uplink.port.id): uplink
            for uplink in router.uplinks
        }
        self.interfaces = {name: bridge.port for name, bridge in self.bridges.items()}
        self.interfaces |= {name: uplink.port for name, uplink in self.uplinks.items()}
        self.ports = {
            layout.link(layout.PORT, target.port_id): _Port(
                name, bridge.port.mtu, target
            )
            for name, bridge in self.bridges.items()
            for target in bridge.targets
            if target.port_id in plugged
        }

    def namespace_sysctls(self) -> dict[str, int]:
        """Set these before making links, which inherit the defaults among them."""
        return _BEFORE_LINKS

    def link_sysctls(self) -> dict[str, int]:
        """The router answers ARP for neighbours, so that their traffic is routed."""
        wanted = {f"ipv4/conf/{name}/forwarding": 1 for name in self.interfaces}
        for name in self.bridges:
            wanted[f"ipv4/conf/{name}/proxy_arp_pvlan"] = 1
            wanted[f"ipv4/neigh/{name}/proxy_delay"] = 0
        return wanted

    def links(self, state: State, host: str) -> Iterator[str]:
        """``host`` is a path to the host's namespace."""
        if not state.links["lo"].is_up:
            yield "link set dev lo up"
        for name, link in state.links.items():
            if (
                link.kind in ("bridge", "veth")
                and name not in self.interfaces
                and name not in self.ports
            ):
                yield f"link delete dev {name}"
        for name, wanted in self.interfaces.items():
            found = state.links.get(name)
            if found is None and name in self.bridges:
                yield (
                    f"link add name {name} address {wanted.mac_address} type bridge "
                    "mcast_snooping 0"
                )
            elif found is None:
                peer = layout.link(layout.HOST_UPLINK, wanted.id)
                yield (
                    f"link add name {name} address {wanted.mac_address} type veth "
                    f"peer name {peer} address {_high_mac(wanted.id)} netns {host}"
                )
            elif found.mac != wanted.mac_address:
                yield f"link set dev {name} address {wanted.mac_address}"
            # A promiscuous bridge also takes frames for a MAC that it once had.
            flags = {"UP": "up"}
            if name in self.bridges:
                flags["PROMISC"] = "promisc on"
            if not found or found.mtu != wanted.mtu or flags.keys() - set(found.flags):
                yield f"link set dev {name} mtu {wanted.mtu} {' '.join(flags.values())}"
            if found and "NOARP" in found.flags:
                yield f"link set dev {name} arp on"

    def _addresses(self, name: str) -> set[str]:
        wanted = {address.with_prefix for address in self.interfaces[name].addresses}
        if name in self.uplinks:
            for floating in self.uplinks[name].floating_addresses:
                address = addresses.address(floating.ip_address)
                wanted.add(f"{address}/{address.max_prefixlen}")
        elif any(":" in address for address in wanted):
            wanted.add(f"{LINK_LOCAL_GATEWAY}/64")
        return wanted

    def _surplus(self, name: str, link: Link) -> list[str]:
        return sorted(
            address
            for address in link.addresses - self._addresses(name)
            if not address.startswith("fe80:")
        )

    def addresses(self, state: State) -> Iterator[str]:
        """Give each bridge and uplink its addresses, and take away stale ones."""
        for name, interface in self.interfaces.items():
            missing = sorted(self._addresses(name) - state.links[name].addresses)
            # Adding first keeps the link's routes.
            yield from (
                f"address add {address} dev {name} noprefixroute" for address in missing
            )
            yield from (
                f"address delete {address} dev {name}"
                for address in self._surplus(name, state.links[name])
            )
            if missing:
                # Setting the MAC, even unchanged, announces every address.
                yield f"link set dev {name} address {interface.mac_address}"

    def _neighbours(self) -> dict[tuple[str, str], str]:
        """Permanent entries, which no target can poison."""
        return {
            (address, port.bridge): port.target.mac_address
            for port in self.ports.values()
            for address in port.target.ip_addresses
        }

    def departed(self, state: State) -> list[str]:
        """The addresses that are about to lose their owner."""
        wanted = self._neighbours()
        in_use = set(wanted.values())
        # If the old MAC is still in use, the address has gone to another port.
        leaving = []
        for (address, link), mac in state.neighbours.items():
            new_mac = wanted.get((address, link))
            if new_mac is None or (new_mac != mac and mac in in_use):
                leaving.append(address)
        for name in self.bridges.keys() & state.links.keys():
            for with_prefix in self._surplus(name, state.links[name]):
                address, _, _ = with_prefix.partition("/")
                leaving.append(address)
        return leaving

    def _routes(self) -> set[Route]:
        routes: dict[str, Route] = {
            route.destination: Route(route.destination, route.next_hop, name)
            for name, uplink in self.uplinks.items()
            for route in uplink.routes
        }
        for name, interface in self.interfaces.items():
            for address in interface.addresses:
                routes[address.subnet.cidr] = Route(address.subnet.cidr, None, name)
        return set(routes.values())

    def routes(self, state: State) -> Iterator[str]:
        """Mend the routes, and then the targets' permanent neighbour entries."""

        def spelt(route: Route) -> str:
            via = f" via {route.next_hop}" if route.next_hop else ""
            device = f" dev {route.link}" if route.link else ""
            return route.destination + via + device

        wanted = self._routes()
        yield from (f"route delete {spelt(route)}" for route in state.routes - wanted)
        # A next hop needs the route to its link first.
        missing = sorted(
            wanted - state.routes,
            key=lambda route: (route.next_hop is not None, route.destination),
        )
        for route in missing:
            yield f"route replace {spelt(route)} proto static"
        neighbours = self._neighbours()
        for address, name in state.neighbours.keys() - neighbours.keys():
            yield f"neighbour delete {address} dev {name}"
        for (address, name), mac in neighbours.items() - state.neighbours.items():
            yield f"neighbour replace {address} lladdr {mac} dev {name} nud permanent"

    def port_settings(self, state: State) -> Iterator[str]:
        """Isolate each port on its bridge. A port that had to change is left down."""
        for name, (bridge, mtu, _) in self.ports.items():
            link = state.links[name]
            if (
                link.master != bridge
                or link.mtu != mtu
                or not _ISOLATED.items() <= link.options.items()
            ):
                yield f"link set dev {name} down"
                yield f"link set dev {name} mtu {mtu} master {bridge}"
                yield (
                    f"link set dev {name} type bridge_slave isolated on learning off "
                    "flood off"
                )

    def forwarding(self, static: set[tuple[str, str]]) -> Iterator[str]:
        """For the ``bridge`` program."""
        wanted = {(port.target.mac_address, name) for name, port in self.ports.items()}
        yield from (
            f"fdb delete {mac} dev {name} master" for mac, name in static - wanted
        )
        yield from (
            f"fdb replace {mac} dev {name} master static"
            for mac, name in wanted - static
        )

    def port_states(self, state: State) -> Iterator[str]:
        """Bring the ports of enabled targets up, and take the others down."""
        for name, port in self.ports.items():
            if state.links[name].is_up != port.target.enabled:
                yield f"link set dev {name} {'up' if port.target.enabled else 'down'}"
