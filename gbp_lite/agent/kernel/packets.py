"""Sends and hears whole Ethernet frames on a link."""

import contextlib
import ctypes
import errno
import socket
import struct
import threading
from collections.abc import Iterator
from typing import NamedTuple

_SO_ATTACH_FILTER = 26
_INSTRUCTION = struct.Struct("=HBBI")
_LOAD_HALF_WORD, _JUMP_IF_EQUAL, _RETURN = 0x28, 0x15, 0x06
_FRAME_BYTES = 256
_QUEUE_BYTES = 4 << 20


class Pattern(NamedTuple):
    """The frames of one EtherType whose two bytes at ``offset`` are ``value``."""

    ether_type: int
    offset: int
    value: int


class PacketSocket:
    """On a link of the namespace in which it was made. It never waits."""

    def __init__(self, link: str, pattern: Pattern) -> None:
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _QUEUE_BYTES)
        self._keep_only(pattern)
        self._socket.bind((link, pattern.ether_type))

    def _keep_only(self, pattern: Pattern) -> None:
        """Else the link's ordinary traffic would crowd out what is awaited."""
        program = [
            _INSTRUCTION.pack(_LOAD_HALF_WORD, 0, 0, pattern.offset),
            _INSTRUCTION.pack(_JUMP_IF_EQUAL, 0, 1, pattern.value),
            _INSTRUCTION.pack(_RETURN, 0, 0, _FRAME_BYTES),
            _INSTRUCTION.pack(_RETURN, 0, 0, 0),
        ]
        code = ctypes.create_string_buffer(b"".join(program))
        pointer = struct.pack("HP", len(program), ctypes.addressof(code))
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, pointer)

    def close(self) -> None:
        """The kernel takes some 15 ms over this, so a thread waits for it."""
        threading.Thread(target=self._socket.close).start()

    def send(self, frame: bytes) -> None:
        """A frame that meets a full queue is lost, as it might be on any wire."""
        try:
            self._socket.send(frame)
        except OSError as error:
            if error.errno not in (errno.ENOBUFS, errno.EAGAIN):
                raise

    def heard(self) -> Iterator[bytes]:
        """The start of each frame that has come since the last call."""
        with contextlib.suppress(BlockingIOError):
            while True:
                yield self._socket.recv(_FRAME_BYTES)
