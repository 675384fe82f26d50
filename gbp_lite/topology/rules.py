"""What each rule of a rule set opens, once the hierarchy is applied. Pure."""

import dataclasses
from typing import NamedTuple

from gbp_lite.model import traffic
from gbp_lite.model.schema import Resource
from gbp_lite.topology.policy import Policy

DISABLED, NO_ALLOW, SILENCED = "disabled", "no allow action", "silenced"


@dataclasses.dataclass(frozen=True)
class Clause:
    """One rule in one rule set. ``fault`` says why it opens nothing, if so."""

    rule_set: Resource
    rule: Resource
    classifier: Resource
    traffic: traffic.Traffic
    fault: str | None

    def runs(self, *, to_provider: bool) -> bool:
        """Whether its direction lets a connection be opened that way."""
        return self.classifier["direction"] in ("bi", "in" if to_provider else "out")

    def __str__(self) -> str:
        return f"rule {label(self.rule)} of rule set {label(self.rule_set)}"


class Opened(NamedTuple):
    """What a rule set lets consumers open to providers, and the reverse."""

    to_provider: tuple[traffic.Traffic, ...]
    to_consumer: tuple[traffic.Traffic, ...]


def label(resource: Resource) -> str:
    """Its name in quotes, or its id if it has none."""
    return repr(resource["name"] or resource["id"])


def _fault(policy: Policy, rule: Resource) -> str | None:
    if not rule["enabled"]:
        return DISABLED
    if all(
        policy.actions[id]["action_type"] != "allow" for id in rule["policy_actions"]
    ):
        return NO_ALLOW
    return None


def clauses(policy: Policy, rule_set_id: str) -> list[Clause]:
    """Each rule of a rule set, whether or not it opens anything."""
    rule_set = policy.rule_sets[rule_set_id]
    approved = None
    if rule_set["parent_id"]:
        # A rule that opens nothing approves nothing.
        theirs = map(
            policy.rules.__getitem__,
            policy.rule_sets[rule_set["parent_id"]]["policy_rules"],
        )
        approved = {
            rule["policy_classifier_id"] for rule in theirs if not _fault(policy, rule)
        }
    found = []
    for rule in map(policy.rules.__getitem__, rule_set["policy_rules"]):
        classifier = policy.classifiers[rule["policy_classifier_id"]]
        silenced = approved is not None and classifier["id"] not in approved
        fault = _fault(policy, rule) or (SILENCED if silenced else None)
        found.append(
            Clause(rule_set, rule, classifier, traffic.of_classifier(classifier), fault)
        )
    return found


def opened(policy: Policy, rule_set_id: str) -> Opened:
    """The traffic of a rule set's rules that are in force."""
    in_force = [clause for clause in clauses(policy, rule_set_id) if not clause.fault]
    inward = [clause.traffic for clause in in_force if clause.runs(to_provider=True)]
    outward = [clause.traffic for clause in in_force if clause.runs(to_provider=False)]
    return Opened(tuple(traffic.simplify(inward)), tuple(traffic.simplify(outward)))
