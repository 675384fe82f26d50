"""Writes routers, with their interfaces, gateways and routes."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import netaddr

from gbp_lite.drivers.neutron_mapping import floating_ips, objects
from gbp_lite.drivers.neutron_mapping.addresses import Addresses
from gbp_lite.drivers.neutron_mapping.api import Json
from gbp_lite.drivers.neutron_mapping.ledger import Contest, Ledger, Obstacle
from gbp_lite.drivers.neutron_mapping.objects import Gateway, Interface, Mirror, Router
from gbp_lite.drivers.neutron_mapping.outside import Outside

_GATEWAY = "external_gateway_info"
_GATEWAY_OWNER = "network:router_gateway"
_INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)


class _Link(NamedTuple):
    """One address of one of a router's ports in Neutron."""

    port: Json
    subnet_id: str
    address: str


def _links(ledger: Ledger, found: Json, *owners: str) -> Iterator[_Link]:
    for port in ledger.inventory.router_ports[found["id"]]:
        if port["device_owner"] in owners:
            for fixed in port["fixed_ips"]:
                yield _Link(port, fixed["subnet_id"], fixed["ip_address"])


def detach(ledger: Ledger) -> None:
    """Take away the interfaces that have moved or gone, and then leftover routers."""
    subnets = {
        id: (key, found)
        for key in ledger.inventory.keys(objects.SUBNETS)
        for id, found in ledger.inventory.ours[key].items()
    }
    for router, found in ledger.present(Router):
        wanted = {
            (ledger.actual[interface.subnet]["id"], interface.address)
            for interface in router.interfaces
            if interface.subnet in ledger.actual
        }
        is_whole = not any(
            ledger.is_blocked(interface.subnet) for interface in router.interfaces
        )
        for link in list(_links(ledger, found, *_INTERFACE_OWNERS)):
            if (link.subnet_id, link.address) in wanted:
                continue
            finding = f"{router.label} should have no interface at {link.address}"
            if link.subnet_id in subnets:
                key, subnet = subnets[link.subnet_id]
                if not ledger.is_blocked(key) and ledger.must_write(finding):
                    with ledger.attempt(router):
                        _remove_interface(ledger, found, link, subnet["cidr"])
            elif is_whole:
                ledger.foreign.append(f"{finding}, on another's subnet; remove it")

    def clear(found: Json) -> None:
        floating_ips.unhook(
            ledger, lambda floating: floating["router_id"] == found["id"]
        )
        _clear_routes(ledger, found)
        for link in list(_links(ledger, found, *_INTERFACE_OWNERS)):
            if link.subnet_id in subnets:
                _, subnet = subnets[link.subnet_id]
                _remove_interface(ledger, found, link, subnet["cidr"])

    ledger.remove(objects.ROUTERS, clear)


def _clear_routes(ledger: Ledger, found: Json) -> None:
    if found.get("routes"):
        found |= ledger.api.update(objects.ROUTERS, found["id"], {"routes": []})


def _remove_interface(ledger: Ledger, found: Json, link: _Link, cidr: str) -> None:
    network = netaddr.IPNetwork(cidr)
    floating_ips.unhook(
        ledger,
        lambda floating: (
            floating["router_id"] == found["id"]
            and floating["fixed_ip_address"] in network
        ),
    )
    if any(route["nexthop"] in network for route in found.get("routes", ())):
        _clear_routes(ledger, found)
    body = {"subnet_id": link.subnet_id}
    ledger.api.act(objects.ROUTERS, found["id"], "remove_router_interface", body)
    link.port["fixed_ips"].remove({**body, "ip_address": link.address})


def converge(ledger: Ledger, outside: Outside, addresses: Addresses) -> None:
    """The gateway is set apart from the create, so that a conflict leaves a router."""
    ledger.create_missing(objects.ROUTERS)
    ledger.update_all(objects.ROUTERS)
    for router, found in ledger.present(Router):
        _attach_all(ledger, router, found)
        if router.gateway:
            _plug(ledger, router, router.gateway, outside, addresses)
        else:
            with ledger.attempt(router):
                _unplug(ledger, router, found)
    for wanted in ledger.desired.of(objects.ROUTERS):
        if isinstance(wanted, Router) and ledger.is_blocked(wanted.key):
            # Their retries are what brings them about, once there is a router.
            port_ids = [interface.port_id for interface in wanted.interfaces]
            with ledger.attempt(wanted, port_ids):
                ledger.id_of(wanted.key)


def _attach_all(ledger: Ledger, router: Router, found: Json) -> None:
    links = {link.subnet_id: link for link in _links(ledger, found, *_INTERFACE_OWNERS)}
    # Backwards, so that a port of ours with several subnets shows that of its first.
    for interface in reversed(router.interfaces):
        mirror = Mirror("port", interface.port_id)
        ledger.mirrored[mirror] = None
        with ledger.attempt(router, [interface.port_id]):
            link = links.get(ledger.id_of(interface.subnet))
            ledger.mirrored[mirror] = _attach(ledger, router, interface, link)


def _attach(
    ledger: Ledger, router: Router, interface: Interface, link: _Link | None
) -> str | None:
    """Returns the id of Neutron's port."""
    where = f"interface at {interface.address}"
    if link and link.address == interface.address:
        if not link.port["admin_state_up"] and ledger.must_write(
            f"{router.label} has its {where} down"
        ):
            ledger.api.update(objects.PORTS, link.port["id"], {"admin_state_up": True})
        return str(link.port["id"])
    if not ledger.must_write(f"{router.label} lacks its {where}"):
        return None
    if ledger.actual[interface.subnet]["gateway_ip"] != interface.address:
        raise Obstacle(f"its {where} waits for the subnet's gateway_ip to change")
    # By subnet, as only Neutron can gather a network's IPv6 subnets on one port.
    body = {"subnet_id": ledger.id_of(interface.subnet)}
    made = ledger.api.act(
        objects.ROUTERS, ledger.id_of(router.key), "add_router_interface", body
    )
    return str(made["port_id"])


def _unplug(ledger: Ledger, router: Router, found: Json) -> None:
    if "routes" in found:
        ledger.update(router, {"routes": []})
    if found[_GATEWAY] and ledger.must_write(f"{router.label} should have no gateway"):
        floating_ips.unhook(
            ledger, lambda floating: floating["router_id"] == found["id"]
        )
        found |= ledger.api.update(objects.ROUTERS, found["id"], {_GATEWAY: {}})


def _plug(
    ledger: Ledger,
    router: Router,
    gateway: Gateway,
    outside: Outside,
    addresses: Addresses,
) -> None:
    found, claim = ledger.actual[router.key], gateway.claim
    mirror = Mirror("port", claim.resource_id)
    ledger.mirrored[mirror] = None
    contests = []
    with contextlib.suppress(Obstacle):
        contests.append(Contest(claim, outside.subnet(claim.subnet_id)))
    with ledger.attempt(router, [claim.resource_id], contests):
        subnet = outside.subnet(claim.subnet_id)
        ports = [link.port for link in _links(ledger, found, _GATEWAY_OWNER)]
        if _set_gateway(ledger, router, gateway, contests[0], addresses):
            owned = {"device_id": found["id"], "device_owner": _GATEWAY_OWNER}
            ports = ledger.api.find(objects.PORTS, **owned)
        ledger.mirrored[mirror] = ports[0]["id"] if ports else None
        ledger.update(router, {"routes": _routes(gateway, subnet)})


def _set_gateway(
    ledger: Ledger,
    router: Router,
    gateway: Gateway,
    contest: Contest,
    addresses: Addresses,
) -> bool:
    """Returns whether it has written anything."""
    found = ledger.actual[router.key]
    address, subnet = gateway.claim.address, contest.subnet
    info = found[_GATEWAY] or {}
    if info and info["network_id"] != subnet["network_id"]:
        _unplug(ledger, router, found)
        info = {}
    # Neutron adds an address of its own accord on each subnet that has SLAAC.
    held = [
        fixed["ip_address"]
        for fixed in info.get("external_fixed_ips", ())
        if fixed["subnet_id"] == subnet["id"] or ":" not in fixed["ip_address"]
    ]
    if held == [address] and info["enable_snat"] == gateway.enable_snat:
        return False
    nat = "with" if gateway.enable_snat else "without"
    finding = f"{router.label} should have its gateway at {address}, {nat} source NAT"
    if not ledger.must_write(finding):
        return False
    if address not in held:
        addresses.require_fit(contest)
    wanted = {
        "network_id": subnet["network_id"],
        "enable_snat": gateway.enable_snat,
        "external_fixed_ips": [{"subnet_id": subnet["id"], "ip_address": address}],
    }
    found |= ledger.api.update(objects.ROUTERS, found["id"], {_GATEWAY: wanted})
    return True


def _routes(gateway: Gateway, subnet: Json) -> list[Json]:
    hops = {}
    for destination, named_hop in gateway.next_hops.items():
        hop, network = named_hop or subnet["gateway_ip"], netaddr.IPNetwork(destination)
        if not hop:
            raise Obstacle(
                f"the route to {destination} needs a nexthop, as Neutron has no "
                f"gateway_ip for {subnet['cidr']}"
            )
        if network.prefixlen:
            hops[destination] = hop
        elif hop != subnet["gateway_ip"]:
            # Neutron has a default route of its own, and two halves outrank that.
            for half in network.subnet(1):
                hops.setdefault(str(half), hop)
    return [{"destination": cidr, "nexthop": hop} for cidr, hop in hops.items()]
