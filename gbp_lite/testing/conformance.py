"""Tests that any driver should pass."""

import contextlib
import inspect
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, ClassVar

import fixtures
import testtools

from gbp_lite.core import audit
from gbp_lite.core.converging import ConvergingDriver
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.model.traffic import Traffic
from gbp_lite.testing import alterations, chapters, packets, rehearsal, story
from gbp_lite.testing.examiner import Examiner
from gbp_lite.testing.fixture import Options, PluginFixture
from gbp_lite.testing.packets import Packet

_PATIENCE_SECONDS = 60


class _Abandon(Exception):
    pass


def _settable_extensions(driver: type[PolicyDriver]) -> set[str]:
    return {
        f"{attribute.name} of {kind}"
        for kind, attributes in driver.extension_attributes.items()
        for attribute in attributes
        if not attribute.read_only
    }


class DriverConformance(testtools.TestCase):
    """Subclass this and set ``driver``.

    After each step nothing may be left undelivered, the driver's ``audit`` must find
    nothing, and ``check_backend`` must pass. A test that has no way to judge the
    backend runs to its end, and is then skipped with the reason.
    """

    #: The class under test.
    driver: ClassVar[type[PolicyDriver] | None] = None
    #: What the driver refuses, for the suite to leave out: any of
    #: ``source_nat``, ``floating_addresses``, ``ipv6``, ``rule_set_hierarchy``,
    #: ``segment_rename``, or the name of a chapter.
    refuses: ClassVar[Collection[str]] = ()
    #: The chapters that the driver must accept. Unless you define ``passes``, the suite
    #: leaves out these four where they are not named here: ``moving_targets``,
    #: ``closed_groups``, ``address_ranges``, ``guardrails``.
    #: If you define ``passes``, the driver must refuse ``domains`` and
    #: ``published_ports`` unless they are named here.
    supports: ClassVar[Collection[str]] = ()
    #: Values for the driver's extension attributes, as ``{kind: {name: value}}``.
    extension_values: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    #: The running plugin, for your own methods.
    fixture: PluginFixture

    def options(self) -> Options:
        """The driver's options. Called once in each test, after ``setUp``."""
        return {}

    def check_backend(self) -> None:
        """Assert that the backend matches the stored policy."""

    def damage_backend(self) -> Iterator[str] | None:
        """Alter the backend behind the driver's back, for ``audit`` to see and mend.

        To try several kinds of damage, yield a description after each.
        """
        return None

    def passes(self, packet: Packet) -> bool | None:
        """Whether the backend, as it is now, would let the packet through.

        Go by the backend alone. Return None for a packet that you cannot judge.
        """
        return None

    def _defines(self, hook: str) -> bool:
        method = getattr(getattr(self, hook), "__func__", None)
        return method is not getattr(DriverConformance, hook)

    def _checked_driver(self) -> type[PolicyDriver]:
        if self.driver is None:
            if type(self) is DriverConformance:
                self.skipTest("only subclasses have a driver")
            self.fail("set the class attribute `driver`")
        unknown = set(self.refuses) - story.FEATURES - set(chapters.ALL)
        self.assertEqual(set(), unknown, "unknown in `refuses`")
        unknown = set(self.supports) - set(chapters.ALL) - story.UNJUDGED
        self.assertEqual(set(), unknown, "unknown in `supports`")
        both = set(self.supports) & set(self.refuses)
        self.assertEqual(set(), both, "in both `supports` and `refuses`")
        unknown = self._given_extensions() - _settable_extensions(self.driver)
        self.assertEqual(set(), unknown, "cannot be given, in `extension_values`")
        return self.driver

    def _given_extensions(self) -> set[str]:
        given = self.extension_values
        return {f"{name} of {kind}" for kind in given for name in given[kind]}

    def _story(self, fixture: PluginFixture, tried: Collection[str]) -> story.Story:
        told = {*self.supports, *tried}
        return story.Story(fixture, self.refuses, told, self.extension_values)

    def _begin(
        self,
        alter: alterations.Alteration | None = None,
        *,
        joined: bool = True,
        kinds: Collection[Traffic] = packets.MAIN_TRAFFIC,
    ) -> story.Story:
        driver = self._checked_driver()
        # The log is shown with a failure, and only then.
        self.useFixture(fixtures.FakeLogger(level=logging.WARNING))
        for handler in logging.getLogger().handlers:
            handler.addFilter(alterations.is_no_outage)
        self._options = self.options()
        # A driver that filters traffic must enforce or refuse all that there is.
        offered = chapters.ALL if self._defines("passes") else chapters.ALWAYS_LEGAL
        tried = set(offered).difference(self.refuses, self.supports)
        self._rehearsal = rehearsal.run(driver, self._options, self._story, tried)
        if self._rehearsal.mends_unasked:
            self.fail("audit mends the backend, though it was not asked to repair")
        self._examiner = Examiner(self.passes, kinds)
        self._drivers = {rehearsal.NAME: alter(driver) if alter else driver}
        self.fixture = self.useFixture(
            PluginFixture(self._drivers if joined else {}, self._options)
        )
        self._told = tried.difference(self._rehearsal.refused).union(self.supports)
        return self._story(self.fixture, self._told)

    def _expect_none(self, problems: Iterable[object], when: str) -> None:
        if lines := list(map(str, problems)):
            self.fail("\n".join([f"{when}, audit says:", *lines]))

    def _step_taken(self, step: str) -> None:
        self.fixture.plugin.sync()
        findings = audit.of_drivers(self.fixture.plugin._service, repair=False)
        self._expect_none(findings, f"after {step}")
        self.check_backend()

    def _settled(self, step: str) -> None:
        """The same with the checks that are too slow for every step."""
        self.fixture.plugin.sync()
        self._expect_none(self.fixture.plugin.audit(), f"after {step}")
        self.check_backend()
        self._check_packets(step)

    def _check_packets(self, step: str, *, only_new: bool = False) -> None:
        if not self._defines("passes"):
            return
        service = self.fixture.plugin._service
        if faults := self._examiner.faults(service, only_new=only_new):
            self.fail("\n".join([f"after {step}, the backend is wrong:", *faults]))

    def _follow(self, tale: story.Story, *, with_packets: bool = False) -> None:
        for steps in (tale.build(), tale.change(), tale.take_down()):
            for step in steps:
                self._step_taken(step)
                if with_packets:
                    self._check_packets(step, only_new=True)
            self._settled(step)

    def _at_once(self, steps: Iterable[str]) -> None:
        with self.fixture.plugin.transaction(self.fixture.context):
            list(steps)

    def _clear_up(self, tale: story.Story) -> None:
        self._at_once(tale.take_down())
        self._settled("deleting everything")

    def _skip_unless_judged(self) -> None:
        has_answered = self._examiner.verdicts_checked
        if self._rehearsal.audit_sees or self._defines("check_backend") or has_answered:
            return
        self.skipTest(
            "no call failed, but nothing could judge the backend: the driver's audit "
            "finds nothing even when no change has reached it, and the test class has "
            "no check_backend, and no passes that answers"
        )

    def _is_strict(self) -> bool:
        """Whether its author has undertaken that ``audit`` covers the whole backend."""
        converges = issubclass(self._checked_driver(), ConvergingDriver)
        return converges or self._defines("damage_backend")

    def _findings(self, after: str) -> list[str]:
        check = rehearsal.audit(self.fixture, repair=False)
        self._expect_none(check.failures, f"after {after}")
        return check.findings

    def _repair(self, fault: str) -> None:
        """Have the driver mend something that its ``audit`` has just found."""
        if not self._findings(fault):
            self.fail(f"audit mended {fault}, though it was not asked to repair")
        check = rehearsal.audit(self.fixture, repair=True)
        if check.error and not self._is_strict():
            self.skipTest(f"the driver cannot mend {fault}: {check.failures[0]}")
        self._expect_none(check.failures, f"in the repair of {fault}")
        if not check.findings:
            self.fail(f"audit with repair did not report {fault}")
        repair = f"the repair of {fault}"
        self._expect_none(self._findings(repair), f"after {repair}")
        if self._is_strict():
            self.check_backend()
            self._check_packets(repair)

    def _withhold(
        self, outage: alterations.Outage, steps: Iterable[str], fault: str
    ) -> bool:
        """Have ``audit`` mend what the driver is not told of. False if it sees none."""
        if not self._rehearsal.audit_sees:
            self.skipTest("the driver's audit finds nothing, even in an empty backend")
        outage.is_on = True
        self._at_once(steps)
        if is_seen := bool(self._findings(fault)):
            self._repair(fault)
        outage.is_on = False
        self._settled(f"the late delivery of {fault}")
        return is_seen

    def _build(self, tale: story.Story) -> None:
        self._at_once(tale.build())
        self._settled("one transaction that made everything")

    def test_the_life_of_every_kind(self) -> None:
        self._follow(self._begin())
        self._skip_unless_judged()

    def test_each_call_repeated(self) -> None:
        self._follow(self._begin(alterations.repeating))
        self._skip_unless_judged()

    def test_joining_late(self) -> None:
        tale = self._begin(joined=False)
        list(tale.build())
        self.fixture.restart(self._drivers)
        self._settled("joining")
        self._clear_up(tale)
        self._skip_unless_judged()

    def test_restarts(self) -> None:
        tale = self._begin()
        for steps in (tale.build(), tale.change(), tale.take_down()):
            last = list(steps)[-1]
            self.fixture.restart()
            self._settled(f"{last}, and a restart")
        self._skip_unless_judged()

    def test_a_crash_before_its_data_is_stored(self) -> None:
        crash = alterations.Crash()
        tale = self._begin(crash.applied_to)
        self._at_once(tale.build())
        self.fixture.restart()
        crash.is_on = False
        self._settled("a batch that reached the backend, and was never recorded")
        self._clear_up(tale)
        self._skip_unless_judged()

    def test_calls_that_come_after_the_resource_has_changed_or_gone(self) -> None:
        self._at_once(self._begin().whole())
        self._settled("one transaction that made, changed and deleted everything")
        self._skip_unless_judged()

    def test_deletes_of_what_it_never_saw(self) -> None:
        outage = alterations.Outage()
        tale = self._begin(outage.applied_to)
        outage.is_on = True
        list(tale.whole())
        outage.is_on = False
        self._settled("an outage during which everything came and went")
        self._skip_unless_judged()

    def test_a_write_that_lands_after_later_ones(self) -> None:
        def time_out() -> None:
            service = self.fixture.plugin._service
            service.database.clock.advance(service.conf.group_policy.delivery_timeout)

        stall = alterations.Stall(time_out)
        tale = self._begin(stall.applied_to)
        self.addCleanup(stall.release.set)
        self._at_once(tale.build())
        self._examiner.look(self.fixture.plugin._service)
        self.fixture.plugin.sync()
        list(tale.take_down())
        self._settled("a call that hangs")
        stall.release.set()
        if stall.thread:
            stall.thread.join(_PATIENCE_SECONDS)
        self._settled("a late write of what has been deleted since")
        self._skip_unless_judged()

    def test_a_transaction_that_is_rolled_back(self) -> None:
        tale = self._begin()
        self._build(tale)
        with (
            contextlib.suppress(_Abandon),
            self.fixture.plugin.transaction(self.fixture.context),
        ):
            list(tale.change())
            list(tale.take_down())
            raise _Abandon
        self._settled("a rollback")
        self._clear_up(tale)
        self._skip_unless_judged()

    def test_audit_mends_missed_creates(self) -> None:
        outage = alterations.Outage()
        tale = self._begin(outage.applied_to)
        is_seen = self._withhold(outage, tale.build(), "missed creates")
        self.assertTrue(is_seen, "audit finds nothing, though no create has arrived")
        self._clear_up(tale)

    def test_audit_mends_missed_updates(self) -> None:
        outage = alterations.Outage()
        tale = self._begin(outage.applied_to)
        self._build(tale)
        is_seen = self._withhold(outage, tale.change(), "missed updates")
        self._clear_up(tale)
        if not is_seen:
            self.skipTest(
                "audit found nothing after missed updates to names, rules, routes and "
                "addresses: either none bears on the backend, or audit is blind to it"
            )

    def test_audit_mends_missed_deletes(self) -> None:
        outage = alterations.Outage()
        tale = self._begin(outage.applied_to)
        self._build(tale)
        give_up = self.fail if self._is_strict() else self.skipTest
        # Among all the deletes, leftovers of one kind could hide those of another.
        for kind, create, delete in tale.strays():
            is_mapped = self._withhold(outage, create, f"a missed create of a {kind}")
            is_seen = self._withhold(outage, delete, f"a missed delete of a {kind}")
            if is_mapped and not is_seen:
                give_up(f"audit sees a missing {kind}, but not one that is left over")
        if not self._withhold(outage, tale.take_down(), "missed deletes"):
            give_up("audit finds nothing, though no delete has arrived")

    def test_audit_mends_damage(self) -> None:
        self._checked_driver()
        if not self._defines("damage_backend"):
            self.skipTest("the test class has no damage_backend")
        tale = self._begin()
        self._build(tale)
        damages = self.damage_backend()
        if not inspect.isgenerator(damages):
            damages = iter(["damage_backend"])
        mended = 0
        for damage in damages:
            fault = f"the damage ({damage})"
            if not self._findings(fault):
                self.fail(f"audit does not see {fault}")
            self._repair(fault)
            mended += 1
        self.assertNotEqual(0, mended, "damage_backend has yielded nothing")
        self._clear_up(tale)

    def test_packets_fare_as_why_says(self) -> None:
        self._checked_driver()
        if not self._defines("passes"):
            self.skipTest("the test class has no passes, to say what is enforced")
        self._follow(self._begin(kinds=packets.ALL_TRAFFIC), with_packets=True)
        for verdict, word in ((True, "allows"), (False, "denies")):
            if verdict not in self._examiner.verdicts_checked:
                self.skipTest(f"passes has judged no packet that the policy {word}")

    def test_that_nothing_is_left_out(self) -> None:
        self._begin()
        if self._defines("passes"):
            for name in self.refuses:
                self._check_refusal(name)
            for name in sorted(story.UNJUDGED.difference(self.supports)):
                self._check_refusal_of_attribute(name)
        reasons = dict.fromkeys(chapters.ALL, "it is not in `supports`")
        reasons |= dict.fromkeys(self.refuses, "it is in `refuses`")
        reasons |= self._rehearsal.refused
        unjudged = sorted(story.UNJUDGED.intersection(self.supports))
        reasons |= dict.fromkeys(unjudged, "the suite cannot judge that traffic")
        unset = _settable_extensions(self._checked_driver()) - self._given_extensions()
        reasons |= dict.fromkeys(sorted(unset), "it is not in `extension_values`")
        told = self._told - story.UNJUDGED
        gaps = [f"{name} ({why})" for name, why in reasons.items() if name not in told]
        if gaps:
            self.skipTest(f"the suite has left out {', '.join(gaps)}")
        self._skip_unless_judged()

    def _check_refusal(self, name: str) -> None:
        """What a filter neither enforces nor refuses would only seem enforced."""
        without = set(self.refuses) - {name}
        tale = story.Story(self.fixture, without, [name], self.extension_values)
        if not rehearsal.refusal(self.fixture, tale.whole()):
            self.fail(f"`refuses` has {name}, but no precommit hook refuses that")

    def _check_refusal_of_attribute(self, name: str) -> None:
        """``why`` would call the traffic allowed, and no packet here would show it."""
        for operation in ("create", "update"):
            tale = story.Story(self.fixture, self.refuses, (), self.extension_values)
            if not rehearsal.refusal(self.fixture, tale.giving(name, operation)):
                self.fail(
                    f"no {operation} precommit hook refuses {name}; refuse that, or "
                    "name it in `supports` if the backend enforces it"
                )
