"""Writes targets' ports. ``device_id``, ``device_owner`` and the binding are Nova's."""

from gbp_lite.drivers.neutron_mapping import floating_ips, objects
from gbp_lite.drivers.neutron_mapping.api import Json
from gbp_lite.drivers.neutron_mapping.ledger import Contest, Ledger, Obstacle
from gbp_lite.drivers.neutron_mapping.objects import Port, Router

# No security group applies to ports with these owners, or of other types than these.
_TRUSTED_OWNERS = ("network:", "neutron:")
_FILTERED_TYPES = ("normal", "virtio-forwarder", "smart-nic", "remote-managed", "vdpa")
_SPOOFING_BARS = {"port_security_enabled": True, "allowed_address_pairs": []}


def restrict(ledger: Ledger) -> None:
    """Remove leftovers, and put each port in its security groups.

    This has a call of its own, so that a refused address cannot hold up a quarantine.
    """
    ledger.remove(objects.PORTS, lambda found: _require_unused(ledger, found))
    for port, found in ledger.present(Port):
        bars = {name: value for name, value in _SPOOFING_BARS.items() if name in found}
        with ledger.attempt(port):
            ledger.update(port, _filtering(ledger, port) | bars)
            ledger.id_of(port.group)
            _require_filtered(found)


def _require_unused(ledger: Ledger, found: Json) -> None:
    user = found["device_id"] or found["device_owner"] or found.get("binding:host_id")
    if not user:
        return
    if found["security_groups"]:
        ledger.api.update(objects.PORTS, found["id"], {"security_groups": []})
    raise Obstacle(
        f"it is in use by {user}, so it stays, with no access; it goes once you detach "
        "it or delete its server"
    )


def _require_filtered(found: Json) -> None:
    if found["device_owner"].startswith(_TRUSTED_OWNERS):
        raise Obstacle(
            f"nothing filters a port of device_owner {found['device_owner']}"
        )
    vnic_type = found.get("binding:vnic_type", "normal")
    if vnic_type not in _FILTERED_TYPES:
        raise Obstacle(f"nothing filters a port of vnic_type {vnic_type}")


def _filtering(ledger: Ledger, port: Port) -> Json:
    """A side that has failed is blamed on its groups, and leaves the port with less."""
    keys = filter(ledger.has, (port.group, *port.sides))
    return {
        "security_groups": sorted(map(ledger.id_of, keys)),
        "admin_state_up": port.enabled,
    }


def release_addresses(ledger: Ledger) -> None:
    """Give up, ahead of time, old addresses that others need or whose subnets go."""
    if not ledger.repair:
        return
    doomed = {found["id"] for _, found in ledger.leftovers[objects.SUBNETS]}
    needed = {
        claim.address for port, _ in ledger.present(Port) for claim in port.claims
    }
    needed |= {
        interface.address
        for router, _ in ledger.present(Router)
        for interface in router.interfaces
    }
    for port, found in ledger.present(Port):
        own = {claim.address for claim in port.claims}
        kept = [
            fixed
            for fixed in found["fixed_ips"]
            if fixed["subnet_id"] not in doomed
            and (fixed["ip_address"] in own or fixed["ip_address"] not in needed)
        ]
        with ledger.attempt(port):
            _set_addresses(ledger, port, kept)


def converge(ledger: Ledger) -> None:
    """Give existing ports their addresses, and then make the missing ones."""

    def contests(port: Port) -> list[Contest]:
        found = ledger.actual.get(port.key, {"fixed_ips": []})
        held = {fixed["ip_address"] for fixed in found["fixed_ips"]}
        return [
            Contest(claim, ledger.actual[subnet])
            for claim, subnet in port.claims.items()
            if claim.address not in held and subnet in ledger.actual
        ]

    def settings(port: Port) -> Json:
        ledger.id_of(port.group)
        return {"fixed_ips": _fixed_ips(ledger, port), **_filtering(ledger, port)}

    for port, _ in ledger.present(Port):
        with ledger.attempt(port, contests=contests(port)):
            _set_addresses(ledger, port, _fixed_ips(ledger, port))
    ledger.update_all(objects.PORTS)
    ledger.create_missing(objects.PORTS, settings, contests)


def _fixed_ips(ledger: Ledger, port: Port) -> list[Json]:
    return [
        {"subnet_id": ledger.id_of(subnet), "ip_address": claim.address}
        for claim, subnet in port.claims.items()
    ]


def _set_addresses(ledger: Ledger, port: Port, fixed_ips: list[Json]) -> None:
    found = ledger.actual[port.key]
    lost = {
        fixed["ip_address"] for fixed in found["fixed_ips"] if fixed not in fixed_ips
    }
    if lost and ledger.repair:
        floating_ips.unhook(
            ledger,
            lambda floating: (
                floating["port_id"] == found["id"]
                and floating["fixed_ip_address"] in lost
            ),
        )
    ledger.update(port, {"fixed_ips": fixed_ips})
