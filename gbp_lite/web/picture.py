"""Gives a drawing's boxes and arrows their words, sizes and places."""

from typing import NamedTuple

from gbp_lite.model.text import counted, printable, some
from gbp_lite.plugin import Mark, Node, Sighting
from gbp_lite.web import layout
from gbp_lite.web.drawing import Arrow, Bundle, Drawing, End
from gbp_lite.web.layout import Edge, Point, Route, Size
from gbp_lite.web.rendering import SIGNS

# These follow the font sizes in console.css.
LINE = 16
_NAME_LETTER, _NOTE_LETTER, _LABEL_LETTER = 8.2, 6.2, 7.3
_LONGEST_NAME, _LONGEST_NOTE = 24, 32
_MOST_LINES = 4


class Box(NamedTuple):
    """A party or a bundle."""

    end: End
    name: str
    notes: list[str]
    size: Size
    centre: Point = Point(0, 0)


class Line(NamedTuple):
    """Of an arrow's label."""

    text: str
    mark: Mark


class Stroke(NamedTuple):
    """An arrow."""

    arrow: Arrow
    lines: list[Line]
    size: Size
    route: Route


class Picture(NamedTuple):
    """All that the template needs to write the SVG."""

    size: Size
    boxes: list[Box]
    strokes: list[Stroke]

    @property
    def fits(self) -> bool:
        """Whether it can still be read when it is shrunk to a window's width."""
        return self.size.width <= layout.WIDEST


def picture(drawing: Drawing) -> Picture:
    """The drawing must have a box."""
    # Where traffic goes round in a circle, it is then drawn as starting outside.
    ends = sorted(drawing.ends, key=lambda end: not _is_outside(end))
    boxes = [_box(end, _notes(drawing, end)) for end in ends]
    position = {box.end: at for at, box in enumerate(boxes)}
    arrows = drawing.arrows
    labels = list(map(_label, arrows))
    edges = [
        Edge(position[arrow.source], position[arrow.destination], _size_of(label))
        for arrow, label in zip(arrows, labels, strict=True)
    ]
    size, centres, routes = layout.arrange([box.size for box in boxes], edges)
    return Picture(
        size,
        [box._replace(centre=at) for box, at in zip(boxes, centres, strict=True)],
        list(map(Stroke, arrows, labels, (edge.label for edge in edges), routes)),
    )


def _is_outside(end: End) -> bool:
    return isinstance(end, Node) and end.is_outside


def _notes(drawing: Drawing, end: End) -> list[str]:
    if isinstance(end, Bundle):
        return [end.caption]
    notes = [some(list(end.ranges), 1)] if end.ranges else []
    if states := _states(end):
        notes.append(", ".join(states))
    if bundled := drawing.bundled_for(end):
        notes.append(f"+ {some(bundled, 3)}")
    if lacking := drawing.lacking[end]:
        notes.append(f"{counted(lacking, 'arrow')} not drawn")
    return notes


def _states(node: Node) -> list[str]:
    states = {"audit mode": node.is_audited, "closed": node.is_closed}
    return [state for state, holds in states.items() if holds]


def _shortened(text: str, longest: int) -> str:
    """In the middle, as names often differ only at their ends."""
    text, half = printable(text), longest // 2
    if len(text) <= longest:
        return text
    return f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"


def _box(end: End, notes: list[str]) -> Box:
    name = _shortened(end.name, _LONGEST_NAME)
    notes = [_shortened(note, _LONGEST_NOTE) for note in notes]
    widths = [layout.width_of(note) * _NOTE_LETTER for note in notes]
    width = max(64, layout.width_of(name) * _NAME_LETTER, *widths) + 28
    return Box(end, name, notes, Size(round(width), 36 + (LINE - 2) * len(notes)))


def _label(arrow: Arrow) -> list[Line]:
    lines = list(map(_line, arrow.sightings))
    if len(lines) <= _MOST_LINES:
        return lines
    shown = lines[: _MOST_LINES - 1]
    return [*shown, Line(f"and {len(lines) - len(shown):,} more", Mark.ALLOWED)]


def _line(sighting: Sighting) -> Line:
    text = f"{SIGNS[sighting.mark]} {sighting.traffic}".strip()
    if sighting.total and sighting.mark is not Mark.SEEN:
        text += f" ({sighting.total.count:,})"
    return Line(text, sighting.mark)


def _size_of(label: list[Line]) -> Size:
    longest = max(len(line.text) for line in label)
    return Size(round(longest * _LABEL_LETTER) + 14, LINE * len(label) + 6)
