"""Puts the parts of a topology together."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Collection
from typing import Protocol

from gbp_lite.model import addresses, kinds
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.topology import grants, rules
from gbp_lite.topology import policy as policies
from gbp_lite.topology import wiring as wirings
from gbp_lite.topology.domains import Domains
from gbp_lite.topology.outside import Outside, behind, beyond
from gbp_lite.topology.parts import (
    Audit,
    DomainGrant,
    ExternalPolicy,
    Grant,
    Group,
    L2Policy,
    OutsideRange,
    RouterPort,
    Target,
    Uplink,
)
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.wiring import Router, Wiring


class Context(Lookup, Protocol):
    """What a topology is loaded through, such as a driver's context."""

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """Make the reads in a ``with`` block see the database at one moment."""


@dataclasses.dataclass(frozen=True)
class Topology:
    """What one L3 policy should be on any backend, without its targets."""

    #: The L3 policy's id, name, project and sharing.
    id: str
    name: str = ""
    project_id: str = ""
    shared: bool = False
    #: The CIDRs from which its subnets come.
    pools: tuple[str, ...] = ()
    #: None if the L3 policy is gone, or no driver in the chain maps it to a router.
    router_id: str | None = None
    #: The router's ports on the groups' subnets.
    interfaces: tuple[RouterPort, ...] = ()
    uplinks: tuple[Uplink, ...] = ()
    l2_policies: tuple[L2Policy, ...] = ()
    groups: tuple[Group, ...] = ()
    #: The external policies that stand for any address here.
    external_policies: tuple[ExternalPolicy, ...] = ()
    #: Their addresses, in ranges that overlap neither each other nor the pools.
    outside: tuple[OutsideRange, ...] = ()
    #: All the traffic that is allowed by address, apart from DHCP and neighbour
    #: discovery.
    grants: tuple[Grant, ...] = ()
    #: The traffic that is allowed by name. A backend that cannot follow names
    #: refuses ``domains`` in precommit, and then there is none.
    domain_grants: tuple[DomainGrant, ...] = ()
    #: The traffic that passes in audit mode. A backend that cannot record it lists
    #: ``Cause.AUDIT`` in its ``unsupported_grants``.
    audit: Audit = dataclasses.field(default_factory=Audit)

    @classmethod
    def of(cls, context: Context, l3_policy_id: str) -> "Topology":
        """Load it through a driver's context. A deleted L3 policy's is empty."""
        with context.snapshot():
            policy = policies.of_l3_policy(context, l3_policy_id)
            wiring = wirings.load(context, policy)
        return assemble(policy, wiring).get(l3_policy_id, cls(l3_policy_id))

    @staticmethod
    def of_rule_sets(
        context: Context, l3_policy_id: str, rule_set_ids: Collection[str]
    ) -> "Topology":
        """Load only the groups that use these rule sets, and only these sets' grants.

        A change to a rule then costs its users, however many other groups there are.
        """
        with context.snapshot():
            policy = policies.of_users(context, l3_policy_id, rule_set_ids)
            wiring = wirings.load(context, policy)
        topology = assemble(policy, wiring).get(l3_policy_id, Topology(l3_policy_id))
        complete = (
            grant for grant in topology.grants if grant.rule_set_id in rule_set_ids
        )
        return dataclasses.replace(topology, grants=tuple(complete))

    @property
    def ip_versions(self) -> tuple[int, ...]:
        """Those of its pools: 4, 6 or both."""
        return tuple(sorted(set(map(addresses.version, self.pools))))

    def targets(self, context: Context) -> tuple[Target, ...]:
        """Load the targets of its groups, but for those without a port."""
        in_groups = {"policy_target_group_id": [group.id for group in self.groups]}
        with context.snapshot():
            return wirings.targets(context, in_groups)

    @staticmethod
    def targets_on(context: Context, port_ids: Collection[str]) -> tuple[Target, ...]:
        """Load only the targets on these ports, so that a change to one costs one."""
        with context.snapshot():
            return wirings.targets(context, {"port_id": list(port_ids)})

    def grants_from(self, target: Target) -> tuple[Grant, ...]:
        """Those by which a target may open traffic.

        They are its group's, but for the gateway, which is that of the subnet it is on.
        """
        subnet_ids = {address.subnet.id for address in target.addresses}
        homes = {
            group.id
            for group in self.groups
            if any(subnet.id in subnet_ids for subnet in group.subnets)
        }
        return tuple(
            grant for grant in self.grants if grants.serves(grant, target, homes)
        )

    def cidrs_of(self, external_policy_id: str) -> tuple[str, ...]:
        """All the addresses of one external policy, in the fewest CIDRs."""
        spans = (
            addresses.span(cidr)
            for part in self.outside
            if external_policy_id in part.external_policy_ids
            for cidr in part.cidrs
        )
        return tuple(addresses.prefixes(spans))


def assemble(policy: Policy, wiring: Wiring | None = None) -> dict[str, Topology]:
    """The topology of each L3 policy, as far as it has been loaded. Pure.

    Without wiring there are no routers or subnets, and so no name service.
    """
    wiring = wiring or Wiring()
    groups, l2_policies = collections.defaultdict(list), collections.defaultdict(list)
    for group in policy.groups.values():
        groups[group["l3_policy_id"]].append(_group(group, wiring))
    for l2_policy in policy.l2_policies.values():
        l2_policies[l2_policy["l3_policy_id"]].append(_l2_policy(l2_policy))
    outside = Outside(policy)
    opened = functools.cache(functools.partial(rules.opened, policy))
    domains = Domains(policy, opened)
    topologies = {}
    for id, l3_policy in policy.l3_policies.items():
        router, edge = wiring.routers.get(id, Router()), outside.edge(l3_policy)
        topologies[id] = Topology(
            id=id,
            name=l3_policy["name"],
            project_id=l3_policy["project_id"],
            shared=l3_policy["shared"],
            pools=tuple(l3_policy["ip_pool"].split(", ")),
            router_id=router.id,
            interfaces=router.interfaces,
            uplinks=router.uplinks,
            l2_policies=tuple(l2_policies[id]),
            groups=tuple(groups[id]),
            external_policies=edge.external_policies,
            outside=edge.ranges,
            grants=grants.of_groups(groups[id], edge.users, opened, router.addresses),
            domain_grants=tuple(domains.grants(l3_policy, groups[id])),
            audit=_audit(policy, l3_policy, groups[id]),
        )
    return topologies


def _audit(policy: Policy, l3_policy: Resource, groups: list[Group]) -> Audit:
    ids = [group.id for group in groups if kinds.is_audited(policy.groups[group.id])]
    if not ids:
        return Audit()
    segment_ids = policy.segments.keys() & l3_policy["external_segments"]
    routed = beyond(behind(policy.segments[id] for id in segment_ids), l3_policy)
    return Audit(tuple(ids), tuple(addresses.prefixes(routed)))


def _group(group: Resource, wiring: Wiring) -> Group:
    return Group(
        id=group["id"],
        name=group["name"],
        project_id=group["project_id"],
        shared=group["shared"],
        l2_policy_id=group["l2_policy_id"],
        subnets=wiring.subnets.get(group["id"], ()),
        provides=tuple(group[PROVIDED]),
        consumes=tuple(group[CONSUMED]),
        intra_ptg_allow=group["intra_ptg_allow"],
    )


def _l2_policy(l2_policy: Resource) -> L2Policy:
    return L2Policy(
        id=l2_policy["id"],
        name=l2_policy["name"],
        project_id=l2_policy["project_id"],
        shared=l2_policy["shared"],
        network_id=l2_policy["network_id"],
    )
