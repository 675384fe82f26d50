"""Decides what a caller may see in an answer. Pure.

Answers are worked out from the whole policy, so that they are true for everyone.
This module then takes out what is another project's and private.
"""

import collections
import dataclasses
from collections.abc import Iterable

from gbp_lite.model.schema import Resource
from gbp_lite.topology.policy import CONSUMED, PROVIDED, ById, Policy

PRIVATE = "(private)"


def is_redacted(resource: Resource) -> bool:
    """Whether a viewer has taken away its name and its project."""
    return not resource["project_id"]


@dataclasses.dataclass(frozen=True)
class Viewer:
    """Sees one project and what is shared, or with None everything."""

    project_id: str | None

    def may_see(self, resource: Resource) -> bool:
        """``resource`` needs its ``project_id``, and ``shared`` if it has one."""
        is_own = self.project_id in (None, resource["project_id"])
        return is_own or bool(resource.get("shared"))

    def visible(self, resources: Iterable[Resource]) -> list[Resource]:
        """Only these may be asked about by name, counted or listed."""
        return [resource for resource in resources if self.may_see(resource)]

    def redacted(self, resource: Resource) -> Resource:
        """The resource, without name, project and tags if it may not be seen."""
        if self.may_see(resource):
            return resource
        return resource | {"name": PRIVATE, "project_id": "", "tags": []}

    def for_why(self, policy: Policy) -> Policy:
        """The same traffic, without private names, or private ranges that are idle."""
        if self.project_id is None:
            return policy
        parts = {
            part: {id: self.redacted(resource) for id, resource in resources.items()}
            for part, resources in vars(policy).items()
        }
        redacted = Policy(**parts)
        for id in _idle_ranges(redacted):
            del redacted.external_policies[id]
        mentionable = _joining_groups(policy) | self._visible_ids(policy.rule_sets)
        for party in (redacted.groups | redacted.external_policies).values():
            if is_redacted(party):
                for side in (PROVIDED, CONSUMED):
                    party[side] = [id for id in party[side] if id in mentionable]
        return redacted

    def for_matrix(self, policy: Policy) -> Policy:
        """The same again, but other projects' private groups are not listed."""
        groups = {id: policy.groups[id] for id in self._visible_ids(policy.groups)}
        return self.for_why(dataclasses.replace(policy, groups=groups))

    def _visible_ids(self, resources: ById) -> set[str]:
        return {resource["id"] for resource in self.visible(resources.values())}


ADMIN = Viewer(None)


def _idle_ranges(policy: Policy) -> list[str]:
    """The private external policies with ranges of their own that no group meets."""
    groups = policy.groups.values()
    provided = {id for group in groups for id in group[PROVIDED]}
    consumed = {id for group in groups for id in group[CONSUMED]}
    return [
        id
        for id, external in policy.external_policies.items()
        if is_redacted(external)
        and (external["cidrs"] or external["except"] or external["domains"])
        and provided.isdisjoint(external[CONSUMED])
        and consumed.isdisjoint(external[PROVIDED])
    ]


def _joining_groups(policy: Policy) -> set[str]:
    """The rule sets that a group has in common with another party."""
    users: collections.Counter[str] = collections.Counter()
    for party in (policy.groups | policy.external_policies).values():
        users.update({*party[PROVIDED], *party[CONSUMED]})
    return {
        id
        for group in policy.groups.values()
        for id in (*group[PROVIDED], *group[CONSUMED])
        if users[id] > 1
    }
