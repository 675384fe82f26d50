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
    """``PREFIX_NAME``, cut to the 128 characters that a name may have."""
    return f"{prefix}_{resource['name']}"[:128]


def changed(context: ChangeContext, attribute: str) -> bool:
    """Whether the draft differs from the original there. Never so in a create."""
    original = context.original
    return original is not None and original[attribute] != context.current[attribute]


def version(address_or_cidr: str) -> int:
    """4 or 6. The text is assumed to be valid."""
    return 6 if ":" in address_or_cidr else 4


def inside(cidr: str, outer: str) -> bool:
    """Whether all of ``cidr``, which may be a single address, lies in ``outer``."""
    network, enclosing = ipaddress.ip_network(cidr), ipaddress.ip_network(outer)
    first, last = network.network_address, network.broadcast_address
    return first in enclosing and last in enclosing


def addresses_of(fixed_ips: list[FixedIp]) -> list[str]:
    """The bare addresses, in order, without their subnet ids."""
    return [fixed["ip_address"] for fixed in fixed_ips]


def l3_policy_of(context: DriverContext, group: Resource) -> Resource:
    """The L3 policy above a group's L2 policy, with the fields in ``L3_POLICY``."""
    policy = context.get("l2_policy", group["l2_policy_id"], ["l3_policy_id"])
    return context.get("l3_policy", policy["l3_policy_id"], L3_POLICY)


def network_of_segment(context: DriverContext, segment_id: str) -> str:
    """The id of the network that the segment's subnet is on."""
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
