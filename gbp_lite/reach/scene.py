"""The part of a topology that one question involves. Pure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.reach.ends import End
from gbp_lite.reach.verdicts import Judge
from gbp_lite.topology import Cause, Topology
from gbp_lite.topology.policy import Policy


class Scene(NamedTuple):
    """One group's L3 policy, as far as a question involves it."""

    policy: Policy
    topology: Topology
    router_addresses: set[str]
    judge: Judge

    @property
    def l3_policy(self) -> Resource:
        """The L3 policy itself."""
        return self.policy.l3_policies[self.topology.id]

    def name_servers(self, source: End) -> list[str]:
        """Those of its name servers that a source could address."""
        servers = self.judge.servers(str(source.group_id), Cause.NAME_SERVICE)
        return [
            server
            for server in servers
            if source.ip_version in (None, addresses.version(server))
        ]


class Stretch(NamedTuple):
    """Outside addresses that exactly these external policies stand for."""

    spans: list[Span]
    external_policy_ids: frozenset[str]


def stretches(topology: Topology) -> list[Stretch]:
    """The topology's ``outside``, as numbers."""
    return [
        Stretch(list(map(addresses.span, part.cidrs)), part.external_policy_ids)
        for part in topology.outside
    ]


def touched(outside: Iterable[Stretch], far: End) -> list[Stretch]:
    """As much of the outside as an address, CIDR, name or external policy takes in."""
    if far.domain:
        return list(outside)
    if id := far.external_policy_id:
        return [part for part in outside if id in part.external_policy_ids]
    return clipped(outside, far.spans)


def clipped(outside: Iterable[Stretch], bounds: Sequence[Span]) -> list[Stretch]:
    """As much of the outside as lies within the bounds."""
    return [
        part._replace(spans=spans)
        for part in outside
        if (spans := addresses.intersect(part.spans, bounds))
    ]
