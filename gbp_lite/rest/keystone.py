"""Checks tokens with keystonemiddleware, and tells an outage from a refusal."""

from collections.abc import Mapping
from typing import Any

import falcon
import webob
from keystoneauth1 import exceptions as keystone_errors
from keystonemiddleware import auth_token
from oslo_config import cfg
from oslo_log import log

from gbp_lite import exceptions

LOG = log.getLogger(__name__)

_SECTION = "keystone_authtoken"
# By its own defaults, it would wait for ever on a Keystone that is frozen.
_DEFAULTS = {"http_connect_timeout": 10, "http_request_max_retries": 1}


class Checker:
    """Runs the middleware on its own, in front of an application that does nothing."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        conf.register_opts(dict(auth_token.list_opts())[_SECTION], _SECTION)
        for name, value in _DEFAULTS.items():
            conf.set_default(name, value, _SECTION)
        # A delayed decision would make an outage look like a bad token.
        settings = {"oslo_config_config": conf, "delay_auth_decision": "false"}
        try:
            self._middleware = auth_token.AuthProtocol(_accept, settings)
        except Exception as error:
            raise exceptions.ConfigurationError(f"[{_SECTION}]: {error}") from error

    def confirmed_headers(self, request: falcon.Request) -> Mapping[str, str]:
        """What the middleware set in place of the client's own. Else 401 or 503."""
        checked = webob.Request(dict(request.env))
        try:
            answer = checked.get_response(self._middleware)
        except keystone_errors.ClientException as error:
            LOG.warning("Keystone cannot be used: %s", error)
            raise _unavailable() from None
        if answer.status_int >= 500:
            raise _unavailable()
        headers: Mapping[str, str] = checked.headers
        is_confirmed = headers.get("X-Identity-Status") == "Confirmed"
        if answer.status_int != 200 or not (
            is_confirmed and headers.get("X-Project-Id")
        ):
            raise falcon.HTTPUnauthorized(
                description="a Keystone token that is scoped to a project is needed",
                challenges=[answer.headers.get("WWW-Authenticate", "Keystone")],
            )
        return headers


def _accept(environ: Any, start_response: Any) -> list[bytes]:
    start_response("200 OK", [])
    return []


def _unavailable() -> falcon.HTTPServiceUnavailable:
    return falcon.HTTPServiceUnavailable(
        description="the token cannot be checked, since Keystone is not available"
    )
