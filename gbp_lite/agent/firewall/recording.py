"""Renders what notes each connection in a router. No I/O.

A packet's ``meta mark`` says what is to be noted of it. That goes into one of two
sides, each with a set of counters. The agent turns the kernel to the other side before
it reads one, so no count is missed or read twice. Each source may add to a side only at
a limited pace, and what goes beyond that is counted as lost.
"""

import enum
from collections.abc import Iterable

from gbp_lite.agent import layout
from gbp_lite.agent.firewall.script import CHAIN, FAMILIES, SET, Item, Part, braced
from gbp_lite.model import flows, values

#: The set that has elements while side 1 is in use.
TURNED = "turned"
#: For each source and each ``Note``, the flows that are new to a side.
FLOWS_A_SECOND, BURST = 500, 2000

_SIZE = 65536
_WITH_PORTS = braced(values.PROTOCOLS_WITH_PORTS)
_WITH_HANDSHAKE = braced(flows.WITH_HANDSHAKE)


class Note(enum.IntEnum):
    """Each has a pace of its own, so a scan does not crowd out what is answered."""

    # A connection's first packet.
    ALLOWED = enum.auto()
    AUDITED = enum.auto()
    # Any packet, since the kernel remembers no connection that is denied.
    DENIED = enum.auto()
    # Later packets, which show that a long connection is still in use.
    STILL_ALLOWED = enum.auto()
    STILL_AUDITED = enum.auto()
    ANSWERED = enum.auto()


def seen(version: int, side: int) -> str:
    """The set of a note, a client, a server, a protocol and a port."""
    return f"seen{version}_{side}"


def lost(version: int, side: int) -> str:
    """The set of a note and a client, whose address is all zeros for the outside."""
    return f"lost{version}_{side}"


def noting(note: Note, verb: str = "goto") -> str:
    """The end of a rule that has a packet noted."""
    return f"meta mark set {note.value} {verb} note"


def render(versions: Iterable[int]) -> Part:
    """The chains that note what has passed the gate, and the chain ``note``."""
    passed = [
        "type filter hook forward priority 1;",
        f"meta mark {layout.AUDITED} goto audited",
        f"ct status confirmed {noting(Note.STILL_ALLOWED)}",
        noting(Note.ALLOWED),
    ]
    audited = [
        f"ct status & confirmed == 0 {noting(Note.AUDITED)}",
        # A refusal is no answer, and neither is one to a scan that never follows up.
        f"ct protocol {_WITH_HANDSHAKE} ct status assured {noting(Note.ANSWERED)}",
        f"ct protocol {_WITH_HANDSHAKE} return",
        f"ct state established {noting(Note.ANSWERED)}",
        noting(Note.STILL_AUDITED),
    ]
    part = {
        Item(SET, TURNED): "type nf_proto;",
        Item(SET, "pace_outside"): _paces("mark . mark"),
        Item(CHAIN, "passed"): "\n".join(passed),
        Item(CHAIN, "audited"): "\n".join(audited),
    }
    # An ICMP error is about a connection, and is none of its own.
    choices = ["ct state related return"]
    for version in versions:
        part[Item(SET, f"pace{version}")] = _paces(f"mark . ipv{version}_addr")
        part |= _side(version, 0) | _side(version, 1)
        choices += [
            f"meta nfproto ipv{version} meta nfproto @{TURNED} goto note{version}_1",
            f"meta nfproto ipv{version} goto note{version}_0",
        ]
    return part | {Item(CHAIN, "note"): "\n".join(choices)}


def _paces(key: str) -> str:
    return f"type {key}; flags dynamic, timeout; timeout 1m; size {_SIZE};"


def _side(version: int, side: int) -> Part:
    ip, address = FAMILIES[version], f"ipv{version}_addr"
    client, counts = f"ct original {ip} saddr", seen(version, side)
    ends = f"meta mark . {client} . ct reply {ip} saddr . ct protocol"
    limit = f"limit rate {FLOWS_A_SECOND}/second burst {BURST} packets"
    inside, outside = f"{client} @pool{version}", f"{client} != @pool{version}"
    paces = (
        f"{inside} update @pace{version} {{ meta mark . {client} {limit} }}",
        # An outside address is no identity, so each range shares one pace.
        f"{outside} update @pace_outside {{ meta mark . ct mark {limit} }}",
    )
    keys = {
        f"meta l4proto {_WITH_PORTS}": f"{ends} . ct reply proto-src",
        # A key that is looked up can hold no constant.
        f"meta l4proto != {_WITH_PORTS}": f"{ends} . th dport & 0",
    }
    # Finding an element counts the packet.
    rules = [f"{protocols} {key} @{counts} return" for protocols, key in keys.items()]
    rules += [
        f"{protocols} {pace} add @{counts} {{ {key} }} return"
        for protocols, key in keys.items()
        for pace in paces
    ]
    nobody = "::" if version == 6 else "0.0.0.0"
    rules += [
        f"{inside} add @{lost(version, side)} {{ meta mark . {client} }}",
        f"{outside} add @{lost(version, side)} {{ meta mark . {nobody} }}",
    ]
    counted = f"flags dynamic; size {_SIZE}; counter;"
    key = f"mark . {address} . {address} . inet_proto . inet_service"
    return {
        Item(SET, counts): f"type {key}; {counted}",
        Item(SET, lost(version, side)): f"type mark . {address}; {counted}",
        Item(CHAIN, f"note{version}_{side}"): "\n".join(rules),
    }
