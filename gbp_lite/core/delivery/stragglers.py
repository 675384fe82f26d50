"""Remembers the calls to one driver that outlasted their claim, in this process."""

import collections
import threading
from collections.abc import Mapping

from gbp_lite.core.contexts import DriverData

# A call that hangs is repeated at once. Only the next time is its change blamed.
_CHANCES = 2


class Stragglers:
    """So that a slow call counts in the end, and a hung one holds up no others."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # All by change id.
        self._threads: dict[int, list[threading.Thread]] = collections.defaultdict(list)
        self._fresh: set[int] = set()
        self._taken: dict[int, DriverData] = {}

    def leave_behind(self, change_id: int, thread: threading.Thread) -> None:
        """Note that ``thread`` was given up on during its call for a change."""
        with self._lock:
            self._threads[change_id].append(thread)
            self._fresh.add(change_id)

    def finish_late(self, taken: Mapping[int, DriverData]) -> None:
        """Keep, by change id, the data of calls that succeeded without the claim."""
        with self._lock:
            self._taken.update(taken)

    def late_result(self, change_id: int) -> DriverData | None:
        """The data that a late call left, if the driver has taken the change."""
        with self._lock:
            return self._taken.get(change_id)

    def must_wait(self, change_id: int) -> bool:
        """Whether to hold the change back instead of calling the driver again."""
        with self._lock:
            threads = self._threads.get(change_id, [])
            just_hung = change_id in self._fresh
            self._fresh.discard(change_id)
        hanging = [thread for thread in threads if just_hung or thread.is_alive()]
        return len(hanging) >= _CHANCES

    def clear(self) -> None:
        """Forget every call. For when the driver has nothing pending."""
        with self._lock:
            for known in (self._threads, self._fresh, self._taken):
                known.clear()
