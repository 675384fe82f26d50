"""Renders who may reach whom as port groups, address sets and ACLs."""

from collections.abc import Iterable, Iterator, Sequence

from gbp_lite import Reach, Traffic
from gbp_lite.drivers.ovn_mapping.rows import Ref, Row

BASE_SCOPE = "base"
DENY_GROUP = Ref("Port_Group", "deny")

_DENY, _ALLOW = 1001, 1002
_DIRECTIONS = {"from-lport": "inport", "to-lport": "outport"}


def port_group(group_id: str) -> Ref:
    return Ref("Port_Group", group_id)


def version(address: str) -> int:
    return 6 if ":" in address else 4


def _traffic(entries: Iterable[Traffic], family: int) -> str:
    """Nothing for any, else a condition to append."""
    terms = []
    for entry in entries:
        if entry.protocol is None:
            return ""
        if entry.ports:
            terms.append(
                f"({entry.ports[0]} <= {entry.protocol}.dst <= {entry.ports[1]})"
            )
        elif entry.protocol.isdigit():
            terms.append(f"ip.proto == {entry.protocol}")
        else:
            terms.append(
                f"icmp{family}" if entry.protocol == "icmp" else entry.protocol
            )
    return f" && ({' || '.join(terms)})"


class Acls:
    """Matches hold only ids and addresses: one that does not parse fails open."""

    def __init__(self, owner: str, scope: str) -> None:
        self._owner = owner
        self._scope = scope

    def _name(self, *ids: str) -> str:
        return "_".join([self._owner, *ids]).replace("-", "_")

    def _group(self, ref: Ref) -> Row:
        return Row(ref, self._scope, {"name": self._name(ref.key)})

    def _acl(
        self,
        group: Ref,
        direction: str,
        purpose: str,
        condition: str,
        action: str = "allow-related",
    ) -> Row:
        port = f"{_DIRECTIONS[direction]} == @{self._name(group.key)}"
        columns = {
            "direction": direction,
            "priority": _DENY if action == "drop" else _ALLOW,
            "match": f"{port} && {condition}",
            "action": action,
        }
        return Row(
            Ref("ACL", f"{group.key} {direction} {purpose}"),
            self._scope,
            columns,
            (group, "acls"),
        )

    def default_deny(self) -> Iterator[Row]:
        yield self._group(DENY_GROUP)
        for direction in _DIRECTIONS:
            yield self._acl(DENY_GROUP, direction, "all", "ip", "drop")

    def of_group(
        self, id: str, gateways: Sequence[str], name_servers: Sequence[str]
    ) -> Iterator[Row]:
        """Its port group, and what it may do whatever the rules say."""
        group = port_group(id)
        yield self._group(group)
        servers = ", ".join(
            ["255.255.255.255", *(one for one in gateways if version(one) == 4)]
        )
        yield self._acl(
            group,
            "from-lport",
            "dhcp",
            f"ip4.dst == {{{servers}}} && udp.src == 68 && udp.dst == 67",
            "allow",
        )
        for server in name_servers:
            ip = f"ip{version(server)}"
            yield self._acl(
                group,
                "from-lport",
                server,
                f"{ip}.dst == {server} && (udp.dst == 53 || tcp.dst == 53)",
            )

    def name_service(
        self, id: str, families: Iterable[int], server_group_id: str, server: str
    ) -> Iterator[Row]:
        """Lets a group in at a name server that is itself a target."""
        if (family := version(server)) in families:
            ends = (
                f"ip{family}.src == ${self._name(id)}_ip{family} && ip{family}.dst == "
                f"{server}"
            )
            yield self._acl(
                port_group(server_group_id),
                "to-lport",
                f"{id} {server}",
                f"{ends} && (udp.dst == 53 || tcp.dst == 53)",
            )

    def of_reach(self, reach: Reach, families: Iterable[int]) -> Iterator[Row]:
        for family in families:
            sets = {id: f"{self._name(id)}_ip{family}" for id in reach.groups}
            for id, cidrs in reach.outside.items():
                if own := [cidr for cidr in cidrs if version(cidr) == family]:
                    sets[id] = self._name(self._scope, id, f"v{family}")
                    yield Row(
                        Ref("Address_Set", sets[id]),
                        self._scope,
                        {"name": sets[id], "addresses": own},
                    )
            flows = [(id, id, "") for id in reach.groups]
            flows += [
                (one.source, one.destination, _traffic(one.traffic, family))
                for one in reach.flows
            ]
            for source, destination, condition in flows:
                for near, far, direction, end in (
                    (source, destination, "from-lport", "dst"),
                    (destination, source, "to-lport", "src"),
                ):
                    if near not in reach.outside and far in sets:
                        match = f"ip{family}.{end} == ${sets[far]}{condition}"
                        yield self._acl(
                            port_group(near), direction, f"{far} {family}", match
                        )
