"""How much one policy file may hold, which is measured before anything is built."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import yaml

from gbp_lite.policyfile.document import Mistake, Mistakes, Place

LARGEST_FILE = 64 << 20
DEEPEST = 32
MOST_VALUES = 5_000_000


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
    levels: int = 1


def measure(path: str, events: Iterable[Any]) -> None:
    """Apply ``require_shape`` to a parser's events, without keeping them."""
    values = 0
    around: list[_Open] = []
    # The values and the levels of each list or mapping that has an anchor.
    anchored: dict[str, tuple[int, int]] = {}
    for event in events:
        levels = 0
        if isinstance(event, yaml.ScalarEvent):
            values += 1
            if event.anchor:
                anchored.pop(event.anchor, None)
        elif isinstance(event, yaml.CollectionStartEvent):
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = around.pop()
            if ended.anchor:
                anchored[ended.anchor] = values - ended.values_before, ended.levels
            if around and around[-1].levels <= ended.levels:
                around[-1].levels = ended.levels + 1
            continue
        elif isinstance(event, yaml.AliasEvent):
            size, levels = anchored.get(str(event.anchor), (1, 0))
            values += size
            if around and around[-1].levels <= levels:
                around[-1].levels = levels + 1
        if values > MOST_VALUES or len(around) + levels > DEEPEST:
            place = Place(path, event.start_mark.line + 1)
            require_shape(place, values, len(around) + levels)
        if isinstance(event, yaml.CollectionStartEvent):
            around.append(_Open(event.anchor, values - 1))
