"""Compares two files. Each is built by itself, so neither has to fit on the other."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.model import kinds
from gbp_lite.model.schema import Access, AttributeMap, Kind, Resource
from gbp_lite.model.text import quote
from gbp_lite.policyfile import defaults, guardrails, part, selection
from gbp_lite.policyfile.apply import SEGMENTS, UNORDERED, Application
from gbp_lite.policyfile.document import Document, Entry, Mistake, file_key, substitute
from gbp_lite.policyfile.extents import TrafficChanges
from gbp_lite.policyfile.outcome import Diff
from gbp_lite.policyfile.steps import Step
from gbp_lite.reach.matrix import Matrix
from gbp_lite.topology import policy as policies


@dataclasses.dataclass(frozen=True)
class _State:
    #: By kind and name, the attributes that the file gives, with names for ids.
    resources: dict[str, dict[str, Resource]]
    matrix: Matrix
    #: What could not be built, and so is missing from the traffic.
    doubts: list[Mistake]
    #: Idle ranges, audit mode and broken guardrails, which matter only in the new file.
    faults: list[Mistake]
    is_partial: bool


def diff(scratch: Service, actor: Actor, old: Document, new: Document) -> Diff:
    """Expectations are not tested. Raises ``Mistakes`` if either cannot be built."""
    before, after = _build(scratch, actor, old), _build(scratch, actor, new)
    warnings = {*before.doubts, *after.doubts, *after.faults}
    if old.project != new.project and any(old) and any(new):
        problem = (
            f"this is for project {quote(new.project)}, and the old policy is for "
            f"{quote(old.project)}"
        )
        warnings.add(Mistake(new.place, problem))
    steps: list[Step] = []
    for name, kind in kinds.KINDS.items():
        declared = scratch.extensions.of(kind)
        found = [*_steps(kind, declared, before.resources[name], after.resources[name])]
        warnings.update(_not_in_place(declared, found, new))
        steps += found
    return Diff(
        project_id=new.project if any(new) else old.project,
        steps=steps,
        traffic=TrafficChanges.between(before.matrix, after.matrix),
        is_partial=before.is_partial or after.is_partial,
        warnings=sorted(warnings),
    )


def _not_in_place(
    declared: AttributeMap, steps: list[Step], new: Document
) -> Iterator[Mistake]:
    """Each file is sound, but the new one cannot be applied over the old."""
    updatable = declared.settable(Access.UPDATE)
    for step in steps:
        for name in step.attributes:
            if name not in updatable:
                entry = new.entries[step.kind][step.name]
                problem = f"{entry}: {file_key(name)} cannot be changed in place"
                yield Mistake(entry.place, problem)


def _build(scratch: Service, actor: Actor, document: Document) -> _State:
    actor = dataclasses.replace(actor, project_id=document.project)
    known = part.self_contained(document, scratch.conf)
    broken = []
    try:
        with scratch.writing(dry_run=True) as work:
            application = Application(
                work, scratch.conf, actor, known.document, prune=False
            )
            application.run()
            policy = policies.of_project(work.store, document.project)
    except exceptions.GuardrailViolation as error:
        broken = guardrails.blamed(error, document, application.ids).mistakes
    default_segment = defaults.segment_name(scratch.conf)
    if default_segment not in document.entries[kinds.EXTERNAL_SEGMENT.name]:
        default_segment = ""
    resources = {
        kind: {name: _given(entry, default_segment) for name, entry in found.items()}
        for kind, found in selection.expanded(document).entries.items()
    }
    doubts = [*known.doubts, *application.warnings]
    faults = [*application.cautions, *broken]
    matrix = Matrix.of(policy, document.project)
    is_partial = bool(known.doubtful or known.incomplete)
    return _State(resources, matrix, doubts, faults, is_partial)


def _given(entry: Entry, default_segment: str) -> Resource:
    """Addresses that the file leaves open are not compared: they differ by chance."""
    given: Resource = substitute(entry.attributes, lambda name: name.name)
    if default_segment and SEGMENTS in entry.kind.links:
        on_default = entry.kind.links[SEGMENTS].from_links([(default_segment, None)])
        given.setdefault(SEGMENTS, on_default)
    return given


def _steps(
    kind: Kind,
    declared: AttributeMap,
    before: dict[str, Resource],
    after: dict[str, Resource],
) -> Iterator[Step]:
    for name in sorted({*before, *after}):
        if name not in before:
            yield Step("create", kind.name, "", name, new=after[name])
        elif name not in after:
            yield Step("delete", kind.name, "", name, old=before[name])
        elif before[name] != after[name]:
            old, new = declared.new(before[name]), declared.new(after[name])
            altered = tuple(
                attribute
                for attribute in declared.stored
                if not _is_same(kind, attribute, old[attribute], new[attribute])
            )
            if altered:
                yield Step(
                    "update",
                    kind.name,
                    "",
                    name,
                    attributes=altered,
                    old={attribute: old[attribute] for attribute in altered},
                    new={attribute: new[attribute] for attribute in altered},
                )


def _is_same(kind: Kind, attribute: str, old: Any, new: Any) -> bool:
    """The order of a list of names, tags or ranges means nothing."""
    if attribute in UNORDERED:
        return set(old) == set(new)
    link = kind.links.get(attribute)
    return set(link.links(old)) == set(link.links(new)) if link else bool(old == new)
