"""The examples, damaged as bytes and as data."""

import contextlib
import json
import re

import yaml

from gbp_lite import RequestContext, exceptions
from gbp_lite.plugin import InternalPlugin
from gbp_lite.policyfile import reader
from gbp_lite.policyfile.document import Mistakes
from tests.fuzz.fuzzing import fuzz
from tests.policyfile import test_reader
from tests.support import base

TEXTS = [path.read_text() for path in sorted(base.ROOT.glob("etc/examples/*.yaml"))]
EXAMPLES = list(map(yaml.safe_load, TEXTS))
MARKUP = (
    test_reader.SLOPPY,
    "%TAG !e! tag:yaml.org,2002:\n---\nproject: !e!str a\n---\nversion: !<%21> 1\n",
    "policy_actions:\n  ? a\n  : description: >-\n      text\n  b: &b {tags: [x: y]}\n",
    json.dumps({"project": "\U0001f600\\", **EXAMPLES[0]}),
)


class BytesTest(base.TestCase):
    @fuzz(600, 15_000, batch=100)
    def test_a_file_is_read_or_each_mistake_has_its_place(self, damage):
        raw = damage.bytes(*TEXTS, *MARKUP, *MARKUP)
        path = self.write(raw)
        try:
            mistakes = reader.read([path]).mistakes
        except Mistakes as error:
            mistakes = error.mistakes
            self.assertNotEqual([], mistakes)
        for mistake in mistakes:
            self.assertEqual(path, mistake.place.path)
            self.assertLessEqual(mistake.place.line, len(raw) + 1)
            self.assertLess(len(mistake.message), 1000)


class DataTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.scratch = InternalPlugin(self.service.conf, scratch=True)
        self.addCleanup(self.scratch.close)
        self.admin = RequestContext(project_id="fuzz", is_admin=True)

    @fuzz(200, 4000, batch=100)
    def test_data_reads_as_its_file_does(self, damage):
        data = damage.data(*EXAMPLES)
        # In a file these end the reading, or are text that is spelt otherwise.
        if data and not re.search(r"\\ud8|Infinity|(\[|, )null", json.dumps(data)):
            with contextlib.suppress(Mistakes):
                of_file, of_data = (
                    {entry.key: entry.attributes for entry in reader.read([source])}
                    for source in (self.write(data), data)
                )
                self.assertEqual(of_file, of_data)

    @fuzz(20, 400, batch=5)
    def test_check_and_apply(self, damage):
        """Each is applied over what the last has left."""
        data = damage.data(*EXAMPLES) | {"project": "fuzz"}
        with contextlib.suppress(Mistakes):
            report = self.scratch.check(self.admin, reader.read([data]))
            self.assertTrue(report.errors or report.is_storable)
        revision = self.plugin.status()["revision"]
        try:
            self.plugin.apply(self.admin, data, prune=True)
        except (exceptions.BadRequest, exceptions.Conflict):
            self.assertEqual(revision, self.plugin.status()["revision"])
        else:
            again = self.plugin.apply(self.admin, data, prune=True)
            self.assertEqual([], again["changes"])
