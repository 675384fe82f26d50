"""How much one policy file may hold, which is measured before anything is built."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import yaml

from gbp_lite.model.values import MOST_ITEMS
from gbp_lite.policyfile.document import Mistake, Mistakes, Place

LARGEST_FILE = 64 << 20
DEEPEST = 32
MOST_VALUES = 5_000_000
# A list that is less far over its limit is reported along with the other mistakes.
_HOPELESS_LIST = 10 * MOST_ITEMS
_UNLIMITED_LISTS = ("targets", "provided_by", "consumed_by")


class Exceeded(Mistakes):
    """A file is past a limit, so no time is spent on looking for other mistakes."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__([Mistake(place, message)])


def require_size(path: str, size: int) -> None:
    """Refuse a file of too many bytes."""
    if size > LARGEST_FILE:
        problem = f"larger than the limit of {LARGEST_FILE >> 20} MiB"
        raise Exceeded(Place(path, 0), problem)


def require_shape(place: Place, values: int, depth: int) -> None:
    """Refuse a policy that has too many values, or is too deep."""
    if values > MOST_VALUES:
        problem = f"over the limit of {MOST_VALUES:,} values, with aliases expanded"
        raise Exceeded(place, problem)
    if depth > DEEPEST:
        raise Exceeded(place, f"nested deeper than the limit of {DEEPEST} levels")


@dataclasses.dataclass(slots=True)
class _Open:
    """A list or mapping whose end is still to come."""

    anchor: str | None
    values_before: int
    is_list: bool
    #: The count of values at which a list has far too many entries.
    full_at: float = math.inf
    levels: int = 1


class _Tally:
    """Follows the lists, mappings and aliases of one file."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._around: list[_Open] = []
        # The values and the levels of each list or mapping that has an anchor.
        self._anchored: dict[str, tuple[int, int]] = {}

    @property
    def bound(self) -> float:
        """Up to this count, more text cannot break a limit."""
        if not 0 < len(self._around) <= DEEPEST:
            return 0
        return min(self._around[-1].full_at, MOST_VALUES)

    def take(self, event: Any, values: int, key: str) -> int:
        """The count of values after an event. ``key`` is the latest text."""
        if isinstance(event, yaml.CollectionEndEvent):
            ended = self._around.pop()
            size = values - ended.values_before
            if ended.anchor:
                self._anchored[ended.anchor] = size, ended.levels
            self._note_entry(size, ended.levels)
            return values
        size, levels = 1, 0
        if isinstance(event, yaml.AliasEvent):
            size, levels = self._anchored.get(str(event.anchor), (1, 0))
            self._note_entry(size, levels)
        elif isinstance(event, yaml.ScalarEvent):
            self._anchored.pop(event.anchor or "", None)
        elif not isinstance(event, yaml.CollectionStartEvent):
            return values
        self._require(event, values + size, levels)
        if isinstance(event, yaml.CollectionStartEvent):
            self._open(event, values, key)
        return values + size

    def _open(self, event: Any, values: int, key: str) -> None:
        opened = _Open(event.anchor, values, isinstance(event, yaml.SequenceStartEvent))
        # An attribute is under the file, a kind and a name, which are all mappings.
        is_attribute = len(self._around) == 3 and not self._around[1].is_list
        if opened.is_list and is_attribute and key not in _UNLIMITED_LISTS:
            opened.full_at = values + 1 + _HOPELESS_LIST
        self._around.append(opened)

    def _note_entry(self, size: int, levels: int) -> None:
        if self._around:
            holder = self._around[-1]
            holder.levels = max(holder.levels, levels + 1)
            holder.full_at += size - 1

    def _require(self, event: Any, values: int, levels: int) -> None:
        depth = len(self._around) + levels
        if values > self.bound or depth > DEEPEST:
            place = Place(self._path, event.start_mark.line + 1)
            require_shape(place, values, depth)
            if self._around:
                raise Exceeded(place, f"a list has more than {MOST_ITEMS:,} entries")


def measure(path: str, events: Iterable[Any]) -> None:
    """Apply the limits to a parser's events, without keeping them."""
    tally = _Tally(path)
    values, bound, key = 0, tally.bound, ""
    for event in events:
        is_text = type(event) is yaml.ScalarEvent
        if is_text:
            key = event.value
        # Nearly all are plain text, and there may be millions.
        if is_text and values < bound and not event.anchor:
            values += 1
        else:
            values = tally.take(event, values, key)
            bound = tally.bound
