"""Reads the lines that ovn-controller logs for our drops. Pure."""

import datetime
import ipaddress
import re
from typing import NamedTuple

_LINE = re.compile(
    r"(?P<time>\S{10,40}?)\|\d+\|acl_log\([^)]*\)\|\w+\|"
    r'name="gbp:(?P<id>[0-9a-f-]{36})", '
    r"verdict=drop, severity=\w+, direction=(?P<direction>from|to)-lport: "
    r"(?P<protocol>\w+),(?P<fields>.*)"
)
_ANY_LINE = re.compile(r"[0-9-]{10}T\S{8,30}?\|\d+\|")
# A later time could not be printed.
_LATEST = datetime.datetime(9999, 12, 31, tzinfo=datetime.UTC).timestamp()
_PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17, "sctp": 132}
_ICMPV6, _ECHO_REQUESTS = 58, {1: "8", 58: "128"}


class Denial(NamedTuple):
    """One dropped packet."""

    at: float
    l3_policy_id: str
    #: Whether it was dropped as it left its sender, rather than as it arrived.
    is_leaving: bool
    #: That of the port at which it was dropped.
    mac_address: str
    source: str
    destination: str
    protocol: int
    port: int


def acl_name(l3_policy_id: str) -> str:
    """Addresses mean nothing without their L3 policy, so each line has its id."""
    return f"gbp:{l3_policy_id}"


def is_log_line(line: str) -> bool:
    """Whether it begins as every line in OVN's log files does."""
    return bool(_ANY_LINE.match(line))


def parse(line: str) -> Denial | None:
    """None for any other line, and for a packet that could open no connection."""
    found = _LINE.match(line)
    if not found:
        return None
    fields = dict(field.partition("=")[::2] for field in found["fields"].split(","))
    is_leaving = found["direction"] == "from"
    try:
        protocol = _protocol(found["protocol"], fields)
        source, destination = (
            ipaddress.ip_address(fields.get(f"nw_{end}") or fields[f"ipv6_{end}"])
            for end in ("src", "dst")
        )
        denial = Denial(
            datetime.datetime.fromisoformat(found["time"]).timestamp(),
            found["id"],
            is_leaving,
            fields["dl_src" if is_leaving else "dl_dst"],
            str(source),
            str(destination),
            protocol,
            int(fields.get("tp_dst", 0)),
        )
    except (KeyError, ValueError, OverflowError):
        return None
    is_routed = not any(
        it.is_multicast or it.is_link_local for it in (source, destination)
    )
    is_possible = (
        0 <= denial.port < 1 << 16
        and 0 <= protocol < 1 << 8
        and 0 <= denial.at <= _LATEST
        and source.version == destination.version
        and "%" not in denial.source + denial.destination
    )
    return denial if is_routed and is_possible and _opens(protocol, fields) else None


def _protocol(name: str, fields: dict[str, str]) -> int:
    if name == "icmp6":
        return _ICMPV6
    return _PROTOCOLS.get(name.removesuffix("6")) or int(fields["nw_proto"])


def _opens(protocol: int, fields: dict[str, str]) -> bool:
    """The replies of a connection that has been cut are dropped and logged too."""
    if protocol in _ECHO_REQUESTS:
        return fields.get("icmp_type") == _ECHO_REQUESTS[protocol]
    flags = fields.get("tcp_flags", "syn").split("|")
    return "syn" in flags and "ack" not in flags and fields.get("nw_frag") != "later"
