"""Lets a few requests at a time into the application, once they have arrived."""

import errno
import io
import json
import threading
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from gbp_lite import RequestContext
from gbp_lite.rest import routes

MOST_RUNNING = 8
# Far fewer than a worker's connections, so that a health check still gets one.
MOST_WAITING = 400

# These are cheap, and must answer while the others wait for something.
_UNCOUNTED = {
    (route.method, route.path.rstrip("/"))
    for route in routes.ROUTES
    if route.method == "GET" and not route.needs_token and route.path != routes.METRICS
}


class Gate:
    """WSGI middleware. A request holds no place while its client is waited for.

    ``arrived`` is called once the body has been read, and says if that was in time.
    """

    def __init__(
        self,
        application: WSGIApplication,
        max_body_bytes: int,
        arrived: Callable[[], bool],
    ) -> None:
        self._application = application
        self._max_body_bytes = max_body_bytes
        self._arrived = arrived
        self._running = threading.Semaphore(MOST_RUNNING)
        self._admitted = threading.Semaphore(MOST_RUNNING + MOST_WAITING)

    def __call__(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        """The answer's body is sent after the place has been given up."""
        problem = self._read_body(environ)
        if not self._arrived():
            raise ConnectionResetError(errno.ECONNRESET, "the request came too slowly")
        if problem:
            return _refuse(start_response, "400 Bad Request", problem)
        if (environ["REQUEST_METHOD"], environ["PATH_INFO"].rstrip("/")) in _UNCOUNTED:
            return self._application(environ, start_response)
        if not self._admitted.acquire(blocking=False):
            return _refuse(
                start_response,
                "503 Service Unavailable",
                "too many requests are waiting",
            )
        try:
            with self._running:
                return self._application(environ, start_response)
        finally:
            self._admitted.release()

    def _read_body(self, environ: WSGIEnvironment) -> str | None:
        """Put the body into memory, or say what is wrong with it."""
        length = int(environ.get("CONTENT_LENGTH") or 0)
        if length > self._max_body_bytes:
            return None  # The application refuses it unread.
        try:
            body = environ["wsgi.input"].read(self._max_body_bytes + 1)
        except OSError as error:
            return f"the body cannot be read: {error}"
        environ["wsgi.input"] = io.BytesIO(body)
        return "the body is incomplete" if len(body) < length else None


def _refuse(start_response: StartResponse, status: str, message: str) -> list[bytes]:
    _, *words = status.split()
    error = {"type": f"HTTP{''.join(words)}", "message": message, "detail": ""}
    body = json.dumps({"NeutronError": error}).encode()
    headers = {
        "Content-Type": "application/json",
        "Content-Length": str(len(body)),
        "X-Openstack-Request-Id": RequestContext().request_id,
    }
    start_response(status, list(headers.items()))
    return [body]
