"""Waits for the agent to catch up with the change log."""

import time

from gbp_lite.core.service import Service
from gbp_lite.db import agents
from gbp_lite.model import kinds

_POLL_SECONDS = 0.02


def wait(service: Service, project_id: str | None = None) -> list[str]:
    """The agent's errors, or one project's, once it has seen all stored so far."""
    seconds = service.conf.agent.wait_seconds
    deadline = time.monotonic() + seconds
    with service.database.write() as transaction:
        goal = transaction.last_change
        # The report may be from an agent that has stopped since.
        agents.ask_again(transaction)
    while True:
        with service.snapshot() as store:
            report = agents.latest(store.transaction)
            if report and report.position >= goal:
                failing = {"id": list(report.errors)} | (
                    {"project_id": [project_id]} if project_id else {}
                )
                return [
                    f"the agent on {report.host} failed on "
                    f"{kinds.L3_POLICY.describe(one)}: {report.errors[one['id']]}"
                    for one in store.list("l3_policy", failing, ["id", "name"])
                ]
        if time.monotonic() > deadline:
            return [
                f"no agent has caught up within {seconds:g} s; is `gbp-lite agent` "
                "running?"
            ]
        time.sleep(_POLL_SECONDS)
