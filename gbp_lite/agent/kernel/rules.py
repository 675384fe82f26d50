"""A routing rule, as ``ip rule`` lists them. No I/O."""

from typing import Any, NamedTuple, Self

_HEADER_FIELDS = ("dst_len", "src_len", "tos", "action")
_INVERTED = 0x2
_ALL_BITS = 0xFFFFFFFF
# What the kernel says of a rule that was given none of these.
_DEFAULTS = {"fwmask": _ALL_BITS, "suppress_prefixlen": _ALL_BITS, "table": 0}


class Rule(NamedTuple):
    """``settings`` are what it matches and what it does, in pyroute2's words."""

    family: int
    priority: int
    settings: dict[str, Any]

    @classmethod
    def parse(cls, message: Any) -> Self:
        """The rule that an RTM_NEWRULE message describes."""
        settings = {name: message[name] for name in _HEADER_FIELDS if message[name]}
        if message["flags"] & _INVERTED:
            settings["flags"] = _INVERTED
        for attribute, value in message["attrs"]:
            name = attribute.removeprefix("FRA_").lower()
            # The protocol says only who added it.
            if name != "protocol" and value != _DEFAULTS.get(name):
                settings[name] = value
        return cls(message["family"], settings.pop("priority", 0), settings)
