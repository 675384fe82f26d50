"""A base for drivers that make a backend match the stored policy."""

import threading
from collections.abc import Iterable, Sequence
from typing import Self

from gbp_lite.core.contexts import ChangeContext, DriverContext, Hook
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.topology.affected import Affected


class _Batch(threading.local):
    """A deliverer that was left hanging must not mix its changes with the next."""

    def __init__(self) -> None:
        self.changes: list[ChangeContext] = []


class ConvergingDriver(PolicyDriver):
    """Define ``converge``; it then serves postcommit, ``flush`` and ``audit``.

    Since it works from what is stored now, repeats do no harm. A call that writes
    late is followed by a repair. A postcommit hook that you define by name is called
    first, and its change reaches ``converge`` like any other.
    """

    __batch: _Batch

    def __new__(cls) -> Self:
        # Here, so that a subclass's __init__ need not call ours.
        driver = super().__new__(cls)
        driver.__batch = _Batch()
        return driver

    def converge(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> Iterable[str]:
        """Say how the backend differs, and with ``repair`` mend it.

        ``changes`` is a batch, and only what it bears on needs looking at. With
        None, look at everything. If some resources fail, do the rest and then raise
        ``ResourcesFailed``.
        """
        raise NotImplementedError

    @staticmethod
    def l3_policy_ids(
        context: DriverContext, changes: Iterable[ChangeContext]
    ) -> set[str]:
        """The L3 policies, deleted ones too, that these changes bear on."""
        affected = Affected()
        for change in changes:
            affected.add(
                change.kind, change.current, change.original, *change.superseded
            )
        return affected.l3_policy_ids(context)

    def postcommit(self, context: ChangeContext) -> None:
        """Only note the change, for the next ``flush``."""
        changes = self.__batch.changes
        # A named hook may call this itself.
        if not changes or changes[-1] is not context:
            changes.append(context)

    def flush(self, context: DriverContext) -> None:
        """Call ``converge`` with the changes noted, and with ``repair`` set."""
        changes, self.__batch.changes = self.__batch.changes, []
        # A guardrail limits the policy, and is nothing for a backend to enforce.
        if {change.kind for change in changes} != {"guardrail"}:
            list(self.converge(context, changes, True))

    def audit(self, context: DriverContext, repair: bool) -> Iterable[str]:
        """Call ``converge`` for everything, and return what it finds."""
        return self.converge(context, None, repair)


def also_noting(driver: ConvergingDriver, hook: Hook) -> Hook:
    """A named postcommit hook, which would else keep its changes from ``converge``."""

    def call(context: ChangeContext) -> None:
        hook(context)
        ConvergingDriver.postcommit(driver, context)

    return call
