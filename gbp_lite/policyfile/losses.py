"""The settings of a project that an export cannot keep."""

from collections.abc import Iterator

from oslo_config import cfg

from gbp_lite.core import options
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds, subnets
from gbp_lite.model.schema import Kind, Resource


def of_implied(store: Store, kind: Kind, row: Resource) -> Iterator[str]:
    """What was set on a resource that the drivers will make again."""
    if row["tags"]:
        yield f"the tags of {kind.describe(row)}"
    declared = store.extensions.of(kind)
    for name in declared.extensions:
        if row[name] != declared.attributes[name].default:
            yield f"the {name} of {kind.describe(row)}"


def changed_by_hand(
    store: Store, conf: cfg.ConfigOpts, project_id: str
) -> Iterator[str]:
    """What differs from how the drivers make their networks, subnets and ports."""
    implicit: Resource = {"project_id": [project_id], "implicit": [True]}
    for port in store.list("port", implicit | {"admin_state_up": [False]}):
        yield f"that {kinds.PORT.describe(port)} is disabled"
    for kind in kinds.MAPPED:
        fields = ["id", "name", "tags", *store.extensions.of(kind).extensions]
        for row in store.list(kind.name, implicit, fields):
            yield from of_implied(store, kind, row)
    servers = options.name_servers(conf)
    groups = store.list(
        "policy_target_group", {"project_id": [project_id]}, ["subnets"]
    )
    ids = [id for group in groups for id in group["subnets"]]
    for subnet in store.list("subnet", implicit | {"id": ids}):
        version = subnet["ip_version"]
        made = {
            "gateway_ip": subnets.default_gateway(subnet),
            "enable_dhcp": True,
            "dns_nameservers": [
                server for server in servers if addresses.version(server) == version
            ],
            "host_routes": [],
        }
        for name in made:
            if subnet[name] != made[name]:
                yield f"the {name} of {kinds.SUBNET.describe(subnet)}"
