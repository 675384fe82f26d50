"""The console's way in under ``serve``: the API's logins and access rules."""

import socket
import urllib.parse
from collections.abc import Mapping
from typing import Any

import falcon

from gbp_lite.model.text import quote
from gbp_lite.rest import authorisation, users
from gbp_lite.rest.call import Api
from gbp_lite.web import door
from gbp_lite.web.door import Door, Login, Visitor

ROOT = "/ui"

_LOGINS = {
    "local": Login.PASSWORD,
    "keystone": Login.KEYSTONE_TOKEN,
    "noauth": Login.NONE,
}


class ApiDoor(Door):
    """The cookie holds one of the API's tokens. The API itself never reads it."""

    def __init__(self, api: Api) -> None:
        options = api.plugin.conf.api
        self._strategy, self._authoriser = api.strategy, api.authoriser
        self.login = _LOGINS[options.auth_strategy]
        self.public_url = options.public_url or ""
        public = urllib.parse.urlsplit(self.public_url).hostname
        names = ("localhost", socket.gethostname(), options.host, public)
        self._names = {name.lower() for name in names if name}

    def admit(self, request: falcon.Request) -> None:
        self._strategy.admit(request)
        # No other site can have an address as its name.
        if not (request.host.lower() in self._names or door.address_of(request.host)):
            raise falcon.HTTPForbidden(
                description=f"the console does not answer as {quote(request.host)}; to "
                "reach it by that name, set [api] public_url"
            )

    def log_in(self, request: falcon.Request, form: Mapping[str, str]) -> str:
        if self.login is not Login.PASSWORD:
            return super().log_in(request, form)
        name, password = form.get("user", ""), form.get("password", "")
        if not users.is_name(name):
            raise falcon.HTTPUnauthorized(description="give a user's name")
        token, _ = self._strategy.log_in(request, name, password, None)
        return token

    def identify(self, request: falcon.Request, token: str) -> Visitor:
        as_a_client = falcon.Request({**request.env, "HTTP_X_AUTH_TOKEN": token})
        who = self._strategy.identify(as_a_client)

        def allows(rule: str, target: Mapping[str, Any]) -> bool:
            return self._authoriser.allows(rule, who, target)

        user = "" if self.login is Login.NONE else who.user
        return Visitor(user, who.project_id, allows(authorisation.IS_ADMIN, {}), allows)
