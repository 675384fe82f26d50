"""Says which address the outside sees. Pure."""

import collections
from collections.abc import Iterator, Sequence

from gbp_lite.model import addresses
from gbp_lite.reach.ends import End
from gbp_lite.topology import Subnet, Target, Topology, Uplink

_MOST_SHOWN = 4


def uplinks_to(topology: Topology, far: End) -> list[Uplink]:
    """The uplinks that lead to the far end; for an address, its longest route's."""
    if far.external_policy_id:
        return [
            uplink
            for external in topology.external_policies
            for uplink in topology.uplinks
            if external.id == far.external_policy_id
            and uplink.segment_id in external.segment_ids
        ]
    routed = collections.defaultdict(list)
    for position, uplink in enumerate(topology.uplinks):
        destinations = (route.destination for route in uplink.routes)
        for cidr in (uplink.subnet.cidr, *destinations):
            length = addresses.network(cidr).prefixlen
            routed[-length, position].append(addresses.span(cidr))
    left, taken = far.spans, set()
    for (_, position), spans in sorted(routed.items()):
        if addresses.intersect(left, spans):
            taken.add(position)
            left = addresses.subtract(left, spans)
    return [topology.uplinks[position] for position in sorted(taken)]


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


def sources(
    topology: Topology, far: End, targets: Sequence[Target], subnets: Sequence[Subnet]
) -> list[End]:
    """What the address ``far`` sees of these targets, and of others on ``subnets``.

    ``topology`` has only their floating addresses.
    """
    (uplink,) = uplinks_to(topology, far)
    floating = uplink.floating_addresses
    translated, kept = [address.ip_address for address in floating], []
    floating_ports = {address.port_id for address in floating}
    others = [target for target in targets if target.port_id not in floating_ports]
    if others or not floating:
        if uplink.source_nat:
            translated.append(uplink.source_nat)
        else:
            kept += [subnet.cidr for subnet in subnets]
            kept += [address for target in others for address in target.ip_addresses]
    kept = [text for text in kept if addresses.version(text) == far.ip_version]
    return [_end(texts) for texts in (translated, kept) if texts]


def _end(addresses_or_cidrs: Sequence[str]) -> End:
    first, *others = addresses_or_cidrs
    if others or "/" in first:
        return End(first, cidrs=tuple(addresses_or_cidrs))
    return End.at(first)


def _floating(uplink: Uplink) -> list[str]:
    return [floating.ip_address for floating in uplink.floating_addresses[:_MOST_SHOWN]]
