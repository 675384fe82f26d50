"""The core's own options."""

import contextlib
import copy
from collections.abc import Sequence

from oslo_config import cfg, types
from oslo_db import options as db_options

from gbp_lite.db import engine
from gbp_lite.model import kinds, values


class Checked(types.String):
    """An option that is spelt like an attribute of the model."""

    def __init__(self, like: values.Type) -> None:
        super().__init__()
        self._like = like

    def __call__(self, value: object) -> str:
        return str(self._like.parse(value))


_GROUP_POLICY = [
    cfg.ListOpt(
        "policy_drivers",
        default=["implicit_policy", "resource_mapping"],
        help="The driver chain, in order: names of entry points in the "
        "gbp_lite.policy_drivers namespace.",
    ),
    cfg.FloatOpt(
        "postcommit_wait",
        default=10,
        min=0,
        max=86400,
        help="Seconds that a caller waits for drivers to take its change.",
    ),
    cfg.FloatOpt(
        "delivery_lease",
        default=20,
        min=0.1,
        max=30,
        help="One process at a time delivers changes to a driver. If it dies or "
        "freezes, another may take over after this many seconds. A live process keeps "
        "its turn, however slow the driver is.",
    ),
    cfg.FloatOpt(
        "delivery_timeout",
        default=300,
        min=0.1,
        help="Seconds after which a driver is taken to hang in a batch of postcommit "
        "calls or in its audit. Delivery then goes on without that call.",
    ),
    cfg.FloatOpt(
        "audit_interval",
        default=300,
        min=0,
        help="Seconds between the full checks of each driver's backend that `serve`, "
        "`sync --watch` and `agent` make. 0: never.",
    ),
    cfg.BoolOpt(
        "audit_repair",
        default=True,
        help="Whether the periodic full checks mend what they find. If not, it is "
        "logged, and shows in `gbp-lite status`.",
    ),
    cfg.FloatOpt(
        "lock_timeout",
        default=30,
        min=0.1,
        max=86400,
        help="Seconds that a request waits for the database's write lock, before it "
        "fails with DatabaseBusy.",
    ),
    cfg.FloatOpt(
        "history_days",
        default=30,
        min=0,
        help="Days for which the change log is kept. Changes that a configured "
        "driver has not read are kept for longer.",
    ),
]
_GROUP = [
    cfg.Opt(
        "default_ip_pool",
        type=Checked(values.CIDRS),
        default=kinds.L3_POLICY.attributes["ip_pool"].default,
        help="The ip_pool of an L3 policy that is created without one.",
    )
]
_QUOTAS = [
    cfg.IntOpt(
        f"quota_{kind.name}",
        default=-1,
        min=-1,
        help=f"The most {kind.plural} that a project may have, implicit ones included. "
        "-1: no limit.",
    )
    for kind in kinds.KINDS.values()
]
# Only those that have an effect, so that the others are refused.
_DATABASE = [
    option
    for option in db_options.database_opts
    if option.name in ("connection", *engine.SERVER_OPTIONS)
]

Sections = Sequence[tuple[str, Sequence[cfg.Opt]]]

SECTIONS: Sections = (
    ("database", _DATABASE),
    ("group_policy", _GROUP_POLICY),
    ("group_policy_group", _GROUP),
    ("quotas", _QUOTAS),
)


def register(conf: cfg.ConfigOpts) -> None:
    """Add the core's options to ``conf``, keeping any that it has already."""
    for section, options in SECTIONS:
        for option in options:
            # A host service may have its own, such as Neutron's quota_port.
            with contextlib.suppress(cfg.DuplicateOptError):
                conf.register_opt(option, group=section)


def name_servers(conf: cfg.ConfigOpts) -> list[str]:
    """The DNS servers configured for implicit subnets, normalised and each once."""
    listed = conf.resource_mapping.dns_nameservers if "resource_mapping" in conf else []
    return list(dict.fromkeys(map(values.ADDRESS.parse, listed)))


def list_opts() -> Sections:
    """For oslo-config-generator."""
    sections = copy.deepcopy(SECTIONS)
    database = dict(sections)["database"]
    connection = next(option for option in database if option.name == "connection")
    connection.sample_default = engine.DEFAULT_CONNECTION
    return sections
