"""Shows a plan or a diff, on a terminal or on any other page."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from gbp_lite.cli import changes, output
from gbp_lite.cli.marks import Marks
from gbp_lite.model import kinds, wording
from gbp_lite.model.text import printable, some
from gbp_lite.plugin import Diff, Mistake, Plan, Step, TrafficChanges

_GROUP = "policy_target_group_id"
_MODES = {
    kinds.AUDIT: "Entering audit mode, so that what no rule allows may pass: {}.",
    kinds.ENFORCE: "Leaving audit mode, so that what no rule allows closes: {}.",
}
_MOST_UNMARKED = 30

Rows = Sequence[Sequence[str]]


class Line(NamedTuple):
    """One change to traffic. An end is a name, or a count that stands for many."""

    opens: bool
    source: str
    destination: str
    traffic: str


class Page(Protocol):
    """One output format. It keeps users' text from being taken for anything else."""

    #: How many resources to name in one row, or None for all.
    most_names: int | None

    def sentence(self, text: str, *names: str) -> None:
        """Print our own words, with users' text in the place of each ``{}``."""

    def table(self, headings: Sequence[str], rows: Rows) -> None:
        """Print it, unless there are no rows."""

    def traffic(self, lines: Iterable[Line], *, kept: bool) -> None:
        """Print what opens and closes, or what is ``kept`` open."""

    def warnings(self, warnings: Sequence[Mistake]) -> None:
        """Print each with its place."""


class Terminal:
    """Plain text that fits the terminal."""

    most_names: int | None = None

    def __init__(self) -> None:
        self._is_blank = True

    def _begin(self) -> None:
        if not self._is_blank:
            print()
        self._is_blank = False

    def sentence(self, text: str, *names: str) -> None:
        self._begin()
        output.paragraph(text.format(*names))

    def table(self, headings: Sequence[str], rows: Rows) -> None:
        if rows:
            self._begin()
            output.table(headings, rows)

    def traffic(self, lines: Iterable[Line], *, kept: bool) -> None:
        self._begin()
        for opens, source, destination, traffic in lines:
            sign = "+" if opens else "-"
            line = f"{'!' if kept else sign} {source} -> {destination} {traffic}"
            print(printable(line))

    def warnings(self, warnings: Sequence[Mistake]) -> None:
        if warnings:
            self._begin()
        for warning in warnings:
            print(changes.remark_line(warning, "warning"))


def print_plan(page: Page, plan: Plan) -> None:
    """The changes and their traffic, what the file does not have, and a tally."""
    rows = changes.step_rows(plan.steps, changes.FUTURE, page.most_names)
    page.table(changes.STEP_HEADINGS, rows)
    _print_effects(page, plan, Marks(plan.in_use, plan.now))
    _print_drift(page, plan)
    page.warnings(plan.warnings)
    if plan.unpruned:
        page.sentence(changes.unpruned(plan))
    tally = changes.tally(plan.steps, changes.FUTURE)
    page.sentence(
        f"Project {{}} at revision {plan.revision}: {tally}.", plan.project_id
    )


def print_diff(page: Page, diff: Diff) -> None:
    """The resources and the traffic that differ, and a tally."""
    rows = changes.step_rows(diff.steps, changes.DIFFERENT, page.most_names)
    page.table(
        ["change", "kind", "names"],
        [[change, kind, names] for change, kind, _, names in rows],
    )
    _print_effects(page, diff, Marks({}, 0))
    page.warnings(diff.warnings)
    tally = changes.tally(diff.steps, changes.DIFFERENT)
    page.sentence(f"Project {{}}: {tally}.", diff.project_id)


def _print_effects(page: Page, diff: Diff, marks: Marks) -> None:
    page.table(changes.VALUE_HEADINGS, changes.value_rows(diff.steps))
    moves = _moves(diff.steps)
    modes = _modes(diff.traffic)
    if diff.traffic.blocks:
        _print_traffic(page, diff.traffic, marks, kept=False)
    elif diff.steps and not (moves or modes or diff.is_partial):
        but = ", unless by audit mode" if diff.traffic.after.audited else ""
        page.sentence(f"No traffic opens or closes{but}.")
    for mode, names in modes.items():
        page.sentence(_MODES[mode], some(names, page.most_names))
    if unmarked := marks.rest():
        page.sentence("This traffic closes too, and has been seen lately:")
        lines = (Line(False, *line) for line in unmarked[:_MOST_UNMARKED])
        page.traffic(lines, kept=False)
        if more := len(unmarked[_MOST_UNMARKED:]):
            page.sentence(f"And {more:,} more; -f json lists each.")
    if diff.steps and diff.is_partial:
        page.sentence(
            "Traffic may open or close that is not shown here, as a file refers to "
            "something that it does not define. Only plan can show that traffic."
        )
    for (old, new), names in moves.items():
        page.sentence(
            "These move from group {} to {}, and get that group's access: {}.",
            wording.brief(old),
            wording.brief(new),
            some(names, page.most_names),
        )


def _modes(traffic: TrafficChanges) -> dict[str, list[str]]:
    """The groups that get another ``enforcement``, by the new one."""
    before, after = set(traffic.before.audited), set(traffic.after.audited)
    remaining = {party.name for party in traffic.after.subjects}
    modes = {kinds.AUDIT: after - before, kinds.ENFORCE: (before & remaining) - after}
    return {mode: sorted(names) for mode, names in modes.items() if names}


def _moves(steps: Sequence[Step]) -> dict[tuple[str, str], list[str]]:
    """The targets that change groups, by the old group and the new."""
    moves = collections.defaultdict(list)
    for step in steps:
        if _GROUP in step.attributes:
            moves[step.old[_GROUP], step.new[_GROUP]].append(step.name or step.id)
    return moves


def _print_drift(page: Page, plan: Plan) -> None:
    grouped = collections.defaultdict(list)
    for found in plan.unmanaged:
        grouped[found.prunable, found.kind].append(found.name or found.id)
    rows = [
        [
            "not pruned" if prunable else "made by hand",
            kinds.KINDS[kind].label,
            some(names, page.most_names),
        ]
        for (prunable, kind), names in grouped.items()
    ]
    for setting in plan.set_by_hand:
        value = f"{wording.heading(setting.attribute)}: {wording.brief(setting.value)}"
        name = f"{setting.name or setting.id} ({value})"
        rows.append(["set by hand", kinds.KINDS[setting.kind].label, name])
    rows.sort(key=lambda row: row[0])
    page.table(["not in the file", "kind", "names"], rows)
    if plan.kept_open.blocks:
        page.sentence("These keep open traffic that the file alone would not allow:")
        _print_traffic(page, plan.kept_open, Marks({}, 0), kept=True)
    elif rows:
        page.sentence("None of these opens traffic between groups or to the outside.")


def _print_traffic(
    page: Page, traffic: TrafficChanges, marks: Marks, *, kept: bool
) -> None:
    page.traffic(_lines(traffic, marks), kept=kept)
    if any(block.is_large for block in traffic.blocks):
        page.sentence("A line with a count stands for many pairs; -f json lists each.")


def _lines(traffic: TrafficChanges, marks: Marks) -> Iterator[Line]:
    for source, destination, differences in traffic.summary():
        for difference in differences:
            what = str(difference.traffic)
            if extent := traffic.extent(source, destination, difference):
                what += f" for {extent}"
            if not difference.opens:
                what += marks.take(source, destination, difference.traffic)
            yield Line(difference.opens, source, destination, what)
