"""Random calls under random guardrails, with ``why`` as the judge of both errors.

No sequence may leave a guardrail broken, and none may be refused without cause.
"""

import contextlib
import fnmatch
import ipaddress
import itertools
import random

from hypothesis import settings, stateful
from hypothesis import strategies as st

from gbp_lite import exceptions
from gbp_lite.core import guardrails
from tests.support import base

load_tests = base.load_tests

GROUP, TARGET, RULE_SET = "policy_target_group", "policy_target", "policy_rule_set"
PROVIDED, CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"

_SEEDS = st.integers(0, 2**32)
_MOST_GUARDRAILS = 12
_NAMES = ["a-db", "b-db", "a-web", "b-web", "vault"]
_RANGES = ["192.0.2.0/25", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/25"]
# One in each part that the ranges and routes can cut out, and nobody's own.
_OUTSIDE = ["192.0.2.9", "192.0.2.200", "198.51.100.9", "198.18.0.9"]
_OUTSIDE += ["203.0.113.99", "203.0.113.250"]
_INSIDE_ENDS = [*_NAMES, "*", "*-db", "a-*", "tag:x", "tag:y", "t1", "t2"]
_OUTSIDE_ENDS = ["0.0.0.0/0", "192.0.2.0/25", "198.51.100.9", "world", "partner"]
_START = {
    "external_segments": {
        "default": {
            "cidr": "203.0.113.0/24",
            "port_address_translation": True,
            "external_routes": [{"destination": "192.0.2.0/24"}],
        }
    },
    "nat_pools": {"p": {"external_segment": "default", "ip_pool": "203.0.113.128/27"}},
    "network_service_policies": {"float": {"network_service_params": base.FLOATING}},
    "l3_policies": {"far": {"ip_pool": "172.20.0.0/16"}},
    "l2_policies": {"far": {"l3_policy": "far"}},
    "policy_rule_sets": {
        "s1": {"allow": "tcp/22"},
        "s2": {"allow": "tcp/80"},
        "s3": {"allow": "udp"},
    },
    "policy_target_groups": {
        "a-db": {"targets": "t1", "tags": "x"},
        "a-web": {"targets": "t2", "tags": "y"},
        "b-web": {"targets": "t3"},
        "b-db": {
            "targets": "t4",
            "l2_policy": "far",
            "network_service_policy": "float",
        },
    },
    "external_policies": {"world": {}, "partner": {"cidrs": "192.0.2.0/25"}},
}


class Undo(Exception):
    pass


class Oracle:
    """Spells a guardrail out pair by pair, and asks ``why`` about each."""

    def __init__(self, test):
        self.test = test
        self.groups, self.targets = test.list(GROUP), test.list(TARGET)
        self.externals = test.list("external_policy")
        self.floating = test.list("floatingip")

    def ends(self, text, *, dialled):
        """(what ``why`` calls it, its group) for all that an end stands for."""
        if "/" in text or text[0].isdigit():
            network = ipaddress.ip_network(text)
            return [
                (at, None) for at in _OUTSIDE if ipaddress.ip_address(at) in network
            ]
        groups = {
            group["id"]
            for group in self.groups
            if fnmatch.fnmatchcase(group["name"], text)
            or text in [f"tag:{tag}" for tag in group["tags"]]
        }
        targets = [
            target
            for target in self.targets
            if target["name"] == text or target["policy_target_group_id"] in groups
        ]
        found = [(id, id) for id in groups]
        found += [
            (external["id"], None)
            for external in self.externals
            if external["name"] == text
        ]
        for target in targets:
            group_id = target["policy_target_group_id"]
            if group_id not in groups:
                found.append((target["id"], group_id))
            found += [
                (floating["floating_ip_address"], group_id)
                for floating in self.floating
                if dialled and floating["port_id"] == target["port_id"]
            ]
        return found

    def is_broken(self, guardrail):
        texts = guardrail["from"], guardrail["to"]
        is_by_pattern = any("*" in text or "tag:" in text for text in texts)
        for (source, opener), (destination, answerer) in itertools.product(
            self.ends(texts[0], dialled=False), self.ends(texts[1], dialled=True)
        ):
            if opener == answerer and (is_by_pattern or opener is None):
                continue
            answer = self.test.plugin.why(
                self.test.admin, source, destination, guardrail["deny"]
            )
            if answer["verdict"] != "denied":
                return True
        return False


class Machine(stateful.RuleBasedStateMachine):
    def __init__(self, test):
        super().__init__()
        self.test = test
        test.start()
        test.plugin.apply(test.admin, _START)

    def all_ids(self, kind):
        return [
            resource["id"] for resource in self.test.service.list(kind, None, ["id"])
        ]

    def ids(self, rng, kind, most):
        found = self.all_ids(kind)
        return rng.sample(found, min(len(found), rng.randint(0, most)))

    def contracts(self, rng):
        return {side: self.ids(rng, RULE_SET, 2) for side in (PROVIDED, CONSUMED)}

    def choices(self, rng):
        """For each kind, values that a call may give."""

        def some(values):
            return rng.sample(values, rng.randint(0, 2))

        def any_id(kind):
            return rng.choice(self.all_ids(kind) or [None])

        contracts = self.contracts(rng)
        segments = rng.choice([[], *[[any_id("external_segment")]] * 3])
        routes = some(["0.0.0.0/0", "192.0.2.0/24", "198.51.100.0/24"])
        servers = some(["10.0.0.2", "10.0.1.2", "10.0.1.3", "192.0.2.9"])
        return {
            GROUP: contracts
            | {
                "name": rng.choice(_NAMES),
                "tags": some(["x", "y"]),
                "intra_ptg_allow": rng.random() < 0.5,
                "enforcement": "audit" if rng.random() < 0.3 else "enforce",
                "network_service_policy_id": any_id("network_service_policy"),
            },
            TARGET: {
                "name": rng.choice(["t1", "t2", "t3"]),
                "policy_target_group_id": any_id(GROUP),
            },
            "external_policy": contracts
            | {
                "name": rng.choice(["world", "partner"]),
                "cidrs": some(_RANGES),
                "except": some(_RANGES),
                "external_segments": segments,
            },
            "external_segment": {
                "external_routes": [{"destination": to} for to in routes]
            },
            "l3_policy": {"external_segments": {id: [] for id in segments}},
            "subnet": {"dns_nameservers": servers},
            "policy_classifier": {
                "port_range": rng.choice(["22", "80", "20:90"]),
                "direction": rng.choice(["in", "out", "bi"]),
            },
            "policy_rule": {
                "enabled": rng.random() < 0.6,
                "policy_classifier_id": any_id("policy_classifier"),
            },
            RULE_SET: {
                "policy_rules": self.ids(rng, "policy_rule", 2),
                "child_policy_rule_sets": self.ids(rng, RULE_SET, 1),
            },
        }

    def call(self, rng):
        """A function that makes one random call, and can make it again."""
        choices = self.choices(rng)
        kind = rng.choice([*choices, GROUP, GROUP, GROUP, "external_policy"])
        given, existing = choices[kind], self.test.list(kind)
        if kind == "subnet":
            # To the others those servers are outside, where the oracle does not look.
            existing = [it for it in existing if not it["cidr"].startswith("172.")]
        plugin, admin = self.test.plugin, self.test.admin
        may_come_and_go = kind in (GROUP, TARGET, "external_policy", RULE_SET)
        if not existing or (may_come_and_go and rng.random() < 0.12):
            return lambda: plugin.create(admin, kind, given)
        id = rng.choice(existing)["id"]
        if may_come_and_go and rng.random() < 0.1:
            return lambda: plugin.delete(admin, kind, id)
        keys = rng.sample(sorted(given), rng.randint(1, min(2, len(given))))
        return lambda: plugin.update(admin, kind, id, {key: given[key] for key in keys})

    def attempt(self, *calls):
        """Returns whether the calls were committed."""
        try:
            with self.test.plugin.transaction(self.test.admin):
                for call in calls:
                    call()
        except exceptions.GuardrailViolation as error:
            self.test.refusals += 1
            assert self.would_break(calls, error.guardrail_id), error
        except exceptions.GroupPolicyError as error:
            assert error.status < 500, error
        else:
            # A full inspection is quick enough for every commit, and ``why`` is not.
            assert self.test.service.read(lambda s: guardrails.findings(s, ())) == []
            return True
        return False

    def would_break(self, calls, id):
        with contextlib.suppress(Undo), self.test.plugin.transaction(self.test.admin):
            for call in calls:
                call()
            # A new guardrail has another id this time.
            found = self.test.list("guardrail", id=id) or self.test.list("guardrail")
            is_broken = Oracle(self.test).is_broken(found[-1])
            raise Undo
        return is_broken

    @stateful.initialize(seed=_SEEDS)
    def begin(self, seed):
        rng = random.Random(seed)
        for kind in (GROUP, "external_policy"):
            for party in self.test.list(kind):
                self.test.update(kind, party, **self.contracts(rng))
        for _ in range(_MOST_GUARDRAILS):
            self.add_guardrail(rng)

    def add_guardrail(self, rng):
        ends = [rng.choice(_INSIDE_ENDS), rng.choice(_INSIDE_ENDS + _OUTSIDE_ENDS)]
        rng.shuffle(ends)
        given = dict(zip(("from", "to"), ends, strict=True))
        given["deny"] = rng.choice(["any", "any", "tcp/22", "tcp/80", "udp"])
        if self.attempt(lambda: self.test.create("guardrail", **given)):
            assert not Oracle(self.test).is_broken(given)

    @stateful.rule(seed=_SEEDS)
    def calls(self, seed):
        rng = random.Random(seed)
        for _ in range(6):
            self.attempt(*(self.call(rng) for _ in range(rng.choice([1, 1, 2]))))
        self.add_guardrail(rng)
        for old in self.test.list("guardrail")[:-_MOST_GUARDRAILS]:
            assert not Oracle(self.test).is_broken(old)
            self.test.delete("guardrail", old)

    def teardown(self):
        assert not any(map(Oracle(self.test).is_broken, self.test.list("guardrail")))


class GuardrailMachineTest(base.PluginTestCase):
    def test_no_sequence_breaks_a_guardrail_and_none_is_refused_without_cause(self):
        self.refusals = 0
        limits = settings(
            max_examples=base.size(2, 40), stateful_step_count=12, phases=["generate"]
        )
        stateful.run_state_machine_as_test(lambda: Machine(self), settings=limits)
        self.assertGreater(self.refusals, 0)
