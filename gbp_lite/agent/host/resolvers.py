"""Finds the host's own name servers."""

import contextlib
import pathlib

from gbp_lite.agent import system
from gbp_lite.model import published_ports, values

# The second has those behind systemd-resolved, which itself listens on the loopback.
_FILES = ("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf")


def of_host() -> tuple[str, ...]:
    """Those that a router could reach: on IPv4, and not on the host's loopback."""
    for path in _FILES:
        found = []
        for line in system.read_file(pathlib.Path(path)).splitlines():
            with contextlib.suppress(ValueError):
                keyword, server, *_ = line.split()
                if keyword == "nameserver" and ":" not in server:
                    found.append(values.ADDRESS.parse(server))
        if usable := [at for at in found if not published_ports.is_loopback(at)]:
            return tuple(dict.fromkeys(usable))
    return ()
