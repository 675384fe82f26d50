"""What commands share: options, logging, the service and the project."""

import argparse
import contextlib
import getpass
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator

from oslo_config import cfg
from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import options as agent_options
from gbp_lite.core import config
from gbp_lite.core.request import RequestContext
from gbp_lite.core.service import Service
from gbp_lite.db import schema
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind
from gbp_lite.model.text import counted, printable, quote, suggest
from gbp_lite.rest import options as rest_options

SCRATCH = "sqlite://"

_KIND_WORDS = {
    word.lower().replace(" ", "_"): kind
    for kind in kinds.KINDS.values()
    for word in (kind.name, kind.plural, kind.label, f"{kind.label}s")
} | dict.fromkeys(("segment", "segments"), kinds.EXTERNAL_SEGMENT)


def configure(args: argparse.Namespace, *, daemon: bool = False) -> cfg.ConfigOpts:
    conf = config.load(
        config.find_files(args.config_file, args.config_dir), log.register_options
    )
    agent_options.register(conf)
    rest_options.register(conf)
    config.check_values(conf)
    if args.debug:
        conf.set_override("debug", True)
    elsewhere = any(
        conf[name]
        for name in (
            "log_file",
            "log_dir",
            "use_syslog",
            "use_journal",
            "log_config_append",
        )
    )
    # Left to itself oslo.log would write among the command's output.
    conf.set_default("use_stderr", not elsewhere)
    excepthook = sys.excepthook
    try:
        log.setup(conf, "gbp-lite")
    except (log.LogConfigError, RuntimeError, ValueError, TypeError) as error:
        raise exceptions.ConfigurationError(f"cannot set up logging: {error}") from None
    if not daemon:
        sys.excepthook = excepthook
    # A short command says on the terminal what these would only repeat.
    quiet = not (daemon or elsewhere or conf.debug)
    for name in ("gbp_lite.core", "alembic", "oslo_db"):
        logging.getLogger(name).setLevel(logging.CRITICAL if quiet else logging.NOTSET)
    return conf


@contextlib.contextmanager
def opened(
    args: argparse.Namespace, *, create: bool = False, daemon: bool = False
) -> Iterator[Service]:
    with contextlib.closing(
        Service(configure(args, daemon=daemon), create=create)
    ) as service:
        yield service


def stored_or_scratch(conf: cfg.ConfigOpts) -> Service:
    try:
        return Service(conf, create=False)
    except schema.NoDatabase:
        return Service(conf, connection=SCRATCH)


def request(project_id: str | None = None) -> RequestContext:
    """Whoever can open the database can do anything to it, so is admin."""
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        user = str(os.getuid())
    return RequestContext(project_id=project_id, user_name=user, is_admin=True)


def project(args: argparse.Namespace, store: Store) -> str:
    if args.project and store.has_project(args.project):
        return str(args.project)
    known = store.projects()
    if args.project:
        raise exceptions.GbpResourceNotFound(
            f"no project {quote(args.project)}{suggest(args.project, known)}"
        )
    if len(known) > 1:
        shown = ", ".join(known[:8]) + (", ..." if known[8:] else "")
        raise exceptions.HTTPBadRequest(
            f"the database holds several projects ({shown}); choose one with --project"
        )
    return known[0] if known else "default"


def kind_named(word: str) -> Kind:
    """Takes singular and plural, full names and short ones."""
    key = word.lower().replace("-", "_")
    if key not in _KIND_WORDS:
        hint = suggest(key, _KIND_WORDS) or f"; there are: {', '.join(kinds.KINDS)}"
        raise exceptions.HTTPBadRequest(f"unknown kind {quote(word)}{hint}")
    return _KIND_WORDS[key]


def stop_signal() -> threading.Event:
    """An event that SIGTERM and Ctrl-C set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def warn(message: object) -> None:
    sys.stdout.flush()
    print(printable(f"gbp-lite: {message}"), file=sys.stderr)


def deliver(service: Service) -> int:
    """Wait while the backends make progress. Status 1 if one is left behind."""
    if not service.delivery.drivers:
        return 0
    behind = [one for one in service.delivery.settle() if one.backlog]
    for status in behind:
        for problem in status.problems(5):
            warn(problem)
        warn(
            f"the policy is stored, but driver {status.driver!r} has yet to take "
            f"{counted(status.backlog, 'change')}; `gbp-lite sync` tries again"
        )
    return 1 if behind else 0
