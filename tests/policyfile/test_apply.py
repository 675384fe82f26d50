import itertools
import json
import random

import sqlalchemy as sa
from hypothesis import given, settings

from gbp_lite.db import tables
from gbp_lite.model import kinds
from gbp_lite.policyfile import document
from gbp_lite.testing import chapters, story
from tests.support import base, policies

load_tests = base.load_tests

SEGMENT = "external_segments: {default: {cidr: 203.0.113.0/24}}\n"
BARE = "policy_target_groups: {web: {targets: [vm]}}\nexternal_policies: {world: {}}\n"
SUPPLIED = """
networks: {lan: {mtu: 9000}, wan: {router:external: true}}
subnets:
  lan: {network: lan, cidr: 10.5.0.0/24, gateway_ip: 10.5.0.254}
  wan: {network: wan, cidr: 192.0.2.0/24}
routers: {edge: }
ports: {nic: {network: lan, fixed_ips: {subnet: lan, ip_address: 10.5.0.7}}}
external_segments: {up: {subnet: wan}}
l3_policies: {main: {routers: edge, external_segments: up}}
l2_policies: {lan: {network: lan, l3_policy: main}}
policy_target_groups: {g: {l2_policy: lan, subnets: lan}}
policy_targets:
  given: {policy_target_group: g, port: nic}
  pinned: {policy_target_group: g, fixed_ips: 10.5.0.9}
"""


class Helpers(base.PluginTestCase):
    def changes(self, content, *flags):
        return self.apply(content, "-f", "json", *flags).json["changes"]

    def matrix(self):
        return self.cli("matrix", "-f", "json").json

    def assertRoundTrips(self):
        exported, matrix = self.cli("export").out, self.matrix()
        self.assertEqual([], self.changes(exported, "--prune"), exported)
        self.start()
        self.apply(exported)
        self.assertEqual(matrix, self.matrix(), exported)
        return exported


class ExamplesTest(Helpers, base.EveryDatabase):
    def test_a_second_run_changes_nothing_and_prune_leaves_nothing(self):
        for path, project in (
            (base.THREE_TIER, "shop"),
            (base.EXPLICIT, "lab"),
            (self.write(SUPPLIED, "s.yaml"), "default"),
        ):
            self.cli("apply", path)
            before = self.everything()
            again = self.cli("apply", path, "--prune", "--trace")
            self.assertEqual(("", before), (again.err, self.everything()))
            self.assertIn("no changes", again.out)
            self.assertRoundTrips()
            self.apply({"project": project}, "--prune")
            self.assertNothingLeft()


def _pinned(first):
    targets = {
        f"t{n}": {"policy_target_group": "g", "fixed_ips": f"10.0.0.{first + n}"}
        for n in range(4)
    }
    return json.dumps({"policy_target_groups": {"g": {}}, "policy_targets": targets})


_ROUTED = """
external_segments:
  u: {cidr: 203.0.113.0/24, external_routes: %s}
  v: {cidr: 198.51.100.0/24, external_routes: %s}
l3_policies: {default: {external_segments: [u, v]}}
"""
_ROUTE = "{destination: 0.0.0.0/0}"
_NAT = (
    SEGMENT + "nat_pools: {%s: {external_segment: default, ip_pool: 100.64.0.0/28}}\n"
)
_SETS = "policy_rule_sets: {a: {shared: %s, allow: %s}, b: {allow: %s}}"
_FAMILY = (
    "policy_rule_sets: {a: {shared: %s}, p: {shared: %s, child_policy_rule_sets: a}}"
)
# Each needs a later step to come first.
EDITS = (
    (_pinned(5), _pinned(6)),
    (_ROUTED % ("[]", _ROUTE), _ROUTED % (_ROUTE, "[]")),
    (_NAT % "old", _NAT % "new"),
    (_SETS % ("true", "tcp/1", "tcp/2"), _SETS % ("false", "tcp/1", "tcp/2")),
    (_SETS % ("true", "tcp/1", "tcp/2"), _SETS % ("true", "tcp/2", "tcp/1")),
    (_FAMILY % ("false", "false"), _FAMILY % ("true", "true")),
)


class ReorderingTest(Helpers, base.EveryDatabase):
    def test_a_step_waits_for_the_one_that_makes_room(self):
        for before, after in EDITS:
            self.apply(before)
            planned = self.cli("plan", self.write(after), "--prune", "-f", "json")
            done = self.changes(after, "--prune")
            self.assertEqual(len(planned.json["changes"]), len(done))
            self.assertEqual([], self.changes(after, "--prune"))
            history = self.sql(sa.select(tables.CHANGES).order_by(tables.CHANGES.c.id))
            self.assertEqual(
                list(range(1, len(history) + 1)), [one.id for one in history]
            )
            self.assertEqual(
                [(one["operation"], one["id"]) for one in done],
                [(one.operation, one.resource_id) for one in history[-len(done) :]],
            )
            self.assertEqual([], self.plugin.audit())
            self.apply("version: 1", "--prune")
            self.assertNothingLeft()

    def test_what_an_allow_list_shared_stays_so_while_it_is_needed(self):
        self.apply("policy_rule_sets: {old: {shared: true, allow: tcp/80}}")
        new = "policy_rule_sets: {new: {allow: tcp/443}}"
        self.apply(new)
        self.assertEqual([], self.changes(new))
        self.one("policy_action", shared=True)
        self.apply(new, "--prune")
        self.one("policy_action", shared=False)

    def test_what_no_order_helps_is_refused_with_advice(self):
        self.apply(BARE)
        stored = self.everything()
        error = self.apply(BARE.replace("web", "front"), "--prune", status=1).err
        self.assertIn("cannot prune: group 'web' is in use by target 'vm'", error)
        self.assertIn("gbp-lite set policy_target_group web name=front", error)
        self.assertEqual(stored, self.everything())


class ApplyTest(Helpers):
    def test_all_mistakes_at_once_and_nothing_stored(self):
        text = (
            "policy_rule_sets: {sql: {allow: tcp/0}}\npolicy_target_groups:\n  db: "
            "{provides: [sqll]}\n  web: {consume: sql}\n"
        )
        lines = (
            self.apply(text, status=1)
            .err.replace(f"{self.directory}/", "")
            .splitlines()
        )
        self.assertEqual(
            "policy.yaml:3: no rule set 'sqll'; did you mean 'sql'?", lines[1]
        )
        self.assertEqual(
            ["policy.yaml:1", "policy.yaml:3", "policy.yaml:4", "gbp-lite"],
            [line.split(": ")[0] for line in lines],
        )
        self.assertNothingLeft()

    def test_a_failed_expectation_stores_nothing(self):
        path = self.write(
            "policy_target_groups: {a: , b: }\nexpect:\n- {from: a, to: b, allow: icmp}"
        )
        for command in ("apply", "plan"):
            self.assertIn(
                "policy.yaml:3: expected to allow a -> b icmp",
                self.cli(command, path, status=1).err,
            )
        self.assertNothingLeft()

    def test_prune_takes_only_what_apply_made(self):
        for name in ("adopted", "foreign"):
            self.create("policy_action", name, project_id="default")
        self.apply("policy_actions: {adopted: {description: x}, made: }")
        self.assertEqual([], self.changes("version: 1"))
        self.assertEqual(
            ["made"], [one["name"] for one in self.changes("version: 1", "--prune")]
        )

    def test_only_what_the_file_gave_is_reset(self):
        self.apply("policy_classifiers: {c: {protocol: tcp}}")
        self.update(
            "policy_classifier", self.one("policy_classifier"), description="by hand"
        )
        self.apply("policy_classifiers: {c: }")
        self.one("policy_classifier", protocol=[None], description="by hand")

    def test_an_entry_never_takes_over_an_implicit_resource(self):
        self.apply(BARE)
        self.apply(BARE + "l2_policies: {web: }")
        self.assertEqual(
            [True, False],
            [one["implicit"] for one in self.list("l2_policy", name="web")],
        )

    def test_the_default_segment_comes_and_goes(self):
        opted_out = (
            "l3_policies: {alone: {ip_pool: 192.168.0.0/16, external_segments: []}}\n"
        )
        for text, plugged in ((BARE, 0), (SEGMENT + BARE, 1), (BARE, 0)):
            self.apply(text + opted_out, "--prune")
            found = self.list("l3_policy") + self.list("external_policy")
            self.assertEqual(
                [0, plugged, plugged], [len(one["external_segments"]) for one in found]
            )

    def test_a_shared_default_segment_that_came_later(self):
        self.apply(BARE)
        segment = self.segment(shared=True)
        self.apply(BARE)
        self.assertEqual(
            2,
            sum(
                len(self.get("external_segment", segment)[key])
                for key in ("l3_policies", "external_policies")
            ),
        )

    def test_a_lost_port_is_replaced_and_a_dropped_entry_is_pointed_out(self):
        self.apply(BARE)
        self.cli("delete", "port", "pt_vm")
        self.apply(BARE)
        self.assertEqual(["10.0.0.2"], self.addresses(self.one("policy_target")))
        self.assertIn("kept without --prune: 3 resources", self.apply("version: 1").out)

    def test_what_cannot_change_in_place_says_what_to_delete(self):
        self.apply(SEGMENT + BARE)
        self.assertIn(
            "with --prune and without this entry and what uses it",
            self.apply(SEGMENT.replace("113", "114") + BARE, status=1).err,
        )
        self.target(self.one("policy_target_group"), "by hand", project_id="default")
        self.assertIn(
            "in use by target 'by hand'", self.apply(SEGMENT, "--prune", status=1).err
        )

    def test_a_renamed_entry_keeps_its_address(self):
        for name in ("old", "new"):
            self.apply(
                f"policy_target_groups: {{g: }}\npolicy_targets: "
                f"{{{name}: {{policy_target_group: g, fixed_ips: 10.0.0.9}}}}",
                "--prune",
            )
        self.assertEqual(["10.0.0.9"], self.addresses(self.one("policy_target")))

    def test_names_resolve_in_the_project_then_among_shared(self):
        text = "policy_target_groups: {g: {provides: s}}"
        self.create("policy_rule_set", "s")
        self.assertIn("no rule set 's'", self.apply(text, status=1).err)
        for more in ({"shared": True}, {"project_id": "default"}):
            rule_set = self.create("policy_rule_set", "s", **more)
            self.apply(text)
            self.assertEqual(
                [rule_set["id"]],
                self.one("policy_target_group")["provided_policy_rule_sets"],
            )
        self.create("policy_rule_set", "s", project_id="default")
        self.assertIn("ambiguous", self.apply(text, status=1).err)

    def test_if_revision(self):
        revision = self.cli(
            "plan", base.THREE_TIER, "-f", "json", "--detailed-exitcode", status=3
        ).json["revision"]
        self.create("router")
        self.assertIn(
            "plan again",
            self.cli("apply", base.THREE_TIER, "--if-revision", revision, status=1).err,
        )
        self.cli("apply", base.THREE_TIER, "--if-revision", revision + 1)
        self.cli("plan", base.THREE_TIER, "--detailed-exitcode")

    def test_plan_shows_what_a_shared_rule_set_opens_elsewhere(self):
        self.apply("policy_rule_sets: {s: {shared: true, allow: tcp/1}}")
        self.apply(
            "project: p\npolicy_target_groups: {a: {consumes: s}, b: {provides: s}}"
        )
        shown = self.cli(
            "plan", self.write("policy_rule_sets: {s: {shared: true, allow: tcp/1-2}}")
        ).out
        self.assertIn("\n+ p/a -> p/b tcp/2\n", shown)

    def test_plan_shows_the_addresses_that_a_route_lets_in(self):
        text = (
            "external_segments:\n"
            "  default: {cidr: 203.0.113.0/24, external_routes: {destination: %s}}\n"
            "policy_rule_sets: {ssh: {allow: tcp/22}}\n"
            "policy_target_groups: {db: {provides: ssh}}\n"
            "external_policies: {office: {consumes: ssh}}\n"
        )
        self.apply(text % "198.51.100.0/24")
        self.assertIn(
            "\n+ office -> db tcp/22 for 0.0.0.0/0 except 10.0.0.0/8, "
            "198.51.100.0/24, 203.0.113.0/24\n",
            self.cli("plan", self.write(text % "0.0.0.0/0")).out,
        )
        plan = self.cli("plan", self.write(text % "198.51.100.0/25"), "-f", "json")
        (closing,) = plan.json["traffic"]
        self.assertEqual(
            ([], ["tcp/22"], ["198.51.100.128/25"]),
            (closing["open"], closing["close"], closing["cidrs"]),
        )

    def test_an_empty_value_is_enforced(self):
        text = (
            "policy_rule_sets: {none: {allow: []}, sql: {allow: tcp/5432}}\n"
            "policy_target_groups: {web: {consumes: [], l2_policy: , subnets: []}}\n"
        )
        self.apply(text)
        self.cli("set", "group", "web", "consumes=sql")
        self.cli("set", "policy_rule_set", "none", "policy_rules=tcp/5432")
        self.assertEqual(["none", "web"], [one["name"] for one in self.changes(text)])
        group = self.one("policy_target_group")
        self.assertEqual([], group["consumed_policy_rule_sets"])
        self.assertEqual([], self.changes(text))

    def test_a_gateway_in_the_files_own_pools_is_refused_at_once(self):
        text = (
            "networks: {n: }\nsubnets: {s: {network: n, cidr: 10.0.5.0/24, %s"
            "allocation_pools: {start: 10.0.5.2, end: 10.0.5.254}}}"
        )
        self.apply(text % "")
        refusal = self.apply(text % "gateway_ip: 10.0.5.254, ", status=1)
        self.assertIn("overlap each other or the gateway", refusal.err)
        self.assertNotIn("allocation_pools", self.assertRoundTrips())

    def test_export_keeps_what_it_can_and_names_the_rest(self):
        self.apply(SUPPLIED + "  other: {policy_target_group: g}\n")
        self.assertIn("10.5.0.9", self.assertRoundTrips())
        self.start()
        self.apply(SEGMENT + BARE)
        self.cli("set", "subnet", "ptg_web", "dns_nameservers=192.0.2.53")
        self.cli("set", "port", "pt_vm", "admin_state_up=false")
        warning = self.cli("export").err
        self.assertIn("port 'pt_vm' is disabled", warning)
        self.assertIn("dns_nameservers of subnet 'ptg_web'", warning)

    def test_export_of_a_gateway_inside_a_later_nat_pool(self):
        self.apply(SEGMENT + "l3_policies: {p: {external_segments: default}}")
        self.apply(
            "nat_pools: {n: {external_segment: default, ip_pool: 203.0.113.0/28}}"
        )
        self.assertRoundTrips()

    def test_export_uses_the_short_forms(self):
        self.cli("apply", base.THREE_TIER)
        exported = self.assertRoundTrips()
        self.assertIn("allow: [tcp/80, tcp/443]", exported)
        self.assertIn("targets: [web-1, web-2]", exported)
        for kind in (
            *kinds.MAPPED,
            kinds.L2_POLICY,
            kinds.L3_POLICY,
            kinds.POLICY_CLASSIFIER,
        ):
            self.assertNotIn(f"\n{kind.plural}:", exported)

    def test_export_of_what_the_api_made(self):
        tale = story.Story(self.fixture, (), chapters.NEWER)
        list(itertools.chain(tale.build(), tale.change()))
        for name in ("", "", "null", "<<", "\x85\x1b[2J"):
            self.create("policy_action", name)
        self.update(
            "l3_policy", self.one("l3_policy", implicit=True), external_segments={}
        )
        self.assertNotIn("\x1b", self.assertRoundTrips())


def _with_moves(file, earlier):
    """Targets go round among the groups of the default L3 policy that stay."""
    groups = file["policy_target_groups"]
    staying = [
        group
        for name, group in groups.items()
        if name in earlier["policy_target_groups"] and "l2_policy" not in group
    ]
    targets = [group["targets"] for group in staying]
    for group, moved in zip(staying, targets[1:] + targets[:1], strict=True):
        group["targets"] = moved
    return file


class PropertyTest(Helpers):
    def assertContractsAsIn(self, file):
        names = {one["id"]: one["name"] for one in self.list("policy_rule_set")}
        naive = policies.Naive(file)
        wanted = naive.groups | naive.externals
        for party in self.list("policy_target_group") + self.list("external_policy"):
            for side, key in document.SHORT_KEYS.items():
                self.assertEqual(
                    sorted(wanted[party["name"]][key]),
                    sorted(names[id] for id in party[side]),
                )

    @settings(max_examples=base.size(6, 30))
    @given(policies.SEEDS, policies.SEEDS)
    def test_plan_predicts_apply_and_history_does_not_matter(self, first, second):
        self.start()
        earlier = policies.generate(first, whole=True)
        self.apply(earlier)
        stored, before = self.everything(), self.matrix()
        file = _with_moves(policies.generate(second, whole=True), earlier)
        plan = self.cli("plan", self.write(file), "--prune", "-f", "json").json
        self.assertEqual(stored, self.everything())
        done = self.changes(file, "--prune")
        self.assertEqual(
            *(
                [one | {"id": None} for one in steps]
                for steps in (plan["changes"], done)
            )
        )
        self.assertContractsAsIn(file)
        self.assertEqual([], self.changes(file, "--prune"))
        after = self.matrix()
        old, new, predicted = (
            {(one["from"], one["to"]): one for one in rows if "cidrs" not in one}
            for rows in (before, after, plan["traffic"])
        )
        # The matrix has no row for an open group, in which everything is allowed.
        closed = [pair for pair in old | new if pair[0] == pair[1]]
        for cells, policy in ((old, earlier), (new, file)):
            for pair in closed:
                if pair[0] in policy["policy_target_groups"]:
                    cells.setdefault(pair, {"allow": ["any"]})
        for pair, packet in itertools.product(old | new | predicted, policies.PACKETS):
            was, now = (
                policies.listed(cells.get(pair, {}).get("allow", []), packet)
                for cells in (old, new)
            )
            opens, closes = (
                predicted.get(pair, {}).get(key, []) for key in ("open", "close")
            )
            if was != now:
                self.assertTrue(policies.listed(opens if now else closes, packet))
            elif (
                not any("partly" in cells.get(pair, {}) for cells in (old, new))
                and "any" not in opens + closes
            ):
                self.assertFalse(policies.listed(opens + closes, packet))
        self.assertEqual([], self.plugin.audit())
        self.start()
        self.apply(file)
        self.assertEqual(after, self.matrix())

    @settings(max_examples=base.size(4, 20))
    @given(policies.SEEDS)
    def test_order_does_not_matter_and_export_round_trips(self, seed):
        results = []
        file = policies.generate(seed, whole=True)
        for variant in (file, policies.shuffled(file, random.Random(seed))):
            self.start()
            self.apply(variant)
            results.append(
                (
                    self.matrix(),
                    {
                        one["name"]: self.addresses(one)
                        for one in self.list("policy_target")
                    },
                )
            )
        self.assertEqual(*results)
        self.assertEqual(
            [],
            [
                one
                for one in self.changes(file)
                if one["kind"] not in ("external_segment", "router")
            ],
        )
        self.apply(_with_moves(file, file))
        exported = self.assertRoundTrips()
        self.assertEqual(exported, self.cli("export").out)
