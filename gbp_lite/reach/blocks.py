"""Facts about many pairs at once, which are spelt out only to be printed. Pure."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from gbp_lite.model.text import counted

_Fact = TypeVar("_Fact")
_Merged = TypeVar("_Merged")

# A table lists a block of up to this many pairs, and summarises a larger one.
MOST_PAIRS_LISTED = 100


class Party(NamedTuple):
    """A group or external policy. One of another project is ``project/name``."""

    name: str
    is_outside: bool
    # Tells apart those whose names are withheld. It is never shown.
    hidden_id: str = ""


Parties = tuple[Party, ...]


@dataclasses.dataclass(frozen=True)
class Block(Generic[_Fact]):
    """One fact about every source towards every destination other than itself."""

    sources: Parties
    destinations: Parties
    fact: _Fact
    #: It is about each source towards itself instead, as a closed group's traffic is.
    is_within: bool = False

    @property
    def is_large(self) -> bool:
        """Whether a table should summarise it."""
        each = 1 if self.is_within else len(self.destinations)
        return len(self.sources) * each > MOST_PAIRS_LISTED


def block(
    sources: Iterable[Party], destinations: Iterable[Party], fact: _Fact
) -> list[Block[_Fact]]:
    """The block with these ends in a list, which is empty if they make no pair."""
    openers, answerers = set(sources), set(destinations)
    if len(openers) == 1:
        answerers -= openers
    if len(answerers) == 1:
        openers -= answerers
    if not (openers and answerers):
        return []
    return [Block(tuple(sorted(openers)), tuple(sorted(answerers)), fact)]


def within(facts: Iterable[tuple[Party, _Fact]]) -> list[Block[_Fact]]:
    """The blocks for these facts, each about a group towards itself."""
    alike = collections.defaultdict(list)
    for group, fact in sorted(facts, key=lambda entry: entry[0]):
        alike[fact].append(group)
    return [
        Block(tuple(groups), tuple(groups), fact, is_within=True)
        for fact, groups in alike.items()
    ]


def by_source(blocks: Sequence[Block[_Fact]]) -> dict[Party, list[int]]:
    """The positions of the blocks in which each party is a source."""
    positions = collections.defaultdict(list)
    for position, found in enumerate(blocks):
        for source in found.sources:
            positions[source].append(position)
    return positions


def pairs(
    blocks: Sequence[Block[_Fact]], merge: Callable[[list[_Fact]], _Merged]
) -> Iterator[tuple[Party, Party, _Merged]]:
    """Each pair in order, with the facts about it merged.

    Only one source's pairs are in memory at a time.
    """

    @functools.lru_cache(maxsize=1024)
    def merged(positions: tuple[int, ...]) -> _Merged:
        return merge([blocks[position].fact for position in positions])

    for source, positions in sorted(by_source(blocks).items()):
        row = collections.defaultdict(list)
        own = [position for position in positions if blocks[position].is_within]
        for position in positions:
            if not blocks[position].is_within:
                for destination in blocks[position].destinations:
                    row[destination].append(position)
        row.pop(source, None)
        if own:
            row[source] = own
        for destination in sorted(row):
            yield source, destination, merged(tuple(row[destination]))


def summarised(
    blocks: Sequence[Block[_Fact]], merge: Callable[[list[_Fact]], _Merged]
) -> Iterator[tuple[str, str, _Merged]]:
    """A line for the large blocks with the same ends, then the others' pairs."""
    large = collections.defaultdict(list)
    for found in blocks:
        if found.is_large:
            large[found.sources, found.destinations, found.is_within].append(found.fact)
    names = _summaries({side for ends in large for side in ends[:2]})
    for sources, destinations, is_within in sorted(large):
        facts = large[sources, destinations, is_within]
        to = "each to itself" if is_within else names[destinations]
        yield names[sources], to, merge(facts)
    small = [found for found in blocks if not found.is_large]
    for source, destination, fact in pairs(small, merge):
        yield source.name, destination.name, fact


def _summaries(sides: set[Parties]) -> dict[Parties, str]:
    """Where two different sides have the same count, each also names its first."""
    summaries = {side: _summary(side) for side in sides}
    uses = collections.Counter(summaries.values())
    for side in sides:
        if len(side) > 1 and uses[summaries[side]] > 1:
            summaries[side] += f" ({side[0].name}, ...)"
    return summaries


def _summary(parties: Parties) -> str:
    if len(parties) == 1:
        return parties[0].name
    outsiders = sum(party.is_outside for party in parties)
    counts = []
    if outsiders < len(parties):
        counts.append(counted(len(parties) - outsiders, "group"))
    if outsiders:
        counts.append(counted(outsiders, "external policy", "external policies"))
    return " and ".join(counts)
