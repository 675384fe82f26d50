"""Keeps a router's dnsmasq running, with the right records and leases."""

import collections
import contextlib
import math
import pathlib
import shutil
import time
from collections.abc import Callable, Collection, Container, Iterator

from oslo_log import log

from gbp_lite.agent import daemon, desired, layout, system
from gbp_lite.agent.dhcp import release, render, spool
from gbp_lite.agent.dhcp.dnsmasq import Dnsmasq
from gbp_lite.agent.dhcp.leases import Leases
from gbp_lite.agent.dhcp.records import Records
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.pulse import MOST_UNANSWERED, Pulse
from gbp_lite.core.agent_service import AgentService

LOG = log.getLogger(__name__)

#: The directory, among a router's files, of the dnsmasq that serves DHCP.
MAIN = "dnsmasq"

_MOST_PORTS_UNWATCHED = 256
_RELEASE_SECONDS = 0.5
_MOST_RELEASES = 4
# More would overflow dnsmasq's socket.
_RELEASED_AT_ONCE = 100


class Dhcp:
    """One dnsmasq serves all bridges. Groups whose subnets list other name servers
    than most do share a further one for each such list, which only answers names."""

    def __init__(
        self,
        service: AgentService,
        router: desired.Router,
        namespace: pathlib.Path,
        files: pathlib.Path,
        watch: Callable[[int], None],
        journal: Journal,
    ) -> None:
        #: What keeps a dnsmasq from running, by its DNS port.
        self.problems: dict[int, str] = {}
        self._lease_seconds: int = service.conf.agent.dhcp_lease_seconds
        self._router = router
        self._namespace = namespace
        self._files = files
        self._watch = watch
        self._journal = journal
        self._leases = Leases(service, router)
        is_watched = "hostsdir" in daemon.settings_of(files / MAIN)
        self._records = Records(router, files / MAIN, is_watched=is_watched)
        self._servers: dict[int, Dnsmasq] = {}
        self._ranges: dict[str, str | None] = {}
        self._is_new = True
        self._releases: collections.Counter[str] = collections.Counter()
        self._release_at = 0.0
        self._spool = spool.Spool(files / MAIN)
        watch(self._spool.fileno())

    def close(self) -> None:
        """Stop following the dnsmasqs, which go on."""
        self._spool.close()
        for server in self._servers.values():
            server.close()

    @property
    def due_at(self) -> float:
        """When it wants a flush, even if nothing happens."""
        times = [self._servers[port].restarts.due_at for port in self.problems]
        if self._leases.unwanted:
            times.append(self._release_at)
        return min(times, default=math.inf)

    def flush(
        self,
        changes: desired.Changes,
        plugged: Container[str],
        port_ids: Collection[str],
    ) -> None:
        """``port_ids`` are those that may have changed, or come or gone."""
        self._write_records(changes, plugged, port_ids)
        self._leases.note(changes)
        self._leases.hear(self._spool.news())
        strays = []
        if changes.topology:
            self._ranges = render.ranges(self._router)
            strays = self._choose_servers()
        if self._is_new:
            self._adopt()
        elif self._records.needs_reload:
            self._reload()
        for port in self._servers:
            self._tend(port, strays)
        for directory in strays:
            shutil.rmtree(directory)
        self._leases.flush()
        self._release()
        self._is_new = False

    def check(self) -> Iterator[None]:
        """Mend the files, a few at each step, and replace a dnsmasq that hangs."""
        self._spool.check()
        yield from self._records.check()
        for port in list(self._servers):
            yield from self._check_pulse(port)

    def _check_pulse(self, port: int) -> Iterator[None]:
        with contextlib.closing(Pulse(self._namespace, port)) as pulse:
            for _ in range(MOST_UNANSWERED):
                server, gateway = self._servers.get(port), self._any_gateway()
                # A router without a gateway has nobody to serve.
                if not (server and server.is_running and gateway):
                    return
                if not pulse.is_missing(gateway):
                    return
                yield
        if port in self._servers:
            LOG.warning("%s: dnsmasq does not answer", self._router.label)
            self._servers[port].kill()
            self._restart(port, [])
            yield

    def _any_gateway(self) -> str | None:
        bridges = self._router.bridges.values()
        return next(
            (own.ip_address for port in bridges for own in port.addresses), None
        )

    def _write_records(
        self,
        changes: desired.Changes,
        plugged: Container[str],
        port_ids: Collection[str],
    ) -> None:
        is_large = len(self._router.ports) > _MOST_PORTS_UNWATCHED
        if is_large and not self._records.is_watched:
            self._records = Records(self._router, self._files / MAIN, is_watched=True)
            port_ids = self._router.ports
        # Those that are gone come first, since they make room for the others.
        for port_id in sorted(port_ids, key=lambda id: id in self._router.ports):
            self._records.note(port_id, is_plugged=port_id in plugged)
        if self._records.flush(with_subnets=changes.topology):
            self._journal.add("update dnsmasq's hosts")

    def _adopt(self) -> None:
        holders = spool.leases(self._spool.directory)
        if holders is None or self._records.are_new:
            # Any that runs has lost its files, and counts as one to start anew.
            for server in self._servers.values():
                server.close()
        self._leases.hear(holders or {})
        # The last agent may have died between writing a file and saying so.
        self._reload()

    def _reload(self) -> None:
        if self._records.needs_reload:
            self._journal.add("reload dnsmasq")
        for port, server in self._servers.items():
            # Any other is about to be started anew.
            if server.was_given(self._settings(port)):
                server.reload()
        self._records.reloaded()

    def _choose_servers(self) -> list[pathlib.Path]:
        """Stop those that are not wanted, and return their directories.

        Release 1.0 ran one for each bridge.
        """
        for port in self._servers.keys() - self._router.resolvers.keys():
            self._servers.pop(port).close()
            self.problems.pop(port, None)
        for port in self._router.resolvers.keys() - self._servers.keys():
            name = MAIN if port == desired.DNS_PORT else f"{MAIN}-{port}"
            self._servers[port] = Dnsmasq(
                self._files / name, self._namespace, self._watch
            )
        wanted = {server.directory for server in self._servers.values()}
        wanted.add(self._files / layout.FORWARDER)
        strays = [path for path in self._files.glob("*/") if path not in wanted]
        daemon.stop(strays)
        if strays:
            self._journal.add(
                f"stop the dnsmasqs that are no longer needed ({len(strays)})"
            )
        return strays

    def _settings(self, port: int) -> list[str]:
        settings = render.name_service(port, self._router.resolvers[port])
        settings += render.through_forwarder(port, self._router)
        settings += self._records.name_settings()
        if port == desired.DNS_PORT:
            settings += render.address_service(self._ranges, self._lease_seconds)
            settings += self._records.dhcp_settings()
            settings.append(f'dhcp-script="{spool.BRIDGE}"')
        return settings

    def _tend(self, port: int, strays: list[pathlib.Path]) -> None:
        server = self._servers[port]
        if server.has_died():
            LOG.warning("%s: dnsmasq has died", self._router.label)
            self.problems[port] = "dnsmasq keeps dying"
        if port in self.problems:
            if server.restarts.is_due:
                server.restarts.fail()
                self._restart(port, strays)
        elif not server.is_running or not server.was_given(self._settings(port)):
            self._restart(port, strays)

    def _restart(self, port: int, strays: list[pathlib.Path]) -> None:
        server, environment = self._servers[port], {}
        server.stop()
        if port == desired.DNS_PORT:
            leased = self._leases.carry_over(self._last_leases(strays))
            environment = self._spool.prepare(leased, self._lease_seconds)
            self._releases.clear()
        self.problems.pop(port, None)
        try:
            server.start(self._settings(port), environment)
        except system.HostError as error:
            self.problems[port] = str(error)
            return
        servers = " and ".join(self._router.resolvers[port])
        self._journal.add(f"start dnsmasq, asking {servers or 'no name server'}")
        if not server.is_running:
            self.problems[port] = "dnsmasq keeps dying"

    def _last_leases(self, strays: list[pathlib.Path]) -> dict[str, str] | None:
        """What our dnsmasq had, or else those that it follows. None if none ran."""
        own = spool.leases(self._spool.directory)
        if own is not None:
            return own
        theirs = [found for found in map(spool.leases, strays) if found is not None]
        return dict(collections.ChainMap(*theirs)) if theirs else None

    def _release(self) -> None:
        """A release counts only once the lease script reports that it is done."""
        unwanted = self._leases.unwanted
        for address in self._releases.keys() - unwanted.keys():
            del self._releases[address]
        is_waiting = self._releases and time.monotonic() < self._release_at
        if not unwanted or is_waiting:
            return
        self._release_at = time.monotonic() + _RELEASE_SECONDS
        if max(self._releases.values(), default=0) >= _MOST_RELEASES:
            LOG.warning("%s: dnsmasq keeps a released lease", self._router.label)
            self._restart(desired.DNS_PORT, [])
            self._leases.flush()
            return
        with system.inside(self._namespace):
            for address in sorted(unwanted)[:_RELEASED_AT_ONCE]:
                self._releases[address] += 1
                with self._journal.doing(f"have dnsmasq drop the lease of {address}"):
                    release.send(self._router, self._ranges, address, unwanted[address])
