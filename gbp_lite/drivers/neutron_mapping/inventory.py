"""Reads what Neutron holds of ours."""

import collections
from collections.abc import Collection, Iterable, Mapping

from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.api import Api, Json
from gbp_lite.drivers.neutron_mapping.objects import Key, Marks

# All else is found through these.
_ROOTS = (
    objects.NETWORKS,
    objects.ROUTERS,
    objects.SECURITY_GROUPS,
    objects.ADDRESS_GROUPS,
)


class Inventory:
    """Each ``read`` method adds to it."""

    def __init__(self, api: Api, marks: Marks) -> None:
        #: The objects with each mark, by Neutron's id. A late call can leave twins.
        self.ours: dict[Key, dict[str, Json]] = collections.defaultdict(dict)
        #: The ids of the objects that were seen, and lack our mark.
        self.unmarked_ids: set[str] = set()
        #: By Neutron's id of one of our routers.
        self.router_ports: dict[str, list[Json]] = collections.defaultdict(list)
        #: Everybody else's floating addresses, from ``read_all_floating``.
        self.foreign_floating: list[Json] = []
        self._api = api
        self._marks = marks

    def ids(self, collection: str) -> set[str]:
        """Neutron's ids for ours in a collection."""
        return {id for key in self.keys(collection) for id in self.ours[key]}

    def keys(self, collection: str) -> list[Key]:
        """Those that have been found in a collection."""
        return [key for key in self.ours if key.collection == collection]

    def projects_with_marks(self) -> set[str]:
        """Looks through the whole cloud, since no filter matches part of a mark."""
        return {
            found["project_id"]
            for collection in _ROOTS
            for found in self._skim(collection, "project_id")
            if self._marks.key_of(collection, found)
        }

    def read_all_floating(self) -> set[Key]:
        """Keep the cloud's foreign floating addresses, and return the keys of ours."""
        keys, fields = set(), ("floating_ip_address", "port_id", "router_id")
        for found in self._skim(objects.FLOATING_IPS, *fields):
            if key := self._marks.key_of(objects.FLOATING_IPS, found):
                keys.add(key)
            else:
                self.foreign_floating.append(found)
        return keys

    def _skim(self, collection: str, *fields: str) -> list[Json]:
        return self._api.find(collection, fields=["id", "description", *fields])

    def read_projects(self, project_ids: Collection[str]) -> None:
        """Their networks, routers, security groups and address groups."""
        for collection in _ROOTS:
            found = self._api.find_by(collection, "project_id", project_ids)
            self._take(collection, found)

    def keep_only(self, l3_policy_ids: Collection[str]) -> None:
        """Forget the objects of other L3 policies."""
        for key in list(self.ours):
            if key.l3_policy_id not in l3_policy_ids:
                del self.ours[key]

    def read_contents(self) -> None:
        """What is on the networks and routers that have been read."""
        network_ids, router_ids = self.ids(objects.NETWORKS), self.ids(objects.ROUTERS)
        for collection, name, ids in (
            (objects.SUBNETS, "network_id", network_ids),
            (objects.PORTS, "network_id", network_ids),
            (objects.FLOATING_IPS, "router_id", router_ids),
        ):
            self._take(collection, self._api.find_by(collection, name, ids))
        for port in self._api.find_by(objects.PORTS, "device_id", router_ids):
            self.router_ports[port["device_id"]].append(port)

    def read_marked(self, keys: Iterable[Key]) -> None:
        """The objects with these keys, unless they have been found already."""
        marks = collections.defaultdict(set)
        for key in keys:
            if key not in self.ours:
                marks[key.collection].add(self._marks.of(key))
        for collection, some in marks.items():
            self._take(collection, self._api.find_by(collection, "description", some))

    def look_for_lost_marks(self, shown: Mapping[Key, str]) -> None:
        """Look up by id those that Neutron once had, and no mark has led to."""
        ids = collections.defaultdict(set)
        for key, id in shown.items():
            if id not in self.ours.get(key, ()) and id not in self.unmarked_ids:
                ids[key.collection].add(id)
        for collection, some in ids.items():
            for found in self._api.find_by(collection, "id", some):
                if not self._marks.key_of(collection, found):
                    self.unmarked_ids.add(found["id"])

    def _take(self, collection: str, listed: Iterable[Json]) -> None:
        for found in listed:
            if key := self._marks.key_of(collection, found):
                self.ours[key][found["id"]] = found
            else:
                self.unmarked_ids.add(found["id"])
