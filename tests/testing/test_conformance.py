import testtools

from gbp_lite import PolicyDriver, testing
from tests.support import base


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


class ConformanceTest(base.TestCase):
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
