"""A target is a port, with addresses from its group's subnets."""

from gbp_lite import ChangeContext, DriverContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common, floating
from gbp_lite.resources import FixedIp, PolicyTarget

_GROUP = ("id", "name", "subnets", "l2_policy_id", "network_service_policy_id")


def group_of(context: DriverContext, target: PolicyTarget | Resource) -> Resource:
    """The fields of a target's group that the mapping needs. Raises if it has none."""
    if not target["policy_target_group_id"]:
        raise exceptions.PolicyTargetRequiresPolicyTargetGroup("a target needs a group")
    return context.get("policy_target_group", target["policy_target_group_id"], _GROUP)


def create(context: ChangeContext) -> None:
    """Make the port, or adopt a free one, and give it any floating addresses due."""
    target = context.current
    group = group_of(context, target)
    owner = {"device_id": target["id"], "device_owner": common.TARGET}
    if target["port_id"]:
        port = context.get("port", target["port_id"])
        if port["device_owner"]:
            raise exceptions.PortInUse(f"the port is in use as {port['device_owner']}")
        if target["fixed_ips"]:
            owner["fixed_ips"] = _fixed_ips(context, group, port["fixed_ips"])
        require_in_group(context.update("port", port["id"], owner), group)
    else:
        subnet = context.get("subnet", group["subnets"][0], ["network_id"])
        made = context.create(
            "port",
            {
                "name": common.derived_name("pt", target),
                "network_id": subnet["network_id"],
                "fixed_ips": _fixed_ips(context, group, []),
                **owner,
            },
        )
        context.set("port_id", made["id"])
    floating.serve_target(context, group, context.current["port_id"])


def update(context: ChangeContext) -> None:
    """Pass ``fixed_ips`` on to the port, or replace a lost port."""
    target = context.current
    if context.original and common.changed(context, "policy_target_group_id"):
        _move(context, group_of(context, context.original))
    if not target["port_id"]:
        # Its port was deleted. The next update of the target makes a new one.
        if not common.changed(context, "port_id"):
            create(context)
    elif common.changed(context, "fixed_ips"):
        port = context.get("port", target["port_id"])
        if target["fixed_ips"] != port["fixed_ips"]:
            wanted = _fixed_ips(context, group_of(context, target), port["fixed_ips"])
            context.update("port", port["id"], {"fixed_ips": wanted})


def _move(context: ChangeContext, old_group: Resource) -> None:
    """The port stays where it is, so the new group must be behind the same router."""
    group = group_of(context, context.current)
    if common.l3_policy_of(context, group) != common.l3_policy_of(context, old_group):
        raise exceptions.PolicyTargetGroupUpdateOfPolicyTargetNotSupported(
            f"target {context.current['name']!r} cannot move to group "
            f"{group['name']!r}, which is in another L3 policy; delete it first"
        )


def delete(context: ChangeContext) -> None:
    """Free a port that the user supplied, and delete floating addresses.

    A floating address stays only if the user made both it and the port.
    """
    port_id = context.current["port_id"]
    if not port_id:
        return
    stays = not context.get("port", port_id, ["implicit"])["implicit"]
    for floating_ip in context.list(
        "floatingip", {"port_id": [port_id]}, ["id", "implicit"]
    ):
        if floating_ip["implicit"] or not stays:
            context.delete("floatingip", floating_ip["id"])
    if stays:
        context.update("port", port_id, {"device_id": "", "device_owner": ""})


def require_in_group(port: Resource, group: Resource) -> None:
    """Raise unless the port has addresses, and all are in the group's subnets."""
    subnet_ids = {fixed["subnet_id"] for fixed in port["fixed_ips"]}
    if not subnet_ids or not subnet_ids <= set(group["subnets"]):
        raise exceptions.InvalidPortForPTG(
            "a target's port needs addresses, all in the subnets of group "
            f"{group['name']!r}"
        )


def _fixed_ips(
    context: ChangeContext, group: Resource, present: list[FixedIp]
) -> list[Resource]:
    """What the target asks for, and an address of each other family."""
    subnets = [
        context.get("subnet", id, ["id", "cidr", "ip_version"])
        for id in group["subnets"]
    ]
    wanted = [
        _on_subnet(asked, subnets, group) for asked in context.current["fixed_ips"]
    ]
    named = {fixed["subnet_id"] for fixed in wanted}
    for version in (4, 6):
        ids = [subnet["id"] for subnet in subnets if subnet["ip_version"] == version]
        if ids and named.isdisjoint(ids):
            kept = [dict(fixed) for fixed in present if fixed["subnet_id"] in ids]
            if kept:
                wanted.append(kept[0])
            else:
                roomy = (id for id in ids[:-1] if context.free_address(id))
                wanted.append({"subnet_id": next(roomy, ids[-1]), "ip_address": None})
    return wanted


def _on_subnet(asked: Resource, subnets: list[Resource], group: Resource) -> Resource:
    address = asked["ip_address"]
    for subnet in subnets:
        fits = address is None or common.inside(address, subnet["cidr"])
        if fits and asked["subnet_id"] in (None, subnet["id"]):
            return {"subnet_id": subnet["id"], "ip_address": address}
    raise exceptions.InvalidPortExtraAttributes(
        f"fixed_ips: {address or asked['subnet_id']} is not in the subnets of group "
        f"{group['name']!r} ({', '.join(subnet['cidr'] for subnet in subnets)})"
    )
