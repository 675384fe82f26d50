import contextlib

import fixtures

from tests.support import base

GOOD = "# é\n[group_policy]\npolicy_drivers = trace\n"


class ConfigTest(base.TestCase):
    def setUp(self):
        super().setUp()
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        stack.enter_context(contextlib.chdir(self.directory))
        self.useFixture(fixtures.EnvironmentVariable("HOME", str(self.directory)))

    def drivers(self, *argv):
        return [
            one["name"] for one in self.command(*argv, "drivers", "-f", "json").json
        ]

    def test_files_as_editors_save_them(self):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"):
            path = self.write(GOOD.replace("\n", "\r\n").encode(encoding), "a.ini")
            self.assertEqual(["trace"], self.drivers("--config-file", path))

    def test_where_options_come_from(self):
        self.assertEqual(["implicit_policy", "resource_mapping"], self.drivers())
        self.assertEqual(
            self.drivers(),
            self.drivers("--config-file", base.ROOT / "etc/gbp-lite.ini"),
        )
        self.assertEqual(
            self.drivers(),
            self.drivers("--config-file", base.ROOT / "etc/gbp-lite.ini.sample"),
        )
        self.write(GOOD, "gbp-lite.ini")
        self.assertEqual(["trace"], self.drivers())
        self.assertEqual(["trace"], self.drivers("--config-dir", self.directory))
        self.useFixture(
            fixtures.EnvironmentVariable("OS_DATABASE__CONNECTION", "sqlite:///env.db")
        )
        self.command("db", "upgrade")
        self.assertTrue((self.directory / "env.db").exists())

    def test_a_mistake_gets_one_line_with_its_place(self):
        for text, words in (
            (
                "[group_policy]\npostcommit_wait = soon",
                "a.ini:2: [group_policy] postcommit_wait:",
            ),
            (
                "[group_policy]\n\npolicy_driver = x",
                "a.ini:3: unknown option 'policy_driver' in [group_policy]; did you "
                "mean 'policy_drivers'",
            ),
            ("[database]\n# note\nurl = a\n  b\n  c\n[quotas]", "a.ini:3: unknown"),
            ("[database]\nconection = x", "did you mean 'connection'"),
            ("[database]\nslave_connection = x", "unknown option"),
            ("[DEFAULT]\npolicy_drivers = x", "belongs in [group_policy]"),
            ("[DEFAULT]\ndebug = perhaps", "debug"),
            ("[group_polcy]\npolicy_drivers = x", "belongs in [group_policy]"),
            (
                "[resource_mapping]\ndns_nameservers = dns.example",
                "a.ini:2: [resource_mapping] dns_nameservers",
            ),
            (
                "[group_policy_implicit_policy]\ndefault_ip_pool = 10.0.0.1/8",
                "default_ip_pool",
            ),
            ("[group_policy_group]\ndefault_ip_pool = ten", "not a CIDR"),
            ("connection = x", "a.ini:1: a [section] must come first"),
            ("[database]\nhunter2", "a.ini:2: expected NAME = VALUE"),
            ("[api]\nport = x", "port: expected a whole number from 0 to 65535"),
            ("[api]\npublic_url = x", "a URL that begins with http:// or https://"),
            ("[agent]\nwait_seconds =", "wait_seconds: expected a number"),
            ("[agent]\nrecord_flows = maybe", "expected true or false"),
            (
                "[group_policy_implicit_policy]\ndefault_ip_version = 5",
                "expected one of 4, 6, 46",
            ),
        ):
            (line,) = self.command(
                "--config-file",
                self.write(text, "a.ini"),
                "apply",
                base.THREE_TIER,
                status=1,
            ).err.splitlines()
            self.assertIn(words, line)
            self.assertNotIn("hunter2", line)
        self.assertIn(
            "No such file",
            self.command("--config-file", "nowhere.ini", "drivers", status=1).err,
        )
        self.assertFalse((self.directory / "gbp-lite.db").exists())

    def test_logs_carry_a_request_id(self):
        ini = self.write(f"[DEFAULT]\nlog_file = {self.directory}/log\n", "a.ini")
        self.command("--config-file", ini, "apply", base.THREE_TIER)
        request_id = self.command("history", "-f", "json").json[0]["request_id"]
        self.assertIn(request_id, (self.directory / "log").read_text())
