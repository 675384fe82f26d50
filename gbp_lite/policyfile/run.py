"""``apply`` and ``plan``: one transaction, committed or rolled back."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from oslo_context.context import RequestContext

from gbp_lite import exceptions
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.service import Service
from gbp_lite.db.changelog import Change
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.policyfile import expectations
from gbp_lite.policyfile.apply import Application
from gbp_lite.policyfile.attempts import OnRefusal, StartOver
from gbp_lite.policyfile.document import Document, Mistakes
from gbp_lite.reach import matrix
from gbp_lite.topology import policy


class Step(NamedTuple):
    """One change, in brief. ``attributes`` are those that an update alters."""

    operation: str
    kind: str
    id: str
    name: str
    implicit: bool
    attributes: tuple[str, ...]

    @classmethod
    def of(cls, change: Change) -> "Step":
        now, before = change.current, change.original or change.current
        stored = kinds.KINDS[change.kind].stored if change.original else ()
        altered = tuple(
            name
            for name in stored
            if now[name] != before[name] and name != "revision_number"
        )
        return cls(
            change.operation,
            change.kind,
            now["id"],
            now["name"],
            now["implicit"],
            altered,
        )


@dataclasses.dataclass
class Outcome:
    """``revision`` is the database's: after an apply, or before a plan."""

    revision: int = 0
    # How many resources --prune would have deleted.
    unpruned: int = 0
    steps: list[Step] = dataclasses.field(default_factory=list)
    traffic: list[matrix.Difference] = dataclasses.field(default_factory=list)


def run(
    service: Service,
    request: RequestContext,
    document: Document,
    *,
    prune: bool = False,
    dry_run: bool = False,
    if_revision: int | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Outcome:
    """Nothing is delivered yet: the caller decides how long to wait for that."""

    def once(on_refusal: OnRefusal, advance: Callable[[], None]) -> Outcome:
        with service.writing(dry_run=dry_run) as work:
            _require_revision(work, if_revision)
            application = Application(
                work,
                service.conf,
                request,
                document,
                prune=prune,
                on_refusal=on_refusal,
            )
            return _carry_out(work, application, document, dry_run, advance)

    try:
        return once(OnRefusal.START_OVER, advance)
    except StartOver:
        return once(OnRefusal.DEFER, lambda: None)


def _require_revision(work: Lifecycle, wanted: int | None) -> None:
    revision = work.store.transaction.revision
    if wanted not in (None, revision):
        raise exceptions.RevisionNumberConstraintFailed(
            f"the database is at revision {revision}, not {wanted}; plan again"
        )


def _carry_out(
    work: Lifecycle,
    application: Application,
    document: Document,
    dry_run: bool,
    advance: Callable[[], None],
) -> Outcome:
    store, project = work.store, document.project
    outcome = Outcome(store.transaction.revision)

    def note(change: Change) -> None:
        # The numbers of changes that were undone are used again.
        outcome.steps[change.id - work.log.first :] = [Step.of(change)]

    work.observer = note
    everyone = dry_run and _shares(store, project)
    before = _matrix(store, project, everyone) if dry_run else []
    application.run(advance)
    del outcome.steps[len(work.log.ids) :]
    outcome.unpruned = len(application.unpruned)
    if failed := expectations.failures(store, project, document.expectations):
        raise Mistakes(failed)
    if dry_run and outcome.steps:
        outcome.traffic = matrix.differences(before, _matrix(store, project, everyone))
    elif outcome.steps:
        outcome.revision = work.log.revision
    return outcome


def _shares(store: Store, project_id: str) -> bool:
    """Whether a change here could alter traffic within other projects."""
    filters = {"project_id": [project_id], "shared": [True]}
    return any(
        store.count(kind, filters)
        for kind in kinds.KINDS.values()
        if "shared" in kind.attributes
    )


def _matrix(store: Store, project_id: str, everyone: bool) -> list[matrix.Cell]:
    loaded = (
        policy.load(store, {}) if everyone else policy.of_project(store, project_id)
    )
    return matrix.matrix(loaded, project_id, everyone=everyone)
