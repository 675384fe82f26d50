"""Lists DHCP leases for people."""

from typing import Any

from gbp_lite.db import leases
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, durations


def of_project(store: Store, project_id: str) -> list[dict[str, Any]]:
    """The leases and held addresses on a project's subnets, by address."""
    subnets = store.list("subnet", {"project_id": [project_id]}, ["id"])
    found = leases.of_subnets(store.transaction, [subnet["id"] for subnet in subnets])
    macs = {"mac_address": [lease.mac_address for lease in found]}
    ports = {port["id"]: port for port in store.list("port", macs, ["id", "fixed_ips"])}
    fields = ["id", "name", "port_id"]
    targets = {
        (fixed["subnet_id"], fixed["ip_address"]): target["name"] or target["id"]
        for target in store.list("policy_target", {"port_id": list(ports)}, fields)
        for fixed in ports[target["port_id"]]["fixed_ips"]
    }
    return [
        {
            "address": lease.ip_address,
            "target": targets.get((lease.subnet_id, lease.ip_address)),
            "mac_address": lease.mac_address,
            "state": "leased" if lease.held_until is None else "held",
            "held_until": lease.held_until and durations.iso(lease.held_until),
        }
        for lease in sorted(found, key=lambda lease: addresses.number(lease.ip_address))
    ]
