"""The options of ``neutron_mapping``."""

from collections.abc import Sequence

from oslo_config import cfg

SECTION = "neutron_mapping"
TIMEOUT_SECONDS = 60

OPTIONS = [
    cfg.StrOpt(
        "cloud",
        help=(
            "The name of an entry in clouds.yaml, for an account with the admin role. "
            "Give either this, or auth_type and that type's options."
        ),
    ),
    cfg.DictOpt(
        "projects",
        default={},
        help=(
            "The projects that have another name in Keystone, as pairs of the name in "
            "gbp_lite and Keystone's name or id, such as shop:web-shop."
        ),
    ),
    cfg.ListOpt(
        "external_networks",
        default=[],
        help=(
            "The names or ids of the external networks on which to look for a "
            "segment's subnet. Empty: all of them."
        ),
    ),
    cfg.StrOpt(
        "owner",
        default="gbp",
        regex=r"[a-z][a-z0-9]{0,11}\Z",
        help=(
            "The word that marks the objects which gbp_lite makes. Give each database "
            "that shares one cloud its own, and never change it."
        ),
    ),
    cfg.BoolOpt(
        "open_metadata",
        default=False,
        help=(
            "Let every target reach the metadata service, whatever the policy and "
            "`why` say. Servers need this or a config drive."
        ),
    ),
]
_ENDPOINT_OPTIONS = ("valid_interfaces", "region_name", "endpoint_override")
_SESSION_OPTIONS = ("cafile", "certfile", "keyfile", "insecure", "timeout")


def keystoneauth_options() -> Sequence[cfg.Opt]:
    """Its usual ones. Those of the ``auth_type`` are registered once that is known."""
    from keystoneauth1 import loading

    usual = [*loading.get_session_conf_options(), *loading.get_adapter_conf_options()]
    chosen = [
        option
        for option in usual
        if option.dest in (*_ENDPOINT_OPTIONS, *_SESSION_OPTIONS)
    ]
    cfg.set_defaults(chosen, timeout=TIMEOUT_SECONDS)
    return [*loading.get_auth_common_conf_options(), *chosen]


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """This driver's section, for oslo-config-generator."""
    return [(SECTION, [*OPTIONS, *keystoneauth_options()])]
