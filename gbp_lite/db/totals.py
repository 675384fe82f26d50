"""The tables of what traffic has done. They all have one shape, and one writer."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.model.flows import Total

_IDS_AT_ONCE = 500
# With more, the search would take longer than parsing every subject.
_MOST_MENTIONS = 20

#: Lots of JSON values. A line whose subject has none of a lot may be left out.
Mentions = Iterable[Collection[object]]


def _as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class Line(NamedTuple):
    """What a total is of.

    :param bucket: the same for the lines that share a limit.
    :param subject: JSON text.
    """

    project_id: str
    bucket: str
    subject: str

    @classmethod
    def of(cls, project_id: str, bucket: str, subject: Mapping[str, Any]) -> "Line":
        """With the subject spelt out."""
        return cls(project_id, bucket, _as_json(subject))

    @property
    def id(self) -> str:
        """The same every time, so its row is found without a search."""
        return hashlib.sha256("\0".join(self).encode()).hexdigest()[:32]


class Stored(NamedTuple):
    """A line, with its subject parsed."""

    id: str
    project_id: str
    subject: dict[str, Any]
    total: Total


def _stored(row: Any) -> Stored:
    total = Total(row.connections, row.first_at, row.last_at)
    return Stored(row.id, row.project_id, json.loads(row.subject), total)


def _in_parts(ids: Iterable[str]) -> Iterator[list[str]]:
    listed = list(ids)
    for start in range(0, len(listed), _IDS_AT_ONCE):
        yield listed[start : start + _IDS_AT_ONCE]


def _by_parts(
    transaction: Transaction,
    query: sa.Select[Any],
    column: sa.ColumnElement[str],
    values: Iterable[str],
) -> list[Stored]:
    return [
        _stored(row)
        for part in _in_parts(values)
        for row in transaction.rows(query.where(column.in_(part)))
    ]


@dataclasses.dataclass(frozen=True)
class Totals:
    """One of those tables."""

    table: sa.Table

    @functools.cached_property
    def _among(self) -> sa.ColumnElement[bool]:
        return self.table.c.id.in_(sa.bindparam("ids", expanding=True))

    def read(
        self,
        transaction: Transaction,
        project_ids: Collection[str],
        since: float = 0,
        mentions: Mentions = (),
    ) -> list[Stored]:
        """The lines of some projects that have had any traffic since then."""
        query = sa.select(self.table).where(*self._conditions(since, mentions))
        return _by_parts(transaction, query, self.table.c.project_id, project_ids)

    def read_fairly(
        self,
        transaction: Transaction,
        project_id: str,
        since: float,
        mentions: Mentions,
        most: int,
    ) -> list[Stored]:
        """The same for one project, but only the latest of each bucket in turn."""
        columns = self.table.c
        latest = columns.last_at.desc()
        number = sa.func.row_number().over(partition_by=columns.bucket, order_by=latest)
        turn = number.label("turn")
        chosen = (
            sa.select(columns.id, turn)
            .where(columns.project_id == project_id, *self._conditions(since, mentions))
            .order_by(turn, latest)
            .limit(most)
            .subquery()
        )
        query = sa.select(self.table).join(chosen, chosen.c.id == columns.id)
        return list(map(_stored, transaction.rows(query)))

    def read_buckets(
        self, transaction: Transaction, wanted: Callable[[str], bool], since: float
    ) -> list[Stored]:
        """The lines since then in the buckets that are wanted, of any project."""
        columns = self.table.c
        found = transaction.rows(sa.select(columns.bucket).distinct())
        buckets = [bucket for (bucket,) in found if wanted(bucket)]
        query = sa.select(self.table).where(columns.last_at >= since)
        return _by_parts(transaction, query, columns.bucket, buckets)

    def _conditions(
        self, since: float, mentions: Mentions
    ) -> Iterator[sa.ColumnElement[bool]]:
        columns = self.table.c
        yield columns.last_at >= since
        for lot in mentions:
            if 0 < len(lot) <= _MOST_MENTIONS:
                texts = map(_as_json, lot)
                yield sa.or_(
                    *(columns.subject.contains(text, autoescape=True) for text in texts)
                )

    def missing(self, transaction: Transaction, lines: Iterable[Line]) -> set[Line]:
        """Those of the lines that are not stored."""
        by_id = {line.id: line for line in lines}
        query = sa.select(self.table.c.id).where(self._among)
        for ids in _in_parts(by_id):
            for (id,) in transaction.rows(query, {"ids": ids}):
                del by_id[id]
        return set(by_id.values())

    def size(self, transaction: Transaction, buckets: str = "") -> int:
        """The number of lines in the buckets that begin like this."""
        query = sa.select(sa.func.count()).select_from(self.table)
        if buckets:
            query = query.where(self.table.c.bucket.between(buckets, f"{buckets}~"))
        return int(transaction.scalar(query))

    def oldest(
        self, transaction: Transaction, most: int, bucket: str | None = None
    ) -> list[Stored]:
        """The lines, of one bucket or of all, that have been idle for longest."""
        query = sa.select(self.table).order_by(self.table.c.last_at).limit(most)
        if bucket is not None:
            query = query.where(self.table.c.bucket == bucket)
        return list(map(_stored, transaction.rows(query)))

    def write(
        self,
        transaction: Transaction,
        totals: Mapping[Line, Total],
        new: Collection[Line],
    ) -> None:
        """Add each total to its line. ``new`` are those that have no row yet."""
        added, grown = [], []
        for line, total in totals.items():
            if line in new:
                times = {"first_at": total.first_at, "last_at": total.last_at}
                count = {"connections": total.count}
                added.append({"id": line.id, **line._asdict(), **count, **times})
            else:
                grown.append({"key": line.id, "more": total.count, "at": total.last_at})
        if added:
            transaction.execute(self.table.insert(), added)
        if grown:
            columns = self.table.c
            update = self.table.update().where(columns.id == sa.bindparam("key"))
            more = columns.connections + sa.bindparam("more")
            transaction.execute(
                update.values(connections=more, last_at=sa.bindparam("at")), grown
            )

    def delete(self, transaction: Transaction, ids: Iterable[str]) -> None:
        """Forget these lines."""
        for part in _in_parts(ids):
            transaction.execute(self.table.delete().where(self._among), {"ids": part})

    def expire(self, transaction: Transaction, before: float) -> None:
        """Forget the lines that have been idle since then."""
        transaction.execute(self.table.delete().where(self.table.c.last_at < before))


FLOWS = Totals(tables.TOTALS["flows"])
LOSSES = Totals(tables.TOTALS["flow_losses"])
USES = Totals(tables.TOTALS["flow_uses"])
WATCHES = Totals(tables.TOTALS["flow_watches"])
COUNTS = Totals(tables.TOTALS["flow_counts"])
