"""What a declaration of a kind consists of."""

import dataclasses
import enum
import functools
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from gbp_lite import exceptions
from gbp_lite.model import references, values
from gbp_lite.model.text import quote, suggest

#: A resource of any kind, as a plain dict.
Resource = dict[str, Any]
Filters = Mapping[str, Any]
_T = TypeVar("_T")
_CONTAINERS: frozenset[type] = frozenset((dict, list))


class Lookup(Protocol):
    """Read access to stored resources."""

    def get(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource:
        """One resource, or only its ``fields``. Raises the kind's ``not_found``."""

    def list(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> list[Resource]:
        """The resources that match ``{attribute: [values]}``."""


class Access(enum.Flag):
    """Who may give an attribute a value, and when."""

    READ = 0
    CREATE = enum.auto()
    UPDATE = enum.auto()
    DRIVER = enum.auto()
    WRITE = CREATE | UPDATE


@dataclasses.dataclass(frozen=True)
class Attribute:
    """One attribute of a kind.

    :param default: a value, or a function of the rest of the resource. An
        attribute whose default is None may be null.
    :param hidden: drivers see it, and callers do not.
    :param constant: a request may give its default, and nothing else.
    :param allocated: the core fills it in if it is null, before any hook runs.
    :param derive: computes it from the stored attributes.
    :param follows: the attributes from which it is worked out, unless it is given.
    :param admin_only: other callers cannot alter it, or its default.
    :param driver: the one that has added it, if it is an extension.
    """

    name: str
    type: values.Type
    default: Any = None
    access: Access = Access.WRITE
    required: bool = False
    nullable: bool | None = None
    hidden: bool = False
    indexed: bool = False
    constant: bool = False
    allocated: bool = False
    derive: Callable[[Resource], Any] | None = None
    follows: tuple[str, ...] = ()
    admin_only: bool = False
    help: str = ""
    driver: str | None = None

    @property
    def may_be_null(self) -> bool:
        """``nullable`` if given, else whether it is optional and has no default."""
        if self.nullable is not None:
            return self.nullable
        return self.default is None and not self.required

    def initial(self, resource: Resource) -> Any:
        """A fresh default. ``resource`` holds the attributes declared earlier."""
        return self.default(resource) if callable(self.default) else clone(self.default)

    def parse(self, value: Any) -> Any:
        """Like its type's ``parse``, but "" and None are null where that may be."""
        if (value is None or value == "") and self.may_be_null:
            return None
        return self.type.parse(value)


Check = Callable[[Resource, Resource | None, Lookup], None]

_COMMON = (
    Attribute("id", values.ID, access=Access.READ, nullable=False),
    Attribute("name", values.Text(128), ""),
    Attribute("description", values.Text(255), ""),
    Attribute("project_id", values.PROJECT, access=Access.CREATE, nullable=False),
    Attribute(
        "tenant_id",
        values.PROJECT,
        access=Access.READ,
        nullable=False,
        derive=lambda resource: resource["project_id"],
    ),
    # Only the plugin's answers carry a status: it depends on delivery.
    Attribute("status", values.Text(16), access=Access.READ, derive=lambda _: None),
    Attribute(
        "status_details", values.Text(4096), access=Access.READ, derive=lambda _: None
    ),
    Attribute("implicit", values.BOOLEAN, False, Access.READ),
    Attribute("revision_number", values.Integer(), 1, Access.READ),
    Attribute("tags", values.Tags(), []),
    # Null only if the change was older than the history when these were added.
    Attribute("created_at", values.TIMESTAMP, access=Access.READ),
    Attribute("updated_at", values.TIMESTAMP, access=Access.READ),
)
#: What every update alters, whatever it is about.
STAMPS = ("revision_number", "updated_at")


class AttributeMap:
    """A kind's attributes, maybe with those that drivers add, and their checks.

    :param label: what messages call the kind.
    :param unsupported: upstream's attributes that we refuse unless empty.
    """

    def __init__(
        self, label: str, attributes: Sequence[Attribute], unsupported: Collection[str]
    ) -> None:
        self.label = label
        self.unsupported = unsupported
        self.attributes = {attribute.name: attribute for attribute in attributes}
        self.references = self._typed(references.Reference)
        self.links = self._typed(references.Many)
        self.referrers = self._typed(references.Referrers)
        self.derived = {each.name: each.derive for each in attributes if each.derive}
        added = [each for each in attributes if each.driver]
        #: The names of the extension attributes that callers set.
        self.extensions = [each.name for each in added if each.access]
        #: Those that drivers report, which are in no change.
        self.reported = [each for each in added if not each.access]
        elsewhere = {*self.links, *self.referrers, *self.derived}
        self.columns = [
            each.name
            for each in attributes
            if not (each.name in elsewhere or each.driver)
        ]
        self.stored = (*self.columns, *self.links, *self.extensions)
        self.public = [each.name for each in attributes if not each.hidden]
        self.admin_only = [each.name for each in attributes if each.admin_only]
        # Every create goes through these, so what can be decided once is.
        self._writable = functools.cache(self._by_key)
        self._plain_defaults = {each.name: each.default for each in attributes}
        self._without_plain_default = [
            each
            for each in attributes
            if each.required
            or callable(each.default)
            or type(each.default) in _CONTAINERS
        ]

    def _typed(self, wanted: type[_T]) -> dict[str, _T]:
        return {
            name: attribute.type
            for name, attribute in self.attributes.items()
            if isinstance(attribute.type, wanted)
        }

    def settable(self, access: Access) -> list[str]:
        """The names of the attributes that any flag in ``access`` may set."""
        return [
            name
            for name, attribute in self.attributes.items()
            if attribute.access & access
        ]

    def parse(self, given: object, access: Access) -> Resource:
        """Check a request's attributes, and spell them as they are stored."""
        if not isinstance(given, Mapping):
            raise self._bad(f"expected a mapping of attributes, not {quote(given)}")
        parsed: Resource = {}
        writable = self._writable(access)
        for key, value in given.items():
            attribute = writable.get(key)
            if attribute is None:
                self._require_idle(key, value, access)
                continue
            try:
                value = attribute.parse(value)
            except ValueError as error:
                raise self._bad(f"{key}: {error}") from None
            if parsed.setdefault(attribute.name, value) != value:
                raise self._bad("tenant_id and project_id differ")
        return parsed

    def _by_key(self, access: Access) -> dict[str, Attribute]:
        """The attributes that a request may set, by each key that it may use."""
        settable = [self.attributes[name] for name in self.settable(access)]
        found = {each.name: each for each in settable if not each.constant}
        if "project_id" in found:
            found["tenant_id"] = found["project_id"]
        return found

    def _require_idle(self, key: str, value: Any, access: Access) -> None:
        """A key that cannot be set may still be given a value that changes nothing."""
        name = "project_id" if key == "tenant_id" else key
        attribute = self.attributes.get(name)
        if key in self.unsupported:
            if value and str(value).lower() != "false":
                raise self._bad(f"{key} is not supported")
        elif attribute is None:
            hint = hint_for_key(name, self.settable(access))
            raise self._bad(f"unknown attribute {quote(name)}{hint}")
        elif attribute.constant:
            if str(value).lower() != str(attribute.default).lower():
                raise self._bad(f"{key} can only be {attribute.default}")
        elif attribute.access & Access.CREATE:
            raise self._bad(f"{name} cannot be changed after creation")
        else:
            raise self._bad(f"{name} is read-only")

    def _bad(self, message: str) -> exceptions.HTTPBadRequest:
        return exceptions.HTTPBadRequest(f"{self.label}: {message}")

    def new(self, given: Resource) -> Resource:
        """A whole resource: what was given, and defaults for the rest."""
        resource = self._plain_defaults | given
        for attribute in self._without_plain_default:
            if attribute.name in given:
                continue
            if attribute.required:
                raise self._bad(f"{attribute.name} is required")
            resource[attribute.name] = attribute.initial(resource)
        return self.with_derived(resource)

    def completed(self, resource: Resource) -> Resource:
        """Fit a logged state, in place, to the attributes that there are now.

        An earlier release lacked some, and drivers that add them come and go.
        """
        for name in self.attributes.keys() ^ resource.keys():
            if name in resource:
                del resource[name]
            else:
                resource[name] = self.attributes[name].initial(resource)
        return resource

    def with_derived(self, resource: Resource) -> Resource:
        """Compute the derived attributes in place, and return the same dict."""
        for name, derive in self.derived.items():
            resource[name] = derive(resource)
        return resource

    def differences(self, asked: Resource, stored: Resource) -> Resource:
        """The part of an update that would alter the stored resource."""
        settled = {
            name: self.attributes[name].type.settle(value, stored[name])
            for name, value in asked.items()
        }
        return {name: value for name, value in settled.items() if value != stored[name]}


class Kind(AttributeMap):
    """A kind of resource. There is one object for each, with no driver's attributes.

    :param check: refuses a resource that is about to be written.
    :param shared_through: the reference whose target says if it is shared.
    :param unique: sets of columns that the database keeps unique.
    """

    def __init__(
        self,
        name: str,
        label: str,
        attributes: Sequence[Attribute],
        *,
        not_found: type[exceptions.GbpResourceNotFound],
        in_use: type[exceptions.ResourceInUse] = exceptions.ResourceInUse,
        check: Check | None = None,
        unsupported: Collection[str] = (),
        shared_through: str | None = None,
        unique: Sequence[tuple[str, ...]] = (),
    ) -> None:
        super().__init__(label, (*_COMMON, *attributes), unsupported)
        self.name = name
        self.plural = name[:-1] + "ies" if name.endswith("y") else name + "s"
        self.not_found = not_found
        self.in_use = in_use
        self.check = check
        self.shared_through = shared_through
        self.unique = unique

    def __repr__(self) -> str:
        return f"<Kind {self.name}>"

    def describe(self, resource: Mapping[str, Any]) -> str:
        """Such as "subnet 'web'", for messages. The id stands in for no name."""
        return f"{self.label} {quote(resource['name'] or resource['id'])}"

    def missing(self, id: object) -> exceptions.GbpResourceNotFound:
        """The error for an id that is not found, for the caller to raise."""
        return self.not_found(f"no {self.label} {quote(id)}")

    def referenced(self, resource: Resource) -> dict[str, list[str]]:
        """The ids that a resource refers to, by their kind."""
        found: dict[str, list[str]] = {}
        for name, reference in self.references.items():
            found.setdefault(reference.target, []).extend(reference.ids(resource[name]))
        return found


def hint_for_key(name: object, known: Collection[str]) -> str:
    """What to add to the error for an unknown attribute."""
    if not (isinstance(name, str) and ":" in name):
        return suggest(name, known)
    prefixed = [other for other in known if ":" in other]
    return suggest(name, prefixed) or "; no driver in policy_drivers adds it"


def timestamp(seconds: float) -> str:
    """A time as Neutron spells it, such as ``2030-01-31T12:00:00Z``."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def clone(value: _T) -> _T:
    """A deep copy of JSON-like data, several times faster than ``deepcopy``."""
    if type(value) not in _CONTAINERS:
        return value
    original: Any = value
    copy: Any = original.copy()
    for key, item in original.items() if type(copy) is dict else enumerate(original):
        if type(item) in _CONTAINERS:
            copy[key] = clone(item) if item else item.copy()
    copied: _T = copy
    return copied
