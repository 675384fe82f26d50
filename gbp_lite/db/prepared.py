"""Statements that are run so often that SQLite gets them without SQLAlchemy's help.

SQLite answers a keyed statement in a fraction of the time that SQLAlchemy takes to pass
it on. SQLAlchemy still writes the SQL and converts the values. A server's round trip
costs more than either, so it is spoken to in the usual way.
"""

import functools
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.sql import visitors

Params = Mapping[str, Any]
_Statement = sa.Select[Any] | sa.CompoundSelect[Any] | sa.UpdateBase
_Converters = list[tuple[int, Callable[[Any], Any]]]

_DIALECT = sqlite.dialect()
# Each length of a list needs SQL of its own, which only short ones repay.
_LONGEST_LIST = 8


class Prepared:
    """A statement that is built once. Its rows have no names for their columns."""

    def __init__(self, statement: _Statement) -> None:
        self.statement = statement
        #: The parameters that take a list.
        self.lists = sorted(
            {
                part.key
                for part in visitors.iterate(statement)
                if isinstance(part, sa.BindParameter) and part.expanding
            }
        )

    def suits(self, params: Params) -> bool:
        """Whether ``rows`` and ``execute`` should be given these parameters."""
        for name in self.lists:  # noqa: SIM110 (a generator would cost more)
            if len(params[name]) > _LONGEST_LIST:
                return False
        return True

    def rows(self, connection: sqlite3.Connection, params: Params) -> list[Any]:
        """Run a SELECT."""
        plan = self._plan((), params)
        rows = connection.execute(plan.sql, plan.bound(params)).fetchall()
        if rows and plan.from_database:
            return [_converted(list(row), plan.from_database) for row in rows]
        return rows

    def execute(
        self, connection: sqlite3.Connection, params: Params | list[Params]
    ) -> sqlite3.Cursor:
        """Run an INSERT, UPDATE or DELETE, once for each set of parameters."""
        if isinstance(params, list):
            plan = self._plan(tuple(params[0]), params[0])
            return connection.executemany(plan.sql, map(plan.bound, params))
        plan = self._plan(tuple(params), params)
        return connection.execute(plan.sql, plan.bound(params))

    def _plan(self, columns: tuple[str, ...], params: Params) -> "_Plan":
        if not self.lists:
            return _cached_plan(self, columns, ())
        lengths = tuple([len(params[name]) for name in self.lists])
        return _cached_plan(self, columns, lengths)


class _Plan:
    """The SQL for some columns and lengths of lists, and how values are converted."""

    def __init__(
        self, prepared: Prepared, columns: Sequence[str], lengths: Sequence[int]
    ) -> None:
        statement = prepared.statement
        compiled = statement.compile(dialect=_DIALECT, column_keys=list(columns))
        self._names = compiled.positiontup or []
        lists = dict(zip(prepared.lists, lengths, strict=True))
        self._lists_from_last = [
            index for index, name in enumerate(self._names) if name in lists
        ][::-1]
        binds = {name: compiled.binds[name] for name in self._names}
        # Such as the 1 of "LIMIT 1".
        self._constants = {
            name: bind.value for name, bind in binds.items() if not bind.required
        }
        samples = {name: [None] * length for name, length in lists.items()}
        expanded = compiled.construct_expanded_state(dict.fromkeys(binds) | samples)
        self.sql = expanded.statement
        self._to_database = _converters(
            binds[name].type.dialect_impl(_DIALECT).bind_processor(_DIALECT)
            for name in self._names
            for _ in range(lists.get(name, 1))
        )
        self.from_database = _converters(
            column.type.dialect_impl(_DIALECT).result_processor(_DIALECT, None)
            for column in statement.exported_columns
        )

    def bound(self, params: Params) -> list[Any]:
        """One value for each question mark in ``sql``."""
        if self._constants:
            params = {**self._constants, **params}
        values = list(map(params.__getitem__, self._names))
        for index in self._lists_from_last:
            values[index : index + 1] = values[index]
        return _converted(values, self._to_database)


_cached_plan = functools.lru_cache(maxsize=2000)(_Plan)


def _converters(each: Iterable[Callable[[Any], Any] | None]) -> _Converters:
    return [(index, convert) for index, convert in enumerate(each) if convert]


def _converted(values: list[Any], converters: _Converters) -> list[Any]:
    for index, convert in converters:
        if values[index] is not None:
            values[index] = convert(values[index])
    return values
