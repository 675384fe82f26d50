"""What targets did before they moved, and will go on doing in their new groups."""

import dataclasses
from collections.abc import Collection

from gbp_lite.db.store import Store
from gbp_lite.flows import lines
from gbp_lite.flows.uses import Use
from gbp_lite.model.flows import Endpoint, Total
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy

_GROUP_ID = "policy_target_group_id"


def with_moves(
    store: Store, policy: Policy, uses: dict[Use, Total], since: float = 0
) -> dict[Use, Total]:
    """The uses, and the kept flows of moved targets as their groups' are now.

    Those add times but no counts, as their former groups have the counts.
    """
    group_ids = _of_changed_targets(store, policy.groups) if uses else {}
    if not group_ids:
        return uses
    found = dict(uses)

    def moved(end: Endpoint) -> Endpoint:
        return end._replace(group_id=group_ids.get(end.target_id, end.group_id))

    for project_id in {use.project_id for use in uses}:
        stored = lines.flows(store.transaction, project_id, since, [group_ids])
        for flow, total in stored.items():
            now = flow._replace(
                source=moved(flow.source), destination=moved(flow.destination)
            )
            if now != flow and (use := Use.of(now)):
                found[use] = dataclasses.replace(total, count=0) + found.get(use)
    return found


def _of_changed_targets(store: Store, group_ids: Collection[str]) -> dict[str, str]:
    """The present group of each target that may have moved."""
    members, fields = {_GROUP_ID: list(group_ids)}, [_GROUP_ID, "revision_number"]
    targets = policies.find(store, "policy_target", members, fields)
    return {
        id: target[_GROUP_ID]
        for id, target in targets.items()
        if target["revision_number"] > 1
    }
