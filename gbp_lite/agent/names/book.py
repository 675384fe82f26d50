"""The record of what names have resolved to, and how that gets into the ruleset.

An address gets there by a datagram, which the ruleset takes in and drops. That is at
once, and unlike a run of nft it does not look like tampering.
"""

import collections
import contextlib
import pathlib
import socket
import time
from collections.abc import Iterable, Mapping

from gbp_lite.model import domains

#: Where the forwarder listens, in the router.
ADDRESS = "127.0.0.1"
LONGEST_TTL_SECONDS = 3600
#: For how long an address takes new connections, after its last look-up or use.
OPEN_SECONDS = 2 * LONGEST_TTL_SECONDS
#: For how long it keeps idle ones, which is as long as the kernel does.
HELD_SECONDS = 5 * 86400
#: The ports of the datagrams that make an address open, and held.
OPEN_PORT, HOLD_PORT = 9, 10
MOST_ENTRIES = 50_000

_PORT_OFFSET = 20_000
_REPEAT_SECONDS = 60


def port_for(dns_port: int) -> int:
    """The forwarder's port for the dnsmasq that answers on this one."""
    return _PORT_OFFSET + dns_port


class Opener:
    """Use it inside the router. ``listed`` has each list of domains by its mark."""

    def __init__(self, listed: Mapping[int, Iterable[str]]) -> None:
        self._marks = collections.defaultdict(list)
        for mark, entries in listed.items():
            for entry in entries:
                self._marks[entry].append(mark)

    def marks_of(self, name: str) -> set[int]:
        """Those of the lists that take a name in."""
        entries = domains.entries_for(name)
        return {mark for entry in entries for mark in self._marks.get(entry, ())}

    def open(self, name: str, address: str, port: int = OPEN_PORT) -> None:
        """Tell the ruleset, which decides whether the address may open."""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        for mark in self.marks_of(name):
            with socket.socket(family, socket.SOCK_DGRAM) as sender:
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, mark)
                # It is dropped on purpose, or else there is no route to it.
                with contextlib.suppress(OSError):
                    sender.sendto(b"", socket.MSG_DONTWAIT, (address, port))


class Book:
    """One line for each look-up: its time, the name and an address."""

    def __init__(self, directory: pathlib.Path) -> None:
        self._path = directory / "resolved"
        self._path.touch(0o600)
        lines = self._path.read_text(errors="replace").splitlines()
        self._length = len(lines)
        self._times: dict[tuple[str, str], int] = {}
        for line in lines:
            # A crash may have cut the last one short.
            with contextlib.suppress(ValueError):
                at, name, address, _ = line.split(" ")
                self._times[name, address] = int(at)

    def add(self, name: str, address: str) -> None:
        """Note a look-up. Only one process may, and one thread at a time."""
        now = int(time.time())
        if now - self._times.get((name, address), 0) < _REPEAT_SECONDS:
            return
        self._times[name, address] = now
        self._length += 1
        with self._path.open("a") as file:
            file.write(_line(now, name, address))
        if self._length > 2 * MOST_ENTRIES:
            self._shorten()

    def _shorten(self) -> None:
        latest = sorted(self._times, key=self._times.__getitem__)[-MOST_ENTRIES:]
        self._times = {key: self._times[key] for key in latest}
        self._length = len(latest)
        draft = self._path.with_suffix(".new")
        draft.touch(0o600)
        draft.write_text("".join(_line(self._times[key], *key) for key in latest))
        draft.replace(self._path)

    def replay(self, opener: Opener) -> None:
        """Fill a ruleset that is new, or has other lists of domains."""
        now = time.time()
        for (name, address), at in self._times.items():
            if now - at < HELD_SECONDS:
                opener.open(name, address, HOLD_PORT)
            if now - at < OPEN_SECONDS:
                opener.open(name, address)


def _line(at: int, name: str, address: str) -> str:
    return f"{at} {name} {address} .\n"
