"""Reads netlink's description of a link. No I/O.

pyroute2 takes about a millisecond over the hundred attributes of one, and a router
may have ten thousand links. So the few that matter are picked out here, by their
numbers in ``linux/if_link.h``.
"""

import dataclasses
import os
import struct
import sys
from typing import Any, Self

from pyroute2.netlink.rtnl import ifinfmsg

UP: int = ifinfmsg.IFF_UP
PROMISCUOUS: int = ifinfmsg.IFF_PROMISC
NO_ARP: int = ifinfmsg.IFF_NOARP
#: The flags of a link that the agent sets. The others follow the carrier.
SET_FLAGS = UP | PROMISCUOUS | NO_ARP

# The message's type and flags, and the link's family, index and flags.
_HEADER = struct.Struct("=4xHH8xB3xiI4x")
_ATTRIBUTE = struct.Struct("=HH")
_TYPE_MASK = 0x3FFF
_ADDRESS, _NAME, _MTU, _MASTER, _INFO, _ALIAS = 1, 3, 4, 10, 18, 20
_KIND, _MASTER_KIND, _PORT_OPTIONS = 1, 4, 5
_LEARNING, _UNICAST_FLOOD, _ISOLATED = 8, 9, 33


@dataclasses.dataclass(frozen=True, slots=True)
class Link:
    """A network interface. ``master`` is its bridge's index, or 0."""

    index: int
    name: str
    kind: str
    mac: str
    mtu: int
    flags: int
    master: int
    alias: str
    #: Whether it is a bridge's port that hears no other.
    is_isolated: bool

    @classmethod
    def parse(cls, message: bytes) -> Self:
        """The link that an RTM_NEWLINK or RTM_DELLINK message describes."""
        _, _, _, index, flags = _HEADER.unpack_from(message)
        found = _attributes(message[_HEADER.size :])
        info = _attributes(found.get(_INFO, b""))
        is_port = _text(info, _MASTER_KIND) == "bridge"
        options = _attributes(info.get(_PORT_OPTIONS, b"") if is_port else b"")
        is_silent = not (
            _number(options, _LEARNING) or _number(options, _UNICAST_FLOOD)
        )
        return cls(
            index=index,
            name=_text(found, _NAME),
            kind=_text(info, _KIND),
            mac=found.get(_ADDRESS, b"").hex(":"),
            mtu=_number(found, _MTU),
            flags=flags & SET_FLAGS,
            master=_number(found, _MASTER),
            alias=_text(found, _ALIAS),
            is_isolated=is_silent and bool(_number(options, _ISOLATED)),
        )

    @property
    def is_up(self) -> bool:
        """Whether it is set up, with or without a carrier."""
        return bool(self.flags & UP)


def parse_message(data: bytes, offset: int, length: int) -> dict[str, Any]:
    """A parser for pyroute2's marshal, which gives the ``link`` ready made."""
    message = data[offset : offset + length]
    kind, flags, family, _, _ = _HEADER.unpack_from(message)
    header = {"type": kind, "flags": flags}
    return {"header": header, "family": family, "link": Link.parse(message)}


def _attributes(data: bytes) -> dict[int, bytes]:
    found, offset = {}, 0
    while offset < len(data):
        length, kind = _ATTRIBUTE.unpack_from(data, offset)
        found[kind & _TYPE_MASK] = data[offset + _ATTRIBUTE.size : offset + length]
        # Each is padded to four bytes.
        offset += (length + 3) & ~3
    return found


def _text(attributes: dict[int, bytes], kind: int) -> str:
    return os.fsdecode(attributes.get(kind, b"").rstrip(b"\0"))


def _number(attributes: dict[int, bytes], kind: int) -> int:
    return int.from_bytes(attributes.get(kind, b""), sys.byteorder)
