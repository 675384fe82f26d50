"""Which outside addresses each external policy stands for."""

import dataclasses
from collections.abc import Iterable

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.topology.policy import Policy


@dataclasses.dataclass(frozen=True)
class Zone:
    """Outside addresses that exactly these external policies cover."""

    spans: list[Span]
    external_policy_ids: frozenset[str]


def behind(segments: Iterable[Resource], l3_policy: Resource) -> list[Span]:
    """The segments' CIDRs and route destinations, less the L3 policy's pool."""
    cidrs = [
        cidr
        for segment in segments
        for cidr in (
            segment["cidr"],
            *(route["destination"] for route in segment["external_routes"]),
        )
    ]
    pool = addresses.pool(l3_policy["ip_pool"])
    families = [addresses.family(prefix.version) for prefix in pool]
    spans = addresses.intersect(map(addresses.span, cidrs), families)
    return addresses.subtract(spans, map(addresses.span, pool))


def coverage(policy: Policy, l3_policy_id: str) -> dict[str, list[Span]]:
    """The addresses of each external policy that this L3 policy can meet."""
    l3_policy = policy.l3_policies[l3_policy_id]
    found = {}
    for id, external in policy.external_policies.items():
        common = [
            one
            for one in external["external_segments"]
            if one in l3_policy["external_segments"]
        ]
        if common and (
            spans := behind(map(policy.segments.__getitem__, common), l3_policy)
        ):
            found[id] = spans
    return found


def zones(covered: dict[str, list[Span]]) -> list[Zone]:
    """Cut overlapping external policies into parts that do not overlap."""
    found: list[Zone] = []
    for id, spans in covered.items():
        cut = []
        for zone in found:
            ids = zone.external_policy_ids
            cut.append(Zone(addresses.intersect(zone.spans, spans), ids | {id}))
            cut.append(Zone(addresses.subtract(zone.spans, spans), ids))
        known = [span for zone in found for span in zone.spans]
        cut.append(Zone(addresses.subtract(spans, known), frozenset([id])))
        found = [zone for zone in cut if zone.spans]
    return found
