import collections
import contextlib
import random

from gbp_lite import exceptions as errors
from tests.core import test_consent
from tests.core.test_consent import ALICE, BOB, CONSUMED, PARTNER, PROVIDER, admin_of
from tests.support import base

load_tests = base.load_tests

ROUTED, LOW, HIGH = "198.51.100.0/24", "198.51.100.0/25", "198.51.100.128/25"
UNROUTED = "198.18.0.0/24"
OPENS = "external policy 'world' would open another project's group"


def world(*cidrs, name="world", **more):
    entry = {"consumes": "ssh", "cidrs": list(cidrs), **more}
    return {"external_policies": {name: entry}}


class RangesTest(test_consent.ConsentTestCase):
    def agree(self, *cidrs, **more):
        self.plugin.apply(BOB, PROVIDER | world(*cidrs, name="secret-too", **more))

    def rerange(self, cidrs, excepted=(), **more):
        ranges = {"cidrs": cidrs, "except": excepted}
        return self.change("external_policy", "world", **ranges, **more)

    def test_agreement_goes_address_by_address(self):
        self.agree(LOW)
        for wider in (world(), world(ROUTED), world(HIGH)):
            self.denied(OPENS, self.plugin.apply, ALICE, wider)
        self.plugin.apply(ALICE, world(LOW, UNROUTED))
        self.denied(OPENS, self.rerange, [])
        self.rerange([ROUTED], [HIGH])
        self.denied(OPENS, self.rerange, [ROUTED], ["198.51.100.128/26"])
        self.plugin.apply(BOB, world(HIGH, name="secret-high"))
        self.rerange([ROUTED])
        self.assertEqual([], self.plugin.audit())

    def test_a_wider_one_that_lies_in_wait_needs_as_wide_an_agreement(self):
        self.plugin.apply(ALICE, world(ROUTED))
        words = "of your own, for at least the same addresses"
        error = self.refused(errors.PolicyNotAuthorized, words, self.agree, LOW)
        self.assertNotRegex(str(error), "world|198")
        self.agree(LOW, HIGH)

    def test_the_groups_own_pool_needs_no_agreement(self):
        self.change("external_segment", "default", external_routes=[base.ROUTE])
        self.agree(**{"except": ["10.0.0.0/8"]})
        self.plugin.apply(ALICE, world())
        self.assertEqual([], self.plugin.audit())

    def test_narrowing_is_never_refused_and_audit_says_what_is_left(self):
        self.agree()
        self.plugin.apply(ALICE, world())
        self.plugin.apply(base.member("carol"), world(LOW, name="harmless"))
        self.agree(LOW, "203.0.113.0/24")
        (finding,) = self.plugin.audit()
        self.assertIn(f"group 'secret' of project 'bob' to {HIGH} by rule", finding)
        self.rerange([HIGH])
        # What it gains is agreed, and the rest is no wider than it was.
        self.rerange([ROUTED])
        self.rerange([LOW])
        self.assertEqual([], self.plugin.audit())

    def test_only_the_outcome_of_a_transaction_counts(self):
        def rerange_twice(first, second):
            with self.plugin.transaction(ALICE):
                self.rerange(first)
                self.rerange(second)

        self.agree(LOW)
        self.plugin.apply(ALICE, world(LOW))
        self.denied(OPENS, rerange_twice, [], [ROUTED])
        rerange_twice([], [LOW])
        with self.plugin.transaction(ALICE):
            self.delete("external_policy", self.rerange([]), ALICE)

    def test_only_an_admin_widens_a_shared_one(self):
        self.plugin.apply(admin_of("alice"), world(ROUTED, shared=True))
        self.plugin.apply(BOB, PROVIDER)
        self.rerange([ROUTED], [HIGH])
        self.denied("only an admin may add to it", self.rerange, [ROUTED])
        self.rerange([ROUTED], by=self.admin)

    def test_new_routes_are_refused_only_where_a_range_has_them(self):
        def route(destination):
            routes = [PARTNER, PARTNER | {"destination": destination}]
            self.change("external_segment", "default", external_routes=routes)

        self.agree(LOW)
        self.plugin.apply(ALICE, world(LOW, UNROUTED))
        route("198.19.0.0/24")
        self.denied("to more addresses", route, UNROUTED)


class StoredRangesTest(test_consent.ConsentTestCase, base.EveryDatabase):
    def test_an_admins_opening_is_a_finding(self):
        self.plugin.apply(BOB, PROVIDER)
        self.plugin.apply(admin_of("alice"), world(ROUTED, **{"except": [HIGH]}))
        (finding,) = self.plugin.audit()
        self.assertIn(f"of project 'bob' to {LOW} by rule set 'ssh'", finding)


class RandomRangesTest(test_consent.ConsentTestCase):
    scenarios = [(f"seed {seed}", {"seed": seed}) for seed in range(base.size(1, 40))]
    RANGES = (ROUTED, LOW, HIGH, "198.51.100.64/26", UNROUTED, "0.0.0.0/0")
    PROBES = ("198.51.100.7", "198.51.100.70", "198.51.100.200", "198.18.0.7")

    def open_to(self):
        return {
            address
            for address in self.PROBES
            if self.plugin.why(BOB, address, "secret", "tcp/22")["allowed"]
        }

    def test_only_its_own_project_opens_a_group_further(self):
        self.plugin.apply(BOB, PROVIDER | world(LOW, name="own"))
        self.plugin.apply(ALICE, world(LOW))
        rng, outcomes = random.Random(self.seed), collections.Counter()
        before = self.open_to()
        for _ in range(40):
            cidrs, excepted = (rng.sample(self.RANGES, rng.randint(0, 2)) for _ in "ab")
            ranges = {"cidrs": cidrs, "except": excepted[:1]}
            routes = [PARTNER | {"destination": cidr} for cidr in cidrs]
            by, kind, name, attributes = rng.choice(
                [
                    (BOB, "external_policy", "own", ranges),
                    (ALICE, "external_policy", "world", ranges),
                    (ALICE, "external_policy", "world", ranges | {CONSUMED: self.ssh}),
                    (ALICE, "external_policy", "world", {CONSUMED: []}),
                    (ALICE, "external_segment", "default", {"external_routes": routes}),
                ]
            )
            outcome = "refused"
            with contextlib.suppress(errors.BadRequest, errors.PolicyNotAuthorized):
                self.change(kind, name, by, **attributes)
                outcome = "stored"
            outcomes[outcome] += 1
            after = self.open_to()
            if by is ALICE:
                self.assertLessEqual(after, before, attributes)
            before = after
        self.assertEqual({"refused", "stored"}, outcomes.keys())
