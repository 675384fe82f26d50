"""serve and user."""

import argparse
import contextlib
import getpass
import os
import pathlib
import secrets
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator

from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.cli import output, session
from gbp_lite.core import option_checks
from gbp_lite.rest import users


def serve_command(args: argparse.Namespace) -> int:
    """Serves the API until stopped. The first start makes a local admin and openrc."""
    from gbp_lite.rest import app, console, server
    from gbp_lite.web import door

    conf = session.configure(args, daemon=True)
    for name in ("host", "port"):
        try:
            if getattr(args, name) is not None:
                conf.set_override(name, getattr(args, name), "api")
        except ValueError as error:
            raise exceptions.ConfigurationError(f"--{name}: {error}") from None
    listener, url = server.listen(conf)
    with listener:
        # So that a mistake stops the start, rather than each worker in turn.
        app.Application(conf).close()
        _first_start(conf, args.openrc, conf.api.public_url or url)
        if not conf.api.tls_cert_file and not door.is_loopback(conf.api.host):
            session.warn(
                "without [api] tls_cert_file, passwords and tokens cross the network "
                "in the clear"
            )
        with _shared_metrics():
            said = f"Serving on {url}\nThe console is at {url}{console.ROOT}"
            server.Server(conf, listener, lambda: print(said, flush=True)).run()
    return 0


@contextlib.contextmanager
def _shared_metrics() -> Iterator[None]:
    """Give the workers a directory in which to add up their times."""
    owner, directory = os.getpid(), tempfile.mkdtemp(prefix="gbp-lite-metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = directory
    try:
        yield
    finally:
        # A worker that ends comes this way too.
        if os.getpid() == owner:
            del os.environ["PROMETHEUS_MULTIPROC_DIR"]
            shutil.rmtree(directory, ignore_errors=True)


def _first_start(conf: cfg.ConfigOpts, openrc: str | None, url: str) -> None:
    file, path = users.UsersFile(conf.api.users_file), pathlib.Path(openrc or "openrc")
    auth_url = f"{url.rstrip('/')}/v3"
    if conf.api.auth_strategy == "local" and not file.path.exists():
        _make_admin(file, path, auth_url)
    elif path.is_file() and auth_url not in path.read_text(errors="replace"):
        session.warn(
            f"{path} does not lead to this server; set its OS_AUTH_URL to {auth_url}"
        )
    elif openrc and not path.exists():
        raise exceptions.ConfigurationError(
            "--openrc is written only when the first local user is made; "
            f"{file.path} is there, or auth_strategy is not local"
        )


def _make_admin(file: users.UsersFile, path: pathlib.Path, auth_url: str) -> None:
    """Add the first user, and write their login to ``path``."""
    if path.exists():
        raise exceptions.ConfigurationError(
            f"{path} exists; move it away, or choose another with --openrc"
        )
    password = secrets.token_urlsafe(24)
    variables = {
        "AUTH_URL": auth_url,
        "USERNAME": "admin",
        "PASSWORD": password,
        "PROJECT_NAME": "default",
        "USER_DOMAIN_NAME": "Default",
        "PROJECT_DOMAIN_NAME": "Default",
    }
    users.write_private(
        path,
        "".join(
            f"export OS_{name}={shlex.quote(value)}\n"
            for name, value in variables.items()
        ),
    )
    try:
        file.add("admin", password, "default", "admin")
    except BaseException:
        path.unlink()
        raise
    print(
        f"Made the user admin. To be that user: . {shlex.quote(str(path.absolute()))}"
    )


def _users(args: argparse.Namespace) -> users.UsersFile:
    conf = session.configure(args)
    option_checks.check_names(conf)
    return users.UsersFile(conf.api.users_file)


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass("Password: ")
    if password != getpass.getpass("Again: "):
        raise exceptions.BadRequest("the two passwords differ")
    return password


def add_command(args: argparse.Namespace) -> int:
    """Adds a local user, with a password from the terminal or standard input."""
    _users(args).add(args.name, _password(), args.project, args.role)
    output.paragraph(f"Added {args.name} to project {args.project} as {args.role}.")
    return 0


def remove_command(args: argparse.Namespace) -> int:
    """Removes a local user, whose tokens stop working at once."""
    _users(args).remove(args.name)
    output.paragraph(f"Removed {args.name}.")
    return 0


def list_command(args: argparse.Namespace) -> int:
    """Lists the name, project and role of each local user."""
    columns = ("name", "project", "role")
    found = [
        {name: getattr(user, name) for name in columns}
        for user in _users(args).read().users.values()
    ]
    if args.format == "json":
        output.print_json(found)
    else:
        output.table(columns, [list(user.values()) for user in found])
    return 0
