"""The agent's socket: HTTP with JSON, as Docker's plugins speak it, for root alone."""

import http.server
import json
import os
import pathlib
import socket
import socketserver
import struct
from collections.abc import Callable, Mapping
from typing import Any

from oslo_log import log

from gbp_lite import adapter, exceptions
from gbp_lite.agent.containers.fields import Fields
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)

Routes = Mapping[str, Callable[[Fields], dict[str, Any]]]

_LARGEST_BODY = 4 << 20
_CREDENTIALS = struct.Struct("iII")


class Server(socketserver.ThreadingUnixStreamServer):
    """A refusal has ``Err``, as Docker wants it, and a ``Fault`` for the adapters."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, path: pathlib.Path, routes: Routes) -> None:
        self.routes = routes
        self._path = path
        path.unlink(missing_ok=True)
        super().__init__(str(path), _Handler)

    def server_bind(self) -> None:
        super().server_bind()
        # Nobody can connect before it listens.
        self._path.chmod(0o600)

    def server_close(self) -> None:
        super().server_close()
        self._path.unlink(missing_ok=True)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        option = request.getsockopt(
            socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
        )
        _, user, _ = _CREDENTIALS.unpack(option)
        return user in (0, os.geteuid())

    def handle_error(self, request: Any, client_address: Any) -> None:
        LOG.debug("A caller has gone", exc_info=True)


class _Handler(http.server.BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_POST(self) -> None:
        try:
            body = self._read()
        except ValueError as error:
            self._reply(400, {"Err": f"unreadable request: {error}", "Fault": "input"})
            return
        if route := self.server.routes.get(self.path):
            self._reply(200, self._call(route, body))
        else:
            self._reply(404, {"Err": "unknown call", "Fault": "input"})

    def _read(self) -> object:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= _LARGEST_BODY:
            raise ValueError("it is larger than 4 MiB")
        return adapter.decode(self.rfile.read(length) or b"null")

    def _call(
        self, route: Callable[[Fields], dict[str, Any]], body: object
    ) -> dict[str, Any]:
        try:
            return route(Fields(body, "the request"))
        except (exceptions.GroupPolicyError, OSError) as error:
            message, fault = printable(str(error)), _fault(error)
        except Exception as error:
            LOG.exception("Failed on %s", self.path)
            message, fault = printable(repr(error)), "other"
        LOG.warning("Refused %s: %s", self.path, message)
        return {"Err": message, "Fault": fault}

    def _reply(self, status: int, reply: dict[str, Any]) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        LOG.debug("%s", printable(format % args))


def _fault(error: Exception) -> str:
    if isinstance(error, exceptions.DatabaseError):
        return "passing"
    if isinstance(error, exceptions.BadRequest | exceptions.GbpResourceNotFound):
        return "input"
    return "other"
