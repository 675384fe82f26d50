"""Makes a chassis forget the connections of a target that has changed its group.

OVN never judges a tracked connection's replies, and has no request to flush one. But
each port has a table of its own, which is empty when its chassis binds it again.
"""

from collections.abc import Sequence

from gbp_lite.drivers.ovn_mapping import operations, tracking
from gbp_lite.drivers.ovn_mapping.difference import Edit, Stored
from gbp_lite.drivers.ovn_mapping.northbound import Northbound
from gbp_lite.drivers.ovn_mapping.progress import Progress
from gbp_lite.drivers.ovn_mapping.rows import GROUP

# A chassis lets go of a port unless the workload's interface has the same value.
_VERSION = "iface-id-ver"
_MOVING = "moving"


def write(
    northbound: Northbound, progress: Progress, edits: Sequence[Edit]
) -> list[str]:
    """Make the edits, and have each moved port released and bound again.

    Returns the ids of the ports that their chassis has not released. Those stay
    marked as moving, so the next try goes on from there.
    """
    remarked = {
        edit.key: edit
        for edit in edits
        if edit.key.table == "Logical_Switch_Port" and "external_ids" in edit.replaces
    }
    stored = northbound.fetch(dict.fromkeys(remarked, ("name", "up", "external_ids")))
    moving = {
        port["name"]: remarked[key]
        for key, port in stored.items()
        if _group(port) == _MOVING or _has_connections_to_lose(port, remarked[key])
    }
    tracking.write(northbound, progress, [*edits, *map(_release, moving.values())])
    # A chassis that has kept us waiting once must not slow down every retry.
    is_retry = all(_group(stored[edit.key]) == _MOVING for edit in moving.values())
    bound = progress.still_bound(moving, wait=not is_retry)
    northbound.write([_bind(edit) for id, edit in moving.items() if id not in bound])
    return sorted(bound)


def _group(port: Stored) -> str | None:
    return operations.decode_map(port["external_ids"]).get(GROUP)


def _has_connections_to_lose(port: Stored, edit: Edit) -> bool:
    # Release 1.0 left no mark, so there only the port groups tell of a move.
    has_moved = bool(_group(port) or edit.leaves)
    return has_moved and True in operations.decode_set(port["up"])


def _release(edit: Edit) -> Edit:
    mutations = [
        ("options", "insert", {_VERSION: _MOVING}),
        ("external_ids", "delete", {GROUP}),
        ("external_ids", "insert", {GROUP: _MOVING}),
    ]
    return Edit(edit.key, "", [operations.mutate(edit.key, mutations)], only_adds=False)


def _bind(edit: Edit) -> Edit:
    """Repeating the port's edit puts its group's mark back."""
    undoing = operations.mutate(edit.key, [("options", "delete", {_VERSION})])
    return Edit(edit.key, "", [*edit.operations, undoing], only_adds=False)
