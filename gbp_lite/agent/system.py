"""Runs the host's programs, inside network namespaces or not."""

import contextlib
import functools
import pathlib
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pyroute2 import netns

from gbp_lite import exceptions

NAMESPACES = pathlib.Path("/run/netns")
CURRENT_NAMESPACE = pathlib.Path("/proc/thread-self/ns/net")

_PACKAGES = {
    "ip": "iproute2",
    "tc": "iproute2",
    "nft": "nftables",
    "dnsmasq": "dnsmasq-base",
    "unshare": "util-linux",
    "setpriv": "util-linux",
    "mount": "mount",
    "busybox": "busybox",
    "ethtool": "ethtool",
    **dict.fromkeys(
        ("ovs-vsctl", "ovs-vswitchd", "ovsdb-server", "ovsdb-tool"),
        "openvswitch-switch",
    ),
    **dict.fromkeys(("ovn-nbctl", "ovn-northd"), "ovn-central"),
    "ovn-controller": "ovn-host",
}
AGENT_PROGRAMS = ("ip", "nft", "dnsmasq")

_CAPABILITIES = {"CAP_NET_ADMIN": 12, "CAP_SYS_ADMIN": 21}
_LONGEST_RUN_SECONDS = 60


class HostError(exceptions.GroupPolicyError):
    """The host lacks something, or has refused a change."""


@functools.cache
def _find(program: str) -> str | None:
    return shutil.which(program) or shutil.which(program, path="/usr/sbin:/sbin")


def has_program(program: str) -> bool:
    """Whether it was installed when it was first looked for."""
    return _find(program) is not None


def require_programs(programs: Iterable[str]) -> None:
    """Raise ``HostError``, naming the packages to install, if any is missing."""
    if missing := [program for program in programs if not _find(program)]:
        packages = " ".join(dict.fromkeys(_PACKAGES[program] for program in missing))
        raise HostError(
            f"{', '.join(missing)} not found; on Debian, apt-get install {packages}"
        )


def require_privileges() -> None:
    """Raise ``HostError`` unless this process has CAP_NET_ADMIN and CAP_SYS_ADMIN."""
    try:
        status = pathlib.Path("/proc/self/status").read_text()
    except OSError:
        raise HostError("this needs Linux") from None
    _, _, after_label = status.partition("CapEff:")
    effective = int(after_label.split()[0], 16)
    if missing := [
        name for name, bit in _CAPABILITIES.items() if not effective >> bit & 1
    ]:
        raise HostError(
            f"this needs {' and '.join(missing)}, so run it as root; "
            "`gbp-lite lab` works without"
        )


def in_user_namespace() -> bool:
    """Whether user ids are mapped, so that root here may not be the host's root."""
    uid_map = pathlib.Path("/proc/self/uid_map").read_text()
    return uid_map.split() != ["0", "0", "4294967295"]


def path_of(program: str) -> str:
    """Looks on PATH and then in the sbin directories. ``HostError`` if in neither."""
    require_programs([program])
    return str(_find(program))


def run(
    program: str,
    *arguments: str,
    text: str = "",
    ok: Sequence[int] = (0,),
    environment: Mapping[str, str] | None = None,
) -> str:
    """Give a program ``text`` as its input, and return its output.

    Raises ``HostError`` if it is missing, takes too long, or exits with a status
    that is not in ``ok``.
    """
    try:
        done = subprocess.run(
            [path_of(program), *arguments],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_LONGEST_RUN_SECONDS,
            env=environment,
        )
    except subprocess.TimeoutExpired:
        raise HostError(
            f"{program} did not finish in {_LONGEST_RUN_SECONDS} s"
        ) from None
    if done.returncode not in ok:
        raise HostError(f"{program}: {_complaint(done.stderr, text)}")
    return done.stdout


def _complaint(stderr: str, batch: str) -> str:
    reason, _, line = stderr.partition("Command failed -:")
    where = ""
    if line:
        line_number = int(line.split()[0])
        where = f" (in `{batch.splitlines()[line_number - 1]}`)"
    return " ".join(reason.split())[:300] + where


def batch(commands: Sequence[str], program: str = "ip") -> None:
    """Run the commands, if any, in one process. It stops and raises at an error."""
    if commands:
        run(program, "-batch", "-", text="\n".join(commands) + "\n")


@contextlib.contextmanager
def inside(namespace: pathlib.Path) -> Iterator[None]:
    """Move this thread, and what it starts or opens, into a network namespace."""
    with open(CURRENT_NAMESPACE, "rb") as home, open(namespace, "rb") as away:
        netns.setns(away.fileno())
        try:
            yield
        finally:
            netns.setns(home.fileno())


def is_namespace(path: pathlib.Path) -> bool:
    """Whether ``path`` is a network namespace that this thread can enter."""
    try:
        with inside(path):
            return True
    except OSError:
        return False


def write_file(path: pathlib.Path, text: str) -> None:
    """Whole or not at all, and readable by a dnsmasq that has dropped root."""
    draft = path.with_name(f".{path.name}")
    draft.write_text(text)
    draft.chmod(0o644)
    draft.replace(path)


def read_file(path: pathlib.Path) -> str:
    """The file's text, which is empty if there is no such file."""
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""
