"""Answers for a pattern or tag, by asking about a few of the pairs that it makes."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from gbp_lite.model import kinds
from gbp_lite.model.schema import Lookup
from gbp_lite.model.text import counted
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends, homes, scene, translation, verdicts
from gbp_lite.reach.ends import End
from gbp_lite.reach.sorting import MOST_EXAMPLES, Sorter
from gbp_lite.reach.verdicts import MOST_REASONS, Answer, Verdict
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import Cause, Topology, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.topology import assemble

_Pair = tuple[End, End]


class _Pairs(NamedTuple):
    """Pairs that share a verdict."""

    size: int
    examples: Sequence[_Pair]


class _Example(NamedTuple):
    """One pair, with its answer if it has been asked about already."""

    source: End
    destination: End
    answer: Answer | None = None


@dataclasses.dataclass(frozen=True)
class Survey:
    """``ask`` answers for one pair, and alone gives verdicts."""

    lookup: Lookup
    asked: Traffic
    viewer: Viewer
    without: Collection[Cause]
    ask: Callable[[End, End], Answer]

    def answer(self, source: End, destination: End) -> Answer:
        """A count of each verdict, and a few pairs with each, the allowed first."""
        counts: collections.Counter[Verdict] = collections.Counter()
        examples = collections.defaultdict(list)
        is_by_audit = False
        for size, pairs in self._sorted(source, destination):
            first, *others = pairs
            answer = self.ask(*first)
            counts[answer.verdict] += size
            is_by_audit |= answer.is_by_audit
            lot = [_Example(*first, answer), *(_Example(*pair) for pair in others)]
            examples[answer.verdict].append(lot)
        found = [verdict for verdict in Verdict if verdict in counts]
        reasons, remarks = [], []
        for verdict in found:
            for opener, answerer, known in _varied(examples[verdict]):
                answer = known or self.ask(opener, answerer)
                reasons.append(answer.about(f"{opener.text} -> {answerer.text}"))
                remarks += answer.remarks
        tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in found)
        total = f"{counted(counts.total(), 'pair')}: {tally}"
        remarks = list(dict.fromkeys(remarks))[:MOST_REASONS]
        verdict = Verdict.of_all(found)
        return Answer(verdict, reasons, remarks, total, is_by_audit=is_by_audit)

    def _sorted(self, source: End, destination: End) -> Iterator[_Pairs]:
        inbound = not source.matches
        pattern, other = (destination, source) if inbound else (source, destination)
        for ids, end in ends.facing(self.lookup, pattern, other, self.viewer):
            is_outside = not (end.group_id or end.matches)
            if is_outside or (not inbound and self._goes_out_and_in(ids[0], end)):
                yield from self._across_the_edge(ids, end, inbound=inbound)
            elif inbound:
                yield from self._between_groups(end, End("", matches=tuple(ids)))
            else:
                yield from self._between_groups(End("", matches=tuple(ids)), end)

    def _goes_out_and_in(self, group_id: str, destination: End) -> bool:
        if not destination.is_floating:
            return False
        here = ends.l3_policy_id(self.lookup, group_id)
        return here != ends.l3_policy_id(self.lookup, str(destination.group_id))

    def _load(self, policy: Policy) -> tuple[list[Topology], Sorter]:
        wired = None
        if verdicts.is_name_service(self.asked):
            wired = wiring.load(self.lookup, policy, floating_ports=())
        topologies = list(assemble(policy, wired).values())
        grants = (
            grant
            for topology in topologies
            for grant in verdicts.bearing_on(topology.grants, self.asked)
            if grant.cause not in self.without
        )
        return topologies, Sorter(grants, self.asked)

    def _between_groups(self, source: End, destination: End) -> Iterator[_Pairs]:
        sources, destinations = (
            end.matches or (str(end.group_id),) for end in (source, destination)
        )
        both = {"id": sorted({*sources, *destinations})}
        policy = policies.of_groups(self.lookup, both, with_outside=False)
        l3_policy_ids = {
            id: group["l3_policy_id"] for id, group in policy.groups.items()
        }
        _, sorter = self._load(policy)
        serving = [
            str(holder.group_id)
            for server in sorter.name_servers
            for holder in ends.holders(self.lookup, server, {})
        ]
        sides = _by_mode(policy, sources), _by_mode(policy, destinations)
        lots = (
            lot
            for pairing in itertools.product(*sides)
            for lot in sorter.between_groups(*pairing, l3_policy_ids, serving)
        )
        for lot in lots:
            examples = [
                (
                    _named(policy, source_id) if source.matches else source,
                    _named(policy, other_id) if destination.matches else destination,
                )
                for source_id, other_id in lot.examples
            ]
            yield _Pairs(lot.count, examples)

    def _across_the_edge(
        self, group_ids: Sequence[str], far: End, *, inbound: bool
    ) -> Iterator[_Pairs]:
        """The groups are in one L3 policy, or in none."""
        policy = policies.of_groups(self.lookup, {"id": group_ids})
        topologies, sorter = self._load(policy)
        outside = [
            part for topology in topologies for part in scene.stretches(topology)
        ]

        def pair(id: str) -> _Pair:
            return (far, _named(policy, id)) if inbound else (_named(policy, id), far)

        peculiar: set[str] = set()
        if not inbound:
            peculiar |= self._by_gateway(policy, topologies, far)
            peculiar |= {
                id
                for topology in topologies
                for grant in topology.domain_grants
                for id in grant.sources
            }
        if far.group_id:
            peculiar |= self._seen_apart(policy, far)
        yield from (_Pairs(1, [pair(id)]) for id in group_ids if id in peculiar)
        others = [id for id in group_ids if id not in peculiar]
        touched = scene.touched(outside, far)
        for ids in _by_mode(policy, others):
            for lot in sorter.across_the_edge(
                ids, touched, inbound=inbound, by_traffic=bool(far.group_id)
            ):
                yield _Pairs(lot.count, [pair(id) for (id,) in lot.examples])

    def _seen_apart(self, policy: Policy, far: End) -> set[str]:
        """The groups that another L3 policy sees by addresses of their own."""
        found = set()
        for topology in assemble(policy, wiring.load(self.lookup, policy)).values():
            for uplink in translation.uplinks_to(topology, far):
                if not uplink.source_nat:
                    return set(policy.groups)
                found |= {str(own.group_id) for own in uplink.floating_addresses}
        return found

    def _by_gateway(
        self, policy: Policy, topologies: Iterable[Topology], far: End
    ) -> set[str]:
        """The groups for which the far end may be a gateway."""
        if not homes.matter(policy, far, self.asked):
            return set()
        owners = {
            grant.sources[0]
            for topology in topologies
            for grant in topology.grants
            if grant.cause is Cause.GATEWAY_NAME_SERVICE
            and far.address in grant.destination_addresses
        }
        members = {"policy_target_group_id": list(policy.groups)}
        lived_in = homes.of_targets(self.lookup, members)
        return owners | {id for id, home_ids in lived_in.items() if home_ids != {id}}


def _by_mode(policy: Policy, group_ids: Sequence[str]) -> list[list[str]]:
    """Those in audit mode apart from the others, as the same rules may not hold."""
    modes = collections.defaultdict(list)
    for id in group_ids:
        modes[kinds.is_audited(policy.groups[id])].append(id)
    return list(modes.values())


def _named(policy: Policy, group_id: str) -> End:
    """A pattern picks only the project's own groups, so the name is not private."""
    return End(policy.groups[group_id]["name"] or group_id, group_id)


def _varied(lots: Iterable[Sequence[_Example]]) -> list[_Example]:
    """A few examples: the first of each lot before the second of any."""
    rounds = itertools.zip_longest(*lots)
    return [pair for pairs in rounds for pair in pairs if pair][:MOST_EXAMPLES]
