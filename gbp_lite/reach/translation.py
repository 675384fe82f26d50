"""Says which address the outside sees. Pure."""

from collections.abc import Iterator

from gbp_lite.model import addresses
from gbp_lite.reach.ends import End
from gbp_lite.topology import Topology, Uplink

_MOST_SHOWN = 4


def uplinks_to(topology: Topology, far: End) -> list[Uplink]:
    """The uplinks that lead to the far end; for an address, its longest route's."""
    if far.address is None:
        return [
            uplink
            for external in topology.external_policies
            for uplink in topology.uplinks
            if external.id == far.external_policy_id
            and uplink.segment_id in external.segment_ids
        ]
    by_length = {
        addresses.network(cidr).prefixlen: uplink
        for uplink in reversed(topology.uplinks)
        for cidr in (
            uplink.subnet.cidr,
            *(route.destination for route in uplink.routes),
        )
        if addresses.contains(cidr, far.address)
    }
    return [by_length[max(by_length)]] if by_length else []


def remarks(topology: Topology, who: str, far: End, *, inbound: bool) -> Iterator[str]:
    """``topology`` has only the floating addresses of ``who``, the near end."""
    for uplink in uplinks_to(topology, far):
        where = f"on segment {uplink.segment_name or uplink.segment_id!r}"
        if floating := _floating(uplink):
            more = ", ..." if uplink.floating_addresses[_MOST_SHOWN:] else ""
            yield (
                f"{where} the far side {'connects to' if inbound else 'sees'} the "
                f"floating address {', '.join(floating)}{more}"
            )
        elif inbound:
            yield (
                f"{where} {who} has no floating address, so the far side needs a "
                "route to its inside address"
            )
        elif uplink.source_nat:
            yield f"{where} the far side sees {uplink.source_nat} (source NAT)"
        else:
            yield (
                f"{where} the far side sees the inside address: no source NAT, and no "
                "floating address"
            )


def sources(topology: Topology, far: End) -> list[str]:
    """What the address ``far`` sees of the topology's only group."""
    (group,), (uplink,) = topology.groups, uplinks_to(topology, far)
    if floating := _floating(uplink):
        return floating
    if uplink.source_nat:
        return [uplink.source_nat]
    # Any address in the group's subnet stands for the rest.
    return [
        subnet.gateway_ip
        for subnet in group.subnets
        if subnet.gateway_ip and subnet.ip_version == uplink.subnet.ip_version
    ]


def _floating(uplink: Uplink) -> list[str]:
    return [floating.ip_address for floating in uplink.floating_addresses[:_MOST_SHOWN]]
