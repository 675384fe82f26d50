"""The program between a router's dnsmasq and its name servers, for ``domains``.

It is a process of its own, so that names go on working while the agent is stopped.
"""

import argparse
import contextlib
import json
import pathlib
import socket
import threading
import time
from collections.abc import Callable, Iterator

import dns.exception
import dns.message
import dns.query
import dns.rcode
import dns.rdataclass
import dns.rdatatype

from gbp_lite.agent.names.book import Book, Opener
from gbp_lite.model import domains

_SECONDS_FOR_A_SERVER = 2
_IDLE_SECONDS = 10
_MOST_AT_ONCE = 200
_FAILURES = (dns.exception.DNSException, OSError, EOFError)

_Query = Callable[..., dns.message.Message]


def addresses_in(response: dns.message.Message) -> Iterator[tuple[str, str]]:
    """The name asked for, with each address that its own chain of CNAMEs ends in."""
    with contextlib.suppress(dns.exception.DNSException, NotImplementedError):
        answer = response.resolve_chaining().answer  # type: ignore[attr-defined]
        name = domains.name_in(response.question[0].name.to_text())
        if name and answer and answer.rdtype in (dns.rdatatype.A, dns.rdatatype.AAAA):
            yield from ((name, record.to_text()) for record in answer)


def _refusal(query: dns.message.Message, code: dns.rcode.Rcode) -> bytes:
    response = dns.message.make_response(query, recursion_available=True)
    response.set_rcode(code)
    return response.to_wire()


class Forwarder:
    """Answers each query in a thread of its own."""

    def __init__(self, opener: Opener, book: Book) -> None:
        self._opener = opener
        self._book = book
        self._writing = threading.Lock()
        self._room = threading.Semaphore(_MOST_AT_ONCE)

    def serve(self, listener: socket.socket, servers: list[str]) -> None:
        """For ever, on a UDP socket or a listening TCP one."""
        while True:
            with contextlib.suppress(OSError):
                if listener.type == socket.SOCK_DGRAM:
                    wire, client = listener.recvfrom(65535)
                    self._start(self._datagram, listener, wire, client, servers)
                else:
                    self._start(self._stream, listener.accept()[0], servers)

    def _start(self, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                with contextlib.suppress(*_FAILURES):
                    work(*arguments)
            finally:
                self._room.release()

        self._room.acquire()
        threading.Thread(target=run, daemon=True).start()

    def _datagram(
        self,
        listener: socket.socket,
        wire: bytes,
        client: tuple[str, int],
        servers: list[str],
    ) -> None:
        query = dns.message.from_wire(wire)
        listener.sendto(self._answer(query, servers, dns.query.udp), client)

    def _stream(self, connection: socket.socket, servers: list[str]) -> None:
        with connection:
            connection.setblocking(False)
            while True:
                deadline = time.time() + _IDLE_SECONDS
                query, _ = dns.query.receive_tcp(connection, deadline)
                answer = self._answer(query, servers, dns.query.tcp)
                dns.query.send_tcp(connection, answer, time.time() + _IDLE_SECONDS)

    def _answer(
        self, query: dns.message.Message, servers: list[str], ask: _Query
    ) -> bytes:
        # The agent asks in another class, to see that this does not hang.
        if any(asked.rdclass != dns.rdataclass.IN for asked in query.question):
            return _refusal(query, dns.rcode.NOTIMP)
        for server in list(servers):
            with contextlib.suppress(*_FAILURES):
                response = ask(query, server, timeout=_SECONDS_FOR_A_SERVER)
                if response.rcode() not in (dns.rcode.SERVFAIL, dns.rcode.REFUSED):
                    # The one that answers is asked first from now on.
                    others = [other for other in servers if other != server]
                    servers[:] = [server, *others]
                    self._note(response)
                    return response.wire or response.to_wire()
        return _refusal(query, dns.rcode.SERVFAIL)

    def _note(self, response: dns.message.Message) -> None:
        for name, address in addresses_in(response):
            if self._opener.marks_of(name):
                # On a full disk the address still opens.
                with self._writing, contextlib.suppress(OSError):
                    self._book.add(name, address)
                self._opener.open(name, address)


def main() -> None:
    """Serve on the sockets that the agent has opened, until killed."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--conf-file", type=pathlib.Path, required=True)
    parser.add_argument("sockets", nargs="+", type=int)
    args = parser.parse_args()
    settings = json.loads(args.conf_file.read_text())
    opener = Opener({int(mark): listed for mark, listed in settings["domains"].items()})
    forwarder = Forwarder(opener, Book(args.conf_file.parent))
    for descriptor in args.sockets:
        listener = socket.socket(fileno=descriptor)
        servers = settings["servers"][str(listener.getsockname()[1])]
        threading.Thread(target=forwarder.serve, args=(listener, servers)).start()


if __name__ == "__main__":
    main()
