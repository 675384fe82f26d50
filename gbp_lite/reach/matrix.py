"""The traffic that rule sets allow, by name. Pure."""

import collections
import dataclasses
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from gbp_lite.model import addresses, kinds, traffic
from gbp_lite.reach import blocks, closed, visibility
from gbp_lite.reach.access import Access, ByName, Overlaps, together
from gbp_lite.reach.blocks import Block, Party
from gbp_lite.reach.prefixes import PREFIXES
from gbp_lite.topology import Cause, DomainGrant, Grant, Topology, rules
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.topology import assemble

__all__ = ["Access", "Matrix"]


@dataclasses.dataclass(frozen=True)
class Matrix:
    """Who may reach whom, in blocks of pairs.

    Only a closed group is paired with itself, and it is even if nothing passes.
    """

    blocks: Sequence[Block[Access]]
    #: Every party that has been loaded, by id.
    parties: Mapping[str, Party]
    #: Those that it is about, even if they have no traffic.
    subjects: Collection[Party]
    #: The names of those in audit mode, which have more traffic than it shows.
    audited: Collection[str] = ()

    @classmethod
    def of(
        cls,
        policy: Policy,
        project_id: str,
        *,
        everyone: bool = False,
        topologies: Mapping[str, Topology] | None = None,
    ) -> "Matrix":
        """The pairs with an end in the project, or all that ``policy`` holds.

        :param topologies: those of ``policy``, if they have been assembled already.
        """
        parties = parties_of(policy, project_id)
        own = {
            id
            for id in parties
            if everyone or policy.party(id)["project_id"] == project_id
        }
        builder = _Builder(parties, own, own & policy.external_policies.keys())
        found = [
            block
            for topology in (topologies or assemble(policy)).values()
            for block in builder.blocks_of(topology)
        ]
        opened = functools.cache(functools.partial(rules.opened, policy))
        found += blocks.within(
            (parties[id], _all_of(closed.grants_within(group, opened)))
            for id, group in policy.groups.items()
            if id in own and not group["intra_ptg_allow"]
        )
        audited = [
            parties[id].name
            for id, group in policy.groups.items()
            if id in own and kinds.is_audited(group)
        ]
        return cls(found, parties, {parties[id] for id in own}, audited)

    @functools.cached_property
    def closed(self) -> dict[Party, Access]:
        """What passes within each of its groups that has ``intra_ptg_allow`` false."""
        return {
            group: block.fact
            for block in self.blocks
            if block.is_within
            for group in block.sources
        }

    def involving(self, *parties: Party) -> "Matrix":
        """Only the pairs with one of these ends."""
        chosen = set(parties)
        found = blocks.within(
            (group, access) for group, access in self.closed.items() if group in chosen
        )
        for block in self.between():
            sources, destinations = set(block.sources), set(block.destinations)
            found += blocks.block(sources & chosen, destinations, block.fact)
            found += blocks.block(sources - chosen, destinations & chosen, block.fact)
        return Matrix(found, self.parties, chosen, self.audited)

    def restricted(self, sources: Set[Party], destinations: Set[Party]) -> "Matrix":
        """Only the pairs from one of these sources to one of these destinations."""
        found = blocks.within(
            (group, self.closed[group])
            for group in self.closed.keys() & sources & destinations
        )
        for block in self.between():
            if openers := [party for party in block.sources if party in sources]:
                answerers = (
                    party for party in block.destinations if party in destinations
                )
                found += blocks.block(openers, answerers, block.fact)
        return dataclasses.replace(self, blocks=found)

    def between(self) -> list[Block[Access]]:
        """The blocks that are about pairs of different parties."""
        return [block for block in self.blocks if not block.is_within]

    def joined(self) -> set[Party]:
        """The parties that have any traffic with another."""
        return {
            party
            for block in self.between()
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
        for source, destination, ways in blocks.pairs(self.blocks, _spelt):
            for spelt in ways:
                entry: dict[str, Any] = {"from": source.name, "to": destination.name}
                for key, entries in spelt.items():
                    entry[key] = list(entries)
                if source == destination:
                    entry["closed"] = True
                yield entry


def _all_of(grants: Iterable[Grant]) -> Access:
    entries = (entry for grant in grants for entry in grant.traffic)
    return Access(tuple(traffic.simplify(entries)))


def _spelt(accesses: Sequence[Access]) -> list[dict[str, list[str]]]:
    """One entry for what is allowed by address, and one for what is by name."""
    access = together(accesses)
    spelt = {"allow": [str(entry) for entry in access.allow]}
    if access.partly:
        spelt["partly"] = [str(entry) for entry in access.partly]
    allow, domains, _ = access.by_name
    if not allow:
        return [spelt]
    by_name = {"allow": [str(entry) for entry in allow], "domains": list(domains)}
    return [spelt, by_name] if access.allow else [by_name]


def parties_of(policy: Policy, project_id: str) -> dict[str, Party]:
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
            kind = (
                kinds.EXTERNAL_POLICY if party.is_outside else kinds.POLICY_TARGET_GROUP
            )
            return Party(PREFIXES[kind] + party.name, party.is_outside)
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
        if inbound or outbound:
            outside = Overlaps(topology)
            yield from self._crossing(outside, inbound, inbound=True)
            yield from self._crossing(outside, outbound, inbound=False)
        yield from self._by_name(topology.domain_grants)

    def _by_name(self, grants: Iterable[DomainGrant]) -> Iterator[Block[Access]]:
        of_pairs = collections.defaultdict(list)
        for grant in grants:
            external_id = grant.external_policy_id
            for id in grant.sources:
                if grant.traffic and (id in self.own or external_id in self.own):
                    of_pairs[id, external_id].append(grant)
        alike = collections.defaultdict(list)
        for (id, external_id), found in of_pairs.items():
            alike[external_id, tuple(grant.rule_set_id for grant in found)].append(id)
        for (external_id, _), ids in alike.items():
            found = of_pairs[ids[0], external_id]
            is_private = bool(self.parties[external_id].hidden_id)
            by_name = ByName(
                traffic.union([grant.traffic for grant in found]),
                (visibility.PRIVATE,) if is_private else found[0].domains,
                tuple(addresses.merge(map(addresses.span, found[0].cidrs))),
            )
            yield from self._block(ids, [external_id], Access(by_name=by_name))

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
        self, outside: Overlaps, grants: Sequence[Grant], *, inbound: bool
    ) -> Iterator[Block[Access]]:
        """An external policy also has the traffic of those that overlap it."""
        opened = collections.defaultdict(list)
        for grant in grants:
            groups, outsiders = grant.sources, grant.destinations
            if inbound:
                groups, outsiders = outsiders, groups
            reached = outside.positions(outsiders), grant.traffic
            for id in groups:
                opened[id].append(reached)
        alike = collections.defaultdict(list)
        for id, reaches in opened.items():
            alike[id in self.own, frozenset(reaches)].append(id)
        for (is_own, shared), ids in alike.items():
            listed = None if is_own else self.own_outsiders
            for outsider_ids, access in outside.accesses(shared, listed):
                if inbound:
                    yield from self._block(outsider_ids, ids, access)
                else:
                    yield from self._block(ids, outsider_ids, access)
