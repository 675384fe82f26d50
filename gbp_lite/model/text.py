"""Wording that messages share."""

import difflib
import heapq
import itertools
from collections.abc import Iterable, Sequence

_LONGEST_QUOTE = 140
_MOST_CANDIDATES, _MOST_FINALISTS = 2000, 50
_MOST_HINTS = 20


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
    shown = repr(value[:_LONGEST_QUOTE] if isinstance(value, str) else value)
    return shown if len(shown) <= _LONGEST_QUOTE else shown[:_LONGEST_QUOTE] + "..."


def suggest(word: object, known: Iterable[str]) -> str:
    """Return "; did you mean ...?" for a near miss, else nothing."""
    wanted = str(word)[:200].lower()
    candidates = list(itertools.islice(known, _MOST_CANDIDATES))
    if len(candidates) > _MOST_FINALISTS:
        candidates = _with_similar_letters(wanted, candidates)
    close = difflib.get_close_matches(wanted, candidates, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def _with_similar_letters(wanted: str, candidates: list[str]) -> list[str]:
    """A full comparison takes time by the square of the names' length."""
    pairs = set(itertools.pairwise(f" {wanted} "))

    def likeness(candidate: str) -> float:
        others = set(itertools.pairwise(f" {candidate[:200]} "))
        return len(pairs & others) / len(pairs | others)

    return heapq.nlargest(_MOST_FINALISTS, candidates, key=likeness)


class Hints:
    """Suggestions for only the first few of many misses, as each is a search."""

    def __init__(self, most: int = _MOST_HINTS) -> None:
        self._left = most

    def suggest(self, word: object, known: Iterable[str]) -> str:
        """Like ``suggest``. Once they are used up, ``known`` is not iterated."""
        if not self._left:
            return ""
        self._left -= 1
        return suggest(word, known)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 group" or "1,000 groups"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int | None) -> str:
    """Joins the first ``most`` names and counts the rest: ``a, b and 3 more``."""
    shown = names[:most]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")
