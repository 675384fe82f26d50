"""Text that picks groups: a pattern such as ``*-db``, or ``tag:prod``."""

import bisect
import collections
import fnmatch
import re
from collections.abc import Iterable

from gbp_lite.model.schema import Resource

TAG = "tag:"


def is_pattern(text: str) -> bool:
    """Whether it has either form. A resource of exactly that name still comes first."""
    return text.startswith(TAG) or any(wildcard in text for wildcard in "*?[")


def matches(pattern: str, group: Resource) -> bool:
    """``group`` needs its ``name`` and ``tags``. Case matters."""
    if pattern.startswith(TAG):
        return pattern.removeprefix(TAG) in group["tags"]
    # fnmatch looks to the pattern's end for each [ that is never closed.
    if pattern.count("[", pattern.rfind("]") + 1) > len(group["name"]):
        return False
    return fnmatch.fnmatchcase(group["name"], pattern)


def matching(pattern: str, groups: Iterable[Resource]) -> list[Resource]:
    """The groups that a pattern or tag picks."""
    return [group for group in groups if matches(pattern, group)]


class Index:
    """For many patterns, each of which is then tried only on the likely groups."""

    def __init__(self, groups: Iterable[Resource]) -> None:
        self._groups = list(groups)
        self._tagged = collections.defaultdict(list)
        for group in self._groups:
            for tag in dict.fromkeys(group["tags"]):
                self._tagged[tag].append(group)
        self.tags = sorted(self._tagged)
        self.names: list[str] = [group["name"] for group in self._groups]
        self._forwards = _Beginnings(self.names)
        self._backwards = _Beginnings(name[::-1] for name in self.names)

    def matching(self, pattern: str) -> list[Resource]:
        """The groups that a pattern or tag picks, in the order that they were given."""
        if pattern.startswith(TAG):
            return list(self._tagged.get(pattern.removeprefix(TAG), ()))
        literals = re.split(r"[*?[\]]", pattern)
        beginning = self._forwards.span(literals[0])
        ending = self._backwards.span(literals[-1][::-1])
        if len(beginning) <= len(ending):
            likely = self._forwards.positions(beginning)
        else:
            likely = self._backwards.positions(ending)
        return matching(pattern, (self._groups[position] for position in likely))


class _Beginnings:
    """Texts in sorted order, where those that begin alike stand together."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sorted = sorted((text, position) for position, text in enumerate(texts))

    def span(self, prefix: str) -> range:
        def beginning(entry: tuple[str, int]) -> str:
            return entry[0][: len(prefix)]

        return range(
            bisect.bisect_left(self._sorted, prefix, key=beginning),
            bisect.bisect_right(self._sorted, prefix, key=beginning),
        )

    def positions(self, span: range) -> list[int]:
        """Where the texts of a span stood when they were given."""
        return sorted(self._sorted[place][1] for place in span)
