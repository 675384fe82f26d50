"""Asks ``why`` about many denied flows, reading each resource only once."""

import functools
from collections.abc import Collection

from gbp_lite.model.flows import Endpoint, Fate, Flow
from gbp_lite.model.remembering import Remembering
from gbp_lite.model.schema import Lookup
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach.ends import End
from gbp_lite.reach.verdicts import Verdict
from gbp_lite.reach.visibility import Viewer
from gbp_lite.reach.why import why
from gbp_lite.topology import Cause


class Misses:
    """It answers by today's rules, for the groups that the ends were in."""

    def __init__(
        self, lookup: Lookup, viewer: Viewer, without: Collection[Cause]
    ) -> None:
        self._lookup = Remembering(lookup)
        self._viewer = viewer
        self._without = {*without, Cause.AUDIT}
        self._ask = functools.cache(self._answer)

    def nearest(self, flow: Flow) -> str:
        """What comes closest to allowing it."""
        if miss := self._ask(_end(flow.source), _end(flow.destination), flow.traffic):
            return miss
        if flow.fate is Fate.AUDITED:
            return "the rules allow it now"
        return "the rules allow it now; they did not then, or an end was not attached"

    def _answer(self, source: End, destination: End, traffic: Traffic) -> str | None:
        for id in filter(None, (source.group_id, destination.group_id)):
            if not self._lookup.list("policy_target_group", {"id": [id]}, ["id"]):
                return "one of its groups has been deleted since"
        if traffic.ports == (0, 0):
            return "no rule can name port 0"
        answer = why(
            self._lookup,
            source,
            destination,
            traffic,
            viewer=self._viewer,
            without=self._without,
        )
        if answer.verdict is Verdict.ALLOWED:
            return None
        return answer.reasons[-1 if answer.verdict is Verdict.PARTLY else 0]


def _end(end: Endpoint) -> End:
    return End("", end.group_id) if end.group_id else End.at(end.address)
