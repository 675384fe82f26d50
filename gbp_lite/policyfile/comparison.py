"""Reads a plan's policies under the write lock, to compare once that is let go."""

import collections
import functools
from collections.abc import Iterable

from gbp_lite.db.store import Store
from gbp_lite.flows import cuts, lines, moves
from gbp_lite.model import kinds
from gbp_lite.model.flows import Total
from gbp_lite.model.traffic import NAME_SERVICE
from gbp_lite.policyfile.extents import TrafficChanges
from gbp_lite.policyfile.name_servers import Listing
from gbp_lite.reach.blocks import Block, Party, block
from gbp_lite.reach.differences import Difference
from gbp_lite.reach.matrix import Matrix
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy


class Comparison:
    """Reads the policy as it is. ``after`` is the same until ``read_after``."""

    def __init__(self, store: Store, project_id: str, viewer: Viewer) -> None:
        self._project_id = project_id
        self._viewer = viewer
        self._everyone = self._shares(store)
        self._before = self.after = self._load(store)

    def read_after(self, store: Store) -> None:
        """Read the policy as the plan would leave it."""
        self.after = self._load(store)

    def planned(self) -> TrafficChanges:
        """The traffic that the plan opens and closes."""
        if self.after is self._before:
            return TrafficChanges()
        return TrafficChanges.between(self._matrix(self._before), self._matrix_after)

    def in_use(self, store: Store) -> dict[cuts.Cut, Total]:
        """The traffic that the plan closes, and that has been seen lately."""
        if self.after is self._before:
            return {}
        before, after = map(self._viewer.for_matrix, (self._before, self.after))
        owners = {group["project_id"] for group in before.groups.values()}
        if self._viewer.project_id:
            owners &= {self._project_id}
        since = store.transaction.now - cuts.LATELY_SECONDS
        uses = lines.uses(store.transaction, owners, since)
        uses = moves.with_moves(store, before, uses, since)
        return cuts.between(before, after, self._project_id, uses)

    def open_beyond(self, other: Policy) -> TrafficChanges:
        """The traffic that is open after the plan, and not in ``other``."""
        found = TrafficChanges.between(self._matrix(other), self._matrix_after)
        return found.openings()

    def open_to(self, listings: Iterable[Listing]) -> list[Block[Difference]]:
        """The name service that these open, with each server's address as its end."""
        clients = collections.defaultdict(list)
        for group_id, _, servers in listings:
            for server in servers:
                clients[server].append(self._matrix_after.parties[group_id])
        return [
            found
            for server, groups in clients.items()
            for traffic in NAME_SERVICE
            for found in block(
                groups, [Party(server, is_outside=True)], Difference(True, traffic)
            )
        ]

    @functools.cached_property
    def _matrix_after(self) -> Matrix:
        return self._matrix(self.after)

    def _matrix(self, policy: Policy) -> Matrix:
        return Matrix.of(
            self._viewer.for_matrix(policy), self._project_id, everyone=self._everyone
        )

    def _shares(self, store: Store) -> bool:
        """Whether a change here could alter traffic within other projects."""
        filters = {"project_id": [self._project_id], "shared": [True]}
        return any(
            store.count(kind, filters)
            for kind in kinds.KINDS.values()
            if "shared" in kind.attributes
        )

    def _load(self, store: Store) -> Policy:
        if self._everyone:
            return policies.of_groups(store, {})
        return policies.of_project(store, self._project_id)
