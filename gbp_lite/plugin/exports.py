"""``export``: a project as it is, or as it was at a revision."""

from typing import Any

from gbp_lite import exceptions
from gbp_lite.core import names
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db import changelog, past
from gbp_lite.db.store import Store
from gbp_lite.plugin import arguments, questions
from gbp_lite.policyfile import export as writer

#: A policy file, and the settings that it cannot keep.
Export = tuple[dict[str, Any], list[str]]


def export(service: Service, actor: Actor, revision: int | None) -> Export:
    """The caller's project. It reads one snapshot, and takes no lock."""
    project_id = questions.project_of(actor)
    revision = arguments.revision("revision", revision)

    def write(store: Store) -> Export:
        if revision is None:
            found = writer.export(store, service.conf, project_id, actor.viewer)
        else:
            then = past.Past(store, revision, project_id)
            found = writer.export(then, service.conf, project_id, actor.viewer, store)
        return found.document, found.losses

    return service.read(write)


def project_at(store: Store, wanted: str | None, revision: int) -> str:
    """Like ``names.project``, but it also knows those that have been emptied since."""
    changed = changelog.projects(store.transaction, past.position_of(store, revision))
    if wanted in changed:
        return wanted
    if wanted or not changed or store.projects():
        return names.project(store, wanted)
    if len(changed) > 1:
        raise exceptions.HTTPBadRequest(
            "the history holds several projects; choose one with --project"
        )
    return changed[0]
