"""Makes one router's namespace, keeps it, and removes it."""

import contextlib
import functools
import math
import shutil
from collections.abc import Callable, Iterator

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import daemon, desired, layout, system
from gbp_lite.agent.events import Events
from gbp_lite.agent.flows.naming import Haul
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.journal import Journal
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.rooms import Rooms
from gbp_lite.backoff import BackOff
from gbp_lite.core.agent_service import AgentService
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)

_LONGEST_ERROR = 1000


class Keeper:
    """A router that fails is retried alone, after longer and longer."""

    def __init__(
        self,
        service: AgentService,
        host: Netlink,
        bridges: Bridges,
        events: Events,
        deliver: Callable[[Haul], None],
        l3_policy_id: str,
    ) -> None:
        place = layout.Layout(service.conf.agent.state_dir)
        is_recorded = service.conf.agent.record_flows
        self.router = desired.Router(l3_policy_id, is_recorded=is_recorded)
        #: What was wrong at the last flush, if anything was.
        self.error = ""
        self._service = service
        self._host = host
        self._bridges = bridges
        self._deliver = deliver
        self._watch = functools.partial(events.watch, l3_policy_id)
        self._namespace = place.namespace(l3_policy_id)
        self._files = place.files(l3_policy_id)
        self._journal = Journal()
        self._retries = BackOff()
        self._rooms: Rooms | None = None
        self._inode = 0
        self._checks: Iterator[None] | None = None

    @property
    def due_at(self) -> float:
        """When it wants a flush, even if nothing happens."""
        retry_at = self._retries.due_at if self.error else math.inf
        return min(retry_at, self._rooms.due_at) if self._rooms else retry_at

    @property
    def is_listening(self) -> bool:
        """False while a failure keeps it from hearing of the kernel's changes."""
        return self._rooms is not None

    @property
    def is_settled(self) -> bool:
        """False while it is too early to say whether a change has succeeded."""
        return self._rooms is None or self._rooms.is_settled

    @property
    def is_probing(self) -> bool:
        """Whether it awaits an answer from one of its segments."""
        return self._rooms is not None and self._rooms.is_probing

    @property
    def is_checking(self) -> bool:
        """Whether some steps of a check are left."""
        return self._checks is not None

    def has_plugged(self, port_id: str) -> bool:
        """Whether a workload's link is on its bridge, behind its filter."""
        return self._rooms is not None and self._rooms.has_plugged(port_id)

    def begin_check(self) -> None:
        """Have each flush take a step in looking for drift that sends no events."""
        if self._rooms:
            self._checks = self._rooms.check()

    def collect(self) -> None:
        """Hand on what the router has noted of its traffic."""
        if self._rooms:
            self._rooms.collect()

    def close(self) -> None:
        """Let go of the router, which stays as it is."""
        if self._rooms:
            self._rooms.close()
        self._rooms = self._checks = None
        # New rooms compare everything.
        self.router.changes = desired.Changes()

    def flush(self) -> None:
        """Bring the host in line. Of all errors, it raises only the database's."""
        is_retry = bool(self.error) and self._retries.is_due
        try:
            if self.router.exists:
                rooms = self._open()
                self._work(rooms, is_retry)
                problems = rooms.problems
            else:
                self._remove()
                problems = []
        except exceptions.DatabaseError:
            self.close()
            raise
        except Exception as error:
            # Whatever it is, the other routers must go on.
            self.close()
            LOG.debug("%s", self.router.label, exc_info=True)
            is_plain = isinstance(error, exceptions.GroupPolicyError)
            problems = [str(error) if is_plain else f"{type(error).__name__}: {error}"]
        finally:
            self._journal.publish(self.router.label)
        self._note(printable("; ".join(problems))[:_LONGEST_ERROR], is_retry)

    def _work(self, rooms: Rooms, is_retry: bool) -> None:
        if is_retry:
            rooms.retry()
        rooms.flush()
        if self._checks:
            try:
                next(self._checks)
            except StopIteration:
                self._checks = None

    def _note(self, error: str, is_retry: bool) -> None:
        if not error:
            if self.error:
                LOG.info("%s is in order again", self.router.label)
            self._retries.reset()
        elif is_retry or error != self.error:
            self._retries.fail()
            LOG.error("%s will be retried: %s", self.router.label, error)
        self.error = error

    def _open(self) -> Rooms:
        if not self._namespace.exists() or self._namespace.stat().st_ino != self._inode:
            self.close()
        if self._rooms:
            return self._rooms
        if not system.is_namespace(self._namespace):
            if self._inode:
                LOG.warning(
                    "%s: its namespace was deleted; attach its workloads again",
                    self.router.label,
                )
            # A dnsmasq would keep a deleted namespace, and its links, alive.
            self._remove()
            system.run("ip", "netns", "add", self._namespace.name)
            self._journal.add("make the namespace")
        self._files.mkdir(parents=True, exist_ok=True)
        self._inode = self._namespace.stat().st_ino
        self._rooms = Rooms(
            self._service,
            self.router,
            self._host,
            self._bridges,
            self._namespace,
            self._files,
            self._watch,
            self._journal,
            self._deliver,
        )
        return self._rooms

    def _remove(self) -> None:
        """Stop its daemons, and delete whatever exists of its namespace and files."""
        self.close()
        daemon.stop(list(self._files.glob("*/")))
        if system.is_namespace(self._namespace):
            # At once, since the kernel takes its time over a deleted namespace.
            with contextlib.closing(Netlink(self._namespace)) as netlink:
                netlink.mirror.catch_up()
                for link in list(netlink.state.links.values()):
                    if link.kind == "veth":
                        netlink.delete_link(link)
        if self._namespace.exists():
            system.run("ip", "netns", "delete", self._namespace.name)
            self._journal.add("delete the namespace")
        shutil.rmtree(self._files, ignore_errors=True)
        self._inode = 0
