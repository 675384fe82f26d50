"""Ties database, chain and delivery together, for the plugin and the faces."""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from oslo_config import cfg
from oslo_log import log

from gbp_lite import backoff, exceptions
from gbp_lite.core import allocation, option_checks, options
from gbp_lite.core.chain import Chain
from gbp_lite.core.delivery.claim import Setting
from gbp_lite.core.delivery.dispatcher import Dispatcher
from gbp_lite.core.delivery.statuses import Refusal
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.lifecycle import Lifecycle, Limits
from gbp_lite.core.request import Actor
from gbp_lite.core.view import View
from gbp_lite.db import changelog, driver_data, engine, held, schema
from gbp_lite.db.store import Resources, Store
from gbp_lite.model.schema import Filters, Resource

LOG = log.getLogger(__name__)

_T = TypeVar("_T")
_RETRIES = 4
_FIRST_RETRY_SECONDS = 0.12
_TRIM_EVERY = 500
_SECONDS_A_DAY = 86400


class _Bound(threading.local):
    """What the calling thread has open."""

    work: Lifecycle | None = None
    snapshot: Store | None = None


class Rollback(Exception):
    """Raised inside ``Service.writing`` to end it without storing anything."""


class Service:
    """Its ``get``, ``create`` and so on are what postcommit contexts call."""

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        drivers: Mapping[str, type[PolicyDriver]] | None = None,
        *,
        create: bool = True,
        connection: str | None = None,
    ) -> None:
        options.register(conf)
        option_checks.check_values(conf)
        self.conf = conf
        #: Whether an agent was on record at the latest write.
        self.has_agent = False
        #: Is told for how many seconds each change has held the write lock.
        self.on_commit: Callable[[float], object] = lambda seconds: None
        self._bound = _Bound()
        with contextlib.ExitStack() as stack:
            self.chain = Chain(conf, drivers or {})
            stack.callback(self.chain.close)
            option_checks.check_names(conf)
            option_checks.check_values(conf)
            self._limits = Limits(conf)
            self.extensions = self.chain.extensions
            self.database = engine.Database(conf, connection, self.extensions)
            stack.callback(self.database.close)
            schema.require(self.database, create=create)
            setting = Setting(
                conf.group_policy, self.database, self, self._load_records
            )
            self.delivery = Dispatcher(self.chain, setting)
            stack.callback(self.delivery.close)
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        """Stop delivery, then close the database and the drivers."""
        self._cleanup.close()

    @property
    def in_transaction(self) -> bool:
        """Whether the calling thread has a write transaction open."""
        return self._bound.work is not None

    def doomed_by_errors(self) -> contextlib.AbstractContextManager[None]:
        """Dooms the thread's transaction, if it has one."""
        work = self._bound.work
        return work.doomed_by_errors() if work else contextlib.nullcontext()

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Store]:
        """Join the thread's transaction or snapshot, or take a new snapshot."""
        bound = self._bound
        if bound.work:
            with bound.work.doomed_by_errors():
                yield bound.work.store
        elif bound.snapshot:
            yield bound.snapshot
        else:
            with self.database.read() as transaction:
                bound.snapshot = Store(transaction)
                try:
                    yield bound.snapshot
                finally:
                    bound.snapshot = None

    @contextlib.contextmanager
    def writing(self, *, dry_run: bool = False) -> Iterator[Lifecycle]:
        """Join the thread's transaction, or open one. Nothing is delivered yet."""
        if outer := self._bound.work:
            with outer.doomed_by_errors():
                yield outer
            return
        if not dry_run:
            self.delivery.join()
        with contextlib.suppress(Rollback), self.database.write() as transaction:
            locked_at = time.monotonic()
            self.has_agent = transaction.has_agent
            work = self._bound.work = Lifecycle(transaction, self.chain, self._limits)
            try:
                yield work
                work.finish()
            finally:
                self._bound.work = None
                work.close()
            if dry_run:
                raise Rollback
            if work.log.ids and work.log.revision % _TRIM_EVERY == 0:
                self.trim(transaction)
        if work.log.ids and not dry_run:
            self.on_commit(time.monotonic() - locked_at)
            LOG.info(
                "Committed revision %d: %d changes",
                work.log.revision,
                len(work.log.ids),
            )

    def trim(self, transaction: engine.Transaction) -> None:
        """Drop the changes older than ``history_days`` that all drivers have read."""
        seconds = self.conf.group_policy.history_days * _SECONDS_A_DAY
        changelog.trim(transaction, seconds, self.delivery.drivers)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Lifecycle]:
        """Many calls, one commit, and then a wait for delivery."""
        outermost = not self.in_transaction
        with self.writing() as work:
            yield work
        if outermost:
            self.delivery.wait(work.log.ids, self._deadline())

    def _deadline(self) -> float:
        return time.monotonic() + self.delivery.wait_seconds

    def _retried(self, call: Callable[[], _T]) -> _T:
        """Repeat a call that was rolled back whole, unless it is part of more."""
        if self._bound.work or self._bound.snapshot:
            return call()
        for failures in range(_RETRIES):
            try:
                return call()
            except engine.Interrupted as error:
                LOG.warning("Trying again after: %s", error)
                seconds = backoff.delay(failures, first=_FIRST_RETRY_SECONDS)
                time.sleep(seconds * random.uniform(0.5, 1.5))
        return call()

    def read(self, call: Callable[[Store], _T]) -> _T:
        """Run ``call`` on a snapshot. It may be run again if interrupted."""

        def once() -> _T:
            with self.snapshot() as store:
                return call(store)

        return self._retried(once)

    def _commit(self, call: Callable[[Lifecycle], _T]) -> tuple[_T, range]:
        """The result, and the changes that are now ready for delivery."""

        def once() -> tuple[_T, range]:
            with self.writing() as work:
                result = call(work)
            return result, range(0) if self.in_transaction else work.log.ids

        return self._retried(once)

    def write(self, call: Callable[[Lifecycle], _T]) -> _T:
        """Run ``call`` in a transaction, maybe again, and then wait for delivery."""
        result, changes = self._commit(call)
        self.delivery.wait(changes, self._deadline())
        return result

    def create(self, actor: Actor, kind: str, values: object) -> Resource:
        """Create and wait for delivery. If a driver fails on it, undo and raise."""
        resource, changes = self._commit(lambda work: work.create(actor, kind, values))
        deadline = self._deadline()
        for refusal in self.delivery.wait(changes, deadline):
            if refusal.failed and refusal.change.operation == "create":
                outcome = self._undo(actor, kind, resource["id"], refusal, deadline)
                raise refusal.error_class(f"{refusal}; {outcome}")
        return resource

    def _undo(
        self, actor: Actor, kind: str, id: str, refusal: Refusal, deadline: float
    ) -> str:
        admin = Actor.driver(actor.request, actor.project_id)
        try:
            _, changes = self._commit(lambda work: work.delete(admin, kind, id))
        except exceptions.GbpResourceNotFound:
            return "it has been deleted"
        except exceptions.GroupPolicyError as error:
            with (
                contextlib.suppress(exceptions.DatabaseError),
                self.database.write() as transaction,
            ):
                held.mark_failed(transaction, refusal.driver, id, refusal.message)
            return f"{id} stays, in ERROR, as it could not be deleted again: {error}"
        self.delivery.wait(changes, deadline)
        return "the create has been undone"

    def update(self, actor: Actor, kind: str, id: str, values: object) -> Resource:
        """Update and wait for delivery. A postcommit failure undoes nothing."""
        return self.write(lambda work: work.update(actor, kind, id, values))

    def delete(self, actor: Actor, kind: str, id: str) -> None:
        """Delete and wait for delivery. A postcommit failure undoes nothing."""
        self.write(lambda work: work.delete(actor, kind, id))

    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """One stored resource of any project, without its status."""
        return self.read(lambda store: store.get(kind, id, fields))

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> Resources:
        """The matching stored resources of all projects, oldest first."""
        return self.read(lambda store: store.list(kind, filters, fields))

    def free_address(self, subnet_id: str, cidr: str | None) -> str | None:
        """A subnet's lowest free address, or None. It is not taken."""
        return self.read(
            lambda store: allocation.Allocator(View(store)).free_address(
                subnet_id, cidr
            )
        )

    def _load_records(
        self, driver: str, ids: Sequence[str] | None
    ) -> dict[str, driver_data.Record]:
        return self.read(lambda store: driver_data.load(store.transaction, driver, ids))
