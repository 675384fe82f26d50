"""The WSGI application."""

import collections
import contextlib
import http
import json
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import falcon
from oslo_config import cfg
from oslo_log import log

from gbp_lite import RequestContext, exceptions
from gbp_lite.model.text import printable
from gbp_lite.plugin import InternalPlugin
from gbp_lite.rest import authorisation, console, identity, options, routes
from gbp_lite.rest.call import Api, Call
from gbp_lite.rest.health import Health
from gbp_lite.rest.route import Route
from gbp_lite.web import app as web
from gbp_lite.web.sources import Stored

LOG = log.getLogger(__name__)

_DELIVERY_SECONDS = 1.0
_MOST_PARAMETERS = 1000
_METHODS = {route.method for route in routes.ROUTES}


class Application:
    """Build one in each process, after any ``fork``."""

    def __init__(self, conf: cfg.ConfigOpts, *, create: bool = True) -> None:
        options.register(conf)
        with contextlib.ExitStack() as stack:
            plugin = InternalPlugin(conf, create=create)
            stack.callback(plugin.close)
            health = stack.enter_context(contextlib.closing(Health(plugin.ping)))
            authoriser = authorisation.Authoriser(conf)
            api = Api(
                plugin, identity.strategy(conf), authoriser, health, plugin.metrics()
            )
            middleware = [_Times(api), _RequestIds()]
            self._api: WSGIApplication = _falcon_app(api, middleware)
            self._console: WSGIApplication = web.application(
                Stored(plugin), console.ApiDoor(api), console.ROOT, middleware
            )
            self._cleanup = stack.pop_all()
        self._closed = threading.Event()
        threading.Thread(target=self._deliver, args=[plugin], daemon=True).start()

    def _deliver(self, plugin: InternalPlugin) -> None:
        """Takes up what other processes have left pending, and checks the backends."""
        while not self._closed.wait(_DELIVERY_SECONDS):
            plugin.tend()

    def __call__(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        """Answers one request. The API's errors are JSON bodies in Neutron's form."""
        is_for_console = f"{environ['PATH_INFO']}/".startswith(f"{console.ROOT}/")
        return (self._console if is_for_console else self._api)(environ, start_response)

    def close(self) -> None:
        """Tells the delivery thread to stop, and closes the plugin."""
        self._closed.set()
        self._cleanup.close()


class _Endpoint:
    """The routes of one path, as falcon wants them."""

    def __init__(self, api: Api, found: list[Route]) -> None:
        self._api = api
        self._routes = {route.method: route for route in found}
        for method in self._routes:
            setattr(self, f"on_{method.lower()}", self._handle)

    def _handle(
        self, request: falcon.Request, response: falcon.Response, **parts: str
    ) -> None:
        route = self._routes[request.method]
        call = Call(self._api, request, response, **parts)
        self._api.strategy.admit(request)
        if route.needs_token:
            call.context.update_store()
        if request.query_string.count("&") >= _MOST_PARAMETERS:
            raise exceptions.HTTPBadRequest(
                f"a query may have {_MOST_PARAMETERS:,} parameters"
            )
        if request.query_string and route.method != "GET":
            raise exceptions.HTTPBadRequest(f"{route.method} takes no query parameters")
        body = route.handler(call)
        response.status = route.status
        if isinstance(body, Iterator):
            response.stream = (chunk.encode() for chunk in body)
        elif body is not None:
            response.text = json.dumps(body)


class _RequestIds:
    def process_request(
        self, request: falcon.Request, response: falcon.Response
    ) -> None:
        request.context.request_id = RequestContext().request_id
        response.set_header("X-Openstack-Request-Id", request.context.request_id)

    def process_response(
        self, request: falcon.Request, response: falcon.Response, *_: object
    ) -> None:
        LOG.info(
            "%s %s",
            printable(f"{request.remote_addr} {request.method} {request.path[:200]}"),
            response.status_code,
        )


class _Times:
    def __init__(self, api: Api) -> None:
        meaning = "How long the API took to begin its answer."
        self._timer = api.metrics.timer("request", meaning, ["method", "status"])

    def process_request(
        self, request: falcon.Request, response: falcon.Response
    ) -> None:
        request.context.began = time.monotonic()

    def process_response(
        self, request: falcon.Request, response: falcon.Response, *_: object
    ) -> None:
        # A client can make up methods, and each would be a series.
        method = request.method if request.method in _METHODS else "other"
        timer = self._timer.labels(method, f"{response.status_code // 100}xx")
        timer.observe(time.monotonic() - request.context.began)


def _answer_error(
    request: falcon.Request,
    response: falcon.Response,
    error: Exception,
    params: dict[str, Any],
) -> None:
    if isinstance(error, falcon.HTTPError):
        status, phrase = error.status_code, http.HTTPStatus(error.status_code).phrase
        name, message = f"HTTP{phrase.replace(' ', '')}", error.description or phrase
        response.set_headers(error.headers or {})
    elif isinstance(error, exceptions.DatabaseError):
        # Where the database is, is no business of a client's.
        LOG.warning("%s", error)
        status, name = error.status, error.type
        message = (
            "the database is busy or cannot be used; a write may or may not have "
            "been stored"
        )
    elif isinstance(error, exceptions.GroupPolicyError) and not isinstance(
        error, exceptions.ConfigurationError
    ):
        status, name, message = error.status, error.type, str(error)
    else:
        LOG.error("Unexpected error", exc_info=error)
        status, name = 500, "HTTPInternalServerError"
        message = f"see {request.context.request_id} in the server's log"
    response.status = status
    body: dict[str, Any] = {
        "NeutronError": {"type": name, "message": message, "detail": ""}
    }
    if request.path.startswith("/v3"):
        # What a client expects of Keystone.
        body["error"] = {"code": status, "title": name, "message": message}
    response.text = json.dumps(body)


def _no_such_route(req: falcon.Request, resp: falcon.Response, **_: Any) -> None:
    raise falcon.HTTPNotFound(
        description="this server does not offer that; /openapi.json lists its routes"
    )


def _falcon_app(api: Api, middleware: list[Any]) -> WSGIApplication:
    app = falcon.App(middleware=middleware)
    app.add_sink(_no_such_route)
    app.req_options.strip_url_path_trailing_slash = True
    for kind in (Exception, falcon.HTTPError):
        app.add_error_handler(kind, _answer_error)
    by_path = collections.defaultdict(list)
    for route in routes.ROUTES:
        by_path[route.path].append(route)
    for path, found in by_path.items():
        # A tag may have slashes in it.
        app.add_route(path.replace("{tag}", "{tag:path}"), _Endpoint(api, found))
    return app
