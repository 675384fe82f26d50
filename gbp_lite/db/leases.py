"""DHCP leases, and the addresses that they hold after their port has gone."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gbp_lite.db import ranges, tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.prepared import Prepared
from gbp_lite.db.store import chunks
from gbp_lite.model import addresses

_LEASES = tables.LEASES.c
_KEYED = (_LEASES.subnet_id == sa.bindparam("subnet")) & (
    _LEASES.ip_address == sa.bindparam("address")
)
_HOLD = Prepared(
    tables.LEASES.update()
    .where(_KEYED)
    .values(held_until=sa.bindparam("now", type_=sa.Double) + _LEASES.seconds)
)
_FIXED, _PORTS = tables.LINKS["port", "fixed_ips"].c, tables.RESOURCES["port"].c
_OWNER = sa.select(_PORTS.id).where(
    _FIXED.target_id == sa.bindparam("subnet"),
    _FIXED.ip_address == sa.bindparam("address"),
    _PORTS.id == _FIXED.source_id,
    _PORTS.mac_address == sa.bindparam("mac"),
)


class Lease(NamedTuple):
    """A client's lease. ``held_until`` is set once its port gives the address up."""

    subnet_id: str
    ip_address: str
    mac_address: str
    seconds: int
    held_until: float | None = None

    @property
    def key(self) -> dict[str, str]:
        """The bound values that pick out its row."""
        return {"subnet": self.subnet_id, "address": self.ip_address}


def find(transaction: Transaction, subnet_id: str, address: str) -> Lease | None:
    """The lease on an address, held or not, or None."""
    params = {"subnet": subnet_id, "address": address}
    rows = transaction.rows(sa.select(tables.LEASES).where(_KEYED), params)
    return Lease(*rows[0]) if rows else None


def of_subnets(
    transaction: Transaction, subnet_ids: Sequence[str] | None = None
) -> list[Lease]:
    """The leases on these subnets, or with None on all, held ones included."""
    select = sa.select(tables.LEASES)
    if subnet_ids is None:
        return [Lease(*row) for row in transaction.rows(select)]
    return [
        Lease(*row)
        for ids in chunks(subnet_ids)
        for row in transaction.rows(select.where(_LEASES.subnet_id.in_(ids)))
    ]


def record(transaction: Transaction, lease: Lease) -> None:
    """Store a lease, replacing any other on its address."""
    transaction.execute(tables.LEASES.delete().where(_KEYED), lease.key)
    transaction.execute(tables.LEASES.insert(), lease._asdict())


def sync(
    transaction: Transaction, ended: Iterable[Lease], begun: Iterable[Lease]
) -> None:
    """Take in what a DHCP server reports. Ports may have changed meanwhile."""
    for reported in ended:
        stored = find(transaction, reported.subnet_id, reported.ip_address)
        if stored and stored.mac_address == reported.mac_address:
            end(transaction, [stored])
    for lease in begun:
        if transaction.rows(_OWNER, lease.key | {"mac": lease.mac_address}):
            record(transaction, lease)


def hold(transaction: Transaction, subnet_id: str, address: str) -> bool:
    """If the address is leased, hold it for as long as a client could keep it."""
    params = {"subnet": subnet_id, "address": address, "now": transaction.now}
    return bool(transaction.execute(_HOLD, params).rowcount)


def end(transaction: Transaction, leases: Iterable[Lease]) -> None:
    """Forget leases, freeing the addresses that only they kept."""
    for lease in leases:
        transaction.execute(tables.LEASES.delete().where(_KEYED), lease.key)
        if lease.held_until is not None:
            taken = ranges.AllocatedRanges(transaction, lease.subnet_id)
            taken.release(addresses.point(lease.ip_address))


def expired(transaction: Transaction) -> list[Lease]:
    """The held leases whose time is up, by the database's clock."""
    select = sa.select(tables.LEASES).where(_LEASES.held_until <= transaction.now)
    return [Lease(*row) for row in transaction.rows(select)]
