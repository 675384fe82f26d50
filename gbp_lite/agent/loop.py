"""The agent: hears of changes to the policy and the kernel, and wakes the routers."""

import contextlib
import functools
import math
import os
import threading
import time
from collections.abc import Callable, Iterator

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import layout, liveness, system
from gbp_lite.agent.containers.room import Runtimes
from gbp_lite.agent.dhcp import spool
from gbp_lite.agent.events import Events
from gbp_lite.agent.flows.clerk import Clerk
from gbp_lite.agent.host.bridges import Bridges
from gbp_lite.agent.host.room import Gateway
from gbp_lite.agent.keeper import Keeper
from gbp_lite.agent.kernel.netlink import Netlink
from gbp_lite.agent.pace import Pace
from gbp_lite.agent.reporter import Reporter
from gbp_lite.agent.workloads import taps
from gbp_lite.backoff import BackOff
from gbp_lite.core.agent_service import AgentService

LOG = log.getLogger(__name__)

# A database sends no events, so it is asked this often.
_POLL_SECONDS = 0.025
_TEND_SECONDS = 1.0
_COLLECT_SECONDS = 2.0
# Then changes have their turn, however many routers are left.
_LONGEST_COLLECTING_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 4.0
_HOST, _RULESET, _CALLERS = "the host", "its ruleset", "callers"


def check_host() -> None:
    """Raise ``HostError`` unless the agent has the programs and privileges it needs."""
    system.require_programs(system.AGENT_PROGRAMS)
    system.require_privileges()
    if not os.access(spool.BRIDGE, os.X_OK):
        raise system.HostError(f"{spool.BRIDGE} must be executable")


def run(
    service: AgentService,
    stop: threading.Event,
    on_flush: Callable[[float], object] = lambda seconds: None,
) -> None:
    """Keep a router on this host for each L3 policy, until ``stop`` is set.

    It leaves everything as it is when it ends, so that traffic goes on.

    :param on_flush: is told how long each spell of work on a router took.
    """
    place = layout.Layout(service.conf.agent.state_dir)
    outage, systemd = BackOff(), liveness.Systemd()
    with (
        place.locked(),
        liveness.Heartbeat(service) as heartbeat,
        contextlib.closing(_Agent(service, place, heartbeat, on_flush)) as agent,
    ):
        LOG.info("Agent started; its namespaces are named %s-*", place.mark)
        while not stop.is_set():
            systemd.feed_watchdog()
            try:
                agent.step()
            except exceptions.DatabaseError as error:
                LOG.warning("Leaving the host as it is: %s", error)
                heartbeat.pause()
                agent.start_over()
                outage.fail()
                stop.wait(min(outage.due_at - time.monotonic(), _LONGEST_PAUSE_SECONDS))
            else:
                outage.reset()
                systemd.ready()


class _Agent:
    def __init__(
        self,
        service: AgentService,
        place: layout.Layout,
        heartbeat: liveness.Heartbeat,
        on_flush: Callable[[float], object],
    ) -> None:
        self._on_flush = on_flush
        self._heartbeat = heartbeat
        self._reporter = Reporter(service)
        self._service = service
        self._layout = place
        self._watch = service.watch()
        self._events = Events()
        self._host = Netlink(None)
        self._events.watch(_HOST, self._host.mirror.fileno())
        self._bridges = Bridges(service.conf)
        watch = functools.partial(self._events.watch, _RULESET)
        self._gateway = Gateway(place, self._host, self._bridges, watch)
        self._pace = Pace()
        self._events.watch(_CALLERS, self._pace.fileno())
        self._runtimes = Runtimes(service, self._pace)
        self._clerk = Clerk(service)
        self._uncollected: list[Keeper] = []
        self._collect_at = 0.0
        self._keepers: dict[str, Keeper] = {}
        # When to flush each router that waits for a time.
        self._due: dict[str, float] = {}
        self._position: int | None = None
        self._errors: dict[str, str] = {}
        # The routers of which it is a moment too early to report.
        self._unsettled: set[str] = set()
        self._full_pass: Iterator[str] | None = None
        self._full_pass_at = 0.0
        self._tend_at = 0.0

    def close(self) -> None:
        self._runtimes.close()
        self._pace.close()
        self._gateway.close()
        for keeper in self._keepers.values():
            keeper.close()
        self._clerk.close()
        self._host.close()
        self._events.close()
        self._watch.close()

    def start_over(self) -> None:
        """Load and compare everything, since something may be half done."""
        self._position = self._full_pass = None
        self._full_pass_at = 0
        for keeper in self._keepers.values():
            keeper.close()

    def step(self) -> None:
        """Wait a moment for something to happen, and then deal with all that has."""
        due_at = min([*self._due.values(), self._gateway.due_at])
        is_busy = self._full_pass or self._uncollected or due_at <= time.monotonic()
        woken = self._events.wait(0 if is_busy else _POLL_SECONDS)
        if _CALLERS in woken:
            self._pace.hear()
        if self._position is None:
            self._reporter.begin()
            self._service.note_recording(is_on=self._service.conf.agent.record_flows)
            self._heartbeat.progress()
        if self._position is None or not self._is_quiet(self._position):
            woken |= self._follow_log()
        if _HOST in woken:
            self._hear_host()
        if _RULESET in woken:
            self._gateway.hear()
        woken |= self._continue_full_pass()
        now = time.monotonic()
        if self._gateway.due_at <= now:
            routers = [keeper.router for keeper in self._keepers.values()]
            woken |= self._gateway.flush(routers)
            # It may have read events that would else have woken the next step.
            self._hear_host()
        woken.update(id for id, at in self._due.items() if at <= now)
        if woken:
            self._flush(sorted(woken & self._keepers.keys()))
        if not self._unsettled:
            self._reporter.report(self._position or 0, self._errors)
        self._pace.answer(self._keepers)
        self._runtimes.open()
        self._continue_collecting()
        self._heartbeat.progress()
        if now >= self._tend_at:
            self._tend_at = now + _TEND_SECONDS
            self._service.tend_drivers()

    def _is_quiet(self, position: int) -> bool:
        return self._watch.is_quiet(position, self._reporter.asked)

    def _keeper(self, id: str) -> Keeper:
        if id not in self._keepers:
            self._keepers[id] = Keeper(
                self._service,
                self._host,
                self._bridges,
                self._events,
                self._clerk.take,
                id,
            )
        return self._keepers[id]

    def _follow_log(self) -> set[str]:
        """Returns the routers that have work to do."""
        known = {id: keeper.router.groups for id, keeper in self._keepers.items()}
        news = self._service.news(self._position, known)
        if self._reporter.is_replaced(news):
            LOG.warning("The database has been replaced; loading all of it again")
            self.start_over()
            self._reporter.begin()
            news = self._service.news(None, known)
        self._position = news.position
        is_asked = self._reporter.hear(news)
        if is_asked and self._reporter.owes_check:
            # One that is under way may have passed the damage already.
            self._full_pass, self._full_pass_at = None, 0
        for id in news.topologies:
            self._keeper(id)
        if news.is_whole:
            self._find_leftovers()
        woken = set()
        for id, keeper in self._keepers.items():
            keeper.router.take(news)
            changes = keeper.router.changes
            if changes.topology or changes.published or changes.refloated:
                self._gateway.due_at = 0
            # Whoever asks may be about to attach a workload.
            if keeper.router.changes or (is_asked and not keeper.is_listening):
                woken.add(id)
        return woken

    def _find_leftovers(self) -> None:
        """A keeper that has heard of no L3 policy removes what it finds."""
        for id in self._layout.present() - self._keepers.keys():
            self._keeper(id)
            self._due[id] = 0

    def _hear_host(self) -> None:
        self._host.mirror.catch_up()
        touched = self._host.state.take_touched().links
        try:
            taps.remove_idle(self._host.state.links, touched, self._layout.mark)
        except system.HostError as error:
            LOG.warning("%s", error)
        if touched:
            self._gateway.hear_of_links(touched)
            self._runtimes.hear_of_links()
        if any(map(self._bridges.concern, touched)):
            for id, keeper in self._keepers.items():
                if keeper.is_listening and keeper.router.uplinks:
                    self._due[id] = 0

    def _flush(self, ids: list[str]) -> None:
        for id in ids:
            keeper, began = self._keepers[id], time.monotonic()
            keeper.flush()
            self._on_flush(time.monotonic() - began)
            self._heartbeat.progress()
            self._due.pop(id, None)
            self._errors.pop(id, None)
            self._unsettled.discard(id)
            if not keeper.is_settled:
                self._unsettled.add(id)
            if keeper.due_at < math.inf:
                self._due[id] = keeper.due_at
            if keeper.error:
                self._errors[id] = keeper.error
            elif not keeper.router.exists:
                del self._keepers[id]
        self._host.rest()
        self._hear_host()

    def _continue_collecting(self) -> None:
        now = time.monotonic()
        if not self._uncollected and now >= self._collect_at:
            self._collect_at = now + _COLLECT_SECONDS
            self._uncollected = list(self._keepers.values())
        while (
            self._uncollected and time.monotonic() < now + _LONGEST_COLLECTING_SECONDS
        ):
            self._uncollected.pop().collect()

    def _continue_full_pass(self) -> set[str]:
        """Returns the router that it has come to, if it is under way."""
        if self._full_pass is None and time.monotonic() >= self._full_pass_at:
            seconds = self._service.conf.agent.full_pass_seconds
            self._full_pass_at = time.monotonic() + seconds
            self._full_pass = self._check_all()
        if self._full_pass and (id := next(self._full_pass, None)):
            return {id}
        self._full_pass = None
        return set()

    def _check_all(self) -> Iterator[str]:
        """It goes in short steps, so that changes need not wait for it."""
        for message in self._service.tidy():
            LOG.info("Freed: %s", message)
        self._hear_host()
        self._gateway.check()
        self._find_leftovers()
        for id, keeper in list(self._keepers.items()):
            keeper.begin_check()
            while keeper.is_checking:
                yield id
        # Apart, so that all their probes run at the same time.
        for id, keeper in list(self._keepers.items()):
            while keeper.is_probing:
                yield id
        self._reporter.end_check()
