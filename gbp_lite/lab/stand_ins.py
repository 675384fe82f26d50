"""Chooses the addresses that stand for the outside in a lab. Pure."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.policyfile.document import Expectation
from gbp_lite.topology import Topology, Uplink

_Item = TypeVar("_Item")

# Of one external policy's ``cidrs``, and again of its ``except``.
_MOST_CIDRS = 8
_MOST_NAMED = 64
_MOST_NAMED_IN_FULL = 4
# Stand-ins come from the ranges for examples where they can.
_PREFERRED = [
    addresses.hosts(cidr) for cidr in ("192.0.2.0/24", "198.18.0.0/15", "2001:db8::/32")
]
_UNUSABLE = [addresses.span(cidr) for cidr in addresses.UNUSABLE]


@dataclasses.dataclass(frozen=True)
class StandIns:
    """The outside addresses behind one uplink."""

    #: To be probed with every target.
    main: list[str]
    #: To be probed only with what the rule sets open to the outside.
    extra: list[str]


def named_by(expectations: Iterable[Expectation]) -> list[Span]:
    """The ends that are addresses or CIDRs, in their order."""
    named = []
    for expectation in expectations:
        for end in (expectation.source, expectation.destination):
            with contextlib.suppress(ValueError):
                named.append(addresses.span(end))
    return list(dict.fromkeys(named))


def choose(
    router: Topology,
    uplink: Uplink,
    external_policies: Iterable[Resource],
    named: Sequence[Span],
    taken: Sequence[Span],
) -> StandIns:
    """None is ``taken``, and the router sends packets for each to this uplink."""
    usable = addresses.subtract(_reached_through(router, uplink), [*_UNUSABLE, *taken])
    asked_for = list(_outermost(_spread(named, _MOST_NAMED), usable))
    main = dict.fromkeys(
        [*_representatives(router, usable), *asked_for[:_MOST_NAMED_IN_FULL]]
    )
    hops = [addresses.point(way.next_hop) for way in uplink.routes if way.next_hop]
    borders = {
        number
        for external in external_policies
        if uplink.segment_id in external["external_segments"]
        for number in _borders(external)
    }
    extra = {
        *asked_for,
        *_outermost([*hops, addresses.span(uplink.subnet.cidr)], usable),
        *_outermost(((number, number) for number in borders), usable),
    }
    return StandIns(
        list(map(addresses.from_number, main)),
        list(map(addresses.from_number, sorted(extra - main.keys()))),
    )


def _reached_through(router: Topology, uplink: Uplink) -> list[Span]:
    """The addresses whose longest route is on this uplink."""
    ways: dict[str, Uplink] = {}
    for way in router.uplinks:
        ways |= {route.destination: way for route in way.routes}
    ways |= {way.subnet.cidr: way for way in router.uplinks}
    spans: list[Span] = []
    for cidr in sorted(ways, key=lambda cidr: addresses.network(cidr).prefixlen):
        if ways[cidr] is uplink:
            spans = addresses.merge([*spans, addresses.span(cidr)])
        else:
            spans = addresses.subtract(spans, [addresses.span(cidr)])
    return addresses.subtract(spans, map(addresses.span, router.pools))


def _representatives(router: Topology, usable: list[Span]) -> Iterator[int]:
    """An address of each outside range, one in no range, and each name server."""
    ranges = [list(map(addresses.span, part.cidrs)) for part in router.outside]
    uncovered = addresses.subtract(usable, (span for spans in ranges for span in spans))
    servers = [
        [addresses.point(server)]
        for grant in router.grants
        for server in grant.destination_addresses
    ]
    for spans in (*ranges, uncovered, *servers):
        spans = addresses.intersect(spans, usable)
        if spans := addresses.intersect(spans, _PREFERRED) or spans:
            _, last = spans[0]
            yield last


def _borders(external_policy: Resource) -> Iterator[int]:
    """Both sides of each, as written, so that a fault in the topology shows too."""
    for attribute in ("cidrs", "except"):
        for cidr in _spread(external_policy[attribute], _MOST_CIDRS):
            first, last = addresses.span(cidr)
            yield from (first - 1, first, last, last + 1)


def _outermost(spans: Iterable[Span], usable: list[Span]) -> Iterator[int]:
    """The first and the last usable address of each span."""
    for span in spans:
        if parts := addresses.intersect([span], usable):
            (first, _), (_, last) = parts[0], parts[-1]
            yield from dict.fromkeys((first, last))


def _spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """All of them, or else that many at even steps from the first to the last."""
    if len(items) <= most:
        return items
    return [items[step * (len(items) - 1) // (most - 1)] for step in range(most)]
