"""The ways in which a caller proves who it is."""

import contextlib
import dataclasses
import time
import urllib.parse

import falcon
import jwt
from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.rest import users
from gbp_lite.rest.throttle import Throttle
from gbp_lite.web.door import is_loopback

_ALGORITHM = "HS256"
_NOAUTH_PREFIX = "noauth:"


@dataclasses.dataclass(frozen=True)
class Identity:
    """Who is calling, in which project, and with which roles."""

    user: str
    project_id: str
    roles: list[str]


def _refused(reason: str) -> falcon.HTTPUnauthorized:
    return falcon.HTTPUnauthorized(description=reason, challenges=["Keystone"])


class Strategy:
    """The base of each ``auth_strategy``. It refuses with falcon's HTTP errors."""

    def admit(self, request: falcon.Request) -> None:
        """Runs for every request, even those that need no token."""

    def identify(self, request: falcon.Request) -> Identity:
        """Whom the request's token stands for. Raises a 401 if it is refused."""
        raise NotImplementedError

    def log_in(
        self, request: falcon.Request, name: str, password: str, project: str | None
    ) -> tuple[str, Identity]:
        """A token, and what it stands for."""
        raise falcon.HTTPNotFound(description="log in at Keystone")


class Local(Strategy):
    """Checks passwords against the users file, and issues tokens signed by its key."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._file = users.UsersFile(conf.api.users_file)
        self._file.read()
        self._seconds: int = conf.api.token_seconds
        self._throttle = Throttle()

    def log_in(
        self, request: falcon.Request, name: str, password: str, project: str | None
    ) -> tuple[str, Identity]:
        with self._throttle.attempt(request.remote_addr, name):
            user = self._file.verify(name, password)
            if user is None:
                raise _refused("the user name or the password is wrong")
        if project not in (None, user.project) and user.role != "admin":
            raise _refused("the user is not in that project")
        identity = Identity(name, project or user.project, user.roles)
        claims = {
            "sub": name,
            "user_id": user.id,
            "project": identity.project_id,
            "exp": int(time.time()) + self._seconds,
        }
        return jwt.encode(claims, self._file.read().signing_key, _ALGORITHM), identity

    def identify(self, request: falcon.Request) -> Identity:
        contents = self._file.read()
        token = request.get_header("X-Auth-Token")
        if not token:
            raise _refused(
                "log in at /v3/auth/tokens, and send the token as X-Auth-Token"
            )
        with contextlib.suppress(jwt.InvalidTokenError, RecursionError):
            claims = jwt.decode(
                token, contents.signing_key, [_ALGORITHM], options={"require": ["exp"]}
            )
            user = contents.users.get(claims["sub"])
            if user and user.id == claims["user_id"]:
                return Identity(user.name, claims["project"], user.roles)
        raise _refused("the token is not valid, or has expired")


class NoAuth(Strategy):
    """The ``gbp`` client insists on a login, so any is accepted."""

    def admit(self, request: falcon.Request) -> None:
        # The name is checked too, as a web page can point its own at loopback.
        if not (
            is_loopback(request.env.get("REMOTE_ADDR")) and is_loopback(request.host)
        ):
            raise falcon.HTTPForbidden(
                description="with auth_strategy = noauth, only loopback is served"
            )

    def log_in(
        self, request: falcon.Request, name: str, password: str, project: str | None
    ) -> tuple[str, Identity]:
        identity = Identity("noauth", project or "default", list(users.ROLES))
        return _NOAUTH_PREFIX + urllib.parse.quote(identity.project_id), identity

    def identify(self, request: falcon.Request) -> Identity:
        token = request.get_header("X-Auth-Token") or ""
        _, _, project = token.partition(_NOAUTH_PREFIX)
        _, identity = self.log_in(request, "", "", urllib.parse.unquote(project))
        return identity


class Keystone(Strategy):
    """Has keystonemiddleware check a token, only when a route needs one."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        try:
            from gbp_lite.rest import keystone
        except ImportError:
            raise exceptions.ConfigurationError(
                "auth_strategy = keystone needs the keystone extra"
            ) from None
        self._checker = keystone.Checker(conf)

    def identify(self, request: falcon.Request) -> Identity:
        headers = self._checker.confirmed_headers(request)
        roles = headers.get("X-Roles", "").split(",")
        return Identity(headers.get("X-User-Name", ""), headers["X-Project-Id"], roles)


def strategy(conf: cfg.ConfigOpts) -> Strategy:
    """The one that ``[api] auth_strategy`` names."""
    name = conf.api.auth_strategy
    if name == "local":
        return Local(conf)
    if name == "noauth":
        return NoAuth()
    return Keystone(conf)
