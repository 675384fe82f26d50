"""Pairs a document's entries and names with what is stored."""

import collections
import shlex
from collections.abc import Iterator

from gbp_lite import exceptions
from gbp_lite.core import names
from gbp_lite.db.store import Store
from gbp_lite.model import kinds, patterns
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.model.text import Hints, quote
from gbp_lite.policyfile.document import (
    NOWHERE,
    Document,
    Entry,
    Mistake,
    Mistakes,
    Name,
    declarable,
)
from gbp_lite.policyfile.selection import EXTERNAL, GROUP, Selection
from gbp_lite.reach import ends
from gbp_lite.reach.visibility import Viewer

_LIKE_AN_ID = 36
# Those that cannot simply be replaced while something is in them.
_HOLDERS = (
    *kinds.MAPPED,
    kinds.EXTERNAL_SEGMENT,
    kinds.NAT_POOL,
    kinds.L3_POLICY,
    kinds.L2_POLICY,
    kinds.POLICY_TARGET_GROUP,
)


class Matching:
    """Raises ``Mistakes`` with all that is wrong, before anything is written."""

    def __init__(
        self, store: Store, document: Document, viewer: Viewer, *, prune: bool
    ) -> None:
        self.ids: dict[Name, str] = {}
        self.stored: dict[Name, Resource] = {}
        # What an earlier apply made, and this one is to delete.
        self.doomed: dict[str, Kind] = {}
        # The same, when it is not asked to prune.
        self.unpruned: dict[str, Kind] = {}
        # The project's resources that are not implicit, by kind.
        self.rows: dict[str, list[Resource]] = {}
        # Its groups and external policies that stay. One without an entry is keyed
        # by its id.
        self.party_ids: dict[Name, str] = {}
        self._store = store
        self._document = document
        self._viewer = viewer
        self._hints = Hints()
        mistakes = list(document.mistakes)
        for kind in kinds.KINDS.values():
            mistakes += self._match(kind, prune)
        mistakes += self._names_of_containers()
        mistakes += self._resolve()
        parties = [*self._parties(GROUP), *self._parties(EXTERNAL)]
        self.selection = Selection(document.selectors, parties)
        mistakes += [*self.selection.unknown.values(), *self.selection.ambiguous]
        mistakes += self.selection.overfull(document)
        if mistakes:
            raise Mistakes([*mistakes, *self._unknown_ends()])

    def possible_renames(self) -> Iterator[Mistake]:
        """Advice, where one entry has come and one of its kind has gone."""
        left = self.doomed | self.unpruned
        for kind in _HOLDERS:
            gone = [id for id in left if left[id] is kind]
            entries = self._document.entries[kind.name].values()
            new = [entry for entry in entries if entry.key not in self.stored]
            if len(gone) == len(new) == 1:
                entry = new[0]
                old = self._store.row(kind, gone[0])["name"]
                command = ["gbp-lite", "set", kind.name, old, f"name={entry.name}"]
                advice = f"if {entry} was {quote(old)}, first run {shlex.join(command)}"
                yield Mistake(entry.place, advice)

    def moved_out_of(self, group_id: str) -> Entry | None:
        """The first of the file's targets that was in this group before the apply."""
        targets = self._document.entries[kinds.POLICY_TARGET.name]
        for _, entry in sorted(targets.items()):
            stored = self.stored.get(entry.key)
            if stored and stored["policy_target_group_id"] == group_id:
                return entry
        return None

    def _match(self, kind: Kind, prune: bool) -> Iterator[Mistake]:
        own = declarable(kind, self._document.project)
        fields = (*self._store.extensions.of(kind).stored, "applied")
        rows = self._store.list(kind.name, own | {"implicit": [False]}, fields)
        self.rows[kind.name] = rows
        by_name = collections.defaultdict(list)
        for row in rows:
            by_name[row["name"]].append(row)
        entries = self._document.entries[kind.name]
        # An export names by id what has no name of its own.
        unknown = [
            name for name in entries if len(name) == _LIKE_AN_ID and name not in by_name
        ]
        if unknown:
            for row in self._store.list(kind.name, own | {"id": unknown}, fields):
                by_name[row["id"]].append(row)
        matched = set()
        for entry in entries.values():
            found = by_name.get(entry.name, [])
            found = [row for row in found if row["applied"]] or found
            if len(found) > 1:
                yield Mistake(
                    entry.place,
                    f"{entry} is ambiguous: the project has {len(found)} of that name",
                )
            elif found:
                (row,) = found
                self.stored[entry.key] = row
                self.ids[entry.key] = row["id"]
                matched.add(row["id"])
        left = self.doomed if prune else self.unpruned
        for row in rows:
            if row["id"] not in matched and (row["applied"] or {}).get("made"):
                left[row["id"]] = kind

    def _names_of_containers(self) -> Iterator[Mistake]:
        """A new target would not be the container's, but would be taken for it."""
        entries = self._document.entries[kinds.POLICY_TARGET.name]
        new = [name for name, entry in entries.items() if entry.key not in self.stored]
        if not new:
            return
        named = {"name": new, "project_id": [self._document.project]}
        for row in self._store.list(kinds.POLICY_TARGET.name, named, ["name", "owner"]):
            if row["owner"]:
                entry = entries[row["name"]]
                yield Mistake(
                    entry.place,
                    f"{entry} is the name of a container, whose target no file "
                    "manages; move that with `gbp-lite set`, or choose another name",
                )

    def _parties(self, kind: Kind) -> Iterator[Resource]:
        """Each with the name and the tags that it will have after the apply."""
        others = {row["id"]: row for row in self.rows[kind.name]}
        for entry in self._document.entries[kind.name].values():
            party = {"key": entry.key, "name": entry.name, "tags": []}
            if stored := self.stored.get(entry.key):
                others.pop(stored["id"], None)
                self.party_ids[entry.key] = stored["id"]
                party |= {"id": stored["id"], "name": stored["name"]}
                given_before = stored["applied"]["given"] if stored["applied"] else ()
                if "tags" not in (*given_before, *entry.emptied):
                    party["tags"] = stored["tags"]
            yield party | {"tags": entry.attributes.get("tags", party["tags"])}
        for id, row in others.items():
            if id not in self.doomed:
                key = Name(kind.name, id, NOWHERE)
                self.party_ids[key] = id
                yield row | {"key": key}

    def _resolve(self) -> Iterator[Mistake]:
        problems: dict[Name, str] = {}
        for name in self._document.undefined():
            if not (name in self.ids or name in problems):
                try:
                    self.ids[name] = self._find(name)
                except (exceptions.GbpResourceNotFound, exceptions.BadRequest) as error:
                    problems[name] = str(error)
            if name in problems:
                yield Mistake(name.place, problems[name])

    def _unknown_ends(self) -> Iterator[Mistake]:
        """These are otherwise found only once the file has been applied."""
        document, hints = self._document, Hints()
        own = document.names_of(GROUP, kinds.POLICY_TARGET, EXTERNAL)
        for text, place in dict.fromkeys(
            (text, expected.place)
            for expected in document.expectations
            for text in (expected.source, expected.destination)
        ):
            _, _, unqualified = text.partition(":")
            if text in own or unqualified in own or patterns.is_pattern(text):
                continue
            try:
                ends.find(self._store, document.project, text, self._viewer, Hints(0))
            except exceptions.GroupPolicyError:
                yield Mistake(
                    place,
                    "expect: no group, target or external policy "
                    f"{quote(text)}{hints.suggest(text, own)}",
                )

    def _find(self, name: Name) -> str:
        # Another project's private resource, which an admin has linked and exported.
        may_be_id = len(name.name) == _LIKE_AN_ID and name.name not in self.doomed
        by_id, viewer = {"id": [name.name]}, self._viewer.project_id
        if may_be_id and self._store.list(name.kind, by_id, ["id"], viewer):
            return name.name
        found = names.find(
            self._store,
            kinds.KINDS[name.kind],
            self._document.project,
            name.name,
            besides=self.doomed,
            also_known=self._document.entries[name.kind],
            hints=self._hints,
        )
        return str(found["id"])
