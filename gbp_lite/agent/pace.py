"""Lets the agent's other threads wait for its loop, without asking the database."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Mapping

from gbp_lite.agent.keeper import Keeper

#: Whether the wait is over, given the keepers by L3 policy.
Condition = Callable[[Mapping[str, Keeper]], bool]


@dataclasses.dataclass(eq=False)
class _Wait:
    condition: Condition
    is_over: threading.Event = dataclasses.field(default_factory=threading.Event)


class Pace:
    """The loop tests conditions between two steps, so they see no half state."""

    def __init__(self) -> None:
        self._bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._lock = threading.Lock()
        self._waits: set[_Wait] = set()
        self._is_closed = False

    def fileno(self) -> int:
        """Readable from a new wait until ``hear``."""
        return self._bell

    def close(self) -> None:
        """No later wait succeeds."""
        with self._lock:
            self._is_closed = True
            os.close(self._bell)

    def until(self, condition: Condition, seconds: float) -> bool:
        """Wake the loop, and return whether the condition held within that time."""
        wait = _Wait(condition)
        with self._lock:
            if self._is_closed:
                return False
            self._waits.add(wait)
            os.eventfd_write(self._bell, 1)
        try:
            return wait.is_over.wait(seconds)
        finally:
            with self._lock:
                self._waits.remove(wait)

    def hear(self) -> None:
        """For the loop, before it looks for news."""
        with contextlib.suppress(BlockingIOError):
            os.eventfd_read(self._bell)

    def answer(self, keepers: Mapping[str, Keeper]) -> None:
        """For the loop, after each step."""
        with self._lock:
            waits = list(self._waits)
        for wait in waits:
            if not wait.is_over.is_set() and wait.condition(keepers):
                wait.is_over.set()
