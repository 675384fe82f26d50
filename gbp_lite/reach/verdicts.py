"""Judges some traffic by a topology's grants. Pure."""

import collections
import dataclasses
import enum
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gbp_lite.model import traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach.reasons import Reasons
from gbp_lite.topology import Cause, Grant

MOST_REASONS = 5
# Some are repeated, as for a rule that runs both ways.
_MOST_LINES_READ = 4 * MOST_REASONS

_SERVERS = {
    Cause.NAME_SERVICE: "the group's name server",
    Cause.GATEWAY_NAME_SERVICE: "the group's gateway, which is a name server",
}


class Verdict(enum.StrEnum):
    """Whether all, some or none of the traffic passes."""

    ALLOWED = "allowed"
    PARTLY = "partly allowed"
    DENIED = "denied"

    @classmethod
    def of_all(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """Allowed if each is, and denied if each is. There must be one."""
        first, *others = set(verdicts)
        return cls.PARTLY if others else first


@dataclasses.dataclass(frozen=True)
class Answer:
    """A verdict, what it rests on, and what else is worth knowing."""

    verdict: Verdict
    reasons: list[str]
    remarks: list[str] = dataclasses.field(default_factory=list)
    #: For a pattern, whose reasons are only examples: how many pairs have each verdict.
    tally: str = ""
    #: For a group and outside addresses: what passes for at least one of those.
    passing: Sequence[Traffic] = ()
    #: Whether any of it passes only because of audit mode.
    is_by_audit: bool = False

    @classmethod
    def denied(cls, reason: str) -> "Answer":
        """None of it passes, for this reason."""
        return cls(Verdict.DENIED, [reason])

    def about(self, subject: str) -> str:
        """The answer in one line, for a part of a larger question."""
        gist = self.reasons[:1]
        if self.verdict is Verdict.PARTLY:
            gist = list(dict.fromkeys([*gist, self.reasons[-1]]))
        return f"{self.verdict} for {subject}: {'; '.join(gist)}"

    def as_json(self) -> dict[str, Any]:
        """What ``why -f json`` prints."""
        return {
            "allowed": self.verdict is Verdict.ALLOWED,
            "verdict": str(self.verdict),
            "reasons": [self.tally, *self.reasons] if self.tally else self.reasons,
            "remarks": self.remarks,
        } | ({"audit": True} if self.is_by_audit else {})


class Part(NamedTuple):
    """Some of the connections asked about, to all of which the same grants apply.

    :param pairs: ids of a source and a destination. Where external policies
        overlap there are several, whose traffic adds up.
    :param dialled: the addresses of the destination, if it is one host.
    :param spans: the addresses of the end that is outside.
    """

    pairs: Sequence[tuple[str, str]]
    dialled: Collection[str] = ()
    spans: Sequence[Span] = ()


def is_name_service(asked: Traffic) -> bool:
    """Whether any of it is. Other traffic needs no subnets loaded."""
    return any(traffic.overlap(entry, asked) for entry in traffic.NAME_SERVICE)


def bearing_on(grants: Iterable[Grant], asked: Traffic) -> list[Grant]:
    """The grants that allow any of the traffic."""
    return [
        grant
        for grant in grants
        if any(traffic.overlap(entry, asked) for entry in grant.traffic)
    ]


def positions_by_party(
    grants: Sequence[Grant],
) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
    """For any party, the grants that have it as a source, and as a destination."""
    sources, destinations = collections.defaultdict(set), collections.defaultdict(set)
    for position, grant in enumerate(grants):
        for id in grant.sources:
            sources[id].add(position)
        for id in grant.destinations:
            destinations[id].add(position)
    return sources, destinations


class Judge:
    """Holds the grants that allow any of ``asked``."""

    def __init__(
        self, grants: Iterable[Grant], asked: Traffic, reasons: Reasons
    ) -> None:
        self._asked = asked
        self.reasons = reasons
        self._grants = bearing_on(grants, asked)
        self._from, self._to = positions_by_party(self._grants)

    def is_asked(self, protocol: str, port: int) -> bool:
        """Whether the question takes this port in."""
        return traffic.overlap(Traffic(protocol, (port, port)), self._asked)

    def servers(self, group_id: str, cause: Cause) -> list[str]:
        """The addresses that a group may send some of the traffic to for that cause."""
        return [
            address
            for grant in self._grants
            if grant.cause is cause and group_id in grant.sources
            for address in grant.destination_addresses
        ]

    def joins(self, source_id: str, destination_id: str) -> bool:
        """Whether a grant allows some of the traffic between these parties."""
        return not self._from[source_id].isdisjoint(self._to[destination_id])

    def verdict(self, source_id: str | None, part: Part) -> Verdict:
        """That on one part, without the cost of its reasons."""
        grants = self._applying(source_id, part)
        if not grants:
            return Verdict.DENIED
        return Verdict.PARTLY if self._missing(grants) else Verdict.ALLOWED

    def rule(self, source_id: str | None, parts: Sequence[Part]) -> Answer:
        """``source_id`` is the group that dials, unless the outside does."""
        reasons: dict[str, None] = {}
        missing: list[Traffic] = []
        opened: set[Traffic] = set()
        for part in parts:
            grants = self._applying(source_id, part)
            opened.update(entry for grant in grants for entry in grant.traffic)
            missing += self._missing(grants)
            if len(reasons) < MOST_REASONS:
                lines = (line for grant in grants for line in self._lines(grant, part))
                reasons |= dict.fromkeys(itertools.islice(lines, _MOST_LINES_READ))
        if not reasons:
            pairs = [pair for part in parts for pair in part.pairs]
            return Answer.denied(self.reasons.nearest_miss(pairs))
        shown = list(reasons)[:MOST_REASONS]
        passing = traffic.common([self._asked], opened)
        if not missing:
            return Answer(Verdict.ALLOWED, shown, passing=passing)
        rest = ", ".join(map(str, traffic.simplify(missing))).replace("any", "the rest")
        where = " for every address" if len(parts) > 1 else ""
        shown.append(f"nothing allows {rest}{where}")
        return Answer(Verdict.PARTLY, shown, passing=passing)

    def _applying(self, source_id: str | None, part: Part) -> list[Grant]:
        positions = set()
        for source, destination in part.pairs:
            positions |= self._from[source] & self._to[destination]
        if source_id and part.dialled:
            positions.update(
                position
                for position in self._from[source_id]
                if set(part.dialled) & set(self._grants[position].destination_addresses)
            )
        return [self._grants[position] for position in sorted(positions)]

    def _missing(self, grants: Iterable[Grant]) -> list[Traffic]:
        opened = (entry for grant in grants for entry in grant.traffic)
        return traffic.minus([self._asked], opened)

    def _lines(self, grant: Grant, part: Part) -> Iterator[str]:
        """In what way a grant applies to this part."""
        for address in grant.destination_addresses:
            if address in part.dialled:
                yield f"{address} is {_SERVERS[grant.cause]}"
        sources, destinations = set(grant.sources), set(grant.destinations)
        for source, destination in part.pairs:
            if source in sources and destination in destinations:
                yield from self.reasons.allowing(grant, source, destination)
