"""A server that is frozen, and a holder of the write lock that is."""

import concurrent.futures
import contextlib
import signal
import subprocess
import sys

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.core import config
from gbp_lite.db import engine, tables, watchdog
from tests.support import base, databases

load_tests = base.load_tests

# Takes the lock and changes nothing, as `plan` may. It commits when told to.
HOLDER = """
import sys
from gbp_lite.core import config
from gbp_lite.db import engine, watchdog
watchdog.SILENCE_SECONDS = int(sys.argv[2])
with engine.Database(config.load([]), sys.argv[1]).write():
    print("holding", flush=True)
    input()
"""


def hold_the_lock(test, url, silence, *prefix):
    holder = subprocess.Popen(
        [*prefix, sys.executable, "-c", HOLDER, url, str(silence)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    test.addCleanup(holder.wait)
    test.addCleanup(holder.kill)
    test.assertEqual("holding\n", holder.stdout.readline())
    return holder


def open_database(test, url, lock_timeout):
    conf = config.load([])
    conf.set_override("lock_timeout", lock_timeout, "group_policy")
    database = engine.Database(conf, url)
    test.addCleanup(database.close)
    return database


def write(database):
    with database.write() as transaction:
        transaction.execute(tables.STATE.update().values(trimmed_to=0))


class WatchdogTestCase(base.TestCase):
    def setUp(self):
        super().setUp()
        self.server = databases.own_server(self.database)
        self.url = databases.upgraded(databases.blank(self.database, self.server.url))


class FrozenServerTest(WatchdogTestCase):
    # tests.rest.test_stalls freezes PostgreSQL in every run.
    scenarios = base.size(
        [("mariadb", {"database": "mariadb"})], databases.SERVER_SCENARIOS
    )

    def test_no_call_waits_for_ever_on_a_frozen_server(self):
        self.patch(watchdog, "GREETING_SECONDS", 2)
        idle, busy = (open_database(self, self.url, 0.5) for _ in range(2))
        raw = idle.engine.raw_connection()
        self.addCleanup(raw.invalidate)
        write(idle)

        def ask_directly():
            with idle.time_limit(raw.dbapi_connection):
                raw.cursor().execute("SELECT 1")

        ini = self.write(f"[database]\nconnection = {self.url}\n", "a.ini")
        self.patch(watchdog, "ANSWER_SECONDS", 1.5)
        with contextlib.ExitStack() as stack:
            reading = stack.enter_context(busy.read())
            writing = stack.enter_context(contextlib.ExitStack())
            writing.enter_context(busy.write())
            pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor())
            stack.enter_context(self.server.frozen())
            calls = {
                pool.submit(write, idle): "does not answer",
                pool.submit(reading.rows, sa.select(1)): "does not answer",
                pool.submit(writing.close): "does not answer; this was during COMMIT",
            }
            direct = pool.submit(ask_directly)
            said = self.command("--config-file", ini, "list", "ports", status=1).err
            self.assertIn(": the server does not answer\n", said)
            for call, words in calls.items():
                error = self.refused(exceptions.DatabaseError, words, call.result, 30)
                self.assertNotIsInstance(error, engine.Interrupted)
            self.assertIsInstance(
                direct.exception(30), idle.engine.dialect.loaded_dbapi.OperationalError
            )
        self.patch(watchdog, "ANSWER_SECONDS", 30)
        for database in (idle, busy):
            with database.read() as transaction:
                self.assertEqual(0, transaction.revision)


class FrozenHolderTest(WatchdogTestCase):
    scenarios = databases.SERVER_SCENARIOS

    def test_a_busy_holder_keeps_the_lock_and_a_frozen_one_loses_it(self):
        silence = base.size(2, watchdog.SILENCE_SECONDS)
        self.patch(watchdog, "SILENCE_SECONDS", silence)
        holder = hold_the_lock(self, self.url, silence)
        impatient = open_database(self, self.url, 1.5 * silence)
        with impatient.read() as reading:
            self.refused(exceptions.DatabaseBusy, "another writer", write, impatient)
            self.assertEqual(1, reading.scalar(sa.select(1)))
        holder.send_signal(signal.SIGSTOP)
        write(open_database(self, self.url, silence + 15))
        holder.send_signal(signal.SIGCONT)
        _, said = holder.communicate("\n", timeout=60)
        self.assertIn("gbp_lite.exceptions.DatabaseError", said.splitlines()[-1])
