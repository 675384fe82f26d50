"""Runs a command where all that it makes ends with it."""

import os
import subprocess
from collections.abc import Sequence

from gbp_lite.agent import system

_MARK = "GBP_LITE_SANDBOX"
# setpriv ends the sandbox if we are killed, and --kill-child all that is in it.
_UNSHARE = ("--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")
_SET_UP = """set -e
"$1" -t tmpfs -o mode=755 lab /run
"$2" link set dev lo up
shift 2
exec "$@"
"""


def is_inside() -> bool:
    """True only for the process that ``command`` started, and not its children."""
    return os.getpid() == 1 and _MARK in os.environ


def command(argv: Sequence[str]) -> list[str]:
    """``argv``, wrapped to run as process 1 with its own network and ``/run``."""
    system.require_programs(["setpriv", "unshare", "mount", "ip"])
    start = [
        system.path_of("setpriv"),
        "--pdeathsig",
        "KILL",
        system.path_of("unshare"),
        *_UNSHARE,
    ]
    rest = [
        "env",
        f"{_MARK}=1",
        "sh",
        "-c",
        _SET_UP,
        "sh",
        system.path_of("mount"),
        system.path_of("ip"),
    ]
    complaint = ""
    for user in ([], ["--user", "--map-root-user"]):
        tried = subprocess.run(
            [*start, *user, *rest, "true"], capture_output=True, text=True
        )
        if tried.returncode == 0:
            return [*start, *user, *rest, *argv]
        complaint = tried.stderr.strip()
    raise system.HostError(
        f"cannot make private namespaces ({complaint}); run it as root, "
        "or allow unprivileged user namespaces"
    )
