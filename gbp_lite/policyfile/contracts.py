"""Adds what ``provided_by`` and ``consumed_by`` ask for, and takes it off again.

A rule set's ``applied`` note lists, under ``added``, the parties that have it for
that reason alone. Any other contract is a group's own, or was made by hand.
"""

import collections
from collections.abc import Iterator

from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.policyfile.document import SIDES, Name
from gbp_lite.policyfile.matching import Matching

_ADDED = "added"


class Contracts:
    """The contracts of one apply. A party is a group or an external policy."""

    def __init__(self, store: Store, matching: Matching, *, prune: bool) -> None:
        self._store = store
        self._matching = matching
        self._chosen = matching.selection.chosen
        self._noted = {
            row["id"]: (row["applied"] or {}).get(_ADDED, {})
            for row in matching.rows[kinds.POLICY_RULE_SET.name]
        }
        # The rule sets that have been added, by party and side.
        self._added: dict[tuple[Name, str], set[str]] = collections.defaultdict(set)
        # Those of them that the file has no say in, as it has neither end.
        self._kept: dict[tuple[Name, str], set[str]] = collections.defaultdict(set)
        keys = {id: key for key, id in matching.party_ids.items()}
        in_file = {row["id"] for row in matching.stored.values()}
        for rule_set_id, sides in self._noted.items():
            for side, party_ids in sides.items():
                for id in keys.keys() & party_ids:
                    self._added[keys[id], side].add(rule_set_id)
                    if not (prune or rule_set_id in in_file or id in in_file):
                        self._kept[keys[id], side].add(rule_set_id)
        self._earlier = dict(self._added)

    def beyond_the_file(self, kind: Kind) -> list[Name]:
        """The parties without an entry that may gain or lose a contract."""
        keys = {*self._chosen, *(key for key, _ in self._earlier)}
        found = keys - self._matching.stored.keys()
        return [
            key
            for key in self._matching.party_ids
            if key.kind == kind.name and key in found
        ]

    def rule_sets_of(self, party: Name) -> Iterator[Name]:
        """Those that pick a party, and so must exist before it is written."""
        for names in self._chosen.get(party, {}).values():
            yield from names

    def completed(self, party: Name, asked: Resource, stored: Resource) -> Resource:
        """``asked``, with the party's contracts as they are to be."""
        completed = dict(asked)
        for side in SIDES.values():
            names = self._chosen.get(party, {}).get(side, [])
            earlier = self._earlier.get((party, side), set())
            if not (names or earlier):
                continue
            kept = self._kept.get((party, side), set())
            own = asked.get(side)
            if own is None:
                dropped = earlier - kept
                own = [id for id in stored.get(side, ()) if id not in dropped]
            picked = [self._matching.ids[name] for name in names]
            completed[side] = list(dict.fromkeys(own + picked))
            self._added[party, side] = kept | set(picked).difference(own)
        return completed

    def remember(self) -> None:
        """Note on each rule set to whom it has been added."""
        ids = self._matching.party_ids | self._matching.ids
        added: dict[str, dict[str, list[str]]] = {
            id: {} for id, sides in self._noted.items() if sides
        }
        for (party, side), rule_set_ids in self._added.items():
            for id in rule_set_ids:
                added.setdefault(id, {}).setdefault(side, []).append(ids[party])
        notes = {}
        kind = kinds.POLICY_RULE_SET
        for row in self._store.list(kind.name, {"id": [*added]}, ["id", "applied"]):
            sides = {side: sorted(found) for side, found in added[row["id"]].items()}
            if sides != row["applied"].get(_ADDED, {}):
                notes[row["id"]] = row["applied"] | {_ADDED: sides}
        self._store.annotate(kind, "applied", notes)
