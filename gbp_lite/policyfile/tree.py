"""Reads YAML or JSON into nodes that know their line.

Scalars stay text, for the attribute's type to read: ``no``, ``010`` and
``22:25`` mean what they look like.
"""

import dataclasses
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from gbp_lite.model import encoding
from gbp_lite.model.text import quote
from gbp_lite.policyfile.document import Mistake, Mistakes, Place

LARGEST_FILE = 64 << 20
DEEPEST = 32
MOST_VALUES = 5_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_STANDARD_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "bool", "null", "map", "seq")
}
_QUOTE_PATTERNS = " (a pattern that starts with * needs quotes)"
_ODD_SPACE = re.compile("[\xa0\u202f]")
_SURROGATE_PAIR = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE
)


@dataclasses.dataclass(slots=True)
class Node:
    """Text, a list of nodes, or a dict from text to (key's place, node)."""

    value: Any
    place: Place
    is_plain: bool = False
    # Its values and its depth, with every alias expanded.
    size: int = 1
    depth: int = 0

    @property
    def is_null(self) -> bool:
        """Whether it is YAML's null: unquoted, and blank, ``~`` or ``null``."""
        return self.is_plain and self.value in _NULLS


def _refusal(place: Place, message: str) -> Mistakes:
    return Mistakes([Mistake(place, message)])


def require_within_limits(place: Place, values: int, depth: int) -> None:
    """Refuse a policy as soon as it has too many values, or is too deep."""
    if values > MOST_VALUES:
        raise _refusal(
            place, f"over the limit of {MOST_VALUES:,} values, with aliases expanded"
        )
    if depth > DEEPEST:
        raise _refusal(place, f"nested deeper than the limit of {DEEPEST} levels")


def read(path: str, mistakes: list[Mistake]) -> list[Node]:
    """The documents of a file. What makes it unreadable is raised."""
    try:
        with open(path, "rb") as file:
            raw = file.read(LARGEST_FILE + 1)
        if len(raw) > LARGEST_FILE:
            raise _refusal(
                Place(path, 0), f"larger than the limit of {LARGEST_FILE >> 20} MiB"
            )
        text = encoding.decode(raw)
    except OSError as error:
        raise _refusal(Place(path, 0), str(error.strerror)) from None
    except encoding.NotText as error:
        raise _refusal(Place(path, error.line), str(error)) from None
    return parse(path, text, mistakes)


def parse(path: str, text: str, mistakes: list[Mistake]) -> list[Node]:
    """Like ``read``, for text that is in hand. ``path`` only labels the places."""
    if text.lstrip().startswith("{"):
        # JSON escapes an emoji as two halves, which YAML does not join.
        text = _SURROGATE_PAIR.sub(_joined, text)
    try:
        return _Builder(path, yaml.parse(text, _LOADER), mistakes).documents()
    except yaml.YAMLError as error:
        raise _syntax_error(path, text, error) from None


def _joined(match: re.Match[str]) -> str:
    """The character that two escaped halves spell. An escaped backslash stays."""
    escape = match.group()
    if escape == "\\\\":
        return escape
    return str(json.loads(f'"{escape}"'))


def _syntax_error(path: str, text: str, error: yaml.YAMLError) -> Mistakes:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        control = re.search(r"[\0-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, control.start()) + 1 if control else 0
        return _refusal(Place(path, line), "a control character is not allowed here")
    lines = text.rstrip("\n").split("\n")
    index = min(error.problem_mark.line, len(lines) - 1)
    message = f"not valid YAML: {error.problem}"
    if re.match(r"[ -]*\t", lines[index]):
        message = "a tab is used for indentation; use spaces"
    elif error.context == "while scanning an alias":
        message += _QUOTE_PATTERNS
    elif re.search(r"[\[,]\s*::", lines[index]):
        message += " (in brackets, an address that starts with :: needs quotes)"
    elif any(line.lstrip().startswith(("//", "```")) for line in lines[: index + 1]):
        message += " (a line starts with // or ```; comments start with #)"
    elif space := _ODD_SPACE.search("\n".join(lines[: index + 1])):
        line = text.count("\n", 0, space.start()) + 1
        message += f" (line {line} has a non-breaking space; use a plain one)"
    elif error.context_mark and error.context_mark.line != index:
        message += (
            f" ({error.context} that starts on line {error.context_mark.line + 1})"
        )
    return _refusal(Place(path, index + 1), message)


class _Builder:
    def __init__(
        self, path: str, events: Iterator[Any], mistakes: list[Mistake]
    ) -> None:
        self._path = path
        self._events = events
        self._mistakes = mistakes
        self._anchors: dict[str, Node] = {}
        self._values = 0

    def documents(self) -> list[Node]:
        return [
            self._node(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]

    def _node(self, event: Any, depth: int) -> Node:
        place = Place(self._path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _refusal(
                    place,
                    f"alias *{event.anchor} has no finished anchor before it"
                    + _QUOTE_PATTERNS,
                )
            node = self._anchors[str(event.anchor)]
            self._count(place, node.size, depth + node.depth)
            return node
        if event.tag not in _STANDARD_TAGS:
            raise _refusal(place, f"the tag {quote(event.tag)} is not supported")
        before = self._values
        self._count(place, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(
                event.value,
                place,
                not event.style and not str(event.tag).endswith("str"),
            )
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(child, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(children if is_list else self._mapping(children), place)
            node.size = self._values - before
            node.depth = 1 + max((member.depth for member in children), default=0)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, place: Place, values: int, depth: int) -> None:
        self._values += values
        require_within_limits(place, self._values, depth)

    def _mapping(self, children: list[Node]) -> dict[str, tuple[Place, Node]]:
        own: dict[str, tuple[Place, Node]] = {}
        merged: dict[str, tuple[Place, Node]] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self._mistakes.append(Mistake(key.place, "a key must be plain text"))
            elif key.value == "<<" and key.is_plain:
                sources = value.value if isinstance(value.value, list) else [value]
                for source in sources:
                    if not isinstance(source.value, dict):
                        raise _refusal(key.place, "<< merges only mappings")
                    merged = source.value | merged
            elif key.value in own:
                first, _ = own[key.value]
                self._mistakes.append(
                    Mistake(
                        key.place,
                        f"duplicate key {quote(key.value)}, first on line {first.line}",
                    )
                )
            else:
                own[key.value] = key.place, value
        return merged | own if merged else own
