"""A kind of packet: a protocol, and a range of destination ports."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from gbp_lite import exceptions
from gbp_lite.model import addresses, values
from gbp_lite.model.text import printable, quote

_ALL_PORTS = (1, 65535)
_PORTS_PER_PROTOCOL = 1 << 16
# Far likelier meant as ports, so as protocols these are written ip/22.
_LIKE_PORTS = {"20", "21", "22", "23", "25", "43", "49", "53", "67", "68", "69", "80"}
_LIKE_PORTS |= {"110", "111", "119", "123", "135", "139", "143", "161", "162", "179"}


@dataclasses.dataclass(frozen=True)
class Traffic:
    """Such as ``tcp/80``, ``udp/5000-5010``, ``icmp``, ``ip/47`` or ``any``.

    ``protocol`` is a name, a number as text, or None for any. ``ports`` is an
    inclusive range, or None for all. ``icmp`` covers ICMPv6.
    """

    protocol: str | None = None
    ports: tuple[int, int] | None = None

    @classmethod
    def parse(cls, text: str) -> "Traffic":
        """Read an entry, or raise ``HTTPBadRequest``."""
        parts = [part.strip().lower() for part in str(text).split("/")]
        if parts == ["any"]:
            return cls()
        if len(parts) == 1 and parts[0] in _LIKE_PORTS:
            forms = f"tcp/{parts[0]} for the port, or ip/{parts[0]} for the protocol"
            raise _unreadable(text, f"write {forms}")
        if len(parts) == 2 and parts[0] == "ip" and parts[1].isdigit():
            del parts[0]
        if len(parts) == 2 and parts[1] in values.PROTOCOLS_WITH_PORTS:
            parts.reverse()
        if len(parts) > 2 or (len(parts) == 1 and not re.fullmatch(r"\w+", parts[0])):
            raise _unreadable(text, "expected the likes of tcp/80, icmp or any")
        name, *ports = parts
        try:
            protocol = values.PROTOCOL.parse(name)
            port_range = values.PORT_RANGE.parse(ports[0]) if ports else None
        except (ValueError, exceptions.GroupPolicyInvalidProtocol) as error:
            is_number = re.fullmatch("[0-9]{1,5}", name)
            hint = f"; for a port, write tcp/{name}" if is_number else ""
            raise _unreadable(text, f"{error}{hint}") from None
        if port_range and protocol not in values.PROTOCOLS_WITH_PORTS:
            raise _unreadable(text, "only tcp, udp and sctp have ports")
        return of_classifier({"protocol": protocol, "port_range": port_range})

    def __str__(self) -> str:
        if self.protocol in _LIKE_PORTS:
            return f"ip/{self.protocol}"
        if self.ports is None:
            return self.protocol or "any"
        low, high = self.ports
        return f"{self.protocol}/{low}" + (f"-{high}" if high > low else "")


NAME_SERVICE = (Traffic("tcp", (53, 53)), Traffic("udp", (53, 53)))


def _unreadable(text: str, reason: str) -> exceptions.HTTPBadRequest:
    return exceptions.HTTPBadRequest(f"traffic {quote(text)}: {printable(reason)}")


def parse_list(text: str) -> list[Traffic]:
    """Read entries with commas between them, as a guardrail's ``deny`` has."""
    return simplify(map(Traffic.parse, text.split(",")))


def stray_numbers(entries: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The place of each number that looks like the 81 of "tcp/80, 81", and advice."""
    protocol = None
    for index, entry in enumerate(entries):
        word = entry.strip().lower()
        if not re.fullmatch("[0-9]{1,5}", word):
            parts = word.split("/")
            protocol = next(
                (p for p in parts if p in values.PROTOCOLS_WITH_PORTS), None
            )
        elif protocol:
            other = f", or ip/{word} for the protocol" if int(word) < 256 else ""
            yield index, f"{word} is not a port; write {protocol}/{word}{other}"


def _canonical_list(text: str) -> str:
    for _, advice in stray_numbers(text.split(",")):
        raise ValueError(advice)
    try:
        return ", ".join(
            f"ip/{entry}" if str(entry).isdigit() else str(entry)
            for entry in parse_list(text)
        )
    except exceptions.HTTPBadRequest as error:
        raise ValueError(str(error)) from None


#: The type of an attribute that holds such a list.
LIST = values.CommaList(_canonical_list)


def of_classifier(classifier: dict[str, str | None]) -> Traffic:
    """What a classifier's protocol and ports match, whatever its direction."""
    ports = [int(port) for port in (classifier["port_range"] or "").split(":") if port]
    span = (ports[0], ports[-1]) if ports else _ALL_PORTS
    # One rule serves both families, so ICMPv6 is not a protocol of its own.
    protocol = "icmp" if classifier["protocol"] == "58" else classifier["protocol"]
    return Traffic(protocol, None if span == _ALL_PORTS else span)


def span(traffic: Traffic) -> addresses.Span:
    """Its place on a line of all protocols and ports, for set arithmetic."""
    if traffic.protocol is None:
        return 0, 256 * _PORTS_PER_PROTOCOL - 1
    number = values.PROTOCOL_NUMBERS.get(traffic.protocol) or int(traffic.protocol)
    low, high = traffic.ports or _ALL_PORTS
    # Port 0 cannot be named. It goes with port 1, so that ranges add up to all.
    base = number * _PORTS_PER_PROTOCOL
    return base + (0 if low == 1 else low), base + high


def _ports_by_protocol(
    entries: Iterable[Traffic],
) -> dict[str | None, list[addresses.Span]]:
    found: dict[str | None, list[addresses.Span]] = {}
    for entry in entries:
        found.setdefault(entry.protocol, []).append(entry.ports or _ALL_PORTS)
    return found


def simplify(entries: Iterable[Traffic]) -> list[Traffic]:
    """The same packets in the fewest entries, in a fixed order."""
    by_protocol = _ports_by_protocol(entries)
    if None in by_protocol:
        return [Traffic()]
    return sorted(
        (
            Traffic(protocol, None if ports == _ALL_PORTS else ports)
            for protocol, ranges in by_protocol.items()
            for ports in addresses.merge(ranges)
        ),
        key=span,
    )


def union(parts: Sequence[tuple[Traffic, ...]]) -> tuple[Traffic, ...]:
    """All of several lists, each of which is simplified already."""
    if len(parts) == 1:
        return parts[0]
    return tuple(simplify(entry for part in parts for entry in part))


def minus(entries: Iterable[Traffic], others: Iterable[Traffic]) -> list[Traffic]:
    """What of ``entries`` is not in ``others``. Most of ``any`` is ``any``."""
    others = simplify(others)
    if others == [Traffic()]:
        return []
    holes = _ports_by_protocol(others)
    return simplify(
        Traffic(protocol, ports)
        for protocol, ranges in _ports_by_protocol(entries).items()
        for ports in addresses.subtract(ranges, holes.get(protocol, ()))
    )


def common(left: Iterable[Traffic], right: Iterable[Traffic]) -> list[Traffic]:
    """What is in both."""
    left = simplify(left)
    if left == [Traffic()]:
        return simplify(right)
    return minus(left, minus(left, right))


def overlap(left: Traffic, right: Traffic) -> bool:
    """Whether some packet matches both."""
    return addresses.overlap(span(left), span(right))
