"""Lets an oslo.config type check an attribute."""

import json
from collections.abc import Mapping
from typing import Any

from oslo_config import types

from gbp_lite.model import values
from gbp_lite.model.text import quote

#: The most characters of a value, written as JSON.
LONGEST = 4096

_TEXT = values.Text(LONGEST)
_WORDS = {types.Integer: "a whole number", types.Float: "a number"}


class OsloType(values.Type):
    """Those types are made for text, so each scalar is handed over as text.

    Given other things, they would take 1.5 for 1, and a mapping for a string.
    """

    def __init__(self, wrapped: types.ConfigType[Any]) -> None:
        self._wrapped = wrapped
        self.schema = _schema(wrapped)
        self.is_scalar = not isinstance(wrapped, types.List | types.Dict)

    def parse(self, value: Any) -> Any:
        parsed = _parse(self._wrapped, value)
        try:
            text = json.dumps(parsed, allow_nan=False, ensure_ascii=False)
        except (TypeError, ValueError):
            raise ValueError(f"{quote(parsed)} cannot be stored as JSON") from None
        if len(text) > LONGEST:
            raise ValueError(f"longer than {LONGEST:,} characters as JSON")
        return json.loads(text)


def is_filterable(declared: values.Type) -> bool:
    """Whether it is the type of an extension attribute that a list can filter by."""
    return isinstance(declared, OsloType) and declared.is_scalar


def _parse(wrapped: Any, value: Any) -> Any:
    if isinstance(wrapped, types.List) and not isinstance(value, str):
        items = [_parse(wrapped.item_type, item) for item in values.sequence(value)]
        return _long_enough(wrapped, items)
    if isinstance(wrapped, types.Dict) and not isinstance(value, str):
        if not isinstance(value, Mapping | None):
            raise ValueError(f"expected a mapping, not {quote(value)}")
        pairs = {
            _TEXT.parse(key): _parse(wrapped.value_type, item)
            for key, item in values.sequence(list((value or {}).items()))
        }
        return _long_enough(wrapped, pairs)
    return _parse_scalar(wrapped, value)


def _long_enough(wrapped: Any, entries: list[Any] | dict[str, Any]) -> Any:
    # oslo.config checks this only for text, and its older releases lack it.
    if len(entries) < (least := getattr(wrapped, "min_length", 0)):
        raise ValueError(f"expected at least {least} entries")
    return entries


def _parse_scalar(wrapped: Any, value: Any) -> Any:
    expected = next(
        (words for base, words in _WORDS.items() if isinstance(wrapped, base)),
        "true or false" if isinstance(wrapped, types.Boolean) else "text",
    )
    wrong_type = ValueError(f"expected {expected}, not {quote(value)}")
    if not isinstance(value, str | int | float):
        raise wrong_type
    text = _TEXT.parse(value if isinstance(value, str) else json.dumps(value))
    if isinstance(wrapped, types.Number):
        try:
            wrapped.num_type(text)
        except ValueError:
            raise wrong_type from None
    try:
        return wrapped(text)
    except ValueError as error:
        # Its own words may quote all of a long value.
        raise ValueError(str(error)[:300]) from None


def _schema(wrapped: Any) -> values.Schema:
    if isinstance(wrapped, types.Range):
        raise ValueError("a Range cannot be stored as JSON; use two Integers")
    if isinstance(wrapped, types.String) and wrapped.quotes:
        raise ValueError("quotes=True would alter a value each time that it is read")
    if isinstance(wrapped, types.List):
        return {"type": "array", "items": _schema(wrapped.item_type)}
    if isinstance(wrapped, types.Dict):
        return {"type": "object", "additionalProperties": _schema(wrapped.value_type)}
    if isinstance(wrapped, types.Boolean):
        return {"type": "boolean"}
    if isinstance(wrapped, types.Number):
        return _without_blanks(
            type="integer" if wrapped.num_type is int else "number",
            minimum=wrapped.min,
            maximum=wrapped.max,
            enum=wrapped.choices and list(wrapped.choices),
        )
    if isinstance(wrapped, types.String):
        choices = None if wrapped.ignore_case else wrapped.choices
        return _without_blanks(
            type="string",
            maxLength=wrapped.max_length or None,
            enum=choices and list(choices),
        )
    return {"type": "string"}


def _without_blanks(**keywords: Any) -> values.Schema:
    return {name: value for name, value in keywords.items() if value is not None}
