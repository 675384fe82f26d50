"""What runtimes send: to the adapters' programs, and to the agent's socket."""

import contextlib
import io
import json
import socket
import threading
from unittest import mock

from gbp_lite import adapter
from gbp_lite.agent import options, system
from gbp_lite.agent.containers.cni import Cni
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.agent.containers.docker import Docker
from gbp_lite.agent.containers.netavark import Netavark
from gbp_lite.agent.containers.run import Run
from gbp_lite.agent.containers.server import Server
from gbp_lite.core.agent_service import AgentService
from tests.fuzz.fuzzing import fuzz, watchdog
from tests.support import base

MAC, STORED = "02:00:00:00:00:01", "the target could be stored"
OPTIONS = {"group": "web", "project": "default"}
CNI = {
    "cniVersion": "1.1.0",
    "name": "net",
    **OPTIONS,
    "runtimeConfig": {
        "portMappings": [{"hostPort": 8080, "containerPort": 80, "protocol": "tcp"}],
        "mac": MAC,
    },
    "args": {"cni": {"ips": ["10.0.0.9/24"]}},
    "prevResult": {"interfaces": [{"name": "lo"}]},
    "cni.dev/valid-attachments": [{"containerID": "a", "ifname": "eth0"}],
}
VARIABLES = {
    "CNI_CONTAINERID": "a",
    "CNI_NETNS": "/run/netns/a",
    "CNI_IFNAME": "eth0",
    "CNI_ARGS": "IgnoreUnknown=1;K8S_POD_NAME=pod;IP=10.0.0.9",
}
MAPPING = {"host_ip": "", "host_port": 80, "container_port": 80, "range": 2}
NETAVARK = {
    "container_id": "a",
    "container_name": "box",
    "network": {"name": "net", "options": OPTIONS},
    "network_options": {"interface_name": "eth0", "static_ips": ["10.0.0.9"]},
    "port_mappings": [MAPPING | {"protocol": "tcp,udp"}],
}
_IDS = {"NetworkID": "n", "EndpointID": "e"}
_PORT = {"Proto": 6, "Port": 80, "HostIP": "", "HostPort": 80, "HostPortEnd": 80}
CALLS = {
    **{
        f"/cni/{command}": {"config": CNI, "variables": VARIABLES}
        for command in ("ADD", "DEL", "CHECK", "STATUS", "GC")
    },
    "/netavark/create": {"input": NETAVARK["network"]},
    "/netavark/setup": {"input": NETAVARK, "namespace": "/run/netns/a"},
    "/netavark/teardown": {"input": NETAVARK},
    "/NetworkDriver.CreateNetwork": {
        "NetworkID": "n",
        "IPv4Data": [{"Pool": "0.0.0.0/0"}],
        "Options": {"com.docker.network.generic": OPTIONS},
    },
    "/NetworkDriver.CreateEndpoint": _IDS
    | {"Interface": {"MacAddress": MAC}, "Options": {"name": "box", "ip": "10.0.0.9"}},
    "/NetworkDriver.Join": _IDS | {"SandboxKey": "/run/netns/a"},
    "/NetworkDriver.ProgramExternalConnectivity": _IDS
    | {"Options": {"com.docker.network.portmap": [_PORT]}},
    "/NetworkDriver.RevokeExternalConnectivity": _IDS,
    "/NetworkDriver.DeleteEndpoint": _IDS,
    "/NetworkDriver.DeleteNetwork": {"NetworkID": "other"},
    "/run/begin": {"id": "a", "name": "box", "namespace": "/run/netns/a", **OPTIONS},
    "/run/end": {"id": "a"},
}


class _WithoutHost(Containers):
    """A wish goes as far as the database. No link, port or namespace is touched."""

    def add(self, wish, attachment, *, is_podman=False):
        self.stored.delete([self.stored.create(wish, attachment)])
        raise system.HostError(STORED)


class AdaptersTest(base.PluginTestCase):
    def setUp(self):
        super().setUp()
        self.apply("policy_target_groups: {web: }")
        options.register(self.service.conf)
        nowhere = str(self.directory / "docker.sock")
        self.service.conf.set_override("docker_socket", nowhere, "agent")
        containers = _WithoutHost(AgentService(self.service), None)
        containers.stored.put_network("n", OPTIONS)
        routes = {}
        for face in (Cni, Netavark, Docker, Run):
            routes |= face(containers).routes
        server = Server(self.directory / adapter.SOCKET, routes)
        self.addCleanup(server.server_close)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.shutdown)

    def send(self, request):
        """The reply's body. Nothing may have crashed on the way."""
        with socket.socket(socket.AF_UNIX) as agent:
            agent.connect(str(self.directory / adapter.SOCKET))
            agent.sendall(request)
            agent.shutdown(socket.SHUT_WR)
            with agent.makefile("rb") as stream:
                answer = stream.read()
        self.assertNotIn("Traceback", self.log.output)
        return answer.partition(b"\r\n\r\n")[2]

    def call(self, route, body):
        return json.loads(self.send(_request(route, json.dumps(body)).encode()))

    def program(self, main, raw, arguments=(), variables=()):
        """What it prints, which is an error if and only if it fails."""
        with (
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(raw))),
            mock.patch("sys.argv", ["adapter", *arguments]),
            mock.patch.dict("os.environ", variables),
            contextlib.redirect_stdout(io.StringIO()) as out,
        ):
            status = main(str(self.directory))
        reply = json.loads(out.getvalue() or "{}")
        self.assertEqual(status, int("msg" in reply or "error" in reply), reply)
        self.assertNotIn("Traceback", self.log.output)
        self.assertNotIn("no agent answers", str(reply))
        return reply

    def cni(self, command, raw):
        variables = VARIABLES | {"CNI_COMMAND": command}
        return self.program(adapter.cni, raw, variables=variables)

    def netavark(self, arguments, raw):
        return self.program(lambda place: adapter.netavark(place, "1"), raw, arguments)

    def test_the_samples_are_sound(self):
        for route, body in CALLS.items():
            refusal = self.call(route, body).get("Err", STORED)
            self.assertIn(refusal, (STORED, "the container has no target any more"))

    @fuzz(200, 4000, batch=50)
    def test_calls(self, damage):
        route = damage.choice(list(CALLS))
        reply = self.call(route, damage.data(CALLS[route]))
        self.assertTrue(reply.get("Err", "").isprintable())

    @fuzz(100, 2000, batch=50)
    def test_bytes_on_the_socket(self, damage):
        route = damage.choice(list(CALLS))
        with contextlib.suppress(ConnectionError):
            self.send(damage.bytes(_request(route, json.dumps(CALLS[route]))))
        self.assertEqual({}, self.call("/NetworkDriver.Leave", {}))

    @fuzz(50, 1000, batch=50)
    def test_the_programs(self, damage):
        def damaged(sample):
            if damage.random() < 0.5:
                return damage.bytes(json.dumps(sample))
            return json.dumps(damage.data(sample)).encode()

        commands = ("ADD", "DEL", "CHECK", "STATUS", "GC", "VERSION")
        self.cni(damage.choice(commands), damaged(CNI))
        self.netavark([damage.choice(("setup", "teardown")), "/a"], damaged(NETAVARK))
        self.netavark(["create"], damaged(NETAVARK["network"]))

    def test_nesting_about_as_deep_as_python_can_read(self):
        for depth in (200, *range(900, 1000, 5), 100_000):
            nested = "[" * depth + "]" * depth
            text = json.dumps(NETAVARK["network"])[:-1] + f', "labels": {nested}}}'
            reply = self.netavark(["create"], text.encode())
            self.assertIn("nested deeper", reply["error"])

    def test_ranges_of_ports_are_counted_before_they_are_spelt_out(self):
        mappings = [MAPPING | {"range": 10_000, "protocol": "tcp,udp"}] * 1000
        body = CALLS["/netavark/setup"] | {
            "input": NETAVARK | {"port_mappings": mappings}
        }
        with watchdog():
            self.assertIn("10,000", self.call("/netavark/setup", body)["Err"])


def _request(route, body):
    return f"POST {route} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}"
