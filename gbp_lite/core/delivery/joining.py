"""Starts a driver off with a create for everything that exists."""

from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.delivery import backlog
from gbp_lite.db import cursors, held
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import Store
from gbp_lite.model import kinds

# Below every real change, so that these are delivered first.
_FIRST_ID = -(2**62)


def join(transaction: Transaction, driver: LoadedDriver) -> None:
    """If the driver is new, or the log has been trimmed past it, move it to the log's
    end and hold the creates for it."""
    cursor = cursors.read(transaction).get(driver.name)
    if cursor is not None and cursor.position >= transaction.trimmed_to:
        return
    # One that comes back has missed deletes too, which only its audit can find.
    is_back = cursors.has_started(transaction, driver.name, cursor)
    needs_repair = is_back and driver.defines("audit")
    cursors.start(transaction, driver.name, needs_repair=needs_repair)
    held.keep_only_deletes(transaction, driver.name)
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
        new = [(change, backlog.entry_for(change)) for change in changes]
        held.hold(transaction, driver.name, new)
