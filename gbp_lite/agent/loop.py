"""The agent: follows the change log, and mends drift."""

import collections
import contextlib
import os
import socket
import threading
import time

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import desired, dnsmasq, layout, system, workloads
from gbp_lite.agent.router import RouterKeeper
from gbp_lite.backoff import BackOff
from gbp_lite.core.agent_service import AgentService
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)

_POLL_SECONDS = 0.05
_TEND_SECONDS = 0.25


def check_host() -> None:
    """Raise ``HostError`` unless the agent has the programs and privileges it needs."""
    system.require_programs(system.AGENT_PROGRAMS)
    system.require_privileges()
    if not os.access(dnsmasq.BRIDGE, os.X_OK):
        raise system.HostError(f"{dnsmasq.BRIDGE} must be executable")


class Agent:
    """Keeps a router on this host for each L3 policy, and retries those that fail."""

    def __init__(self, service: AgentService) -> None:
        self._service = service
        self._layout = layout.Layout(service.conf.agent.state_dir)
        self._keepers: dict[str, RouterKeeper] = {}
        self._position: int | None = None
        self._reported: object = None
        self._errors: dict[str, str] = {}
        self._retries: dict[str, BackOff] = collections.defaultdict(BackOff)
        self._changed: set[str] = set()
        # The rest of a full pass. Changes go ahead of it.
        self._unchecked: list[str] = []
        self._full_pass_at = self._tend_at = 0.0

    def run(self, stop: threading.Event) -> None:
        """Leaves everything as it is when it ends, so that traffic goes on."""
        outage = BackOff()
        with self._layout.locked():
            LOG.info("Agent started; its namespaces are named %s-*", self._layout.mark)
            while not stop.is_set():
                try:
                    busy = outage.is_due and self._step()
                except exceptions.DatabaseError as error:
                    LOG.warning("Leaving the host as it is: %s", error)
                    outage.fail()
                    # Something may have been left half done.
                    self._position = None
                    continue
                if outage.is_due:
                    outage.reset()
                if not busy:
                    stop.wait(_POLL_SECONDS)

    def _step(self) -> bool:
        """Returns whether more is waiting."""
        self._changed.update(self._layout.take_requests())
        self._follow_log()
        self._changed.update(id for id in self._errors if self._retries[id].is_due)
        if changed := self._changed:
            self._changed = set()
            for id in sorted(changed):
                self._reconcile(id)
            self._sweep_taps()
        if self._unchecked and (id := self._unchecked.pop()) not in self._errors:
            self._reconcile(id)
        self._tend_servers()
        self._report()
        if time.monotonic() >= self._full_pass_at and not self._unchecked:
            self._begin_full_pass(again=self._full_pass_at > 0)
        return bool(self._unchecked)

    def _everything(self) -> set[str]:
        return {*self._service.l3_policy_ids(), *self._layout.present()}

    def _follow_log(self) -> None:
        news = self._service.news(self._position)
        if news.is_asked:
            self._reported = None
        if news.l3_policy_ids is None:
            self._changed |= self._everything()
        else:
            self._changed |= news.l3_policy_ids
        self._position = news.position

    def _begin_full_pass(self, *, again: bool) -> None:
        self._full_pass_at = (
            time.monotonic() + self._service.conf.agent.full_pass_seconds
        )
        for message in self._service.tidy():
            LOG.info("Freed: %s", message)
        self._sweep_taps()
        if again:
            self._unchecked = sorted(self._everything())

    def _sweep_taps(self) -> None:
        try:
            workloads.remove_idle_taps(self._layout)
        except system.HostError as error:
            LOG.warning("%s", error)

    def _reconcile(self, id: str) -> None:
        router = desired.Router.of(*self._service.desired(id))
        if id not in self._keepers:
            self._keepers[id] = RouterKeeper(self._service, id)
        keeper = self._keepers[id]
        try:
            if router is None:
                self._keepers.pop(id).remove()
                problems = []
            else:
                problems = keeper.ensure(router)
                self._report_plugged(router, keeper.plugged)
        except exceptions.DatabaseError:
            raise
        except Exception as error:
            # Whatever it is, the other routers must go on.
            LOG.debug("Router %s", id, exc_info=True)
            plain = isinstance(error, exceptions.GroupPolicyError)
            problems = [str(error) if plain else f"{type(error).__name__}: {error}"]
        if keeper.done:
            LOG.info("Router %s: %d changes", id, len(keeper.done))
            LOG.debug("Router %s: %s", id, "; ".join(keeper.done))
            keeper.done = []
        self._note(id, problems)

    def _note(self, id: str, problems: list[str]) -> None:
        if problems:
            self._errors[id] = printable("; ".join(problems))[:1000]
            self._retries[id].fail()
            LOG.error("Router %s will be retried: %s", id, self._errors[id])
        else:
            self._errors.pop(id, None)
            self._retries.pop(id, None)

    def _report_plugged(self, router: desired.Router, plugged: set[str]) -> None:
        for target in router.targets:
            is_plugged = target.port_id in plugged
            if target.plugged != is_plugged:
                with contextlib.suppress(exceptions.PortNotFound):
                    self._service.set_plugged(target.port_id, is_plugged, wait=False)

    def _tend_servers(self) -> None:
        if time.monotonic() < self._tend_at:
            return
        self._tend_at = time.monotonic() + _TEND_SECONDS
        for id, keeper in self._keepers.items():
            for server in keeper.servers.values():
                try:
                    server.tend()
                except (system.HostError, OSError) as error:
                    # Noting it again would put off the router's retry.
                    if id not in self._errors:
                        self._note(id, [str(error)])

    def _report(self) -> None:
        report = self._position or 0, dict(self._errors)
        if report != self._reported:
            self._service.report(socket.gethostname(), *report)
            self._reported = report
