"""Keeps one bridge's dnsmasq running, and its leases and the database in step."""

import pathlib
import time

from oslo_log import log

from gbp_lite.agent import dnsmasq_files, layout, system
from gbp_lite.agent.desired import Bridge
from gbp_lite.agent.dnsmasq import Dnsmasq
from gbp_lite.backoff import BackOff
from gbp_lite.core.agent_service import AgentService, Lease
from gbp_lite.model import addresses

LOG = log.getLogger(__name__)

_RELEASE_SECONDS = 0.5
_MOST_RELEASES = 4
_HEALTHY_SECONDS = 30
_CHECK_SECONDS = 1


class Server:
    """DHCP and DNS on one bridge, for the targets that the policy puts there."""

    def __init__(
        self,
        service: AgentService,
        namespace: pathlib.Path,
        directory: pathlib.Path,
        bridge: Bridge,
    ) -> None:
        self._service = service
        self._namespace = namespace
        self._dnsmasq = Dnsmasq(directory)
        self._bridge = bridge
        self._link = layout.link(layout.BRIDGE, bridge.port.id)
        self._lease_seconds = service.conf.agent.dhcp_lease_seconds
        self._restarts = BackOff()
        self._started_at = self._check_at = 0.0
        # Leases that no port has any more, and how often each has been released.
        self._unwanted: dict[tuple[str, str], int] = {}
        self._release_at = 0.0

    def ensure(
        self, bridge: Bridge, names: dnsmasq_files.Names, *, restart: bool = False
    ) -> list[str]:
        """Start or reload dnsmasq if the bridge needs it, and return what was done."""
        self._bridge = bridge
        files = {
            "hosts": dnsmasq_files.hosts(bridge),
            "options": dnsmasq_files.options(bridge),
            "names": names.hosts,
            "servers": names.servers if bridge.name_servers else "",
        }
        done = (
            [f"reload dnsmasq on {self._link}"] if self._dnsmasq.update(files) else []
        )
        # One that keeps dying is left to ``tend``, which backs off.
        may_start = self._restarts.is_due or self._dnsmasq.pid()
        if restart or (may_start and not self._dnsmasq.runs_with(self._settings())):
            self._restart()
            return [f"start dnsmasq on {self._link}"]
        self._follow_spool()
        return done

    def _settings(self) -> str:
        return self._dnsmasq.settings(
            dnsmasq_files.configuration(self._bridge, self._link, self._lease_seconds)
        )

    def _restart(self) -> None:
        self._dnsmasq.stop()
        allowed = dnsmasq_files.clients(self._bridge).items()
        known = self._dnsmasq.leases()
        if known is None:
            known = {lease.ip_address: lease.mac_address for lease in self._stored()}
        # Only what is both allocated and leased. The rest is dropped for good.
        leased = dict(known.items() & allowed)
        with system.inside(self._namespace):
            self._dnsmasq.start(self._settings(), leased, self._lease_seconds)
        self._started_at, self._unwanted = time.monotonic(), {}
        self._store(leased)

    def tend(self) -> None:
        """Called often, between passes."""
        if self._dnsmasq.has_news() or (
            self._unwanted and time.monotonic() >= self._release_at
        ):
            self._follow_spool()
        if time.monotonic() < self._check_at:
            return
        self._check_at = time.monotonic() + _CHECK_SECONDS
        if self._dnsmasq.pid():
            if time.monotonic() - self._started_at > _HEALTHY_SECONDS:
                self._restarts.reset()
        elif self._restarts.is_due:
            LOG.warning("dnsmasq on %s has died; starting it again", self._link)
            self._restarts.fail()
            self._restart()

    def _follow_spool(self) -> None:
        known = self._dnsmasq.leases()
        if known is None:
            return
        unwanted = known.items() - dnsmasq_files.clients(self._bridge).items()
        self._unwanted = {lease: self._unwanted.get(lease, 0) for lease in unwanted}
        self._store(known)
        if self._unwanted and time.monotonic() >= self._release_at:
            self._release()

    def _release(self) -> None:
        """A release counts only once the lease script reports that it is done."""
        self._release_at = time.monotonic() + _RELEASE_SECONDS
        if max(self._unwanted.values()) >= _MOST_RELEASES:
            LOG.warning(
                "dnsmasq on %s keeps a released lease; restarting it", self._link
            )
            self._restart()
            return
        with system.inside(self._namespace):
            for address, mac in self._unwanted:
                self._unwanted[address, mac] += 1
                system.run("dhcp_release", self._link, address, mac, ok=(0, 1))

    def _stored(self) -> list[Lease]:
        gateways = self._bridge.port.addresses
        return self._service.leases([gateway.subnet.id for gateway in gateways])

    def _store(self, known: dict[str, str]) -> None:
        """Writes only if a lease has begun or ended."""
        stored = self._stored()
        ended = [
            lease
            for lease in stored
            if known.get(lease.ip_address) != lease.mac_address
        ]
        recorded = {
            (lease.ip_address, lease.mac_address)
            for lease in stored
            if lease.seconds >= self._lease_seconds
        }
        allowed = known.items() & dnsmasq_files.clients(self._bridge).items()
        begun = [
            Lease(gateway.subnet.id, address, mac, self._lease_seconds)
            for address, mac in allowed - recorded
            for gateway in self._bridge.port.addresses
            if addresses.contains(gateway.subnet.cidr, address)
        ]
        if ended or begun:
            self._service.record_leases(ended, begun)
