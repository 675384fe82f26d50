"""The allowed traffic, from which every answer and every backend derives."""

import collections
import dataclasses
import itertools
from collections.abc import Collection

from gbp_lite.model import addresses, traffic
from gbp_lite.model.schema import Lookup
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import outside, rules
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy


@dataclasses.dataclass(frozen=True)
class Flow:
    """``source`` may open ``traffic`` to ``destination``, and get replies.

    Each end is the id of a group or of an external policy.
    """

    source: str
    destination: str
    traffic: tuple[Traffic, ...]


@dataclasses.dataclass(frozen=True)
class Reach:
    """What may pass within one L3 policy. Inside a group, everything may."""

    #: The ids of its groups.
    groups: tuple[str, ...]
    #: The CIDRs of each external policy that it meets, by id. Where they
    #: overlap, an address has the flows of all that cover it.
    outside: dict[str, list[str]]
    #: One for each ordered pair of different ends that has any traffic.
    flows: tuple[Flow, ...]

    @classmethod
    def of(cls, context: Lookup, l3_policy_id: str) -> "Reach":
        """Work it out through a driver's context. Read inside ``snapshot()``."""
        l2_policies = context.list(
            "l2_policy", {"l3_policy_id": [l3_policy_id]}, ["id"]
        )
        groups = {"l2_policy_id": [one["id"] for one in l2_policies]}
        policy = policies.load(context, groups, l3_policy_ids=[l3_policy_id])
        return reach(policy).get(l3_policy_id, cls((), {}, ()))

    @staticmethod
    def of_rule_sets(
        context: Lookup, ids: Collection[str]
    ) -> dict[str, tuple[list[Traffic], list[Traffic]]]:
        """What each lets consumers open to providers, and providers to consumers."""
        opened = _opened(policies.load(context, {"id": []}, rule_set_ids=ids))
        return {id: opened[id] for id in ids}


def _opened(policy: Policy) -> dict[str, tuple[list[Traffic], list[Traffic]]]:
    return {
        id: (
            rules.opened(policy, id, to_provider=True),
            rules.opened(policy, id, to_provider=False),
        )
        for id in policy.rule_sets
    }


def reach(policy: Policy) -> dict[str, Reach]:
    """By L3 policy. The cost follows the pairs joined, not the groups squared."""
    members = collections.defaultdict(list)
    for id, group in policy.groups.items():
        members[group["l3_policy_id"]].append(id)
    opened = _opened(policy)
    found = {}
    for l3_policy_id in policy.l3_policies:
        covered = outside.coverage(policy, l3_policy_id)
        groups = members[l3_policy_id]
        found[l3_policy_id] = Reach(
            tuple(groups),
            {id: addresses.prefixes(spans) for id, spans in covered.items()},
            _flows(policy, [*groups, *covered], opened),
        )
    return found


def _flows(
    policy: Policy,
    parties: list[str],
    opened: dict[str, tuple[list[Traffic], list[Traffic]]],
) -> tuple[Flow, ...]:
    sides: dict[str, dict[str, list[str]]] = {
        side: collections.defaultdict(list) for side in (PROVIDED, CONSUMED)
    }
    for id, side in itertools.product(parties, sides):
        for rule_set_id in policy.party(id)[side]:
            sides[side][rule_set_id].append(id)
    allowed = collections.defaultdict(list)
    for rule_set_id, providers in sides[PROVIDED].items():
        consumers = sides[CONSUMED].get(rule_set_id, [])
        inward, outward = opened[rule_set_id]
        for sources, destinations, entries in (
            (consumers, providers, inward),
            (providers, consumers, outward),
        ):
            for pair in itertools.product(sources, destinations) if entries else ():
                if pair[0] != pair[1] and (
                    pair[0] in policy.groups or pair[1] in policy.groups
                ):
                    allowed[pair].append(entries)
    return tuple(
        Flow(
            *pair,
            tuple(traffic.simplify(itertools.chain(*parts)) if parts[1:] else parts[0]),
        )
        for pair, parts in sorted(allowed.items())
    )
