"""One dnsmasq process and its files. It outlives the agent that started it."""

import contextlib
import os
import pathlib
import shutil
import signal
import time
from collections.abc import Mapping

from gbp_lite.agent import dnsmasq_files, system
from gbp_lite.model import values

BRIDGE = pathlib.Path(__file__).with_name("lease-bridge")

_STOP_SECONDS = 5


def _command_line(pid: str) -> list[bytes]:
    try:
        return pathlib.Path("/proc", pid, "cmdline").read_bytes().split(b"\0")
    except OSError:
        return []


class Dnsmasq:
    """The process that runs on ``directory``, whichever agent started it."""

    def __init__(self, directory: pathlib.Path) -> None:
        self.directory = directory
        self._spool = directory / "spool"
        self._argument = f"--conf-file={directory}/conf"

    def _is_ours(self, pid: str) -> bool:
        return pid.isdigit() and os.fsencode(self._argument) in _command_line(pid)

    def pid(self) -> int | None:
        """None unless it runs. A pid file alone may name some other process."""
        pid = system.read_file(self.directory / "pid").strip()
        return int(pid) if self._is_ours(pid) else None

    def settings(self, own: list[str]) -> str:
        """The text of its configuration: ``own``, then where its files are."""
        places = {
            "pid-file": self.directory / "pid",
            "dhcp-hostsfile": self.directory / "hosts",
            "dhcp-optsfile": self.directory / "options",
            "addn-hosts": self.directory / "names",
            "servers-file": self.directory / "servers",
            "dhcp-script": BRIDGE,
        }
        return dnsmasq_files.lines(
            [*own, *(f'{key}="{path}"' for key, path in places.items())]
        )

    def runs_with(self, settings: str) -> bool:
        """Whether it is running, and was started with exactly these settings."""
        return (
            system.read_file(self.directory / "conf") == settings
            and self.pid() is not None
        )

    def update(self, files: Mapping[str, str]) -> bool:
        """Write what a SIGHUP makes it read, and send one if anything differs."""
        self.directory.mkdir(parents=True, exist_ok=True)
        # Survives an agent that dies between the writing and the signal.
        unread = self.directory / "unread"
        for name, text in files.items():
            path = self.directory / name
            if not path.exists() or system.read_file(path) != text:
                unread.touch()
                system.write_file(path, text)
        if not unread.exists():
            return False
        if pid := self.pid():
            os.kill(pid, signal.SIGHUP)
        unread.unlink()
        return True

    def start(
        self, settings: str, leased: Mapping[str, str], lease_seconds: int
    ) -> None:
        """Call it in the router's namespace. ``leased`` has each address's MAC."""
        system.write_file(self.directory / "conf", settings)
        system.write_file(
            self.directory / "leased",
            dnsmasq_files.lines(f"{mac} {address}" for address, mac in leased.items()),
        )
        fresh = self.directory / "spool.new"
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        for address, mac in leased.items():
            (fresh / address).write_text(f"{mac}\n")
        # Swapped whole: half a spool would read as released leases.
        with contextlib.suppress(FileNotFoundError):
            self._spool.rename(fresh.with_suffix(".old"))
        fresh.rename(self._spool)
        shutil.rmtree(fresh.with_suffix(".old"), ignore_errors=True)
        # In a user namespace there is no other user to become.
        user = ["--user=root", "--group="] if system.in_user_namespace() else []
        environment = {
            "PATH": os.defpath,
            "GBP_DIR": str(self.directory),
            "GBP_LEASE_TIME": str(lease_seconds),
        }
        system.run("dnsmasq", self._argument, *user, environment=environment)

    def stop(self) -> None:
        """End every process that runs on our files, even without a pid file."""
        if not (self.directory / "conf").exists():
            return
        for number in (signal.SIGTERM, signal.SIGKILL):
            pids = [pid for pid in os.listdir("/proc") if self._is_ours(pid)]
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), number)
            deadline = time.monotonic() + _STOP_SECONDS
            while any(map(self._is_ours, pids)) and time.monotonic() < deadline:
                time.sleep(0.005)
            if not any(map(self._is_ours, pids)):
                return

    def remove(self) -> None:
        """Stop it and delete its directory, which must exist."""
        self.stop()
        shutil.rmtree(self.directory)

    def has_news(self) -> bool:
        """Whether the lease script has reported since ``leases`` was last called."""
        return (self.directory / "news").exists()

    def leases(self) -> dict[str, str] | None:
        """The MAC of each address that it has leased. None if it has never run."""
        (self.directory / "news").unlink(missing_ok=True)
        if not self._spool.exists():
            return None
        found = {}
        for entry in self._spool.iterdir():
            with contextlib.suppress(ValueError):
                found[values.ADDRESS.parse(entry.name)] = values.MAC.parse(
                    system.read_file(entry)
                )
        return found
