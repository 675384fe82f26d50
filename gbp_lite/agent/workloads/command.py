"""Runs a command in a network namespace that ends with it."""

import contextlib
import ctypes
import os
import pathlib
import pwd
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

from gbp_lite.agent import system
from gbp_lite.agent.kernel import sysctls

PROGRAMS = ("ip", "unshare", "mount", "setpriv")

_CLONE_NEWNET = 0x40000000
# nscd and systemd-resolved would answer through their sockets, from the host's side.
_SET_UP = """set -e
for name in resolv.conf nsswitch.conf; do
    if [ -e "$2/$name" ]; then "$1" --bind "$2/$name" "/etc/$name"; fi
done
if [ -d /run/nscd ]; then "$1" -t tmpfs none /run/nscd; fi
shift 2
exec "$@"
"""
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP)
# A terminal sends these to the command itself.
_LEFT_TO_IT = (signal.SIGINT, signal.SIGQUIT)


@contextlib.contextmanager
def namespace() -> Iterator[pathlib.Path]:
    """A new one. It has no name, so not even a crash can leave it behind."""
    with system.inside(system.CURRENT_NAMESPACE):
        # Python has os.unshare only from 3.12.
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
            cause = os.strerror(ctypes.get_errno())
            raise system.HostError(f"cannot make a network namespace: {cause}")
        descriptor = os.open(system.CURRENT_NAMESPACE, os.O_RDONLY)
    try:
        yield pathlib.Path(f"/proc/{os.getpid()}/fd/{descriptor}")
    finally:
        os.close(descriptor)


def run(argv: Sequence[str], inside: pathlib.Path, name_server: str) -> int:
    """Run it as the user who called sudo, if any did. Returns a shell's status."""
    become, environment = _caller()
    with tempfile.TemporaryDirectory(prefix="gbp-lite-") as directory:
        _write_name_service(pathlib.Path(directory), name_server)
        unshare = [system.path_of("unshare"), "--mount", "--propagation", "slave"]
        set_up = ["sh", "-c", _SET_UP, "gbp-lite", system.path_of("mount"), directory]
        with system.inside(inside):
            # As in a container, low ports and ping need no privileges.
            with contextlib.suppress(OSError):
                sysctls.write("ipv4/ip_unprivileged_port_start", "0")
                sysctls.write("ipv4/ping_group_range", "0 2147483647")
            process = subprocess.Popen(
                [*unshare, *set_up, *become, *argv], env=environment
            )
        status = _wait(process)
    return 128 - status if status < 0 else status


def _write_name_service(directory: pathlib.Path, name_server: str) -> None:
    system.write_file(directory / "resolv.conf", f"nameserver {name_server}\n")
    if switch := system.read_file(pathlib.Path("/etc/nsswitch.conf")):
        lines = [line for line in switch.splitlines() if not line.startswith("hosts")]
        text = "\n".join([*lines, "hosts: files dns", ""])
        system.write_file(directory / "nsswitch.conf", text)


def _caller() -> tuple[list[str], dict[str, str]]:
    """The command that becomes that user, and their environment."""
    environment = dict(os.environ)
    user, group = environment.get("SUDO_UID", ""), environment.get("SUDO_GID", "")
    if not user:
        return [], environment
    groups = "--clear-groups"
    with contextlib.suppress(KeyError, ValueError):
        entry = pwd.getpwuid(int(user))
        environment |= {
            "HOME": entry.pw_dir,
            "USER": entry.pw_name,
            "LOGNAME": entry.pw_name,
        }
        group, groups = group or str(entry.pw_gid), "--init-groups"
    ids = [f"--reuid={user}", f"--regid={group or user}", groups]
    return [system.path_of("setpriv"), *ids, "--"], environment


def _wait(process: subprocess.Popen[bytes]) -> int:
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in _LEFT_TO_IT}
    for number in _PASSED_ON:
        handlers[number] = signal.signal(
            number, lambda sent, _: process.send_signal(sent)
        )
    try:
        return process.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
