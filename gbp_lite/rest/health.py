"""Asks whether the database answers, without waiting as long as a request would."""

import concurrent.futures
from collections.abc import Callable

from gbp_lite import exceptions

SECONDS = 4


class Health:
    """Pings from one thread of its own, so that a frozen server holds only that."""

    def __init__(self, ping: Callable[[], None]) -> None:
        self._ping = ping
        self._thread = concurrent.futures.ThreadPoolExecutor(max_workers=1)

    def check(self) -> None:
        """Raises ``DatabaseError`` unless the ping succeeds within ``SECONDS``."""
        answer = self._thread.submit(self._ping)
        try:
            answer.result(SECONDS)
        except TimeoutError:
            answer.cancel()
            raise exceptions.DatabaseError(
                f"the database has not answered a health check within {SECONDS} s"
            ) from None

    def close(self) -> None:
        """Let the thread end."""
        self._thread.shutdown(wait=False, cancel_futures=True)
