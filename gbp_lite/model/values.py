"""The types of plain attributes.

``parse`` turns what a caller gave into the one stored spelling, or raises
ValueError. Numbers and booleans may come as text, as the ``gbp`` client and
policy files send them.
"""

import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import addresses
from gbp_lite.model.text import quote, suggest

Schema = dict[str, Any]

MOST_ITEMS = 10_000
PROTOCOL_NUMBERS = {"icmp": 1, "tcp": 6, "udp": 17, "sctp": 132}
PROTOCOLS_WITH_PORTS = ("tcp", "udp", "sctp")
# No database that we support stores these faithfully.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Type:
    """How a value is checked, compared and described."""

    schema: Schema

    def parse(self, value: Any) -> Any:
        """The value as it is stored. Raises ValueError, saying what is wrong."""
        raise NotImplementedError

    def settle(self, asked: Any, stored: Any) -> Any:
        """Fill in from the stored value what an update left open."""
        return asked


class Text(Type):
    """At most ``length`` characters, none of them a NUL or a surrogate."""

    def __init__(self, length: int, *, may_be_empty: bool = True) -> None:
        self.length = length
        self._may_be_empty = may_be_empty
        self.schema = {"type": "string", "maxLength": length}

    def parse(self, value: Any) -> Any:
        if not isinstance(value, str):
            raise ValueError(f"expected text, not {quote(value)}")
        if not (value or self._may_be_empty):
            raise ValueError("cannot be empty")
        if len(value) > self.length:
            raise ValueError(f"longer than {self.length} characters")
        if _UNSTORABLE.search(value):
            raise ValueError("holds a NUL or a broken Unicode character")
        return value


class Formatted(Text):
    """Text with a canonical form."""

    def __init__(self, canonical: Callable[[str], str], length: int = 64) -> None:
        super().__init__(length)
        self._canonical = canonical

    def parse(self, value: Any) -> Any:
        if type(value) is int:
            value = str(value)
        return self._canonical(super().parse(value).strip())


class Choice(Text):
    """One of some lower-case words, which may be given in any case."""

    def __init__(self, *choices: str) -> None:
        super().__init__(32)
        self.choices = choices
        self.schema = {"type": "string", "enum": list(choices)}

    def parse(self, value: Any) -> Any:
        if isinstance(value, str) and value.lower() in self.choices:
            return value.lower()
        raise ValueError(f"expected {' or '.join(self.choices)}, not {quote(value)}")


class Boolean(Type):
    """True or false, also given as yes or no, on or off, 1 or 0."""

    _WORDS: Mapping[str, bool] = {
        **dict.fromkeys(("true", "yes", "on", "1"), True),
        **dict.fromkeys(("false", "no", "off", "0"), False),
    }

    def __init__(self) -> None:
        self.schema = {"type": "boolean"}

    def parse(self, value: Any) -> Any:
        if isinstance(value, str | int) and str(value).lower() in self._WORDS:
            return self._WORDS[str(value).lower()]
        raise ValueError(f"expected true or false, not {quote(value)}")


class Integer(Type):
    """A whole number from ``low`` to ``high`` inclusive. A bool is refused."""

    def __init__(self, low: int = 0, high: int = 2**31 - 1) -> None:
        self._low, self._high = low, high
        self.schema = {"type": "integer", "minimum": low, "maximum": high}

    def parse(self, value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", value):
            value = int(value)
        if type(value) is not int:
            raise ValueError(f"expected a whole number, not {quote(value)}")
        if not self._low <= value <= self._high:
            raise ValueError(f"must be from {self._low} to {self._high}")
        return value


class IpVersion(Integer):
    """One of the numbers in ``versions``, such as 4 or 6."""

    def __init__(self, *versions: int) -> None:
        super().__init__()
        self._versions = versions
        self.schema = {"type": "integer", "enum": list(versions)}

    def parse(self, value: Any) -> Any:
        version = super().parse(value)
        if version not in self._versions:
            raise ValueError(f"expected {' or '.join(map(str, self._versions))}")
        return version


class ListOf(Type):
    """A list without repeats. Null means empty."""

    def __init__(self, item: Type) -> None:
        self.item = item
        self.schema = {"type": ["array", "null"], "items": item.schema}

    def parse(self, value: Any) -> Any:
        items = [self.item.parse(item) for item in sequence(value)]
        if len(set(map(repr, items))) < len(items):
            raise ValueError("the same entry is given twice")
        return items


class Tags(ListOf):
    """A sorted set of words, with Neutron's limits."""

    _MOST = 50

    def __init__(self) -> None:
        super().__init__(Text(255, may_be_empty=False))

    def parse(self, value: Any) -> Any:
        tags = sorted(set(map(self.item.parse, sequence(value))))
        if len(tags) > self._MOST:
            raise ValueError(f"more than {self._MOST} tags")
        for tag in tags:
            # Filters on tags have commas between them.
            if "," in tag:
                raise ValueError(f"the tag {quote(tag)} has a comma in it")
        return tags


class CommaList(Formatted):
    """Text with commas between its entries, which may also be given as a list."""

    def __init__(self, canonical: Callable[[str], str]) -> None:
        super().__init__(canonical, 1024)
        self.schema |= {"type": ["string", "array"], "items": {"type": "string"}}

    def parse(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            value = ",".join(map(Text(self.length).parse, sequence(value)))
        return super().parse(value)


class Record(Type):
    """A mapping with fixed keys. One in ``optional`` may be absent or null."""

    def __init__(
        self, fields: Mapping[str, Type], optional: Mapping[str, Any] | None = None
    ) -> None:
        self.fields = fields
        self._optional = optional or {}
        self.schema = {
            "type": "object",
            "additionalProperties": False,
            "properties": {
                key: nullable(kind.schema) if key in self._optional else kind.schema
                for key, kind in fields.items()
            },
            "required": [key for key in fields if key not in self._optional],
        }

    def parse(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            keys = ", ".join(self.fields)
            raise ValueError(f"expected a mapping of {keys}, not {quote(value)}")
        for key in value:
            if key not in self.fields:
                raise ValueError(f"unknown key {quote(key)}{suggest(key, self.fields)}")
        return {key: self._field(key, value.get(key)) for key in self.fields}

    def _field(self, key: str, value: Any) -> Any:
        if key in self._optional and value in (None, ""):
            return self._optional[key]
        if value is None:
            raise ValueError(f"{key} is missing")
        try:
            return self.fields[key].parse(value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None


def nullable(schema: Schema) -> Schema:
    """A JSON schema that also accepts null."""
    return {"anyOf": [schema, {"type": "null"}]}


def sequence(value: Any) -> list[Any]:
    """A list or tuple as a new list, and None as empty. ValueError if too long."""
    if value is None:
        return []
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a list, not {quote(value)}")
    if len(value) > MOST_ITEMS:
        raise ValueError(f"more than {MOST_ITEMS:,} entries")
    return list(value)


def _address(text: str) -> str:
    try:
        # A zone ("%eth0") may hold any text, and means nothing here.
        return str(addresses.address(text.replace("%", "?")))
    except ValueError:
        raise ValueError(f"{quote(text)} is not an IP address") from None


def _cidr(text: str) -> str:
    try:
        interface = ipaddress.ip_interface(text.replace("%", "?"))
    except ValueError:
        interface = None
    if interface is None or "/" not in text:
        raise ValueError(f"{quote(text)} is not a CIDR such as 10.1.0.0/16")
    if interface.ip != interface.network.network_address:
        raise ValueError(f"{text} has host bits set; did you mean {interface.network}?")
    return str(interface.network)


def _cidrs(text: str) -> str:
    cidrs = {_cidr(part.strip()) for part in text.split(",")}
    return ", ".join(sorted(cidrs, key=addresses.span))


def _end(text: str) -> str:
    if text in ("", "tag:"):
        raise ValueError("expected a name, a pattern, tag:NAME, an address or a CIDR")
    # A mistyped CIDR would be taken for a name, and so guard nothing.
    if re.fullmatch(r"([0-9.]+\.[0-9]*|[0-9a-fA-F.]*:[0-9a-fA-F:.]*)/[0-9]+", text):
        _cidr(text)
    return text


def _timestamp(text: str) -> str:
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", text):
        raise ValueError(
            f"{quote(text)} is not a time such as 2030-01-31T12:00:00Z; for a span of "
            "time, use changed_since"
        )
    return text


def _mac(text: str) -> str:
    mac = text.lower().replace("-", ":")
    if not re.fullmatch(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", mac):
        raise ValueError(f"{quote(text)} is not a MAC address")
    if int(mac[:2], 16) & 1 or mac == "00:00:00:00:00:00":
        raise ValueError(f"{mac} is not a unicast MAC address")
    return mac


def _protocol(text: str) -> str:
    name = text.lower()
    if name in PROTOCOL_NUMBERS:
        return name
    if re.fullmatch("[0-9]{1,3}", name) and int(name) <= 255:
        names = {number: known for known, number in PROTOCOL_NUMBERS.items()}
        return names.get(int(name), str(int(name)))
    raise exceptions.GroupPolicyInvalidProtocol(
        f"unknown protocol {quote(text)}: use tcp, udp, sctp, icmp "
        "or a number up to 255"
    )


def _port_range(text: str) -> str:
    match = re.fullmatch(r"([0-9]{1,9})(?:\s*[:-]\s*([0-9]{1,9}))?", text)
    if not match:
        raise ValueError(f"{quote(text)} is not a port or a range such as 80:90")
    low, high = int(match[1]), int(match[2] or match[1])
    if not 1 <= low <= high <= 65535:
        raise ValueError(f"{text}: ports run from 1 to 65535, the lower one first")
    return str(low) if low == high else f"{low}:{high}"


ID = Text(36, may_be_empty=False)
PROJECT = Text(255)
BOOLEAN = Boolean()
ADDRESS = Formatted(_address)
CIDR = Formatted(_cidr)
CIDRS = Formatted(_cidrs, 1024)
# Long enough for a prefix, a project and a name.
END = Formatted(_end, 512)
MAC = Formatted(_mac)
TIMESTAMP = Formatted(_timestamp, 32)
PROTOCOL = Formatted(_protocol)
PORT_RANGE = Formatted(_port_range)
FIXED_IP = Record(
    {"subnet_id": ID, "ip_address": ADDRESS},
    optional={"subnet_id": None, "ip_address": None},
)
