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
        help="The absolute path of the directory for the agent's lock, socket and "
        "dnsmasq files. The agent also recognises its own namespaces by this path, so "
        "do not change it.",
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
        help="The external segments that lead out through the host's own addresses. "
        "The agent makes their bridges, and masquerades their traffic. A segment goes "
        "by name, PROJECT/NAME or id. No default.",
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
        help="Seconds between the agent's full checks of the host. A check mends the "
        "changes that the kernel has not announced, and frees addresses that were held "
        "for DHCP leases which have expired.",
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
        help="The most flows that are kept. Beyond that, those that have been idle "
        "longest are dropped.",
    ),
    cfg.HostAddressOpt(
        "metrics_host",
        sample_default="127.0.0.1",
        help="The address on which the agent serves metrics for Prometheus, without "
        "authentication. It needs metrics_port. Unset: 127.0.0.1.",
    ),
    cfg.PortOpt(
        "metrics_port",
        min=1,
        sample_default=9697,
        help="The port on which the agent serves metrics. Unset: none are served.",
    ),
    cfg.FloatOpt(
        "wait_seconds",
        default=60,
        min=0,
        help="Seconds for which `apply --wait` and `attach` wait for the agent.",
    ),
]


def register(conf: cfg.ConfigOpts) -> None:
    """Make ``conf.agent`` readable. Calling it again does no harm."""
    conf.register_opts(OPTIONS, group=SECTION)


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The ``[agent]`` section, for oslo-config-generator."""
    return [(SECTION, OPTIONS)]
