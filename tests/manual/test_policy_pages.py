"""The pages on policy files and review show what the commands really print."""

import contextlib
import io
import shlex

from tests.support import base, manual
from tests.support.manual import blocks

load_tests = base.load_tests


class ManualTest(manual.PageTestCase):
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
