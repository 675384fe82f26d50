"""The pages on policy files and review show what the commands really print."""

import contextlib
import io
import pathlib
import re
import shlex
import subprocess

from tests.support import base
from tests.support.manual import blocks

load_tests = base.load_tests

_TIME_AND_USER = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +\S+")


def words(text):
    return _TIME_AND_USER.sub("", text).split()


class ManualTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))
        pathlib.Path("etc").symlink_to(base.ROOT / "etc")

    def follow(self, page):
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

    def test_review(self):
        self.follow(base.ROOT / "docs/how-to/review.rst")

    def test_policy_files(self):
        page = base.ROOT / "docs/concepts/policy-files.rst"
        self.write(blocks(page, "yaml")[0], "policy.yaml")
        self.follow(page)


class CompanyPageTest(base.PluginTestCase):
    scenarios = [
        (name, {"page": f"docs/concepts/{name}.rst"})
        for name in ("questions", "guardrails")
    ]

    def test_it_shows_real_output(self):
        self.cli("apply", base.ROOT / "etc/examples/company.yaml")
        console = "".join(blocks(base.ROOT / self.page, "console"))
        examples = console.split("$ gbp-lite ")[1:]
        self.assertNotEqual([], examples)
        for example in examples:
            command, _, shown = example.partition("\n")
            result = self.cli(*shlex.split(command), status=None)
            self.assertEqual(shown.split(), (result.out + result.err).split(), command)


class GuardrailPageTest(base.TestCase):
    def test_the_program_prints_what_is_shown(self):
        page = base.ROOT / "docs/concepts/guardrails.rst"
        (program,), (shown,) = blocks(page, "python"), blocks(page, "text")
        with (
            contextlib.chdir(self.directory),
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            exec(program, {})
        self.assertEqual(shown.strip(), printed.getvalue().strip())
