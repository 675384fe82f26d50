"""What the fabric cannot do. Refused in precommit, so that ``plan`` shows it."""

import ipaddress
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
        for l3_policy in _on_segments(context, "l3_policy", [current["id"]]):
            _one_router_id(context, l3_policy, borders)
        _no_overlap(context, [current["id"]])
    elif context.kind == "l3_policy":
        _one_for_a_segment(context)
        _one_router_id(context, current, borders)
        _no_overlap(context, list(current["external_segments"]))
    elif context.kind == "external_policy":
        _no_overlap(context, current["external_segments"])
    elif context.kind == "policy_target_group":
        _own_rule_sets(context)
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
    private = {"id": used, "shared": [False]}
    found = context.list("policy_rule_set", private, ["project_id"]) if used else []
    if any(rule_set["project_id"] != group["project_id"] for rule_set in found):
        raise _refuse(
            "a group cannot use another project's private rule set, which is in "
            "another tenant"
        )


def _on_segments(
    context: ChangeContext, kind: str, segment_ids: list[str]
) -> list[Resource]:
    """Those on any of the segments, once the draft is written."""
    if not segment_ids:
        return []
    found = context.list(
        kind, {"external_segments": segment_ids}, ["id", "external_segments"]
    )
    others = [policy for policy in found if policy["id"] != context.current["id"]]
    is_among = context.kind == kind and not set(segment_ids).isdisjoint(
        context.current["external_segments"]
    )
    return [*others, context.current] if is_among else others


def _one_for_a_segment(context: ChangeContext) -> None:
    segment_ids = list(context.current["external_segments"])
    if len(_on_segments(context, "l3_policy", segment_ids)) > 1:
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


def _no_overlap(context: ChangeContext, segment_ids: list[str]) -> None:
    """An outside address has one external EPG in a VRF, never the union of two."""
    together = [[id] for id in segment_ids]
    together += [
        list(l3_policy["external_segments"])
        for l3_policy in _on_segments(context, "l3_policy", segment_ids)
    ]
    for ids in together:
        prefixes = {}
        for id in ids:
            segment = context.get("external_segment", id, ["cidr", "external_routes"])
            cidrs = (
                segment["cidr"],
                *(route["destination"] for route in segment["external_routes"]),
            )
            prefixes[id] = [ipaddress.ip_network(cidr) for cidr in cidrs]
        covered = [
            [
                prefix
                for id in external["external_segments"]
                for prefix in prefixes.get(id, ())
            ]
            for external in _on_segments(context, "external_policy", ids)
        ]
        for first, second in itertools.combinations(covered, 2):
            if any(mine.overlaps(theirs) for mine in first for theirs in second):
                raise _refuse(
                    "two external policies would overlap, and the fabric puts an "
                    "address in only one"
                )
