"""Finds the grants of one topology by which some recorded traffic passes. Pure."""

import collections
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from gbp_lite.flows.uses import Side, Use
from gbp_lite.model import addresses, traffic
from gbp_lite.reach import names, verdicts
from gbp_lite.topology import Cause, Grant, Topology
from gbp_lite.topology.directory import Directory


class Way(NamedTuple):
    """A grant, and the two of its parties that the traffic's ends are."""

    grant: Grant
    source_id: str
    destination_id: str
    #: Then it may not be the way, since names are not recorded.
    is_by_name: bool = False


class Permits:
    """A use costs as much as its ends have grants."""

    def __init__(self, topology: Topology) -> None:
        self._directory = Directory(topology)
        self._audited = set(topology.audit.group_ids)
        self._routed = list(map(addresses.span, topology.audit.cidrs))
        self._outsiders = {external.id for external in topology.external_policies}
        self._everyone = self._outsiders | {group.id for group in topology.groups}
        self._grants = topology.grants
        self._from, self._to = verdicts.positions_by_party(self._grants)
        self._named = collections.defaultdict(list)
        for named in topology.domain_grants:
            way = names.as_grant(named), list(map(addresses.span, named.cidrs))
            for id in named.sources:
                self._named[id].append(way)

    def parties(self, side: Side) -> list[str]:
        """The groups or external policies that an end is, or may be."""
        if side.group_id:
            return [side.group_id]
        if side.address:
            return list(self._directory.external_policy_ids(side.address))
        if side.is_outside:
            return list(side.external_policy_ids or sorted(self._outsiders))
        return sorted(self._everyone)

    def ways(self, use: Use) -> list[Way]:
        """Only that of membership if it applies, as no rule is needed then."""
        found = [
            way
            for way in (*self._by_address(use), *self._by_name(use))
            if not use.traffic
            or any(traffic.overlap(entry, use.traffic) for entry in way.grant.traffic)
        ]
        within = [way for way in found if way.grant.cause is Cause.MEMBERSHIP]
        return within if within and use.traffic else found

    def allows(self, use: Use) -> bool:
        """Whether it passes for certain, without audit mode."""
        return any(not way.is_by_name for way in self.ways(use))

    def audits(self, use: Use) -> bool:
        """Whether audit mode lets it pass."""
        return all(map(self._is_audited, (use.source, use.destination)))

    def _is_audited(self, side: Side) -> bool:
        if side.address:
            point = addresses.point(side.address)
            return any(addresses.overlap(span, point) for span in self._routed)
        return side.is_outside or side.group_id in self._audited

    def _by_address(self, use: Use) -> Iterator[Way]:
        sides = self.parties(use.source), self.parties(use.destination)
        for source, destination in itertools.product(*sides):
            for position in sorted(self._from[source] & self._to[destination]):
                yield Way(self._grants[position], source, destination)

    def _by_name(self, use: Use) -> Iterator[Way]:
        source, far = use.source.group_id, use.destination
        if far.group_id:
            return
        for grant, spans in self._named.get(source, ()):
            if not far.address or addresses.intersect(
                spans, [addresses.point(far.address)]
            ):
                yield Way(grant, source, grant.destinations[0], is_by_name=True)
