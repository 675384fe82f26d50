"""Finds the external subnets that Neutron has already. They are never changed."""

import functools
from collections.abc import Collection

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
    def _subnets(self) -> list[Json]:
        api, external = self._ledger.api, {"router:external": True}
        networks = api.find(objects.NETWORKS, fields=["id", "name"], **external)
        ids = [
            network["id"]
            for network in networks
            if not self._allowed or self._allowed & {network["id"], network["name"]}
        ]
        return api.find_by(objects.SUBNETS, "network_id", ids)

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
            others = ", ".join(sorted({subnet["cidr"] for subnet in self._subnets})[:5])
            raise Obstacle(
                f"no external network {where} has the subnet {cidr}; "
                + (f"there is {others}" if others else "there is none at all")
            )
        return found[0]

    def check_all(self) -> None:
        """Fail the subnets that Neutron lacks, and have the others show its ids."""
        ledger = self._ledger
        for id, _, network_mirrors in ledger.desired.external_subnets.values():
            try:
                found = self.subnet(id)
            except Obstacle as error:
                ledger.fail([id], str(error))
                found = {}
            ledger.mirrored[Mirror("subnet", id)] = found.get("id")
            ledger.mirrored |= dict.fromkeys(network_mirrors, found.get("network_id"))
