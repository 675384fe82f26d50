"""``serve`` with clients that stall, and a database that stalls or is replaced."""

import concurrent.futures
import contextlib
import pathlib
import socket
import sqlite3
import ssl
import threading
import urllib.parse

import requests
from falcon import testing as falcon_testing

from gbp_lite.rest import gate, worker
from tests.rest import test_server
from tests.support import api, base, databases, programs

load_tests = base.load_tests

# The command, with its time limit in a file, and little room for unread answers.
# It hangs up on nobody while the file "spare" exists.
ADJUSTABLE = """
import pathlib, socket, sys
from gbp_lite.cli import main
from gbp_lite.rest import worker

def handle(self, conn, handle=worker.Worker.handle):
    worker.CLIENT_SECONDS = int(pathlib.Path("seconds").read_text())
    conn.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    return handle(self, conn)

def hang_up(conn, hang_up=worker._hang_up):
    return not pathlib.Path("spare").exists() and hang_up(conn)

worker.Worker.handle = handle
worker._hang_up = hang_up
worker._STOPPING_SECONDS = 1
sys.exit(main.main(sys.argv[1:]))
"""
MATRIX = "/v2.0/grouppolicy/matrix?project_id=default"


class SlowClientTest(test_server.ServerTestCase):
    scenarios = [("tls", {"tls": True}), *base.size([], [("plain", {"tls": False})])]

    def setUp(self):
        super().setUp()
        options, verify = {"workers": 1}, True
        if self.tls:
            certificate, key = programs.certificate(self.directory)
            options |= {"tls_cert_file": certificate, "tls_key_file": key}
            self.context = ssl.create_default_context(cafile=certificate)
            verify = str(certificate)
        self.start(api=options)
        self.apply(base.mesh(25))
        self.write("600", "seconds")
        self.served = api.Served(
            self, self.fixture.config_file, program=("-c", ADJUSTABLE)
        )
        self.port = urllib.parse.urlsplit(self.served.url).port
        self.client = self.session(self.served, verify=verify)

    def send(self, text, *, raw=False):
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.settimeout(60)
        connection.connect(("127.0.0.1", self.port))
        if self.tls and not raw:
            connection = self.context.wrap_socket(
                connection, server_hostname="127.0.0.1"
            )
        self.addCleanup(connection.close)
        connection.sendall(text.encode())
        return connection

    def head(self, line, *more):
        token = f"X-Auth-Token: {self.client.headers['X-Auth-Token']}"
        headers = ("Host: x", token, "Content-Type: application/json", *more)
        return "\r\n".join((f"{line} HTTP/1.1", *headers, "", ""))

    def stall(self, each, deaf):
        """Connections that stop at every stage. The last ``deaf`` do not read."""
        post = "POST /v2.0/routers"
        stalled = []
        for _ in range(each):
            stalled += [
                self.send("", raw=True),
                self.send("\x16\x03\x01" if self.tls else "G", raw=True),
                self.send("GET / HTTP/1.1\r\nHost"),
                # What has come would be a whole body.
                self.send(self.head(post, "Content-Length: 99") + '{"router": {}}'),
                self.send(self.head(post, "Transfer-Encoding: chunked") + "9\r\n{"),
            ]
        for _ in range(deaf):
            stalled.append(self.send(self.head(f"GET {MATRIX}")))
            self.assertEqual(b"HTTP/1.1 200", stalled[-1].recv(12))
        return stalled

    def still_open(self, connections):
        """How many of them the server's end has kept."""
        ends = {
            (f"0100007F:{self.port:04X}", f"0100007F:{port:04X}", "01")
            for _, port in (connection.getsockname() for connection in connections)
        }
        lines = pathlib.Path("/proc/net/tcp").read_text().splitlines()
        return len(ends & {tuple(line.split()[1:4]) for line in lines})

    def get(self, path):
        answer = self.client.get(self.served.url + path, timeout=30)
        self.assertEqual(200, answer.status_code)
        return answer

    def test_they_delay_nobody_and_are_dropped(self):
        patient = self.stall(each=40, deaf=gate.MOST_RUNNING + 1)
        # These have had their answer, but do not hang up.
        for _ in range(30):
            done = self.send(self.head("GET /", "Connection: close"))
            self.assertEqual(b"HTTP/1.1 200", done.recv(12))
        matrix = self.get(MATRIX)
        self.assertEqual("chunked", matrix.headers["Transfer-Encoding"])
        self.assertIn("g24", str(matrix.json()["matrix"]))
        self.assertEqual(len(patient), self.still_open(patient))
        for deaf in patient[200:]:
            deaf.close()

        self.write(str(base.size(2, worker.CLIENT_SECONDS)), "seconds")
        # On a loaded machine, a handshake alone may take that long.
        spare = pathlib.Path(self.write("", "spare"))
        dropped = self.stall(each=2, deaf=1)
        spare.unlink()
        programs.eventually(lambda: not self.still_open(dropped), "the drop", 60)
        self.assertEqual([], self.list("router", name=""))

        self.assertEqual(200, self.still_open(patient[:200]))
        self.assertEqual(0, self.served.stop())
        self.assertNotIn("Traceback", self.served.log.read_text())


class GateTest(base.TestCase):
    def test_a_full_queue_refuses_more_but_not_a_health_check(self):
        self.patch(gate, "MOST_RUNNING", 2)
        self.patch(gate, "MOST_WAITING", 3)
        entered, release = [], threading.Event()

        def application(environ, start_response):
            if environ["PATH_INFO"] == "/v2.0/ports":
                entered.append(environ)
                release.wait(60)
            start_response("200 OK", [("Content-Type", "text/plain")])
            return []

        client = falcon_testing.TestClient(gate.Gate(application, 9, lambda: True))
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            calls = [pool.submit(client.simulate_get, "/v2.0/ports") for _ in range(6)]
            refusal = next(concurrent.futures.as_completed(calls)).result()
            programs.eventually(lambda: len(entered) == 2)
            health = client.simulate_get("/healthcheck")
            release.set()
        self.assertEqual("HTTPServiceUnavailable", refusal.json["NeutronError"]["type"])
        self.assertEqual(200, health.status_code)
        statuses = sorted(call.result().status_code for call in calls)
        self.assertEqual([200] * 5 + [503], statuses)


class FrozenDatabaseTest(test_server.ServerTestCase):
    scenarios = base.size(
        [("postgresql", {"database": "postgresql"})], databases.SERVER_SCENARIOS
    )

    def test_the_health_check_answers_while_requests_pile_up(self):
        server = databases.own_server(self.database)
        url = databases.upgraded(databases.blank(self.database, server.url))
        self.restart(database={"connection": url}, api={"workers": 1})
        served = self.serve()
        session = self.session(served)

        def status(path):
            with requests.Session() as own:
                own.trust_env, own.headers = False, session.headers
                return own.get(served.url + path, timeout=60).status_code

        programs.eventually(lambda: status("/healthcheck") == 200)
        with concurrent.futures.ThreadPoolExecutor(40) as pool, server.frozen():
            piled_up = [pool.submit(status, "/v2.0/ports") for _ in range(40)]
            self.assertEqual(200, status("/"))
            self.assertEqual(503, status("/healthcheck"))
            self.assertFalse(all(request.done() for request in piled_up))
        self.assertLessEqual({request.result() for request in piled_up}, {200, 503})
        programs.eventually(lambda: status("/healthcheck") == 200)
        self.assertEqual(200, status("/v2.0/ports"))


class RestoreTest(test_server.ServerTestCase):
    def test_every_worker_follows_the_file(self):
        path = pathlib.Path(self.service.database.path)
        self.create("router", "kept")
        with (
            contextlib.closing(sqlite3.connect(path)) as source,
            contextlib.closing(sqlite3.connect(self.directory / "backup")) as backup,
        ):
            source.backup(backup)
        served = self.serve()
        session = self.session(served)
        # So that the requests are spread over the workers.
        session.headers["Connection"] = "close"
        routers = f"{served.url}/v2.0/routers"

        def create(name):
            return session.post(routers, json={"router": {"name": name}}).status_code

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            self.assertEqual({201}, set(pool.map(create, ["lost"] * 16)))
            path.unlink()
            self.assertEqual({503}, set(pool.map(create, ["refused"] * 16)))
            self.assertEqual(503, session.get(f"{served.url}/healthcheck").status_code)
            self.assertFalse(path.exists())
            (self.directory / "backup").replace(path)
            self.assertEqual({201}, set(pool.map(create, ["new"] * 16)))
        self.assertEqual(0, served.stop())
        self.assertEqual(
            ["kept", *["new"] * 16],
            sorted(router["name"] for router in self.list("router")),
        )
        self.assertEqual([], self.plugin.audit())
