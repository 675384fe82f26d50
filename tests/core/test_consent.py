import collections
import contextlib
import copy
import ipaddress
import itertools
import random

from gbp_lite import Reach, RequestContext
from gbp_lite import exceptions as errors
from gbp_lite.core import consent
from gbp_lite.model import traffic
from tests.rest import test_app
from tests.support import base

load_tests = base.load_tests

ALICE, BOB = base.member("alice"), base.member("bob")
PROVIDED, CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"
CHILDREN = "child_policy_rule_sets"
PARTNER = {"destination": "198.51.100.0/24", "nexthop": "203.0.113.1"}


def rule(name, **more):
    return {"shared": True, "policy_classifier": name, "policy_actions": "ok", **more}


# An admin has shared all this, and Alice's project owns it.
SHARED = {
    "external_segments": {
        "default": {
            "cidr": "203.0.113.0/24",
            "external_routes": [PARTNER],
            "shared": True,
        },
        "side": {"cidr": "192.0.2.0/24", "shared": True},
    },
    "policy_actions": {"ok": {"shared": True}},
    "policy_classifiers": {
        name: {"protocol": "tcp", "port_range": port, "direction": "in", "shared": True}
        for name, port in (("ssh", 22), ("telnet", 23), ("http", 80), ("mail", 25))
    },
    "policy_rules": {
        "ssh": rule("ssh"),
        "telnet": rule("telnet"),
        "http": rule("http"),
        "mail": rule("mail", enabled=False),
    },
    "policy_rule_sets": {
        # Its parent silences telnet.
        "ssh": {"shared": True, "policy_rules": ["ssh", "telnet"]},
        "approved": {
            "shared": True,
            "policy_rules": "ssh",
            "child_policy_rule_sets": "ssh",
        },
        "web": {"shared": True, "policy_rules": ["http", "mail"]},
    },
}
PROVIDER = {"policy_target_groups": {"secret": {"provides": "ssh"}}}
WORLD = {"external_policies": {"world": {"consumes": "ssh"}}}


def admin_of(project_id):
    return RequestContext(project_id=project_id, is_admin=True)


class ConsentTestCase(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.plugin.apply(admin_of("alice"), SHARED)
        self.ssh = [self.id_of("policy_rule_set", "ssh")]

    def id_of(self, kind, name):
        return self.one(kind, name=name)["id"]

    def change(self, kind, name, by=ALICE, **attributes):
        return self.update(kind, self.one(kind, name=name), by=by, **attributes)

    def denied(self, words, call, *args, **kwargs):
        """It is refused in one line, leaks no name and stores nothing."""
        revision = self.plugin.plan(self.admin, {"version": 1})["revision"]
        error = self.refused(errors.PolicyNotAuthorized, words, call, *args, **kwargs)
        self.assertNotRegex(str(error), "secret|alice|bob|\n")
        self.assertEqual(
            revision, self.plugin.plan(self.admin, {"version": 1})["revision"]
        )

    def is_open(self):
        return self.plugin.why(BOB, "198.51.100.7", "secret", "tcp/22")["allowed"]


class ExternalPolicyTest(ConsentTestCase):
    def test_it_cannot_open_another_projects_group(self):
        self.plugin.apply(BOB, PROVIDER)
        ssh = self.ssh
        words = "external policy 'world' would open another project's group"
        for call in (self.plugin.plan, self.plugin.apply):
            self.denied(words, call, ALICE, WORLD)
        self.denied(
            words, self.create, "external_policy", "world", ALICE, **{CONSUMED: ssh}
        )
        self.create("external_policy", "world", ALICE)
        self.denied(words, self.change, "external_policy", "world", **{CONSUMED: ssh})
        # None of these meets Bob's group.
        parent = [self.id_of("policy_rule_set", "approved")]
        self.change("external_policy", "world", **{PROVIDED: ssh, CONSUMED: parent})
        side = [self.id_of("external_segment", "side")]
        self.change(
            "external_policy", "world", external_segments=side, **{CONSUMED: ssh}
        )
        both = [*side, self.id_of("external_segment", "default")]
        self.denied(
            words, self.change, "external_policy", "world", external_segments=both
        )
        self.assertEqual((False, []), (self.is_open(), self.plugin.audit()))

    def test_one_that_lies_in_wait_needs_the_projects_agreement(self):
        self.plugin.apply(ALICE, {"external_policies": {"secret": {"consumes": "ssh"}}})
        words = "group 'web' would be opened by another project's external policy"
        ssh = {PROVIDED: self.ssh}
        self.denied(words, self.group, by=BOB, **ssh)
        self.group(by=BOB)
        self.denied(words, self.change, "policy_target_group", "web", BOB, **ssh)
        self.change("l3_policy", "default", BOB, external_segments={})
        self.change("policy_target_group", "web", BOB, **ssh)
        plugged = {"external_segments": {self.id_of("external_segment", "default"): []}}
        self.denied(words, self.change, "l3_policy", "default", BOB, **plugged)
        self.plugin.apply(BOB, WORLD)
        self.change("l3_policy", "default", BOB, **plugged)
        self.assertEqual([], self.plugin.audit())

    def test_projects_that_each_open_themselves_share_a_rule_set(self):
        for member in (ALICE, BOB, base.member("carol")):
            self.plugin.apply(member, PROVIDER | WORLD)
        self.assertEqual([], self.plugin.audit())
        self.plugin.apply(BOB, PROVIDER, prune=True)
        self.assertEqual((True, 2), (self.is_open(), len(self.plugin.audit())))

    def test_each_caller_in_a_transaction_answers_for_its_own_calls(self):
        def open_up(first, second):
            with self.plugin.transaction(self.admin):
                self.create("external_policy", by=first, **{CONSUMED: self.ssh})
                self.create("policy_action", by=second)

        self.plugin.apply(BOB, PROVIDER)
        self.denied("would open", open_up, ALICE, self.admin)
        self.denied("would open", open_up, ALICE, BOB)
        open_up(admin_of("alice"), ALICE)
        self.assertTrue(self.is_open())

    def test_the_owner_of_a_segment_cannot_route_others_further(self):
        self.plugin.apply(ALICE, PROVIDER | WORLD)
        self.group(by=BOB)
        for routes in ([base.ROUTE], [PARTNER]):
            self.change("external_segment", "default", external_routes=routes)
        self.plugin.apply(BOB, PROVIDER | WORLD)
        self.denied(
            "would open another project's group to more addresses",
            self.change,
            "external_segment",
            "default",
            external_routes=[base.ROUTE],
        )
        narrower = [PARTNER | {"destination": "198.51.100.0/25"}]
        self.change("external_segment", "default", external_routes=narrower)


class StoredPolicyTest(ConsentTestCase, base.EveryDatabase):
    def test_it_stays_and_is_a_finding_until_it_is_shared(self):
        self.plugin.apply(BOB, PROVIDER)
        self.plugin.apply(admin_of("alice"), WORLD)
        self.assertEqual(
            "database: external policy 'world' of project 'alice' opens group 'secret' "
            "of project 'bob' by rule set 'ssh'; give it a private rule set instead, "
            "or share it if that is meant\n1 finding.\n",
            self.cli("audit", "--repair", status=1).out,
        )
        self.assertTrue(self.is_open())
        for member, policy in ((ALICE, WORLD), (BOB, PROVIDER)):
            self.assertEqual([], self.plugin.apply(member, policy)["changes"])
        web = [self.id_of("policy_rule_set", "web")]
        self.change("external_policy", "world", description="ours", **{PROVIDED: web})
        self.change(
            "policy_target_group", "secret", BOB, **{PROVIDED: [*web, *self.ssh]}
        )

        self.change("external_policy", "world", self.admin, shared=True)
        self.assertEqual([], self.plugin.audit())
        self.assertEqual(1, len(self.list("external_policy", by=BOB)))
        self.group(by=BOB, **{PROVIDED: self.ssh})
        words = "only an admin may add to it"
        self.denied(words, self.change, "external_policy", "world", **{CONSUMED: web})
        self.change("external_policy", "world", **{CONSUMED: []})
        self.assertFalse(self.is_open())
        self.delete("external_policy", self.one("external_policy"), by=ALICE)


class RestTest(ConsentTestCase, test_app.ApiTestCase):
    def test_the_refusal_is_a_403(self):
        self.plugin.apply(BOB, PROVIDER)
        path = f"{test_app.POLICY}/external_policies"
        body = {"external_policy": {CONSUMED: self.ssh}}
        error = self.ask("mia", "POST", path, 403, json=body)["NeutronError"]
        self.assertIn("would open another project's group", error["message"])
        self.ask("root", "POST", path, 201, json=body)


class SharedRulesTest(ConsentTestCase):
    def widenings(self):
        def rules(*names):
            return {"policy_rules": [self.id_of("policy_rule", name) for name in names]}

        telnet = self.id_of("policy_classifier", "telnet")
        return [
            ("policy_classifier", "ssh", {"port_range": "22:23"}),
            ("policy_classifier", "ssh", {"direction": "out"}),
            ("policy_rule", "ssh", {"policy_classifier_id": telnet}),
            ("policy_rule", "mail", {"enabled": True}),
            ("policy_rule_set", "web", rules("http", "telnet")),
            ("policy_rule_set", "approved", rules("ssh", "telnet")),
            ("policy_rule_set", "approved", {"child_policy_rule_sets": []}),
        ]

    def test_the_owner_cannot_widen_what_another_project_uses(self):
        self.plugin.apply(BOB, PROVIDER)
        words = "would allow more traffic in another project"
        consumed = {CONSUMED: [self.id_of("policy_rule_set", "web")]}
        self.group(by=BOB, **consumed)
        for kind, name, attributes in self.widenings():
            self.denied(words, self.change, kind, name, **attributes)
        parent = self.one("policy_rule_set", name="approved")
        self.denied(words, self.delete, "policy_rule_set", parent, by=ALICE)
        # A shared rule in a rule set of Bob's own is in use too.
        self.change("policy_target_group", "web", BOB, **{CONSUMED: []})
        mail = [self.id_of("policy_rule", "mail")]
        self.create("policy_rule_set", "secret", BOB, policy_rules=mail)
        self.denied(words, self.change, "policy_rule", "mail", enabled=True)

        wider = copy.deepcopy(SHARED)
        wider["policy_classifiers"]["ssh"]["port_range"] = "20:30"
        for call in (self.plugin.plan, self.plugin.apply):
            self.denied("shared classifier 'ssh'", call, ALICE, wider)
        self.plugin.apply(admin_of("alice"), wider)
        self.plugin.apply(ALICE, SHARED)

    def test_the_owner_may_widen_what_only_it_uses(self):
        self.plugin.apply(
            ALICE, {"policy_target_groups": {"own": {"provides": ["ssh", "web"]}}}
        )
        self.group(by=BOB)
        for kind, name, attributes in self.widenings():
            self.change(kind, name, **attributes)
        self.assertEqual([], self.one("policy_rule_set", name="approved")[CHILDREN])

    def test_only_the_outcome_of_a_transaction_counts(self):
        self.plugin.apply(BOB, PROVIDER)
        children = self.one("policy_rule_set", name="approved")[CHILDREN]
        with self.plugin.transaction(ALICE):
            self.change("policy_rule_set", "approved", **{CHILDREN: []})
            self.change("policy_rule_set", "web", **{CHILDREN: children})
        parent_id = self.one("policy_rule_set", name="ssh")["parent_id"]
        self.assertEqual(self.id_of("policy_rule_set", "web"), parent_id)


class CostTest(ConsentTestCase):
    def cost(self, context, policy):
        with self.statements() as statements:
            self.plugin.apply(context, policy)
        return len(statements)

    def test_a_write_that_involves_no_shared_rule_takes_no_statement_more(self):
        def cost(context):
            with self.statements() as statements:
                classifier = self.create("policy_classifier", by=context)
                self.update("policy_classifier", classifier, context, protocol="tcp")
                own = [self.create("policy_rule_set", by=context)["id"]]
                self.target(self.group(by=context, **{PROVIDED: own}), by=context)
                self.create("external_policy", by=context, **{CONSUMED: own})
            return len(statements)

        checked = cost(BOB)
        self.patch(consent.Consent, "before", lambda *_: None)
        self.assertEqual(cost(base.member("carol")), checked)

    def test_the_check_takes_no_more_statements_among_more_projects(self):
        costs = [self.cost(base.member(f"p{n}"), PROVIDER | WORLD) for n in range(6)]
        self.assertEqual(costs[1], costs[-1])


class RandomOperationsTest(ConsentTestCase):
    scenarios = [(f"seed {seed}", {"seed": seed}) for seed in range(base.size(2, 40))]
    BOBS = {
        "policy_rule_sets": {"own": {"policy_rules": ["http", "mail"]}},
        "policy_target_groups": {
            "front": {"provides": ["ssh", "own"], "consumes": "web"},
            "back": {"consumes": "ssh"},
        },
        "external_policies": {"partner": {"consumes": "own"}},
    }

    def test_a_member_never_widens_another_project(self):
        self.plugin.apply(BOB, self.BOBS)
        self.plugin.apply(
            ALICE,
            {
                "policy_target_groups": {"mine": {}},
                "external_policies": {"one": {}, "two": {}},
            },
        )
        rng, outcomes = random.Random(self.seed), collections.Counter()
        before = self.bobs_traffic()
        for _ in range(40):
            kind, resource, attributes = self.random_update(rng)
            outcome = "refused"
            with contextlib.suppress(errors.BadRequest, errors.PolicyNotAuthorized):
                self.update(kind, resource, ALICE, **attributes)
                outcome = "stored"
            outcomes[outcome] += 1
            after = self.bobs_traffic()
            for ends, allowed in after.items():
                gained = traffic.minus(allowed, before.get(ends, ()))
                self.assertEqual([], gained, (kind, resource["name"], attributes))
            before = after
        self.assertEqual({"refused", "stored"}, outcomes.keys())
        self.assertEqual([], self.plugin.audit())

    def random_update(self, rng):
        def some(kind):
            ids = [found["id"] for found in self.list(kind, by=ALICE)]
            return rng.sample(ids, rng.randint(0, min(2, len(ids))))

        kind, attribute, value = rng.choice(
            [
                ("external_policy", PROVIDED, some("policy_rule_set")),
                ("external_policy", CONSUMED, some("policy_rule_set")),
                ("external_policy", "external_segments", some("external_segment")),
                ("policy_target_group", PROVIDED, some("policy_rule_set")),
                ("policy_rule_set", "policy_rules", some("policy_rule")),
                ("policy_rule_set", CHILDREN, some("policy_rule_set")),
                ("policy_rule", "enabled", rng.random() < 0.7),
                ("policy_rule", "policy_actions", some("policy_action")),
                ("policy_classifier", "port_range", rng.choice(["22", "22:80", None])),
                ("policy_classifier", "direction", rng.choice(["in", "out", "bi"])),
                ("external_segment", "external_routes", [base.ROUTE]),
            ]
        )
        return kind, rng.choice(self.list(kind, by=ALICE)), {attribute: value}

    def bobs_traffic(self):
        """What passes between Bob's groups and a few outside addresses."""
        l3_policy_id = self.one("l3_policy", project_id="bob")["id"]
        with self.service.snapshot() as store:
            reach = Reach.of(store, l3_policy_id)

        def ends(id):
            if id not in reach.outside:
                return [id]
            cidrs = [ipaddress.ip_network(cidr) for cidr in reach.outside[id]]
            return [
                address
                for address in (
                    "198.51.100.7",
                    "203.0.113.7",
                    "192.0.2.7",
                    "198.18.0.7",
                )
                if any(ipaddress.ip_address(address) in cidr for cidr in cidrs)
            ]

        found = collections.defaultdict(list)
        for flow in reach.flows:
            for pair in itertools.product(ends(flow.source), ends(flow.destination)):
                found[pair] += flow.traffic
        return found
