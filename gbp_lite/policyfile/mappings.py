"""Reads a policy that is given as Python data, into the nodes that a file gives.

There are no lines, so a node's place is the keys that lead to it.
"""

from collections.abc import Mapping
from typing import Any

from gbp_lite.model.text import quote
from gbp_lite.policyfile import limits
from gbp_lite.policyfile.document import Mistake, Mistakes, Place
from gbp_lite.policyfile.tree import Node

ROOT = "policy"
_LONGEST_KEY_SHOWN = 128


def read(policy: Mapping[str, Any], name: str, mistakes: list[Mistake]) -> list[Node]:
    """Like ``tree.parse``. An empty mapping is like an empty file."""
    if not policy:
        return []
    return [_Builder(mistakes).node(policy, Place(name, 0), 0)]


class _Builder:
    def __init__(self, mistakes: list[Mistake]) -> None:
        self._mistakes = mistakes
        self._values = 0

    def node(self, value: object, place: Place, depth: int) -> Node:
        self._values += 1
        limits.require_shape(place, self._values, depth)
        if isinstance(value, Mapping):
            return Node(self._mapping(value, place, depth + 1), place)
        if isinstance(value, list | tuple):
            return Node([self.node(item, place, depth + 1) for item in value], place)
        if value is None:
            return Node("", place, is_plain=True)
        return Node(_text(value, place), place)

    def _mapping(
        self, mapping: Mapping[object, object], parent: Place, depth: int
    ) -> dict[str, tuple[Place, Node]]:
        nodes: dict[str, tuple[Place, Node]] = {}
        for given, value in mapping.items():
            key = _text(given, parent)
            place = Place(f"{parent.path}[{key[:_LONGEST_KEY_SHOWN]!r}]", 0)
            if key in nodes:
                self._mistakes.append(Mistake(place, f"duplicate key {quote(key)}"))
            nodes[key] = place, self.node(value, place, depth)
        return nodes


def _text(value: object, place: Place) -> str:
    """A scalar as JSON would spell it, for the attribute's type to read."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    problem = f"expected text, a number or a boolean, not type {type(value).__name__}"
    raise Mistakes([Mistake(place, problem)])
