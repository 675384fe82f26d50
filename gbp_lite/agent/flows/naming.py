"""Turns what a router has noted into flows between those who had the addresses."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from gbp_lite.agent.firewall.recording import Note
from gbp_lite.agent.flows.sides import Noted, Reading
from gbp_lite.model import flows
from gbp_lite.model.flows import Endpoint, Fate, Flow, Loss, Tally, Total, Watch
from gbp_lite.topology import Target, Topology
from gbp_lite.topology.directory import Directory

_FATES = {
    Note.ALLOWED: Fate.ALLOWED,
    Note.STILL_ALLOWED: Fate.ALLOWED,
    Note.DENIED: Fate.DENIED,
    Note.AUDITED: Fate.AUDITED,
    Note.STILL_AUDITED: Fate.AUDITED,
    Note.ANSWERED: Fate.AUDITED,
}
_COUNTED = (Note.ALLOWED, Note.AUDITED, Note.DENIED)
_OF_USE = (Note.ALLOWED, Note.STILL_ALLOWED, Note.ANSWERED)
# As many as wait while the database cannot be written.
_MOST_FLOWS = 100_000


class Haul(NamedTuple):
    """A reading, and the router as it was while that was noted."""

    reading: Reading
    topology: Topology
    #: By address.
    owners: Mapping[str, Target]
    watch_id: str
    watched_since: float
    at: float

    def add_to(self, tally: Tally) -> None:
        """Count all of it."""
        topology = self.topology
        watch = Watch(topology.project_id, topology.id, self.watch_id)
        tally.watches[watch] = Total(0, self.watched_since, self.at)
        if not self.reading:
            return
        directory = Directory(topology)

        @functools.cache
        def end(address: str) -> Endpoint:
            return directory.endpoint(address, self.owners.get(address))

        # The router tests its uplinks with packets to itself.
        own = {uplink.port.addresses[0].ip_address for uplink in topology.uplinks}
        seen = [
            noted
            for noted in self.reading.flows()
            if noted.client not in own or noted.server not in own
        ]
        answered = {_ends(noted) for noted in seen if noted.note is Note.ANSWERED}
        for noted in seen:
            fate = _FATES[noted.note]
            flow = Flow(
                topology.project_id,
                topology.id,
                fate,
                end(noted.client),
                end(noted.server),
                flows.traffic_of(noted.protocol, noted.port),
                is_answered=fate is Fate.AUDITED and _ends(noted) in answered,
            )
            if len(tally.flows) < _MOST_FLOWS or flow in tally.flows:
                tally.add(flow, self._total(noted))
            else:
                loss = flows.loss_of(flow, hides_use=noted.note in _OF_USE)
                tally.lose(loss, self._total(noted))
        for noted in self.reading.losses():
            source = flows.sender(end(noted.client))
            fate, hides_use = _FATES[noted.note], noted.note in _OF_USE
            loss = Loss(topology.project_id, topology.id, fate, source, hides_use)
            tally.lose(loss, self._total(noted))

    def _total(self, noted: Noted) -> Total:
        return Total(noted.packets if noted.note in _COUNTED else 0, self.at, self.at)


def _ends(noted: Noted) -> tuple[str, str, int, int]:
    return noted.client, noted.server, noted.protocol, noted.port
