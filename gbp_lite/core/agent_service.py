"""All that the Linux agent, ``attach`` and ``detach`` ask of the core."""

from collections.abc import Container, Iterable, Mapping, Sequence

from gbp_lite import exceptions
from gbp_lite.core import agent_news, agent_reports, audit, request
from gbp_lite.core.agent_news import News, RuleSet
from gbp_lite.core.agent_workloads import Wish, Workloads
from gbp_lite.core.service import Service
from gbp_lite.db import agents, leases
from gbp_lite.db.agents import STARTING, Report, Watch
from gbp_lite.db.attachments import Attachment, OwnedTarget
from gbp_lite.db.leases import Lease
from gbp_lite.flows import storing
from gbp_lite.flows.storing import Retention
from gbp_lite.model import kinds
from gbp_lite.model.flows import Tally
from gbp_lite.topology import Target, Topology, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.topology import assemble

__all__ = [
    "STARTING",
    "AgentService",
    "Attachment",
    "Lease",
    "News",
    "OwnedTarget",
    "Report",
    "Retention",
    "RuleSet",
    "Watch",
    "Wish",
]


class AgentService:
    """Each call is a transaction of its own."""

    def __init__(self, service: Service) -> None:
        self.conf = service.conf
        self.workloads = Workloads(service)
        self._service = service

    def has_driver(self, name: str) -> bool:
        """Whether ``policy_drivers`` names it."""
        return any(driver.name == name for driver in self._service.chain.drivers)

    def l3_policy_ids(self) -> list[str]:
        """Those of all projects."""
        return [found["id"] for found in self._service.list("l3_policy", fields=["id"])]

    def locate(self, target_id: str) -> tuple[Topology, Target]:
        """One target, and the topology of just the group whose subnets it is on."""
        with self._service.snapshot() as store:
            stored = store.get("policy_target", target_id)
            for target in wiring.targets(store, {"id": [target_id]}):
                home = {"subnets": [address.subnet.id for address in target.addresses]}
                policy = policies.of_groups(store, home, with_outside=False)
                wired = wiring.load(store, policy, floating_ports=())
                for topology in assemble(policy, wired).values():
                    if topology.interfaces:
                        return topology, target
        label = kinds.POLICY_TARGET.describe(stored)
        raise exceptions.BadRequest(f"{label} has no port behind a router")

    def watch(self) -> Watch:
        """A cheap way to learn that there is news. The caller closes it."""
        return Watch(self._service.database)

    def news(self, position: int | None, known: Mapping[str, Container[str]]) -> News:
        """What has changed after ``position``, or with None all that there is.

        :param known: by L3 policy, the groups whose targets the caller has.
        """
        return self._service.read(lambda store: agent_news.read(store, position, known))

    def set_plugged(self, port_id: str, plugged: bool) -> None:
        """Record whether a workload is on a port, and wait for the drivers."""
        self._service.update(_actor(), "port", port_id, {"plugged": plugged})

    def record_plugged(self, plugged: Mapping[str, bool]) -> None:
        """Like ``set_plugged`` for many ports, which may be gone. It does not wait."""
        with self._service.writing() as work:
            for port in work.list("port", {"id": list(plugged)}, ["id"]):
                work.update(
                    _actor(), "port", port["id"], {"plugged": plugged[port["id"]]}
                )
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

    def note_recording(self, *, is_on: bool) -> None:
        """Let readers of flows know whether any are recorded. It takes no lock."""
        agents.note_recording(self._service.database, is_on=is_on)

    def record_flows(self, tally: Tally, retention: Retention) -> None:
        """Add to the totals, and forget the expired. On a server it takes no lock."""
        storing.store(self._service.database, tally, retention)

    def tidy(self) -> list[str]:
        """Free expired holds, saying which."""
        return [finding.message for finding in audit.reap(self._service)]

    def tend_drivers(self) -> None:
        """Deliver what others have left pending, and check the drivers on a timer."""
        self._service.delivery.tend()

    def report(
        self, host: str, position: int, errors: dict[str, str], answered: int
    ) -> None:
        """Record how far the agent has got, and what failed, by L3 policy.

        :param answered: the number of the last request that this report satisfies.
        """
        with self._service.database.write() as transaction:
            agents.report(transaction, host, position, errors, answered)

    def last_report(self) -> Report | None:
        """None if there is no agent on record."""
        return agent_reports.latest(self._service)

    def is_alive(self) -> bool:
        """Whether there is an agent, and it is running."""
        report = self.last_report()
        return report is not None and report.is_alive

    def reported_errors(self) -> dict[str, str]:
        """The errors of the latest report, by L3 policy."""
        report = self.last_report()
        return report.errors if report else {}

    def beat(self) -> None:
        """Give a sign of life. It takes no lock."""
        agents.beat(self._service.database)

    def stop_beating(self) -> None:
        """Count as not running from now on."""
        agents.stop_beating(self._service.database)

    def note_check(self) -> None:
        """Record that a full pass has just ended. It takes no lock."""
        agents.note_check(self._service.database)

    def retire(self) -> None:
        """Forget the agent, so that nobody expects it any more."""
        agents.retire(self._service.database)

    def wait_for_agent(self, project_id: str | None = None) -> list[str]:
        """The agent's errors, or one project's, once it has seen all stored so far."""
        seconds = self.conf.agent.wait_seconds
        return agent_reports.await_answer(self._service, seconds, project_id)


def _actor() -> request.Actor:
    return request.Actor.driver(request.internal("agent"), None)
