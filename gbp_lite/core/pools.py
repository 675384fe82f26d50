"""How full the pools of addresses are."""

from collections.abc import Iterator
from typing import NamedTuple

from gbp_lite.db import ranges
from gbp_lite.db.store import Store
from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span


class PoolUse(NamedTuple):
    """``share`` is from 0 to 1. With two IP versions, it is that of the fuller."""

    kind: str
    id: str
    share: float


def uses(store: Store) -> Iterator[PoolUse]:
    """Of each L3 policy, subnet and NAT pool."""
    taken = ranges.everything(store.transaction)
    for policy in store.list("l3_policy", {}, ["id", "ip_pool"]):
        pool = list(map(addresses.span, addresses.pool(policy["ip_pool"])))
        yield PoolUse(
            "l3_policy", policy["id"], _share(pool, taken.get(policy["id"], []))
        )
    for subnet in store.list("subnet", {}, ["id", "allocation_pools"]):
        pool = [
            (addresses.number(part["start"]), addresses.number(part["end"]))
            for part in subnet["allocation_pools"]
        ]
        yield PoolUse("subnet", subnet["id"], _share(pool, taken.get(subnet["id"], [])))
    for nat in store.list("nat_pool", {}, ["id", "ip_pool", "subnet_id"]):
        pool = [addresses.span(nat["ip_pool"])]
        yield PoolUse(
            "nat_pool", nat["id"], _share(pool, taken.get(nat["subnet_id"], []))
        )


def _share(pool: list[Span], taken: list[Span]) -> float:
    parts = (
        addresses.intersect(pool, [addresses.family(version)]) for version in (4, 6)
    )
    shares = (
        _size(addresses.intersect(part, taken)) / _size(part) for part in parts if part
    )
    return max(shares, default=0)


def _size(spans: list[Span]) -> int:
    return sum(last - first + 1 for first, last in spans)
