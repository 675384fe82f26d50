"""Names and look-ups that the parts of the mapping share."""

import ipaddress

from gbp_lite import ChangeContext, DriverContext, Resource
from gbp_lite.resources import FixedIp, Port

ROUTER_INTERFACE = "network:router_interface"
ROUTER_GATEWAY = "network:router_gateway"
TARGET = "gbp:policy_target"
SERVICE = "gbp:network_service"

L3_POLICY = (
    "id",
    "name",
    "project_id",
    "ip_version",
    "ip_pool",
    "routers",
    "external_segments",
)


def derived_name(prefix: str, resource: Resource) -> str:
    return f"{prefix}_{resource['name']}"[:128]


def changed(context: ChangeContext, attribute: str) -> bool:
    original = context.original
    return original is not None and original[attribute] != context.current[attribute]


def version(address_or_cidr: str) -> int:
    return 6 if ":" in address_or_cidr else 4


def inside(cidr: str, outer: str) -> bool:
    network, enclosing = ipaddress.ip_network(cidr), ipaddress.ip_network(outer)
    first, last = network.network_address, network.broadcast_address
    return first in enclosing and last in enclosing


def addresses_of(fixed_ips: list[FixedIp]) -> list[str]:
    return [fixed["ip_address"] for fixed in fixed_ips]


def l3_policy_of(context: DriverContext, group: Resource) -> Resource:
    policy = context.get("l2_policy", group["l2_policy_id"], ["l3_policy_id"])
    return context.get("l3_policy", policy["l3_policy_id"], L3_POLICY)


def network_of_segment(context: DriverContext, segment_id: str) -> str:
    subnet_id = context.get("external_segment", segment_id, ["subnet_id"])["subnet_id"]
    return str(context.get("subnet", subnet_id, ["network_id"])["network_id"])


def referrer(
    context: DriverContext, kind: str, attribute: str, id: str, fields: tuple[str, ...]
) -> Resource | None:
    """The one resource that refers to ``id``, as its draft if it has one."""
    found = context.list(kind, {attribute: [id]}, ["id"])
    return context.get(kind, found[0]["id"], fields) if found else None


def share_network(context: ChangeContext, network_id: str) -> None:
    """An implicit network is shared when its owner is."""
    if context.get("network", network_id, ["implicit"])["implicit"]:
        context.update("network", network_id, {"shared": context.current["shared"]})


def interfaces_on(context: DriverContext, subnet_ids: list[str]) -> list[Port]:
    """The router interfaces on these subnets, as drafts if they have any."""
    filters = {"fixed_ips": subnet_ids, "device_owner": [ROUTER_INTERFACE]}
    return [
        context.get("port", port["id"])
        for port in context.list("port", filters, ["id"])
    ]
