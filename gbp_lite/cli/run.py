"""run."""

import argparse
import contextlib
import pathlib
import re
import shutil
import uuid
from collections.abc import Iterator

from oslo_config import cfg

from gbp_lite import adapter, exceptions
from gbp_lite.agent import system
from gbp_lite.agent.workloads import chassis, command
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.agent.workloads.router_plug import RouterPlug
from gbp_lite.cli import attach, session
from gbp_lite.model import kinds
from gbp_lite.model.text import quote
from gbp_lite.plugin import InternalPlugin

_NOT_FOUND = 127


def run_command(args: argparse.Namespace) -> int:
    """Exits with the command's own status."""
    if not shutil.which(args.command[0]):
        session.warn(f"{quote(args.command[0])}: command not found")
        return _NOT_FOUND
    system.require_privileges()
    system.require_programs(command.PROGRAMS)
    conf = session.configure(args)
    require_agent(conf, "`run` needs")
    joined = _as_target if args.target else _in_group
    with command.namespace() as inside, joined(args, conf, inside) as name_server:
        return command.run(args.command, inside, name_server)


def require_agent(conf: cfg.ConfigOpts, what_needs: str) -> None:
    """Refuse a configuration in which OVN is the backend."""
    if chassis.DRIVER in conf.group_policy.policy_drivers:
        raise exceptions.ConfigurationError(
            f"{what_needs} the Linux agent, and ovn_mapping is in policy_drivers; with "
            "OVN, use `gbp-lite attach`"
        )


@contextlib.contextmanager
def _in_group(
    args: argparse.Namespace, conf: cfg.ConfigOpts, inside: pathlib.Path
) -> Iterator[str]:
    id = uuid.uuid4().hex
    program = re.sub(r"[^\w.-]", "", pathlib.Path(args.command[0]).name)[:50]
    call = {
        "id": id,
        "name": args.name or f"{program}-{id[:6]}",
        "group": args.group,
        "project": args.project,
        "namespace": str(inside),
    }
    try:
        reply = adapter.ask(conf.agent.state_dir, "/run/begin", call)
    except adapter.Refusal as refusal:
        raise system.HostError(str(refusal)) from None
    try:
        yield reply["name_server"]
    finally:
        # An agent that is away collects the target once it is back.
        with contextlib.suppress(adapter.Refusal):
            adapter.ask(conf.agent.state_dir, "/run/end", {"id": id})


@contextlib.contextmanager
def _as_target(
    args: argparse.Namespace, conf: cfg.ConfigOpts, inside: pathlib.Path
) -> Iterator[str]:
    if args.name:
        raise exceptions.BadRequest("--name is for the new target of --group")
    with contextlib.closing(InternalPlugin(conf, create=False)) as plugin:
        id = plugin.find(plugin.project(args.project), kinds.POLICY_TARGET, args.target)
        plug = RouterPlug(plugin.agent_service, id)
        attach.require_no_owner(args.target, plug)
        if plug.is_connected:
            raise exceptions.Conflict(
                f"target {quote(args.target)} is attached already; detach it first, or "
                "use --group"
            )
        plug.attach(Workload(inside))
        try:
            yield plug.name_server
        finally:
            # It may have been deleted, or attached to something else, meanwhile.
            if plug.is_in(inside):
                plug.detach()
