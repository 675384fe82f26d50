"""One run of postcommit calls, ended by ``flush``."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core import request
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import ChangeContext
from gbp_lite.core.delivery import repairs
from gbp_lite.core.delivery.backlog import Backlog, Setback
from gbp_lite.core.delivery.claim import Hung, Job, Setting
from gbp_lite.db import driver_data
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.db.held import Held

LOG = log.getLogger(__name__)

# After this long no further hook is called, so that slow ones show progress.
_HOOK_SECONDS = 5
_MOST_TIMEOUTS_TO_WAIT = 10


class _Failure(NamedTuple):
    hook_name: str
    error: BaseException


@dataclasses.dataclass
class _Attempt:
    change: Change
    blocker: Held | None
    failure: _Failure | None = None
    #: Whether the hook has returned or raised.
    has_ended: bool = False

    @property
    def hook_name(self) -> str:
        return f"{self.change.operation}_{self.change.kind}_postcommit"

    @property
    def is_taken(self) -> bool:
        return not (self.blocker or self.failure)


@dataclasses.dataclass
class _Outcome:
    attempts: list[_Attempt] = dataclasses.field(default_factory=list)
    flush_failure: _Failure | None = None
    is_flushed: bool = False


class Batch(Job):
    """Build it under the claim, run it, and then record it."""

    def __init__(
        self,
        driver: LoadedDriver,
        setting: Setting,
        transaction: Transaction,
        changes: Sequence[Change],
    ) -> None:
        super().__init__(driver, setting)
        self._changes = _one_for_each_resource(changes)
        self._backlog = Backlog(transaction, driver.name, self._changes)
        # The two are one, unless the batch is given up and its thread goes on.
        self._outcome = self._running = _Outcome()

    def run(self) -> None:
        clock, attempts = self._setting.database.clock, self._running.attempts
        stop_at = clock.monotonic() + _HOOK_SECONDS
        for change in self._changes:
            entry = self._backlog.admit(change)
            attempt = _Attempt(change, self._backlog.blocker(entry))
            attempts.append(attempt)
            if not attempt.blocker:
                self._call(attempt)
            if attempt.is_taken:
                self._backlog.remove(entry)
            if self.is_cancelled or clock.monotonic() > stop_at:
                break
        if not self.is_cancelled and any(attempt.is_taken for attempt in attempts):
            self._flush()

    def _call(self, attempt: _Attempt) -> None:
        change = attempt.change
        self.records.subjects.add(change.resource_id)
        try:
            key = change.operation, change.kind, "postcommit"
            if hook := self._driver.hooks.get(key):
                context = self._context(change)
                hook(context)
                context._check_data()
        # Even SystemExit or a cancelled task is only this change's failure.
        except BaseException as error:
            attempt.failure = _Failure(attempt.hook_name, error)
        attempt.has_ended = True

    def _context(self, change: Change) -> ChangeContext:
        return ChangeContext(
            self._setting.operations,
            request.Actor.driver(self._request, change.current["project_id"]),
            self.records,
            kind=change.kind,
            subject=change,
            revision=change.revision,
            requested=change.requested,
            editor=None,
            superseded=change.superseded,
        )

    def _flush(self) -> None:
        context = self._driver_context()
        try:
            self._driver.instance.flush(context)
            context._check_data()
        except BaseException as error:
            self._running.flush_failure = _Failure("flush", error)
        else:
            self._running.is_flushed = True

    def give_up(self, error: Hung) -> None:
        attempts = [dataclasses.replace(each) for each in self._running.attempts[:]]
        self._outcome = _Outcome(attempts)
        if attempts and not (attempts[-1].blocker or attempts[-1].has_ended):
            attempts[-1].failure = _Failure(attempts[-1].hook_name, error)
            self._outcome.is_flushed = not self._driver.defines("flush")
        else:
            self._outcome.flush_failure = _Failure("flush", error)

    @property
    def written(self) -> Sequence[Change]:
        return [each.change for each in self._running.attempts if not each.blocker]

    @property
    def has_answered(self) -> bool:
        """Whether the driver has taken any of it, so that its backend is up."""
        attempts = self._outcome.attempts
        return self._outcome.is_flushed and any(each.is_taken for each in attempts)

    @property
    def suspects(self) -> int:
        """How many changes a failed flush may be due to. An outage is due to none."""
        if self._outcome.flush_failure is None:
            return 0
        error = self._outcome.flush_failure.error
        explained = exceptions.RetryLater | exceptions.ResourcesFailed
        if isinstance(error, explained) and not isinstance(error, Hung):
            return 0
        return sum(attempt.is_taken for attempt in self._outcome.attempts)

    def record(self, transaction: Transaction, position: int) -> int:
        """Store what the driver has not taken. Returns the cursor's new position."""
        outcome, name = self._outcome, self._driver.name
        changes = [attempt.change for attempt in outcome.attempts]
        backlog = Backlog(transaction, name, self._changes)
        flush_error = outcome.flush_failure.error if outcome.flush_failure else None
        named = repairs.named_in(transaction, flush_error, self._driver, "flush")
        self._log_failures()
        gone = []
        for attempt in outcome.attempts:
            entry = backlog.admit(attempt.change)
            failure = attempt.failure or (None if named else outcome.flush_failure)
            if attempt.blocker:
                backlog.wait(entry, attempt.blocker)
            elif failure:
                since = transaction.now + self._pause(entry, failure)
                backlog.back_off(entry, since, Setback.of(self._driver, *failure))
            elif setback := named.get(entry.resource_id):
                backlog.back_off(entry, transaction.now, setback)
            elif outcome.is_flushed or named:
                backlog.remove(entry)
                if entry.operation == "delete":
                    gone.append(entry.resource_id)
        backlog.save(transaction)
        self.records.save(transaction)
        driver_data.forget(transaction, gone, name)
        position = max([position, *(change.id for change in changes)])
        repairs.hold_failed(transaction, name, position, named)
        return position

    def _log_failures(self) -> None:
        failures = [attempt.failure for attempt in self._outcome.attempts]
        for hook_name, error in filter(None, [*failures, self._outcome.flush_failure]):
            LOG.warning("%s", self._driver.blame(hook_name, error))
            LOG.debug("The driver raised this", exc_info=error)

    def _pause(self, entry: Held, failure: _Failure) -> float:
        """A change that hangs again and again must leave time for the others."""
        if not isinstance(failure.error, Hung):
            return 0
        timeout: float = self._setting.options.delivery_timeout
        return timeout * min(entry.attempts, _MOST_TIMEOUTS_TO_WAIT)


def _one_for_each_resource(changes: Sequence[Change]) -> Sequence[Change]:
    """A batch may be repeated, which must take no resource back to an earlier state."""
    seen = set()
    for index, change in enumerate(changes):
        if change.resource_id in seen:
            return changes[:index]
        seen.add(change.resource_id)
    return changes
