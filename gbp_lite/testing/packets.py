"""Chooses packets to ask a backend about, and says what ``why`` makes of each."""

import dataclasses
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, traffic
from gbp_lite.model.traffic import Traffic
from gbp_lite.reach import ends, why
from gbp_lite.reach.ends import End
from gbp_lite.reach.verdicts import Answer, Verdict
from gbp_lite.topology import Target, Topology, wiring
from gbp_lite.topology import policy as policies
from gbp_lite.topology.topology import assemble


def _kinds(*spelt: str) -> tuple[Traffic, ...]:
    return tuple(map(Traffic.parse, spelt))


#: What the story's main rule allows, before and after it changes.
MAIN_TRAFFIC = _kinds("tcp/80", "tcp/8080")
#: That, and what lies just either side of each rule's edge.
ALL_TRAFFIC = MAIN_TRAFFIC + _kinds(
    "tcp/81", "tcp/8079", "tcp/8090", "tcp/8091", "udp/80", "udp/53", "icmp"
)
_NAME_QUERY = _kinds("udp/53")
# Hosts within and beyond each route and range that the story has.
_OUTSIDE = (
    "198.51.100.7",
    "198.51.100.20",
    "198.51.100.200",
    "192.0.2.9",
    "172.20.0.9",
)


@dataclasses.dataclass(frozen=True)
class Packet:
    """The first packet of a connection, as the filter of one L3 policy sees it.

    A target's address is its fixed one, whatever NAT makes of that outside.
    """

    #: L3 policies may use the same addresses, so it is this one's filter that counts.
    l3_policy_id: str
    #: The address from which it comes.
    source: str
    #: The address to which it goes.
    destination: str
    #: ``"tcp"``, ``"udp"`` or ``"icmp"``, which is an echo request.
    protocol: str
    #: The destination port, or None for ICMP.
    port: int | None
    #: The port of the target that sends it, or None if it comes from outside.
    source_port_id: str | None
    #: The port of the target that it is for, or None for the outside or a gateway.
    destination_port_id: str | None

    @property
    def traffic(self) -> Traffic:
        """Its protocol and port, such as ``tcp/80``."""
        return Traffic(self.protocol, (self.port, self.port) if self.port else None)


class _Host(NamedTuple):
    address: str
    end: End
    port_id: str | None = None

    def __str__(self) -> str:
        name = self.end.target and self.end.target["name"]
        return f"target {name!r} ({self.address})" if name else self.address


class Pair(NamedTuple):
    """Two hosts, between which ``why`` allows just this traffic."""

    l3_policy_id: str
    source: _Host
    destination: _Host
    allowed: tuple[Traffic, ...]
    #: Whether the destination is a name server that is no target. A filter may let
    #: through what then has nowhere to go, so only what is allowed can be checked.
    is_name_service: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """The same for as long as its packets and their verdicts are."""
        hosts = [
            (host.address, host.port_id) for host in (self.source, self.destination)
        ]
        return self.l3_policy_id, *hosts, self.allowed

    def packets(self, kinds: Collection[Traffic]) -> Iterator[tuple[Packet, bool]]:
        """One of each kind, and whether it should pass."""
        for kind in _NAME_QUERY if self.is_name_service else kinds:
            is_allowed = not traffic.minus([kind], self.allowed)
            packet = Packet(
                self.l3_policy_id,
                self.source.address,
                self.destination.address,
                str(kind.protocol),
                kind.ports and kind.ports[0],
                self.source.port_id,
                self.destination.port_id,
            )
            if is_allowed or not self.is_name_service:
                yield packet, is_allowed


class Oracle:
    """Asks ``why`` about every pair, again only in L3 policies that have changed."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, list[Pair]]] = {}

    def pairs(self, service: Service) -> dict[str, list[Pair]]:
        """By the id of each L3 policy that is stored now."""

        def read(store: Store) -> dict[str, list[Pair]]:
            ids = [row["id"] for row in store.list("l3_policy", fields=["id"])]
            return {id: self._pairs_in(service, store, id) for id in ids}

        return service.read(read)

    def _pairs_in(self, service: Service, store: Store, id: str) -> list[Pair]:
        policy = policies.of_l3_policy(store, id)
        topology = assemble(policy, wiring.load(store, policy))[id]
        members = {"policy_target_group_id": [group.id for group in topology.groups]}
        targets = wiring.targets(store, members)
        state = _state(topology, targets)
        if id not in self._known or self._known[id][0] != state:
            self._known[id] = state, list(_ask(service, store, topology, targets))
        return self._known[id][1]


def _state(topology: Topology, targets: Collection[Target]) -> object:
    """All that an answer follows from."""
    routes = [uplink.routes for uplink in topology.uplinks]
    nameless = [dataclasses.replace(target, name="") for target in targets]
    return topology.grants, topology.outside, routes, nameless


def _ask(
    service: Service, store: Store, topology: Topology, targets: Collection[Target]
) -> Iterator[Pair]:
    def pair(source: _Host, destination: _Host) -> Pair:
        answer = _answer(service, store, source, destination, Traffic())
        is_open = answer.verdict is Verdict.ALLOWED
        allowed = (Traffic(),) if is_open else tuple(answer.passing)
        return Pair(topology.id, source, destination, allowed)

    inside = []
    for target in targets:
        end = ends.find(store, topology.project_id, target.id)
        for address in target.addresses:
            at = dataclasses.replace(end, address=address.ip_address)
            host = _Host(address.ip_address, at, target.port_id)
            inside.append(host)
            servers = (address.subnet.gateway_ip, *address.subnet.dns_nameservers)
            for server in filter(None, servers):
                asked = pair(host, _Host(server, End.at(server)))
                yield asked._replace(is_name_service=True)
    outside = [_Host(address, End.at(address)) for address in _OUTSIDE]
    for source, destination in itertools.permutations([*inside, *outside], 2):
        versions = {addresses.version(host.address) for host in (source, destination)}
        if source.port_id != destination.port_id and len(versions) == 1:
            yield pair(source, destination)


def _answer(
    service: Service, store: Store, source: _Host, destination: _Host, asked: Traffic
) -> Answer:
    without = service.chain.unsupported_grants
    return why.why(store, source.end, destination.end, asked, without=without)


def reason(service: Service, pair: Pair, packet: Packet) -> str:
    """What ``why`` says of one of a pair's packets."""
    hosts = pair.source, pair.destination
    answer = service.read(lambda store: _answer(service, store, *hosts, packet.traffic))
    return f"{answer.verdict}: {answer.reasons[0]}"
