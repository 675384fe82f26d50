"""The one place that says whether each backend enforces what is stored."""

import dataclasses
from collections.abc import Sequence

from gbp_lite.core import agent_reports
from gbp_lite.core.delivery import statuses
from gbp_lite.core.delivery.statuses import DriverStatus
from gbp_lite.db import agents, changelog, cursors
from gbp_lite.db.agents import Report
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import Store

AGENT = "agent"

_MOST_PROBLEMS = 20


@dataclasses.dataclass(frozen=True)
class Backend:
    """A driver that takes changes after the commit, or the agent."""

    name: str
    #: The agent's. None for a driver.
    host: str | None
    #: False while it, or what delivers to it, does not answer.
    alive: bool
    #: The last revision of which it has taken all.
    revision: int
    backlog: int
    #: What is wrong, the most telling first.
    errors: list[str]
    #: When its last full check ended, by the database's clock.
    checked_at: float | None

    @property
    def caught_up(self) -> bool:
        """Whether it enforces what is stored, as far as anybody knows."""
        return self.alive and not self.backlog and not self.errors


def survey(store: Store, drivers: Sequence[str]) -> list[Backend]:
    """The chain's drivers, any others that have taken changes, and the agent."""
    transaction = store.transaction
    found = list(map(_driver, statuses.of_drivers(transaction, drivers)))
    others = beyond(transaction, drivers)
    found += map(_outside_the_chain, statuses.of_drivers(transaction, others))
    if report := agents.latest(transaction):
        found.append(_agent(store, report))
    return found


def beyond(transaction: Transaction, drivers: Sequence[str]) -> list[str]:
    """The drivers besides these that have taken changes, and are not retired."""
    return sorted(cursors.read(transaction).keys() - set(drivers))


def advice(driver: str) -> str:
    """What to say of one of those."""
    return (
        "it is not in this configuration's policy_drivers; if it is gone for good, "
        f"run `gbp-lite drivers --retire {driver}`"
    )


def _driver(status: DriverStatus) -> Backend:
    check = status.last_check
    errors = []
    if status.refusals or status.is_deserted or status.needs_repair:
        errors += status.problems(_MOST_PROBLEMS)
    errors += [line for line in status.drift if line not in errors]
    is_down = any(not refusal.failed for refusal in status.refusals)
    is_down |= bool(check and not check.has_answered)
    return Backend(
        status.driver,
        host=None,
        alive=not (is_down or status.is_deserted),
        revision=status.revision,
        backlog=status.backlog,
        errors=errors,
        checked_at=check.at if check else None,
    )


def _outside_the_chain(status: DriverStatus) -> Backend:
    """Other processes may deliver to it, or it may have been dropped."""
    backend = _driver(status)
    if backend.caught_up:
        return backend
    return dataclasses.replace(backend, errors=[*backend.errors, advice(status.driver)])


def _agent(store: Store, report: Report) -> Backend:
    transaction = store.transaction
    errors = agent_reports.errors(store, report)[:_MOST_PROBLEMS]
    if not report.is_alive:
        errors.insert(0, f"{report.absence}; {agent_reports.RETIRING}")
    elif report.position == agents.STARTING:
        errors.insert(0, "it has yet to compare its host with this database")
    position = max(report.position, 0)
    return Backend(
        AGENT,
        host=report.host,
        alive=report.is_alive,
        revision=changelog.revision_at(transaction, position),
        backlog=transaction.last_change - position,
        errors=errors,
        checked_at=agents.checked_at(transaction),
    )


def doubts(transaction: Transaction, drivers: Sequence[str]) -> list[str]:
    """A clause for each backend that may enforce something else than is stored.

    They name no resource, so any caller may see them. They cost little to find.
    """
    known = cursors.read(transaction) if drivers else {}
    found = [
        f"driver {driver!r} has not caught up"
        for driver in drivers
        if not statuses.is_in_step(transaction, known.get(driver))
    ]
    report = agents.latest(transaction)
    if report and not report.is_alive:
        found.append(report.absence)
    elif report and report.errors:
        found.append(f"the agent on {report.host} reports errors")
    return found
