"""Decides which boxes and arrows a map has. Pure."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from gbp_lite.model import patterns
from gbp_lite.model.text import counted, some
from gbp_lite.plugin import (
    Chart,
    Contract,
    Denial,
    Mark,
    Node,
    Ref,
    Sighting,
    Sightings,
    chart,
)

#: With more parties on one side of a rule set, they are drawn as one box.
WIDEST_SIDE = 4
#: But in a close-up, a rule set that joins up to this many pairs is spelt out.
MOST_PAIRS_CLOSE_UP = 30
MOST_ARROWS = 60
MOST_DENIALS, MOST_DENIALS_OF_A_SOURCE = 20, 6

_Side = frozenset[Node]


@dataclasses.dataclass(frozen=True, eq=False)
class Bundle:
    """One box for the many parties on one side of a rule set."""

    members: _Side
    rule_set: Ref
    #: Says which they are, such as "tag:prod".
    caption: str

    @property
    def name(self) -> str:
        """Such as "8 groups"."""
        if any(node.is_outside for node in self.members):
            return counted(len(self.members), "external policy", "external policies")
        return counted(len(self.members), "group")


End = Node | Bundle


@dataclasses.dataclass
class Arrow:
    """The traffic that is allowed between two ends, or that was refused."""

    source: End
    destination: End
    sightings: list[Sighting] = dataclasses.field(default_factory=list)
    rule_sets: list[Ref] = dataclasses.field(default_factory=list)

    @property
    def is_bundled(self) -> bool:
        """Then it is one rule set's."""
        return isinstance(self.source, Bundle) or isinstance(self.destination, Bundle)

    @property
    def mark(self) -> Mark:
        """It is unused only if all of its traffic is."""
        return Mark.of_all({sighting.mark for sighting in self.sightings})


class Drawing:
    """Some parties, all their arrows, and whoever is at the other end of those.

    :param is_close_up: it is about one party or one rule set.
    """

    def __init__(
        self, whole: Chart, subjects: Sequence[Node], *, is_close_up: bool
    ) -> None:
        self.subjects = subjects
        self._chosen = frozenset(subjects)
        self._is_close_up = is_close_up
        self._groups = frozenset(node for node in whole.own if not node.is_outside)
        self._allowed: dict[tuple[End, End], Arrow] = {}
        self._denied: list[Arrow] = []
        self._bundles: dict[tuple[str, _Side], Bundle] = {}
        #: How many arrows there was no room for.
        self.left_out = 0
        #: How many of those are each subject's.
        self.lacking: collections.Counter[Node] = collections.Counter()

    @property
    def arrows(self) -> list[Arrow]:
        """The refusals first."""
        return [*self._denied, *self._allowed.values()]

    @property
    def ends(self) -> list[End]:
        """All its boxes."""
        met = (
            end for arrow in self.arrows for end in (arrow.source, arrow.destination)
        )
        return list(dict.fromkeys([*self.subjects, *met]))

    @property
    def idle_seconds(self) -> list[float]:
        """For how long each unused rule has been watched, the shortest first."""
        every = (sighting for arrow in self.arrows for sighting in arrow.sightings)
        return sorted(
            sighting.watched_seconds
            for sighting in every
            if sighting.mark is Mark.UNUSED
        )

    def bundled_for(self, node: Node) -> list[str]:
        """The rule sets that join a party, but whose arrows do not touch its box."""
        bundles = (end for end in self.ends if isinstance(end, Bundle))
        return sorted(
            {bundle.rule_set.name for bundle in bundles if node in bundle.members}
        )

    def add_contracts(self, contracts: Iterable[Contract], seen: Sightings) -> None:
        """Add an arrow for each pair of ends that these join."""
        wanted = [
            (pair, contract) for contract in contracts for pair in self._pairs(contract)
        ]
        # The widest come first, as whoever may reach everybody must not look idle.
        wanted.sort(
            key=lambda entry: -math.prod(len(_members(end)) for end in entry[0])
        )
        missed = set()
        for pair, contract in wanted:
            if pair not in self._allowed and len(self._allowed) >= MOST_ARROWS:
                missed.add(pair)
                continue
            arrow = self._allowed.setdefault(pair, Arrow(*pair))
            found = seen.of(contract, *map(_members, pair))
            arrow.sightings = Sighting.merged([*arrow.sightings, *found])
            if contract.rule_set.name not in (ref.name for ref in arrow.rule_sets):
                arrow.rule_sets.append(contract.rule_set)
        for pair in missed:
            self._leave_out(*pair)

    def _leave_out(self, source: End, destination: End) -> None:
        self.left_out += 1
        self.lacking.update((_members(source) | _members(destination)) & self._chosen)

    def add_denials(self, denials: Iterable[Denial]) -> None:
        """A scanner gets only a few arrows, which leaves room for the others."""
        drawn: collections.Counter[Node] = collections.Counter()
        for denial in denials:
            pair = denial.source, denial.destination
            if self._chosen.isdisjoint(pair):
                continue
            drawn[denial.source] += 1
            has_room = drawn[denial.source] <= MOST_DENIALS_OF_A_SOURCE
            if has_room and len(self._denied) < MOST_DENIALS:
                self._denied.append(Arrow(*pair, denial.sightings))
            else:
                self._leave_out(*pair)

    def _pairs(self, contract: Contract) -> Iterator[tuple[End, End]]:
        chosen, destinations = self._chosen, contract.destinations
        for sources, reached in (
            (contract.sources & chosen, destinations),
            (contract.sources - chosen, destinations & chosen),
        ):
            yield from ((node, node) for node in _closed(sources & reached))
            if len(sources) == 1:
                reached -= sources
            elif len(reached) == 1:
                sources -= reached
            if not (sources and reached):
                continue
            size = len(sources) * len(reached)
            is_spelt_out = self._is_close_up and size <= MOST_PAIRS_CLOSE_UP
            sides: list[Sequence[End]] = []
            for part, whole in ((sources, contract.sources), (reached, destinations)):
                if is_spelt_out or len(part) == 1 or len(whole) <= WIDEST_SIDE:
                    sides.append(chart.in_order(part))
                else:
                    both = sources | reached
                    sides.append([self._bundle(part, both, contract.rule_set)])
            for source, destination in itertools.product(*sides):
                if source is not destination or isinstance(source, Bundle):
                    yield source, destination

    def _bundle(self, side: _Side, both: _Side, rule_set: Ref) -> Bundle:
        key = rule_set.id, side
        if key not in self._bundles:
            self._bundles[key] = Bundle(side, rule_set, self._caption(side, both))
        return self._bundles[key]

    def _caption(self, side: _Side, both: _Side) -> str:
        if side == self._groups:
            return "every group"
        if side <= self._groups <= both and len(self._groups - side) == 1:
            return "every other group"
        tags = {tag for node in side for tag in node.tags}
        tags.difference_update(*(node.tags for node in self._groups - side))
        if all(not tags.isdisjoint(node.tags) for node in side):
            return some([patterns.TAG + tag for tag in sorted(tags)], 2)
        return some([node.name for node in chart.in_order(side)], 2)


def _closed(nodes: _Side) -> list[Node]:
    """Within any other group, everything passes without a rule."""
    closed = [node for node in nodes if node.is_closed]
    return chart.in_order(closed) if len(closed) <= WIDEST_SIDE else []


def _members(end: End) -> _Side:
    return end.members if isinstance(end, Bundle) else frozenset([end])
