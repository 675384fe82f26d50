"""Keeps ``neutron:id`` true."""

import collections
from collections.abc import Iterable, Mapping

from oslo_config import types

from gbp_lite import Attribute, DriverContext
from gbp_lite.drivers.neutron_mapping.objects import NEUTRON_ID, Key, Mirror, Wanted

_COUNTERPARTS = {
    "network": "network",
    "subnet": "subnet",
    "router": "router",
    "port": "port",
    "floatingip": "floating IP",
    "external_segment": "external network",
    "l3_policy": "router",
    "l2_policy": "network",
    "policy_target_group": "security group",
    "policy_target": "port",
}
ATTRIBUTES = {
    kind: [
        Attribute(
            NEUTRON_ID,
            types.String(),
            read_only=True,
            help=f"The id of its {counterpart} in Neutron.",
        )
    ]
    for kind, counterpart in _COUNTERPARTS.items()
}


def shown_ids(context: DriverContext, objects: Iterable[Wanted]) -> dict[Key, str]:
    """Neutron's id for each that has been reported."""
    keys = {wanted.mirrors[0]: wanted.key for wanted in objects if wanted.mirrors}
    return {keys[mirror]: id for mirror, id in _load(context, keys).items() if id}


def _load(
    context: DriverContext, mirrors: Iterable[Mirror]
) -> dict[Mirror, str | None]:
    """What each shows now. Those that are gone are left out."""
    ids = collections.defaultdict(set)
    for kind, id in mirrors:
        if kind in ATTRIBUTES:
            ids[kind].add(id)
    return {
        Mirror(kind, resource["id"]): resource[NEUTRON_ID]
        for kind, some in ids.items()
        for resource in context.list(kind, {"id": sorted(some)}, ["id", NEUTRON_ID])
    }


def report(context: DriverContext, ids: Mapping[Mirror, str | None]) -> None:
    """Report those that have changed."""
    for mirror, shown in _load(context, ids).items():
        if shown != ids[mirror]:
            context.report(mirror.kind, mirror.id, {NEUTRON_ID: ids[mirror]})
