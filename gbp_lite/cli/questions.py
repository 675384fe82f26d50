"""why, matrix and graph."""

import argparse
import csv
import shutil
import subprocess
import sys

from gbp_lite import exceptions
from gbp_lite.cli import graph, output, session
from gbp_lite.model.text import printable
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends, matrix
from gbp_lite.reach.why import Verdict, why
from gbp_lite.topology import policy


def why_command(args: argparse.Namespace) -> int:
    try:
        traffic = Traffic.parse(args.traffic)
    except exceptions.BadRequest as error:
        session.warn(str(error))
        return 2
    with session.opened(args) as service, service.snapshot() as store:
        project_id = session.project(args, store)
        source, destination = ends.both(
            store, project_id, args.source, args.destination
        )
        answer = why(store, source, destination, traffic)
    if args.format == "json":
        output.print_json(answer.as_json())
    else:
        output.paragraph(
            f"{answer.verdict}: {source.text} -> {destination.text} {traffic}"
        )
        for line in (*answer.reasons, *answer.remarks):
            output.paragraph(line, indent="  ")
    return 0 if answer.verdict is Verdict.ALLOWED else 1


def _matrix(args: argparse.Namespace) -> tuple[list[matrix.Party], list[matrix.Cell]]:
    with session.opened(args) as service, service.snapshot() as store:
        project_id = session.project(args, store)
        loaded = policy.of_project(store, project_id)
        focus = ends.find(store, project_id, args.group) if args.group else None
    cells = matrix.matrix(loaded, project_id)
    parties = matrix.parties(loaded, project_id)
    shown = {id for id in parties if loaded.party(id)["project_id"] == project_id}
    if focus:
        id = focus.group_id or focus.external_policy_id
        if id not in parties:
            raise exceptions.HTTPBadRequest(
                "--group takes a group or external policy of the project"
            )
        cells = [cell for cell in cells if id in (cell.source.id, cell.destination.id)]
        shown = {id}
    shown |= {party.id for cell in cells for party in (cell.source, cell.destination)}
    return sorted(parties[id] for id in shown), cells


def _inert(text: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def matrix_command(args: argparse.Namespace) -> int:
    _, cells = _matrix(args)
    if args.format == "json":
        output.print_json([cell.as_json() for cell in cells])
        return 0
    headings = ["from", "to", "allow", "partly"][
        : 4 if any(cell.partly for cell in cells) else 3
    ]
    comma = " " if args.format == "csv" else ", "
    rows = [
        [
            cell.source.name,
            cell.destination.name,
            comma.join(map(str, cell.allow)),
            comma.join(map(str, cell.partly)),
        ][: len(headings)]
        for cell in cells
    ]
    if args.format == "csv":
        safe = ([_inert(printable(text)) for text in row] for row in rows)
        csv.writer(sys.stdout, lineterminator="\n").writerows([headings, *safe])
    else:
        output.table(headings, rows)
        if "partly" in headings:
            output.paragraph(
                "PARTLY: only for addresses that another external policy covers too."
            )
    return 0


def graph_command(args: argparse.Namespace) -> int:
    text = (graph.mermaid if args.format == "mermaid" else graph.dot)(*_matrix(args))
    if args.format == "svg":
        if not shutil.which("dot"):
            raise exceptions.ConfigurationError(
                "-f svg needs Graphviz's `dot`; install graphviz, or use -f dot"
            )
        drawn = subprocess.run(
            ["dot", "-Tsvg"],
            input=text,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if drawn.returncode:
            raise exceptions.GroupPolicyError(f"dot failed: {drawn.stderr.strip()}")
        text = drawn.stdout.rstrip()
    print(text)
    return 0
