"""Answers for a group and what is no target: the outside, or the router. Pure."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.published_ports import PublishedPort
from gbp_lite.model.schema import Resource
from gbp_lite.reach import ends, translation, visibility
from gbp_lite.reach.ends import End
from gbp_lite.reach.gaps import Gaps
from gbp_lite.reach.ranges import spelt
from gbp_lite.reach.scene import Scene, Stretch, clipped, stretches, touched
from gbp_lite.reach.verdicts import MOST_REASONS, Answer, Part, Verdict
from gbp_lite.topology import Cause
from gbp_lite.topology.rules import label


def _spans(parts: Iterable[Part | Stretch]) -> list[Span]:
    return addresses.merge(span for part in parts for span in part.spans)


@dataclasses.dataclass(frozen=True)
class Crossing:
    """A connection that ``near``, the end in a group, answers or opens.

    :param homes: the groups whose subnets ``near`` is on, where that could matter.
    """

    scene: Scene
    near: End
    far: End
    inbound: bool
    homes: Collection[str] = ()

    def answer(self) -> Answer:
        """Find the way that its packets take, and judge them."""
        if answer := self._by_the_router():
            return answer
        answer = self._of_cidrs() if self.far.cidrs else self._of_one()
        return dataclasses.replace(answer, remarks=list(self._remarks(answer.verdict)))

    @property
    def _source_id(self) -> str | None:
        return None if self.inbound else self.near.group_id

    @functools.cached_property
    def gaps(self) -> Gaps:
        """What its L3 policy has no way to."""
        return Gaps(self.scene.policy, self.scene.l3_policy)

    @functools.cached_property
    def _outside(self) -> list[Stretch]:
        """As far as the near end can exchange packets with it."""
        outside = stretches(self.scene.topology)
        if version := self.near.ip_version:
            return clipped(outside, [addresses.family(version)])
        return outside

    @functools.cached_property
    def _touched(self) -> list[Stretch]:
        return touched(self._outside, self.far)

    @functools.cached_property
    def _parts(self) -> list[Part]:
        """The far end's addresses that an external policy or name service takes in."""
        servers = self._name_servers()
        points = [addresses.point(server) for server in servers]
        parts = [
            Part(self._pairs(part), (), spans)
            for part in self._touched
            if (spans := addresses.subtract(part.spans, points))
        ]
        for server, point in zip(servers, points, strict=True):
            around = clipped(self._touched, [point])
            pairs = self._pairs(around[0]) if around else []
            parts.append(Part(pairs, [server], [point]))
        return parts

    def _name_servers(self) -> list[str]:
        """Those in the far end. A grant opens the filter, but packets need a route."""
        servers = [] if self.inbound else self.scene.name_servers(self.near)
        if not servers:
            return []
        spans = self.far.spans or _spans(self._touched)
        routed = addresses.intersect(spans, self.gaps.routed)
        return [
            server
            for server in servers
            if addresses.intersect([addresses.point(server)], routed)
        ]

    def _by_the_router(self) -> Answer | None:
        judge, address = self.scene.judge, self.far.address
        for home in self.homes:
            if address in judge.servers(home, Cause.GATEWAY_NAME_SERVICE):
                return self._by_the_gateway(home, str(address))
        own = map(addresses.point, self.scene.router_addresses)
        if self.far.spans and not addresses.subtract(self.far.spans, own):
            return Answer.denied(
                f"{address or self.far.text} is the router's own address, to which no "
                "rule applies"
            )
        return None

    def _by_the_gateway(self, home: str, address: str) -> Answer:
        answer = self.scene.judge.rule(home, [Part([], [address])])
        moved = "a target that moves keeps the gateway of the subnet that it is on"
        if len(self.homes) > 1:
            reason = f"that holds for only some of {self.who}, because {moved}"
            return Answer(Verdict.PARTLY, [*answer.reasons, reason])
        if home != self.near.group_id:
            reason = f"{address} is the gateway of {self.who}, and a name server"
            return Answer(answer.verdict, [reason, *answer.reasons[1:]], [moved])
        return answer

    def _of_one(self) -> Answer:
        """For an address or an external policy."""
        far = self.far
        if self._parts:
            answer = self.scene.judge.rule(self._source_id, self._parts)
        elif far.address:
            ((_, cause),) = self.gaps.of_addresses(far.spans)
            answer = Answer.denied(cause)
        else:
            external = self.scene.policy.external_policies[str(far.external_policy_id)]
            answer = Answer.denied(self.gaps.of_external_policy(external))
        if far.address and answer.verdict is Verdict.DENIED:
            return Answer(Verdict.DENIED, answer.reasons + self._left_out(far.spans))
        return answer

    def _of_cidrs(self) -> Answer:
        """A line for the addresses with each verdict or cause, if there are several."""
        judge = self.scene.judge
        asked = ends.outside_pool(self.scene.l3_policy, self.far.spans)
        found = [
            (_spans(parts), judge.rule(self._source_id, parts))
            for parts in self._by_verdict().values()
        ]
        uncovered = addresses.subtract(asked, _spans(self._parts))
        if uncovered or not asked:
            gaps = self.gaps.of_addresses(uncovered or self.far.spans)
            found += [(spans, Answer.denied(cause)) for spans, cause in gaps]
        verdict = Verdict.of_all(answer.verdict for _, answer in found)
        if len(found) == 1:
            reasons = found[0][1].reasons
        else:
            reasons = [answer.about(spelt(spans)) for spans, answer in found]
        denied = addresses.subtract(asked, self._passing())
        passing = [entry for _, answer in found for entry in answer.passing]
        return Answer(verdict, reasons + self._left_out(denied), passing=passing)

    def _by_verdict(self) -> dict[Verdict, list[Part]]:
        """The parts, with those that are allowed first."""
        found = collections.defaultdict(list)
        for part in self._parts:
            found[self.scene.judge.verdict(self._source_id, part)].append(part)
        return {verdict: found[verdict] for verdict in Verdict if verdict in found}

    def _passing(self) -> list[Span]:
        """The far end's addresses for which any of the traffic passes."""
        found = self._by_verdict()
        found.pop(Verdict.DENIED, None)
        return _spans(itertools.chain(*found.values()))

    def _left_out(self, spans: Sequence[Span]) -> list[str]:
        def would_allow(external: Resource) -> bool:
            pair = map(self.scene.policy.party, self._pair(external["id"]))
            return self.scene.judge.reasons.would_allow(*pair)

        uncovered = addresses.subtract(spans, _spans(self._touched))
        gaps = self.gaps
        return gaps.left_out(spans, would_allow) or gaps.left_out(uncovered)

    @property
    def who(self) -> str:
        """The near end, for a sentence."""
        if self.near.target:
            return f"target {label(self.near.target)}"
        return f"group {label(self.scene.policy.groups[str(self.near.group_id)])}"

    def _in_order(self, external_policy_ids: Iterable[str]) -> list[Resource]:
        """By name, with the one that was asked about first."""
        named, known = self.far.external_policy_id, self.scene.policy.external_policies
        return sorted(
            (known[id] for id in external_policy_ids),
            key=lambda external: (external["id"] != named, external["name"]),
        )

    def _pair(self, external_policy_id: str) -> tuple[str, str]:
        group_id = str(self.near.group_id)
        if self.inbound:
            return external_policy_id, group_id
        return group_id, external_policy_id

    def _pairs(self, part: Stretch) -> list[tuple[str, str]]:
        covering = self._in_order(part.external_policy_ids)
        return [self._pair(external["id"]) for external in covering]

    def _remarks(self, verdict: Verdict) -> Iterator[str]:
        far = self.far
        yield from self._extents()
        if far.external_policy_id and len(by_verdict := self._by_verdict()) > 1:
            for found, parts in by_verdict.items():
                yield f"it is {found} for {spelt(_spans(parts))}"
        yield from self._uncounted() if far.cidrs else self._overlaps()
        is_private = self.near.target and visibility.is_redacted(self.near.target)
        if verdict is Verdict.DENIED or is_private:
            return
        target = self.near.target or {}
        if self.inbound and (ways_in := self._published(target)):
            yield from ways_in
            return
        if far.cidrs:
            far = End(far.text, cidrs=tuple(addresses.prefixes(self._passing())))
        yield from translation.remarks(
            self.scene.topology, self.who, far, inbound=self.inbound
        )

    def _published(self, target: Resource) -> list[str]:
        published = map(PublishedPort.parse, target.get("published_ports", ()))
        return [
            f"{self.who} publishes {port.protocol}/{port.port} as port "
            f"{port.host_port} of {port.host_ip or 'the host'}"
            for port in published
            if self.scene.judge.is_asked(port.protocol, port.port)
        ][:MOST_REASONS]

    def _extents(self) -> Iterator[str]:
        """What the policy asked about, and each that allows any of it, stands for."""
        met = {id for part in self._touched for id in part.external_policy_ids}
        named, joins = self.far.external_policy_id, self.scene.judge.joins
        telling = [
            external
            for external in self._in_order(met)
            if external["id"] == named or joins(*self._pair(external["id"]))
            if not visibility.is_redacted(external)
        ]
        for external in telling[:MOST_REASONS]:
            whole = End("", external_policy_id=external["id"])
            spans = _spans(touched(self._outside, whole))
            yield f"external policy {label(external)} stands for {spelt(spans)}"
            if external["id"] == named:
                yield from self.gaps.unrouted(external)

    def _uncounted(self) -> Iterator[str]:
        """So that "denied" for a wide CIDR is not taken to hold for groups too."""
        l3_policy, spans = self.scene.l3_policy, self.far.spans
        if inside := addresses.subtract(spans, ends.outside_pool(l3_policy, spans)):
            yield (
                f"this leaves out {spelt(inside)}, which is inside L3 policy "
                f"{label(l3_policy)}"
            )

    def _overlaps(self) -> Iterator[str]:
        """Where some of the traffic is owed to a policy that was not asked about."""
        named, joins = {self.far.external_policy_id}, self.scene.judge.joins
        telling = (
            part
            for part in self._touched
            if len(part.external_policy_ids) > 1
            and any(joins(*self._pair(id)) for id in part.external_policy_ids - named)
        )
        for part in itertools.islice(telling, MOST_REASONS):
            covering = self._in_order(part.external_policy_ids)
            names = " and ".join(dict.fromkeys(map(label, covering)))
            yield (
                f"external policies {names} overlap at {spelt(part.spans)}, which gets "
                "the traffic of each"
            )
