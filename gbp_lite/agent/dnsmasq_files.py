"""Renders the files of one group's dnsmasq. No I/O."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gbp_lite.agent.desired import Group, Member
from gbp_lite.model import addresses
from gbp_lite.model.schema import Resource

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
    return "".join(f"{item}\n" for item in items)


def served(group: Group) -> dict[str, Resource]:
    """The subnets that have DHCP, by the router's address on each."""
    return {
        one: subnet
        for one, subnet in group.subnets.items()
        if subnet["enable_dhcp"] and subnet["ip_version"] == 4
    }


def leased_to(group: Group, member: Member) -> list[str]:
    """A port leases only the first of its addresses that DHCP serves."""
    cidrs = [subnet["cidr"] for subnet in served(group).values()]
    return [
        one
        for one in member.addresses
        if any(addresses.contains(cidr, one) for cidr in cidrs)
    ][:1]


def clients(group: Group) -> dict[str, str]:
    """The MAC that may lease each address."""
    return {
        address: member.mac
        for member in group.members
        for address in leased_to(group, member)
    }


def configuration(group: Group, link: str, lease_seconds: int) -> list[str]:
    """What dnsmasq reads only when it starts."""
    settings = [
        *_FIXED,
        f"interface={link}",
        *(f"server={one}" for one in group.name_servers),
    ]
    if not group.name_servers:
        # Else it refuses even the IPv6 half of a look-up of a local name.
        settings.append("local=/#/")
    for subnet in served(group).values():
        network = addresses.network(subnet["cidr"])
        settings.append(
            f"dhcp-range=set:{subnet['id']},{network[0]},static,{network.netmask},{lease_seconds}"
        )
    return settings


def hosts(group: Group) -> str:
    return lines(f"{mac},{address}" for address, mac in clients(group).items())


def options(group: Group) -> str:
    return lines(
        f"tag:{subnet['id']},{one}"
        for gateway, subnet in served(group).items()
        for one in _options(group, gateway, subnet)
    )


def _options(group: Group, gateway: str, subnet: Resource) -> Iterator[str]:
    servers = [one for one in subnet["dns_nameservers"] if addresses.version(one) == 4]
    yield f"option:router,{gateway}"
    yield f"option:dns-server,{','.join(dict.fromkeys([gateway, *servers]))}"
    yield f"option:mtu,{group.mtu}"
    if subnet["host_routes"]:
        # A client that takes these ignores the router option.
        routes = {"0.0.0.0/0": gateway} | {
            one["destination"]: one["nexthop"] for one in subnet["host_routes"]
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
    """An L3 policy's names, which all its groups' dnsmasqs answer for."""

    hosts: str
    # Keeps every type of query for those from the name servers, but not the
    # names below them: a target may be called "com".
    servers: str


def names(members: Iterable[Member]) -> Names:
    named = [(label, one) for one in members if (label := host_name(one.name))]
    labels = dict.fromkeys(label for label, _ in named)
    return Names(
        lines(
            f"{address} {label}" for label, one in named for address in one.addresses
        ),
        lines(f"server=/{label}/\nserver=/*.{label}/#" for label in labels),
    )
