"""Sends real packets between namespaces, many at a time, and sees what arrives."""

import contextlib
import dataclasses
import enum
import errno
import functools
import itertools
import pathlib
import resource
import selectors
import socket
import struct
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gbp_lite.agent import system


class _Icmp(NamedTuple):
    """One family's protocol number, and its message types for an echo."""

    protocol: int
    request: int
    reply: int


_AT_ONCE = 400
_ICMP = {
    socket.AF_INET: _Icmp(socket.IPPROTO_ICMP, 8, 0),
    socket.AF_INET6: _Icmp(socket.IPPROTO_ICMPV6, 128, 129),
}
_TOKEN = struct.Struct("!4sQ")
_MAGIC = b"gbp?"
_serial = itertools.count(1)


class Outcome(enum.StrEnum):
    """How far a probe got. ``ONE_WAY`` is UDP or ICMP that arrived but got no reply."""

    BLOCKED = "blocked"
    ONE_WAY = "one way"
    PASSED = "passed"


@dataclasses.dataclass(frozen=True)
class Probe:
    """``protocol`` is tcp, udp or icmp. ``listener`` is where it should arrive."""

    namespace: pathlib.Path
    source: str
    destination: str
    protocol: str
    port: int
    listener: pathlib.Path
    # The destination's own address, if the packet is sent to a floating one.
    fixed: str | None = None


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def open_socket(
    namespace: pathlib.Path, protocol: str, address: str, port: int = 0
) -> socket.socket:
    """A bound, non-blocking socket in ``namespace``, for the caller to close."""
    family = _family(address)
    kinds = {
        "tcp": (socket.SOCK_STREAM, 0),
        "udp": (socket.SOCK_DGRAM, 0),
        "icmp": (socket.SOCK_RAW, _ICMP[family].protocol),
    }
    with system.inside(namespace):
        made = socket.socket(family, *kinds[protocol])
    try:
        if protocol == "tcp":
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            # Closing resets, so that no port lingers.
            made.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
        made.setblocking(False)
        made.bind((address, port))
    except OSError:
        made.close()
        raise
    return made


def _echo_request(family: socket.AddressFamily, number: int) -> bytes:
    message = bytearray(
        struct.pack("!BBHHH", _ICMP[family].request, 0, 0, number & 0xFFFF, 1)
        + _TOKEN.pack(_MAGIC, number)
    )
    # The kernel sums ICMPv6 itself.
    message[2:4] = (0xFFFF - int.from_bytes(message) % 0xFFFF).to_bytes(2)
    return bytes(message)


class _Round:
    """One batch of probes, with the listeners that they need."""

    def __init__(self, stack: contextlib.ExitStack, probes: Sequence[Probe]) -> None:
        self._stack = stack
        self._selector = stack.enter_context(selectors.DefaultSelector())
        self._numbers = {next(_serial): probe for probe in probes}
        self._sockets: dict[tuple[pathlib.Path, str, str, int], socket.socket] = {}
        self.outcomes = dict.fromkeys(probes, Outcome.BLOCKED)
        self._unanswered = set(self._numbers)
        for probe in probes:
            self._shared(
                probe.listener,
                probe.protocol,
                probe.fixed or probe.destination,
                probe.port,
            )

    def _watch(
        self, made: socket.socket, events: int, handler: Callable[[], None]
    ) -> None:
        self._selector.register(self._stack.enter_context(made), events, handler)

    def _shared(
        self, namespace: pathlib.Path, protocol: str, address: str, port: int
    ) -> socket.socket:
        if (namespace, protocol, address, port) not in self._sockets:
            made = self._sockets[namespace, protocol, address, port] = open_socket(
                namespace, protocol, address, port
            )
            if protocol == "tcp":
                made.listen(_AT_ONCE)
                self._stack.enter_context(made)
            else:
                receive = self._answer_udp if protocol == "udp" else self._read_icmp
                self._watch(
                    made, selectors.EVENT_READ, functools.partial(receive, made)
                )
        return self._sockets[namespace, protocol, address, port]

    def _note(self, number: int, outcome: Outcome) -> None:
        if number in self._unanswered:
            self.outcomes[self._numbers[number]] = outcome
            if outcome is Outcome.PASSED:
                self._unanswered.remove(number)

    def _note_token(self, data: bytes, outcome: Outcome) -> None:
        if data[-_TOKEN.size :].startswith(_MAGIC) and len(data) >= _TOKEN.size:
            _, number = _TOKEN.unpack(data[-_TOKEN.size :])
            self._note(number, outcome)

    def _answer_udp(self, listener: socket.socket) -> None:
        data, sender = listener.recvfrom(100)
        self._note_token(data, Outcome.ONE_WAY)
        listener.sendto(data, sender)

    def _read_icmp(self, raw: socket.socket) -> None:
        data = raw.recv(200)
        # Only IPv4 hands over its header, which gives its own length in words.
        header_length = (data[0] & 15) * 4 if raw.family == socket.AF_INET else 0
        kind, icmp = data[header_length], _ICMP[raw.family]
        if kind == icmp.reply:
            self._note_token(data, Outcome.PASSED)
        elif kind == icmp.request:
            self._note_token(data, Outcome.ONE_WAY)

    def _connected(self, client: socket.socket, number: int) -> None:
        self._selector.unregister(client)
        if not client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self._note(number, Outcome.PASSED)

    def _send(self, number: int, probe: Probe) -> None:
        if probe.protocol == "icmp":
            raw = self._shared(probe.namespace, "icmp", probe.source, 0)
            raw.sendto(_echo_request(raw.family, number), (probe.destination, 0))
            return
        client = open_socket(probe.namespace, probe.protocol, probe.source)
        if probe.protocol == "tcp":
            self._watch(
                client, selectors.EVENT_WRITE, lambda: self._connected(client, number)
            )
            status = client.connect_ex((probe.destination, probe.port))
            if status not in (0, errno.EINPROGRESS):
                self._selector.unregister(client)
        else:
            self._watch(
                client,
                selectors.EVENT_READ,
                lambda: self._note_token(client.recv(100), Outcome.PASSED),
            )
            client.connect((probe.destination, probe.port))
            client.send(_TOKEN.pack(_MAGIC, number))

    def _receive(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            with contextlib.suppress(OSError):
                key.data()

    def run(self, seconds: float) -> None:
        for number, probe in self._numbers.items():
            # Having no route is one way of being blocked.
            with contextlib.suppress(OSError):
                self._send(number, probe)
            self._receive(0)
        deadline = time.monotonic() + seconds
        while self._unanswered and (left := deadline - time.monotonic()) > 0:
            self._receive(left)


def send(probes: Sequence[Probe], seconds: float = 0.3) -> dict[Probe, Outcome]:
    """Each listener is bound before its probe is sent, or this raises."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    outcomes = {}
    for start in range(0, len(probes), _AT_ONCE):
        with contextlib.ExitStack() as stack:
            batch = _Round(stack, probes[start : start + _AT_ONCE])
            batch.run(seconds)
        outcomes.update(batch.outcomes)
    return outcomes
