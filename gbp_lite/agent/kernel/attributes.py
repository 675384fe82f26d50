"""Reads netlink attributes, where pyroute2 is too slow for their number. No I/O."""

import os
import struct
import sys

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


def pack(kind: int, value: bytes) -> bytes:
    """One attribute, whose value needs no padding."""
    return _HEADER.pack(_HEADER.size + len(value), kind) + value


def text(found: dict[int, bytes], kind: int) -> str:
    """Empty if it is absent."""
    return os.fsdecode(found.get(kind, b"").rstrip(b"\0"))


def number(found: dict[int, bytes], kind: int) -> int:
    """One in the host's byte order, or 0 if it is absent."""
    return int.from_bytes(found.get(kind, b""), sys.byteorder)
