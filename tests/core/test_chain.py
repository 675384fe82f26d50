import importlib
import sys

import fixtures
import stevedore

from gbp_lite import Plugin, PolicyDriver, exceptions, testing
from tests.support import base


def driver(**methods):
    return type(
        "Driver",
        (PolicyDriver,),
        {
            name: staticmethod(one) if callable(one) else one
            for name, one in methods.items()
        },
    )


class StartUpTest(base.TestCase):
    def start(self, names, **classes):
        ini = self.write(
            "[database]\nconnection = sqlite://\n[group_policy]\npolicy_drivers = "
            f"{names}\n",
            "a.ini",
        )
        Plugin.from_config_files([ini], drivers=classes).close()

    def test_start_up_stops_and_names_the_driver(self):
        for names, mine, words in (
            (
                "implict_policy",
                None,
                "'implict_policy' is not installed; did you mean 'implicit_policy'",
            ),
            ("trace,trace", None, "'trace' is listed twice"),
            (
                "mine,trace",
                driver(requires=["trace"]),
                "'mine' must come after 'trace'",
            ),
            (
                "mine",
                driver(create_l3policy_precommit=print),
                "did you mean 'create_l3_policy_precommit'",
            ),
            (
                "mine",
                driver(post_commit=print),
                "'mine' has an unknown hook 'post_commit'",
            ),
            (
                "mine",
                driver(initialize=lambda conf: 1 / 0),
                "'mine' cannot start: ZeroDivisionError",
            ),
            ("mine", driver(postcommit=lambda context: (yield)), "would never run"),
            ("mine", driver(flush=lambda: None), "must take one argument"),
            ("mine", dict, "'mine' is not a subclass"),
        ):
            self.refused(
                exceptions.ConfigurationError, words, self.start, names, mine=mine
            )

    def test_a_driver_whose_import_raises(self):
        (self.directory / "broken-1.dist-info").mkdir()
        self.write("Name: broken\nVersion: 1\n", "broken-1.dist-info/METADATA")
        self.write(
            "[gbp_lite.policy_drivers]\nbroken = broken_driver:Driver\n",
            "broken-1.dist-info/entry_points.txt",
        )
        self.write("raise RuntimeError('no licence')", "broken_driver.py")
        self.useFixture(
            fixtures.MonkeyPatch("sys.path", [*sys.path, str(self.directory)])
        )
        self.useFixture(
            fixtures.EnvironmentVariable("XDG_CACHE_HOME", str(self.directory))
        )
        self.patch(stevedore.ExtensionManager, "ENTRY_POINT_CACHE", {})
        importlib.invalidate_caches()
        self.refused(
            exceptions.ConfigurationError,
            "'broken' cannot be imported: RuntimeError: no licence",
            self.start,
            "broken",
        )


class PrecommitTest(base.PluginTestCase):
    def test_order_is_as_configured_and_reversed_for_delete(self):
        seen = []

        def noting(name):
            def hook(phase):
                return lambda context: (
                    seen.append((name, phase))
                    if context.kind == "policy_target_group"
                    else None
                )

            return driver(precommit=hook("pre"), postcommit=hook("post"))

        self.start({name: noting(name) for name in "zab"})
        self.delete("policy_target_group", self.group())
        self.assertEqual(
            [
                (name, phase)
                for order in ("zab", "baz")
                for phase in ("pre", "post")
                for name in order
            ],
            seen,
        )

    def test_a_draft_is_seen_by_get_and_written_once(self):
        def hook(context):
            context.set("description", "filled in")
            self.assertEqual(
                context.current, context.get("policy_action", context.current["id"])
            )
            self.assertEqual({"name"}, context.requested)

        self.start(
            {
                "mine": driver(create_policy_action_precommit=hook),
                "recorder": testing.RecordingDriver,
            }
        )
        self.assertEqual(
            ("filled in", 1),
            tuple(
                map(
                    self.create("policy_action").get, ("description", "revision_number")
                )
            ),
        )
        self.assertEqual(
            ["filled in"] * 2,
            [
                call.current["description"]
                for call in self.fixture.drivers["recorder"].calls
            ],
        )

    def test_no_driver_can_bring_the_old_order_back(self):
        def swallow(context):
            try:
                context.create("l3_policy", {"ip_version": 5})
            except exceptions.HTTPBadRequest:
                return

        for hook, words in (
            (
                lambda c: c.update("l3_policy", c.current["id"], {"name": "x"}),
                "context.set(attribute, value)",
            ),
            (
                lambda c: self.update("l3_policy", c.current, name="x"),
                "create is in progress",
            ),
            (lambda c: c.delete("l3_policy", c.current["id"]), "cannot delete"),
            (
                lambda c: c.create("l2_policy", {"l3_policy_id": c.current["id"]}),
                "not written yet",
            ),
            (lambda c: c.set("routers", []), "come before that one"),
            (lambda c: c.set("nmae", "x"), "driver 'mine' failed"),
            (lambda c: c.current.update(name="x"), "is a copy"),
            (lambda c: (c.current.update(name="x"), c.set("shared", False)), "a copy"),
            (lambda c: c.list("port", {"status": "BUILD"}), "cannot filter by status"),
            (lambda c: c.data.update(x=object()), "JSON"),
            (
                lambda c: {}["vlan"],
                "driver 'mine' failed in create_l3_policy_precommit: KeyError: 'vlan'",
            ),
        ):
            self.start({"mine": driver(create_l3_policy_precommit=hook)})
            self.refused(exceptions.GroupPolicyDriverError, words, self.group)
            self.assertNothingLeft()
        self.start({"mine": driver(create_l3_policy_precommit=swallow)})
        self.assertRaises(exceptions.TransactionAborted, self.group)

    def test_what_a_driver_sets_is_checked(self):
        self.start(
            {
                "mine": driver(
                    create_policy_classifier_precommit=lambda c: c.set("port_range", 80)
                )
            }
        )
        self.refused(
            exceptions.HTTPBadRequest,
            "needs the protocol",
            self.create,
            "policy_classifier",
        )

    def test_what_a_hook_makes_goes_with_its_resource(self):
        self.start(
            {
                "mine": driver(
                    create_policy_action_precommit=lambda c: c.create("network", {})
                )
            }
        )
        action = self.create("policy_action", project_id="theirs")
        network = self.one("network", implicit=True, project_id="theirs")
        self.delete("port", self.create("port", network_id=network["id"]))
        self.one("network")
        self.delete("policy_action", action)
        self.assertNothingLeft()

    def test_data_is_each_drivers_own_and_lasts_until_the_delete_is_delivered(self):
        seen = []
        mine = driver(
            create_router_precommit=lambda c: c.data.update(vlan=7),
            create_router_postcommit=lambda c: c.data.update(remote="abc"),
            delete_router_postcommit=lambda c: seen.append(dict(c.data)),
        )
        other = driver(
            precommit=lambda c: (seen.append(dict(c.data)), c.data.update(n=1))
        )
        self.start({"mine": mine, "other": other})
        self.delete("router", self.create("router"))
        self.assertEqual([{}, {"n": 1}, {"vlan": 7, "remote": "abc"}], seen)
        self.assertNothingLeft()

    def test_the_trace_driver_logs_each_call(self):
        self.start(group_policy={"policy_drivers": "trace"})
        self.create("router", "r")
        self.assertIn("create_router_precommit 'r'\n", self.log.output)
        self.assertIn("create_router_postcommit 'r'\n", self.log.output)
