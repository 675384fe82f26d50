"""A JSON Schema of the file format, for editors."""

from gbp_lite.model import kinds, references, values
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.oslo_types import OsloType
from gbp_lite.model.schema import Attribute, Kind
from gbp_lite.model.values import Schema
from gbp_lite.policyfile import attributes
from gbp_lite.policyfile.document import VERSION

# An editor sees 80, 010 and no as numbers and booleans. We read them as text.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_PARTIES = "Groups or external policies by name, or groups by a pattern or tag:NAME."
_DESCRIPTIONS = {
    "allow": "Such as tcp/80, udp/5000-5010, icmp or any.",
    "provided_by": _PARTIES,
    "consumed_by": _PARTIES,
    "targets": "The names of the targets in this group.",
}


def _any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _listed(item: Schema) -> Schema:
    return _any_of({"type": ["array", "null"], "items": item}, item)


def _object(properties: dict[str, Schema], **more: object) -> Schema:
    return {
        "type": ["object", "null"],
        "additionalProperties": False,
        "properties": properties,
        **more,
    }


def _value(attribute: Attribute) -> Schema:
    declared = attribute.type
    if isinstance(declared, OsloType):
        return _of_extension(attribute)
    if attribute.name == "fixed_ips":
        return _listed(_any_of(_TEXT, _object({"subnet": _TEXT, "ip_address": _TEXT})))
    if isinstance(declared, references.SegmentAddresses):
        return _any_of(
            _listed(_TEXT), {"type": "object", "additionalProperties": _listed(_TEXT)}
        )
    is_list_of_text = isinstance(
        declared, references.Many | values.Tags | values.CommaList
    )
    if is_list_of_text or declared is values.CIDRS:
        return _listed(_TEXT)
    if isinstance(declared, values.ListOf):
        return _listed(declared.item.schema)
    is_text = (
        isinstance(declared, references.One | values.Text)
        and "enum" not in declared.schema
    )
    schema = _TEXT if is_text else declared.schema
    return values.nullable(schema) if attribute.may_be_null else schema


def _of_extension(attribute: Attribute) -> Schema:
    # An empty value stands for the default.
    schema = values.nullable(_lenient(attribute.type.schema))
    return schema | {"description": attribute.help, "default": attribute.default}


def _lenient(schema: Schema) -> Schema:
    """With all the ways in which a file may spell it."""
    if "items" in schema:
        return _listed(_lenient(schema["items"]))
    if "additionalProperties" in schema:
        return schema | {
            "additionalProperties": _lenient(schema["additionalProperties"])
        }
    return (
        schema | _TEXT
        if schema["type"] == "string" and "enum" not in schema
        else schema
    )


def _collection(kind: Kind, extensions: Extensions) -> Schema:
    keys = attributes.keys(extensions.of(kind))
    properties = {key: _value(attribute) for key, attribute in keys.items()}
    for key in attributes.SHORT_FORMS.get(kind, ()):
        properties[key] = _listed(_TEXT) | {"description": _DESCRIPTIONS[key]}
    required = [key for key, attribute in keys.items() if attribute.required]
    return {
        "description": f"Each {kind.label}, by name.",
        "type": ["object", "null"],
        "additionalProperties": _object(properties, required=required),
    }


def json_schema(extensions: Extensions | None = None) -> Schema:
    """The draft-07 schema, derived from the attributes of every kind."""
    extensions = extensions or Extensions()
    expectation = _object(
        {"from": _TEXT, "to": _TEXT, "allow": _listed(_TEXT), "deny": _listed(_TEXT)},
        required=["from", "to"],
        anyOf=[{"required": ["allow"]}, {"required": ["deny"]}],
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "gbp_lite policy file",
        **_object(
            {
                "version": {"const": VERSION},
                "project": _TEXT,
                "expect": _listed(expectation),
                **{
                    kind.plural: _collection(kind, extensions)
                    for kind in kinds.KINDS.values()
                },
            }
        ),
    }
