"""Spaces out the attempts at something that keeps failing."""

import time


def delay(failures: int, *, first: float = 1.0, longest: float = 60.0) -> float:
    """The seconds to wait, given how many attempts had failed before the last."""
    # The bound keeps a long outage from overflowing the float.
    return min(first * 2.0 ** min(failures, 32), longest)


class BackOff:
    """Counts the failures of one thing, by this process's clock."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the failures so far."""
        self._failures = 0
        self.due_at = 0.0

    def fail(self) -> None:
        """Put off the next attempt, for longer than the last time."""
        self.due_at = time.monotonic() + delay(self._failures)
        self._failures += 1

    @property
    def is_due(self) -> bool:
        """Whether it is time to try again."""
        return time.monotonic() >= self.due_at
