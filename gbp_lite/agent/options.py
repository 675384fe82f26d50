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
    cfg.BoolOpt(
        "record_flows",
        default=True,
        help="Whether to record the connections that cross each router, for `flows`, "
        "`hits`, `unused` and `learn`.",
    ),
    cfg.FloatOpt(
        "flow_days",
        default=7,
        min=0.001,
        help="Days for which a flow is kept after its last packet.",
    ),
    cfg.IntOpt(
        "most_flows",
        default=100_000,
        min=1000,
        help="Most flows that are kept. Beyond that, the longest idle are dropped.",
    ),
    cfg.HostAddressOpt(
        "metrics_host",
        sample_default="127.0.0.1",
        help="Where the agent serves metrics for Prometheus, to anybody who asks.",
    ),
    cfg.PortOpt(
        "metrics_port",
        min=1,
        sample_default=9697,
        help="The port for those metrics. No default, and without one none are served.",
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
