"""Delivers one driver's changes, while it holds that driver's claim."""

import contextlib
import math
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import Operations
from gbp_lite.core.delivery import joining
from gbp_lite.core.delivery.backlog import Backlog
from gbp_lite.core.delivery.batch import Batch, driver_context
from gbp_lite.core.delivery.stragglers import Stragglers
from gbp_lite.db import changelog, cursors
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Database, Transaction

POLL_SECONDS = 0.05
_FIRST_BATCH, _LARGEST_BATCH = 100, 1000


class Deliverer:
    """``chain`` names all drivers with postcommit hooks, in order."""

    def __init__(
        self,
        driver: LoadedDriver,
        chain: Sequence[str],
        database: Database,
        operations: Operations,
        lease: float,
        stragglers: Stragglers,
    ) -> None:
        self.stop = threading.Event()
        self._driver = driver
        self._name = driver.name
        self._earlier = chain[: chain.index(driver.name)]
        self._later = chain[chain.index(driver.name) + 1 :]
        self._database = database
        self._operations = operations
        self._lease = lease
        self._token = str(uuid.uuid4())
        self._claimed_at = math.inf
        self._stragglers = stragglers
        self._batch: Batch | None = None
        self._limit = _FIRST_BATCH
        self._retries_next = False
        self._last_moved: dict[str, tuple[int, float]] = {}

    @property
    def overdue(self) -> bool:
        """Whether its claim has run out, so that another may take over."""
        return time.monotonic() - self._claimed_at > self._lease

    def abandon(self, thread: threading.Thread) -> None:
        """Give up on it while ``thread``, which runs it, is stuck in the driver."""
        self.stop.set()
        if self._batch and (change := self._batch.calling):
            self._stragglers.leave_behind(change.id, thread)

    def look(self) -> float | None:
        """Seconds until there may be work: 0 for now, None for nothing pending."""
        with self._database.read() as transaction:
            known = cursors.read(transaction)
            mine = known.get(self._name)
            if mine is None or mine.position < transaction.trimmed_to:
                return 0
            retry_at = cursors.next_retry(transaction, self._name)
            waits = [] if retry_at is None else [max(retry_at - transaction.now, 0)]
            if mine.position < transaction.last_change:
                waits.append(0 if self._fresh(transaction, known, 1) else POLL_SECONDS)
            elif mine.needs_repair and not waits:
                waits.append(0)
            if not waits:
                self._stragglers.clear()
                return None
            return max(
                min(waits), 0 if self._may_claim(transaction, mine) else POLL_SECONDS
            )

    def _may_claim(self, transaction: Transaction, cursor: Any) -> bool:
        return (
            cursor.claim in (None, self._token)
            or cursor.claim_expires <= transaction.now
        )

    def _claim(self, transaction: Transaction, **columns: Any) -> None:
        self._claimed_at = time.monotonic()
        expires = transaction.now + self._lease
        cursors.update(
            transaction, self._name, claim=self._token, claim_expires=expires, **columns
        )

    def _release(self, transaction: Transaction, **columns: Any) -> None:
        cursors.update(transaction, self._name, claim=None, **columns)

    def _is_mine(self, transaction: Transaction) -> bool:
        return bool(cursors.read(transaction)[self._name].claim == self._token)

    def deliver(self) -> Iterator[None]:
        """Deliver all that is due, pausing after each batch is recorded."""
        try:
            yield from self._deliver()
        finally:
            self._claimed_at = math.inf

    def _deliver(self) -> Iterator[None]:
        with self._database.write() as transaction:
            joining.join(transaction, self._name)
            cursor = cursors.read(transaction)[self._name]
            if not self._may_claim(transaction, cursor):
                return
            if cursor.claim:
                # The last deliverer's batch may have been too much for one lease.
                self._limit = 1
            position = cursor.position
            backlog = Backlog(cursors.held(transaction, self._name))
            changes = self._next(transaction, position)
        while changes:
            batch = self._batch = Batch(
                self._driver,
                self._operations,
                self._stragglers,
                backlog,
                position,
                transaction.now,
            )
            batch.run(changes, self._must_stop)
            if batch.needs_flush and self.overdue and not self._renew():
                return
            batch.flush()
            with self._database.write() as transaction:
                if not self._is_mine(transaction):
                    batch.finish_late()
                    return
                if batch.flush_error:
                    backlog = Backlog(cursors.held(transaction, self._name))
                if self._record(transaction, batch, backlog):
                    position = batch.position
                changes = self._next(transaction, position)
            yield
        if cursor.needs_repair and not self.stop.is_set():
            self._repair()

    def _record(self, transaction: Transaction, batch: Batch, backlog: Backlog) -> bool:
        """Also sizes the next batch. False if this one is to be repeated."""
        error = batch.flush_error
        is_outage = isinstance(error, exceptions.RetryLater)
        if error and not is_outage and len(batch.called) > 1:
            # Halve the batch, until the change at fault stands alone.
            self._limit = len(batch.called) // 2
            batch.save_data(transaction)
            return False
        # Twice as much must still fit in one lease.
        if time.monotonic() - batch.began < self._lease * 0.4:
            self._limit = min(self._limit * 2, _LARGEST_BATCH)
        if error:
            batch.fail(backlog, error)
        batch.record(transaction)
        return True

    def _must_stop(self) -> bool:
        # Leaves most of the lease for the last hook and the flush.
        return (
            self.stop.is_set() or time.monotonic() - self._claimed_at > self._lease / 4
        )

    def _renew(self) -> bool:
        with self._database.write() as transaction:
            if mine := self._is_mine(transaction):
                self._claim(transaction)
        return mine

    def _next(self, transaction: Transaction, position: int) -> list[Change]:
        """Move the cursor and pick a batch. The claim is kept only if there is one."""
        changes = self._pick(transaction, position)
        if changes:
            self._claim(transaction, position=position)
        else:
            self._release(transaction, position=position)
        return changes

    def _pick(self, transaction: Transaction, position: int) -> list[Change]:
        if self.stop.is_set():
            return []
        changes: list[Change] = []
        # Retries and first attempts take turns, so that neither starves.
        for _ in range(2):
            self._retries_next = not self._retries_next
            if self._retries_next:
                changes = cursors.due(transaction, self._name, self._limit)
            elif position < transaction.last_change:
                known = cursors.read(transaction)
                fresh = self._fresh(transaction, known, self._limit, position)
                changes = cursors.with_superseded(transaction, self._name, fresh)
            if changes:
                break
        return changes

    def _fresh(
        self,
        transaction: Transaction,
        known: Mapping[str, Any],
        limit: int,
        position: int | None = None,
    ) -> list[Change]:
        """The next changes in the log, as far as chain order lets this driver go."""
        after = known[self._name].position if position is None else position
        changes = changelog.read(transaction, after, limit)
        for index, change in enumerate(changes):
            ahead = self._later if change.operation == "delete" else self._earlier
            for other in ahead:
                reached = known[other].position if other in known else change.id
                if reached < change.id and not self._is_stuck(other, reached):
                    return changes[:index]
        return changes

    def _is_stuck(self, driver: str, position: int) -> bool:
        """A driver that hangs holds the others up for one lease, no longer."""
        last_position, moved_at = self._last_moved.get(driver, (None, 0.0))
        if last_position != position:
            moved_at = time.monotonic()
            self._last_moved[driver] = position, moved_at
        return time.monotonic() - moved_at > self._lease * 1.5

    def _repair(self) -> None:
        with self._database.read() as transaction:
            if cursors.count(transaction, self._name):
                return
        self.audit(repair=True)

    def audit(self, repair: bool) -> list[str]:
        """Run the driver's audit, with no delivery going on beside it."""
        with self._claimed():
            findings = run_audit(self._driver, self._operations, repair)
            if repair:
                with self._database.write() as transaction:
                    cursors.update(transaction, self._name, needs_repair=False)
        return findings

    @contextlib.contextmanager
    def _claimed(self) -> Iterator[None]:
        give_up = time.monotonic() + 2 * self._lease
        while True:
            with self._database.write() as transaction:
                if self._may_claim(transaction, cursors.read(transaction)[self._name]):
                    self._claim(transaction)
                    break
            if time.monotonic() > give_up:
                raise exceptions.RetryLater(
                    f"driver {self._name!r} is busy with a backlog"
                )
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            with self._database.write() as transaction:
                if self._is_mine(transaction):
                    self._release(transaction)


def run_audit(driver: LoadedDriver, operations: Operations, repair: bool) -> list[str]:
    """The driver's findings. Its errors become ``GroupPolicyDriverError``."""
    try:
        found = driver.instance.audit(driver_context(driver, operations), repair) or ()
        return [found] if isinstance(found, str) else [str(line) for line in found]
    except Exception as error:
        raise exceptions.GroupPolicyDriverError(driver.blame("audit", error)) from error
