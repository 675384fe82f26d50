import collections
import copy
import itertools
import random
import re

from hypothesis import given, settings

from gbp_lite import Reach, Traffic, exceptions
from gbp_lite.model import addresses
from tests.support import base, policies

ASKER = base.member("random")


class RandomPolicyTest(base.PluginTestCase):
    @settings(max_examples=base.size(10, 60))
    @given(policies.SEEDS)
    def test_reach_agrees_with_a_naive_reading(self, seed):
        servers = policies.name_servers(seed)
        self.start(resource_mapping={"dns_nameservers": servers})
        file = policies.generate(seed, whole=True)
        self.apply(file)
        # The matrix leaves name service out.
        self.assertMatrix(policies.Naive(file))
        naive = policies.Naive(file, servers)
        pairs = [
            pair
            for pair in itertools.product([*naive.groups, *policies.OUTSIDE], repeat=2)
            if naive.groups.keys() & pair
        ]
        rng = random.Random(seed)
        for pair in rng.sample(pairs, min(len(pairs), 20)):
            packet = rng.choice(policies.PACKETS)
            self.assertWhy(naive.passes(*pair, packet), *pair, packet)
        sources = rng.sample(list(naive.groups), len(naive.groups))
        for source in sources[: base.size(1, None)]:
            self.assertNameService(naive, source, rng.choice(policies.NAME_SERVICE))

    def assertMatrix(self, naive):
        cells = {(cell["from"], cell["to"]): cell for cell in self.plugin.matrix(ASKER)}
        closed = [
            name for name in naive.groups if "intra_ptg_allow" in naive.groups[name]
        ]
        self.assertEqual(
            closed, [cell["to"] for cell in cells.values() if "closed" in cell]
        )
        everyone = [*naive.groups, *naive.externals]
        for ends in (
            *itertools.permutations(everyone, 2),
            *zip(closed, closed, strict=True),
        ):
            pairs, cell = naive.pairs(*ends), cells.get(ends, {})
            for packet in policies.PACKETS:
                passes = {naive.passes(*pair, packet) for pair in pairs}
                self.assertEqual(
                    True in passes,
                    policies.listed(cell.get("allow", []), packet),
                    (ends, packet),
                )
                if len(passes) > 1:
                    self.assertTrue(policies.listed(cell["partly"], packet))

    @settings(max_examples=base.size(2, 80))
    @given(policies.SEEDS)
    def test_ends_of_every_form_agree_with_a_naive_reading(self, seed):
        rng = random.Random(seed)
        servers = rng.sample(policies.OUTSIDE, 2)
        self.start(resource_mapping={"dns_nameservers": servers})
        file = policies.generate(seed, whole=True)
        self.apply(file)
        naive = policies.Naive(file, servers)
        inside = [*naive.groups, *policies.PATTERNS]
        outside = [*naive.externals, *policies.RANGES, *policies.OUTSIDE]
        for _ in range(base.size(12, 40)):
            other = rng.choice(rng.choice([inside, outside, outside]))
            ends = rng.sample([rng.choice(inside), other], 2)
            packet = rng.choice([None, rng.choice(policies.PACKETS)])
            self.assertVerdict(naive, ends, packet)

    def assertVerdict(self, naive, ends, packet):
        question = (*ends, policies.entry(packet) if packet else "any")
        passes = {
            naive.passes(*pair, probe)
            for pair in naive.pairs(*ends)
            for probe in ([packet] if packet else policies.PACKETS)
        }
        try:
            answer = self.plugin.why(ASKER, *question)
        except exceptions.GbpResourceNotFound:
            self.assertEqual(set(), passes, question)
            return
        # An external policy may stand for no address that some of the groups reach.
        for pattern, other in (ends, ends[::-1]):
            if other in naive.externals and not all(
                naive.pairs(group, other) for group in naive.picked(pattern)
            ):
                passes.add(False)
        expected = "allowed" if True in passes else "denied"
        if len(passes) > 1:
            expected = "partly allowed"
        self.assertEqual(expected, answer["verdict"], (question, answer))

    @settings(max_examples=base.size(2, 40))
    @given(policies.SEEDS)
    def test_a_pattern_counts_what_its_pairs_answer(self, seed):
        servers = policies.name_servers(seed)
        self.start(resource_mapping={"dns_nameservers": servers})
        file = policies.generate(seed, targets=True, whole=True)
        self.apply(file)
        rng, groups = random.Random(seed), list(file["policy_target_groups"])
        asked = rng.choice(["udp/53", "udp/53-81", "tcp/80-90", "any"])
        group_at = {
            address: target["name"][0]
            for target in self.list("policy_target")
            for address in self.addresses(target)
        }
        for other in ("*", rng.choice(servers), rng.choice(policies.RANGES[:3])):
            verdicts = collections.Counter(
                self.plugin.why(ASKER, source, end, asked)["verdict"]
                for source in groups
                for end in (groups if other == "*" else [other])
                if source != group_at.get(end, end)
            )
            if verdicts:
                tally = self.plugin.why(ASKER, "*", other, asked)["reasons"][0]
                found = re.findall(r"[:,] (\d+) ([a-z ]+)", tally)
                self.assertEqual(verdicts, {name: int(count) for count, name in found})

    @settings(max_examples=base.size(5, 60))
    @given(policies.SEEDS)
    def test_a_plan_has_the_addresses_gained_and_lost(self, seed):
        self.start()
        old = policies.generate(seed, whole=True) | {"guardrails": {}}
        new, rng = copy.deepcopy(old), random.Random(seed)
        for external in new["external_policies"].values():
            external["cidrs"] = rng.sample(policies.RANGES, rng.randrange(4))
            external["except"] = []
        self.apply(old)
        rows = self.plugin.plan(ASKER, new)["traffic"]
        before, after = policies.Naive(old), policies.Naive(new)
        for group in before.groups:
            for ends in ((group, "0.0.0.0/0"), ("0.0.0.0/0", group)):
                for pair in {*before.pairs(*ends), *after.pairs(*ends)}:
                    self.assertPlanned(rows, before, after, pair)

    def assertPlanned(self, rows, before, after, pair):
        side, far = ("from", "to") if pair[0] in before.groups else ("to", "from")
        group, address = pair if side == "from" else pair[::-1]
        for key, was, now in (("open", before, after), ("close", after, before)):
            covering = set(now.covering(group, address))
            named = [row for row in rows if row[side] == group and row[far] in covering]
            whole = [text for row in named if "cidrs" not in row for text in row[key]]
            here = [
                text
                for row in named
                if any(
                    addresses.contains(cidr, address) for cidr in row.get("cidrs", [])
                )
                for text in row[key]
            ]
            for packet in policies.PACKETS:
                if now.passes(*pair, packet) and not was.passes(*pair, packet):
                    self.assertTrue(policies.listed(whole + here, packet), (pair, rows))
                elif "any" not in here:
                    self.assertFalse(policies.listed(here, packet), (pair, rows))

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
        answer = self.plugin.why(ASKER, *question)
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
            (cell["from"], cell["to"]): cell["allow"]
            for cell in self.cli("matrix", "-f", "json").json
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
            [tuple(vars(flow).values()) for flow in reach.flows],
        )
        self.assertEqual(
            ["0.0.0.0/5", "8.0.0.0/7", "11.0.0.0/8"],
            next(iter(reach.outside.values()))[:3],
        )
