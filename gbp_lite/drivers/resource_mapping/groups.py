"""An L2 policy is a network; a group is subnets of it and a router interface."""

from collections.abc import Sequence

from gbp_lite import ChangeContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common, floating
from gbp_lite.resources import Subnet

_PREFIX = "ptg"


def _parent(context: ChangeContext, kind: str, label: str) -> Resource:
    if not context.current[f"{kind}_id"]:
        raise exceptions.HTTPBadRequest(
            f"{kind}_id is required: name an {label}, or put implicit_policy "
            "before resource_mapping in policy_drivers"
        )
    return context.get(
        kind, context.current[f"{kind}_id"], ["project_id", "network_id"]
    )


def create_l2_policy(context: ChangeContext) -> None:
    """Make its network unless it names one, and check that the network suits it."""
    policy = context.current
    if _parent(context, "l3_policy", "L3 policy")["project_id"] != policy["project_id"]:
        raise exceptions.CrossTenantL2PolicyL3PolicyNotSupported(
            "an L2 policy must be in the same project as its L3 policy"
        )
    if not policy["network_id"]:
        name = common.derived_name("l2p", policy)
        network = context.create("network", {"name": name, "shared": policy["shared"]})
        context.set("network_id", network["id"])
    _check_l2_policy(context)


def update_l2_policy(context: ChangeContext) -> None:
    """Refuse a move to another L3 policy. An implicit network follows ``shared``."""
    if common.changed(context, "l3_policy_id"):
        raise exceptions.L3PolicyUpdateOfL2PolicyNotSupported(
            f"L2 policy {context.current['name']!r} cannot move to another L3 policy; "
            "delete it first"
        )
    if common.changed(context, "shared"):
        common.share_network(context, context.current["network_id"])
    _check_l2_policy(context)


def _check_l2_policy(context: ChangeContext) -> None:
    policy = context.current
    network = context.get(
        "network", policy["network_id"], ["project_id", "shared", "router:external"]
    )
    if not policy["inject_default_route"]:
        raise exceptions.UnsettingInjectDefaultRouteOfL2PolicyNotSupported(
            "inject_default_route cannot be false"
        )
    if network["project_id"] != policy["project_id"] or network["router:external"]:
        raise exceptions.InvalidNetworkAccess(
            "an L2 policy needs an internal network of its own project"
        )
    if policy["shared"] and not network["shared"]:
        raise exceptions.NonSharedNetworkOnSharedL2PolicyNotSupported(
            "a shared L2 policy needs a shared network"
        )


def create(context: ChangeContext, name_servers: Sequence[str]) -> None:
    """Give a group subnets if it names none, a router interface, and its services."""
    group = context.current
    l2_policy = _parent(context, "l2_policy", "L2 policy")
    if l2_policy["project_id"] != group["project_id"]:
        raise exceptions.CrossTenantPolicyTargetGroupL2PolicyNotSupported(
            "a group must be in the same project as its L2 policy"
        )
    if not group["subnets"]:
        family = common.l3_policy_of(context, group)["ip_version"]
        versions = (4, 6) if family == 46 else (family,)
        name = _subnet_name(context, group, l2_policy["network_id"])
        subnets = [
            context.create(
                "subnet",
                {
                    "name": name,
                    "network_id": l2_policy["network_id"],
                    "ip_version": version,
                    "dns_nameservers": [
                        server
                        for server in name_servers
                        if common.version(server) == version
                    ],
                },
            )
            for version in versions
        ]
        context.set("subnets", [subnet["id"] for subnet in subnets])
    _attach(context, context.current["subnets"])
    floating.serve_group(context)


def update(context: ChangeContext) -> None:
    """Follow added subnets, a new service policy and ``shared``. No subnet may go."""
    group, original = context.current, context.original or {}
    if set(original["subnets"]) - set(group["subnets"]):
        raise exceptions.PolicyTargetGroupSubnetRemovalNotSupported(
            f"group {group['name']!r} cannot lose a subnet; delete the group first"
        )
    if added := [id for id in group["subnets"] if id not in original["subnets"]]:
        _attach(context, added)
    if common.changed(context, "network_service_policy_id"):
        floating.serve_group(context)
    if common.changed(context, "shared"):
        _rename_subnets(context, group)


def delete(context: ChangeContext) -> None:
    """Refuse while a target that has moved away still needs the group's gateway."""
    group = context.current
    if not group["subnets"]:
        return
    on_subnets = {"fixed_ips": group["subnets"], "device_owner": [common.TARGET]}
    ports = context.list("port", on_subnets, ["device_id"])
    if not ports:
        return
    target = context.get("policy_target", ports[0]["device_id"])
    who = "another project's target"
    if target["project_id"] == group["project_id"]:
        who = f"target {target['name'] or target['id']!r}"
    others = f" (and {len(ports) - 1:,} more)" if len(ports) > 1 else ""
    raise exceptions.PolicyTargetGroupInUse(
        f"group {group['name'] or group['id']!r} is in use by {who}{others}, which has "
        "moved to another group but kept its address in this one's subnet; delete the "
        "target and create it again, or keep the group"
    )


def update_network(context: ChangeContext) -> None:
    """Rename implicit subnets, so that a shared network hides private groups' names."""
    if common.changed(context, "shared"):
        on_network = {"subnets": context.current["subnets"]}
        fields = ["name", "shared", "subnets"]
        for group in context.list("policy_target_group", on_network, fields):
            _rename_subnets(context, group)


def _subnet_name(context: ChangeContext, group: Resource, network_id: str) -> str:
    """Everybody sees the subnets of a shared network, and their names."""
    is_exposed = context.get("network", network_id, ["shared"])["shared"]
    if is_exposed and not group["shared"]:
        return _PREFIX
    return common.derived_name(_PREFIX, group)


def _rename_subnets(context: ChangeContext, group: Resource) -> None:
    ours = {"id": group["subnets"], "implicit": [True]}
    for subnet in context.list("subnet", ours, ["id", "name", "network_id"]):
        prefix, _, _ = subnet["name"].partition("_")
        if prefix == _PREFIX:
            name = _subnet_name(context, group, subnet["network_id"])
            context.update("subnet", subnet["id"], {"name": name})


def _attach(context: ChangeContext, subnet_ids: Sequence[str]) -> None:
    """Give the group's one router interface the gateway address of each subnet."""
    group = context.current
    l2_policy = context.get("l2_policy", group["l2_policy_id"], ["network_id"])
    network_id = l2_policy["network_id"]
    l3_policy = common.l3_policy_of(context, group)
    gateways = []
    for subnet_id in subnet_ids:
        subnet = context.get("subnet", subnet_id)
        if problem := _unfit(subnet, network_id, l3_policy["ip_pool"]):
            raise exceptions.InvalidSubnetForPTG(f"subnet {subnet['cidr']} {problem}")
        gateways.append({"subnet_id": subnet_id, "ip_address": subnet["gateway_ip"]})
    if context.original:
        (port,) = common.interfaces_on(context, context.original["subnets"])
        context.update("port", port["id"], {"fixed_ips": port["fixed_ips"] + gateways})
        return
    context.create(
        "port",
        {
            "name": common.derived_name("if", group),
            "network_id": network_id,
            "fixed_ips": gateways,
            "device_id": l3_policy["routers"][0],
            "device_owner": common.ROUTER_INTERFACE,
        },
    )


def _unfit(subnet: Subnet, network_id: str, ip_pool: str) -> str | None:
    if subnet["network_id"] != network_id:
        return "is not on the network of the group's L2 policy"
    if not any(
        common.inside(subnet["cidr"], cidr.strip()) for cidr in ip_pool.split(",")
    ):
        return f"is outside the L3 policy's ip_pool {ip_pool}"
    if not subnet["gateway_ip"]:
        return "has no gateway_ip for the router"
    return None
