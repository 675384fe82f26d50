"""Each breaks the generated driver in one way, and the suite must notice."""

import runpy
import sys

import fixtures
import testtools

from gbp_lite import scaffold
from tests.support import base

load_tests = base.load_tests

PACKETS = "test_packets_fare_as_why_says"
LEFT_OUT = "test_that_nothing_is_left_out"
WITH_BACKENDS = " | self._backend.l3_policy_ids()"
IDS = "self.l3_policy_ids(context, changes)"
# The name of each is followed by its file, the edit, and what must then fail.
FAULTS = {
    "does_nothing": (
        "driver.py",
        ("for id in wanted:", "for id in ():"),
        {PACKETS: "it drops", "test_joining_late": "it drops"},
    ),
    "never_deletes": (
        "backend.py",
        ("path.unlink(missing_ok=True)", "pass"),
        {"test_restarts": "differ"},
    ),
    "overlooks_leftovers": (
        "driver.py",
        (WITH_BACKENDS, ""),
        {
            "test_audit_mends_missed_deletes": "though no delete has arrived",
            "test_audit_mends_damage": "does not see the damage (a file is for no L3",
        },
    ),
    "overlooks_extra_rules": (
        "driver.py",
        (
            "self._backend.read(id) != wanted[id]",
            "changes or len(str(self._backend.read(id))) < len(str(wanted[id]))",
        ),
        {"test_audit_mends_missed_deletes": "sees a missing target, but not one"},
    ),
    "misses_updates": (
        "driver.py",
        (IDS, IDS.replace("changes", "[c for c in changes if not c.original]")),
        {"test_the_life_of_every_kind": "after updating"},
    ),
    "never_repairs": (
        "driver.py",
        ("if repair:", "if changes:"),
        {"test_audit_mends_missed_creates": "after the repair of missed creates"},
    ),
    "repairs_unasked": (
        "driver.py",
        ("if repair:", "if True:"),
        {"test_audit_mends_damage": "though it was not asked to repair"},
    ),
    "accepts_domains": (
        "driver.py",
        ("update_external_policy_precommit =", "_unused ="),
        {LEFT_OUT: "no update precommit hook refuses domains"},
    ),
    "accepts_published_ports": (
        "driver.py",
        ('context.current["published_ports"]', "False"),
        {LEFT_OUT: "no create precommit hook refuses published_ports"},
    ),
    "opens_every_port": (
        "rules.py",
        ("traffic.ports and list(traffic.ports)", "None"),
        {PACKETS: "it passes tcp/8080"},
    ),
    "opens_one_port_more": (
        "rules.py",
        ("list(traffic.ports)", "[traffic.ports[0], traffic.ports[1] + 1]"),
        {PACKETS: "it passes tcp/81"},
    ),
    "goes_by_subnets": (
        "rules.py",
        (
            "target.ip_addresses",
            "[address.subnet.cidr for address in target.addresses]",
        ),
        {"test_audit_mends_missed_updates": "it passes"},
    ),
    "ignores_address_ranges": (
        "rules.py",
        (
            "topology.cidrs_of(external_policy.id)",
            '(*topology.cidrs_of(external_policy.id), "198.51.100.16/28")',
        ),
        {"test_audit_mends_missed_updates": "198.51.100.20"},
    ),
}


class WrongDriverTest(base.TestCase):
    scenarios = [(name, {"name": name}) for name in FAULTS]

    def test_the_suite_fails(self):
        file, (right, wrong), failures = FAULTS[self.name]
        scaffold.write(self.name, self.directory)
        path = self.directory / f"gbp_{self.name}" / file
        self.assertIn(right, path.read_text())
        path.write_text(path.read_text().replace(right, wrong))
        search_path = [*sys.path, str(self.directory)]
        self.useFixture(fixtures.MonkeyPatch("sys.path", search_path))
        module = runpy.run_path(self.directory / "tests/test_conformance.py")
        for test, words in failures.items():
            result = testtools.TestResult()
            module["ConformanceTest"](test).run(result)
            self.assertEqual([], result.errors)
            self.assertIn(words, "".join(text for _, text in result.failures), test)
