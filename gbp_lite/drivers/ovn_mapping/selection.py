"""Works out which rows a batch of changes bears on."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import Self

from gbp_lite import ChangeContext, ConvergingDriver, DriverContext, Resource

PROVIDED, CONSUMED = "provided_policy_rule_sets", "consumed_policy_rule_sets"

# What a closed group's target may do at its own floating address is of the edge.
_OPEN = "intra_ptg_allow"
_INTERFACE, _GATEWAY = "network:router_interface", "network:router_gateway"
_OF_TAGGING = frozenset(("tags", "revision_number", "updated_at"))
# No row depends on these, but for a segment's name.
_UNRENDERED = _OF_TAGGING | {"name", "description", "shared", "plugged"}
# How a change reaches rule sets: from one kind to those of another that name it.
_WAYS_TO_RULE_SETS = (
    ("policy_action", "policy_rule", "policy_actions"),
    ("policy_classifier", "policy_rule", "policy_classifier_id"),
    ("policy_rule", "policy_rule_set", "policy_rules"),
    ("policy_rule_set", "policy_rule_set", "parent_id"),
)


@dataclasses.dataclass
class Parts:
    """What to render of one L3 policy. The sets hold ids, of deleted things too."""

    whole: bool = False
    #: The router with its uplinks, routes and NAT, and the addresses beyond it.
    edge: bool = False
    networks: set[str] = dataclasses.field(default_factory=set)
    subnets: set[str] = dataclasses.field(default_factory=set)
    interfaces: set[str] = dataclasses.field(default_factory=set)
    groups: set[str] = dataclasses.field(default_factory=set)
    rule_sets: set[str] = dataclasses.field(default_factory=set)
    #: Those that the router has gained or lost, which may be listed as name servers.
    router_addresses: set[str] = dataclasses.field(default_factory=set)

    @property
    def has_name_servers(self) -> bool:
        """Whether the way in to a name server, at any of its addresses, may change."""
        return self.edge or bool(self.groups)

    @property
    def has_only_rule_sets(self) -> bool:
        """Whether the rest of the L3 policy need not even be loaded."""
        return self == Parts(rule_sets=self.rule_sets)


@dataclasses.dataclass
class Selection:
    """What to render, by id."""

    #: The default-deny group, which also comes with any port.
    base: bool = False
    segments: set[str] = dataclasses.field(default_factory=set)
    ports: set[str] = dataclasses.field(default_factory=set)
    l3_policies: dict[str, Parts] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(Parts)
    )

    @classmethod
    def of(cls, context: DriverContext, changes: Sequence[ChangeContext]) -> Self:
        """What these changes bear on. Call it in the snapshot that is rendered."""
        selection = cls()
        _Tracer(context, changes, selection).trace()
        return selection

    def add_policy(self, context: DriverContext) -> None:
        """Select all segments and the whole of each L3 policy, but no more ports."""
        self.base = True
        self.segments |= _ids(context.list("external_segment", fields=["id"]))
        for id in _ids(context.list("l3_policy", fields=["id"])):
            self.l3_policies[id].whole = True

    def add_targets(self, context: DriverContext) -> None:
        """Select the port of every target."""
        targets = context.list("policy_target", fields=["port_id"])
        self.ports |= _values(targets, "port_id")


def is_idle(change: ChangeContext) -> bool:
    """Whether it is to tags or a guardrail, of which OVN need not hear at all."""
    if change.kind == "guardrail":
        return True
    return change.operation == "update" and _altered(change) <= _OF_TAGGING


def find(
    context: DriverContext,
    kind: str,
    attribute: str,
    values: Collection[str],
    *fields: str,
) -> list[Resource]:
    """The id and ``fields`` of the resources that have any of these values."""
    if not values:
        return []
    return context.list(kind, {attribute: sorted(values)}, ["id", *fields])


def _values(resources: Iterable[Resource], attribute: str) -> set[str]:
    return {resource[attribute] for resource in resources if resource[attribute]}


def _ids(resources: Iterable[Resource]) -> set[str]:
    return _values(resources, "id")


def _states(change: ChangeContext) -> list[Resource]:
    """Every state of the resource that OVN may have been given."""
    states = [change.current, change.original, *change.superseded]
    return [state for state in states if state]


def _altered(change: ChangeContext) -> set[str]:
    """The attributes that an update changed, or else all."""
    current, original = change.current, change.original
    if original is None:
        return set(current)
    return {name for name in current if current[name] != original.get(name)}


def _matters(change: ChangeContext) -> bool:
    if change.operation != "update":
        return True
    altered = _altered(change)
    if change.kind == "external_segment" and "name" in altered:
        return True
    return not altered <= _UNRENDERED


def _rule_sets(change: ChangeContext) -> set[str]:
    """Those in which a group's change alters who provides or consumes."""
    current, original = change.current, change.original
    if original and original["l2_policy_id"] == current["l2_policy_id"]:
        provided = set(original[PROVIDED]) ^ set(current[PROVIDED])
        return provided | (set(original[CONSUMED]) ^ set(current[CONSUMED]))
    return {id for state in _states(change) for id in state[PROVIDED] + state[CONSUMED]}


class _Tracer:
    """Follows changes to the parts that they alter, with a few queries for a batch."""

    def __init__(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext],
        selection: Selection,
    ) -> None:
        self._context = context
        self._selection = selection
        self._parts = selection.l3_policies
        self._changes: dict[str, list[ChangeContext]] = collections.defaultdict(list)
        for change in filter(_matters, changes):
            self._changes[change.kind].append(change)

    def trace(self) -> None:
        self._targets()
        self._router_ports()
        self._subnets()
        self._l2_policies()
        self._groups()
        self._rules()
        self._edges()

    def _states(self, kind: str) -> list[Resource]:
        return [state for change in self._changes[kind] for state in _states(change)]

    def _targets(self) -> None:
        ports = self._states("port")
        self._selection.ports |= _ids(
            port for port in ports if port["device_owner"] not in (_INTERFACE, _GATEWAY)
        )
        targets_ports = _values(self._states("policy_target"), "port_id")
        self._selection.ports |= targets_ports
        # A floating address counts as one of its target's group.
        floating = find(
            self._context, "floatingip", "port_id", targets_ports, "router_id"
        )
        routers = _values([*floating, *self._states("floatingip")], "router_id")
        for parts in self._parts_by_router(routers).values():
            parts.edge = True

    def _parts_by_router(self, router_ids: Collection[str]) -> dict[str, Parts]:
        """A router without an L3 policy is left to that policy's delete."""
        found = find(self._context, "l3_policy", "routers", router_ids, "routers")
        return {
            router_id: self._parts[l3_policy["id"]]
            for l3_policy in found
            for router_id in l3_policy["routers"]
        }

    def _router_ports(self) -> None:
        ports = [
            port
            for port in self._states("port")
            if port["device_owner"] in (_INTERFACE, _GATEWAY)
        ]
        by_router = self._parts_by_router(_values(ports, "device_id"))
        for port in ports:
            if parts := by_router.get(port["device_id"]):
                parts.router_addresses |= _values(port["fixed_ips"], "ip_address")
                if port["device_owner"] == _GATEWAY:
                    parts.edge = True
                else:
                    parts.interfaces.add(port["id"])

    def _subnets(self) -> None:
        # One that comes or goes does so with a change to whatever uses it.
        updates = [change for change in self._changes["subnet"] if change.original]
        ids = _ids(change.current for change in updates)
        toggled = _ids(
            change.current for change in updates if "enable_dhcp" in _altered(change)
        )
        self._selection.ports |= _ids(find(self._context, "port", "fixed_ips", toggled))
        on_segments = _values(
            find(self._context, "external_segment", "subnet_id", ids, "subnet_id"),
            "subnet_id",
        )
        for id in ConvergingDriver.l3_policy_ids(self._context, updates):
            self._parts[id].subnets |= ids
            self._parts[id].edge |= bool(on_segments)

    def _l2_policies(self) -> None:
        for l2_policy in self._states("l2_policy"):
            self._parts[l2_policy["l3_policy_id"]].networks.add(l2_policy["network_id"])

    def _l3_policies_by_l2_policy(self, groups: Iterable[Resource]) -> dict[str, str]:
        ids = _values(groups, "l2_policy_id")
        stored = find(self._context, "l2_policy", "id", ids, "l3_policy_id")
        return {
            l2_policy["id"]: l2_policy["l3_policy_id"]
            for l2_policy in (*self._states("l2_policy"), *stored)
        }

    def _groups(self) -> None:
        homes = self._l3_policies_by_l2_policy(self._states("policy_target_group"))
        for change in self._changes["policy_target_group"]:
            has_own_rows = not _altered(change) <= {*_UNRENDERED, PROVIDED, CONSUMED}
            was_closed = any(not state[_OPEN] for state in _states(change))
            for id in self._around(change, homes):
                self._parts[id].edge |= was_closed and change.operation == "update"
                self._parts[id].rule_sets |= _rule_sets(change)
                if has_own_rows:
                    self._parts[id].groups.add(change.current["id"])

    def _around(self, change: ChangeContext, homes: dict[str, str]) -> set[str]:
        """The L3 policies that a group may have been in."""
        l2_policy_ids = _values(_states(change), "l2_policy_id")
        if l2_policy_ids <= homes.keys():
            return {homes[id] for id in l2_policy_ids}
        # Its L2 policy's delete is in a later batch, but they all share a project.
        project = [change.current["project_id"]]
        return _ids(find(self._context, "l3_policy", "project_id", project))

    def _changed_rule_sets(self) -> set[str]:
        """Those that may open other traffic than before."""
        changed: dict[str, set[str]] = collections.defaultdict(set)
        for kind, user, attribute in _WAYS_TO_RULE_SETS:
            # Nothing can use one as it is created or deleted.
            updates = [change for change in self._changes[kind] if change.original]
            changed[kind] |= _ids(change.current for change in updates)
            changed[user] |= _ids(find(self._context, user, attribute, changed[kind]))
        for rule_set in self._states("policy_rule_set"):
            changed["policy_rule_set"].update(rule_set["child_policy_rule_sets"])
        return changed["policy_rule_set"]

    def _rules(self) -> None:
        ids = self._changed_rule_sets()
        fields = ("l2_policy_id", _OPEN, PROVIDED, CONSUMED)
        for role in (PROVIDED, CONSUMED):
            groups = find(self._context, "policy_target_group", role, ids, *fields)
            homes = self._l3_policies_by_l2_policy(groups)
            for group in groups:
                parts = self._parts[homes[group["l2_policy_id"]]]
                parts.rule_sets |= ids.intersection(group[role])
                if not group[_OPEN]:
                    parts.edge |= bool(
                        ids & set(group[PROVIDED]) & set(group[CONSUMED])
                    )

    def _edges(self) -> None:
        self._selection.segments |= _ids(self._states("external_segment"))
        changes = [
            *self._changes["external_segment"],
            *self._changes["external_policy"],
            *self._changes["l3_policy"],
        ]
        for id in ConvergingDriver.l3_policy_ids(self._context, changes):
            self._parts[id].edge = True
        for change in self._changes["l3_policy"]:
            if change.operation == "delete":
                self._parts[change.current["id"]].whole = True
