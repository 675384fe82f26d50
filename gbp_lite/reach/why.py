"""Says whether traffic passes between two ends, and gives the reason."""

import dataclasses
import enum
from collections.abc import Iterator

from gbp_lite.model import addresses, traffic
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends, translation
from gbp_lite.reach.ends import End
from gbp_lite.topology import outside, rules
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import CONSUMED, PROVIDED, Policy
from gbp_lite.topology.rules import Clause, label

_MOST_REASONS = 5


class Verdict(enum.StrEnum):
    ALLOWED = "allowed"
    PARTLY = "partly allowed"
    DENIED = "denied"


@dataclasses.dataclass(frozen=True)
class Answer:
    verdict: Verdict
    reasons: list[str]
    remarks: list[str] = dataclasses.field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        allowed = self.verdict is Verdict.ALLOWED
        return {"allowed": allowed, **dataclasses.asdict(self)}


def _denied(reason: str) -> Answer:
    return Answer(Verdict.DENIED, [reason])


def why(
    lookup: Lookup,
    source: End,
    destination: End,
    asked: Traffic,
    *,
    name_servers: bool = True,
) -> Answer:
    """Reads only the two ends, their rule sets, and their way to the outside."""
    both = (source, destination)
    inside = [end for end in both if end.group_id]
    for end in both:
        if problem := _cut_off(lookup, end):
            return _denied(problem)
    if len({addresses.version(end.address) for end in both if end.address}) > 1:
        return _denied("one address is IPv4 and the other IPv6")
    if not inside:
        return _denied(
            "neither end is a group or target, and two outside ends are never joined"
        )
    if (
        name_servers
        and asked in traffic.NAME_SERVICE
        and _serves_names(lookup, source, destination)
    ):
        return Answer(
            Verdict.ALLOWED, [f"{destination.text} is the group's name server"]
        )
    named = [end.external_policy_id for end in both if end.external_policy_id]
    policy = policies.load(
        lookup,
        {"id": [end.group_id for end in inside]},
        external_policies={"id": named},
        with_outside=len(inside) == 1,
    )
    question = _Question(lookup, policy, asked)
    if len(inside) == 2:
        return question.between_groups(source, destination)
    return question.across_the_edge(source, destination)


def _cut_off(lookup: Lookup, end: End) -> str | None:
    if end.target is None:
        return None
    if not (end.group_id and end.target["port_id"]):
        return (
            f"target {label(end.target)} has no {'port' if end.group_id else 'group'}"
        )
    if not lookup.get("port", end.target["port_id"], ["admin_state_up"])[
        "admin_state_up"
    ]:
        return f"the port of target {label(end.target)} is disabled (admin_state_up)"
    return None


def _serves_names(lookup: Lookup, source: End, destination: End) -> bool:
    if not source.group_id:
        return False
    candidates = {destination.address}
    if destination.target and not destination.address:
        port = lookup.get("port", destination.target["port_id"], ["fixed_ips"])
        candidates = {fixed["ip_address"] for fixed in port["fixed_ips"]}
    ids = lookup.get("policy_target_group", source.group_id, ["subnets"])["subnets"]
    subnets = lookup.list("subnet", {"id": ids}, ["dns_nameservers"])
    return any(candidates.intersection(subnet["dns_nameservers"]) for subnet in subnets)


class _Question:
    def __init__(self, lookup: Lookup, policy: Policy, asked: Traffic) -> None:
        self._lookup = lookup
        self._policy = policy
        self._asked = asked

    def between_groups(self, source: End, destination: End) -> Answer:
        one, other = (
            self._policy.groups[str(end.group_id)] for end in (source, destination)
        )
        if one is other:
            return Answer(
                Verdict.ALLOWED, [f"inside group {label(one)} everything is allowed"]
            )
        if one["l3_policy_id"] and one["l3_policy_id"] == other["l3_policy_id"]:
            return self._judge([[(one, other)]])
        if destination.is_floating:
            return self._out_and_in(source, destination)
        return _denied(
            f"{label(one)} and {label(other)} are in different L3 policies, which are "
            "never joined directly"
        )

    def _out_and_in(self, source: End, destination: End) -> Answer:
        """To another L3 policy's floating address: each side sees the outside."""
        assert destination.address
        lookup, asked = self._lookup, self._asked
        outer = End(destination.text, address=destination.address)
        leaving = why(lookup, source, outer, asked)
        if leaving.verdict is Verdict.DENIED:
            return leaving
        policy = policies.load(lookup, {"id": [source.group_id]})
        arriving = [
            why(lookup, End(address, address=address), destination, asked)
            for address in translation.sources(lookup, policy, source, outer)
        ]
        verdicts = {one.verdict for one in arriving}
        if verdicts == {Verdict.DENIED}:
            return _denied(f"it may leave, but not arrive: {arriving[0].reasons[0]}")
        reasons = [line for one in (leaving, *arriving) for line in one.reasons]
        is_whole = verdicts | {leaving.verdict} == {Verdict.ALLOWED}
        verdict = Verdict.ALLOWED if is_whole else Verdict.PARTLY
        return Answer(verdict, list(dict.fromkeys(reasons)), leaving.remarks)

    def across_the_edge(self, source: End, destination: End) -> Answer:
        inbound = not source.group_id
        near, far = (destination, source) if inbound else (source, destination)
        group = self._policy.groups[str(near.group_id)]
        if not group["l3_policy_id"]:
            return _denied(f"group {label(group)} has no L3 policy")
        l3_policy = self._policy.l3_policies[group["l3_policy_id"]]
        zones = [
            zone
            for zone in outside.zones(self._coverage(l3_policy, near))
            if far.external_policy_id in zone.external_policy_ids
            or (
                far.address
                and addresses.intersect(zone.spans, [addresses.point(far.address)])
            )
        ]
        if not zones:
            return _denied(self._no_way(l3_policy, far))
        answer = self._judge(
            [
                [
                    (other, group) if inbound else (group, other)
                    for other in self._covering(zone, far)
                ]
                for zone in zones
            ]
        )
        remarks = []
        for zone in zones[:_MOST_REASONS]:
            if len(zone.external_policy_ids) > 1:
                names = " and ".join(map(label, self._covering(zone, far)))
                where = far.address or ", ".join(addresses.prefixes(zone.spans)[:3])
                remarks.append(
                    f"external policies {names} overlap at {where}, which gets the "
                    "traffic of each"
                )
        if answer.verdict is not Verdict.DENIED:
            remarks += translation.remarks(
                self._lookup, self._policy, l3_policy, near, far, inbound=inbound
            )
        return dataclasses.replace(answer, remarks=remarks)

    def _coverage(
        self, l3_policy: Resource, near: End
    ) -> dict[str, list[addresses.Span]]:
        covered = outside.coverage(self._policy, l3_policy["id"])
        if near.address is None:
            return covered
        family = [addresses.family(addresses.version(near.address))]
        return {id: addresses.intersect(spans, family) for id, spans in covered.items()}

    def _covering(self, zone: outside.Zone, far: End) -> list[Resource]:
        found = map(
            self._policy.external_policies.__getitem__, zone.external_policy_ids
        )
        return sorted(
            found, key=lambda one: (one["id"] != far.external_policy_id, one["name"])
        )

    def _no_way(self, l3_policy: Resource, far: End) -> str:
        name = f"L3 policy {label(l3_policy)}"
        if far.address and ends.in_pool(l3_policy, far.address):
            return f"{far.address} is in the pool of {name}, but no target has it"
        if not l3_policy["external_segments"]:
            return f"{name} is on no external segment"
        if far.address:
            routed = outside.behind(self._policy.segments.values(), l3_policy)
            if not addresses.intersect(routed, [addresses.point(far.address)]):
                return f"no segment of {name} has a route to {far.address}"
            return f"no external policy covers {far.address}"
        external = self._policy.external_policies[str(far.external_policy_id)]
        if set(external["external_segments"]).isdisjoint(
            l3_policy["external_segments"]
        ):
            return f"external policy {label(external)} is on no segment of {name}"
        return f"external policy {label(external)} has no route in that IP version"

    def _joining(
        self, source: Resource, destination: Resource
    ) -> Iterator[tuple[Clause, bool]]:
        """Each rule that joins the two, and whether it runs the way asked."""
        for mine, theirs in ((CONSUMED, PROVIDED), (PROVIDED, CONSUMED)):
            for id in source[mine]:
                for clause in (
                    rules.clauses(self._policy, id) if id in destination[theirs] else ()
                ):
                    yield clause, clause.runs(to_provider=mine == CONSUMED)

    def _judge(self, zones: list[list[tuple[Resource, Resource]]]) -> Answer:
        """Each zone is a list of (source, destination) pairs whose traffic adds up."""
        reasons, missing = [], []
        for pairs in zones:
            opened = []
            for source, destination in pairs:
                for clause, runs in self._joining(source, destination):
                    if (
                        runs
                        and not clause.fault
                        and traffic.overlap(clause.traffic, self._asked)
                    ):
                        opened.append(clause.traffic)
                        reasons.append(_allowed_by(clause, source, destination))
            missing += traffic.minus([self._asked], opened)
        reasons = list(dict.fromkeys(reasons))[:_MOST_REASONS]
        if not reasons:
            misses = [
                miss
                for pairs in zones
                for pair in pairs
                for miss in self._misses(*pair)
            ]
            return _denied(min(misses, key=lambda miss: miss[0])[1])
        if not missing:
            return Answer(Verdict.ALLOWED, reasons)
        rest = ", ".join(map(str, traffic.simplify(missing))).replace("any", "the rest")
        where = " for every address" if len(zones) > 1 else ""
        return Answer(Verdict.PARTLY, [*reasons, f"nothing allows {rest}{where}"])

    def _misses(
        self, source: Resource, destination: Resource
    ) -> Iterator[tuple[int, str]]:
        """(distance, explanation) of all that comes close."""
        others = []
        for clause, runs in self._joining(source, destination):
            if not traffic.overlap(clause.traffic, self._asked):
                others += [clause] if runs and not clause.fault else []
            elif runs:
                yield 0, f"{clause} would allow it, but {self._fault(clause)}"
            else:
                yield (
                    1,
                    (
                        f"wrong direction: {clause} has direction "
                        f"{clause.classifier['direction']!r}, "
                        f"which runs from {label(destination)} to {label(source)}"
                    ),
                )
        yield from self._one_sided(source, destination)
        if others:
            same = [
                one for one in others if one.traffic.protocol == self._asked.protocol
            ]
            sets = " and ".join(
                dict.fromkeys(label(one.rule_set) for one in same or others)
            )
            opened = ", ".join(
                map(str, traffic.simplify(one.traffic for one in same or others))
            )
            yield (
                3,
                f"wrong {'port' if same else 'protocol'}: rule set {sets} joins them, "
                f"but for {opened}",
            )
        yield (
            5,
            f"no rule set joins {label(source)} to {label(destination)} for this "
            "traffic",
        )

    def _fault(self, clause: Clause) -> str:
        if clause.fault == rules.SILENCED:
            parent = self._policy.rule_sets[clause.rule_set["parent_id"]]
            return (
                f"it is silenced by the parent {label(parent)}, which has no rule "
                f"in force with classifier {label(clause.classifier)}"
            )
        return (
            "it is disabled"
            if clause.fault == rules.DISABLED
            else "it has no allow action"
        )

    def _one_sided(
        self, source: Resource, destination: Resource
    ) -> Iterator[tuple[int, str]]:
        """Rule sets with the right traffic, which only one of the ends uses."""
        verbs = {PROVIDED: "provide", CONSUMED: "consume"}
        for user, other in ((source, destination), (destination, source)):
            for side, opposite in ((CONSUMED, PROVIDED), (PROVIDED, CONSUMED)):
                to_provider = (side == CONSUMED) == (user is source)
                for id in user[side]:
                    opened = rules.opened(self._policy, id, to_provider=to_provider)
                    if id in other[opposite] or not any(
                        traffic.overlap(one, self._asked) for one in opened
                    ):
                        continue
                    start = (
                        f"{label(user)} {verbs[side]}s rule set "
                        f"{label(self._policy.rule_sets[id])}, but"
                    )
                    if self._is_taken(id, opposite):
                        yield 4, f"{start} {label(other)} does not {verbs[opposite]} it"
                    else:
                        yield 2, f"{start} nobody {verbs[opposite]}s it"

    def _is_taken(self, rule_set_id: str, side: str) -> bool:
        return any(
            self._lookup.list(kind, {side: [rule_set_id]}, ["id"])
            for kind in ("policy_target_group", "external_policy")
        )


def _allowed_by(clause: Clause, source: Resource, destination: Resource) -> str:
    inward = (
        clause.rule_set["id"] in source[CONSUMED]
        and clause.rule_set["id"] in destination[PROVIDED]
    )
    consumer, provider = (source, destination) if inward else (destination, source)
    return (
        f"{label(provider)} provides and {label(consumer)} consumes rule set "
        f"{label(clause.rule_set)}: rule {label(clause.rule)}, classifier "
        f"{label(clause.classifier)} ({clause.traffic}, direction "
        f"{clause.classifier['direction']})"
    )
