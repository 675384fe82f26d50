import shlex

from tests import test_documentation
from tests.support import base


class ManualTest(base.PluginTestCase):
    def test_the_page_on_questions_shows_real_output(self):
        self.cli("apply", base.ROOT / "etc/examples/company.yaml")
        page = base.ROOT / "docs/questions.rst"
        console = "".join(test_documentation.blocks(page, "console"))
        examples = console.split("$ gbp-lite ")[1:]
        self.assertNotEqual([], examples)
        for example in examples:
            command, _, shown = example.partition("\n")
            result = self.cli(*shlex.split(command), status=None)
            self.assertEqual(shown.split(), (result.out + result.err).split(), command)
