"""Prints docs/reference/attributes.rst, from the declarations of the kinds."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import gbp_lite
from gbp_lite import AttributeDescription
from gbp_lite.model import meanings

HEAD = """\
.. Generated from the declarations in model/ by `tox -e generate`. Do not edit.

Attributes
==========

These are the attributes of each kind, as responses and drivers have them. "Given in"
says whether the core takes one in a create or an update. Drivers may refuse more:
:doc:`/concepts/model` lists the updates that the default drivers refuse. Options
and drivers may also choose another default. :doc:`/drivers/attributes` says how a
program reads these facts, and how a driver adds attributes."""
COLUMNS = ("Attribute", "Type", "Given in", "Notes")
WORDS = {"string": "text", "integer": "integer", "boolean": "boolean"}


def shape(schema: Mapping[str, Any], text: str = "text") -> str:
    """``text`` is what to call a string."""
    if "anyOf" in schema:
        return f"{shape(schema['anyOf'][0], text)} or null"
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "items" in schema:
        return f"[{shape(schema['items'], text)}]"
    if "properties" in schema:
        fields = schema["properties"]
        return "{" + ", ".join(f"{key}: {shape(fields[key])}" for key in fields) + "}"
    if "additionalProperties" in schema:
        return f"{{{text}: {shape(schema['additionalProperties'])}}}"
    return text if schema["type"] == "string" else WORDS[schema["type"]]


def row(attribute: AttributeDescription) -> tuple[str, ...]:
    text = f"{attribute.refers_to} id" if attribute.refers_to else "text"
    allowed = {"create": attribute.allow_create, "update": attribute.allow_update}
    default = json.dumps(attribute.default)
    notes = {
        "It is required.": attribute.required,
        attribute.help: True,
        f"The default is ``{default}``.": attribute.allow_create
        and attribute.default not in (None, "", [], {}),
        "Only an admin may change it.": attribute.admin_only,
        "Drivers may set it.": attribute.set_by_drivers,
        "Responses leave it out.": not attribute.visible,
    }
    return (
        f"``{attribute.name}``",
        f"``{shape(attribute.schema, text)}``",
        ", ".join(call for call in allowed if allowed[call]),
        " ".join(note for note in notes if note and notes[note]),
    )


def section(title: str, rows: Iterable[tuple[str, ...]]) -> Iterator[str]:
    yield f"\n{title}\n{'-' * len(title)}\n\n.. list-table::\n   :header-rows: 1\n"
    for first, *others in rows:
        yield f"   * - {first}"
        yield from (f"     - {cell}".rstrip() for cell in others)


def page() -> Iterator[str]:
    kinds = gbp_lite.describe().values()
    rows = {kind.name: list(map(row, kind.attributes.values())) for kind in kinds}
    common = [one for one in rows["port"] if all(one in rows[name] for name in rows)]
    yield HEAD
    yield from section("Every kind", [COLUMNS, *common])
    for name in sorted(rows):
        own = [one for one in rows[name] if one not in common]
        yield from section(name, [COLUMNS, *own])
    owners = [(f'``"{key}"``', text) for key, text in meanings.DEVICE_OWNERS.items()]
    yield from section("A port's device_owner", [("Value", "Meaning"), *owners])


if __name__ == "__main__":
    print("\n".join(page()))
