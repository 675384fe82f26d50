"""Reads netlink attributes, where pyroute2 is too slow for their number. No I/O."""

import os
import socket
import struct
import sys
from collections.abc import Iterator

from gbp_lite.model import addresses

_HEADER = struct.Struct("=HH")
_TYPE_MASK = 0x3FFF


def split(data: bytes) -> dict[int, bytes]:
    """The value of each attribute, by its type."""
    found, offset = {}, 0
    while offset < len(data):
        length, kind = _HEADER.unpack_from(data, offset)
        found[kind & _TYPE_MASK] = data[offset + _HEADER.size : offset + length]
        # Each is padded to four bytes.
        offset += (length + 3) & ~3
    return found


def each(data: bytes) -> Iterator[bytes]:
    """The values in a list, whose attributes all have one type."""
    # A generator shared with ``split`` would make that half as slow again.
    offset = 0
    while offset < len(data):
        length, _ = _HEADER.unpack_from(data, offset)
        yield data[offset + _HEADER.size : offset + length]
        offset += (length + 3) & ~3


def pack(kind: int, value: bytes) -> bytes:
    """One attribute."""
    return (
        _HEADER.pack(_HEADER.size + len(value), kind) + value + bytes(-len(value) % 4)
    )


def address(family: int, packed: bytes) -> str:
    """As the database spells it, which for some IPv6 addresses libc does not."""
    spelt = socket.inet_ntop(family, packed)
    return str(addresses.address(spelt)) if ":" in spelt and "." in spelt else spelt


def text(found: dict[int, bytes], kind: int) -> str:
    """Empty if it is absent."""
    return os.fsdecode(found.get(kind, b"").rstrip(b"\0"))


def number(found: dict[int, bytes], kind: int) -> int:
    """One in the host's byte order, or 0 if it is absent."""
    return int.from_bytes(found.get(kind, b""), sys.byteorder)
