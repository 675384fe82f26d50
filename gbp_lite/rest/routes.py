"""The one table of routes, from which the OpenAPI document derives too."""

import functools
from collections.abc import Iterator
from typing import Any

from gbp_lite.model import kinds
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Kind
from gbp_lite.rest import discovery, openapi, questions, resources, tags
from gbp_lite.rest.call import Call
from gbp_lite.rest.route import Route

METRICS = "/metrics"

_POLICY = "/v2.0/grouppolicy"


def _path(kind: Kind) -> str:
    return f"{'/v2.0' if kind in kinds.MAPPED else _POLICY}/{kind.plural}"


def _collection(kind: Kind, extensions: Extensions) -> Iterator[Route]:
    for method, suffix, handler in (
        ("GET", "", resources.index),
        ("POST", "", resources.create),
        ("GET", "/{id}", resources.show),
        ("PUT", "/{id}", resources.update),
        ("DELETE", "/{id}", resources.delete),
    ):
        verb = handler.__name__
        summary = (
            f"List {kind.plural}"
            if verb == "index"
            else f"{verb.capitalize()} one {kind.label}"
        )
        yield Route(
            method,
            _path(kind) + suffix,
            functools.partial(handler, kind),
            summary,
            openapi.details(kind, extensions.of(kind), verb),
        )


def _tags(kind: Kind) -> Iterator[Route]:
    for method, suffix, handler, status, summary in (
        ("GET", "", tags.index, 200, "List the tags of"),
        ("POST", "", tags.add_several, 200, "Add tags to"),
        ("PUT", "", tags.replace, 200, "Replace the tags of"),
        ("DELETE", "", tags.clear, 204, "Remove all tags from"),
        ("GET", "/{tag}", tags.confirm, 204, "Confirm a tag of"),
        ("PUT", "/{tag}", tags.add, 201, "Add a tag to"),
        ("DELETE", "/{tag}", tags.remove, 204, "Remove a tag from"),
    ):
        yield Route(
            method,
            f"{_path(kind)}/{{id}}/tags{suffix}",
            functools.partial(handler, kind),
            f"{summary} one {kind.label}",
            openapi.tag_details(method, is_single=bool(suffix)),
            unusual_status=status,
        )


def _document(call: Call) -> dict[str, Any]:
    extensions = call.api.plugin.extensions
    return openapi.document(_table(extensions), extensions)


_GENERAL = [
    Route("GET", "/", discovery.versions, "List the API's versions", needs_token=False),
    Route(
        "GET",
        "/healthcheck",
        discovery.health,
        "200 if the database answers",
        needs_token=False,
    ),
    Route(
        "GET",
        METRICS,
        discovery.metrics,
        "Metrics for Prometheus",
        {"media_type": "text/plain", "answer": {"type": "string"}},
        needs_token=False,
    ),
    Route("GET", "/openapi.json", _document, "This document", needs_token=False),
    Route(
        "GET", "/v2.0", discovery.network_version, "Show the version", needs_token=False
    ),
    Route(
        "GET",
        "/v3",
        discovery.identity_version,
        "Show the login's version",
        needs_token=False,
    ),
    Route(
        "POST",
        "/v3/auth/tokens",
        discovery.log_in,
        "Log in; the token is in X-Subject-Token",
        openapi.LOGIN,
        needs_token=False,
    ),
    Route("GET", "/v2.0/extensions", discovery.extensions, "List the extensions"),
    Route("GET", "/v2.0/extensions/{id}", discovery.extension, "Show one extension"),
    Route("GET", "/v2.0/security-groups", discovery.security_groups, "An empty list"),
    Route(
        "GET",
        f"{_POLICY}/why",
        questions.explain,
        "Say whether traffic passes, and why",
        openapi.question("from", "to", "traffic"),
    ),
    Route(
        "GET",
        f"{_POLICY}/matrix",
        questions.tabulate,
        "List who may reach whom",
        openapi.question(),
    ),
    *(
        Route(
            "GET",
            f"{_POLICY}/{question}",
            functools.partial(questions.of_traffic, question),
            summary,
            openapi.question(optional=questions.OF_TRAFFIC[question]),
        )
        for question, summary in (
            ("flows", "List the connections that were allowed and denied"),
            ("hits", "Show how each rule set, rule and pair has been used"),
            ("unused", "List what no traffic has used"),
            ("learn", "Give a policy that also allows what audit mode saw"),
        )
    ),
    Route(
        "GET",
        f"{_POLICY}/history",
        questions.history,
        "List the latest changes, with old and new values",
        openapi.question(optional=questions.OF_HISTORY),
    ),
    Route("GET", f"{_POLICY}/status", questions.status, "Show how each backend stands"),
]


def _table(extensions: Extensions) -> list[Route]:
    """All routes. The attributes that drivers add show only in their details."""
    every = kinds.KINDS.values()
    return [
        *_GENERAL,
        *(route for kind in every for route in _collection(kind, extensions)),
        *(route for kind in every for route in _tags(kind)),
    ]


ROUTES = _table(Extensions())
