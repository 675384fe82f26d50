"""How a router would translate a connection that began now. No I/O.

This says in Python what ``firewall.render`` and the routes say to the kernel.
"""

import functools
import itertools
import socket
from collections.abc import Iterator

from gbp_lite.agent import desired
from gbp_lite.agent.kernel.conntrack import Connection, Direction
from gbp_lite.agent.router import routes
from gbp_lite.model import addresses

_DHCP = (socket.IPPROTO_UDP, 67)
_BROADCAST = "255.255.255.255"
_PROTOCOLS = {"tcp": socket.IPPROTO_TCP, "udp": socket.IPPROTO_UDP}


def _published(
    host: desired.Host,
) -> Iterator[tuple[tuple[str, int, int], tuple[str, int]]]:
    """Each address, protocol and port that leads to a target's address and port."""
    for relay in host.relays:
        wanted = relay.published
        protocol, target = _PROTOCOLS[wanted.protocol], (relay.address, wanted.port)
        yield (relay.via, protocol, relay.port), target
        for address in host.addresses_for(wanted):
            yield (address, protocol, wanted.host_port), target


class Translator:
    """For the router as it is now. Make a new one after any change."""

    def __init__(self, router: desired.Router) -> None:
        self._router = router
        translations = list(itertools.chain(*router.translations.values()))
        self._fixed = {floating: fixed for _, floating, fixed in translations}
        self._looped = {relay.address: relay.via for relay in router.host.relays}
        self._looped |= {fixed: floating for _, floating, fixed in translations}
        self._published = dict(_published(router.host))
        self._stood_for = {desired.DOCKER_NAME_SERVER, *router.host.name_servers}
        self._floating = {(way, fixed): public for way, public, fixed in translations}
        self._own = {desired.LINK_LOCAL_GATEWAY, _BROADCAST} | {
            address.ip_address
            for port in router.own_ports.values()
            for address in port.addresses
        }
        self._links = {
            addresses.span(destination): link
            for destination, (_, link) in routes.wanted(router).items()
        }
        self._sizes = sorted({last - first + 1 for first, last in self._links})
        self._link_to = functools.cache(self._route)

    def agrees_with(self, connection: Connection) -> bool:
        """Whether a new connection would be translated just as this one is."""
        original, reply = connection.original, connection.reply
        if original.source in self._own:
            # dnsmasq's own queries, each of which is a new connection.
            return True
        server = self._fixed.get(original.destination, original.destination)
        port = self._server_port(original)
        dialled = original.destination, original.protocol, original.destination_port
        server, port = self._published.get(dialled, (server, port))
        is_stood_for = server in self._stood_for and port == desired.DNS_PORT
        if is_stood_for and reply.source in self._own:
            return True
        is_dhcp = (original.protocol, original.destination_port) == _DHCP
        if is_dhcp and server == original.destination and reply.source in self._own:
            return True
        if (reply.source, reply.source_port) != (server, port):
            return False
        return reply.destination == self._seen_from(original.source, server)

    def _server_port(self, original: Direction) -> int:
        port = original.destination_port
        if port == desired.DNS_PORT and original.destination in self._own:
            return self._router.dns_ports.get(self._link_to(original.source), port)
        return port

    def _seen_from(self, client: str, server: str) -> str:
        if server in self._own:
            return client
        if client == server:
            return self._looped.get(client, client)
        link = self._link_to(server)
        if floating := self._floating.get((link, client)):
            return floating
        # Only a target's connection can leave by an uplink, so it is from the pool.
        uplink = self._router.uplinks.get(link)
        return uplink.source_nat if uplink and uplink.source_nat else client

    def _route(self, address: str) -> str:
        """The name of the link with the longest route there, if any has one."""
        number = addresses.number(address)
        lowest, _ = addresses.family(addresses.version(address))
        for size in self._sizes:
            first = number - (number - lowest) % size
            if link := self._links.get((first, first + size - 1)):
                return link
        return ""
