import testtools

from gbp_lite import ConvergingDriver, PolicyDriver, Reach, testing
from gbp_lite.testing import chapters, rehearsal, story
from tests.support import base
from tests.support.qos import GROUP, Qos


class Naive(PolicyDriver):
    """Takes every call to come once, in time, and after all earlier ones."""

    def initialize(self, conf):
        self.routers = set()

    def create_router_postcommit(self, context):
        assert context.current["id"] not in self.routers
        self.routers.add(context.current["id"])

    def create_port_postcommit(self, context):
        context.get("network", context.current["network_id"])

    def delete_router_postcommit(self, context):
        self.routers.remove(context.current["id"])


class Forgetful(PolicyDriver):
    """Adds what exists at each flush, and removes each thing only once."""

    def initialize(self, conf):
        self.routers, self.removed = set(), set()

    def delete_router_postcommit(self, context):
        if context.current["id"] not in self.removed:
            self.removed.add(context.current["id"])
            self.routers.discard(context.current["id"])

    def flush(self, context):
        self.routers |= {router["id"] for router in context.list("router")}

    def audit(self, context, repair):
        stale = self.routers - {router["id"] for router in context.list("router")}
        return [f"{id} is left over" for id in stale]


class Repairing(Forgetful):
    def audit(self, context, repair):
        found = super().audit(context, repair)
        if repair:
            self.routers = {router["id"] for router in context.list("router")}
        return found


class Trusting(PolicyDriver):
    """Goes by its data alone to tell whether the backend has a router already."""

    routers = ()

    def create_router_postcommit(self, context):
        if not context.data:
            self.routers.append(context.current["id"])
            context.data["made"] = True

    def delete_router_postcommit(self, context):
        if context.data:
            self.routers.remove(context.current["id"])

    def audit(self, context, repair):
        stored = [router["id"] for router in context.list("router")]
        return [] if sorted(stored) == sorted(self.routers) else ["routers differ"]


class Released(ConvergingDriver):
    """Takes a target to be in its group's subnets, and groups to be open."""

    def converge(self, context, changes, repair):
        with context.snapshot():
            for l3_policy in context.list("l3_policy", fields=["id"]):
                Reach.of(context, l3_policy["id"])
            for target in context.list("policy_target"):
                group_id = target["policy_target_group_id"]
                group = context.get("policy_target_group", group_id)
                fixed, *_ = context.get("port", target["port_id"])["fixed_ips"]
                assert fixed["subnet_id"] in group["subnets"]
        return []


class ConformanceTest(base.TestCase):
    def test_a_driver_is_handed_only_the_novelties_that_it_supports(self):
        for supports in ((), ["moving_targets"], ["closed_groups"], ["mistyped"]):
            given = {"driver": Released, "supports": supports}
            suite = type("Suite", (testing.DriverConformance,), given)
            result = testtools.TestResult()
            suite("test_restarts").run(result)
            self.assertEqual(not supports, result.wasSuccessful(), supports)

    def test_only_a_driver_that_repairs_survives_a_late_write(self):
        for driver, passes in ((Forgetful, False), (Repairing, True)):
            suite = type("Suite", (testing.DriverConformance,), {"driver": driver})
            result = testtools.TestResult()
            suite("test_a_write_that_lands_after_later_ones").run(result)
            self.assertEqual(passes, result.wasSuccessful(), result.failures)
            self.assertEqual(not passes, "a late write" in str(result.failures))

    def test_the_suite_catches_a_naive_driver(self):
        suite = type("Suite", (testing.DriverConformance,), {"driver": Naive})
        for name, passes in (
            ("test_the_life_of_every_kind", True),
            ("test_each_call_repeated", False),
            ("test_restarts", False),
            ("test_deletes_of_what_it_never_saw", False),
        ):
            result = testtools.TestResult()
            suite(name).run(result)
            self.assertEqual(passes, result.wasSuccessful(), name)

    def test_a_driver_that_trusts_its_data_fails_only_in_a_crash(self):
        suite = type("Suite", (testing.DriverConformance,), {"driver": Trusting})
        for name, passes in (
            ("test_restarts", True),
            ("test_a_crash_before_its_data_is_stored", False),
        ):
            self.patch(Trusting, "routers", [])
            result = testtools.TestResult()
            suite(name).run(result)
            self.assertEqual(passes, result.wasSuccessful(), result.failures)
            self.assertEqual(not passes, "routers differ" in str(result.failures))

    def test_a_driver_that_nothing_can_judge_passes_no_test(self):
        suite = type("Suite", (testing.DriverConformance,), {"driver": PolicyDriver})
        names = [name for name in dir(suite) if name.startswith("test_")]
        for name in names[:: base.size(3, 1)]:
            result = testtools.TestResult()
            suite(name).run(result)
            self.assertEqual(1, len(result.skip_reasons), (name, result.errors))

    def test_the_core_accepts_every_chapter_and_extension_values_are_varied(self):
        seen = set()

        class Noting(Qos):
            def update_policy_target_group_postcommit(self, context):
                seen.add((context.original["qos:kbps"], context.current["qos:kbps"]))

        class Suite(testing.DriverConformance):
            driver = Noting
            supports = tuple(chapters.ALL)
            extension_values = {GROUP: {"qos:kbps": 5}}

            def check_backend(self):
                self.assertEqual([], self.fixture.plugin.audit())

        result = testtools.TestResult()
        for name in ("test_restarts", "test_that_nothing_is_left_out"):
            Suite(name).run(result)
        self.assertTrue(result.wasSuccessful(), result.errors + result.failures)
        self.assertEqual({(5, 5), (5, 0), (0, 5)}, seen)
        (reason,) = result.skip_reasons
        self.assertIn("qos:burst of port (it is not in `extension_values`)", reason)
        self.assertNotIn("qos:kbps", reason)

    def test_only_a_driver_would_refuse_what_the_suite_cannot_judge(self):
        gbp = self.useFixture(testing.PluginFixture())
        for name in story.UNJUDGED:
            for operation in ("create", "update"):
                steps = story.Story(gbp, ()).giving(name, operation)
                self.assertIsNone(rehearsal.refusal(gbp, steps))

    def test_a_filter_may_declare_what_the_suite_cannot_judge(self):
        class Suite(testing.DriverConformance):
            driver = PolicyDriver
            supports = ("domains", "published_ports")

            def passes(self, packet):
                return None

        result = testtools.TestResult()
        Suite("test_that_nothing_is_left_out").run(result)
        self.assertTrue(result.wasSuccessful(), result.errors + result.failures)
        (reason,) = result.skip_reasons
        self.assertIn("domains (the suite cannot judge that traffic)", reason)

    def test_a_filter_must_really_refuse_what_its_tests_leave_out(self):
        given = {"driver": PolicyDriver, "refuses": ["ipv6"], "passes": lambda *_: None}
        result = testtools.TestResult()
        suite = type("Suite", (testing.DriverConformance,), given)
        suite("test_that_nothing_is_left_out").run(result)
        self.assertIn("no precommit hook refuses that", str(result.failures))
