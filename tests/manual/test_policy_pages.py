"""The pages on the model and on policy files show what the commands really print."""

import contextlib
import io
import json
import re
import shlex

from tests.support import base, manual
from tests.support.manual import blocks

load_tests = base.load_tests

# A YAML block whose first line is a file's name, in a comment.
NAMED_FILE = re.compile(r"(?=\.\. code-block:: yaml\n\n   # \S+\.yaml\n)")

# The model's page tells of this in words: an admin has let one project open another.
SHARED = """
project: admin
external_segments:
  default: {cidr: 203.0.113.0/24, shared: true}
policy_rule_sets:
  ssh: {allow: [tcp/22], shared: true}
"""
SHOP = "{project: shop, policy_target_groups: {db: {provides: [ssh]}}}"
EDGE = "{project: edge, external_policies: {world: {consumes: [ssh]}}}"


class ManualTest(manual.PageTestCase):
    def text_of(self, page):
        return (base.ROOT / f"docs/{page}.rst").read_text()

    def work_through(self, text):
        """Save each named file where the text shows it, and run the commands."""
        self.assertIn("$ gbp-lite ", text)
        part = self.directory / "part.rst"
        for number, piece in enumerate(NAMED_FILE.split(text)):
            part.write_text(piece)
            if number:
                content = blocks(part, "yaml")[0]
                self.write(content, content.split()[1])
            if blocks(part, "console"):
                self.follow(part)

    def test_tutorial(self):
        self.work_through(self.text_of("tutorials/policy-file"))

    def test_model(self):
        shop, _ = self.text_of("concepts/model").split("\nProjects and sharing\n")
        self.work_through(shop)

    def test_sharing(self):
        for policy in (SHARED, SHOP, EDGE):
            self.command("apply", self.write(policy))
        _, sharing = self.text_of("concepts/model").split("\nProjects and sharing\n")
        self.work_through(sharing)

    def test_policy_files(self):
        self.work_through(self.text_of("concepts/policy-files"))

    def test_the_format(self):
        self.work_through(self.text_of("reference/policy-file"))
        self.command("check", "long.yaml", "--strict")

    def test_the_format_has_every_top_level_key(self):
        schema = json.loads((base.ROOT / "etc/policy-file.schema.json").read_text())
        text = self.text_of("reference/policy-file")
        missing = [key for key in schema["properties"] if f"``{key}``" not in text]
        self.assertEqual([], missing)

    def test_review(self):
        self.work_through(self.text_of("how-to/review"))

    def test_roll_back(self):
        self.work_through(self.text_of("how-to/roll-back"))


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
