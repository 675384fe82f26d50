"""Tests that any driver should pass."""

import contextlib
import logging
import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar

import fixtures
import testtools

from gbp_lite import exceptions
from gbp_lite.core.contexts import DriverContext
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.testing import story
from gbp_lite.testing.fixture import Options, PluginFixture

_NAME = "under_test"

_PATIENCE_SECONDS = 60

Around = Callable[[Callable[[], None]], None]
Alteration = Callable[[type[PolicyDriver]], type[PolicyDriver]]


class _Abandon(Exception):
    pass


def _postcommit_hooks(driver: type[PolicyDriver]) -> list[str]:
    """The names of those that it defines."""
    return [
        name
        for name in dir(driver)
        if name.endswith("postcommit")
        and not name.startswith("_")
        and getattr(driver, name) is not PolicyDriver.postcommit
    ]


def _with_hooks(
    driver: type[PolicyDriver],
    names: Iterable[str],
    call: Callable[[Callable[[Any], None], Any], None],
) -> type[PolicyDriver]:
    """The driver, with ``call(hook, context)`` in place of each of these hooks."""

    def wrap(name: str) -> Callable[[PolicyDriver, DriverContext], None]:
        def hook(self: Any, context: DriverContext) -> None:
            call(getattr(super(subclass, self), name), context)

        return hook

    subclass: Any = type(
        driver.__name__, (driver,), {name: wrap(name) for name in names}
    )
    wrapped: type[PolicyDriver] = subclass
    return wrapped


def _around_each_call(around: Around) -> Alteration:
    def alter(driver: type[PolicyDriver]) -> type[PolicyDriver]:
        names = {"postcommit", *_postcommit_hooks(driver)}
        return _with_hooks(
            driver, names, lambda hook, context: around(lambda: hook(context))
        )

    return alter


class _Stall:
    """Holds a driver's first call up between reading the policy and writing."""

    def __init__(self, time_out: Callable[[], None]) -> None:
        self.thread: threading.Thread | None = None
        self.release = threading.Event()
        self._time_out = time_out

    def applied_to(self, driver: type[PolicyDriver]) -> type[PolicyDriver]:
        """In its ``flush`` if it has one, and else in whichever hook is called."""
        if driver.flush is not PolicyDriver.flush:
            return _with_hooks(driver, ["flush"], self._call)
        return _with_hooks(driver, _postcommit_hooks(driver), self._call)

    def _call(self, hook: Callable[[Any], None], context: DriverContext) -> None:
        if self.thread:
            hook(context)
            return
        self.thread = threading.current_thread()
        # Whenever the driver reads, it gets the policy as it is now.
        with context.snapshot():
            self._time_out()
            self.release.wait()
            hook(context)


class DriverConformance(testtools.TestCase):
    """Subclass this and set ``driver``.

    After each step nothing may be left undelivered, the driver's ``audit``
    must find nothing, and ``check_backend`` must pass.
    """

    #: The class under test.
    driver: ClassVar[type[PolicyDriver] | None] = None
    #: What the driver refuses, for the suite to leave out: any of
    #: ``source_nat``, ``floating_addresses``, ``ipv6``, ``rule_set_hierarchy``,
    #: ``segment_rename``.
    refuses: ClassVar[Collection[str]] = ()
    #: What the suite leaves out unless it is named here: any of ``moving_targets``,
    #: ``closed_groups``, ``address_ranges``, ``guardrails``.
    supports: ClassVar[Collection[str]] = ()

    #: The running plugin, for ``check_backend``.
    fixture: PluginFixture

    def options(self) -> Options:
        """The driver's options. Called once in each test, after ``setUp``."""
        return {}

    def check_backend(self) -> None:
        """Assert that the backend matches the stored policy."""

    def _begin(
        self, alter: Alteration | None = None, *, joined: bool = True
    ) -> story.Story:
        if self.driver is None:
            if type(self) is DriverConformance:
                self.skipTest("only subclasses have a driver")
            self.fail("set the class attribute `driver`")
        self.assertEqual(
            set(), set(self.refuses) - story.FEATURES, "unknown in `refuses`"
        )
        self.assertEqual(
            set(), set(self.supports) - story.EXTRAS, "unknown in `supports`"
        )
        # The log is shown with a failure, and only then.
        self.useFixture(fixtures.FakeLogger(level=logging.WARNING))
        self._drivers = {_NAME: alter(self.driver) if alter else self.driver}
        self._options = self.options()
        self.fixture = self.useFixture(
            PluginFixture(self._drivers if joined else {}, self._options)
        )
        return story.Story(self.fixture, self.refuses, self.supports)

    def _settled(self, step: str) -> None:
        plugin = self.fixture.plugin
        plugin.sync()
        self.assertEqual([], plugin.audit(), f"after {step}")
        self.check_backend()

    def _follow(self, steps: Iterable[str]) -> None:
        for step in steps:
            self._settled(step)

    def test_the_life_of_every_kind(self) -> None:
        self._follow(self._begin().whole())

    def test_each_call_repeated(self) -> None:
        def twice(call: Callable[[], None]) -> None:
            call()
            call()

        self._follow(self._begin(_around_each_call(twice)).whole())

    def test_joining_late(self) -> None:
        tale = self._begin(joined=False)
        list(tale.build())
        self.fixture.restart(self._drivers)
        self._settled("joining")
        list(tale.take_down())
        self._settled("deleting everything")

    def test_restarts(self) -> None:
        tale = self._begin()
        for steps in (tale.build(), tale.change(), tale.take_down()):
            last = list(steps)[-1]
            self.fixture.restart()
            self._settled(f"{last}, and a restart")

    def test_calls_that_come_after_the_resource_has_changed_or_gone(self) -> None:
        tale = self._begin()
        with self.fixture.plugin.transaction(self.fixture.context):
            list(tale.whole())
        self._settled("one transaction that made, changed and deleted everything")

    def test_deletes_of_what_it_never_saw(self) -> None:
        down = threading.Event()

        def unless_down(call: Callable[[], None]) -> None:
            if down.is_set():
                raise exceptions.RetryLater("the conformance suite plays an outage")
            call()

        tale = self._begin(_around_each_call(unless_down))
        down.set()
        list(tale.whole())
        down.clear()
        self._settled("an outage during which everything came and went")

    def test_a_write_that_lands_after_later_ones(self) -> None:
        def time_out() -> None:
            service = self.fixture.plugin._service
            service.database.clock.advance(service.conf.group_policy.delivery_timeout)

        stall = _Stall(time_out)
        tale = self._begin(stall.applied_to)
        self.addCleanup(stall.release.set)
        with self.fixture.plugin.transaction(self.fixture.context):
            list(tale.build())
        self.fixture.plugin.sync()
        list(tale.take_down())
        self._settled("a call that hangs")
        stall.release.set()
        if stall.thread:
            stall.thread.join(_PATIENCE_SECONDS)
        self._settled("a late write of what has been deleted since")

    def test_a_transaction_that_is_rolled_back(self) -> None:
        tale = self._begin()
        list(tale.build())
        with (
            contextlib.suppress(_Abandon),
            self.fixture.plugin.transaction(self.fixture.context),
        ):
            list(tale.change())
            list(tale.take_down())
            raise _Abandon
        self._settled("a rollback")
