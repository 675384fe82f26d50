"""Collects what the rooms do to a router, for the log."""

import contextlib
import logging
from collections.abc import Iterator

from oslo_log import log

from gbp_lite.agent import system
from gbp_lite.model.text import printable

LOG = log.getLogger(__name__)

_MOST_SHOWN = 12


class Journal:
    """Each deed is a phrase such as "bring up target 'web-1'", or its cause."""

    def __init__(self) -> None:
        self._deeds: list[str] = []

    def add(self, deed: str) -> None:
        """Note something that has been done."""
        self._deeds.append(deed)

    @contextlib.contextmanager
    def doing(self, deed: str) -> Iterator[None]:
        """Note the deed of a ``with`` block, or name it in the kernel's refusal."""
        try:
            yield
        except OSError as error:
            raise system.HostError(f"cannot {deed}: {error.strerror}") from error
        self.add(deed)

    def publish(self, subject: str) -> None:
        """Log the deeds so far in one line, which is cut short unless debugging."""
        deeds, self._deeds = self._deeds, []
        if len(deeds) > _MOST_SHOWN and not LOG.isEnabledFor(logging.DEBUG):
            deeds[_MOST_SHOWN:] = [f"and {len(deeds) - _MOST_SHOWN:,} more"]
        if deeds:
            LOG.info("%s: %s", subject, printable("; ".join(deeds)))
