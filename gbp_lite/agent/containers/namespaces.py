"""Looks into containers' network namespaces."""

import contextlib
import glob
import os
import pathlib
import socket
from typing import NamedTuple

from pyroute2 import IPRoute

from gbp_lite.agent import system
from gbp_lite.agent.kernel.links import UP


class Interface(NamedTuple):
    """One of a container's, other than its loopback."""

    name: str
    alias: str
    is_up: bool
    #: Whether its other end, or the device that it is a part of, is the host's.
    leads_to_host: bool


def names(namespace: pathlib.Path) -> list[str]:
    """Those of its interfaces but the loopback, for much less than ``interfaces``."""
    with system.inside(namespace):
        return [name for _, name in socket.if_nameindex() if name != "lo"]


def interfaces(namespace: pathlib.Path) -> list[Interface]:
    """Call it from the host's namespace."""
    if not names(namespace):
        return []
    with (
        open(system.CURRENT_NAMESPACE) as host,
        system.inside(namespace),
        IPRoute() as route,
    ):
        links = list(route.get_links())
        host_id = route.get_netnsid(fd=host.fileno())["nsid"]
    return [
        Interface(
            link.get("IFLA_IFNAME"),
            link.get("IFLA_IFALIAS") or "",
            bool(link["flags"] & UP),
            link.get("IFLA_LINK_NETNSID") == host_id,
        )
        for link in links
        if link.get("IFLA_IFNAME") != "lo"
    ]


def has_link(namespace: pathlib.Path, name: str) -> bool:
    """False too if there is no such namespace."""
    with contextlib.suppress(OSError), system.inside(namespace):
        return bool(socket.if_nametoindex(name))
    return False


def inhabited(*, by_any_thread: bool) -> set[int]:
    """The inodes of the namespaces that processes are in. All threads take longer."""
    pattern = "/proc/[0-9]*/task/*" if by_any_thread else "/proc/[0-9]*"
    found = set()
    for directory in glob.glob(pattern):
        with contextlib.suppress(OSError):
            found.add(os.stat(f"{directory}/ns/net").st_ino)
    return found
