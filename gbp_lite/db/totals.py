"""The tables of what traffic has done. They all have one shape, and one writer."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction
from gbp_lite.model.flows import Total

_IDS_AT_ONCE = 500
# With more, the search would take longer than parsing every subject.
_MOST_MENTIONS = 20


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
        return cls(project_id, bucket, json.dumps(subject, separators=(",", ":")))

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
        mentions: Iterable[Collection[str]] = (),
    ) -> list[Stored]:
        """The lines of some projects that have had any traffic since then.

        :param mentions: lots of texts. A subject with none of a lot may be left out.
        """
        columns = self.table.c
        query = sa.select(self.table).where(columns.last_at >= since)
        for texts in mentions:
            if 0 < len(texts) <= _MOST_MENTIONS:
                spelt = (json.dumps(text) for text in texts)
                has = (columns.subject.contains(it, autoescape=True) for it in spelt)
                query = query.where(sa.or_(*has))
        return [
            _stored(row)
            for ids in _in_parts(project_ids)
            for row in transaction.rows(query.where(columns.project_id.in_(ids)))
        ]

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
