"""Wording that messages share."""

import difflib
from collections.abc import Iterable, Sequence

_LONGEST_QUOTE = 140
_MOST_CANDIDATES = 2000


def printable(text: str) -> str:
    """Escape control characters, so that user text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quote(value: object) -> str:
    """Show a value that a user gave, escaped and of bounded length."""
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, dict):
        return "a mapping"
    shown = repr(value)
    return shown if len(shown) <= _LONGEST_QUOTE else shown[:_LONGEST_QUOTE] + "..."


def suggest(word: object, known: Iterable[str]) -> str:
    """Return "; did you mean ...?" for a near miss, else nothing."""
    candidates = list(known)[:_MOST_CANDIDATES]
    close = difflib.get_close_matches(str(word)[:200].lower(), candidates, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 group" or "1,000 groups"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int | None) -> str:
    """Joins the first ``most`` names and counts the rest: ``a, b and 3 more``."""
    shown = names[:most]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")
