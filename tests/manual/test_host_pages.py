"""The pages on a Linux host show what the commands really print."""

import os
import re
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
    def test_the_page_on_flows_shows_real_output(self):
        page = base.ROOT / "docs/concepts/flows.rst"
        console = "".join(blocks(page, "console"))
        # A line of a policy file's comments looks like a prompt too.
        command = re.compile(r"^# ((?:gbp-lite|sed|head) .*)\n", re.M)
        (start,), commands = blocks(page, "sh"), command.findall(console)
        script = "\n".join([f"{{ {start} }} > /dev/null", "set -e", *commands])
        (self.directory / "etc").symlink_to(base.ROOT / "etc")
        done = self.shell(script, self.directory)
        times = r"\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d|\d+ seconds?"
        # The denied client gives up after a second, just when its SYN is sent again.
        retries = r"(?<=tcp/8200  )[12] "
        shown, printed = (
            sorted(re.sub(f"{times}|{retries}", "", text).split())
            for text in (command.sub("", console), done.stdout)
        )
        self.assertEqual(shown, printed)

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
