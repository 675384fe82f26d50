"""All that the Linux agent, ``attach`` and ``detach`` ask of the core."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gbp_lite import exceptions
from gbp_lite.core import audit, request
from gbp_lite.core.service import Service
from gbp_lite.db import agents, changelog, leases
from gbp_lite.db.leases import Lease
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.reach import ends
from gbp_lite.topology import Target, Topology
from gbp_lite.topology.affected import Affected

__all__ = ["AgentService", "Lease", "News"]

_POLL_SECONDS = 0.02
# Past this many changes, looking at every router is quicker than reading them.
_MOST_CHANGES = 2000


class News(NamedTuple):
    """What the change log has had since some position."""

    position: int
    #: Those that the changes bear on, or None if any may have changed.
    l3_policy_ids: set[str] | None
    #: Whether somebody is waiting for the agent to report again.
    is_asked: bool


class AgentService:
    """Each call is a transaction of its own."""

    def __init__(self, service: Service) -> None:
        self.conf = service.conf
        self._service = service

    def has_driver(self, name: str) -> bool:
        """Whether ``policy_drivers`` names it."""
        return any(driver.name == name for driver in self._service.chain.drivers)

    def l3_policy_ids(self) -> list[str]:
        """Those of all projects, oldest first."""
        return [found["id"] for found in self._service.list("l3_policy", fields=["id"])]

    def desired(self, l3_policy_id: str) -> tuple[Topology, tuple[Target, ...]]:
        """One L3 policy's topology and its targets, as they were at one moment."""

        def load(_: Store) -> tuple[Topology, tuple[Target, ...]]:
            topology = Topology.of(self._service, l3_policy_id)
            return topology, topology.targets(self._service)

        return self._service.read(load)

    def locate(self, target_id: str) -> tuple[Topology, Target]:
        """One target and the topology that it is in, which has a router."""
        with self._service.snapshot() as store:
            stored = store.get("policy_target", target_id)
            port_ids = [stored["port_id"]] if stored["port_id"] else []
            for target in Topology.targets_on(self._service, port_ids):
                l3_policy_id = ends.l3_policy_id(store, target.group_id)
                topology = Topology.of(self._service, l3_policy_id or "")
                if topology.interfaces and target.addresses:
                    return topology, target
        label = kinds.POLICY_TARGET.describe(stored)
        raise exceptions.BadRequest(f"{label} has no port behind a router")

    def news(self, position: int | None) -> News:
        """What has changed after ``position``, which is None at the start."""
        return self._service.read(lambda store: _news(store, position))

    def set_plugged(self, port_id: str, plugged: bool, *, wait: bool) -> None:
        """Record whether a workload is on a port, and maybe wait for the drivers."""
        actor = request.Actor.driver(request.internal("agent"), None)
        if wait:
            self._service.update(actor, "port", port_id, {"plugged": plugged})
            return
        with self._service.writing() as work:
            work.update(actor, "port", port_id, {"plugged": plugged})
        self._service.delivery.wake()

    def is_plugged(self, port_id: str) -> bool:
        """What was last recorded for a port."""
        return bool(self._service.get("port", port_id, ["plugged"])["plugged"])

    def leases(self, subnet_ids: Sequence[str]) -> list[Lease]:
        """The stored DHCP leases on these subnets."""
        with self._service.database.read() as transaction:
            return leases.of_subnets(transaction, subnet_ids)

    def record_leases(self, ended: Iterable[Lease], begun: Iterable[Lease]) -> None:
        """Take in what a DHCP server reports."""
        with self._service.database.write() as transaction:
            leases.sync(transaction, ended, begun)

    def tidy(self) -> list[str]:
        """Free expired holds, saying which, and deliver what others left pending."""
        freed = [finding.message for finding in audit.reap(self._service)]
        self._service.delivery.wake()
        return freed

    def report(self, host: str, position: int, errors: dict[str, str]) -> None:
        """Record how far the agent has got, and what failed, by L3 policy."""
        with self._service.database.write() as transaction:
            agents.report(transaction, host, position, errors)

    def reported_errors(self) -> dict[str, str]:
        """The errors of the latest report, by L3 policy."""
        report = self._service.read(lambda store: agents.latest(store.transaction))
        return dict(report.errors) if report else {}

    def wait_for_agent(self, project_id: str | None = None) -> list[str]:
        """The agent's errors, or one project's, once it has seen all stored so far."""
        seconds = self.conf.agent.wait_seconds
        deadline = time.monotonic() + seconds
        with self._service.database.write() as transaction:
            goal = transaction.last_change
            # The report may be from an agent that has stopped since.
            agents.ask_again(transaction)
        filters = {"project_id": [project_id]} if project_id else {}
        while True:
            with self._service.snapshot() as store:
                report = agents.latest(store.transaction)
                if report and report.position >= goal:
                    filters["id"] = list(report.errors)
                    return [
                        f"the agent on {report.host} failed on "
                        f"{kinds.L3_POLICY.describe(failing)}: "
                        f"{report.errors[failing['id']]}"
                        for failing in store.list("l3_policy", filters, ["id", "name"])
                    ]
            if time.monotonic() > deadline:
                return [
                    f"no agent has caught up within {seconds:g} s; is `gbp-lite agent` "
                    "running?"
                ]
            time.sleep(_POLL_SECONDS)


def _news(store: Store, position: int | None) -> News:
    transaction = store.transaction
    latest, is_asked = transaction.last_change, agents.is_asked(transaction)
    if position == latest:
        return News(latest, set(), is_asked)
    oldest = max(transaction.trimmed_to, latest - _MOST_CHANGES)
    if position is None or not oldest <= position < latest:
        return News(latest, None, is_asked)
    affected = Affected()
    for change in changelog.read(transaction, position, _MOST_CHANGES):
        is_own_report = change.kind == "port" and change.requested == {"plugged"}
        if not is_own_report:
            affected.add(change.kind, change.current, change.original)
    return News(latest, affected.l3_policy_ids(store), is_asked)
