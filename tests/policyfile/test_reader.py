import json
import pathlib

import jsonschema
import yaml

from gbp_lite.policyfile import limits, reader
from gbp_lite.policyfile.document import Mistakes
from tests.support import base

CLEAN = """\
policy_classifiers:
  ssh: {protocol: tcp, port_range: "22:25"}
policy_rule_sets:
  web: {allow: [tcp/80]}
policy_target_groups:
  "no": {provides: [web], targets: ["010", "on"]}
  "数据库😀": {provides: [web], consumes: [web]}
  bare: {}
"""
SLOPPY = """\
---
# As somebody typed it.
nat_pools:
expect:
policy_classifiers:
  ssh:
    protocol: TCP
    port_range: 22:25
policy_rule_sets:
  web:
    allow:
      - 80/tcp  # twice
      -
      - TCP/80
policy_target_groups:
  no:
    <<: &server {provides: web}
    targets: [010, on]
    description:
  数据库😀: {<<: *server, consumes: web}
  bare:
"""


class ReaderTest(base.TestCase):
    def read(self, *paths):
        document = reader.read(paths)
        self.assertEqual([], document.mistakes)
        return {entry.key: entry.attributes for entry in document}

    def mistakes(self, content):
        path = self.write(content)
        found = self.command("check", path, "-f", "json", status=1).json["errors"]
        return [(one["line"], one["message"]) for one in found]

    def test_files_as_people_save_them(self):
        clean = self.read(self.write(CLEAN))
        as_json = json.dumps(yaml.safe_load(CLEAN), indent="\t")
        for text in (SLOPPY, SLOPPY.replace("\n", "\r\n"), as_json):
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
                self.assertEqual(clean, self.read(self.write(text.encode(encoding))))

    def test_several_files_or_a_directory(self):
        paths = [
            self.write({key: value}, f"{key}.json")
            for key, value in yaml.safe_load(CLEAN).items()
        ]
        self.write("not policy", "README")
        self.assertEqual(self.read(*paths), self.read(str(self.directory)))
        self.assertEqual(self.read(*paths), self.read(self.write(CLEAN)))
        self.assertIn(
            "defined twice, first at",
            reader.read([str(self.directory)]).mistakes[0].message,
        )
        projects = [self.write(f"project: {name}", name) for name in "ab"]
        self.assertIn("share one project", reader.read(projects).mistakes[0].message)

    def test_each_mistake_has_its_line(self):
        for content, line, words in (
            ("policy_actions:\n  a:\n  a:\n", 3, "duplicate key 'a', first on line 2"),
            ("policy_actions:\n\ta:\n", 2, "tab"),
            ("version:\xa01\nproject: a\n", 2, "line 1 has a non-breaking space"),
            ("\npolicy_action: {}", 2, "did you mean 'policy_actions'"),
            ("l2_policies:\n  a:\n    l3_policy_id: x", 3, "write 'l3_policy'"),
            (
                "l3_policies:\n  a:\n    ip_pool: 10.1.2.3/16",
                3,
                "did you mean 10.1.0.0/16",
            ),
            (
                "external_segments:\n  a:\n    external_routes:\n    - destination: "
                "::/0\n    - destination: x",
                5,
                "not a CIDR",
            ),
            ("policy_rules:\n  a: {}", 2, "policy_classifier is required"),
            ("policy_classifiers:\n  a: {port_range: 80}", 2, "needs the protocol"),
            (
                "policy_targets:\n  a: {policy_target_group: [x, y]}",
                2,
                "expected one name",
            ),
            (
                "policy_target_groups:\n  a: {service_management: true}",
                2,
                "not supported",
            ),
            ("policy_target_groups: [a, b]", 1, "expected a mapping"),
            (
                "policy_rule_sets: {a: {allow: tcp/80}}\npolicy_classifiers: "
                "{tcp/80: {}}",
                2,
                "differs",
            ),
            ("expect:\n- {from: a, allow: any}", 2, "needs from, to"),
            ("version: 2", 1, "version '2' is not supported"),
            ("a: [1,\n\nb: 2", 3, "starts on line 1"),
            ("project: !!python/name:os.system x", 1, "not supported"),
            ("project: &a [*a]", 1, "no finished anchor"),
            ("\nproject: \x01", 2, "control character"),
            (b"\nproject: caf\xe9", 2, "save the file as UTF-8"),
            ("# nothing", 0, "no policy here"),
        ):
            ((found_line, message),) = self.mistakes(content)
            self.assertIn(words, message)
            self.assertEqual(line, found_line, message)

    def test_limits(self):
        bomb = "a0: &a0 [x, x]\n" + "".join(
            f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 20)
        )
        self.assertIn("with aliases expanded", self.mistakes(bomb)[0][1])
        self.assertIn("nested deeper", self.mistakes("[" * 40 + "]" * 40)[0][1])
        self.assertIn("nest", self.mistakes("[" * 100_000)[0][1])
        with open(self.directory / "huge", "wb") as file:
            file.truncate(limits.LARGEST_FILE + 1)
        self.refused(Mistakes, "64 MiB", reader.read, [str(self.directory / "huge")])

    def test_the_json_schema(self):
        validator = jsonschema.Draft7Validator(self.command("schema").json)
        validator.check_schema(validator.schema)
        for text in (
            CLEAN,
            *(
                pathlib.Path(path).read_text()
                for path in (base.THREE_TIER, base.EXPLICIT)
            ),
        ):
            validator.validate(yaml.safe_load(text))
        for wrong in (
            {"policy_rule_sets": {"a": {"alow": []}}},
            {"policy_classifiers": {"a": {"direction": "up"}}},
        ):
            self.assertFalse(validator.is_valid(wrong))
