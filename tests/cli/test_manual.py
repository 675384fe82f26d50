"""The pages on policy files and review show what the commands really print."""

import contextlib
import pathlib
import re
import shlex
import subprocess

from tests import test_documentation
from tests.support import base

_TIME_AND_USER = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +\S+")


def words(text):
    return _TIME_AND_USER.sub("", text).split()


class ManualTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))
        pathlib.Path("etc").symlink_to(base.ROOT / "etc")

    def follow(self, page):
        console = "".join(test_documentation.blocks(page, "console"))
        examples = re.split(r"^\$ ", console, flags=re.M)[1:]
        self.assertNotEqual([], examples)
        for example in examples:
            line, _, shown = example.partition("\n")
            if not line.startswith("gbp-lite "):
                subprocess.run(["sh", "-c", line], check=True)
                continue
            command, _, path = line.partition(" > ")
            result = self.command(*shlex.split(command)[1:], status=None)
            if path:
                pathlib.Path(path).write_text(result.out)
            printed = result.err if path else result.out + result.err
            self.assertEqual(words(shown), words(printed), line)

    def test_review(self):
        self.follow(base.ROOT / "docs/review.rst")

    def test_policy_files(self):
        page = base.ROOT / "docs/policy-files.rst"
        self.write(test_documentation.blocks(page, "yaml")[0], "policy.yaml")
        self.follow(page)
