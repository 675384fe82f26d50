"""TCP and UDP flows that keep their ports, and what becomes of their packets."""

import contextlib
import functools
import itertools
import selectors
import time
from typing import NamedTuple

from gbp_lite.lab import probes

PORT = 5060

_RESEND_SECONDS = 0.15
_PATIENCE_SECONDS = 20
_TOKEN_BYTES = 8


class Seen(NamedTuple):
    """Who got a flow's packet, from which address, and whether the echo came back."""

    host: str
    source: str
    is_answered: bool = True


class Flows:
    """Each of the lab's ``hosts`` echoes on ``PORT``, over IPv4."""

    def __init__(self, hosts):
        self._hosts = {}
        self._stack = contextlib.ExitStack()
        self._selector = self._stack.enter_context(selectors.DefaultSelector())
        self._serial = itertools.count()
        self._clients, self._ways = {}, {}
        self._senders, self._seen = {}, {}
        for name, host in hosts.items():
            if host.address(4):
                self.add_host(name, host)

    def add_host(self, name, host):
        self._hosts[name] = host
        self._watch(self._socket(name, "udp", PORT), self._echo, name, None)
        listener = self._socket(name, "tcp", PORT)
        listener.listen()
        self._watch(listener, self._accept, name)

    def close(self):
        self._stack.close()

    def start(self, name, client, address, protocol="udp"):
        self._clients[name] = self._connect(client, address, protocol)
        if protocol == "udp":
            self._ways[name] = client, address

    def stop(self, name):
        self._ways.pop(name, None)
        self._drop(self._clients.pop(name))

    def keep_going(self):
        """Send a packet of each flow, and serve for a moment."""
        self._senders = {}
        for client in self._clients.values():
            with contextlib.suppress(OSError):
                client.send(bytes(_TOKEN_BYTES))
        self._receive()

    def observe(self, expected):
        """What becomes of each flow, and of a new one like each that is UDP.

        It sends until those in ``expected`` are answered. Lost ones are left out.
        """
        fresh = {
            f"new {name}": self._connect(*way, "udp")
            for name, way in self._ways.items()
        }
        self._senders, self._seen = {}, {}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            for name, client in (self._clients | fresh).items():
                token = b"%0*d" % (_TOKEN_BYTES, next(self._serial))
                self._senders[token] = name
                with contextlib.suppress(OSError):
                    client.send(token)
            self._receive()
            answered = {name for name, seen in self._seen.items() if seen.is_answered}
            if answered >= set(expected) or time.monotonic() > deadline:
                return self._seen

    def with_new(self, expected):
        """``expected``, with the same for each new flow."""
        twins = expected.keys() & self._ways.keys()
        return expected | {f"new {name}": expected[name] for name in twins}

    def _socket(self, name, protocol, port=0):
        host = self._hosts[name]
        made = probes.open_socket(host.namespace, protocol, host.address(4), port)
        return self._stack.enter_context(made)

    def _connect(self, client, address, protocol):
        made = self._socket(client, protocol)
        made.settimeout(_PATIENCE_SECONDS)
        made.connect((address, PORT))
        made.setblocking(False)
        self._watch(made, self._note_echo)
        return made

    def _watch(self, made, handler, *args):
        call = functools.partial(handler, made, *args)
        self._selector.register(made, selectors.EVENT_READ, call)

    def _drop(self, made):
        with contextlib.suppress(KeyError):
            self._selector.unregister(made)
        made.close()

    def _receive(self):
        until = time.monotonic() + _RESEND_SECONDS
        while (left := until - time.monotonic()) > 0:
            for key, _ in self._selector.select(left):
                with contextlib.suppress(OSError):
                    key.data()

    def _accept(self, listener, host):
        accepted, peer = listener.accept()
        self._watch(self._stack.enter_context(accepted), self._echo, host, peer)

    def _echo(self, server, host, peer):
        token, sender = server.recvfrom(_TOKEN_BYTES)
        if not token:
            self._drop(server)
            return
        sender = peer or sender
        if name := self._senders.get(token):
            seen = Seen(host, sender[0], is_answered=False)
            earlier = self._seen.setdefault(name, seen)
            assert earlier._replace(is_answered=False) == seen, (name, earlier, seen)
        server.sendto(token, sender)

    def _note_echo(self, client):
        token = client.recv(_TOKEN_BYTES)
        if not token:
            self._selector.unregister(client)
        elif name := self._senders.get(token):
            self._seen[name] = self._seen[name]._replace(is_answered=True)
