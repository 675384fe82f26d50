"""What a driver is handed."""

import contextlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic, Protocol, cast

from typing_extensions import TypeVar

from gbp_lite.core import typed_reads
from gbp_lite.core.request import Actor
from gbp_lite.model.schema import Filters, Lookup, Resource, clone

Resources = list[Resource]
_Kind = TypeVar("_Kind", default=Resource)


class Misuse(RuntimeError):
    """A driver broke the contract. It surfaces as a GroupPolicyDriverError."""


class Operations(Lookup, Protocol):
    """What stands behind a context: an open transaction, or the whole core."""

    def create(self, actor: Actor, kind: str, values: object) -> Resource:
        """Create a resource with ``actor``'s rights, and return it whole."""

    def update(self, actor: Actor, kind: str, id: str, values: object) -> Resource:
        """Change the attributes in ``values``, and return the whole resource."""

    def delete(self, actor: Actor, kind: str, id: str) -> None:
        """Delete a resource, and the implicit ones that it leaves unused."""

    def free_address(self, subnet_id: str, cidr: str | None) -> str | None:
        """A subnet's lowest free address, within ``cidr`` if given, or None."""

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """A block whose reads see the database at one moment."""

    def driver_data(self, driver: str, resource_id: str) -> dict[str, Any]:
        """The JSON that a driver has stored for a resource, or an empty dict."""


class Subject(Protocol):
    """A draft, or a change from the log."""

    @property
    def operation(self) -> str:
        """One of "create", "update" and "delete"."""

    @property
    def current(self) -> Resource:
        """The resource after the change or, for a delete, before it."""

    @property
    def original(self) -> Resource | None:
        """The resource before an update, else None."""


class Editor(Protocol):
    """Changes a draft, for one driver."""

    def set(self, attribute: str, value: Any) -> None:
        """Check and set an attribute. ``Misuse`` if another driver sealed it."""

    def seal(self, attributes: Sequence[str]) -> None:
        """Keep other drivers from changing these attributes."""


def _listed(fields: Collection[str] | None) -> Collection[str] | None:
    return [fields] if isinstance(fields, str) else fields


class DriverContext:
    """Access to all resources, as admin. ``flush`` and ``audit`` get one.

    To a driver, ``status`` and ``status_details`` are always None.
    """

    def __init__(self, operations: Operations, actor: Actor) -> None:
        self._operations = operations
        self._actor = actor

    @typed_reads.get
    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """One resource; in precommit, its draft if one is in progress.

        Name ``fields`` to avoid loading long back-references.
        """
        return self._operations.get(kind, id, _listed(fields))

    @typed_reads.listing
    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> Resources:
        """Written resources of all projects that match ``{attribute: [values]}``."""
        if isinstance(filters, Mapping) and "status" in filters:
            raise Misuse("a driver cannot filter by status, which follows from drivers")
        return self._operations.list(kind, filters, _listed(fields))

    def create(self, kind: str, attributes: Mapping[str, Any]) -> Resource:
        """Create a resource. In precommit it is marked implicit."""
        return self._operations.create(self._actor, kind, attributes)

    def update(self, kind: str, id: str, attributes: Mapping[str, Any]) -> Resource:
        """Change a resource other than one that is in progress."""
        return self._operations.update(self._actor, kind, id, attributes)

    def delete(self, kind: str, id: str) -> None:
        """Delete a resource, and what was made for it implicitly."""
        self._operations.delete(self._actor, kind, id)

    def free_address(self, subnet_id: str, cidr: str | None = None) -> str | None:
        """The lowest address that a port could take, or None. It is not taken.

        NAT pools are passed over, unless ``cidr`` says to look in one.
        """
        return self._operations.free_address(subnet_id, cidr)

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """Make the reads in a ``with`` block see the database at one moment."""
        return self._operations.snapshot()


class DriverData:
    """One driver's JSON for one resource, loaded only if the driver asks."""

    def __init__(self, operations: Operations, driver: str, resource_id: str) -> None:
        self.driver = driver
        self.resource_id = resource_id
        self._operations = operations
        self._loaded: dict[str, Any] = {}
        self._value: dict[str, Any] | None = None

    @property
    def value(self) -> dict[str, Any]:
        """The dict that the driver may modify, loaded on first use."""
        if self._value is None:
            self._loaded = self._operations.driver_data(self.driver, self.resource_id)
            self._value = clone(self._loaded)
        return self._value

    @property
    def changed(self) -> bool:
        """Whether the value differs from what was loaded."""
        return self._value is not None and self._value != self._loaded

    def is_json(self) -> bool:
        """Whether the value can be stored. One that was never loaded can."""
        try:
            return self._value is None or bool(json.dumps(self._value))
        except (TypeError, ValueError):
            return False

    def check(self) -> None:
        """Raise ``Misuse`` if the value cannot be stored as JSON."""
        if not self.is_json():
            raise Misuse("context.data must hold only what JSON can")

    def merged_into(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Apply only the keys that changed, since others may have written too."""
        before, after = self._loaded, self.value
        kept = {key: stored[key] for key in stored if key in after or key not in before}
        return kept | {
            key: after[key]
            for key in after
            if key not in before or before[key] != after[key]
        }


class ChangeContext(DriverContext, Generic[_Kind]):
    """One change, as one driver sees it. New resources go in its project.

    Annotate a hook's as ``ChangeContext[resources.Port]`` to type ``current``.
    """

    #: Such as ``"l3_policy"``.
    kind: str
    #: ``"create"``, ``"update"`` or ``"delete"``.
    operation: str
    #: The number of the transaction, in commit order.
    revision: int
    #: The attributes that the caller gave, which tells absent from empty.
    requested: frozenset[str]

    def __init__(
        self,
        operations: Operations,
        actor: Actor,
        *,
        kind: str,
        subject: Subject,
        revision: int,
        requested: frozenset[str],
        data: DriverData,
        editor: Editor | None,
        superseded: Sequence[Resource] = (),
    ) -> None:
        super().__init__(operations, actor)
        self.kind = kind
        self.operation = subject.operation
        self.revision = revision
        self.requested = requested
        self._subject = subject
        self._data = data
        self._editor = editor
        self._superseded = superseded
        self._current: Resource | None = None
        self._original: Resource | None = None

    @property
    def current(self) -> _Kind:
        """A copy of the draft; in postcommit, of the resource at commit."""
        if self._current is None:
            self._current = clone(self._subject.current)
        return cast(_Kind, self._current)

    @property
    def original(self) -> _Kind | None:
        """The resource before an update, else None."""
        if self._original is None:
            self._original = clone(self._subject.original)
        return cast("_Kind | None", self._original)

    @property
    def superseded(self) -> list[_Kind]:
        """For a delete that supersedes changes, the resource's states in those, oldest
        first. The backend may be in any of them."""
        return cast(list[_Kind], clone(list(self._superseded)))

    @property
    def data(self) -> dict[str, Any]:
        """This driver's own JSON for the resource. Changes to it are stored."""
        return self._data.value

    def _draft(self) -> Editor:
        if self._editor is None:
            raise Misuse(
                "only a create or update precommit hook has a draft to set; "
                "elsewhere use context.update(kind, id, attributes)"
            )
        return self._editor

    def set(self, attribute: str, value: Any) -> None:
        """Change the draft. It triggers no hook, and only works in precommit."""
        editor = self._draft()
        self._require_untouched_copy(besides=attribute)
        editor.set(attribute, value)
        if self._current is not None:
            self._current.update(clone(self._subject.current))

    def seal(self, *attributes: str) -> None:
        """Refuse later changes to attributes of the draft that you have acted on."""
        self._draft().seal(attributes)

    def set_external_segment(self, id: str) -> None:
        """Add a segment to the draft of an L3 policy or external policy."""
        segments = self._subject.current.get("external_segments", [])
        if isinstance(segments, dict):
            self.set("external_segments", {**segments, id: segments.get(id, [])})
        else:
            self.set("external_segments", [*segments, id])

    def set_external_fixed_ips(self, id: str, ips: Sequence[str]) -> None:
        """Set the addresses that an L3 policy's draft has on a segment."""
        if self.kind != "l3_policy":
            raise Misuse("only an L3 policy has addresses on a segment")
        segments = self._subject.current["external_segments"]
        self.set("external_segments", {**segments, id: ips})

    def _end_precommit(self) -> None:
        self._editor = None
        self._data.check()
        self._require_untouched_copy()

    def _require_untouched_copy(self, besides: str = "") -> None:
        blank = {besides: None}
        copy, draft = self._current, self._subject.current
        if copy is not None and copy | blank != draft | blank:
            raise Misuse(
                "context.current is a copy; change the draft with "
                "context.set(attribute, value)"
            )
