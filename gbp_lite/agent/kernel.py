"""Reads what the current network namespace holds."""

import dataclasses
import json
import socket
from typing import Any, NamedTuple

from gbp_lite.agent import system
from gbp_lite.model import addresses


class Route(NamedTuple):
    """A route of the main table. ``link`` is empty if it names none."""

    destination: str
    next_hop: str | None
    link: str


@dataclasses.dataclass(frozen=True)
class Link:
    """A network interface. Its ``addresses`` include their prefix lengths."""

    kind: str | None
    mac: str | None
    mtu: int
    flags: list[str]
    master: str | None
    alias: str | None
    addresses: set[str]
    # A bridge's options, or a bridge port's.
    options: dict[str, Any]

    @property
    def is_up(self) -> bool:
        """Whether it is set up, with or without a carrier."""
        return "UP" in self.flags


@dataclasses.dataclass(frozen=True)
class State:
    """A namespace's links, and the routes and neighbours that were added to it."""

    links: dict[str, Link]
    routes: set[Route]
    # Permanent entries: the MAC of each (address, link).
    neighbours: dict[tuple[str, str], str]


def _link(item: dict[str, Any]) -> Link:
    info = item.get("linkinfo", {})
    return Link(
        info.get("info_kind"),
        item.get("address"),
        item["mtu"],
        item["flags"],
        item.get("master"),
        item.get("ifalias"),
        {
            f"{addresses.address(address['local'])}/{address['prefixlen']}"
            for address in item.get("addr_info", ())
        },
        info.get("info_slave_data") or info.get("info_data") or {},
    )


def _route(item: dict[str, Any]) -> Route:
    destination = item["dst"]
    if destination == "default":
        # Only IPv6 routes have a preference.
        destination = "::/0" if "pref" in item else "0.0.0.0/0"
    cidr = str(addresses.network(destination))
    return Route(cidr, item.get("gateway"), item.get("dev", ""))


def links() -> dict[str, Link]:
    """Every link in the current namespace, by name."""
    (found,) = system.query("address show")
    return {item["ifname"]: _link(item) for item in found}


def link(name: str) -> Link | None:
    """On a host with many links, much quicker than listing them."""
    try:
        socket.if_nametoindex(name)
    except OSError:
        return None
    (found,) = system.query(f"address show dev {name}")
    return _link(found[0])


def read() -> State:
    """The current namespace's state, from a single run of ``ip``."""
    found, routes, neighbours = system.query(
        "address show", "route show table all", "neighbour show nud permanent"
    )
    return State(
        {item["ifname"]: _link(item) for item in found},
        {
            _route(route)
            for route in routes
            if route.get("table", "main") == "main"
            and route.get("protocol") != "kernel"
        },
        {
            (neighbour["dst"], neighbour["dev"]): neighbour["lladdr"]
            for neighbour in neighbours
            if "lladdr" in neighbour
        },
    )


def static_macs() -> set[tuple[str, str]]:
    """(MAC, port) of the bridges' static forwarding entries."""
    listed = json.loads(
        system.run("bridge", "-json", "fdb", "show", "state", "static") or "[]"
    )
    return {(entry["mac"], entry["ifname"]) for entry in listed if "master" in entry}
