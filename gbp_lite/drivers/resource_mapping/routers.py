"""An L3 policy is a router, with one gateway port on each of its segments."""

import ipaddress

from gbp_lite import ChangeContext, DriverContext, Resource, exceptions
from gbp_lite.drivers.resource_mapping import common, floating
from gbp_lite.resources import Port


def create(context: ChangeContext) -> None:
    """Make or adopt the router and its gateway ports, unless the pool overlaps.

    Only the pools of the same project's L3 policies count.
    """
    policy = context.current
    _check_pool(context, policy)
    if len(policy["routers"]) > 1:
        raise exceptions.L3PolicyMultipleRoutersNotSupported(
            "an L3 policy has one router"
        )
    if not policy["routers"]:
        name = common.derived_name("l3p", policy)
        router = context.create("router", {"name": name, **_choose_addresses(context)})
        context.set("routers", [router["id"]])
    elif (
        context.get("router", policy["routers"][0])["project_id"]
        != policy["project_id"]
    ):
        raise exceptions.InvalidRouterAccess("the router belongs to another project")
    else:
        router = context.update(
            "router", policy["routers"][0], _choose_addresses(context)
        )
    _match_ports(context, router, [])


def update(context: ChangeContext) -> None:
    """Make the gateways follow ``external_segments``. The router cannot be swapped."""
    policy, original = context.current, context.original or {}
    if common.changed(context, "routers"):
        raise exceptions.L3PolicyRoutersUpdateNotSupported(
            "an L3 policy's router cannot be changed; delete the L3 policy first"
        )
    if not common.changed(context, "external_segments"):
        return
    left = original["external_segments"].keys() - policy["external_segments"].keys()
    if original["external_segments"].keys() != policy["external_segments"].keys():
        _require_no_floating(context, left)
    router = context.update("router", policy["routers"][0], _choose_addresses(context))
    _match_ports(context, router, gateway_ports(context, router["id"]))


def delete(context: ChangeContext) -> None:
    """Clear the gateways and routes of a router that outlives its L3 policy."""
    for router_id in context.current["routers"]:
        # A router that the user supplied stays, and is left as it was found.
        if not context.get("router", router_id, ["implicit"])["implicit"]:
            context.update("router", router_id, {"external_gateways": [], "routes": []})


def _check_pool(context: ChangeContext, policy: Resource) -> None:
    def prefixes(
        l3_policy: Resource,
    ) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
        return [
            ipaddress.ip_network(cidr.strip())
            for cidr in l3_policy["ip_pool"].split(",")
        ]

    pool = prefixes(policy)
    for other in context.list(
        "l3_policy", {"project_id": [policy["project_id"]]}, ["name", "ip_pool"]
    ):
        if any(mine.overlaps(theirs) for theirs in prefixes(other) for mine in pool):
            raise exceptions.OverlappingIPPoolsInSameTenantNotAllowed(
                f"ip_pool {policy['ip_pool']} of L3 policy {policy['name']!r} overlaps "
                f"{other['ip_pool']} of L3 policy {other['name']!r} in the same project"
            )


def _require_no_floating(context: ChangeContext, left: set[str]) -> None:
    policy = context.current
    on_those = {
        "router_id": policy["routers"],
        "floating_network_id": [common.network_of_segment(context, id) for id in left],
    }
    if floating.groups_behind(context, [policy["id"]]) or context.list(
        "floatingip", on_those, ["id"]
    ):
        raise exceptions.L3PEsinUseByNSP(
            f"the segments of L3 policy {policy['name']!r} cannot change while its "
            "groups have floating addresses; remove those first"
        )


def _choose_addresses(context: ChangeContext) -> Resource:
    """Settle the draft's address on each segment, and describe the router."""
    gateways = []
    for segment_id, asked in dict(context.current["external_segments"]).items():
        segment = context.get(
            "external_segment",
            segment_id,
            ["name", "cidr", "subnet_id", "port_address_translation"],
        )
        chosen = asked or [context.free_address(segment["subnet_id"])]
        if chosen == [None]:
            raise exceptions.IpAddressGenerationFailure(
                f"no address is free on external segment {segment['name']!r} "
                f"({segment['cidr']})"
            )
        context.set_external_fixed_ips(segment_id, chosen)
        gateways.append(
            {
                "network_id": common.network_of_segment(context, segment_id),
                "enable_snat": segment["port_address_translation"],
                "external_fixed_ips": [
                    {"subnet_id": segment["subnet_id"], "ip_address": address}
                    for address in chosen
                ],
            }
        )
    return {"external_gateways": gateways, "routes": routes(context, context.current)}


def routes(context: DriverContext, policy: Resource) -> list[Resource]:
    """The routes of an L3 policy's segments that have a next hop, each once."""
    found: dict[tuple[str, str], Resource] = {}
    for segment_id in policy["external_segments"]:
        segment = context.get("external_segment", segment_id, ["external_routes"])
        for route in segment["external_routes"]:
            if route["nexthop"]:
                found[route["destination"], route["nexthop"]] = route
    return list(found.values())


def gateway_ports(context: DriverContext, router_id: str) -> list[Port]:
    """A router's ports on external segments, as drafts if they have any."""
    filters = {"device_id": [router_id], "device_owner": [common.ROUTER_GATEWAY]}
    return [
        context.get("port", port["id"])
        for port in context.list("port", filters, ["id"])
    ]


def _match_ports(context: ChangeContext, router: Resource, ports: list[Port]) -> None:
    existing = {port["network_id"]: port for port in ports}
    for gateway in router["external_gateways"]:
        port = existing.pop(gateway["network_id"], None)
        wanted = gateway["external_fixed_ips"]
        if port is None:
            context.create(
                "port",
                {
                    "name": common.derived_name("gw", context.current),
                    "network_id": gateway["network_id"],
                    "fixed_ips": wanted,
                    "device_id": router["id"],
                    "device_owner": common.ROUTER_GATEWAY,
                },
            )
        elif port["fixed_ips"] != wanted:
            context.update("port", port["id"], {"fixed_ips": wanted})
    for port in existing.values():
        context.delete("port", port["id"])
