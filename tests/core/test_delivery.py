import asyncio
import threading

import sqlalchemy as sa

from gbp_lite import PolicyDriver, exceptions, testing
from gbp_lite.core.delivery import backlog
from gbp_lite.db import tables
from gbp_lite.testing import chapters, story
from tests.support import base, order, programs

load_tests = base.load_tests

#: A write then waits until the driver has had its go, even on a loaded machine.
PATIENT = {"group_policy": {"postcommit_wait": 120}}


class Backend(testing.RecordingDriver):
    """Records the postcommits that ``trouble`` lets through."""

    def trouble(self, context):
        pass

    def precommit(self, context):
        pass

    def postcommit(self, context):
        self.trouble(context)
        super().postcommit(context)

    def fail(self, error, **where):
        def trouble(context):
            facts = context.current | {
                "kind": context.kind,
                "operation": context.operation,
            }
            if where.items() <= facts.items():
                raise error

        self.trouble = trouble

    def recover(self):
        del self.trouble

    def state(self, **options):
        return order.replay(
            [(call.operation, call.kind, call.current) for call in self.calls],
            **options,
        )


class DeliveryTest(base.EveryDatabase):
    drivers = {"backend": Backend}
    options = PATIENT

    @property
    def backend(self):
        return self.fixture.drivers["backend"]

    def status(self, kind, resource):
        return self.get(kind, resource)["status"]

    def assertInStep(self, backend=None):
        self.assertTrue(self.plugin.sync())
        self.assertEqual(
            order.stored(self.everything()),
            (backend or self.backend).state(supersedes=True),
        )
        self.assertLessEqual(
            {
                resource["status"]
                for found in self.everything().values()
                for resource in found
            },
            {"ACTIVE"},
        )

    def test_everything_arrives_in_order(self):
        list(story.Story(self.fixture, (), chapters.NEWER).whole())
        self.assertEqual({}, self.backend.state())
        self.assertNothingLeft()

    def test_a_failed_create_is_undone(self):
        for kind in ("policy_target_group", "router"):
            self.backend.fail(KeyError("vlan"), operation="create", kind=kind)
            self.refused(
                exceptions.GroupPolicyDriverError,
                f"'backend' failed in create_{kind}_postcommit: KeyError: 'vlan'",
                self.group,
            )
            self.assertInStep()
            self.assertNothingLeft()

    def test_a_create_that_cannot_be_undone_stays_in_error(self):
        class Clingy(PolicyDriver):
            def delete_policy_target_group_precommit(self, context):
                raise exceptions.Conflict("never")

        self.start({"clingy": Clingy, "backend": Backend})
        self.backend.fail(OSError("boom"), kind="router")
        self.refused(exceptions.GroupPolicyDriverError, "stays, in ERROR", self.group)
        self.assertIn(
            "boom", self.one("policy_target_group", status="ERROR")["status_details"]
        )

    def test_a_failure_holds_up_only_itself_and_what_refers_to_it(self):
        bad, good = self.group("bad"), self.group("good")
        self.backend.fail(OSError("boom"), id=bad["id"])
        updated = self.update("policy_target_group", bad, description="x")
        self.assertEqual("ERROR", updated["status"])
        self.assertIn("boom", updated["status_details"])
        self.assertEqual(
            ["BUILD", "ACTIVE"], [self.target(group)["status"] for group in (bad, good)]
        )
        self.assertFalse(self.plugin.sync())
        self.assertIn("2 changes not delivered", self.plugin.audit()[0])
        self.backend.recover()
        self.assertInStep()

    def test_retry_later_keeps_the_create_and_retries_unasked(self):
        self.backend.fail(exceptions.RetryLater("backend is down"))
        group = self.group()
        self.assertEqual("BUILD", group["status"])
        self.assertIn("backend is down", self.one("router")["status_details"])
        self.backend.recover()
        programs.eventually(
            lambda: self.status("policy_target_group", group) == "ACTIVE"
        )
        self.assertInStep()

    def test_back_off_grows(self):
        self.backend.fail(exceptions.RetryLater("down"))
        self.create("router")
        for _ in range(4):
            with self.service.database.read() as transaction:
                before_the_last = transaction.now
            self.plugin.sync()
        with self.service.database.read() as transaction:
            (held,) = transaction.rows(sa.select(tables.HELD))
        self.assertGreaterEqual(held.attempts, 5)
        self.assertGreater(held.retry_at - before_the_last, 15)

    def test_a_transaction_is_never_undone_and_a_delete_supersedes(self):
        self.backend.fail(OSError("boom"), operation="create")
        with self.plugin.transaction(self.admin):
            router = self.create("router")
        self.assertEqual("ERROR", self.status("router", router))
        self.update("router", router, name="x")
        seen = []

        def trouble(context):
            seen.append([resource["name"] for resource in context.superseded])
            if context.operation != "delete" or seen.count(["", "x"]) < 2:
                raise OSError("boom")

        self.backend.trouble = trouble
        self.delete("router", router)
        self.assertTrue(self.plugin.sync())
        self.assertEqual(["delete_router_postcommit"], self.backend.hooks())

    def test_a_delete_waits_for_the_reference_that_a_superseded_update_dropped(self):
        rule_set = self.create("policy_rule_set")
        policy = self.create(
            "external_policy", provided_policy_rule_sets=[rule_set["id"]]
        )
        self.backend.fail(OSError("boom"), operation="update")
        self.update("external_policy", policy, provided_policy_rule_sets=[])
        self.delete("policy_rule_set", rule_set)
        self.delete("external_policy", policy)
        self.assertInStep()

    def test_rule_sets_go_parent_first_unless_each_was_the_others(self):
        for swapped in (False, True):
            child = self.create("policy_rule_set", "child")
            parent = self.create(
                "policy_rule_set", "parent", child_policy_rule_sets=[child["id"]]
            )
            self.backend.fail(exceptions.RetryLater("down"))
            if swapped:
                self.update("policy_rule_set", parent, child_policy_rule_sets=[])
                self.update(
                    "policy_rule_set", child, child_policy_rule_sets=[parent["id"]]
                )
            for rule_set in (child, parent):
                self.delete("policy_rule_set", rule_set)
            self.backend.recover()
            self.assertTrue(self.plugin.sync())
            if not swapped:
                self.assertInStep()

    def test_a_cancelled_task_is_a_failure_like_any_other(self):
        self.backend.fail(asyncio.CancelledError(), operation="create")
        self.refused(
            exceptions.GroupPolicyDriverError, "CancelledError", self.create, "router"
        )

    def test_data_outlives_a_failed_flush(self):
        made, errors = [], [OSError("once")]

        class Batching(PolicyDriver):
            def postcommit(self, context):
                if not context.data:
                    made.append(context.current["name"])
                    context.data["made"] = True

            def flush(self, context):
                if errors:
                    raise errors.pop()

        self.start({"backend": Batching})
        with self.plugin.transaction(self.admin):
            for name in "ab":
                self.create("router", name)
        self.assertEqual((["a", "b"], []), (made, errors))

    def test_a_failed_flush_is_pinned_on_the_change_at_fault(self):
        class Batching(Backend):
            def __init__(self):
                super().__init__()
                self.batch, self.poisoned = [], True

            def postcommit(self, context):
                self.batch.append(context)

            def flush(self, context):
                batch, self.batch = self.batch, []
                if self.poisoned and any(call.current["name"] == "5" for call in batch):
                    raise ValueError("poison")
                for call in batch:
                    Backend.postcommit(self, call)

        self.start({"backend": Batching})
        with self.plugin.transaction(self.admin):
            for index in range(9):
                self.create("router", str(index))
        self.assertEqual("5", self.one("router", status=["ERROR", "BUILD"])["name"])
        self.backend.poisoned = False
        self.assertInStep()

    def test_a_hung_backend_holds_neither_the_caller_nor_the_lock_nor_the_chain(self):
        self.start(
            {"backend": Backend, "next": Backend},
            group_policy={"postcommit_wait": 0.1, "delivery_timeout": 86400},
        )
        release = threading.Event()
        self.addCleanup(release.set)
        self.backend.trouble = lambda context: release.wait()
        first, second = self.create("router"), self.create("router")
        self.assertEqual(["BUILD", "BUILD"], [first["status"], second["status"]])

        def has_overtaken():
            self.clock.advance(self.service.conf.group_policy.delivery_lease)
            return len(self.fixture.drivers["next"].calls) == 2

        programs.eventually(has_overtaken, "the next driver")
        self.assertEqual([], self.backend.calls)
        release.set()
        self.assertInStep()

    def test_what_was_made_for_a_resource_shows_in_its_status(self):
        group = self.group()
        target, other = self.target(group), self.target(group, "other")
        port = self.get("port", target["port_id"])
        self.backend.fail(OSError("boom"), id=port["id"])
        self.update("port", port, admin_state_up=False)
        shown = self.one("policy_target", status="ERROR")
        self.assertEqual(target["id"], shown["id"])
        self.assertRegex(shown["status_details"], f"^its port {port['id']}: .*boom")
        self.assertEqual("ACTIVE", self.status("policy_target", other))
        self.assertEqual("ACTIVE", self.status("policy_target_group", group))
        # The network was made for the L2 policy, which was made for the group.
        network = self.one("network")
        self.backend.fail(exceptions.RetryLater("down"), id=network["id"])
        self.update("network", network, description="x")
        self.assertEqual("BUILD", self.status("policy_target_group", group))
        self.backend.recover()
        self.assertInStep()

    def test_an_unrelated_write_reads_none_of_the_backlog(self):
        group = self.group()
        self.backend.fail(OSError("boom"), id=group["id"])
        with self.plugin.transaction(self.admin):
            self.update("policy_target_group", group, description="stuck")
            for _ in range(20):
                self.target(group)
        self.assertEqual(21, self.plugin.status()["backends"][0]["backlog"])
        with self.service.database.write() as transaction:
            transaction.execute(
                tables.HELD.update()
                .where(tables.HELD.c.attempts > 0)
                .values(retry_at=transaction.now + 3600)
            )
        loaded, related = [], backlog._related
        self.patch(
            backlog, "_related", lambda *args: loaded.extend(related(*args)) or []
        )
        self.delete("router", self.create("router"))
        self.assertEqual([], loaded)
        self.update("policy_target_group", group, description="related")
        self.assertEqual({group["id"]}, {entry.resource_id for entry in loaded})

    def test_a_write_from_postcommit_is_a_later_change(self):
        def trouble(context):
            if context.operation == "create":
                self.refused(RuntimeError, "context.update", context.set, "name", "x")
                context.update("router", context.current["id"], {"description": "seen"})

        self.backend.trouble = trouble
        self.create("router")
        self.assertInStep()
        self.assertEqual(
            [("", 1), ("seen", 2)],
            [
                (call.current["description"], call.revision)
                for call in self.backend.calls
            ],
        )

    def test_a_late_driver_first_gets_creates_in_dependency_order(self):
        self.start({})
        tale = story.Story(self.fixture, (), chapters.NEWER)
        list(tale.build())
        self.restart(self.drivers)
        self.assertEqual("BUILD", self.one("nat_pool")["status"])
        existing = len(order.stored(self.everything()))
        list(tale.change())
        self.assertTrue(self.plugin.sync())
        self.assertEqual(
            existing,
            sum(
                1
                for call in self.backend.calls
                if not call.requested and call.operation == "create"
            ),
        )
        self.assertEqual(order.stored(self.everything()), self.backend.state())

    def test_a_hook_is_a_caller_like_any_other_to_another_plugin(self):
        other = self.useFixture(testing.PluginFixture(self.drivers))
        other.drivers["backend"].fail(OSError("boom"), operation="create")
        self.backend.trouble = lambda context: other.plugin.create(
            other.context, "router", {}
        )
        self.refused(exceptions.GroupPolicyDriverError, "boom", self.create, "router")

    def test_a_write_from_audit_does_not_wait_for_its_own_claim(self):
        class Mending(Backend):
            def audit(self, context, repair):
                context.create("router", {})

        self.start({"backend": Mending}, group_policy={"postcommit_wait": 86400})
        thread = threading.Thread(target=self.plugin.audit, args=[True], daemon=True)
        thread.start()
        programs.eventually(lambda: not thread.is_alive())
        self.assertInStep()

    def test_trimming_spares_what_a_driver_has_not_read(self):
        repairs = []

        class Repairing(Backend):
            def audit(self, context, repair):
                repairs.append(repair)

        def trim():
            with self.service.database.write() as transaction:
                self.service.trim(transaction)
            return len(self.sql(sa.select(tables.CHANGES)))

        forget = {"history_days": 0}
        self.create("router", "seen")
        self.assertEqual(1, trim())
        self.restart({})
        self.create("router", "missed")
        self.restart(self.drivers, group_policy=forget)
        self.assertEqual(1, trim())
        self.restart({}, group_policy=forget)
        self.assertEqual(0, trim())
        self.restart({"backend": Repairing})
        self.assertInStep()
        self.assertEqual([True], repairs)
