"""A bare socket to one namespace's netfilter, where pyroute2 is too slow."""

import os
import pathlib
import socket
import struct
from collections.abc import Iterator

from pyroute2 import netlink

from gbp_lite.agent import system

# The message's length, type and flags; the address family; and a subsystem's number.
_HEADER = struct.Struct("=IHH8xBx2s")
_STATUS = struct.Struct("=16xi")
_MESSAGE_BYTES = 1 << 16


def message(
    kind: int, flags: int, body: bytes = b"", family: int = 0, subsystem: int = 0
) -> bytes:
    """A request. ``body`` is its attributes."""
    length, flags = _HEADER.size + len(body), flags | netlink.NLM_F_REQUEST
    return _HEADER.pack(length, kind, flags, family, subsystem.to_bytes(2)) + body


def opened(answer: bytes) -> tuple[int, bytes]:
    """A message's address family, and its attributes."""
    *_, family, _ = _HEADER.unpack_from(answer)
    return family, answer[_HEADER.size :]


class Netfilter:
    """A refusal is raised as ``OSError``."""

    def __init__(self, namespace: pathlib.Path) -> None:
        with system.inside(namespace):
            self._socket = socket.socket(
                socket.AF_NETLINK, socket.SOCK_RAW, netlink.NETLINK_NETFILTER
            )

    def close(self) -> None:
        """Let go of the namespace."""
        self._socket.close()

    def ask(self, request: bytes) -> Iterator[bytes]:
        """The messages up to the end of a dump, or an acknowledgement. Read all."""
        self._socket.send(request)
        while True:
            data, offset = self._socket.recv(_MESSAGE_BYTES), 0
            while offset < len(data):
                length, kind, *_ = _HEADER.unpack_from(data, offset)
                if kind in (netlink.NLMSG_DONE, netlink.NLMSG_ERROR):
                    (status,) = _STATUS.unpack_from(data, offset)
                    if status:
                        raise OSError(-status, os.strerror(-status))
                    return
                yield data[offset : offset + length]
                offset += length
