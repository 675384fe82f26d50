"""Follows "Writing a driver" to the letter, in a fresh virtual environment."""

import os
import re
import subprocess
import sys

from tests.support import base

BLOCK = re.compile(
    r"\.\. code-block:: (\w+)\n(?:   :caption: (.*)\n)?\n((?:   .*\n|\n)+)"
)


def edited(text, diff):
    """Each hunk must fit in just one place."""
    for hunk in diff.split("@@\n"):
        old, new = (
            "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line[:1] != other)
            for other in "+-"
        )
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


class TutorialTest(base.TestCase):
    def shell(self, command):
        path = f"{self.directory}/venv/bin:{os.environ['PATH']}"
        return subprocess.run(
            command,
            shell=True,
            cwd=self.cwd,
            env=os.environ | {"PATH": path, "LC_ALL": "C.UTF-8"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def succeed(self, command):
        done = self.shell(command)
        self.assertEqual(0, done.returncode, f"{command}\n{done.stdout}")

    def follow(self, console):
        for example in re.split(r"^\$ ", console, flags=re.M)[1:]:
            command, _, shown = example.partition("\n")
            if command.startswith("cd "):
                self.cwd /= command.removeprefix("cd ")
            elif not shown:
                self.succeed(command)
            else:
                parts = (re.escape(part.strip()) for part in shown.split("..."))
                printed = self.shell(command).stdout.strip()
                self.assertTrue(
                    re.fullmatch(".*".join(parts), printed, re.S),
                    f"{command}\n{printed}",
                )
                if command == "tox":
                    self.assertIn("congratulations", printed)

    def test_each_step_does_what_the_page_shows(self):
        self.cwd = self.directory
        source = base.copy_of_source(self.directory)
        self.succeed(f"{sys.executable} -m venv venv && pip install --quiet {source}")
        page = (base.ROOT / "docs/tutorials/driver.rst").read_text()
        for language, file, block in BLOCK.findall(page):
            text = re.sub("(?m)^   ", "", block).rstrip("\n") + "\n"
            if language == "console":
                self.follow(text)
            elif language == "diff":
                path = self.cwd / file
                path.write_text(edited(path.read_text(), text))
            else:
                (self.cwd / file).write_text(text)
        self.assertTrue((self.cwd / "six.yaml").exists())
