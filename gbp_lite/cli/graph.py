"""Draws the matrix as DOT or Mermaid."""

from collections.abc import Iterator, Sequence

from gbp_lite.model.text import printable
from gbp_lite.plugin import Access, Matrix, Party

_MOST_ENTRIES = 6
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _entries(access: Access) -> list[str]:
    shown = [str(entry) for entry in access.allow[:_MOST_ENTRIES]]
    if more := len(access.allow) - len(shown):
        shown.append(f"and {more} more")
    if access.partly:
        shown[-1] += " (in part)"
    if access.by_name.allow:
        shown.append(Access(by_name=access.by_name).in_words())
    return shown


def _nodes(matrix: Matrix) -> dict[Party, str]:
    """Names never serve as node ids, so they cannot become syntax."""
    parties = sorted({*matrix.subjects, *matrix.joined()})
    return {party: f"n{index}" for index, party in enumerate(parties)}


def _caption(matrix: Matrix, party: Party) -> list[str]:
    return [party.name, "(closed)"] if party in matrix.closed else [party.name]


def _edges(matrix: Matrix) -> Iterator[tuple[Party, Party, Access]]:
    """A closed group has an edge to itself only if something passes."""
    for source, destination, access in matrix.pairs():
        if access.allow or access.by_name.allow:
            yield source, destination, access


def _dot_label(lines: Sequence[str]) -> str:
    text = "\\n".join(printable(line).translate(_DOT_ESCAPES) for line in lines)
    return f'label="{text}"'


def dot(matrix: Matrix) -> Iterator[str]:
    """The lines of a graph for Graphviz."""
    nodes = _nodes(matrix)
    yield "digraph policy {"
    yield "  rankdir=LR; nodesep=0.5; pad=0.2;"
    yield '  node [fontname="Helvetica", shape=box, style="rounded,filled"];'
    yield '  node [fillcolor="#dbeafe", color="#1e40af"];'
    yield '  edge [fontname="Helvetica", fontsize=11, color="#475569"];'
    for party, node in nodes.items():
        look = _dot_label(_caption(matrix, party))
        if party.is_outside:
            look += ', shape=ellipse, fillcolor="#fef3c7", color="#b45309"'
        if party in matrix.closed:
            look += ", peripheries=2"
        yield f"  {node} [{look}];"
    for source, destination, access in _edges(matrix):
        label = _dot_label(_entries(access))
        yield f"  {nodes[source]} -> {nodes[destination]} [{label}];"
    yield "}"


def _mermaid_text(line: str) -> str:
    escaped = (
        character
        if character.isalnum() or character in " ,./-_"
        else f"#{ord(character)};"
        for character in printable(line)
    )
    return f'"{"".join(escaped)}"'


def mermaid(matrix: Matrix) -> Iterator[str]:
    """The lines of a Mermaid flowchart."""
    nodes = _nodes(matrix)
    yield "flowchart LR"
    for party, node in nodes.items():
        shape = "([{}])" if party.is_outside else "[{}]"
        caption = _mermaid_text(" ".join(_caption(matrix, party)))
        yield f"  {node}{shape.format(caption)}"
    for source, destination, access in _edges(matrix):
        label = _mermaid_text(", ".join(_entries(access)))
        yield f"  {nodes[source]} -->|{label}| {nodes[destination]}"
