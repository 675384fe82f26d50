"""Decides what one driver is to do next, and has it done under the claim."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.delivery import joining
from gbp_lite.core.delivery.batch import Batch
from gbp_lite.core.delivery.check import AGAIN_SECONDS, Check, LastCheck
from gbp_lite.core.delivery.claim import POLL_SECONDS, Claim, Setting
from gbp_lite.core.delivery.repairs import LateCalls
from gbp_lite.db import changelog, cursors, held
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)

_LARGEST_BATCH = 1000
_MOST_LOGGED = 20


class Deliverer:
    """``chain`` names all drivers with postcommit hooks, in order."""

    def __init__(
        self,
        driver: LoadedDriver,
        chain: Sequence[str],
        setting: Setting,
        wake: Callable[[], None],
    ) -> None:
        self.stop = threading.Event()
        #: Whether it makes a full check every ``audit_interval``.
        self.keeps_checking = False
        self._driver = driver
        self._name = driver.name
        self._earlier = chain[: chain.index(driver.name)]
        self._later = chain[chain.index(driver.name) + 1 :]
        self._setting = setting
        self._options = setting.options
        self._database = setting.database
        self._late_calls = LateCalls(driver, setting.database, wake)
        self._claim = self._new_claim()
        self._retries_next = False
        self._last_moved: dict[str, tuple[int, float]] = {}

    def _new_claim(self) -> Claim:
        return Claim(self._name, self._setting, self._late_calls.add)

    @property
    def is_at_work(self) -> bool:
        """Whether it has a job under way, even one that has lost its claim."""
        return self._claim.has_job

    def look(self) -> float:
        """Seconds until there may be work: 0 for now, infinity for none at all."""
        self._late_calls.report()
        with self._database.read() as transaction:
            known = cursors.read(transaction)
            mine = known.get(self._name)
            if mine is None or mine.position < transaction.trimmed_to:
                return 0
            retry_at = held.next_retry(transaction, self._name)
            due_at = min(
                self._check_at(mine), math.inf if retry_at is None else retry_at
            )
            wait = max(due_at - transaction.now, 0)
            if mine.late_calls is not None or self._fresh(transaction, known, 1):
                wait = 0
            elif mine.position < transaction.last_change:
                wait = min(wait, POLL_SECONDS)
            is_free = self._claim.is_free(transaction, mine)
            return wait if is_free else max(wait, POLL_SECONDS)

    def _check_at(self, cursor: Any) -> float:
        if cursor.needs_repair:
            return float(cursor.repair_at)
        interval: float = self._options.audit_interval
        if not (self.keeps_checking and interval and self._driver.defines("audit")):
            return math.inf
        last = LastCheck.of(cursor)
        if last is None:
            return 0
        return last.at + (min(interval, AGAIN_SECONDS) if last.problems else interval)

    def deliver(self) -> Iterator[None]:
        """Do all that is due, pausing after each job is recorded."""
        limit = _LARGEST_BATCH
        with self._database.write() as transaction:
            joining.join(transaction, self._driver)
            if not self._claim.is_free(transaction, self._cursor(transaction)):
                return
            job = self._next_job(transaction, limit)
        while job:
            with self._claim.after(job) as transaction:
                if isinstance(job, Batch):
                    limit = self._record(transaction, job, limit)
                else:
                    job.record(transaction)
                    self._log(job)
                job = self._next_job(transaction, limit)
            yield

    def _cursor(self, transaction: Transaction) -> Any:
        return cursors.read(transaction)[self._name]

    def _record(self, transaction: Transaction, batch: Batch, limit: int) -> int:
        """Returns the size of the next batch."""
        if batch.suspects > 1:
            # It is repeated in halves, until the change at fault stands alone.
            batch.records.save(transaction)
            return batch.suspects // 2
        cursor = self._cursor(transaction)
        position = batch.record(transaction, cursor.position)
        cursors.update(transaction, self._name, position=position)
        last = LastCheck.of(cursor)
        if last and not last.has_answered and batch.has_answered:
            # It is alive again. The check's problems stand until another succeeds.
            answered = last._replace(has_answered=True)
            cursors.update(transaction, self._name, last_check=answered._asdict())
        return min(limit * 2, _LARGEST_BATCH)

    def _log(self, check: Check) -> None:
        verb = "repaired" if check.is_repaired else "found"
        for line in [*check.failures, *check.findings][:_MOST_LOGGED]:
            LOG.warning("The check of %r %s: %s", self._name, verb, printable(line))

    def _next_job(self, transaction: Transaction, limit: int) -> Batch | Check | None:
        """The claim is kept only if there is one."""
        job = None if self.stop.is_set() else self._choose(transaction, limit)
        if job:
            self._claim.take(transaction)
        else:
            self._claim.release(transaction)
        return job

    def _choose(self, transaction: Transaction, limit: int) -> Batch | Check | None:
        known = cursors.read(transaction)
        if known[self._name].late_calls is not None:
            self._late_calls.take_up(transaction, known[self._name])
            known = cursors.read(transaction)
        # Retries and first attempts take turns, so that neither starves.
        for _ in range(2):
            self._retries_next = not self._retries_next
            if self._retries_next:
                changes = held.due(transaction, self._name, limit)
            else:
                fresh = self._fresh(transaction, known, limit)
                changes = held.with_superseded(transaction, self._name, fresh)
            if changes:
                return Batch(self._driver, self._setting, transaction, changes)
        cursor = known[self._name]
        if self._check_at(cursor) > transaction.now:
            return None
        repair = cursor.needs_repair or self._options.audit_repair
        return Check(self._driver, self._setting, repair)

    def _fresh(
        self, transaction: Transaction, known: Mapping[str, Any], limit: int
    ) -> list[Change]:
        """The next changes in the log, as far as chain order lets this driver go."""
        position = known[self._name].position
        if position >= transaction.last_change:
            return []
        changes = changelog.read(transaction, position, limit)
        for index, change in enumerate(changes):
            ahead = self._later if change.operation == "delete" else self._earlier
            for other in ahead:
                reached = known[other].position if other in known else change.id
                if reached < change.id and not self._is_stuck(other, reached):
                    return changes[:index]
        return changes

    def _is_stuck(self, driver: str, position: int) -> bool:
        """A driver that is slow or hangs holds the others up only for so long."""
        now = self._database.clock.monotonic()
        last_position, moved_at = self._last_moved.get(driver, (None, now))
        if last_position != position:
            moved_at = now
            self._last_moved[driver] = position, now
        return bool(now - moved_at > self._options.delivery_lease * 1.5)

    def audit(self, repair: bool) -> Check:
        """Make a full check for a caller, with no delivery going on beside it."""
        check = Check(self._driver, self._setting, repair)
        with self._claimed() as claim, claim.after(check) as transaction:
            check.record(transaction)
        return check

    @contextlib.contextmanager
    def _claimed(self) -> Iterator[Claim]:
        claim, clock = self._new_claim(), self._database.clock
        give_up_at = clock.monotonic() + 2 * self._options.delivery_lease
        while not self._take(claim):
            if clock.monotonic() > give_up_at:
                raise exceptions.RetryLater(f"driver {self._name!r} is busy")
            time.sleep(POLL_SECONDS)
        try:
            yield claim
        finally:
            with self._database.write() as transaction:
                if claim.is_mine(transaction):
                    claim.release(transaction)

    def _take(self, claim: Claim) -> bool:
        with self._database.write() as transaction:
            joining.join(transaction, self._driver)
            cursor = self._cursor(transaction)
            if is_free := claim.is_free(transaction, cursor):
                claim.take(transaction)
                self._late_calls.take_up(transaction, cursor)
        return is_free
