"""Holds what a backend would do with packets against what ``why`` says."""

import itertools
from collections.abc import Callable, Collection, Iterator

from gbp_lite.core.service import Service
from gbp_lite.model.traffic import Traffic
from gbp_lite.testing import packets
from gbp_lite.testing.packets import Packet, Pair

_MOST_FAULTS = 5


class Examiner:
    """:param kinds: the traffic to ask about, for each pair of hosts."""

    def __init__(
        self, passes: Callable[[Packet], bool | None], kinds: Collection[Traffic]
    ) -> None:
        #: The verdicts of ``why`` on the packets for which the backend had an answer.
        self.verdicts_checked: set[bool] = set()
        self._passes = passes
        self._kinds = kinds
        self._oracle = packets.Oracle()
        self._asked: set[object] = set()
        self._once_allowed: dict[Packet, Pair] = {}

    def look(self, service: Service) -> dict[str, list[Pair]]:
        """Note what is allowed now, as it must not outlive its L3 policy."""
        found = self._oracle.pairs(service)
        for pairs in found.values():
            for pair in pairs:
                if pair.allowed and pair.key not in self._asked:
                    self._once_allowed |= {
                        packet: pair
                        for packet, is_allowed in pair.packets(self._kinds)
                        if is_allowed
                    }
        return found

    def faults(self, service: Service, *, only_new: bool) -> list[str]:
        """A line for each of the first few packets on which the two differ.

        :param only_new: leave out the pairs that are as they were the last time.
        """
        found = self.look(service)
        pairs = [pair for some in found.values() for pair in some]
        due = [pair for pair in pairs if not (only_new and pair.key in self._asked)]
        self._asked = {pair.key for pair in pairs}
        lines = self._differences(service, due, found.keys())
        return list(itertools.islice(lines, _MOST_FAULTS))

    def _differences(
        self, service: Service, pairs: list[Pair], l3_policy_ids: Collection[str]
    ) -> Iterator[str]:
        for pair in pairs:
            for packet, is_allowed in pair.packets(self._kinds):
                if self._differs(packet, is_allowed):
                    does = "drops" if is_allowed else "passes"
                    says = packets.reason(service, pair, packet)
                    yield f"it {does} {_spelt(pair, packet)}, but why says {says}"
        for packet, pair in list(self._once_allowed.items()):
            if packet.l3_policy_id not in l3_policy_ids:
                del self._once_allowed[packet]
                if self._differs(packet, False):
                    yield f"it passes {_spelt(pair, packet)} of a deleted L3 policy"

    def _differs(self, packet: Packet, is_allowed: bool) -> bool:
        passes = self._passes(packet)
        if passes is None:
            return False
        self.verdicts_checked.add(is_allowed)
        return bool(passes) != is_allowed


def _spelt(pair: Pair, packet: Packet) -> str:
    return f"{packet.traffic} from {pair.source} to {pair.destination}"
