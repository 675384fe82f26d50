"""The agent's options, which ``attach`` and ``apply --wait`` share."""

from oslo_config import cfg, types

from gbp_lite import adapter

SECTION = "agent"
INTERFACE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}\Z"

OPTIONS = [
    cfg.StrOpt(
        "state_dir",
        default=adapter.STATE_DIR,
        regex=r'/[^\n",\\]*\Z',
        help="An absolute path for the agent's lock, socket and dnsmasq files. It also "
        "tells this agent's namespaces from another's, so keep it unchanged.",
    ),
    cfg.Opt(
        "external_bridges",
        type=types.Dict(types.String(regex=INTERFACE_NAME)),
        default={},
        sample_default="default:br-ex",
        help="The host's bridge for each external segment, as SEGMENT:BRIDGE pairs. "
        "A segment goes by name, PROJECT/NAME or id. No default.",
    ),
    cfg.ListOpt(
        "nat_segments",
        default=[],
        sample_default="default",
        help="The external segments, named likewise, that lead out through the host's "
        "own addresses. The agent makes their bridges, and masquerades. No default.",
    ),
    cfg.StrOpt(
        "docker_socket",
        default="/var/run/docker.sock",
        help="Where the agent asks Docker for the names of containers.",
    ),
    cfg.FloatOpt(
        "full_pass_seconds",
        default=30,
        min=0.1,
        help="Seconds between passes that free expired holds, and mend the drift of "
        "which the kernel sends no word.",
    ),
    cfg.IntOpt(
        "dhcp_lease_seconds",
        default=3600,
        min=120,
        max=365 * 86400,
        help="The DHCP lease time. dnsmasq allows no less than 120.",
    ),
    cfg.FloatOpt(
        "wait_seconds",
        default=60,
        min=0,
        help="How long `apply --wait` and `attach` wait for the agent.",
    ),
]


def register(conf: cfg.ConfigOpts) -> None:
    """Make ``conf.agent`` readable. Calling it again does no harm."""
    conf.register_opts(OPTIONS, group=SECTION)


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The ``[agent]`` section, for oslo-config-generator."""
    return [(SECTION, OPTIONS)]
