"""Answers for a group and what is no target: the outside, or the router. Pure."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from gbp_lite.model import addresses
from gbp_lite.model.schema import Resource
from gbp_lite.reach import ends, translation, visibility
from gbp_lite.reach.ends import End
from gbp_lite.reach.verdicts import MOST_REASONS, Answer, Judge, Part, Verdict
from gbp_lite.topology import Cause, OutsideRange, Topology, outside
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.rules import label


class Scene(NamedTuple):
    """One group's L3 policy, as far as a question involves it."""

    policy: Policy
    topology: Topology
    router_addresses: set[str]
    judge: Judge

    @property
    def l3_policy(self) -> Resource:
        """The L3 policy itself."""
        return self.policy.l3_policies[self.topology.id]

    def name_servers(self, source: End) -> list[str]:
        """Those of its name servers that a source could address."""
        servers = self.judge.servers(str(source.group_id), Cause.NAME_SERVICE)
        if source.address is None:
            return servers
        version = addresses.version(source.address)
        return [server for server in servers if addresses.version(server) == version]


@dataclasses.dataclass(frozen=True)
class Crossing:
    """A connection that ``near``, the end in a group, answers or opens."""

    scene: Scene
    near: End
    far: End
    inbound: bool

    def answer(self) -> Answer:
        """Find the way that its packets take, and judge them."""
        judge, far = self.scene.judge, self.far
        source_id = None if self.inbound else self.near.group_id
        if source_id and far.address in judge.servers(
            source_id, Cause.GATEWAY_NAME_SERVICE
        ):
            return judge.rule(source_id, [Part([], [str(far.address)])])
        if far.address in self.scene.router_addresses:
            return Answer.denied(
                f"{far.address} is the router's own address, to which no rule applies"
            )
        ranges = [part for part in self.scene.topology.outside if self._includes(part)]
        servers = [] if self.inbound else self._routed_name_servers()
        if not (ranges or far.address in servers):
            return Answer.denied(self._no_way())
        answer = judge.rule(source_id, list(self._parts(ranges, servers)))
        remarks = list(self._overlaps(ranges[:MOST_REASONS]))
        is_private = self.near.target and visibility.is_redacted(self.near.target)
        if answer.verdict is not Verdict.DENIED and not is_private:
            remarks += translation.remarks(
                self.scene.topology, self._who(), far, inbound=self.inbound
            )
        return dataclasses.replace(answer, remarks=remarks)

    def _who(self) -> str:
        if self.near.target:
            return f"target {label(self.near.target)}"
        return f"group {label(self.scene.policy.groups[str(self.near.group_id)])}"

    def _cidrs(self, part: OutsideRange) -> list[str]:
        """Those that the near end can exchange packets with."""
        if self.near.address is None:
            return list(part.cidrs)
        version = addresses.version(self.near.address)
        return [cidr for cidr in part.cidrs if addresses.version(cidr) == version]

    def _includes(self, part: OutsideRange) -> bool:
        if self.far.address:
            return _is_in(part, self.far.address)
        is_covered = self.far.external_policy_id in part.external_policy_ids
        return is_covered and bool(self._cidrs(part))

    def _is_routed(self, address: str) -> bool:
        behind = outside.behind(self.scene.policy.segments.values())
        routed = outside.beyond(behind, self.scene.l3_policy)
        return bool(addresses.intersect(routed, [addresses.point(address)]))

    def _routed_name_servers(self) -> list[str]:
        """A grant opens the filter, but a packet also needs somewhere to go."""
        return list(filter(self._is_routed, self.scene.name_servers(self.near)))

    def _parts(self, ranges: list[OutsideRange], servers: list[str]) -> Iterator[Part]:
        if self.far.address:
            dialled = [server for server in servers if server == self.far.address]
            yield Part(self._pairs(ranges[0]) if ranges else [], dialled)
            return
        for part in ranges:
            pairs = self._pairs(part)
            yield Part(pairs)
            yield from (
                Part(pairs, [server]) for server in servers if _is_in(part, server)
            )

    def _covering(self, part: OutsideRange) -> list[Resource]:
        """Its external policies, with the one that was asked about first."""
        named, known = self.far.external_policy_id, self.scene.policy.external_policies
        return sorted(
            (known[id] for id in part.external_policy_ids),
            key=lambda external: (external["id"] != named, external["name"]),
        )

    def _pairs(self, part: OutsideRange) -> list[tuple[str, str]]:
        group_id = str(self.near.group_id)
        ids = [external["id"] for external in self._covering(part)]
        return [(id, group_id) if self.inbound else (group_id, id) for id in ids]

    def _overlaps(self, ranges: list[OutsideRange]) -> Iterator[str]:
        for part in ranges:
            if len(part.external_policy_ids) > 1:
                labels = dict.fromkeys(map(label, self._covering(part)))
                names = " and ".join(labels)
                where = self.far.address or ", ".join(self._cidrs(part)[:3])
                yield (
                    f"external policies {names} overlap at {where}, which gets the "
                    "traffic of each"
                )

    def _no_way(self) -> str:
        l3_policy, address = self.scene.l3_policy, self.far.address
        name = f"L3 policy {label(l3_policy)}"
        if address and ends.in_pool(l3_policy, address):
            return f"{address} is in the pool of {name}, but no target has it"
        if not l3_policy["external_segments"]:
            return f"{name} is on no external segment"
        if address and not self._is_routed(address):
            return f"no segment of {name} has a route to {address}"
        if address:
            return f"no external policy covers {address}"
        external = self.scene.policy.external_policies[str(self.far.external_policy_id)]
        if set(external["external_segments"]).isdisjoint(
            l3_policy["external_segments"]
        ):
            return f"external policy {label(external)} is on no segment of {name}"
        return f"external policy {label(external)} has no route in that IP version"


def _is_in(part: OutsideRange, address: str) -> bool:
    return any(addresses.contains(cidr, address) for cidr in part.cidrs)
