"""Renders the files of one bridge's dnsmasq. No I/O."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gbp_lite.agent.desired import Bridge
from gbp_lite.model import addresses
from gbp_lite.topology import Address, RouterPort, Subnet, Target

_FIXED = (
    "no-resolv",
    "no-hosts",
    "bind-dynamic",
    "except-interface=lo",
    "dhcp-authoritative",
    # Unicast replies would overwrite the router's permanent neighbour entries.
    "dhcp-broadcast",
    # Else a release with another client id is ignored.
    "dhcp-ignore-clid",
    # Names come from the policy, never from clients.
    "dhcp-ignore-names",
    "dhcp-lease-max=65536",
    "leasefile-ro",
    "no-ping",
)


def lines(items: Iterable[str]) -> str:
    """The items as a file's text, with a newline after each."""
    return "".join(f"{item}\n" for item in items)


def served(port: RouterPort) -> list[Address]:
    """The router's address on each subnet that has DHCP."""
    return [gateway for gateway in port.addresses if _has_dhcp(gateway.subnet)]


def _has_dhcp(subnet: Subnet) -> bool:
    return subnet.enable_dhcp and subnet.ip_version == 4


def leased_to(target: Target) -> list[str]:
    """A port leases only the first of its addresses that DHCP serves."""
    return [
        address.ip_address for address in target.addresses if _has_dhcp(address.subnet)
    ][:1]


def clients(bridge: Bridge) -> dict[str, str]:
    """The MAC that may lease each address."""
    return {
        address: target.mac_address
        for target in bridge.targets
        for address in leased_to(target)
    }


def configuration(bridge: Bridge, link: str, lease_seconds: int) -> list[str]:
    """What dnsmasq reads only when it starts."""
    settings = [
        *_FIXED,
        f"interface={link}",
        *(f"server={server}" for server in bridge.name_servers),
    ]
    if not bridge.name_servers:
        # Else it refuses even the IPv6 half of a look-up of a local name.
        settings.append("local=/#/")
    for gateway in served(bridge.port):
        network = addresses.network(gateway.subnet.cidr)
        settings.append(
            f"dhcp-range=set:{gateway.subnet.id},{network.network_address},static,"
            f"{network.netmask},{lease_seconds}"
        )
    return settings


def hosts(bridge: Bridge) -> str:
    """The file that gives each MAC its address."""
    return lines(f"{mac},{address}" for address, mac in clients(bridge).items())


def options(bridge: Bridge) -> str:
    """The file of each subnet's DHCP options."""
    return lines(
        f"tag:{gateway.subnet.id},{option}"
        for gateway in served(bridge.port)
        for option in _options(gateway.ip_address, gateway.subnet, bridge.port.mtu)
    )


def _options(gateway: str, subnet: Subnet, mtu: int) -> Iterator[str]:
    servers = [
        server for server in subnet.dns_nameservers if addresses.version(server) == 4
    ]
    yield f"option:router,{gateway}"
    yield f"option:dns-server,{','.join(dict.fromkeys([gateway, *servers]))}"
    yield f"option:mtu,{mtu}"
    if subnet.host_routes:
        # A client that takes these ignores the router option.
        routes = {"0.0.0.0/0": gateway} | {
            route.destination: route.next_hop for route in subnet.host_routes
        }
        yield "option:classless-static-route," + ",".join(
            f"{to},{via}" for to, via in routes.items()
        )


def host_name(name: str) -> str:
    """A name as one DNS label, or nothing if none of it fits."""
    label = re.sub(r"[\W_]+", "-", name.lower()).strip("-")
    with contextlib.suppress(UnicodeError):
        label = label.encode("idna").decode()
    return re.sub("[^a-z0-9-]+", "-", label)[:63].strip("-")


class Names(NamedTuple):
    """An L3 policy's names, which all its bridges' dnsmasqs answer for."""

    hosts: str
    # Keeps every type of query for those from the name servers, but not the
    # names below them: a target may be called "com".
    servers: str


def names(targets: Iterable[Target]) -> Names:
    """The files by which dnsmasq answers for these targets."""
    named = [(label, target) for target in targets if (label := host_name(target.name))]
    labels = dict.fromkeys(label for label, _ in named)
    return Names(
        lines(
            f"{address} {label}"
            for label, target in named
            for address in target.ip_addresses
        ),
        lines(f"server=/{label}/\nserver=/*.{label}/#" for label in labels),
    )
