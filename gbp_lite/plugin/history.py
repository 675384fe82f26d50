"""Reads the change log for people."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core import names
from gbp_lite.core.request import Actor
from gbp_lite.db import changelog
from gbp_lite.db.store import Store
from gbp_lite.model import durations, kinds
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import STAMPS, Kind, Resource
from gbp_lite.plugin import arguments, questions
from gbp_lite.policyfile import steps
from gbp_lite.policyfile.steps import Step
from gbp_lite.reach.visibility import Viewer

_NAME = kinds.PORT.attributes["name"].type
_TOLD_ELSEWHERE = ("id", "project_id", "implicit", "created_at", *STAMPS)


def history(
    store: Store,
    actor: Actor,
    kind: str | None,
    name: str | None,
    limit: int | None,
    *,
    with_names: bool = False,
    offset: int = 0,
) -> list[dict[str, Any]]:
    """The latest changes in the caller's project, oldest first.

    :param with_names: in place of the ids in the old and new values.
    :param offset: how many of the very latest to leave out.
    """
    limit = arguments.limit(limit)
    filters = _filters(store, actor, kind, name)
    rows = changelog.history(store.transaction, filters, limit, offset)
    changes = changelog.changes_in(store.transaction, rows)
    logged = [_step(change, store.extensions) for change in changes]
    show = steps.with_names if with_names else steps.redacted
    shown = show(store, Viewer(actor.viewer), logged)
    return [
        {
            "revision": row.revision,
            "time": durations.iso(row.at),
            "user": row.user_name,
            "request_id": row.request_id,
            "project_id": row.project_id,
            **step.as_json(),
        }
        for row, step in zip(rows, shown, strict=True)
    ]


def changed_resource(change: dict[str, Any]) -> Resource:
    """What an entry of ``history`` tells of its resource, for an access rule."""
    return {"project_id": change["project_id"], **change["old"], **change["new"]}


def _step(change: changelog.Change, extensions: Extensions) -> Step:
    """A create has all its values as new, and a delete as old."""
    step = Step.of(change, extensions)
    if change.original:
        return step
    kind = extensions.of(kinds.KINDS[change.kind])
    names = (name for name in kind.stored if name not in _TOLD_ELSEWHERE)
    whole = steps.public_values(kind, change.current, names)
    if change.operation == "create":
        return dataclasses.replace(step, new=whole)
    return dataclasses.replace(step, old=whole)


def _filters(
    store: Store, actor: Actor, kind: str | None, name: str | None
) -> dict[str, Sequence[str]]:
    filters: dict[str, Sequence[str]] = {}
    if actor.project_id or not actor.is_admin:
        filters["project_id"] = [questions.project_of(actor)]
    if kind is not None:
        filters["kind"] = [kinds.named(kind).name]
    if name is None:
        return filters
    if kind is None:
        raise exceptions.HTTPBadRequest("a name needs its kind")
    filters["resource_id"] = [arguments.parse("name", _NAME, name)]
    if not changelog.history(store.transaction, filters, 1):
        project_id = actor.project_id or names.project(store, None)
        filters["resource_id"] = [_id_of(store, kinds.named(kind), project_id, name)]
    return filters


def _id_of(store: Store, kind: Kind, project_id: str, name: str) -> str:
    """That of the one with the name, or else of the last to be deleted with it."""
    try:
        return str(names.find(store, kind, project_id, name)["id"])
    except exceptions.GbpResourceNotFound:
        deletes = {
            "project_id": [project_id],
            "kind": [kind.name],
            "operation": ["delete"],
        }
        for row in reversed(changelog.history(store.transaction, deletes, None)):
            if changelog.Change.from_row(row, store.extensions).current["name"] == name:
                return str(row.resource_id)
        raise
