"""What a project has that its file does not, and its policy without all that."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from oslo_config import cfg

from gbp_lite.db.store import Store
from gbp_lite.model import kinds, patterns
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.policyfile import defaults, name_servers, selection
from gbp_lite.policyfile.apply import CHILDREN, SEGMENTS, UNORDERED
from gbp_lite.policyfile.document import Document, Name, declarable, substitute
from gbp_lite.reach.visibility import PRIVATE, Viewer
from gbp_lite.topology.policy import CONSUMED, PROVIDED, ById, Policy

# For each part of a ``Policy``, its kind and the attributes that bear on traffic.
_PARTS = {
    "groups": (
        kinds.POLICY_TARGET_GROUP,
        (PROVIDED, CONSUMED, "intra_ptg_allow", "enforcement", "tags", "shared"),
    ),
    "external_policies": (
        kinds.EXTERNAL_POLICY,
        (PROVIDED, CONSUMED, SEGMENTS, "cidrs", "except", "domains", "shared"),
    ),
    "l3_policies": (kinds.L3_POLICY, (SEGMENTS,)),
    "segments": (
        kinds.EXTERNAL_SEGMENT,
        ("external_routes", "port_address_translation"),
    ),
    "rule_sets": (kinds.POLICY_RULE_SET, ("policy_rules", "shared")),
    "rules": (kinds.POLICY_RULE, ("policy_actions", "enabled")),
    "classifiers": (kinds.POLICY_CLASSIFIER, ("protocol", "port_range", "direction")),
    "actions": (kinds.POLICY_ACTION, ()),
}
_PARTIES = ("groups", "external_policies")


class Unmanaged(NamedTuple):
    """A resource that the file does not have. ``prunable`` if an apply made it."""

    kind: str
    id: str
    name: str
    prunable: bool


class Setting(NamedTuple):
    """What a resource of the file has that the file never gave it, by name."""

    kind: str
    id: str
    name: str
    attribute: str
    value: Any


class Drift:
    """Reads what it needs just after an apply. Its methods are pure.

    :param ids: of the resources that the document defines or refers to.
    """

    def __init__(
        self,
        store: Store,
        conf: cfg.ConfigOpts,
        document: Document,
        ids: Mapping[Name, str],
    ) -> None:
        self._document = document
        self._ids = ids
        self._default_segment = defaults.segment_ids(conf, store, document.project)
        own = {"project_id": [document.project], "implicit": [True]}
        self._implicit = [row["id"] for row in store.list("l3_policy", own, ["id"])]
        self.unmanaged = [
            found
            for kind in kinds.KINDS.values()
            for found in self._unmanaged(store, kind)
        ]
        self._unmanaged_ids = {found.id for found in self.unmanaged}
        given = {
            ids[entry.key]
            for entry in document.entries["subnet"].values()
            if name_servers.ATTRIBUTE in entry.attributes
        }
        self.name_servers = name_servers.listed_by_hand(
            store, conf, document.project, given
        )

    def _unmanaged(self, store: Store, kind: Kind) -> list[Unmanaged]:
        entries = self._document.entries[kind.name].values()
        defined = {self._ids[entry.key] for entry in entries}
        own = declarable(kind, self._document.project) | {"implicit": [False]}
        # An entry that goes by an id may be for an implicit resource.
        by_name = sum(entry.name not in defined for entry in entries)
        if store.count(kind, own) == by_name:
            return []
        rows = store.list(kind.name, own, ["id", "name", "applied"])
        return [
            Unmanaged(kind.name, row["id"], row["name"], _is_made_by_apply(row))
            for row in sorted(rows, key=lambda row: row["name"])
            if row["id"] not in defined
        ]

    def compare(
        self, policy: Policy, viewer: Viewer
    ) -> tuple[list[Setting], Policy | None]:
        """The settings made by hand, and the policy by the file alone if it differs."""
        given = self._given()
        settings: list[Setting] = []
        parts: dict[str, ById] = {}
        for part, (kind, attributes) in _PARTS.items():
            parts[part] = dict(getattr(policy, part))
            for id in parts[part].keys() & given.keys():
                stored = parts[part][id]
                meant = {
                    name: given[id].get(name, self._default(kind, name, stored))
                    for name in attributes
                }
                expected = self._with_picks(kind, stored, meant)
                settings += _settings(policy, viewer, kind, stored, expected)
                parts[part][id] = stored | meant
        settings += self._take_out_guests(parts, viewer)
        is_pruned = self._take_out_unmanaged(parts)
        file_alone = None
        if settings or is_pruned:
            _drop_dangling(parts, given)
            file_alone = dataclasses.replace(policy, **parts)
        settings += [
            Setting("subnet", subnet["id"], subnet["name"], name_servers.ATTRIBUTE, ips)
            for _, subnet, ips in self.name_servers
        ]
        settings.sort(key=lambda found: (kinds.RANK[found.kind], found.name, found.id))
        return settings, file_alone

    def _with_picks(self, kind: Kind, stored: Resource, meant: Resource) -> Resource:
        """A contract that the file gives for a tag set by hand was not itself set."""
        if kind is not selection.GROUP or set(stored["tags"]) == set(meant["tags"]):
            return meant
        expected = dict(meant)
        for selector in self._document.selectors:
            if patterns.matches(selector.text, stored):
                rule_set_id = self._ids[selector.rule_set]
                expected[selector.side] = [*expected[selector.side], rule_set_id]
        return expected

    def _given(self) -> dict[str, Resource]:
        """By id, what the file gives each resource that bears on traffic."""
        entries = selection.expanded(self._document).entries
        given: dict[str, Resource] = {id: {} for id in self._implicit}
        for kind, _ in _PARTS.values():
            for entry in entries[kind.name].values():
                attributes = substitute(entry.attributes, self._ids.__getitem__)
                given[self._ids[entry.key]] = attributes
        return given

    def _default(self, kind: Kind, name: str, stored: Resource) -> Any:
        if name == SEGMENTS:
            return self._default_segment
        return kind.attributes[name].initial(stored)

    def _take_out_guests(self, parts: dict[str, ById], viewer: Viewer) -> list[Setting]:
        """Other projects' contracts on the rule sets that the file does not share."""
        project_id = self._document.project
        private = {
            id: rule_set["name"] or id
            for id, rule_set in parts["rule_sets"].items()
            if rule_set["project_id"] == project_id and not rule_set["shared"]
        }
        settings = []
        for part, side in itertools.product(_PARTIES, (PROVIDED, CONSUMED)):
            for id, party in parts[part].items():
                if party["project_id"] == project_id:
                    continue
                if used := [
                    private[other] for other in party[side] if other in private
                ]:
                    kept = [other for other in party[side] if other not in private]
                    parts[part][id] = party | {side: kept}
                    kind, _ = _PARTS[part]
                    settings.append(_of_guest(viewer, kind, party, side, used))
        return settings

    def _take_out_unmanaged(self, parts: dict[str, ById]) -> bool:
        """Whether there was any. An L3 policy stays, as groups need one to be in."""
        is_pruned = False
        for part, resources in parts.items():
            if part != "l3_policies":
                for id in resources.keys() & self._unmanaged_ids:
                    del resources[id]
                    is_pruned = True
        return is_pruned


def _is_made_by_apply(row: Resource) -> bool:
    return bool(row["applied"] and row["applied"]["made"])


def _settings(
    policy: Policy, viewer: Viewer, kind: Kind, stored: Resource, meant: Resource
) -> Iterator[Setting]:
    for name, wanted in meant.items():
        value = stored[name]
        if value == wanted or (name in UNORDERED and set(value) == set(wanted)):
            continue
        if link := kind.links.get(name):
            expected = set(wanted)
            value = [
                _name(policy, viewer, link.target, id)
                for id in value
                if id not in expected
            ]
            if not value:
                continue
        yield Setting(kind.name, stored["id"], stored["name"], name, value)


def _of_guest(
    viewer: Viewer, kind: Kind, party: Resource, side: str, rule_sets: list[str]
) -> Setting:
    if not viewer.may_see(party):
        return Setting(kind.name, "", PRIVATE, side, rule_sets)
    name = f"{party['project_id']}/{party['name'] or party['id']}"
    return Setting(kind.name, party["id"], name, side, rule_sets)


def _name(policy: Policy, viewer: Viewer, kind_name: str, id: str) -> str:
    (part,) = (part for part, (kind, _) in _PARTS.items() if kind.name == kind_name)
    resource = getattr(policy, part).get(id)
    # A segment that no group is behind has not been loaded.
    return str(viewer.redacted(resource)["name"] or id) if resource else id


def _drop_dangling(parts: dict[str, ById], given: Mapping[str, Resource]) -> None:
    """Take out each reference to what has been taken out."""
    rule_sets, segments = parts["rule_sets"], parts["segments"]
    parts["rules"] = {
        id: rule
        for id, rule in parts["rules"].items()
        if rule["policy_classifier_id"] in parts["classifiers"]
    }
    for part, name, left in (
        ("rules", "policy_actions", parts["actions"]),
        ("rule_sets", "policy_rules", parts["rules"]),
        ("groups", PROVIDED, rule_sets),
        ("groups", CONSUMED, rule_sets),
        ("external_policies", PROVIDED, rule_sets),
        ("external_policies", CONSUMED, rule_sets),
        ("external_policies", SEGMENTS, segments),
        ("l3_policies", SEGMENTS, segments),
    ):
        for id, resource in parts[part].items():
            kept = [other for other in resource[name] if other in left]
            parts[part][id] = resource | {name: kept}
    for rule_set in rule_sets.values():
        parent_id = rule_set["parent_id"]
        is_adopted_by_hand = parent_id in given and CHILDREN not in given[parent_id]
        if is_adopted_by_hand or parent_id not in rule_sets:
            rule_set["parent_id"] = None
