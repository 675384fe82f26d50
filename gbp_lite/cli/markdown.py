"""A page for a pull request, in GitHub's and GitLab's Markdown."""

import re
from collections.abc import Iterable, Sequence

from gbp_lite.cli.reviews import Line, Rows
from gbp_lite.model.text import counted, printable
from gbp_lite.plugin import Mistake

# A comment on a pull request has a limit on its length.
_MOST_ROWS = 100
# The columns that hold only our own words.
_OUR_COLUMNS = ("change", "kind", "origin", "attribute", "not in the file")
_ODD = re.compile(r"[^\w ,./:;()'=*?+-]")
_ODD_OR_UNDERSCORE = re.compile(r"[^\w ,]|_")


def code(text: str) -> str:
    """Users' text, so that no part of it is markup, a link or a mention.

    Only code is safe from the last two, which are found after escapes are undone.
    """
    text = printable(text)
    if text and text == text.strip() and not _ODD.search(text):
        return f"`{text}`"
    # Between backticks, renderers disagree on how to write a pipe or a backtick.
    inert = _ODD_OR_UNDERSCORE.sub(lambda found: f"&#{ord(found[0])};", text)
    return f"<code>{inert}</code>"


class Markdown:
    """Long tables are cut short, and say so."""

    most_names: int | None = 50

    def sentence(self, text: str, *names: str) -> None:
        print(text.format(*map(code, names)), end="\n\n")

    def table(self, headings: Sequence[str], rows: Rows) -> None:
        if not rows:
            return
        _print_row(heading.capitalize() for heading in headings)
        _print_row("---" for _ in headings)
        for row in rows[:_MOST_ROWS]:
            _print_row(
                cell if heading in _OUR_COLUMNS else code(cell)
                for heading, cell in zip(headings, row, strict=True)
            )
        print()
        if more := len(rows[_MOST_ROWS:]):
            self.sentence(f"**And {counted(more, 'more row')}**; -f json lists each.")

    def traffic(self, lines: Iterable[Line], *, kept: bool) -> None:
        """What opens comes first, so that it is the last to be cut."""
        words = {True: "**kept open**" if kept else "**opens**", False: "closes"}
        rows = [
            [words[line.opens], line.source, line.destination, line.traffic]
            for line in sorted(lines, key=lambda line: not line.opens)
        ]
        self.table(["change", "from", "to", "traffic"], rows)

    def warnings(self, warnings: Sequence[Mistake]) -> None:
        rows = [[str(warning.place), warning.message] for warning in warnings]
        self.table(["place", "warning"], rows)


def _print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |")
