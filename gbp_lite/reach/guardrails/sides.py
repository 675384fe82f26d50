"""What the ``from`` and ``to`` of a project's guardrails stand for just now.

``why`` refuses a name that is unknown or ambiguous. A guardrail must hold whatever
comes and goes, so here a name stands for all that have it, or for nothing.
"""

import collections
import contextlib
import dataclasses
from collections.abc import Collection, Iterable

from gbp_lite.model import addresses, domains, kinds, patterns, values
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Kind, Lookup, Resource
from gbp_lite.reach import ends
from gbp_lite.reach.prefixes import PREFIXES
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import policy as policies
from gbp_lite.topology.outside import EVERYWHERE

_FIELDS = ("id", "name", "project_id", "shared", "policy_target_group_id", "port_id")

_Found = list[tuple[Kind, Resource]]


@dataclasses.dataclass
class Side:
    """All that one end stands for."""

    project_id: str
    pattern: str | None = None
    group_ids: set[str] = dataclasses.field(default_factory=set)
    #: The groups of single targets, and those targets' ports.
    target_group_ids: set[str] = dataclasses.field(default_factory=set)
    port_ids: set[str] = dataclasses.field(default_factory=set)
    external_policy_ids: set[str] = dataclasses.field(default_factory=set)
    #: Outside addresses.
    spans: list[Span] = dataclasses.field(default_factory=list)

    def add(self, kind: Kind, resource: Resource) -> None:
        """Take in a group, a target or an external policy."""
        if kind is kinds.POLICY_TARGET_GROUP:
            self.group_ids.add(resource["id"])
        elif kind is kinds.EXTERNAL_POLICY:
            self.external_policy_ids.add(resource["id"])
        elif resource["policy_target_group_id"]:
            self.target_group_ids.add(resource["policy_target_group_id"])
            self.port_ids.add(resource["port_id"])

    @property
    def meets_outside(self) -> bool:
        """Whether it has an external policy or an outside address."""
        return bool(self.spans or self.external_policy_ids)

    def has_all_of(self, group: Resource) -> bool:
        """``group`` needs its ``id``, ``name``, ``tags`` and ``project_id``."""
        if group["id"] in self.group_ids:
            return True
        if self.pattern and group["project_id"] == self.project_id:
            return patterns.matches(self.pattern, group)
        return False

    def has_any_of(self, group: Resource) -> bool:
        """Whether it has the group, or one of its targets."""
        return group["id"] in self.target_group_ids or self.has_all_of(group)


def spellings(end: str) -> set[str]:
    """Each name, and the address, whose coming or going alters what an end means."""
    names = {end, *(end.removeprefix(prefix) for prefix in PREFIXES.values())}
    names |= {name.partition("/")[2] for name in names}
    return {*names, _parsed(values.ADDRESS, end) or ""} - {""}


def _parsed(type: values.Type, text: str) -> str | None:
    with contextlib.suppress(ValueError):
        return str(type.parse(text))
    return None


class Sides:
    """Looks up all the ends of one project's guardrails together."""

    def __init__(
        self, lookup: Lookup, project_id: str, guardrails: Iterable[Resource]
    ) -> None:
        self._lookup = lookup
        self._project_id = project_id
        self._own: dict[str, _Found] = collections.defaultdict(list)
        self._others: dict[str, _Found] = collections.defaultdict(list)
        texts = {guardrail[key] for guardrail in guardrails for key in ("from", "to")}
        names = sorted({name for text in texts for name in spellings(text)})
        ids = [name for name in names if len(name) == values.ID.length]
        for kind in PREFIXES:
            found = policies.find(lookup, kind.name, {"name": names}, _FIELDS)
            found |= policies.find(lookup, kind.name, {"id": ids}, _FIELDS)
            for resource in Viewer(project_id).visible(found.values()):
                self._index(kind, resource)
        #: Each end, as the guardrails spell it.
        self.by_text = {text: self._of(text) for text in texts}

    @property
    def has_pattern(self) -> bool:
        """Then any of the project's groups may be at an end."""
        return any(side.pattern for side in self.by_text.values())

    @property
    def named_group_ids(self) -> list[str]:
        """The groups that an end names, or names a target of."""
        sides = self.by_text.values()
        return sorted(
            {id for side in sides for id in side.group_ids | side.target_group_ids}
        )

    def _index(self, kind: Kind, resource: Resource) -> None:
        name, owner = resource["name"], resource["project_id"]
        by_name = self._own if owner == self._project_id else self._others
        for prefix in ("", PREFIXES[kind]):
            by_name[prefix + name].append((kind, resource))
            for text in (resource["id"], f"{owner}/{name}"):
                self._others[prefix + text].append((kind, resource))

    def _of(self, text: str) -> Side:
        """A name in the project comes before every other reading."""
        if self._own[text]:
            return self._holding(self._own[text])
        return self._unless_named(text)

    def is_hidden_by(self, text: str, ids: Collection[str]) -> bool:
        """Whether it would mean something else, but for these resources' names."""
        named = [resource["id"] for _, resource in self._own[text]]
        if not named or any(id not in ids for id in named):
            return False
        return self._unless_named(text) != Side(self._project_id)

    def _holding(self, found: Iterable[tuple[Kind, Resource]]) -> Side:
        side = Side(self._project_id)
        for kind, resource in found:
            side.add(kind, resource)
        return side

    def _unless_named(self, text: str) -> Side:
        side = self._holding(self._others[text])
        if patterns.is_pattern(text):
            side.pattern = text
        elif cidr := _parsed(values.CIDR, text):
            side.spans.append(addresses.span(cidr))
        elif address := _parsed(values.ADDRESS, text):
            targets = self._targets_at(address)
            for target in targets:
                side.add(kinds.POLICY_TARGET, target)
            if not targets:
                side.spans.append(addresses.point(address))
        elif domains.name_in(text) and not self._others[text]:
            # Whoever owns a name can point it anywhere.
            side.spans += map(addresses.span, EVERYWHERE)
        return side

    def _targets_at(self, address: str) -> list[Resource]:
        """The project's own, and the guests in its groups."""
        targets = [
            holder.target
            for holder in ends.holders(self._lookup, address, {})
            if holder.target
        ]
        in_project = {
            "id": [target["policy_target_group_id"] for target in targets],
            "project_id": [self._project_id],
        }
        groups = policies.find(self._lookup, "policy_target_group", in_project, ["id"])
        return [
            target
            for target in targets
            if target["project_id"] == self._project_id
            or target["policy_target_group_id"] in groups
        ]
