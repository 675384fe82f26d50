"""A target is a port, made with addresses from its group's subnets.

The port stays where it is when the target moves to another group. So the group
whose subnets it is on, its home, need not be the group whose rules it has.
"""

from gbp_lite import ChangeContext, DriverContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common, floating
from gbp_lite.resources import FixedIp, PolicyTarget, Port

_GROUP = ("id", "name", "subnets", "l2_policy_id", "network_service_policy_id")
_SUBNET = ("id", "cidr", "ip_version", "network_id")

_Subnets = list[Resource]


def _group_of(context: DriverContext, target: PolicyTarget | Resource) -> Resource:
    if not target["policy_target_group_id"]:
        raise exceptions.PolicyTargetRequiresPolicyTargetGroup("a target needs a group")
    return context.get("policy_target_group", target["policy_target_group_id"], _GROUP)


def _subnets_of(context: DriverContext, group: Resource) -> _Subnets:
    return [context.get("subnet", id, _SUBNET) for id in group["subnets"]]


def create(context: ChangeContext) -> None:
    """Make the port, or adopt a free one, and give it any floating addresses due."""
    target = context.current
    group = _group_of(context, target)
    subnets = _subnets_of(context, group)
    for asked in target["fixed_ips"]:
        if not _subnet_for(asked, subnets):
            raise _misplaced(asked, f"of group {group['name']!r} ({_cidrs(subnets)})")
    owner = {"device_id": target["id"], "device_owner": common.TARGET}
    if target["port_id"]:
        port = context.get("port", target["port_id"])
        if port["device_owner"]:
            raise exceptions.PortInUse(f"the port is in use as {port['device_owner']}")
        if target["fixed_ips"]:
            owner["fixed_ips"] = _fixed_ips(context, subnets, port["fixed_ips"])
        if not _is_on(context.update("port", port["id"], owner), subnets):
            raise _off_subnets(f"of group {group['name']!r}")
    else:
        made = context.create(
            "port",
            {
                "name": common.derived_name("pt", target),
                "network_id": subnets[0]["network_id"],
                "fixed_ips": _fixed_ips(context, subnets, []),
                **owner,
            },
        )
        context.set("port_id", made["id"])
    floating.serve_target(context, group, context.current["port_id"])


def update(context: ChangeContext) -> None:
    """Follow a move, pass ``fixed_ips`` on to the port, or replace a lost port."""
    target, original = context.current, context.original or {}
    has_moved = common.changed(context, "policy_target_group_id")
    if has_moved and not original["policy_target_group_id"]:
        # It is from before this driver joined the chain, and was never mapped.
        create(context)
        return
    if has_moved and not target["policy_target_group_id"]:
        raise exceptions.PolicyTargetGroupUpdateOfPolicyTargetNotSupported(
            f"target {target['name']!r} cannot be without a group; move it to another "
            "or delete it"
        )
    if not target["port_id"]:
        # Its port was deleted. The next update of the target makes a new one.
        if not common.changed(context, "port_id"):
            _replace_port(context)
        return
    if common.changed(context, "fixed_ips"):
        _readdress(context, context.get("port", target["port_id"]))
    if has_moved:
        floating.serve_target(context, _group_of(context, target), target["port_id"])


def _replace_port(context: ChangeContext) -> None:
    """The new port is in the target's own group, so former wishes may not fit."""
    target = context.current
    if not common.changed(context, "fixed_ips"):
        subnets = _subnets_of(context, _group_of(context, target))
        kept = [asked for asked in target["fixed_ips"] if _subnet_for(asked, subnets)]
        context.set("fixed_ips", kept)
    create(context)


def _readdress(context: ChangeContext, port: Port) -> None:
    target = context.current
    if target["fixed_ips"] == port["fixed_ips"]:
        return
    places, description = _places(context, target, port)
    for subnets in places:
        if all(_subnet_for(asked, subnets) for asked in target["fixed_ips"]):
            wanted = _fixed_ips(context, subnets, port["fixed_ips"])
            context.update("port", port["id"], {"fixed_ips": wanted})
            return
    strays = (
        asked for asked in target["fixed_ips"] if not _subnet_for(asked, places[0])
    )
    raise _misplaced(next(strays), description)


def require_placed(context: ChangeContext, target: PolicyTarget) -> None:
    """Raise unless the draft of the target's port has addresses that it may have."""
    places, description = _places(context, target, context.original or {})
    if not any(_is_on(context.current, subnets) for subnets in places):
        raise _off_subnets(description)


def _places(
    context: DriverContext, target: PolicyTarget | Resource, port: Port | Resource
) -> tuple[list[_Subnets], str]:
    """Where a port may have its addresses, all in one place, and that in words.

    That is its home, or its own group if the port's network has that group's subnets.
    The home is not named, as it may be private to another project by now.
    """
    group = _group_of(context, target)
    own = _subnets_of(context, group)
    in_group = f"of group {group['name']!r} ({_cidrs(own)})"
    present = {"subnets": [fixed["subnet_id"] for fixed in port["fixed_ips"]]}
    homes = []
    # A free port that is being adopted has no home yet.
    if port["device_owner"] and not _is_on(port, own):
        homes = context.list("policy_target_group", present, ["subnets"])
    if not homes:
        return [own], in_group
    home = _subnets_of(context, homes[0])
    at_home = f"where it was before it moved ({_cidrs(home)})"
    if own[0]["network_id"] == port["network_id"]:
        return [home, own], f"{at_home}, or else {in_group}"
    return [home], (
        f"{at_home}; a port cannot leave its L2 policy, so for an address of group "
        f"{group['name']!r}, delete the target and create it again"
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


def _is_on(port: Port | Resource, subnets: _Subnets) -> bool:
    used = {fixed["subnet_id"] for fixed in port["fixed_ips"]}
    return bool(used) and used <= {subnet["id"] for subnet in subnets}


def _fixed_ips(
    context: ChangeContext, subnets: _Subnets, present: list[FixedIp]
) -> list[Resource]:
    """What the target asks for, and an address of each other family."""
    wanted = [
        {"subnet_id": _subnet_for(asked, subnets), "ip_address": asked["ip_address"]}
        for asked in context.current["fixed_ips"]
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


def _subnet_for(asked: Resource, subnets: _Subnets) -> str | None:
    """The id of the first of the subnets that can give what is asked."""
    address = asked["ip_address"]
    for subnet in subnets:
        fits = address is None or common.inside(address, subnet["cidr"])
        if fits and asked["subnet_id"] in (None, subnet["id"]):
            return str(subnet["id"])
    return None


def _cidrs(subnets: _Subnets) -> str:
    return ", ".join(subnet["cidr"] for subnet in subnets)


def _misplaced(asked: Resource, where: str) -> Exception:
    return exceptions.InvalidPortExtraAttributes(
        f"fixed_ips: {asked['ip_address'] or asked['subnet_id']} is not in the "
        f"subnets {where}"
    )


def _off_subnets(where: str) -> Exception:
    return exceptions.InvalidPortForPTG(
        f"a target's port needs addresses, all in the subnets {where}"
    )
