import asyncio
import concurrent.futures
import contextlib
import itertools
import threading

import sqlalchemy as sa
from oslo_config import cfg

from gbp_lite import Plugin, PolicyDriver, RequestContext, exceptions, testing
from gbp_lite.db import tables
from gbp_lite.model import kinds
from gbp_lite.model.schema import Access
from gbp_lite.testing import story
from tests.support import base, databases

load_tests = base.load_tests


class SurfaceTest(base.PluginTestCase):
    def test_neutrons_spellings(self):
        made = self.plugin.create_l3_policy(self.admin, {"l3_policy": {"name": "prod"}})
        self.assertEqual(
            ("test", "test", "ACTIVE", "10.0.0.0/8"),
            tuple(made[k] for k in ("tenant_id", "project_id", "status", "ip_pool")),
        )
        self.assertEqual(
            [made], self.plugin.get_l3_policies(self.admin, filters={"name": ["prod"]})
        )
        changed = self.plugin.update_l3_policy(
            self.admin, made["id"], l3_policy={"l3_policy": {"name": "x"}}
        )
        stamps = {"revision_number": 2, "updated_at": changed["updated_at"]}
        self.assertEqual(made | {"name": "x"} | stamps, changed)
        self.assertEqual(
            {"name": "x"},
            self.plugin.get_l3_policy(self.admin, made["id"], fields=["name"]),
        )
        self.plugin.delete_l3_policy(self.admin, made["id"])
        self.assertNothingLeft()
        self.refused(
            exceptions.HTTPBadRequest,
            "body of the form",
            self.plugin.create_port,
            self.admin,
            {"name": "x"},
        )
        self.refused(
            exceptions.HTTPBadRequest,
            "did you mean 'l3_policy'",
            self.create,
            "l3policy",
        )

    def test_bad_arguments(self):
        for context, arguments in (
            (None, {}),
            (RequestContext(is_admin="False"), {}),
            (base.member(["a"]), {}),
            (self.admin, {"sorts": [("name", "desc")]}),
            (self.admin, {"sorts": ["name"]}),
            (self.admin, {"filters": "x"}),
            (self.admin, {"fields": 5}),
            (self.admin, {"limit": -1}),
        ):
            self.assertRaises(
                exceptions.HTTPBadRequest,
                self.plugin.list,
                context,
                "port",
                **arguments,
            )

    def test_no_value_is_an_internal_error(self):
        list(story.Story(self.fixture, ()).build())
        nasty = [
            "",
            None,
            0,
            "x",
            [""],
            [None],
            {"": []},
            [{}],
            [{"subnet_id": "x"}],
            "::/0",
            "0.0.0.0/32",
            "::1",
        ]
        for name, (stored, *_) in self.everything().items():
            kind = kinds.KINDS[name]
            required = {
                key: stored[key] for key, one in kind.attributes.items() if one.required
            }
            for attribute, value in itertools.product(
                kind.settable(Access.WRITE), nasty
            ):
                for call in (
                    lambda given, name=name, required=required: self.plugin.create(
                        self.admin, name, required | given
                    ),
                    lambda given, name=name, stored=stored: self.plugin.update(
                        self.admin, name, stored["id"], given
                    ),
                ):
                    try:
                        with self.service.writing(dry_run=True):
                            call({attribute: value})
                    except exceptions.GroupPolicyError as error:
                        self.assertLess(
                            error.status, 500, f"{name} {attribute}={value}: {error}"
                        )

    def test_two_plugins_share_nothing_and_a_hosts_conf_serves(self):
        conf = cfg.ConfigOpts()
        conf.register_opt(cfg.IntOpt("quota_port", default=500), "quotas")
        conf(
            [
                "--config-file",
                self.write(
                    "[database]\nconnection = sqlite://\nslave_connection = x\n",
                    "host.conf",
                ),
            ]
        )
        with contextlib.closing(Plugin(conf)) as other:
            other.create(self.admin, "policy_action", {})
            self.assertEqual([], self.list("policy_action"))
        self.assertNotIn("group_policy", cfg.CONF)

    def test_the_statements_of_a_create_do_not_grow(self):
        self.segment()
        counts = []
        for _ in range(2):
            with self.plugin.transaction(self.admin):
                groups = [self.group() for _ in range(20)]
                for _ in range(100):
                    self.target(groups[0])
            with self.statements() as statements:
                self.target(groups[0])
                self.group()
            counts.append(len(statements))
        self.assertEqual(counts[0], counts[1])

    def test_statement_budgets(self):
        def within(most, call, *args, **kwargs):
            with self.statements() as statements:
                result = call(*args, **kwargs)
            self.assertLessEqual(len(statements), most, "\n".join(statements))
            self.assertFalse([one for one in statements if "held_changes" in one])
            return result

        self.segment(shared=True, external_routes=[base.ROUTE])
        within(35, self.create, "l3_policy", project_id="other")
        within(90, self.group)
        group = within(50, self.group)
        targets = [within(20, self.target, group) for _ in range(10)]
        classifier = self.create("policy_classifier", protocol="tcp", port_range=80)
        rule = self.create("policy_rule", policy_classifier_id=classifier["id"])
        rule_set = self.create("policy_rule_set", policy_rules=[rule["id"]])
        within(
            15,
            self.update,
            "policy_target_group",
            group,
            provided_policy_rule_sets=[rule_set["id"]],
        )
        within(10, self.update, "policy_classifier", classifier, port_range=81)
        within(20, self.delete, "policy_target", targets[4])


class TransactionTest(base.EveryDatabase):
    def revisions(self):
        return [
            tuple(row)
            for row in self.sql(
                sa.select(tables.CHANGES.c.id, tables.CHANGES.c.revision).order_by("id")
            )
        ]

    def test_many_calls_are_one_commit_and_the_log_has_no_gaps(self):
        with (
            self.plugin.transaction(self.admin),
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            action = self.create("policy_action")
            self.create("policy_action")
            self.assertEqual(2, len(self.list("policy_action")))
            self.assertEqual([], pool.submit(self.list, "policy_action").result())
        self.assertRaises(
            exceptions.InvalidIpPoolVersion, self.create, "l3_policy", ip_version=6
        )
        self.update("policy_action", action, name="")
        self.delete("policy_action", action)
        self.assertEqual([(1, 1), (2, 1), (3, 2)], self.revisions())

    def test_an_error_dooms_it_even_if_caught(self):
        def attempt(mistake):
            with self.plugin.transaction(self.admin):
                self.group()
                with contextlib.suppress(exceptions.HTTPBadRequest):
                    mistake()

        for words, mistake in {
            "network_id is required": lambda: self.create("port"),
            "unknown kind": lambda: self.get("prot", "x"),
            "limit": lambda: self.plugin.list(self.admin, "port", limit="x"),
            "expected a body": lambda: self.plugin.create_router(self.admin, {}),
        }.items():
            self.refused(exceptions.TransactionAborted, words, attempt, mistake)
        self.assertNothingLeft()

    def test_a_closed_plugin_refuses_calls(self):
        self.plugin.close()
        self.refused(exceptions.DatabaseError, "has been closed", self.group)

    def test_a_reader_sees_one_snapshot(self):
        with (
            self.service.snapshot() as store,
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            pool.submit(self.group).result()
            self.assertEqual([], store.list("subnet"))

    def second_plugin(self):
        plugin = Plugin.from_config_files([self.fixture.config_file])
        self.addCleanup(plugin.close)
        return plugin

    def test_waiting_too_long_for_the_lock(self):
        self.start(group_policy={"lock_timeout": 0.2})
        other = self.second_plugin()
        with (
            self.plugin.transaction(self.admin),
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            for plugin in (self.plugin, other):
                error = pool.submit(plugin.create, self.admin, "router", {}).exception()
                self.assertEqual(
                    (exceptions.DatabaseBusy, 503), (type(error), error.status)
                )

    def test_eight_first_groups_share_one_default_l3_policy(self):
        barrier = threading.Barrier(8)

        def create(plugin):
            barrier.wait()
            return plugin.create(self.admin, "policy_target_group", {})

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(create, [self.second_plugin() for _ in range(4)] * 2))
        self.assertEqual(8, len(self.one("l3_policy")["l2_policies"]))
        self.assertEqual(8, len({subnet["cidr"] for subnet in self.list("subnet")}))


class TasksTest(base.PluginTestCase):
    def test_only_the_task_in_a_transaction_and_its_children_may_join_it(self):
        async def create(name):
            self.create("router", name)

        async def owner():
            with self.plugin.transaction(self.admin):
                await asyncio.create_task(create("child"))
                with self.plugin.transaction(self.admin):
                    await create("own")

        async def both():
            calls = owner(), create("other")
            return await asyncio.gather(*calls, return_exceptions=True)

        done, refused = asyncio.run(both())
        self.assertIsNone(done)
        self.assertIsInstance(refused, exceptions.DatabaseBusy)
        names = [router["name"] for router in self.list("router")]
        self.assertEqual(["child", "own"], names)


class LostConnectionTest(base.PluginTestCase):
    scenarios = databases.SCENARIOS[1:]

    def cut(self, connection):
        ask, kill = {
            "mariadb": ("SELECT connection_id()", "KILL {}"),
            "postgresql": (
                "SELECT pg_backend_pid()",
                "SELECT pg_terminate_backend({}, 5000)",
            ),
        }[self.database]
        cursor = connection.connection.cursor()
        cursor.execute(ask)
        with databases.connection(self.settings["database"]["connection"]) as admin:
            admin.execute(sa.text(kill.format(cursor.fetchone()[0])))

    def cut_in_precommit(self):
        cuts = [None]

        class Cutter(PolicyDriver):
            def create_l3_policy_precommit(driver, context):
                while cuts:
                    cuts.pop()
                    self.cut(context._operations.store.transaction.connection)
                    context.list("port")

        self.start({"cutter": Cutter, "recorder": testing.RecordingDriver})

    def test_a_single_call_is_retried_and_done_once(self):
        self.cut_in_precommit()
        self.group()
        self.one("router")
        self.assertEqual(
            ["create_router_postcommit"],
            self.fixture.drivers["recorder"].hooks(kind="router", phase="postcommit"),
        )

    def test_a_transaction_is_not(self):
        self.cut_in_precommit()

        def attempt():
            with self.plugin.transaction(self.admin):
                self.group()

        self.assertEqual(
            "DatabaseError",
            self.refused(exceptions.DatabaseError, "127.0.0.1", attempt).type,
        )
        self.assertNothingLeft()

    def test_nor_is_a_commit(self):
        sa.event.listen(self.service.database.engine, "commit", self.cut, once=True)
        self.refused(exceptions.DatabaseError, "during COMMIT", self.group)
        self.assertNothingLeft()

    def test_a_deadlock_is_retried(self):
        action = self.create("policy_action")
        actions = tables.RESOURCES["policy_action"]
        rival = sa.create_engine(
            self.settings["database"]["connection"], poolclass=sa.NullPool
        )
        with (
            rival.connect() as connection,
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            # Each server picks as victim the one with less done, or that waited first.
            if self.database == "postgresql":
                connection.execute(sa.text("SET deadlock_timeout = '60s'"))
            for index in range(20):
                connection.execute(actions.update().values(description=str(index)))
            locked = threading.Event()
            sa.event.listen(
                self.service.database.engine,
                "before_cursor_execute",
                lambda c, u, text, *_: text.startswith("UPDATE") and locked.set(),
            )
            update = pool.submit(self.update, "policy_action", action, name="won")
            locked.wait(30)
            connection.execute(sa.select(tables.STATE).with_for_update())
            connection.rollback()
            self.assertEqual(2, update.result()["revision_number"])
        self.assertIn("eadlock", self.log.output)
