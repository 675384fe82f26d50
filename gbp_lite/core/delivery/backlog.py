"""Decides which of a driver's undelivered changes must wait for which."""

import collections
from collections.abc import Iterable

from gbp_lite import backoff
from gbp_lite.db import cursors
from gbp_lite.db.changelog import Change
from gbp_lite.db.cursors import Held
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds


def entry_for(change: Change) -> Held:
    """An untried entry, which needs all that the resource needs or needed."""
    kind = kinds.KINDS[change.kind]
    needs = kinds.dependencies(kind, change.current)
    if change.original:
        needs |= kinds.dependencies(kind, change.original)
    return Held(
        change.id, change.kind, change.operation, change.resource_id, sorted(needs)
    )


class Backlog:
    """A driver's held changes, in memory while its deliverer has the claim."""

    def __init__(self, entries: Iterable[Held]) -> None:
        self._entries: dict[int, Held] = {}
        # Both in log order: a resource's changes, and the changes that need it.
        self._of: dict[str, dict[int, Held]] = collections.defaultdict(dict)
        self._needing: dict[str, dict[int, Held]] = collections.defaultdict(dict)
        self._new: dict[int, Change] = {}
        self._revised: set[int] = set()
        self._dropped: list[int] = []
        for entry in entries:
            self._index(entry)

    def _index(self, entry: Held) -> None:
        self._entries[entry.id] = self._of[entry.resource_id][entry.id] = entry
        for id in entry.needs:
            self._needing[id][entry.id] = entry

    def get(self, change_id: int) -> Held | None:
        """The entry for a change, or None if it is not held."""
        return self._entries.get(change_id)

    def admit(self, change: Change) -> Held:
        """Add a change from the log. A delete supersedes those held before it."""
        entry = entry_for(change)
        superseded = []
        if change.operation == "delete":
            superseded = list(self._of.get(entry.resource_id, {}).values())
            # The backend may still have the references that those dropped.
            entry.needs = sorted(
                set(entry.needs).union(*(old.needs for old in superseded))
            )
        self._new[change.id] = change
        self._index(entry)
        for old in superseded:
            self.remove(old)
        return entry

    def blocker(self, entry: Held) -> Held | None:
        """A change that the driver must take before this one."""
        if entry.operation == "delete":
            for other in self._needing.get(entry.resource_id, {}).values():
                if other.id < entry.id:
                    return other
                # A later delete counts if it superseded an earlier change, unless
                # the two would then wait for each other.
                if other.operation == "delete" and not self._leads(entry, other):
                    return other
            return None
        for id in (entry.resource_id, *entry.needs):
            first = next(iter(self._of.get(id, {}).values()), entry)
            if first.id < entry.id:
                return first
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
                for held in self._of.get(id, {}).values():
                    waiting += held.needs
        return goal.resource_id in seen

    def wait(self, entry: Held, message: str) -> None:
        """Park an entry until its blockers have gone. It counts as no attempt."""
        entry.retry_at, entry.message = cursors.WHEN_UNBLOCKED, message
        self._revised.add(entry.id)

    def back_off(self, entry: Held, now: float, message: str, *, failed: bool) -> None:
        """Count an attempt that was turned down, and put off the next."""
        entry.retry_at = now + backoff.delay(entry.attempts)
        entry.attempts += 1
        entry.failed, entry.message = failed, message
        self._revised.add(entry.id)

    def adopt(self, entry: Held, outcome: Held) -> None:
        """Take over how an attempt ended in another copy of the backlog."""
        entry.attempts = outcome.attempts
        entry.retry_at = outcome.retry_at
        entry.failed = outcome.failed
        entry.message = outcome.message
        self._revised.add(entry.id)

    def remove(self, entry: Held) -> None:
        """It is delivered or superseded, so wake what waited only for it."""
        del self._entries[entry.id]
        _discard(self._of, entry.resource_id, entry.id)
        for id in entry.needs:
            _discard(self._needing, id, entry.id)
        if self._new.pop(entry.id, None) is None:
            self._dropped.append(entry.id)
        waiting = list(self._needing.get(entry.resource_id, {}).values())
        for id in (entry.resource_id, *entry.needs):
            waiting += list(self._of.get(id, {}).values())[:1]
        for other in waiting:
            if other.retry_at == cursors.WHEN_UNBLOCKED and not self.blocker(other):
                other.retry_at = cursors.AT_ONCE
                self._revised.add(other.id)

    def save(self, transaction: Transaction, driver: str) -> None:
        """Write what was added, revised and removed since the last save."""
        entries = self._entries
        cursors.drop(transaction, driver, self._dropped)
        new = [(change, entries[change.id]) for change in self._new.values()]
        cursors.hold(transaction, driver, new)
        revised = (self._revised & entries.keys()) - self._new.keys()
        cursors.revise(transaction, driver, [entries[id] for id in revised])
        self._new, self._revised, self._dropped = {}, set(), []


def _discard(index: dict[str, dict[int, Held]], key: str, change_id: int) -> None:
    del index[key][change_id]
    if not index[key]:
        del index[key]
