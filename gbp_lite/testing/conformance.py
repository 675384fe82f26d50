"""Tests that any driver should pass."""

import contextlib
import logging
import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar

import fixtures
import testtools

from gbp_lite import exceptions
from gbp_lite.core.contexts import ChangeContext
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.testing import story
from gbp_lite.testing.fixture import Options, PluginFixture

_NAME = "under_test"

Around = Callable[[Callable[[], None]], None]


class _Abandon(Exception):
    pass


def _wrapped(driver: type[PolicyDriver], around: Around) -> type[PolicyDriver]:
    """The driver, with each postcommit call made through ``around``."""

    def wrap(name: str) -> Callable[[PolicyDriver, ChangeContext], None]:
        def hook(self: Any, context: ChangeContext) -> None:
            around(lambda: getattr(super(subclass, self), name)(context))

        return hook

    hooks = {
        name: wrap(name)
        for name in dir(driver)
        if name.endswith("postcommit") and not name.startswith("_")
    }
    subclass: Any = type(driver.__name__, (driver,), hooks)
    wrapped: type[PolicyDriver] = subclass
    return wrapped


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

    #: The running plugin, for ``check_backend``.
    fixture: PluginFixture

    def options(self) -> Options:
        """The driver's options. Called once in each test, after ``setUp``."""
        return {}

    def check_backend(self) -> None:
        """Assert that the backend matches the stored policy."""

    def _begin(
        self, around: Around | None = None, *, joined: bool = True
    ) -> story.Story:
        if self.driver is None:
            if type(self) is DriverConformance:
                self.skipTest("only subclasses have a driver")
            self.fail("set the class attribute `driver`")
        self.assertEqual(
            set(), set(self.refuses) - story.FEATURES, "unknown in `refuses`"
        )
        # The log is shown with a failure, and only then.
        self.useFixture(fixtures.FakeLogger(level=logging.WARNING))
        self._drivers = {
            _NAME: _wrapped(self.driver, around) if around else self.driver
        }
        self._options = self.options()
        self.fixture = self.useFixture(
            PluginFixture(self._drivers if joined else {}, self._options)
        )
        return story.Story(self.fixture, self.refuses)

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

        self._follow(self._begin(twice).whole())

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

        tale = self._begin(unless_down)
        down.set()
        list(tale.whole())
        down.clear()
        self._settled("an outage during which everything came and went")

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
