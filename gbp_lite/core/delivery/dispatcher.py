"""What callers ask of delivery: start it, wait for it, and see how it stands."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from gbp_lite import exceptions
from gbp_lite.core.chain import Chain, LoadedDriver
from gbp_lite.core.delivery import joining, statuses
from gbp_lite.core.delivery.check import Check
from gbp_lite.core.delivery.claim import POLL_SECONDS, Setting
from gbp_lite.core.delivery.statuses import DriverStatus, Refusal
from gbp_lite.core.delivery.worker import Worker
from gbp_lite.db import cursors, driver_data, held
from gbp_lite.model.text import quote

#: Is called again and again during a wait, with the drivers that it is for.
Waiting = Callable[[list[DriverStatus]], None]

_CLOSING_SECONDS = 2.0


class Dispatcher:
    """Has a worker for each driver that takes changes after the commit."""

    def __init__(self, chain: Chain, setting: Setting) -> None:
        self.drivers = [driver.name for driver in chain.postcommit]
        self.wait_seconds: float = setting.options.postcommit_wait
        self._chain = chain
        self._setting = setting
        self._database = setting.database
        self._joined = not self.drivers
        self._progress = threading.Condition()
        self._moves = 0
        self._workers = {
            driver.name: Worker(driver, self.drivers, setting, self._moved)
            for driver in chain.postcommit
        }

    def _moved(self) -> None:
        with self._progress:
            self._moves += 1
            self._progress.notify_all()
        for worker in self._workers.values():
            worker.nudge()

    def join(self) -> None:
        """Give new drivers their place in the log, ahead of our first write."""
        if not self._joined:
            with self._database.write() as transaction:
                for driver in self._chain.postcommit:
                    joining.join(transaction, driver)
            self._joined = True

    def wake(self) -> None:
        """Set every driver's worker going, without waiting for it."""
        for worker in self._workers.values():
            worker.wake()

    def tend(self) -> None:
        """Like ``wake``, and make full checks on a timer from now on.

        A long-running process calls it every second or so.
        """
        for worker in self._workers.values():
            worker.deliverer.keeps_checking = True
        self.wake()

    def _polls(self) -> Iterator[None]:
        """Pauses until a local worker moves, or another process may have."""
        while True:
            self.wake()
            with self._progress:
                moves = self._moves
            yield
            with self._progress:
                if moves == self._moves:
                    self._progress.wait(POLL_SECONDS)

    def wait(self, changes: range, deadline: float) -> list[Refusal]:
        """Wait until every driver has had a first go at these changes."""
        if not (self.drivers and changes):
            return []
        if self._setting.calling.is_set or not self.wait_seconds:
            self.wake()
            return []
        refusals: list[Refusal] = []
        # The change is stored, so a database failure now is not the caller's.
        with contextlib.suppress(exceptions.DatabaseError):
            for _ in self._polls():
                with self._database.read() as transaction:
                    known = cursors.read(transaction)
                    behind = any(
                        name not in known or known[name].position < changes[-1]
                        for name in self.drivers
                    )
                    if behind and time.monotonic() < deadline:
                        continue
                    for driver in self.drivers:
                        refusals += statuses.refusals(transaction, driver, changes)
                    break
        return refusals

    def statuses(self) -> list[DriverStatus]:
        """How each driver stands at one moment, in chain order."""
        with self._database.read() as transaction:
            return statuses.of_drivers(transaction, self.drivers)

    def statuses_in(self, project_id: str) -> list[DriverStatus]:
        """How each driver stands with one project's changes alone."""
        self.join()
        with self._database.read() as transaction:
            known = cursors.read(transaction)
            return [
                statuses.in_project(transaction, driver, known[driver], project_id)
                for driver in self.drivers
            ]

    def settle(
        self, patience: float | None = None, waiting: Waiting | None = None
    ) -> list[DriverStatus]:
        """Wait until all that is pending has been tried.

        It gives up once no driver has been at work for ``patience`` seconds, by
        default a caller's wait, or none has got further in the time that one job
        may take.
        """
        options, clock = self._setting.options, self._database.clock
        patience = self.wait_seconds if patience is None else patience
        longest = options.delivery_timeout + options.delivery_lease
        before = None
        moved_at = busy_at = clock.monotonic()
        for _ in self._polls():
            at_work = {
                name
                for name, worker in self._workers.items()
                if worker.deliverer.is_at_work
            }
            found, now = self.statuses(), clock.monotonic()
            # A job of ours that somebody else has made needless is about to be late.
            late = {status.driver for status in found if not status.backlog} & at_work
            pending = [
                status for status in found if status.untried or status.driver in late
            ]
            counts = [(status.backlog, status.untried) for status in found]
            if counts != before:
                before, moved_at, busy_at = counts, now, now
            elif late or any(status.is_claimed for status in pending):
                busy_at = now
            if not pending or now - busy_at >= patience or now - moved_at > longest:
                break
            if waiting:
                waiting(pending)
        return found

    def sync(self, waiting: Waiting | None = None) -> list[DriverStatus]:
        """Try everything now, outwaiting a dead deliverer's claim."""
        patience = 2 * self._setting.options.delivery_lease + 2
        was_under_way = self.cancel_back_off()
        found = self.settle(patience, waiting)
        # An attempt from before this call may have met a backend that is back by now.
        if (
            was_under_way
            and any(status.backlog for status in found)
            and not any(status.untried for status in found)
        ):
            self.cancel_back_off()
            found = self.settle(patience, waiting)
        return found

    def cancel_back_off(self) -> bool:
        """True if an attempt is under way, whose failure would back off anew."""
        if not self.drivers:
            return False
        with self._database.write() as transaction:
            for driver in self.drivers:
                held.cancel_back_off(transaction, driver)
                cursors.update(transaction, driver, repair_at=held.AT_ONCE)
            known = cursors.read(transaction)
        return any(
            cursor.claim for name, cursor in known.items() if name in self.drivers
        )

    def retire(self, driver: str) -> None:
        """Forget a driver that has left the chain, with all that is held for it."""
        if driver in self.drivers:
            raise exceptions.Conflict(
                f"driver {quote(driver)} is in policy_drivers; take it out first"
            )
        with self._database.write() as transaction:
            if driver not in cursors.read(transaction):
                raise exceptions.GbpResourceNotFound(
                    f"no driver {quote(driver)} has taken changes from this database"
                )
            held.drop_all(transaction, driver)
            cursors.retire(transaction, driver)
            driver_data.forget_the_gone(transaction, driver)

    def audit(self, driver: LoadedDriver, repair: bool) -> Check:
        """A full check, under the driver's claim if changes are delivered to it."""
        if driver.name in self._workers:
            return self._workers[driver.name].deliverer.audit(repair)
        check = Check(driver, self._setting, repair)
        check.run()
        if isinstance(check.error, KeyboardInterrupt):
            raise check.error
        if check.records.edits():
            with self._database.write() as transaction:
                check.records.save(transaction)
        if check.error:
            with self._database.read() as transaction:
                check.name_resources(transaction)
        return check

    def forget_check(self, driver: str) -> None:
        """Drop the last check of a driver that has lost its ``audit``.

        No later check could ever replace it.
        """
        if driver not in self.drivers:
            return
        with self._database.read() as transaction:
            cursor = cursors.read(transaction).get(driver)
        if cursor and cursor.last_check:
            with self._database.write() as transaction:
                cursors.update(transaction, driver, last_check=None)

    def close(self) -> None:
        """Stop the workers, and wait briefly for the calls under way."""
        for worker in self._workers.values():
            worker.close()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for worker in self._workers.values():
            worker.join(deadline)
