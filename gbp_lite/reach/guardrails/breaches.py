"""Holds one guardrail against the grants, at a cost that follows memberships. Pure."""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gbp_lite.model import addresses, kinds, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.model.text import quote
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import names, translation
from gbp_lite.reach.ends import End
from gbp_lite.reach.guardrails.sides import Side
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import Cause, Grant, Group, Topology, Uplink, outside
from gbp_lite.topology.policy import Policy


class Host(NamedTuple):
    """A target that has some address."""

    group_id: str
    port_id: str


class Scene(NamedTuple):
    """The part of the policy that some guardrails are about."""

    policy: Policy
    topologies: Sequence[Topology]
    #: The name servers that count, each with the targets that have its address.
    name_servers: Mapping[str, Sequence[Host]]


@dataclasses.dataclass(frozen=True)
class Breach:
    """Some traffic that is open, though ``guardrail`` denies it.

    :param grants: those that it passes by, which are two if it leaves and comes back.
    :param source_id: None for the outside, in audit mode.
    :param destination_id: None for the outside, where no external policy leads there.
    """

    guardrail: Resource
    policy: Policy
    grants: Sequence[Grant]
    traffic: Traffic
    source_id: str | None
    destination_id: str | None

    @property
    def is_name_service(self) -> bool:
        """Whether it is because a subnet lists the destination as a name server."""
        return self.grants[0].cause is Cause.NAME_SERVICE

    def describe(self, viewer: Viewer, verb: str) -> str:
        """One line, without a name that the viewer may not see."""
        causes = " and ".join(self._cause(grant, viewer) for grant in self.grants)
        if not viewer.may_see(self.guardrail):
            return (
                f"{causes} {verb} traffic pass that another project's guardrail denies"
            )
        guardrail = self.guardrail
        destination = self._party(self.destination_id, viewer)
        if self.destination_id == self.source_id:
            destination = "itself"
        way = " at a floating address" if len(self.grants) > 1 else ""
        return (
            f"{kinds.GUARDRAIL.describe(guardrail)} denies {guardrail['deny']} from "
            f"{quote(guardrail['from'])} to {quote(guardrail['to'])}, but {causes} "
            f"{verb} {self._party(self.source_id, viewer)} open {self.traffic} to "
            f"{destination}{way}"
        )

    def _party(self, id: str | None, viewer: Viewer) -> str:
        if id is None:
            return "the outside"
        is_group = id in self.policy.groups
        kind = kinds.POLICY_TARGET_GROUP if is_group else kinds.EXTERNAL_POLICY
        return _name(kind, self.policy.party(id), viewer)

    def _cause(self, grant: Grant, viewer: Viewer) -> str:
        if grant.rule_set_id:
            rule_set = self.policy.rule_sets[grant.rule_set_id]
            return _name(kinds.POLICY_RULE_SET, rule_set, viewer)
        if grant.cause is Cause.MEMBERSHIP:
            return "intra_ptg_allow"
        if grant.cause is Cause.AUDIT:
            return "audit mode"
        if viewer.may_see(self.policy.groups[str(self.source_id)]):
            return f"the name server {grant.destination_addresses[0]}"
        return "a name server"


def _name(kind: Kind, resource: Resource, viewer: Viewer) -> str:
    if viewer.may_see(resource):
        return kind.describe(resource)
    return f"another project's {kind.label}"


class Search:
    """Looks for each way by which one guardrail's traffic could pass."""

    def __init__(
        self, scene: Scene, guardrail: Resource, source: Side, destination: Side
    ) -> None:
        self._scene = scene
        self._guardrail = guardrail
        self._source = source
        self._destination = destination
        self._denied = traffic.parse_list(guardrail["deny"])
        self._groups = groups = scene.policy.groups
        self._openers = {id for id in groups if source.has_any_of(groups[id])}
        self._answerers = {id for id in groups if destination.has_any_of(groups[id])}

    def breaches(self) -> Iterator[Breach]:
        """At least one, if there is any."""
        for topology in self._scene.topologies:
            yield from self._direct(topology)
            yield from self._by_name(topology)
            yield from self._to_name_servers(topology)
            yield from self._by_audit(topology)
        for departure, arrival in itertools.permutations(self._scene.topologies, 2):
            yield from self._out_and_in(departure, arrival)

    def _breach(
        self, grants: Sequence[Grant], source_id: str | None, destination_id: str | None
    ) -> Iterator[Breach]:
        """Nothing, unless all the grants allow the same denied traffic."""
        is_by_pattern = self._source.pattern or self._destination.pattern
        if is_by_pattern and source_id == destination_id:
            return
        passing = self._denied
        for grant in grants:
            passing = traffic.common(passing, grant.traffic)
        if passing:
            guardrail, policy = self._guardrail, self._scene.policy
            yield Breach(
                guardrail, policy, grants, passing[0], source_id, destination_id
            )

    def _protected(self, topology: Topology) -> list[Span]:
        """The outside addresses that the destination stands for, or could by name."""
        side, policy = self._destination, self._scene.policy
        segment_ids = policy.l3_policies[topology.id]["external_segments"].keys()
        by_name = [
            span
            for id in side.external_policy_ids & policy.external_policies.keys()
            if segment_ids & policy.external_policies[id]["external_segments"]
            for span in outside.resolvable(policy.external_policies[id])
        ]
        return side.spans + _of_policies(topology, side.external_policy_ids) + by_name

    def _sources_outside(self, topology: Topology) -> list[Span]:
        side = self._source
        return side.spans + _of_policies(topology, side.external_policy_ids)

    def _direct(self, topology: Topology) -> Iterator[Breach]:
        openers = self._openers | _covering(topology, self._sources_outside(topology))
        answerers = self._answerers | _covering(topology, self._protected(topology))
        for grant in topology.grants:
            # Two of each are enough to find a pair of different groups.
            sources = _first_two(grant.sources, openers)
            if not sources:
                continue
            destinations = _first_two(grant.destinations, answerers)
            for source_id, destination_id in itertools.product(sources, destinations):
                yield from self._breach([grant], source_id, destination_id)

    def _by_audit(self, topology: Topology) -> Iterator[Breach]:
        for grant, routed in _audit(topology):
            sources = _first_two(grant.sources, self._openers)
            destinations = _first_two(grant.destinations, self._answerers)
            pairs: list[tuple[str | None, str | None]]
            pairs = list(itertools.product(sources, destinations))
            if addresses.intersect(routed, self._protected(topology)):
                pairs += [(id, None) for id in sources]
            if addresses.intersect(routed, self._sources_outside(topology)):
                pairs += [(None, id) for id in destinations]
            for pair in pairs:
                yield from self._breach([grant], *pair)

    def _by_name(self, topology: Topology) -> Iterator[Breach]:
        """A name may resolve to any address that its external policy admits."""
        if not topology.domain_grants:
            return
        protected = self._protected(topology)
        for grant in topology.domain_grants:
            if addresses.intersect(map(addresses.span, grant.cidrs), protected):
                for source_id in _first_two(grant.sources, self._openers):
                    grants = [names.as_grant(grant)]
                    yield from self._breach(grants, source_id, grant.external_policy_id)

    def _to_name_servers(self, topology: Topology) -> Iterator[Breach]:
        for grant in filter(self._is_to_a_server_that_counts, topology.grants):
            (server,) = grant.destination_addresses
            for destination_id in self._answering(topology, server):
                for source_id in _first_two(grant.sources, self._openers):
                    yield from self._breach([grant], source_id, destination_id)

    def _is_to_a_server_that_counts(self, grant: Grant) -> bool:
        return (
            grant.cause is Cause.NAME_SERVICE
            and grant.destination_addresses[0] in self._scene.name_servers
        )

    def _answering(self, topology: Topology, server: str) -> list[str | None]:
        """The server's group, or None for the outside, if the guardrail protects it."""
        here = [
            host
            for host in self._scene.name_servers[server]
            if self._groups.get(host.group_id, {}).get("l3_policy_id") == topology.id
        ]
        if here:
            return [host.group_id for host in here if self._protects(host)]
        policy = self._scene.policy
        l3_policy = policy.l3_policies[topology.id]
        segments = (policy.segments[id] for id in l3_policy["external_segments"])
        routed = outside.beyond(outside.behind(segments), l3_policy)
        protected = addresses.intersect(routed, self._protected(topology))
        return [None] if _has(protected, server) else []

    def _protects(self, host: Host) -> bool:
        return host.group_id in self._answerers and (
            host.port_id in self._destination.port_ids
            or self._destination.has_all_of(self._groups[host.group_id])
        )

    def _out_and_in(self, departure: Topology, arrival: Topology) -> Iterator[Breach]:
        """To a floating address of another L3 policy. Each sees only the outside."""
        exposed = [
            floating
            for uplink in arrival.uplinks
            for floating in uplink.floating_addresses
            if floating.group_id
            and self._protects(Host(floating.group_id, floating.port_id))
        ]
        if not exposed:
            return
        groups = {group.id: group for group in departure.groups}
        ways_out = list(self._ways_out(departure))
        ways_in = [(way, _of_policies(arrival, way.sources)) for way in arrival.grants]
        for inbound, admitted in (*ways_in, *_audit(arrival)):
            if not admitted:
                continue
            inside = set(inbound.destinations)
            dialled = [floating for floating in exposed if floating.group_id in inside]
            if not dialled:
                continue
            for outbound, reached in ways_out:
                by_uplink = {
                    uplink.segment_id: (uplink, floating)
                    for floating in dialled
                    if _has(reached, floating.ip_address)
                    for uplink in translation.uplinks_to(
                        departure, End.at(floating.ip_address)
                    )
                }
                for uplink, floating in by_uplink.values():
                    for id in self._openers.intersection(outbound.sources):
                        if addresses.intersect(admitted, _seen_as(groups[id], uplink)):
                            grants = [outbound, inbound]
                            yield from self._breach(grants, id, floating.group_id)

    def _ways_out(self, topology: Topology) -> Iterator[tuple[Grant, list[Span]]]:
        """The openers' grants toward the outside, each with its addresses."""
        for grant in topology.grants:
            if self._openers.isdisjoint(grant.sources):
                continue
            if self._is_to_a_server_that_counts(grant):
                yield grant, list(map(addresses.point, grant.destination_addresses))
            elif reached := _of_policies(topology, grant.destinations):
                yield grant, reached
        for named in topology.domain_grants:
            if not self._openers.isdisjoint(named.sources):
                yield names.as_grant(named), list(map(addresses.span, named.cidrs))
        yield from _audit(topology)


def _audit(topology: Topology) -> Iterator[tuple[Grant, list[Span]]]:
    """Audit mode as a grant, with the outside addresses that are on both sides."""
    if ids := topology.audit.group_ids:
        grant = Grant("audit", Cause.AUDIT, ids, ids, (Traffic(),))
        yield grant, list(map(addresses.span, topology.audit.cidrs))


def _first_two(ids: Iterable[str], among: Collection[str]) -> list[str]:
    return list(itertools.islice((id for id in ids if id in among), 2))


def _has(spans: Iterable[Span], address: str) -> bool:
    return any(addresses.overlap(span, addresses.point(address)) for span in spans)


def _of_policies(topology: Topology, ids: Collection[str]) -> list[Span]:
    """The addresses of any of these external policies. A group's id has none."""
    return [
        addresses.span(cidr)
        for part in topology.outside
        if not part.external_policy_ids.isdisjoint(ids)
        for cidr in part.cidrs
    ]


def _covering(topology: Topology, spans: list[Span]) -> set[str]:
    """The external policies that stand for any of these addresses."""
    if not spans:
        return set()
    return {
        id
        for part in topology.outside
        if addresses.intersect(map(addresses.span, part.cidrs), spans)
        for id in part.external_policy_ids
    }


def _seen_as(group: Group, uplink: Uplink) -> list[Span]:
    """The addresses from which a group's traffic may leave."""
    floating = [
        addresses.point(floating.ip_address)
        for floating in uplink.floating_addresses
        if floating.group_id == group.id
    ]
    if uplink.source_nat:
        return [*floating, addresses.point(uplink.source_nat)]
    return [*floating, *(addresses.span(subnet.cidr) for subnet in group.subnets)]
