"""Where the agent's targets are attached, and the networks that Docker has made."""

from typing import NamedTuple

import sqlalchemy as sa

from gbp_lite.db import tables
from gbp_lite.db.engine import Transaction

_ATTACHMENTS, _NETWORKS = tables.ATTACHMENTS, tables.DOCKER_NETWORKS
_TARGETS, _PORTS = tables.RESOURCES["policy_target"], tables.RESOURCES["port"]
_OWNED = (
    sa.select(_TARGETS.c.id, _TARGETS.c.name, _TARGETS.c.port_id, _TARGETS.c.owner)
    .add_columns(_PORTS.c.plugged, *_ATTACHMENTS.c[1:])
    .select_from(_TARGETS.outerjoin(_PORTS).outerjoin(_ATTACHMENTS))
    # Unlike "!=", this is a range of the index.
    .where(_TARGETS.c.owner > "")
)
_NAMED = sa.select(_ATTACHMENTS).join(_TARGETS).where(_TARGETS.c.owner == "")


class Attachment(NamedTuple):
    """The path of a workload's network namespace, and its interface there."""

    namespace: str
    interface: str
    dhcp: bool = False
    #: Whether the workload has vanished once no process is left in the namespace.
    needs_process: bool = False


class OwnedTarget(NamedTuple):
    """A target that has an ``owner``. Docker says late where it is attached."""

    target_id: str
    name: str
    port_id: str | None
    owner: str
    plugged: bool | None
    attachment: Attachment | None


def put(
    transaction: Transaction, target_id: str, attachment: Attachment | None
) -> None:
    """Record a target's attachment, or with None forget it."""
    transaction.execute(
        _ATTACHMENTS.delete().where(_ATTACHMENTS.c.target_id == target_id)
    )
    if attachment:
        row = {"target_id": target_id, **attachment._asdict()}
        transaction.execute(_ATTACHMENTS.insert(), row)


def named(transaction: Transaction) -> dict[str, Attachment]:
    """By target, those that ``attach`` has made to named namespaces."""
    return {id: Attachment(*rest) for id, *rest in transaction.rows(_NAMED)}


def containers(transaction: Transaction, owner: str | None = None) -> list[OwnedTarget]:
    """All of them, or one owner's."""
    select = _OWNED.where(_TARGETS.c.owner == owner) if owner else _OWNED
    return [
        OwnedTarget(
            id, name, port_id, key, plugged, Attachment(*rest) if rest[0] else None
        )
        for id, name, port_id, key, plugged, *rest in transaction.rows(select)
    ]


def put_network(
    transaction: Transaction, id: str, options: dict[str, str] | None
) -> None:
    """Record a Docker network's options, or with None forget it."""
    transaction.execute(_NETWORKS.delete().where(_NETWORKS.c.id == id))
    if options is not None:
        transaction.execute(_NETWORKS.insert(), {"id": id, "options": options})


def network(transaction: Transaction, id: str) -> dict[str, str] | None:
    """A Docker network's options, if it is on record."""
    rows = transaction.rows(sa.select(_NETWORKS.c.options).where(_NETWORKS.c.id == id))
    return rows[0][0] if rows else None
