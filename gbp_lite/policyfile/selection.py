"""Finds whom the entries of ``provided_by`` and ``consumed_by`` stand for. Pure."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from gbp_lite.model import kinds, patterns, values
from gbp_lite.model.schema import Resource
from gbp_lite.model.text import Hints, quote
from gbp_lite.policyfile.document import SHORT_KEYS, Document, Mistake, Name, Selector
from gbp_lite.reach.prefixes import PREFIXES

GROUP, EXTERNAL = kinds.POLICY_TARGET_GROUP, kinds.EXTERNAL_POLICY
_PREFIXES = {kind.name: prefix for kind, prefix in PREFIXES.items()}

#: The rule sets that a party is to have, by the attribute that lists them.
Sides = dict[str, list[Name]]


class Selection:
    """``chosen`` has each party that a selector picks.

    :param parties: the groups and external policies to pick from, each with its
        ``key`` (a ``Name``), ``name``, ``tags`` and, if it is stored, ``id``.
    """

    def __init__(
        self, selectors: Iterable[Selector], parties: Sequence[Resource]
    ) -> None:
        self.chosen: dict[Name, Sides] = {}
        self.unknown: dict[Selector, Mistake] = {}
        self.ambiguous: list[Mistake] = []
        # Patterns and tags that pick nothing, which is no error.
        self.unmatched: list[Mistake] = []
        self._parties = parties
        self._groups = patterns.Index(groups(parties))
        self._hints = Hints()
        self._exact = _by_exact_name(parties)
        self._matches: dict[str, list[Name]] = {}
        for selector in sorted(selectors, key=lambda found: found.rule_set.name):
            for key in self._picked(selector):
                sides = self.chosen.setdefault(key, {})
                listed = sides.setdefault(selector.side, [])
                # Being sorted, a rule set can only repeat the last one.
                if selector.rule_set not in listed[-1:]:
                    listed.append(selector.rule_set)

    def overfull(self, document: Document) -> Iterator[Mistake]:
        """A mistake for each entry that would have too many rule sets."""
        for key, sides in self.chosen.items():
            if key not in document:
                continue
            entry = document.entries[key.kind][key.name]
            for side, names in sides.items():
                if len({*names, *entry.attributes.get(side, ())}) > values.MOST_ITEMS:
                    yield Mistake(
                        entry.place,
                        f"{entry}: {SHORT_KEYS[side]}: more than "
                        f"{values.MOST_ITEMS:,} entries, with those that pick it",
                    )

    def _picked(self, selector: Selector) -> list[Name]:
        text = selector.text
        if found := self._exact.get(text):
            if len(found) > 1:
                self.ambiguous.append(selector.mistake(_ambiguity(text, found)))
            return found
        if not patterns.is_pattern(text):
            hint = self._hints.suggest(text, (party["name"] for party in self._parties))
            self.unknown[selector] = selector.mistake(
                f"no group or external policy {quote(text)}{hint}"
            )
            return []
        if text not in self._matches:
            matches = self._groups.matching(text)
            self._matches[text] = [group["key"] for group in matches]
        if not self._matches[text]:
            problem = no_match(text, self._groups, self._hints)
            self.unmatched.append(selector.mistake(problem))
        return self._matches[text]


def parties_in(document: Document) -> list[Resource]:
    """A document's groups and external policies, as on an empty database."""
    return [
        {"key": entry.key, "name": entry.name, "tags": entry.attributes.get("tags", [])}
        for kind in (GROUP, EXTERNAL)
        for entry in document.entries[kind.name].values()
    ]


def expanded(document: Document, picked: Selection | None = None) -> Document:
    """The document with each selector spelt out in the entries that it picks.

    :param picked: its selection among ``parties_in``, if that is at hand.
    """
    picked = picked or Selection(document.selectors, parties_in(document))
    entries = {kind: dict(found) for kind, found in document.entries.items()}
    for key, sides in picked.chosen.items():
        entry = entries[key.kind][key.name]
        contracts = {
            side: list(dict.fromkeys(entry.attributes.get(side, []) + names))
            for side, names in sides.items()
        }
        entries[key.kind][key.name] = dataclasses.replace(
            entry, attributes=entry.attributes | contracts
        )
    return dataclasses.replace(document, entries=entries, selectors=[])


def groups(parties: Iterable[Resource]) -> list[Resource]:
    """Those that a pattern or tag may pick."""
    return [party for party in parties if party["key"].kind == GROUP.name]


def no_match(pattern: str, among: patterns.Index, hints: Hints) -> str:
    """Say that a pattern or tag picks none of these groups, and what is near it."""
    if pattern.startswith(patterns.TAG):
        # The prefix would make any two tags look alike, so it is left out.
        hint = hints.suggest(pattern.removeprefix(patterns.TAG), among.tags)
        hint = hint.replace("did you mean ", "did you mean the tag ", 1)
    else:
        hint = hints.suggest(pattern, among.names)
        hint = hint.replace("did you mean ", "is it meant for ", 1)
    return f"{quote(pattern)} matches no group{hint}"


def _by_exact_name(parties: Iterable[Resource]) -> dict[str, list[Name]]:
    """A name comes before an id, and before a name with its kind in front."""
    plain, others = collections.defaultdict(list), collections.defaultdict(list)
    for party in parties:
        key = party["key"]
        plain[party["name"]].append(key)
        others[_PREFIXES[key.kind] + party["name"]].append(key)
        if "id" in party:
            others[party["id"]].append(key)
    return {**others, **plain}


def _ambiguity(text: str, found: Sequence[Name]) -> str:
    if len({key.kind for key in found}) > 1:
        return (
            f"{quote(text)} could be the group or the external policy; put group: or "
            "external: before the name"
        )
    return f"{quote(text)} is ambiguous: the project has {len(found)} of that name"
