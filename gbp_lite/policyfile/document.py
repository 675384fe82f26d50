"""What a policy file says, once it has been read."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from gbp_lite import exceptions
from gbp_lite.model import kinds
from gbp_lite.model.extensions import Extensions, is_extension
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.model.text import printable, quote
from gbp_lite.model.traffic import Traffic

VERSION = 1
DEFAULT_PROJECT = "default"
# The action that the ``allow`` short form stands on.
ALLOW = "allow"
SHORT_KEYS = {
    "provided_policy_rule_sets": "provides",
    "consumed_policy_rule_sets": "consumes",
}
# The keys by which a rule set picks its parties, and the attribute that each adds to.
SIDES = {
    "provided_by": "provided_policy_rule_sets",
    "consumed_by": "consumed_policy_rule_sets",
}


class Place(NamedTuple):
    """A file and a line in it. ``line`` is 0 where there is none to give."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


#: For what stands in no file.
NOWHERE = Place("policy", 0)


class Mistake(NamedTuple):
    """An error or a warning, which prints as ``path:line: message``."""

    place: Place
    message: str

    def __str__(self) -> str:
        return printable(f"{self.place}: {self.message}")


class Mistakes(exceptions.BadRequest):
    """All that is wrong with the files, a line for each."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = sorted(set(mistakes))
        super().__init__("\n".join(map(str, self.mistakes)))


@dataclasses.dataclass(frozen=True, slots=True)
class Name:
    """A reference, standing where an id will."""

    kind: str
    name: str
    place: Place = dataclasses.field(compare=False)


@dataclasses.dataclass(slots=True)
class Entry:
    """One resource of a document. Its ``attributes`` hold a ``Name`` for each id."""

    kind: Kind
    name: str
    attributes: Resource
    place: Place
    # Given as empty, which asks for the default. A driver may fill that in.
    emptied: tuple[str, ...] = ()
    # Spelt out from an ``allow`` list.
    is_implied: bool = False

    @property
    def key(self) -> Name:
        """The ``Name`` by which other entries refer to this one."""
        return Name(self.kind.name, self.name, self.place)

    def __str__(self) -> str:
        return f"{self.kind.label} {quote(self.name)}"


@dataclasses.dataclass(frozen=True, slots=True)
class Selector:
    """One name, pattern or tag of a rule set's ``provided_by`` or ``consumed_by``."""

    rule_set: Name
    key: str
    text: str
    place: Place

    @property
    def side(self) -> str:
        """The attribute of a group or external policy that it adds the rule set to."""
        return SIDES[self.key]

    def mistake(self, problem: str) -> Mistake:
        """An error or a warning about it."""
        subject = f"rule set {quote(self.rule_set.name)}: {self.key}"
        return Mistake(self.place, f"{subject}: {problem}")


@dataclasses.dataclass(frozen=True)
class Expectation:
    """Traffic between two ends that an ``expect`` list wants allowed or denied."""

    source: str
    destination: str
    allow: bool
    traffic: Traffic
    place: Place

    def __str__(self) -> str:
        verb = "allow" if self.allow else "deny"
        return f"{verb} {self.source} -> {self.destination} {self.traffic}"


@dataclasses.dataclass
class Document:
    """All the files read together. ``entries`` go by kind, and then by name."""

    project: str = DEFAULT_PROJECT
    # The first of the files, for what concerns no entry.
    place: Place = NOWHERE
    entries: dict[str, dict[str, Entry]] = dataclasses.field(
        default_factory=lambda: {kind: {} for kind in kinds.KINDS}
    )
    selectors: list[Selector] = dataclasses.field(default_factory=list)
    expectations: list[Expectation] = dataclasses.field(default_factory=list)
    # Found while reading. They are reported along with any unknown names.
    mistakes: list[Mistake] = dataclasses.field(default_factory=list)
    # What is valid, but probably not meant.
    cautions: list[Mistake] = dataclasses.field(default_factory=list)
    # The attributes that it may give, besides those of the kinds.
    extensions: Extensions = dataclasses.field(default_factory=Extensions)

    def drop_extensions(self) -> None:
        """Make it fit for a chain whose drivers add no attributes."""
        self.extensions = Extensions()
        for entry in self:
            for name in entry.attributes.keys() - entry.kind.attributes.keys():
                del entry.attributes[name]

    def undefined(self) -> Iterator[Name]:
        """Each reference to what has no entry."""
        for entry in self:
            yield from (name for name in names_in(entry.attributes) if name not in self)

    def names_of(self, *among: Kind) -> dict[str, None]:
        """The names of these kinds' entries, as an ordered set."""
        return {name: None for kind in among for name in self.entries[kind.name]}

    def __iter__(self) -> Iterator[Entry]:
        return (
            entry for entries in self.entries.values() for entry in entries.values()
        )

    def __contains__(self, name: Name) -> bool:
        return name.name in self.entries[name.kind]


def declarable(kind: Kind, project_id: str) -> dict[str, Any]:
    """A filter for a project's resources, without those that are containers'."""
    filters: dict[str, Any] = {"project_id": [project_id]}
    if "owner" in kind.attributes:
        filters["owner"] = [""]
    return filters


def file_key(attribute: str) -> str:
    """An attribute as a file spells it, which for a reference is without ``_id``."""
    return attribute if is_extension(attribute) else attribute.removesuffix("_id")


def substitute(value: Any, id_of: Callable[[Name], str]) -> Any:
    """A copy with each name replaced."""
    if isinstance(value, Name):
        return id_of(value)
    if isinstance(value, list):
        return [substitute(item, id_of) for item in value]
    if isinstance(value, dict):
        return {
            substitute(key, id_of): substitute(item, id_of)
            for key, item in value.items()
        }
    return value


def names_in(value: Any) -> Iterator[Name]:
    """Each ``Name`` in a value at any depth, the keys of dicts included."""
    if isinstance(value, Name):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from names_in(item)
    elif isinstance(value, dict):
        for item in [*value, *value.values()]:
            yield from names_in(item)
