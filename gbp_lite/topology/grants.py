"""Works out all the traffic that is allowed, in the contract's shape. Pure."""

import collections
from collections.abc import (
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from typing import NamedTuple, Self

from gbp_lite.model import addresses
from gbp_lite.model.traffic import NAME_SERVICE, Traffic
from gbp_lite.topology.parts import Cause, ExternalPolicy, Grant, Group, Target
from gbp_lite.topology.rules import Opened

Ids = tuple[str, ...]

NAME_SERVICE_CAUSES = frozenset({Cause.NAME_SERVICE, Cause.GATEWAY_NAME_SERVICE})


class Users(NamedTuple):
    """Those who provide and those who consume each rule set."""

    providers: Mapping[str, Ids]
    consumers: Mapping[str, Ids]

    @classmethod
    def of(cls, parties: Iterable[Group | ExternalPolicy]) -> Self:
        """Index these parties by rule set."""
        providers, consumers = (collections.defaultdict(list) for _ in range(2))
        for party in parties:
            for rule_set_id in party.provides:
                providers[rule_set_id].append(party.id)
            for rule_set_id in party.consumes:
                consumers[rule_set_id].append(party.id)
        return cls(
            {id: tuple(users) for id, users in providers.items()},
            {id: tuple(users) for id, users in consumers.items()},
        )


def of_groups(
    groups: Sequence[Group],
    outsiders: Users,
    opened: Callable[[str], Opened],
    router_addresses: Collection[str],
) -> tuple[Grant, ...]:
    """Every grant of one L3 policy. The cost follows memberships, not pairs."""
    return (
        *_by_rule_sets(Users.of(groups), outsiders, opened),
        *_by_membership(groups),
        *_to_name_servers(groups, router_addresses),
        *_to_gateways(groups),
    )


def ends(id: str, groups: Users, outsiders: Users) -> Iterator[tuple[str, Ids, Ids]]:
    """Each pairing that a rule set joins: its name, consumers and providers."""
    # Two external policies are never joined.
    pairings = {
        "between groups": (groups.consumers, groups.providers),
        "consumed outside": (outsiders.consumers, groups.providers),
        "provided outside": (groups.consumers, outsiders.providers),
    }
    for pairing, (consumers, providers) in pairings.items():
        if id in consumers and id in providers:
            yield pairing, consumers[id], providers[id]


def serves(grant: Grant, target: Target, home_ids: Set[str]) -> bool:
    """Whether a target on the subnets of the groups ``home_ids`` is a source."""
    if grant.cause is Cause.GATEWAY_NAME_SERVICE:
        return not home_ids.isdisjoint(grant.sources)
    return target.group_id in grant.sources


def _by_rule_sets(
    groups: Users, outsiders: Users, opened: Callable[[str], Opened]
) -> Iterator[Grant]:
    for id in {**groups.providers, **groups.consumers}:
        for pairing, consumers, providers in ends(id, groups, outsiders):
            for direction, sources, destinations, traffic in (
                ("in", consumers, providers, opened(id).to_provider),
                ("out", providers, consumers, opened(id).to_consumer),
            ):
                if traffic:
                    yield Grant(
                        f"{id} {direction} {pairing}",
                        Cause.RULE_SET,
                        sources,
                        destinations,
                        traffic,
                        rule_set_id=id,
                        from_providers=direction == "out",
                    )


def _by_membership(groups: Sequence[Group]) -> Iterator[Grant]:
    everything = (Traffic(),)
    for group in groups:
        if group.intra_ptg_allow:
            id, itself = f"{group.id} members", (group.id,)
            yield Grant(id, Cause.MEMBERSHIP, itself, itself, everything)


def _to_name_servers(
    groups: Sequence[Group], router_addresses: Collection[str]
) -> Iterator[Grant]:
    """Listing the router opens no more of it than a group's own gateway."""
    clients = collections.defaultdict(list)
    for group in groups:
        versions = {subnet.ip_version for subnet in group.subnets}
        servers = [
            server for subnet in group.subnets for server in subnet.dns_nameservers
        ]
        for server in dict.fromkeys(servers):
            if addresses.version(server) in versions and server not in router_addresses:
                clients[server].append(group.id)
    for server, ids in clients.items():
        cause = Cause.NAME_SERVICE
        yield Grant(f"{server} names", cause, tuple(ids), (), NAME_SERVICE, (server,))


def _to_gateways(groups: Sequence[Group]) -> Iterator[Grant]:
    for group in groups:
        gateways = tuple(
            subnet.gateway_ip for subnet in group.subnets if subnet.gateway_ip
        )
        if gateways:
            id, cause = f"{group.id} gateway", Cause.GATEWAY_NAME_SERVICE
            yield Grant(id, cause, (group.id,), (), NAME_SERVICE, gateways)
