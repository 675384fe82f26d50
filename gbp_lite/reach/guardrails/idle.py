"""Finds the ends of guardrails that guard nothing at present, as a slip would."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from gbp_lite.model.schema import Lookup, Resource
from gbp_lite.model.text import quote
from gbp_lite.reach import ends
from gbp_lite.reach.guardrails.sides import Side, Sides
from gbp_lite.topology import policy as policies

_GROUP = "policy_target_group"
_FIELDS = ("name", "tags", "project_id", "l2_policy_id")


class IdleEnd(NamedTuple):
    """``key`` is ``from`` or ``to``. Without a ``reason``, it just matches nothing."""

    guardrail: Resource
    key: str
    reason: str = ""

    @property
    def text(self) -> str:
        """The end as the guardrail spells it."""
        return str(self.guardrail[self.key])


def idle_ends(lookup: Lookup, project_id: str) -> list[IdleEnd]:
    """Those of all the project's guardrails."""
    guardrails = lookup.list("guardrail", {"project_id": [project_id]})
    if not guardrails:
        return []
    project = _Project(lookup, project_id, guardrails)
    return [end for guardrail in guardrails for end in project.idle_ends(guardrail)]


class _Project:
    def __init__(
        self, lookup: Lookup, project_id: str, guardrails: list[Resource]
    ) -> None:
        self._lookup = lookup
        self._own = {"project_id": [project_id]}
        sides = Sides(lookup, project_id, guardrails)
        self._sides = sides.by_text
        self._groups = policies.by_ids(lookup, _GROUP, sides.named_group_ids, _FIELDS)
        if sides.has_pattern:
            self._groups |= policies.find(lookup, _GROUP, self._own, _FIELDS)
        self._l3_policies = functools.cache(self._load_l3_policies)

    def idle_ends(self, guardrail: Resource) -> Iterator[IdleEnd]:
        source, destination = guardrail["from"], guardrail["to"]
        are_both_outside = True
        for key, text, other in (
            ("from", source, destination),
            ("to", destination, source),
        ):
            side = self._sides[text]
            if any(map(side.has_any_of, self._groups.values())):
                are_both_outside = False
            elif not side.meets_outside:
                are_both_outside = False
                yield IdleEnd(guardrail, key)
            elif self._is_in_every_pool(side, other):
                are_both_outside = False
                yield IdleEnd(guardrail, key, _inside(text))
        if are_both_outside:
            reason = (
                f"{quote(destination)} is outside and so is {quote(source)}, and no "
                "rule set joins two outside addresses"
            )
            yield IdleEnd(guardrail, "to", reason)

    def _is_in_every_pool(self, side: Side, other: str) -> bool:
        if side.external_policy_ids:
            return False
        l3_policies = self._l3_policies(other)
        return bool(l3_policies) and not any(
            ends.outside_pool(l3_policy, side.spans) for l3_policy in l3_policies
        )

    def _load_l3_policies(self, text: str) -> list[Resource]:
        """Those of an end's groups, or the project's if it has no groups."""
        lookup = self._lookup
        groups = filter(self._sides[text].has_any_of, self._groups.values())
        l2_ids = [group["l2_policy_id"] for group in groups if group["l2_policy_id"]]
        l2_policies = policies.by_ids(lookup, "l2_policy", l2_ids, ["l3_policy_id"])
        ids = {l2_policy["l3_policy_id"] for l2_policy in l2_policies.values()}
        filters = {"id": sorted(filter(None, ids))} if ids else self._own
        return list(policies.find(lookup, "l3_policy", filters, ["ip_pool"]).values())


def _inside(text: str) -> str:
    if "/" not in text:
        return f"no target has the address {text}"
    return (
        f"a CIDR stands for outside addresses, and all of {text} is inside the L3 "
        "policy; name a group, a target or an address instead"
    )
