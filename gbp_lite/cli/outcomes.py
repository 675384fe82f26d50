"""Shows what an apply has done."""

from collections.abc import Sequence

from gbp_lite.cli import changes, display, output
from gbp_lite.model import kinds
from gbp_lite.model.text import counted
from gbp_lite.plugin import Document, Outcome, Step

_MOST_NAMES = 12
_MOST_ADDRESSES = 40


def print_applied(shown: display.Display, document: Document, outcome: Outcome) -> None:
    """The changes, the addresses that they gave out, and a tally."""
    if rows := changes.step_rows(outcome.steps, changes.PAST, _MOST_NAMES):
        output.table(changes.STEP_HEADINGS, rows)
        print()
    _print_target_addresses(shown, outcome.steps)
    _print_gateway_addresses(shown, outcome.steps)
    if outcome.unpruned:
        output.paragraph(changes.unpruned(outcome))
    tested = len(document.expectations)
    output.paragraph(
        f"Project {outcome.project_id}: {changes.tally(outcome.steps, changes.PAST)} "
        f"(revision {outcome.revision})."
        + (f" {counted(tested, 'expectation')} met." if tested else "")
    )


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
