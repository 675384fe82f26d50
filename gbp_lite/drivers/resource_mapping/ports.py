"""Keeps a port's owner in step when the port or its subnet is changed directly.

Each side updates the other only if they differ. ``get`` shows drafts, so the
second hook finds them equal, and each resource is updated once.
"""

from gbp_lite import ChangeContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common, floating, targets


def update_port(context: ChangeContext) -> None:
    """Pass new addresses on to the port's owner and to its floating addresses.

    Only a target's port, or one with no owner, may be disabled.
    """
    port, original = context.current, context.original or {}
    owner = port["device_owner"]
    if owner not in ("", common.TARGET) and not port["admin_state_up"]:
        raise exceptions.HTTPBadRequest(f"a {owner} port cannot be disabled")
    if not common.changed(context, "fixed_ips"):
        return
    if owner == common.ROUTER_INTERFACE:
        _move_gateways(context, port, original)
    elif owner == common.ROUTER_GATEWAY:
        _move_external_address(context, port)
    elif owner == common.TARGET:
        _readdress_target(context, port)
    floating.follow_port(context, port)


def _move_gateways(context: ChangeContext, port: Resource, original: Resource) -> None:
    subnet_id = original["fixed_ips"][0]["subnet_id"]
    group = common.referrer(
        context, "policy_target_group", "subnets", subnet_id, ("subnets",)
    )
    subnet_ids = sorted(fixed["subnet_id"] for fixed in port["fixed_ips"])
    if group and subnet_ids != sorted(group["subnets"]):
        raise exceptions.HTTPBadRequest(
            "a router interface has exactly one address on each subnet of its "
            f"group; it now has {', '.join(common.addresses_of(original['fixed_ips']))}"
        )
    for fixed in port["fixed_ips"]:
        subnet = context.get("subnet", fixed["subnet_id"], ["id", "gateway_ip"])
        if subnet["gateway_ip"] != fixed["ip_address"]:
            context.update("subnet", subnet["id"], {"gateway_ip": fixed["ip_address"]})


def _segment_of(context: ChangeContext, port: Resource) -> tuple[Resource, str] | None:
    """The L3 policy that needs this gateway port, and the segment that it is on."""
    policy = common.referrer(
        context, "l3_policy", "routers", port["device_id"], common.L3_POLICY
    )
    if not policy:
        return None
    for segment_id in policy["external_segments"]:
        if common.network_of_segment(context, segment_id) == port["network_id"]:
            return policy, segment_id
    return None


def _move_external_address(context: ChangeContext, port: Resource) -> None:
    if not port["fixed_ips"]:
        raise exceptions.HTTPBadRequest("a gateway port needs an address")
    if found := _segment_of(context, port):
        policy, segment_id = found
        addresses = {segment_id: common.addresses_of(port["fixed_ips"])}
        if policy["external_segments"][segment_id] != addresses[segment_id]:
            segments = policy["external_segments"] | addresses
            context.update("l3_policy", policy["id"], {"external_segments": segments})


def _readdress_target(context: ChangeContext, port: Resource) -> None:
    target = context.get("policy_target", port["device_id"])
    targets.require_placed(context, target)
    for asked in target["fixed_ips"]:
        if not any(
            all(value in (None, fixed[key]) for key, value in asked.items())
            for fixed in port["fixed_ips"]
        ):
            context.update(
                "policy_target", target["id"], {"fixed_ips": port["fixed_ips"]}
            )
            return


def update_subnet(context: ChangeContext) -> None:
    """Move the router interface to a new ``gateway_ip``, which it cannot do without."""
    subnet = context.current
    if not common.changed(context, "gateway_ip"):
        return
    for port in common.interfaces_on(context, [subnet["id"]]):
        if subnet["gateway_ip"] is None:
            raise exceptions.SubnetInUse(
                f"subnet {subnet['cidr']} has a router interface, so it needs a "
                "gateway_ip"
            )
        moved = {"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}
        if moved not in port["fixed_ips"]:
            wanted = [
                moved if fixed["subnet_id"] == subnet["id"] else fixed
                for fixed in port["fixed_ips"]
            ]
            context.update("port", port["id"], {"fixed_ips": wanted})


def delete_port(context: ChangeContext) -> None:
    """Raise ``PortInUse`` for a router's port that a group or an L3 policy needs."""
    port = context.current
    if port["device_owner"] == common.ROUTER_INTERFACE:
        subnet_id = port["fixed_ips"][0]["subnet_id"]
        if group := common.referrer(
            context, "policy_target_group", "subnets", subnet_id, ("name",)
        ):
            raise exceptions.PortInUse(
                f"the port joins group {group['name']!r} to its router"
            )
    elif port["device_owner"] == common.ROUTER_GATEWAY and (
        found := _segment_of(context, port)
    ):
        policy, _ = found
        raise exceptions.PortInUse(
            f"the port joins L3 policy {policy['name']!r} to a segment; "
            "change its external_segments instead"
        )
