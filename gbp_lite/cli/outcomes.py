"""Shows what an apply has done, or what a plan would do."""

import collections
from collections.abc import Sequence
from typing import Any

from gbp_lite.cli import display, output
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.text import counted, printable
from gbp_lite.policyfile import run
from gbp_lite.policyfile.document import Document
from gbp_lite.policyfile.run import Step
from gbp_lite.reach.matrix import Difference

_MOST_NAMES = 12
_MOST_ADDRESSES = 40
_MOST_CIDRS = 2
_PAST = {"create": "created", "update": "updated", "delete": "deleted"}
_FUTURE = {operation: f"to {operation}" for operation in _PAST}


def print_applied(store: Store, document: Document, outcome: run.Outcome) -> None:
    _print_steps(outcome.steps, _PAST)
    if outcome.steps:
        _print_addresses(store, outcome.steps)
    _print_unpruned(outcome)
    tested = len(document.expectations)
    output.paragraph(
        f"Project {document.project}: {_tally(outcome.steps, _PAST)} "
        f"(revision {outcome.revision})."
        + (f" {counted(tested, 'expectation')} met." if tested else "")
    )


def print_planned(document: Document, outcome: run.Outcome) -> None:
    _print_steps(outcome.steps, _FUTURE, most=None)
    for difference in outcome.traffic:
        _print_difference(difference)
    if outcome.steps:
        print("" if outcome.traffic else "No traffic opens or closes.\n")
    _print_unpruned(outcome)
    output.paragraph(
        f"Project {document.project} at revision {outcome.revision}: "
        f"{_tally(outcome.steps, _FUTURE)}."
    )


def _print_difference(difference: Difference) -> None:
    pair = f"{difference.source} -> {difference.destination}"
    widest = sorted(difference.cidrs, key=lambda cidr: int(cidr.partition("/")[2]))
    where = f" for {output.some(widest, _MOST_CIDRS)}" if widest else ""
    for sign, entries in (("-", difference.closes), ("+", difference.opens)):
        for entry in entries:
            print(printable(f"{sign} {pair} {entry}{where}"))


def as_json(project_id: str, outcome: run.Outcome) -> dict[str, Any]:
    return {
        "project": project_id,
        "revision": outcome.revision,
        "changes": [step._asdict() for step in outcome.steps],
    }


def _print_unpruned(outcome: run.Outcome) -> None:
    if outcome.unpruned:
        output.paragraph(
            "No longer in the file, but kept without --prune: "
            f"{counted(outcome.unpruned, 'resource')}."
        )


def _tally(steps: Sequence[Step], words: dict[str, str]) -> str:
    counts = collections.Counter(step.operation for step in steps)
    return (
        ", ".join(
            f"{counts[one]:,} {word}" for one, word in words.items() if counts[one]
        )
        or "no changes"
    )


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


def _print_addresses(store: Store, steps: Sequence[Step]) -> None:
    ids = [
        step.id
        for step in steps
        if step.kind == "policy_target" and step.operation != "delete"
    ]
    targets = store.list("policy_target", {"id": ids[:_MOST_ADDRESSES]})
    display.add_addresses(store, targets)
    if targets:
        columns = ("name", "policy_target_group_id", "addresses")
        rows = [
            [display.cell(store, kinds.POLICY_TARGET, one, name) for name in columns]
            for one in targets
        ]
        output.table(["target", "group", "address"], rows)
        print(
            "For the rest, see `gbp-lite list targets`.\n"
            if ids[_MOST_ADDRESSES:]
            else ""
        )
    ids = [step.id for step in steps if step.kind == "l3_policy"]
    rows = [
        [
            policy["name"],
            store.row(kinds.EXTERNAL_SEGMENT, id)["name"],
            ", ".join(addresses),
        ]
        for policy in store.list(
            "l3_policy", {"id": ids[:_MOST_ADDRESSES]}, ["name", "external_segments"]
        )
        for id, addresses in policy["external_segments"].items()
    ]
    if rows:
        output.table(["L3 policy", "external segment", "address"], rows)
        print()
