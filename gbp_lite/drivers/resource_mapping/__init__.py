"""Maps policy onto networks, subnets, routers, ports and floating addresses.

All of it happens in precommit, so it commits with the policy or not at all.
Nothing here tidies up after a delete: the core removes what was made for a
resource along with it.
"""

from typing import Any

from oslo_config import cfg, types

from gbp_lite import ChangeContext, PolicyDriver, exceptions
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
    return [(SECTION, OPTIONS)]


class ResourceMappingDriver(PolicyDriver):
    def initialize(self, conf: cfg.ConfigOpts) -> None:
        conf.register_opts(OPTIONS, group=SECTION)
        self._name_servers = list(dict.fromkeys(conf[SECTION].dns_nameservers))

    create_external_segment_precommit = staticmethod(segments.create_segment)
    update_external_segment_precommit = staticmethod(segments.update_segment)
    create_nat_pool_precommit = staticmethod(segments.place_nat_pool)
    update_nat_pool_precommit = staticmethod(segments.move_nat_pool)
    delete_nat_pool_precommit = staticmethod(segments.delete_nat_pool)

    create_l3_policy_precommit = staticmethod(routers.create)
    update_l3_policy_precommit = staticmethod(routers.update)
    delete_l3_policy_precommit = staticmethod(routers.delete)

    create_l2_policy_precommit = staticmethod(groups.create_l2_policy)
    update_l2_policy_precommit = staticmethod(groups.update_l2_policy)
    update_policy_target_group_precommit = staticmethod(groups.update)

    def create_policy_target_group_precommit(self, context: ChangeContext) -> None:
        groups.create(context, self._name_servers)

    create_policy_target_precommit = staticmethod(targets.create)
    update_policy_target_precommit = staticmethod(targets.update)
    delete_policy_target_precommit = staticmethod(targets.delete)

    update_port_precommit = staticmethod(ports.update_port)
    delete_port_precommit = staticmethod(ports.delete_port)
    update_subnet_precommit = staticmethod(ports.update_subnet)

    def create_external_policy_precommit(self, context: ChangeContext) -> None:
        if context.current["shared"]:
            raise exceptions.InvalidSharedResource(
                "an external policy cannot be shared"
            )

    update_external_policy_precommit = create_external_policy_precommit
