"""Lets a refused step of an apply wait for the steps that make room for it."""

import contextlib
import enum
from collections.abc import Iterator

from gbp_lite import exceptions
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.work import REFUSALS


class OnRefusal(enum.Enum):
    """What a refused step does: raise, raise ``StartOver``, or wait for a retry."""

    FAIL = enum.auto()
    # Savepoints have a price, so they are used only once the usual order has failed.
    START_OVER = enum.auto()
    DEFER = enum.auto()


class StartOver(Exception):
    """Roll back, and apply the document again with ``OnRefusal.DEFER``."""


class Attempts:
    """Runs steps as ``on_refusal`` says, and keeps the deferred ``refusals``."""

    def __init__(self, work: Lifecycle, on_refusal: OnRefusal) -> None:
        self.refusals: list[exceptions.GroupPolicyError] = []
        self.defers = on_refusal is OnRefusal.DEFER
        self._work = work
        self._on_refusal = on_refusal

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        """A deferred refusal undoes the block and ends it."""
        try:
            with self._work.savepoint() if self.defers else contextlib.nullcontext():
                yield
        except REFUSALS as error:
            if self._on_refusal is OnRefusal.FAIL:
                raise
            if not self.defers:
                raise StartOver from error
            self.refusals.append(error)
