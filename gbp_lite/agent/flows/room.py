"""Collects what one router notes, together with who had each address."""

import pathlib
import time
import uuid
from collections.abc import Callable

from oslo_log import log

from gbp_lite.agent import desired
from gbp_lite.agent.firewall.room import Firewall
from gbp_lite.agent.flows.naming import Haul
from gbp_lite.agent.flows.sides import Reading, Sides
from gbp_lite.topology import Target

LOG = log.getLogger(__name__)


class Recorder:
    """It collects before an address changes hands, so a flow gets the right name.

    :param deliver: takes each haul, and returns at once.
    """

    def __init__(
        self,
        router: desired.Router,
        namespace: pathlib.Path,
        firewall: Firewall,
        deliver: Callable[[Haul], None],
    ) -> None:
        self._router = router
        self._firewall = firewall
        self._deliver = deliver
        self._sides = Sides(namespace)
        firewall.before_emptying = self._salvage
        self._is_busy = False
        self._has_flushed = False
        self._begin_watch()
        # These three are as of the last flush.
        self._topology = router.topology
        self._targets: dict[str, Target] = {}
        self._owners: dict[str, Target] = {}

    def close(self) -> None:
        """Collect once more, and let go of the namespace."""
        self.collect()
        self._sides.close()

    def _begin_watch(self) -> None:
        self._watch = uuid.uuid4().hex, time.time()

    def flush(self, changes: desired.Changes) -> None:
        """Call it once the ruleset has these changes, and before a new port is up."""
        if not (self._router.is_recorded and (changes.topology or changes.port_ids)):
            return
        self.collect()
        self._topology = self._router.topology
        # A new one, since another thread may still be reading the last.
        self._owners = dict(self._owners)
        for port_id in changes.port_ids & self._targets.keys():
            for address in self._targets.pop(port_id).ip_addresses:
                self._owners.pop(address, None)
        for port_id in changes.port_ids & self._router.ports.keys():
            target = self._targets[port_id] = self._router.ports[port_id].target
            self._owners |= dict.fromkeys(target.ip_addresses, target)
        self._has_flushed = True

    def collect(self) -> None:
        """Hand on all that has been noted. A failure only ends the watch."""
        try:
            if self._has_flushed and self._firewall.is_current:
                self._hand_on(self._take(), self._owners)
        except OSError as error:
            LOG.warning("%s: cannot read its flows: %s", self._router.label, error)
            self._begin_watch()

    def _take(self) -> Reading:
        sides, versions = self._sides, self._topology.ip_versions
        side = sides.in_use()
        # An idle router is only looked at.
        if not (self._is_busy or sides.read(side, versions)):
            return Reading({}, {})
        with self._firewall.transaction() as generation:
            sides.turn_to(1 - side, versions, generation)
        reading = sides.read(side, versions)
        self._is_busy = bool(reading)
        return reading

    def _salvage(self) -> None:
        """Hand on what is about to be thrown away.

        The policy may have moved on, so only the ruleset knows who has been sending.
        """
        router, sides, versions = self._router, self._sides, self._topology.ip_versions
        try:
            reading = sides.read(sides.in_use(), versions)
            links = sides.senders(versions) if reading else {}
        except OSError as error:
            LOG.warning("%s: cannot read its flows: %s", router.label, error)
            return
        found = {
            address: router.ports[router.port_ids[link]].target
            for address, link in links.items()
            if link in router.port_ids
        }
        if reading:
            self._hand_on(reading, found | self._owners)
        self._begin_watch()

    def _hand_on(self, reading: Reading, owners: dict[str, Target]) -> None:
        self._deliver(Haul(reading, self._topology, owners, *self._watch, time.time()))
