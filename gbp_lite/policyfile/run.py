"""``apply`` and ``plan``: one transaction, committed or rolled back."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from gbp_lite import exceptions
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.changelog import Change
from gbp_lite.policyfile import early, expectations, guardrails, revisions, steps
from gbp_lite.policyfile.apply import Application
from gbp_lite.policyfile.attempts import OnRefusal, StartOver
from gbp_lite.policyfile.comparison import Comparison
from gbp_lite.policyfile.document import Document, Mistakes, Name
from gbp_lite.policyfile.drift import Drift
from gbp_lite.policyfile.extents import TrafficChanges
from gbp_lite.policyfile.outcome import Outcome, Plan
from gbp_lite.policyfile.steps import Step
from gbp_lite.reach.visibility import Viewer

Advance = Callable[[], None]
_T = TypeVar("_T")


def run(
    service: Service,
    actor: Actor,
    document: Document,
    *,
    prune: bool = False,
    if_revision: int | None = None,
    last_drivers: Sequence[LoadedDriver] = (),
    advance: Advance = lambda: None,
) -> Outcome:
    """Apply it. Nothing is delivered yet: the caller decides how long to wait for that.

    :param last_drivers: follow the chain, in this transaction's precommit only.
    :param advance: is called after each entry.
    """

    def once(attempt: _Attempt) -> Outcome:
        with attempt.writing(dry_run=False) as work:
            if if_revision is not None:
                revisions.require_unchanged(work.store.transaction, if_revision)
            work.drivers += last_drivers
            outcome = attempt.carry_out(work)
            if work.log.ids:
                outcome.revision = work.log.revision
            return outcome

    first = _Attempt(service, actor, document, prune, advance)
    early.refuse(service, actor, document, prune=prune, if_revision=if_revision)
    return _in_some_order(once, first)


def plan(
    service: Service,
    actor: Actor,
    document: Document,
    *,
    prune: bool = False,
    advance: Advance = lambda: None,
) -> Plan:
    """Apply it and roll that back. Traffic is worked out once the lock is let go."""
    viewer = Viewer(actor.viewer)

    def once(attempt: _Attempt) -> tuple[Outcome, Comparison, Drift]:
        with attempt.writing(dry_run=True) as work:
            comparison = Comparison(work.store, document.project, viewer)
            outcome = attempt.carry_out(work)
            if work.log.ids:
                comparison.read_after(work.store)
            drift = Drift(work.store, service.conf, document, attempt.ids)
        return outcome, comparison, drift

    first = _Attempt(service, actor, document, prune, advance)
    early.refuse(service, actor, document, prune=prune)
    outcome, comparison, drift = _in_some_order(once, first)
    set_by_hand, file_alone = drift.compare(comparison.after, viewer)
    kept_open = comparison.open_beyond(file_alone) if file_alone else TrafficChanges()
    kept_open = kept_open.plus(comparison.open_to(drift.name_servers))
    in_use, now = service.read(
        lambda store: (comparison.in_use(store), store.transaction.now)
    )
    return Plan(
        **vars(outcome),
        in_use=in_use,
        now=now,
        traffic=comparison.planned(),
        unmanaged=drift.unmanaged,
        set_by_hand=set_by_hand,
        kept_open=kept_open,
    )


class _PlacedViolation(exceptions.GuardrailViolation):
    """It has a place like a file's other mistakes, but stays a conflict."""

    def __init__(self, placed: Mistakes, guardrail_id: str | None) -> None:
        super().__init__(str(placed), guardrail_id)
        self.mistakes = placed.mistakes

    @property
    def type(self) -> str:
        return exceptions.GuardrailViolation.__name__


@dataclasses.dataclass
class _Attempt:
    service: Service
    actor: Actor
    document: Document
    prune: bool
    advance: Advance
    on_refusal: OnRefusal = OnRefusal.START_OVER
    ids: dict[Name, str] = dataclasses.field(default_factory=dict, init=False)
    _unpruned: Collection[str] = dataclasses.field(default=(), init=False)

    def __post_init__(self) -> None:
        project_id = self.document.project
        if self.actor.viewer not in (None, project_id):
            raise exceptions.PolicyNotAuthorized(
                f"the policy is for project {project_id!r}, and only an admin may name "
                "another project than the context's"
            )
        self.actor = dataclasses.replace(self.actor, project_id=project_id)

    @contextlib.contextmanager
    def writing(self, *, dry_run: bool) -> Iterator[Lifecycle]:
        """Guardrails are judged as it ends."""
        try:
            with self.service.writing(dry_run=dry_run) as work:
                yield work
        except exceptions.GuardrailViolation as error:
            placed = guardrails.blamed(error, self.document, self.ids, self._unpruned)
            raise _PlacedViolation(placed, error.guardrail_id) from error

    def carry_out(self, work: Lifecycle) -> Outcome:
        store, document, viewer = work.store, self.document, Viewer(self.actor.viewer)
        application = Application(
            work,
            self.service.conf,
            self.actor,
            document,
            prune=self.prune,
            on_refusal=self.on_refusal,
        )
        self.ids, self._unpruned = application.ids, application.unpruned
        with _noting_steps(work, viewer) as taken:
            application.run(self.advance)
        if failed := expectations.failures(
            store, document.project, document.expectations, viewer
        ):
            raise Mistakes(failed)
        # Only the log still has the names of what has been deleted.
        work.log.flush()
        return Outcome(
            project_id=document.project,
            revision=store.transaction.revision,
            steps=steps.with_names(store, viewer, taken),
            unpruned=len(application.unpruned),
            warnings=sorted({*application.warnings, *application.cautions}),
            doubts=application.warnings,
        )


def _in_some_order(once: Callable[[_Attempt], _T], first: _Attempt) -> _T:
    """If the usual order fails, start over and let refused steps wait."""
    try:
        return once(first)
    except StartOver:
        return once(
            dataclasses.replace(first, on_refusal=OnRefusal.DEFER, advance=lambda: None)
        )


@contextlib.contextmanager
def _noting_steps(work: Lifecycle, viewer: Viewer) -> Iterator[list[Step]]:
    """Yields a list, which after the block has the changes that the viewer may see."""
    noted: list[Step | None] = []
    taken: list[Step] = []

    def note(change: Change) -> None:
        is_visible = viewer.may_see(change.current)
        step = Step.of(change, work.extensions) if is_visible else None
        # The numbers of changes that were undone are used again.
        noted[change.id - work.log.first :] = [step]

    work.observer = note
    yield taken
    taken += filter(None, noted[: len(work.log.ids)])
