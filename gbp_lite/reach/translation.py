"""Which address the outside sees."""

from collections.abc import Iterator

from gbp_lite.model import addresses
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.reach.ends import End
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.rules import label

_MOST_SHOWN = 4


def _segments(policy: Policy, l3_policy: Resource, far: End) -> list[Resource]:
    """The segments that lead to the far end; for an address, its longest route's."""
    segments = [policy.segments[id] for id in l3_policy["external_segments"]]
    if far.address is None:
        wanted = policy.external_policies[str(far.external_policy_id)][
            "external_segments"
        ]
        return [segment for segment in segments if segment["id"] in wanted]
    routes = [
        (addresses.network(cidr).prefixlen, segment)
        for segment in segments
        for cidr in (
            segment["cidr"],
            *(route["destination"] for route in segment["external_routes"]),
        )
        if addresses.contains(cidr, far.address)
    ]
    return [max(routes, key=lambda route: route[0])[1]]


def remarks(
    lookup: Lookup,
    policy: Policy,
    l3_policy: Resource,
    near: End,
    far: End,
    *,
    inbound: bool,
) -> Iterator[str]:
    who = (
        f"target {label(near.target)}"
        if near.target
        else f"group {label(policy.groups[str(near.group_id)])}"
    )
    for segment in _segments(policy, l3_policy, far):
        floating = _floating(lookup, near, segment)
        shown = ", ".join(floating[:_MOST_SHOWN]) + (
            ", ..." if floating[_MOST_SHOWN:] else ""
        )
        gateway = l3_policy["external_segments"][segment["id"]]
        where = f"on segment {label(segment)}"
        if floating:
            yield (
                f"{where} the far side {'connects to' if inbound else 'sees'} the "
                f"floating address {shown}"
            )
        elif inbound:
            yield (
                f"{where} {who} has no floating address, so the far side needs a "
                "route to its inside address"
            )
        elif segment["port_address_translation"] and gateway:
            yield f"{where} the far side sees {gateway[0]} (source NAT)"
        else:
            yield (
                f"{where} the far side sees the inside address: no source NAT, and no "
                "floating address"
            )


def sources(lookup: Lookup, policy: Policy, near: End, far: End) -> list[str]:
    """What the address ``far`` sees: a few floating addresses, or else one other."""
    group = policy.groups[str(near.group_id)]
    l3_policy = policy.l3_policies[group["l3_policy_id"]]
    (segment,) = _segments(policy, l3_policy, far)
    if floating := _floating(lookup, near, segment):
        return floating[:_MOST_SHOWN]
    gateway: list[str] = l3_policy["external_segments"][segment["id"]][:1]
    if segment["port_address_translation"] and gateway:
        return gateway
    # Any address in the group's subnet stands for the rest.
    ids = lookup.get("policy_target_group", group["id"], ["subnets"])["subnets"]
    filters = {"id": ids, "ip_version": [addresses.version(segment["cidr"])]}
    return [one["gateway_ip"] for one in lookup.list("subnet", filters, ["gateway_ip"])]


def _floating(lookup: Lookup, near: End, segment: Resource) -> list[str]:
    in_group = {"policy_target_group_id": [near.group_id]}
    members = (
        [near.target]
        if near.target
        else lookup.list("policy_target", in_group, ["port_id"])
    )
    filters = {
        "port_id": [member["port_id"] for member in members if member["port_id"]],
        "floating_network_id": _networks(lookup, segment),
    }
    return [one["floating_ip_address"] for one in lookup.list("floatingip", filters)]


def _networks(lookup: Lookup, segment: Resource) -> list[str]:
    ids = [
        lookup.get("external_segment", segment["id"], ["subnet_id"])["subnet_id"] or ""
    ]
    return [
        subnet["network_id"]
        for subnet in lookup.list("subnet", {"id": ids}, ["network_id"])
    ]
