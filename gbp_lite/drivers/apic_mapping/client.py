"""Speaks APIC's REST protocol."""

import math
import re
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

import requests

from gbp_lite import exceptions
from gbp_lite.drivers.apic_mapping.objects import ApicError, Object

PAGE_SIZE = 1000
THROTTLED_SECONDS = (0.5, 1.0, 2.0)

_THROTTLED = (202, 429, 503)
_PARENT_MISSING = "102"
# These two stand for all sorts of errors, most of them lasting.
_VAGUE_CODES = ("1", "100")
_PASSING_TEXT = re.compile(
    r"not ready|try again|busy|timed out|temporar|unable to deliver|in progress", re.I
)

_T = TypeVar("_T")
Found = dict[str, Object]
Query = dict[str, str]


class _Unusable(Exception):
    """This controller cannot be used now. Another may."""


class _LoggedOut(ApicError):
    pass


class _Login(NamedTuple):
    token: str
    refresh_at: float


class _Page(NamedTuple):
    found: Found
    #: How many the whole query has found.
    total: int


class Client:
    """Logs in as needed, and tries each controller in turn.

    A call raises ``RetryLater`` if no controller can be used, and ``ApicError`` if
    one refuses. Reads return objects by distinguished name.

    Threads may share it. It has no lock, so that a call that hangs holds up no other.
    """

    def __init__(self, options: Any) -> None:
        self._options = options
        self._hosts = [host.rstrip("/") for host in options.hosts]
        self._session = requests.Session()
        # No proxy or CA bundle from the environment.
        self._session.trust_env = False
        self._session.verify = options.ca_file or True
        self._login: _Login | None = None

    def close(self) -> None:
        """Close the connections, without logging out."""
        self._session.close()

    def of_class(self, apic_class: str, condition: str) -> Found:
        """All the fabric's objects of one class that meet a query filter."""
        path, query = f"class/{apic_class}", {"query-target-filter": condition}
        return self._on_any(lambda host: self._ordered(host, path, query, apic_class))

    def subtree(self, dn: str, classes: Collection[str]) -> Found:
        """All the objects of these classes, from ``dn`` down."""
        return self._on_any(lambda host: self._subtree(host, f"mo/{dn}", classes))

    def configuration(self, dn: str) -> Found:
        """What is configured from an existing object down, of whatever class."""

        def read(host: str) -> Found:
            query = {"query-target": "subtree", "rsp-prop-include": "config-only"}
            # One answer, since pages of unknown classes cannot be put in order.
            found = self._page(host, f"mo/{dn}", query).found
            if dn not in found:
                raise _Unusable(f"its answer lacks {dn}")
            return found

        return self._on_any(read)

    def post(self, dn: str, body: Mapping[str, Any]) -> None:
        """It merges, so it is safe to send again."""
        self._on_any(lambda host: self._logged_in(host, "POST", f"mo/{dn}", body=body))

    def _on_any(self, call: Callable[[str], _T]) -> _T:
        hosts, reasons = self._hosts, []
        for index, host in enumerate(hosts):
            try:
                return call(host)
            except _Unusable as error:
                reasons.append(f"{host}: {error}")
                self._hosts = hosts[index + 1 :] + hosts[: index + 1]
        raise exceptions.RetryLater("; ".join(reasons))

    def _subtree(self, host: str, path: str, classes: Collection[str]) -> Found:
        def only(names: str) -> Query:
            return {"query-target": "subtree", "target-subtree-class": names}

        first = self._page(host, path, only(",".join(classes)) | _paging(0))
        if first.total <= PAGE_SIZE:
            return _complete(first.found, first.total)
        # Pages keep their order only by a property of one class.
        found: Found = {}
        for apic_class in classes:
            found |= self._ordered(host, path, only(apic_class), apic_class)
        return _complete(found, first.total)

    def _ordered(self, host: str, path: str, query: Query, apic_class: str) -> Found:
        query = {**query, "order-by": f"{apic_class}.dn"}
        found, total = self._page(host, path, query | _paging(0))
        for number in range(1, math.ceil(total / PAGE_SIZE)):
            page = self._page(host, path, query | _paging(number))
            if page.total != total:
                raise _Unusable("its objects changed between two pages")
            found |= page.found
        return _complete(found, total)

    def _page(self, host: str, path: str, query: Query) -> _Page:
        answer = self._logged_in(host, "GET", path, query)
        try:
            found = {
                content["attributes"]["dn"]: Object(apic_class, content["attributes"])
                for item in answer["imdata"]
                for apic_class, content in item.items()
            }
            return _Page(found, int(answer["totalCount"]))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise _Unusable("its answer is no list of objects") from None

    def _logged_in(
        self,
        host: str,
        method: str,
        path: str,
        query: Query | None = None,
        body: Any = None,
    ) -> Any:
        if login := self._login:
            try:
                if time.monotonic() >= login.refresh_at:
                    login = self._keep(self._send(host, login, "GET", "aaaRefresh"))
                return self._send(host, login, method, path, query, body)
            except _LoggedOut:
                self._login = None
        credentials = {"name": self._options.username, "pwd": self._options.password}
        user = {"aaaUser": {"attributes": credentials}}
        login = self._keep(self._send(host, None, "POST", "aaaLogin", body=user))
        return self._send(host, login, method, path, query, body)

    def _keep(self, answer: Any) -> _Login:
        try:
            given = answer["imdata"][0]["aaaLogin"]["attributes"]
            seconds = float(given["refreshTimeoutSeconds"])
            login = _Login(given["token"], time.monotonic() + seconds / 2)
        except (LookupError, TypeError, ValueError):
            raise _Unusable("its answer to a login has no token") from None
        self._login = login
        return login

    def _send(
        self,
        host: str,
        login: _Login | None,
        method: str,
        path: str,
        query: Query | None = None,
        body: Any = None,
    ) -> Any:
        headers = {"Cookie": f"APIC-cookie={login.token}"} if login else {}
        for pause in (0, *THROTTLED_SECONDS):
            time.sleep(pause)
            try:
                response = self._session.request(
                    method,
                    f"{host}/api/{path}.json",
                    params=query,
                    json=body,
                    headers=headers,
                    timeout=self._options.timeout,
                    allow_redirects=False,
                )
            except requests.exceptions.SSLError:
                raise _Unusable(
                    "its certificate is not trusted; see [apic_mapping] ca_file"
                ) from None
            except requests.RequestException as error:
                raise _Unusable(f"no answer ({type(error).__name__})") from None
            if response.status_code not in _THROTTLED:
                return _understood(response)
        raise _Unusable(f"still throttled (HTTP {response.status_code})")


def _paging(number: int) -> dict[str, str]:
    return {"page": str(number), "page-size": str(PAGE_SIZE)}


def _complete(found: Found, total: int) -> Found:
    """A busy controller counts objects that it does not send."""
    if len(found) != total:
        raise _Unusable(f"it counted {total} objects, but sent {len(found)}")
    return found


def _understood(response: requests.Response) -> Any:
    status = response.status_code
    try:
        answer = response.json()
        errors = [
            item["error"]["attributes"] for item in answer["imdata"] if "error" in item
        ]
    except (ValueError, LookupError, TypeError):
        answer, errors = None, []
    if status == 200 and answer and not errors:
        return answer
    error = errors[0] if errors else {}
    if error:
        reason = f"HTTP {status}, code {error.get('code')}: {error.get('text')}"
    else:
        reason = f"HTTP {status}, not an APIC answer"
    if status in (401, 403):
        raise _LoggedOut(reason)
    if not error or _is_passing(status, error):
        raise _Unusable(reason)
    raise ApicError(reason)


def _is_passing(status: int, error: Mapping[str, str]) -> bool:
    if error.get("code") in _VAGUE_CODES:
        return bool(_PASSING_TEXT.search(str(error.get("text"))))
    return status >= 500 or error.get("code") == _PARENT_MISSING
