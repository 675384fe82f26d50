"""Finds the part of a document that can be applied to an empty database. Pure."""

import dataclasses
import functools
from collections.abc import Iterator

from oslo_config import cfg

from gbp_lite.model import kinds
from gbp_lite.model.text import Hints, quote
from gbp_lite.policyfile import defaults, selection
from gbp_lite.policyfile.apply import CHILDREN, SEGMENTS
from gbp_lite.policyfile.document import (
    SIDES,
    Document,
    Entry,
    Mistake,
    Name,
    names_in,
)
from gbp_lite.policyfile.selection import Selection

# Lists from which an unknown name can be dropped, leaving the rest to judge.
_DIVISIBLE = (*SIDES.values(), CHILDREN, "policy_rules")


@dataclasses.dataclass(frozen=True)
class Part:
    """Its ``document`` has no selectors: each party's contracts are spelt out."""

    document: Document
    #: A warning for each name that the file lacks, and each pattern that is idle.
    doubts: list[Mistake]
    #: The entries whose traffic depends on what has been left out.
    doubtful: set[Name]
    #: The rule sets that name a party which has been left out.
    incomplete: set[Name]


def self_contained(document: Document, conf: cfg.ConfigOpts) -> Part:
    """Mistakes are kept in the part's document, for ``Application`` to raise."""
    picked = Selection(document.selectors, selection.parties_in(document))
    doubts = [*_undefined(document), *picked.unknown.values(), *picked.unmatched]
    doubtful = set()
    segment = defaults.segment_name(conf)
    if segment and segment not in document.entries["external_segment"]:
        for entry in document.entries["external_policy"].values():
            if SEGMENTS not in entry.attributes:
                doubtful.add(entry.key)
                problem = (
                    f"{entry} needs the segment {segment!r}, which the file does not "
                    "define under external_segments; or list its own external_segments"
                )
                doubts.append(Mistake(entry.place, problem))
    known = _without_undefined(selection.expanded(document, picked), doubtful)
    known.mistakes = [*document.mistakes, *picked.ambiguous, *picked.overfull(document)]
    known.cautions = document.cautions
    incomplete = {selector.rule_set for selector in picked.unknown}
    return Part(known, sorted(set(doubts)), doubtful, incomplete)


def _undefined(document: Document) -> Iterator[Mistake]:
    hints = Hints()

    @functools.cache
    def problem(name: Name) -> str:
        hint = hints.suggest(name.name, document.entries[name.kind])
        label = kinds.KINDS[name.kind].label
        return f"the file defines no {label} {quote(name.name)}{hint}"

    return (Mistake(name.place, problem(name)) for name in document.undefined())


def _without_undefined(document: Document, doubtful: set[Name]) -> Document:
    """What the rest affects is added to ``doubtful``."""
    known = Document(document.project, document.place, extensions=document.extensions)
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
                entry.kind, entry.name, kept, entry.place, entry.emptied
            )
        if entry.key in doubtful:
            doubtful.update(kept.get(CHILDREN, ()))
    return known
