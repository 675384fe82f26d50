"""agent, attach and detach."""

import argparse
import os
import pathlib
import resource
import socket

from gbp_lite import exceptions
from gbp_lite.agent import loop, system
from gbp_lite.agent.workloads import chassis
from gbp_lite.agent.workloads.plug import Plug, Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.cli import output, session
from gbp_lite.model import kinds
from gbp_lite.model.text import counted
from gbp_lite.plugin import InternalPlugin


def agent_command(args: argparse.Namespace) -> int:
    """Runs the agent until SIGTERM or Ctrl-C. Refuses to run with ``ovn_mapping``."""
    if args.retire:
        return _retire(args)
    loop.check_host()
    stop = session.stop_signal()
    with session.opened(args, daemon=True) as plugin:
        service = plugin.agent_service
        if service.has_driver(chassis.DRIVER):
            raise exceptions.ConfigurationError(
                "ovn_mapping is in policy_drivers, and the agent would give its "
                "addresses out a second time"
            )
        # dnsmasq must read its files after it has given up root.
        os.umask(0o022)
        # Each router takes a few descriptors.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        loop.run(service, stop)
    return 0


def _retire(args: argparse.Namespace) -> int:
    with session.opened(args) as plugin:
        service = plugin.agent_service
        report = service.last_report()
        if report and report.is_alive:
            raise exceptions.Conflict(
                f"the agent on {report.host} is running, or was a moment ago; stop it "
                "first"
            )
        removed = loop.clear_host(service)
        service.retire()
    done = f"Retired the agent on {report.host}" if report else "No agent is on record"
    output.paragraph(f"{done}; removed {counted(removed, 'router')} from this host.")
    if report and report.host != socket.gethostname():
        session.warn(
            f"routers on {report.host} go on with the policy that they had, until it "
            "is rebooted or this command is run there"
        )
    return 0


def _plug(args: argparse.Namespace, plugin: InternalPlugin) -> Plug:
    system.require_privileges()
    target_id = plugin.find(
        plugin.project(args.project), kinds.POLICY_TARGET, args.name
    )
    service = plugin.agent_service
    if service.has_driver(chassis.DRIVER):
        return chassis.ChassisPlug(service, target_id)
    return RouterPlug(service, target_id)


def _workload(args: argparse.Namespace) -> Workload:
    if args.tap:
        if args.interface or args.dhcp:
            raise exceptions.BadRequest(
                "a virtual machine names and addresses its own interface; leave out "
                "--interface and --dhcp"
            )
        return Workload(None)
    if args.pid is not None:
        namespace = pathlib.Path(f"/proc/{args.pid}/ns/net")
    elif "/" in args.netns:
        namespace = pathlib.Path(args.netns).absolute()
    else:
        namespace = system.NAMESPACES / args.netns
    return Workload(namespace, args.interface or "eth0", args.dhcp)


def attach_command(args: argparse.Namespace) -> int:
    """Gives a workload a target's interface, replacing any earlier attachment."""
    workload = _workload(args)
    with session.opened(args) as plugin:
        plug = _plug(args, plugin)
        plug.attach(workload)
    if plug.target.plugged:
        session.warn(f"this replaces the earlier attachment of {args.name}")
    device = f"the tap device {plug.tap}" if args.tap else workload.interface
    addresses = [
        f"{address} (by DHCP)" if args.dhcp and address in plug.leased else address
        for address in plug.target.ip_addresses
    ]
    subnets = {address.subnet for address in plug.target.addresses}
    gateways = [
        gateway.ip_address
        for gateway in plug.gateway.addresses
        if gateway.subnet in subnets
    ]
    output.paragraph(
        f"Attached {args.name} as {device}: MAC {plug.target.mac_address}, address "
        f"{', '.join(addresses)}, gateway {', '.join(gateways)}."
    )
    return 0


def detach_command(args: argparse.Namespace) -> int:
    """Takes a target's interface away. Exits 0 even if it was not attached."""
    with session.opened(args) as plugin:
        plug = _plug(args, plugin)
        plug.detach()
    output.paragraph(
        f"Detached {args.name}."
        if plug.target.plugged
        else f"{args.name} was not attached."
    )
    return 0
