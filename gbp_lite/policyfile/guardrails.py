"""Puts what is wrong with a guardrail at its place in the file."""

import functools
from collections.abc import Collection, Iterator, Mapping

from gbp_lite import exceptions
from gbp_lite.model import patterns
from gbp_lite.model.schema import Lookup
from gbp_lite.model.text import Hints, quote
from gbp_lite.policyfile import selection
from gbp_lite.policyfile.document import Document, Mistake, Mistakes, Name
from gbp_lite.reach import guardrails


def blamed(
    error: exceptions.GuardrailViolation,
    document: Document,
    ids: Mapping[Name, str],
    unpruned: Collection[str] = (),
) -> Mistakes:
    """What to raise from the error. The last two are the ``Application``'s."""
    place, problem = document.place, f"{error} ({error.type})"
    for entry in document.entries["guardrail"].values():
        if ids.get(entry.key) == error.guardrail_id:
            place = entry.place
    if error.guardrail_id in unpruned:
        problem += "; the file no longer has that guardrail, and --prune deletes it"
    return Mistakes([Mistake(place, problem)])


def unmatched_ends(
    lookup: Lookup, document: Document, ids: Mapping[Name, str]
) -> Iterator[Mistake]:
    """A warning for each end that stands for nothing, once the document is applied.

    An entry that was left out, as ``check`` may have to, counts as being there.
    """
    entries = {
        ids[entry.key]: entry for entry in document.entries["guardrail"].values()
    }
    idle = guardrails.idle_ends(lookup, document.project) if entries else []
    if not idle:
        return
    own = {"project_id": [document.project]}
    groups = lookup.list(selection.GROUP.name, own, ["name", "tags"])
    in_file = selection.groups(selection.parties_in(document))
    groups += [group for group in in_file if group["key"] not in ids]
    names = {group["name"] for group in groups}
    names.update(document.entries["policy_target"], document.entries["external_policy"])
    index, ordered, hints = patterns.Index(groups), sorted(names), Hints()

    @functools.cache
    def is_known(end: str) -> bool:
        return end in names or bool(index.matching(end))

    for end in idle:
        entry = entries.get(end.guardrail["id"])
        if entry and (end.reason or not is_known(end.text)):
            problem = end.reason or _no_match(end.text, index, ordered, hints)
            yield Mistake(entry.place, f"{entry} has no effect: {end.key}: {problem}")


def _no_match(end: str, groups: patterns.Index, names: list[str], hints: Hints) -> str:
    if patterns.is_pattern(end):
        return selection.no_match(end, groups, hints)
    hint = hints.suggest(end, names)
    if end in ("any", "all"):
        hint = '; write "*" for all groups, or 0.0.0.0/0 for the outside'
    return f"no group, target or external policy {quote(end)}{hint}"
