"""Finds the group in which a target must be made, to get the address that it names.

A target that has moved keeps an address of the group that it came from. A file
that says so must also work where the target does not exist yet.
"""

from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds
from gbp_lite.model.schema import Resource
from gbp_lite.reach import ends

GROUP_ID = "policy_target_group_id"


def elsewhere(store: Store, target: Resource) -> Resource | None:
    """Another group behind the same router, if only that one has the addresses.

    :param target: the attributes with which the target is to be created.
    """
    group_id = target.get(GROUP_ID)
    asked = target.get("fixed_ips")
    if not asked and target.get("port_id"):
        asked = store.get("port", target["port_id"], ["fixed_ips"])["fixed_ips"]
    if not (group_id and asked):
        return None
    own = store.get("policy_target_group", group_id, ["project_id", "subnets"])
    if _fits(store, asked, own):
        return None
    l3_policy_id = ends.l3_policy_id(store, group_id)
    neighbours = {"project_id": [own["project_id"]]}
    for group in store.list(
        "policy_target_group", neighbours, ["id", "name", "subnets"]
    ):
        if (
            _fits(store, asked, group)
            and ends.l3_policy_id(store, group["id"]) == l3_policy_id
        ):
            return group
    return None


def _fits(store: Store, asked: list[Resource], group: Resource) -> bool:
    subnets = [store.row(kinds.SUBNET, id) for id in group["subnets"]]
    return all(any(_can_give(subnet, fixed) for subnet in subnets) for fixed in asked)


def _can_give(subnet: Resource, fixed: Resource) -> bool:
    address = fixed["ip_address"]
    return fixed["subnet_id"] in (None, subnet["id"]) and (
        address is None or addresses.contains(subnet["cidr"], address)
    )
