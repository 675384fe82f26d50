"""Reads ``ATTRIBUTE=VALUE`` arguments, whose values are spelt as in a file."""

from collections.abc import Collection, Sequence

from gbp_lite import exceptions
from gbp_lite.core import names
from gbp_lite.db.store import Store
from gbp_lite.model import kinds, references, values
from gbp_lite.model.oslo_types import OsloType
from gbp_lite.model.schema import Access, Attribute, Kind, Resource, hint_for_key
from gbp_lite.model.text import quote
from gbp_lite.policyfile import attributes, audit_mode, idle_ranges, tree
from gbp_lite.policyfile.document import (
    Mistake,
    Mistakes,
    Name,
    Place,
    file_key,
    substitute,
)
from gbp_lite.reach import guardrails

# Lists whose entries have no commas, but may not be plain YAML, as ``::/0`` is not.
_WORDS = ("tags", "cidrs", "except", "domains", "published_ports", "deny")
_DECIDING_ENDS = (
    kinds.GUARDRAIL,
    kinds.POLICY_TARGET_GROUP,
    kinds.POLICY_TARGET,
    kinds.EXTERNAL_POLICY,
)


def read(
    store: Store, kind: Kind, project_id: str, assignments: Sequence[str]
) -> Resource:
    """The attributes to update, with ids for names. Bad input is ``HTTPBadRequest``."""

    def id_of(name: Name) -> str:
        return str(
            names.find(store, kinds.KINDS[name.kind], project_id, name.name)["id"]
        )

    declared = store.extensions.of(kind)
    known = {**attributes.keys(declared), "name": kind.attributes["name"]}
    given = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        attribute = known.get(file_key(key)) or declared.attributes.get(key)
        if not equals:
            raise exceptions.HTTPBadRequest(
                f"expected ATTRIBUTE=VALUE, not {quote(assignment)}"
            )
        if attribute is None and key in attributes.SHORT_FORMS.get(kind, ()):
            raise exceptions.HTTPBadRequest(
                f"{key} stands for other resources, so change it in the policy file"
            )
        if attribute is None:
            changeable = [
                name
                for name, candidate in known.items()
                if candidate.access & Access.UPDATE
            ]
            hint = (
                hint_for_key(key, changeable) or f"; there are: {', '.join(changeable)}"
            )
            raise exceptions.HTTPBadRequest(
                f"{kind.label}: unknown attribute {quote(key)}{hint}"
            )
        try:
            value = (
                attributes.read(attribute, _node(attribute, key, text))
                if attribute.access & Access.UPDATE
                else text
            )
        except ValueError as error:
            raise exceptions.HTTPBadRequest(f"{key}: {error}") from None
        given[attribute.name] = substitute(value, id_of)
    return given


def warnings(
    store: Store, kind: Kind, project_id: str, id: str, given: Collection[str]
) -> list[str]:
    """The ranges, guardrail ends and rules that a change to it may have left idle."""
    found = _idle_ranges(store, kind, project_id, id, given)
    if kind is kinds.POLICY_TARGET_GROUP:
        audited = audit_mode.groups(store, project_id)
        if any(group["id"] == id for group in audited):
            found.append(audit_mode.warning(audited))
    if kind in _DECIDING_ENDS:
        for end in guardrails.idle_ends(store, project_id):
            problem = end.reason or f"{quote(end.text)} matches nothing"
            found.append(f"{kinds.GUARDRAIL.describe(end.guardrail)}: {problem}")
    return found


def _idle_ranges(
    store: Store, kind: Kind, project_id: str, id: str, given: Collection[str]
) -> list[str]:
    if kind is kinds.EXTERNAL_POLICY:
        filters = {"id": [id]}
    elif kind is kinds.EXTERNAL_SEGMENT:
        filters = {"project_id": [project_id], "external_segments": [id]}
    else:
        return []
    externals = {row["id"]: row for row in store.list("external_policy", filters)}
    found = list(idle_ranges.problems(store, project_id, externals))
    if id in externals:
        found += [(id, text) for text in idle_ranges.unbounded(externals[id], given)]
    return [
        kinds.EXTERNAL_POLICY.describe(externals[external_id]) + problem
        for external_id, problem in found
    ]


def _node(attribute: Attribute, key: str, text: str) -> tree.Node:
    declared, place = attribute.type, Place(key, 0)
    is_nested = isinstance(declared, references.Many | values.ListOf | values.CommaList)
    if isinstance(declared, OsloType):
        # Without brackets, the type itself splits the text.
        is_nested = not declared.is_scalar and text.startswith(("[", "{"))
    if not is_nested:
        return tree.Node(text, place, is_plain=not text)
    if attribute.name in _WORDS and not text.startswith("["):
        words = filter(None, map(str.strip, text.split(",")))
        return tree.Node([tree.Node(word, place) for word in words], place)
    mistakes: list[Mistake] = []
    try:
        nodes = tree.parse(
            key, text if text.startswith(("[", "{")) else f"[{text}]", mistakes
        )
    except Mistakes as error:
        mistakes = error.mistakes
    if mistakes:
        raise ValueError(mistakes[0].message)
    return nodes[0]
