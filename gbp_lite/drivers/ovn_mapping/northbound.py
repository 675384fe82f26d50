"""Reads just the rows that a comparison needs, and writes the difference."""

import collections
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from gbp_lite.drivers.ovn_mapping import difference, fence, operations
from gbp_lite.drivers.ovn_mapping.difference import Edit, Place, Stored
from gbp_lite.drivers.ovn_mapping.operations import Condition, Key, Operation, Transact
from gbp_lite.drivers.ovn_mapping.rows import (
    OWNER,
    PART,
    Ref,
    Row,
    Scope,
    Search,
    locate,
)

_Label = TypeVar("_Label")

# The server attends to nobody else during a request.
_READS_AT_ONCE = 500
_UUID = ("_uuid",)
_ADDRESS_SET = ("external_ids", "name", "addresses")
# The columns in which somebody else's row keeps ours, and the table of each. A
# port has none, since its address must be freed.
_CHILDREN = {
    "Port_Group": {"acls": "ACL"},
    "Logical_Switch": {
        "ports": "Logical_Switch_Port",
        "acls": "ACL",
        "qos_rules": "QoS",
        "forwarding_groups": "Forwarding_Group",
    },
    "Logical_Router": {
        "ports": "Logical_Router_Port",
        "nat": "NAT",
        "static_routes": "Logical_Router_Static_Route",
        "policies": "Logical_Router_Policy",
    },
}


def _key(table: str, stored: Stored) -> Key:
    _, uuid = stored["_uuid"]
    return Key(table, uuid)


def _holding(place: Place, keys: list[Key]) -> Operation:
    """Finds the holder if it has all these rows, without reading what else it has."""
    where = [operations.is_row(place.holder), operations.includes(place.column, keys)]
    return operations.select(place.holder.table, where, _UUID)


class Northbound:
    """One owner's rows. To write them, ``transact`` must be a fence's."""

    def __init__(self, transact: Transact, owner: str) -> None:
        self._transact = transact
        self._owner = owner

    def parts_that_differ(self, l3_policy_id: str, sets: Iterable[Row]) -> set[str]:
        """The parts of an L3 policy whose stored address sets are other than these."""
        where = [self._is_ours(Scope(l3_policy_id))]
        select = operations.select("Address_Set", where, _ADDRESS_SET)
        (result,) = self._transact([select])
        stored = {
            (
                operations.decode_map(row["external_ids"]).get(PART),
                row["name"],
                frozenset(operations.decode_set(row["addresses"])),
            )
            for row in result["rows"]
        }
        wanted = {
            (row.scope.part, row.columns["name"], frozenset(row.columns["addresses"]))
            for row in sets
        }
        return {part for part, _, _ in stored ^ wanted if part}

    def compare(
        self, rows: Sequence[Row], searches: Sequence[Search], *, is_all: bool = False
    ) -> list[Edit]:
        """The edits that bring in ``rows``, and delete all else that is found.

        :param is_all: every port group is among the rows, with its ports. No port
            then needs a search for the groups that it is in.
        """
        wanted = {locate(self._owner, row.ref): row for row in rows}
        stored = self.fetch(
            {key: [*row.columns, "external_ids"] for key, row in wanted.items()}
        )
        present = {key: wanted[key] for key in stored}
        astray = self._astray(present)
        port_groups = {} if is_all else self._port_groups_around(present)
        edits = self._removals(self._search(searches, wanted))
        for key, row in wanted.items():
            if key not in stored:
                edits.append(difference.creation(self._owner, row))
                continue
            joins = {astray[key]} if key in astray else set()
            leaves: set[Place] = set()
            if key in port_groups:
                right = difference.port_groups_of(self._owner, row)
                joins |= right - port_groups[key]
                leaves = port_groups[key] - right
            edit = difference.correction(self._owner, row, stored[key], joins, leaves)
            if edit:
                edits.append(edit)
        return edits

    def lacks_needs(self, edits: Sequence[Edit]) -> bool:
        """Whether the edits need a row that neither they nor the database have."""
        needs = {key for edit in edits for key in edit.needs}
        needs -= {edit.key for edit in edits}
        return len(self.fetch(dict.fromkeys(needs, _UUID))) < len(needs)

    def write(self, edits: Sequence[Edit]) -> None:
        """Make the edits. After an error, some or all may have been made."""
        for transaction in difference.transactions(edits):
            self._transact(transaction)

    def fetch(self, columns: Mapping[Key, Iterable[str]]) -> dict[Key, Stored]:
        """These columns of those of these rows that exist."""
        found = self._ask(
            {
                key: operations.select(key.table, [operations.is_row(key)], names)
                for key, names in columns.items()
            }
        )
        return {key: rows[0] for key, rows in found.items() if rows}

    def column(self, refs: Iterable[Ref], name: str) -> dict[Ref, Any]:
        """One column of those of these rows of ours that exist."""
        keys = {locate(self._owner, ref): ref for ref in refs}
        stored = self.fetch(dict.fromkeys(keys, (name,)))
        return {keys[key]: row[name] for key, row in stored.items()}

    def foreign(
        self, table: str, columns: Iterable[str], *where: Condition
    ) -> dict[Key, Stored]:
        """These columns of the rows that are not ours and meet the conditions."""
        not_ours = operations.excludes("external_ids", {OWNER: self._owner})
        select = operations.select(table, [not_ours, *where], [*_UUID, *columns])
        (result,) = self._transact([select])
        return {_key(table, row): row for row in result["rows"]}

    def _is_ours(self, scope: Scope | None = None) -> Condition:
        marks = scope.marks if scope else {}
        return operations.includes("external_ids", {OWNER: self._owner, **marks})

    def _ask(self, selects: Mapping[_Label, Operation]) -> dict[_Label, list[Any]]:
        """The rows that each select finds, under the same label."""
        staged, results = list(selects.values()), []
        for start in range(0, len(staged), _READS_AT_ONCE):
            results += self._transact(staged[start : start + _READS_AT_ONCE])
        return {
            label: result["rows"]
            for label, result in zip(selects, results, strict=True)
        }

    def _search(self, searches: Sequence[Search], wanted: Collection[Key]) -> set[Key]:
        """What the searches find, apart from the rows that are wanted."""
        holders = (search.holder for search in searches if search.holder)
        held = self.fetch({locate(self._owner, ref): ["acls"] for ref in holders})
        selects: dict[tuple[Search, Key | None], Operation] = {}
        for search in searches:
            candidates = self._candidates(search, held)
            if candidates is None:
                where = [self._is_ours(search.scope)]
                selects[search, None] = operations.select(search.table, where, _UUID)
                continue
            for key in candidates:
                if key not in wanted:
                    where = [operations.is_row(key), self._is_ours(search.scope)]
                    selects[search, key] = operations.select(key.table, where, _UUID)
        found = {
            _key(search.table, row)
            for (search, _), rows in self._ask(selects).items()
            for row in rows
        }
        found.discard(fence.key_of(self._owner))
        return {key for key in found if key not in wanted}

    def _candidates(
        self, search: Search, held: Mapping[Key, Stored]
    ) -> Collection[Key] | None:
        """The only rows that a search can find, or None if it takes a scan."""
        if search.ref:
            return [locate(self._owner, search.ref)]
        if search.holder:
            holder = locate(self._owner, search.holder)
            return _children(holder, held[holder]) if holder in held else []
        return None

    def _port_groups_around(self, rows: Mapping[Key, Row]) -> dict[Key, set[Place]]:
        """The port groups of ours that each target's port is in."""
        selects = {}
        for key, row in rows.items():
            if row.port_groups:
                where = [operations.includes("ports", [key]), self._is_ours()]
                selects[key] = operations.select("Port_Group", where, _UUID)
        return {
            key: {Place(_key("Port_Group", group), "ports") for group in groups}
            for key, groups in self._ask(selects).items()
        }

    def _astray(self, rows: Mapping[Key, Row]) -> dict[Key, Place]:
        """The rows that their parents do not hold. Few are, so ask by parent first."""
        children = collections.defaultdict(list)
        for key, row in rows.items():
            if parent := difference.parent_of(self._owner, row):
                children[parent].append(key)
        complete = self._ask(
            {parent: _holding(parent, keys) for parent, keys in children.items()}
        )
        held = self._ask(
            {
                (key, parent): _holding(parent, [key])
                for parent, keys in children.items()
                if not complete[parent]
                for key in keys
            }
        )
        return {key: parent for (key, parent), found in held.items() if not found}

    def _removals(self, stale: set[Key]) -> list[Edit]:
        """A row stays if deleting it would take somebody else's rows along."""
        stored = self.fetch(
            {key: ["external_ids", *_CHILDREN.get(key.table, ())] for key in stale}
        )
        children = {key: _children(key, row) - stale for key, row in stored.items()}
        others = self.fetch(
            {child: ["external_ids"] for keys in children.values() for child in keys}
        )
        foreign = {
            key
            for key, row in others.items()
            if operations.decode_map(row["external_ids"]).get(OWNER) != self._owner
        }
        return [
            difference.removal(key, stored[key])
            for key in sorted(stored)
            if foreign.isdisjoint(children[key])
        ]


def _children(key: Key, stored: Stored) -> set[Key]:
    return {
        Key(table, uuid)
        for column, table in _CHILDREN.get(key.table, {}).items()
        for uuid in operations.decode_set(stored[column])
    }
