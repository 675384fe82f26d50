"""Loads what one project's guardrails are about, and no more."""

from collections.abc import Collection, Iterator, Sequence

from gbp_lite.model import kinds
from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.reach import ends
from gbp_lite.reach.guardrails.breaches import Breach, Host, Scene, Search
from gbp_lite.reach.guardrails.sides import Sides
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology import wiring
from gbp_lite.topology.policy import CONSUMED, PROVIDED, ById
from gbp_lite.topology.topology import assemble

_GROUP = "policy_target_group"
_FOR_MATCHING = ("name", "tags", "project_id", "shared")


class Inspection:
    """Judges the guardrails of one project.

    :param name_servers: the addresses of those that count as traffic.
    """

    def __init__(
        self,
        lookup: Lookup,
        guardrails: Sequence[Resource],
        name_servers: Collection[str],
    ) -> None:
        self._lookup = lookup
        self._guardrails = guardrails
        self._project_id = guardrails[0]["project_id"]
        self._name_servers = name_servers
        self._sides = Sides(lookup, self._project_id, guardrails)

    def hidden_ends(self, ids: Collection[str]) -> Iterator[tuple[Resource, str]]:
        """Each guardrail and end that means less for these resources' names."""
        for guardrail in self._guardrails:
            for text in (guardrail["from"], guardrail["to"]):
                if self._sides.is_hidden_by(text, ids):
                    yield guardrail, text

    def breaches(self, around: Collection[str] | None = None) -> Iterator[Breach]:
        """One for each guardrail that is broken.

        :param around: the ids of some groups, if only their traffic is in doubt.
        """
        doubted = self._guarded({"id": sorted(around or ())})
        if around is not None and not doubted:
            return
        needs_wiring = bool(self._name_servers) or self._may_leave_and_return()
        if around is None or needs_wiring:
            groups = self._all_guarded()
        else:
            groups = doubted | self._guarded_peers(doubted)
        scene = self._scene(groups, needs_wiring=needs_wiring)
        for guardrail in self._guardrails:
            source = self._sides.by_text[guardrail["from"]]
            destination = self._sides.by_text[guardrail["to"]]
            for breach in Search(scene, guardrail, source, destination).breaches():
                # An old breach, from a change of configuration, blocks no others.
                is_new = not breach.is_name_service or around is None
                if is_new or doubted.keys() & {breach.source_id, breach.destination_id}:
                    yield breach
                    break

    def _guarded(self, filters: dict[str, list[str]]) -> ById:
        """The matching groups that are at an end of any guardrail."""
        found = policies.find(self._lookup, _GROUP, filters, _FOR_MATCHING)
        return {
            group["id"]: group
            for group in Viewer(self._project_id).visible(found.values())
            if any(side.has_any_of(group) for side in self._sides.by_text.values())
        }

    def _all_guarded(self) -> ById:
        groups = self._guarded({"id": self._sides.named_group_ids})
        if self._sides.has_pattern:
            groups |= self._guarded({"project_id": [self._project_id]})
        return groups

    def _guarded_peers(self, groups: ById) -> ById:
        """Those on the other side of these groups' rule sets, or in audit mode too."""
        fields = (PROVIDED, CONSUMED, "enforcement")
        users = policies.by_ids(self._lookup, _GROUP, groups, fields)
        peers = self._guarded({PROVIDED: policies.referred(users, CONSUMED)})
        peers |= self._guarded({CONSUMED: policies.referred(users, PROVIDED)})
        if any(map(kinds.is_audited, users.values())):
            peers |= self._guarded({"enforcement": [kinds.AUDIT]})
        return peers

    def _may_leave_and_return(self) -> bool:
        """That takes two L3 policies, and a floating address."""
        lookup, own = self._lookup, {"project_id": [self._project_id]}
        named = policies.by_ids(
            lookup, _GROUP, self._sides.named_group_ids, ["project_id"]
        )
        if any(group["project_id"] != self._project_id for group in named.values()):
            return True
        l3_policies = policies.find(lookup, "l3_policy", own, ["routers"])
        if len(l3_policies) < 2:
            return False
        on_routers = {"router_id": policies.referred(l3_policies, "routers")}
        return bool(policies.find(lookup, "floatingip", on_routers, ["id"]))

    def _scene(self, groups: ById, *, needs_wiring: bool) -> Scene:
        servers = {
            address: [
                Host(holder.group_id, holder.target["port_id"])
                for holder in ends.holders(self._lookup, address, {})
                if holder.group_id and holder.target
            ]
            for address in self._name_servers
        }
        ids = {
            *groups,
            *(host.group_id for found in servers.values() for host in found),
        }
        meets_outside = any(side.meets_outside for side in self._sides.by_text.values())
        policy = policies.of_groups(
            self._lookup,
            {"id": sorted(ids)},
            with_outside=meets_outside or needs_wiring,
        )
        wired = wiring.load(self._lookup, policy) if needs_wiring else None
        return Scene(policy, list(assemble(policy, wired).values()), servers)
