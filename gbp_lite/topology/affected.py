"""Which L3 policies a set of changes can have altered."""

import collections
from collections.abc import Iterable

from gbp_lite.model import subnets
from gbp_lite.model.schema import Lookup, Resource

# How a change travels, in order: from one kind to those resources of another
# whose attribute names it.
_TO_RULE_SETS = (
    ("policy_action", "policy_rule", "policy_actions"),
    ("policy_classifier", "policy_rule", "policy_classifier_id"),
    ("policy_rule", "policy_rule_set", "policy_rules"),
    ("policy_rule_set", "policy_rule_set", "parent_id"),
)
_TO_L3_POLICIES = (
    *_TO_RULE_SETS,
    ("policy_rule_set", "policy_target_group", "provided_policy_rule_sets"),
    ("policy_rule_set", "policy_target_group", "consumed_policy_rule_sets"),
    ("policy_rule_set", "external_policy", "provided_policy_rule_sets"),
    ("policy_rule_set", "external_policy", "consumed_policy_rule_sets"),
    ("subnet", "external_segment", "subnet_id"),
    ("external_policy", "external_segment", "external_policies"),
    ("external_segment", "l3_policy", "external_segments"),
    ("policy_target_group", "l2_policy", "policy_target_groups"),
    ("network", "l2_policy", "network_id"),
    ("l2_policy", "l3_policy", "l2_policies"),
    ("router", "l3_policy", "routers"),
)
# Links that may be gone by now, and so are read from the change itself.
_REMEMBERED = {
    "subnet": ("network_id", "network"),
    "port": ("network_id", "network"),
    "floatingip": ("router_id", "router"),
    "l2_policy": ("l3_policy_id", "l3_policy"),
    "policy_rule_set": ("child_policy_rule_sets", "policy_rule_set"),
    "policy_target_group": ("l2_policy_id", "l2_policy"),
    "policy_target": ("policy_target_group_id", "policy_target_group"),
    "external_policy": ("external_segments", "external_segment"),
}


class Affected:
    """Collects changes, and then names the L3 policies that they bear on."""

    def __init__(self) -> None:
        self._changed: dict[str, set[str]] = collections.defaultdict(set)

    def add(self, kind: str, *states: Resource | None) -> None:
        """``states`` are one resource's, before and after a change."""
        for state in filter(None, states):
            self._changed[kind].add(state["id"])
            if kind == "port" and state["device_owner"] in subnets.ROUTER_PORTS:
                self._changed["router"].add(state["device_id"])
            if kind in _REMEMBERED:
                attribute, other = _REMEMBERED[kind]
                value = state[attribute]
                self._changed[other].update(
                    [value] if isinstance(value, str) else value or ()
                )

    def l3_policy_ids(self, lookup: Lookup) -> set[str]:
        """Deleted ones are among them."""
        self._follow(lookup, _TO_L3_POLICIES)
        return self._changed["l3_policy"]

    def rule_set_ids(self, lookup: Lookup) -> set[str]:
        """Those that may open other traffic than before, and deleted ones."""
        self._follow(lookup, _TO_RULE_SETS)
        return self._changed["policy_rule_set"]

    def _follow(self, lookup: Lookup, ways: Iterable[tuple[str, str, str]]) -> None:
        for kind, user, attribute in ways:
            if self._changed[kind]:
                found = lookup.list(
                    user, {attribute: list(self._changed[kind])}, ["id"]
                )
                self._changed[user].update(resource["id"] for resource in found)
