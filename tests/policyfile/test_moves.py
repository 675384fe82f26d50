"""Targets that a file, or ``set``, puts in another group."""

from gbp_lite.core.request import Actor
from tests.policyfile import test_apply
from tests.support import base

PINNED = """
networks: {lan: }
subnets: {lan: {network: lan, cidr: 10.5.0.0/24}}
ports: {nic: {network: lan, fixed_ips: 10.5.0.7}}
l2_policies: {lan: {network: lan}}
policy_target_groups: {api: {l2_policy: lan, subnets: lan}, jail: }
policy_targets:
  given: {policy_target_group: GROUP, port: nic}
  pinned: {policy_target_group: GROUP, fixed_ips: 10.5.0.9}
  plain: {policy_target_group: GROUP}
"""


def groups(**targets):
    return {
        "policy_target_groups": {
            name: {"targets": listed} for name, listed in targets.items()
        }
    }


class MoveTest(test_apply.Helpers):
    def whereabouts(self):
        names = {one["id"]: one["name"] for one in self.list("policy_target_group")}
        return {
            one["name"]: (names[one["policy_target_group_id"]], *self.addresses(one))
            for one in self.list("policy_target")
        }

    def test_groups_swap_their_targets(self):
        self.apply(groups(a="x", b="y"))
        changes = self.changes(groups(a="y", b="x"), "--prune")
        self.assertEqual(
            [["policy_target_group_id"]] * 2, [one["attributes"] for one in changes]
        )
        moved = {"x": ("b", "10.0.0.2"), "y": ("a", "10.0.1.2")}
        self.assertEqual(moved, self.whereabouts())
        self.assertRoundTrips()

    def test_the_file_moves_back_what_set_has_moved(self):
        self.apply(groups(api="x", jail=[]))
        self.cli("set", "target", "x", "policy_target_group=jail")
        self.assertEqual({"x": ("jail", "10.0.0.2")}, self.whereabouts())
        self.apply(groups(api="x"), "--prune")
        self.assertEqual({"x": ("api", "10.0.0.2")}, self.whereabouts())

    def test_the_old_group_is_pruned_only_with_the_address_that_it_gave(self):
        self.apply(groups(a="x", b=[]))
        error = self.apply(groups(b="x"), "--prune", status=1).err
        self.assertIn("policy.yaml:1: cannot prune: group 'a' is in use by", error)
        self.assertIn("delete the target and create it again", error)
        self.apply(groups(a=[], b="x"))
        self.apply(groups(c="y"), "--prune")
        self.assertEqual(["y"], list(self.whereabouts()))

    def test_a_pinned_target_can_start_out_as_moved(self):
        jailed = PINNED.replace("GROUP", "jail")
        self.apply(PINNED.replace("GROUP", "api"))
        self.apply(jailed)
        before = self.whereabouts()
        self.assertIn(
            "target 'pinned' has an address of group 'api', so it is made there",
            self.command("check", self.write(jailed)).out,
        )
        self.assertRoundTrips()
        self.assertEqual(before | {"plain": ("jail", "10.0.0.2")}, self.whereabouts())
        self.assertEqual([], self.plugin.audit())

    def test_an_address_of_no_group_is_still_refused(self):
        text = PINNED.replace("GROUP", "jail").replace("10.5.0.9", "10.6.0.9")
        self.assertIn(
            "not in the subnets of group 'jail'", self.apply(text, status=1).err
        )

    def test_export_cannot_pin_an_address_of_an_implicit_subnet(self):
        self.apply(PINNED.replace("GROUP", "jail").replace("10.5.0.9", "10.0.0.9"))
        self.cli("set", "target", "pinned", "policy_target_group=api")
        self.assertIn("the fixed_ips of target 'pinned'", self.cli("export").err)
        self.assertRoundTrips()


class ContainerTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.apply({"project": "test", "policy_target_groups": {"web": {}, "jail": {}}})
        self.web = self.one("policy_target_group", name="web")
        container = {"name": "web-1", "policy_target_group_id": self.web["id"]}
        agent = Actor.driver(self.admin, "test")
        self.service.create(agent, "policy_target", container | {"owner": "docker"})

    def test_a_file_cannot_take_its_name(self):
        groups = {"jail": {"targets": ["web-1"]}}
        refused = self.apply(
            {"project": "test", "policy_target_groups": groups}, status=1
        )
        self.assertIn("is the name of a container", refused.err)

    def test_why_does_not_choose_between_it_and_a_namesake(self):
        self.create("policy_target", "web-1", policy_target_group_id=self.web["id"])
        self.assertIn(
            "give an id", self.cli("why", "web-1", "jail", "any", status=1).err
        )
