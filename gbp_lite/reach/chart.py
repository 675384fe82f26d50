"""One project's parties, and the rule sets that join them. Pure.

The matrix says what passes between each pair. This keeps the shape in which that was
written, which is what people want to see drawn.
"""

import dataclasses
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from gbp_lite.model import addresses, kinds, patterns
from gbp_lite.model.schema import Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import matrix, names, ranges, visibility
from gbp_lite.reach.access import Access
from gbp_lite.reach.blocks import Party
from gbp_lite.reach.prefixes import PREFIXES
from gbp_lite.topology import Cause, Grant, Topology, outside, rules
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.topology import assemble

GROUP = kinds.POLICY_TARGET_GROUP.name
EXTERNAL_POLICY = kinds.EXTERNAL_POLICY.name
RULE_SET = kinds.POLICY_RULE_SET.name
TARGET = kinds.POLICY_TARGET.name

_DIGITS = re.compile(r"([0-9]+)")


@dataclasses.dataclass(frozen=True, eq=False)
class Ref:
    """Names a resource. The ``id`` is empty if the viewer may not see it."""

    kind: str
    id: str
    name: str

    @classmethod
    def to(cls, kind: str, resource: Resource) -> "Ref":
        """``resource`` needs its ``id``, ``name`` and ``project_id``."""
        id = "" if visibility.is_redacted(resource) else resource["id"]
        return cls(kind, id, resource["name"] or id)

    @property
    def prefixed(self) -> str:
        """The name of a party or a target as an end, such as ``group:web``."""
        return PREFIXES[kinds.KINDS[self.kind]] + self.name


@dataclasses.dataclass(frozen=True, eq=False)
class Node(Ref):
    """A group or an external policy. Each is made once, and equals only itself."""

    is_own: bool = False
    tags: Collection[str] = ()
    is_audited: bool = False
    is_closed: bool = False
    #: An external policy's CIDRs and domains.
    ranges: Collection[str] = ()

    @property
    def is_outside(self) -> bool:
        """Whether it is an external policy."""
        return self.kind == EXTERNAL_POLICY

    @functools.cached_property
    def order(self) -> tuple[bool, list[str]]:
        """A sort key by which groups come first."""
        return self.is_outside, naturally(self.name)


def naturally(name: str) -> list[str]:
    """A sort key by which ``g2`` comes before ``g10``."""
    parts = _DIGITS.split(name)
    parts[1::2] = (number.zfill(20) for number in parts[1::2])
    return parts


def in_order(nodes: Collection[Node]) -> list[Node]:
    """As people expect them."""
    return sorted(nodes, key=lambda node: node.order)


def matching(text: str, nodes: Iterable[Node]) -> list[Node]:
    """Those that a pattern or ``tag:`` picks, or whose names have a text in them."""
    is_pattern = patterns.is_pattern(text)
    return [
        node
        for node in nodes
        if text.lower() in node.name.lower()
        or (is_pattern and patterns.matches(text, vars(node)))
    ]


class Contract(NamedTuple):
    """What one rule set lets some sources open to some destinations."""

    rule_set: Ref
    sources: frozenset[Node]
    destinations: frozenset[Node]
    #: That of each rule in force this way, with the ids of what it rests on.
    traffic: Mapping[Traffic, Collection[str]]
    grant: Grant
    l3_policy_id: str
    #: Then it passes only to the addresses of the destination's ``domains``.
    is_by_name: bool


class Passage(NamedTuple):
    """All that one party may open to another."""

    source: Node
    destination: Node
    access: Access


class Chart:
    """Has only the traffic with an end in the project.

    :param policy: as the viewer may see it.
    """

    def __init__(self, policy: Policy, project_id: str) -> None:
        self.policy = policy
        self._project_id = project_id
        self._parties = matrix.parties_of(policy, project_id)
        #: By the id of the group or external policy.
        self.nodes = {id: self._node(id) for id in self._parties}

    def _node(self, id: str) -> Node:
        party, resource = self._parties[id], self.policy.party(id)
        is_own = resource["project_id"] == self._project_id
        if party.hidden_id:
            return Node(EXTERNAL_POLICY, "", party.name)
        name = (resource["name"] or id) if is_own else party.name
        if party.is_outside:
            written = (*resource["cidrs"], *resource["domains"])
            return Node(EXTERNAL_POLICY, id, name, is_own, ranges=written)
        is_audited, is_open = kinds.is_audited(resource), resource["intra_ptg_allow"]
        return Node(GROUP, id, name, is_own, resource["tags"], is_audited, not is_open)

    @functools.cached_property
    def topologies(self) -> dict[str, Topology]:
        """Without their wiring."""
        return assemble(self.policy)

    @functools.cached_property
    def own(self) -> list[Node]:
        """The project's groups and then its external policies, by name."""
        return in_order([node for node in self.nodes.values() if node.is_own])

    def users(self, rule_set_id: str) -> tuple[list[Node], list[Node]]:
        """Those who consume a rule set, and those who provide it.

        A private one is listed only if that joins it to the project.
        """
        met: set[Node] = set()
        has_private = not all(node.id for node in self.nodes.values())
        if has_private:
            for contract in self.contracts(self.own, rule_set_id):
                met |= contract.sources | contract.destinations
        consumers, providers = (
            [
                node
                for id, node in self.nodes.items()
                if rule_set_id in self.policy.party(id)[side]
                and (node.id or node in met)
            ]
            for side in (CONSUMED, PROVIDED)
        )
        return in_order(consumers), in_order(providers)

    def clauses(self, rule_set_id: str) -> list[rules.Clause]:
        """Its rules, whether in force or not."""
        return rules.clauses(self.policy, rule_set_id)

    def narrowest(self, external_policy_ids: Collection[str]) -> Node | None:
        """The one of these that stands for the fewest addresses, and may be seen."""
        known = [id for id in external_policy_ids if id in self._sizes]
        return self.nodes[min(known, key=self._sizes.__getitem__)] if known else None

    @functools.cached_property
    def _sizes(self) -> dict[str, int]:
        def size(spans: list[addresses.Span]) -> int:
            return sum(last - first + 1 for first, last in spans)

        return {
            id: size(outside.narrowed(external))
            for id, external in self.policy.external_policies.items()
            if self.nodes[id].id
        }

    def spans(self, external_policy: Node) -> list[addresses.Span]:
        """The addresses that it stands for, given the routes and pools here."""
        return addresses.merge(
            addresses.span(cidr)
            for topology in self.topologies.values()
            # One without a group that may be seen would give its pool away.
            if topology.groups
            for cidr in topology.cidrs_of(external_policy.id)
        )

    def addresses_of(self, external_policy: Node) -> str:
        """The same in words."""
        return ranges.spelt(self.spans(external_policy))

    def covering(self, address: str) -> list[Node]:
        """The project's external policies that stand for an address."""
        point = [addresses.point(address)]
        return [
            node
            for node in self.own
            if node.is_outside and addresses.intersect(self.spans(node), point)
        ]

    # Contracts

    def contracts(
        self, around: Collection[Node], rule_set_id: str | None = None
    ) -> list[Contract]:
        """Those with any of these parties on a side, by the name of the rule set.

        :param rule_set_id: only that rule set's.
        """
        ids = {node.id for node in around}
        found = [
            contract
            for topology in self.topologies.values()
            for grant, is_by_name in _by_rule_sets(topology)
            if not (
                ids.isdisjoint(grant.sources) and ids.isdisjoint(grant.destinations)
            )
            for contract in self._contracts(grant, topology.id, is_by_name)
            if rule_set_id in (None, contract.rule_set.id)
        ]
        return sorted(found, key=lambda contract: contract.rule_set.name)

    def _contracts(
        self, grant: Grant, l3_policy_id: str, is_by_name: bool
    ) -> Iterator[Contract]:
        id = str(grant.rule_set_id)
        rule_set = Ref.to(RULE_SET, self.policy.rule_sets[id])
        traffic = {
            clause.traffic: (id, clause.rule["id"], clause.classifier["id"])
            for clause in self.clauses(id)
            if not clause.fault and clause.runs(to_provider=not grant.from_providers)
        }
        sources, destinations = (
            frozenset(self.nodes[id] for id in side)
            for side in (grant.sources, grant.destinations)
        )
        own = frozenset(node for node in sources if node.is_own)
        own_destinations = frozenset(node for node in destinations if node.is_own)
        for sides in ((own, destinations), (sources - own, own_destinations)):
            if all(sides):
                yield Contract(
                    rule_set, *sides, traffic, grant, l3_policy_id, is_by_name
                )

    def behind(
        self, source: Node, destination: Node, contracts: Iterable[Contract]
    ) -> list[Contract]:
        """Those that join a pair, also through an outside end that overlaps."""
        return [
            contract
            for contract in contracts
            if self._is_among(source, contract.sources, contract)
            and self._is_among(destination, contract.destinations, contract)
        ]

    def _is_among(self, node: Node, side: frozenset[Node], contract: Contract) -> bool:
        if node in side or contract.is_by_name or not node.is_outside:
            return node in side
        return any(
            node in sharing and not sharing.isdisjoint(side)
            for sharing in self._sharing[contract.l3_policy_id]
        )

    @functools.cached_property
    def _sharing(self) -> dict[str, list[set[Node]]]:
        """For each L3 policy and outside range, the external policies that have it."""
        return {
            id: [
                {self.nodes[id] for id in part.external_policy_ids}
                for part in topology.outside
            ]
            for id, topology in self.topologies.items()
        }

    # The matrix

    @functools.cached_property
    def _matrix(self) -> matrix.Matrix:
        return matrix.Matrix.of(
            self.policy, self._project_id, topologies=self.topologies
        )

    @functools.cached_property
    def _nodes_of_parties(self) -> dict[Party, Node]:
        return {party: self.nodes[id] for id, party in self._parties.items()}

    @functools.cached_property
    def _parties_of_nodes(self) -> dict[Node, Party]:
        return {node: party for party, node in self._nodes_of_parties.items()}

    def joined(self) -> list[Node]:
        """The project's own, and the others that have any traffic with them."""
        others = map(self._nodes_of_parties.__getitem__, self._matrix.joined())
        return in_order({*self.own, *others})

    def passages(
        self, sources: Collection[Node], destinations: Collection[Node]
    ) -> list[Passage]:
        """The matrix's pairs among these, in order. A closed group has its own."""
        parties, nodes = self._parties_of_nodes, self._nodes_of_parties
        part = self._matrix.restricted(
            {parties[node] for node in sources},
            {parties[node] for node in destinations},
        )
        found = [
            Passage(nodes[source], nodes[destination], access)
            for source, destination, access in part.pairs()
        ]
        return sorted(
            found, key=lambda passage: (passage.source.order, passage.destination.order)
        )

    def reached(self, sources: Collection[Node]) -> set[Node]:
        """Those to which any of these may open something."""
        wanted = {self._parties_of_nodes[node] for node in sources}
        return {
            self._nodes_of_parties[party]
            for block in self._matrix.between()
            if not wanted.isdisjoint(block.sources)
            for party in block.destinations
        }


def _by_rule_sets(topology: Topology) -> Iterator[tuple[Grant, bool]]:
    """Each grant, and whether it is by name."""
    for grant in topology.grants:
        if grant.cause is Cause.RULE_SET:
            yield grant, False
    for named in topology.domain_grants:
        if named.traffic:
            yield names.as_grant(named), True
