"""Lengths of time, as people write and read them."""

import datetime
import re

from gbp_lite.model.text import counted, quote

# The last second that iso() can spell.
_LATEST = datetime.datetime(9999, 12, 31, 23, 59, 59, tzinfo=datetime.UTC).timestamp()

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_WORDS = (("day", 86400), ("hour", 3600), ("minute", 60))
_LENGTH = re.compile(r"([0-9]{1,9})([smhdw])")


def moment(text: str, now: float) -> float:
    """The time that ``30d`` or ``2030-01-31T12:00:00Z`` means, or ``ValueError``."""
    if found := _LENGTH.fullmatch(text):
        return max(now - int(found[1]) * _UNITS[found[2]], 0)
    try:
        given = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            "expected the likes of 90s, 15m, 12h, 30d or 2030-01-31T12:00:00Z, not "
            f"{quote(text)}"
        ) from None
    seconds = given.replace(tzinfo=given.tzinfo or datetime.UTC).timestamp()
    return min(max(seconds, 0), _LATEST)


def spelt(seconds: float) -> str:
    """Such as "3 minutes". It is rounded down, so it never claims too much."""
    for word, length in _WORDS:
        if seconds >= 2 * length:
            return counted(int(seconds // length), word)
    return counted(max(int(seconds), 0), "second")


def iso(seconds: float) -> str:
    """A time by the database's clock, in ISO 8601."""
    return datetime.datetime.fromtimestamp(int(seconds), datetime.UTC).isoformat()
