"""Decides which tenant each part of the policy belongs in."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self

from gbp_lite import DriverContext, Reach, Topology, Traffic
from gbp_lite.drivers.apic_mapping import objects

COMMON = "common"
OWNED_KINDS = ("l3_policy", "l2_policy", "policy_target_group", "policy_rule_set")


def project_of(resource: Mapping[str, Any]) -> str | None:
    """None for what is shared, which lives in the tenant ``common``."""
    return None if resource.get("shared") else str(resource["project_id"])


def tenant_name(owner: str, project_id: str | None) -> str:
    """A name that APIC takes, and that no other project gets."""
    if project_id is None:
        return COMMON
    digest = hashlib.sha256(project_id.encode()).hexdigest()[:12]
    return f"{owner}_{objects.alias(project_id)[:36]}_{digest}"


class Owned(Protocol):
    """A topology, or a part of one, that goes in its project's tenant or is shared."""

    @property
    def project_id(self) -> str:
        """The project whose tenant holds it, unless it is shared."""

    @property
    def shared(self) -> bool:
        """Whether it goes in the tenant ``common``."""


class Contract(NamedTuple):
    """A rule set, with what it opens towards its providers and its consumers."""

    id: str
    name: str
    inward: list[Traffic]
    outward: list[Traffic]


@dataclasses.dataclass(frozen=True)
class Tenant:
    """What one project has privately, or with None all that is shared."""

    project_id: str | None
    #: Those with any part in it. A shared one may have private groups.
    topologies: list[Topology]
    #: A contract exists even while nobody uses it, so it is in no topology.
    contracts: list[Contract]
    #: The ids of the contracts that its objects can name: its own, and ``common``'s.
    nameable: set[str]

    @classmethod
    def of(cls, context: DriverContext, project_id: str | None) -> Self:
        """Load it. Use it inside a snapshot."""
        shared: dict[str, list[Any]] = {"shared": [True]}
        # Groups and L2 policies are in the project of their L3 policy, and are
        # shared only if it is.
        l3_filters, own = shared, shared
        if project_id is not None:
            l3_filters = {"project_id": [project_id]}
            own = l3_filters | {"shared": [False]}
        l3_policies = context.list("l3_policy", l3_filters, ["id"])
        found = context.list("policy_rule_set", own, ["id", "name"])
        names = {rule_set["id"]: rule_set["name"] for rule_set in found}
        opened = Reach.of_rule_sets(context, names)
        common = context.list("policy_rule_set", shared, ["id"])
        return cls(
            project_id,
            [Topology.of(context, l3_policy["id"]) for l3_policy in l3_policies],
            [Contract(id, name, *opened[id]) for id, name in names.items()],
            {*names, *(rule_set["id"] for rule_set in common)},
        )

    def holds(self, part: Owned) -> bool:
        """Whether that belongs in this tenant."""
        return self.project_id == (None if part.shared else part.project_id)
