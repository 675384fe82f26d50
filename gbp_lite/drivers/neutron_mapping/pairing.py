"""Pairs each wanted object with the one that Neutron has for it. Pure."""

import collections
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.api import Json
from gbp_lite.drivers.neutron_mapping.inventory import Inventory
from gbp_lite.drivers.neutron_mapping.objects import Desired, Key, Marks, Wanted


class Leftover(NamedTuple):
    """An object with our mark that is not wanted, or not as it is."""

    key: Key
    found: Json

    @property
    def label(self) -> str:
        """Its name, and Neutron's id."""
        name = self.found.get("name") or self.found.get("floating_ip_address", "")
        return f"{objects.noun(self.key.collection)} {name!r} ({self.found['id']})"


class Pairing:
    """What is blocked can be neither judged nor made, and is left as it is.

    :param project_ids: Keystone's, for the projects that it has.
    :param shown: the ids that were last reported.
    """

    def __init__(
        self,
        desired: Desired,
        inventory: Inventory,
        marks: Marks,
        *,
        project_ids: Mapping[str, str],
        absence: Callable[[str], str],
        shown: Mapping[Key, str],
    ) -> None:
        self.desired = desired
        self.inventory = inventory
        self.marks = marks
        self.project_ids = project_ids
        self.actual: dict[Key, Json] = {}
        #: The reason for each.
        self.blocked: dict[Key, str] = {}
        #: Neutron's ids for those of the blocked that have lost their marks.
        self.lost_ids = inventory.unmarked_ids.intersection(shown.values())
        #: By collection.
        self.leftovers: dict[str, list[Leftover]] = collections.defaultdict(list)
        self._absence = absence
        self._shown = shown
        for collection in objects.COLLECTIONS:
            for wanted in desired.of(collection):
                self._pair(wanted)
        for key, twins in inventory.ours.items():
            kept_id = self.actual.get(key, {}).get("id")
            if key not in self.blocked:
                self.leftovers[key.collection] += [
                    Leftover(key, found) for id, found in twins.items() if id != kept_id
                ]

    def _pair(self, wanted: Wanted) -> None:
        shown_id = self._shown.get(wanted.key)
        if reason := self._obstacle(wanted, shown_id):
            self.blocked[wanted.key] = reason
            return
        fixed = {name: self._value(value) for name, value in wanted.fixed.items()}
        fixed["project_id"] = self.project_ids[wanted.project]
        fitting = [
            found
            for found in self.inventory.ours.get(wanted.key, {}).values()
            if all(found[name] == value for name, value in fixed.items())
        ]
        # Of twins, keep the one that users have been told of.
        fitting.sort(key=lambda found: (found["id"] != shown_id, found["id"]))
        if fitting:
            self.actual[wanted.key] = fitting[0]

    def _value(self, value: Any) -> Any:
        return self.actual.get(value, {}).get("id") if isinstance(value, Key) else value

    def _obstacle(self, wanted: Wanted, shown_id: str | None) -> str | None:
        if wanted.project not in self.project_ids:
            return self._absence(wanted.project)
        if shown_id in self.lost_ids:
            return (
                f"{wanted.label} has lost its mark; set the description of {shown_id} "
                f"back to {self.marks.of(wanted.key)!r}"
            )
        for value in wanted.fixed.values():
            if isinstance(value, Key) and value in self.blocked:
                return self.blocked[value]
        return None
