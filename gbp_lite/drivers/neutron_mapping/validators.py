"""What Neutron cannot enforce. Refused in precommit, so that ``plan`` shows it."""

from collections.abc import Callable, Iterator

from gbp_lite import ChangeContext, Resource, exceptions
from gbp_lite.drivers.neutron_mapping import filters, objects, shares

_NO_NAT = "Neutron translates no IPv6 addresses"


def _external_policy(policy: Resource) -> Iterator[str]:
    if policy["domains"]:
        yield "there are no domains, as a security group resolves no names"


def _target(target: Resource) -> Iterator[str]:
    if target["published_ports"]:
        yield "there are no published_ports; give the target a floating address instead"


def _classifier(classifier: Resource) -> Iterator[str]:
    if classifier["protocol"] in filters.UNUSABLE_PROTOCOLS:
        yield f"a security group cannot match protocol {classifier['protocol']} on IPv4"


def _l3_policy(policy: Resource) -> Iterator[str]:
    segments = policy["external_segments"]
    if len(segments) > 1:
        yield "an L3 policy can be on one segment only, as a router has one gateway"
    elif any(len(addresses) > 1 for addresses in segments.values()):
        yield "an L3 policy takes one address on its segment"


def _segment(segment: Resource) -> Iterator[str]:
    if segment["port_address_translation"] and segment["ip_version"] == 6:
        yield f"port_address_translation must be false, as {_NO_NAT}"


def _nat_pool(pool: Resource) -> Iterator[str]:
    if pool["ip_version"] == 6:
        yield f"a NAT pool must be IPv4, as {_NO_NAT}"


def _floating_ip(floating: Resource) -> Iterator[str]:
    if ":" in floating["floating_ip_address"]:
        yield f"a floating address must be IPv4, as {_NO_NAT}"


#: By kind, the reasons for which a resource is refused, whatever else is stored.
REFUSALS: dict[str, Callable[[Resource], Iterator[str]]] = {
    "external_policy": _external_policy,
    "policy_target": _target,
    "policy_classifier": _classifier,
    "l3_policy": _l3_policy,
    "external_segment": _segment,
    "nat_pool": _nat_pool,
    "floatingip": _floating_ip,
}


def _refuse(reason: str) -> exceptions.BadRequest:
    return exceptions.BadRequest(f"neutron_mapping: {reason}")


def check(context: ChangeContext) -> None:
    """Raise ``BadRequest`` if Neutron cannot carry out a create or an update.

    A new subnet's ``allocation_pools`` are made to leave Neutron its share.
    """
    if context.kind in REFUSALS:
        for reason in REFUSALS[context.kind](context.current):
            raise _refuse(reason)
    elif context.kind == "subnet" and _is_inside(context):
        _check_subnet(context)
    elif context.kind == "port":
        _check_port(context)


def _is_inside(context: ChangeContext) -> bool:
    network = context.get("network", context.current["network_id"], ["router:external"])
    return not network["router:external"]


def _check_subnet(context: ChangeContext) -> None:
    subnet, before, cidr = context.current, context.original, context.current["cidr"]
    if before:
        if subnet["ip_version"] == 6 and subnet["enable_dhcp"] != before["enable_dhcp"]:
            raise _refuse(f"enable_dhcp of the IPv6 subnet {cidr} cannot change")
        return
    share = shares.neutrons_share(cidr)
    if not share:
        raise _refuse(
            f"subnet {cidr} needs at least {shares.SMALLEST_SUBNET} addresses, as "
            "Neutron keeps some for its own ports"
        )
    pools = shares.from_pools(subnet["allocation_pools"])
    if context.requested_value("allocation_pools") and pools & share:
        raise _refuse(f"allocation_pools must leave out {_kept(cidr)}")
    context.set("allocation_pools", shares.to_pools(pools - share))


def _check_port(context: ChangeContext) -> None:
    port, before = context.current, context.original
    is_routers = port["device_owner"] in objects.ROUTER_PORTS
    if is_routers and before and port["mac_address"] != before["mac_address"]:
        raise _refuse("a router's ports have the MAC addresses that Neutron gives them")
    kept = before["fixed_ips"] if before else []
    added = [fixed for fixed in port["fixed_ips"] if fixed not in kept]
    for fixed in added:
        cidr = context.get("subnet", fixed["subnet_id"], ["cidr"])["cidr"]
        if fixed["ip_address"] in shares.neutrons_share(cidr) and _is_inside(context):
            raise _refuse(f"{fixed['ip_address']} is among {_kept(cidr)}")


def _kept(cidr: str) -> str:
    (pool,) = shares.to_pools(shares.neutrons_share(cidr))
    return (
        f"{pool['start']} to {pool['end']}, which Neutron keeps for its DHCP and "
        "metadata ports"
    )
