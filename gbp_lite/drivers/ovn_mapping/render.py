"""Loads what a selection needs, and renders it as northbound rows."""

import collections
import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from gbp_lite import DriverContext
from gbp_lite.drivers.ovn_mapping import acls, rows, wiring
from gbp_lite.drivers.ovn_mapping.filters import Filters, Members
from gbp_lite.drivers.ovn_mapping.northbound import Northbound
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row, Scope, Search
from gbp_lite.drivers.ovn_mapping.selection import (
    CONSUMED,
    PROVIDED,
    Parts,
    Selection,
    find,
)
from gbp_lite.topology import RouterPort, Topology

_DEFAULT_NETWORK = "physnet1"


class Renderer:
    """Use it inside one snapshot."""

    def __init__(
        self, context: DriverContext, options: Any, northbound: Northbound
    ) -> None:
        self._context = context
        self._options = options
        self._northbound = northbound
        #: The L3 policies that the rendered rows lie in.
        self.l3_policy_ids: set[str] = set()

    def everything(self) -> tuple[list[Row], list[Search]]:
        """All our rows, and the searches that find every stored row of ours."""
        selection = Selection()
        selection.add_policy(self._context)
        selection.add_targets(self._context)
        ports = self._ports(selection.ports)
        base = self._base([port.ref for port in ports])
        return [*base, *self._policy(selection), *ports], list(map(Search, rows.TABLES))

    def selected(self, selection: Selection) -> tuple[list[Row], list[Search]]:
        """The selected rows, and the searches that find their stored forms."""
        rendered = [*self._policy(selection), *self._ports(selection.ports)]
        if selection.base or selection.ports or self._options.log_denials:
            rendered[:0] = self._base(None)
        return rendered, list(_searches(selection))

    def _base(self, all_ports: list[Ref] | None) -> Iterator[Row]:
        owner, rate = self._options.owner, self._options.log_denials
        if rate:
            yield from acls.meter(owner, rate)
        yield from acls.default_deny(owner, all_ports, logs=bool(rate))

    def _policy(self, selection: Selection) -> list[Row]:
        """Also completes the selection with what follows from each topology."""
        rendered: list[Row] = []
        for id, parts in sorted(selection.l3_policies.items()):
            self.l3_policy_ids.add(id)
            if parts.has_only_rule_sets:
                topology = Topology.of_rule_sets(self._context, id, parts.rule_sets)
            else:
                topology = Topology.of(self._context, id)
            if not topology.router_id:
                parts.whole = True
                continue
            logs = bool(self._options.log_denials)
            filters = Filters(self._options.owner, topology, logs=logs)
            self._complete(parts, topology, filters)
            rendered += self._l3_policy(parts, topology, filters)
            if parts.edge:
                selection.segments |= {link.segment_id for link in topology.uplinks}
        return [*self._segments(selection.segments), *rendered]

    def _complete(self, parts: Parts, topology: Topology, filters: Filters) -> None:
        group_ids = {group.id for group in topology.groups}
        if parts.whole:
            parts.edge = True
            parts.networks |= {l2.network_id or "" for l2 in topology.l2_policies}
            parts.interfaces |= {port.id for port in topology.interfaces}
            parts.groups |= group_ids
            parts.rule_sets |= filters.sides.keys()
            return
        for port in topology.interfaces:
            if any(address.subnet.id in parts.subnets for address in port.addresses):
                parts.interfaces.add(port.id)
        for group in topology.groups:
            for subnet in group.subnets:
                lists_router = parts.router_addresses.intersection(
                    subnet.dns_nameservers
                )
                if lists_router or subnet.id in parts.subnets:
                    parts.groups.add(group.id)
        if parts.edge:
            # They are written with the edge, or an address could change hands early.
            behind = self._northbound.parts_that_differ(
                topology.id, list(filters.address_sets())
            )
            parts.groups |= behind & group_ids
            parts.rule_sets |= behind - group_ids - {rows.EDGE}

    def _l3_policy(
        self, parts: Parts, topology: Topology, filters: Filters
    ) -> Iterator[Row]:
        """Parents first, and filters before any way in or out."""
        if parts.edge:
            yield wiring.router(topology.id)
            yield from filters.floating_sets()
        for l2_policy in topology.l2_policies:
            if l2_policy.network_id and l2_policy.network_id in parts.networks:
                yield wiring.switch(topology.id, l2_policy.network_id)
        yield from self._filters(parts, topology, filters)
        ports = [port for port in topology.interfaces if port.id in parts.interfaces]
        yield from filters.lease_renewals(ports)
        yield from self._interfaces(topology.id, ports)
        if parts.edge:
            yield from wiring.uplinks(topology, self._options)

    def _interfaces(self, l3_policy_id: str, ports: list[RouterPort]) -> Iterator[Row]:
        """Only OVN knows which MAC address each had before its present one."""
        refs = {
            port.id: [rows.router_port(port.id), rows.router_port(rows.former(port.id))]
            for port in ports
        }
        stored = self._northbound.column(itertools.chain(*refs.values()), "mac")
        for port in ports:
            yield from wiring.interface(l3_policy_id, port, self._options.mtu)
            known = [stored[ref] for ref in refs[port.id] if ref in stored]
            if earlier := [mac for mac in known if mac != port.mac_address]:
                yield from wiring.former_interface(l3_policy_id, port, earlier[0])

    def _filters(
        self, parts: Parts, topology: Topology, filters: Filters
    ) -> Iterator[Row]:
        groups = [group for group in topology.groups if group.id in parts.groups]
        rule_set_ids = sorted(parts.rule_sets & filters.sides.keys())
        group_ids = {group.id for group in groups}
        for id in rule_set_ids:
            group_ids.update(*filters.sides[id].values())
        members = self._members(group_ids)
        for group in groups:
            yield from filters.group(group, members)
        for id in rule_set_ids:
            yield from filters.rule_set(id, members)
        if parts.has_name_servers:
            yield from filters.name_servers()
        if parts.edge:
            yield from filters.edge()

    def _members(self, group_ids: Collection[str]) -> Members:
        members, group = collections.defaultdict(list), "policy_target_group_id"
        for target in find(
            self._context, "policy_target", group, group_ids, group, "port_id"
        ):
            if target["port_id"]:
                members[target[group]].append(rows.switch_port(target["port_id"]))
        return members

    def _segments(self, ids: Collection[str]) -> Iterator[Row]:
        context, mapped = self._context, self._options.physical_networks
        for segment in find(
            context, "external_segment", "id", ids, "name", "subnet_id"
        ):
            id, subnet_id = segment["id"], segment["subnet_id"]
            network_id = context.get("subnet", subnet_id, ["network_id"])["network_id"]
            name = mapped.get(id) or mapped.get(segment["name"], _DEFAULT_NETWORK)
            yield from wiring.segment(id, network_id, name)

    def _ports(self, ids: Collection[str]) -> list[Row]:
        """Those of these ports that are targets'. No topology is loaded for them."""
        targets = Topology.targets_on(self._context, ids)
        sides = self._sides({target.group_id for target in targets})
        return [
            wiring.target_port(target, sides[target.group_id]) for target in targets
        ]

    def _sides(self, group_ids: Collection[str]) -> dict[str, list[Ref]]:
        """For each group, the port groups of its rule sets."""
        context, fields = self._context, ("l2_policy_id", PROVIDED, CONSUMED)
        groups = find(context, "policy_target_group", "id", group_ids, *fields)
        l2_policy_ids = {group["l2_policy_id"] for group in groups}
        l2_policies = find(context, "l2_policy", "id", l2_policy_ids, "l3_policy_id")
        homes = {l2["id"]: l2["l3_policy_id"] for l2 in l2_policies}
        self.l3_policy_ids.update(homes.values())
        return {
            group["id"]: [
                rows.side(homes[group["l2_policy_id"]], id, role)
                for id, role in rows.roles(group[PROVIDED], group[CONSUMED])
            ]
            for group in groups
        }


def _in_tables(scope: Scope, tables: Iterable[str]) -> list[Search]:
    return [Search(table, scope) for table in tables]


def _filter_searches(scope: Scope, port_groups: Iterable[Ref]) -> Iterator[Search]:
    yield Search("Address_Set", scope)
    for ref in port_groups:
        yield Search("Port_Group", scope, ref)
        yield Search("ACL", scope, holder=ref)


def _searches(selection: Selection) -> Iterator[Search]:
    for id in selection.segments:
        yield from _in_tables(Scope(id), ("Logical_Switch", "Logical_Switch_Port"))
    for id in selection.ports:
        yield Search("Logical_Switch_Port", Scope(id), rows.switch_port(id))
    for id, parts in selection.l3_policies.items():
        yield from _searches_in(id, parts)


def _searches_in(l3_policy_id: str, parts: Parts) -> Iterator[Search]:
    if parts.whole:
        yield from _in_tables(Scope(l3_policy_id), rows.TABLES)
        return
    if parts.edge:
        yield from _in_tables(Scope(l3_policy_id, rows.EDGE), rows.TABLES)
    if parts.has_name_servers:
        yield Search("ACL", Scope(l3_policy_id, rows.NAME_SERVERS))
    for id in parts.groups:
        yield from _filter_searches(Scope(l3_policy_id, id), [rows.port_group(id)])
    for id in parts.rule_sets:
        roles = (rows.PROVIDERS, rows.CONSUMERS)
        sides = [rows.side(l3_policy_id, id, role) for role in roles]
        yield from _filter_searches(Scope(l3_policy_id, id), sides)
    for id in parts.networks:
        yield Search("Logical_Switch", Scope(l3_policy_id, id), rows.switch(id))
    for id in parts.interfaces:
        scope = Scope(l3_policy_id, id)
        yield Search("DHCP_Options", scope)
        yield Search("ACL", scope, rows.renewal_acl(id))
        for port_id in (id, rows.former(id)):
            for ref in (rows.router_port(port_id), rows.switch_port(port_id)):
                yield Search(ref.table, scope, ref)
