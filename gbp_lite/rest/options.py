"""The API's options."""

from oslo_config import cfg

_API = [
    cfg.HostAddressOpt("host", default="127.0.0.1", help="Where `serve` listens."),
    cfg.PortOpt(
        "port", default=9696, help="Where `serve` listens. 0 takes a free port."
    ),
    cfg.IntOpt(
        "workers",
        default=2,
        min=1,
        help="Processes of `serve`. Each runs 8 requests at once.",
    ),
    cfg.StrOpt("tls_cert_file", help="With tls_key_file, makes `serve` speak HTTPS."),
    cfg.StrOpt("tls_key_file", help="The key of tls_cert_file."),
    cfg.URIOpt(
        "public_url",
        schemes=["http", "https"],
        help=(
            "The API's root as clients reach it through a proxy. Unset: from each "
            "request."
        ),
    ),
    cfg.StrOpt(
        "auth_strategy",
        default="local",
        choices=[
            ("local", "Passwords from users_file."),
            ("keystone", "Tokens checked as [keystone_authtoken] says."),
            ("noauth", "Everybody on loopback is an admin, and nobody else is served."),
        ],
        help="How callers prove who they are.",
    ),
    cfg.StrOpt(
        "users_file",
        default="gbp-lite-users.json",
        help="The local users, and the key that signs their tokens.",
    ),
    cfg.IntOpt(
        "token_seconds",
        default=3600,
        min=1,
        max=10**8,
        help="How long a local token lasts.",
    ),
    cfg.IntOpt(
        "max_body_bytes", default=1 << 20, min=1024, help="The largest request body."
    ),
    cfg.IntOpt(
        "max_page_size",
        default=1000,
        min=1,
        max=10**6,
        help="Most resources in a page, or in a bulk create.",
    ),
]
_POLICY = [
    cfg.StrOpt(
        "policy_file",
        help="A YAML file of rules that replace the defaults. It is read at start.",
    )
]


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    """The API's options by section, in the form that oslo.config's tools take."""
    return [("api", _API), ("oslo_policy", list(_POLICY))]


def register(conf: cfg.ConfigOpts) -> None:
    """Adds ``[api]`` and ``[oslo_policy]`` to ``conf``. Repeating it is harmless."""
    for section, options in list_opts():
        conf.register_opts(options, group=section)
