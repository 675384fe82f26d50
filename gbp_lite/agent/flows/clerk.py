"""Names and stores flows in a thread of its own, so that no change waits for that."""

import collections
import threading
import time

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent.flows.naming import Haul
from gbp_lite.core.agent_service import AgentService, Retention
from gbp_lite.model.flows import Tally

LOG = log.getLogger(__name__)

_PAUSE_SECONDS = 0.5
# With no traffic, there is only the length of the watch to store, and what has expired.
_LONGEST_IDLE_SECONDS = 60
_CLOSING_SECONDS = 5


class Clerk:
    """What the database does not take stays in memory, up to a limit."""

    def __init__(self, service: AgentService) -> None:
        options = service.conf.agent
        self._retention = Retention(options.flow_days, options.most_flows)
        self._service = service
        self._hauls: collections.deque[Haul] = collections.deque()
        self._tally = Tally()
        self._began = self._stored_at = self._rested_at = time.monotonic()
        self._is_failing = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="flows", daemon=True)
        self._thread.start()

    def take(self, haul: Haul) -> None:
        """Returns at once."""
        self._hauls.append(haul)

    def close(self) -> None:
        """Store what is left, unless that takes long."""
        self._closed.set()
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closed.wait(_PAUSE_SECONDS)
            try:
                while self._hauls:
                    self._hauls.popleft().add_to(self._tally)
                if is_last or self._is_due():
                    self._store()
            except Exception:
                # Whatever it is, later flows must be recorded.
                LOG.exception("Some flows could not be recorded")
                self._tally = Tally()

    def _is_due(self) -> bool:
        now = time.monotonic()
        if now < self._rested_at:
            return False
        # So the stored watch is never much shorter than the true one.
        patience = min((now - self._began) / 4, _LONGEST_IDLE_SECONDS)
        tally = self._tally
        return bool(tally.flows or tally.losses) or now - self._stored_at > patience

    def _store(self) -> None:
        self._stored_at, busy_since = time.monotonic(), time.thread_time()
        try:
            self._service.record_flows(self._tally, self._retention)
        except exceptions.DatabaseError as error:
            if not self._is_failing:
                LOG.warning("Keeping flows in memory for now: %s", error)
            self._is_failing = True
        else:
            self._is_failing, self._tally = False, Tally()
        # However many flows there are, the loop and the writers get most of the time.
        self._rested_at = time.monotonic() + 2 * (time.thread_time() - busy_since)
