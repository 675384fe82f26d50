"""One pass over the northbound database: fence, render, compare, write."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from gbp_lite import ChangeContext, DriverContext, exceptions
from gbp_lite.drivers.ovn_mapping import moves, ovsdb
from gbp_lite.drivers.ovn_mapping.difference import Edit
from gbp_lite.drivers.ovn_mapping.fence import Fence
from gbp_lite.drivers.ovn_mapping.northbound import Northbound
from gbp_lite.drivers.ovn_mapping.progress import Progress
from gbp_lite.drivers.ovn_mapping.render import Renderer
from gbp_lite.drivers.ovn_mapping.selection import Selection, find, is_idle
from gbp_lite.drivers.ovn_mapping.strangers import Strangers

_NOT_RELEASED = (
    "port {} has changed its group, but its chassis has not dropped its connections; "
    "see that ovn-northd and that host's ovn-controller run"
)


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
    ) -> Iterable[str]:
        """As the driver's. Raises ``RetryLater`` while OVN cannot be used."""
        if changes and all(map(is_idle, changes)):
            return []
        with contextlib.closing(ovsdb.Session(self._servers)) as session:
            run = _Pass(self._options, context, session, repair)
            if changes is None:
                edits, lasting = run.audit()
            else:
                edits, lasting = run.deliver(changes), []
        return _report(edits, lasting, repair)


class _Pass:
    """One call of ``converge``. Make it before the policy is read."""

    def __init__(
        self, options: Any, context: DriverContext, session: ovsdb.Session, repair: bool
    ) -> None:
        self._options = options
        self._context = context
        # One that only looks takes no fence, which would stop a delivery beside it.
        self._fence = Fence(session, options.owner) if repair else None
        self._northbound = Northbound((self._fence or session).transact, options.owner)
        self._progress = Progress(session.transact, options.catch_up_timeout)

    def audit(self) -> tuple[list[Edit], list[str]]:
        """The edits for everything, and the findings that no edit mends."""
        with self._context.snapshot():
            rows, searches = self._renderer().everything()
        edits = self._northbound.compare(rows, searches, is_all=True)
        stuck = list(map(_NOT_RELEASED.format, self._write(edits)))
        strangers = Strangers(self._northbound, self._options.owner, rows).find()
        return edits, stuck + strangers + self._progress.delays(self._attached())

    def deliver(self, changes: Sequence[ChangeContext]) -> list[Edit]:
        """The edits for what these changes bear on."""
        edits, l3_policy_ids = self._compare(changes, whole=())
        if self._northbound.lacks_needs(edits):
            # Rows are rendered as they are now, so a later batch may have their needs.
            edits, _ = self._compare(changes, whole=l3_policy_ids)
            if self._northbound.lacks_needs(edits):
                raise exceptions.RetryLater("the policy changed while it was rendered")
        stuck = self._write(edits)
        # Only these are held back, so that a dead host stops no other change.
        if targets := find(self._context, "policy_target", "port_id", stuck, "port_id"):
            raise exceptions.ResourcesFailed(
                {
                    target["id"]: _NOT_RELEASED.format(target["port_id"])
                    for target in targets
                }
            )
        return edits

    def _renderer(self) -> Renderer:
        return Renderer(self._context, self._options, self._northbound)

    def _compare(
        self, changes: Sequence[ChangeContext], whole: Collection[str]
    ) -> tuple[list[Edit], set[str]]:
        """The edits, and the L3 policies that they lie in."""
        renderer, fence = self._renderer(), self._fence
        with self._context.snapshot():
            selection = Selection.of(self._context, changes)
            if fence and fence.is_empty:
                selection.base = True
            if fence and fence.is_outdated:
                # Another release's ACLs are in no part, so none would be deleted.
                selection.add_policy(self._context)
                selection.add_targets(self._context)
            for id in whole:
                selection.l3_policies[id].whole = True
            rows, searches = renderer.selected(selection)
        return self._northbound.compare(rows, searches), renderer.l3_policy_ids

    def _write(self, edits: Sequence[Edit]) -> list[str]:
        """Returns the ids of the moved ports that may still have old connections."""
        if self._fence is None:
            return []
        stuck = moves.write(self._northbound, self._progress, edits)
        if self._fence.is_outdated:
            self._fence.mark_current()
        return stuck

    def _attached(self) -> set[str]:
        """The ids of the enabled ports that have a workload."""
        filters = {"plugged": [True], "admin_state_up": [True]}
        return {port["id"] for port in self._context.list("port", filters, ["id"])}


def _report(edits: list[Edit], lasting: list[str], repair: bool) -> Iterator[str]:
    """``lasting`` are the findings that no edit mends."""
    yield from (edit.finding for edit in edits)
    yield from lasting
    if lasting and repair:
        more = f" (and {len(lasting) - 1} more)" if len(lasting) > 1 else ""
        raise exceptions.RetryLater(f"not mended: {lasting[0]}{more}")
