"""Finds resources by name, as a project's files and commands refer to them."""

from collections.abc import Collection, Iterator

from gbp_lite import exceptions
from gbp_lite.db.store import Store
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.model.text import Hints, quote, suggest


def find(
    store: Store,
    kind: Kind,
    project_id: str,
    name: str,
    *,
    besides: Collection[str] = (),
    also_known: Collection[str] = (),
    hints: Hints | None = None,
) -> Resource:
    """The project's own of that name, else the one of that id, else a shared one.

    :param besides: ids to pass over.
    :param also_known: more names from which to suggest.
    """
    for filters in (
        {"name": [name], "project_id": [project_id]},
        {"id": [name]},
        {"name": [name]},
    ):
        found = [
            resource
            for resource in store.list(kind.name, filters, ["id", "name"], project_id)
            if resource["id"] not in besides
        ]
        if len(found) > 1:
            ids = ", ".join(resource["id"] for resource in found[:3])
            raise exceptions.HTTPBadRequest(
                f"{quote(name)} is ambiguous: it names {len(found)} {kind.plural}; "
                f"give one's id ({ids})"
            )
        if found:
            return found[0]

    def known() -> Iterator[str]:
        yield from also_known
        visible = store.list(kind.name, fields=["id", "name"], viewer=project_id)
        yield from (row["name"] for row in visible if row["id"] not in besides)

    hint = (hints or Hints()).suggest(name, known())
    raise kind.not_found(f"no {kind.label} {quote(name)}{hint}")


def find_own(store: Store, kind: Kind, project_id: str, name: str) -> Resource:
    """Like ``find``, for a change: another project's shared resource is refused."""
    found = store.row(kind, find(store, kind, project_id, name)["id"])
    if found["project_id"] != project_id:
        raise exceptions.PolicyNotAuthorized(
            f"{kind.describe(found)} is shared by project {found['project_id']!r}; to "
            "change it, give that --project"
        )
    return found


def project(store: Store, wanted: str | None) -> str:
    """That project if it exists, or with None the only one. For admins alone."""
    if wanted and store.has_project(wanted):
        return wanted
    known = store.projects()
    if wanted:
        raise exceptions.GbpResourceNotFound(
            f"no project {quote(wanted)}{suggest(wanted, known)}"
        )
    if len(known) > 1:
        shown = ", ".join(known[:8])
        if len(known) > 8:
            shown += ", ..."
        raise exceptions.HTTPBadRequest(
            f"the database holds several projects ({shown}); choose one with --project"
        )
    return known[0] if known else "default"
