"""Lists and deletes the connections that a namespace tracks.

A busy router has a hundred thousand, which is too many for pyroute2 to parse. The
numbers here are those of ``linux/netfilter/nfnetlink_conntrack.h``.
"""

import contextlib
import pathlib
import socket
from collections.abc import Collection, Iterator
from typing import NamedTuple, Self

from pyroute2 import netlink
from pyroute2.netlink import nfnetlink
from pyroute2.netlink.nfnetlink import nfctsocket

from gbp_lite.agent.kernel import attributes, netfilter
from gbp_lite.model import addresses

_ORIGINAL, _REPLY, _MARK = 1, 2, 8
_ADDRESSES, _TRANSPORT = 1, 2
_PROTOCOL, _SOURCE_PORT, _DESTINATION_PORT = 1, 2, 3
# With more, parsing every connection is quicker than searching it for each.
_MOST_SOUGHT = 32


class Direction(NamedTuple):
    """What the packets look like that arrive from one end. Ports may be 0."""

    source: str
    destination: str
    protocol: int
    source_port: int
    destination_port: int

    @classmethod
    def parse(cls, family: int, data: bytes) -> Self:
        """The direction that a CTA_TUPLE attribute describes."""
        found = attributes.split(data)
        source, destination = attributes.split(found[_ADDRESSES]).values()
        transport = attributes.split(found[_TRANSPORT])
        return cls(
            attributes.address(family, source),
            attributes.address(family, destination),
            int.from_bytes(transport[_PROTOCOL]),
            int.from_bytes(transport.get(_SOURCE_PORT, b"")),
            int.from_bytes(transport.get(_DESTINATION_PORT, b"")),
        )


class Connection(NamedTuple):
    """Where ``reply`` is not ``original`` reversed, it is translated."""

    original: Direction
    reply: Direction
    family: int
    #: What the kernel finds it by.
    key: bytes


class Conntrack:
    """One namespace's table. A refusal is raised as ``OSError``."""

    def __init__(self, namespace: pathlib.Path) -> None:
        self._netfilter = netfilter.Netfilter(namespace)

    def close(self) -> None:
        """Let go of the namespace."""
        self._netfilter.close()

    def connections(self, near: Collection[str] = ()) -> Iterator[Connection]:
        """All, or at least those that have an address in ``near``. Read to the end."""
        sought = [addresses.address(address).packed for address in near]
        wants_all = not sought or len(sought) > _MOST_SOUGHT
        for message in self._ask(nfctsocket.IPCTNL_MSG_CT_GET, netlink.NLM_F_DUMP):
            if wants_all or any(map(message.__contains__, sought)):
                family, body = netfilter.opened(message)
                found = attributes.split(body)
                yield Connection(
                    Direction.parse(family, found[_ORIGINAL]),
                    Direction.parse(family, found[_REPLY]),
                    family,
                    found[_ORIGINAL],
                )

    def delete(self, connection: Connection) -> None:
        """Forget a connection, unless it has ended already."""
        key = attributes.pack(_ORIGINAL | netlink.NLA_F_NESTED, connection.key)
        with contextlib.suppress(FileNotFoundError):
            self._delete(key, connection.family)

    def delete_marked(self, mark: int) -> None:
        """Forget all those whose ``ct mark`` is this."""
        self._delete(attributes.pack(_MARK, mark.to_bytes(4)), socket.AF_UNSPEC)

    def _delete(self, which: bytes, family: int) -> None:
        list(
            self._ask(nfctsocket.IPCTNL_MSG_CT_DELETE, netlink.NLM_F_ACK, which, family)
        )

    def _ask(
        self, command: int, flags: int, body: bytes = b"", family: int = 0
    ) -> Iterator[bytes]:
        kind = nfnetlink.NFNL_SUBSYS_CTNETLINK << 8 | command
        return self._netfilter.ask(netfilter.message(kind, flags, body, family))
