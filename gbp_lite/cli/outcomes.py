"""Shows what an apply has done."""

from collections.abc import Sequence
from typing import NamedTuple

from gbp_lite.cli import changes, display, output
from gbp_lite.model import kinds
from gbp_lite.model.text import counted
from gbp_lite.plugin import Document, Outcome, Step

_MOST_ADDRESSES = 40


class Addresses(NamedTuple):
    """Rows for the first targets and L3 policies that an apply has touched."""

    targets: list[list[str]]
    gateways: list[list[str]]
    has_more_targets: bool = False


def addresses(shown: display.Display, steps: Sequence[Step]) -> Addresses:
    """Those that they have now."""
    target_ids = [
        step.id
        for step in steps
        if step.kind == "policy_target" and step.operation != "delete"
    ]
    targets = shown.resources("policy_target", target_ids[:_MOST_ADDRESSES])
    shown.add_addresses(targets)
    columns = ("name", "policy_target_group_id", "addresses")
    policy_ids = [step.id for step in steps if step.kind == "l3_policy"]
    return Addresses(
        [
            [shown.cell(kinds.POLICY_TARGET, target, name) for name in columns]
            for target in targets
        ],
        [
            [policy["name"], shown.name("external_segment", id), ", ".join(taken)]
            for policy in shown.resources("l3_policy", policy_ids[:_MOST_ADDRESSES])
            for id, taken in policy["external_segments"].items()
        ],
        len(target_ids) > _MOST_ADDRESSES,
    )


def print_applied(document: Document, outcome: Outcome, given: Addresses) -> None:
    """The changes, the addresses that they gave out, and a tally."""
    if rows := changes.step_rows(outcome.steps, changes.PAST, changes.MOST_NAMES):
        output.table(changes.STEP_HEADINGS, rows)
        print()
    _print_addresses(given)
    if outcome.unpruned:
        output.paragraph(changes.unpruned(outcome))
    tested = len(document.expectations)
    output.paragraph(
        f"Project {outcome.project_id}: {changes.tally(outcome.steps, changes.PAST)} "
        f"(revision {outcome.revision})."
        + (f" {counted(tested, 'expectation')} met." if tested else "")
    )


def print_replaced(before: Addresses, now: Addresses) -> None:
    """A backend that shares its addresses with others may have had to take new ones."""
    replaced = Addresses(
        [row for row in now.targets if row not in before.targets],
        [row for row in now.gateways if row not in before.gateways],
    )
    if replaced.targets or replaced.gateways:
        print("\nThese have other addresses now that the backends have taken them:\n")
        _print_addresses(replaced)


def _print_addresses(given: Addresses) -> None:
    if given.targets:
        output.table(["target", "group", "address"], given.targets)
        if given.has_more_targets:
            print("For the rest, see `gbp-lite list targets`.")
        print()
    if given.gateways:
        output.table(["L3 policy", "external segment", "address"], given.gateways)
        print()
