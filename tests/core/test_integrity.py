from gbp_lite import RequestContext
from gbp_lite import exceptions as errors
from gbp_lite.model import kinds
from gbp_lite.model.references import OnDelete
from gbp_lite.testing import chapters, story
from tests.support import base

load_tests = base.load_tests

ALICE, BOB = base.member("alice"), base.member("bob")


class ReferencesTest(base.EveryDatabase):
    def test_every_reference_guards_or_lets_go(self):
        list(story.Story(self.fixture, (), chapters.NEWER).build())
        provided = self.create("policy_rule_set")
        self.update(
            "policy_rule_set",
            self.one("policy_rule_set", name="approved"),
            child_policy_rule_sets=[self.create("policy_rule_set")["id"]],
        )
        self.create("external_policy", provided_policy_rule_sets=[provided["id"]])
        for target, incoming in kinds.INCOMING.items():
            for source, name, reference in incoming:
                id = next(
                    id
                    for one in self.list(source.name)
                    for id in reference.ids(one[name])
                )
                with self.service.snapshot() as store:
                    found = [
                        one[:2]
                        for one in store.first_referrers(kinds.KINDS[target], id)
                    ]
                self.assertIn((source, name), found)
                if reference.on_delete is OnDelete.REFUSE:
                    error = self.assertRaises(
                        kinds.KINDS[target].in_use, self.delete, target, {"id": id}
                    )
                    self.assertEqual(409, error.status)
                elif reference.on_delete is OnDelete.DETACH:
                    self.delete(target, {"id": id})
                    self.assertEqual([], self.list(source.name, **{name: [id]}))
        self.refused(
            errors.PolicyRuleSetInUse,
            "external policy",
            self.delete,
            "policy_rule_set",
            provided,
        )
        self.assertEqual([], self.plugin.audit())

    def test_a_private_resource_is_as_good_as_missing(self):
        list(story.Story(self.fixture, (), chapters.NEWER).build())
        for kind, found in self.everything().items():
            missing = kinds.KINDS[kind].not_found
            self.assertEqual([], self.list(kind, by=BOB))
            self.assertEqual([], self.list(kind, by=RequestContext()))
            self.assertRaises(missing, self.get, kind, found[0], by=BOB)
            self.assertRaises(missing, self.update, kind, found[0], by=BOB, name="mine")
            self.assertRaises(missing, self.delete, kind, found[0], by=BOB)
            self.assertRaises(
                missing, self.plugin.list, BOB, kind, marker=found[0]["id"]
            )
        self.assertRaises(
            errors.PolicyTargetGroupNotFound,
            self.target,
            self.one("policy_target_group", name="web"),
            by=BOB,
        )


class SharingTest(base.PluginTestCase):
    def test_only_admins_share_and_only_owners_change(self):
        self.assertRaises(
            errors.PolicyNotAuthorized,
            self.create,
            "policy_action",
            by=ALICE,
            shared=True,
        )
        self.assertRaises(
            errors.HTTPBadRequest,
            self.create,
            "policy_action",
            by=ALICE,
            tenant_id="bob",
        )
        rule_set = self.create("policy_rule_set", shared=True, project_id="alice")
        self.update("policy_rule_set", rule_set, by=ALICE, name="renamed", shared=True)
        self.assertRaises(
            errors.PolicyNotAuthorized,
            self.update,
            "policy_rule_set",
            rule_set,
            by=BOB,
            name="x",
        )
        self.assertRaises(
            errors.PolicyNotAuthorized, self.delete, "policy_rule_set", rule_set, by=BOB
        )
        self.assertRaises(
            errors.PolicyNotAuthorized,
            self.create,
            "policy_rule_set",
            by=BOB,
            child_policy_rule_sets=[rule_set["id"]],
        )

    def test_shared_needs_shared(self):
        classifier = self.create("policy_classifier")
        self.assertRaises(
            errors.SharedResourceReferenceError,
            self.create,
            "policy_rule",
            shared=True,
            policy_classifier_id=classifier["id"],
        )
        self.update("policy_classifier", classifier, shared=True)
        for given in ({"shared": True}, {"by": BOB}):
            rule = self.create(
                "policy_rule", policy_classifier_id=classifier["id"], **given
            )
            self.assertRaises(
                errors.InvalidSharedAttributeUpdate,
                self.update,
                "policy_classifier",
                classifier,
                shared=False,
            )
            self.delete("policy_rule", rule)
        self.update("policy_classifier", classifier, shared=False)

    def test_a_shared_segment_shows_each_project_only_its_own_users(self):
        segment = self.segment(shared=True, project_id="alice")
        mine = self.create("l3_policy", by=ALICE)
        theirs = self.create("l3_policy", "secret", by=BOB)
        self.assertEqual(
            [theirs["id"]], self.get("external_segment", segment, by=BOB)["l3_policies"]
        )
        self.assertEqual(
            [mine["id"]],
            self.update("external_segment", segment, by=ALICE, description="x")[
                "l3_policies"
            ],
        )
        self.assertEqual(
            [], self.list("external_segment", by=ALICE, l3_policies=[theirs["id"]])
        )
        self.assertEqual("bob", self.one("port", by=BOB)["project_id"])
        self.delete("l3_policy", mine)
        error = self.assertRaises(
            errors.ExternalSegmentInUse,
            self.delete,
            "external_segment",
            segment,
            by=ALICE,
        )
        self.assertNotIn("secret", str(error))
        self.assertRaises(
            errors.PolicyNotAuthorized,
            self.create,
            "port",
            by=BOB,
            network_id=self.one("network", by=BOB)["id"],
        )

    def test_a_private_groups_name_never_shows_on_a_shared_network(self):
        def seen():
            return [one["name"] for one in self.list("subnet", BOB)]

        group = self.group("secret")
        for kind in ("l3_policy", "l2_policy"):
            self.update(kind, self.one(kind), shared=True)
        self.assertEqual(["ptg"], seen())
        for shared, name in ((True, "ptg_secret"), (False, "ptg")):
            self.update("policy_target_group", group, shared=shared)
            self.assertEqual([name], seen())

    def test_a_target_in_a_shared_group(self):
        group = self.group(shared=True)
        self.group("secret", l2_policy_id=group["l2_policy_id"])
        self.assertNotIn("secret", repr(self.list("subnet", by=BOB)))
        self.assertRaises(
            errors.PolicyNotAuthorized,
            self.create,
            "port",
            by=BOB,
            network_id=self.one("network")["id"],
        )
        target = self.target(group, by=BOB)
        self.assertEqual(
            "bob", self.get("port", target["port_id"], by=BOB)["project_id"]
        )
        self.assertEqual(
            [], self.get("policy_target_group", group, by=ALICE)["policy_targets"]
        )
        self.assertRaises(
            errors.CrossTenantPolicyTargetGroupL2PolicyNotSupported,
            self.group,
            by=BOB,
            l2_policy_id=group["l2_policy_id"],
        )

    def test_quotas_count_implicit_resources(self):
        self.start(quotas={"quota_l2_policy": 1})
        self.group()
        self.group(by=BOB)
        self.refused(errors.OverQuota, "quota of 1 l2_policies", self.group)
