"""Judges a file by itself, on a scratch database."""

import dataclasses
from collections.abc import Iterator

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.model import kinds
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.text import quote, suggest
from gbp_lite.policyfile import defaults, expectations
from gbp_lite.policyfile.apply import CHILDREN, SEGMENTS, Application
from gbp_lite.policyfile.document import (
    Document,
    Entry,
    Expectation,
    Mistake,
    Mistakes,
    Name,
    names_in,
)
from gbp_lite.policyfile.selection import EXTERNAL, GROUP, Selection
from gbp_lite.reach import ends, lint
from gbp_lite.topology import policy

# Lists from which an unknown name can be dropped, leaving the rest to judge.
_DIVISIBLE = (policy.PROVIDED, policy.CONSUMED, CHILDREN, "policy_rules")


@dataclasses.dataclass
class Report:
    """What ``check`` found. ``passed`` and ``skipped`` count expectations."""

    errors: list[Mistake] = dataclasses.field(default_factory=list)
    warnings: list[Mistake] = dataclasses.field(default_factory=list)
    passed: int = 0
    skipped: int = 0
    #: What the file opens to the outside.
    notes: list[Mistake] = dataclasses.field(default_factory=list)
    #: Those of the warnings that leave part of the file unjudged or without effect.
    doubts: list[Mistake] = dataclasses.field(default_factory=list)


def check(scratch: Service, actor: Actor, document: Document) -> Report:
    """Applies what needs nothing stored, tests and lints that, and rolls it back."""
    actor = dataclasses.replace(actor, project_id=document.project)
    selection = Selection(document.selectors, _parties(document))
    report = Report(errors=selection.ambiguous)
    report.doubts += [*_undefined(document), *selection.unknown.values()]
    report.doubts += selection.unmatched
    document = _expanded(document, selection)
    segment = defaults.segment_name(scratch.conf)
    doubtful = set()
    if segment and segment not in document.entries["external_segment"]:
        for entry in document.entries["external_policy"].values():
            if SEGMENTS not in entry.attributes:
                doubtful.add(entry.key)
                report.doubts.append(
                    Mistake(
                        entry.place,
                        f"{entry} needs the segment {segment!r}, which the file does "
                        "not define",
                    )
                )
    known = _self_contained(document, doubtful)
    try:
        with scratch.writing(dry_run=True) as work:
            application = Application(work, scratch.conf, actor, known, prune=False)
            application.run()
            places = {id: name.place for name, id in application.ids.items()}
            unsure = {
                application.ids[name] for name in doubtful if name in application.ids
            }
            outside_unsure = any(name.kind == "external_policy" for name in doubtful)
            for expected in document.expectations:
                if reason := _untestable(
                    work.store, document.project, expected, unsure, outside_unsure
                ):
                    report.skipped += 1
                    report.doubts.append(
                        Mistake(expected.place, f"skipped `{expected}`: {reason}")
                    )
                else:
                    failed = expectations.failures(
                        work.store, document.project, [expected]
                    )
                    report.errors += failed
                    report.passed += not failed
            for note in lint.lint(
                policy.of_project(work.store, document.project), document.project
            ):
                if note.id in places and note.id not in unsure:
                    found = report.notes if note.is_opening else report.warnings
                    found.append(Mistake(places[note.id], note.message))
    except Mistakes as error:
        report.errors += error.mistakes
    report.notes = sorted(set(report.notes))
    report.doubts = sorted(set(report.doubts))
    report.warnings = sorted({*report.warnings, *report.doubts})
    return report


def _parties(document: Document) -> list[Resource]:
    return [
        {"key": entry.key, "name": entry.name, "tags": entry.attributes.get("tags", [])}
        for kind in (GROUP, EXTERNAL)
        for entry in document.entries[kind.name].values()
    ]


def _expanded(document: Document, selection: Selection) -> Document:
    """The same, with each party's contracts spelt out in its own entry."""
    entries = {kind: dict(found) for kind, found in document.entries.items()}
    for key, sides in selection.chosen.items():
        entry = entries[key.kind][key.name]
        contracts = {
            side: list(dict.fromkeys(entry.attributes.get(side, []) + names))
            for side, names in sides.items()
        }
        entries[key.kind][key.name] = dataclasses.replace(
            entry, attributes=entry.attributes | contracts
        )
    return dataclasses.replace(document, entries=entries, selectors=[])


def _undefined(document: Document) -> Iterator[Mistake]:
    for entry in document:
        for name in names_in(entry.attributes):
            if name not in document:
                hint = suggest(name.name, document.entries[name.kind])
                label = kinds.KINDS[name.kind].label
                yield Mistake(
                    name.place, f"the file defines no {label} {quote(name.name)}{hint}"
                )


def _self_contained(document: Document, doubtful: set[Name]) -> Document:
    """The part that needs nothing stored. What the rest affects is ``doubtful``."""
    known = Document(document.project, mistakes=document.mistakes)
    for entry in sorted(
        document,
        key=lambda entry: (kinds.RANK[entry.kind.name], CHILDREN in entry.attributes),
    ):
        present = document if entry.kind is kinds.POLICY_RULE_SET else known
        if any(
            name in doubtful or name not in present
            for name in names_in(entry.attributes)
        ):
            doubtful.add(entry.key)
        kept = dict(entry.attributes)
        for key in _DIVISIBLE:
            if key in kept:
                defined = document if key == CHILDREN else known
                kept[key] = [name for name in kept[key] if name in defined]
        if all(
            name in known
            for key in kept
            if key != CHILDREN
            for name in names_in(kept[key])
        ):
            known.entries[entry.kind.name][entry.name] = Entry(
                entry.kind, entry.name, kept, entry.place
            )
        if entry.key in doubtful:
            doubtful.update(kept.get(CHILDREN, ()))
    return known


def _untestable(
    lookup: Lookup,
    project_id: str,
    expected: Expectation,
    unsure: set[str],
    outside_unsure: bool,
) -> str | None:
    for text in (expected.source, expected.destination):
        try:
            end = ends.find(lookup, project_id, text)
        except exceptions.GbpResourceNotFound as error:
            return f"the file by itself has {error}"
        except exceptions.BadRequest:
            return None
        if end.group_id in unsure or (outside_unsure and not end.group_id):
            return f"{quote(text)} depends on names that the file does not define"
    return None
