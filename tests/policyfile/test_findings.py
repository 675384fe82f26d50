"""What ``check`` says of ranges, patterns and guardrails."""

from gbp_lite import exceptions
from gbp_lite.plugin import files
from gbp_lite.plugin.public import caller
from gbp_lite.policyfile import check
from tests.support import base

OFFICE = """\
external_segments:
  default: {cidr: 203.0.113.0/24, external_routes: {destination: 8.0.0.0/7}}
policy_rule_sets: {ssh: {allow: tcp/22}}
policy_target_groups: {db: {provides: ssh}}
external_policies:
  office: {consumes: ssh, %s}
"""
PROD = """\
policy_rule_sets:
  ssh: {allow: tcp/22, provided_by: %s, consumed_by: admin}
policy_target_groups:
  admin:
  prod-db: {tags: prod}
"""
RAIL = "guardrails: {rail: {from: admin, to: '%s', deny: any}}\n"


class FindingsTest(base.PluginTestCase):
    def check(self, text):
        document = files.read(self.write(text), self.service.extensions)
        return check.check(self.service, caller(self.admin), document)

    def messages(self, mistakes):
        return [mistake.message for mistake in mistakes]

    def test_ranges_without_effect(self):
        empty = " is left with no address"
        for keys, expected in {
            "cidrs: 8.0.0.0/7, except: 9.0.0.0/8": [],
            "cidrs: [8.0.0.0/8, 192.0.2.0/24]": [
                ": none of its segments routes 192.0.2.0/24"
            ],
            "cidrs: 203.0.112.0/23": [
                ": its segments route only part of 203.0.112.0/23, and not "
                "203.0.112.0/24"
            ],
            "cidrs: []": [": an empty cidrs stands for every address"],
            "cidrs: 8.0.0.0/8, except: 8.0.0.0/7": [empty],
            "cidrs: 8.0.0.0/8, except: [8.8.8.8/32, 9.0.0.0/8]": [
                ": except takes nothing away with 9.0.0.0/8"
            ],
            "cidrs: 8.0.0.0/8, external_segments: []": [empty],
        }.items():
            report = self.check(OFFICE % keys)
            self.assertEqual([], report.errors + report.doubts)
            found = [one for one in report.warnings if one.place.line == 6]
            for words, warning in zip(expected, found, strict=True):
                self.assertIn(f"external policy 'office'{words}", warning.message)

    def test_a_number_that_looks_like_a_port(self):
        policy = "policy_rule_sets: {s: {allow: [47, %s]}}"
        doubted, clear = (
            str(self.check(policy % text).warnings)
            for text in ("tcp/80,81", "tcp/80, ip/81")
        )
        self.assertIn("81 is not a port; write tcp/81, or ip/81", doubted)
        self.assertNotIn("is not a port", clear)
        (error,) = self.check(policy % "udp/53,5353").errors
        self.assertIn("write udp/5353", error.message)

    def test_a_guardrail_takes_no_such_number(self):
        ends = {"from": "a", "to": "b"}
        self.refused(
            exceptions.BadRequest,
            "write tcp/81",
            lambda: self.create("guardrail", deny="tcp/80,81", **ends),
        )
        stored = self.create("guardrail", deny="81, tcp/80", **ends)
        self.assertEqual("tcp/80, ip/81", stored["deny"])

    def test_a_target_that_is_named_like_an_address(self):
        report = self.check("policy_target_groups: {db: {targets: [10.0.5.5]}}")
        self.assertIn("10.0.5.5 is taken as a name", str(report.warnings))

    def test_a_list_in_place_of_a_protocol(self):
        (error,) = self.check("policy_classifiers: {c: {protocol: [tcp/443]}}").errors
        self.assertIn("protocol: expected text", error.message)

    def test_a_range_in_the_pool(self):
        text = OFFICE.replace("8.0.0.0/7", "0.0.0.0/0")
        report = self.check(
            text % "cidrs: [10.9.0.0/16, 0.0.0.0/1], except: 10.0.0.0/8"
        )
        (warning,) = report.warnings
        self.assertIn("nothing in 10.9.0.0/16 is outside", warning.message)

    def test_a_guardrail_end_that_stands_for_nothing_is_a_doubt(self):
        for end, words in {
            "tag:prd": "to: 'tag:prd' matches no group; did you mean the tag 'prod'?",
            "prod-bd": "policy 'prod-bd'; did you mean 'prod-db'?",
        }.items():
            (doubt,) = self.check(PROD % "prod-db" + RAIL % end).doubts
            self.assertEqual(6, doubt.place.line)
            self.assertIn(words, doubt.message)

    def test_a_guardrail_between_addresses_that_no_rule_set_could_join_is_a_doubt(self):
        for source, destination, words in (
            ("10.0.0.0/24", "db", "from: a CIDR stands for outside addresses"),
            ("d*", "10.0.0.0/8", "all of 10.0.0.0/8 is inside the L3 policy"),
            ("office", "10.0.0.2/32", "all of 10.0.0.2/32 is inside the L3 policy"),
            ("10.0.0.99", "db", "from: no target has the address 10.0.0.99"),
            ("office", "8.8.8.8", "'8.8.8.8' is outside and so is 'office'"),
            ("db", "10.0.0.0/7", None),
            ("db", "192.0.2.1", None),
        ):
            rail = (
                f"guardrails: {{g: {{from: {source}, to: {destination}, deny: any}}}}"
            )
            doubts = self.messages(self.check(OFFICE % "" + rail).doubts)
            self.assertEqual(bool(words), len(doubts), doubts)
            self.assertIn(words or "", "".join(doubts))

    def test_a_range_is_inside_only_for_the_groups_at_the_other_end(self):
        text = (
            "l3_policies: {far: {ip_pool: 172.20.0.0/16}}\n"
            "l2_policies: {far: {l3_policy: far}}\n"
            "policy_target_groups: {near: {}, far: {l2_policy: far}}\n"
            "guardrails: {g: {from: '%s', to: 10.0.0.0/24, deny: any}}"
        )
        found = [len(self.check(text % end).doubts) for end in ("near", "far", "*")]
        self.assertEqual([1, 0, 0], found)

    def test_a_group_that_check_leaves_out_still_counts(self):
        text = PROD % "'*-db'" + "  old-db: {l2_policy: theirs}\n" + RAIL % "old-*"
        report = self.check(text + "expect: {from: admin, to: '*-db', allow: tcp/22}")
        undefined, skipped = self.messages(report.doubts)
        self.assertIn("defines no L2 policy 'theirs'", undefined)
        self.assertIn("skipped", skipped)

    def test_a_broken_guardrail_is_an_error_beside_the_other_findings(self):
        report = self.check(PROD % "prod-db" + "  alone:\n" + RAIL % "tag:prod")
        (error,) = report.errors
        self.assertEqual(7, error.place.line)
        self.assertIn("guardrail 'rail'", error.message)
        self.assertIn("isolated", report.warnings[0].message)

    def test_the_company_has_only_notes(self):
        report = self.check((base.ROOT / "etc/examples/company.yaml").read_text())
        self.assertEqual(([], [], 10), (report.errors, report.warnings, report.passed))
        self.assertEqual(5, len(report.notes))

    def test_a_note_has_the_ranges_that_are_really_open(self):
        report = self.check(OFFICE % "cidrs: [8.0.0.0/6, 192.0.2.0/24]" + "  all:")
        self.assertEqual(
            ["open from the outside: office -> db tcp/22 for 8.0.0.0/7"],
            self.messages(report.notes),
        )

    def test_without_ranges_each_overlapping_policy_has_its_note(self):
        report = self.check(OFFICE % "description: x" + "  all:")
        self.assertEqual(2, len(report.notes))

    def test_a_selector_that_picks_nothing_is_a_doubt(self):
        for selector, words in {
            "[prod-db, 'tag:prd']": "matches no group; did you mean the tag 'prod'?",
            "[prod-db, 'prdo-*']": "matches no group; is it meant for 'prod-db'?",
            "[prod-db, prod-bd]": "policy 'prod-bd'; did you mean 'prod-db'?",
        }.items():
            report = self.check(PROD % selector)
            (doubt,) = report.doubts
            self.assertEqual((2, [doubt]), (doubt.place.line, report.warnings))
            self.assertIn(words, doubt.message)

    def test_only_an_open_group_is_warned_of_as_isolated(self):
        report = self.check("policy_target_groups: {a: , b: {intra_ptg_allow: no}}")
        (warning,) = report.warnings
        self.assertIn("group 'a' is isolated", warning.message)

    def test_mistakes_of_form_come_with_a_hint(self):
        for text, words in {
            OFFICE % "cidrs: 192.0.2.7": "for that one address, write 192.0.2.7/32",
            OFFICE % "except: ['2001:db8::1']": "write 2001:db8::1/128",
            OFFICE % "cidrs: [::/0]": "starts with :: needs quotes",
            PROD % "*-db": "a pattern that starts with * needs quotes",
            PROD % "[*]": "a pattern that starts with * needs quotes",
            PROD % "[tag: prod]": "write tag:NAME without a space",
            "guardrails: {g: {from: a, to: b, deny: }}": "deny: cannot be empty",
            "guardrails: {g: {from: a, deny: any}}": "to is required",
        }.items():
            shown = self.command("check", self.write(text), status=1)
            self.assertIn(words, shown.out + shown.err)
