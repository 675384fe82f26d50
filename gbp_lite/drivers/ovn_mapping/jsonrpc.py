"""A JSON-RPC connection to one OVSDB server (RFC 7047, section 4).

The OVS library opens the socket. Its ``jsonrpc`` module is left aside, because
pip builds it with a JSON parser that is several times slower than Python's own.
"""

import errno
import itertools
import json
import math
import os
import socket
import ssl
import time
from typing import Any

from ovs import stream

_READ_BYTES = 1 << 20
_PROBE = "probe"
_NOBODY_THERE = {
    errno.ECONNREFUSED,
    errno.EHOSTUNREACH,
    errno.ENETUNREACH,
    errno.ENOENT,
    errno.ETIMEDOUT,
}


class Unavailable(Exception):
    """The server cannot serve a request now. The text says why."""


class NoAnswer(Unavailable):
    """Nothing came from the server, not even a refusal."""


def use_tls(private_key: str, certificate: str, ca_cert: str) -> None:
    """Name the files for ``ssl:`` connections, for the whole process."""
    stream.Stream.ssl_set_private_key_file(private_key)
    stream.Stream.ssl_set_certificate_file(certificate)
    stream.Stream.ssl_set_ca_cert_file(ca_cert)


def _open(remote: str, timeout: float) -> Any:
    try:
        opening = stream.Stream.open(remote)
    except OSError as error:
        raise Unavailable(f"the connection cannot be set up: {error}") from error
    code, opened = stream.Stream.open_block(opening, timeout * 1000)
    if code in _NOBODY_THERE:
        raise NoAnswer(os.strerror(code))
    if code and remote.startswith("ssl:"):
        # The library passes on OpenSSL's code as if it were an errno.
        raise Unavailable("the TLS handshake failed")
    if code:
        raise Unavailable(os.strerror(code))
    return opened


class Connection:
    """One request at a time. Every failure is an ``Unavailable``.

    :param timeout: seconds to wait for the connection.
    :param probe: seconds of silence after which a server that owes a reply is
        asked for an echo, and after which again it is given up. 0 for never.
    """

    def __init__(self, remote: str, timeout: float, probe: float) -> None:
        self.remote = remote
        self._probe = probe or math.inf
        self._stream = _open(remote, timeout)
        self._socket: socket.socket = self._stream.socket
        self._ids = itertools.count()
        self._input = bytearray()
        self._replies: dict[object, dict[str, Any]] = {}

    def close(self) -> None:
        """Hang up. A request that was sent may still be carried out."""
        self._stream.close()

    def is_open(self) -> bool:
        """False if the server has hung up, as it does when its probe is ignored."""
        try:
            while self._receive(0):
                pass
        except Unavailable:
            return False
        return True

    def call(self, method: str, params: list[Any], timeout: float) -> Any:
        """The result of a request, which may take ``timeout`` seconds."""
        id = next(self._ids)
        self._send({"method": method, "params": params, "id": id}, timeout)
        reply = self._await(id, timeout)
        if reply["error"] is not None:
            raise Unavailable(f"the request was turned down: {reply['error']}")
        return reply["result"]

    def _await(self, id: int, timeout: float) -> dict[str, Any]:
        heard_at = time.monotonic()
        deadline = heard_at + timeout
        is_probing = has_answered = False
        while id not in self._replies:
            patience = self._probe * (2 if is_probing else 1)
            until = min(heard_at + patience, deadline)
            if self._receive(until - time.monotonic()):
                heard_at, is_probing, has_answered = time.monotonic(), False, True
            elif until < deadline and not is_probing:
                self._send({"method": "echo", "params": [], "id": _PROBE}, timeout)
                is_probing = True
            elif has_answered and until == deadline:
                raise Unavailable(
                    f"it answers, but has not finished a request in {timeout:g} s"
                )
            else:
                raise NoAnswer(f"silent for {until - heard_at:.1f} s")
        return self._replies.pop(id)

    def _send(self, message: dict[str, Any], timeout: float) -> None:
        text = json.dumps(message, separators=(",", ":"), check_circular=False)
        self._socket.settimeout(timeout)
        try:
            self._socket.sendall(text.encode())
        except TimeoutError as error:
            raise NoAnswer(f"it has not read a request in {timeout:g} s") from error
        except OSError as error:
            raise Unavailable(f"the connection was lost: {error}") from error

    def _receive(self, timeout: float) -> bool:
        """Take in what has arrived. False if nothing does in time."""
        self._socket.settimeout(max(timeout, 0))
        try:
            data = self._socket.recv(_READ_BYTES)
        except (TimeoutError, BlockingIOError, ssl.SSLWantReadError):
            return False
        except OSError as error:
            raise Unavailable(f"the connection was lost: {error}") from error
        if not data:
            raise Unavailable("it closed the connection")
        self._input += data
        if not self._input.startswith(b"{"):
            raise Unavailable("it does not speak OVSDB")
        # Messages are not framed, so only parsing tells whether one is complete.
        if data.endswith(b"}"):
            self._parse()
        return True

    def _parse(self) -> None:
        text, decoder = self._input.decode(), json.JSONDecoder()
        while text:
            try:
                message, end = decoder.raw_decode(text)
            except json.JSONDecodeError:
                break
            text = text[end:]
            if message.get("method") == "echo":
                echo = {"result": message["params"], "error": None, "id": message["id"]}
                self._send(echo, timeout=1)
            else:
                self._replies[message.get("id")] = message
        self._input = bytearray(text.encode())
