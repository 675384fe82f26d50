"""``apply`` and ``plan``: one transaction, committed or rolled back."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.changelog import Change
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import STAMPS
from gbp_lite.policyfile import expectations
from gbp_lite.policyfile.apply import Application
from gbp_lite.policyfile.attempts import OnRefusal, StartOver
from gbp_lite.policyfile.document import Document, Mistakes
from gbp_lite.reach.differences import Differences
from gbp_lite.reach.matrix import Matrix
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy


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
        """Sum up a change from the log."""
        now, before = change.current, change.original or change.current
        stored = kinds.KINDS[change.kind].stored if change.original else ()
        altered = tuple(
            name for name in stored if now[name] != before[name] and name not in STAMPS
        )
        return cls(
            change.operation,
            change.kind,
            now["id"],
            now["name"],
            now["implicit"],
            altered,
        )

    def as_json(self) -> dict[str, Any]:
        """As ``plan``, ``apply`` and ``history`` print it."""
        return self._asdict() | {"attributes": list(self.attributes)}


@dataclasses.dataclass
class Outcome:
    """``revision`` is the database's: after an apply, or before a plan."""

    project_id: str
    revision: int
    steps: list[Step]
    # How many resources --prune would have deleted.
    unpruned: int
    # Only a plan has this.
    traffic: Differences | None = None

    def as_json(self) -> dict[str, Any]:
        """What the command prints. ``traffic`` is an iterator, as it may be vast."""
        shown: dict[str, Any] = {
            "project": self.project_id,
            "revision": self.revision,
            "changes": [step.as_json() for step in self.steps],
        }
        if self.traffic is not None:
            shown["traffic"] = self.traffic.as_json()
        return shown


def run(
    service: Service,
    actor: Actor,
    document: Document,
    *,
    prune: bool = False,
    dry_run: bool = False,
    if_revision: int | None = None,
    last_drivers: Sequence[LoadedDriver] = (),
    advance: Callable[[], None] = lambda: None,
) -> Outcome:
    """Nothing is delivered yet: the caller decides how long to wait for that.

    :param last_drivers: follow the chain, in this transaction's precommit only.
    :param advance: is called after each entry.
    """
    actor = _in_project(actor, document.project)
    comparison = _Comparison(document.project, Viewer(actor.viewer))

    def once(on_refusal: OnRefusal, advance: Callable[[], None]) -> Outcome:
        with service.writing(dry_run=dry_run) as work:
            _require_revision(work, if_revision)
            work.drivers += last_drivers
            application = Application(
                work, service.conf, actor, document, prune=prune, on_refusal=on_refusal
            )
            if dry_run:
                comparison.read_before(work.store)
            outcome = _carry_out(work, actor, application, document, advance)
            if work.log.ids and dry_run:
                comparison.read_after(work.store)
            elif work.log.ids:
                outcome.revision = work.log.revision
            return outcome

    try:
        outcome = once(OnRefusal.START_OVER, advance)
    except StartOver:
        outcome = once(OnRefusal.DEFER, lambda: None)
    if dry_run:
        outcome.traffic = comparison.differences()
    return outcome


def _in_project(actor: Actor, project_id: str) -> Actor:
    if actor.viewer not in (None, project_id):
        raise exceptions.PolicyNotAuthorized(
            f"the policy is for project {project_id!r}, and only an admin may name "
            "another project than the context's"
        )
    return dataclasses.replace(actor, project_id=project_id)


def _require_revision(work: Lifecycle, wanted: int | None) -> None:
    revision = work.store.transaction.revision
    if wanted not in (None, revision):
        raise exceptions.RevisionNumberConstraintFailed(
            f"the database is at revision {revision}, not {wanted!r}; plan again"
        )


def _carry_out(
    work: Lifecycle,
    actor: Actor,
    application: Application,
    document: Document,
    advance: Callable[[], None],
) -> Outcome:
    store, project_id, viewer = work.store, document.project, Viewer(actor.viewer)
    steps: list[Step | None] = []

    def note(change: Change) -> None:
        step = Step.of(change) if viewer.may_see(change.current) else None
        # The numbers of changes that were undone are used again.
        steps[change.id - work.log.first :] = [step]

    work.observer = note
    application.run(advance)
    if failed := expectations.failures(
        store, project_id, document.expectations, viewer
    ):
        raise Mistakes(failed)
    shown = [step for step in steps[: len(work.log.ids)] if step]
    revision = store.transaction.revision
    return Outcome(project_id, revision, shown, len(application.unpruned))


class _Comparison:
    """Reads the policy under the write lock, and compares once that is let go."""

    def __init__(self, project_id: str, viewer: Viewer) -> None:
        self._project_id = project_id
        self._viewer = viewer
        self._everyone = False
        self._policies: list[Policy] = []

    def read_before(self, store: Store) -> None:
        self._everyone = self._shares(store)
        self._policies = [self._load(store)]

    def read_after(self, store: Store) -> None:
        self._policies.append(self._load(store))

    def differences(self) -> Differences:
        if len(self._policies) < 2:
            return Differences()
        before, after = (
            Matrix.of(
                self._viewer.for_matrix(policy),
                self._project_id,
                everyone=self._everyone,
            )
            for policy in self._policies
        )
        return Differences.between(before, after)

    def _shares(self, store: Store) -> bool:
        """Whether a change here could alter traffic within other projects."""
        filters = {"project_id": [self._project_id], "shared": [True]}
        return any(
            store.count(kind, filters)
            for kind in kinds.KINDS.values()
            if "shared" in kind.attributes
        )

    def _load(self, store: Store) -> Policy:
        if self._everyone:
            return policies.of_groups(store, {})
        return policies.of_project(store, self._project_id)
