"""Compares rendered rows with the northbound database's, and stages the edits."""

import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from gbp_lite.drivers.ovn_mapping.rows import Ref, Row

OWNER, SCOPE = "gbp:owner", "gbp:scope"
# Where a row was put, so that it can be taken out without a search.
_PARENT, _GROUPS = "gbp:parent", "gbp:groups"

# In the order in which they can be deleted, with the columns in which somebody
# else's row keeps ours. A port has none, since its address must be freed.
TABLES = {
    "ACL": (),
    "NAT": (),
    "Logical_Router_Static_Route": (),
    "Gateway_Chassis": (),
    "Logical_Switch_Port": (),
    "Logical_Router_Port": (),
    "Port_Group": ("acls",),
    "Address_Set": (),
    "DHCP_Options": (),
    "Logical_Switch": ("ports", "acls", "qos_rules", "forwarding_groups"),
    "Logical_Router": ("ports", "nat", "static_routes", "policies"),
}
REPLICATED = (*TABLES, "QoS", "Forwarding_Group", "Logical_Router_Policy")


class Key(NamedTuple):
    """Where a row is in the replica."""

    table: str
    id: uuid.UUID


def _comparable(value: Any) -> Any:
    if isinstance(value, list):
        return {getattr(element, "uuid", element) for element in value}
    return value


class Editor:
    """Works on the IDL's replica, within one transaction. Without one it only looks."""

    def __init__(self, tables: Any, owner: str, transaction: Any = None) -> None:
        self._tables = tables
        self._owner = owner
        self._transaction = transaction
        self._held: dict[tuple[uuid.UUID, str], set[uuid.UUID]] = {}
        self._new: set[uuid.UUID] = set()

    def find(self, ref: Ref) -> Any:
        """The replica's row for ``ref``, or None."""
        return self._tables[ref.table].rows.get(ref.uuid(self._owner))

    def _holds(self, holder: Any, column: str, id: uuid.UUID) -> bool:
        if holder is None or holder.uuid in self._new:
            return False
        if (holder.uuid, column) not in self._held:
            self._held[holder.uuid, column] = _comparable(getattr(holder, column))
        return id in self._held[holder.uuid, column]

    def _columns(self, row: Row) -> dict[str, Any]:
        marks = {OWNER: self._owner, SCOPE: row.scope}
        if row.port_groups:
            marks[_GROUPS] = " ".join(group.key for group in row.port_groups)
        if row.parent:
            holder, column = row.parent
            marks[_PARENT] = f"{holder.table} {holder.uuid(self._owner)} {column}"
        columns = {name: self._resolved(value) for name, value in row.columns.items()}
        return columns | {"external_ids": marks}

    def _resolved(self, value: Any) -> Any:
        """A column's value, with a UUID in place of each ``Ref``."""
        if not isinstance(value, list):
            return value
        return [
            element.uuid(self._owner) if isinstance(element, Ref) else element
            for element in value
        ]

    def ensure(self, row: Row) -> str | None:
        """Says what was wrong with the row, if anything."""
        id = row.ref.uuid(self._owner)
        found = self.find(row.ref)
        columns = self._columns(row)
        holders = [(group, "ports") for group in row.port_groups]
        if row.parent:
            holders.append(row.parent)
        if found is None:
            problem = "is missing"
        else:
            # Other programs may add marks of their own.
            columns["external_ids"] = found.external_ids | columns["external_ids"]
            columns = {
                name: value
                for name, value in columns.items()
                if _comparable(getattr(found, name)) != _comparable(value)
            }
            holders = [
                (ref, column)
                for ref, column in holders
                if not self._holds(self.find(ref), column, id)
            ]
            if not (columns or holders):
                return None
            problem = f"has the wrong {', '.join(columns) or 'place'}"
        if self._transaction:
            if found is None:
                found = self._transaction.insert(
                    self._tables[row.ref.table], id, persist_uuid=True
                )
                self._new.add(id)
            else:
                self._leave_old_groups(row, found)
            for name, value in columns.items():
                setattr(found, name, value)
            # In the same transaction, so a port is never outside the deny group.
            for ref, column in holders:
                self.find(ref).addvalue(column, found)
        return f"{row.ref.table} for {row.ref.key} {problem}"

    def _leave_old_groups(self, row: Row, found: Any) -> None:
        for key in found.external_ids.get(_GROUPS, "").split():
            group = Ref("Port_Group", key)
            if group not in row.port_groups and self.find(group) is not None:
                self.find(group).delvalue("ports", found)

    def remove(self, key: Key, doomed: set[uuid.UUID]) -> str | None:
        """Delete a row and say so, unless it is gone or holds somebody else's rows.

        ``doomed`` has the ids of all the rows that are being deleted.
        """
        table, id = key
        found = self._tables[table].rows.get(id)
        if found is None:
            return None
        children = (
            child for column in TABLES[table] for child in getattr(found, column)
        )
        if any(
            child.uuid not in doomed and child.external_ids.get(OWNER) != self._owner
            for child in children
        ):
            # Deleting it would take somebody else's rows along.
            return None
        if self._transaction:
            if place := found.external_ids.get(_PARENT):
                holder_table, holder_id, column = place.split()
                holder = self._tables[holder_table].rows.get(uuid.UUID(holder_id))
                if holder is not None:
                    holder.delvalue(column, found)
            found.delete()
        return f"{table} {id} is left over"

    def expel_strangers(self, group: Ref, members: Iterable[Ref]) -> str | None:
        """Take all ports but ``members`` out of a group. Says if there were any."""
        found = self.find(group)
        if found is None:
            return None
        wanted = {member.uuid(self._owner) for member in members}
        strangers = [port for port in found.ports if port.uuid not in wanted]
        if not strangers:
            return None
        if self._transaction:
            for port in strangers:
                found.delvalue("ports", port)
        return f"Port_Group for {group.key} has ports that are not its own"
