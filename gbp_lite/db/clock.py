"""The time by which claims, retries and signs of life are judged."""

import time


class Clock:
    """Real time, which a test can put forward.

    ``Transaction.now`` is the database's own time, put forward by as much.
    """

    def __init__(self) -> None:
        self.ahead = 0.0

    def monotonic(self) -> float:
        """Like ``time.monotonic``, for lengths of time within this process."""
        return time.monotonic() + self.ahead

    def advance(self, seconds: float) -> None:
        """Have that much time pass at once."""
        self.ahead += seconds
