import dataclasses
import re

from gbp_lite import exceptions, testing
from tests.support import base

load_tests = base.load_tests


def anonymous(value):
    """Without times, and with each id and MAC address numbered as it appears."""
    seen = {}
    pattern = r"[0-9a-f]{8}-[0-9a-f-]{27}|fa:16:3e[0-9a-f:]{9}"
    timeless = re.sub(r"[0-9-]{10}T[0-9:]{8}Z", "", repr(value))
    return re.sub(
        pattern, lambda match: f"#{seen.setdefault(match[0], len(seen))}", timeless
    )


class DefaultSegmentTest(base.EveryDatabase):
    drivers = {"recorder": testing.RecordingDriver}

    def create_l3_policy(self, named):
        self.start()
        segment = self.segment(external_routes=[base.ROUTE])
        recorder = self.fixture.drivers["recorder"]
        recorder.calls.clear()
        with self.statements() as statements:
            policy = self.create(
                "l3_policy",
                "prod",
                **({"external_segments": {segment["id"]: []}} if named else {}),
            )
        self.assertEqual({segment["id"]: ["203.0.113.2"]}, policy["external_segments"])
        self.assertEqual(
            ["create_l3_policy_precommit", "create_l3_policy_postcommit"],
            recorder.hooks(kind="l3_policy"),
        )
        self.assertEqual({"create"}, {call.operation for call in recorder.calls})
        writes = [
            one
            for one in statements
            if re.match(
                r"(INSERT INTO|UPDATE|DELETE FROM) l3_policy_external_segments", one
            )
        ]
        self.assertEqual(1, len(writes))
        self.assertEqual(
            ["203.0.113.2"],
            [
                fixed["ip_address"]
                for port in self.list("port")
                for fixed in port["fixed_ips"]
            ],
        )
        calls = [
            dataclasses.replace(call, requested=call.requested - {"external_segments"})
            for call in recorder.calls
        ]
        return anonymous(
            (
                [
                    dataclasses.replace(call, requested=sorted(call.requested))
                    for call in calls
                ],
                self.everything(),
            )
        )

    def test_implicit_equals_explicit(self):
        self.assertEqual(
            self.create_l3_policy(named=True), self.create_l3_policy(named=False)
        )

    def test_deleting_the_l3_policy_frees_its_address(self):
        segment = self.segment()
        self.delete("l3_policy", self.create("l3_policy"))
        self.assertEqual(
            {segment["id"]: ["203.0.113.2"]},
            self.create("l3_policy")["external_segments"],
        )

    def test_a_bare_group_comes_and_goes_in_order(self):
        segment = self.segment()
        recorder = self.fixture.drivers["recorder"]
        recorder.calls.clear()
        self.delete("policy_target_group", self.group())
        policy = [
            hook for hook in recorder.hooks(phase="postcommit") if "policy" in hook
        ]
        self.assertEqual(
            [
                f"create_{kind}_postcommit"
                for kind in ("l3_policy", "l2_policy", "policy_target_group")
            ]
            + [
                f"delete_{kind}_postcommit"
                for kind in ("policy_target_group", "l2_policy", "l3_policy")
            ],
            policy,
        )
        self.delete("external_segment", segment)
        self.assertNothingLeft()


class DefaultsTest(base.PluginTestCase):
    def test_an_empty_list_opts_out(self):
        segment = self.segment()
        for kind in ("l3_policy", "external_policy"):
            self.assertFalse(
                self.create(kind, external_segments=None)["external_segments"]
            )
        self.assertEqual(
            [segment["id"]], self.create("external_policy")["external_segments"]
        )

    def test_own_segment_else_shared_never_private(self):
        theirs = self.segment(project_id="other")
        self.assertEqual([], self.create("external_policy")["external_segments"])
        own = self.segment()
        self.update("external_segment", theirs, shared=True)
        self.assertEqual(
            [own["id"]], self.create("external_policy")["external_segments"]
        )
        self.assertEqual(
            [theirs["id"]],
            self.create("external_policy", by=base.member("third"))[
                "external_segments"
            ],
        )

    def test_a_second_default_by_create_or_rename(self):
        self.segment()
        self.group()
        for error, kind, given in (
            (
                exceptions.DefaultL3PolicyAlreadyExists,
                "l3_policy",
                {"ip_pool": "192.168.0.0/16"},
            ),
            (exceptions.DefaultExternalSegmentAlreadyExists, "external_segment", {}),
        ):
            self.assertRaises(error, self.create, kind, "default", **given)
            self.assertRaises(
                error,
                self.update,
                kind,
                self.create(kind, "other", **given),
                name="default",
            )

    def test_implicit_goes_with_its_last_user(self):
        first = self.group()
        second = self.group("second", l2_policy_id=first["l2_policy_id"])
        third = self.group("third")
        for group in (first, third):
            self.delete("policy_target_group", group)
        self.assertEqual([second["id"]], self.one("l2_policy")["policy_target_groups"])
        self.assertEqual([], self.plugin.audit())
        self.delete("policy_target_group", second)
        self.assertNothingLeft()

    def test_what_a_user_made_stays_even_if_called_default(self):
        policy = self.create("l3_policy", "default")
        before = self.everything()
        group = self.group()
        self.assertEqual(policy["id"], self.one("l2_policy")["l3_policy_id"])
        self.delete("policy_target_group", group)
        self.assertEqual(before, self.everything())

    def test_options(self):
        options = {
            "default_ip_version": 46,
            "default_ip_pool": "172.20.0.0/16,fd00::/48",
            "default_subnet_prefix_length": 28,
            "default_external_segment_name": "",
        }
        self.start(group_policy_implicit_policy=options)
        self.segment()
        self.group()
        self.assertEqual(
            ["172.20.0.18", "fd00:0:0:1::2"], self.addresses(self.target(self.group()))
        )
        self.assertEqual({}, self.one("l3_policy")["external_segments"])
