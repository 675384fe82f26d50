"""Real ``gbp-lite`` processes, which can be killed and frozen.

They are forked from a server that has done the imports, and so start at once.
"""

import contextlib
import itertools
import multiprocessing
import os
import pathlib
import pkgutil
import signal
import sys
from typing import NamedTuple

from gbp_lite.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        *(f"gbp_lite.cli.{name}" for name in ("files", "host", "operations")),
        "gbp_lite.drivers.ovn_mapping.synchronizer",
        "oslo_db.sqlalchemy.engines",
        "sqlalchemy.dialects.mysql",
        "sqlalchemy.dialects.postgresql",
        "sqlalchemy.dialects.sqlite",
    ]
)


class Fuse(NamedTuple):
    """A process sends itself the signal just before that call of a method."""

    signal: signal.Signals
    method: str
    call: int

    def __str__(self):
        _, method = self.method.split(":")
        return f"{self.signal.name} at call {self.call} of {method}"

    def arm(self):
        owner, _, name = self.method.rpartition(".")
        owner = pkgutil.resolve_name(owner)
        real, calls = getattr(owner, name), itertools.count(1)

        def fused(*args, **kwargs):
            if next(calls) == self.call:
                signal.raise_signal(self.signal)
            return real(*args, **kwargs)

        setattr(owner, name, fused)


def _main(argv, log, fuse):
    with open(log, "a") as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(output.fileno(), sys.stderr.fileno())
    if fuse:
        fuse.arm()
    sys.exit(main.main(argv))


def state(pid):
    """The kernel's letter for a process. One that has ended is "Z"."""
    try:
        stat = pathlib.Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return "Z"
    return stat.rpartition(")")[2].split()[0]


class Process:
    """One run of a command, whose output is added to ``log``."""

    def __init__(self, argv, log, fuse=None):
        self._process = _FORKS.Process(target=_main, args=(argv, log, fuse))
        self._process.start()

    @property
    def status(self):
        """Its exit status, or None if it has not ended."""
        return self._process.exitcode

    @property
    def is_running(self):
        """Whether it has neither ended nor been frozen."""
        return self.status is None and state(self._process.pid) != "T"

    def signal(self, number):
        if self.status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self._process.join()


class Processes:
    """All that use one configuration: a ``daemon``, and commands that write."""

    def __init__(self, config_file, directory, daemon_argv):
        self.logs = {name: directory / f"{name}.log" for name in ("daemon", "writers")}
        self.daemon = None
        self._writers = []
        self._options = ["--config-file", config_file]
        self._daemon_argv = daemon_argv
        for log in self.logs.values():
            log.touch()

    def restart_daemon(self, fuse=None):
        if self.daemon:
            self.daemon.kill()
        argv = [*self._options, *self._daemon_argv]
        self.daemon = Process(argv, self.logs["daemon"], fuse)

    def write(self, argv, fuse=None):
        self._writers.append(
            Process([*self._options, *argv], self.logs["writers"], fuse)
        )
        return self._writers[-1]

    def thaw_writers(self):
        """Returns whether all have ended. One may yet reach its fuse, and freeze."""
        for writer in self._writers:
            writer.signal(signal.SIGCONT)
        return all(writer.status is not None for writer in self._writers)

    def _all(self):
        return filter(None, [self.daemon, *self._writers])

    @contextlib.contextmanager
    def held(self):
        """None of them runs during the block, so none can mend anything."""
        running = [process for process in self._all() if process.is_running]
        for process in running:
            process.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for process in running:
                process.signal(signal.SIGCONT)

    def close(self):
        for process in self._all():
            process.kill()
