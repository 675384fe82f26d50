"""The resources as they were at a revision: the present, with the log undone."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import changelog, tables
from gbp_lite.db.store import Resources, Store, chunks
from gbp_lite.model import kinds
from gbp_lite.model.schema import Filters, Kind, Resource, clone


def position_of(store: Store, revision: int) -> int:
    """Where in the log a revision ends. Refuses one that the log cannot reach."""
    transaction = store.transaction
    if revision > transaction.revision:
        raise exceptions.HTTPBadRequest(
            f"there is no revision {revision} yet; the latest is {transaction.revision}"
        )
    if revision < (oldest := changelog.oldest_revision(transaction)):
        raise exceptions.HTTPBadRequest(
            f"revision {revision} is older than the history that is kept; the oldest "
            f"available is {oldest} (see the option history_days)"
        )
    return changelog.position_at(transaction, revision)


class Past(Store):
    """A store to read by ``row``, ``get`` and ``list``, without back-references.

    What another project still shares keeps its present name, as that is the one by
    which ``project_id`` can refer to it.
    """

    def __init__(self, present: Store, revision: int, project_id: str) -> None:
        super().__init__(present.transaction)
        self._present = present
        self._position = position_of(present, revision)
        # What has changed since, by kind and id: its state then, if it had one.
        self._then: dict[str, dict[str, Resource | None]] = {
            name: {} for name in kinds.KINDS
        }
        # For those, the id of the change that made each, which orders a list.
        self._born: dict[str, int] = {}
        for change in changelog.since(self.transaction, self._position):
            state = None
            if change.operation != "create":
                state = self._stored_part(
                    change.kind, change.original or change.current
                )
            self._then[change.kind].setdefault(change.resource_id, state)
        for kind in kinds.KINDS.values():
            self._recall_requests(kind, project_id)
            self._follow_renames(kind, project_id)

    def _stored(self, kind: Kind) -> Collection[str]:
        return self.extensions.of(kind).stored

    def _stored_part(self, kind: str, logged: Resource) -> Resource:
        state = {name: logged[name] for name in self._stored(kinds.KINDS[kind])}
        return state | {"applied": None, tables.EXTENSION_VALUES: None}

    def _existed(self, kind: Kind) -> dict[str, Resource]:
        return {id: state for id, state in self._then[kind.name].items() if state}

    def _recall_requests(self, kind: Kind, project_id: str) -> None:
        """The log lacks the ``applied`` notes, but has what each change asked for."""
        states = self._existed(kind)
        own = [id for id in states if states[id]["project_id"] == project_id]
        for ids in chunks(own):
            for row in changelog.history(self.transaction, {"resource_id": ids}, None):
                if row.id > self._position:
                    continue
                change = changelog.Change.from_row(row, self.extensions)
                state = states[change.resource_id]
                if change.operation == "create":
                    self._born[change.resource_id] = change.id
                    if not state["implicit"]:
                        state["applied"] = {"made": False, "given": []}
                if note := state["applied"]:
                    note["given"] = sorted({*note["given"], *change.requested})

    def _follow_renames(self, kind: Kind, project_id: str) -> None:
        states = self._existed(kind)
        foreign = [id for id in states if states[id]["project_id"] != project_id]
        filters = {"id": foreign}
        for row in self._present.list(kind.name, filters, ["id", "name"], project_id):
            states[row["id"]]["name"] = row["name"]

    def row(self, kind: Kind, id: str, viewer: str | None = None) -> Resource:
        if id in self._then[kind.name]:
            state = self._then[kind.name][id]
        else:
            state = self._present.row(kind, id)
        if state is None or not self._is_visible(kind, state, viewer):
            raise kind.missing(id)
        return state

    def _is_visible(self, kind: Kind, state: Resource, viewer: str | None) -> bool:
        return viewer in (None, state["project_id"]) or self.is_shared(kind, state)

    def get(
        self,
        kind: str,
        id: str,
        fields: Collection[str] | None = None,
        viewer: str | None = None,
    ) -> Resource:
        declared = kinds.named(kind)
        state = self.row(declared, id, viewer)
        if id in self._then[kind]:
            return self._copy(declared, state, fields, viewer)
        return self._present.get(kind, id, fields or self._stored(declared), viewer)

    def list(  # type: ignore[override]
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
        viewer: str | None = None,
    ) -> Resources:
        declared = kinds.named(kind)
        wanted = {"id", *(fields or self._stored(declared))}
        found = {
            row["id"]: row
            for row in self._present.list(kind, filters, wanted, viewer)
            if row["id"] not in self._then[kind]
        }
        sets = {name: set(values) for name, values in (filters or {}).items()}
        changed = {
            id: self._copy(declared, state, wanted, viewer)
            for id, state in self._existed(declared).items()
            if _matches(declared, state, sets)
            and self._is_visible(declared, state, viewer)
        }
        found |= changed
        ids = self._oldest_first(declared, found) if changed else found
        return [
            {name: found[id][name] for name in fields or self._stored(declared)}
            for id in ids
        ]

    def _oldest_first(self, kind: Kind, ids: Collection[str]) -> Collection[str]:
        table = tables.RESOURCES[kind.name]
        select = sa.select(table.c.id, table.c.first_change)
        for some in chunks([id for id in ids if id not in self._born]):
            self._born.update(self.transaction.rows(select.where(table.c.id.in_(some))))
        # What is gone, and older than the log, comes first.
        return sorted(ids, key=lambda id: self._born.get(id, 0))

    def _copy(
        self,
        kind: Kind,
        state: Resource,
        fields: Collection[str] | None,
        viewer: str | None,
    ) -> Resource:
        copy = {name: clone(state[name]) for name in fields or self._stored(kind)}
        for name in copy.keys() & kind.links.keys():
            # Only a parent rule set can list what its readers may not see.
            if kind.links[name].target == kind.name:
                copy[name] = [
                    id
                    for id in copy[name]
                    if self._is_visible(kind, self.row(kind, id), viewer)
                ]
        return copy


def _matches(kind: Kind, state: Resource, filters: Mapping[str, set[Any]]) -> bool:
    for name, wanted in filters.items():
        link = kind.links.get(name)
        if wanted.isdisjoint(link.ids(state[name]) if link else [state[name]]):
            return False
    return True
