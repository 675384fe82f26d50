"""One run of postcommit calls, ended by ``flush``."""

import time
from collections.abc import Callable, Sequence

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core import request
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import ChangeContext, DriverContext, DriverData, Operations
from gbp_lite.core.delivery.backlog import Backlog
from gbp_lite.core.delivery.stragglers import Stragglers
from gbp_lite.db import driver_data
from gbp_lite.db.changelog import Change
from gbp_lite.db.cursors import Held
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds

LOG = log.getLogger(__name__)


def driver_context(driver: LoadedDriver, operations: Operations) -> DriverContext:
    """An admin's context without a project, for ``flush`` and ``audit``."""
    return DriverContext(
        operations, request.Actor.driver(request.internal(driver.name), None)
    )


class Batch:
    """Makes the calls outside any transaction, and then records the outcome."""

    def __init__(
        self,
        driver: LoadedDriver,
        operations: Operations,
        stragglers: Stragglers,
        backlog: Backlog,
        position: int,
        now: float,
    ) -> None:
        self.began = time.monotonic()
        self.position = position
        self.flush_error: BaseException | None = None
        self.called: list[Change] = []
        # The change that the driver is busy with, if it is just one.
        self.calling: Change | None = None
        self._driver = driver
        self._stragglers = stragglers
        self._operations = operations
        self._backlog = backlog
        self._clock_offset = now - self.began
        self._request = request.internal(driver.name)
        # By change id.
        self._data: dict[int, DriverData] = {}
        self._handled: list[Change] = []
        self._gone: list[str] = []

    def run(self, changes: Sequence[Change], must_stop: Callable[[], bool]) -> None:
        """Try changes in order, until a resource repeats or it must stop."""
        seen: set[str] = set()
        for change in changes:
            # A batch may be repeated whole. With one change for each resource,
            # a repeat never takes a resource back to an earlier state.
            if change.resource_id in seen or (seen and must_stop()):
                return
            seen.add(change.resource_id)
            if change.id > self.position:
                self.position = change.id
                entry: Held | None = self._backlog.admit(change)
            else:
                entry = self._backlog.get(change.id)
            if entry:
                self._handled.append(change)
                self._attempt(change, entry)

    def _attempt(self, change: Change, entry: Held) -> None:
        if blocker := self._backlog.blocker(entry):
            self._backlog.wait(
                entry,
                f"driver {self._driver.name!r} has yet to take the {blocker.operation} "
                f"of {kinds.KINDS[blocker.kind].label} {blocker.resource_id}",
            )
            return
        if late := self._stragglers.late_result(change.id):
            self._data[change.id] = late
        else:
            key = change.operation, change.kind, "postcommit"
            if error := self._call(key, change):
                self._back_off([entry], "_".join(key), error)
                return
            self.called.append(change)
        self._backlog.remove(entry)
        if change.operation == "delete":
            self._gone.append(change.resource_id)

    def _call(self, key: tuple[str, str, str], change: Change) -> BaseException | None:
        if self._stragglers.must_wait(change.id):
            return exceptions.RetryLater("its calls take longer than delivery_lease")
        data = DriverData(self._operations, self._driver.name, change.resource_id)
        self._data[change.id] = data
        self.calling = change
        try:
            if hook := self._driver.hooks.get(key):
                hook(self._context(change, data))
                data.check()
        # Even SystemExit or a cancelled task must not end the deliverer's thread.
        except BaseException as error:
            return error
        finally:
            self.calling = None
        return None

    def _context(self, change: Change, data: DriverData) -> ChangeContext:
        return ChangeContext(
            self._operations,
            request.Actor.driver(self._request, change.current["project_id"]),
            kind=change.kind,
            subject=change,
            revision=change.revision,
            requested=change.requested,
            data=data,
            editor=None,
            superseded=change.superseded,
        )

    @property
    def needs_flush(self) -> bool:
        """Whether a call succeeded, and the driver defines ``flush``."""
        return bool(self.called) and self._driver.defines("flush")

    def flush(self) -> None:
        """Call the driver's ``flush`` if needed. ``flush_error`` keeps a failure."""
        self.calling = self.called[0] if len(self.called) == 1 else None
        try:
            if self.needs_flush:
                self._driver.instance.flush(
                    driver_context(self._driver, self._operations)
                )
        except BaseException as error:
            self.flush_error = error
        self.calling = None

    def finish_late(self) -> None:
        """Only the claim's holder may record what the driver has taken."""
        if not self.flush_error:
            taken = {change.id: self._data[change.id] for change in self.called}
            self._stragglers.finish_late(taken)

    def fail(self, backlog: Backlog, error: BaseException) -> None:
        """Hold all that a failed flush covered. ``backlog`` is from before the run."""
        previous, self._backlog, self._gone = self._backlog, backlog, []
        called = {change.id for change in self.called}
        refused = []
        for change in self._handled:
            entry = backlog.get(change.id) or backlog.admit(change)
            if change.id in called:
                refused.append(entry)
            elif outcome := previous.get(change.id):
                backlog.adopt(entry, outcome)
            else:
                backlog.remove(entry)  # A late call had delivered it.
        self._back_off(refused, "flush", error)

    def _back_off(
        self, entries: Sequence[Held], hook_name: str, error: BaseException
    ) -> None:
        message = self._driver.blame(hook_name, error)
        failed = not isinstance(error, exceptions.RetryLater)
        LOG.warning("%s", message)
        LOG.debug("The driver raised this", exc_info=error)
        now = time.monotonic() + self._clock_offset
        for entry in entries:
            self._backlog.back_off(entry, now, message, failed=failed)

    def record(self, transaction: Transaction) -> None:
        """Store the backlog and the driver's data, less that of deleted resources."""
        self._backlog.save(transaction, self._driver.name)
        self.save_data(transaction)
        driver_data.forget(transaction, self._gone, self._driver.name)

    def save_data(self, transaction: Transaction) -> None:
        """Merge in what hooks changed in ``context.data``, unless it is not JSON."""
        for data in self._data.values():
            if data.changed and data.is_json():
                key = data.driver, data.resource_id
                stored = driver_data.load(transaction, *key)
                driver_data.save(transaction, *key, data.merged_into(stored))
