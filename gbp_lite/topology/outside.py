"""Works out which outside addresses each external policy stands for. Pure."""

import collections
import functools
from collections.abc import Iterable
from typing import NamedTuple

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.topology.grants import Users
from gbp_lite.topology.parts import ExternalPolicy, OutsideRange
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy


class Edge(NamedTuple):
    """What one L3 policy meets beyond its segments."""

    ranges: tuple[OutsideRange, ...]
    external_policies: tuple[ExternalPolicy, ...]
    users: Users


class _Zone(NamedTuple):
    spans: list[Span]
    external_policy_ids: frozenset[str]


def behind(segments: Iterable[Resource]) -> list[Span]:
    """The segments' own CIDRs, and the destinations of their routes."""
    cidrs = []
    for segment in segments:
        cidrs.append(segment["cidr"])
        cidrs += [route["destination"] for route in segment["external_routes"]]
    return addresses.merge(map(addresses.span, cidrs))


def beyond(spans: Iterable[Span], l3_policy: Resource) -> list[Span]:
    """Those of the addresses that are outside the pool, in its IP versions."""
    pool = addresses.pool(l3_policy["ip_pool"])
    families = [addresses.family(prefix.version) for prefix in pool]
    return addresses.subtract(
        addresses.intersect(spans, families), map(addresses.span, pool)
    )


class Outside:
    """L3 policies on the same segments share the work and the results.

    Otherwise N projects on one segment would cost N squared.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._zones = functools.cache(self._find_zones)
        self._met = functools.cache(self._find_met)

    def edge(self, l3_policy: Resource) -> Edge:
        """The outside as this L3 policy sees it."""
        segment_ids = frozenset(l3_policy["external_segments"])
        ranges = tuple(
            OutsideRange(tuple(addresses.prefixes(spans)), zone.external_policy_ids)
            for zone in self._zones(segment_ids)
            if (spans := beyond(zone.spans, l3_policy))
        )
        covering = tuple(part.external_policy_ids for part in ranges)
        return Edge(ranges, *self._met(covering))

    def _find_zones(self, segment_ids: frozenset[str]) -> list[_Zone]:
        """Cut overlapping external policies into parts that do not overlap."""
        segments = self._policy.segments
        alike = collections.defaultdict(list)
        for id, external in self._policy.external_policies.items():
            common = segment_ids.intersection(external["external_segments"])
            if common and common <= segments.keys():
                alike[common].append(id)
        zones: list[_Zone] = []
        for common, ids in alike.items():
            spans = behind(segments[id] for id in common)
            zones = _overlay(zones, _Zone(spans, frozenset(ids)))
        return zones

    def _find_met(
        self, covering: tuple[frozenset[str], ...]
    ) -> tuple[tuple[ExternalPolicy, ...], Users]:
        ids = frozenset().union(*covering)
        met = tuple(
            ExternalPolicy(
                id=id,
                name=external["name"],
                project_id=external["project_id"],
                segment_ids=tuple(external["external_segments"]),
                provides=tuple(external[PROVIDED]),
                consumes=tuple(external[CONSUMED]),
            )
            for id, external in self._policy.external_policies.items()
            if id in ids
        )
        return met, Users.of(met)


def _overlay(zones: list[_Zone], new: _Zone) -> list[_Zone]:
    parts = []
    for spans, ids in zones:
        both = ids | new.external_policy_ids
        parts.append(_Zone(addresses.intersect(spans, new.spans), both))
        parts.append(_Zone(addresses.subtract(spans, new.spans), ids))
    known = [span for zone in zones for span in zone.spans]
    parts.append(_Zone(addresses.subtract(new.spans, known), new.external_policy_ids))
    return [part for part in parts if part.spans]
