"""Maps policy onto networks, subnets, routers, ports and floating addresses.

All of it happens in precommit, so it commits with the policy or not at all.
Nothing here tidies up after a delete: the core removes what was made for a
resource along with it.
"""

from collections.abc import Callable
from typing import Any

from oslo_config import cfg, types

from gbp_lite import ChangeContext, PolicyDriver
from gbp_lite.drivers.resource_mapping import (
    groups,
    ports,
    routers,
    segments,
    targets,
)

SECTION = "resource_mapping"
OPTIONS = [
    cfg.ListOpt(
        "dns_nameservers",
        item_type=types.IPAddress(),
        default=[],
        help="Name servers for new group subnets. Targets may reach port 53 of these.",
    )
]


def list_opts() -> list[tuple[str, list[Any]]]:
    """This driver's section, for oslo-config-generator."""
    return [(SECTION, OPTIONS)]


# What the mapping is derived from. A later driver's change would be lost.
_MAPPED_FROM = {
    "external_segment": (
        "cidr",
        "subnet_id",
        "external_routes",
        "port_address_translation",
        "shared",
    ),
    "nat_pool": ("external_segment_id", "ip_pool", "subnet_id"),
    "l3_policy": ("ip_pool", "external_segments", "routers"),
    "l2_policy": ("l3_policy_id", "network_id", "inject_default_route", "shared"),
    "policy_target_group": ("l2_policy_id", "subnets", "network_service_policy_id"),
    "policy_target": ("policy_target_group_id", "port_id", "fixed_ips"),
    "network": ("shared",),
    "port": ("fixed_ips",),
    "subnet": ("gateway_ip",),
}


class ResourceMappingDriver(PolicyDriver):
    """Maps each change, then seals what it was mapped from against later drivers."""

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        conf.register_opts(OPTIONS, group=SECTION)
        name_servers = list(dict.fromkeys(conf[SECTION].dns_nameservers))
        self._hooks: dict[tuple[str, str], Callable[[ChangeContext], None]] = {
            ("create", "external_segment"): segments.create_segment,
            ("update", "external_segment"): segments.update_segment,
            ("create", "nat_pool"): segments.place_nat_pool,
            ("update", "nat_pool"): segments.move_nat_pool,
            ("delete", "nat_pool"): segments.delete_nat_pool,
            ("create", "l3_policy"): routers.create,
            ("update", "l3_policy"): routers.update,
            ("delete", "l3_policy"): routers.delete,
            ("create", "l2_policy"): groups.create_l2_policy,
            ("update", "l2_policy"): groups.update_l2_policy,
            ("create", "policy_target_group"): lambda context: groups.create(
                context, name_servers
            ),
            ("update", "policy_target_group"): groups.update,
            ("delete", "policy_target_group"): groups.delete,
            ("create", "policy_target"): targets.create,
            ("update", "policy_target"): targets.update,
            ("delete", "policy_target"): targets.delete,
            ("update", "network"): groups.update_network,
            ("update", "port"): ports.update_port,
            ("delete", "port"): ports.delete_port,
            ("update", "subnet"): ports.update_subnet,
        }

    def precommit(self, context: ChangeContext) -> None:
        if hook := self._hooks.get((context.operation, context.kind)):
            hook(context)
            if context.operation != "delete":
                context.seal(*_MAPPED_FROM[context.kind])
