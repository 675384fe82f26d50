"""The change log, which feeds postcommit hooks, agents and history."""

import bisect
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.prepared import Prepared
from gbp_lite.model import kinds
from gbp_lite.model.caller import Caller
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Resource

_CHANGES = tables.CHANGES.c
_INSERT = Prepared(tables.CHANGES.insert())
_SET_STATE = Prepared(tables.STATE.update())
_BUFFERED = 500
_READ_AT_ONCE = 1000
_MOST_TRIMMED = 50_000


@dataclasses.dataclass(frozen=True)
class Change:
    """An entry of the log. ``id`` is its position, ``revision`` its transaction."""

    id: int
    revision: int
    kind: str
    operation: str
    current: Resource
    original: Resource | None
    requested: frozenset[str]
    # For a delete held for one driver: the states in the changes that it replaces.
    superseded: Sequence[Resource] = ()
    caller: Caller = dataclasses.field(default_factory=Caller)

    @property
    def resource_id(self) -> str:
        """The id of the resource, whereas ``id`` is that of the change."""
        return str(self.current["id"])

    def row(self) -> dict[str, Any]:
        """The columns that the log and the held changes have in common."""
        return {
            "id": self.id,
            "revision": self.revision,
            "kind": self.kind,
            "operation": self.operation,
            "resource_id": self.resource_id,
            "snapshot": [
                self.current,
                self.original,
                sorted(self.requested),
                *self.superseded,
            ],
            "caller": vars(self.caller),
        }

    @classmethod
    def from_row(cls, row: Any, extensions: Extensions) -> "Change":
        """The reverse of ``row``, for a row of either table."""
        current, original, requested, *superseded = row.snapshot
        declared = extensions.of(kinds.KINDS[row.kind])
        for state in filter(None, (current, original, *superseded)):
            declared.completed(state)
        return cls(
            row.id,
            row.revision,
            row.kind,
            row.operation,
            current,
            original,
            frozenset(requested),
            superseded,
            _caller(row),
        )


def _caller(row: Any) -> Caller:
    if row.caller is None:
        # Format 0001 has only these two, and only in the log.
        user, request_id = (
            getattr(row, key, "") for key in ("user_name", "request_id")
        )
        return Caller(user, request_id=request_id)
    return Caller(**row.caller | {"roles": tuple(row.caller["roles"])})


class Writer:
    """Numbers one transaction's changes, without gaps, and writes them."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._pending: list[dict[str, Any]] = []
        self.revision = transaction.revision + 1
        self.first = self.next = transaction.last_change + 1

    @property
    def ids(self) -> range:
        """The ids of the changes appended so far."""
        return range(self.first, self.next)

    def append(self, change: Change) -> None:
        """Buffer a change, whose id must be ``next``."""
        self.next += 1
        self._pending.append(
            change.row()
            | {
                "at": self._transaction.now,
                "project_id": change.current["project_id"],
                "user_name": change.caller.user,
                "request_id": change.caller.request_id,
            }
        )
        if len(self._pending) >= _BUFFERED:
            self.flush()

    def flush(self) -> int:
        """Returns the position to ``rewind`` to, if what follows is rolled back."""
        if self._pending:
            self._transaction.execute(_INSERT, self._pending)
            self._pending = []
        return self.next

    def rewind(self, position: int) -> None:
        """Forget what was appended since ``flush`` returned ``position``."""
        self.next, self._pending = position, []

    def finish(self) -> None:
        """A transaction without changes leaves the revision as it was."""
        if self.ids:
            self.flush()
            state = {"revision": self.revision, "last_change": self.next - 1}
            self._transaction.execute(_SET_STATE, state)


def read(transaction: Transaction, after: int, limit: int) -> list[Change]:
    """Up to ``limit`` changes after a position, oldest first."""
    select = sa.select(tables.CHANGES).where(_CHANGES.id > after).order_by(_CHANGES.id)
    return changes_in(transaction, transaction.rows(select.limit(limit)))


def changes_in(transaction: Transaction, rows: Iterable[Any]) -> list[Change]:
    """The changes in these rows of the log, or of the held changes."""
    return [Change.from_row(row, transaction.extensions) for row in rows]


def since(transaction: Transaction, position: int) -> Iterator[Change]:
    """All the changes after a position, oldest first, read a few at a time."""
    for after in range(position, transaction.last_change, _READ_AT_ONCE):
        yield from read(transaction, after, _READ_AT_ONCE)


def oldest_revision(transaction: Transaction) -> int:
    """The oldest revision after which the log has every change.

    The first that is left after a trim may have lost some of its own.
    """
    if not transaction.trimmed_to:
        return 0
    if transaction.trimmed_to >= transaction.last_change:
        return transaction.revision
    return _revision_of(transaction, transaction.trimmed_to + 1)


def position_at(transaction: Transaction, revision: int) -> int:
    """The id of a revision's last change. It must not be older than the oldest."""
    kept = range(transaction.trimmed_to + 1, transaction.last_change + 1)
    # Ids have an index and no gaps, and revisions rise with them.
    return transaction.trimmed_to + bisect.bisect_right(
        kept, revision, key=lambda id: _revision_of(transaction, id)
    )


def _revision_of(transaction: Transaction, id: int) -> int:
    select = sa.select(_CHANGES.revision).where(_CHANGES.id == id)
    return int(transaction.scalar(select))


def projects(transaction: Transaction, after: int) -> list[str]:
    """The projects that have had a change after a position."""
    select = sa.select(_CHANGES.project_id).where(_CHANGES.id > after).distinct()
    return sorted(project_id for (project_id,) in transaction.rows(select))


def revision_at(transaction: Transaction, position: int) -> int:
    """The last revision that is whole at a position, or 0 if the log cannot tell."""
    if position >= transaction.last_change:
        return transaction.revision
    select = sa.select(_CHANGES.revision).where(_CHANGES.id == position + 1)
    rows = transaction.rows(select)
    return int(rows[0].revision) - 1 if rows else 0


def count(transaction: Transaction, after: int, project_id: str) -> int:
    """How many changes a project has had after a position."""
    select = sa.select(sa.func.count()).where(
        _CHANGES.id > after, _CHANGES.project_id == project_id
    )
    return int(transaction.scalar(select))


def history(
    transaction: Transaction,
    filters: Mapping[str, Sequence[str]],
    limit: int | None,
    offset: int = 0,
) -> list[Any]:
    """The latest matching rows but for the last ``offset``, oldest first."""
    select = sa.select(tables.CHANGES).order_by(_CHANGES.id.desc())
    select = select.limit(limit).offset(offset or None)
    for column, wanted in filters.items():
        select = select.where(_CHANGES[column].in_(wanted))
    return transaction.rows(select)[::-1]


def trim(transaction: Transaction, keep_seconds: float, drivers: Sequence[str]) -> None:
    """Drop old changes, but none that one of ``drivers`` has yet to read."""
    bound = min(transaction.last_change, transaction.trimmed_to + _MOST_TRIMMED)
    young = sa.select(_CHANGES.id).where(_CHANGES.at >= transaction.now - keep_seconds)
    unread = sa.select(tables.CURSORS.c.position + 1).where(
        tables.CURSORS.c.driver.in_(drivers)
    )
    kept = transaction.rows(young.order_by(_CHANGES.id).limit(1))
    kept += transaction.rows(unread)
    for (id,) in kept:
        bound = min(bound, id - 1)
    if bound > transaction.trimmed_to:
        transaction.execute(tables.CHANGES.delete().where(_CHANGES.id <= bound))
        transaction.execute(_SET_STATE, {"trimmed_to": bound})
