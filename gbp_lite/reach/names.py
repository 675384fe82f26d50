"""Answers for a group and the outside, where ``domains`` have a say. Pure."""

import dataclasses
from collections.abc import Iterator

from gbp_lite.model import addresses, domains, traffic
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ranges, translation, visibility
from gbp_lite.reach.crossing import Crossing
from gbp_lite.reach.ends import End
from gbp_lite.reach.scene import Scene
from gbp_lite.reach.verdicts import MOST_REASONS, Answer, Judge, Part, Verdict
from gbp_lite.topology import Cause, DomainGrant, Grant
from gbp_lite.topology.outside import EVERYWHERE
from gbp_lite.topology.rules import label


def as_grant(grant: DomainGrant) -> Grant:
    """The same ends and traffic, as though the names had been resolved."""
    return Grant(
        f"{grant.rule_set_id} in {grant.external_policy_id}",
        Cause.RULE_SET,
        grant.sources,
        (grant.external_policy_id,),
        grant.traffic,
        rule_set_id=grant.rule_set_id,
    )


@dataclasses.dataclass(frozen=True)
class Outbound:
    """A connection that ``crossing.near`` opens."""

    crossing: Crossing
    asked: Traffic

    @property
    def _scene(self) -> Scene:
        return self.crossing.scene

    def answer(self) -> Answer:
        """That of the crossing, with what is allowed by name."""
        far, externals = self.crossing.far, self._scene.policy.external_policies
        if far.domain:
            return self._to_name(far.domain)
        if far.external_policy_id and externals[far.external_policy_id]["domains"]:
            return self._to_external_policy(far.external_policy_id)
        answer = self.crossing.answer()
        if answer.verdict is Verdict.ALLOWED:
            return answer
        return dataclasses.replace(answer, remarks=[*answer.remarks, *self._chances()])

    def _judged(self, external_policy_ids: list[str]) -> Answer:
        group_id, topology = str(self.crossing.near.group_id), self._scene.topology
        grants = map(as_grant, topology.domain_grants)
        judge = Judge(grants, self.asked, self._scene.judge.reasons)
        pairs = [(group_id, id) for id in external_policy_ids]
        answer = judge.rule(group_id, [Part(pairs)])
        if answer.verdict is not Verdict.DENIED:
            opening = [id for id in external_policy_ids if judge.joins(group_id, id)]
            return dataclasses.replace(answer, remarks=list(self._conditions(opening)))
        return answer

    def _conditions(self, external_policy_ids: list[str]) -> Iterator[str]:
        for id in external_policy_ids[:MOST_REASONS]:
            external = self._scene.policy.external_policies[id]
            if visibility.is_redacted(external):
                continue
            line = f"external policy {label(external)} stands for "
            line += ranges.listed(sorted(external["domains"]))
            if external["except"]:
                holes = map(addresses.span, external["except"])
                line += f", but never {ranges.spelt(holes)}"
            yield line
        yield "an address opens once the gateway has given it as the answer for a name"
        anywhere = End("", cidrs=EVERYWHERE)
        yield from translation.remarks(
            self._scene.topology, self.crossing.who, anywhere, inbound=False
        )

    def _reaches(self, external_policy_id: str) -> bool:
        external = self._scene.policy.external_policies[external_policy_id]
        return bool(self.crossing.gaps.by_name(external))

    def _to_external_policy(self, id: str) -> Answer:
        if not self._reaches(id):
            return self.crossing.answer()
        by_name = self._judged([id])
        if not self._scene.policy.external_policies[id]["cidrs"]:
            return by_name
        by_address = self.crossing.answer()
        both = by_address, by_name
        return Answer(
            Verdict.of_all(answer.verdict for answer in both),
            list(dict.fromkeys(line for answer in both for line in answer.reasons)),
            list(dict.fromkeys(line for answer in both for line in answer.remarks)),
        )

    def _to_name(self, name: str) -> Answer:
        entries = set(domains.entries_for(name))
        matching = [
            id
            for id, external in self._scene.policy.external_policies.items()
            if not entries.isdisjoint(external["domains"]) and self._reaches(id)
        ]
        by_name = Answer.denied(f"no external policy has {name} among its domains")
        if matching:
            by_name = self._judged(matching)
        if by_name.verdict is Verdict.ALLOWED:
            return by_name
        by_address = self._to_any_address()
        if by_address.verdict is Verdict.ALLOWED:
            remark = "that holds for every outside address, and so for any name"
            return Answer(Verdict.ALLOWED, by_address.reasons, [remark])
        if by_address.verdict is Verdict.DENIED:
            return by_name
        remark = f"it depends on the address that {name} resolves to"
        return Answer(Verdict.PARTLY, by_name.reasons + by_address.reasons, [remark])

    def _to_any_address(self) -> Answer:
        routed = tuple(addresses.prefixes(self.crossing.gaps.routed))
        if not routed:
            return Answer.denied("there is no way out")
        # A name server is open on its own port, whatever the name.
        grants = [grant for grant in self._scene.topology.grants if grant.rule_set_id]
        judge = Judge(grants, self.asked, self._scene.judge.reasons)
        return dataclasses.replace(
            self.crossing,
            scene=self._scene._replace(judge=judge),
            far=End("the outside", cidrs=routed),
        ).answer()

    def _chances(self) -> Iterator[str]:
        """Where a name could open what no range does."""
        near, far = self.crossing.near, self.crossing.far
        topology = self._scene.topology
        spans = far.spans
        if far.external_policy_id:
            spans = list(map(addresses.span, topology.cidrs_of(far.external_policy_id)))
        ids = {
            grant.external_policy_id: None
            for grant in topology.domain_grants
            if near.group_id in grant.sources
            and traffic.common([self.asked], grant.traffic)
            and addresses.intersect(map(addresses.span, grant.cidrs), spans)
        }
        for id in list(ids)[:MOST_REASONS]:
            external = self._scene.policy.external_policies[id]
            yield (
                f"but an address there opens if a name of external policy "
                f"{label(external)} resolves to it"
            )
