"""The examples of the README and of the pages for programmers run."""

import contextlib
import io
import pathlib
import re
import shlex

from tests.support import base
from tests.support.manual import PageTestCase, blocks

load_tests = base.load_tests


class DocumentationTest(base.TestCase):
    scenarios = [
        (name, {"page": base.ROOT / name})
        for name in (
            "docs/drivers/attributes.rst",
            "docs/drivers/contract.rst",
            "docs/reference/drivers.rst",
            "docs/reference/python-api.rst",
            "docs/drivers/topology.rst",
        )
    ]

    def test_the_examples_run(self):
        (self.directory / "etc").symlink_to(base.ROOT / "etc")
        console = "".join(blocks(self.page, "console"))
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
                parts = map(re.escape, output.strip().split("..."))
                self.assertRegex(printed.getvalue(), ".*".join(parts))


class StepsTest(PageTestCase):
    def test_the_readmes_first_screen(self):
        demo = (base.ROOT / "tools/demo").read_text()
        self.command(*re.search("^.venv/bin/gbp-lite (.*)", demo, re.M)[1].split())
        readme = (base.ROOT / "README.rst").read_text()
        set_up = "   $ tools/demo\n   $ . .venv/bin/activate\n"
        page = self.write(readme.replace(set_up, ""), "README.rst")
        self.follow(pathlib.Path(page))

    def test_each_step_of_the_embedding_tutorial_prints_what_it_shows(self):
        page = base.ROOT / "docs/tutorials/embedding.rst"
        (config,) = blocks(page, "ini")
        pathlib.Path("shop.ini").write_text(config)
        program = {}
        steps = zip(blocks(page, "python"), blocks(page, "text"), strict=True)
        for code, shown in steps:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(code, program)
            self.assertEqual(shown.strip(), printed.getvalue().strip())
        self.assertIn("plugin", program)

    def test_the_contracts_trace(self):
        (shown,) = blocks(base.ROOT / "docs/drivers/contract.rst", "none")
        pathlib.Path("web.yaml").write_text("policy_target_groups: {web: {}}")
        self.assertIn(shown.strip(), self.command("apply", "web.yaml", "--trace").err)
