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
from gbp_lite.policyfile import limits
from gbp_lite.policyfile.document import Mistake, Mistakes, Place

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

    @property
    def is_null(self) -> bool:
        """Whether it is YAML's null: unquoted, and blank, ``~`` or ``null``."""
        return self.is_plain and self.value in _NULLS


def _refusal(place: Place, message: str) -> Mistakes:
    return Mistakes([Mistake(place, message)])


def load(path: str) -> str:
    """The text of a file, for ``build``. What makes it unreadable is raised."""
    return _checked(path, _text_of(path))


def parse(path: str, text: str, mistakes: list[Mistake]) -> list[Node]:
    """The documents of text that is in hand. ``path`` only labels the places."""
    return build(path, _checked(path, text), mistakes)


def build(path: str, text: str, mistakes: list[Mistake]) -> list[Node]:
    """The documents of what ``load`` has returned."""
    return _Builder(path, _events(text), mistakes).documents()


def _text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            raw = file.read(limits.LARGEST_FILE + 1)
        limits.require_size(path, len(raw))
        return encoding.decode(raw)
    except OSError as error:
        raise _refusal(Place(path, 0), str(error.strerror)) from None
    except encoding.NotText as error:
        raise _refusal(Place(path, error.line), str(error)) from None


def _checked(path: str, text: str) -> str:
    """The text, once it is known to be YAML within the limits."""
    if re.match(r"\s*\{", text):
        # JSON escapes an emoji as two halves, which YAML does not join.
        text = _SURROGATE_PAIR.sub(_joined, text)
    try:
        limits.measure(path, _events(text))
    except (yaml.YAMLError, UnicodeError) as error:
        raise _syntax_error(path, text, error) from None
    return text


def _events(text: str) -> Iterator[Any]:
    # Like yaml.parse, which takes half as long again.
    return iter(_LOADER(text).get_event, None)


def _joined(match: re.Match[str]) -> str:
    """The character that two escaped halves spell. An escaped backslash stays."""
    escape = match.group()
    if escape == "\\\\":
        return escape
    return str(json.loads(f'"{escape}"'))


def _syntax_error(path: str, text: str, error: Exception) -> Mistakes:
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
        self._events = events
        self._mistakes = mistakes
        self._anchors: dict[str, Node] = {}
        self._place = Place(path, 0)

    def documents(self) -> list[Node]:
        return [
            self._node(next(self._events))
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]

    def _node(self, event: Any) -> Node:
        # The nodes of a line share their place, which saves a third of the memory.
        if self._place.line != event.start_mark.line + 1:
            self._place = Place(self._place.path, event.start_mark.line + 1)
        place = self._place
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _refusal(
                    place,
                    f"alias *{event.anchor} has no finished anchor before it"
                    + _QUOTE_PATTERNS,
                )
            return self._anchors[str(event.anchor)]
        if event.tag not in _STANDARD_TAGS:
            raise _refusal(place, f"the tag {quote(event.tag)} is not supported")
        if isinstance(event, yaml.ScalarEvent):
            node = Node(
                event.value,
                place,
                not event.style and not str(event.tag).endswith("str"),
            )
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(child))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(children if is_list else self._mapping(children), place)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _mapping(self, children: list[Node]) -> dict[str, tuple[Place, Node]]:
        own: dict[str, tuple[Place, Node]] = {}
        sources: list[Node] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self._mistakes.append(Mistake(key.place, "a key must be plain text"))
            elif key.value == "<<" and key.is_plain:
                listed = value.value if isinstance(value.value, list) else [value]
                if not all(isinstance(source.value, dict) for source in listed):
                    raise _refusal(key.place, "<< merges only mappings")
                sources += listed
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
        merged: dict[str, tuple[Place, Node]] = {}
        for source in reversed(sources):
            merged |= source.value
        return merged | own if merged else own
