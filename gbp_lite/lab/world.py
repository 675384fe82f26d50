"""The lab's hosts: a namespace for each target, and one behind each segment."""

import concurrent.futures
import dataclasses
import pathlib
from collections.abc import Callable, Iterator

from gbp_lite.agent import desired, dnsmasq_files, system
from gbp_lite.agent.desired import Group, Member, Router, Uplink
from gbp_lite.agent.plug import Workload
from gbp_lite.core.service import Service
from gbp_lite.model import addresses
from gbp_lite.model.addresses import Span
from gbp_lite.model.schema import Resource
from gbp_lite.reach.ends import End
from gbp_lite.topology import outside

DIRECTORY = pathlib.Path("/run/lab")

_TARGETS_OF_A_GROUP = 2
# Stand-ins for the outside come from the ranges for examples where they can.
_PREFERRED = [
    addresses.hosts(cidr) for cidr in ("192.0.2.0/24", "198.18.0.0/15", "2001:db8::/32")
]
_UNUSABLE = [addresses.span(cidr) for cidr in addresses.UNUSABLE]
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

    @property
    def is_outside(self) -> bool:
        return self.segment_id is not None

    def address(self, version: int) -> str | None:
        own = (one for one in self.addresses if addresses.version(one) == version)
        return next(own, None)


def bridge(index: int) -> str:
    return f"segment{index}"


def _namespace(wanted: str) -> pathlib.Path:
    name = dnsmasq_files.host_name(wanted) or "target"
    while (system.NAMESPACES / name).exists():
        name += "-"
    system.run("ip", "netns", "add", name)
    return system.NAMESPACES / name


def attach_targets(
    service: Service,
    routers: list[Router],
    attach: Callable[[str, Workload], None],
    *,
    dhcp: bool,
) -> list[Host]:
    targets = {one["port_id"]: one for one in service.list("policy_target")}
    hosts, clients = [], []
    for router, group, member in _chosen(routers):
        target, namespace = targets[member.port_id], _namespace(member.name)
        leased = dnsmasq_files.leased_to(group, member) if dhcp else []
        attach(target["id"], Workload(namespace, dhcp=bool(leased)))
        held = member.addresses
        if leased:
            held = leased + [one for one in held if addresses.version(one) == 6]
            clients.append(namespace)
        end = End(member.name, group.id, target)
        hosts.append(Host(member.name, namespace, tuple(held), router.id, end))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(_take_lease, clients))
    return hosts


def _chosen(routers: list[Router]) -> Iterator[tuple[Router, Group, Member]]:
    for router in routers:
        for group in router.groups:
            enabled = [one for one in group.members if one.enabled]
            yield from ((router, group, one) for one in enabled[:_TARGETS_OF_A_GROUP])


def _take_lease(namespace: pathlib.Path) -> None:
    environment = {"IP": system.path_of("ip"), "PATH": "/usr/bin:/bin"}
    command = f"udhcpc -i eth0 -nqf -T 1 -t 10 -s {DIRECTORY}/udhcpc"
    with system.inside(namespace):
        system.run("busybox", *command.split(), environment=environment)


def build_outside(
    service: Service, routers: list[Router], bridges: dict[str, str]
) -> list[Host]:
    """``bridges`` names the host bridge of each segment, by id."""
    hosts = []
    for segment_id, bridge_name in bridges.items():
        plugged = [
            (router, one)
            for router in routers
            for one in router.uplinks
            if one.segment["id"] == segment_id
        ]
        if not plugged:
            continue
        segment = plugged[0][1].segment
        subnet = service.get("subnet", segment["subnet_id"])
        namespace = _namespace(f"outside-{segment['name']}")
        taken = _taken(service, subnet)
        found = [
            host
            for router, uplink in plugged
            for host in _stand_ins(router, uplink, namespace, taken)
        ]
        system.batch(
            [
                f"link add name {bridge_name}p master {bridge_name} up type veth peer "
                f"name eth0 netns {namespace.name}"
            ]
        )
        with system.inside(namespace):
            system.batch(list(_outside_commands(subnet, plugged, found)))
        hosts += found
    return hosts


def _taken(service: Service, subnet: Resource) -> list[Span]:
    """What the lab's routers have on a segment, and its network and broadcast."""
    ports = service.list("port", {"network_id": [subnet["network_id"]]})
    used = [fixed["ip_address"] for port in ports for fixed in port["fixed_ips"]]
    used += [one["floating_ip_address"] for one in service.list("floatingip")]
    edges = addresses.subtract(
        [addresses.span(subnet["cidr"])], [addresses.hosts(subnet["cidr"])]
    )
    return [*edges, *map(addresses.point, used)]


def _reached_through(router: Router, uplink: Uplink) -> list[Span]:
    """The addresses whose longest route is on this uplink."""
    routes = [
        (cidr, one)
        for one in router.uplinks
        for cidr in (*one.routes, *(subnet["cidr"] for subnet in one.subnets.values()))
    ]
    spans: list[Span] = []
    for cidr, one in sorted(
        routes, key=lambda route: addresses.network(route[0]).prefixlen
    ):
        span = addresses.span(cidr)
        spans = (
            addresses.merge([*spans, span])
            if one is uplink
            else addresses.subtract(spans, [span])
        )
    return addresses.subtract(spans, map(addresses.span, router.pool))


def _stand_ins(
    router: Router, uplink: Uplink, namespace: pathlib.Path, taken: list[Span]
) -> Iterator[Host]:
    """One address for each set of external policies, and one that none covers."""
    usable = addresses.subtract(_reached_through(router, uplink), [*_UNUSABLE, *taken])
    covered = {
        id: [addresses.span(cidr) for cidr in cidrs]
        for id, cidrs in router.reach.outside.items()
    }
    zones = [zone.spans for zone in outside.zones(covered)]
    for spans in (
        *zones,
        addresses.subtract(usable, (span for zone in zones for span in zone)),
    ):
        spans = addresses.intersect(spans, usable)
        if spans := addresses.intersect(spans, _PREFERRED) or spans:
            address = addresses.from_number(spans[0][1])
            yield Host(
                address,
                namespace,
                (address,),
                router.id,
                End(address, address=address),
                uplink.segment["id"],
            )


def _outside_commands(
    subnet: Resource, plugged: list[tuple[Router, Uplink]], hosts: list[Host]
) -> Iterator[str]:
    """It is every next hop, and routes each pool through its gateway address."""
    version = subnet["ip_version"]
    flags = " nodad" if version == 6 else ""
    yield "link set dev lo up"
    yield "link set dev eth0 up"
    hops = {hop for _, uplink in plugged for hop in uplink.routes.values() if hop}
    for address in sorted(hops | {host.addresses[0] for host in hosts}):
        yield f"address add {address} dev eth0{flags}"
    yield f"route add {subnet['cidr']} dev eth0"
    for router, uplink in plugged:
        for cidr in (
            *router.pool,
            *(
                one
                for one in uplink.floating
                if not addresses.contains(subnet["cidr"], one)
            ),
        ):
            if addresses.version(cidr) == version:
                yield f"route add {cidr} via {next(iter(uplink.subnets))}"


def routers(service: Service) -> list[Router]:
    with service.snapshot() as store:
        found = (
            desired.load(store, one["id"])
            for one in store.list("l3_policy", fields=["id"])
        )
        return [router for router in found if router]
