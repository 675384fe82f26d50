"""One run of postcommit calls, ended by ``flush``."""

import time
from collections.abc import Callable, Sequence

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core import request
from gbp_lite.core.chain import Link
from gbp_lite.core.contexts import ChangeContext, DriverContext, DriverData, Operations
from gbp_lite.core.delivery.backlog import Backlog
from gbp_lite.db import driver_data
from gbp_lite.db.changelog import Change
from gbp_lite.db.cursors import Held
from gbp_lite.db.engine import Transaction
from gbp_lite.model import kinds

LOG = log.getLogger(__name__)


def driver_context(link: Link, operations: Operations) -> DriverContext:
    return DriverContext(
        operations, request.Actor.driver(request.internal(link.name), None)
    )


class Batch:
    """Makes the calls outside any transaction, and then records the outcome."""

    def __init__(
        self,
        link: Link,
        operations: Operations,
        backlog: Backlog,
        position: int,
        now: float,
    ) -> None:
        self.position = position
        self.called: list[Change] = []
        self._link = link
        self._operations = operations
        self._backlog = backlog
        self._clock_offset = now - time.monotonic()
        self._request = request.internal(link.name)
        self._data: dict[str, DriverData] = {}
        self._handled: list[Change] = []
        self._gone: list[str] = []

    def run(self, changes: Sequence[Change], must_stop: Callable[[], bool]) -> None:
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
                f"driver {self._link.name!r} has yet to take the {blocker.operation} "
                f"of {kinds.KINDS[blocker.kind].label} {blocker.resource_id}",
            )
            return
        key = change.operation, change.kind, "postcommit"
        try:
            if hook := self._link.hooks.get(key):
                hook(self._context(change))
                self._data[change.resource_id].check()
        except (Exception, SystemExit) as error:
            self._back_off([entry], "_".join(key), error)
            return
        self._backlog.remove(entry)
        self.called.append(change)
        if change.operation == "delete":
            self._gone.append(change.resource_id)

    def _context(self, change: Change) -> ChangeContext:
        data = DriverData(self._operations, self._link.name, change.resource_id)
        self._data[change.resource_id] = data
        return ChangeContext(
            self._operations,
            request.Actor.driver(self._request, change.current["project_id"]),
            kind=change.kind,
            subject=change,
            revision=change.revision,
            requested=change.requested,
            data=data,
            editor=None,
        )

    def flush(self) -> BaseException | None:
        try:
            if self.called and self._link.defines("flush"):
                self._link.driver.flush(driver_context(self._link, self._operations))
        except (Exception, SystemExit) as error:
            return error
        return None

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
        self._back_off(refused, "flush", error)

    def _back_off(
        self, entries: Sequence[Held], hook_name: str, error: BaseException
    ) -> None:
        message = self._link.blame(hook_name, error)
        failed = not isinstance(error, exceptions.RetryLater)
        LOG.warning("%s", message)
        LOG.debug("The driver raised this", exc_info=error)
        now = time.monotonic() + self._clock_offset
        for entry in entries:
            self._backlog.back_off(entry, now, message, failed=failed)

    def record(self, transaction: Transaction) -> None:
        name = self._link.name
        self._backlog.save(transaction, name)
        for id, data in self._data.items():
            if data.changed and data.is_json():
                stored = driver_data.load(transaction, name, id)
                driver_data.save(transaction, name, id, data.merged_into(stored))
        driver_data.forget(transaction, self._gone, name)
