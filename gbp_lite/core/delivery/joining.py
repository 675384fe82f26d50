"""Starts a driver off with a create for everything that exists."""

from gbp_lite.core.delivery import backlog
from gbp_lite.db import cursors
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import Store
from gbp_lite.model import kinds

# Below every real change, so that these are delivered first.
_FIRST_ID = -(2**62)


def is_due(transaction: Transaction, driver: str) -> bool:
    """Whether the driver is new, or the log has been trimmed past it."""
    cursor = cursors.read(transaction).get(driver)
    return cursor is None or cursor.position < transaction.trimmed_to


def join(transaction: Transaction, driver: str) -> None:
    """If the driver is due, move it to the log's end and hold the creates for it."""
    if not is_due(transaction, driver):
        return
    # One that fell behind has missed deletes too, which only its audit can find.
    cursors.start(transaction, driver, needs_repair=driver in cursors.read(transaction))
    if not transaction.last_change:
        return
    store, id = Store(transaction), _FIRST_ID
    for kind in kinds.KINDS:
        resources = store.list(kind)
        resources.sort(
            key=lambda resource: bool(resource.get("child_policy_rule_sets"))
        )
        changes = [
            Change(
                id + index,
                transaction.revision,
                kind,
                "create",
                resource,
                None,
                frozenset(),
            )
            for index, resource in enumerate(resources)
        ]
        id += len(changes)
        new = ((change, backlog.entry_for(change)) for change in changes)
        cursors.hold(transaction, driver, new)
