"""The frames with which a router examines its segments. No I/O."""

import socket
import struct
from typing import NamedTuple

from gbp_lite.agent.kernel import attributes
from gbp_lite.agent.kernel.packets import Pattern
from gbp_lite.model import addresses

_IPV4, _ARP, _IPV6 = 0x0800, 0x0806, 0x86DD
_ETHERNET, _ARP_REQUEST = 1, 1
_SOLICITATION, _ADVERTISEMENT = 135, 136
_SOLICITED_NODES = addresses.address("ff02::1:ff00:0").packed[:13]
_DISCARD_PORT, _HOP_LIMIT, _SYN = 9, 255, 2
# Where things are in a frame.
_SOURCE_MAC, _ETHER_TYPE = slice(6, 12), slice(12, 14)
_ARP_SENDER, _ADVERTISED = slice(28, 32), slice(62, 78)
_ARP_PROTOCOL, _IPV4_PAYLOAD, _IPV6_NEXT_HEADER, _IPV6_PAYLOAD = 16, 34, 20, 54


class Question(NamedTuple):
    """A frame, and what its answers look like."""

    frame: bytes
    answers: Pattern


def who_has(address: str, mac: str) -> Question:
    """An ARP probe (RFC 5227), or IPv6's duplicate address detection (RFC 4862).

    Neither has a source address, so no neighbour learns anything from it.
    """
    own, sought = _bytes_of(mac), addresses.address(address).packed
    if addresses.version(address) == 4:
        arp = struct.pack("!HHBBH", _ETHERNET, _IPV4, 6, 4, _ARP_REQUEST)
        frame = _frame(b"\xff" * 6, own, _ARP, arp + own + bytes(4 + 6) + sought)
        return Question(frame, Pattern(_ARP, _ARP_PROTOCOL, _IPV4))
    group = _SOLICITED_NODES + sought[13:]
    message = struct.pack("!B7x", _SOLICITATION) + sought
    packet = _ipv6(bytes(16), group, socket.IPPROTO_ICMPV6, message, checksum_at=2)
    frame = _frame(b"\x33\x33" + group[12:], own, _IPV6, packet)
    return Question(frame, Pattern(_IPV6, _IPV6_PAYLOAD, _ADVERTISEMENT << 8))


def claim_in(frame: bytes) -> tuple[str, str] | None:
    """The address that an answer to ``who_has`` lays claim to, and its sender's MAC."""
    if int.from_bytes(frame[_ETHER_TYPE]) == _ARP:
        family, place = socket.AF_INET, _ARP_SENDER
    elif frame[_IPV6_NEXT_HEADER] == socket.IPPROTO_ICMPV6:
        family, place = socket.AF_INET6, _ADVERTISED
    else:
        return None
    if len(frame) < place.stop:
        return None
    return attributes.address(family, frame[place]), frame[_SOURCE_MAC].hex(":")


def to_self(address: str, mac: str) -> Question:
    """An empty datagram from an address to itself. It is its own answer."""
    own, packed = _bytes_of(mac), addresses.address(address).packed
    udp = struct.pack("!HHH2x", _DISCARD_PORT, _DISCARD_PORT, 8)
    if addresses.version(address) == 6:
        packet = _ipv6(packed, packed, socket.IPPROTO_UDP, udp, checksum_at=6)
        pattern = Pattern(_IPV6, _IPV6_PAYLOAD, _DISCARD_PORT)
    else:
        packet = _ipv4(packed, packed, socket.IPPROTO_UDP, udp)
        pattern = Pattern(_IPV4, _IPV4_PAYLOAD, _DISCARD_PORT)
    return Question(_frame(own, own, pattern.ether_type, packet), pattern)


def knock(
    source: str, destination: str, ports: tuple[int, int], mac: str, gateway_mac: str
) -> Question:
    """The first packet of a TCP connection over IPv4. A reset is the answer."""
    own, far = (addresses.address(text).packed for text in (source, destination))
    syn = struct.pack("!HH8xBBH4x", *ports, 5 << 4, _SYN, 1024)
    pseudo_header = own + far + struct.pack("!HH", socket.IPPROTO_TCP, len(syn))
    packet = _ipv4(own, far, socket.IPPROTO_TCP, _summed(syn, 16, pseudo_header))
    frame = _frame(_bytes_of(gateway_mac), _bytes_of(mac), _IPV4, packet)
    return Question(frame, Pattern(_IPV4, _IPV4_PAYLOAD + 2, ports[0]))


def _ipv4(source: bytes, destination: bytes, protocol: int, payload: bytes) -> bytes:
    fields = 0x45, 20 + len(payload), _HOP_LIMIT, protocol
    header = struct.pack("!BxH4xBB2x", *fields) + source + destination
    return _summed(header, 10) + payload


def _bytes_of(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


def _frame(destination: bytes, source: bytes, ether_type: int, payload: bytes) -> bytes:
    return destination + source + ether_type.to_bytes(2) + payload


def _ipv6(
    source: bytes, destination: bytes, protocol: int, payload: bytes, checksum_at: int
) -> bytes:
    header = struct.pack("!B3xHBB", 6 << 4, len(payload), protocol, _HOP_LIMIT)
    pseudo_header = source + destination + struct.pack("!II", len(payload), protocol)
    return header + source + destination + _summed(payload, checksum_at, pseudo_header)


def _summed(data: bytes, checksum_at: int, pseudo_header: bytes = b"") -> bytes:
    """With the Internet checksum filled in."""
    checksum = 0xFFFF - int.from_bytes(pseudo_header + data) % 0xFFFF
    return data[:checksum_at] + checksum.to_bytes(2) + data[checksum_at + 2 :]
