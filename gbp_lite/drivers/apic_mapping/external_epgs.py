"""Decides which external EPG each outside address of a VRF is in. Pure.

The fabric puts an address in one EPG, the one with the longest prefix for it. No
prefixes here overlap, so an excepted address has no wider one to fall back to.
"""

import hashlib
import ipaddress
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gbp_lite.topology import ExternalPolicy, Topology

_Network = ipaddress.IPv4Network | ipaddress.IPv6Network

UNCLAIMED = "unclaimed"


class ExternalEpg(NamedTuple):
    """Outside addresses, with the contracts of all that stand for them."""

    id: str
    name: str
    #: Whose L3Out holds it. Prefixes count in the whole VRF, whichever that is.
    segment_id: str
    cidrs: Sequence[str]
    provides: tuple[str, ...] = ()
    consumes: tuple[str, ...] = ()


def of(topology: Topology) -> list[ExternalEpg]:
    """One for each set of external policies that alone stands for some addresses."""
    if not topology.uplinks:
        return []
    policies = {external.id: external for external in topology.external_policies}
    segment_ids = {uplink.segment_id for uplink in topology.uplinks}
    epgs = [
        _joint(
            [policies[id] for id in part.external_policy_ids], part.cidrs, segment_ids
        )
        for part in topology.outside
    ]
    if cidrs := _unclaimed(topology):
        epgs.append(ExternalEpg(UNCLAIMED, UNCLAIMED, min(segment_ids), cidrs))
    return epgs


def _joint(
    policies: list[ExternalPolicy], cidrs: Sequence[str], segment_ids: set[str]
) -> ExternalEpg:
    ids = " ".join(sorted(external.id for external in policies))
    return ExternalEpg(
        ids if len(policies) == 1 else hashlib.sha256(ids.encode()).hexdigest()[:32],
        ".".join(sorted(external.name for external in policies)),
        min(segment_ids & {id for external in policies for id in external.segment_ids}),
        cidrs,
        tuple(id for external in policies for id in external.provides),
        tuple(id for external in policies for id in external.consumes),
    )


def _unclaimed(topology: Topology) -> list[str]:
    """A leaf may exempt an L3Out's neighbours from contracts unless an EPG has them."""
    claimed = [cidr for part in topology.outside for cidr in part.cidrs]
    taken = [ipaddress.ip_network(cidr) for cidr in (*topology.pools, *claimed)]
    found = []
    for uplink in sorted(topology.uplinks, key=lambda uplink: uplink.segment_id):
        rest = list(_without(ipaddress.ip_network(uplink.subnet.cidr), taken))
        taken += rest
        found += rest
    return [str(network) for network in found]


def _without(network: _Network, taken: Sequence[_Network]) -> Iterator[_Network]:
    overlapping = [other for other in taken if network.overlaps(other)]
    if not overlapping:
        yield network
    elif all(other.prefixlen > network.prefixlen for other in overlapping):
        for half in network.subnets():
            yield from _without(half, overlapping)
