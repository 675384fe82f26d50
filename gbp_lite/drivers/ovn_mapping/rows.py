"""A northbound row as a value, and the names that our rows go by."""

import dataclasses
import functools
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from gbp_lite.drivers.ovn_mapping.operations import Key
from gbp_lite.topology import RouterPort

#: Our marks in ``external_ids``. The parent is where a row was put, so that it can
#: be taken out without a search.
OWNER, SCOPE, PART, PARENT = "gbp:owner", "gbp:scope", "gbp:part", "gbp:parent"
#: On a target's port, the group under whose rules its connections were opened.
GROUP = "gbp:group"

#: Every table that we write.
TABLES = (
    "ACL",
    "NAT",
    "Logical_Router_Static_Route",
    "Gateway_Chassis",
    "Logical_Switch_Port",
    "Logical_Router_Port",
    "Port_Group",
    "Address_Set",
    "DHCP_Options",
    "Logical_Switch",
    "Logical_Router",
    "Meter",
    "Meter_Band",
)

#: The parts of an L3 policy that do not go by a resource's id.
EDGE, NAME_SERVERS = "edge", "name servers"
#: The sides of a rule set.
PROVIDERS, CONSUMERS = "providers", "consumers"

_NAMESPACE = uuid.UUID("6b1c0c5e-53f1-4c0b-9a56-0f3d6a1be0d4")


class Ref(NamedTuple):
    """A row's table, and what it stands for. Its UUID follows from those."""

    table: str
    key: str


@functools.lru_cache(maxsize=1 << 14)
def locate(owner: str, ref: Ref) -> Key:
    """The same every time for one owner, so a row is found without a search."""
    return Key(ref.table, str(uuid.uuid5(_NAMESPACE, f"{owner} {ref.table} {ref.key}")))


class Scope(NamedTuple):
    """The rows that are rendered together. One that no longer is, is deleted."""

    #: The id of an L3 policy, a segment or a target's port.
    id: str
    #: Within an L3 policy: ``EDGE``, ``NAME_SERVERS``, or the id of a network, a
    #: router interface, a group or a rule set.
    part: str | None = None

    @property
    def marks(self) -> dict[str, str]:
        """What its rows have in ``external_ids``."""
        return {SCOPE: self.id, PART: self.part} if self.part else {SCOPE: self.id}


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    """An optional or set column is a list, in which a ``Ref`` may stand.

    :param parent: the row and column that hold it.
    :param port_groups: for a target's port, all the port groups that it is in.
    :param needs: other rows without which it must not be written, such as those
        that a match names.
    :param group_id: for a target's port, the target's group.
    """

    ref: Ref
    scope: Scope
    columns: dict[str, Any]
    parent: tuple[Ref, str] | None = None
    port_groups: tuple[Ref, ...] = ()
    needs: tuple[Ref, ...] = ()
    group_id: str | None = None


class Search(NamedTuple):
    """Where rows of ours may be that are no longer rendered."""

    table: str
    #: None for any.
    scope: Scope | None = None
    #: The only row that can match, which spares the server a scan of the table.
    ref: Ref | None = None
    #: For ACLs, the port group among whose own to look, to the same end.
    holder: Ref | None = None


def router(l3_policy_id: str) -> Ref:
    """The logical router, which goes by its L3 policy's id rather than the router's."""
    return Ref("Logical_Router", l3_policy_id)


def switch(network_id: str) -> Ref:
    """The logical switch of an L2 policy's or an external segment's network."""
    return Ref("Logical_Switch", network_id)


def switch_port(port_id: str) -> Ref:
    """A target's port, or the switch's end of a router's."""
    return Ref("Logical_Switch_Port", port_id)


def router_port(port_id: str) -> Ref:
    """The router's end of an interface or an uplink."""
    return Ref("Logical_Router_Port", port_id)


def former(port_id: str) -> str:
    """The id of the port that keeps a router interface's last MAC address in use."""
    return f"{port_id}-former"


def renewal_acl(port_id: str) -> Ref:
    """The ACL that lets targets renew their leases at a router interface."""
    return Ref("ACL", f"{port_id} dhcp")


def uplink_name(port: RouterPort) -> str:
    """The name of the switch's end of an uplink.

    OVN announces a port's addresses on the segment only when its name is new.
    """
    return f"{port.id}-{port.mac_address.replace(':', '')}"


def nat(uplink_port_id: str, kind: str, inner: str) -> Ref:
    """The translation of an inside address or CIDR on one uplink."""
    return Ref("NAT", f"{uplink_port_id} {kind} {inner}")


def port_group(group_id: str) -> Ref:
    """The port group that holds a group's targets."""
    return Ref("Port_Group", group_id)


def roles(provided: Iterable[str], consumed: Iterable[str]) -> list[tuple[str, str]]:
    """Each of a group's rule sets, with the side that the group is on."""
    return [(id, PROVIDERS) for id in provided] + [(id, CONSUMERS) for id in consumed]


def side(l3_policy_id: str, rule_set_id: str, role: str) -> Ref:
    """The port group of the targets that provide, or that consume, a rule set.

    Each L3 policy has its own, since their addresses may overlap.
    """
    return Ref("Port_Group", f"{l3_policy_id} {rule_set_id} {role}")
