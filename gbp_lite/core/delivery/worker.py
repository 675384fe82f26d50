"""The thread that runs a driver's deliverer, so that no caller is stuck in it."""

import math
import threading
import time
from collections.abc import Callable, Sequence

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.delivery.claim import Setting
from gbp_lite.core.delivery.deliverer import Deliverer

LOG = log.getLogger(__name__)

_LONGEST_SLEEP_SECONDS = 1.0
_AFTER_ERROR_SECONDS = 1.0


class Worker:
    """Its thread lasts for as long as anything is pending.

    :param moved: is called after each job.
    """

    def __init__(
        self,
        driver: LoadedDriver,
        chain: Sequence[str],
        setting: Setting,
        moved: Callable[[], None],
    ) -> None:
        self.deliverer = Deliverer(driver, chain, setting, self.wake)
        self._name = driver.name
        self._moved = moved
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._thread: threading.Thread | None = None

    def nudge(self) -> None:
        """Cut short its sleep, if it is running."""
        self._woken.set()

    def wake(self) -> None:
        """See that it runs."""
        with self._lock:
            self._woken.set()
            is_running = self._thread and self._thread.is_alive()
            if not (is_running or self.deliverer.stop.is_set()):
                self._thread = threading.Thread(
                    target=self._run, name=f"gbp-lite-{self._name}", daemon=True
                )
                self._thread.start()

    def _run(self) -> None:
        while not self.deliverer.stop.is_set():
            self._woken.clear()
            delay = self._step()
            if delay < math.inf:
                self._woken.wait(min(delay, _LONGEST_SLEEP_SECONDS))
                continue
            with self._lock:
                if not self._woken.is_set():
                    self._thread = None
                    return

    def _step(self) -> float:
        try:
            delay = self.deliverer.look()
            if delay == 0:
                for _ in self.deliverer.deliver():
                    self._moved()
        except exceptions.GroupPolicyError as error:
            LOG.warning("Delivery to driver %r pauses: %s", self._name, error)
            self.deliverer.stop.wait(_AFTER_ERROR_SECONDS)
            return 0
        return delay

    def close(self) -> None:
        """Tell it to stop for good, without waiting."""
        self.deliverer.stop.set()
        self._woken.set()

    def join(self, deadline: float) -> None:
        """Wait for its thread until ``deadline``, by ``time.monotonic``."""
        if thread := self._thread:
            thread.join(max(deadline - time.monotonic(), 0))
