"""Writes floating addresses."""

from collections.abc import Callable

from gbp_lite.drivers.neutron_mapping import objects
from gbp_lite.drivers.neutron_mapping.addresses import Addresses
from gbp_lite.drivers.neutron_mapping.api import Json
from gbp_lite.drivers.neutron_mapping.ledger import Contest, Ledger, Obstacle
from gbp_lite.drivers.neutron_mapping.objects import FloatingIp
from gbp_lite.drivers.neutron_mapping.outside import Outside


def release(ledger: Ledger) -> None:
    """Delete leftovers, and unhook those that lead to the wrong place."""
    ledger.remove(objects.FLOATING_IPS)
    for floating, found in ledger.present(FloatingIp):
        if not found["port_id"] or (floating.port and ledger.is_blocked(floating.port)):
            continue
        port = ledger.actual.get(floating.port, {}) if floating.port else {}
        place = port.get("id"), floating.fixed_ip_address
        if (found["port_id"], found["fixed_ip_address"]) != place:
            with ledger.attempt(floating):
                ledger.update(floating, {"port_id": None})


def unhook(ledger: Ledger, is_in_the_way: Callable[[Json], bool]) -> None:
    """Neutron changes nothing that one depends on. ``converge`` hooks them up again."""
    for floating, found in ledger.present(FloatingIp):
        if found["port_id"] and is_in_the_way(found):
            found |= ledger.api.update(
                floating.key.collection, found["id"], {"port_id": None}
            )


def converge(ledger: Ledger, outside: Outside, addresses: Addresses) -> None:
    """Each is made before it is hooked, so that it keeps its address in any case."""

    def contests(floating: FloatingIp) -> list[Contest]:
        try:
            return [Contest(floating.claim, outside.subnet(floating.claim.subnet_id))]
        except Obstacle:
            return []

    def place(floating: FloatingIp) -> Json:
        subnet = outside.subnet(floating.claim.subnet_id)
        addresses.require_fit(Contest(floating.claim, subnet))
        return {"floating_network_id": subnet["network_id"], "subnet_id": subnet["id"]}

    ledger.create_missing(objects.FLOATING_IPS, place, contests)
    for floating, found in ledger.present(FloatingIp):
        if floating.port and not found["port_id"]:
            with ledger.attempt(floating):
                hook = {
                    "port_id": ledger.id_of(floating.port),
                    "fixed_ip_address": floating.fixed_ip_address,
                }
                ledger.update(floating, hook)
