"""What the fabric cannot do. Refused in precommit, so that ``plan`` shows it."""

import itertools
from collections.abc import Collection, Mapping

from gbp_lite import ChangeContext, Resource, exceptions
from gbp_lite.drivers.apic_mapping.options import Border

_NO_NAT = "the fabric translates no addresses"


def _refuse(reason: str) -> exceptions.BadRequest:
    return exceptions.BadRequest(f"apic_mapping: {reason}")


def check(context: ChangeContext, borders: Mapping[str, Border]) -> None:
    """Raise ``BadRequest`` if the fabric cannot carry out a create or an update.

    ``borders`` has each of ``[apic_mapping] segments`` by its name.
    """
    current = context.current
    if context.kind in ("nat_pool", "floatingip"):
        raise _refuse(f"there are no NAT pools or floating addresses, as {_NO_NAT}")
    if context.kind == "external_segment":
        _segment(context, borders)
        for l3_policy in _l3_policies_on(context, [current["id"]]):
            _one_router_id(context, l3_policy, borders)
    elif context.kind == "l3_policy":
        _one_for_a_segment(context)
        _one_router_id(context, current, borders)
    elif context.kind == "policy_target_group":
        _own_rule_sets(context)
        _no_contract_within(context)
    elif context.kind == "policy_target":
        _no_move(context)
        if current["published_ports"]:
            raise _refuse(f"there are no published_ports, as {_NO_NAT}")
    elif context.kind == "external_policy" and current["domains"]:
        raise _refuse("there are no domains, as the fabric resolves no names")
    elif context.kind == "policy_classifier" and current["protocol"] == "0":
        raise _refuse("the fabric takes protocol 0 to mean any protocol")
    elif context.kind == "port" and not current["admin_state_up"]:
        raise _refuse(
            "a port cannot be disabled, as the fabric learns endpoints by itself"
        )


def _segment(context: ChangeContext, configured: Collection[str]) -> None:
    segment, name = context.current, context.current["name"]
    if segment["port_address_translation"]:
        raise _refuse(f"port_address_translation must be false, as {_NO_NAT}")
    if name not in configured:
        raise _refuse(
            f"segment {name!r} is not in [apic_mapping] segments, so its leaf and "
            "port are unknown"
        )
    namesakes = context.list("external_segment", {"name": [name]}, ["id"])
    if any(namesake["id"] != segment["id"] for namesake in namesakes):
        raise _refuse(f"another segment is called {name!r}, and has that leaf and port")


def _own_rule_sets(context: ChangeContext) -> None:
    group = context.current
    used = group["provided_policy_rule_sets"] + group["consumed_policy_rule_sets"]
    if not used:
        return
    private = {"id": used, "shared": [False]}
    found = context.list("policy_rule_set", private, ["project_id"])
    if any(rule_set["project_id"] != group["project_id"] for rule_set in found):
        raise _refuse(
            "a group cannot use another project's private rule set, which is in "
            "another tenant"
        )


def _no_contract_within(context: ChangeContext) -> None:
    group = context.current
    provided = set(group["provided_policy_rule_sets"])
    both = [id for id in group["consumed_policy_rule_sets"] if id in provided]
    if both and not group["intra_ptg_allow"]:
        name = context.get("policy_rule_set", both[0], ["name"])["name"]
        raise _refuse(
            "a group with intra_ptg_allow false cannot both provide and consume rule "
            f"set {name!r}, as a contract opens nothing inside an isolated EPG; split "
            "the group, or let it take one side"
        )


def _no_move(context: ChangeContext) -> None:
    before = context.original and context.original["policy_target_group_id"]
    if before and before != context.current["policy_target_group_id"]:
        raise exceptions.PolicyTargetGroupUpdateOfPolicyTargetNotSupported(
            f"apic_mapping: target {context.current['name']!r} cannot move to another "
            "group, as its port and VLAN would keep it in the old EPG; delete it, and "
            "create and connect it anew in the other group"
        )


def _l3_policies_on(context: ChangeContext, segment_ids: list[str]) -> list[Resource]:
    """Those on any of the segments, once the draft is written."""
    if not segment_ids:
        return []
    found = context.list(
        "l3_policy", {"external_segments": segment_ids}, ["id", "external_segments"]
    )
    others = [policy for policy in found if policy["id"] != context.current["id"]]
    is_among = context.kind == "l3_policy" and not set(segment_ids).isdisjoint(
        context.current["external_segments"]
    )
    return [*others, context.current] if is_among else others


def _one_for_a_segment(context: ChangeContext) -> None:
    segment_ids = list(context.current["external_segments"])
    if len(_l3_policies_on(context, segment_ids)) > 1:
        raise _refuse(
            "a segment takes one L3 policy, as an L3Out has one VRF; to stay off the "
            "default segment, give an empty external_segments"
        )
    if segment_ids and context.current["shared"]:
        raise _refuse(
            "a shared L3 policy cannot be on a segment, as its L3Out could not name "
            "private contracts"
        )


def _one_router_id(
    context: ChangeContext, l3_policy: Resource, borders: Mapping[str, Border]
) -> None:
    names = [
        context.get("external_segment", id, ["name"])["name"]
        for id in l3_policy["external_segments"]
    ]
    for first, second in itertools.combinations(sorted(borders.keys() & names), 2):
        mine, theirs = borders[first], borders[second]
        if mine.leaf == theirs.leaf and mine.router_id != theirs.router_id:
            raise _refuse(
                f"segments {first!r} and {second!r} of one L3 policy are both on leaf "
                f"{mine.leaf}, so their sections need the same router_id"
            )
