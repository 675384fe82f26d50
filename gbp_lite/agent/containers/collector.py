"""Deletes the targets of containers that have vanished, and cuts second networks."""

import contextlib
import pathlib
import time

from oslo_log import log

from gbp_lite.agent import layout, system
from gbp_lite.agent.containers import namespaces
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.core.agent_service import OwnedTarget
from gbp_lite.model.text import quote

LOG = log.getLogger(__name__)

# How long a namespace may be empty: between two runs, and before the first.
_RESTART_SECONDS, _START_SECONDS = 5, 120
_CENSUS_SECONDS = 1


class Collector:
    """A container has vanished if its link has, or if no process is left to use that.

    A runtime that has been killed leaves its namespaces mounted, with their links.
    """

    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self._census: set[int] = set()
        self._census_at = 0.0
        # These are by target: when it counts as gone, and its harmless interfaces.
        self._deadlines: dict[str, float] = {}
        self._harmless: dict[str, list[str]] = {}
        # Those from before the agent's start have had their time to start.
        self._first_grace = _RESTART_SECONDS

    def sweep(self) -> bool:
        """Look at each container. Returns whether there are any."""
        found = self._containers.stored.containers()
        for container in found:
            if self._containers.is_busy(container.owner):
                continue
            # Its namespace may go at any moment.
            with contextlib.suppress(OSError, system.HostError):
                if self._has_lost_link(container) or self._is_deserted(container):
                    self._collect(container)
                else:
                    self._fence(container)
        ids = {container.target_id for container in found}
        for known in (self._deadlines, self._harmless):
            for id in known.keys() - ids:
                del known[id]
        self._first_grace = _START_SECONDS
        return bool(found)

    def _collect(self, container: OwnedTarget) -> None:
        with self._containers.only(container.owner):
            # It may have been half made when it was listed.
            if self._has_lost_link(container) or self._is_deserted(container):
                self._containers.remove([container])
                LOG.info(
                    "Deleted target %s, as its container has gone",
                    quote(container.name),
                )

    def _has_lost_link(self, container: OwnedTarget) -> bool:
        if container.plugged:
            return False
        link = layout.link(layout.PORT, container.port_id or "")
        routers = system.NAMESPACES.glob(f"{self._containers.layout.mark}-*")
        return not any(namespaces.has_link(router, link) for router in routers)

    def _is_deserted(self, container: OwnedTarget) -> bool:
        now, id = time.monotonic(), container.target_id
        self._deadlines.setdefault(id, now + self._first_grace)
        if self._is_inhabited(container, self._recent_census(now)):
            self._deadlines[id] = now + _RESTART_SECONDS
        if now < self._deadlines[id]:
            return False
        return not self._is_inhabited(
            container, namespaces.inhabited(by_any_thread=True)
        )

    def _recent_census(self, now: float) -> set[int]:
        if now > self._census_at + _CENSUS_SECONDS:
            self._census_at, self._census = (
                now,
                namespaces.inhabited(by_any_thread=False),
            )
        return self._census

    def _is_inhabited(self, container: OwnedTarget, census: set[int]) -> bool:
        host_end = layout.link(layout.HOST_PORT, container.port_id or "")
        if namespaces.has_link(system.CURRENT_NAMESPACE, host_end):
            # Docker has yet to take it, or has given it back.
            return False
        attachment = container.attachment
        if attachment is None or not attachment.needs_process:
            return True
        # A runtime with mounts of its own has namespaces that the agent cannot see.
        namespace = pathlib.Path(attachment.namespace)
        return not system.is_namespace(namespace) or namespace.stat().st_ino in census

    def _fence(self, container: OwnedTarget) -> None:
        if container.attachment is None:
            return
        namespace = pathlib.Path(container.attachment.namespace)
        names = namespaces.names(namespace)
        if len(names) < 2 or names == self._harmless.get(container.target_id):
            return
        found = namespaces.interfaces(namespace)
        own = [link.name for link in found if link.alias == container.port_id]
        others = [link for link in found if link.leads_to_host]
        if own and not others:
            self._harmless[container.target_id] = names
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
