"""One pass over the northbound database: fence, render, compare, write."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

from gbp_lite import ChangeContext, DriverContext, exceptions
from gbp_lite.drivers.ovn_mapping import ovsdb
from gbp_lite.drivers.ovn_mapping.difference import Edit
from gbp_lite.drivers.ovn_mapping.fence import Fence
from gbp_lite.drivers.ovn_mapping.northbound import Northbound
from gbp_lite.drivers.ovn_mapping.render import Renderer
from gbp_lite.drivers.ovn_mapping.selection import Selection


class Synchronizer:
    """Each pass has its own connection, so passes may overlap or follow a fork."""

    def __init__(self, options: Any) -> None:
        self._options = options
        self._servers = ovsdb.Servers(options)

    def converge(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> list[str]:
        """As the driver's. Raises ``RetryLater`` while OVN cannot be used."""
        with contextlib.closing(ovsdb.Session(self._servers)) as session:
            fence = Fence(session, self._options.owner)
            northbound = Northbound(fence, self._options.owner)
            if changes is None:
                edits = self._compare_all(context, northbound)
            else:
                edits = self._compare(context, northbound, changes, fence)
            if repair:
                northbound.write(edits)
                if fence.is_outdated:
                    fence.mark_current()
        return [edit.finding for edit in edits]

    def _compare_all(
        self, context: DriverContext, northbound: Northbound
    ) -> list[Edit]:
        with context.snapshot():
            rows, searches = Renderer(context, self._options, northbound).everything()
        return northbound.compare(rows, searches, is_all=True)

    def _compare(
        self,
        context: DriverContext,
        northbound: Northbound,
        changes: Sequence[ChangeContext],
        fence: Fence,
    ) -> list[Edit]:
        def attempt(whole: Collection[str]) -> tuple[list[Edit], set[str]]:
            renderer = Renderer(context, self._options, northbound)
            with context.snapshot():
                selection = Selection.of(context, changes)
                selection.base = fence.is_empty
                if fence.is_outdated:
                    # Another release's ACLs are in no part, so none would be deleted.
                    selection.add_policy(context)
                for id in whole:
                    selection.l3_policies[id].whole = True
                rows, searches = renderer.selected(selection)
            return northbound.compare(rows, searches), renderer.l3_policy_ids

        edits, l3_policy_ids = attempt(whole=())
        if not northbound.lacks_needs(edits):
            return edits
        # Rows are rendered as they are now, and what they need may be in a later batch.
        edits, _ = attempt(whole=l3_policy_ids)
        if northbound.lacks_needs(edits):
            raise exceptions.RetryLater("the policy changed while it was rendered")
        return edits
