"""Splits each inside subnet, so that Neutron's ports never take a target's address."""

from collections.abc import Iterable, Mapping
from typing import Any

import netaddr

from gbp_lite.drivers.neutron_mapping.api import Json

# Enough for three DHCP agents and a distributed router's SNAT port.
_SIZE = 4
#: Neutron's share, a gateway, a target, and the subnet's first and last address.
SMALLEST_SUBNET = _SIZE + 4


def neutrons_share(cidr: str) -> netaddr.IPSet:
    """Those before the last host, which is often a gateway. A tiny subnet has none."""
    network = netaddr.IPNetwork(cidr)
    if network.size < SMALLEST_SUBNET:
        return netaddr.IPSet()
    return netaddr.IPSet(netaddr.IPRange(network[-2 - _SIZE], network[-3]))


def from_pools(pools: Iterable[Mapping[str, Any]]) -> netaddr.IPSet:
    """The addresses of ``allocation_pools``."""
    addresses = netaddr.IPSet()
    for pool in pools:
        addresses.add(netaddr.IPRange(pool["start"], pool["end"]))
    return addresses


def to_pools(addresses: netaddr.IPSet) -> list[Json]:
    """The addresses as ``allocation_pools``."""
    return [
        {"start": str(span[0]), "end": str(span[-1])}
        for span in addresses.iter_ipranges()
    ]
