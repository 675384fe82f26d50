"""The files through which dnsmasq's lease script and the agent talk."""

import contextlib
import os
import pathlib
import shutil
from collections.abc import Iterable, Mapping

from gbp_lite.agent import system
from gbp_lite.agent.dhcp import render
from gbp_lite.model import values

# It stays at this path, which running dnsmasqs know.
BRIDGE = pathlib.Path(__file__).parent.with_name("lease-bridge")

# All that a pipe holds, so that no line is cut in two.
_NEWS_BYTES = 1 << 20


def leases(directory: pathlib.Path) -> dict[str, str] | None:
    """The MAC of each address that the dnsmasq there has leased. None if none ran."""
    if not (directory / "spool").exists():
        return None
    holders = _holders(directory, os.listdir(directory / "spool"))
    return {address: mac for address, mac in holders.items() if mac}


def _holders(directory: pathlib.Path, names: Iterable[str]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for name in names:
        with contextlib.suppress(ValueError):
            address = values.ADDRESS.parse(name)
            found[address] = None
            found[address] = values.MAC.parse(
                system.read_file(directory / "spool" / address)
            )
    return found


class Spool:
    """Make it before calling ``leases``, so that no report falls in between."""

    def __init__(self, directory: pathlib.Path) -> None:
        self.directory = directory
        pipe = directory / "news"
        directory.mkdir(parents=True, exist_ok=True)
        if not pipe.is_fifo():
            pipe.unlink(missing_ok=True)
            os.mkfifo(pipe, 0o600)
        # For writing too, or each script that ends would read as the end of file.
        self._pipe = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)

    def fileno(self) -> int:
        """Readable while there is news."""
        return self._pipe

    def close(self) -> None:
        """Stop listening. The script goes on keeping the spool."""
        os.close(self._pipe)

    def check(self) -> None:
        """Raise ``HostError`` if the script can no longer reach us."""
        if not (self.directory / "news").is_fifo():
            raise system.HostError(
                f"somebody else has deleted files in {self.directory}"
            )

    def news(self) -> dict[str, str | None]:
        """Who has each address now, of those reported since the last call."""
        try:
            reported = os.read(self._pipe, _NEWS_BYTES)
        except BlockingIOError:
            return {}
        return _holders(self.directory, set(reported.decode(errors="replace").split()))

    def prepare(self, leased: Mapping[str, str], lease_seconds: int) -> dict[str, str]:
        """Set the leases for a dnsmasq to start with. Returns its environment."""
        system.write_file(
            self.directory / "leased",
            render.lines(f"{mac} {address}" for address, mac in leased.items()),
        )
        spool, fresh = self.directory / "spool", self.directory / "spool.new"
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        for address, mac in leased.items():
            (fresh / address).write_text(f"{mac}\n")
        # Swapped whole: half a spool would read as released leases.
        with contextlib.suppress(FileNotFoundError):
            spool.rename(fresh.with_suffix(".old"))
        fresh.rename(spool)
        shutil.rmtree(fresh.with_suffix(".old"), ignore_errors=True)
        return {"GBP_DIR": str(self.directory), "GBP_LEASE_TIME": str(lease_seconds)}
