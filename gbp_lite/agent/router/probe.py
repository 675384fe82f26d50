"""Asks something on an uplink a few times, without ever waiting for the answer."""

import pathlib
import time
from collections.abc import Collection

from gbp_lite.agent import system
from gbp_lite.agent.kernel.packets import PacketSocket
from gbp_lite.agent.router.frames import Question

INTERVAL_SECONDS = 0.05
# After each time of asking. RFC 5227's would keep a new address waiting for 7 s.
_PAUSES = (INTERVAL_SECONDS, INTERVAL_SECONDS, 2 * INTERVAL_SECONDS)


class Probe:
    """Call ``advance`` at ``due_at`` until it ``is_over``, and then ``close``."""

    def __init__(
        self, namespace: pathlib.Path, link: str, questions: Collection[Question]
    ) -> None:
        self.due_at = time.monotonic()
        self.is_over = False
        #: The frames so far that look like answers.
        self.heard: list[bytes] = []
        self._questions = questions
        self._pauses = list(_PAUSES)
        with system.inside(namespace):
            self._sockets = {
                pattern: PacketSocket(link, pattern)
                for pattern in {question.answers for question in questions}
            }

    def close(self) -> None:
        """Stop listening."""
        for listener in self._sockets.values():
            listener.close()

    def advance(self) -> None:
        """Ask again if it is time, and take in what has come."""
        if time.monotonic() >= self.due_at:
            self.is_over = not self._pauses
            if self._pauses:
                for frame, pattern in self._questions:
                    self._sockets[pattern].send(frame)
                self.due_at = time.monotonic() + self._pauses.pop(0)
        for listener in self._sockets.values():
            self.heard += listener.heard()
