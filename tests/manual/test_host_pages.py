"""The pages on a Linux host show what the commands really print."""

import os
import shlex
import subprocess
import sys

from tests.support import base, host
from tests.support.manual import blocks

load_tests = base.load_tests


class ContainersExampleTest(base.PluginTestCase):
    scenarios = [
        (name, {"page": base.ROOT / f"docs/backends/{name}.rst"})
        for name in ("domains", "way-out")
    ]

    def test_it_shows_real_output(self):
        policy = (base.ROOT / "etc/examples/containers.yaml").read_text()
        more = [text for text in blocks(self.page, "yaml") if "policy_targets" in text]
        self.cli("apply", self.write(policy + "".join(more)))
        examples = blocks(self.page, "console")[0].split("$ gbp-lite ")[1:]
        self.assertEqual(2, len(examples))
        for example in examples:
            command, _, shown = example.partition("\n")
            result = self.cli(*shlex.split(command), status=None)
            self.assertEqual(shown.split(), (result.out + result.err).split(), command)


class HostPageTest(base.TestCase):
    def shell(self, script, directory, flags="-c"):
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}:/usr/sbin"
        done = subprocess.run(
            host.sandboxed(["sh", flags, script]),
            cwd=directory,
            env=os.environ | {"HOME": str(self.directory), "PATH": path},
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        return done

    def test_from_nothing_to_two_workloads(self):
        page = base.ROOT / "docs/backends/linux-host.rst"
        ini = blocks(page, "ini")[0].replace("/var/lib/gbp-lite", str(self.directory))
        self.write(ini, "gbp-lite.ini")
        script = blocks(page, "console")[0].replace("# ", "")
        self.assertIn("1 packets received", self.shell(script, base.ROOT, "-ec").stdout)
