"""The part of the stored policy that a question about traffic involves."""

import dataclasses
from collections.abc import Collection, Iterable

from gbp_lite.model.schema import Filters, Lookup, Resource

PROVIDED, CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"

_NAMED = ("id", "name", "project_id")
_FIELDS = {
    "policy_target_group": (*_NAMED, "l2_policy_id", PROVIDED, CONSUMED),
    "external_policy": (*_NAMED, "external_segments", PROVIDED, CONSUMED),
    "l2_policy": ("id", "l3_policy_id"),
    "l3_policy": (*_NAMED, "ip_pool", "external_segments"),
    "external_segment": (
        *_NAMED,
        "cidr",
        "external_routes",
        "port_address_translation",
    ),
    "policy_rule_set": (*_NAMED, "policy_rules", "parent_id"),
    "policy_rule": (*_NAMED, "enabled", "policy_classifier_id", "policy_actions"),
    "policy_classifier": (*_NAMED, "protocol", "port_range", "direction"),
    "policy_action": ("id", "action_type"),
}

ById = dict[str, Resource]


@dataclasses.dataclass
class Policy:
    """Resources by id. Each group also has its ``l3_policy_id``."""

    groups: ById
    external_policies: ById
    l3_policies: ById
    segments: ById
    rule_sets: ById
    rules: ById
    classifiers: ById
    actions: ById

    def party(self, id: str) -> Resource:
        return self.groups.get(id) or self.external_policies[id]


def _find(lookup: Lookup, kind: str, filters: Filters) -> ById:
    if not all(filters.values()):
        return {}
    return {one["id"]: one for one in lookup.list(kind, filters, _FIELDS[kind])}


def _by_ids(lookup: Lookup, kind: str, ids: Iterable[str | None]) -> ById:
    return _find(lookup, kind, {"id": sorted({id for id in ids if id})})


def _referred(holders: Iterable[Resource], *attributes: str) -> list[str]:
    return [id for holder in holders for name in attributes for id in holder[name]]


def load(
    lookup: Lookup,
    groups: Filters,
    *,
    external_policies: Filters | None = None,
    l3_policy_ids: Collection[str] = (),
    rule_set_ids: Collection[str] = (),
    with_outside: bool = True,
) -> Policy:
    """The groups that match, and all that decides their traffic.

    That includes every external policy on their segments, whoever owns it.
    """
    found = _find(lookup, "policy_target_group", groups)
    l2_policies = _by_ids(
        lookup, "l2_policy", (one["l2_policy_id"] for one in found.values())
    )
    for group in found.values():
        group["l3_policy_id"] = l2_policies.get(group["l2_policy_id"], {}).get(
            "l3_policy_id"
        )
    l3_policies = _by_ids(
        lookup,
        "l3_policy",
        [*l3_policy_ids, *(one["l3_policy_id"] for one in found.values())],
    )
    segment_ids = (
        _referred(l3_policies.values(), "external_segments") if with_outside else []
    )
    outsiders = _find(
        lookup, "external_policy", {"external_segments": sorted(set(segment_ids))}
    )
    if external_policies is not None:
        outsiders |= _find(lookup, "external_policy", external_policies)
    used = _referred([*found.values(), *outsiders.values()], PROVIDED, CONSUMED)
    rule_sets = _by_ids(lookup, "policy_rule_set", [*used, *rule_set_ids])
    parents = {one["parent_id"] for one in rule_sets.values()} - rule_sets.keys()
    rule_sets |= _by_ids(lookup, "policy_rule_set", parents)
    rules = _by_ids(
        lookup, "policy_rule", _referred(rule_sets.values(), "policy_rules")
    )
    return Policy(
        found,
        outsiders,
        l3_policies,
        _by_ids(lookup, "external_segment", segment_ids),
        rule_sets,
        rules,
        _by_ids(
            lookup,
            "policy_classifier",
            (one["policy_classifier_id"] for one in rules.values()),
        ),
        _by_ids(lookup, "policy_action", _referred(rules.values(), "policy_actions")),
    )


def of_project(lookup: Lookup, project_id: str) -> Policy:
    """A project's groups, and the other groups that its external policies meet."""
    own = {"project_id": [project_id]}
    ids = [one["id"] for one in lookup.list("policy_target_group", own, ["id"])]
    used = _referred(_find(lookup, "external_policy", own).values(), PROVIDED, CONSUMED)
    shared = [
        one["id"]
        for one in lookup.list(
            "policy_rule_set", {"id": used, "shared": [True]}, ["id"]
        )
    ]
    for side in (PROVIDED, CONSUMED) if shared else ():
        ids += [
            one["id"]
            for one in lookup.list("policy_target_group", {side: shared}, ["id"])
        ]
    rule_set_ids = [one["id"] for one in lookup.list("policy_rule_set", own, ["id"])]
    return load(
        lookup,
        {"id": sorted(set(ids))},
        external_policies=own,
        rule_set_ids=rule_set_ids,
    )
