"""Tables that fit the terminal, and JSON."""

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rich import cells

from gbp_lite.model import json_stream
from gbp_lite.model.text import printable

_GAP = "  "
# Room for an id or an IPv6 CIDR, which people copy.
_LONGEST_UNCUT = 43
_LONG_RUN = 300

Json = dict[str, Any]


def print_json(value: object) -> None:
    """An iterator in ``value`` is printed as it comes."""
    sys.stdout.writelines(json_stream.chunks(value))
    print()


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 80


def _wrap(text: str, width: int) -> list[str]:
    if cells.cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and cells.cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += cells.chop_cells(word, width) or [""]
    return lines


def paragraph(text: str, indent: str = "", hanging: str = "") -> None:
    """Prints wrapped text. Later lines get ``hanging``, or else ``indent`` twice."""
    hanging = hanging or 2 * indent
    for index, line in enumerate(_wrap(printable(text), _width() - len(hanging))):
        print((hanging if index else indent) + line)


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Wraps what does not fit. rich's own tables take a minute at 100,000 rows."""
    lines = [[heading.upper() for heading in headings]]
    lines += [[printable(str(cell)) for cell in row] for row in rows]
    widths = _widths(list(zip(*lines, strict=True)))
    for line in lines:
        wrapped = [_wrap(text, width) for text, width in zip(line, widths, strict=True)]
        for index in range(max(map(len, wrapped))):
            parts = (
                cells.set_cell_size(column[index] if index < len(column) else "", width)
                for column, width in zip(wrapped, widths, strict=True)
            )
            print(_GAP.join(parts).rstrip())


def _widths(columns: Sequence[Sequence[str]]) -> list[int]:
    """Only a very long word is ever cut. Rather than cut others, lines run over."""
    widths = [max(map(cells.cell_len, column)) for column in columns]
    room = _width() - len(_GAP) * (len(widths) - 1)
    if sum(widths) <= room:
        return widths
    words = [
        max(cells.cell_len(word) for text in set(column) for word in text.split(" "))
        for column in columns
    ]
    least = words if sum(words) <= room else [min(n, _LONGEST_UNCUT) for n in words]
    while sum(widths) > room:
        roomy = [at for at, width in enumerate(widths) if width > least[at]]
        if not roomy:
            break
        widths[max(roomy, key=widths.__getitem__)] -= 1
    return widths


@contextlib.contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields a function that moves the bar, which only long runs at a terminal get."""
    if total < _LONG_RUN or not sys.stderr.isatty():
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)
