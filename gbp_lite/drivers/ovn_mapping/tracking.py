"""Makes a router forget its connections when source NAT gives up an address.

A tracked flow keeps its first translation, and OVN has no request to flush one. But
a router that ``ovn-northd`` has seen disabled comes back with empty tables.
"""

from collections.abc import Collection, Sequence
from typing import Any

from gbp_lite.drivers.ovn_mapping import difference, operations
from gbp_lite.drivers.ovn_mapping.difference import Edit, Stored
from gbp_lite.drivers.ovn_mapping.northbound import Northbound
from gbp_lite.drivers.ovn_mapping.operations import Key
from gbp_lite.drivers.ovn_mapping.progress import Progress

_COLUMNS = ("type", "allowed_ext_ips", "external_ids")


def write(northbound: Northbound, progress: Progress, edits: Sequence[Edit]) -> None:
    """Make the edits, and restart the routers whose connections they outdate.

    If this is cut short, the next try finds the router disabled and enables it.
    """
    routers = _outdated_routers(northbound, edits)
    is_resuming = any(
        edit.key.table == "Logical_Router" and "enabled" in edit.replaces
        for edit in edits
    )
    if not (routers or is_resuming) or not progress.has_had_northd():
        northbound.write(edits)
        return
    # A northd that is away would miss that the router was ever disabled.
    progress.wait_for_northd()
    northbound.write([*edits, *_setting_enabled(routers, [False])])
    if routers:
        progress.wait_for_northd()
        northbound.write(_setting_enabled(routers, []))


def _setting_enabled(routers: Collection[Key], value: Any) -> list[Edit]:
    return [
        Edit(key, "", [operations.update(key, {"enabled": value})], only_adds=False)
        for key in routers
    ]


def _outdated_routers(northbound: Northbound, edits: Sequence[Edit]) -> set[Key]:
    changed = {
        edit.key: edit for edit in edits if edit.key.table == "NAT" and not edit.is_new
    }
    stored = northbound.fetch(dict.fromkeys(changed, _COLUMNS))
    parents = [
        difference.stored_parent(row)
        for key, row in stored.items()
        if _gives_up_address(changed[key], row)
    ]
    removed = {edit.key for edit in edits if edit.is_removal}
    return {parent.holder for parent in parents if parent} - removed


def _gives_up_address(edit: Edit, stored: Stored) -> bool:
    if stored["type"] != "snat":
        return False
    if "external_ip" in edit.replaces:
        return True
    # The router could be back on the segment, with another address, while its flows
    # still run. A row that serves only floating addresses comes and goes with them.
    return edit.is_removal and not operations.decode_set(stored["allowed_ext_ips"])
