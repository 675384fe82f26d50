"""Who may come in, by which host name, and with which rights."""

import dataclasses
import enum
import ipaddress
import secrets
from collections.abc import Callable, Mapping
from typing import Any

import falcon


class Login(enum.StrEnum):
    """What the login page asks for."""

    PASSWORD = enum.auto()
    KEYSTONE_TOKEN = enum.auto()
    #: It may also come in the address, as ``?token=``.
    PRINTED_TOKEN = enum.auto()
    NONE = enum.auto()


@dataclasses.dataclass(frozen=True)
class Visitor:
    """Somebody who has come in."""

    #: Empty where there are no users.
    user: str
    project_id: str
    is_admin: bool
    #: Whether one of the API's access rules lets the visitor see such a resource.
    allows: Callable[[str, Mapping[str, Any]], bool]


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for a name. No name is resolved."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str | None) -> bool:
    """Whether it is a loopback address or ``localhost``. No name is resolved."""
    address = address_of(host or "")
    return address.is_loopback if address else host == "localhost"


class Door:
    """The base of each way in. It refuses with falcon's HTTP errors."""

    login = Login.NONE
    cookie = "gbp_lite"
    #: The server's root as browsers reach it through a proxy, if they do.
    public_url = ""

    def admit(self, request: falcon.Request) -> None:
        """Refuse a host name that is not ours, as any site can point its own here."""
        raise NotImplementedError

    def log_in(self, request: falcon.Request, form: Mapping[str, str]) -> str:
        """The token for the cookie. ``identify`` has the last word on it."""
        return form.get("token", "").strip()

    def identify(self, request: falcon.Request, token: str) -> Visitor:
        """Whom a token stands for. Raises a 401 if it is refused."""
        raise NotImplementedError


class LocalDoor(Door):
    """Lets in whoever has the token, as an admin."""

    login = Login.PRINTED_TOKEN

    def __init__(self, project_id: str, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        # Browsers send a host's cookies to all its ports.
        self.cookie = f"gbp_lite_{port}"
        self._project_id = project_id

    def admit(self, request: falcon.Request) -> None:
        if not is_loopback(request.host):
            raise falcon.HTTPForbidden(
                description="this console answers only as 127.0.0.1 or localhost"
            )

    def identify(self, request: falcon.Request, token: str) -> Visitor:
        if not secrets.compare_digest(token, self.token):
            raise falcon.HTTPUnauthorized(
                description="that is not this console's token"
            )
        return Visitor("", self._project_id, True, lambda rule, target: True)
