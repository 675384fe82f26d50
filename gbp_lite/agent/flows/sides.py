"""Reads and turns the two sides that ``firewall.recording`` renders.

Running nft for each router every few seconds would cost far more than the rest of an
idle agent. The numbers here are those of ``linux/netfilter/nf_tables.h``.
"""

import contextlib
import pathlib
import socket
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pyroute2 import netlink
from pyroute2.netlink import nfnetlink
from pyroute2.netlink.nfnetlink import nftsocket

from gbp_lite.agent.firewall import recording
from gbp_lite.agent.kernel import attributes, netfilter

_SUBSYSTEM = nfnetlink.NFNL_SUBSYS_NFTABLES
_BATCH_BEGIN, _BATCH_END, _BATCH_GENERATION = 16, 17, 1
_INET, _BRIDGE = 1, 7
_TABLE, _SET, _ELEMENTS = 1, 2, 3
_ELEMENT = _KEY = _VALUE = 1
_EXPRESSION, _DATA, _PACKETS = 7, 2, 2
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}
_BYTES = {4: 4, 6: 16}
_NAME_BYTES = 16


class Noted(NamedTuple):
    """One element. A loss has only its note, its client and its packets."""

    note: recording.Note
    client: str
    packets: int
    server: str = ""
    protocol: int = 0
    port: int = 0


class Reading(NamedTuple):
    """The kernel's messages, by IP version. Another thread may parse them."""

    seen: dict[int, list[bytes]]
    lost: dict[int, list[bytes]]

    def __bool__(self) -> bool:
        dumps = (*self.seen.values(), *self.lost.values())
        return any(any(_elements(messages)) for messages in dumps)

    def flows(self) -> Iterator[Noted]:
        """What has been seen."""
        for version, messages in self.seen.items():
            size = _BYTES[version]
            # Each part of a key is padded to four bytes.
            key = struct.Struct(f"=I{size}s{size}sB3x2s2x")
            for packed, packets in _counts(messages).items():
                note, client, server, protocol, port = key.unpack(packed)
                yield Noted(
                    recording.Note(note),
                    attributes.address(_FAMILIES[version], client),
                    packets,
                    attributes.address(_FAMILIES[version], server),
                    protocol,
                    int.from_bytes(port),
                )

    def losses(self) -> Iterator[Noted]:
        """What came too fast."""
        for version, messages in self.lost.items():
            for packed, packets in _counts(messages).items():
                note, client = struct.unpack(f"=I{_BYTES[version]}s", packed)
                address = attributes.address(_FAMILIES[version], client)
                yield Noted(recording.Note(note), address, packets)


def _elements(messages: Iterable[bytes]) -> Iterator[dict[int, bytes]]:
    for message in messages:
        _, body = netfilter.opened(message)
        for element in attributes.each(attributes.split(body)[_ELEMENTS]):
            yield attributes.split(element)


def _key(element: dict[int, bytes]) -> bytes:
    return attributes.split(element[_KEY])[_VALUE]


def _counts(messages: Iterable[bytes]) -> dict[bytes, int]:
    counts = {}
    for element in _elements(messages):
        counter = attributes.split(attributes.split(element[_EXPRESSION])[_DATA])
        counts[_key(element)] = int.from_bytes(counter[_PACKETS])
    return counts


def _request(
    command: int, flags: int, name: str, more: bytes = b"", family: int = _INET
) -> bytes:
    table = attributes.pack(_TABLE, b"gbp\0")
    body = table + attributes.pack(_SET, f"{name}\0".encode()) + more
    return netfilter.message(_SUBSYSTEM << 8 | command, flags, body, family)


def _nested(kind: int, *parts: bytes) -> bytes:
    return attributes.pack(kind | netlink.NLA_F_NESTED, b"".join(parts))


class Sides:
    """Those of one router. A refusal is raised as ``OSError``."""

    def __init__(self, namespace: pathlib.Path) -> None:
        self._namespace = namespace
        self._netfilter = netfilter.Netfilter(namespace)

    def close(self) -> None:
        """Let go of the namespace."""
        self._netfilter.close()

    def _dump(self, name: str, family: int = _INET) -> list[bytes]:
        command, flags = nftsocket.NFT_MSG_GETSETELEM, netlink.NLM_F_DUMP
        request = _request(command, flags, name, family=family)
        with contextlib.suppress(FileNotFoundError):
            return list(self._netfilter.ask(request))
        return []

    def in_use(self) -> int:
        """The side that the kernel writes to."""
        return int(any(_elements(self._dump(recording.TURNED))))

    def read(self, side: int, versions: Sequence[int]) -> Reading:
        """All that a side holds."""
        reading = Reading(seen={}, lost={})
        for version in versions:
            reading.seen[version] = self._dump(recording.seen(version, side))
            reading.lost[version] = self._dump(recording.lost(version, side))
        return reading

    def senders(self, versions: Sequence[int]) -> dict[str, str]:
        """For each address that the guard admits, the link that may use it."""
        found = {}
        for version in versions:
            for key in map(_key, _elements(self._dump(f"own{version}", _BRIDGE))):
                address = attributes.address(_FAMILIES[version], key[_NAME_BYTES:])
                found[address] = key[:_NAME_BYTES].rstrip(b"\0").decode()
        return found

    def turn_to(self, side: int, versions: Sequence[int], generation: int) -> None:
        """Empty a side and put it in use, if the ruleset is of that generation."""
        emptied = [
            name(version, side)
            for version in versions
            for name in (recording.seen, recording.lost)
        ]
        delete, add = nftsocket.NFT_MSG_DELSETELEM, nftsocket.NFT_MSG_NEWSETELEM
        turn = _request(delete, netlink.NLM_F_ACK, recording.TURNED)
        if side:
            keys = (attributes.pack(_VALUE, bytes([of])) for of in _FAMILIES.values())
            elements = (_nested(_ELEMENT, _nested(_KEY, key)) for key in keys)
            flags = netlink.NLM_F_ACK | netlink.NLM_F_CREATE
            turn = _request(add, flags, recording.TURNED, _nested(_ELEMENTS, *elements))
        expected = attributes.pack(_BATCH_GENERATION, generation.to_bytes(4))
        batch = [
            netfilter.message(_BATCH_BEGIN, 0, expected, subsystem=_SUBSYSTEM),
            *(_request(delete, 0, name) for name in emptied),
            turn,
            netfilter.message(_BATCH_END, 0, subsystem=_SUBSYSTEM),
        ]
        try:
            list(self._netfilter.ask(b"".join(batch)))
        except OSError:
            # More answers may follow, which the next question must not get.
            self._netfilter.close()
            self._netfilter = netfilter.Netfilter(self._namespace)
            raise
