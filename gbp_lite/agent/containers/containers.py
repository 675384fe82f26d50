"""What all runtimes ask for: a target for a container, and its end."""

import collections
import contextlib
import pathlib
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from gbp_lite import exceptions
from gbp_lite.agent import layout, system
from gbp_lite.agent.containers import life, namespaces
from gbp_lite.agent.containers.plug import ContainerPlug
from gbp_lite.agent.host import reservations
from gbp_lite.agent.pace import Pace
from gbp_lite.agent.workloads.plug import Workload, check_place
from gbp_lite.core.agent_service import AgentService, Attachment, OwnedTarget, Wish
from gbp_lite.topology import PublishedPort

# More would only keep the agent's loop from the write lock and the interpreter.
_MOST_AT_WORK = 2
_COLLECTION_SECONDS, _POLL_SECONDS = 8, 0.1
_TAKEN = (
    exceptions.IpAddressInUse,
    exceptions.MacAddressInUse,
    exceptions.PublishedPortInUse,
)

_T = TypeVar("_T")


class Containers:
    """For any thread. Hold ``only(owner)`` around whatever changes a container."""

    def __init__(self, service: AgentService, pace: Pace) -> None:
        self.service = service
        self.stored = service.workloads
        self.layout = layout.Layout(service.conf.agent.state_dir)
        #: Set once one is added, for the collector to clear.
        self.has_news = threading.Event()
        self._pace = pace
        self._at_work = threading.Semaphore(_MOST_AT_WORK)
        self._turns = threading.Condition()
        self._busy: set[str] = set()

    @contextlib.contextmanager
    def only(self, owner: str) -> Iterator[None]:
        """Wait until no other thread is seeing to this container."""
        with self._turns:
            self._turns.wait_for(lambda: owner not in self._busy)
            self._busy.add(owner)
        try:
            yield
        finally:
            with self._turns:
                self._busy.remove(owner)
                self._turns.notify_all()

    def is_busy(self, owner: str) -> bool:
        """Whether ``only`` would have to wait."""
        return owner in self._busy

    def find(self, owner: str) -> OwnedTarget:
        """Raises ``PolicyTargetNotFound`` if it has no target."""
        if found := self.stored.containers(owner):
            return found[0]
        raise exceptions.PolicyTargetNotFound("the container has no target any more")

    def plug(self, target_id: str) -> ContainerPlug:
        """That of a target as it is stored now."""
        return ContainerPlug(self.service, self._pace, target_id)

    def add(
        self, wish: Wish, attachment: Attachment | None, *, is_podman: bool = False
    ) -> ContainerPlug:
        """Make the target and its link, or neither. Returns once traffic can flow.

        Without an attachment, the link's other end is left on the host.

        :param is_podman: it holds the host's ports itself, and refuses those in use.
        """
        workload = None
        if attachment:
            workload = Workload(
                pathlib.Path(attachment.namespace), attachment.interface
            )
            self.require_no_network(workload)
        # What is left of an earlier life may have the address or the ports.
        self.remove(self.stored.containers(wish.owner))
        if not is_podman:
            self._require_free(wish.published_ports)
        target_id = self._write(lambda: self.stored.create(wish, attachment))
        self.has_news.set()
        try:
            with self._at_work:
                made = self.plug(target_id)
            # Before the link, which the agent would take for a stray one.
            made.await_target()
            with self._at_work:
                made.connect(workload)
            made.await_link()
        except BaseException:
            self.remove(self.stored.containers(wish.owner))
            raise
        return made

    def require_no_network(self, workload: Workload) -> None:
        """Raise unless it is a workload's namespace, with no way past the policy."""
        check_place(workload, system.NAMESPACES.glob(f"{self.layout.mark}-*"))
        assert workload.namespace
        for found in namespaces.interfaces(workload.namespace):
            if found.is_up or found.name == workload.interface:
                raise second_network(f"the container already has {found.name}")

    def settle(
        self, target_id: str, name: str, attachment: Attachment
    ) -> ContainerPlug:
        """Take in a name and a namespace that have come late."""
        with self._at_work:
            self.stored.settle(target_id, name, attachment)
            settled = self.plug(target_id)
        settled.await_target()
        return settled

    def publish(self, target_id: str, ports: Sequence[str]) -> None:
        """Give a target just these ports, and return once they lead to it."""
        self._require_free(ports)
        self._write(lambda: self.stored.publish(target_id, ports), target_id)
        self.plug(target_id).await_target()

    def _write(self, call: Callable[[], _T], own_id: str = "") -> _T:
        """An engine that has crashed asks again for what its dead containers have."""
        try:
            with self._at_work:
                return call()
        except _TAKEN:
            self._await_collection(own_id)
        with self._at_work:
            return call()

    def _await_collection(self, own_id: str) -> None:
        """Give the collector time for the other containers that look dead."""
        census = namespaces.inhabited(by_any_thread=False)
        dead = {
            container.target_id
            for container in self.stored.containers()
            if container.target_id != own_id
            and not (
                life.has_link(container, self.layout)
                and life.is_inhabited(container, census)
            )
        }
        deadline = time.monotonic() + _COLLECTION_SECONDS
        while dead and time.monotonic() < deadline:
            if dead.isdisjoint(found.target_id for found in self.stored.containers()):
                break
            time.sleep(_POLL_SECONDS)

    def release(self, owner: str) -> None:
        """Wait for this container's turn, and ``remove`` whatever target it has."""
        with self.only(owner):
            self.remove(self.stored.containers(owner))

    def remove(self, containers: Collection[OwnedTarget]) -> None:
        """Delete their targets, and return once their links and ports have gone."""
        if not containers:
            return
        with self._at_work:
            self.stored.delete([container.target_id for container in containers])
        port_ids = {container.port_id for container in containers}
        self._pace.until(
            lambda keepers: (
                not any(
                    id in keeper.router.ports
                    for keeper in keepers.values()
                    for id in port_ids
                )
            ),
            self.service.conf.agent.wait_seconds,
        )

    def _require_free(self, ports: Sequence[str]) -> None:
        """The database itself refuses those that a target has, and names that."""
        taken = collections.defaultdict(list)
        for other in map(PublishedPort.parse, self.stored.published() if ports else ()):
            taken[other.host_port].append(other)
        for port in map(PublishedPort.parse, ports):
            is_ours = any(map(port.clashes_with, taken[port.host_port]))
            if not is_ours and (cause := reservations.obstacle(port)):
                raise exceptions.PublishedPortInUse(f"cannot publish {port}: {cause}")


def second_network(fact: str) -> Exception:
    """The refusal of a container that would be on two networks."""
    return exceptions.Conflict(
        f"{fact}, and a second network would bypass the policy; put it on one, and "
        "let its group's rule sets reach the rest"
    )
