"""Reads netlink's description of a queueing discipline. No I/O.

Every link has one, so as in ``links`` only the few fields that matter are read.
"""

import struct
from typing import Any

ROOT, INGRESS = 0xFFFFFFFF, 0xFFFFFFF1

# The message's type and flags, and the qdisc's link, handle and parent.
_HEADER = struct.Struct("=4xHH8x4xiII")


def parse_message(data: bytes, offset: int, length: int) -> dict[str, Any]:
    """A parser for pyroute2's marshal."""
    kind, flags, index, handle, parent = _HEADER.unpack_from(data, offset)
    header = {"type": kind, "flags": flags}
    return {"header": header, "index": index, "handle": handle, "parent": parent}
