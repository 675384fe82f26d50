"""Explains why no external policy takes some outside addresses to a group. Pure."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.reach import ends, visibility
from gbp_lite.reach.ranges import spelt
from gbp_lite.topology import outside
from gbp_lite.topology.policy import Policy
from gbp_lite.topology.rules import label

_MOST_POLICIES_NAMED = 2


@dataclasses.dataclass(frozen=True)
class Gaps:
    """It has no say in a verdict."""

    policy: Policy
    l3_policy: Resource

    @functools.cached_property
    def routed(self) -> list[Span]:
        """The outside addresses that the L3 policy has a way to."""
        behind = outside.behind(self.policy.segments.values())
        return outside.beyond(behind, self.l3_policy)

    @property
    def _name(self) -> str:
        return f"L3 policy {label(self.l3_policy)}"

    def of_addresses(self, spans: Sequence[Span]) -> Iterator[tuple[list[Span], str]]:
        """Each part of addresses that no external policy stands for, and its cause."""
        name, beyond = self._name, ends.outside_pool(self.l3_policy, spans)
        if not beyond:
            cause = f"{spelt(spans)} is in the pool of {name}, but no target has it"
            yield list(spans), cause
        elif not self.l3_policy["external_segments"]:
            yield beyond, f"{name} is on no external segment"
        else:
            if lost := addresses.subtract(beyond, self.routed):
                yield lost, f"no segment of {name} has a route to {spelt(lost)}"
            if routed := addresses.intersect(beyond, self.routed):
                yield routed, f"no external policy covers {spelt(routed)}"

    def of_external_policy(self, external: Resource) -> str:
        """Why it stands for no address that the group could exchange packets with."""
        name = f"external policy {label(external)}"
        if not self.l3_policy["external_segments"]:
            return f"{self._name} is on no external segment"
        if not self._segments_of(external):
            return f"{name} is on no segment of {self._name}"
        wanted = outside.at_most(external)
        if not ends.outside_pool(self.l3_policy, wanted):
            return f"the cidrs and except of {name} leave nothing outside {self._name}"
        if self.by_name(external) and not external["cidrs"]:
            return f"{name} has only domains, which allow traffic out and none in"
        if addresses.intersect(wanted, self._reached(external)):
            return f"{name} has no route in that IP version"
        if external["cidrs"]:
            return self.unrouted(external)[0]
        if external["except"] and self._reached(external):
            return f"the except of {name} leaves out all that its segments route"
        return f"{name} has no route in that IP version"

    def by_name(self, external: Resource) -> list[Span]:
        """The addresses that its ``domains`` could open here."""
        return addresses.intersect(
            outside.resolvable(external), self._reached(external)
        )

    def unrouted(self, external: Resource) -> list[str]:
        """A line about those of its ``cidrs`` that lead nowhere, if any do."""
        wanted = ends.outside_pool(self.l3_policy, outside.narrowed(external))
        lost = addresses.subtract(wanted, self._reached(external))
        if not (external["cidrs"] and lost):
            return []
        return [
            f"external policy {label(external)} has {spelt(lost)} in its cidrs, which "
            f"none of its segments routes for {self._name}"
        ]

    def left_out(
        self,
        spans: Sequence[Span],
        would_allow: Callable[[Resource], bool] | None = None,
    ) -> list[str]:
        """How a few external policies leave out some of these addresses.

        :param would_allow: name only those with the right rule sets, and say so.
        """
        if not spans:
            return []
        standing = "has a rule set for this" if would_allow else "is on that segment"
        externals = self.policy.external_policies.values()
        lines = (
            f"external policy {label(external)} {standing}, but {cause}"
            for external in sorted(externals, key=label)
            if (external["cidrs"] or external["except"])
            and not visibility.is_redacted(external)
            and (would_allow is None or would_allow(external))
            for cause in self._narrowing(external, spans)
        )
        return list(itertools.islice(lines, _MOST_POLICIES_NAMED))

    def _narrowing(self, external: Resource, spans: Sequence[Span]) -> Iterator[str]:
        reached = addresses.intersect(spans, self._reached(external))
        holes = [addresses.span(cidr) for cidr in external["except"]]
        if hit := addresses.intersect(reached, holes):
            yield f"its except leaves out {spelt(hit)}"
        elif external["cidrs"] and addresses.subtract(
            reached, outside.narrowed(external)
        ):
            yield f"its cidrs are only {spelt(map(addresses.span, external['cidrs']))}"

    def _segments_of(self, external: Resource) -> list[Resource]:
        return [
            self.policy.segments[id]
            for id in external["external_segments"]
            if id in self.l3_policy["external_segments"]
        ]

    def _reached(self, external: Resource) -> list[Span]:
        """What it would stand for without ``cidrs`` and ``except``."""
        behind = outside.behind(self._segments_of(external))
        return outside.beyond(behind, self.l3_policy)
