"""The attributes that drivers add to the kinds."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from oslo_config import types

from gbp_lite.model import kinds, schema
from gbp_lite.model.oslo_types import OsloType
from gbp_lite.model.schema import Access, AttributeMap, Kind
from gbp_lite.model.text import quote, suggest

_NAME = re.compile(r"[a-z][a-z0-9_]*:[a-z][a-z0-9_]*")
_LONGEST_NAME = 64


@dataclasses.dataclass(frozen=True)
class Attribute:
    """An attribute that a driver adds to a kind, in its ``extension_attributes``."""

    #: A prefix of your own, a colon and a word, such as ``"qos:kbps"``.
    name: str
    #: An instance from ``oslo_config.types``, which checks each value.
    type: types.ConfigType[Any]
    _: dataclasses.KW_ONLY
    #: The value where none is given. Only if this is None may a value be null.
    default: Any = None
    #: A sentence for the OpenAPI document and the schema of policy files.
    help: str = ""
    #: It can be given in a create, and never changed.
    create_only: bool = False
    #: Only an admin or a driver may give it another value. Others still see it.
    admin_only: bool = False
    #: Nobody can give it a value. The driver reports one, by ``context.report``.
    read_only: bool = False


class Extensions:
    """One chain's additions. Each kind itself stays as it is, for all to share."""

    def __init__(self) -> None:
        self._maps: dict[str, AttributeMap] = dict(kinds.KINDS)

    def of(self, kind: Kind) -> AttributeMap:
        """All of a kind's attributes, with those that drivers have added."""
        return self._maps[kind.name]

    def add(self, driver: str, declarations: object) -> None:
        """Take in a driver's ``extension_attributes``, or raise ValueError."""
        if not isinstance(declarations, Mapping):
            raise ValueError("expected a mapping of kinds to lists of attributes")
        for name, attributes in declarations.items():
            if name not in kinds.KINDS:
                hint = suggest(str(name), kinds.KINDS)
                raise ValueError(f"unknown kind {quote(name)}{hint}")
            if not isinstance(attributes, Sequence) or not all(
                isinstance(attribute, Attribute) for attribute in attributes
            ):
                raise ValueError(f"{name}: expected a list of gbp_lite.Attribute")
            for attribute in attributes:
                try:
                    self._add_one(name, _declared(attribute, driver))
                except ValueError as error:
                    where = f"{quote(attribute.name)} of {name}"
                    raise ValueError(f"{where}: {error}") from None

    def _add_one(self, kind: str, attribute: schema.Attribute) -> None:
        known = self._maps[kind]
        other = known.attributes.get(attribute.name)
        if other and other.driver:
            raise ValueError(f"driver {other.driver!r} has declared that already")
        if other or attribute.name in known.unsupported:
            raise ValueError("that name is gbp_lite's own")
        attributes = [*known.attributes.values(), attribute]
        self._maps[kind] = AttributeMap(known.label, attributes, known.unsupported)


def _declared(given: Attribute, driver: str) -> schema.Attribute:
    _check(given)
    access = Access.CREATE if given.create_only else Access.WRITE
    declared = OsloType(given.type)
    try:
        default = None if given.default is None else declared.parse(given.default)
    except ValueError as error:
        raise ValueError(f"default: {error}") from None
    return schema.Attribute(
        given.name,
        declared,
        default,
        Access.READ if given.read_only else access,
        admin_only=given.admin_only,
        help=str(given.help),
        driver=driver,
    )


def _check(given: Attribute) -> None:
    name = given.name
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(
            "a name is a prefix, a colon and a word, in lower case, as in 'qos:kbps'"
        )
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"a name has at most {_LONGEST_NAME} characters")
    if not isinstance(given.type, types.ConfigType):
        raise ValueError(
            "its type must be an instance from oslo_config.types, such as Integer()"
        )
    if given.read_only and (given.create_only or given.admin_only):
        raise ValueError("read_only leaves nothing for create_only or admin_only to do")


def is_extension(name: str) -> bool:
    """Whether an attribute's name is a driver's, even one that is not in the chain."""
    return ":" in name and name not in kinds.NETWORK.attributes
