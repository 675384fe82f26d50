"""One request, as a handler sees it."""

import dataclasses
import functools
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import falcon

from gbp_lite import RequestContext, exceptions
from gbp_lite.plugin import InternalPlugin
from gbp_lite.rest import authorisation
from gbp_lite.rest.health import Health
from gbp_lite.rest.identity import Identity, Strategy

if TYPE_CHECKING:
    from gbp_lite.plugin.metrics import Metrics

DEEPEST_BODY = 12


@dataclasses.dataclass(frozen=True)
class Api:
    """What all requests share."""

    plugin: InternalPlugin
    strategy: Strategy
    authoriser: authorisation.Authoriser
    health: Health
    metrics: "Metrics"


@dataclasses.dataclass
class Call:
    """A handler's argument. The caller is identified when first asked for."""

    api: Api
    request: falcon.Request
    response: falcon.Response
    # The parts of the path, if the route has them.
    id: str = ""
    tag: str = ""

    @functools.cached_property
    def identity(self) -> Identity:
        """Who is calling. Raises falcon's 401 if the strategy refuses the token."""
        return self.api.strategy.identify(self.request)

    @functools.cached_property
    def context(self) -> RequestContext:
        """The caller, in its own project."""
        return self.context_in(self.identity.project_id)

    def context_in(self, project_id: str) -> RequestContext:
        """The caller, in a project that it has been allowed to name."""
        who = self.identity
        return RequestContext(
            project_id=project_id,
            user_name=who.user,
            roles=who.roles,
            is_admin=self.api.authoriser.allows(authorisation.IS_ADMIN, who, {}),
            request_id=self.request.context.request_id,
        )

    @property
    def root(self) -> str:
        """The API's URL as clients reach it, without a trailing slash."""
        url = self.api.plugin.conf.api.public_url or self.request.prefix
        return str(url).rstrip("/")

    def authorise(self, rule: str, target: Mapping[str, Any] | None = None) -> None:
        """Requires a rule, in the caller's project unless ``target`` names one."""
        own = {"project_id": self.identity.project_id}
        self.api.authoriser.require(rule, self.identity, own | dict(target or {}))

    def query(self) -> dict[str, list[str]]:
        """The query's parameters, each as a list even if it was given once."""
        return {
            name: value if isinstance(value, list) else [value]
            for name, value in self.request.params.items()
        }

    def body(self) -> Any:
        """The parsed JSON, unless its type, size or depth is refused. Call it once."""
        media_type, _, _ = (self.request.content_type or "").partition(";")
        # A browser sends any other type to any site, without asking.
        if "json" not in media_type:
            raise falcon.HTTPUnsupportedMediaType(
                description="send Content-Type: application/json"
            )
        most = self.api.plugin.conf.api.max_body_bytes
        length = self.request.content_length
        # A chunked body has no length, and only some servers mark its end.
        is_readable = length is None and self.request.env.get("wsgi.input_terminated")
        stream = self.request.stream if is_readable else self.request.bounded_stream
        try:
            if (length or 0) > most or len(raw := stream.read(most + 1)) > most:
                raise falcon.HTTPContentTooLarge(
                    description=f"a body may have {most:,} bytes"
                )
            body = json.loads(raw)
            too_deep = _is_too_deep(body)
        except RecursionError:
            too_deep = True
        except (ValueError, OSError) as error:
            raise exceptions.HTTPBadRequest(f"the body is not JSON: {error}") from None
        if too_deep:
            raise exceptions.HTTPBadRequest(
                f"a body may be nested {DEEPEST_BODY} levels deep"
            )
        return body


def _is_too_deep(body: Any) -> bool:
    level = [body]
    for _ in range(DEEPEST_BODY):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += value.values()
            elif isinstance(value, list):
                below += value
        level = below
    return any(isinstance(value, list | dict) for value in level)
