"""The examples of the README and of the pages for programmers run."""

import contextlib
import io
import re
import shlex

from tests.support import base
from tests.support.manual import blocks

load_tests = base.load_tests


class DocumentationTest(base.TestCase):
    scenarios = [
        (name, {"page": base.ROOT / name})
        for name in (
            "README.rst",
            "docs/drivers/attributes.rst",
            "docs/drivers/contract.rst",
            "docs/reference/drivers.rst",
            "docs/reference/python-api.rst",
            "docs/drivers/topology.rst",
        )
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
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            for line in commands:
                self.command(*shlex.split(line))
            for program in programs:
                exec(program, {})
        if programs:
            for output in blocks(self.page, "text"):
                self.assertIn(output.strip(), printed.getvalue())
