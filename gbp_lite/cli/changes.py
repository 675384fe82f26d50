"""Puts changes into the rows and words that apply, plan, diff and history share."""

import collections
import json
from collections.abc import Mapping, Sequence
from typing import Any

from gbp_lite.cli import display, output
from gbp_lite.model import kinds
from gbp_lite.model.text import counted
from gbp_lite.plugin import Outcome, Step

PAST = {"create": "created", "update": "updated", "delete": "deleted"}
FUTURE = {operation: f"to {operation}" for operation in PAST}
DIFFERENT = {"create": "added", "update": "changed", "delete": "removed"}
STEP_HEADINGS = ("change", "kind", "origin", "names")
VALUE_HEADINGS = ("kind", "names", "attribute", "old", "new")
NOTHING = "(none)"
_EVERY_ADDRESS = "(all)"

MOST_NAMES = 12
_MOST_ITEMS = 30
_MOST_UNCHANGED = 4

Words = Mapping[str, str]


def tally(steps: Sequence[Step], words: Words) -> str:
    """Such as "2 created, 1 deleted"."""
    counts = collections.Counter(step.operation for step in steps)
    parts = [
        f"{counts[operation]:,} {word}"
        for operation, word in words.items()
        if counts[operation]
    ]
    return ", ".join(parts) or "no changes"


def unpruned(outcome: Outcome) -> str:
    """A sentence on what ``--prune`` would have deleted."""
    return (
        "No longer in the file, but kept without --prune: "
        f"{counted(outcome.unpruned, 'resource')}."
    )


def step_rows(steps: Sequence[Step], words: Words, most: int | None) -> list[list[str]]:
    """A row for each operation and kind.

    :param most: how many to name of those that are updated or deleted.
    """
    grouped = collections.defaultdict(list)
    for step in steps:
        altered = ", ".join(map(display.heading, step.attributes))
        key = (
            list(words).index(step.operation),
            step.implicit,
            kinds.RANK[step.kind],
            step.operation,
            step.kind,
        )
        grouped[key].append(_name(step) + (f" ({altered})" if altered else ""))
    rows = []
    for (_, implicit, _, operation, kind), names in sorted(grouped.items()):
        shown = output.some(
            names, MOST_NAMES if operation == "create" or implicit else most
        )
        origin = "implicit" if implicit else "file"
        rows.append([words[operation], kinds.KINDS[kind].label, origin, shown])
    return rows


def value_rows(steps: Sequence[Step]) -> list[list[str]]:
    """A row for each value that changes, naming all to which the same happens."""
    alike = collections.defaultdict(list)
    for step in sorted(steps, key=lambda step: kinds.RANK[step.kind]):
        if step.operation == "update" and not step.implicit:
            for name in step.new:
                values = old_and_new(name, step.old[name], step.new[name])
                alike[step.kind, name, values].append(_name(step))
    return [
        [
            kinds.KINDS[kind].label,
            output.some(names, MOST_NAMES),
            display.heading(attribute),
            *values,
        ]
        for (kind, attribute, values), names in alike.items()
    ]


def _name(step: Step) -> str:
    return step.name or step.id


def old_and_new(attribute: str, old: Any, new: Any) -> tuple[str, str]:
    """Both as text. What two long lists have in common is only counted."""
    old, new = display.flat(attribute, old), display.flat(attribute, new)
    if attribute == "cidrs":
        old, new = old or _EVERY_ADDRESS, new or _EVERY_ADDRESS
    if not (isinstance(old, list) and isinstance(new, list)):
        return brief(old), brief(new)
    common = set(map(json.dumps, old)).intersection(map(json.dumps, new))
    if len(common) <= _MOST_UNCHANGED:
        return brief(old), brief(new)

    def apart(items: list[Any]) -> str:
        rest = [item for item in items if json.dumps(item) not in common]
        unchanged = f"({len(common):,} unchanged)"
        return f"{brief(rest)} {unchanged}" if rest else unchanged

    return apart(old), apart(new)


def brief(value: Any) -> str:
    """A value as text, of bounded length and never blank."""
    if isinstance(value, list):
        value = output.some([display.text(item) for item in value], _MOST_ITEMS)
    return display.text(value) or NOTHING
