"""The console's WSGI application: routes, logins, headers and errors."""

import http
import importlib.resources
import mimetypes
import re
import urllib.parse
from collections.abc import Iterable
from typing import Any
from wsgiref.types import WSGIApplication

import falcon
from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.model.text import quote
from gbp_lite.web import pages, rendering
from gbp_lite.web.door import Door, Login, Visitor
from gbp_lite.web.sources import Source
from gbp_lite.web.visit import Visit, address

LOG = log.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STATIC = ("console.css", "console.js", "icon.svg")
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=:%-]{1,4000}")
_LONGEST_FORM = 16_384
_LONGEST_PARAMETER = 600


def application(
    source: Source, door: Door, root: str = "", middleware: Iterable[Any] = ()
) -> WSGIApplication:
    """The console, below the path ``root``."""
    console = _Console(source, door, root)
    app = falcon.App(falcon.MEDIA_HTML, middleware=[*middleware, console])
    app.add_sink(lambda req, resp, **_: console.answer(req, resp))
    for kind in (Exception, falcon.HTTPError):
        app.add_error_handler(kind, console.explain)
    return app


class _Console:
    def __init__(self, source: Source, door: Door, root: str) -> None:
        self._source = source
        self._door = door
        self._root = root
        self._public = urllib.parse.urlsplit(door.public_url)
        static = importlib.resources.files(__package__) / "static"
        self._static = {name: (static / name).read_bytes() for name in _STATIC}

    def process_request(
        self, request: falcon.Request, response: falcon.Response
    ) -> None:
        response.set_headers(_HEADERS)
        try:
            self._door.admit(request)
        except ValueError:
            raise falcon.HTTPBadRequest(description="the Host is malformed") from None

    def _page(self, request: falcon.Request) -> str:
        return request.path.removeprefix(self._root).removeprefix("/")

    def answer(self, request: falcon.Request, response: falcon.Response) -> None:
        page = self._page(request)
        if request.method == "POST" and page in ("login", "logout"):
            self._require_own_form(request)
            (self._log_in if page == "login" else self._log_out)(request, response)
        elif request.method not in ("GET", "HEAD"):
            raise falcon.HTTPMethodNotAllowed(
                ["GET", "HEAD"], description="the console changes nothing"
            )
        elif request.path == self._root:
            _redirect(response, address(f"{self._root[1:]}/", request.params))
        elif page in ("login", "logout"):
            _redirect(response, "./")
        elif page in self._static:
            response.content_type = str(mimetypes.guess_type(page)[0])
            response.data = self._static[page]
        elif "token" in request.params and self._door.login is Login.PRINTED_TOKEN:
            self._let_in(request, response, request.get_param("token") or "")
            _redirect(response, _return_address(page, request.query_string))
        else:
            self._show(request, response, page)

    # Logins

    def _identify(self, request: falcon.Request, token: str) -> Visitor:
        return self._door.identify(request, token if _TOKEN.fullmatch(token) else "")

    def _let_in(
        self, request: falcon.Request, response: falcon.Response, token: str
    ) -> None:
        self._identify(request, token)
        # Without a path, it is for the console's own, wherever a proxy has put that.
        response.set_cookie(
            self._door.cookie,
            token,
            secure="https" in (request.scheme, self._public.scheme),
            http_only=True,
            # A link from elsewhere should open, and to read changes nothing.
            same_site="Lax",
        )

    def _require_own_form(self, request: falcon.Request) -> None:
        _, _, sender = (request.get_header("Origin") or "").partition("://")
        ours = (request.get_header("Host"), self._public.netloc or None)
        if request.get_header("Origin") and sender not in ours:
            raise falcon.HTTPForbidden(
                description="the form came from another site; behind a proxy, set "
                "[api] public_url"
            )

    def _log_in(self, request: falcon.Request, response: falcon.Response) -> None:
        if (request.content_length or 0) > _LONGEST_FORM:
            raise falcon.HTTPContentTooLarge(description="the form is too long")
        body = request.bounded_stream.read().decode(errors="replace")
        form = request.context.form = dict(urllib.parse.parse_qsl(body))
        self._let_in(request, response, self._door.log_in(request, form))
        page, _, query = form.get("next", "").removeprefix("./").partition("?")
        _redirect(response, _return_address(page, query))

    def _log_out(self, request: falcon.Request, response: falcon.Response) -> None:
        response.unset_cookie(self._door.cookie)
        _redirect(response, "./")

    # Pages

    def _show(
        self, request: falcon.Request, response: falcon.Response, name: str
    ) -> None:
        tokens = request.get_cookie_values(self._door.cookie) or [""]
        visitor = self._identify(request, tokens[0])
        with self._source.opened() as shown, shown.plugin.snapshot():
            visit = Visit(request, name, visitor, shown)
            request.context.frame = frame = self._frame(request, visit)
            if name not in pages.PAGES:
                raise falcon.HTTPNotFound(description="the console has no such page")
            page = pages.PAGES[name]
            _check_parameters(request, page)
            values = page.load(visit)
            if not page.template:
                response.content_type, response.media = falcon.MEDIA_JSON, values
                return
            if error := values.get("error"):
                response.status = error.status
            frame = frame | {"refresh": 0 if visit.files else page.refresh_seconds}
            response.text = rendering.render(page.template, frame | values)

    def _frame(self, request: falcon.Request, visit: Visit | None) -> dict[str, Any]:
        """What the parts around each page need."""
        depth = self._page(request).count("/")
        return {
            "visit": visit,
            "alerts": visit and visit.alerts,
            "login": self._door.login,
            "root": "../" * depth,
            "refresh": 0,
            "error": None,
        }

    def explain(
        self,
        request: falcon.Request,
        response: falcon.Response,
        error: Exception,
        params: dict[str, Any],
    ) -> None:
        response.status, message = _status_and_message(error)
        if isinstance(error, falcon.HTTPError):
            response.set_headers(error.headers or {})
        page, form = self._page(request), request.context.get("form")
        frame = request.context.get("frame")
        if not frame or "/" in page:
            frame = self._frame(request, None)
        status = http.HTTPStatus(response.status_code)
        values = frame | {"status": status, "message": message}
        if status != http.HTTPStatus.UNAUTHORIZED and form is None:
            response.text = rendering.render("error", values)
            return
        values |= {
            "has_tried": form is not None or "token" in request.params,
            "has_expired": self._door.cookie in request.cookies,
            "user": (form or {}).get("user", ""),
            "next": (form or {}).get("next")
            or _return_address(page, request.query_string),
        }
        response.text = rendering.render("login", values)


def _redirect(response: falcon.Response, location: str) -> None:
    response.status = http.HTTPStatus.SEE_OTHER
    response.set_header("Location", location)


def _return_address(page: str, query: str) -> str:
    """Where a login leads: to one of our pages, whatever was asked for."""
    if page not in pages.PAGES:
        return "./"
    return address(page, {**urllib.parse.parse_qs(query), "token": None})


def _check_parameters(request: falcon.Request, page: pages.Page) -> None:
    for name, value in request.params.items():
        if name not in ("project", *page.parameters):
            problem = "this page has no such parameter"
        elif isinstance(value, list):
            problem = "give it once"
        elif len(value) > _LONGEST_PARAMETER:
            problem = f"it may have {_LONGEST_PARAMETER} characters"
        else:
            continue
        raise exceptions.HTTPBadRequest(f"{quote(name)}: {problem}")


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, falcon.HTTPError):
        return error.status_code, error.description or "the request was refused"
    if isinstance(error, exceptions.DatabaseError):
        # Where the database is, is no business of a visitor's.
        LOG.warning("%s", error)
        return error.status, "the database cannot be used; the server's log says why"
    if isinstance(error, exceptions.GroupPolicyError) and error.status < 500:
        return error.status, str(error)
    LOG.error("Unexpected error", exc_info=error)
    return 500, "something unexpected went wrong; the server's log says what"
