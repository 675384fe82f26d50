"""drivers, history, sync, audit and db upgrade."""

import argparse
import contextlib
import dataclasses
import datetime
from collections.abc import Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.cli import display, output, session
from gbp_lite.core import audit, chain, config, names
from gbp_lite.db import changelog, engine, schema
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.text import counted
from gbp_lite.policyfile.run import Step

_WATCH_SECONDS = 0.5


def drivers_command(args: argparse.Namespace) -> int:
    with contextlib.closing(
        session.stored_or_scratch(session.configure(args))
    ) as service:
        statuses = {one.driver: one for one in service.delivery.statuses()}
        shown: list[dict[str, Any]] = []
        for driver in service.chain.drivers:
            status = statuses.get(driver.name)
            shown.append(
                {
                    "name": driver.name,
                    "phases": [
                        phase for phase in chain.PHASES if phase in driver.phases
                    ],
                    "backlog": status.backlog if status else 0,
                    "last_error": str(status.refusals[0])
                    if status and status.refusals
                    else None,
                }
            )
    if args.format == "json":
        output.print_json(shown)
        return 0
    rows = [
        [
            one["name"],
            ", ".join(one["phases"]),
            one["backlog"],
            one["last_error"] or "-",
        ]
        for one in shown
    ]
    output.table(["driver", "hooks", "backlog", "last error"], rows)
    if idle := [
        name for name in chain.installed() if name not in {one["name"] for one in shown}
    ]:
        output.paragraph(f"Installed, but not in policy_drivers: {', '.join(idle)}")
    return 0


def _history_filters(
    args: argparse.Namespace, store: Store
) -> dict[str, Sequence[str]]:
    filters: dict[str, Sequence[str]] = (
        {"project_id": [args.project]} if args.project else {}
    )
    if args.kind:
        kind = session.kind_named(args.kind)
        filters["kind"] = [kind.name]
    if args.name:
        filters["resource_id"] = [args.name]
        if not changelog.history(store.transaction, filters, 1):
            filters["resource_id"] = [
                names.find(store, kind, session.project(args, store), args.name)["id"]
            ]
    return filters


def history_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service, service.snapshot() as store:
        rows = changelog.history(
            store.transaction, _history_filters(args, store), args.limit or None
        )
    steps = [Step.of(changelog.Change.from_row(row)) for row in rows]
    times = [datetime.datetime.fromtimestamp(int(row.at), datetime.UTC) for row in rows]
    entries = list(zip(rows, steps, times, strict=True))
    if args.format == "json":
        output.print_json(
            [
                {
                    "revision": row.revision,
                    "time": at.isoformat(),
                    "user": row.user_name,
                    "request_id": row.request_id,
                    "project_id": row.project_id,
                }
                | step._asdict()
                for row, step, at in entries
            ]
        )
        return 0
    output.table(
        ["rev", "time (UTC)", "user", "change"],
        [
            [
                row.revision,
                f"{at:%Y-%m-%d %H:%M:%S}",
                row.user_name or "-",
                f"{step.operation} {kinds.KINDS[step.kind].describe(step._asdict())}"
                + (
                    f": {', '.join(map(display.heading, step.attributes))}"
                    if step.attributes
                    else ""
                ),
            ]
            for row, step, at in entries
        ],
    )
    return 0


def sync_command(args: argparse.Namespace) -> int:
    with session.opened(args, daemon=args.watch) as service:
        if args.watch:
            stop = session.stop_signal()
            service.delivery.cancel_back_off()
            while not stop.wait(_WATCH_SECONDS):
                service.delivery.wake()
            return 0
        behind = [status for status in service.delivery.sync() if status.backlog]
        with (
            contextlib.suppress(exceptions.DatabaseBusy),
            service.database.write() as transaction,
        ):
            service.trim(transaction)
    for status in behind:
        for problem in status.problems(20):
            session.warn(problem)
        session.warn(
            f"driver {status.driver!r} has yet to take "
            f"{counted(status.backlog, 'change')}"
        )
    if not behind:
        print("Nothing is pending.")
    return 1 if behind else 0


def audit_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service:
        findings = audit.audit(service, args.repair)
    if args.format == "json":
        output.print_json([dataclasses.asdict(finding) for finding in findings])
    else:
        for finding in findings:
            print(f"{finding}{' (repaired)' if finding.repaired else ''}")
        print(f"{counted(len(findings), 'finding')}.")
    return 0 if all(finding.repaired for finding in findings) else 1


def upgrade_command(args: argparse.Namespace) -> int:
    conf = session.configure(args)
    config.check_names(conf)
    with contextlib.closing(engine.Database(conf)) as database:
        found = schema.upgrade(database)
    done = (
        "is up to date"
        if found == schema.VERSION
        else "has been upgraded"
        if found
        else "has been created"
    )
    output.paragraph(f"Database {database.label} {done} (format {schema.VERSION}).")
    return 0
