"""What a network namespace holds, as netlink's messages tell it. No I/O."""

import dataclasses
import socket
from typing import Any, NamedTuple, Self, TypeVar

from pyroute2.netlink import NLM_F_REPLACE, rtnl
from pyroute2.netlink.rtnl import ndmsg, rt_proto

from gbp_lite.agent.kernel import qdiscs
from gbp_lite.agent.kernel.links import Link
from gbp_lite.agent.kernel.rules import Rule
from gbp_lite.model import addresses

MAIN_TABLE, LOCAL_TABLE = 254, 255

_EVERYWHERE = {socket.AF_INET: "0.0.0.0", socket.AF_INET6: "::"}
_CLONED_ROUTE = 0x200

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


class Route(NamedTuple):
    """A route that was added to the main table. ``link`` is an index."""

    destination: str
    next_hop: str | None
    link: int | None
    metric: int

    @classmethod
    def plain(cls, destination: str, next_hop: str | None, link: int) -> Self:
        """A route with the metric that the kernel gives by default."""
        metric = 1024 if addresses.version(destination) == 6 else 0
        return cls(destination, next_hop, link, metric)


@dataclasses.dataclass
class Touched:
    """The keys of ``State`` under which something has changed."""

    #: A link counts if its addresses or its static MACs have changed, too.
    links: set[str] = dataclasses.field(default_factory=set)
    routes: set[str] = dataclasses.field(default_factory=set)
    neighbours: set[str] = dataclasses.field(default_factory=set)
    rules: bool = False

    def __bool__(self) -> bool:
        return bool(self.links or self.routes or self.neighbours or self.rules)


@dataclasses.dataclass
class State:
    """A namespace's links, and what was added to them."""

    links: dict[str, Link] = dataclasses.field(default_factory=dict)
    #: By link index: its name, its addresses with their prefix lengths, and the
    #: MACs that its bridge always sends to it.
    names: dict[int, str] = dataclasses.field(default_factory=dict)
    addresses: dict[int, set[str]] = dataclasses.field(default_factory=dict)
    macs: dict[int, set[str]] = dataclasses.field(default_factory=dict)
    #: The reverse of ``macs``, by a bridge's index and a MAC.
    mac_ports: dict[tuple[int, str], int] = dataclasses.field(default_factory=dict)
    #: By destination.
    routes: dict[str, set[Route]] = dataclasses.field(default_factory=dict)
    #: The permanent entries of each address: a link's index, and a MAC.
    neighbours: dict[str, set[tuple[int, str]]] = dataclasses.field(
        default_factory=dict
    )
    #: By address family and priority.
    rules: dict[tuple[int, int], list[Rule]] = dataclasses.field(default_factory=dict)
    #: Those that somebody has added, each as its link's index and its parent.
    qdiscs: set[tuple[int, int]] = dataclasses.field(default_factory=set)
    touched: Touched = dataclasses.field(default_factory=Touched, compare=False)

    def take_touched(self) -> Touched:
        """What has changed since the last call."""
        touched, self.touched = self.touched, Touched()
        return touched

    def clear(self) -> None:
        """Forget everything, which counts as touching it."""
        self.touched.links.update(self.links)
        self.touched.neighbours.update(self.neighbours)
        for held in (self.links, self.names, self.addresses, self.macs):
            held.clear()
        self.mac_ports.clear()
        self.qdiscs.clear()
        self.neighbours.clear()
        self.clear_routes()
        self.clear_rules()

    def clear_rules(self) -> None:
        """Forget the routing rules, which counts as touching them."""
        self.touched.rules = True
        self.rules.clear()

    def clear_routes(self) -> None:
        """Forget the routes, which counts as touching them."""
        self.touched.routes.update(self.routes)
        self.routes.clear()

    def apply(self, message: Any) -> None:
        """Take in a notification, or an entry of a dump."""
        kind = message["header"]["type"]
        if kind == rtnl.RTM_NEWLINK:
            self._put_link(message["link"])
        elif kind == rtnl.RTM_DELLINK:
            self._drop_link(message["link"].index)
        elif kind in (rtnl.RTM_NEWADDR, rtnl.RTM_DELADDR):
            self._apply_address(message, kind == rtnl.RTM_NEWADDR)
        elif kind in (rtnl.RTM_NEWROUTE, rtnl.RTM_DELROUTE):
            self._apply_route(message, kind == rtnl.RTM_NEWROUTE)
        elif kind in (rtnl.RTM_NEWNEIGH, rtnl.RTM_DELNEIGH):
            is_forwarding = message["family"] == socket.AF_BRIDGE
            apply = self._apply_mac if is_forwarding else self._apply_neighbour
            apply(message, kind == rtnl.RTM_NEWNEIGH)
        elif kind in (rtnl.RTM_NEWQDISC, rtnl.RTM_DELQDISC):
            self._apply_qdisc(message, kind == rtnl.RTM_NEWQDISC)
        elif kind == rtnl.RTM_NEWRULE and message["family"] in _EVERYWHERE:
            rule = Rule.parse(message)
            self.rules.setdefault((rule.family, rule.priority), []).append(rule)
            self.touched.rules = True

    def _put_link(self, link: Link) -> None:
        before = self.links.pop(self.names.get(link.index, ""), None)
        self.links[link.name], self.names[link.index] = link, link.name
        if link != before or link.is_blocked or (before and before.is_blocked):
            self.touched.links.add(link.name)
        if before and before.name != link.name:
            self.touched.links.add(before.name)
        if before and before.is_up and not link.is_up:
            self._drop_routes(link.index, (4, 6))

    def _drop_link(self, index: int) -> None:
        if name := self.names.pop(index, None):
            del self.links[name]
            self.touched.links.add(name)
        self.addresses.pop(index, None)
        self.macs.pop(index, None)
        self.qdiscs -= {(index, qdiscs.ROOT), (index, qdiscs.INGRESS)}
        self._drop_routes(index, (4, 6))

    def _drop_routes(self, index: int, versions: tuple[int, ...]) -> None:
        """The kernel sends no word of the routes that go with a link or address."""
        routes = [route for held in self.routes.values() for route in held]
        for route in routes:
            if route.link == index and addresses.version(route.destination) in versions:
                _record(self.routes, route.destination, route, False)
                self.touched.routes.add(route.destination)

    def _touch_link(self, index: int) -> None:
        if index in self.names:
            self.touched.links.add(self.names[index])

    def _apply_address(self, message: Any, is_there: bool) -> None:
        if message["family"] not in _EVERYWHERE:
            return
        index = message["index"]
        address = _address(message, "IFA_LOCAL") or _address(message, "IFA_ADDRESS")
        with_prefix = f"{address}/{message['prefixlen']}"
        if not _record(self.addresses, index, with_prefix, is_there):
            return
        self._touch_link(index)
        has_ipv4 = 4 in map(addresses.version, self.addresses.get(index, ()))
        if message["family"] == socket.AF_INET and not has_ipv4:
            self._drop_routes(index, (4,))

    def _apply_route(self, message: Any, is_there: bool) -> None:
        if (
            message["family"] not in _EVERYWHERE
            or message["table"] != MAIN_TABLE
            or message["proto"] == rt_proto["kernel"]
            or message["flags"] & _CLONED_ROUTE
        ):
            return
        address = _address(message, "RTA_DST") or _EVERYWHERE[message["family"]]
        route = Route(
            f"{address}/{message['dst_len']}",
            _address(message, "RTA_GATEWAY"),
            message.get("RTA_OIF"),
            message.get("RTA_PRIORITY") or 0,
        )
        if message["header"]["flags"] & NLM_F_REPLACE:
            for other in list(self.routes.get(route.destination, ())):
                if other.metric == route.metric:
                    _record(self.routes, route.destination, other, False)
        _record(self.routes, route.destination, route, is_there)
        self.touched.routes.add(route.destination)

    def _apply_qdisc(self, message: Any, is_there: bool) -> None:
        place = message["index"], message["parent"]
        # A link's default has no handle, and any others hang from these two.
        if message["handle"] and message["parent"] in (qdiscs.ROOT, qdiscs.INGRESS):
            if is_there:
                self.qdiscs.add(place)
            else:
                self.qdiscs.discard(place)

    def _apply_mac(self, message: Any, is_there: bool) -> None:
        bridge, mac = message.get("NDA_MASTER"), message.get("NDA_LLADDR")
        if not bridge or message.get("NDA_VLAN"):
            return
        # When a MAC moves, the kernel names only the port that has it now.
        if before := self.mac_ports.pop((bridge, mac), None):
            _record(self.macs, before, mac, False)
            self._touch_link(before)
        if is_there and message["state"] == ndmsg.NUD_NOARP:
            self.mac_ports[bridge, mac] = index = message["ifindex"]
            _record(self.macs, index, mac, True)
            self._touch_link(index)

    def _apply_neighbour(self, message: Any, is_there: bool) -> None:
        index, address = message["ifindex"], _address(message, "NDA_DST") or ""
        before = self.neighbours.pop(address, set())
        entries = {(link, mac) for link, mac in before if link != index}
        mac = message.get("NDA_LLADDR")
        if is_there and mac and message["state"] == ndmsg.NUD_PERMANENT:
            entries.add((index, mac))
        if entries:
            self.neighbours[address] = entries
        if entries != before:
            self.touched.neighbours.add(address)


def _address(message: Any, attribute: str) -> str | None:
    """As the database spells it, which for some IPv6 addresses libc does not."""
    text = message.get(attribute)
    return str(addresses.address(text)) if text else None


def _record(
    sets: dict[_Key, set[_Item]], key: _Key, item: _Item, is_there: bool
) -> bool:
    """Returns whether that was news. No empty set is kept."""
    if is_there == (item in sets.get(key, ())):
        return False
    if is_there:
        sets.setdefault(key, set()).add(item)
    elif len(sets[key]) > 1:
        sets[key].remove(item)
    else:
        del sets[key]
    return True
