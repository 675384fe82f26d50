"""Loads what one project's rules have been used for, and for how long that is known."""

import collections
from collections.abc import Collection, Iterable, Iterator, Set

from gbp_lite.db.store import Store
from gbp_lite.flows import lines, moves
from gbp_lite.flows.hits import Hits, Item
from gbp_lite.model import durations
from gbp_lite.model.flows import Total, seconds_since
from gbp_lite.reach import matrix
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.rules import label


def watches(store: Store, project_ids: Collection[str]) -> dict[str, list[Total]]:
    """When each L3 policy of some projects was recorded. For any other, never."""
    found = collections.defaultdict(list)
    for watch, total in lines.watches(store.transaction, project_ids).items():
        found[watch.l3_policy_id].append(total)
    return found


def changed_at(
    store: Store, policy: Policy, only: Set[str] | None = None
) -> dict[str, float]:
    """When each of a policy's parties and rules last changed, or only some of them."""
    times = {}
    for kind, resources in (
        ("policy_target_group", policy.groups),
        ("external_policy", policy.external_policies),
        ("policy_rule_set", policy.rule_sets),
        ("policy_rule", policy.rules),
        ("policy_classifier", policy.classifiers),
    ):
        ids = resources.keys() if only is None else resources.keys() & only
        for id, found in policies.by_ids(store, kind, ids, ["updated_at"]).items():
            if found["updated_at"]:
                times[id] = durations.moment(found["updated_at"], 0)
    return times


class Usage:
    """All of its reading is done once it has been made."""

    def __init__(self, store: Store, project_id: str, viewer: Viewer) -> None:
        self.project_id = project_id
        self.now = store.transaction.now
        whole = policies.of_project(store, project_id, with_all_users=True)
        owners = {group["project_id"] for group in whole.groups.values()}
        self.uses = lines.uses(store.transaction, owners)
        self.policy = viewer.for_why(whole)
        self.hits = Hits(
            self.policy, project_id, moves.with_moves(store, whole, self.uses)
        )
        self.parties = matrix.parties_of(self.policy, project_id)
        self._watches = watches(store, owners)
        children = {"parent_id": list(whole.rule_sets)}
        found = policies.find(store, "policy_rule_set", children, ["parent_id"])
        self._parents = {child["parent_id"] for child in found.values()}
        self._changed_at = changed_at(store, whole)

    def is_own(self, party_id: str) -> bool:
        """Whether a group or an external policy is the project's."""
        return bool(self.policy.party(party_id)["project_id"] == self.project_id)

    def owns(self, rule_set_id: str) -> bool:
        """Whether a rule set is the project's."""
        return bool(self.policy.rule_sets[rule_set_id]["project_id"] == self.project_id)

    def describe(self, item: Item) -> str:
        """Such as "rule 'tcp/80' of rule set 'http'"."""
        text = f"rule set {label(self.policy.rule_sets[item.rule_set_id])}"
        if item.rule_id:
            text = f"rule {label(self.policy.rules[item.rule_id])} of {text}"
        names = [self.parties[id].name for id in item.party_ids]
        if item.kind == "pair":
            return f"{text} for {' -> '.join(names)}"
        return f"{names[0]} as {item.kind} of {text}" if names else text

    def rule_set_ids(self) -> list[str]:
        """Those that the project has or uses, by name."""
        found = [
            (rule_set["name"], id)
            for id, rule_set in self.policy.rule_sets.items()
            if self.owns(id) or any(map(self.is_own, self._parties(Item(id))))
        ]
        return [id for _, id in sorted(found)]

    def _parties(self, item: Item) -> list[str]:
        consumers, providers = self.hits.users(item.rule_set_id)
        return item.party_ids or consumers + providers

    def _l3_policy_ids(self, party_ids: Iterable[str]) -> set[str]:
        groups = self.policy.groups
        return {groups[id]["l3_policy_id"] for id in party_ids if id in groups}

    def _watched(self, l3_policy_id: str, since: float) -> float:
        return seconds_since(self._watches[l3_policy_id], since)

    def watched(self, since: float) -> float:
        """For how many seconds since then any of the project's traffic was recorded."""
        ids = self._l3_policy_ids(filter(self.is_own, self.policy.groups))
        ids = ids or set(self.policy.l3_policies)
        return max((self._watched(id, since) for id in ids), default=0)

    def watched_as_it_is(self, item: Item, since: float) -> float:
        """The same for one item, counting from the last change to what it involves."""
        involved = [item.rule_set_id, *self._parties(item)]
        for clause in self.hits.clauses(item.rule_set_id):
            if item.rule_id in ("", clause.rule["id"]):
                involved += [clause.rule["id"], clause.classifier["id"]]
        since = max(since, *(self._changed_at.get(id, 0) for id in involved))
        ids = self._l3_policy_ids(self._parties(item))
        if not ids:
            return self.watched(since)
        return min(self._watched(id, since) for id in ids)

    def is_watched(self, item: Item, since: float) -> bool:
        """Whether the traffic of all its groups has been recorded at all since then."""
        ids = self._l3_policy_ids(self._parties(item))
        if not ids:
            return self.watched(since) > 0
        return all(self._watched(id, since) for id in ids)

    def has_children(self, rule_set_id: str) -> bool:
        """Then its rules approve theirs, even if nothing uses them directly."""
        return rule_set_id in self._parents

    def unused(self, rule_set_id: str, since: float) -> Iterator[Item]:
        """Those of a rule set's idle parts that the project itself could close."""
        if self.owns(rule_set_id) and not self.has_children(rule_set_id):
            found: Iterable[Item] = self.hits.unused(rule_set_id, since)
        else:
            found = self.hits.idle_users(rule_set_id, since)
        for item in found:
            is_ours = all(map(self.is_own, item.party_ids))
            if is_ours and self.is_watched(item, since):
                yield item

    def doubtful(self, since: float) -> list[str]:
        """The rule sets of which it cannot be said in full what is unused."""
        return [
            id
            for id in self.rule_set_ids()
            if self.hits.is_in_doubt(Item(id), since)
            or not self.is_watched(Item(id), since)
        ]
