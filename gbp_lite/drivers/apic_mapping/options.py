"""The options of ``apic_mapping``."""

import dataclasses
import re
from typing import Any

from oslo_config import cfg, types

from gbp_lite import exceptions

SECTION = "apic_mapping"
_DOMAIN = r"uni/[A-Za-z0-9_.:/-]+\Z"
OPTIONS = [
    cfg.ListOpt(
        "hosts",
        item_type=types.String(regex=r"https?://[^/@\s]+/?\Z"),
        default=[],
        help="The controllers' URLs, such as https://apic1.example.com. Required.",
    ),
    cfg.StrOpt("username", help="The account with which to log in. Required."),
    cfg.StrOpt("password", secret=True, help="That account's password. Required."),
    cfg.StrOpt(
        "ca_file", help="A file of the CAs to trust, instead of the usual ones."
    ),
    cfg.FloatOpt(
        "timeout", default=10, min=0.1, help="Seconds to wait for each answer."
    ),
    cfg.ListOpt(
        "domains",
        item_type=types.String(regex=_DOMAIN),
        default=[],
        help="The domains of every EPG, such as uni/phys-servers.",
    ),
    cfg.ListOpt(
        "segments",
        default=[],
        help=(
            "The names of the external segments. Each has a section "
            "[apic_segment_NAME]."
        ),
    ),
    cfg.StrOpt(
        "owner",
        default="gbp",
        regex=r"[a-z][a-z0-9]{0,11}\Z",
        help=(
            "The word that marks the objects which gbp_lite makes, and begins the "
            "names of its tenants. Give each database that shares one fabric its own, "
            "and never change it."
        ),
    ),
]
_SEGMENT_OPTIONS = [
    cfg.IntOpt("pod", default=1, min=1, help="The border leaf's pod."),
    cfg.IntOpt("leaf", min=1, help="The border leaf's node id. Required."),
    cfg.StrOpt(
        "port",
        regex=r"[0-9]+(/[0-9]+){1,2}\Z",
        help="The border leaf's port, such as 1/2. Required.",
    ),
    cfg.StrOpt(
        "encapsulation",
        regex=r"vlan-[0-9]{1,4}\Z",
        help="The VLAN on that port, such as vlan-100. Unset: it is a routed port.",
    ),
    cfg.IPOpt("router_id", version=4, help="The leaf's router id. Required."),
    cfg.StrOpt(
        "domain", regex=_DOMAIN, help="The L3 domain, such as uni/l3dom-outside."
    ),
]


@dataclasses.dataclass(frozen=True)
class Border:
    """Where a segment meets the fabric."""

    pod: int
    leaf: int
    port: str
    encapsulation: str | None
    router_id: str
    domain: str | None


def _required(conf: cfg.ConfigOpts, section: str, *names: str) -> Any:
    if missing := [name for name in names if not conf[section][name]]:
        raise exceptions.ConfigurationError(f"[{section}] needs {', '.join(missing)}")
    return conf[section]


def read(conf: cfg.ConfigOpts) -> tuple[Any, dict[str, Border]]:
    """The main section, and each segment's border by its name."""
    conf.register_opts(OPTIONS, group=SECTION)
    borders = {}
    for name in conf[SECTION].segments:
        section = "apic_segment_" + re.sub(r"[\s\]]", "_", name.lower())
        conf.register_opts(_SEGMENT_OPTIONS, group=section)
        borders[name] = Border(**_required(conf, section, "leaf", "port", "router_id"))
    return _required(conf, SECTION, "hosts", "username", "password"), borders


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The main section and a sample segment's, for oslo-config-generator."""
    return [(SECTION, OPTIONS), ("apic_segment_default", _SEGMENT_OPTIONS)]
