"""The handlers for the tags of a resource, which are under its own access rules."""

from collections.abc import Callable
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.model.text import quote
from gbp_lite.rest import resources
from gbp_lite.rest.call import Call


def index(kind: Kind, call: Call) -> dict[str, Any]:
    """All the tags."""
    return {"tags": _read(kind, call)["tags"]}


def confirm(kind: Kind, call: Call) -> None:
    """Raises ``TagNotFound`` unless the resource has the tag in the path."""
    _require(kind, _read(kind, call), _in_path(call))


def add(kind: Kind, call: Call) -> None:
    """Adds the tag in the path, unless it is there already."""
    tag = _in_path(call)
    _change(kind, call, lambda found: [*found["tags"], tag])


def add_several(kind: Kind, call: Call) -> dict[str, Any]:
    """Adds the tags in the body, and returns all that there are then."""
    given = _in_body(call)
    return _change(kind, call, lambda found: found["tags"] + given)


def replace(kind: Kind, call: Call) -> dict[str, Any]:
    """Leaves only the tags in the body."""
    given = _in_body(call)
    return _change(kind, call, lambda found: given)


def remove(kind: Kind, call: Call) -> None:
    """Removes the tag in the path, or raises ``TagNotFound``."""
    unwanted = _in_path(call)

    def others(found: Resource) -> list[str]:
        _require(kind, found, unwanted)
        return [tag for tag in found["tags"] if tag != unwanted]

    _change(kind, call, others)


def clear(kind: Kind, call: Call) -> None:
    """Removes all the tags."""
    _change(kind, call, lambda found: [])


def _in_path(call: Call) -> str:
    # The router has dropped that slash, and the rest would be another tag.
    if call.request.env["PATH_INFO"].endswith("/"):
        raise exceptions.HTTPBadRequest(
            "a tag in the path cannot end in a slash; send it in the body of .../tags"
        )
    return call.tag


def _in_body(call: Call) -> list[Any]:
    given = resources.unwrapped(call.body(), "tags", "[...]")
    if not isinstance(given, list):
        raise exceptions.HTTPBadRequest(f"tags: expected a list, not {quote(given)}")
    return given


def _require(kind: Kind, found: Resource, tag: str) -> None:
    if tag not in found["tags"]:
        raise exceptions.TagNotFound(f"{kind.describe(found)} has no tag {quote(tag)}")


def _fetch(kind: Kind, call: Call) -> Resource:
    fields = resources.with_columns(kind, call, ["tags"])
    return call.api.plugin.get(call.context, kind.name, call.id, fields)


def _read(kind: Kind, call: Call) -> Resource:
    if call.query():
        raise exceptions.HTTPBadRequest("tags take no query parameters")
    found = _fetch(kind, call)
    call.authorise(f"get_{kind.name}", found)
    return found


def _change(
    kind: Kind, call: Call, new_tags: Callable[[Resource], list[str]]
) -> dict[str, Any]:
    """Reads and writes under one lock, so that no tag added meanwhile is lost."""
    plugin = call.api.plugin
    with plugin.transaction(call.context):
        found = _fetch(kind, call)
        resources.permit(kind, call, "update", found)
        updated = plugin.update(
            call.context, kind.name, call.id, {"tags": new_tags(found)}
        )
    return {"tags": updated["tags"]}
