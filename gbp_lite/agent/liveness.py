"""Tells the database and systemd that the agent is at work."""

import contextlib
import math
import os
import socket
import threading
import time
from typing import Self

from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core.agent_service import AgentService

LOG = log.getLogger(__name__)

_BEAT_SECONDS = 2.0
# A step of the loop may take this long, beyond a wait for the write lock.
_STEP_SECONDS = 15
_LAST_BEAT_SECONDS = 5


class Heartbeat:
    """Beats from a thread, since the loop may have to wait for a long ``apply``.

    It beats only while the loop makes progress, so an agent that hangs is silent too.
    """

    def __init__(self, service: AgentService) -> None:
        self._service = service
        self._longest_step = service.conf.group_policy.lock_timeout + _STEP_SECONDS
        self._good_until = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(_LAST_BEAT_SECONDS)
        # If nobody can be told, the silence will tell.
        with contextlib.suppress(exceptions.DatabaseError):
            self._service.stop_beating()

    def progress(self) -> None:
        """The loop has got somewhere. After a pause, that shows at once."""
        now = time.monotonic()
        if now > self._good_until:
            self._service.beat()
        self._good_until = now + self._longest_step

    def pause(self) -> None:
        """The loop cannot work, and nobody is to think otherwise."""
        self._good_until = 0

    def _run(self) -> None:
        while not self._stop.wait(_BEAT_SECONDS):
            try:
                if time.monotonic() < self._good_until:
                    self._service.beat()
            except exceptions.DatabaseError as error:
                LOG.debug("No heartbeat: %s", error)


class Systemd:
    """The messages of sd_notify(3). Outside a unit that wants them, none is sent."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = os.environ.get("WATCHDOG_USEC", "")
        self._interval = int(microseconds) / 4e6 if microseconds.isdigit() else math.inf
        self._fed_at = time.monotonic()
        self._is_ready = False

    def ready(self) -> None:
        """The host has been brought in line. Only the first call is passed on."""
        if not self._is_ready:
            self._is_ready = True
            self._send("READY=1")

    def feed_watchdog(self) -> None:
        """The loop is turning, even if only to wait for the database."""
        if time.monotonic() - self._fed_at > self._interval:
            self._fed_at = time.monotonic()
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
                notices.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            LOG.warning("Cannot send %s to systemd: %s", message, error.strerror)
