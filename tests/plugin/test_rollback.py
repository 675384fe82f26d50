"""``export`` of an earlier revision, and ``if_revision``."""

import contextlib
import random
import sqlite3

from gbp_lite import RequestContext, exceptions
from gbp_lite.core.agent_service import AgentService
from gbp_lite.db import changelog
from tests.support import base, policies

load_tests = base.load_tests

RANDOM = RequestContext(project_id="random", is_admin=True)
SHOP = RequestContext(project_id="shop", is_admin=True)
EMPTY = {"version": 1}
RULE_SET = "policy_rule_set"


class RandomRollbackTest(base.PluginTestCase):
    def change_by_hand(self, rng):
        """Nothing is made, as --prune would leave that."""

        def some(kind):
            return [found["id"] for found in self.list(kind) if rng.random() < 0.4]

        groups = sorted(self.list("policy_target_group"), key=lambda row: row["name"])
        new_home = rng.choice(groups)["id"] if groups else None
        edits = [
            ("policy_target", {"policy_target_group_id": new_home}),
            ("policy_target_group", {"consumed_policy_rule_sets": some(RULE_SET)}),
            ("policy_target_group", {"intra_ptg_allow": rng.random() < 0.5}),
            ("policy_target_group", {"tags": ["by-hand"]}),
            ("external_policy", {"provided_policy_rule_sets": some(RULE_SET)}),
            ("external_policy", {"cidrs": [], "except": ["192.0.2.0/25"]}),
            (RULE_SET, {"policy_rules": some("policy_rule")}),
            ("policy_rule", {"enabled": rng.random() < 0.5}),
            ("policy_classifier", {"direction": "out"}),
            ("l3_policy", {"external_segments": {}}),
            ("external_segment", {"external_routes": []}),
            ("policy_target", {"description": "by hand"}),
            ("policy_target", None),
            ("external_policy", None),
            ("guardrail", None),
        ]
        for kind, attributes in rng.sample(edits, 4):
            found = sorted(self.list(kind), key=lambda resource: resource["name"])
            refusals = (exceptions.BadRequest, exceptions.Conflict)
            with contextlib.suppress(*refusals):
                if found and attributes:
                    self.update(kind, rng.choice(found), **attributes)
                elif found:
                    self.delete(kind, rng.choice(found))

    def state(self):
        names = {row["id"]: row["name"] for row in self.list("policy_target_group")}
        return {
            "matrix": self.plugin.matrix(RANDOM),
            "guardrails": self.plugin.export(RANDOM).get("guardrails"),
            "groups": {
                group["name"]: (group["tags"], group["intra_ptg_allow"])
                for group in self.list("policy_target_group")
            },
            "targets": {
                target["name"]: (
                    target["description"],
                    names.get(target["policy_target_group_id"]),
                )
                for target in self.list("policy_target")
            },
        }

    def test_applying_an_earlier_revision_rolls_back(self):
        for seed in range(base.size(3, 150)):
            rng, plugin = random.Random(seed), self.plugin
            states = {}
            for file_seed in (seed, seed + 1000):
                policy = policies.generate(file_seed, whole=True)
                plugin.apply(RANDOM, policy, prune=True)
                states[plugin.status()["revision"]] = self.state()
                self.change_by_hand(rng)
                states[plugin.status()["revision"]] = self.state()
            for revision in rng.sample(sorted(states), len(states)):
                then = plugin.export(RANDOM, revision=revision)
                plugin.apply(RANDOM, then, prune=True)
                self.assertEqual(states[revision], self.state(), (seed, revision))
            self.start()


class PastTest(base.EveryDatabase):
    def test_it_is_the_export_that_was_made_then(self):
        self.plugin.apply(SHOP, base.THREE_TIER)
        then = self.cli("export").out
        self.plugin.apply(SHOP, EMPTY, prune=True)
        self.assertEqual(then, self.cli("export", "--revision", 1).out)
        self.assertEqual(
            EMPTY | {"project": "shop"}, self.plugin.export(SHOP, revision=0)
        )


class RollbackTest(base.PluginTestCase):
    def trim(self):
        with self.service.database.write() as transaction:
            changelog.trim(transaction, -1, [])

    def test_it_goes_back_as_far_as_history_does(self):
        for name in "ab":
            self.create("policy_action", name, by=SHOP)
        self.trim()
        self.assertIn("policy_actions", self.plugin.export(SHOP, revision=2))
        for name in "cd":
            self.create("policy_action", name, by=SHOP)
        then = self.plugin.export(SHOP, revision=3)
        self.assertEqual(["a", "b", "c"], list(then["policy_actions"]))
        for revision, words in (
            (1, "the oldest available is 3"),
            (5, "the latest is 4"),
            ("x", "revision: "),
        ):
            self.refused(
                exceptions.BadRequest,
                words,
                self.plugin.export,
                SHOP,
                revision=revision,
            )

    def test_an_implicit_l3_policy_does_not_take_a_gateways_address(self):
        segment = {"external_segments": {"default": {"cidr": "203.0.113.0/24"}}}
        inner = {"l3_policies": {"inner": {"ip_pool": "172.20.0.0/16"}}}
        group = {"policy_target_groups": {"web": {}}}
        self.plugin.apply(SHOP, [segment, inner, group])
        self.plugin.apply(SHOP, group, prune=True)
        self.plugin.apply(SHOP, self.plugin.export(SHOP, revision=1), prune=True)
        (addresses,) = self.one("l3_policy", name="inner")["external_segments"].values()
        self.assertEqual(["203.0.113.2"], addresses)

    def test_an_implicit_l3_policy_that_an_export_named_lets_go_of_a_segment(self):
        segment = {"external_segments": {"default": {"cidr": "203.0.113.0/24"}}}
        group = {"policy_target_groups": {"web": {}}}
        self.plugin.apply(SHOP, group)
        self.plugin.apply(SHOP, [group, segment])
        self.update("l3_policy", self.one("l3_policy"), external_segments={})
        for revision in (2, 1):
            then = self.plugin.export(SHOP, revision=revision)
            self.plugin.apply(SHOP, then, prune=True)
        self.assertEqual([], self.list("external_segment"))

    def test_implicit_policies_that_have_been_made_anew_since(self):
        segment = {"external_segments": {"default": {"cidr": "203.0.113.0/24"}}}
        for kept, later in ((["db"], ["db", "web"]), ([], ["web"]), ([], ["other"])):
            self.start()

            def apply(names):
                groups = {"policy_target_groups": {name: {} for name in names}}
                self.plugin.apply(SHOP, [segment, groups], prune=True)

            apply(["db", "web"])
            self.update("l3_policy", self.one("l3_policy"), external_segments={})
            apply(kept)
            apply(later)
            self.plugin.apply(SHOP, self.plugin.export(SHOP, revision=2), prune=True)
            self.assertEqual({}, self.one("l3_policy")["external_segments"], later)
            self.assertEqual(2, len(self.list("policy_target_group")))

    def test_it_takes_no_lock(self):
        self.plugin.apply(SHOP, base.THREE_TIER)
        with self.service.database.write():
            exported = self.cli("export", "--revision", 0)
        self.assertIn("version", exported.out)
        self.assertIn("had nothing at revision 0", exported.err)

    def test_another_projects_resources_go_by_the_names_that_still_work(self):
        blog = base.member("blog")
        renamed, gone, hidden = (
            self.create(RULE_SET, name, shared=True, project_id="hub")
            for name in ("old", "gone", "open")
        )
        groups = {"g": {"consumes": ["old", "gone", "open"]}}
        applied = self.plugin.apply(blog, {"policy_target_groups": groups})
        self.plugin.apply(blog, EMPTY, prune=True)
        self.update(RULE_SET, renamed, name="new")
        self.update(RULE_SET, hidden, name="secret", shared=False)
        self.delete(RULE_SET, gone)
        then = self.plugin.export(blog, revision=applied["revision"])
        self.assertEqual(
            {"g": {"consumes": ["new", "gone", "open"]}}, then["policy_target_groups"]
        )

    def test_the_log_of_the_last_release(self):
        path = self.directory / "old.db"
        with contextlib.closing(sqlite3.connect(path)) as raw:
            raw.executescript((base.ROOT / "tests/db/formats/0001.sql").read_text())
        ini = self.write(f"[database]\nconnection = sqlite:///{path}", "old.ini")
        self.command("--config-file", ini, "db", "upgrade")
        self.restart(database={"connection": f"sqlite:///{path}"})
        lab = RequestContext(project_id="lab", is_admin=True)
        first, matrix = self.plugin.export(lab, revision=1), self.plugin.matrix(lab)
        self.assertNotIn("application_policy_groups", first)
        for kind in ("policy_target", "external_policy"):
            self.delete(kind, self.list(kind)[0])
        self.assertEqual(first, self.plugin.export(lab, revision=1))
        # The agent that this database expects is long dead.
        with contextlib.suppress(exceptions.PolicyNotEnforced):
            self.plugin.apply(lab, first, prune=True)
        self.assertEqual(matrix, self.plugin.matrix(lab))
        self.assertIn("create", self.cli("history").out)

    def test_if_revision_minds_only_policy(self):
        def refused(words, revision):
            error = exceptions.RevisionNumberConstraintFailed
            apply = self.plugin.apply
            self.refused(error, words, apply, SHOP, EMPTY, if_revision=revision)

        self.plugin.apply(SHOP, base.THREE_TIER)
        port = self.one("port", name="pt_web-1")
        for plugged in (True, False):
            AgentService(self.service).set_plugged(port["id"], plugged)
        applied = self.plugin.apply(SHOP, base.THREE_TIER, if_revision=1)
        self.assertEqual(3, applied["revision"])
        refused("policy has changed", 0)
        refused("at revision 3, not 4", 4)
        self.update("port", port, admin_state_up=False)
        AgentService(self.service).set_plugged(port["id"], True)
        refused("policy has changed", 3)
        self.plugin.apply(SHOP, base.THREE_TIER, if_revision=4)
        self.trim()
        refused("older than the history", 4)
