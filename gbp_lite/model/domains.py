"""DNS names, as an external policy's ``domains`` lists them."""

import re
from collections.abc import Iterator

from gbp_lite.model import values
from gbp_lite.model.text import quote

WILDCARD = "*."

_LONGEST = 253
# The last label begins with a letter, so that no mistyped address is a name.
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9-]{0,62}")


def _folded(text: str) -> str:
    return text.lower().removesuffix(".") if text.isascii() else text


def name_in(text: str) -> str | None:
    """The text as a name of at least two labels, if it is one."""
    name = _folded(text)
    is_name = "." in name and len(name) <= _LONGEST and _NAME.fullmatch(name)
    return name if is_name else None


def entries_for(name: str) -> Iterator[str]:
    """Each entry that would take a name in: itself, and the wildcards above it."""
    yield name
    while name := name.partition(".")[2]:
        yield WILDCARD + name


def _entry(text: str) -> str:
    entry = _folded(text)
    name = entry.replace(WILDCARD, "x.", 1) if entry[:2] == WILDCARD else entry
    if name_in(name) == name:
        return entry
    hint = "" if text.isascii() else "; write it in its xn-- form"
    raise ValueError(
        f"{quote(text)} is not a name such as example.com or *.example.org{hint}"
    )


TYPE = values.Formatted(_entry, _LONGEST + 1)
