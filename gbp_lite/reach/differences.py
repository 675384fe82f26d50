"""The traffic that opens or closes between two matrices. Pure.

Sets of destinations are bit masks, so comparing a thousand pairs is one step.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gbp_lite.model import addresses, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import blocks
from gbp_lite.reach.access import Access, ByName, together
from gbp_lite.reach.blocks import Block, Party
from gbp_lite.reach.matrix import Matrix

# The destinations to which a source has each access. No two masks overlap.
_Row = dict[Access, int]

_EVERYTHING = Access((Traffic(),))


class Difference(NamedTuple):
    """With ``cidrs``, it comes of an external policy's gaining or losing those.

    With ``domains``, it holds for the addresses that those resolve to.
    """

    opens: bool
    traffic: Traffic
    cidrs: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Differences:
    """What a plan would open and close, in blocks of pairs."""

    blocks: Sequence[Block[Difference]] = ()

    @classmethod
    def between(cls, before: Matrix, after: Matrix) -> "Differences":
        """Its cost follows the memberships of what changed, not their pairs."""
        old_blocks, new_blocks = before.between(), after.between()
        changed = set(old_blocks) ^ set(new_blocks)
        parties = sorted(before.joined() | after.joined())
        bits = {party: position for position, party in enumerate(parties)}
        old, new = _Rows(old_blocks, bits), _Rows(new_blocks, bits)
        alike = collections.defaultdict(list)
        for source in {source for block in changed for source in block.sources}:
            alike[old.positions(source), new.positions(source)].append(source)
        sources_of: dict[tuple[Difference, int], list[Party]]
        sources_of = collections.defaultdict(list)
        for (old_positions, new_positions), sources in alike.items():
            found = _compare(old.row(old_positions), new.row(new_positions))
            for difference, mask in found.items():
                sources_of[difference, mask] += sources
        among = [
            block
            for (difference, mask), sources in sources_of.items()
            for block in blocks.block(sources, _members(mask, parties), difference)
        ]
        return cls(among + blocks.within(_within_groups(before, after)))

    def summary(self) -> Iterator[tuple[str, str, list[Difference]]]:
        """Each source and destination by name, with one line for a large block."""
        return blocks.summarised(self.blocks, _in_order)

    def as_json(self) -> Iterator[dict[str, Any]]:
        """The ``traffic`` that ``plan -f json`` prints, pair by pair."""
        for source, destination, entries in blocks.pairs(self.blocks, _spelt):
            for spelt in entries:
                entry: dict[str, Any] = {"from": source.name, "to": destination.name}
                for key, texts in spelt.items():
                    entry[key] = list(texts)
                yield entry


class _Rows:
    """One matrix, read source by source."""

    def __init__(self, found: Sequence[Block[Access]], bits: dict[Party, int]) -> None:
        self._blocks = found
        self._bits = bits
        self._positions = blocks.by_source(found)
        self._mask = functools.cache(self._find_mask)

    def positions(self, source: Party) -> tuple[int, ...]:
        return tuple(self._positions.get(source, ()))

    def _find_mask(self, position: int) -> int:
        destinations = self._blocks[position].destinations
        return sum(1 << self._bits[party] for party in destinations)

    def row(self, positions: Iterable[int]) -> _Row:
        """What these blocks, which have a source in common, give it together."""
        overlapping: _Row = collections.defaultdict(int)
        for position in positions:
            overlapping[self._blocks[position].fact] |= self._mask(position)
        row: _Row = {}
        seen = 0
        for access, mask in overlapping.items():
            if mask & seen:
                row = _widened(row, access, mask)
            if fresh := mask & ~seen:
                row[access] = row.get(access, 0) | fresh
            seen |= mask
        return row


def _widened(row: _Row, added: Access, mask: int) -> _Row:
    """The row, with more access for those of its destinations that are in ``mask``."""
    widened: _Row = collections.defaultdict(int)
    for access, destinations in row.items():
        if destinations & ~mask:
            widened[access] |= destinations & ~mask
        if destinations & mask:
            widened[together([access, added])] |= destinations & mask
    return widened


def _compare(old: _Row, new: _Row) -> dict[Difference, int]:
    """The destinations for which each difference holds."""
    lost = {access: mask & ~new.get(access, 0) for access, mask in old.items()}
    gained = {access: mask & ~old.get(access, 0) for access, mask in new.items()}
    # Masks of one row do not overlap, so their sum is their union.
    all_lost, all_gained = sum(lost.values()), sum(gained.values())
    lost[Access()], gained[Access()] = all_gained & ~all_lost, all_lost & ~all_gained
    arrivals = [(access, mask) for access, mask in gained.items() if mask]
    found: dict[Difference, int] = collections.defaultdict(int)
    for was, departed in lost.items():
        if not departed:
            continue
        for now, arrived in arrivals:
            if mask := departed & arrived:
                for difference in _differences(was, now):
                    found[difference] |= mask
    return found


def _members(mask: int, parties: Sequence[Party]) -> Iterator[Party]:
    while mask:
        position = mask.bit_length() - 1
        yield parties[position]
        mask ^= 1 << position


def _within_groups(before: Matrix, after: Matrix) -> Iterator[tuple[Party, Difference]]:
    """An open group that comes or goes makes no difference worth a line."""
    for group in before.closed.keys() | after.closed.keys():
        was, now = (_within(matrix, group) for matrix in (before, after))
        for difference in _differences(was, now):
            yield group, difference
        if was == _EVERYTHING != now:
            # "Most of any" reads as any, so say what is left.
            yield from ((group, Difference(True, entry)) for entry in now.allow)


def _within(matrix: Matrix, group: Party) -> Access:
    if group in matrix.closed:
        return matrix.closed[group]
    return _EVERYTHING if group in matrix.subjects else Access()


def _differences(was: Access, now: Access) -> Iterator[Difference]:
    yield from (Difference(False, entry) for entry in _gained(now, was))
    yield from (Difference(True, entry) for entry in _gained(was, now))
    if was.covered and now.covered and was.covered != now.covered:
        for opens, found in ((False, _spread(now, was)), (True, _spread(was, now))):
            for entry, spans in found.items():
                yield Difference(opens, entry, tuple(addresses.prefixes(spans)))
    if was.by_name != now.by_name:
        yield from _by_name(now.by_name, was.by_name, opens=False)
        yield from _by_name(was.by_name, now.by_name, opens=True)


def _by_name(narrow: ByName, wide: ByName, *, opens: bool) -> Iterator[Difference]:
    """What ``wide`` has more of: names, traffic, and addresses that they may have."""
    added = tuple(sorted(set(wide.domains) - set(narrow.domains)))
    kept = tuple(sorted(set(wide.domains) & set(narrow.domains)))
    if added:
        yield from (Difference(opens, entry, (), added) for entry in wide.allow)
    if not kept:
        return
    for entry in traffic.minus(wide.allow, narrow.allow):
        yield Difference(opens, entry, (), kept)
    if gained := addresses.subtract(wide.spans, narrow.spans):
        cidrs = tuple(addresses.prefixes(gained))
        for entry in traffic.common(wide.allow, narrow.allow):
            yield Difference(opens, entry, cidrs, kept)


def _spread(was: Access, now: Access) -> dict[Traffic, list[Span]]:
    """What the addresses that an external policy gains have now, and had not before.

    They may have had some of it through another that overlaps it.
    """
    gained = addresses.subtract(now.covered, was.covered)
    found: dict[Traffic, list[Span]] = collections.defaultdict(list)
    for opening in now.openings:
        spans = addresses.intersect(gained, opening.spans)
        if not spans:
            continue
        for earlier in was.openings:
            if common := addresses.intersect(spans, earlier.spans):
                spans = addresses.subtract(spans, common)
                for entry in traffic.minus(opening.traffic, earlier.traffic):
                    found[entry] += common
        if spans:
            for entry in opening.traffic:
                found[entry] += spans
    return found


def _gained(was: Access, now: Access) -> list[Traffic]:
    """What is new, or was only partly allowed and is now allowed throughout."""
    widened = traffic.minus(
        traffic.minus(now.allow, now.partly), traffic.minus(was.allow, was.partly)
    )
    return traffic.simplify([*traffic.minus(now.allow, was.allow), *widened])


def _in_order(differences: Iterable[Difference]) -> list[Difference]:
    """Rules before addresses, and what closes before what opens."""
    return sorted(
        differences,
        key=lambda found: (bool(found.cidrs), found.opens, traffic.span(found.traffic)),
    )


def _spelt(differences: Iterable[Difference]) -> list[dict[str, list[str]]]:
    """One entry for the rules, and one each for the addresses lost and gained."""
    entries: dict[object, dict[str, list[str]]] = {}
    for opens, changed, cidrs, domains in _in_order(differences):
        entry = entries.setdefault((cidrs, domains), {"open": [], "close": []})
        entry["open" if opens else "close"].append(str(changed))
        if cidrs:
            entry["cidrs"] = list(cidrs)
        if domains:
            entry["domains"] = list(domains)
    return list(entries.values())
