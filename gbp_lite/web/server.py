"""The server of ``gbp-lite ui``: one process, on loopback, for one person."""

import socketserver
from typing import Any
from wsgiref import simple_server

from gbp_lite import exceptions

HOST = "127.0.0.1"


class _Handler(simple_server.WSGIRequestHandler):
    # Browsers open connections that they never use.
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """An address may have the token in it, so nothing is logged."""


class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    """It listens at once, and needs ``set_app`` before it serves."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", "ports go up to 65535")
            raise exceptions.ConfigurationError(
                f"cannot listen on {HOST} port {port}: {reason}"
            ) from None

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser has hung up. The application deals with its own errors."""
