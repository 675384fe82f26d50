"""Tests a file's ``expect`` list against the policy."""

from collections.abc import Iterable

from gbp_lite import exceptions
from gbp_lite.model.schema import Lookup
from gbp_lite.policyfile.document import Expectation, Mistake
from gbp_lite.reach import ends
from gbp_lite.reach.why import Verdict, why


def failures(
    lookup: Lookup, project_id: str, expectations: Iterable[Expectation]
) -> list[Mistake]:
    found = []
    for expected in expectations:
        try:
            source, destination = ends.both(
                lookup, project_id, expected.source, expected.destination
            )
        except (exceptions.GbpResourceNotFound, exceptions.BadRequest) as error:
            found.append(Mistake(expected.place, f"expect: {error}"))
            continue
        answer = why(lookup, source, destination, expected.traffic, name_servers=False)
        if answer.verdict is not (
            Verdict.ALLOWED if expected.allow else Verdict.DENIED
        ):
            reasons = answer.reasons[-1:] if expected.allow else answer.reasons[:1]
            found.append(
                Mistake(
                    expected.place,
                    f"expected to {expected}, but it is {answer.verdict}: {reasons[0]}",
                )
            )
    return found
