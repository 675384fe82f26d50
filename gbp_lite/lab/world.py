"""The lab's hosts: a namespace for each target, and one behind each segment."""

import collections
import concurrent.futures
import dataclasses
import pathlib
from collections.abc import Callable, Collection, Iterator, Sequence

from gbp_lite.agent import system
from gbp_lite.agent.dhcp import render
from gbp_lite.agent.kernel import sysctls
from gbp_lite.agent.workloads.plug import Workload
from gbp_lite.core.service import Service
from gbp_lite.lab import stand_ins
from gbp_lite.lab.stand_ins import StandIns
from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.reach.ends import End
from gbp_lite.topology import Subnet, Target, Topology, Uplink

DIRECTORY = pathlib.Path("/run/lab")

TARGETS_OF_A_GROUP = 2
DHCP_SCRIPT = """#!/bin/sh
case $1 in bound | renew)
    "$IP" -4 address show dev "$interface" | grep -q " $ip/" ||
        "$IP" -4 address flush dev "$interface"
    "$IP" address replace "$ip/$mask" dev "$interface"
    "$IP" route replace default via "$router" dev "$interface"
esac
"""


@dataclasses.dataclass(frozen=True)
class Host:
    """One end of the probes. An outside one has one address and one router."""

    name: str
    namespace: pathlib.Path
    addresses: tuple[str, ...]
    router_id: str
    end: End = dataclasses.field(compare=False)
    # The segment that an outside host is behind.
    segment_id: str | None = None
    # An extra target is probed only with its group, and an extra outside address only
    # with what is opened to the outside. So their cost is not squared.
    is_extra: bool = False

    @property
    def is_outside(self) -> bool:
        """Whether it stands in for an address beyond a segment, and is no target."""
        return self.segment_id is not None

    def address(self, version: int) -> str | None:
        """Its first address of that IP version, if it has any."""
        own = (
            address
            for address in self.addresses
            if addresses.version(address) == version
        )
        return next(own, None)


def bridge(index: int) -> str:
    """The name of the host bridge for the lab's segment with this index."""
    return f"segment{index}"


def _namespace(wanted: str) -> pathlib.Path:
    name = render.host_name(wanted) or "target"
    while (system.NAMESPACES / name).exists():
        name += "-"
    system.run("ip", "netns", "add", name)
    return system.NAMESPACES / name


def attach_targets(
    service: Service,
    routers: list[Topology],
    attach: Callable[[str, Workload], None],
    *,
    dhcp: bool,
    extra_ids: Collection[str],
) -> list[Host]:
    """Give a namespace to up to two targets of each group."""
    hosts, clients = [], []
    for router, target in _chosen(service, routers):
        namespace = _namespace(target.name)
        leased = [own.ip_address for own in render.leased_to(target) if dhcp]
        attach(target.id, Workload(namespace, dhcp=bool(leased)))
        held = list(target.ip_addresses)
        if leased:
            held = leased + [own for own in held if addresses.version(own) == 6]
            clients.append(namespace)
        end, is_extra = end_of(service, target.id), target.id in extra_ids
        hosts.append(
            Host(target.name, namespace, tuple(held), router.id, end, is_extra=is_extra)
        )
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(_take_lease, clients))
    return hosts


def end_of(service: Service, target_id: str) -> End:
    """A target, in the group that it is in now."""
    target = service.get("policy_target", target_id)
    return End(target["name"], target["policy_target_group_id"], target)


def _chosen(
    service: Service, routers: list[Topology]
) -> Iterator[tuple[Topology, Target]]:
    for router in routers:
        members = collections.defaultdict(list)
        for target in router.targets(service):
            if target.enabled and target.addresses:
                members[target.group_id].append(target)
        for group in router.groups:
            for target in members[group.id][:TARGETS_OF_A_GROUP]:
                yield router, target


def _take_lease(namespace: pathlib.Path) -> None:
    environment = {"IP": system.path_of("ip"), "PATH": "/usr/bin:/bin"}
    command = f"udhcpc -i eth0 -nqf -T 1 -t 10 -s {DIRECTORY}/udhcpc"
    with system.inside(namespace):
        system.run("busybox", *command.split(), environment=environment)


def build_outside(
    service: Service,
    routers: list[Topology],
    bridges: dict[str, str],
    named: Sequence[Span],
) -> list[Host]:
    """Give a namespace to each segment, with its stand-ins for the outside.

    :param bridges: the host bridge of each segment, by id.
    :param named: addresses that should have stand-ins.
    """
    externals = service.list("external_policy")
    pools = [addresses.span(cidr) for router in routers for cidr in router.pools]
    hosts = []
    for segment_id, bridge_name in bridges.items():
        plugged = [
            (router, uplink)
            for router in routers
            for uplink in router.uplinks
            if uplink.segment_id == segment_id
        ]
        if not plugged:
            continue
        _, first = plugged[0]
        namespace = _namespace(f"outside-{first.segment_name}")
        # A stand-in with a target's address would answer in its place.
        taken = _taken(service, first) + pools
        found: list[Host] = []
        for router, uplink in plugged:
            chosen = stand_ins.choose(router, uplink, externals, named, taken)
            found += _outside_hosts(router, uplink, namespace, chosen)
        system.batch(
            [
                f"link add name {bridge_name}p master {bridge_name} up type veth peer "
                f"name eth0 netns {namespace.name}"
            ]
        )
        with system.inside(namespace):
            # It asks as the next hop, since OVN ignores ARP from off the segment.
            sysctls.write("ipv4/conf/eth0/arp_announce", "2")
            system.batch(list(_outside_commands(first.subnet, plugged, found)))
        hosts += found
    return hosts


def _taken(service: Service, uplink: Uplink) -> list[Span]:
    """What the lab's routers have on a segment, and its network and broadcast."""
    ports = service.list("port", {"network_id": [uplink.port.network_id]})
    used = [fixed["ip_address"] for port in ports for fixed in port["fixed_ips"]]
    used += [floating["floating_ip_address"] for floating in service.list("floatingip")]
    cidr = uplink.subnet.cidr
    edges = addresses.subtract([addresses.span(cidr)], [addresses.hosts(cidr)])
    return [*edges, *map(addresses.point, used)]


def _outside_hosts(
    router: Topology, uplink: Uplink, namespace: pathlib.Path, chosen: StandIns
) -> Iterator[Host]:
    for address in (*chosen.main, *chosen.extra):
        yield Host(
            address,
            namespace,
            (address,),
            router.id,
            End.at(address),
            uplink.segment_id,
            is_extra=address not in chosen.main,
        )


def _outside_commands(
    subnet: Subnet, plugged: list[tuple[Topology, Uplink]], hosts: list[Host]
) -> Iterator[str]:
    """It is every next hop, and routes each pool through its gateway address."""
    flags = " nodad" if subnet.ip_version == 6 else ""
    yield "link set dev lo up"
    yield "link set dev eth0 up"
    routes = [route for _, uplink in plugged for route in uplink.routes]
    hops = {route.next_hop for route in routes if route.next_hop}
    length = addresses.network(subnet.cidr).prefixlen
    for hop in sorted(hops):
        yield f"address add {hop}/{length} dev eth0 noprefixroute{flags}"
    for address in sorted({host.addresses[0] for host in hosts} - hops):
        yield f"address add {address} dev eth0{flags}"
    yield f"route add {subnet.cidr} dev eth0"
    for router, uplink in plugged:
        off_link = [
            floating.ip_address
            for floating in uplink.floating_addresses
            if not addresses.contains(subnet.cidr, floating.ip_address)
        ]
        for cidr in (*router.pools, *off_link):
            if addresses.version(cidr) == subnet.ip_version:
                yield f"route add {cidr} via {uplink.port.addresses[0].ip_address}"


def routers(service: Service) -> list[Topology]:
    """The topology of each L3 policy that has a router."""
    l3_policies = service.list("l3_policy", fields=["id"])
    found = [Topology.of(service, l3_policy["id"]) for l3_policy in l3_policies]
    return [topology for topology in found if topology.router_id]
