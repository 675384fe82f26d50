"""A process that serves one router. It outlives the agent that started it."""

import contextlib
import os
import pathlib
import select
import signal
import time
from collections.abc import Callable, Collection, Iterator

from gbp_lite.agent import system
from gbp_lite.backoff import BackOff

_STOP_SECONDS = 5
_HEALTHY_SECONDS = 30


def argument(directory: pathlib.Path) -> str:
    """What names its settings, and so tells it from every other process."""
    return f"--conf-file={directory}/conf"


def _runs_on(pid: str, arguments: set[bytes]) -> bool:
    try:
        command = pathlib.Path("/proc", pid, "cmdline").read_bytes()
    except OSError:
        return False
    return pid.isdigit() and not arguments.isdisjoint(command.split(b"\0"))


def stop(directories: Collection[pathlib.Path]) -> None:
    """End every daemon that runs on these directories, even without a pid file."""
    arguments = {os.fsencode(argument(directory)) for directory in directories}
    if not arguments:
        return
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.ExitStack() as stack:
            pidfds = []
            for pid in os.listdir("/proc"):
                if _runs_on(pid, arguments):
                    with contextlib.suppress(ProcessLookupError):
                        pidfds.append(os.pidfd_open(int(pid)))
                        stack.callback(os.close, pidfds[-1])
                        signal.pidfd_send_signal(pidfds[-1], number)
            deadline = time.monotonic() + _STOP_SECONDS
            if all(_has_ended(fd, deadline - time.monotonic()) for fd in pidfds):
                return


def _has_ended(pidfd: int, seconds: float = 0) -> bool:
    """Waits up to that long. Only once it has ended are its ports free."""
    poll = select.poll()
    poll.register(pidfd, select.POLLIN)
    return bool(poll.poll(max(seconds, 0) * 1000))


def settings_of(directory: pathlib.Path) -> str:
    """Those with which a daemon was last started there, if any was."""
    return system.read_file(directory / "conf")


def pid_of(directory: pathlib.Path) -> int | None:
    """None unless one runs there. A pid file alone may name some other process."""
    pid = system.read_file(directory / "pid").strip()
    return int(pid) if _runs_on(pid, {os.fsencode(argument(directory))}) else None


class Daemon:
    """The process that runs on ``directory``, whichever agent started it.

    :param watch: is given a descriptor that is readable once the process has ended.
    """

    def __init__(
        self,
        directory: pathlib.Path,
        namespace: pathlib.Path,
        watch: Callable[[int], None],
    ) -> None:
        self.directory = directory
        #: Holds back one that keeps dying, or will not start.
        self.restarts = BackOff()
        self._namespace = namespace
        self._watch = watch
        self._pidfd: int | None = None
        self._started_at = 0.0
        directory.mkdir(parents=True, exist_ok=True)
        self._settings = settings_of(directory)
        self._follow()

    def _follow(self) -> None:
        if pid := pid_of(self.directory):
            with contextlib.suppress(ProcessLookupError):
                self._pidfd = os.pidfd_open(pid)
                self._watch(self._pidfd)

    def close(self) -> None:
        """Stop following the process, which goes on."""
        if self._pidfd is not None:
            os.close(self._pidfd)
            self._pidfd = None

    @property
    def is_running(self) -> bool:
        """Whether it was, at the last call of ``has_died``."""
        return self._pidfd is not None

    def has_died(self) -> bool:
        """Whether it has ended since the last call."""
        if self._pidfd is None or not _has_ended(self._pidfd):
            return False
        self.close()
        if time.monotonic() - self._started_at > _HEALTHY_SECONDS:
            self.restarts.reset()
        return True

    def _text(self, settings: list[str]) -> str:
        return "".join(f"{line}\n" for line in settings)

    def was_given(self, settings: list[str]) -> bool:
        """Whether it was last started with exactly these."""
        return self._settings == self._text(settings)

    def reload(self) -> None:
        """Send it SIGHUP."""
        self._send(signal.SIGHUP)

    def kill(self) -> None:
        """End one that hangs, and so would not heed ``stop`` for a while."""
        self._send(signal.SIGKILL)

    def _send(self, number: signal.Signals) -> None:
        if self._pidfd is not None:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._pidfd, number)

    def stop(self) -> None:
        """End it, and wait until it has ended."""
        self.close()
        stop([self.directory])

    @contextlib.contextmanager
    def _starting(self, settings: list[str]) -> Iterator[None]:
        """The block, in the namespace, starts a process that has the pid file."""
        self._settings = self._text(settings)
        system.write_file(self.directory / "conf", self._settings)
        with system.inside(self._namespace):
            yield
        self._started_at = time.monotonic()
        self._follow()
