"""Holds the host's ports that are published, as Docker does.

Else a published port would take another program's traffic, and neither would know.
"""

import errno
import socket
from collections.abc import Collection

from gbp_lite.topology import PublishedPort

_Key = tuple[str, str, int]


def _key(port: PublishedPort) -> _Key:
    return port.protocol, port.host_ip, port.host_port


def _bound(port: PublishedPort) -> socket.socket:
    if port.protocol == "tcp":
        return socket.create_server((port.host_ip, port.host_port), backlog=0)
    holder = socket.socket(type=socket.SOCK_DGRAM)
    try:
        holder.bind((port.host_ip, port.host_port))
    except OSError:
        holder.close()
        raise
    return holder


def _cause(port: PublishedPort, error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return f"a program on the host has {port.protocol} port {port.host_port}"
    if error.errno == errno.EADDRNOTAVAIL:
        return f"the host has no address {port.host_ip}"
    return str(error.strerror)


def obstacle(port: PublishedPort) -> str:
    """What keeps a port from being held just now, if anything does."""
    try:
        _bound(port).close()
    except OSError as error:
        return _cause(port, error)
    return ""


class Reservations:
    """They end with the agent, though the ports stay published."""

    def __init__(self) -> None:
        self._holders: dict[_Key, socket.socket] = {}

    def hold_only(self, ports: Collection[PublishedPort]) -> dict[PublishedPort, str]:
        """Returns the cause for each that cannot be held."""
        for key in self._holders.keys() - set(map(_key, ports)):
            self._holders.pop(key).close()
        refused = {}
        for port in ports:
            if _key(port) not in self._holders:
                try:
                    self._holders[_key(port)] = _bound(port)
                except OSError as error:
                    refused[port] = _cause(port, error)
        return refused
