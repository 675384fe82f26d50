from gbp_lite import ConvergingDriver, PolicyDriver, testing
from gbp_lite import exceptions as errors
from gbp_lite.topology import Topology
from tests.support import base

CannotMove = errors.PolicyTargetGroupUpdateOfPolicyTargetNotSupported
Misplaced = errors.InvalidPortExtraAttributes


def ips(*addresses):
    return [{"ip_address": address} for address in addresses]


class Converging(ConvergingDriver):
    def initialize(self, conf):
        self.told = []
        self.context = None

    def converge(self, context, changes, repair):
        self.context = context
        if changes is not None:
            self.told.append(self.l3_policy_ids(context, changes))
        return []


class Case(base.PluginTestCase):
    def move(self, target, group, **more):
        return self.update(
            "policy_target", target, policy_target_group_id=group["id"], **more
        )

    def readdress_port(self, target, *addresses):
        self.update("port", {"id": target["port_id"]}, fixed_ips=ips(*addresses))


class MoveTest(Case):
    """web is 10.0.0.0/24. near is 10.0.1.0/24 on its network, and far is on another."""

    drivers = {"recorder": testing.RecordingDriver, "converging": Converging}

    def setUp(self):
        super().setUp()
        self.web = self.group()
        self.near = self.group("near", l2_policy_id=self.web["l2_policy_id"])
        self.far = self.group("far")
        self.vm = self.target(self.web, fixed_ips=ips("10.0.0.9"))

    def test_drivers_see_one_update_and_the_port_stays(self):
        port = self.get("port", self.vm["port_id"])
        recorder, converging = map(self.fixture.drivers.get, self.drivers)
        for group in (self.far, self.near, self.web):
            recorder.calls.clear()
            converging.told.clear()
            self.move(self.vm, group)
            self.assertEqual(
                ["update_policy_target_precommit", "update_policy_target_postcommit"],
                recorder.hooks(),
            )
            self.assertEqual([{self.one("l3_policy")["id"]}], converging.told)
            self.assertEqual(port, self.get("port", port))
            self.assertEqual([], self.plugin.audit())

    def test_it_has_its_new_groups_grants_and_its_old_gateway(self):
        for group, server in ((self.web, "192.0.2.1"), (self.far, "192.0.2.2")):
            self.update("subnet", {"id": group["subnets"][0]}, dns_nameservers=[server])
        self.move(self.vm, self.far)
        context = self.fixture.drivers["converging"].context
        topology = Topology.of(context, self.one("l3_policy")["id"])
        (target,) = topology.targets(context)
        self.assertEqual(
            [(self.far["id"],), ("192.0.2.2",), ("10.0.0.1",)],
            [
                grant.destinations or grant.destination_addresses
                for grant in topology.grants_from(target)
            ],
        )

    def test_a_guardrail_wakes_no_backend(self):
        converging = self.fixture.drivers["converging"]
        converging.told.clear()
        rail = self.create("guardrail", deny="any", to="far", **{"from": "web"})
        self.delete("guardrail", rail)
        self.assertEqual([], converging.told)
        self.assertEqual([], self.plugin.audit())

    def test_its_address_changes_where_it_is_from_either_side(self):
        self.move(self.vm, self.far, fixed_ips=ips("10.0.0.10"))
        self.assertEqual(["10.0.0.10"], self.addresses(self.vm))
        self.readdress_port(self.vm, "10.0.0.11")
        self.update("policy_target", self.vm, fixed_ips=[])
        self.assertEqual(["10.0.0.11"], self.addresses(self.vm))
        self.refused(
            Misplaced,
            "(10.0.0.0/24); a port cannot leave its L2 policy",
            self.update,
            "policy_target",
            self.vm,
            fixed_ips=ips("10.0.2.9"),
        )
        # That is on its network, but neither where it is nor of its group.
        self.assertRaises(
            errors.InvalidPortForPTG, self.readdress_port, self.vm, "10.0.1.9"
        )
        self.assertEqual([], self.plugin.audit())

    def test_within_an_l2_policy_it_can_take_an_address_of_its_new_group(self):
        both = "10.0.0.9", "10.0.1.9"
        self.assertRaises(
            Misplaced, self.move, self.vm, self.near, fixed_ips=ips(*both)
        )
        self.move(self.vm, self.near, fixed_ips=ips("10.0.1.9"))
        self.assertEqual(["10.0.1.9"], self.addresses(self.vm))
        self.move(self.vm, self.web)
        self.assertRaises(errors.InvalidPortForPTG, self.readdress_port, self.vm, *both)
        self.readdress_port(self.vm, "10.0.0.9")
        self.delete("policy_target_group", self.near)
        self.assertEqual([], self.plugin.audit())

    def test_a_lost_port_is_made_again_in_the_new_group(self):
        self.move(self.vm, self.far)
        self.delete("port", {"id": self.vm["port_id"]})
        mended = self.update("policy_target", self.vm, name="mended")
        self.assertEqual(["10.0.2.2"], self.addresses(mended))
        self.delete("port", {"id": mended["port_id"]})
        self.assertRaises(
            Misplaced, self.move, self.vm, self.near, fixed_ips=ips("10.0.0.9")
        )
        self.assertEqual(["10.0.1.2"], self.addresses(self.move(self.vm, self.near)))

    def test_a_supplied_port_moves_along_and_is_freed(self):
        network_id = self.get("port", self.vm["port_id"])["network_id"]
        port = self.create("port", network_id=network_id, fixed_ips=ips("10.0.0.5"))
        target = self.target(self.web, port_id=port["id"])
        self.delete("policy_target", self.move(target, self.far))
        self.assertEqual("", self.get("port", port)["device_owner"])
        # Only a move parts a port from its group.
        self.assertRaises(
            errors.InvalidPortForPTG, self.target, self.far, port_id=port["id"]
        )

    def test_the_old_group_stays_while_its_subnet_is_in_use(self):
        self.move(self.vm, self.far)
        self.refused(
            errors.PolicyTargetGroupInUse,
            "by target 'vm', which has moved to another group but kept its address",
            self.delete,
            "policy_target_group",
            self.web,
        )
        self.delete("policy_target_group", self.near)
        self.assertRaises(
            errors.L2PolicyInUse,
            self.delete,
            "l2_policy",
            {"id": self.web["l2_policy_id"]},
        )
        self.delete("policy_target", self.vm)
        self.delete("policy_target_group", self.web)
        self.delete("policy_target_group", self.far)
        self.assertNothingLeft()

    def test_it_needs_a_group(self):
        self.refused(CannotMove, "without a group", self.move, self.vm, {"id": None})


class OtherSettingsTest(Case):
    def test_dual_stack(self):
        self.create(
            "l3_policy", "default", ip_version=46, ip_pool="10.0.0.0/8, fd00::/48"
        )
        web = self.group()
        near = self.group("near", l2_policy_id=web["l2_policy_id"])
        target = self.move(self.target(web), near, fixed_ips=ips("fd00::9"))
        self.assertEqual(["10.0.0.2", "fd00::9"], sorted(self.addresses(target)))
        self.update("policy_target", target, fixed_ips=ips("10.0.1.9"))
        self.assertEqual(["10.0.1.9", "fd00:0:0:1::2"], self.addresses(target))

    def test_two_projects_learn_no_private_names(self):
        owner, guest = base.member(self.admin.project_id), base.member("guest")
        old, new = self.group("old", shared=True), self.group("new", shared=True)
        target = self.target(old, "secret-vm", by=guest)
        self.assertRaises(
            errors.PolicyTargetGroupNotFound,
            self.move,
            target,
            self.group("private"),
            by=guest,
        )
        self.move(target, new, by=guest)
        self.update("policy_target_group", old, shared=False, name="secret-group")
        errors_seen = (
            self.assertRaises(
                errors.PolicyTargetGroupInUse,
                self.delete,
                "policy_target_group",
                old,
                by=owner,
            ),
            self.assertRaises(
                Misplaced, self.move, target, new, by=guest, fixed_ips=ips("10.9.0.1")
            ),
        )
        self.assertNotIn("secret-vm", str(errors_seen[0]))
        self.assertNotIn("secret-group", str(errors_seen[1]))
        self.move(target, new, by=guest, fixed_ips=ips("10.0.0.9"))

    def test_no_chain_lets_it_leave_its_l3_policy(self):
        for chain in ("implicit_policy,resource_mapping", "implicit_policy"):
            self.start(group_policy={"policy_drivers": chain})
            target = self.move(self.target(self.group()), self.group("other"))
            l3_policy = self.create("l3_policy", ip_pool="192.168.0.0/16")
            l2_policy = self.create("l2_policy", l3_policy_id=l3_policy["id"])
            far = self.group("far", l2_policy_id=l2_policy["id"])
            self.refused(
                CannotMove,
                "in another L3 policy",
                self.move,
                target,
                far,
                fixed_ips=ips("192.168.0.9"),
            )

    def test_one_from_before_the_mapping_is_mapped_when_it_gets_a_group(self):
        self.restart(group_policy={"policy_drivers": "implicit_policy"})
        target = self.target({"id": None})
        self.restart()
        self.assertEqual(["10.0.0.2"], self.addresses(self.move(target, self.group())))

    def test_a_later_driver_cannot_divert_the_move(self):
        class Diverting(PolicyDriver):
            def update_policy_target_precommit(self, context):
                old = context.original["policy_target_group_id"]
                context.set("policy_target_group_id", old)

        self.restart({"diverting": Diverting})
        self.refused(
            errors.GroupPolicyDriverError,
            "has already acted on policy_target_group_id",
            self.move,
            self.target(self.group()),
            self.group("other"),
        )


class FloatingTest(Case):
    def setUp(self):
        super().setUp()
        self.create(
            "nat_pool",
            external_segment_id=self.segment()["id"],
            ip_pool="203.0.113.128/32",
        )
        self.service_id = self.create(
            "network_service_policy", network_service_params=base.FLOATING
        )["id"]
        self.web, self.other = self.group(), self.group("other")

    def serve(self, group, service_id):
        self.update("policy_target_group", group, network_service_policy_id=service_id)

    def test_it_gains_one_and_keeps_it_until_its_own_group_gives_them_up(self):
        self.serve(self.other, self.service_id)
        target = self.move(self.target(self.web), self.other)
        gained = self.one("floatingip", fixed_ip_address="10.0.0.2")
        self.assertRaises(
            errors.IpAddressGenerationFailure,
            self.move,
            self.target(self.web),
            self.other,
        )
        self.move(target, self.web)
        self.serve(self.other, None)
        self.serve(self.other, self.service_id)
        self.move(target, self.other)
        self.assertEqual(gained, self.one("floatingip"))
        self.serve(self.other, None)
        self.assertEqual([], self.list("floatingip"))

    def test_it_outlives_the_group_that_it_was_made_for(self):
        target = self.move(self.target(self.web), self.other)
        self.serve(self.other, self.service_id)
        made = self.one("floatingip")
        self.move(target, self.web)
        self.delete("policy_target_group", self.other)
        self.assertEqual(made, self.one("floatingip"))
        self.assertEqual([], self.plugin.audit())
        self.delete("policy_target", target)
        self.assertEqual([], self.list("floatingip"))
