"""A fabric that release 1.0 set up is taken over in place."""

import subprocess
import unittest

from tests.drivers.apic_mapping import test_apic
from tests.support import base, release


@unittest.skipUnless(base.size(False, True), "only in tox -e stress")
class UpgradeTest(test_apic.ApicTestCase):
    def test_a_repair_brings_it_in_line_and_keeps_the_groups(self):
        ini = self.write(
            f"[database]\nconnection = sqlite:///{self.directory}/released.db", "a.ini"
        )
        files = ["--config-file", self.fixture.config_file, "--config-file", ini]
        policy = self.write(test_apic.THREE_TIER)
        done = subprocess.run(
            release.command(*files, "apply", policy), capture_output=True, text=True
        )
        self.assertEqual(0, done.returncode, done.stderr)
        groups = self.apic.find("fvAEPg").keys()
        self.assertEqual(3, len(groups))
        self.command(*files, "db", "upgrade")
        found = self.command(*files, "audit", status=1).out
        self.assertIn("has the wrong rtrIdLoopBack\n1 finding.", found)
        self.command(*files, "audit", "--repair")
        self.command(*files, "audit")
        self.assertEqual(groups, self.apic.find("fvAEPg").keys())
