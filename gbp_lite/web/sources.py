"""What a console shows: a database, or policy files that it follows."""

import contextlib
import dataclasses
import os
import pathlib
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from oslo_config import cfg

from gbp_lite import RequestContext, exceptions
from gbp_lite.plugin import InternalPlugin, Mistakes, Report


@dataclasses.dataclass(frozen=True)
class Files:
    """Policy files, as of their last edit."""

    paths: Sequence[str]
    project_id: str
    #: What ``check`` finds in the version that is shown.
    report: Report
    #: Differs after each edit.
    version: int
    #: Why the latest version cannot be shown, so that an earlier one is.
    refusals: Sequence[str] = ()


class Shown(NamedTuple):
    """A plugin to read from, and the files whose policy it holds, if any."""

    plugin: InternalPlugin
    files: Files | None = None


class Source(Protocol):
    """Asked for each request."""

    def opened(self) -> contextlib.AbstractContextManager[Shown]:
        """What to show now, which stays open for the block."""


@dataclasses.dataclass(frozen=True)
class Stored:
    """A database."""

    plugin: InternalPlugin

    def opened(self) -> contextlib.AbstractContextManager[Shown]:
        """Always the same."""
        return contextlib.nullcontext(Shown(self.plugin))


class Followed:
    """Each version of the files gets a throwaway database, and reaches no backend.

    :param project: in place of the one that the files name.
    """

    def __init__(
        self, conf: cfg.ConfigOpts, paths: Sequence[str], project: str | None
    ) -> None:
        self._conf, self._paths, self._project = conf, paths, project
        self._lock = threading.Lock()
        self._stamps = _stamps(paths)
        self._plugin, self._files = self._load()

    def _load(self) -> tuple[InternalPlugin, Files]:
        document = InternalPlugin.read(self._conf, self._paths, self._project)
        context = RequestContext(project_id=document.project, is_admin=True)
        with contextlib.ExitStack() as stack:
            plugin = InternalPlugin(self._conf, scratch=True)
            stack.callback(plugin.close)
            report = plugin.check(context, document, keep=True)
            if not report.is_storable:
                raise Mistakes(report.errors)
            stack.pop_all()
        return plugin, Files(self._paths, document.project, report, time.time_ns())

    @contextlib.contextmanager
    def opened(self) -> Iterator[Shown]:
        """The files are read again first, if they have changed."""
        with self._lock:
            if (stamps := _stamps(self._paths)) != self._stamps:
                self._stamps = stamps
                self._follow()
            yield Shown(self._plugin, self._files)

    def _follow(self) -> None:
        try:
            plugin, self._files = self._load()
        except (exceptions.GroupPolicyError, OSError) as error:
            self._files = dataclasses.replace(
                self._files, version=time.time_ns(), refusals=str(error).splitlines()
            )
        else:
            self._plugin.close()
            self._plugin = plugin

    def close(self) -> None:
        """Delete the throwaway database."""
        self._plugin.close()


def _stamps(paths: Sequence[str]) -> list[tuple[str, int, int, int]]:
    """They differ after any edit, also one that replaces a file."""
    stamps = []
    for path in map(pathlib.Path, paths):
        for file in sorted(path.glob("[!.]*")) if os.path.isdir(path) else [path]:
            with contextlib.suppress(OSError):
                stat = file.stat()
                stamps.append((str(file), stat.st_ino, stat.st_size, stat.st_ctime_ns))
    return stamps
