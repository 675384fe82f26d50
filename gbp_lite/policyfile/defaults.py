"""What the default drivers would choose, which apply and export must foresee."""

from collections.abc import Collection

from oslo_config import cfg

from gbp_lite.db.store import Store
from gbp_lite.model import values
from gbp_lite.model.schema import Resource

_SECTION = "group_policy_implicit_policy"


def segment_name(conf: cfg.ConfigOpts) -> str:
    """Empty if there is no default segment, or no driver to apply it."""
    return str(conf[_SECTION].default_external_segment_name) if _SECTION in conf else ""


def segment_ids(
    conf: cfg.ConfigOpts, store: Store, project_id: str, besides: Collection[str] = ()
) -> list[str]:
    """The project's default segment, as a list of one or none."""
    name = segment_name(conf)
    if not name:
        return []
    found = store.list(
        "external_segment", {"name": [name]}, ["id", "project_id"], project_id
    )
    found.sort(key=lambda segment: segment["project_id"] != project_id)
    return [segment["id"] for segment in found if segment["id"] not in besides][:1]


def l3_policy(conf: cfg.ConfigOpts) -> Resource | None:
    """The default L3 policy's attributes, or None if no driver would make it."""
    if _SECTION not in conf:
        return None
    options = conf[_SECTION]
    return {
        "name": options.default_l3_policy_name,
        "ip_version": options.default_ip_version,
        "ip_pool": values.CIDRS.parse(options.default_ip_pool),
        "subnet_prefix_length": options.default_subnet_prefix_length,
    }
