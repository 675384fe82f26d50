"""The pages on a Linux host show what the commands really print."""

import os
import shlex
import subprocess
import sys

from tests.support import base, host, transcripts
from tests.support.manual import PageTestCase, blocks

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
        steps = list(transcripts.steps(blocks(self.page, "console")[0]))
        self.assertEqual(2, len(steps))
        for command, shown in steps:
            result = self.cli(*shlex.split(command)[1:], status=None)
            self.assertThat(result.out + result.err, transcripts.like(shown), command)


class QuarantineTest(PageTestCase):
    page = base.ROOT / "docs/how-to/quarantine.rst"

    def test_it_shows_real_output(self):
        console = "".join(blocks(self.page, "console"))
        self.assertIn("policy_target_group=quarantine", console)
        for command, shown in transcripts.steps(console):
            self.assertThat(self.output_of(command), transcripts.like(shown), command)

    def test_it_quotes_the_example(self):
        example = (base.ROOT / "etc/examples/company.yaml").read_text()
        (quoted,) = blocks(self.page, "yaml")
        self.assertEqual(set(), set(quoted.splitlines()) - set(example.splitlines()))

    def output_of(self, command):
        if not command.startswith("gbp-lite "):
            return subprocess.check_output(["sh", "-c", command], text=True)
        command, silenced, _ = command.partition(" > /dev/null")
        result = self.command(*shlex.split(command)[1:], status=None)
        return result.err if silenced else result.out + result.err


class HostPageTest(base.TestCase):
    def test_from_nothing_to_two_workloads(self):
        text = (base.ROOT / "docs/backends/linux-host.rst").read_text()
        page = self.directory / "page.rst"
        page.write_text(text.replace("/var/lib/gbp-lite", str(self.directory)))
        self.write(blocks(page, "ini")[0], "gbp-lite.ini")
        console = "".join(blocks(page, "console")[:2])
        commands, shown = zip(*transcripts.steps(console, prompt="#"), strict=True)
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}:/usr/sbin"
        done = subprocess.run(
            host.sandboxed(["sh", "-ec", "\n".join(commands)]),
            cwd=base.ROOT,
            env=os.environ | {"HOME": str(self.directory), "PATH": path},
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        self.assertThat(done.stdout, transcripts.like("".join(shown)))
