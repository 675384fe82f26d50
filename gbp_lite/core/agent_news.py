"""Turns the change log into the least that the Linux agent must load again."""

import dataclasses
from collections.abc import Collection, Container, Iterable, Mapping
from typing import NamedTuple

from gbp_lite.db import agents, changelog
from gbp_lite.db.store import Store
from gbp_lite.model.schema import STAMPS
from gbp_lite.model.subnets import ROUTER_PORTS
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import FloatingAddress, Target, Topology, rules, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.affected import Affected
from gbp_lite.topology.topology import assemble

# Past this many changes, loading everything is quicker than reading them.
_MOST_CHANGES = 2000
_IDLE_ATTRIBUTES = {"description", "tags", "status", "status_details", *STAMPS}
_OF_RULE_SETS = {"policy_action", "policy_classifier", "policy_rule", "policy_rule_set"}


class RuleSet(NamedTuple):
    """What a rule set opens. A change to this alone leaves a topology's shape."""

    name: str
    to_provider: tuple[Traffic, ...]
    #: None if no rule runs that way, not even a disabled one.
    to_consumer: tuple[Traffic, ...] | None


@dataclasses.dataclass
class News:
    """The present state of whatever has changed, as of one moment."""

    position: int
    #: What the database holds of the agent's last report, and who wants the next.
    report: agents.Report | None
    #: Differs from earlier news once a SQLite file has been replaced.
    file: object = None
    #: Whether this is all that there is, so that what it leaves out is gone.
    is_whole: bool = False
    #: By L3 policy. That of a deleted one is empty.
    topologies: dict[str, Topology] = dataclasses.field(default_factory=dict)
    #: The changed ones, and all those that ``topologies`` use.
    rule_sets: dict[str, RuleSet] = dataclasses.field(default_factory=dict)
    #: By port. None if the port has no target, or is gone.
    targets: dict[str, Target | None] = dataclasses.field(default_factory=dict)
    #: The ports whose floating addresses have changed.
    refloated: set[str] = dataclasses.field(default_factory=set)
    #: The floating addresses of those ports, by router and external network.
    floating: Mapping[tuple[str, str], list[FloatingAddress]] = dataclasses.field(
        default_factory=dict
    )


class _Touched:
    """Sorts changes by how much each obliges the agent to load."""

    def __init__(self, changes: Iterable[changelog.Change]) -> None:
        self.shapes, self.rules = Affected(), Affected()
        self.port_ids: set[str] = set()
        self.refloated: set[str] = set()
        self.subnet_ids: set[str] = set()
        for change in changes:
            if not _is_idle(change):
                self._add(change)

    def _add(self, change: changelog.Change) -> None:
        kind = change.kind
        for state in filter(None, (change.current, change.original)):
            if kind in _OF_RULE_SETS:
                self.rules.add(kind, state)
            elif kind == "policy_target":
                self.port_ids.update(filter(None, [state["port_id"]]))
            elif kind == "floatingip":
                self.refloated.update(filter(None, [state["port_id"]]))
            elif kind == "port" and state["device_owner"] not in ROUTER_PORTS:
                self.port_ids.add(state["id"])
            else:
                self.shapes.add(kind, state)
        if kind == "subnet" and change.operation == "update":
            self.subnet_ids.add(change.resource_id)


def _is_idle(change: changelog.Change) -> bool:
    """Whether it is an update of nothing that bears on a host."""
    original = change.original
    if change.operation != "update" or original is None:
        return False
    altered = {key for key, new in change.current.items() if original.get(key) != new}
    return altered <= _IDLE_ATTRIBUTES


def read(
    store: Store, position: int | None, known: Mapping[str, Container[str]]
) -> News:
    """See ``AgentService.news``."""
    transaction = store.transaction
    news = News(
        transaction.last_change, agents.latest(transaction), transaction.identity
    )
    oldest = max(transaction.trimmed_to, news.position - _MOST_CHANGES)
    if position is None or not oldest <= position <= news.position:
        news.is_whole = True
        for l3_policy in store.list("l3_policy", {}, ["id"]):
            _load_topology(store, news, l3_policy["id"], ())
        return news

    touched = _Touched(changelog.read(transaction, position, _MOST_CHANGES))
    for id in touched.shapes.l3_policy_ids(store):
        _load_topology(store, news, id, known.get(id, ()))
    rule_set_ids = touched.rules.rule_set_ids(store)
    news.rule_sets |= _rule_sets(policies.of_rule_sets(store, rule_set_ids))
    on_subnets = {"fixed_ips": list(touched.subnet_ids)}
    port_ids = touched.port_ids.union(policies.find(store, "port", on_subnets, ["id"]))
    news.targets = dict.fromkeys(port_ids) | news.targets
    _load_targets(store, news, "port_id", port_ids)
    news.refloated = touched.refloated
    news.floating = wiring.floating_addresses(store, {"port_id": list(news.refloated)})
    return news


def _load_topology(store: Store, news: News, id: str, known: Container[str]) -> None:
    policy = policies.of_l3_policy(store, id)
    assembled = assemble(policy, wiring.load(store, policy))
    news.topologies[id] = assembled.get(id, Topology(id))
    news.rule_sets |= _rule_sets(policy)
    new_groups = [group_id for group_id in policy.groups if group_id not in known]
    _load_targets(store, news, "policy_target_group_id", new_groups)


def _load_targets(store: Store, news: News, key: str, ids: Collection[str]) -> None:
    for target in wiring.targets(store, {key: list(ids)}):
        news.targets[target.port_id] = target


def _rule_sets(policy: policies.Policy) -> dict[str, RuleSet]:
    found = {}
    for id, rule_set in policy.rule_sets.items():
        opened, clauses = rules.opened(policy, id), rules.clauses(policy, id)
        runs_back = any(clause.runs(to_provider=False) for clause in clauses)
        to_consumer = opened.to_consumer if runs_back else None
        found[id] = RuleSet(rule_set["name"] or id, opened.to_provider, to_consumer)
    return found
