"""Delivers again what a driver had taken, but may no longer hold."""

import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.delivery import backlog
from gbp_lite.core.delivery.backlog import Setback
from gbp_lite.db import changelog, cursors, held
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Database, Transaction
from gbp_lite.db.store import Store
from gbp_lite.model import kinds


class LateCalls:
    """One driver's calls that have ended without their claim.

    Each may have undone a later one. Whoever has the claim next then delivers each
    resource's latest change again, and has the driver's ``audit`` repair.
    """

    def __init__(
        self, driver: LoadedDriver, database: Database, wake: Callable[[], None]
    ) -> None:
        self._driver = driver
        self._name = driver.name
        self._database = database
        self._wake = wake
        self._lock = threading.Lock()
        self._unreported: list[tuple[str, int]] | None = None

    def add(self, changes: Sequence[Change]) -> None:
        """Ask for a repair. It is remembered if the database cannot be used now."""
        calls = [(change.resource_id, change.id) for change in changes]
        with self._lock:
            self._unreported = [*(self._unreported or ()), *calls]
        with contextlib.suppress(exceptions.DatabaseError):
            self.report()
        self._wake()

    def report(self) -> None:
        """Store what ``add`` has not been able to."""
        with self._lock:
            if self._unreported is None:
                return
            with self._database.write() as transaction:
                if cursor := cursors.read(transaction).get(self._name):
                    calls = [*(cursor.late_calls or ()), *self._unreported]
                    cursors.update(transaction, self._name, late_calls=calls)
            self._unreported = None

    def take_up(self, transaction: Transaction, cursor: Any) -> None:
        """Turn the stored ones into work. No job may be under way."""
        if cursor.late_calls is None:
            return
        for resource_id, change_id in cursor.late_calls:
            latest = _latest(transaction, resource_id)
            if latest and latest.id > change_id:
                _hold_again(transaction, self._name, cursor.position, latest)
        cursors.update(
            transaction,
            self._name,
            late_calls=None,
            needs_repair=self._driver.defines("audit"),
            repair_at=held.AT_ONCE,
        )


def named_in(
    transaction: Transaction,
    error: BaseException | None,
    driver: LoadedDriver,
    hook_name: str,
) -> dict[str, Setback]:
    """One for each resource that a ``ResourcesFailed`` names.

    One that names an unknown resource counts as any other error, and yields none.
    """
    if not isinstance(error, exceptions.ResourcesFailed):
        return {}
    if not all(_latest(transaction, id) for id in error.reasons):
        return {}
    return {
        id: Setback.of(driver, hook_name, error.error_of(id)) for id in error.reasons
    }


def describe(transaction: Transaction, resource_id: str) -> str:
    """A resource's kind and name, even if it has been deleted."""
    latest = _latest(transaction, resource_id)
    return kinds.KINDS[latest.kind].describe(latest.current) if latest else resource_id


def hold_failed(
    transaction: Transaction, driver: str, position: int, named: Mapping[str, Setback]
) -> None:
    """Put these resources in ERROR, and have them retried, even if long delivered."""
    for resource_id, setback in named.items():
        if latest := _latest(transaction, resource_id):
            _hold_again(transaction, driver, position, latest, setback)
        held.mark_failed(transaction, driver, resource_id, setback.message)


def _hold_again(
    transaction: Transaction,
    driver: str,
    position: int,
    change: Change,
    failure: Setback | None = None,
) -> None:
    if change.id > position:
        return
    if held.of_resources(transaction, driver, [change.resource_id], position):
        return
    repeats = backlog.Backlog(transaction, driver, [change])
    entry = repeats.admit(change)
    if failure:
        repeats.back_off(entry, transaction.now, failure)
    repeats.save(transaction)


def _latest(transaction: Transaction, resource_id: str) -> Change | None:
    """A resource's last change, made up from its state if the log is trimmed."""
    for row in changelog.history(transaction, {"resource_id": [resource_id]}, 1):
        return Change.from_row(row, transaction.extensions)
    store = Store(transaction)
    for kind in kinds.KINDS.values():
        for state in store.list(kind.name, {"id": [resource_id]}):
            id, revision = store.last_change(kind, resource_id), transaction.revision
            return Change(id, revision, kind.name, "update", state, state, frozenset())
    return None
