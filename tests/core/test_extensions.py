import sqlalchemy as sa
from oslo_config import types

import gbp_lite
from gbp_lite import Attribute, exceptions, testing
from gbp_lite.db import tables
from gbp_lite.drivers.resource_mapping import common
from gbp_lite.model import meanings
from tests.core.test_chain import driver
from tests.support import base
from tests.support.qos import GROUP, Qos

load_tests = base.load_tests


def declaring(*attributes, kind="port"):
    return driver(extension_attributes={kind: attributes})


class DeclarationTest(base.PluginTestCase):
    def test_a_bad_one_stops_start_up(self):
        number = types.Integer(min=0)
        for mine, words in (
            (declaring(Attribute("kbps", number)), "a prefix, a colon and a word"),
            (declaring(Attribute("a:" + "b" * 63, number)), "at most 64"),
            (declaring(Attribute("a:b", int)), "an instance from oslo_config.types"),
            (declaring(Attribute("a:b", types.Range())), "use two Integers"),
            (declaring(Attribute("a:b", types.List(types.Range()))), "two Integers"),
            (declaring(Attribute("a:b", types.String(quotes=True))), "quotes=True"),
            (declaring(Attribute("a:b", number, default=-1)), "'a:b' of port: default"),
            (declaring("a:b"), "a list of gbp_lite.Attribute"),
            (declaring(kind="ports"), "did you mean 'port'"),
            (driver(extension_attributes=[]), "expected a mapping"),
            (
                declaring(Attribute("a:b", number, read_only=True, admin_only=True)),
                "read_only leaves nothing",
            ),
            (
                declaring(Attribute("router:external", number), kind="network"),
                "gbp_lite's own",
            ),
            (declaring(Attribute("qos:burst", number)), "'qos' has declared that"),
        ):
            error = self.refused(
                exceptions.ConfigurationError,
                words,
                self.restart,
                {"qos": Qos, "mine": mine},
            )
            self.assertIn("'mine'", str(error))

    def test_two_plugins_share_nothing(self):
        other = self.useFixture(testing.PluginFixture({"qos": Qos}))
        self.assertEqual(0, other.plugin.create(other.context, GROUP, {})["qos:kbps"])
        self.assertNotIn("qos:kbps", self.group())
        self.refused(exceptions.BadRequest, "qos:kbps", self.group, **{"qos:kbps": 1})
        self.assertEqual(gbp_lite.describe(), self.plugin.describe())

    def test_extensions_cost_no_statement(self):
        counts = []
        for mine in (driver(), declaring(Attribute("a:b", types.Integer()))):
            self.start({"mine": mine})
            with self.statements() as seen:
                self.target(self.group())
                self.everything()
            counts.append(len(seen))
        self.assertEqual(counts[0], counts[1])


class DescriptionTest(base.PluginTestCase):
    drivers = {"qos": Qos}

    def test_it_has_just_what_responses_have(self):
        self.plugin.apply(self.admin, base.EXPLICIT)
        for kind, (found, *_) in self.everything().items():
            attributes = self.plugin.describe()[kind].attributes.values()
            visible = [attribute.name for attribute in attributes if attribute.visible]
            self.assertCountEqual(visible, found, kind)

    def test_what_it_says_of_an_attribute(self):
        found = self.plugin.describe()[GROUP].attributes
        kbps = found["qos:kbps"]
        self.assertEqual(
            ({"type": "integer", "minimum": 0}, 0, "A limit.", "qos"),
            (kbps.schema, kbps.default, kbps.help, kbps.driver),
        )
        self.assertEqual(
            [(True, True), (True, False), (False, False)],
            [
                (found[name].allow_create, found[name].allow_update)
                for name in ("qos:kbps", "qos:class", "qos:queue_id")
            ],
        )
        self.assertEqual("l2_policy", found["l2_policy_id"].refers_to)

    def test_it_is_a_copy(self):
        self.plugin.describe()[GROUP].attributes["qos:ports"].default.append(1)
        self.assertEqual([], self.group()["qos:ports"])

    def test_every_device_owner_is_explained(self):
        self.plugin.apply(self.admin, base.THREE_TIER)
        owners = {port["device_owner"] for port in self.list("port")}
        self.assertEqual(owners | {common.SERVICE, ""}, set(meanings.DEVICE_OWNERS))


class ValueTest(base.EveryDatabase):
    drivers = {"qos": Qos}

    @property
    def calls(self):
        return self.fixture.drivers["qos"].calls

    def names(self, **filters):
        return [group["name"] for group in self.list(GROUP, **filters)]

    def test_values_are_stored_and_reach_hooks_and_history(self):
        given = {
            "qos:kbps": 2**40,
            "qos:class": "a",
            "qos:exempt": True,
            "qos:share": 0.1,
            "qos:note": "'\"\\é🙂%",
            "qos:ports": [80, 443],
            "qos:marks": {"é": 1},
        }
        web = self.group(**given)
        self.assertEqual(web | given, self.get(GROUP, web))
        self.calls.clear()
        self.assertEqual(7, self.update(GROUP, web, **{"qos:kbps": "7"})["qos:kbps"])
        self.assertEqual(
            [("precommit", 2**40, 7), ("postcommit", 2**40, 7)],
            [
                (call.phase, call.original["qos:kbps"], call.current["qos:kbps"])
                for call in self.calls
            ],
        )
        (change,) = self.plugin.history(self.admin, limit=1)
        self.assertEqual(
            ({"qos:kbps": 2**40}, {"qos:kbps": 7}), (change["old"], change["new"])
        )
        self.delete(GROUP, web)
        self.assertNothingLeft()

    def test_bad_values_are_refused(self):
        web = self.group()
        for name, value, words in (
            ("qos:kbps", -1, "greater than or equal to 0"),
            ("qos:kbps", 1.5, "a whole number"),
            ("qos:kbps", True, "a whole number"),
            ("qos:kbps", None, "qos:kbps"),
            ("qos:kbs", 1, "did you mean 'qos:kbps'"),
            ("qos:share", float("nan"), "cannot be stored"),
            ("qos:note", {}, "expected text"),
            ("qos:note", "x" * 5000, "longer than 4"),
            ("qos:ports", [70000], "65535"),
            ("qos:marks", [1], "a mapping"),
            ("qos:class", "a", "qos:class"),
            ("qos:queue_id", "mine", "qos:queue_id"),
        ):
            self.refused(
                exceptions.BadRequest, words, self.update, GROUP, web, **{name: value}
            )
        self.assertEqual(web, self.get(GROUP, web))

    def test_only_an_admin_changes_what_is_for_admins(self):
        mia, exempt = base.member("test"), {"qos:exempt": True}
        self.refused(
            exceptions.PolicyNotAuthorized, "qos:exempt", self.group, by=mia, **exempt
        )
        web = self.group(**exempt)
        self.assertTrue(self.update(GROUP, web, mia, **{"qos:kbps": 1})["qos:exempt"])
        self.refused(
            exceptions.PolicyNotAuthorized,
            "qos:exempt",
            self.update,
            GROUP,
            web,
            mia,
            **{"qos:exempt": False},
        )

    def test_a_rollback_takes_the_value_with_it(self):
        web = self.group()
        with self.assertRaises(KeyError), self.plugin.transaction(self.admin):
            self.update(GROUP, web, **{"qos:kbps": 5})
            raise KeyError
        self.assertEqual(0, self.get(GROUP, web)["qos:kbps"])

    def test_filters(self):
        self.group("plain")
        self.group("slow", **{"qos:kbps": 5, "qos:note": "5%_", "qos:share": 0.5})
        self.group("fast", **{"qos:kbps": 50, "qos:note": "Ab", "qos:class": "a"})
        for name, values, names in (
            ("qos:kbps", [5], ["slow"]),
            ("qos:kbps", ["0", 50], ["plain", "fast"]),
            ("qos:kbps", [], []),
            ("qos:share", [1], ["plain", "fast"]),
            ("qos:note", ["5%_"], ["slow"]),
            ("qos:note", ["%", "ab", "5"], []),
            ("qos:class", [None], ["plain", "slow"]),
            ("qos:exempt", [True], []),
            ("qos:queue_id", ["q-fast"], ["fast"]),
        ):
            self.assertEqual(names, self.names(**{name: values}), (name, values))
        self.refused(
            exceptions.BadRequest, "qos:ports", self.names, **{"qos:ports": [1]}
        )
        self.refused(
            exceptions.BadRequest,
            "qos:kbps",
            self.plugin.list,
            self.admin,
            GROUP,
            sorts=[("qos:kbps", True)],
        )

    def test_values_survive_while_the_driver_is_out_of_the_chain(self):
        web = self.group(**{"qos:kbps": 5})
        self.restart({})
        self.assertNotIn("qos:kbps", self.update(GROUP, web, name="www"))
        late = self.group("late")
        self.restart({"qos": Qos})
        self.assertTrue(self.plugin.sync())
        self.assertEqual(
            [(5, "q-web"), (0, "q-late")],
            [
                (group["qos:kbps"], group["qos:queue_id"])
                for group in (self.get(GROUP, web), self.get(GROUP, late))
            ],
        )
        self.assertEqual(
            {5, 0}, {c.current["qos:kbps"] for c in self.calls if c.kind == GROUP}
        )

    def test_a_report_is_no_change(self):
        web = self.group()
        self.assertEqual(("q-web", 1), (web["qos:queue_id"], web["revision_number"]))
        before = self.plugin.history(self.admin)

        def audit(context, repair):
            context.report(GROUP, web["id"], {"qos:queue_id": "moved"})
            return []

        self.fixture.drivers["qos"].audit = audit
        self.calls.clear()
        self.assertEqual([], self.plugin.audit())
        self.assertEqual(web | {"qos:queue_id": "moved"}, self.get(GROUP, web))
        self.assertEqual(before, self.plugin.history(self.admin))
        self.assertEqual([], self.calls)
        self.delete(GROUP, web)
        self.assertEqual(
            {"moved"},
            {c.current["qos:queue_id"] for c in self.calls if c.kind == GROUP},
        )
        self.assertEqual([], self.sql(sa.select(tables.DRIVER_DATA)))

    def test_a_driver_reports_only_its_own_and_only_after_the_commit(self):
        def report(context):
            context.report(GROUP, context.current["id"], {"qos:queue_id": "x"})

        for phase, words in (
            ("precommit", "not for precommit"),
            ("postcommit", "no read_only attribute that this driver adds"),
        ):
            other = driver(**{f"create_{GROUP}_{phase}": report})
            self.start({"qos": Qos, "other": other})
            with self.assertRaises(exceptions.GroupPolicyDriverError) as caught:
                self.group()
            self.assertIn(words, str(caught.exception) + self.log.output)
