"""Runs the commands and Python examples of the README and the manual."""

import contextlib
import io
import re
import shlex
import textwrap

from tests.support import base

load_tests = base.load_tests


def blocks(path, language):
    found = re.findall(
        rf"\.\. code-block:: {language}\n\n((?:   .*\n|\n)+)", path.read_text()
    )
    return [textwrap.dedent(block) for block in found]


class DocumentationTest(base.TestCase):
    scenarios = [
        (name, {"page": base.ROOT / name})
        for name in ("README.rst", "docs/commands.rst", "docs/python-api.rst")
    ]

    def test_the_examples_run(self):
        (self.directory / "etc").symlink_to(base.ROOT / "etc")
        demo = (base.ROOT / "tools/demo").read_text()
        console = "".join(blocks(self.page, "console")).replace(
            "tools/demo", re.search("^.venv/bin/(gbp-lite .*)", demo, re.M)[1]
        )
        commands, programs = (
            re.findall(r"^\$ gbp-lite (.*)", console, re.M),
            blocks(self.page, "python"),
        )
        self.assertTrue(commands or programs)
        with (
            contextlib.chdir(self.directory),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            for line in commands:
                self.command(*shlex.split(line))
            for program in programs:
                exec(program, {})
