"""Finds other people's rows that alter what our ports may do. It changes nothing."""

import collections
import re
from collections.abc import Iterator, Sequence

from gbp_lite.drivers.ovn_mapping import difference, operations
from gbp_lite.drivers.ovn_mapping.difference import Place, Stored
from gbp_lite.drivers.ovn_mapping.northbound import Northbound
from gbp_lite.drivers.ovn_mapping.operations import Key, decode_map, decode_set
from gbp_lite.drivers.ovn_mapping.rows import OWNER, TABLES, Row, locate

_PORT, _ROUTER_PORT = "Logical_Switch_Port", "Logical_Router_Port"
_BALANCERS = {
    "load_balancer": "Load_Balancer",
    "load_balancer_group": "Load_Balancer_Group",
}
# The columns whose rows filter, redirect or inject packets, and the table of each.
# A port group's ports are not here, since the comparison mends them.
_WATCHED = {
    "Port_Group": {"acls": "ACL"},
    "Logical_Switch": {
        "ports": _PORT,
        "acls": "ACL",
        "forwarding_groups": "Forwarding_Group",
        **_BALANCERS,
    },
    "Logical_Router": {
        "ports": _ROUTER_PORT,
        "nat": "NAT",
        "static_routes": "Logical_Router_Static_Route",
        "policies": "Logical_Router_Policy",
        **_BALANCERS,
    },
}


class Strangers:
    """``rows`` are all of ours."""

    def __init__(self, northbound: Northbound, owner: str, rows: Sequence[Row]) -> None:
        self._northbound = northbound
        self._owner = owner
        self._rows = {locate(owner, row.ref): row for row in rows}
        self._holders = northbound.fetch(
            {key: _WATCHED[key.table] for key in self._rows if key.table in _WATCHED}
        )

    def find(self) -> list[str]:
        """A line for each."""
        return [
            *sorted(self._in_our_rows()),
            *sorted(self._holding_our_ports("Logical_Switch", _PORT)),
            *sorted(self._holding_our_ports("Logical_Router", _ROUTER_PORT)),
            *sorted(self._port_groups()),
            *sorted(self._naming_our_rows()),
        ]

    def _label(self, key: Key) -> str:
        return f"our {key.table} {self._rows[key].columns['name']}"

    def _ours(self, table: str) -> dict[str, Key]:
        """By UUID."""
        return {key.uuid: key for key in self._rows if key.table == table}

    def _in_our_rows(self) -> Iterator[str]:
        unexpected = list(self._unexpected())
        marked = self._northbound.fetch(
            {key: ["external_ids"] for key, _ in unexpected if key.table in TABLES}
        )
        for key, place in unexpected:
            if key.table not in TABLES or self._is_stranger(marked.get(key), place):
                holder = self._label(place.holder)
                yield f"foreign {key.table} {key.uuid} is in {holder}"

    def _is_stranger(self, stored: Stored | None, place: Place) -> bool:
        """A row that we put there is left over, or a delivery has just added it."""
        if stored is None:
            return False
        is_ours = decode_map(stored["external_ids"]).get(OWNER) == self._owner
        return not is_ours or difference.stored_parent(stored) != place

    def _unexpected(self) -> Iterator[tuple[Key, Place]]:
        children: dict[Place | None, set[Key]] = collections.defaultdict(set)
        for key, row in self._rows.items():
            children[difference.parent_of(self._owner, row)].add(key)
        # Whatever is plugged into a segment is just another host outside.
        open_to_all = {
            difference.parent_of(self._owner, row)
            for row in self._rows.values()
            if row.columns.get("type") == "localnet"
        }
        for holder, stored in self._holders.items():
            for column, table in _WATCHED[holder.table].items():
                place = Place(holder, column)
                if place in open_to_all:
                    continue
                held = {Key(table, uuid) for uuid in decode_set(stored[column])}
                yield from ((key, place) for key in held - children[place])

    def _holding_our_ports(self, table: str, port_table: str) -> Iterator[str]:
        """A port that is in two places works in either one."""
        ours = self._ours(port_table)
        for holder, stored in self._northbound.foreign(table, ["ports"]).items():
            for uuid in decode_set(stored["ports"]) & ours.keys():
                yield f"foreign {table} {holder.uuid} holds {self._label(ours[uuid])}"

    def _port_groups(self) -> Iterator[str]:
        """A group's ACLs apply on the whole of each switch where it has a port."""
        ours = self._ours(_PORT).keys()
        on_our_switches = {
            uuid
            for holder, stored in self._holders.items()
            if holder.table == "Logical_Switch"
            for uuid in decode_set(stored["ports"])
        }
        groups = self._northbound.foreign(
            "Port_Group", ["name", "ports", "acls"], operations.is_set("acls")
        )
        for key, stored in groups.items():
            ports = decode_set(stored["ports"])
            if ports.isdisjoint(on_our_switches):
                continue
            if not ports.isdisjoint(ours):
                yield f"foreign Port_Group {key.uuid} has ACLs, and holds ports of ours"
            elif not self._keep_to_group(decode_set(stored["acls"]), stored["name"]):
                yield f"foreign Port_Group {key.uuid} has ACLs for a switch of ours"

    def _keep_to_group(self, acls: set[str], name: str) -> bool:
        """Whether these ACLs match only at the ports of the group with this name."""
        # OVN allows no || after this, except in brackets.
        confined = re.compile(rf"\s*(in|out)port\s*==\s*@{re.escape(name)}\s*(&&|\Z)")
        stored = self._northbound.fetch({Key("ACL", uuid): ["match"] for uuid in acls})
        return all(confined.match(acl["match"]) for acl in stored.values())

    def _naming_our_rows(self) -> Iterator[str]:
        names = {
            (key.table, row.columns["name"]): key
            for key, row in self._rows.items()
            if "name" in row.columns and key.table != "ACL"
        }
        for stranger, relation, table, name in self._mentions():
            if key := names.get((table, name)):
                label = self._label(key)
                yield f"foreign {stranger.table} {stranger.uuid} {relation} {label}"

    def _mentions(self) -> Iterator[tuple[Key, str, str, str]]:
        """Foreign rows that refer to another by name, with its table and name."""
        foreign, is_set = self._northbound.foreign, operations.is_set
        for key, port in foreign(_PORT, ["parent_name"], is_set("parent_name")).items():
            yield key, "is a child of", _PORT, port["parent_name"]
        for key, port in foreign(_PORT, ["options"], ("type", "==", "router")).items():
            peer = decode_map(port["options"]).get("router-port", "")
            yield key, "is joined to", _ROUTER_PORT, peer
        for key, port in foreign(_ROUTER_PORT, ["peer"], is_set("peer")).items():
            yield key, "is joined to", _ROUTER_PORT, port["peer"]
        # northd prefers such a set to the one that it keeps for the port group.
        for key, addresses in foreign("Address_Set", ["name"]).items():
            group, _, suffix = addresses["name"].rpartition("_")
            if suffix in ("ip4", "ip6"):
                yield key, "replaces the addresses of", "Port_Group", group
