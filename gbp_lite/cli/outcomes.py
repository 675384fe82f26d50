"""Shows what an apply has done, or what a plan would do."""

import collections
from collections.abc import Sequence

from gbp_lite.cli import display, output
from gbp_lite.model import kinds
from gbp_lite.model.text import counted, printable
from gbp_lite.plugin import Difference, Document, Outcome, Step

_MOST_NAMES = 12
_MOST_ADDRESSES = 40
_MOST_CIDRS = 2
_PAST = {"create": "created", "update": "updated", "delete": "deleted"}
_FUTURE = {operation: f"to {operation}" for operation in _PAST}


def print_applied(shown: display.Display, document: Document, outcome: Outcome) -> None:
    """The changes, the addresses that they gave out, and a tally."""
    _print_steps(outcome.steps, _PAST)
    _print_target_addresses(shown, outcome.steps)
    _print_gateway_addresses(shown, outcome.steps)
    _print_unpruned(outcome)
    tested = len(document.expectations)
    output.paragraph(
        f"Project {outcome.project_id}: {_tally(outcome.steps, _PAST)} "
        f"(revision {outcome.revision})."
        + (f" {counted(tested, 'expectation')} met." if tested else "")
    )


def print_planned(outcome: Outcome) -> None:
    """The changes, the traffic that would open or close, and a tally."""
    _print_steps(outcome.steps, _FUTURE, most=None)
    if outcome.traffic and outcome.traffic.blocks:
        for source, destination, differences in outcome.traffic.summary():
            for difference in differences:
                print(printable(_line(source, destination, difference)))
        if any(block.is_large for block in outcome.traffic.blocks):
            print("A line with a count stands for many pairs; -f json lists each.")
        print()
    elif outcome.steps:
        print("No traffic opens or closes.\n")
    _print_unpruned(outcome)
    output.paragraph(
        f"Project {outcome.project_id} at revision {outcome.revision}: "
        f"{_tally(outcome.steps, _FUTURE)}."
    )


def _prefix_length(cidr: str) -> int:
    _, _, length = cidr.partition("/")
    return int(length)


def _line(source: str, destination: str, difference: Difference) -> str:
    sign = "+" if difference.opens else "-"
    widest = sorted(difference.cidrs, key=_prefix_length)
    where = f" for {output.some(widest, _MOST_CIDRS)}" if widest else ""
    return f"{sign} {source} -> {destination} {difference.traffic}{where}"


def _print_unpruned(outcome: Outcome) -> None:
    if outcome.unpruned:
        output.paragraph(
            "No longer in the file, but kept without --prune: "
            f"{counted(outcome.unpruned, 'resource')}."
        )


def _tally(steps: Sequence[Step], words: dict[str, str]) -> str:
    counts = collections.Counter(step.operation for step in steps)
    parts = [
        f"{counts[operation]:,} {word}"
        for operation, word in words.items()
        if counts[operation]
    ]
    return ", ".join(parts) or "no changes"


def _print_steps(
    steps: Sequence[Step], words: dict[str, str], most: int | None = _MOST_NAMES
) -> None:
    grouped = collections.defaultdict(list)
    for step in steps:
        altered = (
            f" ({', '.join(map(display.heading, step.attributes))})"
            if step.attributes
            else ""
        )
        key = (
            list(words).index(step.operation),
            step.implicit,
            kinds.RANK[step.kind],
            step.operation,
            step.kind,
        )
        grouped[key].append((step.name or step.id) + altered)
    rows = []
    for (_, implicit, _, operation, kind), names in sorted(grouped.items()):
        # A plan names all that it would update or delete.
        shown = output.some(
            names, _MOST_NAMES if operation == "create" or implicit else most
        )
        origin = "implicit" if implicit else "file"
        rows.append([words[operation], kinds.KINDS[kind].label, origin, shown])
    if rows:
        output.table(["change", "kind", "origin", "names"], rows)
        print()


def _print_target_addresses(shown: display.Display, steps: Sequence[Step]) -> None:
    ids = [
        step.id
        for step in steps
        if step.kind == "policy_target" and step.operation != "delete"
    ]
    targets = shown.resources("policy_target", ids[:_MOST_ADDRESSES])
    if not targets:
        return
    shown.add_addresses(targets)
    columns = ("name", "policy_target_group_id", "addresses")
    rows = [
        [shown.cell(kinds.POLICY_TARGET, target, name) for name in columns]
        for target in targets
    ]
    output.table(["target", "group", "address"], rows)
    if len(ids) > _MOST_ADDRESSES:
        print("For the rest, see `gbp-lite list targets`.")
    print()


def _print_gateway_addresses(shown: display.Display, steps: Sequence[Step]) -> None:
    ids = [step.id for step in steps if step.kind == "l3_policy"]
    rows = [
        [policy["name"], shown.name("external_segment", id), ", ".join(addresses)]
        for policy in shown.resources("l3_policy", ids[:_MOST_ADDRESSES])
        for id, addresses in policy["external_segments"].items()
    ]
    if rows:
        output.table(["L3 policy", "external segment", "address"], rows)
        print()
