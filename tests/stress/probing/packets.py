"""What probes and their replies have in them, and the outside's name service. Pure."""

import ipaddress
import struct

from tests.stress.probing import language

REQUEST, REPLY = b"gbp?", b"gbp!"
_TOKEN = struct.Struct("!4sI")
_SYN = 2
_ECHO_REQUESTS, _ECHO_REPLIES = (8, 128), (0, 129)
_INIT, _INIT_ACK = 1, 2
_A, _AAAA = 1, 28
_DNS_HEADER = struct.Struct("!6H")


def request(probe, number):
    token = _TOKEN.pack(REQUEST, number)
    if probe.protocol == "icmp":
        kind = _ECHO_REQUESTS[":" in probe.source]
        message = bytearray(struct.pack("!BBHHH", kind, 0, 0, number, 1) + token)
        message[2:4] = (0xFFFF - int.from_bytes(message) % 0xFFFF).to_bytes(2)
        return message
    if probe.protocol == "sctp":
        return _sctp(struct.pack("!HHI", number, probe.port, 0), _INIT, token)
    # To GRE, the zeros are a header without options.
    return bytes(4) + token


def reply(probe, number, arrived=b""):
    token = _TOKEN.pack(REPLY, number)
    if probe.protocol == "sctp":
        ports, initiate_tag = arrived[2:4] + arrived[:2], arrived[16:20]
        return _sctp(ports + initiate_tag, _INIT_ACK, token)
    return bytes(4) + token


def number_in(data, mark):
    tail = data[-_TOKEN.size :]
    return _TOKEN.unpack(tail)[1] if tail[:4] == mark else None


def identify(protocol, data):
    """The number of the probe that a packet may belong to, and whether it replies."""
    if protocol == "tcp":
        return int.from_bytes(data[:2]) if data[13] == _SYN else None, False
    if protocol == "icmp":
        is_echo = data[0] in (*_ECHO_REQUESTS, *_ECHO_REPLIES)
        return number_in(data, REQUEST) if is_echo else None, data[0] in _ECHO_REPLIES
    if number := number_in(data, REPLY):
        return number, True
    return number_in(data, REQUEST), False


def _sctp(ports_and_tag, chunk_type, token):
    """By hand, as few kernels have SCTP sockets. Connection tracking checks it all."""
    parameter = struct.pack("!HH", 0x8FFF, 4 + len(token)) + token
    chunk = struct.pack(
        "!BBHIIHHI", chunk_type, 0, 20 + len(parameter), 7, 1500, 1, 1, 0
    )
    checksum = _crc32c(ports_and_tag + bytes(4) + chunk + parameter)
    return ports_and_tag + checksum.to_bytes(4, "little") + chunk + parameter


def _crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def _question(name, is_ipv6):
    labels = b"".join(bytes([len(it)]) + it.encode() for it in name.split("."))
    return labels + struct.pack("!xHH", _AAAA if is_ipv6 else _A, 1)


def query(name, is_ipv6):
    return _DNS_HEADER.pack(1, 0x0100, 1, 0, 0, 0) + _question(name, is_ipv6)


def answer(asked):
    """To a query for one of ``language.NAMES``. Any other is refused."""
    id, body = int.from_bytes(asked[:2]), asked[_DNS_HEADER.size :]
    for name, addresses in language.NAMES.items():
        for address in map(ipaddress.ip_address, addresses):
            question = _question(name, address.version == 6)
            if body.lower().startswith(question):
                record = b"\xc0\x0c" + question[-4:]
                record += struct.pack("!IH", 60, len(address.packed)) + address.packed
                header = _DNS_HEADER.pack(id, 0x8180, 1, 1, 0, 0)
                return header + body[: len(question)] + record
    return _DNS_HEADER.pack(id, 0x8185, 0, 0, 0, 0)
