"""Sorts the pairs that a pattern stands for into lots that share a verdict. Pure.

One question then answers a whole lot. Sets of groups or ranges are bit masks, so
the cost follows memberships, not pairs.
"""

import collections
import dataclasses
import enum
import itertools
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence

from gbp_lite.model import addresses, traffic
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach.scene import Stretch
from gbp_lite.topology import Cause, Grant

MOST_EXAMPLES = 2
# Traffic that is opened to no more than this many is followed for each of them.
_FEW = 16


@dataclasses.dataclass
class Lot:
    """Pairs with one verdict. Each example has a group's id for each end with many."""

    count: int = 0
    examples: list[tuple[str, ...]] = dataclasses.field(default_factory=list)

    def add(self, count: int, examples: Iterable[tuple[str, ...]]) -> None:
        """Count some more pairs, of which no more are read than are kept."""
        self.count += count
        self.examples += itertools.islice(examples, MOST_EXAMPLES - len(self.examples))


class _Share(enum.Enum):
    """How much of the traffic rule sets allow."""

    NONE = enum.auto()
    SOME = enum.auto()
    ALL_BUT_NAME_SERVICE = enum.auto()
    ALL = enum.auto()


class Sorter:
    """Holds the grants that allow any of ``asked``, in any L3 policies."""

    def __init__(self, grants: Iterable[Grant], asked: Traffic) -> None:
        self._asked = asked
        self._grants: list[Grant] = []
        self._servers: dict[str, tuple[str, ...]] = collections.defaultdict(tuple)
        for grant in grants:
            if grant.cause is Cause.RULE_SET:
                self._grants.append(grant)
            elif grant.cause is Cause.NAME_SERVICE:
                for id in grant.sources:
                    self._servers[id] += grant.destination_addresses

    @property
    def name_servers(self) -> set[str]:
        """The addresses of those that any group lists."""
        return set().union(*self._servers.values())

    def between_groups(
        self,
        sources: Sequence[str],
        destinations: Sequence[str],
        l3_policy_ids: Mapping[str, str | None],
        serving: Collection[str],
    ) -> list[Lot]:
        """The pairs of different groups. Those in ``serving`` may have name servers."""
        bits = {id: 1 << position for position, id in enumerate(destinations)}
        everyone, special = sum(bits.values()), _mask(serving, bits)
        neighbours: dict[str | None, int] = collections.defaultdict(int)
        for id, bit in bits.items():
            if l3_policy_ids[id]:
                neighbours[l3_policy_ids[id]] |= bit
        masks = [_mask(grant.destinations, bits) for grant in self._grants]
        lots: dict[Hashable, Lot] = collections.defaultdict(Lot)
        for positions, ids in self._alike(sources, inbound=False).items():
            shares = self._shares(positions, masks, everyone)
            for source in ids:
                others = everyone & ~bits.get(source, 0)
                near = others & neighbours[l3_policy_ids[source]]
                row: dict[Hashable, int] = {"apart": others & ~near}
                for share, bit, mask in _singled_out(shares, special & near):
                    row[share, bit, self._servers[source] if bit else ()] = mask & near
                for likeness, mask in row.items():
                    pairs = ((source, destinations[at]) for at in _positions(mask))
                    lots[likeness].add(mask.bit_count(), pairs)
        return [lot for lot in lots.values() if lot.count]

    def across_the_edge(
        self,
        group_ids: Sequence[str],
        far: Sequence[Stretch],
        *,
        inbound: bool,
        by_traffic: bool,
    ) -> list[Lot]:
        """Groups of one L3 policy, each with the same stretches of the outside.

        :param by_traffic: a second filter follows, so it matters which part passes.
        """
        bits: dict[str, int] = collections.defaultdict(int)
        servers, special = [addresses.point(text) for text in self.name_servers], 0
        for position, part in enumerate(far):
            for id in part.external_policy_ids:
                bits[id] |= 1 << position
            if addresses.intersect(servers, part.spans):
                special |= 1 << position
        masks = [
            _mask(grant.sources if inbound else grant.destinations, bits)
            for grant in self._grants
        ]
        lots: dict[Hashable, Lot] = collections.defaultdict(Lot)
        for positions, ids in self._alike(group_ids, inbound=inbound).items():
            shares = self._shares(positions, masks, (1 << len(far)) - 1)
            likeness = frozenset(
                (share, bit) for share, bit, _ in _singled_out(shares, special)
            )
            opened = frozenset(
                self._grants[position].traffic
                for position in positions
                if by_traffic and masks[position]
            )
            for id in ids:
                lots[likeness, opened, self._servers[id]].add(1, [(id,)])
        return list(lots.values())

    def _alike(
        self, group_ids: Sequence[str], *, inbound: bool
    ) -> dict[tuple[int, ...], list[str]]:
        """The groups, by the positions of the grants that they have."""
        positions = collections.defaultdict(list)
        for position, grant in enumerate(self._grants):
            for id in grant.destinations if inbound else grant.sources:
                positions[id].append(position)
        alike = collections.defaultdict(list)
        for id in group_ids:
            alike[tuple(positions[id])].append(id)
        return alike

    def _shares(
        self, positions: Iterable[int], masks: Sequence[int], everyone: int
    ) -> dict[_Share, int]:
        """With whom these grants together give each share."""
        opened: dict[tuple[Traffic, ...], int] = collections.defaultdict(int)
        reached = 0
        for position in positions:
            opened[self._grants[position].traffic] |= masks[position]
            reached |= masks[position]
        shares: dict[_Share, int] = collections.defaultdict(int)
        shares[_Share.NONE] = everyone & ~reached
        for missing, mask in self._missing(opened, reached).items():
            if not missing:
                shares[_Share.ALL] |= mask
            elif traffic.minus(missing, traffic.NAME_SERVICE):
                shares[_Share.SOME] |= mask
            else:
                shares[_Share.ALL_BUT_NAME_SERVICE] |= mask
        return shares

    def _missing(
        self, opened: Mapping[tuple[Traffic, ...], int], reached: int
    ) -> dict[tuple[Traffic, ...], int]:
        """For whom each rest of the traffic is not opened."""
        # Else a hub with another port for each group would cost their square.
        narrow: dict[int, list[Traffic]] = collections.defaultdict(list)
        wide = {}
        for entries, mask in opened.items():
            if mask.bit_count() > _FEW:
                wide[entries] = mask
            else:
                for position in _positions(mask):
                    narrow[position] += entries
        whole = (self._asked,)
        rests: dict[tuple[Traffic, ...], int] = collections.defaultdict(int)
        rests[whole] = reached
        for position, own in narrow.items():
            rests[whole] ^= 1 << position
            rests[tuple(traffic.minus(whole, own))] |= 1 << position
        for entries, mask in wide.items():
            for rest, lacking in list(rests.items()):
                if served := lacking & mask:
                    rests[rest] ^= served
                    rests[tuple(traffic.minus(rest, entries))] |= served
        return rests


def _mask(ids: Iterable[str], bits: Mapping[str, int]) -> int:
    mask = 0
    for id in ids:
        mask |= bits.get(id, 0)
    return mask


def _positions(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _singled_out(
    shares: Mapping[_Share, int], special: int
) -> Iterator[tuple[_Share, int, int]]:
    """Each share with 0 and its ordinary members, and with each special bit twice."""
    for share, mask in shares.items():
        if mask & ~special:
            yield share, 0, mask & ~special
        for position in _positions(mask & special):
            yield share, 1 << position, 1 << position
