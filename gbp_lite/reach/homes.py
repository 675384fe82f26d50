"""Finds whose subnets targets are on. One that has moved stays on its old group's."""

import collections

from gbp_lite.model.schema import Filters, Lookup
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends, verdicts
from gbp_lite.topology import wiring
from gbp_lite.topology.policy import Policy, find


def matter(policy: Policy, destination: ends.End, asked: Traffic) -> bool:
    """They decide only which gateway answers for names, and gateways are in pools."""
    return verdicts.is_name_service(asked) and any(
        destination.address and ends.in_pool(l3_policy, destination.address)
        for l3_policy in policy.l3_policies.values()
    )


def of_targets(lookup: Lookup, filters: Filters) -> dict[str, set[str]]:
    """For each group of these targets, the groups whose subnets they are on."""
    subnet_ids: dict[str, set[str]] = collections.defaultdict(set)
    for target in wiring.targets(lookup, filters):
        subnet_ids[target.group_id].update(own.subnet.id for own in target.addresses)
    used = {"subnets": sorted(set().union(*subnet_ids.values()))}
    owners = {
        subnet_id: id
        for id, group in find(lookup, "policy_target_group", used, ["subnets"]).items()
        for subnet_id in group["subnets"]
    }
    return {
        group_id: {owners[id] for id in ids if id in owners}
        for group_id, ids in subnet_ids.items()
    }
