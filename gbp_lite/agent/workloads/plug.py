"""The workload's side of attaching a target, whatever the backend."""

import abc
import dataclasses
import pathlib
import re
import socket
from collections.abc import Iterable, Iterator

from gbp_lite import exceptions
from gbp_lite.agent import layout, options, system
from gbp_lite.agent.dhcp import render
from gbp_lite.agent.kernel.netlink import find_link
from gbp_lite.core.agent_service import AgentService
from gbp_lite.model import addresses
from gbp_lite.model.text import quote
from gbp_lite.topology import Address

_FIRST_METRIC = 100


@dataclasses.dataclass(frozen=True)
class Workload:
    """A network namespace, or with None a tap device on the host."""

    namespace: pathlib.Path | None
    interface: str = "eth0"
    dhcp: bool = False


def check_place(workload: Workload, routers: Iterable[pathlib.Path]) -> None:
    """Raise unless a workload could have that interface in that namespace."""
    if not re.match(options.INTERFACE_NAME, workload.interface):
        raise exceptions.BadRequest(
            f"{quote(workload.interface)} is not a valid interface name"
        )
    if workload.namespace is None:
        return
    if not system.is_namespace(workload.namespace):
        raise system.HostError(
            f"{workload.namespace} is not a network namespace; `ip netns add NAME` "
            "makes one"
        )
    if any(map(workload.namespace.samefile, [system.CURRENT_NAMESPACE, *routers])):
        raise system.HostError(
            "a workload needs a network namespace of its own, not the host's or a "
            "router's"
        )


class Plug(abc.ABC):
    """The link between one target and its workload."""

    def __init__(self, service: AgentService, target_id: str) -> None:
        self._service = service
        topology, self.target = service.locate(target_id)
        self._label = f"target {quote(self.target.name or target_id)}"
        self._project_id, self._router_id = topology.project_id, topology.id
        subnet = self.target.addresses[0].subnet
        self.gateway = next(
            port
            for port in topology.interfaces
            if any(address.subnet == subnet for address in port.addresses)
        )
        self.mtu = self.gateway.mtu
        self.tap = layout.link(layout.TAP, self.target.port_id)

    @property
    def leased(self) -> list[str]:
        """The address that DHCP would give it, if any."""
        return [address.ip_address for address in render.leased_to(self.target)]

    @abc.abstractmethod
    def attach(self, workload: Workload) -> None:
        """Replaces any earlier attachment, and returns once traffic can flow."""

    @abc.abstractmethod
    def detach(self) -> None:
        """Remove the link, if there is one, and record the port as unplugged."""

    def _check(self, workload: Workload, routers: Iterable[pathlib.Path] = ()) -> None:
        check_place(workload, routers)
        if workload.dhcp and not self.leased:
            raise exceptions.BadRequest(
                f"{self._label} has no IPv4 address on a subnet with enable_dhcp"
            )
        if workload.namespace is None:
            return
        with system.inside(workload.namespace):
            present = find_link(workload.interface)
        if present and present.alias != self.target.port_id:
            raise system.HostError(
                f"the workload already has an {workload.interface}; choose another "
                "with --interface"
            )

    def _add_interface(
        self, workload: Workload, ours: list[str], ipv6_via: str | None = None
    ) -> None:
        """Make a veth whose end on our side is as ``ours`` says. With ``ipv6_via``,
        all IPv6 goes through that address, even to neighbours."""
        assert workload.namespace
        theirs = ["name", workload.interface, "address", self.target.mac_address]
        self._add_veth(ours, [*theirs, "netns", str(workload.namespace)])
        with system.inside(workload.namespace):
            metric = _FIRST_METRIC + len(socket.if_nameindex())
            system.batch(list(self._configuration(workload, ipv6_via, metric)))

    def _add_veth(self, ours: list[str], theirs: list[str]) -> None:
        peer = ["peer", *theirs, "mtu", str(self.mtu)]
        system.run("ip", "link", "add", *ours, "type", "veth", *peer)

    def _configuration(
        self, workload: Workload, ipv6_via: str | None, metric: int
    ) -> Iterator[str]:
        name = workload.interface
        yield "link set dev lo up"
        yield f"link set dev {name} alias {self.target.port_id} up"
        for address in self.target.addresses:
            add = f"address add {address.with_prefix} dev {name}"
            if address.subnet.ip_version == 6:
                yield f"{add} nodad {'noprefixroute' if ipv6_via else ''}"
            elif not workload.dhcp:
                yield add
        for to, via in self.routes(ipv6_via).items():
            if not workload.dhcp or addresses.version(to) == 6:
                yield f"route append {to} via {via} dev {name} metric {metric}"

    def gateway_of(self, address: Address) -> str:
        """The router's address on the subnet of one of the target's."""
        gateways = (
            own for own in self.gateway.addresses if own.subnet == address.subnet
        )
        return next(gateways).ip_address

    def routes(self, ipv6_via: str | None) -> dict[str, str | None]:
        """The next hop for each destination that is beyond the target's subnets."""
        routes: dict[str, str | None] = {}
        for address in self.target.addresses:
            if address.subnet.ip_version == 6:
                routes["::/0"] = ipv6_via or self.gateway_of(address)
                continue
            routes.setdefault("0.0.0.0/0", self.gateway_of(address))
            for route in address.subnet.host_routes:
                routes[route.destination] = route.next_hop
        return routes

    @property
    def name_server(self) -> str:
        """The gateway, at its IPv4 address if the target has one."""
        first = min(self.target.addresses, key=lambda own: own.subnet.ip_version)
        return self.gateway_of(first)

    def _report(self, *, plugged: bool) -> None:
        self._service.set_plugged(self.target.port_id, plugged)
