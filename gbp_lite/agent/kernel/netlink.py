"""Changes a namespace's links, addresses, routes and neighbours."""

import contextlib
import errno
import os
import pathlib
import socket
from typing import Any

from pyroute2 import IPRoute, NetlinkError
from pyroute2.netlink.rtnl import ifaddrmsg, ndmsg, rt_proto, rt_scope

from gbp_lite.agent import system
from gbp_lite.agent.kernel.links import FORWARDING, SET_FLAGS, Link
from gbp_lite.agent.kernel.mirror import Mirror
from gbp_lite.agent.kernel.rules import Rule
from gbp_lite.agent.kernel.state import Route
from gbp_lite.model import addresses


def find_link(name: str) -> Link | None:
    """Look one link up in the current namespace."""
    with IPRoute() as route:
        try:
            (message,) = route.link("get", ifname=name)
        except NetlinkError as error:
            if error.code == errno.ENODEV:
                return None
            raise system.HostError(f"{name}: {os.strerror(error.code)}") from error
    return Link.parse(message.data[message.offset :][: message.length])


class Netlink:
    """One namespace, or with None the host's. Use it from the host's.

    ``state`` is current after each change. A refusal is raised as ``OSError``.
    """

    def __init__(self, namespace: pathlib.Path | None) -> None:
        self._namespace = namespace or system.CURRENT_NAMESPACE
        self._writer: Any = None
        with system.inside(self._namespace):
            self.mirror = Mirror(is_host=namespace is None)
        self.state = self.mirror.state

    def rest(self) -> None:
        """Close the socket for changes, which holds several file descriptors."""
        if self._writer:
            self._writer.close()
            self._writer = None

    def close(self) -> None:
        """Let go of the namespace."""
        self.rest()
        self.mirror.close()

    def link(self, name: str) -> Link:
        """A link that was there a moment ago. ``HostError`` if it has gone since."""
        if name not in self.state.links:
            raise system.HostError(f"somebody else has deleted the link {name}")
        return self.state.links[name]

    def _send(self, subject: str, command: str, **fields: Any) -> None:
        if not self._writer:
            with system.inside(self._namespace):
                self._writer = IPRoute()
        try:
            getattr(self._writer, subject)(command, **fields)
        except NetlinkError as error:
            raise OSError(error.code, os.strerror(error.code)) from error
        finally:
            self.mirror.catch_up()

    def add_bridge(self, name: str, mac: str) -> None:
        """Make a bridge, which is down."""
        self._send(
            "link", "add", ifname=name, address=mac, kind="bridge", br_mcast_snooping=0
        )

    def add_veth_to_host(self, name: str, mac: str, peer: str, peer_mac: str) -> None:
        """Make a pair of links, of which ``peer`` is the host's."""
        with open(system.CURRENT_NAMESPACE) as host:
            far = {"ifname": peer, "address": peer_mac, "net_ns_fd": host.fileno()}
            self._send("link", "add", ifname=name, address=mac, kind="veth", peer=far)

    def delete_link(self, link: Link) -> None:
        """Delete it, with its peer, unless somebody else just has."""
        try:
            self._send("link", "del", index=link.index)
        except OSError as error:
            if error.errno != errno.ENODEV:
                raise

    def set_link(self, link: Link, **settings: int | str) -> None:
        """Set its ``address``, ``mtu``, ``ifalias`` or ``master`` (0 for none)."""
        self._send("link", "set", index=link.index, **settings)

    def set_flags(self, link: Link, flags: int) -> None:
        """Of ``SET_FLAGS``, give it just these."""
        self._send("link", "set", index=link.index, flags=flags, change=SET_FLAGS)

    def isolate(self, link: Link) -> None:
        """Keep a bridge's port from hearing any other."""
        options = {"isolated": 1, "learning": 0, "unicast_flood": 0}
        self._send("brport", "set", index=link.index, **options)

    def unblock(self, link: Link) -> None:
        """Have a port carry traffic. Its bridge must not be running STP."""
        # pyroute2 would take ``state`` for the link's own, and set it down.
        self._send("brport", "set", index=link.index, IFLA_BRPORT_STATE=FORWARDING)

    def set_hairpin(self, link: Link, *, is_on: bool) -> None:
        """Whether a bridge may send a frame back out of the port that it came by."""
        self._send("brport", "set", index=link.index, mode=int(is_on))

    def stop_stp(self, link: Link) -> None:
        """Turn a bridge's spanning tree protocol off."""
        self._send("link", "set", index=link.index, kind="bridge", br_stp_state=0)

    def delete_qdisc(self, index: int, parent: int) -> None:
        """Delete a link's queueing discipline, with all its filters."""
        self._send("tc", "del", index=index, parent=parent)

    def add_address(
        self, link: Link, with_prefix: str, *, routed: bool = False
    ) -> None:
        """Add an address, and only if ``routed`` the route to its subnet."""
        flags = 0 if routed else ifaddrmsg.IFA_F_NOPREFIXROUTE
        self._send("addr", "replace", flags=flags, **_address(link, with_prefix))

    def delete_address(self, link: Link, with_prefix: str) -> None:
        """Take an address from a link."""
        self._send("addr", "del", **_address(link, with_prefix))

    def put_route(self, route: Route) -> None:
        """Add a route, in place of any to the same destination."""
        scope = rt_scope["universe" if route.next_hop else "link"]
        proto = rt_proto["static"]
        self._send("route", "replace", proto=proto, scope=scope, **_route(route))

    def delete_route(self, route: Route) -> None:
        """Delete a route of any type, scope and origin, if it is still there."""
        with contextlib.suppress(ProcessLookupError):
            self._send("route", "del", scope=rt_scope["nowhere"], **_route(route))

    def add_rule(self, rule: Rule) -> None:
        """Add a routing rule, after any others of its priority."""
        place = {"family": rule.family, "priority": rule.priority}
        self._send("rule", "add", **place, **rule.settings)

    def delete_rules(self, family: int, priority: int) -> None:
        """Delete all the routing rules of one priority."""
        for _ in list(self.state.rules.get((family, priority), ())):
            self._send("rule", "del", family=family, priority=priority)

    def put_neighbour(self, index: int, address: str, mac: str) -> None:
        """Fix an address's MAC on a link for good."""
        entry = _neighbour(index, address)
        self._send("neigh", "replace", lladdr=mac, state=ndmsg.NUD_PERMANENT, **entry)

    def delete_neighbour(self, index: int, address: str) -> None:
        """Forget an address's MAC on a link."""
        self._send("neigh", "del", **_neighbour(index, address))

    def put_mac(self, link: Link, mac: str) -> None:
        """Have a port's bridge send it the frames for a MAC."""
        self._send("fdb", "replace", state=ndmsg.NUD_NOARP, **_mac(link, mac))

    def delete_mac(self, link: Link, mac: str) -> None:
        """The reverse of ``put_mac``."""
        self._send("fdb", "del", **_mac(link, mac))


def _family(address: str) -> int:
    return socket.AF_INET6 if addresses.version(address) == 6 else socket.AF_INET


def _address(link: Link, with_prefix: str) -> dict[str, Any]:
    address, _, length = with_prefix.partition("/")
    return {"index": link.index, "address": address, "prefixlen": int(length)}


def _route(route: Route) -> dict[str, Any]:
    address, _, length = route.destination.partition("/")
    optional = {"gateway": route.next_hop, "oif": route.link, "priority": route.metric}
    fields = {name: value for name, value in optional.items() if value}
    return {"family": _family(address), "dst": address, "dst_len": int(length)} | fields


def _neighbour(index: int, address: str) -> dict[str, Any]:
    return {"ifindex": index, "family": _family(address), "dst": address}


def _mac(link: Link, mac: str) -> dict[str, Any]:
    return {"ifindex": link.index, "lladdr": mac, "flags": ndmsg.NTF_MASTER}
