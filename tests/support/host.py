"""A base for tests that run a real agent, each inside namespaces of its own."""

import contextlib
import itertools
import json
import pathlib
import re
import socket
import subprocess
import sys
import threading
import time

from testtools import content

from gbp_lite.agent import layout, options, system
from gbp_lite.core.agent_service import AgentService
from gbp_lite.lab import probes, sandbox
from tests.support import base, programs

#: The bound on a wait for what should happen. Only a failing test waits that long.
PATIENCE_SECONDS = 30
OUTSIDE, OUTSIDE6 = "192.0.2.9", "2001:db8:9::9"
POLICY = """
external_segments:
  default:
    cidr: 203.0.113.0/24
    port_address_translation: true
    external_routes: [{destination: 0.0.0.0/0, nexthop: 203.0.113.1}]
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies: {default: {ip_version: 46, ip_pool: "10.0.0.0/16, fd00::/48"}}
policy_rule_sets:
  http: {allow: [tcp/80-90, udp/80]}
  out: {allow: any}
policy_target_groups:
  a: {consumes: [http, out], targets: [a1, a2]}
  b: {provides: [http], consumes: [out], targets: [b1]}
external_policies: {world: {provides: out, consumes: http}}
"""
ADDRESSES = {
    "a1": ("10.0.0.2", "fd00::2"),
    "a2": ("10.0.0.3", "fd00::3"),
    "b1": ("10.0.1.2", "fd00:0:0:1::2"),
    "outside": (OUTSIDE, OUTSIDE6),
}


def sandboxed(argv):
    for program in (*system.AGENT_PROGRAMS, "busybox"):
        programs.require(program)
    try:
        return sandbox.command(argv)
    except system.HostError as error:
        return programs.unavailable(str(error))


def netns(name):
    return name if isinstance(name, pathlib.Path) else system.NAMESPACES / name


def ip(name, *commands):
    with system.inside(netns(name)):
        return system.run("ip", "-batch", "-", text="\n".join(commands) + "\n")


def links(name=system.CURRENT_NAMESPACE):
    """What ``ip`` says of each link in a namespace, by name."""
    with system.inside(netns(name)):
        listed = json.loads(system.run("ip", "-json", "-details", "address"))
    return {link["ifname"]: link for link in listed}


def addresses(name):
    return {
        f"{address['local']}/{address['prefixlen']}"
        for link in links(name).values()
        for address in link["addr_info"]
    }


def nft(name, *arguments):
    with system.inside(netns(name)):
        return system.run("nft", *arguments)


class Connection:
    """A TCP connection, held open."""

    def __init__(self, test, client, server, port=80, version=0, via=None):
        address = ADDRESSES[server][version]
        with probes.open_socket(netns(server), "tcp", address, port) as listener:
            listener.listen()
            listener.settimeout(PATIENCE_SECONDS)
            self._client = probes.open_socket(
                netns(client), "tcp", ADDRESSES[client][version]
            )
            self._client.settimeout(PATIENCE_SECONDS)
            self._client.connect((via or address, port))
            self._server, (self.seen_from, *_) = listener.accept()
        test.addCleanup(self._client.close)
        test.addCleanup(self._server.close)

    @property
    def ends(self):
        return self._client, self._server

    def _carries(self, seconds):
        for sender, receiver in (
            (self._client, self._server),
            (self._server, self._client),
        ):
            receiver.settimeout(seconds)
            try:
                sender.send(b"x")
                yield receiver.recv(1) == b"x"
            except OSError:
                yield False

    def works(self):
        return all(self._carries(PATIENCE_SECONDS))

    def is_cut(self):
        return not any(self._carries(0.4))


class Streams:
    """Sends datagrams in both families, for as long as a block lasts.

    Each way is a client, a server and a UDP port. ``received`` has two counts for
    each, of IPv4 and IPv6.
    """

    def __init__(self, test, *ways):
        self._stack = contextlib.ExitStack()
        self._pairs = []
        for (client, server, port), version in itertools.product(ways, (0, 1)):
            source, destination = ADDRESSES[client][version], ADDRESSES[server][version]
            senders = [test.udp(client, source) for _ in range(20)]
            listener = self._stack.enter_context(test.udp(server, destination, port))
            listener.setblocking(False)
            # A busy kernel holds datagrams back, and then delivers them all at once.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
            senders = [self._stack.enter_context(sender) for sender in senders]
            self._pairs.append(
                (itertools.cycle(senders), (destination, port), listener)
            )
        self.sent, self.received = 0, [0] * len(self._pairs)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def _run(self):
        while not self._stop.wait(0.0001):
            self.sent += 1
            for senders, destination, _ in self._pairs:
                next(senders).sendto(b"x", destination)
            self._count()

    def _has_drained(self):
        self._count()
        return all(count in (0, self.sent) for count in self.received)

    def _count(self):
        for index, (_, _, listener) in enumerate(self._pairs):
            with contextlib.suppress(BlockingIOError):
                while listener.recv(1):
                    self.received[index] += 1

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        with self._stack:
            try:
                programs.eventually(lambda: self.sent > 100, "a hundred datagrams")
            finally:
                self._stop.set()
                self._thread.join()
            # If any stay away, the caller's comparison of the counts says so.
            with contextlib.suppress(AssertionError):
                programs.eventually(self._has_drained)
            # For any that should have been dropped, and were not.
            time.sleep(0.1)
            self._count()


class SandboxTestCase(base.PluginTestCase):
    """Outside the sandbox, a test only runs itself inside one."""

    def setUp(self):
        if sandbox.is_inside():
            super().setUp()
        else:
            base.TestCase.setUp(self)
            setattr(self, self._testMethodName, self._run_in_sandbox)

    def _run_in_sandbox(self):
        argv = sandboxed(
            [sys.executable, "-W", "ignore", "-m", "unittest", "-v", self.id()]
        )
        done = subprocess.run(
            argv, cwd=base.ROOT, capture_output=True, text=True, timeout=240
        )
        if done.returncode:
            self.fail(done.stderr[-8000:])
        if skipped := re.search(r"skipped '(.*)'", done.stderr):
            self.skipTest(skipped[1])
        self.assertIn("Ran 1 test", done.stderr)


class HostTestCase(SandboxTestCase):
    """An agent, with a policy, an outside, and some targets attached."""

    options = {
        "agent": {
            "external_bridges": "default:br-ex",
            "full_pass_seconds": 3600,
            "wait_seconds": 30,
        }
    }
    policy = POLICY
    attached = ("a1", "a2", "b1")
    agent = None

    def setUp(self):
        super().setUp()
        if not sandbox.is_inside():
            return
        self.layout = layout.Layout("/run/gbp-lite")
        self.agent_log = self.directory / "agent.log"
        self.addOnException(
            lambda _: self.addDetail(
                "agent", content.text_content(self.agent_log.read_text()[-3000:])
            )
        )
        self.agent_log.touch()
        self.set_up_outside()
        self.apply(self.policy)
        self.set_up_agent()

    def set_up_outside(self):
        system.batch(
            [
                "link add name br-ex up type bridge",
                "netns add outside",
                "link add name wan master br-ex up type veth peer name eth0 netns "
                "outside",
            ]
        )
        ip(
            "outside",
            "link set lo up",
            "link set eth0 up",
            "address add 203.0.113.1/24 dev eth0",
            f"address add {OUTSIDE} dev eth0",
        )

    def set_up_agent(self):
        self.start_agent()
        for name in self.attached:
            self.attach(name)

    def start_agent(self, prelude="", *, wait=True, **settings):
        """``prelude`` is Python to run in the agent's process first."""
        more = self.write(
            "[agent]\n"
            + "".join(f"{key} = {value}\n" for key, value in settings.items()),
            "agent.ini",
        )
        program = (
            f"{prelude}\nimport sys; from gbp_lite.cli.main import main; "
            "sys.exit(main())"
        )
        files = ["--config-file", self.fixture.config_file, "--config-file", more]
        with open(self.agent_log, "w") as log:
            self.agent = subprocess.Popen(
                [sys.executable, "-c", program, *files, "--debug", "agent"], stderr=log
            )
        self.addCleanup(self.agent.kill)
        if wait:
            self.settle()

    def cli(self, *argv, status=0):
        """Once the agent has ended, a change must say that it is only stored."""
        has_ended = self.agent and self.agent.poll() is not None
        if status == 0 and has_ended and argv[0] in ("apply", "set", "delete"):
            result = super().cli(*argv, status=1)
            self.assertIn("stored but not enforced", result.err)
            return result
        return super().cli(*argv, status=status)

    def deeds(self):
        """What the agent has logged doing, as pairs of an L3 policy and a line."""
        log = self.agent_log.read_text()
        return re.findall(r"journal \[.*?\] L3 policy '(.*?)': (.*)", log)

    def stop_agent(self):
        self.agent.terminate()
        self.assertEqual(0, self.agent.wait(30))

    def errors(self):
        options.register(self.service.conf)
        return AgentService(self.service).wait_for_agent("default")

    def settle(self):
        self.assertEqual([], self.errors())

    def set(self, *argv):
        self.cli("set", *argv, "--project", "default")
        self.settle()

    def attach(self, target, *flags, name=None, project="default"):
        system.run("ip", "netns", "add", name or target)
        self.cli(
            "attach", target, "--netns", name or target, "--project", project, *flags
        )

    @property
    def router(self):
        return self.layout.namespace(
            self.one("l3_policy", name="default", project_id="default")["id"]
        )

    def outcome(
        self,
        client,
        server,
        port=80,
        protocol="tcp",
        version=0,
        source=None,
        to=None,
        seconds=0.4,
    ):
        probe = probes.Probe(
            netns(client),
            source or ADDRESSES[client][version],
            to or ADDRESSES[server][version],
            protocol,
            port if protocol != "icmp" else 0,
            netns(server),
            ADDRESSES[server][version],
        )
        return probes.send([probe], seconds)[probe]

    def assertPasses(self, *args, **kwargs):
        self.assertEqual(
            "passed",
            self.outcome(*args, **kwargs, seconds=PATIENCE_SECONDS),
            (args, kwargs),
        )

    def assertBlocked(self, *args, **kwargs):
        self.assertEqual("blocked", self.outcome(*args, **kwargs), (args, kwargs))

    @contextlib.contextmanager
    def udp(self, name, address, port=0):
        with probes.open_socket(netns(name), "udp", address, port) as made:
            made.settimeout(PATIENCE_SECONDS)
            yield made

    def raw(self, name, interface="eth0"):
        with system.inside(netns(name)):
            made = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.addCleanup(made.close)
        made.bind((interface, 0))
        return made


def dnsmasqs():
    """The pid of each running dnsmasq of the sandbox, without its script helper."""
    found = {}
    for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            pid, name, state, parent = path.read_text().split()[:4]
            if name == "(dnsmasq)" and state != "Z":
                found[int(pid)] = int(parent)
    return sorted(pid for pid, parent in found.items() if parent not in found)
