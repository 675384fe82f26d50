"""The pages that the README and the commands' help name are there."""

import re

from tests.support import base


class LinksTest(base.TestCase):
    def test_the_readme_links_to_every_page(self):
        readme = (base.ROOT / "README.rst").read_text()
        pages = {
            str(page.relative_to(base.ROOT)) for page in base.ROOT.glob("docs/**/*.rst")
        }
        self.assertEqual(
            pages - {"docs/index.rst"}, set(re.findall(r"<(docs/\S+)>`_", readme))
        )

    def test_the_code_names_only_pages_that_exist(self):
        named = {
            page
            for source in base.ROOT.glob("gbp_lite/**/*.py")
            for page in re.findall(r"docs/[\w/-]+\.rst", source.read_text())
        }
        self.assertIn("docs/concepts/questions.rst", named)
        self.assertEqual(
            [], [page for page in named if not (base.ROOT / page).exists()]
        )
