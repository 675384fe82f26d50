"""The two backends: how each is set up, and the damage that can be done to it."""

import contextlib
import os
import pathlib
import signal

from gbp_lite.agent import layout, system
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.core import config
from gbp_lite.core.agent_service import AgentService
from gbp_lite.lab import ovn, world
from tests.drivers.ovn_mapping.wire import CENTRAL
from tests.stress.chaos import changes, processes
from tests.support import programs

_BRIDGE = world.bridge(0)
_BRIDGES = ",".join(f"{segment}:{_BRIDGE}" for segment in changes.SEGMENTS)
_CHECK_SECONDS = 0.5
_OVN = "gbp_lite.drivers.ovn_mapping"


class Backend:
    """``options`` is for every process. ``running`` yields a function that attaches."""

    #: The command that keeps the backend in step.
    daemon = ()
    #: Methods in which a new daemon may be halted, each with about how often it
    #: calls that before it has dealt with a change or two.
    daemon_calls = ()
    #: The same for a command that changes the policy.
    writer_calls = ()
    #: The backend's own processes, by name.
    servers = {}

    def __init__(self):
        system.batch([f"link add name {_BRIDGE} up type bridge mcast_snooping 0"])
        self.options = {
            "group_policy": {
                "delivery_lease": 1,
                "lock_timeout": 2,
                "audit_interval": _CHECK_SECONDS,
            },
            "agent": {"wait_seconds": 30},
        }


class Agent(Backend):
    daemon = ("agent",)
    daemon_calls = (
        ("gbp_lite.agent.kernel.netlink:Netlink._send", 12),
        ("gbp_lite.agent.reporter:Reporter._say", 3),
    )
    # No driver takes changes after the commit, so a writer can only hold the lock.
    writer_calls = (("gbp_lite.db.engine:Database._commit", 1),)
    damage = (
        "nft flush ruleset",
        "nft delete table inet gbp",
        "nft delete table bridge gbp",
        "nft insert rule inet gbp gate accept",
        "nft flush chain inet gbp outward",
        "nft flush chain inet gbp inward",
        "nft flush map inet gbp inner4",
        "ip route flush table main",
        "ip -6 route flush table main",
        "ip address flush scope global",
        "ip neighbour flush nud permanent",
        "ip rule flush",
        "ip link delete {bridge}",
        "busybox sysctl -w net.ipv4.ip_forward=0",
    )

    def __init__(self):
        super().__init__()
        self.options["agent"] |= {
            "external_bridges": _BRIDGES,
            "full_pass_seconds": _CHECK_SECONDS,
        }

    @contextlib.contextmanager
    def running(self, test):
        place = layout.Layout(test.service.conf.agent.state_dir)
        self._router = place.namespace(test.one("l3_policy")["id"])
        self._bridge = layout.link(layout.BRIDGE, test.one("port", name="if_b")["id"])
        service = AgentService(test.service)
        yield lambda id, workload: RouterPlug(service, id).attach(workload)

    def do(self, damage):
        with system.inside(self._router):
            system.run(*damage.format(bridge=self._bridge).split())


class Ovn(Backend):
    daemon = ("sync", "--watch")
    daemon_calls = (
        (f"{_OVN}.ovsdb:Session.transact", 30),
        (f"{_OVN}.northbound:Northbound.write", 3),
    )
    writer_calls = (
        (f"{_OVN}.fence:Fence.transact", 4),
        (f"{_OVN}.northbound:Northbound.write", 1),
    )
    #: A table and what is done to each row of it.
    damage = (
        "Port_Group clear acls",
        "Port_Group clear ports",
        "Port_Group destroy",
        "ACL set action=allow-related",
        "ACL set action=drop",
        "Address_Set clear addresses",
        "NAT set external_ip=203.0.113.77",
        "Logical_Router clear nat",
        "Logical_Router clear static_routes",
        "Logical_Router set enabled=false",
        "Logical_Router destroy",
        "Logical_Switch destroy",
        "Logical_Switch_Port clear port_security",
        "Logical_Switch_Port set enabled=true",
    )

    def __init__(self):
        super().__init__()
        world.DIRECTORY.mkdir()
        for (section, name), value in ovn.prepare(config.load([])).items():
            self.options.setdefault(section, {})[name] = value
        self.options["ovn_mapping"] |= {
            "physical_networks": _BRIDGES,
            "timeout": 2,
            "catch_up_timeout": 2,
        }
        self.servers = {
            "OVN's northbound server": Northbound(),
            "ovn-northd": Daemon(CENTRAL / "northd.pid"),
            "ovn-controller": Daemon(world.DIRECTORY / "chassis2/controller.pid"),
        }

    @contextlib.contextmanager
    def running(self, test):
        # The lab would give each segment a bridge of its own.
        with ovn.running(test.service, {"masked": _BRIDGE}) as attach:
            test.service.conf.clear_override("physical_networks", "ovn_mapping")
            yield attach

    def do(self, damage):
        table, verb, *rest = damage.split()
        rows = _nbctl("--bare", "--columns=_uuid", "list", table).split()
        _nbctl(*(word for row in rows for word in ("--", verb, table, row, *rest)))


def _nbctl(*words):
    return system.run(
        "ovn-nbctl", f"--db=unix:{CENTRAL}/nb.sock", "--timeout=2", *words
    )


class Daemon:
    """One of the lab's, which can be frozen as a database server can."""

    def __init__(self, pid_file):
        self._pid_file = pid_file

    @property
    def _pid(self):
        return int(self._pid_file.read_text())

    @contextlib.contextmanager
    def frozen(self):
        os.kill(self._pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._pid, signal.SIGCONT)


class Northbound(Daemon):
    def __init__(self):
        super().__init__(CENTRAL / "nb.pid")
        command = pathlib.Path(f"/proc/{self._pid}/cmdline").read_text()
        self._arguments = command.strip("\0").split("\0")[1:]

    def crash(self):
        pid = self._pid
        os.kill(pid, signal.SIGKILL)
        programs.eventually(lambda: processes.state(pid) == "Z", "its end")

    def start(self):
        system.run("ovsdb-server", *self._arguments)
