"""The recorded traffic that passes by one policy, and not by the next. Pure."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gbp_lite.flows.permits import Permits
from gbp_lite.flows.uses import Side, Use
from gbp_lite.model.flows import Total
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import matrix
from gbp_lite.topology import Topology
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.topology import assemble

#: How long ago traffic may have been seen, to count as in use.
LATELY_SECONDS = 30 * 86400


class Cut(NamedTuple):
    """Traffic in use, between two ends as a plan names them."""

    source: str
    destination: str
    traffic: Traffic
    #: False for datagrams that passed in audit mode and got no reply.
    is_needed: bool = True


def between(
    before: Policy, after: Policy, project_id: str, uses: Mapping[Use, Total]
) -> dict[Cut, Total]:
    """What is needed comes first, and otherwise the latest."""
    if not uses:
        return {}
    parties = matrix.parties_of(before, project_id)
    names = {id: party.name for id, party in parties.items()}
    remaining = assemble(after)
    permits = {
        id: (Permits(topology), Permits(remaining.get(id, Topology(id))))
        for id, topology in assemble(before).items()
    }
    found: dict[Cut, Total] = {}
    for use, total in uses.items():
        if use.traffic and use.l3_policy_id in permits:
            for pair in set(_closing(use, *permits[use.l3_policy_id], names)):
                cut = Cut(*pair, use.traffic, use.is_needed)
                found[cut] = total + found.get(cut)
    order = sorted(found, key=lambda cut: (not cut.is_needed, -found[cut].last_at))
    return {
        cut: found[cut]
        for cut in order
        if cut.is_needed or cut._replace(is_needed=True) not in found
    }


def _closing(
    use: Use, before: Permits, after: Permits, names: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    if after.allows(use) or after.audits(use):
        return
    left = {way.destination_id for way in after.ways(use)}
    ways = before.ways(use)
    for way in ways:
        if way.destination_id not in left:
            yield names[way.source_id], names[way.destination_id]
    is_by_audit = use.is_audited and not before.allows(use)
    if before.audits(use) and (is_by_audit or not ways):
        yield _named(use.source, names), _named(use.destination, names)


def _named(side: Side, names: Mapping[str, str]) -> str:
    return names[side.group_id] if side.group_id else side.address or "the outside"
