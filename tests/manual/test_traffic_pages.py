"""The pages on recorded traffic show what the commands really print."""

import os
import re
import subprocess
import sys

from tests.support import base, host
from tests.support.manual import blocks

load_tests = base.load_tests

# The guides go on from the example that the first page starts.
PAGES = [
    base.ROOT / f"docs/{name}.rst"
    for name in ("concepts/flows", "how-to/find-what-is-blocked", "how-to/learn")
]
# A line of a policy file's comments looks like a prompt too.
COMMAND = re.compile(r"^# ((?:gbp-lite|cp|sed|head) .*)\n", re.M)
TIMES = r"\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d|\d+ (?:second|minute)s?"
# The denied client gives up after a second, just when its SYN is sent again.
RETRIES = r"(?<=tcp/8200  )[12] "


def steady_lines(text):
    """Sorted, since flows that begin in the same second come in any order."""
    lines = re.sub(f"{TIMES}|{RETRIES}", "", text).splitlines()
    return sorted(" ".join(line.split()) for line in lines if line.strip())


class TrafficHostPageTest(base.TestCase):
    def test_the_pages_on_flows_show_real_output(self):
        (start,) = blocks(PAGES[0], "sh")
        console = "".join(text for page in PAGES for text in blocks(page, "console"))
        commands = COMMAND.findall(console)
        script = "\n".join(
            [
                f"{{ {start} }} > /dev/null",
                "set -e",
                # `why` exits 1 for a denial.
                *(f"{line} || true" if " why " in line else line for line in commands),
            ]
        )
        (self.directory / "etc").symlink_to(base.ROOT / "etc")
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}:/usr/sbin"
        done = subprocess.run(
            host.sandboxed(["sh", "-c", script]),
            cwd=self.directory,
            env=os.environ | {"HOME": str(self.directory), "PATH": path},
            capture_output=True,
            text=True,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        shown = COMMAND.sub("", console)
        self.assertEqual(steady_lines(shown), steady_lines(done.stdout))
