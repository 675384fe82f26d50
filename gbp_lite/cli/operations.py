"""drivers, sync, audit and db upgrade."""

import argparse
import contextlib
import dataclasses

from gbp_lite import exceptions
from gbp_lite.cli import output, session
from gbp_lite.model.text import counted
from gbp_lite.plugin import InternalPlugin

_WATCH_SECONDS = 0.5
_MOST_PROBLEMS = 20


def drivers_command(args: argparse.Namespace) -> int:
    """Shows the chain, even before there is a database."""
    if args.retire is not None:
        return _retire(args)
    conf = session.configure(args)
    with contextlib.closing(InternalPlugin.stored_or_scratch(conf)) as plugin:
        drivers = plugin.drivers()
    if args.format == "json":
        output.print_json(drivers)
        return 0
    rows = [
        [
            driver["name"],
            ", ".join(driver["phases"]),
            driver["backlog"],
            driver["last_error"] or "-",
        ]
        for driver in drivers
    ]
    output.table(["driver", "hooks", "backlog", "last error"], rows)
    in_use = {driver["name"] for driver in drivers}
    if idle := [name for name in plugin.installed_drivers() if name not in in_use]:
        output.paragraph(f"Installed, but not in policy_drivers: {', '.join(idle)}")
    return 0


def _retire(args: argparse.Namespace) -> int:
    if args.format == "json":
        raise exceptions.BadRequest("--retire prints no JSON")
    with session.opened(args) as plugin:
        plugin.retire_driver(args.retire)
    output.paragraph(f"Retired the driver {args.retire}. Its backend is left as it is.")
    return 0


def sync_command(args: argparse.Namespace) -> int:
    """Delivers what is pending, once or until stopped."""
    with session.opened(args, daemon=args.watch) as plugin:
        if args.watch:
            stop = session.stop_signal()
            plugin.cancel_back_off()
            plugin.tend()
            while not stop.wait(_WATCH_SECONDS):
                plugin.tend()
            return 0
        behind = plugin.catch_up(session.Progress())
        problems = plugin.agent_absence()
    for status in behind:
        problems += status.problems(_MOST_PROBLEMS)
        backlog = counted(status.backlog, "change")
        problems.append(f"driver {status.driver!r} has yet to take {backlog}")
    if not problems:
        print("Nothing is pending.")
    return session.report(problems)


def audit_command(args: argparse.Namespace) -> int:
    """Exits 1 if anything is left unmended."""
    with session.opened(args) as plugin:
        findings = plugin.findings(repair=args.repair)
        unchecked = _unchecked(plugin)
    if args.format == "json":
        output.print_json([dataclasses.asdict(finding) for finding in findings])
    else:
        for finding in findings:
            print(f"{finding}{' (repaired)' if finding.repaired else ''}")
        print(f"{counted(len(findings), 'finding')}.")
    for name in unchecked:
        session.warn(
            f"the backend of driver {name!r} was not checked; that needs an `audit` "
            "method in the driver"
        )
    return 0 if all(finding.repaired for finding in findings) else 1


def _unchecked(plugin: InternalPlugin) -> list[str]:
    """The chain's backends that are without a full check, even after an audit."""
    chain = {driver["name"] for driver in plugin.drivers()}
    return [
        backend["name"]
        for backend in plugin.status()["backends"]
        if backend["name"] in chain and not backend["last_check"]
    ]


def upgrade_command(args: argparse.Namespace) -> int:
    """Creates the schema, or brings it up to date."""
    label, before, after = InternalPlugin.upgrade(session.configure(args))
    if before == after:
        done = "is up to date"
    else:
        done = "has been upgraded" if before else "has been created"
    output.paragraph(f"Database {label} {done} (format {after}).")
    return 0
