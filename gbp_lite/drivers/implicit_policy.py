"""Fills in the L2 policy, L3 policy and segment that a request leaves out.

It only ever changes the draft, so later drivers see one create that looks as
if the caller had spelt everything out. The core deletes what is made here
when its last user goes.
"""

import ipaddress
from typing import Any

from oslo_config import cfg

from gbp_lite import ChangeContext, PolicyDriver, Resource, exceptions

SECTION = "group_policy_implicit_policy"
OPTIONS = [
    cfg.StrOpt(
        "default_l3_policy_name",
        default="default",
        max_length=128,
        help="The name of each project's default L3 policy.",
    ),
    cfg.IntOpt(
        "default_ip_version",
        default=4,
        choices=[4, 6, 46],
        help="The ip_version of an implicit L3 policy. 46 is dual stack.",
    ),
    cfg.StrOpt(
        "default_ip_pool",
        default="10.0.0.0/8",
        help="The ip_pool of an implicit L3 policy: CIDRs, separated by commas.",
    ),
    cfg.IntOpt(
        "default_subnet_prefix_length",
        default=24,
        min=2,
        max=31,
        help="The subnet_prefix_length of an implicit L3 policy.",
    ),
    cfg.StrOpt(
        "default_external_segment_name",
        default="default",
        max_length=128,
        help="The segment for L3 and external policies that name none. Empty: none.",
    ),
]


def list_opts() -> list[tuple[str, list[Any]]]:
    """This driver's section, for oslo-config-generator."""
    return [(SECTION, OPTIONS)]


class ImplicitPolicyDriver(PolicyDriver):
    """List it before the drivers that need every parent to be named."""

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        conf.register_opts(OPTIONS, group=SECTION)
        options = conf[SECTION]
        self._segment_name: str = options.default_external_segment_name
        self._l3_policy = {
            "name": options.default_l3_policy_name,
            "description": "Implicitly created L3 policy",
            "ip_version": options.default_ip_version,
            "ip_pool": options.default_ip_pool,
            "subnet_prefix_length": options.default_subnet_prefix_length,
        }
        _check_pool(options.default_ip_pool, options.default_ip_version)

    def create_policy_target_group_precommit(self, context: ChangeContext) -> None:
        """Give a group that names no L2 policy a new one of its own."""
        group = context.current
        if not group["l2_policy_id"]:
            policy = context.create(
                "l2_policy",
                {
                    "name": group["name"],
                    "description": "Implicitly created L2 policy",
                    "shared": group["shared"],
                },
            )
            context.set("l2_policy_id", policy["id"])

    def create_l2_policy_precommit(self, context: ChangeContext) -> None:
        """If it names no L3 policy, use the project's default, made on first use."""
        if context.current["l3_policy_id"]:
            return
        found = _own(context, "l3_policy", self._l3_policy["name"])
        if not found:
            shared = context.current["shared"]
            found = [context.create("l3_policy", self._l3_policy | {"shared": shared})]
        context.set("l3_policy_id", found[0]["id"])

    update_l2_policy_precommit = create_l2_policy_precommit

    def create_l3_policy_precommit(self, context: ChangeContext) -> None:
        """Refuse a second default L3 policy, and fill in the default segment."""
        self.update_l3_policy_precommit(context)
        self.create_external_policy_precommit(context)

    def update_l3_policy_precommit(self, context: ChangeContext) -> None:
        """Refuse the default name if another L3 policy of the project has it."""
        name = self._l3_policy["name"]
        if _takes_name(context, name) and _own(context, "l3_policy", name):
            raise exceptions.DefaultL3PolicyAlreadyExists(
                f"the project already has an L3 policy named {name!r}; if that was "
                "made implicitly, its pool is fixed until its groups are deleted"
            )

    def create_external_policy_precommit(self, context: ChangeContext) -> None:
        """Use the default segment, if any, when the request leaves segments out."""
        # An empty list that the caller gave opts out.
        if (
            context.is_given("external_segments")
            or context.current["external_segments"]
        ):
            return
        if segments := self._default_segments(context):
            context.set_external_segment(segments[0]["id"])

    def create_external_segment_precommit(self, context: ChangeContext) -> None:
        """Refuse the default name if the project's or a shared segment has it."""
        name = self._segment_name
        if not (name and _takes_name(context, name)):
            return
        if self._default_segments(context):
            raise exceptions.DefaultExternalSegmentAlreadyExists(
                "the project already has, or shares, an external segment named "
                f"{name!r}"
            )

    update_external_segment_precommit = create_external_segment_precommit

    def _default_segments(self, context: ChangeContext) -> list[Resource]:
        """The project's own, else shared ones. Never another's private one."""
        if not self._segment_name:
            return []
        return _own(context, "external_segment", self._segment_name) or context.list(
            "external_segment", {"name": [self._segment_name], "shared": [True]}, ["id"]
        )


def _own(context: ChangeContext, kind: str, name: str) -> list[Resource]:
    filters = {"name": [name], "project_id": [context.current["project_id"]]}
    return context.list(kind, filters, ["id"])


def _takes_name(context: ChangeContext, name: str) -> bool:
    had_it = context.original is not None and context.original["name"] == name
    return context.current["name"] == name and not had_it


def _check_pool(ip_pool: str, ip_version: int) -> None:
    where = f"[{SECTION}] default_ip_pool"
    try:
        versions = {
            ipaddress.ip_network(cidr.strip()).version for cidr in ip_pool.split(",")
        }
    except ValueError as error:
        raise exceptions.ConfigurationError(f"{where}: {error}") from None
    if versions != ({4, 6} if ip_version == 46 else {ip_version}):
        raise exceptions.ConfigurationError(
            f"{where}: {ip_pool} does not match default_ip_version {ip_version}"
        )
