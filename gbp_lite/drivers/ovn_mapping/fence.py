"""The row that keeps a writer from undoing the work of a later one."""

import uuid
from collections.abc import Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.drivers.ovn_mapping import acls, operations, ovsdb
from gbp_lite.drivers.ovn_mapping.operations import Key, Operation
from gbp_lite.drivers.ovn_mapping.rows import OWNER, Ref, locate

_OVERTAKEN = "another writer has overtaken this one in OVN"
_TOKEN = "gbp:token"
# The release with ACLs for each pair of groups drops this mark whenever it writes.
_LAYOUT, _CURRENT_LAYOUT = "gbp:layout", "3"


def key_of(owner: str) -> Key:
    """Where the token is kept."""
    return locate(owner, Ref("Address_Set", "fence"))


class Fence:
    """Writes a new token. Make one before the policy is read.

    Every transaction through it checks the token, so those of an earlier writer
    can no longer commit, even if they are already on their way.
    """

    def __init__(self, session: ovsdb.Session, owner: str) -> None:
        self._session = session
        self._owner = owner
        self._key = key_of(owner)
        self._token = {_TOKEN: str(uuid.uuid4())}
        marks, has_rows = self._take()
        #: Whether we have no rows yet. Every release writes the deny group first.
        self.is_empty = not has_rows
        if marks is None:
            marks = self._create()
        #: Whether our rows may have been laid out by another release.
        self.is_outdated = marks.get(_LAYOUT) != _CURRENT_LAYOUT

    def _take(self) -> tuple[dict[str, str] | None, bool]:
        """The fence's marks if it exists, and whether the deny group does."""
        key, deny = self._key, locate(self._owner, acls.DENY_GROUP)
        _, fences, deny_groups = self._session.transact(
            [
                self._marking(self._token),
                operations.select(
                    key.table, [operations.is_row(key)], ["external_ids"]
                ),
                operations.select(deny.table, [operations.is_row(deny)], ["_uuid"]),
            ]
        )
        marks = None
        if fences["rows"]:
            marks = operations.decode_map(fences["rows"][0]["external_ids"])
        return marks, bool(deny_groups["rows"])

    def _create(self) -> dict[str, str]:
        marks = {OWNER: self._owner, **self._token}
        if self.is_empty:
            marks[_LAYOUT] = _CURRENT_LAYOUT
        columns = {"name": f"{self._owner}_fence", "external_ids": marks}
        try:
            self._session.transact([operations.insert(self._key, columns)])
        except ovsdb.DuplicateRow as failure:
            raise exceptions.RetryLater(_OVERTAKEN) from failure
        return marks

    def _marking(self, marks: dict[str, str]) -> Operation:
        return operations.mutate(
            self._key,
            [("external_ids", "delete", set(marks)), ("external_ids", "insert", marks)],
        )

    def transact(self, staged: Sequence[Operation]) -> list[dict[str, Any]]:
        """The result of each operation, or ``RetryLater`` once overtaken."""
        holds_token = operations.includes("external_ids", self._token)
        guard = operations.require(self._key, holds_token)
        try:
            return self._session.transact([guard, *staged])[1:]
        except ovsdb.ConditionFailed as failure:
            if failure.operation is guard:
                message = _OVERTAKEN
            else:
                message = f"a {failure.operation['table']} of ours has left OVN"
            raise exceptions.RetryLater(message) from failure

    def mark_current(self) -> None:
        """Record that all our rows are now laid out as this release does it."""
        self.transact([self._marking({_LAYOUT: _CURRENT_LAYOUT})])
