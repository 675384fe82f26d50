"""Works out which outside addresses each external policy stands for. Pure."""

import collections
import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.topology.grants import Users
from gbp_lite.topology.parts import ExternalPolicy, OutsideRange
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy

EVERYWHERE = ("0.0.0.0/0", "::/0")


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


def narrowed(external_policy: Resource) -> list[Span]:
    """What its ``cidrs`` and ``except`` leave of all addresses, routed or not."""
    default = () if external_policy["domains"] else EVERYWHERE
    return _without(external_policy["cidrs"] or default, external_policy["except"])


def resolvable(external_policy: Resource) -> list[Span]:
    """The addresses that its ``domains`` could open, routed or not."""
    if not external_policy["domains"]:
        return []
    # Among the unusable is the address at which a cloud serves a machine's secrets.
    return _without(EVERYWHERE, [*external_policy["except"], *addresses.UNUSABLE])


def at_most(external_policy: Resource) -> list[Span]:
    """The addresses that it could stand for, by range or by name, routed or not."""
    return addresses.merge([*narrowed(external_policy), *resolvable(external_policy)])


def _without(cidrs: Iterable[str], holes: Iterable[str]) -> list[Span]:
    return addresses.subtract(map(addresses.span, cidrs), map(addresses.span, holes))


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
                alike[common, tuple(narrowed(external))].append(id)
        routed = functools.cache(lambda ids: behind(segments[id] for id in ids))
        return _cut(
            _Zone(addresses.intersect(routed(common), spans), frozenset(ids))
            for (common, spans), ids in alike.items()
        )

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


def _cut(zones: Iterable[_Zone]) -> list[_Zone]:
    """Sweep along the addresses, noting at each border who comes and who goes."""
    borders = collections.defaultdict(list)
    for spans, ids in zones:
        for first, last in spans:
            borders[first].append(ids)
            borders[last + 1].append(ids)
    parts = collections.defaultdict(list)
    present: frozenset[str] = frozenset()
    for here, following in itertools.pairwise(sorted(borders)):
        for ids in borders[here]:
            present ^= ids
        if present:
            parts[present].append((here, following - 1))
    return [_Zone(spans, ids) for ids, spans in parts.items()]
