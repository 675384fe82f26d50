"""What the measurements of the agent share. They run in private namespaces."""

import contextlib
import json
import os
import pathlib
import socket
import struct
import subprocess
import sys
import time

from benchmarks import common
from gbp_lite import Plugin, RequestContext
from gbp_lite.agent import layout, options, system
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.core.agent_service import AgentService
from gbp_lite.lab import probes, sandbox

ADMIN = RequestContext(project_id="default", is_admin=True)
LAYOUT = layout.Layout("/run/gbp-lite")


def sandboxed(module, *argv):
    """What a module prints as JSON, when it is run in a sandbox."""
    argv = sandbox.command([sys.executable, "-m", module, *map(str, argv)])
    return json.loads(subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout)


def shaped(shape, groups):
    """In a chain each group consumes from the next, and in a mesh from all."""
    policy = common.chain(groups)
    policy["policy_rule_sets"]["s1"] = {"allow": ["udp/1", "tcp/5201"]}
    if shape == "mesh":
        for group in policy["policy_target_groups"].values():
            for side in ("provides", "consumes"):
                if group[side] != "s1":
                    group[side] = [group[side], "s1"]
    return policy


class Host:
    """A database with a policy in it, and an agent."""

    def __init__(self, directory, name, policy):
        settings = "[agent]\nexternal_bridges = default:br-ex\nwait_seconds = 900\n"
        self.config = common.write_config(directory, name, settings)
        file = common.write_json(directory, name, policy)
        common.run(common.gbp_lite(self.config, "apply", file))
        self.plugin = Plugin.from_config_files([self.config])
        options.register(self.plugin._service.conf)
        self.service = AgentService(self.plugin._service)
        self.agent = None

    def start(self, **settings):
        """Returns the seconds until it has caught up."""
        self.stop()
        more = {f"OS_AGENT__{key.upper()}": str(settings[key]) for key in settings}
        with open(self.config.with_suffix(".log"), "a") as log:
            self.agent = subprocess.Popen(
                common.gbp_lite(self.config, "agent"), stderr=log, env=os.environ | more
            )
        return common.timed(self.settle)

    def stop(self):
        if self.agent:
            self.agent.terminate()
            self.agent.wait()

    def settle(self):
        if errors := self.service.wait_for_agent():
            raise RuntimeError(errors)

    def find(self, kind, name):
        (found,) = self.plugin.list(ADMIN, kind, {"name": name})
        return found

    @property
    def router(self):
        return LAYOUT.namespace(self.find("l3_policy", "default")["id"])

    def attach(self, name):
        """Returns the target's address, and the seconds that attaching took."""
        system.run("ip", "netns", "add", name)
        id = self.find("policy_target", name)["id"]
        start = time.perf_counter()
        plug = RouterPlug(self.service, id)
        plug.attach(Workload(system.NAMESPACES / name))
        return plug.target.ip_addresses[0], time.perf_counter() - start

    def attach_the_rest(self):
        """Give each unplugged target a link, whose other end nobody uses."""
        system.run("ip", "netns", "add", "crowd")
        targets = self.plugin.list(ADMIN, "policy_target", {}, ["port_id"])
        filters = {"plugged": [False], "id": [target["port_id"] for target in targets]}
        ports = self.plugin.list(ADMIN, "port", filters, ["id"])
        for start in range(0, len(ports), 500):
            system.batch(
                [
                    f"link add name {name} netns {self.router.name} type veth peer "
                    f"name {name} netns crowd"
                    for port in ports[start : start + 500]
                    for name in [layout.link(layout.PORT, port["id"])]
                ]
            )
            self.settle()
        self.settle()
        assert ports and not self.plugin.list(ADMIN, "port", filters, ["id"])

    def _pids(self):
        named = pathlib.Path("/proc").glob("[0-9]*/comm")
        return [
            str(self.agent.pid),
            *(path.parent.name for path in named if path.read_text() == "dnsmasq\n"),
        ]

    def cpu_seconds(self):
        """Those of the agent with the programs that it has run, and its dnsmasqs'."""
        seconds = []
        for pid in self._pids():
            fields = pathlib.Path("/proc", pid, "stat").read_text().split()
            seconds.append(sum(map(int, fields[13:17])) / os.sysconf("SC_CLK_TCK"))
        return seconds[0], sum(seconds[1:])

    def idle_percent(self, seconds=60):
        before = sum(self.cpu_seconds())
        time.sleep(seconds)
        return 100 * (sum(self.cpu_seconds()) - before) / seconds

    def peak_megabytes(self):
        """The sum of the peak resident sizes of the agent and its dnsmasqs."""
        kilobytes = 0
        for pid in self._pids():
            status = pathlib.Path("/proc", pid, "status").read_text()
            kilobytes += int(status.partition("VmHWM:")[2].partition("kB")[0] or 0)
        return kilobytes / 1024


def _until(attempt):
    start = time.perf_counter()
    while time.perf_counter() < start + 20:
        with contextlib.suppress(OSError):
            if attempt():
                return time.perf_counter() - start
    raise TimeoutError("the change never took effect")


def until_seen(client, server, port, seen_from=None):
    """Seconds until a datagram arrives. Each end is a namespace and an address."""
    (sender, source), (receiver, destination) = client, server
    with (
        probes.open_socket(
            system.NAMESPACES / receiver, "udp", destination, port
        ) as ear,
        probes.open_socket(system.NAMESPACES / sender, "udp", source) as mouth,
    ):
        ear.settimeout(0.002)

        def attempt():
            mouth.sendto(b"x", (destination, port))
            return ear.recvfrom(1)[1][0] == (seen_from or source)

        return _until(attempt)


def until_resolved(client, gateway, name):
    """Seconds until the gateway has an address for a name."""
    query = struct.pack("!6HB", 1, 0x100, 1, 0, 0, 0, len(name))
    query += name.encode() + struct.pack("!BHH", 0, 1, 1)
    with system.inside(system.NAMESPACES / client):
        asker = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    asker.settimeout(1)

    def attempt():
        time.sleep(0.002)
        asker.sendto(query, (gateway, 53))
        return asker.recv(512)[7] > 0

    with asker:
        return _until(attempt)
