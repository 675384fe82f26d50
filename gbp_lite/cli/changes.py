"""Puts changes into the rows and words that apply, plan, diff and check share."""

import collections
from collections.abc import Mapping, Sequence

from gbp_lite.model import kinds, wording
from gbp_lite.model.text import counted, printable, some
from gbp_lite.plugin import Mistake, Outcome, Step

PAST = {"create": "created", "update": "updated", "delete": "deleted"}
FUTURE = {operation: f"to {operation}" for operation in PAST}
DIFFERENT = {"create": "added", "update": "changed", "delete": "removed"}
STEP_HEADINGS = ("change", "kind", "origin", "names")
VALUE_HEADINGS = ("kind", "names", "attribute", "old", "new")

MOST_NAMES = 12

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


def remark_line(mistake: Mistake, level: str) -> str:
    """As compilers write them, so that an editor can go to the place."""
    return printable(f"{mistake.place}: {level}: {mistake.message}")


def step_rows(steps: Sequence[Step], words: Words, most: int | None) -> list[list[str]]:
    """A row for each operation and kind.

    :param most: how many to name of those that are updated or deleted.
    """
    grouped = collections.defaultdict(list)
    for step in steps:
        altered = ", ".join(map(wording.heading, step.attributes))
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
        shown = some(names, MOST_NAMES if operation == "create" or implicit else most)
        origin = "implicit" if implicit else "file"
        rows.append([words[operation], kinds.KINDS[kind].label, origin, shown])
    return rows


def value_rows(steps: Sequence[Step]) -> list[list[str]]:
    """A row for each value that changes, naming all to which the same happens."""
    alike = collections.defaultdict(list)
    for step in sorted(steps, key=lambda step: kinds.RANK[step.kind]):
        if step.operation == "update" and not step.implicit:
            for name in step.new:
                values = wording.old_and_new(name, step.old[name], step.new[name])
                alike[step.kind, name, values].append(_name(step))
    return [
        [
            kinds.KINDS[kind].label,
            some(names, MOST_NAMES),
            wording.heading(attribute),
            *values,
        ]
        for (kind, attribute, values), names in alike.items()
    ]


def _name(step: Step) -> str:
    return step.name or step.id
