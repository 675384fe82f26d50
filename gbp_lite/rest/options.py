"""The API's options."""

from oslo_config import cfg

_API = [
    cfg.HostAddressOpt(
        "host", default="127.0.0.1", help="The address on which `serve` listens."
    ),
    cfg.PortOpt(
        "port",
        default=9696,
        help="The port on which `serve` listens. 0: any that is free.",
    ),
    cfg.IntOpt(
        "workers",
        default=2,
        min=1,
        help="How many processes `serve` starts. Each runs 8 requests at once.",
    ),
    cfg.StrOpt(
        "tls_cert_file",
        help="A certificate file. With this and tls_key_file, `serve` speaks HTTPS.",
    ),
    cfg.StrOpt("tls_key_file", help="The file with the private key of tls_cert_file."),
    cfg.URIOpt(
        "public_url",
        schemes=["http", "https"],
        help=(
            "The URL of the API's root, as clients reach it through a proxy. Unset: it "
            "is taken from each request."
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
        help="The file with the local users, and the key that signs their tokens.",
    ),
    cfg.IntOpt(
        "token_seconds",
        default=3600,
        min=1,
        max=10**8,
        help="Seconds for which a local user's token is valid.",
    ),
    cfg.IntOpt(
        "max_body_bytes",
        default=1 << 20,
        min=1024,
        help="The largest request body that is accepted, in bytes.",
    ),
    cfg.IntOpt(
        "max_page_size",
        default=1000,
        min=1,
        max=10**6,
        help="The most resources in one page of a list, or in one bulk create.",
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
