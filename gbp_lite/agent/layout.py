"""What the agent calls the things that it makes, and where it keeps its files."""

import contextlib
import fcntl
import hashlib
import os
import pathlib
from collections.abc import Iterator

from gbp_lite.agent import system

# Inside a router's namespace, and on the host.
BRIDGE, PORT, UPLINK = "b", "p", "x"
HOST_UPLINK, HOST_PORT, TAP, NAT_BRIDGE = "gbx", "gbv", "gbt", "gbn"
#: What a container's ``owner`` begins with.
DOCKER, PODMAN, CNI, RUN = "docker", "podman", "cni", "run"
#: The directory, among a router's files, of its forwarder for ``domains``.
FORWARDER = "forwarder"
#: A packet's marks on its way in: the bridge table has found it honest, and the
#: inet table has seen it too. Without the second it is not routed.
GUARDED, ADMITTED = 1, 2
#: The mark of a connection whose last packet was denied.
DENIED = 0xFFFFFFFF
#: The mark of a packet that passes only in audit mode.
AUDITED = 0xFFFFFFFE


def link(prefix: str, port_id: str) -> str:
    """Built from an id, so no user's text reaches a command or a ruleset."""
    return prefix + port_id.replace("-", "")[:12]


def nat_mac(segment_id: str) -> str:
    """That of the bridge that the agent makes for a segment."""
    return "02:" + bytes.fromhex(segment_id.replace("-", "")[:10]).hex(":")


class Layout:
    """The paths and namespace names that follow from one state directory."""

    def __init__(self, state_dir: str) -> None:
        self.directory = pathlib.Path(state_dir).resolve()
        # Marks what is ours, even beside another agent with another database.
        self.mark = "gbp-" + hashlib.sha256(bytes(self.directory)).hexdigest()[:6]
        self.lock = self.directory / "lock"
        self.routers = self.directory / "routers"

    def namespace(self, l3_policy_id: str) -> pathlib.Path:
        """The path of an L3 policy's network namespace, which may not exist yet."""
        return system.NAMESPACES / f"{self.mark}-{l3_policy_id}"

    def files(self, l3_policy_id: str) -> pathlib.Path:
        """The directory for a router's ruleset receipt and its dnsmasq's files."""
        return self.routers / l3_policy_id

    def present(self) -> set[str]:
        """The L3 policies of which anything is on this host."""
        names = [path.name for path in system.NAMESPACES.glob(f"{self.mark}-*")]
        with_namespace = {name.removeprefix(f"{self.mark}-") for name in names}
        return with_namespace | set(os.listdir(self.routers))

    def has_twin(self, l3_policy_id: str) -> bool:
        """Whether an agent with another state directory has made this router."""
        found = system.NAMESPACES.glob(f"gbp-*-{l3_policy_id}")
        return any(path != self.namespace(l3_policy_id) for path in found)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Make the directories and hold the lock. ``HostError`` if it is taken."""
        self.routers.mkdir(parents=True, exist_ok=True)
        with open(self.lock, "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise system.HostError(
                    f"another agent is already running on {self.directory}"
                ) from None
            yield

    def is_locked(self) -> bool:
        """Whether an agent is running on this directory."""
        try:
            with open(self.lock) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False
