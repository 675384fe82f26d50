"""Reads and writes resources, as plain dicts, within one transaction."""

import collections
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import extension_values, queries, status, tables
from gbp_lite.db.engine import Transaction
from gbp_lite.db.prepared import Prepared
from gbp_lite.model import kinds, references, values
from gbp_lite.model.schema import Filters, Kind, Resource, clone
from gbp_lite.model.text import quote

_T = TypeVar("_T")
Resources = list[Resource]
Ids = list[str]

# Well below every database's limit on bound values.
CHUNK = 5000
# For a statement that binds the same ids again for each table.
IDS_FOR_EACH_TABLE = 500
_MOST_CACHED = 5000


def chunks(items: Sequence[_T], size: int = CHUNK) -> Iterator[Sequence[_T]]:
    """Slices that are each small enough to bind in one statement."""
    return (items[start : start + size] for start in range(0, len(items), size))


class Store:
    """``viewer`` is a project that sees only what it may, or None to see all.

    Rows are cached: a reader has one snapshot and a writer is the only one.
    Callers get copies.
    """

    def __init__(self, transaction: Transaction) -> None:
        self.transaction = transaction
        self.extensions = transaction.extensions
        self._cache: dict[tuple[str, str], Resource] = {}

    def _remember(self, kind: Kind, resource: Resource) -> None:
        if len(self._cache) >= _MOST_CACHED:
            self._cache.clear()
        self._cache[kind.name, resource["id"]] = resource

    def forget(self) -> None:
        """Empty the cache, as is needed after a rollback to a savepoint."""
        self._cache.clear()

    def row(self, kind: Kind, id: str, viewer: str | None = None) -> Resource:
        """A resource's own columns, not to be modified."""
        if not isinstance(id, str):
            raise exceptions.HTTPBadRequest(
                f"{kind.label}: expected an id, not {quote(id)}"
            )
        found = self._cache.get((kind.name, id))
        if found is None:
            try:
                values.ID.parse(id)
            except ValueError:
                raise kind.missing(id) from None
            rows = self.transaction.rows(queries.by_id(kind), {"id": id})
            if not rows:
                raise kind.missing(id)
            found = self._resource(kind, rows[0])
            self._remember(kind, found)
        is_foreign = viewer not in (None, found["project_id"])
        if is_foreign and not self.is_shared(kind, found):
            raise kind.missing(id)
        return found

    def exists(self, kind: Kind, id: str) -> bool:
        """Whether there is such a resource, in any project."""
        try:
            self.row(kind, id)
        except exceptions.GbpResourceNotFound:
            return False
        return True

    def _resource(self, kind: Kind, row: Sequence[Any]) -> Resource:
        names = (*kind.columns, *queries.BOOKKEEPING)
        resource = kind.with_derived(dict(zip(names, row, strict=True)))
        declared = self.extensions.of(kind)
        return (
            resource
            if declared is kind
            else extension_values.spread(declared, resource)
        )

    def dormant(self, kind: Kind, id: str) -> Resource:
        """A resource's values for attributes whose drivers are not in the chain."""
        return extension_values.dormant(self.extensions.of(kind), self.row(kind, id))

    def _add_reported(
        self, kind: Kind, rows: Sequence[Resource], wanted: Collection[str]
    ) -> None:
        reported = self.extensions.of(kind).reported
        if reported := [
            attribute for attribute in reported if attribute.name in wanted
        ]:
            for some in chunks(rows):
                extension_values.add_reported(self.transaction, reported, some)

    def is_shared(self, kind: Kind, resource: Resource) -> bool:
        """Whether all projects may see it, which its parent may decide."""
        if kind.shared_through:
            parent = kinds.KINDS[kind.references[kind.shared_through].target]
            resource = self.row(parent, resource[kind.shared_through])
        return bool(resource.get("shared"))

    def get(
        self,
        kind: str,
        id: str,
        fields: Collection[str] | None = None,
        viewer: str | None = None,
    ) -> Resource:
        """A copy of one resource. What ``viewer`` may not see is not found."""
        declared = kinds.named(kind)
        row = self.row(declared, id, viewer)
        resource = {}
        wanted = self.extensions.of(declared).attributes if fields is None else fields
        self._add_reported(declared, [row], wanted)
        for name in wanted:
            if name in declared.referrers or (viewer and name in declared.links):
                resource[name] = self._edges(declared, name, [id], viewer)[id]
                continue
            if name in declared.links and name not in row:
                row[name] = self._edges(declared, name, [id], None)[id]
            if name in row:
                resource[name] = clone(row[name])
        return resource

    def _edges(
        self, kind: Kind, name: str, ids: Sequence[str], viewer: str | None
    ) -> dict[str, Any]:
        many = len(ids) > 1
        select = queries.edges(kind, name, viewer is not None, many)
        found = collections.defaultdict(list)
        for some in chunks(ids):
            params = {"ids": some if many else some[0], "viewer": viewer}
            for own, other, address in self.transaction.rows(select, params):
                found[own].append((other, address))
        declared = kind.links.get(name) or kind.referrers[name]
        return {id: declared.from_links(found[id]) for id in ids}

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
        viewer: str | None = None,
        page: queries.Page | None = None,
        backends: status.Backends | None = None,
    ) -> Resources:
        """``backends`` decide a filter on status, or an order by it."""
        declared = kinds.named(kind)
        if not isinstance(filters, Mapping | None):
            raise exceptions.HTTPBadRequest("filters: expected {attribute: [values]}")
        extended = self.extensions.of(declared)
        if filters and not page and queries.are_keys(declared, filters):
            select = queries.by_keys(declared, tuple(filters), viewer is not None)
            found = self.transaction.rows(select, {**filters, "viewer": viewer})
            rows = [self._resource(declared, row) for row in found]
        else:
            state = backends.column(declared) if backends else status.ALWAYS_ACTIVE
            listing = queries.Listing(declared, extended, viewer is not None, state)
            rows = self._rows(declared, listing, filters or {}, viewer, page)
        if not rows:
            return []
        wanted = extended.attributes if fields is None else fields
        self._add_reported(declared, rows, wanted)
        ids = [row["id"] for row in rows]
        for name in wanted:
            if name in declared.links or name in declared.referrers:
                edges = self._edges(declared, name, ids, viewer)
                for row in rows:
                    row[name] = edges[row["id"]]
        return [{name: row[name] for name in wanted if name in row} for row in rows]

    def _rows(
        self,
        kind: Kind,
        listing: queries.Listing,
        filters: Filters,
        viewer: str | None,
        page: queries.Page | None,
    ) -> Resources:
        for name, wanted in filters.items():
            if isinstance(wanted, list | tuple | set) and len(wanted) > CHUNK:
                if page:
                    raise exceptions.HTTPBadRequest(
                        f"filter {name}: a sorted or paged list takes {CHUNK:,} values"
                    )
                parts = (
                    self._rows(kind, listing, {**filters, name: some}, viewer, None)
                    for some in chunks([*wanted])
                )
                by_id = {row["id"]: row for part in parts for row in part}
                return list(by_id.values())
        page = page or queries.Page()
        params = {"viewer": viewer}
        keys = listing.sort_keys(page)
        select = listing.matching(queries.row(kind), filters)
        if page.marker is not None:
            self.row(kind, page.marker, viewer)
            at_marker = sa.select(*(key for key, _ in keys)).where(
                tables.RESOURCES[kind.name].c.id == page.marker
            )
            select = select.where(
                queries.after(keys, self.transaction.rows(at_marker)[0])
            )
        select = select.order_by(*(key if up else key.desc() for key, up in keys))
        rows = self.transaction.rows(select.limit(page.limit), params)
        if page.reverse:
            rows.reverse()
        return [self._resource(kind, row) for row in rows]

    def count(self, kind: Kind, filters: Filters) -> int:
        """How many resources match, in all projects."""
        select = sa.select(sa.func.count()).select_from(tables.RESOURCES[kind.name])
        listing = queries.Listing(
            kind, self.extensions.of(kind), False, status.ALWAYS_ACTIVE
        )
        return int(self.transaction.scalar(listing.matching(select, filters)))

    def ids_named_like(self, kind: Kind, project_id: str, text: str, most: int) -> Ids:
        """Of those with a text in their names in any case, the shortest names first."""
        columns = tables.RESOURCES[kind.name].c
        select = sa.select(columns.id).where(
            columns.project_id == project_id,
            columns.name != "",
            columns.name.icontains(text, autoescape=True),
        )
        select = select.order_by(sa.func.length(columns.name), columns.name)
        return [id for (id,) in self.transaction.rows(select.limit(most))]

    def last_change(self, kind: Kind, id: str) -> int:
        """The id of a stored resource's latest change."""
        table = tables.RESOURCES[kind.name]
        select = sa.select(table.c.last_change).where(table.c.id == id)
        return int(self.transaction.scalar(select))

    def has_mac(self, network_id: str, mac: str) -> bool:
        """Whether a port on the network has this MAC address."""
        return bool(
            self.transaction.rows(queries.MAC, {"network": network_id, "mac": mac})
        )

    def projects(self) -> Ids:
        """The sorted ids of the projects that own anything."""
        each = (sa.select(table.c.project_id) for table in tables.RESOURCES.values())
        rows = self.transaction.rows(sa.union(*each))
        return sorted(project_id for (project_id,) in rows)

    def has_project(self, project_id: str) -> bool:
        """Whether the project owns anything."""
        own, first = {"project_id": [project_id]}, queries.Page(limit=1)
        return any(self.list(kind, own, ["id"], page=first) for kind in kinds.KINDS)

    def first_referrers(
        self, kind: Kind, id: str
    ) -> Sequence[tuple[Kind, str, references.Reference, str]]:
        """(kind, attribute, its type, one referrer's id) for each way it is used."""
        incoming = kinds.INCOMING[kind.name]
        if not incoming:
            return []
        rows = self.transaction.rows(queries.first_referrers(kind), {"id": id})
        return [
            (*incoming[index], found) for index, found in sorted(rows, reverse=True)
        ]

    def loose_implicit(
        self, made_for: str | None, among: Mapping[str, Ids]
    ) -> Sequence[tuple[str, str]]:
        """(kind, id) of what was made for a resource, or is ownerless in ``among``."""
        among = {kind: ids for kind, ids in among.items() if ids}
        params = {"id": made_for, **{f"{kind}_ids": ids for kind, ids in among.items()}}
        return self.transaction.rows(queries.loose_implicit(tuple(among)), params)

    def insert(
        self, kind: Kind, resource: Resource, change_id: int, made_for: str | None
    ) -> None:
        """Write a new resource and its links, without checking or logging it."""
        declared = self.extensions.of(kind)
        bookkeeping = {
            "made_for": made_for,
            tables.EXTENSION_VALUES: {
                name: resource[name] for name in declared.extensions
            },
        }
        row = {column: resource[name] for name, column in _columns(kind)}
        row.update(bookkeeping, first_change=change_id, last_change=change_id)
        self.transaction.execute(_statements(kind.name)["insert"], row)
        for name in kind.links:
            if resource[name]:
                self._insert_links(kind, name, resource)
        cached = {name: resource[name] for name in (*declared.stored, *kind.derived)}
        cached.update(bookkeeping, applied=None)
        self._remember(kind, cached)

    def update(
        self, kind: Kind, resource: Resource, original: Resource, change_id: int
    ) -> None:
        """Write only the columns and links that differ from ``original``."""
        id = resource["id"]
        altered = [name for name in kind.stored if resource[name] != original[name]]
        row = {
            tables.column_name(n): resource[n] for n in altered if n not in kind.links
        }
        declared = self.extensions.of(kind)
        if extended := {
            name: resource[name]
            for name in declared.extensions
            if resource[name] != original[name]
        }:
            stored = self.row(kind, id)[tables.EXTENSION_VALUES] or {}
            self.annotate(kind, tables.EXTENSION_VALUES, {id: stored | extended})
        self._set(kind, [row | {"last_change": change_id, "key": id}])
        for name in altered:
            if name in kind.links:
                if original[name]:
                    link = tables.LINKS[kind.name, name]
                    self.transaction.execute(
                        link.delete().where(link.c.source_id == id)
                    )
                self._insert_links(kind, name, resource)
        if cached := self._cache.get((kind.name, id)):
            cached.update(
                {name: resource[name] for name in (*declared.stored, *kind.derived)}
            )

    def _insert_links(self, kind: Kind, name: str, resource: Resource) -> None:
        link = kind.links[name]
        rows = [
            {"source_id": resource["id"], "position": position, "target_id": target_id}
            | ({"ip_address": address} if link.has_addresses else {})
            for position, (target_id, address) in enumerate(link.links(resource[name]))
        ]
        if rows:
            self.transaction.execute(_link_insert(kind.name, name), rows)

    def delete(self, kind: Kind, id: str) -> None:
        """Delete a row and its own links. Nothing may still refer to it."""
        self.transaction.execute(_statements(kind.name)["delete"], {"key": id})
        self._cache.pop((kind.name, id), None)

    def annotate(self, kind: Kind, column: str, by_id: Mapping[str, Any]) -> None:
        """Set a bookkeeping column, which is no change to the resources."""
        for some in chunks([*by_id.items()]):
            self._set(kind, [{"key": id, column: value} for id, value in some])
        for id, value in by_id.items():
            if cached := self._cache.get((kind.name, id)):
                cached[column] = value

    def _set(self, kind: Kind, rows: Resources) -> None:
        self.transaction.execute(_statements(kind.name)["update"], rows)


@functools.cache
def _columns(kind: Kind) -> list[tuple[str, str]]:
    return [(name, tables.column_name(name)) for name in kind.columns]


# Building a statement costs more than running it, so each is built once.
@functools.cache
def _statements(kind: str) -> Mapping[str, Prepared]:
    table = tables.RESOURCES[kind]
    keyed = table.c.id == sa.bindparam("key")
    return {
        "insert": Prepared(table.insert()),
        "update": Prepared(table.update().where(keyed)),
        "delete": Prepared(table.delete().where(keyed)),
    }


@functools.cache
def _link_insert(kind: str, name: str) -> Prepared:
    return Prepared(tables.LINKS[kind, name].insert())
