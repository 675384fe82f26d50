"""What a driver can learn, keep and say through its contexts."""

import fixtures
from oslo_config import cfg

from gbp_lite import Caller, ConvergingDriver, RequestContext, exceptions
from gbp_lite.drivers.trace import TraceDriver
from tests.core.test_chain import driver
from tests.support import base

load_tests = base.load_tests


class DataTest(base.EveryDatabase):
    def test_a_map_of_ids_serves_other_changes_and_audit(self):
        seen = []

        def remember(context):
            context.data["theirs"] = "n-1"

        def recall(context):
            seen.append(dict(context.data_of(context.current["network_id"])))

        def audit(context, repair):
            for network in context.list("network"):
                yield context.data_of(network["id"])["theirs"]
                if repair:
                    context.data_of(network["id"])["theirs"] = "n-2"

        self.start(
            {
                "mine": driver(
                    create_network_postcommit=remember,
                    create_subnet_postcommit=recall,
                    delete_subnet_postcommit=recall,
                    audit=audit,
                ),
                "other": driver(create_subnet_precommit=recall),
            }
        )
        web = self.group()
        self.assertIn("n-1", self.plugin.audit(repair=True)[0])
        self.restart()
        self.assertIn("n-2", self.plugin.audit()[0])
        self.delete("policy_target_group", web)
        self.assertEqual([{}, {"theirs": "n-1"}, {"theirs": "n-2"}], seen)
        self.assertNothingLeft()

    def test_data_for_what_does_not_exist_is_not_kept(self):
        def audit(context, repair):
            context.data_of("00000000-0000-4000-8000-000000000000")["a"] = 1
            return []

        self.start({"mine": driver(audit=audit)})
        self.assertEqual([], self.plugin.audit(repair=True))
        self.assertNothingLeft()

    def test_a_backend_s_own_id_is_refused(self):
        self.start({"mine": driver(audit=lambda context, _: context.data_of("17"))})
        self.assertIn("gave a resource, not '17'", self.plugin.audit()[0])

    def test_the_caller_is_the_same_in_both_phases_and_after_a_restart(self):
        seen = []

        def note(context):
            seen.append(context.caller)

        def put_off(context):
            raise exceptions.RetryLater("down")

        self.start({"mine": driver(precommit=note, postcommit=put_off)})
        mia = RequestContext(project_id="shop", user_name="mia", roles=["member", "é"])
        self.group(by=mia)
        in_precommit = len(seen)
        self.restart({"mine": driver(postcommit=note)})
        self.assertTrue(self.plugin.sync())
        self.assertGreater(len(seen), in_precommit)
        self.assertEqual(
            {Caller("mia", "shop", ("member", "é"), False, mia.request_id)}, set(seen)
        )


class ConflictTest(base.PluginTestCase):
    def test_the_caller_of_a_create_gets_409_and_nothing_is_left(self):
        taken = exceptions.BackendConflict("10.0.0.0/24 is in use")

        def in_the_hook(context):
            raise taken

        def in_flush(context):
            if subnets := context.list("subnet"):
                raise exceptions.ResourcesFailed({subnets[0]["id"]: taken})

        for mine in (
            driver(create_subnet_postcommit=in_the_hook),
            driver(postcommit=lambda context: None, flush=in_flush),
        ):
            self.start({"mine": mine})
            error = self.refused(exceptions.BackendConflict, "is in use", self.group)
            self.assertEqual(409, error.status)
            self.assertEqual({}, self.everything())


class DraftTest(base.PluginTestCase):
    def test_what_a_driver_sets_counts_as_given(self):
        pools = [{"start": "10.0.0.100", "end": "10.0.0.199"}]

        def narrow(context):
            context.set("allocation_pools", pools)

        self.start({"mine": driver(create_subnet_precommit=narrow)})
        self.assertEqual(["10.0.0.100"], self.addresses(self.target(self.group())))
        self.assertEqual(pools, self.one("subnet")["allocation_pools"])

    def test_a_later_driver_leaves_what_an_earlier_one_has_emptied(self):
        def keep_inside(context):
            context.set("external_segments", {})

        chain = {"policy_drivers": "mine,implicit_policy,resource_mapping"}
        mine = driver(create_l3_policy_precommit=keep_inside)
        self.start({"mine": mine}, group_policy=chain)
        self.segment()
        self.assertEqual({}, self.create("l3_policy")["external_segments"])


class OptionTest(base.PluginTestCase):
    def test_a_required_option_without_a_value_stops_start_up(self):
        def initialize(conf):
            conf.register_opt(cfg.StrOpt("url", required=True), group="mine")

        mine = {"mine": driver(initialize=initialize)}
        self.refused(exceptions.ConfigurationError, "[mine] url", self.restart, mine)
        self.restart(mine, mine={"url": "x"})
        self.assertIn("mine", self.fixture.drivers)


class ConvergingTest(base.PluginTestCase):
    def test_a_named_hook_keeps_no_change_from_converge(self):
        seen = []

        class Both(ConvergingDriver):
            def create_policy_action_postcommit(self, context):
                seen.append("hook")

            def delete_policy_action_postcommit(self, context):
                self.postcommit(context)

            def converge(self, context, changes, repair):
                seen.extend(change.operation for change in changes or ())
                return []

        self.start({"both": Both})
        self.delete("policy_action", self.create("policy_action"))
        self.assertEqual(["hook", "create", "delete"], seen)


class UpstreamTest(base.PluginTestCase):
    def test_a_segment_s_subnet_wins_over_the_default_cidr(self):
        network = self.create("network", **{"router:external": True})
        subnet = self.create("subnet", network_id=network["id"], cidr="192.0.2.0/24")
        segment = self.segment(subnet_id=subnet["id"], cidr="172.16.0.0/12")
        self.assertEqual("192.0.2.0/24", segment["cidr"])

    def test_responses_have_the_constants_that_upstream_has(self):
        web = self.group()
        self.assertEqual(
            (None, "", False),
            (
                self.create("policy_action")["action_value"],
                self.target(web)["cluster_id"],
                web["service_management"],
            ),
        )


class AddressTest(base.PluginTestCase):
    def test_an_address_that_was_asked_for_differs_from_one_filled_in(self):
        seen = []

        def note(context):
            (filled,) = context.current["external_segments"].values()
            asked = context.requested_value("external_segments")
            seen.append((asked and list(asked.values()), filled))

        self.start({"mine": driver(create_l3_policy_precommit=note)})
        id = self.segment(shared=True)["id"]
        self.create("l3_policy")
        for project, asked in (("a", []), ("b", ["203.0.113.4"])):
            self.create("l3_policy", project_id=project, external_segments={id: asked})
        self.assertEqual(
            [
                (None, ["203.0.113.2"]),
                ([[]], ["203.0.113.3"]),
                ([["203.0.113.4"]], ["203.0.113.4"]),
            ],
            seen,
        )

    def test_a_driver_replaces_a_floating_address_and_apply_shows_that(self):
        def replace(driver, context):
            moved = {"floating_ip_address": "198.51.100.130"}
            context.update("floatingip", context.current["id"], moved)

        hook = "create_floatingip_postcommit"
        self.useFixture(
            fixtures.MockPatchObject(TraceDriver, hook, replace, create=True)
        )
        self.start({"trace": TraceDriver})
        shown = self.cli("apply", base.EXPLICIT).out
        _, _, replaced = shown.partition("have other addresses now")
        self.assertIn("floating 198.51.100.130", replaced)
        self.assertNotIn("worker-1", replaced)
        self.assertEqual([], self.plugin.audit())
        self.refused(
            exceptions.HTTPBadRequest,
            "floating_ip_address",
            self.update,
            "floatingip",
            self.one("floatingip"),
            floating_ip_address="198.51.100.128",
        )
