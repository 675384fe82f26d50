"""A topology's rule sets, spelt out pair by pair."""

import collections
import dataclasses
import itertools
from collections.abc import Collection, Iterable

from gbp_lite import exceptions
from gbp_lite.model import traffic
from gbp_lite.model.schema import Lookup
from gbp_lite.model.traffic import Traffic
from gbp_lite.topology import policy as policies
from gbp_lite.topology import rules
from gbp_lite.topology.parts import Cause, Grant
from gbp_lite.topology.topology import Topology, assemble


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
    """What may pass within one L3 policy. Inside a group, everything may.

    It grows with the square of the groups that share a rule set, leaves out name
    service, and cannot describe a closed group or audit mode. :class:`Topology` has
    none of these limits.
    """

    #: The ids of its groups.
    groups: tuple[str, ...]
    #: The CIDRs of each external policy that it meets, by id. Where they
    #: overlap, an address has the flows of all that cover it.
    outside: dict[str, list[str]]
    #: One for each ordered pair of different ends that has any traffic.
    flows: tuple[Flow, ...]

    @classmethod
    def of(cls, context: Lookup, l3_policy_id: str) -> "Reach":
        """Work it out through a driver's context. Read inside ``snapshot()``.

        :raises GroupPolicyError: if a group has ``intra_ptg_allow`` false, or
            ``enforcement`` audit.
        """
        loaded = assemble(policies.of_l3_policy(context, l3_policy_id))
        topology = loaded.get(l3_policy_id, Topology(l3_policy_id))
        for group in topology.groups:
            if not group.intra_ptg_allow:
                raise exceptions.GroupPolicyError(
                    f"group {group.id} has intra_ptg_allow false, which Reach cannot "
                    "describe; use gbp_lite.Topology and its grants instead"
                )
        if topology.audit.group_ids:
            raise exceptions.GroupPolicyError(
                f"group {topology.audit.group_ids[0]} has enforcement audit, which "
                "Reach cannot describe; use gbp_lite.Topology and its audit instead"
            )
        return cls(
            tuple(group.id for group in topology.groups),
            {
                external.id: list(topology.cidrs_of(external.id))
                for external in topology.external_policies
            },
            _flows(topology.grants),
        )

    @staticmethod
    def of_rule_sets(
        context: Lookup, ids: Collection[str]
    ) -> dict[str, tuple[list[Traffic], list[Traffic]]]:
        """What each lets consumers open to providers, and providers to consumers."""
        policy = policies.of_rule_sets(context, ids)
        opened = {id: rules.opened(policy, id) for id in ids}
        return {
            id: (list(ways.to_provider), list(ways.to_consumer))
            for id, ways in opened.items()
        }


def _flows(grants: Iterable[Grant]) -> tuple[Flow, ...]:
    allowed = collections.defaultdict(list)
    for grant in grants:
        if grant.cause is not Cause.RULE_SET:
            continue
        for source, destination in itertools.product(grant.sources, grant.destinations):
            if source != destination:
                allowed[source, destination].append(grant.traffic)
    return tuple(
        Flow(source, destination, traffic.union(parts))
        for (source, destination), parts in sorted(allowed.items())
    )
