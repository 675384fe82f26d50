"""What a network service policy gives a group: floating and reserved addresses."""

from collections.abc import Sequence

from gbp_lite import ChangeContext, DriverContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common
from gbp_lite.resources import NatPool

_FOR_EACH_TARGET = ("ip_pool", "nat_pool")
_FOR_THE_GROUP = ("ip_single", "nat_pool")
_RESERVED = ("ip_single", "self_subnet")


def _services(context: DriverContext, group: Resource) -> set[tuple[str, str]]:
    if not group["network_service_policy_id"]:
        return set()
    policy = context.get(
        "network_service_policy",
        group["network_service_policy_id"],
        ["network_service_params"],
    )
    return {
        (parameter["type"], parameter["value"])
        for parameter in policy["network_service_params"]
    }


def groups_behind(
    context: DriverContext, l3_policy_ids: Sequence[str]
) -> list[Resource]:
    """The groups of these L3 policies that ask for floating addresses."""
    l2_policies = context.list("l2_policy", {"l3_policy_id": l3_policy_ids}, ["id"])
    groups = context.list(
        "policy_target_group",
        {"l2_policy_id": [policy["id"] for policy in l2_policies]},
        ["id", "name", "project_id", "l2_policy_id", "network_service_policy_id"],
    )
    return [group for group in groups if _services(context, group) - {_RESERVED}]


def groups_behind_segment(context: DriverContext, segment_id: str) -> list[Resource]:
    """The groups that ask for floating addresses, in the segment's L3 policies."""
    segment = context.get("external_segment", segment_id, ["l3_policies"])
    return groups_behind(context, segment["l3_policies"])


def _pools(context: DriverContext, group: Resource) -> list[list[NatPool]]:
    """The NAT pools of each segment that has any."""
    policy = common.l3_policy_of(context, group)
    if not policy["external_segments"]:
        raise exceptions.NSPRequiresES(
            "floating addresses need an external segment on L3 policy "
            f"{policy['name']!r}"
        )
    pools = [
        context.list("nat_pool", {"external_segment_id": [segment_id]})
        for segment_id in policy["external_segments"]
    ]
    if not any(pools):
        raise exceptions.NSPRequiresNatPool(
            "floating addresses need a NAT pool on a segment of L3 policy "
            f"{policy['name']!r}"
        )
    return [found for found in pools if found]


def _allocate(
    context: ChangeContext, pools: Sequence[NatPool], attributes: Resource
) -> str:
    for pool in pools:
        if address := context.free_address(str(pool["subnet_id"]), pool["ip_pool"]):
            place = {
                "floating_network_id": common.network_of_segment(
                    context, pool["external_segment_id"]
                ),
                "subnet_id": pool["subnet_id"],
                "floating_ip_address": address,
            }
            return str(context.create("floatingip", attributes | place)["id"])
    project_id = attributes.get("project_id", context.current["project_id"])
    shown = [
        pool["ip_pool"]
        for pool in pools
        if pool["shared"] or pool["project_id"] == project_id
    ]
    raise exceptions.IpAddressGenerationFailure(
        f"no floating address is free in {' or '.join(shown) or 'any NAT pool'}"
    )


def _serve_ports(
    context: ChangeContext,
    group: Resource,
    port_ids: Sequence[str],
    segments: list[list[NatPool]],
) -> None:
    """Give each port one floating address on each segment, where it has none."""
    router_id = common.l3_policy_of(context, group)["routers"][0]
    for pools in segments:
        network_id = common.network_of_segment(context, pools[0]["external_segment_id"])
        filters = {"port_id": port_ids, "floating_network_id": [network_id]}
        served = {
            floating_ip["port_id"]
            for floating_ip in context.list("floatingip", filters, ["port_id"])
        }
        for port_id in port_ids:
            port = context.get("port", port_id, ["name", "project_id", "fixed_ips"])
            versions = map(common.version, common.addresses_of(port.pop("fixed_ips")))
            if port_id not in served and pools[0]["ip_version"] in versions:
                _allocate(
                    context, pools, port | {"port_id": port_id, "router_id": router_id}
                )


def _member_ports(context: DriverContext, group: Resource) -> list[str]:
    members = context.list(
        "policy_target", {"policy_target_group_id": [group["id"]]}, ["port_id"]
    )
    return [member["port_id"] for member in members if member["port_id"]]


def serve_target(context: ChangeContext, group: Resource, port_id: str) -> None:
    """Give a target's port floating addresses, if its group's service policy asks."""
    if _FOR_EACH_TARGET in _services(context, group):
        _serve_ports(context, group, [port_id], _pools(context, group))


def offer(context: ChangeContext, pool: NatPool) -> None:
    """A segment's first pool serves the targets that were there before it."""
    for group in groups_behind_segment(context, pool["external_segment_id"]):
        if _FOR_EACH_TARGET in _services(context, group):
            _serve_ports(context, group, _member_ports(context, group), [[pool]])


def serve_group(context: ChangeContext) -> None:
    """Move a group from its old service policy, if any, to its new one."""
    group = context.current
    wanted = _services(context, group)
    before = _services(context, context.original) if context.original else set()
    dropped, added = before - wanted, wanted - before
    if _FOR_EACH_TARGET in dropped:
        ours = {"port_id": _member_ports(context, group), "implicit": [True]}
        for floating_ip in context.list("floatingip", ours, ["id"]):
            context.delete("floatingip", floating_ip["id"])
    for service, kind in ((_FOR_THE_GROUP, "floatingip"), (_RESERVED, "port")):
        if service in dropped:
            # Looked up, since somebody may have deleted it directly.
            for resource in context.list(
                kind, {"id": [context.data.pop(kind)]}, ["id"]
            ):
                context.delete(kind, resource["id"])
    if _FOR_EACH_TARGET in added:
        _serve_ports(
            context, group, _member_ports(context, group), _pools(context, group)
        )
    name = {"name": common.derived_name("nsp", group)}
    if _FOR_THE_GROUP in added:
        pools = [pool for found in _pools(context, group) for pool in found]
        context.data["floatingip"] = _allocate(context, pools, name)
    if _RESERVED in added:
        context.data["port"] = _reserve_last_address(context, name)


def _reserve_last_address(context: ChangeContext, name: Resource) -> str:
    subnet = context.get("subnet", context.current["subnets"][0])
    if not subnet["allocation_pools"]:
        raise exceptions.IpAddressGenerationFailure(
            f"subnet {subnet['cidr']} has no address to reserve"
        )
    last = {
        "subnet_id": subnet["id"],
        "ip_address": subnet["allocation_pools"][-1]["end"],
    }
    owner = {"device_id": context.current["id"], "device_owner": common.SERVICE}
    port = context.create(
        "port", name | owner | {"network_id": subnet["network_id"], "fixed_ips": [last]}
    )
    return str(port["id"])


def follow_port(context: ChangeContext, port: Resource) -> None:
    """Point a port's floating addresses at its new fixed ones."""
    fixed = common.addresses_of(port["fixed_ips"])
    for floating_ip in context.list("floatingip", {"port_id": [port["id"]]}):
        old = floating_ip["fixed_ip_address"]
        if old and old not in fixed:
            fitting = [
                new for new in fixed if common.version(new) == common.version(old)
            ]
            if not fitting:
                raise exceptions.PortInUse(
                    f"floating address {floating_ip['floating_ip_address']} needs the "
                    f"port to keep an IPv{common.version(old)} address"
                )
            context.update(
                "floatingip", floating_ip["id"], {"fixed_ip_address": fitting[0]}
            )
