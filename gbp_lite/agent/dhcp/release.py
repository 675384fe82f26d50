"""Makes dnsmasq give up a lease, by sending what its client would (RFC 2131)."""

import socket
import struct
from collections.abc import Iterable

from gbp_lite.agent import desired
from gbp_lite.model import addresses

_SERVER_PORT = 67
_BOOT_REQUEST, _ETHERNET = 1, 1
_MAGIC_COOKIE = bytes([99, 130, 83, 99])
_MESSAGE_TYPE, _RELEASE, _SERVER_ID, _END = 53, 7, 54, 255
# op, htype and hlen, then ciaddr, then chaddr. The other fields are zero.
_HEADER = struct.Struct("!BBB9x4s12x16s192x")
_SHORTEST_MESSAGE = 300


def send(router: desired.Router, ranges: Iterable[str], address: str, mac: str) -> None:
    """Call it in the router's namespace. Only the spool tells whether it worked.

    Any bridge in the lease's DHCP range will do, as its own may be gone.
    """
    ways = (
        (bridge, gateway.ip_address)
        for cidr in ranges
        if addresses.contains(cidr, address)
        for bridge, port in router.bridges.items()
        for gateway in port.addresses
        if addresses.contains(cidr, gateway.ip_address)
    )
    if way := next(ways, None):
        bridge, server = way
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.setsockopt(
                socket.SOL_SOCKET, socket.SO_BINDTODEVICE, bridge.encode()
            )
            sender.sendto(_message(address, mac, server), (server, _SERVER_PORT))


def _message(address: str, mac: str, server: str) -> bytes:
    hardware = bytes.fromhex(mac.replace(":", ""))
    header = _HEADER.pack(
        _BOOT_REQUEST, _ETHERNET, len(hardware), socket.inet_aton(address), hardware
    )
    options = [_MESSAGE_TYPE, 1, _RELEASE, _SERVER_ID, 4, *socket.inet_aton(server)]
    message = header + _MAGIC_COOKIE + bytes([*options, _END])
    return message.ljust(_SHORTEST_MESSAGE, b"\0")
