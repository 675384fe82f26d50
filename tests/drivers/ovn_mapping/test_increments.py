"""A change costs what it bears on, and leaves the rows that a full pass would."""

import json
import random

from gbp_lite import exceptions
from gbp_lite.core.delivery import deliverer
from gbp_lite.drivers.ovn_mapping import difference
from tests.drivers.ovn_mapping.case import Meter, OvnTestCase
from tests.support import base, policies

load_tests = base.load_tests

ROLES = ("provided_policy_rule_sets", "consumed_policy_rule_sets")
GROUPS = 30


class CostTest(OvnTestCase):
    """In a mesh, of which two groups also share the rule set ``web``."""

    def setUp(self):
        super().setUp()
        file = base.mesh(GROUPS)
        file["policy_rule_sets"]["web"] = {"allow": "tcp/80"}
        groups = file["policy_target_groups"]
        for name, group in groups.items():
            group["targets"] = [f"{name}-1", f"{name}-2"]
        groups["g0"]["provides"] = groups["g1"]["consumes"] = ["ssh", "web"]
        self.plugin.apply(self.admin, file)
        self.assertInStep()

    def named(self, name):
        return self.one("policy_target_group", name=name)

    def test_acls_and_their_text_grow_with_the_groups(self):
        matches = self.central.column("ACL", "match")
        # For each group its DHCP and its members; two for a rule set; the default deny.
        self.assertEqual(3 * GROUPS + 2 * 2 + 6, len(matches))
        self.assertLess(max(map(len, matches)), 300)

    def test_a_description_or_a_name_renders_nothing(self):
        with Meter() as meter:
            for kind, resources in self.everything().items():
                self.update(kind, resources[0], description="new", name="other")
        self.assertEqual(([], []), (meter.rendered, meter.transactions))

    def test_tags_and_guardrails_are_not_even_a_reason_to_connect(self):
        self.central.stop()
        for kind, resources in self.everything().items():
            self.update(kind, resources[0], tags=["new"])
        ends = {"from": "g0", "to": "g1"}
        guardrail = self.create("guardrail", deny="udp/9", **ends)
        self.update("guardrail", guardrail, deny="udp/10")
        self.delete("guardrail", guardrail)
        self.assertTrue(self.plugin.status()["caught_up"])

    def test_a_move_costs_its_port(self):
        target, group_id = (
            self.one("policy_target", name="g0-1"),
            self.named("g1")["id"],
        )
        with Meter() as meter:
            self.update("policy_target", target, policy_target_group_id=group_id)
        scopes = {row.scope.id for row in meter.rendered}
        self.assertEqual({"base", target["port_id"]}, scopes)
        # In one transaction, so that it never has the rights of both groups.
        self.assertEqual(1, len(meter.transactions))
        self.assertEqual(
            {"update Logical_Switch_Port": 1, "mutate Port_Group": 4}, meter.written
        )
        self.assertLess(len(meter.read), 25)
        self.assertInStep()

    def test_a_rule_renders_its_rule_set_and_writes_two_acls(self):
        for name, port in (("ssh", "22"), ("web", "80")):
            classifier = self.one("policy_classifier", port_range=port)
            with Meter() as meter:
                self.update("policy_classifier", classifier, port_range="8443")
            rule_set = self.one("policy_rule_set", name=name)
            self.assertEqual(
                [rule_set["id"]] * 4, [row.scope.part for row in meter.rendered]
            )
            self.assertEqual({"update ACL": 2}, meter.written)
        self.assertInStep()

    def test_a_contract_moves_only_the_ports_of_its_group(self):
        web = self.one("policy_rule_set", name="web")
        group = self.named("g2")
        with Meter() as meter:
            consumed = [*group["consumed_policy_rule_sets"], web["id"]]
            self.update(
                "policy_target_group", group, consumed_policy_rule_sets=consumed
            )
        self.assertEqual({web["id"]}, {row.scope.part for row in meter.rendered})
        ((mutation,),) = meter.transactions
        self.assertEqual(3, json.dumps(mutation).count('"uuid"'), "holder and ports")
        self.assertInStep()

    def test_a_group_writes_no_row_of_another(self):
        with Meter() as meter:
            self.group(**{role: self.named("g2")[role] for role in ROLES})
        self.assertEqual(3, meter.written["insert ACL"])
        self.assertEqual([], [kind for kind in meter.written if "update" in kind])
        self.assertLess(len(meter.rendered), 15)
        self.assertInStep()

    def test_a_target_costs_its_port_whatever_else_is_stored(self):
        self.central.add_foreign_ports(500)
        with Meter() as meter:
            port_id = self.target(self.named("g2"))["port_id"]
        self.assertEqual({"base", port_id}, {row.scope.id for row in meter.rendered})
        # In one transaction, so that it is born denied.
        self.assertEqual(1, len(meter.transactions))
        self.assertEqual(
            {
                "insert Logical_Switch_Port": 1,
                "mutate Logical_Switch": 1,
                "mutate Port_Group": 4,
            },
            meter.written,
        )
        self.assertLess(len(meter.read), 20)
        self.assertEqual([], [row for row in meter.read if "ports" in row])
        self.assertInStep()

    def test_only_additions_are_sent_in_parts(self):
        self.patch(difference, "_EDITS_AT_ONCE", 50)
        self.central.stop(wipe=True)
        self.central.start()
        with Meter() as meter:
            self.plugin.audit(repair=True)
        self.assertGreater(len(meter.transactions), 4)
        self.assertInStep()
        for name in self.central.column("Port_Group", "name"):
            self.central.nbctl("--type=port-group", "acl-del", name)
        port = self.one("port", name="pt_g0-1")
        self.central.nbctl("lsp-set-enabled", port["id"], "disabled")
        with Meter() as meter:
            self.assertGreater(len(self.plugin.audit(repair=True)), 50)
        self.assertEqual(1, len(meter.transactions))
        self.assertInStep()


class RandomChangesTest(OvnTestCase):
    scenarios = [
        (f"seed {seed}", {"seed": seed})
        for seed in (*policies.LIVELY[:3], *range(100, base.size(100, 130)))
    ]

    def test_changes_end_in_the_rows_of_a_full_pass(self):
        self.rng = random.Random(self.seed)
        self.servers = policies.name_servers(self.seed)
        self.restart(resource_mapping={"dns_nameservers": self.servers})
        # Then each change is rendered from a policy that is ahead of it.
        for limit in ("_FIRST_BATCH", "_LARGEST_BATCH"):
            self.patch(deliverer, limit, 1 + self.seed % 3)
        self.admin.project_id = "random"
        file = policies.generate(self.seed, targets=True, dual_stack=True, whole=True)
        # They would refuse many of the changes.
        del file["guardrails"]
        self.plugin.apply(self.admin, file)
        self.assertInStep()
        changes = [
            getattr(self, name) for name in dir(self) if name.startswith("change_")
        ]
        deck, made = self.rng.sample(changes * 3, 3 * len(changes)), []
        while deck:
            count = self.rng.choice((1, 1, 3))
            hand, deck = deck[:count], deck[count:]
            try:
                with self.plugin.transaction(self.admin):
                    for change in hand:
                        change()
            except (exceptions.GroupPolicyError, LookupError):
                continue
            made += hand
            self.plugin.sync()
            self.assertEqual([], self.plugin.audit(), hand)
        self.assertGreater(len(made), len(changes))

    def any(self, kind, **filters):
        return self.rng.choice(self.list(kind, **filters))

    def some(self, kind):
        return [found["id"] for found in self.list(kind) if self.rng.random() < 0.4]

    def contracts(self):
        return {role: self.some("policy_rule_set") for role in ROLES}

    def change_classifier(self):
        self.update(
            "policy_classifier",
            self.any("policy_classifier"),
            protocol="tcp",
            port_range=str(self.rng.randrange(1, 999)),
            direction=self.rng.choice(("in", "out", "bi")),
        )

    def change_rule(self):
        rule = self.any("policy_rule")
        self.update("policy_rule", rule, enabled=not rule["enabled"])

    def change_rule_set(self):
        rules = self.some("policy_rule")
        self.update("policy_rule_set", self.any("policy_rule_set"), policy_rules=rules)

    def change_parent(self):
        child = self.any("policy_rule_set")
        if child["parent_id"]:
            self.delete("policy_rule_set", {"id": child["parent_id"]})
        else:
            self.create("policy_rule_set", child_policy_rule_sets=[child["id"]])

    def change_contracts(self):
        group = self.any("policy_target_group")
        self.update("policy_target_group", group, **self.contracts())

    def change_outside_contracts(self):
        self.update("external_policy", self.any("external_policy"), **self.contracts())

    def change_outside_segments(self):
        segments = self.some("external_segment")
        external = self.any("external_policy")
        self.update("external_policy", external, external_segments=segments)

    def change_ranges(self):
        cidrs = self.rng.sample(policies.RANGES, self.rng.randrange(3))
        holes = [cidr.partition("/")[0] + "/28" for cidr in cidrs[:1]]
        ranges = {"cidrs": cidrs, "except": holes}
        self.update("external_policy", self.any("external_policy"), **ranges)

    def change_openness(self):
        group = self.any("policy_target_group")
        is_open = not group["intra_ptg_allow"]
        self.update("policy_target_group", group, intra_ptg_allow=is_open)

    def change_group_of_target(self):
        target = self.any("policy_target")
        group = self.get("policy_target_group", target["policy_target_group_id"])
        home = self.get("l2_policy", group["l2_policy_id"])["l3_policy_id"]
        l2_policy = self.any("l2_policy", l3_policy_id=home)
        new = self.any("policy_target_group", l2_policy_id=l2_policy["id"])
        self.update("policy_target", target, policy_target_group_id=new["id"])

    def change_routes(self):
        routes = [{"destination": f"100.{self.rng.randrange(64, 99)}.0.0/16"}]
        segment = self.any("external_segment")
        self.update("external_segment", segment, external_routes=routes)

    def change_uplinks(self):
        segments = {id: [] for id in self.some("external_segment")}
        self.update("l3_policy", self.any("l3_policy"), external_segments=segments)

    def change_add_group(self):
        self.target(self.group(**self.contracts()))

    def change_remove_group(self):
        group = self.any("policy_target_group")
        for id in group["policy_targets"]:
            self.delete("policy_target", {"id": id})
        self.delete("policy_target_group", group)

    def change_add_target(self):
        self.target(self.any("policy_target_group"))

    def change_remove_target(self):
        self.delete("policy_target", self.any("policy_target"))

    def change_target_of_own_port(self):
        group = self.any("policy_target_group")
        subnet = self.get("subnet", group["subnets"][0])
        fixed = [{"subnet_id": subnet["id"]}]
        port = self.create("port", network_id=subnet["network_id"], fixed_ips=fixed)
        self.target(group, port_id=port["id"])

    def change_add_floating_address(self):
        uplink = self.any("port", device_owner="network:router_gateway")
        port_id = self.any("policy_target")["port_id"]
        network_id = uplink["network_id"]
        self.create("floatingip", floating_network_id=network_id, port_id=port_id)

    def change_remove_floating_address(self):
        self.delete("floatingip", self.any("floatingip"))

    def change_subnet(self):
        subnet = self.any("subnet", ip_version=4)
        self.update(
            "subnet",
            subnet,
            enable_dhcp=self.rng.random() < 0.5,
            dns_nameservers=self.rng.sample(self.servers, 2),
        )

    def change_gateway(self):
        subnet = self.any("subnet", ip_version=4)
        # The second is also the address of a name server.
        host = self.rng.choice((200, 99))
        gateway = subnet["cidr"].replace("0/24", str(host))
        self.update("subnet", subnet, gateway_ip=gateway)

    def change_port(self):
        mac = f"02:00:00:00:00:{self.rng.randrange(256):02x}"
        self.update("port", self.any("port"), mac_address=mac)


class FloatingAddressTest(OvnTestCase):
    def test_its_rows_follow_moves_and_what_a_closed_group_opens_to_itself(self):
        self.admin.project_id = "shop"
        self.cli("apply", base.THREE_TIER)
        outside = self.one("network", name="es_default")["id"]
        port_id = self.one("policy_target", name="db-1")["port_id"]
        self.create("floatingip", floating_network_id=outside, port_id=port_id)
        db = self.one("policy_target_group", name="db")
        (sql,) = db["provided_policy_rule_sets"]
        classifier = self.one("policy_classifier", port_range="5432")["id"]
        for command, untracked in (
            ("group db intra_ptg_allow=false", 0),
            (f"group db consumes={sql}", 2),
            (f"policy_classifier {classifier} port_range=5433", 2),
            ("group db consumes=", 0),
            ("target db-1 policy_target_group=app", 2),
            ("target db-1 policy_target_group=db", 0),
            ("group db intra_ptg_allow=true", 2),
        ):
            self.cli("set", *command.split())
            self.assertInStep()
            actions = self.central.column("ACL", "action")
            self.assertEqual(untracked, actions.count("allow-stateless"), command)


class NameServerTest(OvnTestCase):
    def test_a_listed_address_that_the_router_takes_is_shut(self):
        self.restart(resource_mapping={"dns_nameservers": "10.0.1.1"})

        def is_open():
            matches = self.central.column("ACL", "match")
            return any("ip4.dst == 10.0.1.1 " in match for match in matches)

        self.group("first")
        self.assertTrue(is_open())
        second = self.group("second")
        self.assertFalse(is_open())
        self.delete("policy_target_group", second)
        self.assertTrue(is_open())
