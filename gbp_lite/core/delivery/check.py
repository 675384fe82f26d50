"""A full check: one call of a driver's ``audit``, and the record of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.delivery import repairs
from gbp_lite.core.delivery.backlog import Setback
from gbp_lite.core.delivery.claim import Hung, Job, Setting
from gbp_lite.db import cursors
from gbp_lite.db.changelog import Change
from gbp_lite.db.engine import Transaction
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)

#: A check that leaves something wrong is repeated this soon, at the latest.
AGAIN_SECONDS = 30

_MOST_STORED = 20
_LONGEST_FINDING = 1000


class LastCheck(NamedTuple):
    """What is kept of a check: when it ended, and the first things left wrong."""

    at: float
    problems: Sequence[str]
    #: Whether the backend answered it, or has taken a batch since.
    has_answered: bool

    @classmethod
    def of(cls, cursor: Any) -> "LastCheck | None":
        """That of a driver's cursor row, if it has had one."""
        return cls(**cursor.last_check) if cursor.last_check else None


class Check(Job):
    """After ``run``, ``findings`` has the driver's lines, and ``error`` any failure."""

    def __init__(self, driver: LoadedDriver, setting: Setting, repair: bool) -> None:
        super().__init__(driver, setting, is_full_check=True)
        self.findings: list[str] = []
        self.error: BaseException | None = None
        self._repair = repair
        self._failed_resources: list[str] = []

    def run(self) -> None:
        findings, failure = [], None
        context = self._driver_context()
        try:
            found = self._driver.instance.audit(context, self._repair)
            for line in [found] if isinstance(found, str) else found or ():
                findings.append(str(line))
            context._check_data()
        except BaseException as error:
            LOG.debug("The driver raised this", exc_info=error)
            failure = error
        if not self.is_cancelled:
            self.findings, self.error = findings, failure

    def give_up(self, error: Hung) -> None:
        self.error = error

    @property
    def written(self) -> Sequence[Change] | None:
        return [] if self._repair else None

    @property
    def is_repaired(self) -> bool:
        """Whether the backend has been made to match the policy."""
        return self._repair and self.error is None

    @property
    def failures(self) -> list[str]:
        """A line for the error, if any, or one for each resource that it names."""
        if self.error is None:
            return []
        return self._failed_resources or [self._driver.blame("audit", self.error)]

    def name_resources(self, transaction: Transaction) -> dict[str, Setback]:
        """Look up the resources that the error blames, for ``failures`` to name."""
        named = repairs.named_in(transaction, self.error, self._driver, "audit")
        self._failed_resources = [
            f"{repairs.describe(transaction, id)}: {setback.message}"
            for id, setback in named.items()
        ]
        return named

    def record(self, transaction: Transaction) -> None:
        """Store the outcome. A resource that the driver names is delivered again."""
        name = self._driver.name
        self.records.save(transaction)
        named = self.name_resources(transaction)
        position = cursors.read(transaction)[name].position
        repairs.hold_failed(transaction, name, position, named)
        is_mended = self.is_repaired or (self._repair and bool(named))
        problems = [] if is_mended else [*self.failures, *self.findings]
        last = LastCheck(
            transaction.now,
            [printable(line)[:_LONGEST_FINDING] for line in problems[:_MOST_STORED]],
            not isinstance(self.error, exceptions.RetryLater),
        )
        columns: dict[str, Any] = {"last_check": last._asdict()}
        if is_mended:
            columns["needs_repair"] = False
        elif self._repair:
            columns["repair_at"] = transaction.now + AGAIN_SECONDS
        cursors.update(transaction, name, **columns)
