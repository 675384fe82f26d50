"""Which addresses are taken, kept as maximal runs.

The lowest free address follows the first run, so finding it is one indexed
read, however large or full the pool is.
"""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.prepared import Prepared
from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span

_RUNS = tables.RUNS.c
_IN_SCOPE = _RUNS.scope_id == sa.bindparam("scope")
_KEYED = _IN_SCOPE & (_RUNS.high == sa.bindparam("key"))
_NEXT_TWO = Prepared(
    sa.select(_RUNS.low, _RUNS.high)
    .where(_IN_SCOPE, _RUNS.high >= sa.bindparam("key"))
    .order_by(_RUNS.high)
    .limit(sa.literal_column("2"))
)
_INSERT = Prepared(tables.RUNS.insert())
_UPDATE = Prepared(tables.RUNS.update().where(_KEYED))
_DELETE = Prepared(tables.RUNS.delete().where(_KEYED))
_DELETE_ALL = Prepared(tables.RUNS.delete().where(_IN_SCOPE))


def _hex(number: int) -> str:
    return f"{max(number, 0):033x}"


def _round_up(number: int, size: int) -> int:
    return (number + size - 1) // size * size


class AllocatedRanges:
    """The taken addresses of one subnet, or the taken blocks of one L3 policy."""

    def __init__(self, transaction: Transaction, scope_id: str) -> None:
        self._transaction = transaction
        self._scope_id = scope_id

    def _next_two(self, start: int) -> list[Span]:
        params = {"scope": self._scope_id, "key": _hex(start)}
        rows = self._transaction.rows(_NEXT_TWO, params)
        return [(int(low, 16), int(high, 16)) for low, high in rows]

    def _free_blocks(
        self, spans: Iterable[Span], size: int
    ) -> Iterator[tuple[Span, list[Span]]]:
        """The first free aligned block of each span, with the runs around it."""
        for start, end in spans:
            start = _round_up(start, size)
            while start + size - 1 <= end:
                near = self._next_two(start - 1)
                if near and addresses.overlap(near[0], (start, start + size - 1)):
                    _, high = near[0]
                    start = high + 1
                last = start + size - 1
                block = (start, last)
                blocking = [run for run in near if addresses.overlap(run, block)]
                if blocking:
                    _, high = blocking[-1]
                    start = high + 1
                elif start % size == 0 and last <= end:
                    yield block, near
                    break
                start = _round_up(start, size)

    def lowest_free(self, spans: Iterable[Span], size: int = 1) -> int | None:
        """The start of the first free block of ``size``, aligned to it, or None."""
        for (first, _), _ in self._free_blocks(spans, size):
            return first
        return None

    def take_lowest(self, spans: Iterable[Span], size: int = 1) -> int | None:
        """Like ``lowest_free``, and take the block."""
        for (first, last), near in self._free_blocks(spans, size):
            self._add((first, last), near)
            return first
        return None

    def is_free(self, span: Span) -> bool:
        """Whether no part of the span is taken."""
        first, _ = span
        return not any(addresses.overlap(run, span) for run in self._next_two(first))

    def take(self, span: Span) -> bool:
        """Take all of a span, or none of it if any part is taken."""
        first, _ = span
        near = self._next_two(first - 1)
        if any(addresses.overlap(run, span) for run in near):
            return False
        self._add(span, near)
        return True

    def _add(self, span: Span, near: list[Span]) -> None:
        first, last = span
        touching = [
            (low, high) for low, high in near if high + 1 == first or low - 1 == last
        ]
        self._replace(touching, addresses.merge([*touching, span]))

    def release(self, span: Span) -> None:
        """Free a span, which is assumed to overlap at most two runs."""
        first, _ = span
        runs = [run for run in self._next_two(first) if addresses.overlap(run, span)]
        self._replace(runs, addresses.subtract(runs, [span]))

    def _replace(self, old: list[Span], new: list[Span]) -> None:
        execute, scope = self._transaction.execute, self._scope_id
        keys = [_hex(high) for _, high in old]
        # The first old row is updated to hold the first new run.
        reused = keys.pop(0) if old and new else None
        for key in keys:
            execute(_DELETE, {"scope": scope, "key": key})
        for index, (low, high) in enumerate(new):
            bounds = {"low": _hex(low), "high": _hex(high)}
            if reused and index == 0:
                execute(_UPDATE, {"scope": scope, "key": reused, **bounds})
            else:
                execute(_INSERT, {"scope_id": scope, **bounds})

    def reset(self, spans: Iterable[Span] = ()) -> None:
        """Make exactly these spans the taken ones."""
        self._transaction.execute(_DELETE_ALL, {"scope": self._scope_id})
        self._replace([], addresses.merge(spans))


def everything(transaction: Transaction) -> dict[str, list[Span]]:
    """The taken runs of every scope, by scope id and in ascending order."""
    found: dict[str, list[Span]] = {}
    for row in transaction.rows(sa.select(tables.RUNS).order_by(_RUNS.high)):
        found.setdefault(row.scope_id, []).append((int(row.low, 16), int(row.high, 16)))
    return found
