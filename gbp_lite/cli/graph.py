"""Draws the matrix as DOT or Mermaid."""

from collections.abc import Sequence

from gbp_lite.model.text import printable
from gbp_lite.reach.matrix import Cell, Party

_MOST_ENTRIES = 6


def _entries(cell: Cell) -> list[str]:
    shown = [str(entry) for entry in cell.allow[:_MOST_ENTRIES]]
    more = len(cell.allow) - len(shown)
    shown += [f"and {more} more"] if more else []
    shown[-1] += " (in part)" if cell.partly else ""
    return shown


def _nodes(parties: Sequence[Party]) -> dict[str, str]:
    """Names never serve as node ids, so they cannot become syntax."""
    return {party.id: f"n{index}" for index, party in enumerate(parties)}


def dot(parties: Sequence[Party], cells: Sequence[Cell]) -> str:
    def text(lines: Sequence[str]) -> str:
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
        return (
            '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
        )

    nodes = _nodes(parties)
    lines = [
        "digraph policy {",
        "  rankdir=LR; nodesep=0.5; pad=0.2;",
        '  node [fontname="Helvetica", shape=box, style="rounded,filled"];',
        '  node [fillcolor="#dbeafe", color="#1e40af"];',
        '  edge [fontname="Helvetica", fontsize=11, color="#475569"];',
    ]
    for party in parties:
        look = (
            ', shape=ellipse, fillcolor="#fef3c7", color="#b45309"'
            if party.is_outside
            else ""
        )
        lines.append(f"  {nodes[party.id]} [label={text([party.name])}{look}];")
    for cell in cells:
        lines.append(
            f"  {nodes[cell.source.id]} -> {nodes[cell.destination.id]} "
            f"[label={text(_entries(cell))}];"
        )
    return "\n".join([*lines, "}"])


def mermaid(parties: Sequence[Party], cells: Sequence[Cell]) -> str:
    def text(line: str) -> str:
        return (
            '"'
            + "".join(
                c if c.isalnum() or c in " ,./-_" else f"#{ord(c)};"
                for c in printable(line)
            )
            + '"'
        )

    nodes = _nodes(parties)
    lines = ["flowchart LR"]
    for party in parties:
        shape = "([{}])" if party.is_outside else "[{}]"
        lines.append(f"  {nodes[party.id]}{shape.format(text(party.name))}")
    for cell in cells:
        lines.append(
            f"  {nodes[cell.source.id]} -->|{text(', '.join(_entries(cell)))}| "
            f"{nodes[cell.destination.id]}"
        )
    return "\n".join(lines)
