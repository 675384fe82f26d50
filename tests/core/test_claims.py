"""Drivers that are slow, hang, write late or fail in part. The clock is driven."""

import threading

from gbp_lite import ConvergingDriver, Plugin, PolicyDriver, exceptions
from gbp_lite.cli import session
from gbp_lite.core import request
from gbp_lite.core.delivery import claim
from gbp_lite.db import cursors, pulses, tables
from tests.core.test_delivery import PATIENT
from tests.support import base, programs

load_tests = base.load_tests

LEASE, TIMEOUT = 20, 300


class Gate:
    """Holds up the next ``times`` threads that pass, until it is opened."""

    def __init__(self, test, times=1):
        self.times, self.threads, self._open = times, [], threading.Event()
        test.addCleanup(self._open.set)

    def __call__(self):
        if len(self.threads) < self.times:
            self.threads.append(threading.current_thread())
            self._open.wait()

    def await_arrival(self, count=1):
        programs.eventually(lambda: len(self.threads) >= count, "the driver's call")

    def open(self):
        self._open.set()
        for thread in self.threads:
            thread.join(60)


def mirroring(backend, between=lambda: None, broken=()):
    """A converging driver that keeps each router's description in ``backend``."""

    class Mirroring(ConvergingDriver):
        def converge(self, context, changes, repair):
            routers = context.list("router")
            wanted = {router["id"]: router["description"] for router in routers}
            between()
            if backend != wanted:
                yield "the routers differ"
                if repair:
                    backend.clear()
                    backend.update(wanted)
            if broken:
                raise exceptions.ResourcesFailed(dict.fromkeys(broken, "no such VLAN"))

    return {"backend": Mirroring}


class Case(base.PluginTestCase):
    options = {"group_policy": {"postcommit_wait": 0}}

    def other_process(self, drivers):
        other = Plugin.from_config_files([self.fixture.config_file], drivers=drivers)
        self.addCleanup(other.close)
        return other

    def freeze_in_a_call(self, drivers, gate):
        """A router whose create is stuck, and a process that may overtake it."""
        self.start(drivers)
        router = self.create("router", description="open")
        gate.await_arrival()
        # To the other, this one has not renewed its claim for two leases.
        other = self.other_process(drivers)
        other._service.database.clock.advance(2 * LEASE)
        return router, other

    @property
    def standing(self):
        return self.plugin.status()["backends"][0]

    def await_caught_up(self):
        programs.eventually(lambda: self.standing["caught_up"], "delivery")

    def is_held(self, plugin):
        with plugin._service.database.read() as transaction:
            return claim.is_held(transaction, cursors.read(transaction)["backend"])


class ClaimTest(Case, base.EveryDatabase):
    def test_a_slow_call_keeps_its_claim_even_behind_a_long_write(self):
        backend, gate = {}, Gate(self, times=2)
        drivers = mirroring(backend, gate)
        self.start(drivers)
        router = self.create("router")
        gate.await_arrival()
        self.update("router", router, description="later")
        other = self.other_process(drivers)

        def is_renewed():
            with self.service.database.read() as transaction:
                until = pulses.read(transaction, "claim-backend") or 0
                return until > transaction.now + LEASE / 2

        with other.transaction(self.admin):
            for _ in range(4):
                self.clock.advance(LEASE / 2)
                programs.eventually(is_renewed, "the renewal")
        other._service.database.clock.advance(2 * LEASE)
        self.assertTrue(self.is_held(other))
        self.assertEqual(
            [], list(other._service.delivery._workers["backend"].deliverer.deliver())
        )
        self.assertEqual(1, len(gate.threads))
        gate.open()
        self.await_caught_up()
        self.assertEqual({router["id"]: "later"}, backend)
        self.assertIsNone(self.standing["last_check"], "no repair was needed")

    def test_a_frozen_deliverer_is_overtaken_and_its_late_write_is_repaired(self):
        backend, gate = {}, Gate(self)
        router, other = self.freeze_in_a_call(mirroring(backend, gate), gate)
        (standing,) = other.status()["backends"]
        self.assertFalse(standing["alive"])
        self.assertIn("has gone silent", standing["last_error"])
        other.update(self.admin, "router", router["id"], {"description": "revoked"})
        self.assertTrue(other.sync())
        self.assertEqual({router["id"]: "revoked"}, backend)
        other.close()
        gate.open()
        programs.eventually(lambda: self.standing["last_check"], "the repair")
        self.assertEqual({router["id"]: "revoked"}, backend)
        self.assertTrue(self.standing["caught_up"])


class HangTest(Case):
    def time_out(self, gate, count=1):
        gate.await_arrival(count)
        self.clock.advance(TIMEOUT)

    def test_a_flush_that_hangs_and_writes_late_is_repaired_unasked(self):
        backend, gate = {}, Gate(self)
        self.start(mirroring(backend, gate))
        router = self.create("router", description="open")
        self.time_out(gate)
        self.update("router", router, description="revoked")
        self.await_caught_up()
        gate.open()
        self.await_caught_up()
        self.assertEqual({router["id"]: "revoked"}, backend)

    def test_a_repair_that_hangs_and_writes_late_is_repaired_too(self):
        backend, gate = {}, Gate(self, times=0)
        self.start(mirroring(backend, gate))
        router = self.create("router", description="open")
        self.await_caught_up()
        gate.times, found = 1, []
        audit = threading.Thread(target=lambda: found.extend(self.plugin.audit(True)))
        audit.start()
        self.time_out(gate)
        audit.join(60)
        self.assertIn("no answer in 300 s (delivery_timeout)", found[0])
        self.update("router", router, description="revoked")
        self.assertTrue(self.plugin.sync())
        gate.open()
        self.await_caught_up()
        self.assertEqual({router["id"]: "revoked"}, backend)

    def test_a_driver_without_audit_gets_the_latest_change_again(self):
        backend, gate = {}, Gate(self)

        class Hooks(PolicyDriver):
            def postcommit(self, context):
                gate()
                backend[context.current["name"]] = context.operation

        self.start({"backend": Hooks})
        router = self.create("router", "late")
        self.time_out(gate)
        self.delete("router", router)
        self.await_caught_up()
        gate.open()
        self.await_caught_up()
        self.assertEqual({"late": "delete"}, backend)

    def test_a_change_that_always_hangs_holds_up_only_itself(self):
        gate, flushed, batch = Gate(self, times=2), [], threading.local()

        class Slow(PolicyDriver):
            def postcommit(self, context):
                if context.current["name"] == "slow":
                    gate()
                vars(batch).setdefault("names", []).append(context.current["name"])

            def flush(self, context):
                flushed.extend(batch.names)

        self.start({"backend": Slow})
        with self.plugin.transaction(self.admin):
            for name in ("before", "slow", "after"):
                self.create("router", name)
        self.time_out(gate)
        self.time_out(gate, 2)
        twice = tables.HELD.select().where(tables.HELD.c.attempts == 2)
        programs.eventually(lambda: self.sql(twice) and self.standing["backlog"] == 1)
        self.assertEqual(["after", "before"], sorted(flushed))
        slow = self.one("router", status="BUILD")
        self.assertIn("delivery_timeout", slow["status_details"])
        self.clock.advance(TIMEOUT / 2)
        self.create("router", "meanwhile")
        programs.eventually(lambda: "meanwhile" in flushed)
        self.assertNotIn("slow", flushed)
        self.clock.advance(TIMEOUT)
        self.await_caught_up()

    def test_a_late_call_is_remembered_until_the_database_is_back(self):
        backend, gate = {}, Gate(self)
        self.start(mirroring(backend, gate))
        router = self.create("router", description="open")
        self.time_out(gate)
        self.update("router", router, description="revoked")
        self.await_caught_up()

        def down():
            raise exceptions.DatabaseError("down")

        self.service.database.write = down
        gate.open()
        self.assertEqual({router["id"]: "open"}, backend)
        del self.service.database.write
        programs.eventually(lambda: backend == {router["id"]: "revoked"})

    def test_a_command_that_was_overtaken_waits_for_its_own_repair(self):
        backend, gate = {}, Gate(self)
        router, other = self.freeze_in_a_call(mirroring(backend, gate), gate)
        other.update(self.admin, "router", router["id"], {"description": "revoked"})
        self.assertTrue(other.sync())
        other.close()
        self.service.delivery.settle(patience=30, waiting=lambda _: gate.open())
        self.assertIsNotNone(self.standing["last_check"])
        self.assertEqual({router["id"]: "revoked"}, backend)

    def test_a_dead_process_claim_is_no_fault_while_there_is_no_work(self):
        self.start(mirroring({}))
        self.create("router")
        self.await_caught_up()
        self.sql(tables.CURSORS.update().values(claim="dead", claim_expires=0))
        self.assertTrue(self.standing["caught_up"])

    def test_sync_does_not_count_a_failure_that_began_before_it(self):
        gate = Gate(self)

        class Recovering(PolicyDriver):
            def create_router_postcommit(self, context):
                if not gate.threads:
                    gate()
                    raise OSError("the backend was still down")

        self.start({"backend": Recovering})
        self.create("router", "one")
        gate.await_arrival()
        settle = self.service.delivery.settle
        self.patch(
            self.service.delivery, "settle", lambda *args: gate.open() or settle(*args)
        )
        self.assertTrue(self.plugin.sync())

    def test_apply_shows_progress_and_waits_for_a_driver_at_work(self):
        gate, said = Gate(self), []
        self.start(mirroring({}, gate), group_policy={"postcommit_wait": 0.5})
        self.patch(session, "_PROGRESS_SECONDS", 0)

        def warn(line):
            said.append(line)
            if len(said) < 20:
                self.clock.advance(2)
            else:
                gate.open()

        self.patch(session, "warn", warn)
        with self.service.writing() as work:
            work.create(request.Actor.caller(self.admin), "router", {})
        # Until the driver is at work, the wait has only half a second of patience.
        self.service.delivery.wake()
        gate.await_arrival()
        (status,) = self.service.delivery.settle(waiting=session.Progress())
        self.assertEqual(0, status.backlog)
        self.assertRegex(said[19], r"waiting for driver 'backend' .*: 1 change to go")


class NamedFailureTest(Case, base.EveryDatabase):
    options = PATIENT

    def test_only_the_named_resource_is_held_up(self):
        for history_days in (30, 0):
            broken = []
            self.start(
                mirroring({}, broken=broken),
                group_policy={"history_days": history_days},
            )
            target = self.target(self.group())
            with self.service.database.write() as transaction:
                self.service.trim(transaction)
            broken.append(target["port_id"])
            self.assertEqual("ACTIVE", self.group("unrelated")["status"])
            port = self.one("port", status=["ERROR", "BUILD"])
            self.assertEqual((target["port_id"], "ERROR"), (port["id"], port["status"]))
            self.assertEqual(
                "driver 'backend' failed in flush: no such VLAN", port["status_details"]
            )
            self.assertFalse(self.plugin.sync())
            self.assertEqual(1, self.standing["backlog"])
            self.assertIn("no such VLAN", self.plugin.audit(repair=True)[-1])
            broken.clear()
            self.assertTrue(self.plugin.sync())
            self.assertTrue(self.standing["caught_up"])

    def test_a_create_that_is_named_is_undone_and_an_unknown_id_fails_all(self):
        class Picky(ConvergingDriver):
            def converge(self, context, changes, repair):
                for change in changes or ():
                    if change.operation == "create":
                        id = change.current["name"] or change.current["id"]
                        raise exceptions.ResourcesFailed({id: OSError("full")})
                return ()

        self.start({"backend": Picky})
        for name in ("", "not an id"):
            self.refused(
                exceptions.GroupPolicyDriverError, "full", self.create, "router", name
            )
        self.assertNothingLeft()


class TimerTest(Case):
    def tended(self, backend, **options):
        self.start(mirroring(backend), group_policy=options)
        self.create("router")
        self.plugin.tend()
        return programs.eventually(lambda: self.standing["last_check"])

    def await_next_check(self, seconds):
        before = self.standing["last_check"]
        self.clock.advance(seconds)
        self.plugin.tend()
        programs.eventually(lambda: self.standing["last_check"] != before)

    def test_drift_is_mended(self):
        backend = {}
        self.tended(backend)
        backend.clear()
        self.await_next_check(300)
        self.assertEqual(1, len(backend))
        self.assertTrue(self.standing["caught_up"])
        programs.eventually(lambda: "repaired: the routers differ" in self.log.output)

    def test_drift_is_only_reported_and_looked_at_again_soon(self):
        backend = {}
        self.tended(backend, audit_repair=False)
        right = backend.copy()
        backend.clear()
        self.await_next_check(300)
        self.assertEqual({}, backend)
        self.assertIn("the routers differ", self.standing["last_error"])
        self.assertFalse(self.plugin.status()["caught_up"])
        backend.update(right)
        self.await_next_check(30)
        self.assertTrue(self.plugin.status()["caught_up"])

    def test_a_short_lived_process_and_an_interval_of_0_check_nothing(self):
        for is_tended, options in ((False, {}), (True, {"audit_interval": 0})):
            self.start(mirroring({}), group_policy=options)
            if is_tended:
                self.plugin.tend()
            self.create("router")
            self.clock.advance(3600)
            deliverer = self.service.delivery._workers["backend"].deliverer
            self.assertEqual(float("inf"), deliverer.look())
            self.assertIsNone(self.standing["last_check"])
