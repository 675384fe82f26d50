"""How a driver stands: what it has yet to take, and what it has said."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.delivery import claim
from gbp_lite.core.delivery.check import LastCheck
from gbp_lite.db import changelog, cursors, held
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import Store
from gbp_lite.model import kinds


@dataclasses.dataclass(frozen=True)
class Refusal:
    """A change that a driver has turned down so far."""

    driver: str
    change: Change
    failed: bool
    message: str
    is_conflict: bool

    @property
    def error_class(self) -> type[exceptions.GroupPolicyDriverError]:
        """What the caller of a create gets for it."""
        if self.is_conflict:
            return exceptions.BackendConflict
        return exceptions.GroupPolicyDriverError

    def __str__(self) -> str:
        resource = kinds.KINDS[self.change.kind].describe(self.change.current)
        return f"{resource}: {self.message}"


@dataclasses.dataclass(frozen=True)
class DriverStatus:
    """How one driver stands. A repair that it is due counts as one change."""

    driver: str
    backlog: int = 0
    #: The part of ``backlog`` that is due at once.
    untried: int = 0
    refusals: list[Refusal] = dataclasses.field(default_factory=list)
    #: The last revision of which it has taken all.
    revision: int = 0
    last_check: LastCheck | None = None
    needs_repair: bool = False
    is_claimed: bool = False
    #: Whether the deliverer that has its claim has died or frozen.
    is_deserted: bool = False

    @property
    def drift(self) -> list[str]:
        """A line for each thing that its last full check left wrong."""
        found = self.last_check.problems if self.last_check else ()
        return [f"at the last full check: {problem}" for problem in found]

    def problems(self, most: int) -> list[str]:
        """Up to ``most`` lines on why it is behind. Assumes that it is."""
        if self.refusals:
            return [str(refusal) for refusal in self.refusals[:most]]
        driver = f"driver {self.driver!r}"
        if self.is_deserted:
            return [f"the process that was delivering to {driver} has gone silent"]
        if self.is_claimed:
            return [f"{driver} has not answered"]
        if self.needs_repair:
            return [f"{driver} is due a repair", *self.drift[: most - 1]]
        return [f"{driver} has yet to catch up"]


def of_drivers(transaction: Transaction, drivers: Sequence[str]) -> list[DriverStatus]:
    """How each of these stands, even one that has yet to join."""
    known = cursors.read(transaction) if drivers else {}
    return [_status(transaction, driver, known.get(driver)) for driver in drivers]


def _status(transaction: Transaction, driver: str, cursor: Any) -> DriverStatus:
    if cursor is None or cursor.position < transaction.trimmed_to:
        store = Store(transaction)
        waiting = sum(store.count(kind, {}) for kind in kinds.KINDS.values())
        # One that comes back is due a repair, even if nothing is left to create.
        waiting += cursors.has_started(transaction, driver, cursor)
        revision = 0 if waiting else transaction.revision
        return DriverStatus(driver, waiting, waiting, revision=revision)
    unread = transaction.last_change - cursor.position
    is_late = cursor.late_calls is not None
    needs_repair = is_late or cursor.needs_repair
    may_repair = is_late or (needs_repair and cursor.repair_at == held.AT_ONCE)
    backlog = unread + held.count(transaction, driver) + needs_repair
    # With nothing to deliver, nobody has a reason to take a dead process's claim.
    is_claimed = bool(backlog) and cursor.claim is not None
    return DriverStatus(
        driver,
        backlog=backlog,
        untried=unread + held.count(transaction, driver, untried=True) + may_repair,
        refusals=refusals(transaction, driver, None),
        revision=_revision(transaction, driver, cursor.position),
        last_check=LastCheck.of(cursor),
        needs_repair=needs_repair,
        is_claimed=is_claimed,
        is_deserted=is_claimed and not claim.is_held(transaction, cursor),
    )


def _revision(transaction: Transaction, driver: str, position: int) -> int:
    oldest = held.oldest(transaction, driver)
    if oldest is None:
        return changelog.revision_at(transaction, position)
    # The creates for a driver that has joined late come before the whole log.
    return oldest.revision - 1 if oldest.id > 0 else 0


def is_in_step(transaction: Transaction, cursor: Any) -> bool:
    """Whether a driver has nothing to take, and is not known to have drifted."""
    if cursor is None:
        return not transaction.last_change
    check = LastCheck.of(cursor)
    return (
        cursor.position >= transaction.last_change
        and not (cursor.needs_repair or cursor.late_calls is not None)
        and not (check and check.problems)
        and held.next_retry(transaction, cursor.driver) is None
    )


def in_project(
    transaction: Transaction, driver: str, cursor: Any, project_id: str
) -> DriverStatus:
    """How a driver stands with one project's changes alone."""
    unread = changelog.count(transaction, cursor.position, project_id)
    rows = held.of_project(transaction, driver, project_id)
    turned_down = [_refusal(transaction, row) for row in rows if row.attempts]
    return DriverStatus(driver, unread + len(rows), unread, turned_down)


def refusals(
    transaction: Transaction, driver: str, among: range | None
) -> list[Refusal]:
    """The first changes that a driver has turned down, of all or of those ids."""
    return [
        _refusal(transaction, row) for row in held.attempted(transaction, driver, among)
    ]


def _refusal(transaction: Transaction, row: Any) -> Refusal:
    change = Change.from_row(row, transaction.extensions)
    return Refusal(row.driver, change, row.failed, row.message, row.is_conflict)
