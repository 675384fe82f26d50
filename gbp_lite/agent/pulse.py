"""Asks a name server what it answers itself, to see that it does not hang."""

import contextlib
import pathlib
import socket
import struct

from gbp_lite.agent import system
from gbp_lite.model import addresses

_TEXT, _CHAOS = 16, 3
_QUERY = (
    struct.pack("!4xH6x", 1) + b"\7version\4bind\0" + struct.pack("!HH", _TEXT, _CHAOS)
)
_WAIT_SECONDS = 0.01
#: Some five seconds in all, as a reload of dnsmasq can take one.
MOST_UNANSWERED = 500


class Pulse:
    """For the server on one port of a router."""

    def __init__(self, namespace: pathlib.Path, port: int) -> None:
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

    def is_missing(self, address: str) -> bool:
        """Ask, and wait a moment for the answer to this or an earlier question."""
        asker = self._sockets[addresses.version(address)]
        asker.settimeout(_WAIT_SECONDS)
        with contextlib.suppress(OSError):
            asker.sendto(_QUERY, (address, self._port))
            asker.recv(1)
            return False
        return True
