"""Waits for the Linux agent, and words what it has reported."""

import time
from collections.abc import Callable

from gbp_lite.core.service import Service
from gbp_lite.db import agents
from gbp_lite.db.agents import Report
from gbp_lite.db.store import Store
from gbp_lite.model import kinds

RETIRING = "restart it, or retire it with `gbp-lite agent --retire`"

_POLL_SECONDS = 0.01


def latest(service: Service) -> Report | None:
    """None if there is no agent on record."""
    return service.read(lambda store: agents.latest(store.transaction))


def errors(store: Store, report: Report, project_id: str | None = None) -> list[str]:
    """A line for each L3 policy that the agent fails on, or for one project's."""
    fields = ["id", "name", "project_id"]
    ids = list(report.errors)
    stored = store.list("l3_policy", {"id": ids}, fields) if ids else []
    labels = {
        policy["id"]: kinds.L3_POLICY.describe(policy)
        for policy in stored
        if project_id in (None, policy["project_id"])
    }
    if project_id is None:
        labels = {id: f"the deleted L3 policy {id}" for id in ids} | labels
    return [f"{label}: {report.errors[id]}" for id, label in labels.items()]


def _await(
    service: Service, is_enough: Callable[[Report | None], bool], seconds: float
) -> Report | None:
    """The first report that is enough, or else the last one after that long."""
    deadline = time.monotonic() + seconds
    while True:
        report = latest(service)
        if is_enough(report) or time.monotonic() > deadline:
            return report
        time.sleep(_POLL_SECONDS)


def _await_sign_of_life(service: Service) -> Report | None:
    """The report, once it is known whether the agent will take what is stored now.

    That is at once, unless it is behind. One that has just been killed is waited for
    until it counts as dead.
    """
    start = service.read(lambda store: store.transaction)
    if not start.has_agent:
        return None

    def is_known(report: Report | None) -> bool:
        if report is None or not report.is_alive:
            return True
        return (
            report.position >= start.last_change or (report.heard_at or 0) > start.now
        )

    return _await(service, is_known, 2 * agents.SILENCE_SECONDS)


def absence(service: Service) -> list[str]:
    """A line if there is an agent and it turns out to be dead, and else none."""
    report = _await_sign_of_life(service)
    if report is None or report.is_alive:
        return []
    return [f"the policy is stored but not enforced, as {report.absence}; {RETIRING}"]


def await_answer(service: Service, seconds: float, project_id: str | None) -> list[str]:
    """The agent's errors once it has seen all stored so far. It may yet be started."""
    with service.database.write() as transaction:
        # The report may be from an agent that has stopped since.
        number = agents.ask(transaction, full_check=False)

    def has_answered(report: Report | None) -> bool:
        if report is None or report.answered < number:
            return False
        return report.position >= transaction.last_change

    report = _await(service, has_answered, seconds)
    if report is None or not has_answered(report):
        return [
            f"no agent has caught up within {seconds:g} s; is `gbp-lite agent` running?"
        ]
    failures = service.read(lambda store: errors(store, report, project_id))
    return [f"the agent on {report.host} failed on {line}" for line in failures]


def check(service: Service) -> list[str]:
    """Have the agent, if there is one, make a full check. Returns what is wrong."""
    report = latest(service)
    number, seconds = 0, service.conf.group_policy.delivery_timeout
    if report and report.is_alive:
        with service.database.write() as transaction:
            number = agents.ask(transaction, full_check=True)

        def is_over(found: Report | None) -> bool:
            return found is None or not found.is_alive or found.answered >= number

        report = _await(service, is_over, seconds)
    if report is None:
        return []
    problems = []
    if not report.is_alive:
        problems.append(f"{report.absence}, so the policy is not enforced; {RETIRING}")
    elif report.answered < number:
        problems.append(f"it has not finished a full check in {seconds:g} s")
    return problems + service.read(lambda store: errors(store, report))
