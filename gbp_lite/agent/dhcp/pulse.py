"""Asks a dnsmasq a question that it answers itself, to see that it does not hang."""

import contextlib
import pathlib
import socket
import struct

from gbp_lite.agent import desired, system
from gbp_lite.model import addresses

_TEXT, _CHAOS = 16, 3
_QUERY = (
    struct.pack("!4xH6x", 1) + b"\7version\4bind\0" + struct.pack("!HH", _TEXT, _CHAOS)
)
_WAIT_SECONDS = 0.01


class Pulse:
    """For the dnsmasq on one port of a router, at any of the router's gateways."""

    def __init__(
        self, router: desired.Router, namespace: pathlib.Path, port: int
    ) -> None:
        self._router = router
        self._port = port
        with system.inside(namespace):
            self._sockets = {
                4: socket.socket(socket.AF_INET, socket.SOCK_DGRAM),
                6: socket.socket(socket.AF_INET6, socket.SOCK_DGRAM),
            }

    def close(self) -> None:
        """Let go of the namespace."""
        for asker in self._sockets.values():
            asker.close()

    def is_missing(self) -> bool:
        """Ask, and wait a moment for the answer to this or an earlier question.

        A router without a gateway has nobody to serve, so nothing is missing there.
        """
        bridges = self._router.bridges.values()
        gateways = (own.ip_address for port in bridges for own in port.addresses)
        if not (gateway := next(gateways, None)):
            return False
        asker = self._sockets[addresses.version(gateway)]
        asker.settimeout(_WAIT_SECONDS)
        with contextlib.suppress(OSError):
            asker.sendto(_QUERY, (gateway, self._port))
            asker.recv(1)
            return False
        return True
