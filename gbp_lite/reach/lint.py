"""Finds what is allowed in a policy, but is probably not meant. Pure."""

import collections
import dataclasses
import functools
from collections.abc import Collection, Iterator

from gbp_lite.model import addresses, kinds, traffic
from gbp_lite.reach import blocks, ranges
from gbp_lite.reach.access import Access, together
from gbp_lite.reach.blocks import Block
from gbp_lite.reach.matrix import Matrix
from gbp_lite.topology import rules
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.rules import Clause, label
from gbp_lite.topology.topology import assemble


@dataclasses.dataclass(frozen=True)
class Note:
    """A remark about the resource with this id."""

    id: str
    message: str
    #: It only tells what is open to the outside, which may well be meant.
    is_opening: bool = False


def lint(policy: Policy, project_id: str) -> Iterator[Note]:
    """Every warning about one project's policy."""
    parents = {rule_set["parent_id"] for rule_set in policy.rule_sets.values()}
    yield from _unused_rule_sets(policy, parents)
    for id in policy.rule_sets:
        for message in _idle_rules(policy, id, is_parent=id in parents):
            yield Note(id, message)
    yield from _idle_next_hops(policy)
    matrix = Matrix.of(policy, project_id)
    joined = matrix.joined()
    for id, group in policy.groups.items():
        is_quarantine = not (
            group["intra_ptg_allow"] or group[PROVIDED] or group[CONSUMED]
        )
        is_reached = matrix.parties[id] in joined or kinds.is_audited(group)
        if not (is_reached or is_quarantine):
            yield Note(
                id,
                f"group {label(group)} is isolated: nothing reaches it, and it "
                "reaches nothing",
            )
    yield from _open_to_the_outside(policy, matrix)


def _open_to_the_outside(policy: Policy, matrix: Matrix) -> Iterator[Note]:
    ids = {party: id for id, party in matrix.parties.items()}
    crossing = [block for block in matrix.blocks if block.fact.covered]
    externals = policy.external_policies.values()
    if any(external["cidrs"] or external["except"] for external in externals):
        # Ranges are meant to overlap, and each would repeat what the others open.
        crossing = list(_by_own_contracts(policy, matrix))
    spelt = functools.cache(ranges.spelt)
    for source, destination, access in blocks.pairs(crossing, together):
        inside, way = (destination, "from") if source.is_outside else (source, "to")
        message = (
            f"open {way} the outside: {source.name} -> {destination.name} "
            f"{', '.join(map(str, access.allow))} for {spelt(access.covered)}"
        )
        if access.partly:
            message += f" ({', '.join(map(str, access.partly))} for only part of that)"
        yield Note(ids[inside], message, is_opening=True)
    by_name = [block for block in matrix.blocks if block.fact.by_name.allow]
    for source, destination, access in blocks.pairs(by_name, together):
        pair = f"{source.name} -> {destination.name}"
        message = f"open to the outside: {pair} {access.in_words()}"
        yield Note(ids[source], message, is_opening=True)


def _by_own_contracts(policy: Policy, matrix: Matrix) -> Iterator[Block[Access]]:
    """What crosses, given only to the external policy that has the rule set."""
    for topology in assemble(policy).values():
        spans: dict[str, list[addresses.Span]] = collections.defaultdict(list)
        for part in topology.outside:
            for id in part.external_policy_ids:
                spans[id] += map(addresses.span, part.cidrs)
        covered = {id: tuple(addresses.merge(found)) for id, found in spans.items()}
        for grant in topology.grants:
            for id in covered.keys() & {*grant.sources, *grant.destinations}:
                sources, destinations = grant.sources, grant.destinations
                if id in sources:
                    sources = (id,)
                else:
                    destinations = (id,)
                yield from blocks.block(
                    (matrix.parties[end] for end in sources),
                    (matrix.parties[end] for end in destinations),
                    Access(grant.traffic, covered=covered[id]),
                )


def _idle_next_hops(policy: Policy) -> Iterator[Note]:
    for id, segment in policy.segments.items():
        routes = segment["external_routes"]
        counts = collections.Counter(route["destination"] for route in routes)
        for destination, count in counts.items():
            if count > 1:
                yield Note(
                    id,
                    f"external segment {label(segment)} has {count} routes to "
                    f"{destination}, and only the first is used",
                )


def _unused_rule_sets(policy: Policy, parents: Collection[str]) -> Iterator[Note]:
    parties = [*policy.groups.values(), *policy.external_policies.values()]
    used = {
        role: {id for party in parties for id in party[side]}
        for role, side in (("provider", PROVIDED), ("consumer", CONSUMED))
    }
    for id, rule_set in policy.rule_sets.items():
        lacking = [role for role, ids in used.items() if id not in ids]
        # A parent does its work without any users.
        if lacking and not (id in parents and len(lacking) == len(used)):
            yield Note(
                id, f"rule set {label(rule_set)} has no {' and no '.join(lacking)}"
            )


def _idle_rules(policy: Policy, rule_set_id: str, *, is_parent: bool) -> Iterator[str]:
    clauses = rules.clauses(policy, rule_set_id)
    # A parent's narrow rule still approves its classifier for the children.
    live = [clause for clause in clauses if not (clause.fault or is_parent)]
    wider = dict(_covered(live))
    for clause in clauses:
        if clause.fault == rules.SILENCED:
            parent = policy.rule_sets[clause.rule_set["parent_id"]]
            yield f"{clause} is silenced by the parent {label(parent)}"
        elif clause.fault == rules.NO_ALLOW:
            yield f"{clause} has no allow action, so it opens nothing"
        elif cover := wider.get(clause.rule["id"]):
            yield f"{clause} is covered by the wider rule {label(cover.rule)}"


def _covered(clauses: list[Clause]) -> Iterator[tuple[str, Clause]]:
    """Each needless rule's id, with what covers it. Of equals, the last stays."""

    def widest_first(clause: Clause) -> tuple[int, int, bool]:
        first, last = traffic.span(clause.traffic)
        return first, -last, clause.classifier["direction"] != "bi"

    # By direction, the clause that reaches furthest so far.
    furthest: dict[str, Clause] = {}
    last_first = reversed(clauses)
    for clause in sorted(last_first, key=widest_first):
        direction = clause.classifier["direction"]
        for other in filter(None, map(furthest.get, ("bi", direction))):
            if addresses.within(
                traffic.span(clause.traffic), traffic.span(other.traffic)
            ):
                yield clause.rule["id"], other
                break
        else:
            furthest[direction] = clause
