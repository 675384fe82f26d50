"""How often each part of the rule sets has been used, and which parts never. Pure.

Hits are worked out from recorded traffic and today's rules. So a rule that has been
renamed or learned keeps them, and traffic that two rules allow counts for both.
"""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gbp_lite.flows.permits import Permits, Way
from gbp_lite.flows.uses import Use
from gbp_lite.model import traffic
from gbp_lite.model.flows import Total
from gbp_lite.reach import names
from gbp_lite.topology import Grant, rules
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.topology import assemble


class Item(NamedTuple):
    """A rule set, narrowed to one rule, one consumer and one provider, if given."""

    rule_set_id: str
    rule_id: str = ""
    consumer_id: str = ""
    provider_id: str = ""

    @property
    def kind(self) -> str:
        """What it is called in an answer."""
        if self.consumer_id and self.provider_id:
            return "pair"
        if self.consumer_id or self.provider_id:
            return "consumer" if self.consumer_id else "provider"
        return "rule" if self.rule_id else "rule_set"

    @property
    def party_ids(self) -> list[str]:
        """Its consumer and its provider, as far as it is narrowed to them."""
        return [id for id in (self.consumer_id, self.provider_id) if id]

    def wholes(self) -> Iterator["Item"]:
        """Itself, and all that it is a part of."""
        for parts in itertools.product(
            {self.rule_id, ""}, {self.consumer_id, ""}, {self.provider_id, ""}
        ):
            yield Item(self.rule_set_id, *parts)


class Hits:
    """Only traffic counts that the project's own rule sets or parties have a part in.

    :param policy: has all the users of the project's rule sets.
    """

    def __init__(
        self, policy: Policy, project_id: str, uses: Mapping[Use, Total]
    ) -> None:
        self.policy = policy
        resources = policy.groups | policy.external_policies | policy.rule_sets
        self._own = {
            id for id in resources if resources[id]["project_id"] == project_id
        }
        self.clauses = functools.cache(self._in_force)
        #: By rule set, each item that has been used.
        self.totals: dict[str, dict[Item, Total]] = collections.defaultdict(dict)
        # When there was last a vague use, which may have been of the item.
        self._doubts: dict[Item, float] = {}
        self._grants: dict[str, list[Grant]] = collections.defaultdict(list)
        self._users: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
        for id, party in (policy.groups | policy.external_policies).items():
            for side in (CONSUMED, PROVIDED):
                for rule_set_id in party[side]:
                    self._users[rule_set_id, side].append(id)
        self.permits = {}
        for id, topology in assemble(policy).items():
            self.permits[id] = Permits(topology)
            named = map(names.as_grant, topology.domain_grants)
            for grant in (*topology.grants, *named):
                self._grants[str(grant.rule_set_id)].append(grant)
        for use, total in uses.items():
            if use.l3_policy_id in self.permits:
                self._count(use, total)

    def _in_force(self, rule_set_id: str) -> list[rules.Clause]:
        found = rules.clauses(self.policy, rule_set_id)
        return [clause for clause in found if not clause.fault]

    def _count(self, use: Use, total: Total) -> None:
        ways = self.permits[use.l3_policy_id].ways(use)
        cells = (cell for way in ways for cell in self._cells(way, use))
        for item in {whole for cell in cells for whole in cell.wholes()}:
            if use.traffic:
                found = self.totals[item.rule_set_id]
                found[item] = total + found.get(item)
            elif use.is_needed:
                self._doubts[item] = max(total.last_at, self._doubts.get(item, 0))

    def _cells(self, way: Way, use: Use) -> Iterator[Item]:
        grant, pair = way.grant, (way.source_id, way.destination_id)
        if grant.rule_set_id is None or self._needs_no_rule(*pair):
            return
        if self._own.isdisjoint([grant.rule_set_id, *pair]):
            return
        consumer, provider = reversed(pair) if grant.from_providers else pair
        for clause in self.clauses(grant.rule_set_id):
            matches = not use.traffic or traffic.overlap(clause.traffic, use.traffic)
            if matches and clause.runs(to_provider=not grant.from_providers):
                yield Item(grant.rule_set_id, clause.rule["id"], consumer, provider)

    def _needs_no_rule(self, party_id: str, other_id: str) -> bool:
        return party_id == other_id and self.policy.groups[party_id]["intra_ptg_allow"]

    def total(self, item: Item) -> Total | None:
        """None if it has never been used."""
        return self.totals[item.rule_set_id].get(item)

    def is_in_doubt(self, item: Item, since: float) -> bool:
        """Whether traffic that was not recorded in full may have used it since then."""
        return self._doubts.get(item, -1) >= since

    def is_idle(self, item: Item, since: float) -> bool:
        """Whether nothing is known to have used it since then, or may have."""
        total = self.total(item)
        is_used = total is not None and total.last_at >= since
        return not (is_used or self.is_in_doubt(item, since))

    def users(self, rule_set_id: str) -> tuple[list[str], list[str]]:
        """Its consumers and its providers."""
        return self._users[rule_set_id, CONSUMED], self._users[rule_set_id, PROVIDED]

    def pairs(
        self, rule_set_id: str, leaving_out: Iterable[Item] = ()
    ) -> Iterator[Item]:
        """Those that a rule set joins, but for some consumers and providers."""
        left_out = set(leaving_out)
        seen = set()
        for grant in self._grants[rule_set_id]:
            sides = [grant.sources, grant.destinations]
            consumers, providers = reversed(sides) if grant.from_providers else sides
            for consumer, provider in itertools.product(
                _without(consumers, {item.consumer_id for item in left_out}),
                _without(providers, {item.provider_id for item in left_out}),
            ):
                pair = Item(rule_set_id, "", consumer, provider)
                if pair not in seen and not self._needs_no_rule(consumer, provider):
                    seen.add(pair)
                    yield pair

    def idle_users(self, rule_set_id: str, since: float) -> list[Item]:
        """The consumers and providers that have not used a rule set."""
        consumers, providers = self.users(rule_set_id)
        items = [Item(rule_set_id, consumer_id=id) for id in consumers]
        items += [Item(rule_set_id, provider_id=id) for id in providers]
        return [item for item in items if self.is_idle(item, since)]

    def unused(self, rule_set_id: str, since: float) -> Iterator[Item]:
        """The largest idle parts of a rule set. Pairs come last, and may be many."""
        if self.is_idle(Item(rule_set_id), since):
            yield Item(rule_set_id)
            return
        rule_ids = []
        for clause in self.clauses(rule_set_id):
            rule = Item(rule_set_id, clause.rule["id"])
            if self.is_idle(rule, since):
                yield rule
            else:
                rule_ids.append(rule.rule_id)
        users = self.idle_users(rule_set_id, since)
        yield from users
        for pair in self.pairs(rule_set_id, leaving_out=users):
            parts = [pair._replace(rule_id=id) for id in rule_ids]
            if self.is_idle(pair, since):
                yield pair
            else:
                yield from (part for part in parts if self.is_idle(part, since))


def _without(ids: Sequence[str], others: set[str]) -> list[str]:
    return [id for id in ids if id not in others]
