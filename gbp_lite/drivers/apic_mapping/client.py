"""Speaks APIC's REST protocol."""

import itertools
import threading
import time
from collections.abc import Mapping
from typing import Any

import requests

from gbp_lite import exceptions
from gbp_lite.drivers.apic_mapping.objects import Object

PAGE_SIZE = 1000
THROTTLED_SECONDS = (0.5, 1.0, 2.0)

_THROTTLED = (202, 429, 503)
_PASSING_CODES = ("1", "100", "102")


class ApicError(exceptions.GroupPolicyError):
    """The controller refused, and would again."""


class _Unusable(Exception):
    """This controller cannot be used now. Another may."""


class _LoggedOut(ApicError):
    pass


class Client:
    """Logs in as needed, and tries each controller in turn. Threads may share it.

    A call raises ``RetryLater`` if no controller can be used, and ``ApicError`` if
    one refuses.
    """

    def __init__(self, options: Any) -> None:
        self._options = options
        self._hosts = [host.rstrip("/") for host in options.hosts]
        self._lock = threading.Lock()
        self._session = requests.Session()
        # No proxy or CA bundle from the environment.
        self._session.trust_env = False
        self._session.verify = options.ca_file or True
        self._token: str | None = None
        self._refresh_at = 0.0

    def close(self) -> None:
        """Close the connections, without logging out."""
        self._session.close()

    def read(self, path: str, **query: str) -> dict[str, Object]:
        """Everything that a query finds, by distinguished name."""
        found: dict[str, Object] = {}
        for page in itertools.count():
            answer = self._call(
                "GET", path, query | {"page": str(page), "page-size": str(PAGE_SIZE)}
            )
            for item in answer["imdata"]:
                ((apic_class, content),) = item.items()
                found[content["attributes"]["dn"]] = Object(
                    apic_class, content["attributes"]
                )
            if not answer["imdata"]:
                break
            if (page + 1) * PAGE_SIZE >= int(answer["totalCount"]):
                break
        return found

    def post(self, dn: str, body: Mapping[str, Any]) -> None:
        """It merges, so it is safe to send again."""
        self._call("POST", f"mo/{dn}", body=body)

    def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Any = None,
    ) -> Any:
        reasons = []
        with self._lock:
            for _ in range(len(self._hosts)):
                try:
                    return self._logged_in(method, path, query, body)
                except _Unusable as error:
                    reasons.append(f"{self._hosts[0]}: {error}")
                    self._hosts.append(self._hosts.pop(0))
        raise exceptions.RetryLater("; ".join(reasons))

    def _logged_in(
        self, method: str, path: str, query: Mapping[str, str] | None, body: Any
    ) -> Any:
        if self._token:
            try:
                if time.monotonic() >= self._refresh_at:
                    self._keep_token(self._send("GET", "aaaRefresh"))
                return self._send(method, path, query, body)
            except _LoggedOut:
                self._token = None
        credentials = {"name": self._options.username, "pwd": self._options.password}
        self._keep_token(
            self._send(
                "POST", "aaaLogin", body={"aaaUser": {"attributes": credentials}}
            )
        )
        return self._send(method, path, query, body)

    def _keep_token(self, answer: Any) -> None:
        try:
            login = answer["imdata"][0]["aaaLogin"]["attributes"]
            self._refresh_at = (
                time.monotonic() + float(login["refreshTimeoutSeconds"]) / 2
            )
            self._token = login["token"]
        except (LookupError, TypeError, ValueError):
            raise _Unusable("its answer to a login has no token") from None

    def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Any = None,
    ) -> Any:
        for pause in (0, *THROTTLED_SECONDS):
            time.sleep(pause)
            headers = {"Cookie": f"APIC-cookie={self._token}"} if self._token else {}
            try:
                response = self._session.request(
                    method,
                    f"{self._hosts[0]}/api/{path}.json",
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
    if status >= 500 or not error or error.get("code") in _PASSING_CODES:
        raise _Unusable(reason)
    raise ApicError(reason)
