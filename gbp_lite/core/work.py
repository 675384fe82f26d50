"""One open transaction: its store, its log, and whether it is still usable."""

import contextlib
import functools
from collections.abc import Iterator

from gbp_lite import exceptions
from gbp_lite.core import allocation, blocks
from gbp_lite.core.contexts import Misuse
from gbp_lite.core.records import Records
from gbp_lite.core.view import View
from gbp_lite.db import changelog, driver_data
from gbp_lite.db.engine import Transaction
from gbp_lite.db.store import Store
from gbp_lite.model.schema import Kind

_ALLOCATORS = {
    "port": allocation.Ports,
    "floatingip": allocation.FloatingIps,
    "policy_target": allocation.Targets,
    "subnet": blocks.Subnets,
    "l2_policy": blocks.L2Policies,
    "external_segment": blocks.Segments,
}
# The errors that a savepoint recovers from.
REFUSALS = (exceptions.BadRequest, exceptions.Conflict)


class _Dooming:
    """A class, as every write enters several, and a generator costs more."""

    def __init__(self, work: "Work") -> None:
        self._work = work

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is not None:
            self._work.failure = self._work.failure or error


class Work(View):
    """What hooks and allocators share while a transaction is open."""

    def __init__(self, transaction: Transaction) -> None:
        super().__init__(Store(transaction))
        self.extensions = transaction.extensions
        self.log = changelog.Writer(transaction)
        self.failure: BaseException | None = None
        self._deleted: list[str] = []
        self._records: dict[str, Records] = {}
        self._open = True

    def doomed_by_errors(self) -> contextlib.AbstractContextManager[None]:
        """A failed write may be half done, even if somebody catches its error."""
        self.require_usable()
        return _Dooming(self)

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """A refusal undoes the block, and leaves the transaction usable."""
        position, deleted = self.log.flush(), len(self._deleted)
        try:
            with self.store.transaction.savepoint():
                yield
        except REFUSALS:
            self.store.forget()
            self._records.clear()
            self.log.rewind(position)
            del self._deleted[deleted:]
            self.failure = None
            raise

    def require_usable(self) -> None:
        """Raise ``Misuse`` once closed, or ``TransactionAborted`` once doomed."""
        if not self._open:
            raise Misuse("a precommit context cannot be used after its transaction")
        if self.failure:
            raise exceptions.TransactionAborted(
                "the transaction is rolled back, as a call in it failed: "
                f"{str(self.failure) or type(self.failure).__name__}"
            ) from self.failure

    def finish(self) -> None:
        """Write what was buffered, just before the commit."""
        self.require_usable()
        driver_data.forget(self.store.transaction, self._deleted)
        self.log.finish()

    def close(self) -> None:
        """Refuse later writes, such as through a context that a driver kept."""
        self._open = False

    def allocator(self, kind: Kind) -> allocation.Allocator:
        """The kind's allocator. Kinds without addresses get one that does nothing."""
        return _ALLOCATORS.get(kind.name, allocation.Allocator)(self)

    def free_address(self, subnet_id: str, cidr: str | None) -> str | None:
        """A subnet's lowest free address, or None. It is not taken."""
        return allocation.Allocator(self).free_address(subnet_id, cidr)

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """Does nothing, as the only writer already sees one moment."""
        return contextlib.nullcontext()

    def records_of(self, driver: str) -> Records:
        """A driver's data, which its hooks share until ``_save_records``."""
        if driver not in self._records:
            load = functools.partial(driver_data.load, self.store.transaction)
            self._records[driver] = Records(driver, load)
        return self._records[driver]

    def _save_records(self) -> None:
        """Only once no hook is under way, as that may still hold a dict."""
        if not self.drafts:
            for records in self._records.values():
                records.save(self.store.transaction, self._deleted)
            self._records.clear()
