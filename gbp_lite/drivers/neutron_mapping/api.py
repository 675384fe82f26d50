"""The calls of Neutron's API that the driver makes, over any transport."""

import dataclasses
import time
import urllib.parse
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple

from gbp_lite import exceptions

Json = dict[str, Any]

NEEDS_ADMIN = "the driver's account needs the admin role"

# With more, a URL could pass the 4 kB that some servers allow.
_VALUES_IN_A_FILTER = 25
_OUTAGES = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)
# These come with a 503, but say that one thing is used up.
_EXHAUSTED = ("NoNetworkAvailable", "NoNetworkFoundInMaximumAllowedAttempts")


@dataclasses.dataclass(frozen=True)
class Request:
    """One call. ``path`` starts below ``/v2.0``, and ends with any query."""

    method: str
    path: str
    body: Json | None = None
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)


class Answer(NamedTuple):
    """``body`` is the parsed JSON, or None if there is none."""

    status: int
    body: Any


#: It raises ``RetryLater`` if no answer comes.
Transport = Callable[[Request], Answer]


class NeutronError(Exception):
    """Neutron's refusal of one write."""

    def __init__(self, answer: Answer) -> None:
        body = answer.body if isinstance(answer.body, dict) else {}
        error = body.get("NeutronError")
        error = error if isinstance(error, dict) else {}
        self.status = answer.status
        self.type: str = error.get("type", "")
        words = f"{self.type}: {error.get('message')}" if error else "no reason given"
        if self.status == HTTPStatus.FORBIDDEN:
            words = f"{words.removesuffix('.')}; {NEEDS_ADMIN}"
        super().__init__(f"Neutron answered {self.status}, {words}")


def _path(collection: str) -> str:
    return "/" + collection.replace("_", "-")


def member(collection: str) -> str:
    """The singular, as in bodies."""
    return collection.removesuffix("s")


class Api:
    """Raises ``RetryLater`` for an outage, and ``NeutronError`` for a refusal.

    :param seconds: it starts no write after this long, so that a batch ends before
        the core takes it for hung and lets another write beside it.
    """

    def __init__(self, send: Transport, seconds: float) -> None:
        self._send = send
        self._deadline = time.monotonic() + seconds

    def find(self, collection: str, **filters: object) -> list[Json]:
        """All that match, from every page."""
        found: list[Json] = []
        query = dict(filters)
        while True:
            path = f"{_path(collection)}?{urllib.parse.urlencode(query, doseq=True)}"
            answer = self._send(Request("GET", path))
            if not (isinstance(answer.body, dict) and collection in answer.body):
                reason = NeutronError(answer)
                raise exceptions.RetryLater(f"cannot list {collection}: {reason}")
            found += answer.body[collection]
            # Behind a proxy the link may name another host, so only its marker counts.
            marker = next(_markers(answer.body.get(f"{collection}_links", ())), None)
            if marker is None:
                return found
            query["marker"] = marker

    def find_by(
        self, collection: str, name: str, values: Collection[str], **filters: object
    ) -> list[Json]:
        """Those whose attribute has any of the values. With no values, none."""
        ordered, found = sorted(values), {}
        for start in range(0, len(ordered), _VALUES_IN_A_FILTER):
            some = {name: ordered[start : start + _VALUES_IN_A_FILTER]}
            for match in self.find(collection, **some, **filters):
                found[match["id"]] = match
        return list(found.values())

    def create(self, collection: str, bodies: Sequence[Json]) -> list[Json]:
        """Make all or none. Several take a bulk call, which some collections lack."""
        path, name = _path(collection), member(collection)
        if len(bodies) == 1:
            return [self._write(Request("POST", path, {name: bodies[0]}))[name]]
        return list(
            self._write(Request("POST", path, {collection: bodies}))[collection]
        )

    def update(self, collection: str, id: str, attributes: Json) -> Json:
        """Returns the whole object."""
        name = member(collection)
        request = Request("PUT", f"{_path(collection)}/{id}", {name: attributes})
        return dict(self._write(request)[name])

    def act(self, collection: str, id: str, action: str, body: Json) -> Json:
        """Call a member action, such as ``add_router_interface``."""
        return self._write(Request("PUT", f"{_path(collection)}/{id}/{action}", body))

    def delete(self, collection: str, id: str, revision: int | None = None) -> None:
        """It may be gone already. With ``revision``, it must not have changed."""
        headers = (
            {} if revision is None else {"If-Match": f"revision_number={revision}"}
        )
        try:
            self._write(Request("DELETE", f"{_path(collection)}/{id}", None, headers))
        except NeutronError as error:
            if not (error.status == HTTPStatus.NOT_FOUND and error.type):
                raise

    def _write(self, request: Request) -> Json:
        if time.monotonic() > self._deadline:
            raise exceptions.RetryLater(
                "there is more to write than one delivery_timeout allows; the next "
                "attempt goes on from here"
            )
        answer = self._send(request)
        if answer.status == HTTPStatus.NO_CONTENT:
            return {}
        if answer.status < HTTPStatus.MULTIPLE_CHOICES and isinstance(
            answer.body, dict
        ):
            return answer.body
        error = NeutronError(answer)
        is_garbled = answer.status < HTTPStatus.BAD_REQUEST
        if is_garbled or (error.status in _OUTAGES and error.type not in _EXHAUSTED):
            raise exceptions.RetryLater(str(error))
        raise error


def _markers(links: Sequence[Json]) -> Iterator[str]:
    for link in links:
        if link["rel"] == "next":
            query = urllib.parse.urlsplit(link["href"]).query
            yield from urllib.parse.parse_qs(query)["marker"]
