"""Subclasses of a driver whose calls are repeated, held up or withheld."""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.contexts import DriverContext
from gbp_lite.core.driver import PolicyDriver

Alteration = Callable[[type[PolicyDriver]], type[PolicyDriver]]
_Method = Callable[..., Any]
_OUTAGE = "the conformance suite plays an outage"


def _postcommit_hooks(driver: type[PolicyDriver]) -> list[str]:
    """The names of those that it defines."""
    return [
        name
        for name in dir(driver)
        if name.endswith("postcommit")
        and not name.startswith("_")
        and getattr(driver, name) is not PolicyDriver.postcommit
    ]


def _defined(driver: type[PolicyDriver], name: str) -> list[str]:
    return [] if getattr(driver, name) is getattr(PolicyDriver, name) else [name]


def _with(
    driver: type[PolicyDriver], names: Iterable[str], call: _Method
) -> type[PolicyDriver]:
    """The driver, with ``call(method, context, ...)`` in place of these methods."""

    def wrap(name: str) -> _Method:
        def method(self: Any, context: DriverContext, *more: Any, **named: Any) -> Any:
            return call(getattr(super(subclass, self), name), context, *more, **named)

        return method

    subclass: Any = type(
        driver.__name__, (driver,), {name: wrap(name) for name in names}
    )
    wrapped: type[PolicyDriver] = subclass
    return wrapped


def repeating(driver: type[PolicyDriver]) -> type[PolicyDriver]:
    """The driver, with each postcommit call made twice."""

    def twice(hook: _Method, context: DriverContext) -> None:
        hook(context)
        hook(context)

    return _with(driver, {"postcommit", *_postcommit_hooks(driver)}, twice)


def is_no_outage(record: logging.LogRecord) -> bool:
    """A filter for the log, where an ``Outage`` would bury a driver's own faults."""
    return _OUTAGE not in record.getMessage()


class Outage:
    """While ``is_on``, changes wait in the backlog, but ``audit`` still works."""

    def __init__(self) -> None:
        self.is_on = False
        self._auditors: set[threading.Thread] = set()

    def applied_to(self, driver: type[PolicyDriver]) -> type[PolicyDriver]:
        """The driver, behind this outage."""
        hooks = {"postcommit", *_postcommit_hooks(driver), *_defined(driver, "flush")}
        held = _with(driver, hooks, self._deliver)
        return _with(held, _defined(driver, "audit"), self._audit)

    def _deliver(self, hook: _Method, *arguments: Any, **named: Any) -> None:
        # A repair may well call the driver's own hooks.
        if self.is_on and threading.current_thread() not in self._auditors:
            raise exceptions.RetryLater(_OUTAGE)
        hook(*arguments, **named)

    def _audit(self, audit: _Method, *arguments: Any, **named: Any) -> list[str]:
        self._auditors.add(threading.current_thread())
        try:
            found = audit(*arguments, **named)
            return [found] if isinstance(found, str) else list(found or ())
        finally:
            self._auditors.discard(threading.current_thread())


class Crash:
    """While ``is_on``, batches reach the backend, but nothing of them is recorded."""

    def __init__(self) -> None:
        self.is_on = True

    def applied_to(self, driver: type[PolicyDriver]) -> type[PolicyDriver]:
        """The driver, which loses its data at the end of each batch."""
        has_batches = _postcommit_hooks(driver) or _defined(driver, "flush")
        return _with(driver, ["flush"] if has_batches else [], self._flush)

    def _flush(self, flush: _Method, context: DriverContext) -> None:
        flush(context)
        if self.is_on:
            context._records.discard()
            raise exceptions.RetryLater(_OUTAGE)


class Stall:
    """Holds a driver's first call up between reading the policy and writing."""

    def __init__(self, time_out: Callable[[], None]) -> None:
        self.thread: threading.Thread | None = None
        self.release = threading.Event()
        self._time_out = time_out

    def applied_to(self, driver: type[PolicyDriver]) -> type[PolicyDriver]:
        """In its ``flush`` if it has one, and else in whichever hook is called."""
        names = _defined(driver, "flush") or _postcommit_hooks(driver)
        return _with(driver, names, self._call)

    def _call(self, hook: _Method, context: DriverContext) -> None:
        if self.thread:
            hook(context)
            return
        self.thread = threading.current_thread()
        # Whenever the driver reads, it gets the policy as it is now.
        with context.snapshot():
            self._time_out()
            self.release.wait()
            hook(context)
