"""why, matrix and graph."""

import argparse
import csv
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator

from gbp_lite import exceptions
from gbp_lite.cli import graph, output, session
from gbp_lite.model.text import printable, some
from gbp_lite.model.traffic import Traffic
from gbp_lite.plugin import Access, Matrix


def why_command(args: argparse.Namespace) -> int:
    """Exits 0 only if all of the traffic passes."""
    try:
        traffic = Traffic.parse(args.traffic)
    except exceptions.BadRequest as error:
        session.warn(str(error))
        return 2
    with session.in_project(args) as (plugin, context):
        # So that one which has just been killed is known to be dead.
        plugin.agent_absence()
        answer = plugin.why(context, args.source, args.destination, traffic)
    if args.format == "json":
        output.print_json(answer)
    else:
        verdict = answer["verdict"]
        output.paragraph(f"{verdict}: {args.source} -> {args.destination} {traffic}")
        for line in (*answer["reasons"], *answer["remarks"]):
            output.paragraph(line, indent="  ")
    for warning in answer.get("warnings", ()):
        session.warn(f"{warning}; see `gbp-lite status`")
    return 0 if answer["allowed"] else 1


def _matrix(args: argparse.Namespace) -> Matrix:
    with session.in_project(args) as (plugin, context):
        return plugin.tabulate(context, group=args.group or None)


def matrix_command(args: argparse.Namespace) -> int:
    """JSON and CSV have every pair, and the table summarises."""
    matrix = _matrix(args)
    if args.format == "json":
        output.print_json(matrix.as_json())
        return 0
    has_partly = any(block.fact.partly for block in matrix.blocks)
    headings = ["from", "to", "allow"]
    if has_partly:
        headings.append("partly")
    pairs = (
        (source.name, destination.name, access)
        for source, destination, access in matrix.pairs()
    )
    if args.format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(headings)
        writer.writerows(map(_inert, row) for row in _rows(pairs, " ", has_partly))
        return 0
    is_about_one = args.group and len(matrix.subjects) == 1
    summarises = not is_about_one and any(block.is_large for block in matrix.blocks)
    lines = matrix.summary() if summarises else pairs
    output.table(headings, list(_rows(lines, ", ", has_partly, nothing="none")))
    if matrix.closed:
        output.paragraph(
            "A group that is listed with itself is closed (intra_ptg_allow is false): "
            "its targets can exchange only the traffic shown."
        )
    if matrix.audited:
        output.paragraph(
            "More than this passes, as these groups are in audit mode: "
            f"{some(sorted(matrix.audited), 5)}."
        )
    if has_partly:
        output.paragraph(
            "PARTLY: only for addresses that another external policy covers too."
        )
    if summarises:
        output.paragraph(
            "A line with a count stands for many pairs, and lines add up. To see each "
            "pair, give --group NAME or -f json."
        )
    return 0


def _rows(
    lines: Iterable[tuple[str, str, Access]],
    separator: str,
    has_partly: bool,
    nothing: str = "",
) -> Iterator[list[str]]:
    for source, destination, access in lines:
        row = [source, destination, access.in_words(separator) or nothing]
        if has_partly:
            row.append(separator.join(map(str, access.partly)))
        yield row


def _inert(text: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    text = printable(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def graph_command(args: argparse.Namespace) -> int:
    """Draws the matrix, pair by pair."""
    draw = graph.mermaid if args.format == "mermaid" else graph.dot
    lines = (f"{line}\n" for line in draw(_matrix(args)))
    if args.format != "svg":
        sys.stdout.writelines(lines)
        return 0
    if not shutil.which("dot"):
        raise exceptions.ConfigurationError(
            "-f svg needs Graphviz's `dot`; install graphviz, or use -f dot"
        )
    drawn = subprocess.run(
        ["dot", "-Tsvg"],
        input="".join(lines),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if drawn.returncode:
        raise exceptions.GroupPolicyError(f"dot failed: {drawn.stderr.strip()}")
    print(drawn.stdout.rstrip())
    return 0
