"""Spaces out the attempts at something that keeps failing."""

import time

_FIRST_SECONDS = 1.0
_LONGEST_SECONDS = 60.0


class BackOff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._delay = _FIRST_SECONDS
        self._due_at = 0.0

    def fail(self) -> None:
        self._due_at = time.monotonic() + self._delay
        self._delay = min(2 * self._delay, _LONGEST_SECONDS)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at
