"""An external segment is a subnet of an external network; a NAT pool is part of one."""

import ipaddress

from gbp_lite import ChangeContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common, floating, routers
from gbp_lite.resources import Subnet

_DEFAULT_CIDR = "172.16.0.0/12"


def create_segment(context: ChangeContext) -> None:
    """Adopt the subnet that it names, or make an external network with a subnet."""
    segment = context.current
    if segment["subnet_id"]:
        _adopt_subnet(context, context.get("subnet", segment["subnet_id"]))
        return
    name = common.derived_name("es", segment)
    network = context.create(
        "network", {"name": name, "shared": segment["shared"], "router:external": True}
    )
    subnet = context.create(
        "subnet",
        {
            "name": name,
            "network_id": network["id"],
            "cidr": segment["cidr"],
            "enable_dhcp": False,
        },
    )
    context.set("subnet_id", subnet["id"])


def _adopt_subnet(context: ChangeContext, subnet: Subnet) -> None:
    network = context.get("network", subnet["network_id"])
    if not network["router:external"]:
        raise exceptions.InvalidSubnetForES(
            f"subnet {subnet['cidr']} is not on a router:external network"
        )
    if context.list("external_segment", {"subnet_id": network["subnets"]}, ["id"]):
        raise exceptions.InvalidSubnetForES(
            "the subnet's network already has a segment"
        )
    # Upstream's clients send the default along with a subnet.
    if context.current["cidr"] not in (subnet["cidr"], _DEFAULT_CIDR):
        raise exceptions.InvalidSubnetForES(
            f"cidr {context.current['cidr']} is not the subnet's {subnet['cidr']}"
        )
    context.set("cidr", subnet["cidr"])
    context.set("ip_version", subnet["ip_version"])


def update_segment(context: ChangeContext) -> None:
    """Pass ``shared`` on to an implicit network, and routes on to the routers.

    A change of ``port_address_translation`` is refused.
    """
    segment = context.current
    if common.changed(context, "port_address_translation"):
        raise exceptions.InvalidAttributeUpdateForES(
            "port_address_translation cannot be changed; delete the segment first"
        )
    if common.changed(context, "shared"):
        common.share_network(context, common.network_of_segment(context, segment["id"]))
    if common.changed(context, "external_routes"):
        for policy_id in segment["l3_policies"]:
            policy = context.get("l3_policy", policy_id, common.L3_POLICY)
            context.update(
                "router",
                policy["routers"][0],
                {"routes": routers.routes(context, policy)},
            )


def place_nat_pool(context: ChangeContext) -> None:
    """Find or make the pool's subnet, and serve the targets that lack an address."""
    pool = context.current
    segment = context.get(
        "external_segment", pool["external_segment_id"], ["subnet_id"]
    )
    network_id = common.network_of_segment(context, pool["external_segment_id"])
    for subnet in context.list("subnet", {"network_id": [network_id]}, ["id", "cidr"]):
        is_slice = subnet["id"] == segment["subnet_id"] and common.inside(
            pool["ip_pool"], subnet["cidr"]
        )
        if is_slice or subnet["cidr"] == pool["ip_pool"]:
            break
        if ipaddress.ip_network(subnet["cidr"]).overlaps(
            ipaddress.ip_network(pool["ip_pool"])
        ):
            raise exceptions.OverlappingSubnetForNATPoolInES(
                f"{pool['ip_pool']} must lie inside the segment's CIDR, equal a subnet "
                f"of its network, or avoid them all, but it overlaps {subnet['cidr']}"
            )
    else:
        subnet = context.create(
            "subnet",
            {
                "name": common.derived_name("np", pool),
                "network_id": network_id,
                "cidr": pool["ip_pool"],
                "gateway_ip": None,
                "enable_dhcp": False,
            },
        )
    context.set("subnet_id", subnet["id"])
    floating.offer(context, context.get("nat_pool", pool["id"]))


def move_nat_pool(context: ChangeContext) -> None:
    """If its segment has changed, place it on the new one, unless it is in use."""
    if context.original and common.changed(context, "external_segment_id"):
        _require_unused(context, context.original)
        place_nat_pool(context)


def delete_nat_pool(context: ChangeContext) -> None:
    """Refuse while a group may draw on the pool, or an address of it is given out."""
    _require_unused(context, context.current)


def _require_unused(context: ChangeContext, pool: Resource) -> None:
    name = f"NAT pool {pool['name'] or pool['id']!r}"
    for group in floating.groups_behind_segment(context, pool["external_segment_id"]):
        is_own = group["project_id"] == pool["project_id"]
        who = f"group {group['name']!r}" if is_own else "another project's group"
        raise exceptions.NatPoolinUseByNSP(
            f"{name} is in use until {who} gives up its network service policy"
        )
    for floating_ip in context.list("floatingip", {"subnet_id": [pool["subnet_id"]]}):
        if common.inside(floating_ip["floating_ip_address"], pool["ip_pool"]):
            raise exceptions.NatPoolInUseByPort(
                f"{name} is in use: it has addresses given out"
            )
