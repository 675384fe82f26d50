"""What the driver says and does when a server is slow, gone or the wrong one."""

import contextlib
import socket
import types

from gbp_lite import exceptions
from gbp_lite.drivers.ovn_mapping import operations, ovsdb
from gbp_lite.drivers.ovn_mapping.operations import Key
from tests.drivers.ovn_mapping.central import Central, Cluster
from tests.support import base, programs

READ = operations.select("NB_Global", [], ["nb_cfg"])
ABSENT = Key("Address_Set", "00000000-0000-4000-8000-000000000000")
# The server holds this back for a minute, and attends to other requests meanwhile.
ENDLESS = operations.require(ABSENT) | {"timeout": 60_000}


class ConnectionTest(base.TestCase):
    def session(self, *remotes, **given):
        options = {"timeout": 5, "inactivity_probe": None, "nb_private_key": None}
        options |= {"nb_connection": remotes, **given}
        session = ovsdb.Session(ovsdb.Servers(types.SimpleNamespace(**options)))
        self.addCleanup(session.close)
        return session

    def trouble(self, session, operation=READ):
        return str(
            self.refused(exceptions.RetryLater, "", session.transact, [operation])
        )

    def test_a_server_that_answers_probes_is_not_called_silent(self):
        central = self.useFixture(Central())
        remote = central.options["nb_connection"]
        self.assertEqual(
            f"OVN cannot be used at {remote} "
            "(it answers, but has not finished a request in 0.6 s)",
            self.trouble(self.session(remote, timeout=0.6), ENDLESS),
        )
        unprobed = self.session(remote, timeout=0.2, inactivity_probe=0)
        self.assertIn("OVN does not answer", self.trouble(unprobed, ENDLESS))

    def test_the_probe_gives_up_a_frozen_server_before_the_timeout(self):
        central = self.useFixture(Central())
        remote = central.options["nb_connection"]
        session = self.session(remote, timeout=600, inactivity_probe=0.1)
        central.freeze()
        self.assertEqual(
            f"OVN does not answer at {remote} (silent for 0.2 s)", self.trouble(session)
        )

    def test_a_connection_that_the_server_dropped_is_made_again(self):
        central = self.useFixture(Central())
        session = self.session(central.options["nb_connection"])
        session.transact([READ])
        central.stop()
        central.start()
        self.assertEqual([{"rows": [{"nb_cfg": 0}]}], session.transact([READ]))

    def test_the_servers_own_probe_is_answered(self):
        port = programs.free_port()
        listed = "--remote=db:OVN_Northbound,NB_Global,connections"
        central = self.useFixture(Central(remote=[listed]))
        central.nbctl(
            "--inactivity-probe=1000", "set-connection", f"ptcp:{port}:127.0.0.1"
        )

        def is_listening():
            with contextlib.closing(socket.socket()) as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        programs.eventually(is_listening)
        session = self.session(f"tcp:127.0.0.1:{port}", inactivity_probe=0)
        # Unanswered, the server would hang up after two seconds.
        slow = ENDLESS | {"timeout": 2500}
        self.assertRaises(ovsdb.ConditionFailed, session.transact, [slow])

    def test_other_faults_are_named(self):
        central = self.useFixture(Central(northd=True))
        self.assertIn(
            f"OVN does not answer at unix:{self.directory}/absent (No such file",
            self.trouble(self.session(f"unix:{self.directory}/absent")),
        )
        self.assertEqual(
            f"OVN cannot be used at unix:{central.home}/sb.sock "
            "(it has no database OVN_Northbound)",
            self.trouble(self.session(f"unix:{central.home}/sb.sock")),
        )
        session = self.session(central.options["nb_connection"])
        wrong = operations.insert(ABSENT, {"colour": "red"})
        self.refused(ovsdb.TransactionError, "colour", session.transact, [wrong])

    def test_a_certificate_that_is_not_trusted(self):
        certificate, key = programs.certificate(self.directory)
        (self.directory / "other").mkdir()
        other, _ = programs.certificate(self.directory / "other")
        port = programs.free_port()
        files = ["-p", key, "-c", certificate, "-C", certificate]
        self.useFixture(Central(remote=[f"--remote=pssl:{port}:127.0.0.1", *files]))
        session = self.session(
            f"ssl:127.0.0.1:{port}",
            nb_private_key=key,
            nb_certificate=certificate,
            nb_ca_cert=other,
        )
        self.assertEqual(
            f"OVN cannot be used at ssl:127.0.0.1:{port} (the TLS handshake failed)",
            self.trouble(session),
        )

    def test_a_follower_serves_only_as_the_one_address(self):
        cluster = self.useFixture(Cluster())
        leader, *followers = cluster.options["nb_connection"].split(",")
        self.assertIn(
            "(it is not the leader)", self.trouble(self.session(*followers, timeout=1))
        )
        for number, remotes in enumerate(([*followers, leader], followers[:1])):
            key = Key("Address_Set", ABSENT.uuid[:-1] + str(number))
            insert = operations.insert(key, {"name": f"set{number}"})
            self.session(*remotes).transact([insert])
        self.assertCountEqual(["set0", "set1"], cluster.column("Address_Set", "name"))
