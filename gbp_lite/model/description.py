"""The kinds and their attributes, as a program may read them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from gbp_lite.model import kinds, meanings, references, values
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Access, Attribute, Kind, clone


@dataclasses.dataclass(frozen=True)
class AttributeDescription:
    """One attribute of a kind."""

    name: str
    #: The JSON Schema of its value.
    schema: Mapping[str, Any]
    #: The value where none is given, or None if that is worked out. Options and
    #: drivers may choose another.
    default: Any
    help: str
    #: Whether a create must give it.
    required: bool
    #: Whether a caller may give it in a create.
    allow_create: bool
    #: Whether a caller may give it in an update. A driver may still refuse that.
    allow_update: bool
    #: Whether only an admin may give it another value.
    admin_only: bool
    #: Whether drivers may set it at any time, though callers may not.
    set_by_drivers: bool
    #: Whether responses have it. Drivers see every attribute.
    visible: bool
    #: The kind whose ids it holds, if any.
    refers_to: str | None
    #: The driver that declares it, or None if it is gbp_lite's own.
    driver: str | None


@dataclasses.dataclass(frozen=True)
class KindDescription:
    """One kind of resource."""

    #: As in calls and hooks, such as ``"l3_policy"``.
    name: str
    #: As in routes and policy files, such as ``"l3_policies"``.
    plural: str
    #: As in messages, such as ``"L3 policy"``.
    label: str
    #: By name.
    attributes: Mapping[str, AttributeDescription]


def describe() -> dict[str, KindDescription]:
    """Every kind by name, each after those that it refers to, without extensions.

    The answer is a copy. ``Plugin.describe`` adds the attributes of its drivers.
    """
    return with_extensions(Extensions())


def with_extensions(extensions: Extensions) -> dict[str, KindDescription]:
    """The same for one chain of drivers."""
    described = {}
    for kind in kinds.KINDS.values():
        attributes = extensions.of(kind).attributes
        described[kind.name] = KindDescription(
            kind.name,
            kind.plural,
            kind.label,
            {name: _attribute(kind, attributes[name]) for name in attributes},
        )
    return described


def _attribute(kind: Kind, attribute: Attribute) -> AttributeDescription:
    declared = attribute.type
    refers_to = None
    if isinstance(declared, references.Reference):
        refers_to = declared.target
    elif isinstance(declared, references.Referrers):
        refers_to = declared.source
    schema = clone(declared.schema)
    return AttributeDescription(
        name=attribute.name,
        schema=values.nullable(schema) if attribute.may_be_null else schema,
        default=None if callable(attribute.default) else clone(attribute.default),
        help=attribute.help or meanings.of(kind.name, attribute.name),
        required=attribute.required,
        allow_create=Access.CREATE in attribute.access,
        allow_update=Access.UPDATE in attribute.access,
        admin_only=attribute.admin_only,
        set_by_drivers=Access.DRIVER in attribute.access,
        visible=not attribute.hidden,
        refers_to=refers_to,
        driver=attribute.driver,
    )
