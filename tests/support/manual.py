"""Reads the examples out of the pages of the manual."""

import contextlib
import pathlib
import re
import shlex
import subprocess
import textwrap

from tests.support import base

_TIME_AND_USER = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +\S+")


def blocks(path, language):
    found = re.findall(
        rf"\.\. code-block:: {language}\n\n((?:   .*\n|\n)+)", path.read_text()
    )
    return [textwrap.dedent(block) for block in found]


def words(text):
    return _TIME_AND_USER.sub("", text).split()


class PageTestCase(base.TestCase):
    """Works in an empty directory that has the project's ``etc``."""

    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))
        pathlib.Path("etc").symlink_to(base.ROOT / "etc")

    def follow(self, page):
        """Run the page's console blocks, and compare the output that they show."""
        console = "".join(blocks(page, "console"))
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
