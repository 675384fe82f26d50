"""Real packets against ``why``, on random policies that use the whole language.

Each backend gets a series of labs, each lab a series of policies, and each policy its
probes. ``probing/campaign.py`` runs one lab.
"""

import collections
import concurrent.futures
import json
import subprocess
import sys

from testtools import content

from tests.lab.test_lab import require_ovn
from tests.stress.probing import features
from tests.support import base, host

BACKENDS = ("linux", "ovn")
LABS, POLICIES, PROBES = 10, 5, 1000
CAMPAIGN = "tests.stress.probing.campaign"


class ProbesTest(base.TestCase):
    def setUp(self):
        super().setUp()
        if not base.size(False, True):
            self.skipTest("it takes minutes, so it is left to `tox -e stress`")
        require_ovn()

    def lab(self, *arguments):
        """One lab's counts, features and disagreements."""
        command = ["-m", CAMPAIGN, *map(str, arguments)]
        done = subprocess.run(
            host.sandboxed([sys.executable, *command]),
            cwd=base.ROOT,
            capture_output=True,
            text=True,
            timeout=1800,
        )
        where = " ".join(["python", *command])
        self.assertEqual(0, done.returncode, f"{where}\n{done.stderr[-8000:]}")
        report = json.loads(done.stdout)
        self.assertEqual([], report["disagreements"][:20], where)
        return report

    def totals(self, backend):
        counts, tried = collections.Counter(), collections.Counter()
        for seed in range(LABS):
            report = self.lab(backend, seed, POLICIES, PROBES)
            counts.update(report["counts"])
            tried.update(report["features"])
        return counts, tried

    def test_100000_probes_agree_with_why(self):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            totals = dict(zip(BACKENDS, pool.map(self.totals, BACKENDS), strict=True))
        for backend, (counts, tried) in totals.items():
            print(f"{backend}: {json.dumps(counts)}")
            shown = json.dumps(counts | tried, indent=1, sort_keys=True)
            self.addDetail(backend, content.text_content(shown))
        for backend, (counts, tried) in totals.items():
            probes = counts["probes"]
            self.assertGreaterEqual(probes, 50_000)
            self.assertEqual(probes, counts["verdicts"])
            self.assertGreater(min(counts["allowed"], counts["denied"]), probes / 4)
            # Silence proves a denial only if few packets are lost on the way.
            self.assertLess(counts["sent again"], counts["allowed"] / 50)
            expected = features.EXPECTED
            if backend == "linux":
                expected = expected + features.EXPECTED_ON_LINUX
            self.assertEqual([], [it for it in expected if tried[it] < 10], backend)
