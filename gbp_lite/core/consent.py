"""Keeps the members of one project from widening another project's traffic.

What a member has done is judged as a whole, before the commit, so the order of
the steps in a transaction does not matter. An admin's writes cost nothing here,
and neither do those that involve nothing shared: only an admin can tie one
project to another's private resource, and has then left it to its owner.
"""

import dataclasses
from collections.abc import Collection, Iterable

from gbp_lite import exceptions
from gbp_lite.core import openings
from gbp_lite.core.draft import Draft
from gbp_lite.core.openings import SEGMENTS, Link
from gbp_lite.db.contracts import Insider, Outsider
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds, traffic
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import outside, rules
from gbp_lite.topology import policy as policies
from gbp_lite.topology.affected import Affected
from gbp_lite.topology.policy import CONSUMED, PROVIDED

# An action's type never changes.
_RULE_KINDS = (kinds.POLICY_CLASSIFIER, kinds.POLICY_RULE, kinds.POLICY_RULE_SET)
# The references that an opening consists of.
_LINKS = {
    kinds.EXTERNAL_POLICY: (PROVIDED, CONSUMED, SEGMENTS),
    kinds.POLICY_TARGET_GROUP: (PROVIDED, CONSUMED, "l2_policy_id"),
    kinds.L2_POLICY: ("l3_policy_id",),
    kinds.L3_POLICY: (SEGMENTS,),
}


class Consent:
    """Follows one transaction, whose calls may come from several callers."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._member: _Member | None = None

    def before(self, draft: Draft) -> None:
        """Call it before anything is written for the draft."""
        actor = draft.actor
        is_same = self._member is not None and self._member.project_id == actor.viewer
        # What a driver does is part of the call that set it off.
        if not (actor.is_driver or is_same):
            self.check()
            self._member = None
            if actor.viewer is not None:
                self._member = _Member(self._store, actor.viewer)
        if self._member:
            self._member.remember_rules(draft)

    def after(self, draft: Draft) -> None:
        """Call it once the draft is written."""
        if self._member and draft.operation != "delete":
            self._member.note_links(draft)
            self._member.note_ranges(draft)
            self._member.note_routes(draft)

    def check(self) -> None:
        """Raise ``PolicyNotAuthorized`` if the latest caller has gone too far."""
        if self._member:
            self._member.check_rules()
            self._member.check_openings()
            self._member.check_routes()


def _only_for_admins(external_policy: Resource) -> Exception:
    return exceptions.PolicyNotAuthorized(
        f"shared {kinds.EXTERNAL_POLICY.describe(external_policy)} applies to every "
        "project, so only an admin may add to it; create a private external policy "
        "instead"
    )


def _gained(before: Resource, now: Resource) -> list[Span]:
    """The addresses that a change to an external policy could open."""
    by_name = outside.resolvable(now)
    if set(now["domains"]) <= set(before["domains"]):
        by_name = addresses.subtract(by_name, outside.resolvable(before))
    return addresses.subtract(
        [*outside.narrowed(now), *by_name], outside.narrowed(before)
    )


@dataclasses.dataclass
class _Member:
    """What one project's member has changed that could bear on other projects."""

    store: Store
    project_id: str
    #: What rule sets in other projects' use opened at first, and what was changed.
    opened: dict[str, tuple[rules.Opened, str]] = dataclasses.field(
        default_factory=dict
    )
    new_links: set[Link] = dataclasses.field(default_factory=set)
    #: The shared rule sets by which the new links may have opened a group.
    linked_rule_sets: set[str] = dataclasses.field(default_factory=set)
    #: The external policies whose ranges have changed, as they were at first.
    first_ranges: dict[str, Resource] = dataclasses.field(default_factory=dict)
    #: The shared segments whose routes have changed, as they were at first.
    rerouted: dict[str, Resource] = dataclasses.field(default_factory=dict)

    def remember_rules(self, draft: Draft) -> None:
        if draft.kind not in _RULE_KINDS or draft.operation == "create":
            return
        if not draft.current["shared"]:
            return
        affected = Affected()
        affected.add(draft.kind.name, draft.original, draft.current)
        ids = affected.rule_set_ids(self.store) - self.opened.keys()
        for id, opened in self._opened_by(self._used_by_others(ids)).items():
            self.opened[id] = opened, str(draft)

    def _used_by_others(self, ids: set[str]) -> set[str]:
        owners = policies.by_ids(self.store, "policy_rule_set", ids, ["project_id"])
        used = {id for id, rule_set in owners.items() if self._is_foreign(rule_set)}
        for side in (PROVIDED, CONSUMED):
            groups = policies.find(
                self.store,
                "policy_target_group",
                {side: sorted(ids - used)},
                ["project_id", side],
            )
            for group in filter(self._is_foreign, groups.values()):
                used |= ids.intersection(group[side])
        return used

    def _opened_by(self, ids: Collection[str]) -> dict[str, rules.Opened]:
        policy = policies.of_rule_sets(self.store, ids)
        return {id: rules.opened(policy, id) for id in ids if id in policy.rule_sets}

    def check_rules(self) -> None:
        for id, now in self._opened_by(self.opened).items():
            before, changed = self.opened[id]
            if any(map(traffic.minus, now, before)):
                raise exceptions.PolicyNotAuthorized(
                    f"the change to shared {changed} would allow more traffic in "
                    "another project; put that traffic in a private rule set, or ask "
                    "an admin"
                )

    def note_links(self, draft: Draft) -> None:
        kind, current = draft.kind, draft.current
        links = {
            Link(draft.id, name, id)
            for name in _LINKS.get(kind, ())
            for id in draft.added(name)
        }
        if not links:
            return
        self.new_links |= links
        if kind is kinds.EXTERNAL_POLICY and current["shared"]:
            raise _only_for_admins(current)
        if kind in (kinds.EXTERNAL_POLICY, kinds.POLICY_TARGET_GROUP):
            named = [*current[PROVIDED], *current[CONSUMED]]
            self.linked_rule_sets |= self._shared(kinds.POLICY_RULE_SET, named)
        elif draft.original and (
            kind is kinds.L2_POLICY
            or self._shared(kinds.EXTERNAL_SEGMENT, draft.added(SEGMENTS))
        ):
            # Its groups come along, whichever rule sets they use.
            shared = self.store.list("policy_rule_set", {"shared": [True]}, ["id"])
            self.linked_rule_sets.update(rule_set["id"] for rule_set in shared)

    def _shared(self, kind: Kind, ids: Iterable[str]) -> set[str]:
        return {id for id in ids if self.store.row(kind, id)["shared"]}

    def note_ranges(self, draft: Draft) -> None:
        if draft.kind is not kinds.EXTERNAL_POLICY or not draft.original:
            return
        if any(map(draft.changed, ("cidrs", "except", "domains"))):
            self.first_ranges.setdefault(draft.id, draft.original)

    def check_openings(self) -> None:
        gained: dict[str, list[Span]] = {}
        rule_set_ids = set(self.linked_rule_sets)
        changed = policies.by_ids(self.store, "external_policy", self.first_ranges)
        for id, now in changed.items():
            gained[id] = _gained(self.first_ranges[id], now)
            if not gained[id]:
                continue
            if now["shared"]:
                raise _only_for_admins(now)
            named = [*now[PROVIDED], *now[CONSUMED]]
            rule_set_ids |= self._shared(kinds.POLICY_RULE_SET, named)
        for opening in openings.find(self.store, rule_set_ids):
            if not opening.unagreed:
                continue
            if not self.new_links.isdisjoint(opening.inside_links()):
                raise self._opened_by_another(opening.group)
            for external in opening.external_policies:
                added = gained.get(external.id, [])
                if not self.new_links.isdisjoint(opening.outside_links(external)):
                    added = openings.ranges_of([external])
                if opening.lacks_agreement(added):
                    raise self._opens_another(external)

    def _opens_another(self, external: Outsider) -> Exception:
        return exceptions.PolicyNotAuthorized(
            f"{self._name(kinds.EXTERNAL_POLICY, external.id)} would open another "
            f"project's group, which also uses {self._place(external)}; use a private "
            "rule set instead, or ask an admin"
        )

    def _opened_by_another(self, group: Insider) -> Exception:
        return exceptions.PolicyNotAuthorized(
            f"{self._name(kinds.POLICY_TARGET_GROUP, group.id)} would be "
            "opened by another project's external policy, which also uses "
            f"{self._place(group)}; use a private rule set instead, or agree by "
            "first creating such an external policy of your own, for at least the "
            "same addresses"
        )

    def note_routes(self, draft: Draft) -> None:
        is_shared = draft.kind is kinds.EXTERNAL_SEGMENT and draft.current["shared"]
        if is_shared and draft.original and draft.changed("external_routes"):
            self.rerouted.setdefault(draft.id, draft.original)

    def check_routes(self) -> None:
        now = policies.by_ids(self.store, "external_segment", self.rerouted)
        gained = {
            id: addresses.subtract(
                outside.behind([segment]), outside.behind([self.rerouted[id]])
            )
            for id, segment in now.items()
        }
        if not any(gained.values()):
            return
        # Many groups meet the same external policies.
        by_place = {
            (opening.side, opening.group.rule_set_id, opening.group.segment_id): opening
            for opening in openings.find(self.store)
            if gained.get(opening.group.segment_id)
            and opening.group.project_id != self.project_id
        }
        for opening in by_place.values():
            group, wanted = opening.group, openings.ranges_of(opening.external_policies)
            if addresses.intersect(gained[group.segment_id], wanted):
                segment = self._name(kinds.EXTERNAL_SEGMENT, group.segment_id)
                raise exceptions.PolicyNotAuthorized(
                    f"the new routes of shared {segment} would open another project's "
                    "group to more addresses; put them on a private segment, or ask "
                    "an admin"
                )

    def _is_foreign(self, resource: Resource) -> bool:
        return bool(resource["project_id"] != self.project_id)

    def _name(self, kind: Kind, id: str) -> str:
        return kind.describe(Viewer(self.project_id).redacted(self.store.row(kind, id)))

    def _place(self, user: Insider | Outsider) -> str:
        rule_set = self._name(kinds.POLICY_RULE_SET, user.rule_set_id)
        return f"{rule_set} on {self._name(kinds.EXTERNAL_SEGMENT, user.segment_id)}"
