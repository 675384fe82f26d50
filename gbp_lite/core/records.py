"""A driver's data and reports while it works, until they are stored."""

import contextlib
import json
from collections.abc import Callable, Collection, Sequence

from gbp_lite.db import driver_data
from gbp_lite.db.driver_data import Edit, Json, Record
from gbp_lite.db.engine import Transaction
from gbp_lite.model.schema import clone

Load = Callable[[str, Sequence[str] | None], dict[str, Record]]


class Records:
    """Those of one driver, which all its contexts in a job or a transaction share.

    :param is_full_check: load all at the first need, and not one at a time.
    """

    def __init__(self, driver: str, load: Load, *, is_full_check: bool = False) -> None:
        self.driver = driver
        #: By resource id, what it has reported that is not stored yet.
        self.reports: dict[str, Json] = {}
        #: The resources of the changes that it has been handed.
        self.subjects: set[str] = set()
        self._load = load
        self._is_full_check = is_full_check
        self._is_complete = False
        self._stored: dict[str, Record] = {}
        self._data: dict[str, Json] = {}
        self._unchecked: set[str] = set()

    def _record(self, id: str) -> Record:
        if self._is_full_check and not self._is_complete:
            self._stored = self._load(self.driver, None)
            self._is_complete = True
        if id not in self._stored and not self._is_complete:
            self._stored |= self._load(self.driver, [id])
        return self._stored.setdefault(id, Record({}, {}))

    def data(self, id: str) -> Json:
        """The dict that the driver may modify, loaded on first use."""
        if id not in self._data:
            self._data[id] = clone(self._record(id).data)
        self._unchecked.add(id)
        return self._data[id]

    def reported(self, id: str) -> Json:
        """The latest that it has reported of a resource, even a deleted one."""
        return clone(self._record(id).reported | self.reports.get(id, {}))

    def are_json(self) -> bool:
        """Whether all the data handed out since the last time can be stored."""
        if not self._unchecked:
            return True
        ids, self._unchecked = self._unchecked, set()
        try:
            json.dumps([self._data[id] for id in ids])
        except (TypeError, ValueError):
            return False
        return True

    def edits(self) -> dict[str, Edit]:
        """Copies, as a call that hangs may go on. Data that is no JSON is left out."""
        edits = {}
        for id in {*self._data, *self.reports}:
            loaded = data = self._stored[id].data if id in self._data else {}
            if self._data.get(id, loaded) != loaded:
                with contextlib.suppress(TypeError, ValueError):
                    data = json.loads(json.dumps(self._data[id]))
            if data != loaded or id in self.reports:
                edits[id] = Edit(loaded, data, dict(self.reports.get(id, {})))
        return edits

    def discard(self) -> None:
        """Lose what is not stored yet, as a crash would."""
        self._data.clear()
        self._unchecked.clear()
        self.reports.clear()

    def save(self, transaction: Transaction, deleted: Collection[str] = ()) -> None:
        """Store the edits. ``deleted`` has the deletes that are not in the log yet."""
        if edits := self.edits():
            known = self.subjects.union(id for id in edits if id in deleted)
            driver_data.save(transaction, self.driver, edits, vouched_for=known)
