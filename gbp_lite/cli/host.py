"""agent."""

import argparse
import contextlib
import os
import resource
import socket
from collections.abc import Callable, Iterator

from gbp_lite import exceptions
from gbp_lite.agent import clean_up, loop
from gbp_lite.agent.workloads import chassis
from gbp_lite.cli import output, session
from gbp_lite.model.text import counted
from gbp_lite.plugin import AgentService, InternalPlugin


def agent_command(args: argparse.Namespace) -> int:
    """Runs the agent until SIGTERM or Ctrl-C. Refuses to run with ``ovn_mapping``."""
    if args.retire:
        return _retire(args)
    if args.clean_up:
        return _clean_up(args)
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
        with _measured(plugin) as on_flush:
            loop.run(service, stop, on_flush)
    return 0


@contextlib.contextmanager
def _measured(plugin: InternalPlugin) -> Iterator[Callable[[float], object]]:
    options = plugin.conf.agent
    if options.metrics_port is None:
        if options.metrics_host is not None:
            raise exceptions.ConfigurationError(
                "[agent] metrics_host needs metrics_port"
            )
        yield lambda seconds: None
        return
    metrics = plugin.metrics()
    flushes = metrics.timer("agent_flush", "How long the agent worked on a router.")
    with metrics.served(options.metrics_host or "127.0.0.1", options.metrics_port):
        yield flushes.observe


def _clear(service: AgentService) -> int:
    removed = clean_up.clear_host(service)
    report = service.last_report()
    # With OVN, or with the agent elsewhere, workloads are still attached.
    if report and report.host == socket.gethostname():
        clean_up.forget_workloads(service)
    return removed


def _clean_up(args: argparse.Namespace) -> int:
    with session.opened(args) as plugin:
        removed = _clear(plugin.agent_service)
    output.paragraph(
        f"Removed {counted(removed, 'router')}, and all else that the agent had made "
        "on this host."
    )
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
        removed = _clear(service)
        service.retire()
    done = f"Retired the agent on {report.host}" if report else "No agent is on record"
    output.paragraph(f"{done}; removed {counted(removed, 'router')} from this host.")
    if report and report.host != socket.gethostname():
        session.warn(
            f"routers on {report.host} go on with the policy that they had, until it "
            "is rebooted or this command is run there"
        )
    return 0
