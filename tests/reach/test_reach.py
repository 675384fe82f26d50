import itertools
import random

from hypothesis import given, settings

from gbp_lite import Reach, Traffic
from tests.support import base, policies


class RandomPolicyTest(base.PluginTestCase):
    @settings(max_examples=base.size(12, 60))
    @given(policies.SEEDS)
    def test_reach_agrees_with_a_naive_reading(self, seed):
        servers = policies.name_servers(seed)
        self.start(resource_mapping={"dns_nameservers": servers})
        file = policies.generate(seed)
        self.apply(file)
        # The matrix leaves name service out.
        naive = policies.Naive(file)
        cells = {
            (one["from"], one["to"]): one
            for one in self.cli("matrix", "-f", "json").json
        }
        everyone = [*naive.groups, *naive.externals]
        for (source, destination), packet in itertools.product(
            itertools.permutations(everyone, 2), policies.PACKETS
        ):
            if source in naive.groups and destination in naive.groups:
                passes = [naive.passes(source, destination, packet)]
            elif source in naive.groups:
                passes = [
                    naive.passes(source, one, packet)
                    for one in policies.OUTSIDE
                    if destination in naive.covering(source, one)
                ]
            elif destination in naive.groups:
                passes = [
                    naive.passes(one, destination, packet)
                    for one in policies.OUTSIDE
                    if source in naive.covering(destination, one)
                ]
            else:
                passes = []
            cell = cells.get((source, destination), {})
            self.assertEqual(
                any(passes),
                policies.listed(cell.get("allow", []), packet),
                (source, destination, packet),
            )
            if any(passes) and not all(passes):
                self.assertTrue(policies.listed(cell["partly"], packet))
        pairs = [
            pair
            for pair in itertools.product([*naive.groups, *policies.OUTSIDE], repeat=2)
            if naive.groups.keys() & pair
        ]
        rng = random.Random(seed)
        naive = policies.Naive(file, servers)
        for pair in rng.sample(pairs, min(len(pairs), 20)):
            packet = rng.choice(policies.PACKETS)
            self.assertWhy(naive.passes(*pair, packet), *pair, packet)
        sources = rng.sample(list(naive.groups), len(naive.groups))
        for source in sources[: base.size(1, None)]:
            self.assertNameService(naive, source, rng.choice(policies.NAME_SERVICE))

    def assertNameService(self, naive, source, packet):
        for address in policies.OUTSIDE:
            self.assertWhy(
                naive.passes(source, address, packet), source, address, packet
            )
        for name, group in naive.groups.items():
            gateway = self.one("subnet", name=f"ptg_{name}")["gateway_ip"]
            if gateway.startswith("10.") == ("l2_policy" not in naive.groups[source]):
                self.assertWhy(name == source, source, gateway, packet)
            for target in group["targets"]:
                (address,) = self.addresses(self.one("policy_target", name=target))
                passes = naive.passes_to_target(source, name, address, packet)
                self.assertWhy(passes, source, target, packet)
                self.assertWhy(passes, source, address, packet)

    def assertWhy(self, passes, source, destination, packet):
        question = source, destination, policies.entry(packet)
        answer = self.plugin.why(base.member("random"), *question)
        self.assertEqual(passes, answer["allowed"], (question, answer))


class FieldCasesTest(base.PluginTestCase):
    def rule(self, port):
        action = self.create("policy_action")
        classifier = self.create(
            "policy_classifier", protocol="tcp", port_range=port, direction="in"
        )
        return self.create(
            "policy_rule",
            policy_classifier_id=classifier["id"],
            policy_actions=[action["id"]],
        )

    def allowed(self):
        return {
            (one["from"], one["to"]): one["allow"]
            for one in self.cli("matrix", "-f", "json").json
        }

    def test_a_parent_narrows_its_child_in_every_order(self):
        for order in itertools.permutations(range(3)):
            self.start()
            http, ssh = self.rule(80), self.rule(22)
            child = self.create("policy_rule_set", policy_rules=[http["id"], ssh["id"]])
            parent = self.create("policy_rule_set", policy_rules=[http["id"]])
            steps = [
                ("policy_rule_set", parent, "child_policy_rule_sets"),
                (
                    "policy_target_group",
                    self.group("server"),
                    "provided_policy_rule_sets",
                ),
                (
                    "policy_target_group",
                    self.group("client"),
                    "consumed_policy_rule_sets",
                ),
            ]
            for kind, resource, attribute in map(steps.__getitem__, order):
                self.update(kind, resource, **{attribute: [child["id"]]})
            self.assertEqual({("client", "server"): ["tcp/80"]}, self.allowed())
            self.update("policy_rule_set", parent, child_policy_rule_sets=[])
            self.assertEqual(
                {("client", "server"): ["tcp/22", "tcp/80"]}, self.allowed()
            )

    def test_a_changed_classifier_reaches_every_set(self):
        rule = self.rule(80)
        for name in "ab":
            ids = [self.create("policy_rule_set", policy_rules=[rule["id"]])["id"]]
            self.group(f"{name}1", consumed_policy_rule_sets=ids)
            self.group(f"{name}2", provided_policy_rule_sets=ids)
        self.update(
            "policy_classifier", {"id": rule["policy_classifier_id"]}, port_range=8080
        )
        self.assertEqual(
            {("a1", "a2"): ["tcp/8080"], ("b1", "b2"): ["tcp/8080"]}, self.allowed()
        )

    def test_consuming_opens_nothing_but_the_provider(self):
        self.segment(external_routes=[base.ROUTE])
        self.create("external_policy", "internet")
        ids = [self.create("policy_rule_set", policy_rules=[self.rule(80)["id"]])["id"]]
        client, server = (
            self.group("client", consumed_policy_rule_sets=ids),
            self.group("server", provided_policy_rule_sets=ids),
        )
        self.group("third")
        for other in ("third", "internet", "192.0.2.1"):
            self.cli("why", "client", other, "tcp/80", status=1)
        reach = Reach.of(self.service, self.one("l3_policy")["id"])
        self.assertEqual(
            [(client["id"], server["id"], (Traffic("tcp", (80, 80)),))],
            [tuple(vars(one).values()) for one in reach.flows],
        )
        self.assertEqual(
            ["0.0.0.0/5", "8.0.0.0/7", "11.0.0.0/8"],
            next(iter(reach.outside.values()))[:3],
        )
