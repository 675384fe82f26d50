"""The threads that run deliverers, so that no caller is stuck in a hook."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core.delivery.deliverer import Deliverer

LOG = log.getLogger(__name__)

_LONGEST_SLEEP_SECONDS = 1.0
_AFTER_ERROR_SECONDS = 1.0
# A thread that hangs in a hook cannot be ended, only left behind.
_MOST_THREADS = 32


class Delivering(threading.local):
    """Whether this thread is in a driver's call, and so must not wait for one."""

    is_set = False

    @contextlib.contextmanager
    def during(self) -> Iterator[None]:
        """Count this thread as delivering until the block ends."""
        before, self.is_set = self.is_set, True
        try:
            yield
        finally:
            self.is_set = before


class Worker:
    """Runs one driver's deliverer, for as long as anything is pending."""

    def __init__(
        self,
        name: str,
        new_deliverer: Callable[[], Deliverer],
        moved: Callable[[], None],
        delivering: Delivering,
    ) -> None:
        self._name = name
        self._new_deliverer = new_deliverer
        self._moved = moved
        self._delivering = delivering
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._deliverer: Deliverer | None = None
        self._threads: list[threading.Thread] = []
        self._closed = False

    def nudge(self) -> None:
        """Cut short its sleep, if it is running."""
        self._woken.set()

    def wake(self) -> None:
        """See that it runs, replacing a deliverer that hangs."""
        with self._lock:
            self._woken.set()
            if self._closed or (self._deliverer and not self._deliverer.overdue):
                return
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if self._deliverer:
                if len(self._threads) >= _MOST_THREADS:
                    return
                LOG.warning("Driver %r hangs; delivering from a new thread", self._name)
                self._deliverer.abandon(self._threads[-1])
            self._deliverer = self._new_deliverer()
            thread = threading.Thread(
                target=self._run,
                args=[self._deliverer],
                name=f"gbp-lite-{self._name}",
                daemon=True,
            )
            self._threads.append(thread)
            thread.start()

    def _run(self, deliverer: Deliverer) -> None:
        self._delivering.is_set = True
        try:
            while not deliverer.stop.is_set():
                self._woken.clear()
                delay = self._step(deliverer)
                if delay is not None:
                    self._woken.wait(min(delay, _LONGEST_SLEEP_SECONDS))
                    continue
                with self._lock:
                    if not self._woken.is_set():
                        self._retire(deliverer)
        finally:
            with self._lock:
                self._retire(deliverer)

    def _retire(self, deliverer: Deliverer) -> None:
        deliverer.stop.set()
        if self._deliverer is deliverer:
            self._deliverer = None

    def _step(self, deliverer: Deliverer) -> float | None:
        try:
            delay = deliverer.look()
            if delay == 0:
                for _ in deliverer.deliver():
                    self._moved()
        except exceptions.GroupPolicyError as error:
            LOG.warning("Delivery to driver %r pauses: %s", self._name, error)
            deliverer.stop.wait(_AFTER_ERROR_SECONDS)
            return 0
        return delay

    def close(self) -> None:
        """Tell it to stop for good, without waiting."""
        with self._lock:
            self._closed = True
            if self._deliverer:
                self._deliverer.stop.set()
            self._woken.set()

    def join(self, deadline: float) -> None:
        """Wait for its threads until ``deadline``, by ``time.monotonic``."""
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))
