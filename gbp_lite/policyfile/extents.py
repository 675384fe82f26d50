"""Finds the outside addresses for which a line of a review holds. Pure.

External policies overlap, so a name alone misleads: an opening for the office also
shows under a policy that covers the whole internet.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence

from gbp_lite.model import addresses, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.reach import ranges
from gbp_lite.reach.blocks import Block
from gbp_lite.reach.differences import Difference, Differences
from gbp_lite.reach.matrix import Access, Matrix

_EMPTY = Matrix((), {}, ())


@dataclasses.dataclass(frozen=True)
class TrafficChanges(Differences):
    """Differences that keep the two matrices, to say which addresses are meant."""

    before: Matrix = _EMPTY
    after: Matrix = _EMPTY

    @classmethod
    def between(cls, before: Matrix, after: Matrix) -> "TrafficChanges":
        return cls(Differences.between(before, after).blocks, before, after)

    def openings(self) -> "TrafficChanges":
        """Without what closes."""
        opening = [block for block in self.blocks if block.fact.opens]
        return dataclasses.replace(self, blocks=opening)

    def plus(self, others: Sequence[Block[Difference]]) -> "TrafficChanges":
        """With these blocks too."""
        return dataclasses.replace(self, blocks=[*self.blocks, *others])

    @functools.cached_property
    def _crossings(self) -> "tuple[_Crossings, _Crossings]":
        return _Crossings(self.before), _Crossings(self.after)

    def extent(self, source: str, destination: str, difference: Difference) -> str:
        """The addresses in few words. Empty between groups, and for a summary."""
        named = [ranges.listed(difference.domains)] if difference.domains else []
        if difference.cidrs:
            named.append(ranges.spelt(map(addresses.span, difference.cidrs)))
        if named:
            return " at ".join(named)
        narrow, wide = (state.access(source, destination) for state in self._crossings)
        if not difference.opens:
            wide, narrow = narrow, wide
        spans = addresses.intersect(_gained(narrow, wide, difference), wide.covered)
        return ranges.spelt(spans) if spans else ""


def _gained(narrow: Access, wide: Access, difference: Difference) -> Iterator[Span]:
    """The addresses that have more of its traffic with ``wide`` than ``narrow``."""
    wanted = [difference.traffic]
    for opening in wide.openings:
        has = traffic.minus(wanted, traffic.minus(wanted, opening.traffic))
        if not has:
            continue
        unchanged = [
            span
            for other in narrow.openings
            if not traffic.minus(has, other.traffic)
            for span in addresses.intersect(other.spans, narrow.covered)
        ]
        yield from addresses.subtract(opening.spans, unchanged)


class _Crossings:
    """Looks a pair up by its names, without spelling out the blocks."""

    def __init__(self, matrix: Matrix) -> None:
        self._blocks = [block for block in matrix.blocks if block.fact.covered]
        self._from: dict[str, set[int]] = collections.defaultdict(set)
        self._to: dict[str, set[int]] = collections.defaultdict(set)
        for position, block in enumerate(self._blocks):
            for party in block.sources:
                self._from[party.name].add(position)
            for party in block.destinations:
                self._to[party.name].add(position)

    def access(self, source: str, destination: str) -> Access:
        found = self._from[source] & self._to[destination]
        # Several that are all called "(private)" cannot be told apart.
        return self._blocks[min(found)].fact if len(found) == 1 else Access()
