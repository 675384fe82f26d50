"""Says whether traffic passes between two ends, and gives the reason.

It loads a topology that has only those ends in it, finds the way that packets
would take, and has the grants judge them.
"""

import dataclasses
import functools
from collections.abc import Collection

from gbp_lite.model import addresses, traffic
from gbp_lite.model.schema import Filters, Lookup, Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import (
    audit_mode,
    closed,
    ends,
    homes,
    published,
    translation,
    verdicts,
)
from gbp_lite.reach.crossing import Crossing
from gbp_lite.reach.ends import End
from gbp_lite.reach.names import Outbound
from gbp_lite.reach.reasons import Reasons
from gbp_lite.reach.scene import Scene
from gbp_lite.reach.survey import Survey
from gbp_lite.reach.verdicts import Answer, Judge, Part, Verdict
from gbp_lite.reach.visibility import ADMIN, Viewer
from gbp_lite.topology import Cause, rules, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.rules import label
from gbp_lite.topology.topology import assemble


def why(
    lookup: Lookup,
    source: End,
    destination: End,
    asked: Traffic,
    *,
    viewer: Viewer = ADMIN,
    without: Collection[Cause] = (),
) -> Answer:
    """Reads only the two ends, their rule sets, and their way to the outside.

    :param without: the causes of grants to leave out.
    """

    def ask(source: End, destination: End, asked: Traffic) -> Answer:
        of_pair = _Question(lookup, asked, viewer, without).answer
        if source.matches or destination.matches:
            survey = Survey(lookup, asked, viewer, without, of_pair)
            return survey.answer(source, destination)
        return of_pair(source, destination)

    return published.answer(lookup, source, destination, asked, viewer, ask)


@dataclasses.dataclass(frozen=True)
class _Question:
    lookup: Lookup
    asked: Traffic
    viewer: Viewer
    without: Collection[Cause]

    def answer(self, source: End, destination: End) -> Answer:
        for end in (source, destination):
            if problem := self._cut_off(end):
                return Answer.denied(problem)
        if {source.ip_version, destination.ip_version} == {4, 6}:
            return Answer.denied("one address is IPv4 and the other IPv6")
        for end, other in ((source, destination), (destination, source)):
            if problem := self._lacks_version(end, other.ip_version):
                return Answer.denied(problem)
        if source.group_id and destination.group_id:
            return self._between_groups(source, destination)
        if source.group_id:
            return self._across_the_edge(source, destination, inbound=False)
        if destination.group_id:
            return self._across_the_edge(destination, source, inbound=True)
        return Answer.denied(
            "neither end is a group or target that this project knows, and two outside "
            "ends are never joined"
        )

    def _cut_off(self, end: End) -> str | None:
        if end.target is None:
            return None
        if not (end.group_id and end.target["port_id"]):
            lacking = "port" if end.group_id else "group"
            return f"target {label(end.target)} has no {lacking}"
        port = self.lookup.get("port", end.target["port_id"], ["admin_state_up"])
        if not port["admin_state_up"]:
            return (
                f"the port of target {label(end.target)} is disabled (admin_state_up)"
            )
        return None

    def _lacks_version(self, end: End, ip_version: int | None) -> str | None:
        """A target need not have an address on each of its group's subnets."""
        if not (end.target and ip_version):
            return None
        if ip_version in map(addresses.version, self._fixed_addresses(end.target)):
            return None
        return f"target {label(end.target)} has no IPv{ip_version} address"

    def _fixed_addresses(self, target: Resource) -> list[str]:
        port = self.lookup.get("port", target["port_id"], ["fixed_ips"])
        return [fixed["ip_address"] for fixed in port["fixed_ips"]]

    def _scene(self, policy: Policy, group: Resource, wired: wiring.Wiring) -> Scene:
        id = group["l3_policy_id"]
        topology = assemble(policy, wired)[id]
        grants = [grant for grant in topology.grants if grant.cause not in self.without]
        reasons = Reasons(policy, self.asked, self._is_used)
        router = wired.routers.get(id, wiring.Router())
        judge = Judge(grants, self.asked, reasons)
        return Scene(policy, topology, router.addresses, judge)

    def _is_used(self, rule_set_id: str, side: str) -> bool:
        filters, fields = {side: [rule_set_id]}, ["project_id", "shared"]
        return any(
            self.viewer.visible(self.lookup.list(kind, filters, fields))
            for kind in ("policy_target_group", "external_policy")
        )

    def _between_groups(self, source: End, destination: End) -> Answer:
        pair = str(source.group_id), str(destination.group_id)
        loaded = policies.of_groups(self.lookup, {"id": pair}, with_outside=False)
        policy = self.viewer.for_why(loaded)
        opener, answerer = (policy.groups[id] for id in pair)
        if opener is answerer:
            answer = self._within(policy, opener, source, destination)
            return self._with_audit(answer, opener)
        are_apart = opener["l3_policy_id"] != answerer["l3_policy_id"]
        if are_apart and destination.is_floating:
            return self._out_and_in(source, destination)
        if are_apart or not opener["l3_policy_id"]:
            return Answer.denied(
                f"{label(opener)} and {label(answerer)} are in different L3 policies, "
                "which are never joined directly"
            )
        answer = self._by_grants(policy, source, destination)
        return self._with_audit(answer, opener, answerer)

    def _with_audit(self, answer: Answer, *groups: Resource) -> Answer:
        if Cause.AUDIT in self.without:
            return answer
        return audit_mode.between(answer, self.asked, *groups)

    def _within(
        self, policy: Policy, group: Resource, source: End, destination: End
    ) -> Answer:
        if group["intra_ptg_allow"]:
            reason = f"inside group {label(group)} everything is allowed"
            return Answer(Verdict.ALLOWED, [reason])
        if group["l3_policy_id"]:
            return closed.explained(self._by_grants(policy, source, destination), group)
        # Without a mapping driver a group may be in no topology at all.
        grants = closed.grants_within(group, functools.partial(rules.opened, policy))
        judge = Judge(grants, self.asked, Reasons(policy, self.asked, self._is_used))
        id = group["id"]
        return closed.explained(judge.rule(id, [Part([(id, id)])]), group)

    def _by_grants(self, policy: Policy, source: End, destination: End) -> Answer:
        """For two ends in one L3 policy."""
        pair = str(source.group_id), str(destination.group_id)
        wired = wiring.Wiring()
        if verdicts.is_name_service(self.asked):
            wired = wiring.load(self.lookup, policy, floating_ports=())
        scene = self._scene(policy, policy.groups[pair[0]], wired)
        servers = scene.name_servers(source)
        parts = [Part([pair], dialled) for dialled in self._hosts(destination, servers)]
        return scene.judge.rule(source.group_id, parts)

    def _hosts(self, end: End, servers: list[str]) -> list[Collection[str]]:
        """The name servers' addresses on each kind of host that an inside end has."""
        if not servers:
            return [()]
        if end.address:
            return [[end.address]]
        if end.target:
            return [self._fixed_addresses(end.target)]
        in_group = [
            [server]
            for server in servers
            for holder in ends.holders(self.lookup, server, {})
            if holder.group_id == end.group_id
            and not (holder.is_floating or self._cut_off(holder))
        ]
        return [(), *in_group]

    def _out_and_in(self, source: End, destination: End) -> Answer:
        """To another L3 policy's floating address: each side sees the outside."""
        outer = End.at(str(destination.address))
        leaving = self.answer(source, outer)
        if leaving.verdict is Verdict.DENIED:
            return leaving
        arriving = [
            self.answer(seen, destination) for seen in self._seen_as(source, outer)
        ]
        if not arriving:
            return Answer.denied(f"{source.text} has no IPv{outer.ip_version} address")
        if all(answer.verdict is Verdict.DENIED for answer in arriving):
            reason = arriving[0].reasons[0]
            return Answer.denied(f"it may leave, but not arrive: {reason}")
        admitted = traffic.simplify(
            entry for answer in arriving for entry in answer.passing
        )
        if not traffic.common(leaving.passing, admitted):
            out = ", ".join(map(str, leaving.passing))
            back = ", ".join(map(str, admitted))
            return Answer.denied(f"only {out} may leave, and only {back} may arrive")
        answers = (leaving, *arriving)
        reasons = [line for answer in answers for line in answer.reasons]
        verdict = Verdict.of_all(answer.verdict for answer in answers)
        return Answer(
            verdict,
            list(dict.fromkeys(reasons)),
            leaving.remarks,
            is_by_audit=any(answer.is_by_audit for answer in answers),
        )

    def _seen_as(self, source: End, far: End) -> list[End]:
        """The addresses from which its packets come to an outside address."""
        port_ids = self._port_ids(source)
        policy = self._edge_policy([str(source.group_id)], far)
        wired = wiring.load(self.lookup, policy, port_ids)
        (topology,) = assemble(policy, wired).values()
        targets = wiring.targets(self.lookup, {"port_id": port_ids})
        subnets = () if source.target else topology.groups[0].subnets
        return translation.sources(topology, far, targets, subnets)

    def _edge_policy(self, group_ids: Collection[str], far: End) -> Policy:
        named = policies.by_ids(
            self.lookup, "external_policy", [far.external_policy_id]
        )
        groups = {"id": sorted(group_ids)}
        loaded = policies.of_groups(self.lookup, groups, external_policies=named)
        return self.viewer.for_why(loaded)

    def _port_ids(self, end: End) -> list[str]:
        if end.target:
            return [end.target["port_id"]]
        in_group = {"policy_target_group_id": [end.group_id]}
        targets = self.lookup.list("policy_target", in_group, ["project_id", "port_id"])
        visible = self.viewer.visible(targets)
        return [target["port_id"] for target in visible if target["port_id"]]

    def _homes(self, end: End) -> set[str]:
        """A group's own subnets count even without a target, as the next gets one."""
        group_id = str(end.group_id)
        members: Filters = {"policy_target_group_id": [group_id]}
        if end.target:
            members = {"id": [end.target["id"]]}
        found = homes.of_targets(self.lookup, members).get(group_id, set())
        return found if end.target else found | {group_id}

    def _across_the_edge(self, near: End, far: End, *, inbound: bool) -> Answer:
        group_id = str(near.group_id)
        policy = self._edge_policy([group_id], far)
        group = policy.groups[group_id]
        if not group["l3_policy_id"]:
            return Answer.denied(f"group {label(group)} has no L3 policy")
        home_ids: set[str] = set()
        if not inbound and homes.matter(policy, far, self.asked):
            home_ids = self._homes(near)
        if home_ids - {group_id}:
            policy = self._edge_policy(home_ids | {group_id}, far)
        wired = wiring.load(self.lookup, policy, self._port_ids(near))
        scene = self._scene(policy, group, wired)
        crossing = Crossing(scene, near, far, inbound, home_ids)
        answer = (crossing if inbound else Outbound(crossing, self.asked)).answer()
        if Cause.AUDIT in self.without:
            return answer
        return audit_mode.across_the_edge(answer, self.asked, crossing)
