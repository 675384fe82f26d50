"""``--if-revision``: whether a plan made at a revision still holds."""

from gbp_lite import exceptions
from gbp_lite.db import changelog
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds
from gbp_lite.policyfile.steps import Step

_SET_BY_RUNTIMES = {"name", "published_ports", "mac_address", "plugged"}


def require_unchanged(transaction: Transaction, planned_at: int) -> None:
    """Refuse unless the log shows that no policy has changed since that revision."""
    if planned_at == transaction.revision:
        return
    if planned_at > transaction.revision:
        reason = ""
    elif planned_at < changelog.oldest_revision(transaction):
        reason = ", which is older than the history that is kept"
    else:
        position = changelog.position_at(transaction, planned_at)
        if _are_all_workloads(transaction, position):
            return
        reason = ", and policy has changed since"
    raise exceptions.RevisionNumberConstraintFailed(
        f"the database is at revision {transaction.revision}, not {planned_at}"
        f"{reason}; plan again"
    )


def _are_all_workloads(transaction: Transaction, after: int) -> bool:
    """Whether workloads have only come or gone. Leases are not in the log at all.

    The log is read twice, as it may be too long to hold.
    """
    of_containers = {
        id
        for change in changelog.since(transaction, after)
        if change.current.get("owner")
        for id in (change.resource_id, change.current["port_id"])
    }
    for change in changelog.since(transaction, after):
        altered = set(Step.of(change, transaction.extensions).attributes)
        ids = {change.resource_id, change.current.get("port_id") or ""}
        if ids.isdisjoint(of_containers):
            if change.kind != kinds.PORT.name or altered != {"plugged"}:
                return False
        elif change.operation == "update" and not altered <= _SET_BY_RUNTIMES:
            return False
    return True
