"""What ``export`` and ``learn`` write hides nothing, and reads back the same."""

import contextlib
import io

from gbp_lite.cli import usage
from gbp_lite.policyfile import reader
from tests.fuzz.fuzzing import fuzz
from tests.support import base

RULE_SETS = "policy_rule_sets"
UNSEEN = "caf\xe9 \u202e\u2066\u200b\xad\x9b\x7f\x85\u2028\ufeff\U000e0041."
NAMES = (UNSEEN, "\U000e0041" * 120, "\u6570\u636e", "<<", "null", "a: b", "- a", "? a")


class WrittenFilesTest(base.PluginTestCase):
    def assertReadsBack(self, text, kind, name):
        self.assertTrue(text.replace("\n", "").isprintable(), ascii(text))
        document = reader.read([self.write(text)])
        self.assertEqual([], document.mistakes)
        (entry,) = document.entries[kind].values()
        self.assertEqual((name, name), (entry.name, entry.attributes["description"]))

    def learnt(self, name):
        policy = {RULE_SETS: {name: {"description": name}}}
        with contextlib.redirect_stdout(_Utf8()) as out:
            usage._print_file(
                {"notes": [name], "comments": {name: [name]}, "policy": policy}
            )
        return out.getvalue()

    def test_export(self):
        self.patch(io, "StringIO", _Utf8)
        for name in NAMES[:3]:
            group = self.group(name, description=name)
            for form in ((), ("-f", "json")):
                text = self.cli("export", *form).out
                self.assertReadsBack(text, "policy_target_group", name)
            self.assertEqual(name.isprintable(), name in self.cli("export").out)
            self.delete("policy_target_group", group)

    @fuzz(300, 20_000, batch=100)
    def test_learn(self, damage):
        name = damage.text(*NAMES)[:128].replace("\0", "").replace("\ud800", "")
        if name.strip():
            self.assertReadsBack(self.learnt(name), "policy_rule_set", name)


class _Utf8(io.StringIO):
    """With any other encoding, all but ASCII is escaped."""

    encoding = "utf-8"
