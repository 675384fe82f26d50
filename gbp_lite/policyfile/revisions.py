"""``--if-revision``: whether a plan made at a revision still holds."""

from gbp_lite import exceptions
from gbp_lite.db import changelog
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds
from gbp_lite.policyfile.steps import Step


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
        since = changelog.since(transaction, position)
        steps = (Step.of(change, transaction.extensions) for change in since)
        if all(map(_is_attachment, steps)):
            return
        reason = ", and policy has changed since"
    raise exceptions.RevisionNumberConstraintFailed(
        f"the database is at revision {transaction.revision}, not {planned_at}"
        f"{reason}; plan again"
    )


def _is_attachment(step: Step) -> bool:
    """A workload has come or gone. Leases are not in the log at all."""
    return step.kind == kinds.PORT.name and step.attributes == ("plugged",)
