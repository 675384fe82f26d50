from gbp_lite import RequestContext
from gbp_lite import exceptions as errors
from tests.support import base

load_tests = base.load_tests

GROUP, TARGET = "policy_target_group", "policy_target"
PROVIDED, CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"
SEGMENT = {"cidr": "203.0.113.0/24", "port_address_translation": True}
PARTNER = {"destination": "198.51.100.0/24", "nexthop": "203.0.113.1"}
COMPANY = {
    "external_segments": {"default": SEGMENT | {"external_routes": [PARTNER]}},
    "external_policies": {"world": {"provides": "updates"}},
    "policy_rule_sets": {
        "sql": {"allow": "tcp/5432"},
        "ssh": {"allow": "tcp/22"},
        "updates": {"allow": "tcp/443"},
    },
    "policy_target_groups": {
        "prod-api": {
            "tags": "prod",
            "consumes": ["sql", "updates"],
            "targets": "api-1",
        },
        "prod-db": {"tags": "prod", "provides": ["sql", "ssh"], "targets": "db-1"},
        "staging": {"tags": "staging", "targets": "test-1"},
    },
}


class GuardrailTestCase(base.PluginTestCase):
    def guard(self, source, destination, deny="any", name="rail", by=None):
        ends = {"from": source, "to": destination}
        return self.create("guardrail", name, by=by, deny=deny, **ends)

    def id_of(self, kind, name):
        return self.one(kind, name=name)["id"]

    def change(self, kind, old_name, by=None, **attributes):
        return self.update(kind, self.one(kind, name=old_name), by=by, **attributes)

    def consume(self, group, *names, by=None):
        ids = [self.id_of("policy_rule_set", name) for name in names]
        return self.change(GROUP, group, by=by, **{CONSUMED: ids})

    def broken(self, words, call, *args, **kwargs):
        before = self.everything()
        error = self.refused(errors.GuardrailViolation, words, call, *args, **kwargs)
        self.assertEqual((409, before), (error.status, self.everything()))
        return error


class CompanyTestCase(GuardrailTestCase):
    def setUp(self):
        super().setUp()
        self.plugin.apply(self.admin, COMPANY)


class EveryDatabaseTest(CompanyTestCase, base.EveryDatabase):
    def test_a_contract(self):
        rail = self.guard("tag:staging", "tag:prod")
        error = self.broken("", self.consume, "staging", "sql")
        self.assertEqual(
            "guardrail 'rail' denies any from 'tag:staging' to 'tag:prod', but rule "
            "set 'sql' would let group 'staging' open tcp/5432 to group 'prod-db'",
            str(error),
        )
        self.assertEqual(rail["id"], error.guardrail_id)
        self.delete("guardrail", rail)
        self.consume("staging", "sql")


class RoutesTest(CompanyTestCase):
    def test_one_that_is_broken_cannot_be_made(self):
        self.broken("rule set 'sql' lets", self.guard, "prod-api", "*-db")
        rail = self.guard("prod-api", "*-db", ["UDP", "tcp/22", "tcp/23"])
        self.assertEqual("tcp/22-23, udp", rail["deny"])
        self.broken("tcp/5432", self.update, "guardrail", rail, deny="tcp/5000-6000")

    def test_a_tag_or_a_name(self):
        self.guard("tag:staging", "*-db")
        self.broken("'prod-api'", self.change, GROUP, "prod-api", tags=["staging"])
        self.change(GROUP, "prod-db", name="store")
        self.change(GROUP, "prod-api", tags=["staging"])
        self.broken("'sql'", self.change, GROUP, "store", name="the-db")

    def test_a_name_that_nothing_has_yet(self):
        self.guard("intruder", "prod-db")
        self.broken("'sql'", self.change, TARGET, "api-1", name="intruder")
        api = self.one(GROUP, name="prod-api")
        self.broken("'sql'", self.target, api, "intruder")
        self.target(self.one(GROUP, name="staging"), "intruder")
        self.broken(
            "'sql'", self.change, TARGET, "intruder", policy_target_group_id=api["id"]
        )

    def test_an_exact_name_wins_but_cannot_be_used_to_switch_one_off(self):
        literal = self.group("*-db")
        self.guard("prod-api", "*-db")
        self.broken("'sql'", self.delete, GROUP, literal)
        self.guard("staging", "tag:prod", name="tagged")
        self.broken("would hide what guardrail 'tagged'", self.group, "tag:prod")

    def test_a_classifier_a_rule_and_a_parent(self):
        self.guard("*", "prod-db", "tcp/1-1024")
        self.broken(
            "tcp/80", self.change, "policy_classifier", "tcp/5432", port_range="80"
        )
        self.change("policy_rule", "tcp/22", enabled=False)
        self.consume("staging", "ssh")
        self.broken("'ssh'", self.change, "policy_rule", "tcp/22", enabled=True)
        ssh = self.id_of("policy_rule_set", "ssh")
        parent = self.create("policy_rule_set", child_policy_rule_sets=[ssh])
        self.change("policy_rule", "tcp/22", enabled=True)
        self.broken("'ssh'", self.delete, "policy_rule_set", parent)

    def test_a_route_and_a_range(self):
        self.guard("tag:prod", "192.0.2.0/25")
        routes = {"external_routes": [base.ROUTE]}
        self.broken("'updates'", self.change, "external_segment", "default", **routes)
        self.change("external_policy", "world", **{"except": ["192.0.2.0/24"]})
        self.change("external_segment", "default", **routes)
        narrower = {"except": ["192.0.2.0/26"]}
        self.broken("'world'", self.change, "external_policy", "world", **narrower)

    def test_a_rule_set_with_groups_on_one_side_only(self):
        ssh = self.id_of("policy_rule_set", "ssh")
        self.change("external_policy", "world", **{CONSUMED: [ssh]})
        self.guard("*", "0.0.0.0/0", "tcp/25", name="out")
        self.guard("0.0.0.0/0", "*", "tcp/25", name="in")
        for name, classifier in (("'out'", "tcp/443"), ("'in'", "tcp/22")):
            self.broken(
                name, self.change, "policy_classifier", classifier, port_range="25"
            )

    def test_the_provider_comes_last(self):
        self.guard("prod-api", "staging")
        sql = self.id_of("policy_rule_set", "sql")
        self.broken("'sql'", self.change, GROUP, "staging", **{PROVIDED: [sql]})

    def test_a_pair_of_groups_is_found_whichever_of_them_is_on_both_sides(self):
        self.guard("prod-*", "prod-*", "tcp/22")
        ssh = [self.id_of("policy_rule_set", "ssh")]
        self.change(GROUP, "prod-api", **{PROVIDED: ssh})
        for name in ("prod-api", "prod-db"):
            self.broken("'ssh'", self.consume, name, "ssh")

    def test_an_l3_policy_joins_a_segment(self):
        self.change("l3_policy", "default", external_segments={})
        self.guard("prod-api", "0.0.0.0/0")
        joined = {"external_segments": {self.id_of("external_segment", "default"): []}}
        self.broken("'updates'", self.change, "l3_policy", "default", **joined)

    def test_an_external_policy_has_the_traffic_of_those_that_overlap_it(self):
        self.create("external_policy", "partner", cidrs=["192.0.2.0/24"])
        self.guard("prod-api", "partner")
        wider = {"cidrs": [PARTNER["destination"]]}
        self.broken("'updates'", self.change, "external_policy", "partner", **wider)

    def test_a_cidr_leaves_out_the_pool_and_an_address_follows_its_target(self):
        self.guard("prod-api", "10.0.0.0/8")
        self.guard("prod-api", "10.0.1.9", name="address")
        moved = [{"ip_address": "10.0.1.9"}]
        self.broken("'address'", self.change, TARGET, "db-1", fixed_ips=moved)

    def test_inside_a_group(self):
        self.guard("stag*", "stag*", name="different groups")
        self.broken("intra_ptg_allow lets", self.guard, "staging", "staging")
        self.change(GROUP, "staging", intra_ptg_allow=False)
        self.guard("staging", "staging")
        self.broken("to itself", self.change, GROUP, "staging", intra_ptg_allow=True)
        self.change(GROUP, "prod-db", intra_ptg_allow=False)
        self.guard("db-1", "prod-db")
        self.broken("'ssh'", self.consume, "prod-db", "ssh")

    def test_a_transaction_is_judged_by_its_outcome(self):
        self.guard("tag:staging", "tag:prod")
        with self.plugin.transaction(self.admin):
            self.consume("staging", "sql")
            self.change(GROUP, "staging", tags=[])

    def test_ends_that_could_guard_nothing(self):
        for source, destination, deny, words in (
            ("a", "10.1.2.3/8", "any", "did you mean 10.0.0.0/8"),
            ("a", "10.1.2/24", "any", "not a CIDR"),
            ("tag:", "b", "any", "tag:NAME"),
            ("::/0", "0.0.0.0/0", "any", "never joined"),
            ("a", "b", "tcp/0", "deny: traffic 'tcp/0'"),
            ("a", "b", [], "deny: traffic ''"),
        ):
            self.refused(
                errors.BadRequest, words, self.guard, source, destination, deny
            )

    def test_what_cannot_bear_on_traffic_costs_no_query(self):
        def cost(call, *args, **kwargs):
            with self.statements() as statements:
                call(*args, **kwargs)
            return len(statements)

        group, other = self.one(GROUP, name="staging"), base.member("other")
        self.group(by=other)
        alone = [
            cost(self.update, GROUP, group, description="a"),
            cost(self.create, "policy_classifier"),
            cost(self.group, by=other),
            cost(self.target, group),
        ]
        self.guard("tag:staging", "tag:prod")
        guarded = [
            cost(self.update, GROUP, group, description="b"),
            cost(self.create, "policy_classifier"),
            cost(self.group, by=other),
            cost(self.target, group),
        ]
        self.assertEqual(
            [0, 0, 1, 3], [b - a for a, b in zip(alone, guarded, strict=True)]
        )


class NameServiceTest(CompanyTestCase):
    options = {"resource_mapping": {"dns_nameservers": "198.51.100.53"}}

    def serve(self, *servers):
        self.change("subnet", "ptg_staging", dns_nameservers=list(servers))

    def test_only_the_configured_servers_are_open(self):
        self.guard("staging", "0.0.0.0/0")
        self.broken("the name server 198.51.100.9", self.serve, "198.51.100.9")
        self.serve("192.0.2.9")  # No route leads there.
        self.guard("staging", "tag:prod", name="inside")
        self.broken("tcp/53 to group 'prod-db'", self.serve, "10.0.1.2")
        self.serve("10.0.1.3")
        self.broken("'inside'", self.target, self.one(GROUP, name="prod-db"))

    def test_audit_finds_what_the_configuration_has_broken(self):
        self.guard("tag:*", "0.0.0.0/0", name="idle")
        self.guard("*", "0.0.0.0/0", "udp")
        self.assertEqual([], self.plugin.audit())
        self.restart(resource_mapping={"dns_nameservers": ""})
        for name in ("prod-api", "prod-db", "staging"):
            (finding,) = self.plugin.audit()
            self.assertIn(f"198.51.100.53 lets group '{name}' open udp/53", finding)
            self.change("subnet", f"ptg_{name}", dns_nameservers=[])
        self.assertEqual([], self.plugin.audit())


class FloatingTest(CompanyTestCase):
    FLOATING = {
        "nat_pools": {
            "pool": {"external_segment": "default", "ip_pool": "203.0.113.128/28"}
        },
        "network_service_policies": {
            "floating": {"network_service_params": base.FLOATING}
        },
    }

    def test_an_address_that_is_given_up_is_outside_again(self):
        shop = {"network_service_policy": "floating", "targets": "shop-1"}
        groups = {"policy_target_groups": {"shop": shop}}
        self.plugin.apply(self.admin, self.FLOATING | groups)
        self.guard("prod-api", "203.0.113.128")
        self.broken("'world'", self.delete, TARGET, self.one(TARGET, name="shop-1"))

    def test_out_of_one_l3_policy_and_into_another(self):
        far = self.FLOATING | {
            "l3_policies": {"far": {"ip_pool": "172.20.0.0/16"}},
            "l2_policies": {"far": {"l3_policy": "far"}},
            "policy_rule_sets": {"public": {"allow": ["tcp/80", "tcp/443"]}},
            "external_policies": {"visitors": {"consumes": "public"}},
            "policy_target_groups": {
                "shop": {
                    "l2_policy": "far",
                    "provides": "public",
                    "network_service_policy": "floating",
                }
            },
        }
        self.plugin.apply(self.admin, far)
        self.guard("prod-api", "shop", "tcp/80", name="not both ways")
        self.guard("prod-api", "shop")
        shop = self.one(GROUP, name="shop")
        self.broken("rule set 'updates' and rule set 'public'", self.target, shop)
        self.change("external_policy", "visitors", **{"except": ["203.0.113.0/25"]})
        self.target(shop)
        answer = self.plugin.why(self.admin, "prod-api", "203.0.113.128", "tcp/443")
        self.assertFalse(answer["allowed"])


class ProjectsTest(GuardrailTestCase):
    def setUp(self):
        super().setUp()
        self.alice, self.bob = base.member("alice"), base.member("bob")
        shared = {
            "external_segments": {"default": SEGMENT | {"shared": True}},
            "policy_rule_sets": {"admin": {"allow": "tcp/22", "shared": True}},
            "policy_target_groups": {},
        }
        self.plugin.apply(RequestContext(project_id="alice", is_admin=True), shared)
        secret = {
            "policy_target_groups": {
                "secret-a": {"consumes": "admin"},
                "secret-b": {"provides": "admin"},
            },
            "guardrails": {
                "secret": {"from": "secret-a", "to": "secret-b", "deny": "tcp/23"}
            },
        }
        self.plugin.apply(self.bob, secret)

    def test_a_shared_rule_set(self):
        widen = "policy_classifier", "tcp/22"
        self.broken("guardrail 'secret'", self.change, *widen, port_range="22:23")

    def test_a_member_sees_no_private_name(self):
        parent = self.create("policy_rule_set", "parent", project_id="alice")
        child = self.create(
            "policy_rule_set",
            "secret-set",
            project_id="bob",
            policy_rules=[self.id_of("policy_rule", "tcp/22")],
        )
        self.update("policy_rule_set", parent, child_policy_rule_sets=[child["id"]])
        self.group("secret-c", by=self.bob, **{PROVIDED: [child["id"]]})
        self.consume("secret-a", "secret-set", by=self.bob)
        self.guard("*-a", "*-c", name="secret too", by=self.bob)
        error = self.broken("", self.delete, "policy_rule_set", parent, by=self.alice)
        self.assertEqual(
            "another project's rule set would let traffic pass that another project's "
            "guardrail denies",
            str(error),
        )

    def test_what_a_guardrail_can_name_only_once_it_is_shared(self):
        admin = self.id_of("policy_rule_set", "admin")
        self.create("external_policy", "world", by=self.bob, **{PROVIDED: [admin]})
        self.guard("secret-a", "alice/lab", name="foreign", by=self.bob)
        lab = self.create("external_policy", "lab", by=self.alice)
        self.broken("'foreign'", self.update, "external_policy", lab, shared=True)

    def test_patterns_stay_in_their_project(self):
        self.guard("*", "*", by=self.alice)
        self.consume("secret-b", "admin", by=self.bob)
        self.assertEqual([], self.plugin.audit())
