"""Finds few rule sets that allow exactly some pairs and their traffic. Pure.

A rule set is a box: each of its consumers may open each of its entries to each of its
providers. To find the very fewest is NP-hard, so this takes the best of several tries.
"""

import collections
import heapq
import itertools
from collections.abc import Collection, Container, Iterable, Sequence

#: A consumer, a provider and an entry.
Cell = tuple[str, ...]
Box = tuple[frozenset[str], ...]

_AXES = (0, 1, 2)
_ENTRIES = 2


def cover(cells: Collection[Cell], open_groups: Container[str]) -> list[Box]:
    """Boxes that hold all the cells and no others, in a fixed order.

    :param open_groups: those that a box may pair with themselves, to no effect.
    """
    space = _Space(set(cells), open_groups)
    tries = [space.grown(order) for order in itertools.permutations(_AXES)]
    tries.append(space.greedy({box for boxes in tries for box in boxes}))
    trimmed = (sorted(space.trimmed(boxes), key=_spelt) for boxes in tries)
    return min(trimmed, key=lambda boxes: (len(boxes), sum(map(_length, boxes))))


def _spelt(box: Box) -> list[list[str]]:
    return list(map(sorted, box))


def _length(box: Box) -> int:
    return sum(map(len, box))


def _without(parts: Sequence[object], axis: int) -> tuple[object, ...]:
    return (*parts[:axis], *parts[axis + 1 :])


def _replaced(box: Box, axis: int, members: Iterable[str]) -> Box:
    return (*box[:axis], frozenset(members), *box[axis + 1 :])


def _folded(boxes: Iterable[Box], axis: int) -> list[Box]:
    """Those that differ along only this axis become one."""
    alike = collections.defaultdict(list)
    for box in boxes:
        alike[_without(box, axis)].append(box)
    return [
        _replaced(found[0], axis, (member for box in found for member in box[axis]))
        for found in alike.values()
    ]


class _Space:
    def __init__(self, cells: set[Cell], open_groups: Container[str]) -> None:
        self._cells = cells
        self._open_groups = open_groups
        # Along each axis, what goes with each two members of the others.
        self._lines: list[dict[object, set[str]]] = []
        for axis in _AXES:
            self._lines.append(collections.defaultdict(set))
            for cell in cells:
                self._lines[axis][_without(cell, axis)].add(cell[axis])

    def _within(self, box: Box) -> set[Cell]:
        return self._cells.intersection(itertools.product(*box))

    def grown(self, order: Sequence[int]) -> list[Box]:
        """Fold along each axis in turn, and make each box as large as it can be."""
        boxes = [tuple(frozenset([part]) for part in cell) for cell in self._cells]
        for axis in order:
            boxes = _folded(boxes, axis)
        found, covered = [], set[Cell]()
        for box in sorted(boxes, key=lambda box: (-_length(box), _spelt(box))):
            if not covered.issuperset(itertools.product(*box)):
                for axis in order:
                    box = self._widened(box, axis)
                found.append(box)
                covered |= self._within(box)
        return found

    def _widened(self, box: Box, axis: int) -> Box:
        common: set[str] | None = None
        others = (box[other] for other in _AXES if other != axis)
        for first, second in itertools.product(*others):
            line = self._lines[axis].get((first, second), set())
            if first in self._open_groups:
                if axis == _ENTRIES and first == second:
                    continue
                line = line if axis == _ENTRIES else line | {first}
            common = line if common is None else common & line
            if len(common) == len(box[axis]):
                break
        return _replaced(box, axis, common or box[axis])

    def greedy(self, candidates: Iterable[Box]) -> list[Box]:
        """Take the box with most new cells, again and again."""
        left, chosen = set(self._cells), []
        queue = [(-len(self._within(box)), _spelt(box), box) for box in candidates]
        heapq.heapify(queue)
        while left:
            _, spelt, box = heapq.heappop(queue)
            gained = left.intersection(itertools.product(*box))
            if queue and -len(gained) > queue[0][0]:
                heapq.heappush(queue, (-len(gained), spelt, box))
            else:
                chosen.append(box)
                left -= gained
        return chosen

    def trimmed(self, boxes: Iterable[Box]) -> list[Box]:
        """Without the boxes, and then the members, that add nothing to the others."""
        smallest_first = sorted(boxes, key=lambda box: (_length(box), _spelt(box)))
        times = collections.Counter(
            cell for box in smallest_first for cell in self._within(box)
        )

        def give_up(part: Box) -> bool:
            cells = self._within(part)
            if any(times[cell] == 1 for cell in cells):
                return False
            times.subtract(cells)
            return True

        found = []
        for box in [box for box in smallest_first if not give_up(box)]:
            for axis in _AXES:
                needed = [
                    member
                    for member in sorted(box[axis])
                    if not give_up(_replaced(box, axis, [member]))
                ]
                box = _replaced(box, axis, needed)
            found.append(box)
        return found
