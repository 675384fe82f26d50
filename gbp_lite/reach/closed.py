"""What passes within a group that has ``intra_ptg_allow`` false. Pure.

That needs no router, so it holds for a group that is in no topology too.
"""

import dataclasses
from collections.abc import Callable, Sequence

from gbp_lite.model.schema import Resource
from gbp_lite.reach.verdicts import Answer, Verdict
from gbp_lite.topology import Grant, Group, grants
from gbp_lite.topology.grants import Users
from gbp_lite.topology.policy import CONSUMED, PROVIDED
from gbp_lite.topology.rules import Opened, label


def grants_within(group: Resource, opened: Callable[[str], Opened]) -> Sequence[Grant]:
    """Those of the rule sets that it both provides and consumes."""
    alone = Group(
        id=group["id"],
        name="",
        project_id="",
        shared=False,
        l2_policy_id="",
        subnets=(),
        provides=tuple(group[PROVIDED]),
        consumes=tuple(group[CONSUMED]),
        intra_ptg_allow=False,
    )
    return grants.of_groups([alone], Users.of([]), opened, router_addresses=())


def explained(answer: Answer, group: Resource) -> Answer:
    """The answer for two of its members, with the reason why it needs a rule at all."""
    closed = f"group {label(group)} is closed (intra_ptg_allow is false)"
    if answer.verdict is Verdict.ALLOWED:
        remark = f"{closed}, so its targets need a rule to reach each other"
        return dataclasses.replace(answer, remarks=[*answer.remarks, remark])
    *allowing, lacking = answer.reasons
    return dataclasses.replace(answer, reasons=[*allowing, f"{closed}, and {lacking}"])
