"""The value that an attribute returns to when a file leaves it to the default."""

from typing import Any

from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.db.store import Store
from gbp_lite.model import kinds, subnets
from gbp_lite.model.schema import Kind, Resource

# Not naming an address means that any will do.
ADDRESSES = ("fixed_ips", "mac_address", "floating_ip_address")
_MADE_BY_DRIVERS = ("l2_policy", "l3_policy", *(kind.name for kind in kinds.MAPPED))


def value(work: Lifecycle, kind: Kind, name: str, stored: Resource) -> Any:
    """The default, except that an address or an implicit resource is kept."""
    if name in ADDRESSES or _is_filled_in(work.store, kind, name, stored):
        return stored[name]
    if name == "allocation_pools":
        return subnets.pools_around_gateway(stored, None)
    configured = work.limits.defaults.get(kind.name, {}).get(name)
    return configured or work.extensions.of(kind).attributes[name].initial(stored)


def _is_filled_in(store: Store, kind: Kind, name: str, stored: Resource) -> bool:
    reference = kind.references.get(name)
    if reference is None or reference.target not in _MADE_BY_DRIVERS:
        return False
    target = kinds.KINDS[reference.target]
    return any(store.row(target, id)["implicit"] for id in reference.ids(stored[name]))
