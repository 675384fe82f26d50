"""Compares rendered rows with the stored ones, and words the edits. Pure."""

import collections
import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gbp_lite.drivers.ovn_mapping import operations
from gbp_lite.drivers.ovn_mapping.operations import Key, Operation
from gbp_lite.drivers.ovn_mapping.rows import GROUP, OWNER, PARENT, Ref, Row, locate

#: Columns as the server sent them.
Stored = Mapping[str, Any]

_EDITS_AT_ONCE = 1000
# These grow with the targets, so only what comes and goes is sent.
_MEMBERS = {"Port_Group": "ports", "Address_Set": "addresses"}


class Place(NamedTuple):
    """A column that holds references to rows."""

    holder: Key
    column: str


@dataclasses.dataclass(slots=True)
class Edit:
    """What is wrong with one row, and how to mend it."""

    key: Key
    finding: str = ""
    operations: list[Operation] = dataclasses.field(default_factory=list)
    joins: list[Place] = dataclasses.field(default_factory=list)
    leaves: list[Place] = dataclasses.field(default_factory=list)
    #: The rows that must exist once it is made.
    needs: list[Key] = dataclasses.field(default_factory=list)
    is_new: bool = False
    is_removal: bool = False
    #: The columns of an existing row that it replaces.
    replaces: Collection[str] = ()
    #: Whether all that the database held before is still there after it.
    only_adds: bool = True


def parent_of(owner: str, row: Row) -> Place | None:
    """Where a row belongs, unless it stands alone."""
    if row.parent is None:
        return None
    holder, column = row.parent
    return Place(locate(owner, holder), column)


def port_groups_of(owner: str, row: Row) -> set[Place]:
    """The port groups that a port belongs in."""
    return {Place(locate(owner, group), "ports") for group in row.port_groups}


def _columns(owner: str, row: Row) -> dict[str, Any]:
    """With our marks, and with a ``Key`` in place of each ``Ref``."""
    columns = dict(row.columns)
    for name, value in row.columns.items():
        if isinstance(value, list) and value and isinstance(value[0], Ref):
            columns[name] = [locate(owner, ref) for ref in value]
    marks = {OWNER: owner, **row.scope.marks}
    if parent := parent_of(owner, row):
        marks[PARENT] = f"{parent.holder.table} {parent.holder.uuid} {parent.column}"
    if row.group_id:
        marks[GROUP] = row.group_id
    return columns | {"external_ids": marks}


def _atom(element: Any) -> Any:
    return element.uuid if isinstance(element, Key) else element


def _is_same(wanted: Any, stored: Any) -> bool:
    if isinstance(wanted, dict):
        return wanted == operations.decode_map(stored)
    if isinstance(wanted, list):
        return set(map(_atom, wanted)) == operations.decode_set(stored)
    return bool(wanted == stored)


def _edit(owner: str, row: Row, problem: str, joins: Collection[Place]) -> Edit:
    needs = [locate(owner, ref) for ref in row.needs]
    return Edit(
        locate(owner, row.ref),
        f"{row.ref.table} for {row.ref.key} {problem}",
        joins=list(joins),
        needs=[*needs, *(place.holder for place in joins)],
    )


def creation(owner: str, row: Row) -> Edit:
    """A port joins its groups in the same edit, so it is never outside ``deny``."""
    places = port_groups_of(owner, row)
    if parent := parent_of(owner, row):
        places.add(parent)
    edit = _edit(owner, row, "is missing", places)
    edit.is_new = True
    edit.operations.append(operations.insert(edit.key, _columns(owner, row)))
    return edit


def correction(
    owner: str,
    row: Row,
    stored: Stored,
    joins: Collection[Place],
    leaves: Collection[Place],
) -> Edit | None:
    """None if the stored row is right, and has no place to join or leave."""
    columns = _columns(owner, row)
    # Other programs may add marks of their own.
    marks = operations.decode_map(stored["external_ids"])
    columns["external_ids"] = marks | columns["external_ids"]
    wrong = {
        name: value
        for name, value in columns.items()
        if not _is_same(value, stored[name])
    }
    if not (wrong or joins or leaves):
        return None
    edit = _edit(owner, row, f"has the wrong {', '.join(wrong) or 'place'}", joins)
    edit.leaves += leaves
    edit.only_adds = not leaves
    members = _MEMBERS.get(row.ref.table, "")
    if members in wrong:
        _change_members(edit, members, wrong.pop(members), stored[members])
    if wrong:
        edit.operations.append(operations.update(edit.key, wrong))
        edit.replaces = tuple(wrong)
        edit.only_adds = False
    return edit


def _change_members(edit: Edit, column: str, wanted: list[Any], stored: Any) -> None:
    present = operations.decode_set(stored)
    missing = [member for member in wanted if _atom(member) not in present]
    strangers = present - set(map(_atom, wanted))
    if column == "ports":
        strangers = {Key("Logical_Switch_Port", uuid) for uuid in strangers}
    mutations = [(column, "delete", strangers), (column, "insert", missing)]
    edit.operations.append(operations.mutate(edit.key, mutations))
    if strangers:
        edit.only_adds = False


def removal(key: Key, stored: Stored) -> Edit:
    """Delete a row of ours that is no longer rendered."""
    finding = f"{key.table} {key.uuid} is left over"
    edit = Edit(
        key, finding, [operations.delete(key)], is_removal=True, only_adds=False
    )
    if parent := stored_parent(stored):
        edit.leaves.append(parent)
    return edit


def stored_parent(stored: Stored) -> Place | None:
    """Where a stored row of ours was put, unless it stands alone."""
    if parent := operations.decode_map(stored["external_ids"]).get(PARENT):
        table, uuid, column = parent.split()
        return Place(Key(table, uuid), column)
    return None


def transactions(edits: Sequence[Edit]) -> Iterator[list[Operation]]:
    """The operations that make these edits, in as many transactions as is safe.

    Half of a change could allow what neither the old nor the new policy does, or
    cut off what both allow. So only additions are sent in parts, and those are
    rendered in an order in which any first part is safe.
    """
    if not all(edit.only_adds for edit in edits):
        yield _transaction(edits)
        return
    for start in range(0, len(edits), _EDITS_AT_ONCE):
        yield _transaction(edits[start : start + _EDITS_AT_ONCE])


def _transaction(edits: Sequence[Edit]) -> list[Operation]:
    joining, leaving = collections.defaultdict(list), collections.defaultdict(list)
    for edit in edits:
        for place in edit.joins:
            joining[place].append(edit.key)
        for place in edit.leaves:
            leaving[place].append(edit.key)
    created = {edit.key for edit in edits if edit.is_new}
    staged = [operation for edit in edits for operation in edit.operations]
    for (holder, column), keys in leaving.items():
        staged.append(operations.mutate(holder, [(column, "delete", keys)]))
    for (holder, column), keys in joining.items():
        # Mutating a row that is gone is no error, and would leave a port unfiltered.
        if holder not in created:
            staged.append(operations.require(holder))
        staged.append(operations.mutate(holder, [(column, "insert", keys)]))
    return staged
