"""Sends probes of any protocol, and watches every host for as long as the lab runs.

``gbp_lite.lab.probes`` waits for one batch, and knows TCP only by its answer. Here
each host has raw sockets, so a probe is seen if its first packet arrives at all,
however late. Each has a number of its own, and with that a source port of its own, so
no probe can pass as a part of an earlier one's connection.
"""

import contextlib
import errno
import functools
import resource
import selectors
import socket
import struct
import time

from gbp_lite.agent import system
from gbp_lite.lab import probes
from gbp_lite.lab.probes import Outcome
from tests.stress.probing import language, packets

_FIRST_NUMBER = 20000
_PROTOCOLS = ("tcp", "udp", "icmp", "sctp", *language.PORTLESS)
# tcpi_total_retrans in Linux's struct tcp_info.
_RETRANSMISSIONS = struct.Struct("100xI")


class Wire:
    """``outcomes`` has how far each probe has got so far, by its number."""

    def __init__(self, namespaces):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.outcomes = {}
        #: The numbers of TCP probes that passed after the kernel had sent them again.
        self.retransmitted = set()
        self._probes, self._sockets = {}, {}
        self._selector = selectors.DefaultSelector()
        for namespace in namespaces:
            for protocol in _PROTOCOLS:
                for address in ("0.0.0.0", "::"):
                    raw = _raw_socket(namespace, protocol, address)
                    self._watch(raw, self._witness, namespace, protocol)

    def _watch(self, made, handler, *arguments, events=selectors.EVENT_READ):
        handler = functools.partial(handler, made, *arguments)
        self._selector.register(made, events, handler)

    def _socket(self, namespace, protocol, address, port=0):
        """It lasts until ``hang_up``."""
        key = namespace, protocol, address, port
        if key not in self._sockets:
            if protocol in ("tcp", "udp"):
                self._sockets[key] = probes.open_socket(*key)
            else:
                self._sockets[key] = _raw_socket(namespace, protocol, address)
            if protocol == "udp":
                self._watch(self._sockets[key], self._read_udp)
        return self._sockets[key]

    def hang_up(self):
        """Close clients and servers, so that nothing is sent under the next policy."""
        for made in self._sockets.values():
            with contextlib.suppress(KeyError):
                self._selector.unregister(made)
            made.close()
        self._sockets.clear()

    def send(self, probe):
        """Returns its number, without waiting."""
        number = _FIRST_NUMBER + len(self._probes)
        self._probes[number], self.outcomes[number] = probe, Outcome.BLOCKED
        server = probe.listener, probe.protocol, probe.fixed, probe.port
        client = probe.namespace, probe.protocol, probe.source
        if probe.protocol == "tcp":
            self._socket(*server).listen()
            made = self._socket(*client, number)
            # The least that the kernel takes: it sends a SYN again just once.
            made.setsockopt(socket.SOL_TCP, socket.TCP_SYNCNT, 1)
            status = made.connect_ex((probe.destination, probe.port))
            assert status == errno.EINPROGRESS, (probe, status)
            self._watch(made, self._connected, number, events=selectors.EVENT_WRITE)
        elif probe.protocol == "udp":
            self._socket(*server)
            made = self._socket(*client, number)
            made.connect((probe.destination, probe.port))
            made.send(packets.request(probe, number))
        else:
            request = packets.request(probe, number)
            self._socket(*client).sendto(request, (probe.destination, 0))
        return number

    def look_up(self, namespace, source, gateway, name, resolver):
        """Ask the gateway for a name, and answer it from the namespace ``resolver``."""
        self._socket(resolver, "udp", language.RESOLVER, 53)
        with probes.open_socket(namespace, "udp", source) as client:
            answers = []
            self._watch(client, lambda _: answers.append(client.recv(512)))
            for _ in range(10):
                client.sendto(packets.query(name, ":" in source), (gateway, 53))
                if self.wait(1, until=lambda: answers):
                    break
            self._selector.unregister(client)
        assert answers, f"{gateway} did not answer {source} for {name}"

    def wait(self, seconds, until=lambda: False):
        """Handle what arrives, for that long at most. Returns ``until()``."""
        deadline = time.monotonic() + seconds
        while not until():
            left = deadline - time.monotonic()
            ready = self._selector.select(max(left, 0))
            if not ready and left <= 0:
                break
            for key, _ in ready:
                # An ICMP error shows as an error of the socket.
                with contextlib.suppress(OSError):
                    key.data()
        return until()

    def _connected(self, client, number):
        self._selector.unregister(client)
        if not client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.outcomes[number] = Outcome.PASSED
            info = client.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 256)
            if _RETRANSMISSIONS.unpack_from(info) != (0,):
                self.retransmitted.add(number)

    def _read_udp(self, made):
        data, sender = made.recvfrom(512)
        if number := packets.number_in(data, packets.REPLY):
            self.outcomes[number] = Outcome.PASSED
        elif number := packets.number_in(data, packets.REQUEST):
            made.sendto(packets.reply(self._probes[number], number), sender)
        elif made.getsockname() == (language.RESOLVER, 53):
            made.sendto(packets.answer(data), sender)

    def _witness(self, raw, namespace, protocol):
        data, (sender, *_) = raw.recvfrom(2000)
        if raw.family == socket.AF_INET:
            data = data[(data[0] & 15) * 4 :]
        number, is_reply = packets.identify(protocol, data)
        probe = self._probes.get(number)
        if not probe or probe.protocol != protocol:
            return
        if is_reply:
            # For UDP it is the client's own socket that must get it.
            if namespace == probe.namespace and protocol != "udp":
                self.outcomes[number] = Outcome.PASSED
        elif namespace == probe.listener and self.outcomes[number] is Outcome.BLOCKED:
            self.outcomes[number] = Outcome.ONE_WAY
            if protocol == "sctp" or protocol in language.PORTLESS:
                server = self._socket(namespace, protocol, probe.fixed)
                server.sendto(packets.reply(probe, number, data), (sender, 0))


def _raw_socket(namespace, protocol, address):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    icmp = socket.IPPROTO_ICMPV6 if ":" in address else socket.IPPROTO_ICMP
    numbers = {"tcp": 6, "udp": 17, "sctp": 132, "icmp": icmp}
    with system.inside(namespace):
        raw = socket.socket(
            family, socket.SOCK_RAW, numbers.get(protocol) or int(protocol)
        )
    raw.setblocking(False)
    raw.bind((address, 0))
    return raw
