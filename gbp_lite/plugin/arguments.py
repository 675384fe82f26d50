"""Reads the plugin's arguments by the types of the model's attributes."""

from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import durations, values
from gbp_lite.model.text import quote


def parse(name: str, declared: values.Type, given: object) -> Any:
    """The value in its stored spelling, or None for None. A refusal names it."""
    try:
        return None if given is None else declared.parse(given)
    except ValueError as error:
        raise exceptions.HTTPBadRequest(f"{name}: {error}") from None


def flag(name: str, given: object) -> bool:
    """Read like a boolean attribute, so that the text "false" does not prune."""
    return bool(parse(name, values.BOOLEAN, given))


def limit(given: object) -> int | None:
    """A number of rows, where 0 and None both mean all."""
    return parse("limit", values.Integer(), given) or None


def revision(name: str, given: object) -> int | None:
    """A revision of the database, or None."""
    number: int | None = parse(name, values.Integer(high=2**63), given)
    return number


def since(given: object, now: float) -> float:
    """A past time, given as such or as a length such as "30d". None is ever since."""
    if given is None:
        return 0
    if not isinstance(given, str):
        raise exceptions.HTTPBadRequest(f"since: expected text, not {quote(given)}")
    try:
        moment = durations.moment(given, now)
    except ValueError as error:
        raise exceptions.HTTPBadRequest(f"since: {error}") from None
    if moment > now:
        raise exceptions.HTTPBadRequest(f"since: {quote(given)} is in the future")
    return moment
