from gbp_lite import PolicyDriver
from gbp_lite.db import tables
from tests.support import base

load_tests = base.load_tests


class AuditTest(base.EveryDatabase):
    def setUp(self):
        super().setUp()
        self.cli("apply", base.EXPLICIT)
        self.assertEqual("0 findings.\n", self.cli("audit").out)

    def assertFoundAndMended(self, words):
        self.assertIn(words, self.cli("audit", status=1).out)
        self.assertIn("(repaired)", self.cli("audit", "--repair").out)
        self.assertEqual([], self.cli("audit", "-f", "json").json)

    def test_a_leak_and_an_orphan(self):
        targets = tables.RESOURCES["policy_target"]
        self.sql(targets.delete().where(targets.c.name == "worker-1"))
        self.assertFoundAndMended("implicit port 'pt_worker-1' is used by nothing")
        self.sql(tables.RESOURCES["floatingip"].delete())
        self.assertFoundAndMended("198.51.100.128/32")

    def test_addresses_that_could_be_given_twice(self):
        self.sql(tables.RUNS.delete())
        self.assertFoundAndMended("could be given out again")
        self.assertEqual(
            ["10.20.0.67"],
            self.addresses(
                self.target(self.one("policy_target_group", name="workers"))
            ),
        )

    def test_an_address_used_twice(self):
        self.sql(
            tables.RESOURCES["floatingip"]
            .update()
            .values(floating_ip_address="198.51.100.10")
        )
        self.assertFoundAndMended("198.51.100.10 is used twice")
        self.assertEqual(
            "198.51.100.128", self.one("floatingip")["floating_ip_address"]
        )

    def test_drivers_are_asked(self):
        class Drifted(PolicyDriver):
            def audit(self, context, repair):
                yield f"{len(context.list('router'))} router, repair={repair}"

        class Broken(PolicyDriver):
            def audit(self, context, repair):
                raise OSError("no route")

        self.restart({"drifted": Drifted, "broken": Broken})
        self.assertEqual(
            [
                "drifted: 1 router, repair=True",
                "broken: driver 'broken' failed in audit: OSError: no route",
            ],
            self.plugin.audit(repair=True),
        )
