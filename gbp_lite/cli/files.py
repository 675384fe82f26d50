"""apply, plan, check, export and schema."""

import argparse
import contextlib
import sys
from typing import Any

import yaml

from gbp_lite.agent import progress
from gbp_lite.cli import outcomes, output, session
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import ChangeContext
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.service import Service
from gbp_lite.drivers import trace
from gbp_lite.model.text import counted, printable
from gbp_lite.policyfile import check, export, json_schema, reader, run
from gbp_lite.policyfile.document import Mistakes

_MOST_LOSSES = 12


class _Echo(PolicyDriver):
    """Has no postcommit hook, which would give it a lasting place in the log."""

    def precommit(self, context: ChangeContext) -> None:
        print(
            trace.line(context.operation, context.kind, "precommit", context.current),
            file=sys.stderr,
        )


def apply_command(args: argparse.Namespace) -> int:
    document = reader.read(args.files)
    conf = session.configure(args)
    request = session.request(document.project)
    # Unknown names are reported with the other mistakes, but no database is
    # made for a file that is sure to be refused.
    with contextlib.closing(
        session.stored_or_scratch(conf) if document.mistakes else Service(conf)
    ) as service:
        if args.trace:
            service.chain.drivers.append(LoadedDriver("--trace", _Echo()))
        with output.progress("Applying", sum(1 for _ in document)) as advance:
            outcome = run.run(
                service,
                request,
                document,
                prune=args.prune,
                if_revision=args.if_revision,
                advance=advance,
            )
        for step in outcome.steps if args.trace else ():
            print(
                trace.line(step.operation, step.kind, "postcommit", step._asdict()),
                file=sys.stderr,
            )
        service.delivery.wake()
        if args.format == "json":
            output.print_json(outcomes.as_json(document.project, outcome))
        else:
            with service.snapshot() as store:
                outcomes.print_applied(store, document, outcome)
        status = session.deliver(service)
        errors = progress.wait(service, document.project) if args.wait else []
    for error in errors:
        session.warn(f"the policy is stored, but {error}")
    return 1 if errors else status


def plan_command(args: argparse.Namespace) -> int:
    document = reader.read(args.files)
    with (
        contextlib.closing(
            session.stored_or_scratch(session.configure(args))
        ) as service,
        output.progress("Planning", sum(1 for _ in document)) as advance,
    ):
        outcome = run.run(
            service,
            session.request(document.project),
            document,
            prune=args.prune,
            dry_run=True,
            advance=advance,
        )
    if args.format == "json":
        shown = outcomes.as_json(document.project, outcome)
        shown["traffic"] = [one.as_json() for one in outcome.traffic]
        output.print_json(shown)
    else:
        outcomes.print_planned(document, outcome)
    return 3 if args.detailed_exitcode and outcome.steps else 0


def check_command(args: argparse.Namespace) -> int:
    try:
        document = reader.read(args.files)
    except Mistakes as error:
        report = check.Report(error.mistakes)
    else:
        with contextlib.closing(
            Service(session.configure(args), connection=session.SCRATCH)
        ) as scratch:
            report = check.check(scratch, session.request(document.project), document)
    found = {"error": report.errors, "warning": report.warnings}
    if args.format == "json":
        shown = {
            f"{level}s": [
                {"file": one.place.path, "line": one.place.line, "message": one.message}
                for one in items
            ]
            for level, items in found.items()
        }
        output.print_json(
            shown | {"expectations": {"met": report.passed, "skipped": report.skipped}}
        )
    else:
        for level, items in found.items():
            for one in items:
                print(printable(f"{one.place}: {level}: {one.message}"))
        skipped = f", {report.skipped} skipped" if report.skipped else ""
        tally = ", ".join(counted(len(items), level) for level, items in found.items())
        print(f"{tally}; {counted(report.passed, 'expectation')} met{skipped}.")
    return 1 if report.errors else 0


def export_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service, service.snapshot() as store:
        document, losses = export.export(
            store, service.conf, session.project(args, store)
        )
    if losses:
        session.warn(
            "left out, as implicit subnets and ports are made anew: "
            + output.some(losses, _MOST_LOSSES)
        )
    if args.format == "json":
        output.print_json(document)
    else:
        is_utf8 = str(sys.stdout.encoding).lower() == "utf-8"
        yaml.dump(
            document,
            sys.stdout,
            _Dumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=is_utf8,
        )
    return 0


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes keep odd line breaks, and keep them off the terminal.
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, None if data.isprintable() else '"'
        )


_Dumper.add_representer(str, _Dumper.represent_str)


def schema_command(args: argparse.Namespace) -> int:
    output.print_json(json_schema.json_schema())
    return 0
