"""Finds the ``cidrs`` and ``except`` of external policies that have no effect."""

import bisect
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.policyfile.document import Document, Mistake, Name
from gbp_lite.reach import ranges
from gbp_lite.topology import outside
from gbp_lite.topology import policy as policies

_SEGMENTS = "external_segments"
_BOUNDS = ("cidrs", "domains")
_MOST_LISTED = 10


def warnings(
    lookup: Lookup, document: Document, ids: Mapping[Name, str]
) -> Iterator[Mistake]:
    """About the document's external policies, once it has been applied."""
    entries = {
        ids[entry.key]: entry for entry in document.entries["external_policy"].values()
    }
    for entry in entries.values():
        for problem in unbounded(entry.attributes, entry.emptied):
            yield Mistake(entry.place, f"{entry}{problem}")
    for id, problem in problems(lookup, document.project, entries):
        yield Mistake(entries[id].place, f"{entries[id]}{problem}")


def unbounded(external: Resource, given: Collection[str]) -> Iterator[str]:
    """If ``cidrs`` or ``domains`` was ``given`` empty, and nothing else bounds it."""
    if not any(map(external.get, _BOUNDS)):
        for name in _BOUNDS:
            if name in given:
                yield f": an empty {name} stands for every address, not for none"


def problems(
    lookup: Lookup, project_id: str, ids: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each comes with its external policy's id, and is worded to follow its name."""
    narrowed = {
        id: external
        for id, external in policies.by_ids(lookup, "external_policy", ids).items()
        if external["cidrs"] or external["except"]
    }
    segment_ids = policies.referred(narrowed, _SEGMENTS)
    segments = policies.by_ids(lookup, "external_segment", segment_ids)
    own = {"project_id": [project_id], _SEGMENTS: segment_ids}
    l3_policies = policies.find(lookup, "l3_policy", own)
    for id, external in narrowed.items():
        on = set(external[_SEGMENTS])
        routed = outside.behind(segments[segment_id] for segment_id in on)
        plugged = [
            found for found in l3_policies.values() if on & found[_SEGMENTS].keys()
        ]
        for problem in _problems(external, routed, plugged):
            yield id, problem


def _problems(
    external: Resource, routed: list[Span], l3_policies: Sequence[Resource]
) -> Iterator[str]:
    if not external[_SEGMENTS]:
        yield " is left with no address: it is on no segment"
        return
    wanted = outside.at_most(external)
    reachable = routed
    if l3_policies:
        reachable = addresses.merge(
            span for found in l3_policies for span in outside.beyond(routed, found)
        )
    if not addresses.intersect(wanted, reachable):
        yield " is left with no address"
    yield from _idle_cidrs(
        external["cidrs"], outside.narrowed(external), routed, reachable
    )
    before = addresses.intersect(outside.at_most(external | {"except": []}), routed)
    if idle := [cidr for cidr in external["except"] if not _meets(cidr, before)]:
        yield f": except takes nothing away with {_listed(idle)}"


def _idle_cidrs(
    cidrs: list[str], wanted: list[Span], routed: list[Span], reachable: list[Span]
) -> Iterator[str]:
    """``wanted`` is what ``except`` leaves, and ``reachable`` has no pool in it."""
    if unrouted := [cidr for cidr in cidrs if not _meets(cidr, routed)]:
        yield f": none of its segments routes {_listed(unrouted)}"
    routed_cidrs = [cidr for cidr in cidrs if _meets(cidr, routed)]
    missing = addresses.subtract(wanted, routed)
    if partly := [cidr for cidr in routed_cidrs if _meets(cidr, missing)]:
        rest = addresses.intersect(map(addresses.span, partly), missing)
        yield (
            f": its segments route only part of {_listed(partly)}, and not "
            f"{ranges.spelt(rest)}"
        )
    if inside := [cidr for cidr in routed_cidrs if not _meets(cidr, reachable)]:
        yield (
            f": nothing in {_listed(inside)} is outside, as that is in the pool for "
            "the groups' own addresses or of an IP version that the pool lacks; choose "
            "the pool with l3_policies: {default: {ip_pool: CIDR}}"
        )


def _meets(cidr: str, merged: list[Span]) -> bool:
    span = addresses.span(cidr)
    position = bisect.bisect_left(merged, span[0], key=operator.itemgetter(1))
    return position < len(merged) and addresses.overlap(span, merged[position])


def _listed(cidrs: list[str]) -> str:
    return ranges.listed(cidrs, _MOST_LISTED)
