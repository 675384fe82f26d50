"""Ends of every form against the naive reading, in ``why`` and in expectations."""

import collections
import itertools
import random

from hypothesis import given, settings

from gbp_lite import Cause, Grant, Traffic, exceptions
from gbp_lite.reach.sorting import Sorter
from tests.support import base, policies

ASKER = base.member("random")
# They overlap each other, the segment, its route and the pool.
RANGES_6 = [
    "::/0",
    "2001:db8::/32",
    "2001:db8:1::/48",
    "2001:db8:1:8000::/49",
    "2001:db8:ff::/64",
    "fd00::/16",
]


def with_ipv6_outside(file, rng):
    route = {"destination": rng.choice(RANGES_6[:3]), "nexthop": "2001:db8:ff::1"}
    file["external_segments"]["six"] = {
        "cidr": "2001:db8:ff::/64",
        "ip_version": 6,
        "external_routes": [route],
    }
    for holder in (file["l3_policies"]["inner"], *file["external_policies"].values()):
        default = {"default"} & file["external_segments"].keys()
        holder["external_segments"] = [*holder.get("external_segments", default), "six"]
    for external in file["external_policies"].values():
        if "cidrs" in external:
            external["cidrs"].append(rng.choice(RANGES_6[:3]))
        if rng.random() < 0.5:
            external["except"] = [*external.get("except", []), RANGES_6[3]]
    return file


class RandomEndsTest(base.PluginTestCase):
    @settings(max_examples=base.size(2, 80))
    @given(policies.SEEDS)
    def test_why_and_expectations_agree_with_a_naive_reading(self, seed):
        self.start()
        rng = random.Random(seed)
        file = policies.generate(seed, targets=True, dual_stack=True, whole=True)
        file = with_ipv6_outside(policies.with_audit_mode(file, seed), rng)
        self.apply(file)
        naive = policies.Naive(file)
        group_of = self.move_targets(naive, rng)
        inside = [*naive.groups, *group_of, *policies.PATTERNS]
        outside = [*naive.externals, *policies.RANGES, *RANGES_6, "2001:db8:1::7"]
        verdicts = {}
        for ends, packet in self.questions(naive, group_of, inside, outside, rng):
            question = (*ends, policies.entry(packet) if packet else "any")
            verdicts[question] = verdict(naive, group_of, ends, packet)
            self.assertEqual(verdicts[question], self.verdict(question), question)
        self.assertExpectations(verdicts)

    def move_targets(self, naive, rng):
        """Moves about half of them, and returns each target's group."""
        group_of = {}
        for home, group in naive.groups.items():
            neighbours = [
                name
                for name, other in naive.groups.items()
                if other.get("l2_policy") == group.get("l2_policy")
            ]
            for name in group["targets"]:
                group_of[name] = rng.choice([home, rng.choice(neighbours)])
                new = self.one("policy_target_group", name=group_of[name])
                target = self.one("policy_target", name=name)
                self.update("policy_target", target, policy_target_group_id=new["id"])
        return group_of

    def questions(self, naive, group_of, inside, outside, rng):
        """As many with each verdict, as by chance nearly all would be denied."""
        found = {}
        for _ in range(200):
            near = rng.choice(inside)
            far = rng.choice(rng.choice([[near], inside, outside, outside]))
            ends = rng.sample([near, far], 2)
            packet = rng.choice([None, *policies.PACKETS])
            found.setdefault(verdict(naive, group_of, ends, packet), []).append(
                (ends, packet)
            )
        return [asked for lot in found.values() for asked in lot[: base.size(3, 8)]]

    def verdict(self, question):
        try:
            return self.plugin.why(ASKER, *question)["verdict"]
        except exceptions.GbpResourceNotFound:
            return None

    def assertExpectations(self, verdicts):
        lines, unmet = ["project: random", "expect:"], set()
        for (source, destination, traffic), found in verdicts.items():
            for verb, wanted in (("allow", "allowed"), ("deny", "denied")):
                ends = f"from: '{source}', to: '{destination}'"
                lines.append(f"- {{{ends}, {verb}: {traffic}}}")
                if found != wanted:
                    unmet.add(lines[-1])
        errors = self.apply("\n".join(lines), status=1).err
        failed = {
            line for at, line in enumerate(lines, 1) if f"policy.yaml:{at}:" in errors
        }
        self.assertEqual(unmet, failed)


def verdict(naive, group_of, ends, packet):
    """None if the ends make no pair."""
    named = [group_of.get(end, end) for end in ends]
    passes = {
        naive.passes(*pair, probe)
        for pair in naive.pairs(*named)
        for probe in ([packet] if packet else policies.PACKETS)
    }
    # An external policy is truly cut off from a group for which it has no address.
    for near, far in itertools.permutations(named):
        if far in naive.externals:
            passes.update(
                False for it in naive.picked(near) if not naive.pairs(it, far)
            )
    if len(passes) > 1:
        return "partly allowed"
    if passes:
        return "allowed" if True in passes else "denied"
    return None


class SortingTest(base.TestCase):
    @settings(max_examples=base.size(20, 500))
    @given(policies.SEEDS)
    def test_lots_of_many_groups_count_each_verdict(self, seed):
        rng = random.Random(seed)
        ids, ports = [f"g{n}" for n in range(40)], {80, 81, 82}
        opened, grants = {(a, b): set() for a in ids for b in ids if a != b}, []
        for port in rng.choices(sorted(ports), k=8):
            sources, destinations = (
                rng.sample(ids, rng.choice([1, 5, 30])) for _ in range(2)
            )
            traffic = (Traffic("tcp", (port, port)),)
            grants.append(Grant("", Cause.RULE_SET, sources, destinations, traffic))
            for pair in itertools.product(sources, destinations):
                opened.get(pair, set()).add(port)

        def share(pair):
            return bool(opened[pair]), opened[pair] == ports

        sorter = Sorter(grants, Traffic("tcp", (80, 82)))
        counts = collections.Counter()
        for lot in sorter.between_groups(ids, ids, dict.fromkeys(ids, "l3"), ()):
            (found,) = set(map(share, lot.examples))
            counts[found] += lot.count
        self.assertEqual(collections.Counter(map(share, opened)), counts)
