"""Puts into words which rule allows some traffic, or which nearly does."""

import enum
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gbp_lite.model import traffic
from gbp_lite.model.schema import Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import Grant, rules
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.rules import Clause, label

_VERBS = {PROVIDED: "provide", CONSUMED: "consume"}
_SIDES = ((CONSUMED, PROVIDED), (PROVIDED, CONSUMED))
_MOST_PAIRS_EXAMINED = 20


class _Distance(enum.IntEnum):
    """How far from allowing the traffic a policy is. The nearest is reported."""

    RULE_NOT_IN_FORCE = enum.auto()
    WRONG_DIRECTION = enum.auto()
    NOBODY_ON_THE_OTHER_SIDE = enum.auto()
    OTHER_TRAFFIC = enum.auto()
    NOT_ON_THE_OTHER_SIDE = enum.auto()
    NOTHING = enum.auto()


class _Miss(NamedTuple):
    distance: _Distance
    text: str


class Reasons:
    """Explains a verdict on ``asked``. It has no say in the verdict.

    :param is_used: whether anybody has a rule set on a side, given both.
    """

    def __init__(
        self, policy: Policy, asked: Traffic, is_used: Callable[[str, str], bool]
    ) -> None:
        self._policy = policy
        self._asked = asked
        self._is_used = functools.cache(is_used)
        self._opened = functools.cache(functools.partial(rules.opened, policy))

    def allowing(self, grant: Grant, source_id: str, destination_id: str) -> list[str]:
        """A line for each rule by which a grant lets some of the traffic through."""
        source, destination = map(self._policy.party, (source_id, destination_id))
        return [
            _allowed_by(clause, source, destination)
            for clause, runs in self._joining(source, destination, grant.rule_set_id)
            if runs and not clause.fault and self._is_asked(clause.traffic)
        ]

    def would_allow(self, source: Resource, destination: Resource) -> bool:
        """Whether their rule sets allow some of the traffic, addresses aside."""
        return any(
            runs and not clause.fault and self._is_asked(clause.traffic)
            for clause, runs in self._joining(source, destination)
        )

    def nearest_miss(self, pairs: Iterable[tuple[str, str]]) -> str:
        """What comes closest to joining any of these sources and destinations."""
        party = self._policy.party
        examined = itertools.islice(dict.fromkeys(pairs), _MOST_PAIRS_EXAMINED)
        misses = [
            miss
            for source_id, destination_id in examined
            for miss in self._misses(party(source_id), party(destination_id))
        ]
        return min(misses, key=lambda miss: miss.distance).text

    def _is_asked(self, entry: Traffic) -> bool:
        return traffic.overlap(entry, self._asked)

    def _joining(
        self, source: Resource, destination: Resource, only: str | None = None
    ) -> Iterator[tuple[Clause, bool]]:
        """Each rule that the two have in common, and whether it runs the way asked."""
        for side, opposite in _SIDES:
            theirs = set(destination[opposite])
            common = [id for id in source[side] if only in (None, id) and id in theirs]
            for id in common:
                for clause in rules.clauses(self._policy, id):
                    yield clause, clause.runs(to_provider=side == CONSUMED)

    def _misses(self, source: Resource, destination: Resource) -> Iterator[_Miss]:
        others = []
        for clause, runs in self._joining(source, destination):
            if not self._is_asked(clause.traffic):
                if runs and not clause.fault:
                    others.append(clause)
            elif runs:
                yield _Miss(
                    _Distance.RULE_NOT_IN_FORCE,
                    f"{clause} would allow it, but {self._fault(clause)}",
                )
            else:
                yield _Miss(
                    _Distance.WRONG_DIRECTION,
                    f"wrong direction: {clause} has direction "
                    f"{clause.classifier['direction']!r}, "
                    f"which runs from {label(destination)} to {label(source)}",
                )
        yield from self._one_sided(source, destination, is_opening=True)
        yield from self._one_sided(destination, source, is_opening=False)
        if others:
            yield _Miss(_Distance.OTHER_TRAFFIC, self._other_traffic(others))
        yield _Miss(
            _Distance.NOTHING,
            f"no rule set joins {label(source)} to {label(destination)} for this "
            "traffic",
        )

    def _other_traffic(self, clauses: list[Clause]) -> str:
        protocol = self._asked.protocol
        same = [clause for clause in clauses if clause.traffic.protocol == protocol]
        nearest = same or clauses
        names = dict.fromkeys(label(clause.rule_set) for clause in nearest)
        opened = traffic.simplify(clause.traffic for clause in nearest)
        return (
            f"wrong {'port' if same else 'protocol'}: rule set {' and '.join(names)} "
            f"joins them, but for {', '.join(map(str, opened))}"
        )

    def _fault(self, clause: Clause) -> str:
        if clause.fault == rules.SILENCED:
            parent = self._policy.rule_sets[clause.rule_set["parent_id"]]
            return (
                f"it is silenced by the parent {label(parent)}, which has no rule "
                f"in force with classifier {label(clause.classifier)}"
            )
        if clause.fault == rules.DISABLED:
            return "it is disabled"
        return "it has no allow action"

    def _one_sided(
        self, user: Resource, other: Resource, *, is_opening: bool
    ) -> Iterator[_Miss]:
        """Rule sets with the right traffic, which only ``user`` uses."""
        for side, opposite in _SIDES:
            to_provider = (side == CONSUMED) == is_opening
            for id in user[side]:
                opened = self._opened(id)
                entries = opened.to_provider if to_provider else opened.to_consumer
                if id in other[opposite] or not any(map(self._is_asked, entries)):
                    continue
                rule_set, verb = self._policy.rule_sets[id], _VERBS[opposite]
                start = f"{label(user)} {_VERBS[side]}s rule set {label(rule_set)}, but"
                if self._is_used(id, opposite):
                    text = f"{start} {label(other)} does not {verb} it"
                    yield _Miss(_Distance.NOT_ON_THE_OTHER_SIDE, text)
                else:
                    text = f"{start} nobody {verb}s it"
                    yield _Miss(_Distance.NOBODY_ON_THE_OTHER_SIDE, text)


def _allowed_by(clause: Clause, source: Resource, destination: Resource) -> str:
    id = clause.rule_set["id"]
    inward = id in source[CONSUMED] and id in destination[PROVIDED]
    consumer, provider = (source, destination) if inward else (destination, source)
    return (
        f"{label(provider)} provides and {label(consumer)} consumes rule set "
        f"{label(clause.rule_set)}: rule {label(clause.rule)}, classifier "
        f"{label(clause.classifier)} ({clause.traffic}, direction "
        f"{clause.classifier['direction']})"
    )
