"""Marks the lines of a plan that close traffic which is in use."""

import collections
from collections.abc import Mapping

from gbp_lite.model import durations, traffic
from gbp_lite.model.flows import Total
from gbp_lite.model.traffic import Traffic
from gbp_lite.plugin import Cut


class Marks:
    """Remembers which of the traffic no line has been marked for."""

    def __init__(self, in_use: Mapping[Cut, Total], now: float) -> None:
        self._in_use = in_use
        self._now = now
        self._left = dict.fromkeys(in_use)
        self._by_pair = collections.defaultdict(list)
        for cut in in_use:
            self._by_pair[cut.source, cut.destination].append(cut)

    def take(self, source: str, destination: str, closed: Traffic) -> str:
        """Such as " (used 3 minutes ago)", or nothing."""
        of_pair = self._by_pair.get((source, destination), ())
        found = [cut for cut in of_pair if traffic.overlap(cut.traffic, closed)]
        for cut in found:
            self._left.pop(cut, None)
        return self._mark(found[0]) if found else ""

    def rest(self) -> list[tuple[str, str, str]]:
        """The source, the destination and the marked traffic of what is left."""
        return [
            (cut.source, cut.destination, f"{cut.traffic}{self._mark(cut)}")
            for cut in self._left
        ]

    def _mark(self, cut: Cut) -> str:
        ago = durations.spelt(self._now - self._in_use[cut].last_at)
        return (
            f" (used {ago} ago)" if cut.is_needed else f" (sent {ago} ago, unanswered)"
        )
