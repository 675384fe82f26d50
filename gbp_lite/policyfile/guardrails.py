"""Puts what is wrong with a guardrail at its place in the file."""

import functools
from collections.abc import Iterator, Mapping

from gbp_lite import exceptions
from gbp_lite.model import patterns
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.text import quote, suggest
from gbp_lite.policyfile import selection
from gbp_lite.policyfile.document import Document, Mistake, Mistakes, Name
from gbp_lite.reach import guardrails


def blamed(
    error: exceptions.GuardrailViolation, document: Document, ids: Mapping[Name, str]
) -> Mistakes:
    """What to raise from the error. ``ids`` are those of the ``Application``."""
    place = document.place
    for entry in document.entries["guardrail"].values():
        if ids.get(entry.key) == error.guardrail_id:
            place = entry.place
    return Mistakes([Mistake(place, f"{error} ({error.type})")])


def unmatched_ends(
    lookup: Lookup, document: Document, ids: Mapping[Name, str]
) -> Iterator[Mistake]:
    """A warning for each end that stands for nothing, once the document is applied.

    An entry that was left out, as ``check`` may have to, counts as being there.
    """
    entries = document.entries["guardrail"].values()
    if not entries:
        return
    own = {"project_id": [document.project]}
    groups = lookup.list(selection.GROUP.name, own, ["name", "tags"])
    in_file = selection.groups(selection.parties_in(document))
    groups += [group for group in in_file if group["key"] not in ids]
    names = {group["name"] for group in groups}
    names.update(document.entries["policy_target"], document.entries["external_policy"])

    @functools.cache
    def is_known(end: str) -> bool:
        return end in names or any(patterns.matches(end, group) for group in groups)

    for entry in entries:
        doubted = [key for key in ("from", "to") if not is_known(entry.attributes[key])]
        if not doubted:
            continue
        unmatched = guardrails.unmatched(
            lookup, lookup.get("guardrail", ids[entry.key])
        )
        for key in doubted:
            if (end := entry.attributes[key]) in unmatched:
                problem = _no_match(end, groups, names)
                yield Mistake(entry.place, f"{entry}: {key}: {problem}")


def _no_match(end: str, groups: list[Resource], names: set[str]) -> str:
    if patterns.is_pattern(end):
        return selection.no_match(end, groups)
    hint = suggest(end, sorted(names))
    return f"no group, target or external policy {quote(end)}{hint}"
