"""Decides which of a driver's undelivered changes must wait for which."""

import collections
from collections.abc import Sequence
from typing import NamedTuple, Self

from gbp_lite import backoff, exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.db import held
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.db.held import Held
from gbp_lite.model import kinds


class Setback(NamedTuple):
    """How a driver has turned a change down."""

    message: str
    failed: bool
    is_conflict: bool

    @classmethod
    def of(cls, driver: LoadedDriver, hook_name: str, error: BaseException) -> Self:
        """From what one of its hooks has raised."""
        return cls(
            driver.blame(hook_name, error),
            failed=not isinstance(error, exceptions.RetryLater),
            is_conflict=isinstance(error, exceptions.BackendConflict),
        )


def entry_for(change: Change) -> Held:
    """An untried entry, which needs all that the resource needs or needed."""
    kind = kinds.KINDS[change.kind]
    needs = kinds.dependencies(kind, change.current)
    if change.original:
        needs |= kinds.dependencies(kind, change.original)
    return Held(
        change.id, change.kind, change.operation, change.resource_id, sorted(needs)
    )


def _related(
    transaction: Transaction, driver: str, changes: Sequence[Change]
) -> list[Held]:
    """The held changes that can decide whether these must wait, in log order."""
    if held.next_retry(transaction, driver) is None:
        return []
    deleted = [change.resource_id for change in changes if change.operation == "delete"]
    found = {entry.id: entry for entry in held.needing(transaction, driver, deleted)}
    # Only a delete can wait for a later change.
    last = transaction.last_change if deleted else changes[-1].id
    entries, seen = list(map(entry_for, changes)), set[str]()
    while ids := {id for e in entries for id in (e.resource_id, *e.needs)} - seen:
        seen |= ids
        entries = held.of_resources(transaction, driver, ids, last)
        found |= {entry.id: entry for entry in entries}
    return [found[id] for id in sorted(found)]


class Backlog:
    """As much of a driver's backlog as bears on one batch, however long the rest."""

    def __init__(
        self, transaction: Transaction, driver: str, batch: Sequence[Change]
    ) -> None:
        self._driver = driver
        self._entries: dict[int, Held] = {}
        # Both in log order: a resource's changes, and the changes that need it.
        self._of: dict[str, dict[int, Held]] = collections.defaultdict(dict)
        self._needing: dict[str, dict[int, Held]] = collections.defaultdict(dict)
        self._new: dict[int, Change] = {}
        self._revised: set[int] = set()
        self._removed: list[int] = []
        for entry in _related(transaction, driver, batch):
            self._index(entry)
        self._stored = set(self._entries)

    def _index(self, entry: Held) -> None:
        self._entries[entry.id] = self._of[entry.resource_id][entry.id] = entry
        for id in entry.needs:
            self._needing[id][entry.id] = entry

    def admit(self, change: Change) -> Held:
        """The entry for a change. A new delete supersedes those held before it."""
        if change.id in self._entries:
            return self._entries[change.id]
        entry = entry_for(change)
        if change.operation == "delete":
            for old in list(self._of[entry.resource_id].values()):
                # The backend may still have the references that those dropped.
                entry.needs = sorted({*entry.needs, *old.needs})
                self.remove(old)
        self._new[change.id] = change
        self._index(entry)
        return entry

    def blocker(self, entry: Held) -> Held | None:
        """A change that the driver must take before this one."""
        if entry.operation == "delete":
            for other in self._needing[entry.resource_id].values():
                if other.id < entry.id:
                    return other
                # A later delete counts if it superseded an earlier change, unless
                # the two would then wait for each other.
                if other.operation == "delete" and not self._leads(entry, other):
                    return other
            return None
        for id in (entry.resource_id, *entry.needs):
            # The nearest, so that each change wakes only the next in line.
            for other in reversed(self._of[id].values()):
                if other.id < entry.id:
                    return other
        return None

    def _leads(self, start: Held, goal: Held) -> bool:
        """Whether one needs the other, maybe through more. Only a kind's own can."""
        if start.kind != goal.kind:
            return False
        seen = set()
        waiting = list(start.needs)
        while waiting:
            id = waiting.pop()
            if id not in seen:
                seen.add(id)
                for other in self._of[id].values():
                    waiting += other.needs
        return goal.resource_id in seen

    def wait(self, entry: Held, blocker: Held) -> None:
        """Park an entry until its blocker has gone. It counts as no attempt."""
        entry.retry_at, entry.blocked_by = held.WHEN_UNBLOCKED, blocker.id
        entry.message = (
            f"driver {self._driver!r} has yet to take the {blocker.operation} "
            f"of {kinds.KINDS[blocker.kind].label} {blocker.resource_id}"
        )
        self._revised.add(entry.id)

    def back_off(self, entry: Held, since: float, setback: Setback) -> None:
        """Count an attempt that was turned down, and put off the next."""
        entry.retry_at = since + backoff.delay(entry.attempts)
        entry.attempts += 1
        entry.message, entry.failed, entry.is_conflict = setback
        self._revised.add(entry.id)

    def remove(self, entry: Held) -> None:
        """It is delivered or superseded."""
        del self._entries[entry.id]
        del self._of[entry.resource_id][entry.id]
        for id in entry.needs:
            del self._needing[id][entry.id]
        self._new.pop(entry.id, None)
        self._removed.append(entry.id)

    def save(self, transaction: Transaction) -> None:
        """Write what was added, revised and removed."""
        entries = self._entries
        new = [(change, entries[change.id]) for change in self._new.values()]
        held.hold(transaction, self._driver, new)
        revised = self._revised & self._stored & entries.keys()
        held.revise(transaction, self._driver, [entries[id] for id in revised])
        known = self._stored | {entry.blocked_by for entry in entries.values()}
        held.drop(
            transaction, self._driver, [id for id in self._removed if id in known]
        )
