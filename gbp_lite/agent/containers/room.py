"""The threads that see to containers and remembered attachments, beside the loop."""

import threading
import time

from oslo_log import log

from gbp_lite import adapter, exceptions
from gbp_lite.agent.containers.cni import Cni
from gbp_lite.agent.containers.collector import Collector
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.agent.containers.docker import Docker
from gbp_lite.agent.containers.netavark import Netavark
from gbp_lite.agent.containers.run import Run
from gbp_lite.agent.containers.server import Server
from gbp_lite.agent.pace import Pace
from gbp_lite.agent.workloads.restorer import Restorer
from gbp_lite.core.agent_service import AgentService

LOG = log.getLogger(__name__)

_SWEEP_SECONDS, _CALM_SECONDS, _STOP_SECONDS = 1.0, 0.05, 2.0


class Runtimes:
    """Callers can connect from the start, and are answered after ``open``."""

    def __init__(self, service: AgentService, pace: Pace) -> None:
        self._service = service
        self._containers = containers = Containers(service, pace)
        self._collector = Collector(containers)
        self._restorer = Restorer(service, containers.layout)
        self._has_containers = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._serving: threading.Thread | None = None
        self._server: Server | None = None
        faces = (
            Docker(containers),
            Netavark(containers),
            Cni(containers),
            Run(containers),
        )
        routes = {path: call for face in faces for path, call in face.routes.items()}
        path = containers.layout.directory / adapter.SOCKET
        try:
            self._server = Server(path, routes)
        except OSError as error:
            LOG.warning("No containers are served, for want of %s: %s", path, error)

    def open(self) -> None:
        """The host is in line with the policy. Only the first call counts."""
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        """Take no more calls. Containers stay as they are."""
        self._stop.set()
        self._containers.has_news.set()
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)
        if self._server:
            if self._serving:
                self._server.shutdown()
            self._server.server_close()

    def hear_of_links(self) -> None:
        """The host's have changed, as they do when a container gets another network."""
        if self._has_containers:
            self._containers.has_news.set()

    def _run(self) -> None:
        # First, since what a reboot has left may hold the ports that are asked for.
        self._sweep()
        if self._server and not self._stop.is_set():
            serve = self._server.serve_forever
            self._serving = threading.Thread(target=serve, args=[0.1], daemon=True)
            self._serving.start()
        while not self._stop.is_set():
            self._restorer.restore()
            is_watching = self._has_containers or self._restorer.has_work
            idle_seconds = self._service.conf.agent.full_pass_seconds
            self._containers.has_news.wait(
                _SWEEP_SECONDS if is_watching else idle_seconds
            )
            self._containers.has_news.clear()
            began = time.monotonic()
            if not self._stop.is_set():
                self._sweep()
            # However busy the host's links are, the loop gets most of the time.
            self._stop.wait(
                max(_CALM_SECONDS, min(4 * (time.monotonic() - began), _SWEEP_SECONDS))
            )

    def _sweep(self) -> None:
        try:
            self._has_containers = self._collector.sweep()
        except Exception as error:
            # Whatever it is, there must be a next sweep.
            self._has_containers = True
            if isinstance(error, exceptions.DatabaseError):
                LOG.debug("No sweep: %s", error)
            else:
                LOG.warning("Cannot look after the containers: %r", error)
