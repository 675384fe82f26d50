"""The handlers that every collection shares."""

import functools
import re
import urllib.parse
from typing import Any, NamedTuple

from gbp_lite import exceptions
from gbp_lite.model import values
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.rest.call import Call

# The gbp client sends `verbose` with -D, and means nothing by it.
PAGING = (
    "fields",
    "limit",
    "marker",
    "page_reverse",
    "sort_key",
    "sort_dir",
    "verbose",
)
_DIRECTION = values.Choice("asc", "desc")


class _Page(NamedTuple):
    """In the order of ``Plugin.list``'s arguments."""

    sorts: list[tuple[str, bool]]
    limit: int
    marker: str | None
    reverse: bool


def _page(query: dict[str, list[str]], most: int) -> _Page:
    keys = query.get("sort_key", [])
    directions = query.get("sort_dir") or ["asc"] * len(keys)
    if len(keys) != len(directions) or len(set(keys)) < len(keys):
        raise exceptions.HTTPBadRequest(
            "give each sort_key once, and one sort_dir for each"
        )
    try:
        sorts = [
            (key, _DIRECTION.parse(direction) == "asc")
            for key, direction in zip(keys, directions, strict=True)
        ]
        limit = values.Integer().parse(query.get("limit", [0])[-1]) or most
        marker = query.get("marker", [""])[-1] or None
        reverse = values.BOOLEAN.parse(query.get("page_reverse", [False])[-1])
        return _Page(sorts, min(limit, most), marker, reverse)
    except ValueError as error:
        raise exceptions.HTTPBadRequest(
            f"limit, sort_dir or page_reverse: {error}"
        ) from None


def with_columns(kind: Kind, call: Call, fields: list[str] | None) -> list[str] | None:
    """An access rule may test any plain attribute, whichever were asked for."""
    added = call.api.plugin.extensions.of(kind).extensions
    return fields and [*fields, *kind.columns, *added, "tenant_id"]


def _only(fields: list[str] | None, resource: Resource) -> Resource:
    if not fields:
        return resource
    return {name: value for name, value in resource.items() if name in fields}


def index(kind: Kind, call: Call) -> dict[str, Any]:
    """A page of the resources that the caller may see, with links to its neighbours."""
    call.authorise(f"get_{kind.name}")
    query = call.query()
    page = _page(query, call.api.plugin.conf.api.max_page_size)
    filters = {name: wanted for name, wanted in query.items() if name not in PAGING}
    fields = query.get("fields")
    found = call.api.plugin.list(
        call.context, kind.name, filters, with_columns(kind, call, fields), *page
    )

    def link(relation: str, marker: Resource) -> dict[str, str]:
        moved = {
            "limit": [page.limit],
            "marker": [marker["id"]],
            "page_reverse": [True] if relation == "previous" else [],
        }
        text = urllib.parse.urlencode(query | moved, doseq=True)
        return {"rel": relation, "href": f"{call.root}{call.request.path}?{text}"}

    is_full = len(found) == page.limit
    more, earlier = (page.marker, is_full) if page.reverse else (is_full, page.marker)
    links = []
    if found and more:
        links.append(link("next", found[-1]))
    if found and earlier:
        links.append(link("previous", found[0]))
    if call.api.authoriser.is_customised:
        found = [
            resource
            for resource in found
            if call.api.authoriser.allows(f"get_{kind.name}", call.identity, resource)
        ]
    body: dict[str, Any] = {
        kind.plural: [_only(fields, resource) for resource in found]
    }
    if links:
        body[f"{kind.plural}_links"] = links
    return body


def show(kind: Kind, call: Call) -> dict[str, Any]:
    """The resource in the path. Its access rule sees more than the ``fields`` shown."""
    query = call.query()
    if unknown := query.keys() - {"fields", "verbose"}:
        raise exceptions.HTTPBadRequest(f"unknown parameter {min(unknown)[:80]!r}")
    fields = query.get("fields")
    found = call.api.plugin.get(
        call.context, kind.name, call.id, with_columns(kind, call, fields)
    )
    call.authorise(f"get_{kind.name}", found)
    return {kind.name: _only(fields, found)}


def unwrapped(body: Any, key: str, form: str = "{...}") -> Any:
    """The value of a body's only key. ``form`` shows it in the error."""
    if not isinstance(body, dict) or list(body) != [key]:
        raise exceptions.HTTPBadRequest(
            f'expected a body of the form {{"{key}": {form}}}'
        )
    return body[key]


def _permitted(kind: Kind, call: Call, attributes: Any) -> Any:
    """The rule again, now with the project that the body names."""
    if isinstance(attributes, dict) and (
        named := attributes.get("project_id") or attributes.get("tenant_id")
    ):
        call.authorise(f"create_{kind.name}", {"project_id": named})
    return attributes


def create(kind: Kind, call: Call) -> dict[str, Any]:
    """Creates one resource, or under the plural key a list in one transaction."""
    call.authorise(f"create_{kind.name}")
    plugin, body = call.api.plugin, call.body()
    if not (isinstance(body, dict) and kind.plural in body):
        attributes = _permitted(kind, call, unwrapped(body, kind.name))
        return {kind.name: plugin.create(call.context, kind.name, attributes)}
    items, most = unwrapped(body, kind.plural), plugin.conf.api.max_page_size
    if not (isinstance(items, list) and 0 < len(items) <= most):
        raise exceptions.HTTPBadRequest(
            f"{kind.plural}: expected a list of 1 to {most:,} entries"
        )
    permitted = []
    for item in items:
        # Each may be wrapped again, as Neutron allows.
        is_wrapped = isinstance(item, dict) and list(item) == [kind.name]
        permitted.append(
            _permitted(kind, call, item[kind.name] if is_wrapped else item)
        )
    return {kind.plural: plugin.create_all(call.context, kind.name, permitted)}


def permit(kind: Kind, call: Call, verb: str, found: Resource) -> None:
    """Runs under the write lock, so that what was checked is what is changed."""
    call.authorise(f"{verb}_{kind.name}", found)
    header = call.request.get_header("If-Match")
    if header in (None, "*"):
        return
    match = re.fullmatch(r'"?revision_number=([0-9]{1,18})"?', str(header).strip())
    if not match:
        raise exceptions.HTTPBadRequest("If-Match must be revision_number=N")
    (wanted,) = match.groups()
    if int(wanted) != found["revision_number"]:
        raise exceptions.RevisionNumberConstraintFailed(
            f"{kind.describe(found)} is at revision_number "
            f"{found['revision_number']}, not {wanted}"
        )


def update(kind: Kind, call: Call) -> dict[str, Any]:
    """Changes a resource, if the access rule and any ``If-Match`` allow it."""
    attributes = unwrapped(call.body(), kind.name)
    check = functools.partial(permit, kind, call, "update")
    updated = call.api.plugin.update_if(
        call.context, kind.name, call.id, attributes, check
    )
    return {kind.name: updated}


def delete(kind: Kind, call: Call) -> None:
    """Deletes a resource, if the access rule and any ``If-Match`` allow it."""
    check = functools.partial(permit, kind, call, "delete")
    call.api.plugin.delete_if(call.context, kind.name, call.id, check)
