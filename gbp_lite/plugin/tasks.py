"""Keeps an asyncio task out of a transaction that another has open on its thread.

A thread's calls join its transaction. A stranger's would be told that they had
succeeded, and then be rolled back with it.
"""

import contextlib
import contextvars
import threading
from collections.abc import Iterator

from gbp_lite import exceptions

# A task inherits these from the one that starts it, and so may join what that has open.
_OWNED = contextvars.ContextVar[tuple[object, ...]]("owned", default=())


class Tasks(threading.local):
    """Knows, for each thread, whose transaction is open."""

    _open: object = None

    @contextlib.contextmanager
    def owning(self) -> Iterator[None]:
        """The calling task has a transaction open for as long as the block lasts."""
        self.require_owner()
        outer, owned = self._open, _OWNED.get()
        self._open = outer or object()
        _OWNED.set((*owned, self._open))
        try:
            yield
        finally:
            self._open = outer
            _OWNED.set(owned)

    def require_owner(self) -> None:
        """Raise ``DatabaseBusy`` if the open transaction is another task's."""
        if self._open and self._open not in _OWNED.get():
            raise exceptions.DatabaseBusy(
                "another task on this thread is inside transaction(); do not await "
                "there, but run the whole block with asyncio.to_thread"
            )
