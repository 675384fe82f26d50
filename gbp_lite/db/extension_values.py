"""Where the values of extension attributes are, and how to filter by them.

Those that callers set belong to the resource, and are in a column of its row. Those
that a driver reports belong to that driver, and are beside its data.
"""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite.db import standard_filters, tables
from gbp_lite.db.engine import Transaction
from gbp_lite.model.schema import Attribute, AttributeMap, Resource, clone

Clause = sa.ColumnElement[bool]

_DATA = tables.DRIVER_DATA.c
_REPORTED = sa.select(_DATA.resource_id, _DATA.driver, _DATA.reported).where(
    _DATA.resource_id.in_(sa.bindparam("ids", expanding=True)),
    _DATA.reported.is_not(None),
)


def spread(declared: AttributeMap, row: Resource) -> Resource:
    """Give a row a key for each attribute that callers set, and return it."""
    stored = row[tables.EXTENSION_VALUES] or {}
    for name in declared.extensions:
        row[name] = stored.get(name, clone(declared.attributes[name].default))
    return row


def dormant(declared: AttributeMap, row: Resource) -> Resource:
    """A row's values for attributes whose drivers are not in the chain."""
    stored = row[tables.EXTENSION_VALUES] or {}
    return {name: stored[name] for name in stored if name not in declared.extensions}


def add_reported(
    transaction: Transaction, attributes: Sequence[Attribute], rows: Sequence[Resource]
) -> None:
    """Put these read-only attributes in the rows, which must have their ids."""
    found = transaction.rows(_REPORTED, {"ids": [row["id"] for row in rows]})
    stored = {(id, driver): reported for id, driver, reported in found}
    for row in rows:
        for attribute in attributes:
            reported = stored.get((row["id"], attribute.driver), {})
            row[attribute.name] = reported.get(attribute.name, clone(attribute.default))


def matching(table: sa.Table, attribute: Attribute, wanted: Sequence[Any]) -> Clause:
    """Whether a row has any of these values. Raises ValueError for a bad one."""
    if len(wanted) > standard_filters.MOST_TERMS:
        raise ValueError(f"more than {standard_filters.MOST_TERMS} values")
    parsed = [attribute.parse(value) for value in wanted]
    key = f"{json.dumps(attribute.name)}:"
    entries = [key + json.dumps(tables.NamedValues.spelt(value)) for value in parsed]
    clause = _has_any(table, attribute, entries)
    if attribute.default in parsed:
        # What is older than the attribute has no entry for it.
        clause |= ~_has_any(table, attribute, [key])
    return clause


def _has_any(table: sa.Table, attribute: Attribute, entries: Sequence[str]) -> Clause:
    def within(column: sa.ColumnElement[Any]) -> Clause:
        text = sa.func.coalesce(sa.type_coerce(column, sa.Text), "")
        terms = (standard_filters.contains(text, entry) for entry in entries)
        return sa.or_(sa.false(), *terms)

    if attribute.access:
        return within(table.c[tables.EXTENSION_VALUES])
    reports = sa.select(_DATA.resource_id).where(_DATA.driver == attribute.driver)
    return table.c.id.in_(reports.where(within(_DATA.reported)))
