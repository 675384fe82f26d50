"""Keeps a router's forwarder running, and what it has learnt in the ruleset."""

import contextlib
import json
import math
import pathlib
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from oslo_log import log

from gbp_lite.agent import daemon, desired, layout, system
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.names import book
from gbp_lite.agent.pulse import MOST_UNANSWERED, Pulse

LOG = log.getLogger(__name__)


class _Forwarder(daemon.Daemon):
    def start(self, settings: list[str], ports: Iterable[int]) -> None:
        with self._starting(settings), contextlib.ExitStack() as opened:
            # Opened here, so that queries wait for it instead of being refused.
            descriptors = []
            for port in ports:
                address = book.ADDRESS, port
                datagrams = opened.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                datagrams.bind(address)
                streams = opened.enter_context(socket.create_server(address))
                descriptors += [datagrams.fileno(), streams.fileno()]
            program = [sys.executable, "-Pm", "gbp_lite.agent.names.forwarder"]
            with open(self.directory / "log", "w") as errors:
                process = subprocess.Popen(
                    [*program, daemon.argument(self.directory), *map(str, descriptors)],
                    stdin=subprocess.DEVNULL,
                    stdout=errors,
                    stderr=errors,
                    cwd="/",
                    pass_fds=descriptors,
                    start_new_session=True,
                )
            system.write_file(self.directory / "pid", str(process.pid))
            # Popen returns a moment before /proc has the arguments that it is known by.
            while process.poll() is None and not daemon.pid_of(self.directory):
                time.sleep(0.001)
            threading.Thread(target=process.wait, daemon=True).start()


class Names:
    """Flush it once the ruleset and the routes are in place, and before dnsmasq."""

    def __init__(
        self,
        router: desired.Router,
        namespace: pathlib.Path,
        files: pathlib.Path,
        watch: Callable[[int], None],
        journal: Journal,
    ) -> None:
        self.problems: list[str] = []
        self._router = router
        self._namespace = namespace
        self._directory = files / layout.FORWARDER
        self._watch = watch
        self._journal = journal
        self._forwarder: _Forwarder | None = None
        self._settings: list[str] = []

    def close(self) -> None:
        """Stop following the forwarder, which goes on."""
        if self._forwarder:
            self._forwarder.close()
        self._forwarder = None

    @property
    def due_at(self) -> float:
        """When it wants a flush, even if nothing happens."""
        if self._forwarder and self.problems:
            return self._forwarder.restarts.due_at
        return math.inf

    def flush(self, changes: desired.Changes, *, is_in_doubt: bool) -> None:
        """``is_in_doubt`` is whether the ruleset may have lost what it had learnt."""
        if changes.topology:
            self._choose()
        if not (forwarder := self._forwarder):
            return
        if forwarder.has_died():
            LOG.warning("%s: the forwarder has died", self._router.label)
            self.problems = [f"the forwarder keeps dying; see {self._directory}/log"]
        if self.problems:
            must_start = forwarder.restarts.is_due
        else:
            must_start = not (
                forwarder.is_running and forwarder.was_given(self._settings)
            )
        if must_start:
            self._restart(forwarder)
        if must_start or is_in_doubt:
            with system.inside(self._namespace):
                book.Book(self._directory).replay(book.Opener(self._router.domains))

    def check(self) -> Iterator[None]:
        """Replace a forwarder that hangs. Flush between the steps."""
        if not self._forwarder:
            return
        port = min(self._servers())
        with contextlib.closing(Pulse(self._namespace, port)) as pulse:
            for _ in range(MOST_UNANSWERED):
                forwarder = self._forwarder
                if not (forwarder and forwarder.is_running):
                    return
                if not pulse.is_missing(book.ADDRESS):
                    return
                yield
        if self._forwarder:
            LOG.warning("%s: the forwarder does not answer", self._router.label)
            self._forwarder.kill()
            self._restart(self._forwarder)
            yield

    def _servers(self) -> dict[int, tuple[str, ...]]:
        resolvers = self._router.resolvers
        return {
            book.port_for(port): found for port, found in resolvers.items() if found
        }

    def _choose(self) -> None:
        router, servers = self._router, self._servers()
        settings = [json.dumps({"domains": router.domains, "servers": servers})]
        if router.domains and not servers and settings != self._settings:
            LOG.warning(
                "%s has domains, but no name server to ask; set dns_nameservers on "
                "its subnets",
                router.label,
            )
        self._settings = settings
        if router.domains and servers:
            self._forwarder = self._forwarder or _Forwarder(
                self._directory, self._namespace, self._watch
            )
        elif self._directory.exists():
            self.close()
            self.problems = []
            daemon.stop([self._directory])
            shutil.rmtree(self._directory)
            self._journal.add("stop the forwarder")

    def _restart(self, forwarder: _Forwarder) -> None:
        if self.problems:
            forwarder.restarts.fail()
        self.problems = []
        forwarder.stop()
        with self._journal.doing("start the forwarder for domains"):
            forwarder.start(self._settings, self._servers())
        if not forwarder.is_running:
            self.problems = [f"the forwarder will not start; see {self._directory}/log"]
