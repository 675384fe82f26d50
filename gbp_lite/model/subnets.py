"""A subnet's gateway and allocation pools."""

import itertools

from gbp_lite import exceptions
from gbp_lite.model import addresses
from gbp_lite.model.schema import Resource

ROUTER_INTERFACE = "network:router_interface"
ROUTER_GATEWAY = "network:router_gateway"
ROUTER_PORTS = (ROUTER_INTERFACE, ROUTER_GATEWAY)


def default_gateway(subnet: Resource) -> str | None:
    """The first host address, or None while the subnet has no ``cidr``."""
    cidr = subnet["cidr"]
    if not cidr:
        return None
    first, _ = addresses.hosts(cidr)
    return addresses.from_number(first)


def pools(subnet: Resource) -> list[addresses.Span]:
    """The allocation pools as spans, in the order given."""
    return [
        (addresses.number(pool["start"]), addresses.number(pool["end"]))
        for pool in subnet["allocation_pools"]
    ]


def pools_around_gateway(subnet: Resource, before: Resource | None) -> list[Resource]:
    """The pools of a new subnet that gave none, or of one whose gateway moves.

    Pools that covered all but the old gateway take that address in.
    """
    spans = [addresses.hosts(subnet["cidr"])]
    if before and pools(before) != addresses.subtract(spans, _gateway(before)):
        spans = pools(before)
    return [
        {"start": addresses.from_number(first), "end": addresses.from_number(last)}
        for first, last in addresses.subtract(spans, _gateway(subnet))
    ]


def _gateway(subnet: Resource) -> list[addresses.Span]:
    return [addresses.point(subnet["gateway_ip"])] if subnet["gateway_ip"] else []


def check(subnet: Resource, *_: object) -> None:
    """Raise ``HTTPBadRequest`` unless version, pools, gateway and routes fit."""
    cidr = subnet["cidr"]

    def require(holds: bool, message: str) -> None:
        if not holds:
            raise exceptions.HTTPBadRequest(f"subnet {cidr}: {message}")

    require(
        addresses.version(cidr) == subnet["ip_version"],
        f"it is not IPv{subnet['ip_version']}",
    )
    require(addresses.network(cidr).prefixlen > 0, "it is the whole address space")
    hosts = addresses.hosts(cidr)
    spans = sorted(pools(subnet))
    for first, last in spans:
        require(
            first <= last and addresses.within((first, last), hosts),
            "an allocation pool runs backwards or lies outside it",
        )
    for gateway in _gateway(subnet):
        require(
            addresses.within(gateway, hosts),
            f"gateway {subnet['gateway_ip']} is not one of its host addresses",
        )
    for lower, higher in itertools.pairwise(sorted(spans + _gateway(subnet))):
        require(
            not addresses.overlap(lower, higher),
            "allocation pools overlap each other or the gateway",
        )
    for route in subnet["host_routes"]:
        require(
            addresses.within(addresses.point(route["nexthop"]), hosts)
            and addresses.version(route["destination"]) == subnet["ip_version"],
            f"the route to {route['destination']} needs a next hop on the subnet",
        )
