"""What one party may open to another, also where external policies overlap. Pure."""

import collections
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from gbp_lite.model import addresses, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ranges, scene
from gbp_lite.topology import Topology

_Entries = tuple[Traffic, ...]
# Those of some ranges in a topology's ``outside``.
_Positions = frozenset[int]


class Opening(NamedTuple):
    """Outside addresses, and exactly the traffic that each of them has."""

    spans: tuple[Span, ...]
    traffic: tuple[Traffic, ...]


class ByName(NamedTuple):
    """The traffic to those of the addresses in ``spans`` that some names resolve to."""

    allow: tuple[Traffic, ...] = ()
    domains: tuple[str, ...] = ()
    spans: tuple[Span, ...] = ()


class Access(NamedTuple):
    """What a source may open to a destination.

    :param partly: the part of ``allow`` that only some of an external policy's
        addresses have, through another that overlaps it.
    :param covered: the addresses of the end that is an external policy.
    :param openings: all that the other end has with the outside in this direction,
        through any external policy.
    """

    allow: tuple[Traffic, ...] = ()
    partly: tuple[Traffic, ...] = ()
    covered: tuple[Span, ...] = ()
    openings: frozenset[Opening] = frozenset()
    by_name: ByName = ByName()

    def in_words(self, separator: str = ", ") -> str:
        """Such as ``tcp/22, tcp/443 for example.com``. Empty if nothing passes."""
        ways = [separator.join(map(str, self.allow))] if self.allow else []
        if self.by_name.allow:
            entries = separator.join(map(str, self.by_name.allow))
            ways.append(f"{entries} for {ranges.listed(self.by_name.domains)}")
        return "; ".join(ways)


def together(accesses: Sequence[Access]) -> Access:
    """What several blocks give one pair. With the outside there are at most two."""
    allow = traffic.union([access.allow for access in accesses])
    named = (access.by_name for access in accesses if access.by_name.allow)
    by_address = max(accesses, key=lambda access: bool(access.covered))
    return by_address._replace(allow=allow, by_name=next(named, ByName()))


class Overlaps:
    """The ranges that one topology's external policies have in common."""

    def __init__(self, topology: Topology) -> None:
        self._stretches = scene.stretches(topology)
        found = collections.defaultdict(list)
        for position, part in enumerate(self._stretches):
            for id in part.external_policy_ids:
                found[id].append(position)
        self._positions = {id: frozenset(own) for id, own in found.items()}
        self._covered = {own: self._spans(own) for own in set(self._positions.values())}

    def positions(self, external_policy_ids: Sequence[str]) -> _Positions:
        """The ranges that any of these cover."""
        first, *others = (self._positions[id] for id in external_policy_ids)
        return first.union(*others) if others else first

    def accesses(
        self,
        opened: Iterable[tuple[_Positions, _Entries]],
        only: Collection[str] | None,
    ) -> Iterator[tuple[list[str], Access]]:
        """For a group with this traffic, the external policies that get each access."""
        by_range = _by_range(opened)
        alike = collections.defaultdict(list)
        for position, entries in by_range.items():
            alike[entries].append(position)
        openings = frozenset(
            Opening(self._spans(found), entries) for entries, found in alike.items()
        )
        met = {id for at in by_range for id in self._stretches[at].external_policy_ids}
        twins = collections.defaultdict(list)
        for id in sorted(met if only is None else met.intersection(only)):
            twins[self._positions[id]].append(id)
        reached = frozenset(by_range)
        for own, ids in twins.items():
            each = {by_range[position] for position in own & reached}
            if not own <= reached:
                each.add(())
            allow = traffic.union(list(each))
            partly = (entry for has in each for entry in traffic.minus(allow, has))
            covered = self._covered[own]
            yield ids, Access(allow, tuple(traffic.simplify(partly)), covered, openings)

    def _spans(self, positions: Iterable[int]) -> tuple[Span, ...]:
        spans = (span for at in positions for span in self._stretches[at].spans)
        return tuple(addresses.merge(spans))


def _by_range(opened: Iterable[tuple[_Positions, _Entries]]) -> dict[int, _Entries]:
    parts = collections.defaultdict(list)
    for positions, entries in opened:
        for position in positions:
            parts[position].append(entries)
    return {position: traffic.union(found) for position, found in parts.items()}
