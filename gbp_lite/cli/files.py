"""apply, plan, diff and schema."""

import argparse
import contextlib
import sys

from gbp_lite import RequestContext
from gbp_lite.cli import changes, display, markdown, outcomes, output, reviews, session
from gbp_lite.model.text import counted
from gbp_lite.plugin import InternalPlugin, Outcome, Plan

_CHANGES = 3


def apply_command(args: argparse.Namespace) -> int:
    """Exits 1 if the policy is refused, or is stored but not in force."""
    conf = session.configure(args)
    document = InternalPlugin.read(conf, args.files, args.project)
    context = session.request(document.project)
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
        for warning in outcome.warnings:
            _to_standard_error(changes.remark_line(warning, "warning"))
        if args.format == "json":
            output.print_json(outcome.as_json())
            return session.await_backends(plugin, context, wait=args.wait)
        given = _addresses(plugin, context, outcome)
        outcomes.print_applied(document, outcome, given)
        status = session.await_backends(plugin, context, wait=args.wait)
        outcomes.print_replaced(given, _addresses(plugin, context, outcome))
        return status


def _addresses(
    plugin: InternalPlugin, context: RequestContext, outcome: Outcome
) -> outcomes.Addresses:
    with plugin.snapshot():
        return outcomes.addresses(display.Display(plugin, context), outcome.steps)


def _to_standard_error(line: str) -> None:
    print(line, file=sys.stderr)


def plan_command(args: argparse.Namespace) -> int:
    """Shows what ``apply`` would do, even before there is a database."""
    conf = session.configure(args)
    document = InternalPlugin.read(conf, args.files, args.project)
    context = session.request(document.project)
    with (
        contextlib.closing(InternalPlugin.stored_or_scratch(conf)) as plugin,
        output.progress("Planning", sum(1 for _ in document)) as advance,
    ):
        plan = plugin.plan_document(
            context, document, prune=args.prune, advance=advance
        )
    if args.format == "json":
        output.print_json(plan.as_json())
    else:
        reviews.print_plan(_page(args), plan)
    if args.strict and (objections := _objections(plan)):
        return session.report(objections)
    return _CHANGES if args.detailed_exitcode and plan.steps else 0


def _page(args: argparse.Namespace) -> reviews.Page:
    return markdown.Markdown() if args.format == "markdown" else reviews.Terminal()


def _objections(plan: Plan) -> list[str]:
    objections = []
    if plan.doubts:
        objections.append(
            f"--strict fails on {counted(len(plan.doubts), 'warning')} of something "
            f"that matches nothing, first at {plan.doubts[0].place}"
        )
    if plan.kept_open.blocks:
        objections.append(
            "--strict fails on traffic that is kept open by what the file does not have"
        )
    return objections


def diff_command(args: argparse.Namespace) -> int:
    """Compares two policies on a throwaway database."""
    conf = session.configure(args)
    old = InternalPlugin.read_or_empty(conf, args.old, args.project)
    new = InternalPlugin.read_or_empty(conf, args.new, args.project)
    with contextlib.closing(InternalPlugin(conf, scratch=True)) as plugin:
        diff = plugin.diff(session.request(), old, new)
    if args.format == "json":
        output.print_json(diff.as_json())
    else:
        reviews.print_diff(_page(args), diff)
    differs = diff.steps or diff.traffic.blocks
    return _CHANGES if args.detailed_exitcode and differs else 0


def schema_command(args: argparse.Namespace) -> int:
    """Prints the JSON Schema of policy files, which needs no database."""
    output.print_json(InternalPlugin.file_schema(session.configure(args)))
    return 0
