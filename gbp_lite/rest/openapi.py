"""Describes the routes as OpenAPI 3.1."""

from collections.abc import Iterable
from importlib import metadata
from typing import Any

from gbp_lite.model import kinds, oslo_types, values
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Access, AttributeMap, Kind
from gbp_lite.model.values import Schema
from gbp_lite.rest.route import Route

_TEXT: Schema = {"type": "string"}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _parameter(
    name: str, schema: Schema, place: str = "query", **more: Any
) -> dict[str, Any]:
    return {"name": name, "in": place, "schema": schema, **more}


_IF_MATCH = _parameter(
    "If-Match", _TEXT | {"pattern": "^revision_number=[0-9]+$"}, "header"
)
_TAG_FILTERS = {
    "tags": "Has all of these tags",
    "tags-any": "Has at least one of these tags",
    "not-tags": "Lacks at least one of these tags",
    "not-tags-any": "Has none of these tags",
}


def _creatable(kind: AttributeMap) -> list[str]:
    return [*kind.settable(Access.CREATE), "tenant_id"]


def _attributes(kind: AttributeMap, names: Iterable[str]) -> Schema:
    writable = {*_creatable(kind), *kind.settable(Access.UPDATE)}
    properties = {}
    for name in names:
        attribute = kind.attributes[name]
        schema = attribute.type.schema
        if attribute.may_be_null:
            schema = values.nullable(schema)
        if attribute.driver:
            schema = schema | {
                "description": attribute.help,
                "default": attribute.default,
            }
        if attribute.admin_only:
            meaning = f"{schema.get('description', '')} Only an admin may set it."
            schema = schema | {"description": meaning.lstrip()}
        if name not in writable:
            schema = schema | {"readOnly": True}
        properties[attribute.name] = schema
    return {"type": "object", "properties": properties}


def _schemas(kind: Kind, declared: AttributeMap) -> dict[str, Schema]:
    required = [
        name for name, attribute in kind.attributes.items() if attribute.required
    ]
    closed = {"additionalProperties": False}
    create = _attributes(declared, _creatable(declared))
    update = _attributes(declared, declared.settable(Access.UPDATE))
    return {
        kind.name: _attributes(declared, declared.public),
        f"{kind.name}_create": create | closed | {"required": required},
        f"{kind.name}_update": update | closed,
    }


def _listing_parameters(kind: AttributeMap) -> list[dict[str, Any]]:
    plain = (values.Text, values.Integer, values.Boolean)
    scalars = [
        name
        for name in kind.columns
        if isinstance(kind.attributes[name].type, plain) or name in kind.references
    ]
    return [
        _parameter("limit", values.Integer().schema),
        _parameter("marker", _TEXT),
        _parameter("page_reverse", values.BOOLEAN.schema),
        _parameter("sort_key", _array({"enum": [*scalars, "status"]})),
        _parameter("sort_dir", _array({"enum": ["asc", "desc"]})),
        _parameter("changed_since", _TEXT | {"format": "date-time"}),
        *(
            _parameter(name, _TEXT, description=f"{meaning}, with commas between them.")
            for name, meaning in _TAG_FILTERS.items()
        ),
        *(
            _parameter(name, _array(kind.attributes[name].type.schema))
            for name in (*scalars, "status")
        ),
        *(
            _parameter(name, _array(_TEXT))
            for name in (*kind.links, *kind.referrers)
            if name in kind.public
        ),
        *(
            _parameter(name, _array(attribute.type.schema))
            for name, attribute in kind.attributes.items()
            if oslo_types.is_filterable(attribute.type)
        ),
    ]


def details(kind: Kind, declared: AttributeMap, verb: str) -> dict[str, Any]:
    """The parameters, the body and the answer of one route of a collection."""

    def single(suffix: str = "") -> Schema:
        return _object(**{kind.name: _named(kind.name + suffix)})

    def many(suffix: str = "") -> Schema:
        return _object(**{kind.plural: _array(_named(kind.name + suffix))})

    fields = _parameter("fields", _array(_TEXT))
    by_verb: dict[str, dict[str, Any]] = {
        "index": {
            "parameters": [fields, *_listing_parameters(declared)],
            "answer": many(),
        },
        "show": {"parameters": [fields], "answer": single()},
        "create": {
            "body": {"oneOf": [single("_create"), many("_create")]},
            "answer": {"oneOf": [single(), many()]},
        },
        "update": {
            "parameters": [_IF_MATCH],
            "body": single("_update"),
            "answer": single(),
        },
        "delete": {"parameters": [_IF_MATCH]},
    }
    return by_verb[verb]


def tag_details(method: str, *, is_single: bool) -> dict[str, Any]:
    """The same for a route on one tag of a resource, or on all of them."""
    found: dict[str, Any] = {"parameters": [] if method == "GET" else [_IF_MATCH]}
    if is_single:
        return found | {"answer": None}
    tags = _object(tags=_array(values.Tags().item.schema))
    if method in ("POST", "PUT"):
        found["body"] = tags
    return found | {"answer": tags}


def question(*required: str, optional: Iterable[str] = ()) -> dict[str, Any]:
    """The details of a question's route: ``project_id``, and these parameters."""
    return {
        "parameters": [
            _parameter("project_id", _TEXT),
            *(_parameter(name, _TEXT, required=True) for name in required),
            *(_parameter(name, _TEXT) for name in optional),
        ]
    }


LOGIN = {
    "body": _object(
        auth=_object(
            identity=_object(
                password=_object(user=_object(name=_TEXT, password=_TEXT))
            ),
            scope=_object(project=_object(name=_TEXT)),
        )
    )
}


def _operation(route: Route) -> dict[str, Any]:
    own = route.details
    schema = None if route.status == 204 else own.get("answer", {"type": "object"})
    answer = _json(schema) if schema else {}
    if "media_type" in own:
        answer = {"content": {own["media_type"]: {"schema": schema}}}
    in_path = [
        _parameter(name, _TEXT, "path", required=True)
        for name in ("id", "tag")
        if f"{{{name}}}" in route.path
    ]
    operation = {
        "summary": route.summary,
        "parameters": in_path + own.get("parameters", []),
        "security": [{"token": []}] if route.needs_token else [],
        "responses": {
            str(route.status): {"description": "Done", **answer},
            "default": {"description": "Refused or failed", **_json(_named("error"))},
        },
    }
    if "body" in own:
        operation["requestBody"] = {"required": True, **_json(own["body"])}
    return operation


def document(routes: Iterable[Route], extensions: Extensions) -> dict[str, Any]:
    """The whole description: these routes, and the schemas of every kind."""
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    schemas = {
        name: schema
        for kind in kinds.KINDS.values()
        for name, schema in _schemas(kind, extensions.of(kind)).items()
    }
    schemas["error"] = _object(
        NeutronError=_object(type=_TEXT, message=_TEXT, detail=_TEXT)
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "gbp_lite", "version": metadata.version("gbp_lite")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "token": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"}
            },
        },
    }
