"""Reads netlink's description of a link. No I/O.

pyroute2 takes about a millisecond over the hundred attributes of one, and a router
may have ten thousand links. So the few that matter are picked out here, by their
numbers in ``linux/if_link.h``.
"""

import dataclasses
import struct
from typing import Any, Self

from pyroute2.netlink.rtnl import ifinfmsg

from gbp_lite.agent.kernel import attributes

UP: int = ifinfmsg.IFF_UP
PROMISCUOUS: int = ifinfmsg.IFF_PROMISC
NO_ARP: int = ifinfmsg.IFF_NOARP
#: The flags of a link that the agent sets. The others follow the carrier.
SET_FLAGS = UP | PROMISCUOUS | NO_ARP
#: The STP state in which a bridge's port carries traffic.
FORWARDING = 3

# The message's type and flags, and the link's family, index and flags.
_HEADER = struct.Struct("=4xHH8xB3xiI4x")
_ADDRESS, _NAME, _MTU, _MASTER, _INFO, _ALIAS = 1, 3, 4, 10, 18, 20
_KIND, _OPTIONS, _MASTER_KIND, _PORT_OPTIONS = 1, 2, 4, 5
_STP_STATE = 5
_PORT_STATE, _LEARNING, _UNICAST_FLOOD, _ISOLATED = 1, 8, 9, 33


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
    #: Whether it is a bridge that runs the spanning tree protocol.
    has_stp: bool
    # These follow the carrier, which is nobody's change.
    is_running: bool = dataclasses.field(compare=False)
    is_forwarding: bool = dataclasses.field(compare=False)

    @classmethod
    def parse(cls, message: bytes) -> Self:
        """The link that an RTM_NEWLINK or RTM_DELLINK message describes."""
        _, _, _, index, flags = _HEADER.unpack_from(message)
        found = attributes.split(message[_HEADER.size :])
        info = attributes.split(found.get(_INFO, b""))
        is_port = attributes.text(info, _MASTER_KIND) == "bridge"
        options = attributes.split(info.get(_PORT_OPTIONS, b"") if is_port else b"")
        is_bridge = attributes.text(info, _KIND) == "bridge"
        own_options = attributes.split(info.get(_OPTIONS, b"") if is_bridge else b"")
        is_silent = not (
            attributes.number(options, _LEARNING)
            or attributes.number(options, _UNICAST_FLOOD)
        )
        return cls(
            index=index,
            name=attributes.text(found, _NAME),
            kind=attributes.text(info, _KIND),
            mac=found.get(_ADDRESS, b"").hex(":"),
            mtu=attributes.number(found, _MTU),
            flags=flags & SET_FLAGS,
            master=attributes.number(found, _MASTER),
            alias=attributes.text(found, _ALIAS),
            is_isolated=is_silent and bool(attributes.number(options, _ISOLATED)),
            has_stp=bool(attributes.number(own_options, _STP_STATE)),
            is_running=bool(flags & ifinfmsg.IFF_RUNNING),
            is_forwarding=attributes.number(options, _PORT_STATE) == FORWARDING,
        )

    @property
    def is_up(self) -> bool:
        """Whether it is set up, with or without a carrier."""
        return bool(self.flags & UP)

    @property
    def is_blocked(self) -> bool:
        """Whether it is a bridge's port that has a carrier and carries nothing."""
        return bool(self.master) and self.is_running and not self.is_forwarding


def parse_message(data: bytes, offset: int, length: int) -> dict[str, Any]:
    """A parser for pyroute2's marshal, which gives the ``link`` ready made."""
    message = data[offset : offset + length]
    kind, flags, family, _, _ = _HEADER.unpack_from(message)
    header = {"type": kind, "flags": flags}
    return {"header": header, "family": family, "link": Link.parse(message)}
