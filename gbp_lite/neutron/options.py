"""The one option in neutron.conf."""

from oslo_config import cfg

SECTION = "gbp_lite"
OPTIONS: list[cfg.Opt] = [
    cfg.StrOpt(
        "config_file",
        default="/etc/gbp-lite/gbp-lite.ini",
        help=(
            "gbp_lite's own configuration, which names its own database. It cannot "
            "share Neutron's, as sections and tables have the same names."
        ),
    )
]


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The section, for oslo-config-generator."""
    return [(SECTION, OPTIONS)]
