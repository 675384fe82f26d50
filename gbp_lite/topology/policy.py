"""Loads the part of the stored policy that decides some groups' traffic."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence

from gbp_lite.model.schema import Filters, Lookup, Resource

PROVIDED, CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"

_OWNED = ("id", "name", "project_id", "shared")
_FIELDS = {
    "policy_target_group": (
        *_OWNED,
        "l2_policy_id",
        "tags",
        "intra_ptg_allow",
        "enforcement",
        PROVIDED,
        CONSUMED,
    ),
    "external_policy": (
        *_OWNED,
        "external_segments",
        "cidrs",
        "except",
        "domains",
        PROVIDED,
        CONSUMED,
    ),
    "l2_policy": (*_OWNED, "l3_policy_id", "network_id"),
    "l3_policy": (*_OWNED, "ip_pool", "external_segments"),
    "external_segment": (
        *_OWNED,
        "cidr",
        "subnet_id",
        "external_routes",
        "port_address_translation",
    ),
    "policy_rule_set": (*_OWNED, "policy_rules", "parent_id"),
    "policy_rule": (*_OWNED, "enabled", "policy_classifier_id", "policy_actions"),
    "policy_classifier": (*_OWNED, "protocol", "port_range", "direction"),
    "policy_action": (*_OWNED, "action_type"),
}

ById = dict[str, Resource]


@dataclasses.dataclass(frozen=True)
class Policy:
    """Resources by id. Each group also has its ``l3_policy_id``, or None."""

    groups: ById
    external_policies: ById
    l2_policies: ById
    l3_policies: ById
    segments: ById
    rule_sets: ById
    rules: ById
    classifiers: ById
    actions: ById

    def party(self, id: str) -> Resource:
        """The group or external policy with this id."""
        return self.groups.get(id) or self.external_policies[id]


def find(
    lookup: Lookup, kind: str, filters: Filters, fields: Sequence[str] | None = None
) -> ById:
    """The matching resources by id. A filter without values costs no query."""
    if not all(filters.values()):
        return {}
    found = lookup.list(kind, filters, ("id", *fields) if fields else _FIELDS[kind])
    return {resource["id"]: resource for resource in found}


def by_ids(
    lookup: Lookup,
    kind: str,
    ids: Iterable[str | None],
    fields: Sequence[str] | None = None,
) -> ById:
    """Those of these resources that exist."""
    return find(lookup, kind, {"id": sorted({id for id in ids if id})}, fields)


def referred(holders: ById, *attributes: str) -> list[str]:
    """The ids that these resources list under any of the attributes."""
    return sorted(
        {
            id
            for holder in holders.values()
            for name in attributes
            for id in holder[name]
        }
    )


def _values(resources: ById, attribute: str) -> list[str | None]:
    return [resource[attribute] for resource in resources.values()]


def of_l3_policy(lookup: Lookup, l3_policy_id: str) -> Policy:
    """All that is in one L3 policy, even its L2 policies without groups."""
    l2_policies = find(lookup, "l2_policy", {"l3_policy_id": [l3_policy_id]})
    groups = find(lookup, "policy_target_group", {"l2_policy_id": list(l2_policies)})
    l3_policies = by_ids(lookup, "l3_policy", [l3_policy_id])
    return _complete(lookup, groups, l2_policies, l3_policies)


def of_users(
    lookup: Lookup, l3_policy_id: str, rule_set_ids: Collection[str]
) -> Policy:
    """An L3 policy with only the groups that provide or consume these rule sets."""
    here = list(find(lookup, "l2_policy", {"l3_policy_id": [l3_policy_id]}, ["id"]))
    groups: ById = {}
    for side in (PROVIDED, CONSUMED):
        users = {"l2_policy_id": here, side: sorted(rule_set_ids)}
        groups |= find(lookup, "policy_target_group", users)
    l2_policies = by_ids(lookup, "l2_policy", _values(groups, "l2_policy_id"))
    l3_policies = by_ids(lookup, "l3_policy", [l3_policy_id])
    return _complete(lookup, groups, l2_policies, l3_policies)


def of_rule_sets(lookup: Lookup, ids: Collection[str]) -> Policy:
    """Rule sets alone, with their parents and rules."""
    return _complete(lookup, {}, {}, {}, rule_set_ids=ids)


def of_groups(
    lookup: Lookup,
    groups: Filters,
    *,
    external_policies: ById | None = None,
    rule_set_ids: Collection[str] = (),
    with_outside: bool = True,
) -> Policy:
    """The groups that match, and all that decides their traffic.

    :param external_policies: some to include, even if no group meets them.
    :param with_outside: include every external policy on the groups' segments,
        whoever owns it.
    """
    found = find(lookup, "policy_target_group", groups)
    l2_policies = by_ids(lookup, "l2_policy", _values(found, "l2_policy_id"))
    l3_policies = by_ids(lookup, "l3_policy", _values(l2_policies, "l3_policy_id"))
    return _complete(
        lookup,
        found,
        l2_policies,
        l3_policies,
        external_policies=external_policies,
        rule_set_ids=rule_set_ids,
        with_outside=with_outside,
    )


def of_project(
    lookup: Lookup, project_id: str, *, with_all_users: bool = False
) -> Policy:
    """A project's groups, and the other groups that its external policies may meet.

    :param with_all_users: include the other groups that use its rule sets.
    """
    own = {"project_id": [project_id]}
    group_ids = set(find(lookup, "policy_target_group", own, ["id"]))
    external_policies = find(lookup, "external_policy", own)
    used = {"id": referred(external_policies, PROVIDED, CONSUMED), "shared": [True]}
    shared = list(find(lookup, "policy_rule_set", used, ["id"]))
    rule_set_ids = list(find(lookup, "policy_rule_set", own, ["id"]))
    if with_all_users:
        shared += rule_set_ids
    for side in (PROVIDED, CONSUMED):
        group_ids.update(find(lookup, "policy_target_group", {side: shared}, ["id"]))
    if external_policies:
        # Another's external policy that overlaps ours may open these to ours.
        group_ids.update(
            find(lookup, "policy_target_group", {"shared": [True]}, ["id"])
        )
    return of_groups(
        lookup,
        {"id": sorted(group_ids)},
        external_policies=external_policies,
        rule_set_ids=rule_set_ids,
    )


def _complete(
    lookup: Lookup,
    groups: ById,
    l2_policies: ById,
    l3_policies: ById,
    *,
    external_policies: ById | None = None,
    rule_set_ids: Collection[str] = (),
    with_outside: bool = True,
) -> Policy:
    for group in groups.values():
        l2_policy = l2_policies.get(group["l2_policy_id"], {})
        group["l3_policy_id"] = l2_policy.get("l3_policy_id")
    segment_ids = referred(l3_policies, "external_segments") if with_outside else []
    outsiders = find(lookup, "external_policy", {"external_segments": segment_ids})
    outsiders |= external_policies or {}
    used = referred(groups | outsiders, PROVIDED, CONSUMED)
    rule_sets = by_ids(lookup, "policy_rule_set", [*used, *rule_set_ids])
    parents = set(_values(rule_sets, "parent_id")) - rule_sets.keys()
    rule_sets |= by_ids(lookup, "policy_rule_set", parents)
    rules = by_ids(lookup, "policy_rule", referred(rule_sets, "policy_rules"))
    classifier_ids = _values(rules, "policy_classifier_id")
    return Policy(
        groups=groups,
        external_policies=outsiders,
        l2_policies=l2_policies,
        l3_policies=l3_policies,
        segments=by_ids(lookup, "external_segment", segment_ids),
        rule_sets=rule_sets,
        rules=rules,
        classifiers=by_ids(lookup, "policy_classifier", classifier_ids),
        actions=by_ids(lookup, "policy_action", referred(rules, "policy_actions")),
    )
