"""Builds the SELECT statements for the declared kinds."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from gbp_lite import exceptions
from gbp_lite.db import extension_values, standard_filters, tables
from gbp_lite.db.prepared import Prepared
from gbp_lite.model import kinds, oslo_types, references, values
from gbp_lite.model.schema import AttributeMap, Filters, Kind
from gbp_lite.model.text import quote, suggest

Clause = sa.ColumnElement[bool]
BOOKKEEPING = ("made_for", "applied", tables.EXTENSION_VALUES)

_PORTS = tables.RESOURCES["port"].c
MAC = Prepared(
    sa.select(_PORTS.id).where(
        _PORTS.network_id == sa.bindparam("network"),
        _PORTS.mac_address == sa.bindparam("mac"),
    )
)
_MOST_KEYS = 100
_UUID = re.compile("[0-9a-f-]{36}")


@dataclasses.dataclass(frozen=True)
class Page:
    """Order and extent. ``sorts`` holds (attribute, ascending) pairs."""

    sorts: Sequence[tuple[str, bool]] = ()
    limit: int | None = None
    marker: str | None = None
    reverse: bool = False


def row(kind: Kind) -> sa.Select[Any]:
    """Selects ``kind.columns`` and then the bookkeeping columns."""
    table = tables.RESOURCES[kind.name]
    names = (*map(tables.column_name, kind.columns), *BOOKKEEPING)
    return sa.select(*(table.c[name] for name in names))


@functools.cache
def by_id(kind: Kind) -> Prepared:
    """Like ``row``, for the one resource bound as ``id``."""
    table = tables.RESOURCES[kind.name]
    return Prepared(row(kind).where(table.c.id == sa.bindparam("id")))


@functools.cache
def _key_types(kind: Kind) -> Mapping[str, values.Type]:
    """The attributes that can be compared as they are given."""
    plain = (values.Text, references.One, values.Boolean)
    types = {name: kind.attributes[name].type for name in kind.columns}
    found = {
        name: declared
        for name, declared in types.items()
        if type(declared) in plain and name == tables.column_name(name)
    }
    return found | dict.fromkeys(kind.links, values.ID)


def are_keys(kind: Kind, filters: Filters) -> bool:
    """Whether these are short lists of values as they are stored, for ``by_keys``.

    Nearly all filters of the core and of drivers are. ``Listing`` takes any.
    """
    types = _key_types(kind)
    for name, wanted in filters.items():
        if name not in types or type(wanted) is not list or len(wanted) > _MOST_KEYS:
            return False
        for value in wanted:
            if not _is_key(types[name], value):
                return False
    return True


def _is_key(declared: values.Type, value: object) -> bool:
    if isinstance(declared, values.Boolean):
        return type(value) is bool
    if declared is values.ID:
        return isinstance(value, str) and bool(_UUID.fullmatch(value))
    # An empty one may stand for null.
    return isinstance(value, str) and value != "" and value.isprintable()


@functools.lru_cache(maxsize=1000)
def by_keys(kind: Kind, names: tuple[str, ...], restricted: bool) -> Prepared:
    """Like ``row``, oldest first, for the list that is bound under each name."""
    table = tables.RESOURCES[kind.name]
    select = row(kind).order_by(table.c.first_change)
    if restricted:
        select = select.where(visible(kind, table))
    for name in names:
        keys: sa.BindParameter[Any] = sa.bindparam(name, expanding=True)
        if name in kind.links:
            linked = _edges(kind, name, restricted).order_by(None)
            own, other, _ = linked.selected_columns
            select = select.where(
                table.c.id.in_(linked.where(other.in_(keys)).with_only_columns(own))
            )
        else:
            select = select.where(table.c[name].in_(keys))
    return Prepared(select)


def visible(kind: Kind, table: sa.FromClause) -> Clause:
    """Whether the project bound as ``viewer`` may see a row."""
    own = table.c.project_id == sa.bindparam("viewer")
    if kind.shared_through:
        parent = tables.RESOURCES[kind.references[kind.shared_through].target].alias()
        return own | sa.exists().where(
            parent.c.id == table.c[kind.shared_through], parent.c.shared
        )
    return own | table.c.shared if "shared" in kind.attributes else own


def _edges(kind: Kind, name: str, restricted: bool) -> sa.Select[Any]:
    """Selects (own id, other id, address) for a link or a back-reference."""
    address: sa.ColumnElement[Any] = sa.null()
    if name in kind.links:
        link = tables.LINKS[kind.name, name]
        address = link.c.get("ip_address", address)
        edges = sa.select(link.c.source_id, link.c.target_id, address)
        # Only a parent rule set can list what its readers may not see.
        if restricted and kind.links[name].target == kind.name:
            child = tables.RESOURCES[kind.name].alias()
            edges = edges.join(child, child.c.id == link.c.target_id)
            edges = edges.where(visible(kind, child))
        return edges.order_by(link.c.position)
    back = kind.referrers[name]
    source = tables.RESOURCES[back.source].alias()
    if (back.source, back.attribute) in tables.LINKS:
        link = tables.LINKS[back.source, back.attribute]
        edges = sa.select(link.c.target_id, source.c.id, address)
        edges = edges.join_from(link, source, source.c.id == link.c.source_id)
    else:
        edges = sa.select(source.c[back.attribute], source.c.id, address)
    if restricted:
        edges = edges.where(visible(kinds.KINDS[back.source], source))
    return edges.order_by(source.c.first_change)


@functools.cache
def edges(kind: Kind, name: str, restricted: bool, many: bool) -> Prepared:
    """Selects (own id, other id, address) for ``ids``, a list only if ``many``."""
    select = _edges(kind, name, restricted)
    own, _, _ = select.selected_columns
    ids: sa.BindParameter[Any] = sa.bindparam("ids", expanding=many)
    return Prepared(select.where(own.in_(ids) if many else own == ids))


@functools.cache
def first_referrers(kind: Kind) -> Prepared:
    """One referrer, if there is any, for each entry of ``kinds.INCOMING``."""
    branches = []
    for index, (source, name, _) in enumerate(kinds.INCOMING[kind.name]):
        if name in source.links:
            link = tables.LINKS[source.name, name]
            found, target = link.c.source_id, link.c.target_id
        else:
            table = tables.RESOURCES[source.name]
            found, target = table.c.id, table.c[name]
        first = sa.select(found).where(target == sa.bindparam("id")).limit(1).subquery()
        branches.append(sa.select(sa.literal_column(str(index)), *first.c))
    return Prepared(sa.union_all(*branches))


@functools.cache
def loose_implicit(targets: tuple[str, ...]) -> Prepared:
    """What was made for ``id``, and the ownerless implicit among ``targets``."""
    branches = []
    for name, table in tables.RESOURCES.items():
        select = sa.select(sa.literal_column(f"'{name}'", sa.String), table.c.id)
        branches.append(select.where(table.c.made_for == sa.bindparam("id")))
        if name in targets:
            among = table.c.id.in_(sa.bindparam(f"{name}_ids", expanding=True))
            # Written so that no planner prefers the index on made_for.
            ownerless = sa.func.coalesce(table.c.made_for, "") == ""
            branches.append(select.where(among, table.c.implicit, ownerless))
    return Prepared(sa.union_all(*branches))


class Listing:
    """Turns filters, sort keys and a marker into one statement."""

    def __init__(
        self,
        kind: Kind,
        declared: AttributeMap,
        restricted: bool,
        status: sa.ColumnElement[str],
    ) -> None:
        self._kind = kind
        self._attributes = declared.attributes
        self._table = tables.RESOURCES[kind.name]
        self._restricted = restricted
        self._status = status

    def matching(self, select: sa.Select[Any], filters: Filters) -> sa.Select[Any]:
        """Narrow ``select`` to visible matches. ``HTTPBadRequest`` for a bad filter."""
        if self._restricted:
            select = select.where(visible(self._kind, self._table))
        for name, wanted in filters.items():
            try:
                select = select.where(self._filter(name, wanted))
            except ValueError as error:
                raise exceptions.HTTPBadRequest(f"filter {name}: {error}") from None
        return select

    def _filter(self, name: str, wanted: Any) -> Clause:
        if standard := standard_filters.FILTERS.get(name):
            return standard(self._table, _listed(wanted))
        if name == "publishes" and self._kind is kinds.POLICY_TARGET:
            has_any = self._table.c.published_ports != []
            asked = map(values.BOOLEAN.parse, _listed(wanted))
            return sa.or_(sa.false(), *(has_any if yes else ~has_any for yes in asked))
        if name in self._kind.links or name in self._kind.referrers:
            return self._edge_filter(name, wanted)
        attribute = self._attributes.get(name)
        if attribute and oslo_types.is_filterable(attribute.type):
            return extension_values.matching(self._table, attribute, _listed(wanted))
        if attribute and attribute.constant:
            is_met = attribute.default in map(attribute.parse, _listed(wanted))
            return sa.true() if is_met else sa.false()
        column = self._column(name, "filter")
        attribute = self._kind.attributes[name]
        if type(attribute.type) in (values.Text, references.One):
            # Text that could never be stored matches nothing.
            parsed = [text for text in map(_storable, _listed(wanted)) if text != "\0"]
            if attribute.may_be_null:
                parsed = [text or None for text in parsed]
        else:
            parsed = [attribute.parse(value) for value in _listed(wanted)]
        clause = column.in_([value for value in parsed if value is not None])
        return clause | column.is_(None) if None in parsed else clause

    def _edge_filter(self, name: str, wanted: Any) -> Clause:
        select = _edges(self._kind, name, self._restricted).order_by(None)
        own, other, address = select.selected_columns
        link = self._kind.links.get(name)
        id_key = f"{link.target}_id" if link else "id"
        if not isinstance(wanted, Mapping):
            # Neutron's query strings spell these "ip_address=10.0.0.2".
            pairs = [str(term).rpartition("=") for term in _listed(wanted)]
            wanted = {id_key: []} if not pairs else {}
            for key, _, value in pairs:
                is_address = not key and ("." in value or ":" in value)
                if is_address and link and link.has_addresses:
                    key = "ip_address"
                wanted.setdefault(key or id_key, []).append(value)
        for key, given in wanted.items():
            if key == id_key:
                ids = [text for text in map(_storable, _listed(given)) if text != "\0"]
                select = select.where(other.in_(ids))
            elif key == "ip_address" and link and link.has_addresses:
                parsed = [values.ADDRESS.parse(text) for text in _listed(given)]
                select = select.where(address.in_(parsed))
            else:
                raise ValueError(f"unknown key {quote(key)}")
        return self._table.c.id.in_(select.with_only_columns(own))

    def _column(self, name: str, verb: str) -> sa.ColumnElement[Any]:
        if name == "status":
            return self._status
        stored = "project_id" if name == "tenant_id" else tables.column_name(str(name))
        column = self._table.c.get(stored) if name in self._kind.attributes else None
        if column is None or isinstance(column.type, tables.Json):
            known = [*self._attributes, *standard_filters.FILTERS]
            hint = "" if name in known else suggest(name, known)
            raise exceptions.HTTPBadRequest(
                f"cannot {verb} {self._kind.plural} by {quote(name)}{hint}"
            )
        return column

    def sort_keys(self, page: Page) -> list[tuple[sa.ColumnElement[Any], bool]]:
        """The order asked for, made total by the order of creation."""
        keys: list[tuple[sa.ColumnElement[Any], bool]] = []
        for name, ascending in page.sorts:
            key = self._column(name, "sort")
            if isinstance(key.type, sa.Boolean):
                key = sa.case((key, 1), else_=0)
            elif getattr(key, "nullable", False):
                # Databases disagree on where nulls sort.
                key = sa.func.coalesce(key, "")
            keys.append((key, bool(ascending) != page.reverse))
        return [*keys, (self._table.c.first_change, not page.reverse)]


def after(
    keys: Sequence[tuple[sa.ColumnElement[Any], bool]], marker: Sequence[Any]
) -> Clause:
    """Whether a row sorts after the one whose keys are ``marker``."""
    clause: Clause = sa.false()
    for (key, ascending), value in reversed(list(zip(keys, marker, strict=True))):
        beyond = key > value if ascending else key < value
        clause = beyond | ((key == value) & clause)
    return clause


def _listed(wanted: Any) -> list[Any]:
    return (
        list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
    )


_ANY_TEXT = values.Text(4096)


def _storable(text: Any) -> str | None:
    if text is None:
        return None
    try:
        return str(_ANY_TEXT.parse(text))
    except ValueError:
        return "\0"
