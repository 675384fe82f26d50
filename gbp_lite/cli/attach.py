"""attach and detach."""

import argparse
import pathlib
import re

from gbp_lite import exceptions
from gbp_lite.agent import system
from gbp_lite.agent.workloads import chassis, restorer
from gbp_lite.agent.workloads.plug import Plug, Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.cli import output, session
from gbp_lite.model import kinds
from gbp_lite.model.text import quote
from gbp_lite.plugin import Attachment, InternalPlugin

_NAMESPACE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"


def _plugs(args: argparse.Namespace, plugin: InternalPlugin) -> dict[str, Plug]:
    """By the name given. All are found before any is touched."""
    system.require_privileges()
    project_id, service = plugin.project(args.project), plugin.agent_service
    plug = chassis.ChassisPlug if service.has_driver(chassis.DRIVER) else RouterPlug
    found: dict[str, Plug] = {}
    for name in args.names:
        found[name] = plug(service, plugin.find(project_id, kinds.POLICY_TARGET, name))
        require_no_owner(name, found[name])
    return found


def _workload(args: argparse.Namespace, name: str) -> Workload:
    if args.tap:
        if args.interface or args.dhcp:
            raise exceptions.BadRequest(
                "a virtual machine names and addresses its own interface; leave out "
                "--interface and --dhcp"
            )
        return Workload(None)
    if _has_own_namespace(args):
        if not re.fullmatch(_NAMESPACE_NAME, name):
            raise exceptions.BadRequest(
                f"{quote(name)} is no name for a namespace; give --netns"
            )
        namespace = system.NAMESPACES / name
    elif len(args.names) > 1:
        raise exceptions.BadRequest(
            "--netns and --pid are for one target; without them, each target gets a "
            "namespace of its own name"
        )
    elif args.pid is not None:
        namespace = pathlib.Path(f"/proc/{args.pid}/ns/net")
    elif "/" in args.netns:
        namespace = pathlib.Path(args.netns).absolute()
    else:
        namespace = system.NAMESPACES / args.netns
    return Workload(namespace, args.interface or "eth0", args.dhcp)


def _has_own_namespace(args: argparse.Namespace) -> bool:
    return not args.tap and args.pid is None and args.netns is None


def _lasting(workload: Workload) -> Attachment | None:
    """Only a namespace with a name can be made again."""
    namespace = workload.namespace
    if namespace is None or namespace.parent.resolve() != system.NAMESPACES.resolve():
        return None
    named = system.NAMESPACES / namespace.name
    return Attachment(str(named), workload.interface, workload.dhcp)


def attach_command(args: argparse.Namespace) -> int:
    """Gives workloads their targets' interfaces, replacing any earlier attachments."""
    workloads = {name: _workload(args, name) for name in args.names}
    with session.opened(args) as plugin:
        for name, plug in _plugs(args, plugin).items():
            _attach(plug, workloads[name], may_make=_has_own_namespace(args))
            plugin.agent_service.workloads.remember(
                plug.target.id, _lasting(workloads[name])
            )
            _announce(name, plug, workloads[name])
    return 0


def require_no_owner(name: str, plug: Plug) -> None:
    """Refuse a container's target, which would be deleted with the container."""
    if plug.target.owner:
        raise exceptions.Conflict(
            f"target {quote(name)} belongs to a container, and comes and goes with "
            "that; to cut it off, disable its port"
        )


def _attach(plug: Plug, workload: Workload, *, may_make: bool) -> None:
    namespace = workload.namespace
    is_new = may_make and namespace and restorer.ensure_namespace(namespace)
    try:
        plug.attach(workload)
    except BaseException:
        if namespace and is_new:
            system.run("ip", "netns", "delete", namespace.name)
        raise


def _announce(name: str, plug: Plug, workload: Workload) -> None:
    if plug.target.plugged:
        session.warn(f"this replaces the earlier attachment of {name}")
    device = workload.interface if workload.namespace else f"the tap device {plug.tap}"
    addresses = [
        f"{address} (by DHCP)" if workload.dhcp and address in plug.leased else address
        for address in plug.target.ip_addresses
    ]
    gateways = dict.fromkeys(map(plug.gateway_of, plug.target.addresses))
    output.paragraph(
        f"Attached {name} as {device}: MAC {plug.target.mac_address}, address "
        f"{', '.join(addresses)}, gateway {', '.join(gateways)}."
    )


def detach_command(args: argparse.Namespace) -> int:
    """Takes targets' interfaces away. Exits 0 even if they were not attached."""
    with session.opened(args) as plugin:
        for name, plug in _plugs(args, plugin).items():
            plugin.agent_service.workloads.remember(plug.target.id, None)
            plug.detach()
            was_attached = plug.target.plugged
            output.paragraph(
                f"Detached {name}." if was_attached else f"{name} was not attached."
            )
    return 0
