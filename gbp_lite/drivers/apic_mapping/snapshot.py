"""Reads the part of the policy that belongs in one tenant."""

import dataclasses
import hashlib
from typing import Any

from gbp_lite import DriverContext, Reach, Traffic
from gbp_lite.drivers.apic_mapping import objects

Resource = dict[str, Any]
ById = dict[str, Resource]

COMMON = "common"
OWNED_KINDS = ("l3_policy", "l2_policy", "policy_target_group", "policy_rule_set")


def project_of(resource: Resource) -> str | None:
    """None for what is shared, which lives in the tenant ``common``."""
    return None if resource.get("shared") else str(resource["project_id"])


def tenant_name(owner: str, project_id: str | None) -> str:
    if project_id is None:
        return COMMON
    digest = hashlib.sha256(project_id.encode()).hexdigest()[:12]
    return f"{owner}_{objects.alias(project_id)[:36]}_{digest}"


@dataclasses.dataclass
class Snapshot:
    project_id: str | None
    # The tenant's own resources, by kind.
    own: dict[str, ById]
    # What those refer to, by id.
    known: ById
    # The subnets of each L2 policy's groups.
    subnets: dict[str, list[Resource]]
    # By L3 policy, then by external policy.
    outside: dict[str, dict[str, list[str]]]
    # By rule set: towards the provider, and towards the consumer.
    opened: dict[str, tuple[list[Traffic], list[Traffic]]]


def read(context: DriverContext, project_id: str | None) -> Snapshot:
    def by_id(kind: str, filters: dict[str, list[Any]]) -> ById:
        return {one["id"]: one for one in context.list(kind, filters)}

    where: dict[str, list[Any]] = {"shared": [project_id is None]}
    if project_id is not None:
        where["project_id"] = [project_id]
    own = {kind: by_id(kind, where) for kind in OWNED_KINDS}
    l3_policies = (
        by_id(
            "l3_policy",
            {"id": [one["l3_policy_id"] for one in own["l2_policy"].values()]},
        )
        | own["l3_policy"]
    )
    segments = by_id(
        "external_segment",
        {"id": [id for one in l3_policies.values() for id in one["external_segments"]]},
    )
    externals = by_id("external_policy", {"external_segments": list(segments)})
    rule_set_ids = [
        id
        for one in externals.values()
        for side in ("provided", "consumed")
        for id in one[f"{side}_policy_rule_sets"]
    ]
    groups = by_id("policy_target_group", {"l2_policy_id": list(own["l2_policy"])})
    subnet_ids = [id for group in groups.values() for id in group["subnets"]]
    found = by_id(
        "subnet", {"id": subnet_ids + [one["subnet_id"] for one in segments.values()]}
    )
    subnets: dict[str, list[Resource]] = {id: [] for id in own["l2_policy"]}
    for group in groups.values():
        subnets[group["l2_policy_id"]] += [found[id] for id in group["subnets"]]
    return Snapshot(
        project_id,
        own,
        l3_policies
        | segments
        | externals
        | found
        | by_id("policy_rule_set", {"id": rule_set_ids}),
        subnets,
        {
            id: Reach.of(context, id).outside
            for id, one in own["l3_policy"].items()
            if one["external_segments"]
        },
        Reach.of_rule_sets(context, own["policy_rule_set"]),
    )
