"""What commands share: options, logging, the plugin and the project."""

import argparse
import contextlib
import getpass
import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence

from oslo_config import cfg
from oslo_log import log

from gbp_lite import RequestContext, exceptions
from gbp_lite.agent import options as agent_options
from gbp_lite.core import config, option_checks
from gbp_lite.model.text import counted, printable
from gbp_lite.plugin import DriverStatus, InternalPlugin
from gbp_lite.rest import options as rest_options

_PROGRESS_SECONDS = 5
_REFUSAL = re.compile(r"(?P<resource>.+?): (?P<cause>driver '.+)")


def configure(args: argparse.Namespace, *, daemon: bool = False) -> cfg.ConfigOpts:
    """Loads the options and sets up logging, which is quieter unless ``daemon``."""
    conf = config.load(
        config.find_files(args.config_file, args.config_dir), log.register_options
    )
    agent_options.register(conf)
    rest_options.register(conf)
    option_checks.check_values(conf)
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
    # These two would debug each netlink message.
    levels = [*log.get_default_log_levels(), "asyncio=INFO", "pyroute2=INFO"]
    conf.set_default("default_log_levels", levels)
    excepthook = sys.excepthook
    try:
        log.setup(conf, "gbp-lite")
    except (log.LogConfigError, OSError, RuntimeError, ValueError, TypeError) as error:
        raise exceptions.ConfigurationError(f"cannot set up logging: {error}") from None
    if not daemon:
        sys.excepthook = excepthook
    # A short command says on the terminal what these would only repeat.
    quiet = not (daemon or elsewhere or conf.debug)
    for name in ("gbp_lite.core", "gbp_lite.agent", "alembic", "oslo_db"):
        logging.getLogger(name).setLevel(logging.CRITICAL if quiet else logging.NOTSET)
    return conf


def opened(
    args: argparse.Namespace, *, daemon: bool = False
) -> contextlib.closing[InternalPlugin]:
    """The plugin, on a database that must exist."""
    conf = configure(args, daemon=daemon)
    return contextlib.closing(InternalPlugin(conf, create=False))


@contextlib.contextmanager
def in_project(
    args: argparse.Namespace,
) -> Iterator[tuple[InternalPlugin, RequestContext]]:
    """The plugin, and a context in ``--project`` or else in the only one."""
    with opened(args) as plugin:
        yield plugin, request(plugin.project(args.project))


def request(project_id: str | None = None) -> RequestContext:
    """Whoever can open the database can do anything to it, so is admin."""
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        user = str(os.getuid())
    return RequestContext(project_id=project_id, user_name=user, is_admin=True)


def stop_signal() -> threading.Event:
    """An event that SIGTERM and Ctrl-C set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def warn(message: object) -> None:
    """Prints a line on standard error, after flushing standard output."""
    sys.stdout.flush()
    print(printable(f"gbp-lite: {message}"), file=sys.stderr)


class Progress:
    """Says every few seconds which drivers a command is waiting for."""

    def __init__(self) -> None:
        self._began = self._said_at = time.monotonic()

    def __call__(self, pending: Sequence[DriverStatus]) -> None:
        now = time.monotonic()
        if now - self._said_at < _PROGRESS_SECONDS:
            return
        self._said_at = now
        for status in pending:
            warn(
                f"waiting for driver {status.driver!r} ({now - self._began:.0f} s): "
                f"{counted(status.untried, 'change')} to go"
            )


def await_backends(
    plugin: InternalPlugin, context: RequestContext, *, wait: bool = False
) -> int:
    """Warn of what they have not put in force, and return the exit status."""
    status = report(plugin.unenforced(context, Progress(), wait=wait))
    _warn_of_drift(plugin)
    return status


def _warn_of_drift(plugin: InternalPlugin) -> None:
    for backend in plugin.status()["backends"]:
        is_driver = backend["host"] is None
        # With nothing left to take, its errors are those of its last full check.
        if is_driver and backend["errors"] and not backend["backlog"]:
            warn(
                f"warning: the last full check of driver {backend['name']!r} found a "
                "problem that has not been repaired; see `gbp-lite status`"
            )


def report(problems: Sequence[str]) -> int:
    """Warn of each problem, and return the exit status that follows."""
    for problem in _merged(problems):
        warn(problem)
    return 1 if problems else 0


def _merged(problems: Sequence[str]) -> Iterator[str]:
    """One line for all the resources that a driver turned down for the same cause."""
    resources: dict[str, list[str]] = {}
    for problem in problems:
        if refusal := _REFUSAL.fullmatch(problem):
            resources.setdefault(refusal["cause"], []).append(refusal["resource"])
        else:
            resources[problem] = []
    for cause, named in resources.items():
        distinct = list(dict.fromkeys(named))
        if len(distinct) > 1:
            # The plugin tells of the first few only.
            yield f"{distinct[0]} and at least {len(distinct) - 1} more: {cause}"
        else:
            yield ": ".join([*distinct, cause])
