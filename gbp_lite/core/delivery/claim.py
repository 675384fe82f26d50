"""The right to call one driver, which one thread of one process has at a time."""

import abc
import contextlib
import dataclasses
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core import request
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import DriverContext, Operations
from gbp_lite.core.records import Load, Records
from gbp_lite.db import cursors, pulses
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Database, Transaction

LOG = log.getLogger(__name__)

POLL_SECONDS = 0.05
_RENEWALS_IN_A_LEASE = 4


class Hung(exceptions.RetryLater):
    """A job has taken longer than ``delivery_timeout``."""


class Overtaken(exceptions.RetryLater):
    """The claim ran out during a job, and another deliverer has taken it."""


class Calling(threading.local):
    """Whether this thread is in a driver's call, and so must not wait for one."""

    is_set = False


@dataclasses.dataclass(frozen=True)
class Setting:
    """What all of one plugin's deliverers share. ``options`` is ``[group_policy]``."""

    options: Any
    database: Database
    operations: Operations
    load_records: Load
    calling: Calling = dataclasses.field(default_factory=Calling)


class Job(abc.ABC):
    """Calls to a driver. They run in a thread of their own, which can be left."""

    def __init__(
        self, driver: LoadedDriver, setting: Setting, *, is_full_check: bool = False
    ) -> None:
        self.records = Records(
            driver.name, setting.load_records, is_full_check=is_full_check
        )
        #: Set once the claim is gone, after which no further call may begin.
        self.is_cancelled = False
        self._driver = driver
        self._setting = setting
        self._request = request.internal(driver.name)

    @abc.abstractmethod
    def run(self) -> None:
        """Make the calls, outside any transaction. It raises nothing."""

    @abc.abstractmethod
    def give_up(self, error: Hung) -> None:
        """Count the call under way as failed, whatever it does later."""

    @property
    @abc.abstractmethod
    def written(self) -> Sequence[Change] | None:
        """The changes for which it may have written. None if it only reads."""

    def _driver_context(self) -> DriverContext:
        """An admin's context without a project, for ``flush`` and ``audit``."""
        actor = request.Actor.driver(self._request, None)
        return DriverContext(self._setting.operations, actor, self.records)


def _pulse(driver: str) -> str:
    return f"claim-{driver}"


def is_held(transaction: Transaction, cursor: Any) -> bool:
    """Whether a deliverer has a driver's claim, and is known to be alive."""
    if cursor.claim is None:
        return False
    if cursor.claim_expires > transaction.now:
        return True
    return (pulses.read(transaction, _pulse(cursor.driver)) or 0) > transaction.now


class Claim:
    """It lasts ``delivery_lease`` seconds, and is renewed while a job runs.

    :param late: is given what a job has written, if it ends without the claim.
    """

    def __init__(
        self, driver: str, setting: Setting, late: Callable[[Sequence[Change]], None]
    ) -> None:
        #: Whether ``after`` is waiting for a job, or recording one.
        self.has_job = False
        self._driver = driver
        self._setting = setting
        self._database = setting.database
        self._lease: float = setting.options.delivery_lease
        self._late = late
        self._token = str(uuid.uuid4())

    def is_free(self, transaction: Transaction, cursor: Any) -> bool:
        """Whether ``take`` may be called."""
        return cursor.claim == self._token or not is_held(transaction, cursor)

    def take(self, transaction: Transaction) -> None:
        """Have it for one lease from now."""
        expires = transaction.now + self._lease
        cursors.update(
            transaction, self._driver, claim=self._token, claim_expires=expires
        )

    def release(self, transaction: Transaction) -> None:
        """Let the next deliverer have it at once."""
        cursors.update(transaction, self._driver, claim=None)

    def is_mine(self, transaction: Transaction) -> bool:
        """Whether it was taken, and nobody has taken it since."""
        cursor = cursors.read(transaction).get(self._driver)
        return cursor is not None and cursor.claim == self._token

    @contextlib.contextmanager
    def after(self, job: Job) -> Iterator[Transaction]:
        """Run a job, and then yield the transaction in which to record it."""
        began = self._database.clock.monotonic()
        running = self._start(job)
        self.has_job, is_settled = True, False
        try:
            is_on_time = self._await(job, running, began)
            with self._database.write() as transaction:
                if not self.is_mine(transaction):
                    raise Overtaken("another deliverer has taken over")
                yield transaction
            is_settled = is_on_time
        finally:
            if not is_settled:
                job.is_cancelled = True
                running.add_done_callback(lambda _: self._report(job))
            self.has_job = False

    def _start(self, job: Job) -> futures.Future[None]:
        running: futures.Future[None] = futures.Future()

        def run() -> None:
            self._setting.calling.is_set = True
            try:
                job.run()
            finally:
                running.set_result(None)

        # Not an executor's thread, for which the process would wait as it exits.
        threading.Thread(
            target=run, name=f"gbp-lite-{self._driver}", daemon=True
        ).start()
        return running

    def _await(self, job: Job, running: futures.Future[None], began: float) -> bool:
        clock, timeout = self._database.clock, self._setting.options.delivery_timeout
        renewed = began
        while futures.wait([running], POLL_SECONDS).not_done:
            now = clock.monotonic()
            if now - began > timeout:
                job.is_cancelled = True
                job.give_up(Hung(f"no answer in {timeout:g} s (delivery_timeout)"))
                return False
            if now - renewed > self._lease / _RENEWALS_IN_A_LEASE:
                renewed = now
                # If the database stays away, the claim runs out as it should.
                with contextlib.suppress(exceptions.DatabaseError):
                    job.is_cancelled |= not self._renew()
        return True

    def _renew(self) -> bool:
        with self._database.read() as transaction:
            if not self.is_mine(transaction):
                return False
        pulses.put(self._database, _pulse(self._driver), transaction.now + self._lease)
        return True

    def _report(self, job: Job) -> None:
        if job.written is not None:
            LOG.warning(
                "Driver %r may have written late; a repair follows", self._driver
            )
            self._late(job.written)
