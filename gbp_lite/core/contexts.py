"""What a driver is handed."""

import contextlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Generic, Protocol, cast

from typing_extensions import TypeVar

from gbp_lite.core import typed_reads
from gbp_lite.core.records import Records
from gbp_lite.core.request import Actor
from gbp_lite.model import description, kinds
from gbp_lite.model.caller import Caller
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Attribute, Filters, Lookup, Resource, clone
from gbp_lite.model.text import quote, suggest

Resources = list[Resource]
_Kind = TypeVar("_Kind", default=Resource)
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Misuse(RuntimeError):
    """A driver broke the contract. It surfaces as a GroupPolicyDriverError."""


class Operations(Lookup, Protocol):
    """What stands behind a context: an open transaction, or the whole core."""

    extensions: Extensions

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

    @property
    def caller(self) -> Caller:
        """Who asked for it."""


class Editor(Protocol):
    """Changes a draft, for one driver."""

    def set(self, attribute: str, value: Any) -> None:
        """Check and set an attribute. ``Misuse`` if another driver sealed it."""

    def is_given(self, attribute: str) -> bool:
        """Whether the caller or a driver has chosen its value."""

    def requested_value(self, attribute: str) -> Any:
        """A copy of what the caller gave for it, or None."""

    def seal(self, attributes: Sequence[str]) -> None:
        """Keep other drivers from changing these attributes."""


def _listed(fields: Collection[str] | None) -> Collection[str] | None:
    return [fields] if isinstance(fields, str) else fields


class DriverContext:
    """Access to all resources, as admin. ``flush`` and ``audit`` get one.

    To a driver, ``status`` and ``status_details`` are always None.
    """

    def __init__(self, operations: Operations, actor: Actor, records: Records) -> None:
        self._operations = operations
        self._actor = actor
        self._records = records

    @typed_reads.get
    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """One resource; in precommit, its draft if one is in progress.

        Name ``fields`` to avoid loading long back-references.
        """
        return self._with_reports(id, self._operations.get(kind, id, _listed(fields)))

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
        fields = _listed(fields)
        if not self._records.reports:
            return self._operations.list(kind, filters, fields)
        if fields is None or "id" in fields:
            found = self._operations.list(kind, filters, fields)
            return [self._with_reports(row["id"], row) for row in found]
        found = self._operations.list(kind, filters, [*fields, "id"])
        return [self._with_reports(row.pop("id"), row) for row in found]

    def _with_reports(self, id: str, resource: Resource) -> Resource:
        """A driver sees what it has reported, even before that is stored."""
        for name, value in self._records.reports.get(id, {}).items():
            if name in resource:
                resource[name] = clone(value)
        return resource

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

    def data_of(self, id: str) -> dict[str, Any]:
        """This driver's own JSON for any resource. Changes to it are stored.

        It lasts until the driver has taken the resource's delete.
        """
        return self._records.data(_checked_id(id))

    def report(self, kind: str, id: str, attributes: Mapping[str, Any]) -> None:
        """Give values to this driver's ``read_only`` attributes. Not in precommit.

        That is no change: no hook is called, and no revision or history is made.
        """
        if self._actor.is_in_precommit:
            raise Misuse("a report is for postcommit or audit, and not for precommit")
        own = self._own_reported(kind)
        parsed = {}
        for name, value in attributes.items():
            if name not in own:
                raise Misuse(
                    f"{quote(name)} is no read_only attribute that this driver adds to "
                    f"{kind}{suggest(name, own)}"
                )
            try:
                parsed[name] = own[name].parse(value)
            except ValueError as error:
                raise Misuse(f"{name}: {error}") from None
        self._records.reports.setdefault(_checked_id(id), {}).update(parsed)

    def _own_reported(self, kind: str) -> dict[str, Attribute]:
        reported = self._operations.extensions.of(kinds.named(kind)).reported
        driver = self._records.driver
        return {each.name: each for each in reported if each.driver == driver}

    def describe(self) -> dict[str, description.KindDescription]:
        """Every kind by name, with the attributes that the chain's drivers add."""
        return description.with_extensions(self._operations.extensions)

    def _check_data(self) -> None:
        if not self._records.are_json():
            raise Misuse("a driver's data must hold only what JSON can")


def _checked_id(id: object) -> str:
    """A backend's own id is easily given by mistake, and nothing would be kept."""
    if not (isinstance(id, str) and _ID.fullmatch(id)):
        raise Misuse(f"expected the id that gbp_lite gave a resource, not {quote(id)}")
    return id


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
        records: Records,
        *,
        kind: str,
        subject: Subject,
        revision: int,
        requested: frozenset[str],
        editor: Editor | None,
        superseded: Sequence[Resource] = (),
    ) -> None:
        super().__init__(operations, actor, records)
        self.kind = kind
        self.operation = subject.operation
        self.revision = revision
        self.requested = requested
        self._subject = subject
        self._editor = editor
        self._superseded = superseded
        self._current: Resource | None = None
        self._original: Resource | None = None

    @property
    def current(self) -> _Kind:
        """A copy of the draft; in postcommit, of the resource at commit."""
        if self._current is None:
            self._current = self._copy(self._subject.current)
        return cast(_Kind, self._current)

    @property
    def original(self) -> _Kind | None:
        """The resource before an update, else None."""
        if self._original is None and self._subject.original:
            self._original = self._copy(self._subject.original)
        return cast("_Kind | None", self._original)

    def _copy(self, state: Resource) -> Resource:
        """A change may have been logged before the driver reported on its resource."""
        copy = clone(state)
        if not self._actor.is_in_precommit and (own := self._own_reported(self.kind)):
            reported = self._records.reported(state["id"])
            copy |= {name: reported[name] for name in own if name in reported}
        return copy

    @property
    def caller(self) -> Caller:
        """Who asked for the change. It is the same in both phases."""
        return self._subject.caller

    @property
    def superseded(self) -> list[_Kind]:
        """For a delete that supersedes changes, the resource's states in those, oldest
        first. The backend may be in any of them."""
        return cast(list[_Kind], clone(list(self._superseded)))

    @property
    def data(self) -> dict[str, Any]:
        """This driver's own JSON for the resource. Changes to it are stored."""
        id = self._subject.current["id"]
        self._records.subjects.add(id)
        return self._records.data(id)

    def _draft(self) -> Editor:
        if self._editor is None:
            raise Misuse(
                "only a create or update precommit hook has a draft to set; "
                "elsewhere use context.update(kind, id, attributes)"
            )
        return self._editor

    def set(self, attribute: str, value: Any) -> None:
        """Change the draft, as if the caller had given the value. Precommit only.

        It triggers no hook. What the core had worked out from the old value, such
        as a subnet's gateway from its ``cidr``, is worked out again.
        """
        editor = self._draft()
        self._require_untouched_copy(besides=attribute)
        editor.set(attribute, value)
        if self._current is not None:
            self._current.update(clone(self._subject.current))

    def is_given(self, attribute: str) -> bool:
        """Whether the caller or a driver has set it in the draft, even to be empty.

        Ask this before you fill in a default.
        """
        return self._draft().is_given(attribute)

    def requested_value(self, attribute: str) -> Any:
        """What the caller gave for it, or None. Precommit only.

        That tells an address which somebody asked for from one that was filled in.
        """
        return self._draft().requested_value(attribute)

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
        self._check_data()
        self._require_untouched_copy()

    def _require_untouched_copy(self, besides: str = "") -> None:
        blank = {besides: None}
        copy, draft = self._current, self._subject.current
        if copy is not None and copy | blank != draft | blank:
            raise Misuse(
                "context.current is a copy; change the draft with "
                "context.set(attribute, value)"
            )


Hook = Callable[[ChangeContext], None]
