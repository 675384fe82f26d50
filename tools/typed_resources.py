"""Prints a module of types for editors, from the declarations of the kinds.

``types`` is gbp_lite/resources.py, and ``reads`` is gbp_lite/core/typed_reads.py.
"""

import keyword
import subprocess
import sys
from collections.abc import Iterator

from gbp_lite.model import kinds, references, values
from gbp_lite.model.schema import Attribute, Kind

NOTICE = "Generated from ``model/kinds.py`` by ``tox -e generate``. Do not edit."
# The mappings inside attributes, by their keys.
RECORDS = {
    ("start", "end"): "AllocationPool",
    ("destination", "nexthop"): "Route",
    ("subnet_id", "ip_address"): "FixedIp",
    ("network_id", "enable_snat", "external_fixed_ips"): "ExternalGateway",
    ("type", "name", "value"): "ServiceParameter",
}


def class_name(kind: Kind) -> str:
    if kind is kinds.FLOATINGIP:
        return "FloatingIp"
    return kind.name.title().replace("_", "")


def annotation(declared: values.Type, records: dict[str, dict[str, str]]) -> str:
    """``records`` gains the mappings that are met on the way."""
    match declared:
        case values.Record():
            name = RECORDS[tuple(declared.fields)]
            records[name] = {
                key: annotation(field, records)
                for key, field in declared.fields.items()
            }
            return name
        case values.ListOf():
            return f"list[{annotation(declared.item, records)}]"
        case references.FixedIps():
            return f"list[{annotation(values.FIXED_IP, records)}]"
        case references.SegmentAddresses():
            return "dict[str, list[str]]"
        case references.Many() | references.Referrers(single=False):
            return "list[str]"
        case values.Choice():
            return f"Literal{list(declared.choices)}"
        case values.Boolean():
            return "bool"
        case values.Integer():
            return "int"
        case values.Text() | references.One() | references.Referrers():
            return "str"
    raise TypeError(f"no annotation for {declared!r}")


def may_be_none(attribute: Attribute) -> bool:
    return attribute.may_be_null and not attribute.allocated


def typed_dict(name: str, summary: str, fields: dict[str, str]) -> Iterator[str]:
    # A key such as router:external, or from, can be declared only by a call.
    odd = {
        key: text
        for key, text in fields.items()
        if not key.isidentifier() or keyword.iskeyword(key)
    }
    base = f"_{name}" if odd else "TypedDict"
    if odd:
        pairs = ", ".join(f"{key!r}: {text}" for key, text in odd.items())
        yield f"{base} = TypedDict({base!r}, {{{pairs}}})"
    yield f'class {name}({base}):\n    """{summary}"""\n'
    yield from (f"    {key}: {text}" for key, text in fields.items() if key not in odd)


def types() -> Iterator[str]:
    records: dict[str, dict[str, str]] = {}
    fields = {
        kind: {
            name: annotation(attribute.type, records)
            + (" | None" if may_be_none(attribute) else "")
            for name, attribute in kind.attributes.items()
        }
        for kind in kinds.KINDS.values()
    }
    # A port has whole addresses, but a target may ask for either half of one.
    records["RequestedIp"] = dict.fromkeys(records["FixedIp"], "str | None")
    fields[kinds.POLICY_TARGET]["fixed_ips"] = "list[RequestedIp]"
    yield f'"""A TypedDict for each kind of resource.\n\n{NOTICE}\n"""\n'
    yield "from typing import Literal, TypedDict\n"
    yield f"__all__ = {sorted([*records, *map(class_name, fields)])}"
    for name, keys in records.items():
        yield from typed_dict(name, "A mapping inside an attribute.", keys)
    for kind, keys in fields.items():
        yield from typed_dict(class_name(kind), f"The kind ``{kind.name}``.", keys)


def overloaded(name: str, parameter: str, result: str) -> Iterator[str]:
    yield f"class {name}(Protocol):"
    yield '    """Only a whole resource has its kind\'s type."""\n'
    signatures = [
        (
            f"kind: Literal[{kind.name!r}], {parameter}, fields: None = None",
            f"resources.{class_name(kind)}",
        )
        for kind in kinds.KINDS.values()
    ]
    general = f"kind: str, {parameter}, fields: Collection[str] | None = None"
    for parameters, returned in (*signatures, (general, "Resource")):
        yield "    @overload"
        yield f"    def __call__(self, {parameters}) -> {result.format(returned)}: ..."


def reads() -> Iterator[str]:
    yield f'"""Tells editors what a context\'s reads return.\n\n{NOTICE}\n"""\n'
    yield '# mypy: disable-error-code="overload-overlap"\n'
    yield "from collections.abc import Callable, Collection"
    yield "from typing import Any, Literal, Protocol, cast, overload\n"
    yield "from gbp_lite import resources"
    yield "from gbp_lite.model.schema import Filters, Resource\n"
    yield from overloaded("Get", "id: str", "{}")
    yield from overloaded("Listing", "filters: Filters | None = None", "list[{}]")
    for name in ("Get", "Listing"):
        yield f"def {name.lower()}(method: Callable[..., Any]) -> {name}:"
        yield '    """Changes the method\'s type, and nothing else."""'
        yield f"    return cast({name}, method)"


if __name__ == "__main__":
    text = "\n".join({"types": types, "reads": reads}[sys.argv[1]]())
    subprocess.run(["ruff", "format", "-"], input=text, text=True, check=True)
