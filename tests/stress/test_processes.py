"""Many processes, SIGKILL and server crashes. At full size: ``tox -e stress``."""

import random
import signal

from gbp_lite.db import tables
from tests.stress import worker
from tests.support import base, databases, order, programs

load_tests = base.load_tests


class Workers(base.PluginTestCase):
    def begin(self, **group_policy):
        self.start(
            worker.journal_driver(self.directory / "calls"), group_policy=group_policy
        )
        self.segment(shared=True)

    def spawn(self, seed, steps, **options):
        process = worker.PROCESSES.Process(
            target=worker.run,
            args=(self.fixture.config_file, self.directory, seed, steps),
            kwargs=options,
        )
        process.start()
        self.addCleanup(process.kill)
        return process

    def finish(self, processes):
        for process in processes:
            process.join(600)
        return [process.exitcode for process in processes]

    def acknowledged(self):
        return worker.records(self.directory / "acknowledged")

    def assertWhole(self):
        """Returns how many calls were repeats."""
        self.assertTrue(self.plugin.sync())
        self.assertEqual([], self.plugin.audit())
        everything, calls = self.everything(), worker.records(self.directory / "calls")
        stored = order.stored(everything)
        self.assertEqual(stored, order.replay(calls))
        delivered = {
            (current["id"], 0 if operation == "delete" else current["revision_number"])
            for operation, _, current in calls
        }
        self.assertEqual(self.sql(tables.STATE.select())[0].last_change, len(delivered))
        acknowledged = self.acknowledged()
        deleting = {id for verb, id, _ in acknowledged if verb == "deleting"}
        for verb, id, revision in acknowledged:
            if verb != "deleting":
                self.assertIn((id, revision), delivered)
                self.assertTrue(
                    id not in stored
                    if verb == "deleted"
                    else id in stored or id in deleting
                )
        addresses = [
            (fixed["subnet_id"], fixed["ip_address"])
            for port in everything.get("port", [])
            for fixed in port["fixed_ips"]
        ]
        blocks = [
            (subnet["project_id"], subnet["cidr"]) for subnet in everything["subnet"]
        ]
        for given in (addresses, blocks):
            self.assertEqual(len(given), len(set(given)))
        return len(calls) - len(delivered)


class ProcessesTest(Workers, base.EveryDatabase):
    def test_eight_processes(self):
        self.begin()
        self.assertEqual(
            [0] * 8,
            self.finish([self.spawn(seed, base.size(20, 250)) for seed in range(8)]),
        )
        self.assertEqual(
            0, self.assertWhole(), "no call repeats unless something fails"
        )

    def test_sigkill_at_seeded_points(self):
        self.begin(delivery_lease=0.5)
        rng = random.Random(0)
        for seed in range(base.size(10, 100)):
            fuse = {worker.PLACES[seed % len(worker.PLACES)]: rng.randint(1, 12)}
            self.assertEqual(
                [-signal.SIGKILL], self.finish([self.spawn(seed, 500, fuse=fuse)])
            )
        self.assertWhole()


class RestartTest(Workers):
    scenarios = [
        (name, {"server": server}) for name, server in databases.SERVERS.items()
    ]

    def test_a_server_that_crashes_under_load_loses_nothing(self):
        server = self.server()
        self.addCleanup(server.destroy)
        self.options = {
            "database": {
                "connection": databases.upgraded(databases.blank(None, server.url))
            }
        }
        self.begin(delivery_lease=2)
        processes = [self.spawn(seed, 40, outage=True) for seed in range(3)]
        for mark in (30, 80):
            programs.eventually(
                lambda mark=mark: len(self.acknowledged()) >= mark, seconds=120
            )
            server.crash()
            server.start()
        self.assertEqual([0] * 3, self.finish(processes))
        self.assertWhole()
