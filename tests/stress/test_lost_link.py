"""The host that holds the write lock drops off the network."""

from gbp_lite.agent import system
from gbp_lite.db import watchdog
from tests.db import test_watchdog
from tests.support import base, databases, host


class LostLinkTest(host.SandboxTestCase):
    def setUp(self):
        if not base.size(quick=False, full=True):
            self.skipTest("it takes minutes; tests.db.test_watchdog has a quick one")
        super().setUp()

    def lose_the_link(self, kind):
        for command in (
            "netns add far",
            "link add near type veth peer far netns far",
            "address add 192.0.2.1/24 dev near",
            "link set near up",
            "-n far address add 192.0.2.2/24 dev far",
            "-n far link set far up",
        ):
            system.run("ip", *command.split())
        server = kind(address="192.0.2.1")
        self.addCleanup(server.destroy)
        url = databases.upgraded(databases.blank(None, server.url))
        far = [system.path_of("ip"), "netns", "exec", "far"]
        holder = test_watchdog.hold_the_lock(self, url, watchdog.SILENCE_SECONDS, *far)
        host.ip("far", "link set far down")
        # The wait for the lock is the limit: a minute.
        test_watchdog.write(test_watchdog.open_database(self, url, 60))
        _, said = holder.communicate("\n", timeout=120)
        self.assertIn("gbp_lite.exceptions.DatabaseError", said.splitlines()[-1])

    def test_mariadb(self):
        self.lose_the_link(databases.MariaDB)

    def test_postgresql(self):
        self.lose_the_link(databases.PostgreSQL)
