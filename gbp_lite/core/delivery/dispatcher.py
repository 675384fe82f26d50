"""What callers ask of delivery: start it, wait for it, and see how it stands."""

import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Iterator
from typing import Any

from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.core.chain import Chain, LoadedDriver
from gbp_lite.core.contexts import Operations
from gbp_lite.core.delivery import joining, workers
from gbp_lite.core.delivery.deliverer import POLL_SECONDS, Deliverer, run_audit
from gbp_lite.core.delivery.stragglers import Stragglers
from gbp_lite.db import changelog, cursors
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Database, Transaction
from gbp_lite.db.store import Store
from gbp_lite.model import kinds

_CLOSING_SECONDS = 2.0
# A driver that renders what is stored may do much of a backlog in its first batch.
_CHANGES_FOR_A_WAIT = 5000


@dataclasses.dataclass(frozen=True)
class Refusal:
    """A change that a driver has turned down so far."""

    driver: str
    change: Change
    failed: bool
    message: str

    def __str__(self) -> str:
        resource = kinds.KINDS[self.change.kind].describe(self.change.current)
        return f"{resource}: {self.message}"


@dataclasses.dataclass(frozen=True)
class DriverStatus:
    """How one driver stands. ``untried`` is the part of ``backlog`` due at once."""

    driver: str
    backlog: int
    untried: int
    refusals: list[Refusal]
    oldest: Change | None = None

    def problems(self, most: int) -> list[str]:
        """Up to ``most`` lines on why it is behind. Assumes that it is."""
        if self.refusals:
            return [str(refusal) for refusal in self.refusals[:most]]
        driver = f"driver {self.driver!r}"
        if self.oldest:
            silence = f"{driver} has not answered"
            return [str(Refusal(self.driver, self.oldest, False, silence))]
        return [f"{driver} has yet to catch up; `gbp-lite audit` may show why"]


class Dispatcher:
    """Has a worker for each driver that takes changes after the commit."""

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        chain: Chain,
        database: Database,
        operations: Operations,
    ) -> None:
        self.drivers = [driver.name for driver in chain.postcommit]
        self.wait_seconds: float = conf.group_policy.postcommit_wait
        self._lease: float = conf.group_policy.delivery_lease
        self._database = database
        self._operations = operations
        self._joined = not self.drivers
        self._progress = threading.Condition()
        self._moves = 0
        self._delivering = workers.Delivering()
        self._workers = [
            workers.Worker(
                driver.name,
                functools.partial(self._deliverer, driver, Stragglers()),
                self._moved,
                self._delivering,
            )
            for driver in chain.postcommit
        ]

    def _deliverer(self, driver: LoadedDriver, stragglers: Stragglers) -> Deliverer:
        return Deliverer(
            driver,
            self.drivers,
            self._database,
            self._operations,
            self._lease,
            stragglers,
        )

    def _moved(self) -> None:
        with self._progress:
            self._moves += 1
            self._progress.notify_all()
        for worker in self._workers:
            worker.nudge()

    def join(self) -> None:
        """Give new drivers their place in the log, ahead of our first write."""
        if not self._joined:
            with self._database.write() as transaction:
                for driver in self.drivers:
                    joining.join(transaction, driver)
            self._joined = True

    def wake(self) -> None:
        """Set every driver's worker going, without waiting for it."""
        for worker in self._workers:
            worker.wake()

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
        if self._delivering.is_set or not self.wait_seconds:
            self.wake()
            return []
        refusals: list[Refusal] = []
        # The change is stored, so a database failure now is not the caller's.
        with contextlib.suppress(exceptions.DatabaseError):
            for _ in self._polls():
                with self._database.read() as transaction:
                    known = cursors.read(transaction)
                    behind = any(
                        known[name].position < changes[-1] for name in self.drivers
                    )
                    if behind and time.monotonic() < deadline:
                        continue
                    for driver in self.drivers:
                        refusals += _refusals(transaction, driver, changes)
                    break
        return refusals

    def statuses(self) -> list[DriverStatus]:
        """How each driver stands at one moment, in chain order."""
        with self._database.read() as transaction:
            known = cursors.read(transaction)
            return [
                self._status(transaction, known.get(name), name)
                for name in self.drivers
            ]

    def _status(
        self, transaction: Transaction, cursor: Any, driver: str
    ) -> DriverStatus:
        if cursor is None or cursor.position < transaction.trimmed_to:
            store = Store(transaction)
            waiting = sum(store.count(kind, {}) for kind in kinds.KINDS.values())
            return DriverStatus(driver, waiting, waiting, [])
        unread = transaction.last_change - cursor.position
        held = cursors.count(transaction, driver)
        repair = int(cursor.needs_repair and not held)
        untried = cursors.count(transaction, driver, untried=True)
        refusals = _refusals(transaction, driver, None)
        upcoming = cursors.due(transaction, driver, 1)
        if not upcoming:
            upcoming = changelog.read(transaction, cursor.position, 1)
        return DriverStatus(
            driver,
            backlog=unread + held + repair,
            untried=unread + untried + repair,
            refusals=refusals,
            oldest=upcoming[0] if upcoming else None,
        )

    def statuses_in(self, project_id: str) -> list[DriverStatus]:
        """How each driver stands with one project's changes alone."""
        self.join()
        statuses = []
        with self._database.read() as transaction:
            known = cursors.read(transaction)
            for driver in self.drivers:
                unread = changelog.count(
                    transaction, known[driver].position, project_id
                )
                held = cursors.of_project(transaction, driver, project_id)
                refusals = [_refusal(driver, row) for row in held if row.attempts]
                statuses.append(
                    DriverStatus(driver, unread + len(held), unread, refusals)
                )
        return statuses

    def settle(self, patience: float | None = None) -> list[DriverStatus]:
        """Wait until all that is pending has been tried, or nothing has moved
        for ``patience`` seconds: by default a caller's wait, scaled to the backlog."""
        if patience is None:
            most = max((status.backlog for status in self.statuses()), default=0)
            patience = self.wait_seconds * (1 + most / _CHANGES_FOR_A_WAIT)
        before, since = None, time.monotonic()
        for _ in self._polls():
            statuses = self.statuses()
            untried = [(status.backlog, status.untried) for status in statuses]
            if untried != before:
                before, since = untried, time.monotonic()
            if (
                not any(status.untried for status in statuses)
                or time.monotonic() - since >= patience
            ):
                break
        return statuses

    def sync(self) -> list[DriverStatus]:
        """Try everything now, outwaiting a dead deliverer's claim."""
        patience = 2 * self._lease + 2
        was_under_way = self.cancel_back_off()
        statuses = self.settle(patience)
        # An attempt from before this call may have met a backend that is back by now.
        if (
            was_under_way
            and any(status.backlog for status in statuses)
            and not any(status.untried for status in statuses)
        ):
            self.cancel_back_off()
            statuses = self.settle(patience)
        return statuses

    def cancel_back_off(self) -> bool:
        """True if an attempt is under way, whose failure would back off anew."""
        if not self.drivers:
            return False
        self.join()
        with self._database.write() as transaction:
            for driver in self.drivers:
                cursors.cancel_back_off(transaction, driver)
            known = cursors.read(transaction)
        return any(known[driver].claim for driver in self.drivers)

    def audit(self, driver: LoadedDriver, repair: bool) -> list[str]:
        """A driver's findings, under its claim if changes are delivered to it."""
        if driver.name not in self.drivers:
            return run_audit(driver, self._operations, repair)
        self.join()
        with self._delivering.during():
            return self._deliverer(driver, Stragglers()).audit(repair)

    def close(self) -> None:
        """Stop the workers, and wait briefly for the calls under way."""
        for worker in self._workers:
            worker.close()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for worker in self._workers:
            worker.join(deadline)


def _refusals(
    transaction: Transaction, driver: str, among: range | None
) -> list[Refusal]:
    rows = cursors.attempted(transaction, driver, among)
    return [_refusal(driver, row) for row in rows]


def _refusal(driver: str, row: Any) -> Refusal:
    return Refusal(driver, Change.from_row(row), row.failed, row.message)
