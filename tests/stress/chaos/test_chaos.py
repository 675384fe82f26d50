"""Random changes and faults under steady flows, on the agent and on OVN.

Whenever ``status`` is green after a full check, packets must agree with ``why``. And
once the faults are lifted, it must turn green by itself.

GBP_LITE_TEST_SEED runs that one seed, at full size if GBP_LITE_TEST_FULL is set too.
"""

import contextlib
import functools
import itertools
import os
import random
import time

import fixtures
from testtools import content

from gbp_lite import exceptions
from gbp_lite.agent import options, system
from gbp_lite.core import backends as standing
from gbp_lite.db import agents
from tests.lab.test_lab import require_ovn
from tests.stress.chaos import backends, changes, faults, traffic
from tests.stress.chaos.prediction import Prediction
from tests.stress.chaos.processes import Processes
from tests.support import base, databases, host, programs

ROUNDS = base.size(quick=2, full=4)
# Short of the sandbox's own limit, so that the steps are still printed.
LONGEST_SECONDS = 225
RECOVERY_SECONDS = 120
# A writer that takes longer is left to run beside the next steps.
WRITER_SECONDS = 1
# How an audit says that it has not made its check.
NOT_CHECKED = ("is busy", "has taken over")


class Chaos(host.SandboxTestCase):
    def run_seed(self, backend, database, seed):
        self.useFixture(fixtures.Timeout(LONGEST_SECONDS, gentle=True))
        self.random = random.Random(f"{backend.__name__} {database} {seed}")
        self.steps, self.began = [f"seed {seed}, on {database}"], time.monotonic()
        self.green = self.compared_at = 0
        self.logs, self.proven_daemon = {}, None
        self.addOnException(lambda _: self.add_steps_and_logs())
        self.build(backend(), database)
        self.attach_targets()
        self.recover()
        for number in range(ROUNDS):
            if number:
                self.store_policy()
                self.attach_targets()
            self.make_trouble()
            self.recover()
        self.assertGreater(self.green, ROUNDS)
        for kind in itertools.product(("udp", "tcp", "probe"), (True, False)):
            self.assertGreater(self.traffic.tally[kind], 0, kind)
        for log in self.logs.values():
            self.assertNotIn("Traceback", log.read_text())

    def note(self, words):
        self.steps.append(f"{time.monotonic() - self.began:5.1f} {words}")

    def add_steps_and_logs(self):
        for name, log in self.logs.items():
            self.addDetail(
                f"log of {name}", content.text_content(log.read_text()[-800:])
            )
        # The end of the output is all that is kept of it.
        lines = [*self.steps[1:], self.steps[0]]
        self.addDetail("steps", content.text_content("\n".join(lines)))

    def build(self, backend, database):
        self.backend, server = backend, None
        if database != "sqlite":
            server = databases.SERVERS[database]()
            self.addCleanup(server.destroy)
            url = databases.upgraded(databases.blank(None, server.url))
            backend.options["database"] = {"connection": url}
        self.start(**backend.options)
        options.register(self.service.conf)
        self.admin.project_id = "default"
        self.policy = changes.Policy(self.random)
        self.processes = Processes(
            self.fixture.config_file, self.directory, backend.daemon
        )
        self.logs = self.processes.logs
        self.addCleanup(self.processes.close)
        self.store_policy()
        self.attach = self.enterContext(backend.running(self))
        self.processes.restart_daemon()
        self.traffic = traffic.Traffic()
        self.addCleanup(self.traffic.close)
        self.faults = faults.Faults(
            self.random, self.note, backend, self.processes, server, self.change
        )
        self.addCleanup(self.faults.lift_all)
        self.await_green()

    def make_trouble(self):
        steps = [self.faults.strike, self.change, self.change]
        steps += self.random.sample([*steps, self.check, self.faults.lift_one], 2)
        self.random.shuffle(steps)
        for step in (self.faults.strike, *steps, self.check):
            step()
            # Long enough for flows to meet what the step has done.
            time.sleep(self.random.uniform(0, base.size(quick=0.1, full=0.3)))

    def applying(self):
        name = f"policy{len(self.steps)}.yaml"
        return ("apply", self.write(self.policy.text(), name), "--prune")

    def change(self, fuse=None):
        change = self.policy.change()
        argv = change.argv or self.applying()
        self.note(f"{argv[0]}: {change.words}")
        return self.run_briefly(argv, fuse)

    def run_briefly(self, argv, fuse=None):
        writer = self.processes.write(argv, fuse)
        with contextlib.suppress(AssertionError):
            programs.eventually(lambda: not writer.is_running, seconds=WRITER_SECONDS)
        return writer

    def store_policy(self):
        """Make up for the changes that were lost with their writers."""

        def is_stored():
            writer = self.processes.write(self.applying())
            programs.eventually(lambda: writer.status is not None, "apply", 60)
            return writer.status == 0

        programs.eventually(is_stored, "the policy to be stored", 60)

    def attach_targets(self):
        def attach(*args):
            try:
                self.attach(*args)
            except (system.HostError, exceptions.DatabaseError) as error:
                # The limits on waiting are short. The next round tries again.
                self.note(f"  (not attached: {error})")
                return False
            return True

        targets = sorted(self.list("policy_target"), key=lambda target: target["name"])
        ports = [self.get("port", target["port_id"]) for target in targets]
        self.traffic.follow(zip(targets, ports, strict=True), attach)

    def check(self):
        """Ask for a full check, whatever faults are in force."""
        # Otherwise the agent's silence takes 12 s to show.
        skips = self.random.random() < base.size(quick=1, full=0.8)
        skips &= isinstance(self.backend, backends.Agent)
        if faults.DATABASE in self.faults.in_force:
            self.note("check without the database")
            self.assertNotEqual(0, self.run_briefly(["status"]).status)
            return
        ahead = agents.SILENCE_SECONDS * (
            skips and not self.processes.daemon.is_running
        )
        self.clock.advance(ahead)
        try:
            revision = self.plugin.status()["revision"]
            findings = self.plugin.audit()
            is_checked = not any(words in str(findings) for words in NOT_CHECKED)
            is_green = self.plugin.status()["caught_up"]
        except exceptions.DatabaseError as error:
            self.note(f"check: {type(error).__name__}")
            return
        finally:
            self.clock.advance(-ahead)
        self.note(f"check: {'green' if is_green else 'red'}, {len(findings)} findings")
        if is_checked and is_green:
            self.compare(revision)

    def recover(self):
        """Only the daemon's own timer makes checks and repairs here."""
        self.faults.lift_all()
        programs.eventually(
            self.processes.thaw_writers, "the writers", RECOVERY_SECONDS
        )
        self.note("wait for green")
        while not self.compare(self.await_green()):
            pass

    def await_green(self):
        """Returns the revision, once a check has begun and ended at it."""
        deadline, checks = time.monotonic() + RECOVERY_SECONDS, {}
        while time.monotonic() < deadline:
            time.sleep(0.05)
            daemon = self.processes.daemon
            # As systemd would, for one that was started while the database was away.
            if daemon.status == 1 and daemon is not self.proven_daemon:
                self.note("the daemon has failed; start it again")
                self.processes.restart_daemon()
            with contextlib.suppress(exceptions.DatabaseError):
                revision, found = self.service.read(self.survey)
                ends = checks.setdefault(revision, set())
                ends.update(backend.checked_at for backend in found)
                # The first had ended already, and the second may have begun too soon.
                if len(ends) > 2 and self.cli("status", status=None).status == 0:
                    self.proven_daemon = daemon
                    return revision
        return self.fail(f"no green check: {self.cli('status', status=None).out}")

    def survey(self, store):
        drivers = self.service.delivery.drivers
        return store.transaction.revision, standing.survey(store, drivers)

    def is_retranslated(self):
        """Whether any translation has changed since packets were last compared."""
        return any(
            change["revision"] > self.compared_at
            for kind in ("floatingip", "router")
            for change in self.plugin.history(self.admin, kind=kind, limit=1)
        )

    def compare(self, revision):
        """Returns False if the policy has changed since the check began."""
        is_ovn = isinstance(self.backend, backends.Ovn)
        with self.processes.held(), self.service.snapshot() as store:
            if store.transaction.revision != revision:
                return False
            if self.faults.has_damaged or self.is_retranslated():
                self.traffic.note_retranslation()
            predict = functools.partial(Prediction, store, is_ovn=is_ovn)
            if found := self.traffic.disagreements(predict, self.faults.has_damaged):
                self.fail(
                    f"green, but {len(found)} disagree:\n" + "\n".join(found[:12])
                )
        self.green += 1
        self.compared_at, self.faults.has_damaged = revision, False
        self.note(f"packets agree at revision {revision}")
        return True


class AgentTest(Chaos):
    pass


class OvnTest(Chaos):
    def setUp(self):
        require_ovn()
        super().setUp()


def _add_tests(case, backend, quick_database, quick_seed):
    """A method for each run, since the sandbox finds a test by its name."""
    chosen = os.environ.get("GBP_LITE_TEST_SEED")
    seeds = [int(chosen)] if chosen else base.size([quick_seed], [1, 2, 3])
    names = base.size([quick_database], ["sqlite", *databases.SERVERS])
    for database, seed in itertools.product(names, seeds):
        test = functools.partialmethod(Chaos.run_seed, backend, database, seed)
        setattr(case, f"test_{database}_seed_{seed}", test)


# The quick seeds were picked for the variety of their few steps.
_add_tests(AgentTest, backends.Agent, "postgresql", 7)
_add_tests(OvnTest, backends.Ovn, "sqlite", 81)
