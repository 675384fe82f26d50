"""Finds the external subnets that Neutron has already. They are never changed."""

import functools
from collections.abc import Collection

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.api import Json
from gbp_lite.drivers.neutron_mapping.ledger import Ledger, Obstacle
from gbp_lite.drivers.neutron_mapping.objects import Mirror

_OPTION = "[neutron_mapping] external_networks"


class Outside:
    """:param allowed: the names and ids of the networks to look on. Empty: all."""

    def __init__(self, ledger: Ledger, allowed: Collection[str]) -> None:
        self._ledger = ledger
        self._allowed = set(allowed)

    @functools.cached_property
    def _networks(self) -> dict[str, str]:
        """The names of all that are external, by id."""
        api, external = self._ledger.api, {"router:external": True}
        found = api.find(objects.NETWORKS, fields=["id", "name"], **external)
        return {network["id"]: network["name"] for network in found}

    @functools.cached_property
    def _subnets(self) -> list[Json]:
        ids = [
            id
            for id, name in self._networks.items()
            if not self._allowed or self._allowed & {id, name}
        ]
        return self._ledger.api.find_by(objects.SUBNETS, "network_id", ids)

    def subnet(self, id: str) -> Json:
        """Neutron's for one of ours, which has the same CIDR. Else ``Obstacle``."""
        cidr = self._ledger.desired.external_subnets[id].cidr
        found = [subnet for subnet in self._subnets if subnet["cidr"] == cidr]
        if len(found) > 1:
            raise Obstacle(
                f"{len(found)} external networks have the subnet {cidr}; name the "
                f"right one in {_OPTION}"
            )
        if not found:
            where = f"in {_OPTION}" if self._allowed else "of Neutron's"
            raise Obstacle(
                f"no external network {where} has the subnet {cidr}; {self._hint()}"
            )
        return found[0]

    def _hint(self) -> str:
        if unknown := self._allowed - {*self._networks, *self._networks.values()}:
            return f"Neutron has none called {min(unknown)!r}"
        others = sorted({subnet["cidr"] for subnet in self._subnets})
        return f"there is {', '.join(others[:5]) or 'none at all'}"

    def check_all(self) -> None:
        """Fail the subnets that Neutron lacks, and have the others show its ids."""
        ledger = self._ledger
        for id, _, network_mirrors in ledger.desired.external_subnets.values():
            try:
                found = self.subnet(id)
            except Obstacle as error:
                ledger.fail([id], exceptions.BackendConflict(str(error)))
                found = {}
            ledger.mirrored[Mirror("subnet", id)] = found.get("id")
            ledger.mirrored |= dict.fromkeys(network_mirrors, found.get("network_id"))
