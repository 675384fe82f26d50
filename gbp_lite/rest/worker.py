"""Gunicorn's threaded worker, with a time limit for clients.

Each connection that is in use has a thread, so a slow client holds only its own.
``Gate`` limits how many of them run the application.
"""

import contextlib
import socket
import threading
import time
from typing import Any

from gunicorn import util
from gunicorn.workers import gthread

from gbp_lite.rest import gate

# With the database's, they fit into the usual limit of 1,024 open files.
MOST_CONNECTIONS = 900
# Gunicorn keeps only as many idle connections alive as the two differ by.
MOST_THREADS = 800
# For a request to arrive whole, and for a client to take any more of its answer.
CLIENT_SECONDS = 30
# For a request to finish arriving, after SIGTERM.
_STOPPING_SECONDS = 5


class Worker(gthread.ThreadWorker):  # type: ignore[misc]
    """Drops a client that stalls in its handshake, its request or our answer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lock = threading.Lock()
        # The connections on which a request is arriving, and their deadlines.
        self._arriving: dict[gthread.TConn, float] = {}
        self._this_thread = threading.local()

    def load_wsgi(self) -> None:
        """Called by gunicorn, to load the application."""
        super().load_wsgi()
        self.wsgi: Any = gate.Gate(self.wsgi, self.app.max_body_bytes, self._arrived)

    def handle(self, conn: gthread.TConn) -> Any:
        """Called by gunicorn in a thread, for one request. False ends ``conn``."""
        with contextlib.suppress(OSError):
            # The kernel then ends a connection on which nothing can be sent.
            conn.sock.setsockopt(
                socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, CLIENT_SECONDS * 1000
            )
        # Or gunicorn would open another file, to wait for the first byte.
        conn.data_ready = True
        self._this_thread.conn = conn
        with self._lock:
            self._arriving[conn] = time.monotonic() + CLIENT_SECONDS
        try:
            is_kept = super().handle(conn)
        finally:
            self._arrived()
        if not is_kept:
            # It waits for the client, which gunicorn would do in its main thread.
            util.close_graceful(conn.sock)
        return is_kept

    def handle_request(self, request: Any, conn: gthread.TConn) -> Any:
        """Called by gunicorn, which would log a traceback for an unread answer."""
        try:
            return super().handle_request(request, conn)
        except TimeoutError:
            return False

    def finish_request(self, conn: gthread.TConn, handled: Any) -> None:
        """Called by gunicorn in its main thread, after ``handle``."""
        if conn.sock.fileno() < 0:
            self.nr_conns -= 1
        else:
            super().finish_request(conn, handled)

    def _arrived(self) -> bool:
        """Stop the clock for this thread's request. False if it has run out."""
        with self._lock:
            return self._arriving.pop(self._this_thread.conn, None) is not None

    def notify(self) -> None:
        """Called by gunicorn at least once a second, also while it stops."""
        super().notify()
        now = time.monotonic()
        with self._lock:
            for conn, deadline in list(self._arriving.items()):
                if now > deadline and _hang_up(conn):
                    del self._arriving[conn]
                elif not self.alive:
                    self._arriving[conn] = min(deadline, now + _STOPPING_SECONDS)


def _hang_up(conn: gthread.TConn) -> bool:
    try:
        # Below TLS, whose state belongs to the connection's thread.
        socket.socket.shutdown(conn.sock, socket.SHUT_RDWR)
    except OSError:
        return False
    return True
