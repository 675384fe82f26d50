"""Changes in brief, with their old and new values, as people read them."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from gbp_lite.db import changelog
from gbp_lite.db.changelog import Change
from gbp_lite.db.store import Store, chunks
from gbp_lite.model import kinds, references
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import STAMPS, AttributeMap, Kind, Resource
from gbp_lite.reach.visibility import PRIVATE, Viewer

# The ids inside fixed addresses and a router's gateways.
_NESTED = {"subnet_id": "subnet", "network_id": "network"}

# From a kind and an id to what stands in the id's place.
_Namer = Callable[[str, str], str]


@dataclasses.dataclass(frozen=True, slots=True)
class Step:
    """One change. ``attributes`` are those that an update alters.

    ``old`` and ``new`` have their values, but for those that callers may not see.
    """

    operation: str
    kind: str
    #: Empty for what is only in a file.
    id: str
    name: str
    implicit: bool = False
    attributes: tuple[str, ...] = ()
    old: Resource = dataclasses.field(default_factory=dict)
    new: Resource = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, change: Change, extensions: Extensions) -> "Step":
        """Sum up a change from the log."""
        now, before = change.current, change.original
        subject = change.operation, change.kind, now["id"], now["name"], now["implicit"]
        if not before:
            return cls(*subject)
        kind = extensions.of(kinds.KINDS[change.kind])
        altered = tuple(
            name
            for name in kind.stored
            if now[name] != before[name] and name not in STAMPS
        )
        return cls(
            *subject,
            altered,
            public_values(kind, before, altered),
            public_values(kind, now, altered),
        )

    def as_json(self) -> dict[str, Any]:
        """As ``plan``, ``apply``, ``diff`` and ``history`` print it."""
        shown = {field.name: getattr(self, field.name) for field in _FIELDS}
        return shown | {"id": self.id or None, "attributes": list(self.attributes)}


_FIELDS = dataclasses.fields(Step)


def public_values(
    kind: AttributeMap, resource: Resource, names: Iterable[str]
) -> Resource:
    """Those of these attributes that are not hidden from callers."""
    return {name: resource[name] for name in names if not kind.attributes[name].hidden}


def with_names(store: Store, viewer: Viewer, steps: Sequence[Step]) -> list[Step]:
    """The steps, with names in place of the ids in their values.

    What has been deleted has the last name that the log gives it.
    """
    names = _names(store, viewer, steps)
    return [_renamed(step, lambda _, id: names.get(id) or PRIVATE) for step in steps]


def redacted(store: Store, viewer: Viewer, steps: Sequence[Step]) -> list[Step]:
    """The steps, without the ids of what the viewer may not see."""
    if viewer.project_id is None:
        return list(steps)
    names = _names(store, viewer, steps)
    return [
        _renamed(step, lambda _, id: id if id in names else PRIVATE) for step in steps
    ]


def _names(store: Store, viewer: Viewer, steps: Sequence[Step]) -> dict[str, str]:
    """By id, the names of what the steps' values refer to and the viewer may see."""
    wanted = collections.defaultdict(set)

    def want(kind: str, id: str) -> str:
        wanted[kind].add(id)
        return id

    for step in steps:
        _renamed(step, want)
    return {
        resource["id"]: resource["cidr" if kind == "subnet" else "name"]
        or resource["id"]
        for kind, ids in wanted.items()
        for resource in _last_states(store, viewer, kind, ids)
    }


def _last_states(
    store: Store, viewer: Viewer, kind: str, ids: set[str]
) -> Iterator[Resource]:
    columns = kinds.KINDS[kind].columns
    stored = store.list(kind, {"id": sorted(ids)}, columns, viewer.project_id)
    yield from stored
    others = sorted(ids.difference(resource["id"] for resource in stored))
    for some in chunks(others):
        filters = {"resource_id": some, "operation": ["delete"]}
        rows = changelog.history(store.transaction, filters, None)
        deletes = changelog.changes_in(store.transaction, rows)
        yield from viewer.visible(change.current for change in deletes)


def _renamed(step: Step, name_of: _Namer) -> Step:
    if not (step.old or step.new):
        return step
    kind = kinds.KINDS[step.kind]
    old, new = (
        {name: _named(kind, name, value, name_of) for name, value in values.items()}
        for values in (step.old, step.new)
    )
    return dataclasses.replace(step, old=old, new=new)


def _named(kind: Kind, attribute: str, value: Any, name_of: _Namer) -> Any:
    if attribute not in kind.attributes:
        return value  # A driver's attribute refers to nothing of ours.
    reference = kind.references.get(attribute)
    if reference is None or isinstance(reference, references.FixedIps):
        return _nested(value, name_of)
    if isinstance(reference, references.SegmentAddresses):
        return {name_of(reference.target, id): given for id, given in value.items()}
    if isinstance(reference, references.One):
        return value and name_of(reference.target, value)
    return [name_of(reference.target, id) for id in value]


def _nested(value: Any, name_of: _Namer) -> Any:
    if isinstance(value, list):
        return [_nested(item, name_of) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: name_of(_NESTED[key], item)
        if item and key in _NESTED
        else _nested(item, name_of)
        for key, item in value.items()
    }
