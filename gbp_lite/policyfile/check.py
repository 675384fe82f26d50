"""Judges a file by itself, on a scratch database."""

import dataclasses

from gbp_lite import exceptions
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.model import patterns
from gbp_lite.model.remembering import Remembering
from gbp_lite.model.text import Hints, quote
from gbp_lite.policyfile import expectations, guardrails, selection
from gbp_lite.policyfile.apply import Application
from gbp_lite.policyfile.document import Document, Expectation, Mistake, Mistakes, Name
from gbp_lite.policyfile.part import Part, self_contained
from gbp_lite.reach import ends, lint
from gbp_lite.topology import policy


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
    #: Whether its errors, if any, are only expectations that fail.
    is_storable: bool = False


def check(
    scratch: Service, actor: Actor, document: Document, *, keep: bool = False
) -> Report:
    """Applies what needs nothing stored, tests and lints that, and rolls it back.

    :param keep: commit it instead, even if an expectation fails.
    """
    actor = dataclasses.replace(actor, project_id=document.project)
    part = self_contained(document, scratch.conf)
    report = Report(doubts=list(part.doubts))
    try:
        with scratch.writing(dry_run=not keep) as work:
            application = Application(
                work, scratch.conf, actor, part.document, prune=False
            )
            application.run()
            report.doubts += guardrails.unmatched_ends(
                work.store, document, application.ids
            )
            report.warnings += application.cautions
            judge = _Judge(work.store, document, part, application.ids, report)
            judge.test_expectations()
            judge.lint()
        report.is_storable = True
    except Mistakes as error:
        report.errors += error.mistakes
    except exceptions.GuardrailViolation as error:
        # It is raised as the transaction ends, so all else has been found by now.
        report.errors += guardrails.blamed(error, document, application.ids).mistakes
    report.notes = sorted(set(report.notes))
    report.doubts = sorted(set(report.doubts))
    report.warnings = sorted({*report.warnings, *report.doubts})
    return report


class _Judge:
    """Adds to the report what the applied part shows, but for what is in doubt."""

    def __init__(
        self,
        store: Store,
        document: Document,
        part: Part,
        ids: dict[Name, str],
        report: Report,
    ) -> None:
        self._store = store
        self._lookup = Remembering(store)
        self._document = document
        self._part = part
        self._report = report
        self._hints = Hints()
        self._names = {id: name for name, id in ids.items()}
        self._doubtful_groups = [
            group
            for group in selection.groups(selection.parties_in(document))
            if group["key"] in part.doubtful
        ]
        self._is_outside_doubtful = any(
            name.kind == "external_policy" for name in part.doubtful
        )

    def test_expectations(self) -> None:
        report = self._report
        for expected in self._document.expectations:
            if reason := self._untestable(expected):
                report.skipped += 1
                report.doubts.append(
                    Mistake(expected.place, f"skipped `{expected}`: {reason}")
                )
            else:
                failed = expectations.failures(
                    self._lookup, self._document.project, [expected], hints=self._hints
                )
                report.errors += failed
                report.passed += not failed

    def lint(self) -> None:
        project_id, report = self._document.project, self._report
        passed_over = self._part.doubtful | self._part.incomplete
        for note in lint.lint(policy.of_project(self._store, project_id), project_id):
            name = self._names.get(note.id)
            if name and name not in passed_over:
                found = report.notes if note.is_opening else report.warnings
                found.append(Mistake(name.place, note.message))

    def _untestable(self, expected: Expectation) -> str | None:
        for text in (expected.source, expected.destination):
            try:
                end = ends.find(
                    self._lookup, self._document.project, text, hints=self._hints
                )
            except exceptions.GbpResourceNotFound as error:
                return f"the file by itself has {error}"
            except exceptions.BadRequest:
                return None
            if self._is_doubtful(end):
                return f"{quote(text)} depends on names that the file does not define"
        return None

    def _is_doubtful(self, end: ends.End) -> bool:
        if end.group_id:
            return self._names.get(end.group_id) in self._part.doubtful
        if patterns.is_pattern(end.text) and not end.external_policy_id:
            return bool(patterns.matching(end.text, self._doubtful_groups))
        return self._is_outside_doubtful
