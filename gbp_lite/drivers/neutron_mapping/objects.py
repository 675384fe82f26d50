"""What Neutron should hold, and the mark by which our objects are known there."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gbp_lite.drivers.neutron_mapping.api import Json, member

#: The attribute under which a resource shows its counterpart's id.
NEUTRON_ID = "neutron:id"

NETWORKS = "networks"
SUBNETS = "subnets"
ROUTERS = "routers"
SECURITY_GROUPS = "security_groups"
ADDRESS_GROUPS = "address_groups"
PORTS = "ports"
FLOATING_IPS = "floatingips"
#: Each comes after those that it is built on.
COLLECTIONS = (
    NETWORKS,
    SUBNETS,
    ROUTERS,
    SECURITY_GROUPS,
    ADDRESS_GROUPS,
    PORTS,
    FLOATING_IPS,
)

#: The ``device_owner`` of each kind of port that a router has here.
ROUTER_PORTS = ("network:router_interface", "network:router_gateway")

_ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@dataclasses.dataclass(frozen=True)
class Key:
    """Names an object in our own ids. In an attribute, it stands for Neutron's id."""

    collection: str
    #: The resource that the object is made for.
    resource_id: str
    #: Ports and floating addresses have none, so that their ids alone find them.
    l3_policy_id: str = ""
    #: Tells apart the objects of one resource.
    role: str = ""


class Marks:
    """Writes keys into descriptions, which Neutron takes in a create and as filters."""

    def __init__(self, owner: str) -> None:
        #: The whole mark of a rule, and the start of every other.
        self.prefix = f"gbp_lite {owner}"
        self._pattern = re.compile(rf"{self.prefix} ({_ID})(?: ({_ID})(?: (\S+))?)?")

    def of(self, key: Key) -> str:
        """Such as ``gbp_lite gbp RESOURCE_ID L3_POLICY_ID``."""
        return f"{self.prefix} {key.resource_id} {key.l3_policy_id} {key.role}".rstrip()

    def key_of(self, collection: str, found: Json) -> Key | None:
        """None if the object is not ours. Any tenant can write any description."""
        match = self._pattern.fullmatch(found.get("description") or "")
        return Key(collection, *match.groups("")) if match else None


def noun(collection: str) -> str:
    """What one of a collection is called in a sentence."""
    if collection == FLOATING_IPS:
        return "floating address"
    return member(collection).replace("_", " ")


def spelt(name: str) -> str:
    """A name that Neutron takes. Its tables may hold only three bytes a character."""
    letters = (c if c.isprintable() and c <= "\uffff" else "_" for c in name)
    return "".join(letters).strip()


class Mirror(NamedTuple):
    """A resource that shows an object's id."""

    kind: str
    id: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Wanted:
    """One object."""

    key: Key
    #: For findings and errors.
    name: str
    #: Our name for its project.
    project: str
    #: The ids of the resources that show ``ERROR`` if it cannot be written.
    blamed: tuple[str, ...]
    mirrors: tuple[Mirror, ...] = ()
    #: An object that differs in these is another, since no update could mend it.
    fixed: Json = dataclasses.field(default_factory=dict)
    settable: Json = dataclasses.field(default_factory=dict)
    #: Neutron's defaults that filtering needs. They are never sent in a create, since
    #: a cloud may lack their extensions.
    assumed: Json = dataclasses.field(default_factory=dict)

    @property
    def label(self) -> str:
        """Such as ``security group 'ptg_web'``."""
        return f"{noun(self.key.collection)} {self.name!r}"


class Rule(NamedTuple):
    """A rule of a security group. ``remote`` is a key or a CIDR."""

    direction: str
    ethertype: str
    protocol: str | None
    port_range_min: int | None
    port_range_max: int | None
    remote: Key | str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class SecurityGroup(Wanted):
    """It has exactly these rules."""

    rules: frozenset[Rule] = frozenset()


@dataclasses.dataclass(frozen=True, kw_only=True)
class AddressGroup(Wanted):
    """It has exactly these CIDRs."""

    cidrs: frozenset[str]


class Claim(NamedTuple):
    """An address that a port or a floating address has here, and needs in Neutron."""

    kind: str
    resource_id: str
    subnet_id: str
    address: str


class Interface(NamedTuple):
    """A router's address on one subnet. ``port_id`` is ours, and may serve several."""

    port_id: str
    subnet: Key
    address: str


class Gateway(NamedTuple):
    """A router's way onto an external network."""

    claim: Claim
    enable_snat: bool
    #: By destination. None is the gateway that Neutron has for the subnet.
    next_hops: Mapping[str, str | None]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Router(Wanted):
    """Neutron makes its ports."""

    interfaces: tuple[Interface, ...]
    gateway: Gateway | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Port(Wanted):
    """A target's port."""

    #: Its addresses, each with the key of its subnet.
    claims: Mapping[Claim, Key]
    #: The security group of its group.
    group: Key
    #: The other security groups that it is in.
    sides: tuple[Key, ...]
    enabled: bool

    @property
    def needs(self) -> set[Key]:
        """All that it refers to."""
        return {
            self.fixed["network_id"],
            *self.claims.values(),
            self.group,
            *self.sides,
        }


@dataclasses.dataclass(frozen=True, kw_only=True)
class FloatingIp(Wanted):
    """Without a port, it only keeps the address from other tenants."""

    claim: Claim
    port: Key | None
    fixed_ip_address: str | None


class ExternalSubnet(NamedTuple):
    """A subnet of an external network, which Neutron must have already."""

    id: str
    cidr: str
    #: Those that show the id of its network.
    network_mirrors: tuple[Mirror, ...]


@dataclasses.dataclass
class Desired:
    """All that one pass is to bring about."""

    objects: dict[Key, Wanted] = dataclasses.field(default_factory=dict)
    #: By our id.
    external_subnets: dict[str, ExternalSubnet] = dataclasses.field(
        default_factory=dict
    )
    #: By resource id, what precommit would have refused, had the driver been there.
    refusals: dict[str, str] = dataclasses.field(default_factory=dict)

    def add(self, *objects: Wanted) -> None:
        """Take these in."""
        self.objects.update((wanted.key, wanted) for wanted in objects)

    def of(self, collection: str) -> Iterator[Wanted]:
        """Those of one collection, in the order added."""
        for key, wanted in self.objects.items():
            if key.collection == collection:
                yield wanted
