"""What each GBP kind refuses, whichever drivers are in the chain.

A check sees the resource as it would be written, and the original on update.
"""

import itertools
from collections.abc import Callable

from gbp_lite import exceptions
from gbp_lite.model import addresses, values
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.text import quote

_SERVICES = (
    ("ip_single", "self_subnet"),
    ("ip_single", "nat_pool"),
    ("ip_pool", "nat_pool"),
)
_SEGMENT = ("id", "name", "cidr", "external_routes")


def l3_policy(policy: Resource, original: Resource | None, lookup: Lookup) -> None:
    """Refuse a bad pool, and clashes with its segments or their NAT pools."""
    _pool(policy)
    segments = [
        lookup.get("external_segment", segment_id, _SEGMENT)
        for segment_id in policy["external_segments"]
    ]
    _fits_segments(policy, segments)
    if not segments:
        return
    on_segments = {"external_segment_id": list(policy["external_segments"])}
    for pool in lookup.list("nat_pool", on_segments, ["ip_pool"]):
        _apart(policy, pool, f"ip_pool {policy['ip_pool']} overlaps a NAT pool")
    for segment in segments:
        for address in policy["external_segments"][segment["id"]]:
            _external_address(policy, segment, address, lookup)


def _apart(policy: Resource, nat_pool: Resource, problem: str) -> None:
    if any(
        _overlap(prefix, nat_pool["ip_pool"])
        for prefix in addresses.pool(policy["ip_pool"])
    ):
        raise exceptions.ExternalSegmentSubnetOverlapsWithL3PIpPool(
            f"{problem} on the segment"
        )


def _usable(prefix: str | addresses.Network) -> None:
    for unusable in addresses.UNUSABLE:
        if _overlap(prefix, unusable):
            raise exceptions.HTTPBadRequest(
                f"ip_pool {prefix} overlaps {unusable}, which hosts cannot use"
            )


def _pool(policy: Resource) -> None:
    pool = addresses.pool(policy["ip_pool"])
    families = {4, 6} if policy["ip_version"] == 46 else {policy["ip_version"]}
    if {prefix.version for prefix in pool} != families:
        raise exceptions.InvalidIpPoolVersion(
            f"ip_pool {policy['ip_pool']} does not match ip_version "
            f"{policy['ip_version']}: use 4, 6, or 46 for both families"
        )
    length = policy["subnet_prefix_length"]
    if not 2 <= length <= 31:
        raise exceptions.InvalidDefaultSubnetPrefixLength(
            f"subnet_prefix_length must be from 2 to 31, not {length}"
        )
    for prefix in pool:
        if prefix.prefixlen == 0:
            raise exceptions.InvalidIpPoolPrefixLength(
                f"ip_pool {prefix} is the whole address space"
            )
        _usable(prefix)
        if prefix.num_addresses < 4:
            raise exceptions.InvalidIpPoolSize(
                f"ip_pool {prefix} has fewer than 4 addresses"
            )
        needed = length if prefix.version == 4 else addresses.IPV6_SUBNET_PREFIX_LENGTH
        if needed < prefix.prefixlen:
            raise exceptions.SubnetPrefixLengthExceedsIpPool(
                f"/{needed} subnets do not fit in ip_pool {prefix}"
            )
    for first, second in itertools.pairwise(pool):
        if _overlap(first, second):
            raise exceptions.HTTPBadRequest(f"ip_pool: {first} overlaps {second}")


def _overlap(left: str | addresses.Network, right: str | addresses.Network) -> bool:
    return addresses.overlap(addresses.span(left), addresses.span(right))


def _fits_segments(policy: Resource, segments: list[Resource]) -> None:
    pool = addresses.pool(policy["ip_pool"])
    routed: dict[str, str] = {}
    for segment in segments:
        name = f"external segment {quote(segment['name'])}"
        if any(_overlap(prefix, segment["cidr"]) for prefix in pool):
            raise exceptions.ExternalSegmentSubnetOverlapsWithL3PIpPool(
                f"ip_pool {policy['ip_pool']} overlaps {name} ({segment['cidr']})"
            )
        for route in segment["external_routes"]:
            to = route["destination"]
            if not to.endswith("/0") and any(_overlap(prefix, to) for prefix in pool):
                raise exceptions.ExternalRouteOverlapsWithL3PIpPool(
                    f"the route to {to} of {name} overlaps the L3 policy's ip_pool"
                )
            if routed.setdefault(to, segment["id"]) != segment["id"]:
                raise exceptions.IdenticalExternalRoute(
                    f"{name} and another segment of the L3 policy both route {to}"
                )
    for first, second in itertools.combinations(segments, 2):
        if _overlap(first["cidr"], second["cidr"]):
            raise exceptions.IdenticalExternalRoute(
                f"segments {quote(first['name'])} and {quote(second['name'])} overlap, "
                "so one router cannot be on both"
            )


def _external_address(
    policy: Resource, segment: Resource, address: str, lookup: Lookup
) -> None:
    where = f"external segment {quote(segment['name'])}"
    if not addresses.within(addresses.point(address), addresses.hosts(segment["cidr"])):
        raise exceptions.InvalidL3PExternalIPAddress(
            f"{address} is not a host address of {where} ({segment['cidr']})"
        )
    link = {"external_segment_id": [segment["id"]], "ip_address": [address]}
    holders = lookup.list("l3_policy", {"external_segments": link}, ["id"])
    if any(holder["id"] != policy["id"] for holder in holders):
        raise exceptions.IpAddressOverlappingInExternalSegment(
            f"another L3 policy already has {address} on {where}"
        )


def _routes(segment: Resource) -> None:
    cidr = segment["cidr"]
    _family("cidr", segment)
    for route in segment["external_routes"]:
        to, via = route["destination"], route["nexthop"]
        if via and not addresses.within(addresses.point(via), addresses.hosts(cidr)):
            raise exceptions.ExternalRouteNextHopNotInExternalSegment(
                f"next hop {via} is not a host address of the segment's {cidr}"
            )
        if addresses.version(to) != segment["ip_version"]:
            raise exceptions.HTTPBadRequest(
                f"the route to {to} is not of the same IP version as {cidr}"
            )


def external_segment(
    segment: Resource, original: Resource | None, lookup: Lookup
) -> None:
    """Refuse routes that do not fit the segment, or the L3 policies on it."""
    _routes(segment)
    if original and original["external_routes"] != segment["external_routes"]:
        on_segment = {"external_segments": [segment["id"]]}
        for policy in lookup.list(
            "l3_policy", on_segment, ["ip_pool", "external_segments"]
        ):
            _fits_segments(
                policy,
                [
                    lookup.get("external_segment", segment_id, _SEGMENT)
                    for segment_id in policy["external_segments"]
                ],
            )


def _family(attribute: str, resource: Resource) -> None:
    if addresses.version(resource[attribute]) != resource["ip_version"]:
        raise exceptions.InvalidIpPoolVersion(
            f"{attribute} {resource[attribute]} is not IPv{resource['ip_version']}"
        )


def nat_pool(pool: Resource, original: Resource | None, lookup: Lookup) -> None:
    """Refuse a pool that is unusable, of the wrong family, or overlaps another."""
    _family("ip_pool", pool)
    segment = lookup.get("external_segment", pool["external_segment_id"], ["cidr"])
    if addresses.version(segment["cidr"]) != pool["ip_version"]:
        raise exceptions.InvalidIpPoolVersion(
            f"ip_pool {pool['ip_pool']} is not of the same IP version as its "
            f"segment's {segment['cidr']}"
        )
    _usable(pool["ip_pool"])
    plugged = {"external_segments": [pool["external_segment_id"]]}
    for policy in lookup.list("l3_policy", plugged, ["ip_pool"]):
        _apart(policy, pool, f"{pool['ip_pool']} overlaps the pool of an L3 policy")
    on_segment = {"external_segment_id": [pool["external_segment_id"]]}
    for other in lookup.list("nat_pool", on_segment, ["id", "ip_pool"]):
        if other["id"] != pool["id"] and _overlap(other["ip_pool"], pool["ip_pool"]):
            raise exceptions.OverlappingNATPoolInES(
                f"{pool['ip_pool']} overlaps another NAT pool on the segment"
            )


def policy_classifier(classifier: Resource, *_: object) -> None:
    """Refuse a port range with a protocol that has no ports."""
    has_ports = classifier["protocol"] in values.PROTOCOLS_WITH_PORTS
    if classifier["port_range"] and not has_ports:
        raise exceptions.HTTPBadRequest(
            "port_range needs the protocol tcp, udp or sctp"
        )


def policy_rule_set(
    rule_set: Resource, original: Resource | None, lookup: Lookup
) -> None:
    """Refuse a loop, a third level, and a shared child of a private parent."""
    children = rule_set["child_policy_rule_sets"]
    if rule_set["id"] in children:
        raise exceptions.BadPolicyRuleSetRelationship(
            f"rule set {quote(rule_set['name'])} cannot be its own child"
        )
    if parent_id := rule_set["parent_id"]:
        if children:
            raise exceptions.ThreeLevelPolicyRuleSetHierarchyNotSupported(
                f"rule set {quote(rule_set['name'])} has a parent, "
                "so it cannot have children"
            )
        _shared_parent(rule_set, lookup.get("policy_rule_set", parent_id, ["shared"]))
    for child_id in children:
        child = lookup.get(
            "policy_rule_set", child_id, ["name", "shared", "child_policy_rule_sets"]
        )
        if child["child_policy_rule_sets"]:
            raise exceptions.BadPolicyRuleSetRelationship(
                f"rule set {quote(child['name'])} has children, so it cannot be a child"
            )
        _shared_parent(child, rule_set)


def _shared_parent(child: Resource, parent: Resource) -> None:
    if child["shared"] and not parent["shared"]:
        raise exceptions.SharedResourceReferenceError(
            f"shared rule set {quote(child['name'])} cannot have a private parent"
        )


def network_service_policy(policy: Resource, *_: object) -> None:
    """Refuse unsupported service parameters, and a type that is given twice."""
    asked = [
        (param["type"], param["value"]) for param in policy["network_service_params"]
    ]
    for kind, value in asked:
        if (kind, value) not in _SERVICES:
            raise exceptions.InvalidNetworkServiceParameters(
                f"type {quote(kind)} with value {quote(value)} is not supported; use "
                + ", ".join(map("/".join, _SERVICES))
            )
    if len({kind for kind, _ in asked}) < len(asked):
        raise exceptions.InvalidNetworkServiceParameters(
            "a type of service parameter is given twice"
        )


def policy_target_group(
    group: Resource, original: Resource | None, lookup: Lookup
) -> None:
    """Refuse to move a group out of the L2 policy that it has."""
    if original and original["l2_policy_id"] not in (None, group["l2_policy_id"]):
        raise exceptions.L2PolicyUpdateOfPolicyTargetGroupNotSupported(
            f"group {quote(group['name'])} cannot move to another L2 policy; "
            "delete the group first"
        )


def external_policy(policy: Resource, _: Resource | None, __: Lookup) -> None:
    """Refuse rule sets that nobody could use, as a name never opens a connection."""
    is_only_names = policy["domains"] and not policy["cidrs"]
    if is_only_names and policy["consumed_policy_rule_sets"]:
        raise exceptions.HTTPBadRequest(
            f"external policy {quote(policy['name'])} has domains and no cidrs, so it "
            "cannot consume a rule set: names allow traffic out only"
        )


def policy_target(target: Resource, original: Resource | None, lookup: Lookup) -> None:
    """Refuse a move to another L3 policy, where its addresses would mean nothing."""
    group_id = target["policy_target_group_id"]
    if not original or original["policy_target_group_id"] == group_id:
        return
    before = _l3_policy_id(original["policy_target_group_id"], lookup)
    after = _l3_policy_id(group_id, lookup)
    if before and after and before != after:
        group = lookup.get("policy_target_group", group_id, ["name"])
        raise exceptions.PolicyTargetGroupUpdateOfPolicyTargetNotSupported(
            f"target {quote(target['name'])} cannot move to group "
            f"{quote(group['name'])}, which is in another L3 policy; delete it first"
        )


def _l3_policy_id(group_id: str | None, lookup: Lookup) -> str | None:
    """None if a link is missing, which some chains of drivers allow."""
    if not group_id:
        return None
    group = lookup.get("policy_target_group", group_id, ["l2_policy_id"])
    if not group["l2_policy_id"]:
        return None
    l2_policy = lookup.get("l2_policy", group["l2_policy_id"], ["l3_policy_id"])
    l3_policy_id: str | None = l2_policy["l3_policy_id"]
    return l3_policy_id


def guardrail(guardrail: Resource, *_: object) -> None:
    """Refuse one between two CIDRs, which could never deny anything."""
    try:
        for end in ("from", "to"):
            values.CIDR.parse(guardrail[end])
    except ValueError:
        return
    raise exceptions.HTTPBadRequest(
        "a CIDR stands for outside addresses, and two outside ends are never joined; "
        "name groups at one end"
    )


# The parts of the checks that need nothing but the resource itself.
ALONE: dict[str, Callable[[Resource], None]] = {
    "l3_policy": _pool,
    "external_segment": _routes,
    "policy_classifier": policy_classifier,
    "network_service_policy": network_service_policy,
}
