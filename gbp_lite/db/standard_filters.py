"""Neutron's filters on the tags and times that every kind has.

Each takes a table and the values asked for, and raises ValueError for bad ones.
"""

import datetime
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.model.text import quote

Clause = sa.ColumnElement[bool]

#: Each value is a term of one expression, and SQLite nests those only 1,000 deep.
MOST_TERMS = 250


def contains(text: sa.ColumnElement[Any], part: str) -> Clause:
    """Unlike LIKE, REPLACE heeds case and has no wildcards on any of the databases."""
    return sa.func.length(sa.func.replace(text, part, "")) < sa.func.length(text)


def _has_tag(table: sa.Table, tag: str) -> Clause:
    # No tag has a comma, so in the stored JSON a comma always starts an entry.
    entries = sa.literal(",") + sa.func.substr(table.c.tags, 2, type_=sa.Text)
    return contains(entries, f",{json.dumps(tag)}")


def _has_each(table: sa.Table, wanted: Sequence[Any]) -> list[Clause]:
    tags = []
    for text in wanted:
        if not isinstance(text, str):
            raise ValueError(f"expected text, not {quote(text)}")
        tags += text.split(",")
    if len(tags) > MOST_TERMS:
        raise ValueError(f"more than {MOST_TERMS} tags")
    return [_has_tag(table, tag) for tag in tags]


def _has_all(table: sa.Table, wanted: Sequence[Any]) -> Clause:
    return sa.and_(sa.true(), *_has_each(table, wanted))


def _has_any(table: sa.Table, wanted: Sequence[Any]) -> Clause:
    return sa.or_(sa.false(), *_has_each(table, wanted))


def _changed_since(table: sa.Table, wanted: Sequence[Any]) -> Clause:
    if len(wanted) != 1:
        raise ValueError("give one time")
    (given,) = wanted
    try:
        moment = datetime.datetime.fromisoformat(str(given))
        if moment.tzinfo:
            moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{quote(given)} is not a time such as 2030-01-31T12:00:00Z"
        ) from None
    # Times are stored in this form, which sorts as text.
    return table.c.updated_at >= f"{moment.isoformat(timespec='seconds')}Z"


FILTERS: Mapping[str, Callable[[sa.Table, Sequence[Any]], Clause]] = {
    "tags": _has_all,
    "tags-any": _has_any,
    "not-tags": lambda table, wanted: ~_has_all(table, wanted),
    "not-tags-any": lambda table, wanted: ~_has_any(table, wanted),
    "changed_since": _changed_since,
}
