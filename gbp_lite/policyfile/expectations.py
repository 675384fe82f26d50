"""Tests a file's ``expect`` list against the policy."""

from collections.abc import Iterable

from gbp_lite import exceptions
from gbp_lite.model.remembering import Remembering
from gbp_lite.model.schema import Lookup
from gbp_lite.model.text import Hints
from gbp_lite.policyfile.document import Expectation, Mistake
from gbp_lite.reach import ends
from gbp_lite.reach.verdicts import Verdict
from gbp_lite.reach.visibility import ADMIN, Viewer
from gbp_lite.reach.why import why
from gbp_lite.topology.grants import NAME_SERVICE_CAUSES


def failures(
    lookup: Lookup,
    project_id: str,
    expectations: Iterable[Expectation],
    viewer: Viewer = ADMIN,
    hints: Hints | None = None,
) -> list[Mistake]:
    """A mistake for each that is not met. Name service does not count."""
    found, hints = [], hints or Hints()
    lookup = Remembering(lookup)
    for expected in expectations:
        try:
            both = ends.both(
                lookup, project_id, expected.source, expected.destination, viewer, hints
            )
        except (exceptions.GbpResourceNotFound, exceptions.BadRequest) as error:
            found.append(Mistake(expected.place, f"expect: {error}"))
            continue
        answer = why(
            lookup, *both, expected.traffic, viewer=viewer, without=NAME_SERVICE_CAUSES
        )
        wanted = Verdict.ALLOWED if expected.allow else Verdict.DENIED
        if answer.verdict is not wanted:
            reason = answer.reasons[-1] if expected.allow else answer.reasons[0]
            if not reason.startswith(f"{answer.verdict} for "):
                reason = f"{answer.verdict}: {reason}"
            problem = f"expected to {expected}, but it is {reason}"
            if answer.tally:
                problem += f" ({answer.tally})"
            found.append(Mistake(expected.place, problem))
    return found
