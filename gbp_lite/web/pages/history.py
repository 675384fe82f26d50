"""The history: who changed what, with old and new values."""

import itertools
from typing import Any, NamedTuple

from gbp_lite.model import kinds, wording
from gbp_lite.plugin import Ref, changed_resource
from gbp_lite.web.pages import common
from gbp_lite.web.visit import Visit

CHANGES_A_PAGE = 50

_KINDS = {kind.name: kind.label for kind in reversed(kinds.KINDS.values())}

Json = dict[str, Any]


class Change(NamedTuple):
    """One change, and each attribute's old and new value as text."""

    logged: Json
    label: str
    ref: Ref
    values: list[tuple[str, str, str]]


def load(visit: Visit) -> Json:
    """The latest changes first, under their revisions."""
    visit.require("get_history")
    kind, name, number = visit.given("kind"), visit.given("name"), visit.number("page")
    values: Json = {"kinds": _KINDS, "number": number, "name": name}
    if visit.files:
        return values
    if name and not kind:
        named, _ = visit.inspector.end(name)
        kind, name = (named.kind, named.id) if named else (kind, name)
    skipped = (number - 1) * CHANGES_A_PAGE
    try:
        logged = visit.inspector.history(
            kind or None, name or None, CHANGES_A_PAGE + 1, skipped
        )[::-1]
    except common.MISTAKES as error:
        return values | {"error": error}
    changes = [
        _change(change)
        for change in logged[:CHANGES_A_PAGE]
        if visit.may(f"get_{change['kind']}", resource=changed_resource(change))
    ]
    by_revision = itertools.groupby(changes, lambda change: change.logged["revision"])
    return values | {
        "revisions": [list(found) for _, found in by_revision],
        "has_more": len(logged) > CHANGES_A_PAGE,
    }


def _change(logged: Json) -> Change:
    old, new = logged["old"], logged["new"]
    if logged["operation"] == "update":
        values = [
            (name, *wording.old_and_new(name, old[name], new[name])) for name in new
        ]
    else:
        texts = {
            name: wording.brief(wording.flat(name, value))
            for name, value in (old | new).items()
            if value not in (None, "", [], {})
        }
        values = [(name, text, text) for name, text in texts.items()]
    id = "" if logged["operation"] == "delete" else logged["id"]
    ref = Ref(logged["kind"], id, logged["name"] or logged["id"])
    return Change(logged, _KINDS[logged["kind"]], ref, values)
