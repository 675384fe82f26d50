"""What a topology is made of. All of it is frozen, and compares by value."""

import dataclasses
import enum

from gbp_lite.model.published_ports import PublishedPort
from gbp_lite.model.traffic import Traffic


@dataclasses.dataclass(frozen=True)
class Route:
    """The one way to a destination. Of several next hops, the first given counts."""

    destination: str
    #: None if the destination is on the link itself.
    next_hop: str | None


@dataclasses.dataclass(frozen=True)
class Subnet:
    """A subnet, with what DHCP tells the workloads on it."""

    id: str
    cidr: str
    ip_version: int
    gateway_ip: str | None
    enable_dhcp: bool
    dns_nameservers: tuple[str, ...]
    host_routes: tuple[Route, ...]


@dataclasses.dataclass(frozen=True)
class Address:
    """One address of a port, and the subnet that it is on."""

    ip_address: str
    subnet: Subnet

    @property
    def with_prefix(self) -> str:
        """Such as ``10.0.0.1/24``."""
        return f"{self.ip_address}/{self.subnet.cidr.partition('/')[2]}"


@dataclasses.dataclass(frozen=True)
class RouterPort:
    """A port of the L3 policy's router."""

    id: str
    network_id: str
    mac_address: str
    mtu: int
    addresses: tuple[Address, ...]


@dataclasses.dataclass(frozen=True)
class FloatingAddress:
    """An outside address that the router translates to and from a port's own."""

    ip_address: str
    fixed_ip_address: str
    port_id: str
    #: The group of the port's target, or None if it is no target's.
    group_id: str | None


@dataclasses.dataclass(frozen=True)
class Uplink:
    """The router's way onto one external segment."""

    segment_id: str
    segment_name: str
    segment_project_id: str
    port: RouterPort
    #: One for each destination, with the segment's gateway for a missing next hop.
    routes: tuple[Route, ...]
    #: The address from which traffic leaves, or None without source NAT.
    source_nat: str | None
    floating_addresses: tuple[FloatingAddress, ...]

    @property
    def subnet(self) -> Subnet:
        """The segment's own subnet."""
        return self.port.addresses[0].subnet

    @property
    def next_hops(self) -> tuple[str, ...]:
        """Those of its routes, or without any the segment's gateway."""
        hops = [route.next_hop for route in self.routes] or [self.subnet.gateway_ip]
        return tuple(dict.fromkeys(filter(None, hops)))


@dataclasses.dataclass(frozen=True)
class L2Policy:
    """A broadcast domain, which holds the subnets of its groups."""

    id: str
    name: str
    project_id: str
    shared: bool
    #: None if no driver in the chain maps L2 policies to networks.
    network_id: str | None


@dataclasses.dataclass(frozen=True)
class Group:
    """A group, without its targets."""

    id: str
    name: str
    project_id: str
    shared: bool
    l2_policy_id: str
    subnets: tuple[Subnet, ...]
    #: Ids of rule sets, for a backend that has contracts of its own.
    provides: tuple[str, ...]
    consumes: tuple[str, ...]
    #: If false it has no grant for membership, so that its targets reach each other
    #: only by a grant that has it among both sources and destinations.
    intra_ptg_allow: bool = True


@dataclasses.dataclass(frozen=True)
class ExternalPolicy:
    """An external policy. Its addresses are in the topology's ``outside``."""

    id: str
    name: str
    project_id: str
    segment_ids: tuple[str, ...]
    provides: tuple[str, ...]
    consumes: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class OutsideRange:
    """Outside addresses that exactly these external policies stand for."""

    cidrs: tuple[str, ...]
    external_policy_ids: frozenset[str]


class Cause(enum.StrEnum):
    """Why a grant exists."""

    #: Its ends provide and consume a rule set.
    RULE_SET = enum.auto()
    #: The targets of one group reach each other, unless it is closed.
    MEMBERSHIP = enum.auto()
    #: Groups reach port 53 of a name server that their subnets list.
    NAME_SERVICE = enum.auto()
    #: Port 53 of a group's gateways, where the router answers. It alone goes by
    #: place: it is for the targets on the group's subnets, even those that have moved.
    GATEWAY_NAME_SERVICE = enum.auto()
    #: Its ends are in audit mode. That traffic is in a topology's ``audit``, and not
    #: among its ``grants``, so that a backend which does not know it stays shut.
    AUDIT = enum.auto()


@dataclasses.dataclass(frozen=True)
class Grant:
    """Every source may open ``traffic`` to every destination, and get replies.

    Grants add up, and what none allows is denied. Each side holds the ids of
    groups only, or of external policies only, and one side is always groups.
    """

    #: Unique in its topology, and the same while ends and traffic change.
    id: str
    cause: Cause
    sources: tuple[str, ...]
    destinations: tuple[str, ...]
    traffic: tuple[Traffic, ...]
    #: For name service, in place of ``destinations``: the addresses as the
    #: source dials them, before any translation.
    destination_addresses: tuple[str, ...] = ()
    #: The rule set, if that is the cause.
    rule_set_id: str | None = None
    #: Whether the sources are the rule set's providers, rather than its consumers.
    from_providers: bool = False


@dataclasses.dataclass(frozen=True)
class DomainGrant:
    """Groups may open ``traffic`` to the addresses that some names resolve to.

    There is one for each rule set that an external policy with ``domains`` provides
    to groups, even while that rule set opens nothing.
    """

    external_policy_id: str
    rule_set_id: str
    #: The ids of groups.
    sources: tuple[str, ...]
    domains: tuple[str, ...]
    #: An answer can open no address outside these.
    cidrs: tuple[str, ...]
    traffic: tuple[Traffic, ...]


@dataclasses.dataclass(frozen=True)
class Audit:
    """What groups in audit mode may do beyond their grants, and a backend records.

    All traffic passes among these groups, and both ways between them and ``cidrs``.
    """

    group_ids: tuple[str, ...] = ()
    #: All the outside addresses to which there is a route.
    cidrs: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Target:
    """A target with its port.

    ``addresses`` say where it is attached, and ``group_id`` whose grants it has. Once
    it has moved, the addresses are on another group's subnets, in any L2 policy.
    """

    id: str
    name: str
    group_id: str
    port_id: str
    network_id: str
    mac_address: str
    addresses: tuple[Address, ...]
    #: The port's ``admin_state_up``. A disabled target sends and gets nothing.
    enabled: bool
    #: Whether a workload is attached to the port.
    plugged: bool
    published_ports: tuple[PublishedPort, ...] = ()
    #: For a container's target, the runtime's name, a colon, and its own key.
    owner: str = ""
    #: In a shared group, it may be another than the group's.
    project_id: str = ""

    @property
    def ip_addresses(self) -> tuple[str, ...]:
        """Its addresses alone, without their subnets."""
        return tuple(address.ip_address for address in self.addresses)
