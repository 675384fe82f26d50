import contextlib
import shutil
import sqlite3
import time

from gbp_lite import PolicyDriver, exceptions
from gbp_lite.agent import liveness, options
from gbp_lite.core import chain
from gbp_lite.core.agent_service import AgentService
from tests.core.test_claims import mirroring
from tests.core.test_delivery import PATIENT, Backend
from tests.support import base, programs

load_tests = base.load_tests

ENTRY_POINTS = chain._entry_points


class StatusTest(base.EveryDatabase):
    drivers = {"backend": Backend}
    options = PATIENT

    def test_a_driver_that_is_down_fails_and_recovers(self):
        group, backend = self.group(), self.fixture.drivers["backend"]
        healthy = {
            "name": "backend",
            "host": None,
            "alive": True,
            "caught_up": True,
            "revision": 1,
            "backlog": 0,
            "last_error": None,
            "errors": [],
            "last_check": None,
        }
        self.assertEqual(
            {"revision": 1, "caught_up": True, "backends": [healthy]},
            self.plugin.status(),
        )
        self.assertNotIn("warnings", self.plugin.why(self.admin, "web", "web", "any"))
        for error, alive in ((exceptions.RetryLater("x"), False), (OSError("x"), True)):
            backend.fail(error)
            self.update("policy_target_group", group, description=repr(error))
            self.plugin.sync()
            status = self.plugin.status()
            (found,) = status["backends"]
            self.assertEqual(
                (False, alive, 1, status["revision"] - 1),
                (
                    status["caught_up"],
                    found["alive"],
                    found["revision"],
                    found["backlog"],
                ),
            )
            self.assertRegex(found["last_error"], "^group 'web': .* x$")
        self.assertEqual(
            ["driver 'backend' has not caught up, so this answer may not be enforced"],
            self.plugin.why(self.admin, "web", "web", "any")["warnings"],
        )
        backend.recover()
        self.assertTrue(self.plugin.sync())
        self.assertEqual([healthy | {"revision": 3}], self.plugin.status()["backends"])

    def test_what_an_audit_leaves_wrong_shows_until_the_next(self):
        found = ["a stranger's rule"]

        class Audited(Backend):
            def audit(self, context, repair):
                yield from found
                if found and repair:
                    raise exceptions.Conflict("it is not ours to remove")

        self.start({"backend": Audited})
        for repair in (False, True):
            self.assertIn("backend: a stranger's rule", self.plugin.audit(repair))
            (backend,) = self.plugin.status()["backends"]
            self.assertEqual((False, True), (backend["caught_up"], backend["alive"]))
            self.assertIn(
                "at the last full check: a stranger's rule", backend["errors"]
            )
        found.clear()
        self.assertEqual([], self.plugin.audit())
        self.assertTrue(self.plugin.status()["caught_up"])

    def test_a_delivery_shows_that_a_backend_is_back_but_is_no_check(self):
        class Unreachable(Backend):
            def audit(self, context, repair):
                raise exceptions.RetryLater("no route")

        def standing():
            (backend,) = self.plugin.status()["backends"]
            return backend["alive"], backend["caught_up"]

        self.start({"backend": Unreachable})
        self.assertEqual(
            ["backend: driver 'backend' has to try again later: no route"],
            self.plugin.audit(),
        )
        self.assertTrue(self.plugin.sync())
        self.assertEqual((False, False), standing())
        self.create("router")
        self.assertEqual((True, False), standing())

    def test_an_agent_is_alive_while_it_beats_and_beats_beside_a_writer(self):
        def is_alive():
            return self.plugin.status()["backends"][-1]["alive"]

        agent = AgentService(self.service)
        agent.report("host", 0, {}, 0)
        self.assertFalse(is_alive())
        with self.service.database.write():
            agent.beat()
        self.assertTrue(is_alive())
        self.assertEqual("ACTIVE", self.create("router")["status"])
        self.assertFalse(self.plugin.status()["caught_up"])
        self.clock.advance(15)
        self.assertFalse(is_alive())
        self.assertEqual(
            "the agent is not running",
            self.one("router", status="BUILD")["status_details"],
        )
        agent.beat()
        agent.stop_beating()
        self.assertFalse(is_alive())


class CommandTest(base.PluginTestCase):
    options = PATIENT

    def install(self, driver):
        """Run with this as ``backend``, and let commands find it too."""
        self.restart({"backend": driver})
        self.patch(
            chain,
            "_entry_points",
            lambda names: (
                ENTRY_POINTS(sorted({*names} - {"backend"})) | {"backend": driver}
            ),
        )

    def test_a_driver_that_this_configuration_lacks_counts_until_it_is_retired(self):
        self.start({"backend": Backend})
        self.create("router")
        self.restart({})
        self.assertIn("Every backend enforces revision 1", self.cli("status").out)
        self.assertIn("backend: not checked", self.cli("audit", status=1).out)
        self.create("router")
        (backend,) = self.cli("status", "-f", "json", status=1).json["backends"]
        self.assertIn("drivers --retire backend", backend["last_error"])
        self.assertIn("no driver", self.cli("drivers", "--retire", "x", status=1).err)
        self.cli("drivers", "--retire", "backend")
        self.assertIn("No backend", self.cli("status").out)
        self.assertEqual([], self.plugin.audit())
        self.restart({"backend": Backend})
        self.refused(
            exceptions.Conflict, "take it out", self.service.delivery.retire, "backend"
        )
        self.assertTrue(self.plugin.sync())
        self.assertEqual(2, len(self.fixture.drivers["backend"].calls))

    def test_a_driver_that_loses_its_audit_is_said_to_be_unchecked(self):
        class Broken(Backend):
            def audit(self, context, repair):
                raise OSError("no route")

        self.install(Broken)
        self.assertEqual("", self.cli("audit", status=1).err)
        self.install(Backend)
        self.cli("status", status=1)
        said = self.cli("audit")
        self.assertEqual("0 findings.\n", said.out)
        self.assertRegex(said.err, "^[^\n]* driver 'backend' was not checked; .*\n$")
        self.assertIn("never", self.cli("status").out)

    def test_a_repair_that_removes_a_conflict_delivers_what_was_held(self):
        strangers, taken = ["a stranger's router"], []

        class Crowded(PolicyDriver):
            def update_router_postcommit(self, context):
                if strangers:
                    raise exceptions.BackendConflict("the name is in use")
                taken.append(context.current["name"])

            def audit(self, context, repair):
                yield from strangers
                if repair:
                    strangers.clear()

        self.install(Crowded)
        self.update("router", self.create("router"), name="edge")
        self.assertIn("1 change not delivered", self.cli("audit", status=1).out)
        self.assertEqual(
            "backend: a stranger's router (repaired)\n1 finding.\n",
            self.cli("audit", "--repair").out,
        )
        self.assertEqual(["edge"], taken)
        self.cli("status")

    def test_audit_names_the_resources_that_a_driver_blames(self):
        class Watcher(PolicyDriver):
            def audit(self, context, repair):
                (router,) = context.list("router")
                raise exceptions.ResourcesFailed({router["id"]: "it is stuck"})

        class Writer(Watcher, Backend):
            pass

        for driver in (Watcher, Writer):
            self.start({"x": driver})
            self.create("router", "edge")
            self.assertEqual(
                ["x: router 'edge': driver 'x' failed in audit: it is stuck"],
                self.plugin.audit(),
            )

    def test_a_retired_driver_that_comes_back_drops_what_has_gone_meanwhile(self):
        backend = {}
        self.start(mirroring(backend))
        router = self.create("router", description="revoked")
        self.restart({})
        for name in mirroring(backend):
            self.cli("drivers", "--retire", name)
        self.delete("router", router)
        self.restart(mirroring(backend))
        self.assertFalse(self.plugin.status()["caught_up"])
        self.assertTrue(self.plugin.sync())
        self.assertEqual({}, backend)
        self.assertNothingLeft()

    def test_a_restored_backup_is_not_believed_even_with_nothing_running(self):
        backend = {}
        self.start(mirroring(backend))
        router, agent = (
            self.create("router", description="revoked"),
            AgentService(self.service),
        )
        agent.report("host", 1, {}, 0)
        agent.beat()
        self.assertTrue(self.plugin.status()["caught_up"])
        path, backup = self.service.database.path, self.directory / "backup.db"
        with (
            contextlib.closing(sqlite3.connect(path)) as live,
            contextlib.closing(sqlite3.connect(backup)) as copy,
        ):
            live.backup(copy)
        self.update("router", router, description="open")
        self.plugin.close()
        shutil.move(backup, path)
        self.restart()
        found = self.plugin.status()["backends"]
        self.assertEqual([False, False], [each["caught_up"] for each in found])
        self.assertTrue(self.plugin.sync())
        self.assertEqual({router["id"]: "revoked"}, backend)

    def test_a_time_that_is_no_number_is_refused(self):
        for line in ("audit_interval = nan", "delivery_timeout ="):
            ini = self.write(f"[group_policy]\n{line}", "bad.ini")
            said = self.cli("status", "--config-file", ini, status=1).err
            self.assertRegex(said, r"bad.ini:2: .* expected a number")


class WaitTest(base.PluginTestCase):
    def test_wait_is_for_the_backends_that_there_are(self):
        class Fabric(PolicyDriver):
            def postcommit(self, context):
                pass

        def apply():
            self.plugin.apply(self.admin, base.mesh(1), wait=True)

        error, impatient = exceptions.PolicyNotEnforced, {"wait_seconds": 0}
        traced = {"policy_drivers": "implicit_policy,resource_mapping,trace"}
        self.start(agent=impatient, group_policy=traced)
        self.refused(error, "no agent has caught up", apply)
        self.start({"fabric": Fabric}, agent=impatient)
        apply()
        AgentService(self.service).report("host", 0, {}, 0)
        self.refused(error, "no agent has caught up", apply)

    def test_an_agent_whose_loop_hangs_falls_silent(self):
        options.register(self.service.conf)
        agent = AgentService(self.service)
        agent.report("host", 0, {}, 0)
        self.patch(liveness, "_BEAT_SECONDS", 0.01)
        self.patch(liveness, "_STEP_SECONDS", 0.2 - 30)

        def is_silent():
            heard_at = agent.last_report().heard_at
            time.sleep(0.1)
            return agent.last_report().heard_at == heard_at

        with liveness.Heartbeat(agent) as heartbeat:
            heartbeat.progress()
            self.assertTrue(agent.last_report().is_alive)
            programs.eventually(is_silent)
        self.assertIsNone(agent.last_report().heard_at)
