"""Works out how each published port gets from the host to its target. No I/O."""

import zlib
from collections.abc import Mapping, Sequence

from gbp_lite.agent import desired, layout
from gbp_lite.model import addresses
from gbp_lite.topology import PublishedPort, Uplink

_LOWEST_SPARE, _SPARE = 1024, 65536 - 1024


def cannot_publish(port: desired.Port, published: PublishedPort, cause: str) -> str:
    """The words for a problem."""
    return f"{port.label} cannot publish {published}: {cause}"


def of_router(
    router: desired.Router,
    uplinks: Sequence[Uplink],
    refused: Mapping[PublishedPort, str],
) -> tuple[list[desired.Relay], list[str]]:
    """The relays, and the problems. ``uplinks`` are those that the host masquerades."""
    # A reply must leave by the way that its request came.
    uplink = max(uplinks, key=_has_default_route, default=None)
    wanted = [
        (published, port)
        for port in router.publishing.values()
        for published in port.target.published_ports
    ]
    relays, problems = [], []
    taken: set[tuple[str, int]] = set()
    for published, port in sorted(wanted, key=lambda pair: (pair[0].host_ip, pair[0])):
        own = [at for at in port.target.ip_addresses if addresses.version(at) == 4]
        if published in refused:
            cause = refused[published]
        elif not own:
            cause = "it has no IPv4 address"
        elif uplink is None:
            cause = "its L3 policy is on no segment in [agent] nat_segments"
        else:
            number = _number(published, taken)
            taken.add((published.protocol, number))
            via = uplink.port.addresses[0].ip_address
            mac = layout.nat_mac(uplink.segment_id)
            relays.append(desired.Relay(published, own[0], via, number, mac))
            continue
        problems.append(cannot_publish(port, published, cause))
    return relays, problems


def _has_default_route(uplink: Uplink) -> bool:
    return any(route.destination == "0.0.0.0/0" for route in uplink.routes)


def _number(published: PublishedPort, taken: set[tuple[str, int]]) -> int:
    """A port of the router's one address, which stays whatever else is published."""
    if not published.host_ip:
        return published.host_port
    offset = zlib.crc32(f"{published.host_ip}:{published.host_port}".encode())
    numbers = (_LOWEST_SPARE + (offset + step) % _SPARE for step in range(_SPARE))
    return next(
        number for number in numbers if (published.protocol, number) not in taken
    )
