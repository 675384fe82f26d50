"""Finds what is allowed in a policy, but is probably not meant."""

import dataclasses
from collections.abc import Iterator

from gbp_lite.model import traffic
from gbp_lite.reach import matrix
from gbp_lite.topology import rules
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.rules import Clause, label


@dataclasses.dataclass(frozen=True)
class Note:
    """A warning about the resource with this id."""

    id: str
    message: str


def lint(policy: Policy, project_id: str) -> Iterator[Note]:
    yield from _unused_rule_sets(policy)
    for id in policy.rule_sets:
        yield from (Note(id, message) for message in _idle_rules(policy, id))
    cells = matrix.matrix(policy, project_id)
    joined = {party.id for cell in cells for party in (cell.source, cell.destination)}
    for id, group in policy.groups.items():
        if id not in joined:
            yield Note(
                id,
                f"group {label(group)} is isolated: nothing reaches it, and it "
                "reaches nothing",
            )
    for cell in cells:
        if cell.source.is_outside or cell.destination.is_outside:
            inside = cell.destination if cell.source.is_outside else cell.source
            way = "from" if cell.source.is_outside else "to"
            entries = ", ".join(map(str, cell.allow))
            yield Note(
                inside.id,
                f"open {way} the outside: {cell.source.name} -> "
                f"{cell.destination.name} {entries}",
            )


def _unused_rule_sets(policy: Policy) -> Iterator[Note]:
    parties = [*policy.groups.values(), *policy.external_policies.values()]
    used = {
        role: {id for party in parties for id in party[side]}
        for role, side in (("provider", PROVIDED), ("consumer", CONSUMED))
    }
    parents = {one["parent_id"] for one in policy.rule_sets.values()}
    for id, rule_set in policy.rule_sets.items():
        lacking = [role for role, ids in used.items() if id not in ids]
        # A parent does its work without any users.
        if lacking and not (id in parents and len(lacking) == len(used)):
            yield Note(
                id, f"rule set {label(rule_set)} has no {' and no '.join(lacking)}"
            )


def _idle_rules(policy: Policy, rule_set_id: str) -> Iterator[str]:
    clauses = rules.clauses(policy, rule_set_id)
    # A parent's narrow rule still approves its classifier for the children.
    is_parent = (
        any(one["parent_id"] == rule_set_id for one in policy.rule_sets.values())
        if clauses[1:]
        else False
    )
    live = [clause for clause in clauses if not clause.fault]
    for clause in clauses:
        if clause.fault == rules.SILENCED:
            parent = policy.rule_sets[clause.rule_set["parent_id"]]
            yield f"{clause} is silenced by the parent {label(parent)}"
        elif clause.fault == rules.NO_ALLOW:
            yield f"{clause} has no allow action, so it opens nothing"
        elif not clause.fault and not is_parent:
            wider = next(
                (
                    other
                    for other in live
                    if other is not clause and _covers(other, clause)
                ),
                None,
            )
            if wider:
                live.remove(clause)
                yield f"{clause} is covered by the wider rule {label(wider.rule)}"


def _covers(wide: Clause, narrow: Clause) -> bool:
    directions = ("bi", narrow.classifier["direction"])
    return wide.classifier["direction"] in directions and not traffic.minus(
        [narrow.traffic], [wide.traffic]
    )
