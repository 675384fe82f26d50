"""OVSDB's notation for values, conditions and operations (RFC 7047, section 5)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Operation = dict[str, Any]
Condition = tuple[str, str, Any]
#: Runs one transaction, and returns the result of each operation.
Transact = Callable[[Sequence[Operation]], list[dict[str, Any]]]

_EMPTY: tuple[object, ...] = ([], {})


class Key(NamedTuple):
    """Where a row is in the database. In a column's value it is a reference."""

    table: str
    uuid: str


def encode(value: Any) -> Any:
    """A dict is a map, a list or set is a set, and all else is an atom."""
    if isinstance(value, str):
        return value
    # In tuples, which the garbage collector soon stops watching.
    if isinstance(value, Key):
        return "uuid", value.uuid
    if isinstance(value, dict):
        return "map", tuple(value.items())
    if isinstance(value, (list, set)):
        return "set", tuple(map(encode, value))
    return value


def decode_map(value: Any) -> dict[str, str]:
    """A map of strings, as the server sent it."""
    _, pairs = value
    return dict(pairs)


def decode_set(value: Any) -> set[Any]:
    """A set, with references as bare UUIDs. A set of one is sent as its element."""
    is_wrapped = isinstance(value, list) and value[0] == "set"
    atoms = value[1] if is_wrapped else [value]
    return {atom[1] if isinstance(atom, list) else atom for atom in atoms}


def is_row(key: Key) -> Condition:
    """The one condition that the server answers without scanning the table."""
    return "_uuid", "==", ("uuid", key.uuid)


def includes(column: str, value: Any) -> Condition:
    """A set or map has all of these elements."""
    return column, "includes", encode(value)


def excludes(column: str, value: Any) -> Condition:
    """A set or map has none of these elements."""
    return column, "excludes", encode(value)


def is_set(column: str) -> Condition:
    """An optional column has a value, or a set has an element."""
    return column, "!=", encode([])


def select(table: str, where: list[Condition], columns: Iterable[str]) -> Operation:
    """Read these columns of the rows that meet all the conditions."""
    return {"op": "select", "table": table, "where": where, "columns": tuple(columns)}


def insert(key: Key, columns: Mapping[str, Any]) -> Operation:
    """Create a row under a UUID of our choice. What is empty need not be sent."""
    row = {
        name: encode(value) for name, value in columns.items() if value not in _EMPTY
    }
    return {"op": "insert", "table": key.table, "uuid": key.uuid, "row": row}


def update(key: Key, columns: Mapping[str, Any]) -> Operation:
    """Replace these columns of a row."""
    row = {name: encode(value) for name, value in columns.items()}
    return {"op": "update", "table": key.table, "where": [is_row(key)], "row": row}


def mutate(key: Key, mutations: Sequence[tuple[str, str, Any]]) -> Operation:
    """Each mutation is a column, ``"insert"`` or ``"delete"``, and the elements."""
    return {
        "op": "mutate",
        "table": key.table,
        "where": [is_row(key)],
        "mutations": [[name, verb, encode(value)] for name, verb, value in mutations],
    }


def delete(key: Key) -> Operation:
    """Delete a row, if it is there."""
    return {"op": "delete", "table": key.table, "where": [is_row(key)]}


def require(key: Key, *conditions: Condition) -> Operation:
    """Fail the transaction unless the row exists and meets the conditions."""
    return {
        "op": "wait",
        "table": key.table,
        "where": [is_row(key), *conditions],
        "columns": ["_uuid"],
        "until": "!=",
        "rows": [],
        "timeout": 0,
    }
