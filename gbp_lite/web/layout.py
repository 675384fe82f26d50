"""Has Graphviz place boxes and arrows. It is given only sizes, and never any text."""

import collections
import itertools
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pygraphviz

#: A wider graph is laid out downwards instead, if that makes it narrower.
WIDEST = 1500

_MARGIN, _GAP = 20, 26
_POINTS_AN_INCH = 72
# Graphviz keeps its state in globals.
_LOCK = threading.Lock()
_LONE_IN_A_ROW = 4
_SETTINGS = (
    "nodesep=0.22",
    f"ranksep={_GAP / _POINTS_AN_INCH}",
    # These two bound the time that a dense graph takes.
    "nslimit=4",
    "mclimit=0.5",
    'node [shape=box, fixedsize=true, label=""]',
)


class Size(NamedTuple):
    """In pixels."""

    width: int
    height: int


class Point(NamedTuple):
    """From the top left."""

    x: int
    y: int


class Edge(NamedTuple):
    """Joins two boxes, by their positions in the list."""

    source: int
    destination: int
    label: Size


class Route(NamedTuple):
    """Where an arrow goes. The path stops short, to leave room for its head."""

    path: str
    label: Point


class Layout(NamedTuple):
    """The centre of each box and the route of each edge, in the order given."""

    size: Size
    centres: list[Point]
    routes: list[Route]


def width_of(text: str) -> float:
    """Roughly, in lower-case letters. Fonts differ, so it errs on the wide side."""
    return sum(map(_width_of_character, text))


def _width_of_character(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MW@%":
        return 1.8
    return 1.35 if character.isupper() or character in "mw" else 1


def arrange(boxes: Sequence[Size], edges: Sequence[Edge]) -> Layout:
    """From left to right, unless that is too wide for a window."""
    with _LOCK:
        ranks = _ranks(boxes, edges)
        backwards = {
            edge for edge in edges if ranks[edge.source] > ranks[edge.destination]
        }
        return _arrange(boxes, edges, backwards, _goes_across(boxes, edges, ranks))


def _laid_out(
    sizes: Sequence[Size], statements: Iterable[str], direction: str
) -> pygraphviz.AGraph:
    """Each node is named by its position in ``sizes``."""
    nodes = (
        f"{at} [width={width / _POINTS_AN_INCH}, height={height / _POINTS_AN_INCH}]"
        for at, (width, height) in enumerate(sizes)
    )
    lines = [f"rankdir={direction}", *_SETTINGS, *nodes, *statements]
    graph = pygraphviz.AGraph(string=f"digraph {{ {'; '.join(lines)} }}")
    graph.layout("dot")
    return graph


def _ranks(boxes: Sequence[Size], edges: Sequence[Edge]) -> list[float]:
    """How far along each box comes, once Graphviz has broken the cycles."""
    pairs = dict.fromkeys(f"{edge.source} -> {edge.destination}" for edge in edges)
    graph = _laid_out(boxes, ["splines=none", "mclimit=0.01", *pairs], "LR")
    return [_numbers(graph.get_node(at).attr["pos"])[0] for at in range(len(boxes))]


def _goes_across(
    boxes: Sequence[Size], edges: Sequence[Edge], ranks: Sequence[float]
) -> bool:
    """By an estimate of both widths, as to try both would take twice as long."""
    widths = collections.defaultdict(list)
    for box, rank in zip(boxes, ranks, strict=True):
        widths[rank, "boxes"].append(box.width + _GAP)
    for edge in edges:
        rank = min(ranks[edge.source], ranks[edge.destination])
        widths[rank, "labels"].append(edge.label.width + _GAP)
    across, down = sum(map(max, widths.values())), max(map(sum, widths.values()))
    return across <= max(WIDEST, down)


def _numbers(text: str) -> list[float]:
    return list(map(float, text.split(",")))


def _in_rows(boxes: Sequence[Size], edges: Sequence[Edge]) -> Iterator[str]:
    """Boxes without any arrow would otherwise make one long column."""
    joined = {end for edge in edges for end in (edge.source, edge.destination)}
    lone = [at for at in range(len(boxes)) if at not in joined]
    for count, (at, following) in enumerate(itertools.pairwise(lone), 1):
        if count % _LONE_IN_A_ROW:
            yield f"{at} -> {following} [style=invis, minlen=2]"


def _arrange(
    boxes: Sequence[Size], edges: Sequence[Edge], backwards: set[Edge], is_across: bool
) -> Layout:
    """Each label is a node between two halves of its edge, and so lies on the line."""
    # In this order, the first of a fan of arrows comes out at the top.
    labelled = dict(enumerate(reversed(edges), len(boxes)))
    statements = list(_in_rows(boxes, edges))
    degrees = collections.Counter(end for edge in edges for end in edge[:2])
    for label, edge in labelled.items():
        source, destination, _ = edge
        # Where arrows fan out or in, each label stays beside the end that is its own.
        first, second = (3, 1) if degrees[source] < degrees[destination] else (1, 3)
        if edge in backwards:
            statements.append(f"{destination} -> {label} [dir=back, weight={second}]")
            statements.append(f"{label} -> {source} [dir=none, weight={first}]")
        else:
            statements.append(f"{source} -> {label} [dir=none, weight={first}]")
            statements.append(f"{label} -> {destination} [weight={second}]")
    sizes = [*boxes, *(edge.label for edge in labelled.values())]
    graph = _laid_out(sizes, statements, "LR" if is_across else "TB")
    left, bottom, right, top = _numbers(graph.graph_attr["bb"])

    def point(text: str) -> Point:
        x, y = _numbers(text)
        # Either way, what is given first comes out at the top.
        down = y - bottom if is_across else top - y
        return Point(round(x - left) + _MARGIN, round(down) + _MARGIN)

    def curve(tail: int, head: int, is_backwards: bool) -> str:
        placed = graph.get_edge(*((head, tail) if is_backwards else (tail, head)))
        # The tip of the arrow's head is marked with a letter.
        points = [
            point(word) for word in placed.attr["pos"].split() if not word[0].isalpha()
        ]
        if is_backwards:
            points.reverse()
        start, *controls = (f"{x},{y}" for x, y in points)
        return f"{start} C{' '.join(controls)}"

    def route(label: int, edge: Edge) -> Route:
        first = curve(edge.source, label, edge in backwards)
        second = curve(label, edge.destination, edge in backwards)
        return Route(f"M{first} L{second}", centres[label])

    centres = [point(graph.get_node(at).attr["pos"]) for at in range(len(sizes))]
    return Layout(
        Size(round(right - left) + 2 * _MARGIN, round(top - bottom) + 2 * _MARGIN),
        centres[: len(boxes)],
        [route(label, edge) for label, edge in reversed(labelled.items())],
    )
