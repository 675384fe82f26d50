"""Limits failed logins, within one process."""

import collections
import contextlib
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import falcon

WINDOW_SECONDS = 60
MOST_FOR_A_USER = 5
MOST_FOR_AN_ADDRESS = 30


class _Key(NamedTuple):
    address: str
    user: str


class _Failure(NamedTuple):
    time: float
    key: _Key


class Throttle:
    """Counts by the client's address, so that a stranger cannot lock a user out."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._failed: collections.deque[_Failure] = collections.deque()
        self._running: list[_Key] = []

    @contextlib.contextmanager
    def attempt(self, address: str, user: str) -> Iterator[None]:
        """An exception counts as a failure. An attempt waits while those that are
        running could yet reach the limit, so running many at once gains nothing."""
        key = _Key(address, user)
        with self._changed:
            while _at_limit(key, self._failures() + self._running):
                if _at_limit(key, self._failures()):
                    raise falcon.HTTPTooManyRequests(
                        description=f"too many failed logins; wait {WINDOW_SECONDS} s",
                        retry_after=WINDOW_SECONDS,
                    )
                self._changed.wait()
            self._running.append(key)
        failed = True
        try:
            yield
            failed = False
        finally:
            with self._changed:
                self._running.remove(key)
                if failed:
                    self._failed.append(_Failure(time.monotonic(), key))
                self._changed.notify_all()

    def _failures(self) -> list[_Key]:
        while self._failed and self._failed[0].time < time.monotonic() - WINDOW_SECONDS:
            self._failed.popleft()
        return [failure.key for failure in self._failed]


def _at_limit(key: _Key, counted: list[_Key]) -> bool:
    from_there = sum(attempt.address == key.address for attempt in counted)
    return from_there >= MOST_FOR_AN_ADDRESS or counted.count(key) >= MOST_FOR_A_USER
