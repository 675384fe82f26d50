"""An OVN control plane and two chassis, for the lab."""

import contextlib
import itertools
import os
import pathlib
from collections.abc import Callable, Iterator

from oslo_config import cfg

from gbp_lite.agent import system
from gbp_lite.agent.workloads import chassis
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.core.agent_service import AgentService
from gbp_lite.core.service import Service
from gbp_lite.drivers.ovn_mapping import options
from gbp_lite.lab import world

PROGRAMS = (
    "ip",
    "ethtool",
    "ovsdb-tool",
    "ovsdb-server",
    "ovs-appctl",
    "ovs-ofctl",
    "ovs-vsctl",
    "ovs-vswitchd",
    "ovn-nbctl",
    "ovn-northd",
    "ovn-controller",
)

_CENTRAL = world.DIRECTORY / "ovn"
_NORTH, _SOUTH = (f"unix:{_CENTRAL}/{name}.sock" for name in ("nb", "sb"))
_CHASSIS = ("chassis1", "chassis2")
_UNDERLAY = "underlay"


def _run(home: pathlib.Path, program: str, *arguments: str) -> None:
    places = dict.fromkeys(
        ("OVS_RUNDIR", "OVN_RUNDIR", "OVS_SYSCONFDIR", "OVN_SYSCONFDIR"), str(home)
    )
    system.run(program, *arguments, environment=places)


def _daemon(home: pathlib.Path, name: str, program: str, *arguments: str) -> None:
    quiet = ("-vconsole:err", "-vsyslog:off", "--detach", "--no-chdir")
    _run(
        home,
        program,
        *arguments,
        f"--pidfile={home}/{name}.pid",
        f"--log-file={home}/{name}.log",
        *quiet,
    )


def _database(home: pathlib.Path, name: str, schema: str) -> None:
    file = f"{home}/{name}.db"
    _run(home, "ovsdb-tool", "create", file, f"/usr/share/{schema}.ovsschema")
    _daemon(
        home,
        name,
        "ovsdb-server",
        file,
        f"--remote=punix:{home}/{name}.sock",
        f"--unixctl={home}/{name}.ctl",
    )


def prepare(conf: cfg.ConfigOpts) -> dict[tuple[str, str], str]:
    """Start the control plane, and return the options that lead to it."""
    if not os.access("/dev/net/tun", os.W_OK):
        raise system.HostError("the OVN lab needs /dev/net/tun, so run it as root")
    _CENTRAL.mkdir()
    for name in ("nb", "sb"):
        _database(_CENTRAL, name, f"ovn/ovn-{name}")
    _run(_CENTRAL, "ovn-nbctl", f"--db={_NORTH}", "init")
    _daemon(
        _CENTRAL, "northd", "ovn-northd", f"--ovnnb-db={_NORTH}", f"--ovnsb-db={_SOUTH}"
    )
    options.register(conf)
    drivers = f"implicit_policy,resource_mapping,{chassis.DRIVER}"
    return {
        ("group_policy", "policy_drivers"): drivers,
        (chassis.DRIVER, "nb_connection"): _NORTH,
        (chassis.DRIVER, "gateway_chassis"): _CHASSIS[0],
    }


def physical_networks(bridges: dict[str, str]) -> dict[tuple[str, str], str]:
    """The option that puts each segment, given by id, on its bridge."""
    pairs = ",".join(f"{id}:{bridge}" for id, bridge in bridges.items())
    return {(chassis.DRIVER, "physical_networks"): pairs}


def _chassis(number: int, name: str, bridges: list[str]) -> None:
    """Each of the lab's bridges is also the name of a physical network."""
    home = world.DIRECTORY / name
    home.mkdir()
    system.run("ip", "netns", "add", name)
    system.batch(
        [
            f"link add name {bridge}c{number} master {bridge} up type veth peer "
            f"name {bridge} netns {name}"
            for bridge in (_UNDERLAY, *bridges)
        ]
    )
    # Private to the lab's underlay bridge.
    address = f"192.0.2.{number}"
    with system.inside(system.NAMESPACES / name):
        _switch(home, name, address, bridges)
        links = ("lo", _UNDERLAY, *bridges)
        system.batch(
            [
                *(f"link set dev {link} arp off up" for link in links),
                f"address add {address}/24 dev br-{_UNDERLAY}",
                f"link set dev br-{_UNDERLAY} up",
            ]
        )
        _daemon(home, "controller", "ovn-controller")


def _switch(home: pathlib.Path, name: str, address: str, bridges: list[str]) -> None:
    settings = {
        "system-id": name,
        "ovn-remote": _SOUTH,
        "ovn-encap-type": "geneve",
        "ovn-encap-ip": address,
        "ovn-bridge-datapath-type": "netdev",
        "ovn-bridge-mappings": ",".join(f"{bridge}:br-{bridge}" for bridge in bridges),
    }
    marks = [f'external_ids:{key}="{value}"' for key, value in settings.items()]
    _database(home, "db", "openvswitch/vswitch")
    _run(home, "ovs-vsctl", "--no-wait", "init", "--", "set", "open", ".", *marks)
    control = f"{home}/vswitchd.ctl"
    _daemon(
        home, "vswitchd", "ovs-vswitchd", "--disable-system", f"--unixctl={control}"
    )
    commands = [
        "add-br br-int",
        "set bridge br-int datapath_type=netdev fail_mode=secure",
    ]
    for bridge in (_UNDERLAY, *bridges):
        commands += [
            f"add-br br-{bridge}",
            f"set bridge br-{bridge} datapath_type=netdev",
            f"add-port br-{bridge} {bridge}",
        ]
    _run(home, "ovs-vsctl", *" -- ".join(commands).split())
    # Open vSwitch 3.1.0 can leave a wildcard entry of its cache outdated by a change.
    _run(home, "ovs-appctl", "-t", control, "upcall/disable-megaflows")


@contextlib.contextmanager
def running(
    service: Service, bridges: dict[str, str]
) -> Iterator[Callable[[str, Workload], None]]:
    """Yields a function that attaches targets to the two chassis in turn."""
    service.conf.set_override("physical_networks", bridges, chassis.DRIVER)
    system.batch([f"link add name {_UNDERLAY} up type bridge"])
    for number, name in enumerate(_CHASSIS, 1):
        _chassis(number, name, list(bridges.values()))
    for status in service.delivery.sync():
        if status.backlog:
            raise system.HostError(status.problems(1)[0])
    # The gateway is on the first, so a lone target is reached through the tunnel.
    turns = itertools.cycle(reversed(_CHASSIS))

    def attach(target_id: str, workload: Workload) -> None:
        name = next(turns)
        with system.inside(system.NAMESPACES / name):
            chassis.ChassisPlug(
                AgentService(service),
                target_id,
                f"unix:{world.DIRECTORY}/{name}/db.sock",
            ).attach(workload)

    yield attach


def finish(hosts: list[world.Host]) -> None:
    """Turn off the outside hosts' checksum offload, and wait for both chassis."""
    for namespace in {host.namespace for host in hosts if host.is_outside}:
        with system.inside(namespace):
            chassis.without_offload("eth0")
    _run(_CENTRAL, "ovn-nbctl", f"--db={_NORTH}", "--timeout=30", "--wait=hv", "sync")
