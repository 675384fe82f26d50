"""Extension attributes in policy files and commands."""

import jsonschema
import yaml

from tests.support import base, qos
from tests.support.qos import GROUP

VALUES = {
    "qos:kbps": 5,
    "qos:class": "a",
    "qos:exempt": True,
    "qos:share": 0.25,
    "qos:note": "no",
    "qos:ports": [80, 443],
    "qos:marks": {"voice": 46},
}


def policy(values):
    return {"policy_target_groups": {"web": {"targets": ["vm"], **values}}}


class FileTest(base.PluginTestCase):
    drivers = {"qos": qos.Qos}

    def setUp(self):
        super().setUp()
        qos.install(self)

    def values(self):
        return {name: self.one(GROUP)[name] for name in VALUES}

    def test_an_export_has_them_and_applies_without_a_change(self):
        self.apply(policy(VALUES))
        self.assertEqual(VALUES, self.values())
        exported = self.cli("export").out
        web = yaml.safe_load(exported)["policy_target_groups"]["web"]
        self.assertEqual(VALUES, {n: web[n] for n in web if n.startswith("qos:")})
        self.assertEqual([], self.apply(exported, "-f", "json").json["changes"])

    def test_a_list_that_is_too_wide_keeps_an_id_whole(self):
        id = "5822a897-e3db-4eb1-8ee4-f1f8ceb7c309"
        self.apply(policy({"qos:kbps": 5, "qos:note": id, "tags": ["production"]}))
        words = self.cli("list", "groups").out.split()
        self.assertLessEqual({id, "10.0.0.0/24", "production"}, set(words))

    def test_the_schema_has_them(self):
        validator = jsonschema.Draft202012Validator(self.cli("schema").json)
        validator.validate(policy(VALUES))
        validator.validate(policy(dict.fromkeys(VALUES)))
        for wrong in ({"qos:kbps": -1}, {"qos:kbs": 1}, {"qos:queue_id": "q"}):
            self.assertFalse(validator.is_valid(policy(wrong)), wrong)

    def test_plan_diff_and_a_rollback(self):
        old = self.write(policy({"qos:kbps": 5}), "old.yaml")
        new = self.write(policy({"qos:marks": {"voice": 46}}), "new.yaml")
        revision = self.cli("apply", old, "-f", "json").json["revision"]
        for shown in (self.cli("plan", new).out, self.cli("diff", old, new).out):
            self.assertIn("web qos:kbps 5 0", " ".join(shown.split()))
            self.assertIn("voice: 46", shown)
        self.cli("apply", new)
        self.assertEqual(0, self.values()["qos:kbps"])
        self.apply(self.cli("export", "--revision", revision).out, "--prune")
        self.assertEqual(
            (5, {}), (self.values()["qos:kbps"], self.values()["qos:marks"])
        )

    def test_a_mistake_is_named_with_its_line(self):
        for line, words in (
            ("qos:kbps: fast", "expected a whole number"),
            ("qos:kbs: 1", "did you mean 'qos:kbps'"),
            ("qos:queue_id: q", "read-only"),
            ("qos:marks: [1]", "a mapping"),
        ):
            file = self.write(f"policy_target_groups:\n  web:\n    {line}\n")
            result = self.cli("check", file, status=1)
            self.assertIn(words, result.out + result.err)
            self.assertIn("policy.yaml:3:", result.out + result.err)

    def test_set_show_list_and_history(self):
        self.apply(policy({}))
        self.assertNotIn("QOS:KBPS", self.cli("list", "groups").out)
        self.cli("set", "group", "web", "qos:kbps=9", "qos:ports=1,2", "qos:marks=a:1")
        shown = " ".join(self.cli("show", "group", "web").out.split())
        for words in ("kbps 9", "ports 1, 2", "marks a: 1", "queue_id q-web"):
            self.assertIn(f"qos:{words}", shown)
        listed = self.cli("list", "groups").out
        self.assertEqual((True, 3), ("QOS:KBPS" in listed, listed.count("QOS:")))
        self.assertIn("qos:kbps: 0 -> 9", self.cli("history", "group", "web").out)
        self.cli("set", "group", "web", "qos:queue_id=x", status=1)

    def test_an_empty_value_is_the_default(self):
        for given, stored in (("''", ""), ("", "main"), ("red", "red"), ("~", "main")):
            self.apply(f"l3_policies:\n  own:\n    qos:map: {given}\n")
            self.assertEqual(stored, self.one("l3_policy")["qos:map"])
            self.assertEqual(
                [], self.apply(self.cli("export").out, "-f", "json").json["changes"]
            )

    def test_a_rollback_says_what_it_leaves_on_an_implicit_policy(self):
        self.apply(policy({}))
        self.cli("set", "l3_policy", "default", "qos:map=red", "tags=new")
        warning = self.cli("export", "--revision", 1).err
        for setting in ("qos:map", "tags"):
            self.assertIn(f"{setting} of L3 policy 'default' (changed since)", warning)

    def test_an_export_says_what_it_cannot_keep(self):
        self.apply(policy({"qos:kbps": 5}))
        self.cli("set", "port", "pt_vm", "qos:burst=3")
        self.assertIn("the qos:burst of port", self.cli("export").err)
        self.restart({})
        self.assertIn("outside the chain have stored (qos:", self.cli("export").err)
        self.assertIn("qos:kbps", self.apply(policy({"qos:kbps": 6}), status=1).err)
        self.apply(policy({"description": "the value stays"}))
        self.restart(self.drivers)
        self.assertEqual(5, self.values()["qos:kbps"])
