"""The desired state of one L3 policy, from which every backend and answer derives."""

from gbp_lite.model.published_ports import PublishedPort
from gbp_lite.topology.parts import (
    Address,
    Audit,
    Cause,
    DomainGrant,
    ExternalPolicy,
    FloatingAddress,
    Grant,
    Group,
    L2Policy,
    OutsideRange,
    Route,
    RouterPort,
    Subnet,
    Target,
    Uplink,
)
from gbp_lite.topology.topology import Topology

__all__ = [
    "Address",
    "Audit",
    "Cause",
    "DomainGrant",
    "ExternalPolicy",
    "FloatingAddress",
    "Grant",
    "Group",
    "L2Policy",
    "OutsideRange",
    "PublishedPort",
    "Route",
    "RouterPort",
    "Subnet",
    "Target",
    "Topology",
    "Uplink",
]
