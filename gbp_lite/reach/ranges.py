"""Puts ranges of addresses into few words. Pure."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.text import some

MOST_SHOWN = 5


def spelt(spans: Iterable[Span]) -> str:
    """Such as ``192.0.2.0/24`` or ``0.0.0.0/0 except 10.0.0.0/8``, if shorter.

    Of a long list, the widest prefixes are shown and the rest counted.
    """
    merged = addresses.merge(spans)
    families = (
        addresses.intersect(merged, [addresses.family(version)]) for version in (4, 6)
    )
    return "; ".join(_one_family(found) for found in families if found) or "no address"


def listed(texts: Sequence[str], most: int = MOST_SHOWN) -> str:
    """The first few names or CIDRs, and a count of the rest."""
    return some(texts, most)


def _one_family(spans: list[Span]) -> str:
    first, last = spans[0][0], spans[-1][1]
    host_bits = (1 << (first ^ last).bit_length()) - 1
    around = first & ~host_bits, first | host_bits
    present = list(_prefixes(spans))
    absent = list(_prefixes(addresses.subtract([around], spans)))
    if 1 + len(absent) < len(present):
        return f"{_listed([around])} except {_listed(absent)}"
    return _listed(present)


def _prefixes(spans: Iterable[Span]) -> Iterator[Span]:
    """As ``addresses.prefixes``, without the cost of text for what is not shown."""
    for first, last in spans:
        while first <= last:
            size = 1 << ((last - first + 1).bit_length() - 1)
            if first % size:
                size = first & -first
            yield first, first + size - 1
            first += size


def _listed(prefixes: list[Span]) -> str:
    widest = heapq.nlargest(MOST_SHOWN, prefixes, key=lambda span: span[1] - span[0])
    text = ", ".join(map(_bare, addresses.prefixes(widest)))
    more = len(prefixes) - len(widest)
    return f"{text} and {more:,} more" if more else text


def _bare(cidr: str) -> str:
    """A single address needs no prefix length."""
    network = addresses.network(cidr)
    return str(network.network_address) if network.num_addresses == 1 else cidr
