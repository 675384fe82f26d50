"""Limits failed logins, within one process."""

import collections
import threading
import time

import falcon

WINDOW_SECONDS = 60
MOST_FOR_A_USER = 5
MOST_FOR_AN_ADDRESS = 30


class Throttle:
    """Counts by the client's address, so that a stranger cannot lock a user out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._attempts: collections.deque[tuple[float, str, str]] = collections.deque()

    def begin(self, address: str, user: str) -> tuple[float, str, str]:
        """It counts as failed until it is forgiven, however many run at once."""
        attempt = time.monotonic(), address, user
        with self._lock:
            while self._attempts and self._attempts[0][0] < attempt[0] - WINDOW_SECONDS:
                self._attempts.popleft()
            users = [one[2] for one in self._attempts if one[1] == address]
            if (
                len(users) >= MOST_FOR_AN_ADDRESS
                or users.count(user) >= MOST_FOR_A_USER
            ):
                raise falcon.HTTPTooManyRequests(
                    description=f"too many failed logins; wait {WINDOW_SECONDS} s",
                    retry_after=WINDOW_SECONDS,
                )
            self._attempts.append(attempt)
        return attempt

    def forgive(self, attempt: tuple[float, str, str]) -> None:
        with self._lock:
            if attempt in self._attempts:
                self._attempts.remove(attempt)
