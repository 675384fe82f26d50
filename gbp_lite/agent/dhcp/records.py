"""The files from which dnsmasq learns of targets and subnets while it runs."""

import collections
import os
import pathlib
import zlib
from collections.abc import Callable, Iterator

from gbp_lite.agent import desired, system
from gbp_lite.agent.dhcp import render

_NAME_FILES = 1024
_CHECKED_AT_ONCE = 100


def _put(path: pathlib.Path, text: str) -> bool:
    """Returns whether the file differed."""
    if path.exists() and system.read_file(path) == text:
        return False
    system.write_file(path, text)
    return True


class _Directory:
    """Entries by port id, in files that ``file_of`` names."""

    def __init__(self, path: pathlib.Path, file_of: Callable[[str], str]) -> None:
        self.path = path
        self._file_of = file_of
        self._files: dict[str, dict[str, str]] = collections.defaultdict(dict)
        self.is_new = not path.exists()
        path.mkdir(parents=True, exist_ok=True)
        self._dirty = set(os.listdir(path))

    def put(self, port_id: str, text: str) -> None:
        """Set an entry, or with no text drop it."""
        name = self._file_of(port_id)
        entries = self._files[name]
        if entries.pop(port_id, "") != text:
            self._dirty.add(name)
        if text:
            entries[port_id] = text
        elif not entries:
            del self._files[name]

    def flush(self) -> bool:
        """Returns whether any file differed."""
        written = [self._write(name) for name in self._dirty]
        self._dirty.clear()
        return any(written)

    def _write(self, name: str) -> bool:
        path = self.path / name
        if entries := self._files.get(name):
            return _put(path, "".join(entries[id] for id in sorted(entries)))
        was_there = path.exists()
        path.unlink(missing_ok=True)
        return was_there

    def check(self) -> Iterator[bool]:
        """Mend a few files at each step, which says whether any differed."""
        names = sorted({*self._files, *os.listdir(self.path)})
        for start in range(0, len(names), _CHECKED_AT_ONCE):
            some = names[start : start + _CHECKED_AT_ONCE]
            written = [self._write(name) for name in some]
            yield any(written)


class Records:
    """Reloading takes dnsmasq a time that grows with the square of its DHCP hosts.

    So in a large router it watches their directories, and reads just the file that
    is new. That takes one of a user's few inotify instances, and so a small router
    has one file in each directory, which a signal reloads.
    """

    def __init__(
        self, router: desired.Router, directory: pathlib.Path, *, is_watched: bool
    ) -> None:
        self.is_watched = is_watched
        #: Whether dnsmasq must be told to read the files again.
        self.needs_reload = False
        self._router = router
        self._directory = directory
        self._hosts = _Directory(directory / "hosts", self._hosts_file)
        self._names = _Directory(directory / "names", self._names_file)
        #: Whether the directories had to be made, so that no dnsmasq is watching them.
        self.are_new = self._hosts.is_new or self._names.is_new
        self._clients: dict[str, render.Client] = {}
        self._host_names: dict[str, str] = {}
        # The MACs and addresses of deleted hosts, which dnsmasq keeps until a reload.
        self._withdrawn: set[str] = set()

    def _hosts_file(self, port_id: str) -> str:
        return port_id if self.is_watched else "all"

    def _names_file(self, port_id: str) -> str:
        number = zlib.crc32(port_id.encode()) % _NAME_FILES
        return str(number) if self.is_watched else "all"

    def name_settings(self) -> list[str]:
        """What tells a dnsmasq where the names are."""
        key = "hostsdir" if self.is_watched else "addn-hosts"
        return [
            f'{key}="{self._names.path}"',
            f'servers-file="{self._directory / "servers"}"',
        ]

    def dhcp_settings(self) -> list[str]:
        """What tells a dnsmasq where its DHCP hosts and options are."""
        key = "dhcp-hostsdir" if self.is_watched else "dhcp-hostsfile"
        return [
            f'{key}="{self._hosts.path}"',
            f'dhcp-optsfile="{self._directory / "options"}"',
        ]

    def note(self, port_id: str, *, is_plugged: bool) -> None:
        """Learn of a port's change. It is a DHCP host from when it is first plugged."""
        port = self._router.ports.get(port_id)
        self._note_names(port_id, port)
        self._note_host(port_id, port, is_plugged)

    def _note_names(self, port_id: str, port: desired.Port | None) -> None:
        self._host_names.pop(port_id, None)
        names = ""
        if port and (name := render.host_name(port.target.name)):
            self._host_names[port_id] = name
            names = render.names(name, port.target)
        self._names.put(port_id, names)

    def _note_host(
        self, port_id: str, port: desired.Port | None, is_plugged: bool
    ) -> None:
        before = self._clients.pop(port_id, None)
        client = render.Client.of(port) if is_plugged or before else None
        if client:
            self._clients[port_id] = client
        if before and not port:
            self._withdrawn.update((before.mac, before.address))
        elif before:
            self.needs_reload |= client != before
        elif client:
            self.needs_reload |= bool(self._withdrawn & {client.mac, client.address})
        self._hosts.put(port_id, client.line if client else "")

    def flush(self, *, with_subnets: bool) -> bool:
        """Write the targets' files, and maybe the rest. Says if theirs differed."""
        differed = self._hosts.flush() | self._names.flush()
        is_behind = differed and not self.is_watched
        self.needs_reload |= is_behind
        if with_subnets:
            self._write_options()
        if with_subnets or is_behind:
            self._write_servers()
        return differed

    def reloaded(self) -> None:
        """Say that dnsmasq has been told to read everything again."""
        self.needs_reload = False
        self._withdrawn.clear()

    def _write_options(self) -> None:
        self.needs_reload |= _put(
            self._directory / "options", render.options(self._router)
        )

    def _write_servers(self) -> None:
        forwards = any(self._router.resolvers.values())
        labels = sorted(set(self._host_names.values())) if forwards else []
        text = render.kept_from_name_servers(labels)
        self.needs_reload |= _put(self._directory / "servers", text)

    def check(self) -> Iterator[None]:
        """Mend the files, a few at each step, and catch up on what was put off."""
        for directory in (self._hosts, self._names):
            for differed in directory.check():
                self.needs_reload |= differed
                yield
        self._write_options()
        self._write_servers()
        # The flush that follows does the reloading.
        yield
