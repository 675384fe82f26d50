"""``driver new``. The package that it writes is tried in ``tests/kit``."""

import contextlib
import re

from gbp_lite.core import chain
from gbp_lite.scaffold import package
from tests.support import base


class NewDriverTest(base.TestCase):
    def new(self, *argv, status=0):
        with contextlib.chdir(self.directory):
            return self.command("driver", "new", *argv, status=status)

    def test_the_name_is_spelt_to_suit_each_place(self):
        self.assertIn("my_switch/tox.ini\n", self.new("my_switch").out)
        project = (self.directory / "my_switch/pyproject.toml").read_text()
        self.assertIn('name = "gbp-lite-my-switch"', project)
        self.assertIn('my_switch = "gbp_my_switch.driver:MySwitchDriver"', project)

    def test_a_name_that_would_not_work_is_refused(self):
        for name, words in (
            ("My-Switch", "lower-case letters"),
            ("../up", "lower-case letters"),
            ("a\n", "lower-case letters"),
            ("a" * 25, "longer than 24"),
            ("ovn_mapping", "a driver of that name"),
            ("database", "[database]"),
            ("lite", "a module called gbp_lite"),
        ):
            self.assertIn(words, self.new(name, status=1).err)
        self.assertEqual([], list(self.directory.iterdir()))

    def test_no_section_of_the_sample_is_free(self):
        sample = (base.ROOT / "etc/gbp-lite.ini.sample").read_text().lower()
        sections = set(re.findall(r"^\[(.*)\]", sample, re.M))
        self.assertEqual(set(), sections - package.SECTIONS - set(chain.installed()))

    def test_nothing_is_overwritten(self):
        self.write("mine", "tox.ini")
        for directory in (".", "tox.ini"):
            error = self.new("fence", "--directory", directory, status=1).err
            self.assertIn("is not an empty directory", error)
        self.assertIn(
            "tox.ini", self.new("fence", "--directory", "tox.ini/a", status=1).err
        )
        self.assertEqual(["mine"], [p.read_text() for p in self.directory.iterdir()])
