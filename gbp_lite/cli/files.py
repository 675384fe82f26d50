"""apply, plan, check, export and schema."""

import argparse
import collections
import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import yaml

from gbp_lite.agent import progress
from gbp_lite.cli import display, output, session
from gbp_lite.core.chain import Link
from gbp_lite.core.contexts import ChangeContext
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.drivers import trace
from gbp_lite.model import kinds
from gbp_lite.model.text import counted, printable
from gbp_lite.policyfile import check, export, json_schema, reader, run
from gbp_lite.policyfile.document import Mistakes
from gbp_lite.policyfile.run import Step
from gbp_lite.reach.matrix import Difference

_MOST_NAMES = 12
_MOST_ADDRESSES = 40
_MOST_CIDRS = 2
_PAST = {"create": "created", "update": "updated", "delete": "deleted"}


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
            service.chain.links.append(Link("--trace", _Echo()))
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
            output.print_json(_as_json(document.project, outcome))
        else:
            _print_steps(outcome.steps, _PAST)
            if outcome.steps:
                service.read(lambda store: _print_addresses(store, outcome.steps))
            _print_unpruned(outcome)
            tested = (
                f" {counted(len(document.expectations), 'expectation')} met."
                if document.expectations
                else ""
            )
            output.paragraph(
                f"Project {document.project}: {_tally(outcome.steps, _PAST)} "
                f"(revision {outcome.revision}).{tested}"
            )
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
        shown = _as_json(document.project, outcome)
        shown["traffic"] = [one.as_json() for one in outcome.traffic]
        output.print_json(shown)
    else:
        future = {operation: f"to {operation}" for operation in _PAST}
        _print_steps(outcome.steps, future, most=None)
        for difference in outcome.traffic:
            _print_difference(difference)
        if outcome.steps:
            print("" if outcome.traffic else "No traffic opens or closes.\n")
        _print_unpruned(outcome)
        output.paragraph(
            f"Project {document.project} at revision {outcome.revision}: "
            f"{_tally(outcome.steps, future)}."
        )
    return 3 if args.detailed_exitcode and outcome.steps else 0


def _print_difference(difference: Difference) -> None:
    pair = f"{difference.source} -> {difference.destination}"
    widest = sorted(difference.cidrs, key=lambda cidr: int(cidr.partition("/")[2]))
    where = f" for {_some(widest, _MOST_CIDRS)}" if widest else ""
    for sign, entries in (("-", difference.closes), ("+", difference.opens)):
        for entry in entries:
            print(printable(f"{sign} {pair} {entry}{where}"))


def _some(names: Sequence[str], most: int | None) -> str:
    shown = names[:most]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _as_json(project_id: str, outcome: run.Outcome) -> dict[str, Any]:
    return {
        "project": project_id,
        "revision": outcome.revision,
        "changes": [step._asdict() for step in outcome.steps],
    }


def _print_unpruned(outcome: run.Outcome) -> None:
    if outcome.unpruned:
        output.paragraph(
            "No longer in the file, but kept without --prune: "
            f"{counted(outcome.unpruned, 'resource')}."
        )


def _tally(steps: Sequence[Step], words: dict[str, str]) -> str:
    counts = collections.Counter(step.operation for step in steps)
    return (
        ", ".join(
            f"{counts[one]:,} {word}" for one, word in words.items() if counts[one]
        )
        or "no changes"
    )


def _print_steps(
    steps: Sequence[Step], words: dict[str, str], most: int | None = _MOST_NAMES
) -> None:
    grouped = collections.defaultdict(list)
    for step in steps:
        altered = (
            f" ({', '.join(map(display.heading, step.attributes))})"
            if step.attributes
            else ""
        )
        key = (
            list(words).index(step.operation),
            step.implicit,
            kinds.RANK[step.kind],
            step.operation,
            step.kind,
        )
        grouped[key].append((step.name or step.id) + altered)
    rows = []
    for (_, implicit, _, operation, kind), names in sorted(grouped.items()):
        # A plan names all that it would update or delete.
        shown = _some(names, _MOST_NAMES if operation == "create" or implicit else most)
        origin = "implicit" if implicit else "file"
        rows.append([words[operation], kinds.KINDS[kind].label, origin, shown])
    if rows:
        output.table(["change", "kind", "origin", "names"], rows)
        print()


def _print_addresses(store: Store, steps: Sequence[Step]) -> None:
    ids = [
        step.id
        for step in steps
        if step.kind == "policy_target" and step.operation != "delete"
    ]
    targets = store.list("policy_target", {"id": ids[:_MOST_ADDRESSES]})
    display.add_addresses(store, targets)
    if targets:
        columns = ("name", "policy_target_group_id", "addresses")
        rows = [
            [display.cell(store, kinds.POLICY_TARGET, one, name) for name in columns]
            for one in targets
        ]
        output.table(["target", "group", "address"], rows)
        print(
            "For the rest, see `gbp-lite list targets`.\n"
            if ids[_MOST_ADDRESSES:]
            else ""
        )
    ids = [step.id for step in steps if step.kind == "l3_policy"]
    rows = [
        [
            policy["name"],
            store.row(kinds.EXTERNAL_SEGMENT, id)["name"],
            ", ".join(addresses),
        ]
        for policy in store.list(
            "l3_policy", {"id": ids[:_MOST_ADDRESSES]}, ["name", "external_segments"]
        )
        for id, addresses in policy["external_segments"].items()
    ]
    if rows:
        output.table(["L3 policy", "external segment", "address"], rows)
        print()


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
            + _some(losses, _MOST_NAMES)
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
