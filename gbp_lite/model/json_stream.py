"""Writes JSON that holds an iterator, without ever holding all its items."""

import itertools
import json
from collections.abc import Iterator

_ITEMS_AT_ONCE = 1000


def chunks(value: object, indent: str = "") -> Iterator[str]:
    """The text in pieces. An iterator becomes an array, with an item to a line."""
    inner = f"{indent}  "
    if isinstance(value, Iterator):
        opening = "["
        while items := list(itertools.islice(value, _ITEMS_AT_ONCE)):
            yield opening + ",".join(f"\n{inner}{json.dumps(item)}" for item in items)
            opening = ","
        yield "[]" if opening == "[" else f"\n{indent}]"
    elif isinstance(value, dict) and value:
        for position, (key, item) in enumerate(value.items()):
            yield f"{',' if position else '{'}\n{inner}{json.dumps(key)}: "
            yield from chunks(item, inner)
        yield f"\n{indent}}}"
    else:
        yield json.dumps(value, indent=2).replace("\n", f"\n{indent}")
