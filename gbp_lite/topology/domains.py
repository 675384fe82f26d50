"""Works out which groups may reach which names. Pure."""

import collections
from collections.abc import Callable, Iterator, Sequence

from gbp_lite.model import addresses
from gbp_lite.model.schema import Resource
from gbp_lite.topology import outside
from gbp_lite.topology.grants import Users
from gbp_lite.topology.parts import DomainGrant, Group
from gbp_lite.topology.policy import PROVIDED, Policy
from gbp_lite.topology.rules import Opened


class Domains:
    """The external policies that have ``domains``, by the rule sets they provide."""

    def __init__(self, policy: Policy, opened: Callable[[str], Opened]) -> None:
        self._segments = policy.segments
        self._opened = opened
        self._providers = collections.defaultdict(list)
        for external in policy.external_policies.values():
            if external["domains"]:
                for id in external[PROVIDED]:
                    self._providers[id].append(external)

    def grants(
        self, l3_policy: Resource, groups: Sequence[Group]
    ) -> Iterator[DomainGrant]:
        """Those of one L3 policy."""
        if not self._providers:
            return
        for id, consumers in Users.of(groups).consumers.items():
            for external in self._providers.get(id, ()):
                if cidrs := self._cidrs(external, l3_policy):
                    yield DomainGrant(
                        external_policy_id=external["id"],
                        rule_set_id=id,
                        sources=consumers,
                        domains=tuple(sorted(external["domains"])),
                        cidrs=cidrs,
                        traffic=self._opened(id).to_provider,
                    )

    def _cidrs(self, external: Resource, l3_policy: Resource) -> tuple[str, ...]:
        routed = outside.behind(
            self._segments[id]
            for id in external["external_segments"]
            if id in l3_policy["external_segments"] and id in self._segments
        )
        spans = addresses.intersect(routed, outside.resolvable(external))
        return tuple(addresses.prefixes(outside.beyond(spans, l3_policy)))
