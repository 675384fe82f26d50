"""Runs the application under gunicorn."""

import socket
import ssl
from collections.abc import Callable
from typing import Any

from gunicorn.app import base
from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.rest import worker
from gbp_lite.rest.app import Application
from gbp_lite.web.door import is_loopback


def listen(conf: cfg.ConfigOpts) -> tuple[socket.socket, str]:
    """The socket, and its URL. Bound here, so that a failure is one prompt line."""
    api = conf.api
    if api.auth_strategy == "noauth" and not is_loopback(api.host):
        raise exceptions.ConfigurationError(
            f"auth_strategy = noauth is only for loopback, not for {api.host}"
        )
    _check_tls(api.tls_cert_file, api.tls_key_file)
    family = socket.AF_INET6 if ":" in api.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (api.host, api.port), family=family, backlog=2048
        )
    except OSError as error:
        raise exceptions.ConfigurationError(
            f"cannot listen on {api.host} port {api.port}: {error.strerror}"
        ) from None
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(api.host, api.host)
    scheme = "https" if api.tls_cert_file else "http"
    host = f"[{host}]" if ":" in host else host
    _, port, *_ = listener.getsockname()
    return listener, f"{scheme}://{host}:{port}"


def _check_tls(certificate: str | None, key: str | None) -> None:
    if bool(certificate) != bool(key):
        raise exceptions.ConfigurationError(
            "[api] tls_cert_file and tls_key_file go together"
        )
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise exceptions.ConfigurationError(
            f"[api] tls_cert_file or tls_key_file: {error}"
        ) from None


class Server(base.BaseApplication):  # type: ignore[misc]
    """Takes over ``listener``, and calls ``ready`` just before workers are forked."""

    def __init__(
        self, conf: cfg.ConfigOpts, listener: socket.socket, ready: Callable[[], None]
    ) -> None:
        self._ready = ready
        self._conf = conf
        self.max_body_bytes: int = conf.api.max_body_bytes
        self._descriptor = listener.detach()
        self._application: Application | None = None
        super().__init__()

    def load_config(self) -> None:
        """Called by gunicorn, to take its settings from our options."""
        api, policy = self._conf.api, self._conf.group_policy
        settings = {
            "bind": f"fd://{self._descriptor}",
            "workers": api.workers,
            "worker_class": worker.Worker,
            # Threads are started as they are needed.
            "threads": worker.MOST_THREADS,
            "worker_connections": worker.MOST_CONNECTIONS,
            "certfile": api.tls_cert_file,
            "keyfile": api.tls_key_file,
            # The longest that a request can wait.
            "graceful_timeout": int(policy.lock_timeout + 2 * policy.postcommit_wait)
            + 5,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "when_ready": lambda server: self._ready(),
            "worker_exit": self._worker_exit,
            "control_socket_disable": True,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Application:
        """Called by gunicorn in each worker, after the fork."""
        # A worker that replaces another must not make a deleted database anew.
        self._application = Application(self._conf, create=False)
        return self._application

    def _worker_exit(self, server: Any, ended: Any) -> None:
        if self._application:
            self._application.close()
