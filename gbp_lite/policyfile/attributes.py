"""Reads a node as the type of the attribute that it is given for."""

from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import addresses, kinds, references, values
from gbp_lite.model.schema import Access, Attribute, AttributeMap, clone
from gbp_lite.model.text import quote
from gbp_lite.policyfile.document import (
    SHORT_KEYS,
    SIDES,
    Name,
    Place,
    file_key,
    substitute,
)
from gbp_lite.policyfile.tree import Node

#: The keys that are no attributes, but stand for other resources or their attributes.
SHORT_FORMS = {
    kinds.POLICY_RULE_SET: ("allow", *SIDES),
    kinds.POLICY_TARGET_GROUP: ("targets",),
}


def keys(kind: AttributeMap) -> dict[str, Attribute]:
    """The attributes that a file may give, by their keys there."""
    found = {}
    for name in kind.settable(Access.CREATE):
        if name not in ("name", "project_id"):
            key = file_key(name)
            found[key] = kind.attributes[name]
            found[SHORT_KEYS.get(name, key)] = kind.attributes[name]
    return found


def items(node: Node) -> list[Node]:
    """A list's entries. A single value is a list of one; blanks are skipped."""
    if isinstance(node.value, list):
        return [item for item in node.value if not (item.is_plain and item.value == "")]
    return [] if node.is_null else [node]


def text(node: Node, what: str) -> str:
    """A scalar's text. Anything else is a ``ValueError`` that asks for ``what``."""
    if not isinstance(node.value, str):
        is_tag = isinstance(node.value, dict) and node.value.keys() == {"tag"}
        hint = "; write tag:NAME without a space" if is_tag else ""
        raise ValueError(f"expected {what}, not {quote(node.value)}{hint}")
    return node.value


def _plain(node: Node) -> Any:
    if isinstance(node.value, list):
        return [_plain(item) for item in items(node)]
    if isinstance(node.value, dict):
        return {key: _plain(item) for key, (_, item) in node.value.items()}
    return None if node.is_null else node.value


def _named(node: Node, target: str) -> dict[Name, Node]:
    """A list of names, or a mapping from names, or a list of those."""
    found: dict[Name, Node] = {}
    for item in items(node):
        if isinstance(item.value, dict):
            found |= {
                Name(target, key, place): value
                for key, (place, value) in item.value.items()
            }
        else:
            found[Name(target, text(item, "a name"), item.place)] = Node([], item.place)
    return found


def _fixed_ip(node: Node) -> Any:
    if not isinstance(node.value, dict):
        return {"ip_address": _plain(node)}
    entry = _plain(node)
    if entry.pop("subnet", None):
        _, subnet = node.value["subnet"]
        entry["subnet_id"] = Name("subnet", text(subnet, "a name"), node.place)
    return entry


def _cidr(node: Node) -> str:
    given = text(node, "a CIDR")
    try:
        address = addresses.address(values.ADDRESS.parse(given))
    except ValueError:
        return given
    raise ValueError(
        f"{address} is not a CIDR; for that one address, write "
        f"{address}/{address.max_prefixlen}"
    )


def _convert(declared: values.Type, node: Node) -> Any:
    if isinstance(declared, values.ListOf | references.FixedIps):
        # A list that is too long is refused before its entries are read.
        values.sequence(items(node))
    if isinstance(declared, references.One):
        if node.is_null:
            return None
        return Name(declared.target, text(node, "one name"), node.place)
    if (
        isinstance(declared, references.FixedIps)
        or getattr(declared, "item", None) is values.FIXED_IP
    ):
        return [_fixed_ip(item) for item in items(node)]
    if isinstance(declared, references.SegmentAddresses):
        named = _named(node, declared.target)
        return {
            name: [_plain(item) for item in items(given)]
            for name, given in named.items()
        }
    if isinstance(declared, references.RuleSets):
        return list(_named(node, declared.target))
    if isinstance(declared, references.Many):
        return list(
            dict.fromkeys(
                Name(declared.target, text(item, "a name"), item.place)
                for item in items(node)
            )
        )
    if isinstance(declared, values.Tags):
        return [text(item, "a tag") for item in items(node)]
    if isinstance(declared, values.CommaList):
        if not items(node):
            raise ValueError("cannot be empty")
        return [text(item, "the likes of tcp/80") for item in items(node)]
    if getattr(declared, "item", None) is values.CIDR:
        return [_cidr(item) for item in items(node)]
    if isinstance(declared, values.ListOf):
        return [_plain(item) for item in items(node)]
    if declared is values.CIDRS and isinstance(node.value, list):
        return ",".join(text(item, "a CIDR") for item in items(node))
    if type(declared) is values.Text:
        return "" if node.is_null else text(node, "text")
    return _plain(node)


def read(attribute: Attribute, node: Node) -> Any:
    """The value in its stored spelling, but with names for ids."""
    if attribute.driver and node.is_null:
        return clone(attribute.default)
    names: dict[str, Name] = {}

    def stand_in(name: Name) -> str:
        # No text that parses can be mistaken for this.
        id = f"\x01{len(names)}"
        names[id] = name
        return id

    def restore(value: Any) -> Any:
        if isinstance(value, list):
            return [restore(item) for item in value]
        if isinstance(value, dict):
            return {restore(key): restore(item) for key, item in value.items()}
        return names.get(value, value)

    with_ids = substitute(_convert(attribute.type, node), stand_in)
    return restore(attribute.parse(with_ids))


def place_of_fault(attribute: Attribute, node: Node, key_place: Place) -> Place:
    """Narrow a fault in a list of several lines down to its entry."""
    if not isinstance(node.value, list) or len(node.value) > values.MOST_ITEMS:
        return key_place
    for item in items(node):
        try:
            read(attribute, item)
        except (ValueError, exceptions.BadRequest):
            return item.place
    return key_place
