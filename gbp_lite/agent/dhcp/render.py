"""Renders the text that dnsmasq reads. No I/O."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from gbp_lite.agent import desired, layout
from gbp_lite.agent.names import book
from gbp_lite.model import addresses, domains
from gbp_lite.topology import Address, RouterPort, Subnet, Target

_DHCP = (
    "dhcp-authoritative",
    # Unicast replies would overwrite the router's permanent neighbour entries.
    "dhcp-broadcast",
    # Else a release with another client id is ignored.
    "dhcp-ignore-clid",
    # Names come from the policy, never from clients.
    "dhcp-ignore-names",
    "dhcp-ignore=tag:!known",
    "dhcp-lease-max=1000000",
    "leasefile-ro",
    "no-ping",
)
_BROADCAST_OPTION = 28


class Client(NamedTuple):
    """A port's one lease: to this MAC on this bridge, the address on that subnet."""

    mac: str
    bridge: str
    subnet_id: str
    address: str

    @classmethod
    def of(cls, port: desired.Port | None) -> Self | None:
        """None unless there is a port, and DHCP serves it."""
        if port is None or not (leased := leased_to(port.target)):
            return None
        subnet_id, address = leased[0].subnet.id, leased[0].ip_address
        return cls(port.target.mac_address, port.bridge, subnet_id, address)

    @property
    def line(self) -> str:
        """Its entry in a DHCP hosts file. dnsmasq tags a request with its bridge."""
        return f"{self.mac},tag:{self.bridge},{self.address}\n"


def lines(items: Iterable[str]) -> str:
    """The items as a file's text, with a newline after each."""
    return "".join(f"{item}\n" for item in items)


def _has_dhcp(subnet: Subnet) -> bool:
    return subnet.enable_dhcp and subnet.ip_version == 4


def leased_to(target: Target) -> list[Address]:
    """A port leases only the first of its addresses that DHCP serves."""
    return [address for address in target.addresses if _has_dhcp(address.subnet)][:1]


def name_service(port: int, servers: Iterable[str]) -> list[str]:
    """The settings for answering names. They hold for bridges yet to be made."""
    forwarding = [f"server={server}" for server in servers]
    return [
        "no-resolv",
        "no-hosts",
        f"interface={layout.BRIDGE}*",
        "except-interface=lo",
        f"port={port}",
        # Else it refuses even the IPv6 half of a look-up of a local name.
        *(forwarding or ["local=/#/"]),
    ]


def through_forwarder(port: int, router: desired.Router) -> list[str]:
    """The settings by which every answer for the router's ``domains`` is noted."""
    if not (router.domains and router.resolvers[port]):
        return []
    entries = (entry for listed in router.domains.values() for entry in listed)
    zones = sorted({entry.removeprefix(domains.WILDCARD) for entry in entries})
    return [
        # From its cache, it would give addresses that it has learnt by other names.
        "cache-size=0",
        f"max-ttl={book.LONGEST_TTL_SECONDS}",
        *(f"server=/{zone}/{book.ADDRESS}#{book.port_for(port)}" for zone in zones),
    ]


def _ipv4(port: RouterPort) -> list[Address]:
    return [gateway for gateway in port.addresses if gateway.subnet.ip_version == 4]


def ranges(router: desired.Router) -> dict[str, str | None]:
    """The CIDR of each DHCP range, and its tag, if any.

    dnsmasq reads ranges only as it starts, so they are whole pools and a new group
    changes none. Only subnets that share a bridge need their own, to tell their
    options apart: a tag set by a host would crash dnsmasq 2.90 at the next reload.
    """
    tagged: dict[str, str | None] = {
        gateway.subnet.cidr: gateway.subnet.id
        for gateways in map(_ipv4, router.bridges.values())
        for gateway in gateways
        if len(gateways) > 1
    }
    pools = [cidr for cidr in router.topology.pools if addresses.version(cidr) == 4]
    rest = addresses.subtract(map(addresses.span, pools), map(addresses.span, tagged))
    return dict.fromkeys(addresses.prefixes(rest)) | tagged


def address_service(tags: Mapping[str, str | None], lease_seconds: int) -> list[str]:
    """The settings for DHCP on some ``ranges``."""
    settings = list(_DHCP)
    for cidr, tag in tags.items():
        network = addresses.network(cidr)
        span = f"{network.network_address},static,{network.netmask},{lease_seconds}"
        settings.append(f"dhcp-range=set:{tag},{span}" if tag else f"dhcp-range={span}")
    return settings


def options(router: desired.Router) -> str:
    """The file of each subnet's DHCP options."""
    found = []
    for bridge, port in router.bridges.items():
        gateways = _ipv4(port)
        for gateway in gateways:
            subnet = gateway.subnet
            tag = subnet.id if len(gateways) > 1 else bridge
            if subnet.enable_dhcp:
                offered = _options(gateway.ip_address, subnet, port.mtu)
                found += [f"tag:{tag},{option}" for option in offered]
    return lines(found)


def _options(gateway: str, subnet: Subnet, mtu: int) -> Iterator[str]:
    network = addresses.network(subnet.cidr)
    servers = [
        server for server in subnet.dns_nameservers if addresses.version(server) == 4
    ]
    yield f"option:netmask,{network.netmask}"
    yield f"{_BROADCAST_OPTION},{network.broadcast_address}"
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


def names(label: str, target: Target) -> str:
    """A target's entries in a hosts file."""
    return lines(f"{address} {label}" for address in target.ip_addresses)


def kept_from_name_servers(labels: Iterable[str]) -> str:
    """Covers every type of query, but no name below: a target may be called "com"."""
    return lines(f"server=/{label}/\nserver=/*.{label}/#" for label in labels)
