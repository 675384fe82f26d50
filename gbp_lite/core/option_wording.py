"""Says what is expected, where oslo.config would quote Python or its own parser."""

from typing import Any

from oslo_config import cfg, types

_SYNTAX = {
    "No ':' or '=' found in assignment": "expected NAME = VALUE, or a [section]",
    "Key cannot be empty": "expected an option's name before the =",
    "Unexpected continuation line": "only the rest of a value may be indented",
    "Invalid section (must end with ])": "a section's name must end with ]",
    "Empty section name": "expected a section's name between the brackets",
}


def syntax(complaint: str) -> str:
    """For a line that cannot be parsed."""
    return _SYNTAX.get(complaint, complaint)


def bad_value(option: cfg.Opt, complaint: str) -> str:
    """For a value that the option's type refuses."""
    kind = option.type
    if choices := getattr(kind, "choices", None):
        return f"expected one of {', '.join(map(str, choices))}"
    if isinstance(kind, types.Boolean):
        return "expected true or false"
    if isinstance(kind, types.Number):
        number = "a whole number" if kind.num_type is int else "a number"
        return f"expected {number}{_bounds(kind)}"
    if isinstance(kind, types.URI):
        starts = " or ".join(f"{scheme}://" for scheme in kind.schemes or ())
        return f"expected a URL that begins with {starts or 'a scheme'}"
    if "doesn't match regex" in complaint and option.help:
        return f"{complaint}. {option.help}"
    return complaint


def _bounds(kind: "types.Number[Any]") -> str:
    if kind.min is None:
        return "" if kind.max is None else f" of at most {kind.max}"
    if kind.max is None:
        return f" of at least {kind.min}"
    return f" from {kind.min} to {kind.max}"
