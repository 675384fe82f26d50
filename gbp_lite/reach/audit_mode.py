"""What passes only because groups have ``enforcement: audit``. Pure.

The rules are asked first, so an answer can also say what they would do.
"""

import dataclasses
from collections.abc import Sequence

from gbp_lite.model import addresses, kinds
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends
from gbp_lite.reach.crossing import Crossing
from gbp_lite.reach.ends import End
from gbp_lite.reach.ranges import spelt
from gbp_lite.reach.verdicts import Answer, Verdict
from gbp_lite.topology import outside
from gbp_lite.topology.rules import label


def between(answer: Answer, asked: Traffic, *groups: Resource) -> Answer:
    """``answer`` is that of the rules, for two ends in one L3 policy."""
    if answer.verdict is Verdict.ALLOWED or not all(map(kinds.is_audited, groups)):
        return answer
    return _passing(answer, asked, groups)


def across_the_edge(answer: Answer, asked: Traffic, crossing: Crossing) -> Answer:
    """``answer`` is that of the rules, for a group and the outside."""
    scene = crossing.scene
    group = scene.policy.groups[str(crossing.near.group_id)]
    if answer.verdict is Verdict.ALLOWED or not kinds.is_audited(group):
        return answer
    wanted = _far_addresses(crossing)
    routed = addresses.intersect(wanted, crossing.gaps.routed)
    if not addresses.subtract(routed, map(addresses.point, scene.router_addresses)):
        return answer
    unrouted = addresses.subtract(wanted, routed)
    if not unrouted:
        return _passing(answer, asked, [group])
    part = End(crossing.far.text, cidrs=tuple(addresses.prefixes(routed)))
    by_rules = dataclasses.replace(crossing, far=part).answer()
    if by_rules.verdict is Verdict.ALLOWED:
        return answer
    passing = _passing(by_rules, asked, [group])
    reasons = [*passing.reasons, f"there is no route to {spelt(unrouted)}"]
    return dataclasses.replace(passing, verdict=Verdict.PARTLY, reasons=reasons)


def _far_addresses(crossing: Crossing) -> list[Span]:
    scene, far, routed = crossing.scene, crossing.far, crossing.gaps.routed
    if far.domain:
        spans = routed
    elif id := far.external_policy_id:
        spans = list(map(addresses.span, scene.topology.cidrs_of(id)))
        external = scene.policy.external_policies[id]
        if not crossing.inbound and crossing.gaps.by_name(external):
            spans += addresses.intersect(outside.resolvable(external), routed)
    else:
        spans = ends.outside_pool(scene.l3_policy, far.spans)
    if version := crossing.near.ip_version:
        return addresses.intersect(spans, [addresses.family(version)])
    return addresses.merge(spans)


def _passing(by_rules: Answer, asked: Traffic, groups: Sequence[Resource]) -> Answer:
    first, *others = {group["id"]: label(group) for group in groups}.values()
    who = f"groups {first} and {others[0]} are" if others else f"group {first} is"
    reasons = [
        f"it passes only because {who} in audit mode",
        f"enforced, it would be {by_rules.verdict}: {'; '.join(by_rules.reasons)}",
    ]
    return Answer(Verdict.ALLOWED, reasons, passing=[asked], is_by_audit=True)
