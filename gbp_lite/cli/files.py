"""apply, plan, check, export and schema."""

import argparse
import contextlib
import sys
from typing import Any

import yaml

from gbp_lite.cli import display, outcomes, output, session
from gbp_lite.model.text import counted, printable
from gbp_lite.plugin import InternalPlugin, Mistakes, Report

_MOST_LOSSES = 12


def apply_command(args: argparse.Namespace) -> int:
    """Exits 1 if the policy is refused, or is stored but not in force."""
    document = InternalPlugin.read(args.files)
    conf, context = session.configure(args), session.request(document.project)
    # Unknown names are reported with the other mistakes, but no database is
    # made for a file that is sure to be refused.
    start = InternalPlugin.stored_or_scratch if document.mistakes else InternalPlugin
    with contextlib.closing(start(conf)) as plugin:
        with output.progress("Applying", sum(1 for _ in document)) as advance:
            outcome = plugin.apply_document(
                context,
                document,
                prune=args.prune,
                if_revision=args.if_revision,
                trace=_to_standard_error if args.trace else None,
                advance=advance,
            )
        if args.format == "json":
            output.print_json(outcome.as_json())
        else:
            with plugin.snapshot():
                outcomes.print_applied(
                    display.Display(plugin, context), document, outcome
                )
        return session.await_backends(plugin, context, wait=args.wait)


def _to_standard_error(line: str) -> None:
    print(line, file=sys.stderr)


def plan_command(args: argparse.Namespace) -> int:
    """Shows what ``apply`` would do, even before there is a database."""
    document = InternalPlugin.read(args.files)
    conf, context = session.configure(args), session.request(document.project)
    with (
        contextlib.closing(InternalPlugin.stored_or_scratch(conf)) as plugin,
        output.progress("Planning", sum(1 for _ in document)) as advance,
    ):
        outcome = plugin.plan_document(
            context, document, prune=args.prune, advance=advance
        )
    if args.format == "json":
        output.print_json(outcome.as_json())
    else:
        outcomes.print_planned(outcome)
    return 3 if args.detailed_exitcode and outcome.steps else 0


def _check(args: argparse.Namespace) -> Report:
    try:
        document = InternalPlugin.read(args.files)
    except Mistakes as error:
        return Report(error.mistakes)
    conf = session.configure(args)
    with contextlib.closing(InternalPlugin(conf, scratch=True)) as plugin:
        return plugin.check(session.request(document.project), document)


def check_command(args: argparse.Namespace) -> int:
    """Exits 1 on an error, and 0 with only warnings."""
    report = _check(args)
    found = {"error": report.errors, "warning": report.warnings}
    if args.format == "json":
        shown = {
            f"{level}s": [
                {
                    "file": mistake.place.path,
                    "line": mistake.place.line,
                    "message": mistake.message,
                }
                for mistake in items
            ]
            for level, items in found.items()
        }
        output.print_json(
            shown | {"expectations": {"met": report.passed, "skipped": report.skipped}}
        )
    else:
        for level, items in found.items():
            for mistake in items:
                print(printable(f"{mistake.place}: {level}: {mistake.message}"))
        skipped = f", {report.skipped} skipped" if report.skipped else ""
        tally = ", ".join(counted(len(items), level) for level, items in found.items())
        print(f"{tally}; {counted(report.passed, 'expectation')} met{skipped}.")
    return 1 if report.errors else 0


def export_command(args: argparse.Namespace) -> int:
    """Prints the project as a policy file, and warns of what that leaves out."""
    with session.in_project(args) as (plugin, context):
        document, losses = plugin.export_with_losses(context)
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
    """Prints the JSON Schema of policy files, which needs no database."""
    output.print_json(InternalPlugin.file_schema())
    return 0
