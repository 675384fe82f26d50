"""The traffic that rule sets allow, by name. Pure."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gbp_lite.model import addresses, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import blocks, visibility
from gbp_lite.reach.blocks import Block, Party
from gbp_lite.topology import Cause, Grant, OutsideRange, Topology
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.topology import assemble


class Access(NamedTuple):
    """What a source may open to a destination.

    :param partly: the part of ``allow`` that only some of an external policy's
        addresses have, through another that overlaps it.
    :param covered: the addresses of the end that is an external policy.
    """

    allow: tuple[Traffic, ...] = ()
    partly: tuple[Traffic, ...] = ()
    covered: tuple[Span, ...] = ()


def together(accesses: Sequence[Access]) -> Access:
    """What several blocks give one pair. Only pairs of groups are in several."""
    allow = traffic.union([access.allow for access in accesses])
    return accesses[0]._replace(allow=allow)


@dataclasses.dataclass(frozen=True)
class Matrix:
    """Who may reach whom, in blocks of pairs."""

    blocks: Sequence[Block[Access]]
    #: Every party that has been loaded, by id.
    parties: Mapping[str, Party]
    #: Those that it is about, even if they have no traffic.
    subjects: Collection[Party]

    @classmethod
    def of(cls, policy: Policy, project_id: str, *, everyone: bool = False) -> "Matrix":
        """The pairs with an end in the project, or all that ``policy`` holds."""
        parties = _parties(policy, project_id)
        own = {
            id
            for id in parties
            if everyone or policy.party(id)["project_id"] == project_id
        }
        builder = _Builder(parties, own, own & policy.external_policies.keys())
        found = [
            block
            for topology in assemble(policy).values()
            for block in builder.blocks_of(topology)
        ]
        return cls(found, parties, {parties[id] for id in own})

    def involving(self, party: Party) -> "Matrix":
        """Only the pairs with this end."""
        found = []
        for block in self.blocks:
            if party in block.sources:
                found += blocks.block([party], block.destinations, block.fact)
            if party in block.destinations:
                found += blocks.block(block.sources, [party], block.fact)
        return Matrix(found, self.parties, {party})

    def joined(self) -> set[Party]:
        """The parties that have any traffic."""
        return {
            party
            for block in self.blocks
            for party in (*block.sources, *block.destinations)
        }

    def pairs(self) -> Iterator[tuple[Party, Party, Access]]:
        """Each source and destination with any traffic, in order."""
        return blocks.pairs(self.blocks, together)

    def summary(self) -> Iterator[tuple[str, str, Access]]:
        """The same by name, with one line for a large block."""
        return blocks.summarised(self.blocks, together)

    def as_json(self) -> Iterator[dict[str, Any]]:
        """What ``matrix -f json`` prints, pair by pair."""
        for source, destination, spelt in blocks.pairs(self.blocks, _spelt):
            entry: dict[str, Any] = {"from": source.name, "to": destination.name}
            for key, entries in spelt.items():
                entry[key] = list(entries)
            yield entry


def _spelt(accesses: Sequence[Access]) -> dict[str, list[str]]:
    access = together(accesses)
    spelt = {"allow": [str(entry) for entry in access.allow]}
    if access.partly:
        spelt["partly"] = [str(entry) for entry in access.partly]
    return spelt


def _parties(policy: Policy, project_id: str) -> dict[str, Party]:
    """Each is named so that ``why`` would take the name."""
    plain = {}
    for id, party in (policy.groups | policy.external_policies).items():
        owner = "" if party["project_id"] == project_id else f"{party['project_id']}/"
        plain[id] = Party(owner + party["name"], is_outside=id not in policy.groups)
    uses = collections.Counter(plain.values())

    def unambiguous(id: str, party: Party) -> Party:
        if visibility.is_redacted(policy.party(id)):
            return Party(visibility.PRIVATE, party.is_outside, hidden_id=id)
        if not party.name or uses[party] > 1:
            return Party(id, party.is_outside)
        if uses[Party(party.name, not party.is_outside)]:
            prefix = "external" if party.is_outside else "group"
            return Party(f"{prefix}:{party.name}", party.is_outside)
        return party

    return {id: unambiguous(id, party) for id, party in plain.items()}


@dataclasses.dataclass(frozen=True)
class _Builder:
    """Turns grants into the blocks that have an end among ``own``."""

    parties: Mapping[str, Party]
    own: Collection[str]
    own_outsiders: set[str]

    def blocks_of(self, topology: Topology) -> Iterator[Block[Access]]:
        inbound, outbound = [], []
        for grant in topology.grants:
            if grant.cause is not Cause.RULE_SET:
                continue
            if self.parties[grant.sources[0]].is_outside:
                inbound.append(grant)
            elif self.parties[grant.destinations[0]].is_outside:
                outbound.append(grant)
            else:
                yield from self._between_groups(grant)
        yield from self._crossing(topology, inbound, inbound=True)
        yield from self._crossing(topology, outbound, inbound=False)

    def _block(
        self, sources: Iterable[str], destinations: Iterable[str], access: Access
    ) -> list[Block[Access]]:
        return blocks.block(
            (self.parties[id] for id in sources),
            (self.parties[id] for id in destinations),
            access,
        )

    def _between_groups(self, grant: Grant) -> Iterator[Block[Access]]:
        access = Access(grant.traffic)
        own = [id for id in grant.sources if id in self.own]
        others = [id for id in grant.sources if id not in self.own]
        own_destinations = [id for id in grant.destinations if id in self.own]
        yield from self._block(own, grant.destinations, access)
        yield from self._block(others, own_destinations, access)

    def _crossing(
        self, topology: Topology, grants: Sequence[Grant], *, inbound: bool
    ) -> Iterator[Block[Access]]:
        """An external policy also has the traffic of those that overlap it."""
        # For each group, the traffic that each outside range exchanges with it.
        by_group: dict[str, list[list[Traffic]]] = collections.defaultdict(
            lambda: [[] for _ in topology.outside]
        )
        for grant in grants:
            groups, outsiders = grant.sources, grant.destinations
            if inbound:
                groups, outsiders = outsiders, groups
            for position, part in enumerate(topology.outside):
                if not part.external_policy_ids.isdisjoint(outsiders):
                    for id in groups:
                        by_group[id][position] += grant.traffic
        alike = collections.defaultdict(list)
        for id, by_range in by_group.items():
            alike[id in self.own, tuple(map(tuple, by_range))].append(id)
        for (is_own, traffic_by_range), ids in alike.items():
            listed = self._outsiders(topology.outside, only_own=not is_own)
            for positions, outsider_ids in listed.items():
                access = _across(
                    [topology.outside[position] for position in positions],
                    [traffic_by_range[position] for position in positions],
                )
                if access.allow and inbound:
                    yield from self._block(outsider_ids, ids, access)
                elif access.allow:
                    yield from self._block(ids, outsider_ids, access)

    def _outsiders(
        self, ranges: Sequence[OutsideRange], *, only_own: bool
    ) -> dict[tuple[int, ...], list[str]]:
        """External policies, by the positions of the ranges that they cover."""
        positions = collections.defaultdict(list)
        for position, part in enumerate(ranges):
            ids = part.external_policy_ids
            if only_own:
                ids &= self.own_outsiders
            for id in ids:
                positions[id].append(position)
        alike = collections.defaultdict(list)
        for id, covered in positions.items():
            alike[tuple(covered)].append(id)
        return alike


def _across(
    ranges: Sequence[OutsideRange], by_range: Sequence[Sequence[Traffic]]
) -> Access:
    allow = traffic.simplify(entry for entries in by_range for entry in entries)
    partly = traffic.simplify(
        entry for entries in by_range for entry in traffic.minus(allow, entries)
    )
    spans = (addresses.span(cidr) for part in ranges for cidr in part.cidrs)
    return Access(tuple(allow), tuple(partly), tuple(addresses.merge(spans)))
