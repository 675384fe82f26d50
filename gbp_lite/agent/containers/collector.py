"""Deletes the targets of containers that have vanished, and cuts second networks."""

import contextlib
import dataclasses
import pathlib
import time

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import system
from gbp_lite.agent.containers import life, namespaces
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.core.agent_service import OwnedTarget
from gbp_lite.model.text import quote

LOG = log.getLogger(__name__)

# How long a namespace may be empty: between two runs, and before the first.
_RESTART_SECONDS, _START_SECONDS = 5, 120
_CENSUS_SECONDS = 0.9


@dataclasses.dataclass
class _Known:
    """What earlier sweeps have found of one container."""

    #: When it counts as gone, unless a process is seen in it before.
    deadline: float
    was_inhabited: bool = False
    #: Its interfaces, if none of them leads to the host.
    harmless: list[str] | None = None


class Collector:
    """A container has vanished if its link has, or if no process is left to use that.

    A runtime that has been killed leaves its namespaces mounted, with their links.
    """

    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self._known: dict[str, _Known] = {}
        self._census_at = 0.0
        # Those from before the agent's start have had their time to start.
        self._first_grace = _RESTART_SECONDS

    def sweep(self) -> bool:
        """Look at each container. Returns whether there are any."""
        found, now = self._containers.stored.containers(), time.monotonic()
        self._known = {
            id: self._known.get(id) or _Known(now + self._first_grace)
            for id in (container.target_id for container in found)
        }
        self._first_grace = _START_SECONDS
        census = None
        if found and now > self._census_at + _CENSUS_SECONDS:
            self._census_at, census = now, namespaces.inhabited(by_any_thread=False)
        for container in found:
            if not self._containers.is_busy(container.owner):
                # Its namespace may go at any moment.
                with contextlib.suppress(OSError, system.HostError):
                    self._look_at(container, census)
        return bool(found)

    def _look_at(self, container: OwnedTarget, census: set[int] | None) -> None:
        known = self._known[container.target_id]
        if census is not None:
            is_inhabited = life.is_inhabited(container, census)
            # A process that is seen only once may just be setting the network up.
            if is_inhabited and known.was_inhabited:
                known.deadline = time.monotonic() + _RESTART_SECONDS
            known.was_inhabited = is_inhabited
        if not self._has_vanished(container):
            self._fence(container, known)
            return
        with self._containers.only(container.owner):
            # It may have been half made when it was listed.
            if self._has_vanished(container):
                self._collect(container)

    def _collect(self, container: OwnedTarget) -> None:
        label = f"target {quote(container.name)}, whose container has gone"
        try:
            self._containers.remove([container])
        except (exceptions.BadRequest, exceptions.Conflict) as error:
            LOG.warning("Cannot delete %s: %s", label, error)
        else:
            LOG.info("Deleted %s", label)

    def _has_vanished(self, container: OwnedTarget) -> bool:
        if not (container.plugged or life.has_link(container, self._containers.layout)):
            return True
        if time.monotonic() < self._known[container.target_id].deadline:
            return False
        census = namespaces.inhabited(by_any_thread=True)
        return not life.is_inhabited(container, census)

    def _fence(self, container: OwnedTarget, known: _Known) -> None:
        if container.attachment is None:
            return
        namespace = pathlib.Path(container.attachment.namespace)
        names = namespaces.names(namespace)
        if len(names) < 2 or names == known.harmless:
            return
        found = namespaces.interfaces(namespace)
        own = [link.name for link in found if link.alias == container.port_id]
        others = [link for link in found if link.leads_to_host]
        if own and not others:
            known.harmless = names
        # Without our link, the path has come to mean some other namespace.
        for link in others if own else ():
            if link.is_up:
                with system.inside(namespace):
                    system.run("ip", "link", "set", "dev", link.name, "down")
                LOG.warning(
                    "Took down %s of the container of target %s, as it would bypass "
                    "the policy",
                    quote(link.name),
                    quote(container.name),
                )
                self._containers.plug(container.target_id).route_by_default(
                    namespace, own[0]
                )
