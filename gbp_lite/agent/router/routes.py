"""Keeps a router's routes."""

from gbp_lite.agent import desired
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.kernel.state import Route, Touched


def wanted(router: desired.Router) -> dict[str, tuple[str | None, str]]:
    """By destination: the next hop, if any, and the link's name."""
    routes = {
        route.destination: (route.next_hop, name)
        for name, uplink in router.uplinks.items()
        for route in uplink.routes
    }
    for name, port in router.own_ports.items():
        for address in port.addresses:
            routes[address.subnet.cidr] = None, name
    return routes


class Routes:
    """Flush it once the links and their addresses are in place."""

    def __init__(
        self, router: desired.Router, netlink: Netlink, journal: Journal
    ) -> None:
        self._router = router
        self._netlink = netlink
        self._state = netlink.state
        self._journal = journal
        self._wanted: dict[str, tuple[str | None, str]] = {}
        self._dirty: set[str] = set()

    def note(self, changes: desired.Changes, touched: Touched) -> None:
        """Learn which destinations need comparing."""
        self._dirty |= touched.routes
        if not changes.topology:
            return
        before, self._wanted = self._wanted, wanted(self._router)
        differing = before.items() ^ self._wanted.items()
        self._dirty.update(destination for destination, _ in differing)

    def flush(self) -> bool:
        """Add what is missing, and then delete what is not wanted.

        Returns whether that may have turned any packets toward or from an uplink.
        """
        destinations, self._dirty = sorted(self._dirty), set()
        links, has_turned = {}, False
        for destination in destinations:
            if destination in self._wanted:
                next_hop, name = self._wanted[destination]
                index = self._netlink.link(name).index
                links[Route.plain(destination, next_hop, index)] = name
        # A next hop needs the route to its link first.
        for route in sorted(links, key=lambda route: route.next_hop is not None):
            if route not in self._state.routes.get(route.destination, ()):
                way = route.next_hop or self._router.labels[links[route]]
                with self._journal.doing(f"route {route.destination} to {way}"):
                    self._netlink.put_route(route)
                has_turned |= links[route] in self._router.uplinks
        surplus = [
            route
            for destination in destinations
            for route in self._state.routes.get(destination, ())
            if route not in links
        ]
        for route in surplus:
            with self._journal.doing(f"delete a route to {route.destination}"):
                self._netlink.delete_route(route)
        if surplus:
            self._netlink.mirror.read_routes()
        return has_turned or bool(surplus)
