"""Keeps the agent's report in the database true, and answers requests for one."""

import socket
from collections.abc import Mapping
from typing import NamedTuple

from gbp_lite.core.agent_service import STARTING, AgentService, News


class _Said(NamedTuple):
    position: int
    errors: dict[str, str]
    answered: int


class Reporter:
    """Call ``begin`` before loading everything, and ``hear`` with all news."""

    def __init__(self, service: AgentService) -> None:
        #: The number of the latest request that it has heard of.
        self.asked = 0
        #: Whether somebody waits for a full pass that began after the request.
        self.owes_check = False
        self._service = service
        self._host = socket.gethostname()
        self._said = _Said(STARTING, {}, 0)
        self._file: object = None

    def begin(self) -> None:
        """Withdraw the last report, as the host may differ from it by now."""
        self.asked, self.owes_check, self._file = 0, False, None
        last = self._service.last_report()
        self._say(_Said(STARTING, {}, last.answered if last else 0))

    def is_replaced(self, news: News) -> bool:
        """Whether this is not the database that was reported to, as after a restore."""
        if self._file not in (None, news.file):
            return True
        return news.report is None or news.report.position != self._said.position

    def hear(self, news: News) -> bool:
        """Returns whether there is a new request."""
        self._file, report = news.file, news.report
        if report is None or report.asked == self.asked:
            return False
        self.owes_check |= report.check_asked > max(self.asked, report.answered)
        self.asked = report.asked
        return True

    def end_check(self) -> None:
        """A full pass has ended."""
        self._service.note_check()
        self.owes_check = False

    def report(self, position: int, errors: Mapping[str, str]) -> None:
        """Write it, if it is news. ``errors`` is by L3 policy."""
        answered = self._said.answered if self.owes_check else self.asked
        said = _Said(position, dict(errors), answered)
        if said != self._said:
            self._say(said)

    def _say(self, said: _Said) -> None:
        self._service.report(self._host, *said)
        self._said = said
