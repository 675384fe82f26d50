"""Arithmetic on addresses, prefixes and inclusive ranges of integers."""

import bisect
import functools
import ipaddress
import operator
from collections.abc import Iterable

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Span = tuple[int, int]

IPV6_SUBNET_PREFIX_LENGTH = 64

# This network, loopback, link-local, multicast and reserved: no host's address.
UNUSABLE = (
    "0.0.0.0/8",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "224.0.0.0/3",
    "::/8",
    "fe00::/7",
)

# Both families share one number line, with IPv6 far above IPv4.
_IPV6_BASE = 1 << 128
_FIRST, _LAST = operator.itemgetter(0), operator.itemgetter(1)


@functools.lru_cache(maxsize=4096)
def network(cidr: str) -> Network:
    """Parse a prefix, with a cache. Raises ValueError, also for host bits."""
    return ipaddress.ip_network(cidr)


@functools.lru_cache(maxsize=4096)
def address(text: str) -> Address:
    """Parse an address, with a cache. Raises ValueError."""
    return ipaddress.ip_address(text)


def version(address_or_cidr: str) -> int:
    """4 or 6, judged by a colon alone: the text is not checked."""
    return 6 if ":" in address_or_cidr else 4


def pool(ip_pool: str) -> list[Network]:
    """The prefixes of an L3 policy's ``ip_pool``."""
    return [network(cidr) for cidr in ip_pool.split(", ")]


def contains(cidr: str, text: str) -> bool:
    """Whether the address lies in the prefix. Never so across families."""
    return address(text) in network(cidr)


def number(text: str | Address) -> int:
    """An address's place on the number line that both families share."""
    parsed = address(text) if isinstance(text, str) else text
    return int(parsed) + (_IPV6_BASE if parsed.version == 6 else 0)


def from_number(value: int) -> str:
    """The address, as text, for which ``number`` gives this value."""
    if value >= _IPV6_BASE:
        return str(ipaddress.IPv6Address(value - _IPV6_BASE))
    return str(ipaddress.IPv4Address(value))


def span(cidr: str | Network) -> Span:
    """The numbers of a prefix's first and last addresses."""
    parsed = network(cidr) if isinstance(cidr, str) else cidr
    first = number(parsed.network_address)
    return first, first + parsed.num_addresses - 1


def family(ip_version: int) -> Span:
    """The span of all IPv4 or of all IPv6 addresses."""
    return span("0.0.0.0/0" if ip_version == 4 else "::/0")


def point(text: str) -> Span:
    """The span that holds just this address."""
    return number(text), number(text)


def hosts(cidr: str) -> Span:
    """The addresses of a prefix that an interface may have."""
    first, last = span(cidr)
    if last - first < 2:
        return first, last
    return first + 1, last - (1 if version(cidr) == 4 else 0)


def overlap(left: Span, right: Span) -> bool:
    """Whether two spans have a number in common."""
    left_first, left_last = left
    right_first, right_last = right
    return left_first <= right_last and right_first <= left_last


def within(inner: Span, outer: Span) -> bool:
    """Whether all of ``inner`` lies in ``outer``, which it may equal."""
    inner_first, inner_last = inner
    outer_first, outer_last = outer
    return outer_first <= inner_first and inner_last <= outer_last


def merge(spans: Iterable[Span]) -> list[Span]:
    """Sort ranges, and join those that touch."""
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged:
            previous_first, previous_last = merged[-1]
            if first <= previous_last + 1:
                merged[-1] = (previous_first, max(last, previous_last))
                continue
        merged.append((first, last))
    return merged


def subtract(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """What is in ``spans`` and not in ``holes``, sorted and merged."""
    cuts = merge(holes)
    left = []
    for first, last in merge(spans):
        start = bisect.bisect_left(cuts, first, key=_LAST)
        end = bisect.bisect_right(cuts, last, key=_FIRST)
        for cut_first, cut_last in cuts[start:end]:
            if first < cut_first:
                left.append((first, cut_first - 1))
            first = cut_last + 1
        if first <= last:
            left.append((first, last))
    return left


def intersect(spans: Iterable[Span], others: Iterable[Span]) -> list[Span]:
    """What is in both, sorted and merged."""
    spans = list(spans)
    return subtract(spans, subtract(spans, others))


def prefixes(spans: Iterable[Span]) -> list[str]:
    """The fewest CIDRs that cover exactly these ranges."""
    return [
        str(prefix)
        for first, last in merge(spans)
        for prefix in ipaddress.summarize_address_range(
            address(from_number(first)), address(from_number(last))
        )
    ]
