"""Judges some traffic by a topology's grants. Pure."""

import dataclasses
import enum
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from gbp_lite.model import traffic
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach.reasons import Reasons
from gbp_lite.topology import Cause, Grant

MOST_REASONS = 5

_SERVERS = {
    Cause.NAME_SERVICE: "the group's name server",
    Cause.GATEWAY_NAME_SERVICE: "the group's gateway, which is a name server",
}


class Verdict(enum.StrEnum):
    """Whether all, some or none of the traffic passes."""

    ALLOWED = "allowed"
    PARTLY = "partly allowed"
    DENIED = "denied"


@dataclasses.dataclass(frozen=True)
class Answer:
    """A verdict, what it rests on, and what else is worth knowing."""

    verdict: Verdict
    reasons: list[str]
    remarks: list[str] = dataclasses.field(default_factory=list)

    @classmethod
    def denied(cls, reason: str) -> "Answer":
        """None of it passes, for this reason."""
        return cls(Verdict.DENIED, [reason])

    def as_json(self) -> dict[str, Any]:
        """What ``why -f json`` prints."""
        return {
            "allowed": self.verdict is Verdict.ALLOWED,
            "verdict": str(self.verdict),
            "reasons": self.reasons,
            "remarks": self.remarks,
        }


class Part(NamedTuple):
    """Some of the connections asked about, to all of which the same grants apply.

    :param pairs: ids of a source and a destination. Where external policies
        overlap there are several, whose traffic adds up.
    :param dialled: the addresses of the destination, if it is one host.
    """

    pairs: Sequence[tuple[str, str]]
    dialled: Collection[str] = ()


class Judge:
    """Holds the grants that allow any of ``asked``."""

    def __init__(
        self, grants: Iterable[Grant], asked: Traffic, reasons: Reasons
    ) -> None:
        self._asked = asked
        self._reasons = reasons
        self._grants = [
            grant
            for grant in grants
            if any(traffic.overlap(entry, asked) for entry in grant.traffic)
        ]

    def servers(self, group_id: str, cause: Cause) -> list[str]:
        """The addresses that a group may send some of the traffic to for that cause."""
        return [
            address
            for grant in self._grants
            if grant.cause is cause and group_id in grant.sources
            for address in grant.destination_addresses
        ]

    def rule(self, source_id: str | None, parts: Sequence[Part]) -> Answer:
        """``source_id`` is the group that dials, unless the outside does."""
        reasons: list[str] = []
        missing: list[Traffic] = []
        for part in parts:
            opened: list[Traffic] = []
            for grant in self._grants:
                if lines := self._applying(grant, source_id, part):
                    opened += grant.traffic
                    reasons += lines
            missing += traffic.minus([self._asked], opened)
        reasons = list(dict.fromkeys(reasons))[:MOST_REASONS]
        if not reasons:
            pairs = [pair for part in parts for pair in part.pairs]
            return Answer.denied(self._reasons.nearest_miss(pairs))
        if not missing:
            return Answer(Verdict.ALLOWED, reasons)
        rest = ", ".join(map(str, traffic.simplify(missing))).replace("any", "the rest")
        where = " for every address" if len(parts) > 1 else ""
        return Answer(Verdict.PARTLY, [*reasons, f"nothing allows {rest}{where}"])

    def _applying(self, grant: Grant, source_id: str | None, part: Part) -> list[str]:
        """In what way a grant applies to this part, or nothing if it does not."""
        if grant.cause in _SERVERS:
            return [
                f"{address} is {_SERVERS[grant.cause]}"
                for address in grant.destination_addresses
                if address in part.dialled and source_id in grant.sources
            ]
        sources, destinations = set(grant.sources), set(grant.destinations)
        return [
            line
            for source, destination in part.pairs
            if source in sources and destination in destinations
            for line in self._reasons.allowing(grant, source, destination)
        ]
