"""The options of ``ovn_mapping``."""

from oslo_config import cfg, types

SECTION = "ovn_mapping"
TLS_FILES = {
    "nb_private_key": "the driver's private key",
    "nb_certificate": "the driver's certificate",
    "nb_ca_cert": "the certificate of the CA to trust",
}
OPTIONS = [
    cfg.ListOpt(
        "nb_connection",
        item_type=types.String(regex=r"(unix:.+|(tcp|ssl):.+:[0-9]+)\Z"),
        default=["unix:/var/run/ovn/ovnnb_db.sock"],
        help=(
            "The northbound database: unix:PATH, tcp:HOST:PORT or ssl:HOST:PORT. For "
            "a cluster, give each member."
        ),
    ),
    *(
        cfg.StrOpt(name, help=f"A PEM file with {content}, for ssl: connections.")
        for name, content in TLS_FILES.items()
    ),
    cfg.FloatOpt(
        "timeout",
        default=10,
        min=0.1,
        help="Seconds to wait for the connection, and for each request.",
    ),
    cfg.FloatOpt(
        "inactivity_probe",
        min=0,
        help=(
            "Seconds for which a server that owes a reply may be silent before it is "
            "probed. After as long again it is given up. It must be less than "
            "timeout, and is by default half of it. 0: never probe."
        ),
    ),
    cfg.ListOpt(
        "gateway_chassis",
        default=[],
        help="The system ids of the chassis that are on the external segments.",
    ),
    cfg.DictOpt(
        "physical_networks",
        default={},
        help=(
            "The name in ovn-bridge-mappings of each segment's network, as "
            "SEGMENT:NETWORK pairs. A segment goes by name or id. One that is not "
            "here is on physnet1."
        ),
    ),
    cfg.IntOpt(
        "mtu", default=1442, min=1280, help="The largest packet that fits in a tunnel."
    ),
    cfg.BoolOpt(
        "stateless_floating_addresses",
        default=True,
        help=(
            "Translate floating addresses without tracking connections, so that "
            "running flows follow each change. OVN then cannot translate ICMP errors "
            "for them. If false it can, but a flow keeps its first translation."
        ),
    ),
    cfg.FloatOpt(
        "catch_up_timeout",
        default=10,
        min=0.1,
        help=(
            "Seconds for which an audit waits for ovn-northd and every chassis to "
            "put the northbound database in force. A change of source NAT waits as "
            "long for ovn-northd."
        ),
    ),
    cfg.IntOpt(
        "log_denials",
        default=0,
        min=0,
        max=100_000,
        help=(
            "How many denied packets each chassis may log in a second, for each group "
            "and direction. `gbp-lite flows --ovn-log` reads that log. 0: none."
        ),
    ),
    cfg.StrOpt(
        "owner",
        default="gbp_lite",
        regex=r"[a-z][a-z0-9_]{0,30}\Z",
        help=(
            "The word that marks the rows which gbp_lite makes. Give each database "
            "that shares one OVN its own, and never change it."
        ),
    ),
]


def register(conf: cfg.ConfigOpts) -> None:
    """Make ``conf.ovn_mapping`` readable. Calling it again does no harm."""
    conf.register_opts(OPTIONS, group=SECTION)


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The ``[ovn_mapping]`` section, for oslo-config-generator."""
    return [(SECTION, OPTIONS)]
